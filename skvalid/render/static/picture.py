"""A chart with its headings and legends, as the bytes of a PNG file."""

import io
import threading
from typing import Any

import numpy as np
from matplotlib import image, style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray

from skvalid.render.figures.drawing import is_narrow
from skvalid.render.figures.layout import fitting_panels, fitting_rows
from skvalid.render.static.marks import Key
from skvalid.render.static.plots import draw_heatmap, draw_plot
from skvalid.render.static.rulers import FONT, lettered, lettered_apart, width_of
from skvalid.render.theme import GRID, INK, MUTED, QUIET
from skvalid.results import Chart, Heatmap, Panels, Plot

Pixels = NDArray[np.uint8]

DPI = 160
WIDTH = 6.3
TALLEST = 8.5
LINE = 0.25
MARGINS = 0.8  # what ticks and titles take from a chart's width
MOST_ROWS = 36
MOST_PANEL_ROWS = 3
MOST_LEGEND_ENTRIES = 12
WHITE = 255

STYLE = {
    "font.family": FONT,
    "font.size": 7.5,
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": QUIET,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": GRID,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.35,
    **{f"axes.spines.{side}": False for side in ("left", "top", "right")},
    **{f"{letter}tick.major.size": 0 for letter in "xy"},
    **{f"{letter}tick.labelcolor": INK for letter in "xy"},
}
# matplotlib reads its style from one table for the whole process.
_STYLE_LOCK = threading.Lock()


def picture(chart: Chart, title: str) -> bytes:
    """Draw a chart in skvalid's style, whatever the user's own matplotlib settings are."""
    with _STYLE_LOCK, style.context(["default", STYLE]):
        strips = [_line(lettered(title, 72), WIDTH, size=9.5, weight="bold")] if title else []
        if isinstance(chart, Panels):
            strips += _panels(chart) if chart.charts else []
        else:
            strips.append(_chart(chart, WIDTH, TALLEST - LINE, MOST_ROWS))
        file = io.BytesIO()
        options: dict[str, Any] = {
            "metadata": {"Software": None},
            "pil_kwargs": {"compress_level": 3},
        }
        image.imsave(file, np.vstack(strips), format="png", dpi=DPI, **options)
    return file.getvalue()


def _panels(panels: Panels) -> list[Pixels]:
    n_columns = 2 if len(panels.charts) > 1 and all(map(is_narrow, panels.charts)) else 1
    kept, note = fitting_panels(panels.charts, MOST_PANEL_ROWS * n_columns)
    n_rows, width = -(-len(kept) // n_columns), WIDTH / n_columns
    tallest = (TALLEST - 2 * LINE) / n_rows - LINE
    most_rows = MOST_ROWS if n_rows == 1 else MOST_ROWS // n_rows - 3
    titles = lettered_apart([str(panels.titles[panel]) for panel in kept], 76 // n_columns)
    tiles = [
        np.vstack(
            [
                _line(title, width, size=8, weight="bold"),
                _chart(panels.charts[panel], width, tallest, most_rows),
            ]
        )
        for panel, title in zip(kept, titles, strict=True)
    ]
    strips = [
        _beside(tiles[start : start + n_columns]) for start in range(0, len(tiles), n_columns)
    ]
    return [_line(note, WIDTH, color=MUTED), *strips] if note else strips


def _beside(tiles: list[Pixels]) -> Pixels:
    strip = np.full((max(map(len, tiles)), round(WIDTH * DPI), 4), WHITE, dtype=np.uint8)
    for column, tile in enumerate(tiles):
        height, width, _ = tile.shape
        strip[:height, column * width : (column + 1) * width] = tile
    return strip


def _figure(width: float, height: float) -> Figure:
    return FigureCanvasAgg(Figure(figsize=(width, height), dpi=DPI)).figure


def _pixels(figure: Figure) -> Pixels:
    canvas: Any = figure.canvas
    canvas.draw()
    return np.array(canvas.buffer_rgba())


def _line(text: str, width: float, **font: Any) -> Pixels:
    figure = _figure(width, LINE)
    figure.text(0.06 / width, 0.45, text, va="center", **font)
    return _pixels(figure)


def _chart(chart: Plot | Heatmap, width: float, tallest: float, most_rows: int) -> Pixels:
    chart, note = fitting_rows(chart, most_rows)
    figure = _figure(width, 1)
    axes = figure.add_subplot()
    if isinstance(chart, Plot):
        key, height = draw_plot(chart, axes, width - MARGINS)
    else:
        key, height = draw_heatmap(chart, axes, width - MARGINS)
    strips = [_line(note, width, color=MUTED)] if note else []
    if named := [(handle, name) for handle, name in key if name]:
        strips += _legend(named, width)
    figure.set_figheight(min(height, tallest - sum(map(len, strips)) / DPI))
    _fit(figure)
    return np.vstack([*strips, _pixels(figure)])


def _fit(figure: Figure) -> None:
    """Shrink the axes until their labels fit. matplotlib's layout engines take twice as long."""
    figure.subplots_adjust(left=0.2, right=0.85, bottom=0.2, top=0.9)
    inner, page, pad = figure.axes[0].bbox, figure.bbox, 0.07 * DPI
    boxes = [axes.get_tightbbox() or inner for axes in figure.axes]
    outer = inner.union(boxes)
    left, bottom = np.minimum((np.subtract(inner.min, outer.min) + pad) / page.size, 0.6)
    right, top = 1 - np.minimum((np.subtract(outer.max, inner.max) + pad) / page.size, 0.3)
    figure.subplots_adjust(left=left, right=right, bottom=bottom, top=top)


def _legend(key: Key, width: float) -> list[Pixels]:
    """Draw a legend in as many columns as fit."""
    handles = [handle for handle, _ in key[:MOST_LEGEND_ENTRIES]]
    names = [lettered(name, round(12 * width)) for _, name in key[:MOST_LEGEND_ENTRIES]]
    for n_columns in range(len(names), 0, -1):
        columns = np.array_split([width_of(name) + 7.5 for name in names], n_columns)
        if sum(column.max() for column in columns) <= 17 * width:
            break
    figure = _figure(width, 0.08 + 0.145 * -(-len(names) // n_columns))
    legend = figure.legend(handles, [""] * len(names), loc="upper left", ncols=n_columns)
    # Given to the legend itself, a name that starts with an underscore could be left out.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    strips = [_pixels(figure)]
    if len(key) > len(names):
        strips.append(_line(f"{len(key) - len(names):,} more are not named.", width, color=MUTED))
    return strips
