"""A ``Plot`` as a plain plotly figure."""

from dataclasses import replace
from typing import Any

from skvalid.render.labels import literal, shorten
from skvalid.render.marks import Canvas, draw_captions, draw_layers, draw_light_key
from skvalid.render.scales import CategoryScale, NumberScale, Scale, is_missing, make_scale
from skvalid.render.theme import DASHES, INK, LIGHTS, Json
from skvalid.results import Axis, Layer, Plot, Rule

HEIGHT = 340
FRAME = 90
MOST_CAPTIONED_COLUMNS = 14


def draw_plot(plot: Plot, rows: slice = slice(None)) -> Json:
    """Draw a plot, or some ``rows`` of its categories against the values of them all."""
    behind = [layer for layer in plot.layers if layer.secondary and plot.y2]
    front = [layer for layer in plot.layers if not (layer.secondary and plot.y2)]
    rules = [rule for rule in plot.rules if not is_missing(rule.at)]
    across = [x for layer in plot.layers for x in layer.x]
    x = make_scale(plot.x, across + [rule.at for rule in rules if rule.axis == "x"])
    y = _value_scale(plot.y, front, [rule.at for rule in rules if rule.axis == "y"])
    if isinstance(x, CategoryScale) and rows != slice(None):
        x.names = x.names[rows]
        front, behind = ([_within(layer, x) for layer in group] for group in (front, behind))
        rules = [rule for rule in rules if rule.axis == "y" or x.holds(rule.at)]
    canvas = Canvas(x, y, plot.horizontal)
    x_name, y_name = canvas.letters

    captions = _captions(front, canvas)
    lights = {light for layer in front for light in layer.lights or ()}
    traces = draw_layers(front, canvas) + captions + draw_light_key(lights)
    layout: Json = {
        f"{x_name}axis": x.layout(upright=plot.horizontal),
        f"{y_name}axis": y.layout(upright=not plot.horizontal),
        "shapes": _draw_rules(rules, canvas),
        "height": _height(canvas, front),
    }
    if isinstance(y, NumberScale) and (captions or plot.horizontal):
        layout[f"{y_name}axis"]["range"] = _room_for_captions(y, front, plot.horizontal)
    if plot.y2 and behind:
        y2 = _value_scale(plot.y2, behind, [])
        backdrop = draw_layers(behind, replace(canvas, y=y2))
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
    named = {layer.name for layer in plot.layers} - {"", plot.y.title}
    layout["showlegend"] = bool(named or lights - {None} or any(rule.label for rule in rules))
    return {"data": traces, "layout": layout}


def _value_scale(axis: Axis, layers: list[Layer], limits: list[Any]) -> Scale:
    values = [
        v for layer in layers for part in (layer.y, layer.low, layer.high) for v in part or ()
    ]
    if axis.scale == "linear" and any(layer.mark == "bars" for layer in layers):
        values.append(0)
    return make_scale(axis, values + limits)


def _within(layer: Layer, scale: CategoryScale) -> Layer:
    rows = [row for row, label in enumerate(layer.x) if scale.holds(label)]
    columns = {name: getattr(layer, name) for name in ("x", "y", "low", "high", "lights")}
    kept: Json = {name: cells and [cells[row] for row in rows] for name, cells in columns.items()}
    return replace(layer, **kept)


def _captions(layers: list[Layer], canvas: Canvas) -> list[Json]:
    if not isinstance(canvas.y, NumberScale):
        return []
    series = [layer for layer in layers if layer.mark not in ("guide", "band")]
    has_room = len(series) == 1 and series[0].mark == "bars"
    has_room = has_room and (canvas.horizontal or len(series[0].x) <= MOST_CAPTIONED_COLUMNS)
    return [
        trace for layer in series for trace in draw_captions(layer, canvas, with_values=has_room)
    ]


def _room_for_captions(scale: NumberScale, layers: list[Layer], horizontal: bool) -> list[float]:
    room = 0.14 if horizontal else 0.1
    if scale.is_log or not any(layer.mark == "bars" for layer in layers):
        return scale.padded_range(room if scale.is_log else 0.04, room)
    return scale.padded_range(room if scale.low < 0 else 0, room)


def _height(canvas: Canvas, layers: list[Layer]) -> int:
    if not isinstance(canvas.x, CategoryScale):
        return HEIGHT
    if not canvas.horizontal:
        return HEIGHT + canvas.x.label_depth()
    side_by_side = min(sum(layer.mark == "bars" for layer in layers), 3)
    return FRAME + max(90, len(canvas.x.names) * max(22, 13 * side_by_side))


def _draw_rules(rules: list[Rule], canvas: Canvas) -> list[Json]:
    """Draw rules, naming them in the legend, where close ones cannot overprint each other."""
    labels = list(dict.fromkeys(rule.label for rule in rules))
    shapes = []
    for rule in rules:
        scale, other = (canvas.x, "y") if rule.axis == "x" else (canvas.y, "x")
        own, span = canvas.letters if other == "y" else canvas.letters[::-1]
        at = scale.place_rule(rule.at)
        namesakes = [each for each in rules if each.label == rule.label]
        name = literal(shorten(rule.label, 60))
        if rule.light and len(namesakes) == 1:
            name += f" {scale.show(rule.at)}"
        elif rule.light and len(namesakes) == 2 and isinstance(scale, NumberScale):
            name += f" ±{scale.show(abs(rule.at))}" * (namesakes[0].at == -namesakes[1].at)
        colour = LIGHTS[rule.light].colour if rule.light in LIGHTS else INK
        dash = DASHES[labels.index(rule.label) % len(DASHES)]
        shapes.append(
            {
                "type": "line",
                **{f"{own}ref": own, f"{own}0": at, f"{own}1": at},
                **{f"{span}ref": f"{span} domain", f"{span}0": 0, f"{span}1": 1},
                "line": {"color": colour, "width": 1.5 if rule.light else 1, "dash": dash},
                "opacity": 1,
                "name": name,
                "showlegend": bool(rule.label) and rule is namesakes[0],
                "legendrank": 1002,
            }
        )
    return shapes
