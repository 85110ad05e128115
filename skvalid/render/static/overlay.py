"""A result on the user's own axes, in the data's coordinates, so that others can join it."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from skvalid.exceptions import InputError
from skvalid.render.figures.layout import series_of
from skvalid.render.labels import is_missing, label_text
from skvalid.render.static.marks import DASHES
from skvalid.render.static.plots import draw_heatmap
from skvalid.render.theme import LIGHTS, QUIET
from skvalid.results import Axis, Heatmap, Layer, Panels, Plot, Result
from skvalid.results.formatting import PERCENT

_MOST_LEVEL_LABELS = 8


def overlay(result: Result, ax: Axes | None, label: str | None, panel: int | str) -> Axes:
    """Add a result's series to axes. Guides and limits that they already hold are not repeated."""
    chart = _panel(result, panel)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    if isinstance(chart, Heatmap):
        if ax.has_data():
            raise InputError(f"The figure of {result.name!r} is a grid, so it needs empty axes.")
        draw_heatmap(chart, ax, ax.bbox.width / ax.figure.dpi)
        ax.set_title(_literal(label or ""))
        return ax
    # A second scale, such as that of the rows behind a curve, cannot be shared between results.
    layers = [layer for layer in chart.layers if not layer.secondary]
    series, colour = series_of(layers), None
    for rank, layer in enumerate(series):
        name = layer.name if label is None else f"{label}: {layer.name}"
        name = label if label is not None and len(series) == 1 else name
        # Under a label, the colour tells the results apart, and the style tells the series apart.
        own = _series(ax, chart, layer, _literal(str(name)), colour, rank if colour else 0)
        colour = None if label is None else own
    for layer in layers:
        if layer not in series and _is_new(ax, layer):
            _backdrop(ax, chart, layer, colour)
    for rule in chart.rules:
        if not is_missing(rule.at) and _is_new(ax, rule):
            (at,) = _places([rule.at], getattr(chart, rule.axis))
            line = ax.axvline if (rule.axis == "x") != chart.horizontal else ax.axhline
            colour = LIGHTS[rule.light].colour if rule.light in LIGHTS else QUIET
            line(at, color=colour, linewidth=1, linestyle=DASHES[0], gid=_id(rule))
    for letter, axis in zip("yx" if chart.horizontal else "xy", (chart.x, chart.y), strict=True):
        ax.set(**{f"{letter}label": _literal(axis.title)})
        if axis.scale == "log":
            ax.set(**{f"{letter}scale": "log"})
        if axis.unit == PERCENT and axis.scale in ("linear", "log"):
            ticks = PercentFormatter(1) if axis.scale == "linear" else lambda v, _: f"{100 * v:g}%"
            getattr(ax, f"{letter}axis").set_major_formatter(ticks)
    if chart.horizontal:
        ax.yaxis.set_inverted(True)
    elif chart.x.scale == "category" and len(ax.get_xticks()) > _MOST_LEVEL_LABELS:
        ax.tick_params("x", labelrotation=90)
    if ax.get_legend_handles_labels()[0]:
        ax.legend()
    return ax


def _panel(result: Result, panel: int | str) -> Plot | Heatmap:
    chart = result.chart
    if chart is None:
        raise InputError(f"{result.name!r} has no figure. {result.message}")
    titles, charts = (chart.titles, chart.charts) if isinstance(chart, Panels) else ((), (chart,))
    found = dict(zip(titles, charts, strict=False)) | dict(enumerate(charts))
    if panel not in found:
        raise InputError(f"{result.name!r} has no panel {panel!r}. Choose among {list(found)}.")
    return found[panel]


def _backdrop(ax: Axes, plot: Plot, layer: Layer, colour: Any) -> None:
    x, y = _places(layer.x, plot.x), _places(layer.y, plot.y)
    name = _literal(layer.name)
    style: dict[str, Any] = {"gid": _id(layer), "zorder": 1}
    style["label"] = None if name in ax.get_legend_handles_labels()[1] else name
    if layer.mark != "guide" and layer.low and layer.high:
        ends = (_places(end, plot.y) for end in (layer.low, layer.high))
        fill = ax.fill_betweenx if plot.horizontal else ax.fill_between
        fill(x, *ends, color=colour or QUIET, alpha=0.15, linewidth=0, **style)
    else:
        points = (y, x) if plot.horizontal else (x, y)
        ax.plot(*points, color=QUIET, linewidth=1, linestyle=DASHES[0], **style)


def _series(ax: Axes, plot: Plot, layer: Layer, name: str, colour: Any, rank: int) -> Any:
    """Draw a layer of data, and give its colour. Bars would hide each other, so they are points."""
    x, y = _places(layer.x, plot.x), _places(layer.y, plot.y)
    step, stairs = (-1, "steps-pre") if plot.horizontal else (1, "steps-post")
    (line,) = ax.plot(
        *(x, y)[::step],
        label=name,
        color=colour,
        marker="" if layer.mark in ("line", "step") and len(x) > 1 else "ox^s"[rank % 4],
        linestyle="" if layer.mark in ("points", "bars") else ("-", "--", ":", "-.")[rank % 4],
        drawstyle=stairs if layer.mark == "step" else "default",
    )
    ends = [_places(end, plot.y) for end in (layer.low, layer.high) if end]
    if len(ends) == 2:
        (ax.hlines if plot.horizontal else ax.vlines)(x, *ends, color=line.get_color(), alpha=0.5)
    # matplotlib leaves an infinite value out, and it is often the worst one.
    for at, value in zip(x, layer.y, strict=True):
        if value in (np.inf, -np.inf):
            place: Any = (at, 0.95 if value > 0 else 0.03)[::step]
            within: Any = ("data", "axes fraction")[::step]
            ax.annotate("∞" if value > 0 else "−∞", place, xycoords=within, color=line.get_color())
    return line.get_color()


def _places(values: Any, axis: Axis) -> Any:
    if axis.scale == "category":
        return [_literal(label_text(value)) for value in values]
    if axis.scale == "date":
        return pd.to_datetime(list(values), format="ISO8601", utc=True).tz_localize(None).to_numpy()
    return np.array(values, dtype=float)


def _id(part: object) -> str:
    return f"skvalid-{hash(repr(part)):x}"


def _is_new(ax: Axes, part: object) -> bool:
    return _id(part) not in [artist.get_gid() for artist in ax.get_children()]


def _literal(text: str) -> str:
    """Escape dollars, which start a formula, and a first underscore, which hides a name."""
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")
