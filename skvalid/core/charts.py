"""Charts that several checks share."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, cast

import numpy as np

from skvalid.core.policy import Policy
from skvalid.results import Axis, Layer, Light, Plot, Rule
from skvalid.results.charts import Mark
from skvalid.results.formatting import PERCENT
from skvalid.stats.arrays import Floats, thin

Table: TypeAlias = Mapping[str, Any]
DEFAULT_RATE = Axis("Default rate", PERCENT)
SHARE_OF_ROWS = Axis("Share of rows", PERCENT)
# The layers of a table that has a column for each sample.
SIDES = {"Reference": "reference", "Current": "current"}
_JUDGED = ("value", "low", "high", "light")
DIAGONAL = Layer("guide", "Random model", [0, 1], [0, 1])


def category_axis(title: str) -> Axis:
    """Make an axis of labels."""
    return Axis(title, scale="category")


def threshold_rules(policy: Policy) -> tuple[Rule, ...]:
    """Draw the limits across the value axis."""
    signs = (1, -1) if policy.direction == "zero" else (1,)
    return tuple(
        Rule("y", sign * limit, f"{light} limit", light.value)
        for light, limit in zip((Light.YELLOW, Light.RED), policy.thresholds or (), strict=False)
        for sign in signs
        if math.isfinite(limit)
    )


def judged_bars(table: Mapping[str, Any], label: str, axis: Axis, policy: Policy) -> Plot:
    """Draw a table's values as bars with their lights and intervals, worst on top."""
    badness = np.array([policy.badness(value) for value in table["value"]])
    order = np.argsort(-np.round(badness, 12), kind="stable")

    ordered = {n: [table[n][row] for row in order] for n in (label, *_JUDGED) if n in table}
    return level_plot(ordered, axis, rules=threshold_rules(policy), horizontal=True)


def curve(name: str, x: Floats, y: Floats) -> Layer:
    """Draw a curve with a bounded number of points, spread along its length."""
    travelled = np.append(0, np.cumsum(np.abs(np.diff(x)) + np.abs(np.diff(y))))
    picks = thin(travelled)
    return Layer("line", name, x[picks].round(6), y[picks].round(6))


def cap_plot(curves: Mapping[str, tuple[Floats, Floats]], positive_rate: float | None) -> Plot:
    """Draw CAP curves with the random model and, given the default rate, the perfect one."""
    layers = [curve(name, x, y) for name, (x, y) in curves.items()]
    if positive_rate is not None:
        layers.append(Layer("guide", "Perfect model", [0, positive_rate, 1], [0, 1, 1]))
    return Plot(
        Axis("Share of rows, riskiest first", PERCENT),
        Axis("Share of positives captured", PERCENT),
        (*layers, DIAGONAL),
    )


def roc_plot(curves: Mapping[str, tuple[Floats, Floats]]) -> Plot:
    """Draw ROC curves with the diagonal."""
    return Plot(
        Axis("False positive rate", PERCENT),
        Axis("True positive rate", PERCENT),
        (*(curve(name, x, y) for name, (x, y) in curves.items()), DIAGONAL),
    )


def level_plot(
    table: Table,
    axis: Axis,
    title: str | None = None,
    *,
    rules: tuple[Rule, ...] = (),
    horizontal: bool = False,
    **marks: str | Mapping[Any, Any],
) -> Plot:
    """Chart a table against its first column, which names the groups.

    Each keyword in ``marks`` is a kind of mark, and maps the names of its layers to what they
    show: the name of a column, other values, or another table. A lone column takes the axis's
    title as its name. The column ``value`` brings its interval and its lights, and is drawn as bars
    if nothing else is asked for.
    """
    key, labels = next(iter(table.items()))

    def cells(shown: Any) -> Iterable[Any]:
        if isinstance(shown, str):
            shown = table if shown == "value" else table[shown]
        return map(shown.get, _JUDGED) if isinstance(shown, Mapping) else [shown]

    layers = tuple(
        Layer(cast("Mark", mark), name, labels, *cells(shown))
        for mark, given in (marks or {"bars": "value"}).items()
        for name, shown in ({axis.title: given} if isinstance(given, str) else given).items()
    )
    x = category_axis(key.capitalize() if title is None else title)
    return Plot(x, axis, layers, rules, horizontal=horizontal)


def charted(table: Table, axis: Axis, title: str | None = None, **drawn: Any) -> dict[str, Any]:
    """Give a measurement both a grouped table and its ``level_plot``."""
    return {"table": table, "chart": level_plot(table, axis, title, **drawn)}


def named_bars(title: str, axis: Axis, values: Mapping[str, float]) -> Plot:
    """Draw a few named values as bars."""
    return level_plot({title: list(values), "value": list(values.values())}, axis, title)
