"""A ``Plot`` on matplotlib's axes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes

from skvalid.render.figures.layout import (
    Layout,
    caption_anchor,
    captions,
    fit_as_captions,
    has_bars,
    is_lit,
    is_square,
    series_of,
)
from skvalid.render.figures.scales import Scale
from skvalid.render.static.marks import DASHES, Key, Surface, draw_layers, light_key, slots
from skvalid.render.static.rulers import (
    LETTERS_PER_INCH,
    CategoryRuler,
    NumberRuler,
    Ruler,
    lettered,
    make_ruler,
)
from skvalid.results import Layer, Plot

HEIGHT = 2.5
SQUARE_HEIGHT = 3.0
FRAME = 0.6


def draw_plot(plot: Plot, axes: Axes, width: float) -> tuple[Key, float]:
    """Draw a plot about ``width`` inches wide. Give its legend and the height that it needs."""
    laid = Layout.of(plot)
    x, front = make_ruler(laid.x), laid.front
    surface = Surface(axes, x, _value_ruler(laid.y, front), plot.horizontal)
    if isinstance(x, NumberRuler):
        _make_room_for_bars(x, plot.layers, surface)
    height = _height(plot, x, width)
    across, along = surface.turned("x", "y")
    inches = {"x": width, "y": height - FRAME}

    key = _light_key(laid) + draw_layers(front, surface)
    _write_captions(laid, surface, width)
    if laid.y2:
        twin = axes.twiny() if plot.horizontal else axes.twinx()
        backdrop = replace(surface, axes=twin, y=_value_ruler(laid.y2, laid.behind))
        key += draw_layers(laid.behind, backdrop)
        backdrop.y.dress(twin, along, inches[along])
        twin.grid(False)
        axes.set_zorder(twin.get_zorder() + 1)
        axes.patch.set_visible(False)
    key += _draw_rules(laid, surface)
    x.dress(axes, across, inches[across])
    surface.y.dress(axes, along, inches[along])
    is_obvious = len(key) == 1 and key[0][1] == plot.y.title
    return [] if is_obvious else key, height


def _light_key(laid: Layout) -> Key:
    """Name the lights, and what they belong to if the plot shows anything else."""
    lit, key = list(filter(is_lit, laid.front)), light_key(laid.lights)
    if len(lit) == 1 and len(laid.plot.layers) > 1 and lit[0].name:
        return [(handle, f"{lettered(lit[0].name, 30)}: {name}") for handle, name in key]
    return key


def _value_ruler(scale: Scale, layers: Sequence[Layer]) -> Ruler:
    if isinstance(ruler := make_ruler(scale), NumberRuler):
        from_zero = has_bars(layers) and not ruler.scale.is_log and ruler.scale.low == 0
        ruler.margins = (0 if from_zero else 0.06, 0.06)
    return ruler


def _make_room_for_bars(x: NumberRuler, layers: Sequence[Layer], surface: Surface) -> None:
    reach = sum(width for _, width in slots(series_of(layers), surface)) / 2
    low, high = x.scale.padded_range(0, 0)
    margin = 0.03 + reach / (high - low or abs(high) or 1)
    x.margins = (margin, margin)


def _height(plot: Plot, x: Ruler, width: float) -> float:
    if not isinstance(x, CategoryRuler):
        return min(SQUARE_HEIGHT if is_square(plot) else HEIGHT, width + 0.2)
    if not plot.horizontal:
        return HEIGHT + x.label_depth(width)
    side_by_side = min(sum(one.mark == "bars" and not one.secondary for one in plot.layers), 2)
    frame = 2 * FRAME if plot.y2 else FRAME
    return frame + max(0.8, len(x.names) * max(0.18, 0.11 * side_by_side))


def _write_captions(laid: Layout, surface: Surface, width: float) -> None:
    """Write beside marks what they cannot show: the value, infinity, a light's shape."""
    ruler = surface.y
    if not isinstance(ruler, NumberRuler):
        return
    series, lone = series_of(laid.front), laid.lone_bars
    # A column at the edge is clear of rules and intervals.
    is_column = lone is not None and surface.horizontal
    fits = lone is not None and fit_as_captions(lone, ruler.scale, width * LETTERS_PER_INCH)
    for layer, (x, _) in zip(series, slots(series, surface), strict=True):
        has_room = surface.horizontal or len(x) <= 10 * width
        texts = captions(layer, ruler.scale, with_values=is_column or fits, has_room=has_room)
        for row, text in texts.items():
            if is_column:
                place: dict[str, Any] = {"xycoords": ("axes fraction", "data"), "va": "center"}
                surface.axes.annotate(
                    text, (1, x[row]), (4, 0), textcoords="offset points", **place
                )
            else:
                anchor = caption_anchor(layer, row, ruler.scale)
                sign = -1 if layer.mark == "bars" and anchor < 0 and not ruler.scale.is_log else 1
                _write_beside(text, x[row], ruler.place([anchor])[0], sign, surface, ruler)


def _write_beside(
    text: str, x: float, end: float, sign: int, surface: Surface, ruler: NumberRuler
) -> None:
    """Write at the far end of a mark, its interval included."""
    ruler.margins = (0.12 if sign < 0 else ruler.margins[0], 0.12)
    side = ("left", "right") if surface.horizontal else ("bottom", "top")
    ha, va = surface.turned("center", side[sign < 0])
    place = surface.turned(x, end), surface.turned(0, 3 * sign)
    style: dict[str, Any] = {"ha": ha, "va": va, "fontsize": 7, "in_layout": False}
    # A rule would otherwise strike the text through.
    style["bbox"] = {"facecolor": "white", "linewidth": 0, "pad": 0.5, "alpha": 0.85}
    surface.axes.annotate(text, *place, textcoords="offset points", **style)


def _draw_rules(laid: Layout, surface: Surface) -> Key:
    key: Key = []
    for turn, (rule, name, colour, dash, in_legend, is_labelled) in enumerate(laid.rule_lines()):
        (at,) = (surface.x if rule.axis == "x" else surface.y).place([rule.at])
        is_upright, name = (rule.axis == "x") != surface.horizontal, lettered(name, 50)
        draw = surface.axes.axvline if is_upright else surface.axes.axhline
        line = draw(at, color=colour, linewidth=1.1 if rule.light else 0.7, linestyle=DASHES[dash])
        key += [(line, name)] if in_legend else []
        if is_labelled:
            end, ha, va = (0.01, "left", "bottom") if turn % 2 else (0.99, "right", "top")
            x, y = (at, end) if is_upright else (end, at)
            ha, va = ("left", va) if is_upright else (ha, "bottom")
            text = surface.axes.text(x, y, f" {name}", ha=ha, va=va, transform=line.get_transform())
            text.set(fontsize=6.5, in_layout=False)
    return key
