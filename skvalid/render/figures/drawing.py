"""A result's chart as one plotly figure."""

import math
from typing import TYPE_CHECKING

from skvalid.render.figures.plots import HEIGHT, VALUE_COLUMN, draw_heatmap, draw_plot
from skvalid.render.labels import literal, shorten, shorten_apart, text_width
from skvalid.render.shown import chart_with_doubts
from skvalid.render.theme import TEMPLATE, Json
from skvalid.results import Heatmap, Panels, Plot, Result

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

HEADING = 44
ROW_GAP = 140


def draw(result: Result) -> "Figure | None":
    """Draw a result with plotly.

    Returns
    -------
    plotly.graph_objects.Figure or None
        ``None`` if the result has no chart.
    """
    from plotly.graph_objects import Figure

    chart = chart_with_doubts(result)
    if chart is None:
        return None
    if not isinstance(chart, Panels):
        figure = draw_chart(chart)
    elif not chart.charts:
        return None
    else:
        figure = _switched(chart) if chart.switch else _side_by_side(chart)
    layout = figure["layout"]
    layout["height"] += HEADING
    title = {"text": literal(result.title or result.name), "font": {"size": 16}}
    layout["title"] = {**title, "x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 14}}
    layout["margin"] = {"t": 36 + HEADING + 30 * isinstance(chart, Panels), "r": VALUE_COLUMN}
    return Figure({**figure, "layout": {**layout, "template": TEMPLATE}})


def draw_chart(chart: Plot | Heatmap, rows: slice = slice(None)) -> Json:
    """Draw a single chart, or some of its ``rows``, as a plain plotly figure without a template."""
    return draw_plot(chart, rows) if isinstance(chart, Plot) else draw_heatmap(chart, rows)


def fit_as_buttons(titles: list[str]) -> bool:
    """Whether a row of buttons has room for these titles, so that no dropdown is needed."""
    return sum(text_width(title) + 5 for title in titles) <= 85


def is_narrow(chart: Plot | Heatmap) -> bool:
    """Whether a chart stays readable at half the width."""
    if isinstance(chart, Heatmap):
        # A cell with a light has a shape beside its number.
        return chart.x.scale != "category" or len(chart.columns) <= (3 if chart.lights else 5)
    if chart.x.scale != "category":
        return True
    return not chart.horizontal and all(len(layer.x) <= 12 for layer in chart.layers)


def _legend_width(figure: Json) -> int:
    entries = [*figure["data"], *figure["layout"].get("shapes", ())]
    return sum(len(entry["name"]) + 8 for entry in entries if "name" in entry)


def _switched(panels: Panels) -> Json:
    figures = list(map(draw_chart, panels.charts))
    owners = [panel for panel, figure in enumerate(figures) for _ in figure["data"]]
    traces = [trace for figure in figures for trace in figure["data"]]
    # A button replaces whole axes, so that no range or title outlives its panel.
    axes = {name for figure in figures for name in figure["layout"] if "axis" in name}
    blank: Json = {
        "shapes": [],
        "legend": {},
        **{name: {"visible": False} for name in sorted(axes)},
    }
    layouts = [{**blank, **figure["layout"]} for figure in figures]
    for layout in layouts:
        layout.pop("margin", None)
    titles = shorten_apart(list(map(str, panels.titles)), 50)
    buttons = [
        {
            "label": literal(title),
            "method": "update",
            "args": [
                {"visible": [owner == panel for owner in owners]},
                {**layout, "height": layout["height"] + HEADING},
            ],
        }
        for panel, (title, layout) in enumerate(zip(titles, layouts, strict=True))
    ]
    menu = {"buttons": buttons, "x": 0, "xanchor": "left", "y": 1, "yanchor": "bottom"}
    menu["pad"] = {"b": 34}
    if fit_as_buttons(titles):
        menu.update(type="buttons", direction="right")
    return {
        "data": [
            {**trace, "visible": owner == 0} for trace, owner in zip(traces, owners, strict=True)
        ],
        "layout": {**layouts[0], "updatemenus": [menu]},
    }


def _side_by_side(panels: Panels) -> Json:
    figures = list(map(draw_chart, panels.charts))
    has_room = all(map(is_narrow, panels.charts)) and max(map(_legend_width, figures)) <= 60
    n_columns = min(len(figures), 2 if has_room else 1)
    n_rows = math.ceil(len(figures) / n_columns)
    row_height = max(HEIGHT, *(figure["layout"]["height"] for figure in figures)) + 50
    total = n_rows * row_height
    layout: Json = {"height": total, "shapes": [], "annotations": []}
    traces = []
    for panel, (title, figure) in enumerate(zip(panels.titles, figures, strict=True)):
        row, column = divmod(panel, n_columns)
        left, right = (0.6 * column, 0.6 * column + 0.4) if n_columns == 2 else (0, 1)
        top = 1 - row * row_height / (total - ROW_GAP)
        bottom = max(0, top - (row_height - ROW_GAP) / (total - ROW_GAP))
        traces += _move(figure, panel, {"x": [left, right], "y": [bottom, top]}, layout)
        heading = {"text": f"<b>{literal(shorten(str(title), 50))}</b>", "showarrow": False}
        place = {"x": left, "y": top, "xanchor": "left", "yanchor": "bottom", "yshift": 28}
        layout["annotations"].append({**heading, **place, "xref": "paper", "yref": "paper"})
    return {"data": traces, "layout": layout}


def _move(figure: Json, panel: int, domains: Json, layout: Json) -> list[Json]:
    """Give a figure axes and a legend of its own in ``layout``, and return its traces."""

    def renamed(axis: str) -> str:
        number = 2 * panel + (2 if axis.endswith("2") else 1)
        return axis[0] + (str(number) if number > 1 else "")

    own = figure["layout"]
    for axis in ("x", "y", "x2", "y2"):
        if settings := own.get(f"{axis[0]}axis{axis[1:]}"):
            anchor = renamed("y" if axis[0] == "x" else "x")
            settings.update(domain=domains[axis[0]], anchor=anchor)
            if "overlaying" in settings:
                settings["overlaying"] = renamed(settings["overlaying"])
            layout[f"{axis[0]}axis{renamed(axis)[1:]}"] = settings
    legend = f"legend{panel + 1 if panel else ''}"
    corner = {"x": domains["x"][0], "y": domains["y"][1], "visible": own["showlegend"]}
    layout[legend] = {
        **TEMPLATE["layout"]["legend"],
        "title": own.get("legend", {}).get("title"),
        **corner,
    }
    for shape in own.get("shapes", ()):
        references = {f"{axis}ref": renamed(axis) + shape[f"{axis}ref"][1:] for axis in "xy"}
        layout["shapes"].append({**shape, **references, "legend": legend})
    for trace in figure["data"]:
        trace.update({f"{axis}axis": renamed(trace.get(f"{axis}axis", axis)) for axis in "xy"})
        trace["legend"] = legend
        if "colorbar" in trace:
            bottom, top = domains["y"]
            trace["colorbar"].update(x=domains["x"][1], y=top, yanchor="top", len=top - bottom)
    return list(figure["data"])
