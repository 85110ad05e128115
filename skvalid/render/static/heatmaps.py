"""A ``Heatmap`` on matplotlib's axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.ticker import MaxNLocator

from skvalid.render.figures.layout import (
    MOST_PARTED_COLUMNS,
    cell_text,
    grid_scales,
    legend_lights,
    shading,
)
from skvalid.render.static.marks import Key, Surface, draw_layers, light_key, light_style
from skvalid.render.static.rulers import (
    LETTERS_PER_INCH,
    WIDEST_ROW_LABEL,
    CategoryRuler,
    NumberRuler,
    Places,
    lettered,
    make_ruler,
    width_of,
)
from skvalid.render.theme import INK, OVERLAYS, SIGNALS
from skvalid.results import Heatmap

HEIGHT = 3.0
FRAME = 0.6
MOST_WRITTEN_CELLS = 400
# With this many, each light falls exactly on a shade.
_N_SHADES = 36 * len(SIGNALS) + 1
SMALLEST_TYPE = 5.5


def draw_heatmap(chart: Heatmap, axes: Axes, width: float) -> tuple[Key, float]:
    """Draw a grid about ``width`` inches wide. Give its legend and the height that it needs."""
    across, down, values = grid_scales(chart)
    x, y, z = make_ruler(across), make_ruler(down), NumberRuler(values)
    height = HEIGHT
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
