"""How a result's numbers, weights and inconclusive lights are shown, in every output."""

import math
import statistics
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from skvalid.render.labels import is_missing
from skvalid.results import Axis, Chart, Heatmap, Layer, Panels, Plot, Result
from skvalid.results.formatting import HUNDREDTHS, P_VALUE, PERCENT, format_apart, format_value
from skvalid.results.result import held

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
LARGEST_WRITTEN_OUT = 1e15
Table = dict[str, list[Any]]
Place = tuple[Any, frozenset[Any]]


def is_p_value(name: str) -> bool:
    """Whether a column or a detail of this name holds p-values."""
    return name.endswith("p_value") or name == "monte_carlo_p"


def unit_of(result: Result) -> str:
    """Give the unit of a result's value. Reports of format 1 call a p-value a percentage."""
    return P_VALUE if result.value == result.p_value and not result.interval else result.unit


def has_sampling_weights(result: Result) -> bool:
    """Whether a result's counts are sums of weights that do not count rows."""
    params = held(result, "params")
    return params.get("weight") is not None and params.get("weight_kind") != "frequency"


def weighted_headings(result: Result) -> dict[str, str]:
    """Give the headings of the columns that hold sums of sampling weights."""
    return dict(_WEIGHTED_HEADINGS) if has_sampling_weights(result) else {}


def labelled_chart(result: Result) -> Chart | None:
    """Give a result's chart with p-values as fractions, and no sum of weights called rows."""
    labels = _WEIGHTED_LABELS if has_sampling_weights(result) else {}

    def axis(one: Axis) -> Axis:
        unit = P_VALUE if "p-value" in one.title and one.unit else one.unit
        return Axis(labels.get(one.title, one.title), unit, one.scale)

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


def is_number(cell: Any) -> bool:
    """Whether a plain value is a number, and not NaN or a boolean."""
    return type(cell) in (int, float) and cell == cell


def p_value_text(p_value: float) -> str:
    """Show a p-value as a plain fraction, and never as exactly zero."""
    return format_value(p_value, P_VALUE)


def number_texts(
    table: Mapping[str, list[Any]],
    name: str,
    units: Mapping[str, str],
    limits: tuple[float, float] | None = None,
) -> list[str]:
    """Format a column with shared decimals, and more where those would mislead.

    Examples
    --------
    >>> number_texts({"value": [0.3, 0.125, 0.25004]}, "value", {"value": "%"}, (0.1, 0.25))
    ['30.0%', '12.5%', '25.004%']
    """
    unit = units.get(name, "")
    stem, _, ending = name.rpartition("_")
    # The ends of an interval take the decimals of its value.
    peers = table.get(stem or "value", table[name]) if ending in ("low", "high") else table[name]
    decimals = _shared_decimals(peers, unit) or _shared_decimals(table[name], unit)
    scale, suffix = 100 if unit in HUNDREDTHS else 1, HUNDREDTHS.get(unit, "")
    # A number must not read as a limit, as nothing or as everything when it is not.
    marks = (0, *([1] if unit == PERCENT else []), *(limits if limits and name == "value" else ()))
    landmarks = {f"{mark * scale:,.{decimals}f}": mark for mark in marks}
    is_p, spec = is_p_value(name) or unit == P_VALUE, f",.{decimals}f"
    coarse_below = 10.0 ** (1 - decimals) if decimals < 4 else 0

    def show(cell: Any) -> str:
        if not is_number(cell):
            return "–" if is_missing(cell) else str(cell)
        if is_p:
            return format_apart(cell, limits, P_VALUE) if cell >= 1e-4 else p_value_text(cell)
        size, text = abs(cell), format(cell * scale + 0.0, spec)
        is_mistaken = not math.isclose(landmarks.get(text.lstrip("-"), size), size)
        is_coarse = 0 < size * scale < coarse_below and not _is_whole(size * scale)
        if is_mistaken or is_coarse or size >= LARGEST_WRITTEN_OUT:
            return format_apart(cell, marks, unit)
        return text + suffix

    return list(map(show, table[name]))


def _is_whole(size: float) -> bool:
    return size >= 1 and round(size, 9) % 1 == 0


def _shared_decimals(cells: list[Any], unit: str) -> int:
    """Count the decimals that give a column's typical number three digits, and none over four."""
    scale = 100 if unit in HUNDREDTHS else 1
    sizes = [abs(cell) * scale for cell in cells if type(cell) in (int, float)]
    sizes = [size for size in sizes if 0 < size < LARGEST_WRITTEN_OUT]
    if all(map(math.isclose, sizes, map(round, sizes))):
        return 0
    if unit in HUNDREDTHS:
        return 2 if min(sizes) < 10 else 1
    typical, largest = (math.floor(math.log10(pick(sizes))) for pick in (statistics.median, max))
    return max(min(2 - typical, 3 - largest, 5), 0)


def shown_conclusive(result: Result, light: Any, conclusive: Any) -> Any:
    """Drop the doubt from a test that passed: it is never conclusive, so a mark says nothing."""
    is_test = result.interval is None and result.p_value is not None
    return None if is_test and light == "green" else conclusive


def shown_table(result: Result) -> Table:
    """Give a result's table as lists, with ``conclusive`` as it is shown."""
    # The data frames of a report would take longer to build than its page.
    table = {name: list(cells) for name, cells in held(result, "table").items()}
    if "light" in table and "conclusive" in table:
        rows = zip(table["light"], table["conclusive"], strict=True)
        table["conclusive"] = [shown_conclusive(result, *row) for row in rows]
    return table


def chart_with_doubts(result: Result) -> Chart | None:
    """Give the result's chart, with "?" after each light that its table calls inconclusive."""
    chart, table = labelled_chart(result), shown_table(result)
    if chart is None or "light" not in table or "conclusive" not in table:
        return chart
    doubtful = {
        place: f"{place[0]}?"
        for place, conclusive in zip(row_places(result, table), table["conclusive"], strict=True)
        if conclusive is False and place[0] not in (None, "grey")
    }
    return relit(chart, doubtful, lambda light: light)


def row_places(result: Result, table: Table) -> list[Place]:
    """Give what finds each row of a table in its chart: the row's light and its labels."""
    rows = zip(*(table[name] for name in ("light", *result.keys)), strict=True)
    return [(light, frozenset(labels)) for light, *labels in rows]


def relit(chart: Chart, changes: Mapping[Place, Any], otherwise: Callable[[Any], Any]) -> Chart:
    """Change the lights at some places of a chart, and pass the others through ``otherwise``."""

    def marked(part: Plot | Heatmap, title: Any = None) -> Plot | Heatmap:
        # A panel's title may be one of the table's keys, written as a heading.
        panel = str(title).lower().replace(" ", "_")

        def shown(light: str | None, *labels: Any) -> Any:
            places = (light, frozenset(labels)), (light, frozenset((*labels, panel)))
            return next((changes[one] for one in places if one in changes), otherwise(light))

        def lit(layer: Layer) -> Layer:
            lights = list(map(shown, layer.lights, layer.x))
            return replace(layer, lights=lights if any(lights) else None)

        if isinstance(part, Plot):
            return replace(
                part, layers=tuple(lit(one) if one.lights else one for one in part.layers)
            )
        if not part.lights:
            return part
        grid = [
            [shown(light, column, row) for light, column in zip(lights, part.columns, strict=True)]
            for lights, row in zip(part.lights, part.rows, strict=False)
        ]
        return replace(part, lights=grid if any(map(any, grid)) else None)

    if isinstance(chart, Panels):
        return replace(chart, charts=tuple(map(marked, chart.charts, chart.titles)))
    return marked(chart)
