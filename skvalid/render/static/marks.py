"""The layers of a chart as matplotlib artists."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from skvalid.render.figures.layout import (
    MOST_LARGE_POINTS,
    coloured,
    fills_of,
    is_lit,
    lights_of,
    series_of,
)
from skvalid.render.static.rulers import CategoryRuler, NumberRuler, Places, Ruler
from skvalid.render.theme import BAR, INK, LIGHTS, MUTED, QUIET, SERIES, SIGNALS
from skvalid.results import Layer
from skvalid.results.charts import RANGES

Key: TypeAlias = list[tuple[Artist, str]]  # the entries of a legend

DASHES: tuple[Any, ...] = ((0, (4, 2.5)), (0, (1, 2)), (0, (5, 2, 1, 2)), (0, (9, 3)))
MARKERS = {"green": "o", "grey": "D", "yellow": "^", "red": "s"}
SHADE: dict[str, Any] = {"facecolor": BAR, "alpha": 0.28, "linewidth": 0}


@dataclass(frozen=True)
class Surface:
    """Matplotlib's axes, the rulers that layers are drawn against, and which way round they lie."""

    axes: Axes
    x: Ruler
    y: Ruler
    horizontal: bool = False

    def turned(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Put the chart's x and y in the order of the page."""
        return (y, x) if self.horizontal else (x, y)

    def line(self, x: Any, y: Any, **style: Any) -> Line2D:
        """Draw a line or points through coordinates."""
        return self.axes.plot(*self.turned(x, y), **style)[0]

    def boxes(self, x: Places, width: float, low: Places, high: Places, **style: Any) -> None:
        """Draw a box from ``low`` to ``high`` at each ``x``."""
        left, right = x - width / 2, x + width / 2
        corners = self.turned(np.c_[left, left, right, right], np.c_[low, high, high, low])
        outlines = np.stack(corners, axis=-1)
        known = outlines[~np.isnan(outlines).any(axis=(1, 2))]
        self.axes.add_collection(PolyCollection(list(known), **style))


def draw_layers(
    layers: Sequence[Layer],
    surface: Surface,
    palette: tuple[str, ...] = SERIES,
    guide_colour: str = QUIET,
) -> Key:
    """Draw layers, with bands and guides behind the data."""
    backdrop = [(_band(one, surface), one.name) for one in layers if one.mark in RANGES]
    for rank, layer in enumerate(one for one in layers if one.mark == "guide"):
        style = {"color": guide_colour, "linewidth": 0.9, "linestyle": DASHES[rank % len(DASHES)]}
        line = surface.line(surface.x.place(layer.x), surface.y.place(layer.y), **style)
        backdrop.append((line, layer.name))
    key, placed = [], slots(series_of(layers), surface)
    for (layer, colour), (x, width) in zip(coloured(layers, palette), placed, strict=True):
        if layer.mark == "bars":
            handle = _bars(layer, surface, x, width, colour)
        else:
            handle = _points(layer, surface, x, colour)
        _whiskers(layer, surface, x, INK if width else MUTED if is_lit(layer) else colour)
        if not is_lit(layer):
            key.append((handle, layer.name))
    return key + backdrop


def slots(series: Sequence[Layer], surface: Surface) -> list[tuple[Places, float]]:
    """Give each layer its x, and the width of its bars. Bars at one x stand side by side."""
    places = [surface.x.place(layer.x) for layer in series]
    bars = [rank for rank, layer in enumerate(series) if layer.mark == "bars"]
    taken = np.unique(np.concatenate([[], *(places[rank] for rank in bars)]))
    gaps = np.diff(taken[~np.isnan(taken)])
    room = 1 if isinstance(surface.x, CategoryRuler) or not len(gaps) else float(gaps.min())
    width = 0.72 * room / max(len(bars), 1)
    return [
        (x + (bars.index(rank) - (len(bars) - 1) / 2) * width, width) if rank in bars else (x, 0)
        for rank, x in enumerate(places)
    ]


def light_key(lights: list[str]) -> Key:
    """Name the lights in the legend."""
    return [
        (Line2D([], [], **light_style(light, INK, 5)), light.replace("?", ", not conclusive"))
        for light in lights
    ]


def light_style(light: Any, otherwise: str, size: float) -> dict[str, Any]:
    """Give the style of points with a light, which are hollow if it is not conclusive."""
    if light not in SIGNALS:
        return {"linestyle": "", "marker": "o", "color": otherwise, "markersize": size - 1.5}
    name = light.rstrip("?")
    colour = LIGHTS[name].colour
    return {
        "linestyle": "",
        "marker": MARKERS[name],
        "markersize": size,
        "color": colour,
        "markerfacecolor": colour if light == name else "white",
        "markeredgewidth": 1.1,
    }


def _bars(layer: Layer, surface: Surface, x: Places, width: float, colour: str) -> Artist:
    ruler, y = surface.y, surface.y.place(layer.y)
    base, is_off = np.zeros_like(y), np.zeros(len(y), dtype=bool)
    if isinstance(ruler, NumberRuler):
        base += ruler.scale.padded_range(1, 0)[0] if ruler.scale.is_log else 0
        is_off[:] = list(map(ruler.scale.is_off_scale, layer.y))
    drawn = list(compress(fills_of(layer, colour), ~np.isnan(x + y)))
    surface.boxes(x, width, base, y, facecolors=drawn, linewidths=0)
    if is_off.any():
        # Hatching warns that a bar's length is not its value.
        style = {"facecolors": "none", "edgecolors": "white", "hatch": "////", "linewidths": 0}
        surface.boxes(x[is_off], width, base[is_off], y[is_off], **style)
    return Patch(facecolor=colour)


def _points(layer: Layer, surface: Surface, x: Places, colour: str) -> Artist:
    y = surface.y.place(layer.y)
    handle = Line2D([], [], color=colour, linestyle="" if layer.mark == "points" else "-")
    if layer.mark != "points":
        step = "steps-pre" if surface.horizontal else "steps-post"
        surface.line(x, y, color=colour, drawstyle=step if layer.mark == "step" else "default")
    if layer.mark in ("points", "connected") or is_lit(layer) or len(y) == 1:
        handle.set(marker="o", markersize=3.5)
        size, lights = 5.5 if len(y) <= MOST_LARGE_POINTS else 3.5, lights_of(layer)
        for light in dict.fromkeys(lights):
            rows = [one == light for one in lights]
            surface.line(x[rows], y[rows], zorder=3, **light_style(light, colour, size))
    return handle


def _band(layer: Layer, surface: Surface) -> Artist:
    x, y = surface.x.place(layer.x), surface.y.place(layer.y)
    if not (layer.low and layer.high):
        return surface.line(x, y, color=QUIET, linewidth=0.9)
    low, high = surface.y.place(layer.low), surface.y.place(layer.high)
    if isinstance(surface.x, CategoryRuler) and layer.mark == "band":
        # Categories have nothing between them, so each gets a box of its own.
        surface.boxes(x, 0.6, low, high, **SHADE)
        surface.line(*_strokes((x - 0.15, x + 0.15), (y, y)), color=SERIES[0], linewidth=1)
    else:
        fill = surface.axes.fill_betweenx if surface.horizontal else surface.axes.fill_between
        fill(x, low, high, **SHADE)
        surface.line(x, y, color=QUIET, linewidth=0.9)
    return Patch(**SHADE)


def _whiskers(layer: Layer, surface: Surface, x: Places, colour: str) -> None:
    if not (layer.low and layer.high):
        return
    ends = surface.y.place(layer.low), surface.y.place(layer.high)
    cap = ("|" if surface.horizontal else "_") if len(x) <= MOST_LARGE_POINTS else ""
    style = {"color": colour, "linewidth": 0.8, "markeredgewidth": 0.8, "markersize": 4}
    surface.line(*_strokes((x, x), ends), marker=cap, **style)


def _strokes(x: tuple[Places, Places], y: tuple[Places, Places]) -> tuple[Places, Places]:
    """Join many short strokes into one broken line, which is far quicker to draw."""
    gap = np.full(len(x[0]), np.nan)
    return np.c_[(*x, gap)].ravel(), np.c_[(*y, gap)].ravel()
