"""A ``Plot`` or a ``Heatmap`` as a plain plotly figure."""

import math
from dataclasses import replace
from typing import Any

from skvalid.render.figures.layout import (
    MOST_PARTED_COLUMNS,
    Grid,
    Layout,
    RuleLine,
    cell_text,
    fit_as_captions,
    grid_scales,
    has_bars,
    is_square,
    legend_lights,
    series_of,
    shading,
)
from skvalid.render.figures.marks import (
    LINES,
    Canvas,
    draw_captions,
    draw_layers,
    draw_light_key,
    draw_value_column,
)
from skvalid.render.figures.scales import CategoryScale, NumberScale, Scale
from skvalid.render.labels import is_missing, literal, shorten
from skvalid.render.theme import DASHES, INK, MUTED, OVERLAYS, SIGNALS, Json
from skvalid.results import Heatmap, Layer, Plot

HEIGHT = 340
LOW_HEIGHT = 260
SQUARE_HEIGHT = 400
FRAME = 90
VALUE_COLUMN = 90
CAPTION_ROOM = 120  # letters across a figure
MOST_NUMBERED_COLUMNS = 16
ROOMY_COLUMNS = 8
TALLEST_GRID = 760
SMALLEST_LABELLED_ROW = 12


def draw_plot(plot: Plot, rows: slice = slice(None)) -> Json:
    """Draw a plot, or some ``rows`` of its categories against the values of them all."""
    laid = Layout.of(plot, rows)
    x, y, front, lights = laid.x, laid.y, laid.front, laid.lights
    canvas = Canvas(x, y, plot.horizontal)
    x_name, y_name = canvas.letters

    traces = draw_layers(front, canvas) + draw_light_key(lights)
    layout: Json = {
        f"{x_name}axis": x.layout(upright=plot.horizontal),
        f"{y_name}axis": y.layout(upright=not plot.horizontal),
        "shapes": [_rule(line, canvas, turn) for turn, line in enumerate(laid.rule_lines())],
        "height": SQUARE_HEIGHT if is_square(plot) else _height(canvas, front),
    }
    traces += _add_captions(laid, canvas, layout)
    if y2 := laid.y2:
        backdrop = draw_layers(laid.behind, replace(canvas, y=y2))
        traces += [{**trace, f"{y_name}axis": f"{y_name}2"} for trace in backdrop]
        layout[f"{y_name}axis2"] = {
            **y2.layout(upright=not plot.horizontal),
            "side": "top" if plot.horizontal else "right",
            "anchor": x_name,
            "showgrid": False,
            "zeroline": False,
        }
        # Plotly paints the overlaying axis last, so the main one takes that part.
        layout[f"{y_name}axis"].update(overlaying=f"{y_name}2", tickmode="auto")
        if plot.horizontal:
            layout["legend"] = {"yref": "container", "y": 1, "yanchor": "top"}
            layout["height"] += 40
    # A line has an entry of its own. Other marks have only their lights to show.
    lit = [layer.name for layer in front if any(layer.lights or ()) and layer.mark not in LINES]
    if len(lit) == 1 and len(plot.layers) > 1:
        layout.setdefault("legend", {})["title"] = {"text": f"{literal(shorten(lit[0], 40))}:"}
    named = {layer.name for layer in plot.layers} - {"", plot.y.title}
    layout["showlegend"] = bool(named or lights or any("name" in s for s in layout["shapes"]))
    return {"data": traces, "layout": layout}


def _add_captions(laid: Layout, canvas: Canvas, layout: Json) -> list[Json]:
    """Make room for captions in ``layout``, and return their traces."""
    scale = canvas.y
    if not isinstance(scale, NumberScale):
        return []
    below = 0.0 if has_bars(laid.front) and not scale.is_log and scale.low == 0 else 0.08
    lone = laid.lone_bars
    axis = layout[f"{canvas.letters[1]}axis"]
    if lone and canvas.horizontal:
        axis["range"] = scale.padded_range(below, 0.02)
        layout["margin"] = {"r": VALUE_COLUMN}
        # A hair inside the range, since plotly hides text whose point is outside it.
        edge = scale.padded_range(0, 0.019)[1]
        return [draw_value_column(lone, canvas, scale.value_at(edge))]
    with_values = lone is not None and fit_as_captions(lone, scale, CAPTION_ROOM)
    captions = [
        trace
        for layer in series_of(laid.front)
        for trace in draw_captions(layer, canvas, with_values=with_values)
    ]
    if captions or canvas.horizontal or any(s["xref"] == "x domain" for s in layout["shapes"]):
        axis["range"] = scale.padded_range(below, 0.1)
    return captions


def _height(canvas: Canvas, layers: list[Layer]) -> int:
    if not isinstance(canvas.x, CategoryScale):
        return HEIGHT
    if not canvas.horizontal:
        return (HEIGHT if len(canvas.x.names) > 3 else LOW_HEIGHT) + canvas.x.label_depth()
    side_by_side = min(sum(layer.mark == "bars" for layer in layers), 3)
    return FRAME + max(90, len(canvas.x.names) * max(22, 13 * side_by_side))


def _rule(line: RuleLine, canvas: Canvas, turn: int) -> Json:
    rule, name = line.rule, literal(shorten(line.name, 60))
    own, span = canvas.letters if rule.axis == "x" else canvas.letters[::-1]
    at = (canvas.x if rule.axis == "x" else canvas.y).place_rule(rule.at)
    shape = {
        "type": "line",
        **{f"{own}ref": own, f"{own}0": at, f"{own}1": at},
        **{f"{span}ref": f"{span} domain", f"{span}0": 0, f"{span}1": 1},
        "line": {
            "color": line.colour,
            "width": 1.5 if rule.light else 1,
            "dash": DASHES[line.dash],
        },
        "opacity": 1,
    }
    if line.is_labelled:
        # Neighbours take opposite ends, so that their labels do not collide.
        end, anchor = ("start", "bottom") if turn % 2 else ("end", "top")
        label = {"text": name, "textposition": end, "textangle": 0, "font": {"size": 10}}
        shape["label"] = label | ({"xanchor": "left", "yanchor": anchor} if own == "x" else {})
    elif line.in_legend:
        shape.update(name=name, showlegend=True, legendrank=1002)
    return shape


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
