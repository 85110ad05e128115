"""A ``Heatmap`` as a plain plotly figure."""

import math
from typing import Any

from skvalid.render.figures.layout import (
    MOST_PARTED_COLUMNS,
    Grid,
    cell_text,
    grid_scales,
    legend_lights,
    shading,
)
from skvalid.render.figures.marks import Canvas, draw_layers, draw_light_key
from skvalid.render.figures.plots import FRAME
from skvalid.render.figures.scales import CategoryScale, NumberScale, Scale
from skvalid.render.labels import is_missing, literal
from skvalid.render.theme import INK, MUTED, OVERLAYS, SIGNALS, Json
from skvalid.results import Heatmap

MOST_NUMBERED_COLUMNS = 16
ROOMY_COLUMNS = 8
TALLEST_GRID = 760
SMALLEST_LABELLED_ROW = 12


def draw_heatmap(chart: Heatmap, rows: slice = slice(None)) -> Json:
    """Draw a grid, or some of its ``rows`` in the colours of the whole."""
    (x, y, z), part = grid_scales(chart, rows), chart.take(range(len(chart.rows))[rows])
    labels, values = part.rows, part.values
    canvas = Canvas(x, y)
    is_numbered = chart.colours != "density" and len(chart.columns) <= MOST_NUMBERED_COLUMNS

    grid: Json = {"type": "heatmap", **canvas.points(chart.columns, labels), "hoverongaps": False}
    traces = [grid, *draw_layers(list(chart.layers), canvas, OVERLAYS, INK)]
    cell = f"%{{z{z.hover_format}}}"
    levels, low, high, colours = shading(chart, z)
    grid.update(z=levels[rows], zmin=low, zmax=high, colorscale=colours)
    if chart.lights:
        grid.update(_lit_cells(part, z, is_numbered))
        traces += draw_light_key(legend_lights(part.lights))
    elif chart.colours == "density":
        decades = range(math.ceil(low), math.floor(high) + 1)
        ticks = {"tickvals": list(decades), "ticktext": [z.show(10.0**power) for power in decades]}
        counts = [[z.show(n) if n and 0 < n < math.inf else "" for n in row] for row in values]
        grid.update(customdata=counts, colorbar=_colour_bar(z) | ticks)
    else:
        grid.update(_shaded_cells(values, z, is_numbered))
    if chart.colours == "none":
        grid["showscale"] = False
    if "customdata" in grid:
        cell = "%{customdata}"
    elif any(z.is_off_scale(value) for row in values for value in row):
        cell = "%{text}"
    if chart.colours != "density" and max(len(labels), len(chart.columns)) <= MOST_PARTED_COLUMNS:
        grid.update(xgap=1, ygap=1)
    grid["hovertemplate"] = (
        f"{literal(chart.y.title)}: %{{y{y.hover_format}}}<br>"
        f"{literal(chart.x.title)}: %{{x{x.hover_format}}}<br>"
        f"{literal(chart.z.title)}: {cell}<extra></extra>"
    )
    return {"data": traces, "layout": _layout(x, y, has_legend=len(traces) > 1)}


def _layout(x: Scale, y: Scale, *, has_legend: bool) -> Json:
    x_axis, y_axis = x.layout(upright=False), y.layout(upright=True)
    height = 330
    if isinstance(y, CategoryScale):
        count = max(len(y.names), 1)
        height = min(max(150, count * (30 if count <= 12 else 22)), TALLEST_GRID)
        if height / count < SMALLEST_LABELLED_ROW:
            del y_axis["dtick"]
        if count > 36:
            y_axis["tickfont"] = x_axis["tickfont"] = {"size": 9}
    if isinstance(x, CategoryScale):
        x_axis["showline"] = False
        height += x.label_depth()
    return {"xaxis": x_axis, "yaxis": y_axis, "height": FRAME + height, "showlegend": has_legend}


def _lit_cells(chart: Heatmap, z: NumberScale, is_numbered: bool) -> Json:
    is_roomy = len(chart.columns) <= ROOMY_COLUMNS

    def texts(value: Any, light: Any) -> tuple[str, str]:
        glyph = SIGNALS[light].glyph if light in SIGNALS else ""
        number = z.show(value) if glyph or not is_missing(value) else ""
        written = f"{glyph} {number if is_roomy else literal(cell_text(value, z))}".strip()
        return written if is_numbered else glyph, f"{number}, {light}" if glyph else number

    cells = [list(map(texts, *row)) for row in zip(chart.values, chart.lights, strict=True)]
    return {
        "text": [[written for written, _ in row] for row in cells],
        "customdata": [[hovered for _, hovered in row] for row in cells],
        "showscale": False,
        "texttemplate": "%{text}",
        "textfont": {"size": 11 if is_roomy else 9, "color": INK},
    }


def _shaded_cells(values: Grid, z: NumberScale, is_numbered: bool) -> Json:
    ticks = {"tickformat": z.layout(upright=True)["tickformat"]}
    cells: Json = {"colorbar": _colour_bar(z) | ticks}
    if is_numbered or any(z.is_off_scale(cell) for row in values for cell in row):
        cells["text"] = [[literal(cell_text(cell, z)) for cell in row] for row in values]
    if is_numbered:
        cells.update(texttemplate="%{text}", textfont={"size": 11 if len(values) <= 10 else 10})
    return cells


def _colour_bar(scale: NumberScale) -> Json:
    font = {"size": 12, "color": MUTED}
    title = {"text": literal(scale.axis.title), "side": "right", "font": font}
    return {"title": title, "thickness": 12, "outlinewidth": 0}
