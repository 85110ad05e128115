"""Change the lights of a chart, such as those that are not conclusive."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from skvalid.render.units import labelled_chart
from skvalid.results import Chart, Heatmap, Layer, Panels, Plot, Result

Table = dict[str, list[Any]]
Place = tuple[Any, frozenset[Any]]


def shown_conclusive(result: Result, light: Any, conclusive: Any) -> Any:
    """Drop the doubt from a test that passed: it is never conclusive, so a mark says nothing."""
    is_test = result.interval is None and result.p_value is not None
    return None if is_test and light == "green" else conclusive


def shown_table(result: Result) -> Table:
    """Give a result's table as lists, with ``conclusive`` as it is shown."""
    # The result holds these lists. Its data frame would take longer to build than the page.
    table = {name: list(cells) for name, cells in vars(result)["table"].items()}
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
