"""A ``Plot`` or a ``Heatmap`` on matplotlib's axes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.ticker import MaxNLocator

from skvalid.render.figures.layout import (
    MOST_PARTED_COLUMNS,
    Layout,
    caption_anchor,
    captions,
    cell_text,
    fit_as_captions,
    grid_scales,
    has_bars,
    is_lit,
    is_square,
    legend_lights,
    series_of,
    shading,
)
from skvalid.render.figures.scales import Scale
from skvalid.render.static.marks import (
    DASHES,
    Key,
    Surface,
    draw_layers,
    light_key,
    light_style,
    slots,
)
from skvalid.render.static.rulers import (
    LETTERS_PER_INCH,
    WIDEST_ROW_LABEL,
    CategoryRuler,
    NumberRuler,
    Places,
    Ruler,
    lettered,
    make_ruler,
    width_of,
)
from skvalid.render.theme import INK, OVERLAYS, SIGNALS
from skvalid.results import Heatmap, Layer, Plot

HEIGHT = 2.5
SQUARE_HEIGHT = 3.0
FRAME = 0.6
MOST_WRITTEN_CELLS = 400
# With this many, each light falls exactly on a shade.
_N_SHADES = 36 * len(SIGNALS) + 1
SMALLEST_TYPE = 5.5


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


def draw_heatmap(chart: Heatmap, axes: Axes, width: float) -> tuple[Key, float]:
    """Draw a grid about ``width`` inches wide. Give its legend and the height that it needs."""
    across, down, values = grid_scales(chart)
    x, y, z = make_ruler(across), make_ruler(down), NumberRuler(values)
    height = SQUARE_HEIGHT
    if isinstance(y, CategoryRuler):
        height = FRAME + max(0.8, len(y.names) * (0.26 if len(y.names) <= 12 else 0.18))
        widest = max((width_of(lettered(name, WIDEST_ROW_LABEL)) for name in y.names), default=0)
        width = max(width - max(widest - 5, 0) / LETTERS_PER_INCH, 1)
    if not chart.lights and chart.colours != "none":
        width = max(width - 0.6, 1)
    if chart.columns and chart.rows:
        columns, rows = x.place(chart.columns), y.place(chart.rows)
        mesh = _paint(chart, axes, (_edges(columns), _edges(rows)), z)
        if chart.colours != "density":
            _write_cells(chart, axes, mesh, (columns, rows), z, width)
    key = light_key(legend_lights(chart.lights or ()))
    key += draw_layers(chart.layers, Surface(axes, x, y), OVERLAYS, INK)
    x.dress(axes, "x", width)
    y.dress(axes, "y", height - FRAME)
    axes.grid(False)
    axes.spines["bottom"].set_visible(False)
    return key, height + (x.label_depth(width) if isinstance(x, CategoryRuler) else 0)


def _edges(centres: Places) -> Places:
    if len(centres) == 1:
        return np.array([centres[0] - 0.5, centres[0] + 0.5])
    inner = centres[:-1] + np.diff(centres) / 2
    return np.concatenate([[2 * centres[0] - inner[0]], inner, [2 * centres[-1] - inner[-1]]])


def _paint(chart: Heatmap, axes: Axes, edges: tuple[Places, Places], z: NumberRuler) -> QuadMesh:
    levels, low, high, stops = shading(chart, z.scale)
    is_parted = chart.colours != "density" and len(chart.columns) <= MOST_PARTED_COLUMNS
    style: dict[str, Any] = {"edgecolors": "white", "linewidth": 0.5} if is_parted else {}
    shades = LinearSegmentedColormap.from_list(
        "shades", [(at, hue) for at, hue in stops], _N_SHADES
    )
    cells = np.array(levels, dtype=float)
    mesh = axes.pcolormesh(*edges, cells, cmap=shades, norm=Normalize(low, high), **style)
    if chart.lights or chart.colours == "none":
        return mesh
    is_density = chart.colours == "density"
    locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=is_density, min_n_ticks=1)
    ticks = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
    place = axes.inset_axes((1.03, 0, 0.025, 1))
    bar = axes.figure.colorbar(mesh, cax=place, label=lettered(chart.z.title, 30))
    bar.set_ticks(ticks, labels=[z.tick_text(10.0**at if is_density else at) for at in ticks])
    bar.outline.set_visible(False)
    return mesh


def _write_cells(
    chart: Heatmap,
    axes: Axes,
    mesh: QuadMesh,
    centres: tuple[Places, Places],
    z: NumberRuler,
    width: float,
) -> None:
    """Write each cell's light and number. Where they are crowded, draw only the shapes."""
    lights = chart.lights or [[None] * len(row) for row in chart.values]
    glyphs = [[SIGNALS[light].glyph if light in SIGNALS else "" for light in row] for row in lights]
    texts = [
        [f"{glyph} {cell_text(value, z.scale)}".strip() for glyph, value in zip(*row, strict=True)]
        for row in zip(glyphs, chart.values, strict=True)
    ]
    points = 72 * width / len(chart.columns)
    size = min(7.5, points / (0.62 * max(len(text) for row in texts for text in row) + 0.5))
    if size < SMALLEST_TYPE or len(chart.columns) * len(chart.rows) > MOST_WRITTEN_CELLS:
        _mark_cells(np.array(glyphs), axes, centres, min(points, 7))
        return
    shades = mesh.to_rgba(np.ma.masked_invalid(np.asarray(mesh.get_array())))
    is_dark = shades[..., :3].mean(axis=-1) < 0.5
    style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": size, "in_layout": False}
    for row, y in enumerate(centres[1]):
        for column, x in enumerate(centres[0]):
            colour = "white" if is_dark[row, column] else INK
            axes.text(x, y, texts[row][column], color=colour, **style)


def _mark_cells(glyphs: Any, axes: Axes, centres: tuple[Places, Places], size: float) -> None:
    for light, signal in SIGNALS.items():
        rows, columns = np.nonzero(glyphs == signal.glyph)
        style = light_style(light, INK, 0.55 * size)
        axes.plot(centres[0][columns], centres[1][rows], **style)
