"""Charts that several checks share."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from skvalid.core.policy import Policy
from skvalid.results import Axis, Layer, Light, Plot, Rule
from skvalid.results.charts import Mark
from skvalid.results.formatting import PERCENT
from skvalid.stats.arrays import Floats, thin

Table: TypeAlias = Mapping[str, Any]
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

    def column(name: str) -> list[Any] | None:
        return [table[name][row] for row in order] if name in table else None

    bars = Layer(
        "bars", axis.title, column(label), column("value"), *map(column, ("low", "high", "light"))
    )
    x = category_axis(label.capitalize())
    return Plot(x, axis, (bars,), threshold_rules(policy), horizontal=True)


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


def table_layer(kind: Mark, name: str, table: Table, key: str) -> Layer:
    """Draw a table's values against one of its columns, with their intervals and lights."""
    return Layer(kind, name, table[key], *map(table.get, ("value", "low", "high", "light")))


def table_plot(
    table: Table, key: str, axis: Axis, kind: Mark = "bars", rules: tuple[Rule, ...] = ()
) -> Plot:
    """Draw a table alone, with the name of its key as the title of the labels."""
    layer = table_layer(kind, axis.title, table, key)
    return Plot(category_axis(key.capitalize()), axis, (layer,), rules)


def label_plot(title: str, axis: Axis, *layers: Layer) -> Plot:
    """Draw layers over an axis of labels."""
    return Plot(category_axis(title), axis, layers)


def named_bars(title: str, axis: Axis, values: Mapping[str, float]) -> Plot:
    """Draw a few values, such as a model's and a naive forecast's."""
    return label_plot(title, axis, Layer("bars", axis.title, list(values), list(values.values())))
