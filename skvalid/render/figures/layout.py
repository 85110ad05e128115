"""What a chart shows and where, decided once for plotly and for matplotlib to draw."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from skvalid.render.figures.scales import CategoryScale, NumberScale, Scale, make_scale
from skvalid.render.labels import is_missing, label_text
from skvalid.render.theme import (
    BACKDROPS,
    BAR,
    DASHES,
    DENSITY,
    DIVERGING,
    INK,
    LIGHTS,
    QUIET,
    SEQUENTIAL,
    SIGNALS,
)
from skvalid.results import Axis, Heatmap, Layer, Light, Plot, Rule
from skvalid.results.charts import RANGES
from skvalid.results.formatting import PERCENT

Grid = list[list[Any]]
LEGEND_LIGHTS = ("green", "green?", "yellow?", "yellow", "red?", "red", "grey")
PLAIN_CELL = "#f6f7f9"
MOST_PARTED_COLUMNS = 60
MOST_LARGE_POINTS = 60
_MOST_LABELLED_RULES = 12
_RANKS = {"green?": 1, "grey": 2, "yellow?": 3, "yellow": 4, "red?": 5, "red": 6}


class RuleLine(NamedTuple):
    """A rule as it is drawn. It is named in the legend, beside the line, or not at all."""

    rule: Rule
    name: str
    colour: str
    dash: int
    in_legend: bool
    is_labelled: bool


@dataclass(frozen=True)
class Layout:
    """The layers and scales of a plot. Those behind belong to its second axis."""

    plot: Plot
    front: list[Layer]
    behind: list[Layer]
    rules: list[Rule]
    x: Scale
    y: Scale
    y2: Scale | None

    @classmethod
    def of(cls, plot: Plot, rows: slice = slice(None)) -> "Layout":
        """Lay out a plot, or some of its categories on the scales of the whole."""
        behind = [layer for layer in plot.layers if layer.secondary and plot.y2]
        front = [layer for layer in plot.layers if not (layer.secondary and plot.y2)]
        rules = [rule for rule in plot.rules if not is_missing(rule.at)]
        marks = {axis: [rule.at for rule in rules if rule.axis == axis] for axis in "xy"}
        x = make_scale(plot.x, [*(x for layer in plot.layers for x in layer.x), *marks["x"]], rows)
        y = _value_scale(plot.y, front, marks["y"])
        if isinstance(x, CategoryScale) and rows != slice(None):
            front, behind = (
                [one.take([row for row, at in enumerate(one.x) if x.holds(at)]) for one in layers]
                for layers in (front, behind)
            )
            rules = [rule for rule in rules if rule.axis == "y" or x.holds(rule.at)]
        y2 = _value_scale(plot.y2, behind, []) if plot.y2 and behind else None
        return cls(plot, front, behind, rules, x, y, y2)

    @property
    def lone_bars(self) -> Layer | None:
        """The one series, if it is bars, whose values can then be written out."""
        series = series_of(self.front)
        return series[0] if len(series) == 1 and series[0].mark == "bars" else None

    @property
    def lights(self) -> list[str]:
        """The lights for the legend to explain."""
        return legend_lights(layer.lights for layer in self.front)

    def rule_lines(self) -> Iterator[RuleLine]:
        """Tell the rules apart by their dashes, or label them if there are too many kinds."""
        named = [(rule, self._name_of(rule)) for rule in self.rules]
        names = [name for _, name in named]
        kinds = list(dict.fromkeys([name for rule, name in named if rule.light] + names))
        is_crowded = len(kinds) > len(DASHES)
        for place, (rule, name) in enumerate(named):
            colour = LIGHTS[rule.light].colour if rule.light in LIGHTS else INK
            in_legend = bool(name) and not is_crowded and names.index(name) == place
            is_labelled = is_crowded and len(named) <= _MOST_LABELLED_RULES
            dash = 0 if is_crowded else kinds.index(name)
            yield RuleLine(rule, name, colour, dash, in_legend, is_labelled)

    def _name_of(self, rule: Rule) -> str:
        if rule.label and rule.light and rule.axis == "y" and isinstance(self.y, NumberScale):
            places = {other.at for other in self.rules if other.label == rule.label}
            if places <= {rule.at, -rule.at}:
                sign, at = ("", rule.at) if len(places) == 1 else ("±", abs(rule.at))
                return f"{rule.label} {sign}{self.y.text(at)}"
        return rule.label


def _value_scale(axis: Axis, layers: Sequence[Layer], limits: list[Any]) -> Scale:
    values = [v for one in layers for part in (one.y, one.low, one.high) for v in part or ()]
    return make_scale(axis, values + limits + [0] * (axis.scale == "linear" and has_bars(layers)))


def has_bars(layers: Iterable[Layer]) -> bool:
    """Tell whether the axis of these layers must reach zero."""
    return any(layer.mark == "bars" for layer in layers)


def is_square(plot: Plot) -> bool:
    """Tell whether a plot has a diagonal, which reads best at 45 degrees."""
    return any(layer.mark == "guide" and layer.x == layer.y for layer in plot.layers)


def series_of(layers: Iterable[Layer]) -> list[Layer]:
    """Leave out the guides and the ranges."""
    return [layer for layer in layers if layer.mark not in ("guide", *RANGES)]


def coloured(layers: Iterable[Layer], palette: Sequence[str]) -> Iterator[tuple[Layer, str]]:
    """Give each series its colour."""
    series = series_of(layers)
    for rank, layer in enumerate(series):
        if layer.secondary:
            yield layer, BACKDROPS[rank % len(BACKDROPS)] if layer.mark == "bars" else QUIET
        else:
            is_lone = layer.mark == "bars" and len(series) == 1
            yield layer, BAR if is_lone else palette[rank % len(palette)]


def is_lit(layer: Layer) -> bool:
    """Tell whether any point has a light."""
    return any(light in SIGNALS for light in layer.lights or ())


def lights_of(layer: Layer) -> Sequence[Any]:
    """Give each point's light, or ``None``."""
    return layer.lights or [None] * len(layer.y)


def fills_of(layer: Layer, colour: str) -> list[str]:
    """Give each bar its light's colour, or else that of the series."""
    return [SIGNALS[light].colour if light in SIGNALS else colour for light in lights_of(layer)]


def legend_lights(rows: Iterable[Iterable[Any] | None]) -> list[str]:
    """List the lights that occur, in the order of a legend."""
    found = {light for row in rows for light in row or ()}
    return [light for light in LEGEND_LIGHTS if light in found]


def captions(
    layer: Layer, scale: Scale, *, with_values: bool, has_room: bool = True
) -> dict[int, str]:
    """Give the text beside each point that needs one: a light's shape, a value, or a gap."""
    is_bars, texts = layer.mark == "bars", {}
    for row, (value, light) in enumerate(zip(layer.y, lights_of(layer), strict=True)):
        is_gap = is_missing(value) and (is_bars or light == "grey") and has_room
        has_glyph = light in SIGNALS and (is_bars or is_gap) and has_room
        shown = scale.text(value) if with_values or is_gap or scale.is_off_scale(value) else ""
        if text := f"{SIGNALS[light].glyph if has_glyph else ''} {shown}".strip():
            texts[row] = text
    return texts


def fit_as_captions(layer: Layer, scale: Scale, letters: float) -> bool:
    """Tell whether all the values of a layer fit across a figure."""
    return max((len(scale.text(y)) + 3 for y in layer.y), default=0) * len(layer.y) <= letters


def caption_anchor(layer: Layer, row: int, scale: NumberScale) -> float:
    """Give the value at which a caption starts: the far end of its bar or interval."""
    value, is_bars = layer.y[row], layer.mark == "bars"
    if is_missing(value):
        return 0 if is_bars and not scale.is_log else -math.inf
    ends = [end[row] for end in (layer.low, layer.high) if end and not is_missing(end[row])]
    return float(min([value, *ends]) if value < 0 and is_bars else max([value, *ends]))


def grid_scales(chart: Heatmap, rows: slice = slice(None)) -> tuple[Scale, Scale, NumberScale]:
    """Give the scales of a heatmap's columns, rows and values."""
    return (
        make_scale(chart.x, [*chart.columns, *(x for layer in chart.layers for x in layer.x)]),
        make_scale(chart.y, [*chart.rows, *(y for layer in chart.layers for y in layer.y)], rows),
        NumberScale(chart.z, [cell for row in chart.values for cell in row]),
    )


def shading(chart: Heatmap, z: NumberScale) -> tuple[Grid, float, float, Grid]:
    """Give the level of each cell, the lowest and highest level, and the colours between them.

    The level is a light's place, the logarithm of a count, or the value itself.
    """
    if chart.lights:
        places = {light: place for place, light in enumerate(SIGNALS, 1)}
        levels = [
            [
                places.get(light, None if is_missing(cell) else 0)
                for cell, light in zip(*row, strict=True)
            ]
            for row in zip(chart.values, chart.lights, strict=True)
        ]
        return levels, 0, len(SIGNALS), light_scale("tint")
    if chart.colours == "density":
        logs = [
            [round(math.log10(n), 2) if n and 0 < n < math.inf else None for n in row]
            for row in chart.values
        ]
        known = [cell for row in logs for cell in row if cell is not None] or [0]
        return logs, min(known), max(*known, min(known) + 1), DENSITY
    cells, reach = list(map(z.place, chart.values)), max(abs(z.low), abs(z.high)) or 1
    if chart.colours == "none":
        return cells, -reach, reach, [[0, PLAIN_CELL], [1, PLAIN_CELL]]
    if chart.colours == "diverging":
        return cells, -reach, reach, DIVERGING
    return cells, min(z.low, 0), max(z.high, 0) or 1, SEQUENTIAL


def light_scale(shade: str) -> Grid:
    """Give the colours of a cell without a light and of each light, as their tint or in full."""
    colours = [PLAIN_CELL, *(getattr(style, shade) for style in SIGNALS.values())]
    return [[level / len(SIGNALS), colour] for level, colour in enumerate(colours)]


def cell_text(value: Any, z: NumberScale) -> str:
    """Write a cell's value, with the same decimals as its neighbours where they are near 1."""
    if is_missing(value):
        return ""
    if not (0.1 <= max(-z.low, z.high) < 100 and math.isfinite(value) and value % 1):
        return z.text(value)
    is_share = z.axis.unit == PERCENT
    return f"{round(value, 3) + 0.0:.1%}" if is_share else f"{round(value, 2) + 0.0:.2f}"


def is_matrix(chart: Plot | Heatmap) -> bool:
    """Whether a chart sets a list of names against itself, as correlations do."""
    return (
        isinstance(chart, Heatmap) and chart.y.scale == "category" and chart.rows == chart.columns
    )


def count_rows(chart: Plot | Heatmap) -> int:
    """Count the labels down the page, where the chart can be cut between them."""
    if isinstance(chart, Heatmap):
        return len(chart.rows) if chart.y.scale == "category" and not chart.layers else 0
    if chart.horizontal and chart.x.scale == "category":
        return len({label_text(x) for layer in chart.layers for x in layer.x})
    return 0


def worst_rows(chart: Plot | Heatmap, most: int) -> Plot | Heatmap:
    """Keep the rows with the worst lights, or else the first. A chart that fits is unchanged."""
    if count_rows(chart) <= most:
        return chart
    if isinstance(chart, Plot):
        return _worst_of_plot(chart, most)
    return _strongest_pairs(chart, most) if is_matrix(chart) else _worst_of_grid(chart, most)


def _worst_of_plot(chart: Plot, most: int) -> Plot:
    ranks: dict[str, int] = {}
    for layer in chart.layers:
        for x, light in zip(layer.x, lights_of(layer), strict=True):
            ranks[label_text(x)] = max(ranks.get(label_text(x), 0), _RANKS.get(light or "", 0))
    kept = sorted(ranks, key=lambda label: -ranks[label])[:most]
    layers = []
    for layer in chart.layers:
        places = {label_text(x): row for row, x in enumerate(layer.x)}
        layers.append(layer.take([places[label] for label in kept if label in places]))
    rules = tuple(rule for rule in chart.rules if rule.axis == "y" or label_text(rule.at) in kept)
    return replace(chart, layers=tuple(layers), rules=rules)


def _worst_of_grid(chart: Heatmap, most: int) -> Heatmap:
    def worst_cell(row: int) -> tuple[int, float]:
        cells = zip(chart.lights[row], chart.values[row], strict=True) if chart.lights else ()
        ranks = [
            (_RANKS.get(light, 0), 0 if is_missing(size) else abs(size)) for light, size in cells
        ]
        return max(ranks, default=(0, 0))

    return chart.take(sorted(range(len(chart.rows)), key=worst_cell, reverse=True)[:most])


def _strongest_pairs(chart: Heatmap, most: int) -> Heatmap:
    sizes = np.nan_to_num(np.abs(np.array(chart.values, dtype=float)))
    np.fill_diagonal(sizes, 0)
    strongest = np.maximum(sizes.max(axis=0), sizes.max(axis=1))
    kept = sorted(np.argsort(-strongest, kind="stable")[:most].tolist())
    chart = chart.take(kept)
    values, lights = (
        grid and [[row[column] for column in kept] for row in grid]
        for grid in (chart.values, chart.lights)
    )
    return replace(chart, columns=chart.rows, values=values, lights=lights)


def fitting_rows(chart: Plot | Heatmap, most: int) -> tuple[Plot | Heatmap, str]:
    """Keep at most so many rows of a chart."""
    if (count := count_rows(chart)) <= most:
        return chart, ""
    which = f"{most} worst" if _severity(chart) >= 0 else f"first {most}"
    if is_matrix(chart):
        which = f"{most} with the largest values"
    return worst_rows(chart, most), f"Of {count:,} entries, the {which} are shown."


def fitting_panels(charts: Sequence[Plot | Heatmap], most: int) -> tuple[list[int], str]:
    """Give the positions of at most so many charts."""
    if len(charts) <= most:
        return list(range(len(charts))), ""
    ranks = list(map(_severity, charts))
    kept = sorted(range(len(charts)), key=lambda panel: -ranks[panel])[:most]
    which = f"first {most}" if len(set(ranks)) == 1 else f"{most} worst"
    return sorted(kept), f"Of {len(charts):,} charts, the {which} are shown."


def _severity(chart: Plot | Heatmap) -> int:
    """Rank a chart by its worst light, with -1 for none."""
    rows = chart.lights if isinstance(chart, Heatmap) else [one.lights for one in chart.layers]
    lights = {light for row in rows or () for light in row or () if light in SIGNALS}
    return max((Light(light.rstrip("?")).severity for light in lights), default=-1)
