"""A chart cut to its worst rows, where there is no room for them all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skvalid.render.figures.layout import lights_of
from skvalid.render.labels import is_missing, label_text
from skvalid.render.theme import SIGNALS
from skvalid.results import Heatmap, Light, Plot

_RANKS = {"green?": 1, "grey": 2, "yellow?": 3, "yellow": 4, "red?": 5, "red": 6}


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
