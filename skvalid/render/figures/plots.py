"""A ``Plot`` as a plain plotly figure."""

from dataclasses import replace

from skvalid.render.figures.layout import (
    Layout,
    RuleLine,
    fit_as_captions,
    has_bars,
    is_square,
    series_of,
)
from skvalid.render.figures.marks import (
    LINES,
    Canvas,
    draw_captions,
    draw_layers,
    draw_light_key,
    draw_value_column,
)
from skvalid.render.figures.scales import CategoryScale, NumberScale
from skvalid.render.labels import literal, shorten
from skvalid.render.theme import DASHES, Json
from skvalid.results import Layer, Plot

HEIGHT = 340
LOW_HEIGHT = 260
SQUARE_HEIGHT = 400
FRAME = 90
VALUE_COLUMN = 90
CAPTION_ROOM = 120  # letters across a figure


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
