"""What a result's numbers are, where its stored units and labels do not say so."""

from dataclasses import replace

from skvalid.results import Axis, Chart, Heatmap, Panels, Plot, Result
from skvalid.results.formatting import P_VALUE

# The checks whose value is a difference of two Ginis, which "5%" would make read as a ratio.
POINT_GAPS = ("gini_difference", "gini_by_period", "gini_trend", "feature_gini_difference")
SUM_OF_WEIGHTS = "Sum of weights"
_WEIGHTED_LABELS = {
    "Rows": SUM_OF_WEIGHTS,
    "Share of rows": "Share of weights",
    "Share of rows, riskiest first": "Share of weights, riskiest first",
}
_WEIGHTED_HEADINGS = {
    "n": SUM_OF_WEIGHTS,
    "observed": "Weighted observed defaults",
    "expected": "Weighted expected defaults",
    "missing": "Weight of missing values",
    "cumulative_n": "Cumulative weights",
    "defaults": "Weighted defaults",
    "cumulative_defaults": "Cumulative weighted defaults",
}


def is_p_value(name: str) -> bool:
    """Whether a column or a detail of this name holds p-values."""
    return name.endswith("p_value") or name == "monte_carlo_p"


def unit_of(result: Result) -> str:
    """Give the unit of a result's value. Reports of format 1 call a p-value a percentage."""
    return P_VALUE if result.value == result.p_value and not result.interval else result.unit


def has_sampling_weights(result: Result) -> bool:
    """Whether a result's counts are sums of weights that do not count rows."""
    params = result.params
    return params.get("weight") is not None and params.get("weight_kind") != "frequency"


def weighted_headings(result: Result) -> dict[str, str]:
    """Give the headings of the columns that hold sums of sampling weights."""
    return dict(_WEIGHTED_HEADINGS) if has_sampling_weights(result) else {}


def labelled_chart(result: Result) -> Chart | None:
    """Give a result's chart with p-values as fractions, and no sum of weights called rows."""
    labels = _WEIGHTED_LABELS if has_sampling_weights(result) else {}

    def axis(one: Axis) -> Axis:
        unit = P_VALUE if "p-value" in one.title and one.unit else one.unit
        return replace(one, title=labels.get(one.title, one.title), unit=unit)

    def labelled(part: Plot | Heatmap) -> Plot | Heatmap:
        if isinstance(part, Heatmap):
            # Copying a grid goes through all its cells, of which there may be millions.
            return part if axis(part.z) == part.z else replace(part, z=axis(part.z))
        layers = tuple(
            replace(layer, name=labels[layer.name]) if layer.name in labels else layer
            for layer in part.layers
        )
        x, y, y2 = axis(part.x), axis(part.y), part.y2 and axis(part.y2)
        return replace(part, x=x, y=y, y2=y2, layers=layers)

    chart = result.chart
    if isinstance(chart, Panels):
        return replace(chart, charts=tuple(map(labelled, chart.charts)))
    return chart and labelled(chart)
