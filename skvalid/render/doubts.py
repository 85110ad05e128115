"""Decide which lights get a question mark for not being conclusive."""

from dataclasses import replace
from typing import Any

from skvalid.results import Chart, Heatmap, Layer, Panels, Plot, Result

Table = dict[str, list[Any]]


def shown_conclusive(result: Result, light: Any, conclusive: Any) -> Any:
    """Drop the doubt from a test that passed: it is never conclusive, so a mark says nothing."""
    is_test = result.interval is None and result.p_value is not None
    return None if is_test and light == "green" else conclusive


def shown_table(result: Result) -> Table:
    """Give a result's table as lists, with ``conclusive`` as it is shown."""
    table = {str(name): cells.tolist() for name, cells in result.table.items()}
    if "light" in table and "conclusive" in table:
        rows = zip(table["light"], table["conclusive"], strict=True)
        table["conclusive"] = [shown_conclusive(result, *row) for row in rows]
    return table


def chart_with_doubts(result: Result) -> Chart | None:
    """Give the result's chart, with "?" after each light that its table calls inconclusive."""
    chart, table = result.chart, shown_table(result)
    if chart is None or "light" not in table or "conclusive" not in table:
        return chart
    if isinstance(chart, Panels):
        return replace(chart, charts=tuple(_marked(panel, table) for panel in chart.charts))
    return _marked(chart, table)


def _marked(chart: Plot | Heatmap, table: Table) -> Plot | Heatmap:
    if isinstance(chart, Plot):
        return replace(chart, layers=tuple(_marked_layer(layer, table) for layer in chart.layers))
    if not chart.lights:
        return chart
    doubtful = _doubtful(table, chart.rows, chart.columns)
    lights = [
        [
            f"{light}?" if (light, row, column) in doubtful else light
            for column, light in zip(chart.columns, row_lights, strict=True)
        ]
        for row, row_lights in zip(chart.rows, chart.lights, strict=True)
    ]
    return replace(chart, lights=lights)


def _marked_layer(layer: Layer, table: Table) -> Layer:
    if not layer.lights:
        return layer
    doubtful = _doubtful(table, layer.x)
    points = zip(layer.lights, layer.x, strict=True)
    return replace(layer, lights=[f"{lit}?" if (lit, x) in doubtful else lit for lit, x in points])


def _doubtful(table: Table, *axes: list[Any]) -> set[tuple[Any, ...]]:
    """Find the light and labels of each inconclusive row, if the labels identify the rows."""
    keys: list[list[Any]] = []
    for labels in axes:
        known = set(labels)
        for cells in table.values():
            is_flat = not any(isinstance(cell, list | dict) for cell in cells)
            if is_flat and (set(cells) <= known or known <= set(cells)):
                keys.append(cells)
                break
    if len(keys) < len(axes) or len(set(zip(*keys, strict=True))) < len(table["light"]):
        return set()
    rows = zip(table["conclusive"], table["light"], *keys, strict=True)
    return {row[1:] for row in rows if row[0] is False and row[1] not in (None, "grey")}
