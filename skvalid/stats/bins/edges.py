"""Where to cut a numeric column, so that rounding moves no row and no bin singles out a row."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np
from scipy import ndimage

from skvalid.exceptions import Undefined
from skvalid.stats.arrays import Floats, effective_size
from skvalid.stats.summaries.distribution import ROUNDING, Distribution

# A number, and whether that number itself belongs to the bin below.
Edge: TypeAlias = tuple[float, bool]

# The rows beside the heavy values get up to this many bins, of at least so many rows.
_BINS_BESIDE, _ROWS_BESIDE = 5, 10
# A column with no more values than this, which recur, is a scale such as a master scale.
_SCALE_VALUES = 100
_COMMON_SHARE = 0.01
_SINGLE_PRECISION = 2.0**-23
_SHOWN_DIGITS = 4
_SIDES: tuple[Literal["left", "right"], ...] = "left", "right"
DENSITY_POINTS = 120


def quantile_edges(column: Distribution, n_bins: int, min_rows: int) -> list[Edge]:
    """Cut at quantiles, and on both sides of a value that has a bin's share and ``min_rows``."""
    heavy, marks = column.distinct(n_bins), np.empty(0)
    if heavy is None:
        # A value with a bin's share spans one of these marks, the last included.
        marks = column.quantiles(np.arange(1, n_bins + 1) / n_bins)
        heavy = np.unique(marks[column.weight_at(marks) * n_bins >= column.total * (1 - ROUNDING)])
        marks = _marks_beside(column, heavy, n_bins, marks[:-1]) if len(heavy) else marks[:-1]
    heavy = heavy[_rows_at(column, heavy) >= min_rows] if len(heavy) else heavy
    if min_rows and not len(heavy) and (most := int(column.size + 1e-6) // min_rows) < n_bins:
        marks = column.quantiles(np.arange(1, most) / max(most, 1))
    # Adding zero turns -0.0 into 0.0, which would otherwise depend on the row order.
    edges = {(float(value) + 0.0, True) for value in (*marks, *heavy)}
    edges |= {(float(value) + 0.0, False) for value in heavy}
    if not edges and column.rows:
        # No edge at all would say that the reference had no values.
        return [(0.0, True)]
    return sorted(edges - {(-np.inf, False), (np.inf, True)})


def _marks_beside(column: Distribution, heavy: Floats, n_bins: int, marks: Floats) -> Floats:
    """Cut the other rows at their own quantiles, if the heavy values leave them too few bins."""
    masses = column.weight_at(heavy)
    rest, wanted = column.total - masses.sum(), min(n_bins // 2, _BINS_BESIDE)
    count = min(wanted, int(column.size * rest / column.total + 1e-6) // _ROWS_BESIDE)
    if rest * n_bins >= count * column.total * (1 - ROUNDING):
        return marks
    goals = np.arange(1, count) / count * rest
    rest_below = column.weight_up_to(heavy) - np.cumsum(masses)
    passed = (rest_below < goals[:, np.newaxis] * (1 - 1e-9)) @ masses
    return column.quantiles((goals + passed) / column.total)


def _rows_at(column: Distribution, values: Floats) -> Floats:
    """Count the effective rows at each value, which are never more than the real ones."""
    first, stop = (column.values.searchsorted(values, side) for side in _SIDES)
    weight, squares = (f(stop) - f(first) for f in (column.weight_before, column.squares_before))
    return effective_size(weight, squares) + 1e-6


def moved_off_values(
    column: Distribution, edges: Sequence[Edge], min_rows: int
) -> list[tuple[Edge, float]]:
    """Move each edge into the gap beside its value, so that no row of ``column`` changes its bin.

    Give each edge as it is to be shown, and the place where it cuts.
    """
    scale = column.distinct(_SCALE_VALUES)
    is_scale = scale is not None and max(column.rows, column.size) >= 2 * len(scale)
    values = np.array([value for value, _ in edges])
    common = column.weight_at(values) >= _COMMON_SHARE * column.total * (1 - ROUNDING)
    rare = _rows_at(column, values) < min_rows
    moved = []
    for (value, below), is_common, is_rare, (lower, higher) in zip(
        edges, common, rare, _neighbours(column, values), strict=True
    ):
        way, beyond, behind = (1, higher, lower) if below else (-1, lower, higher)
        gap = abs(beyond - value)
        if math.isinf(value):
            cut = value
        elif is_rare and could_identify(value) and math.isfinite(gap):
            value = cut = _roundest_between(*sorted((value, beyond)))
        elif is_scale and math.isfinite(gap):
            cut = value / 2 + beyond / 2
        elif is_scale and math.isfinite(behind):
            cut = value + (value / 2 - behind / 2)
        else:
            # Whole numbers that differ by one, such as years, always stay apart.
            reach = min(abs(value) / 100, 0.5) if is_common else 0.0
            cut = value + way * min(max(reach, rounding_of(value)), gap / 2)
        # Between neighbouring floats there is no room.
        moved.append(((value, below), cut if math.isfinite(cut) and cut != beyond else value))
    return moved


def rounding_of(value: float) -> float:
    """Give how far a trip through float32, or through a percentage, can move a number."""
    room = abs(value) * _SINGLE_PRECISION or 1e-12
    return min(room, 0.25) if value.is_integer() else room


def _neighbours(column: Distribution, values: Floats) -> list[tuple[float, float]]:
    """Find the next value below and above each one. Beyond the ends it is infinite."""
    known = column.values
    first, stop = (known.searchsorted(values, side).tolist() for side in _SIDES)
    return [
        (known.item(at - 1) if at else -math.inf, known.item(to) if to < len(known) else math.inf)
        for at, to in zip(first, stop, strict=True)
    ]


def could_identify(value: float) -> bool:
    """Tell whether this is a long whole number, as an account number is."""
    return value.is_integer() and float(f"{value:.{_SHOWN_DIGITS}g}") != value


def _roundest_between(low: float, high: float) -> float:
    middle = low / 2 + high / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((number for number in rounded if low < number < high), low)


def interval_names(edges: Sequence[Edge]) -> list[str]:
    """Give a distinct text to each of the intervals that ``edges`` cut the line into."""
    if not edges:
        return ["any value"]
    values = {value for value, _ in edges}
    digits = next(
        n for n in range(_SHOWN_DIGITS, 18) if len({f"{v:.{n}g}" for v in values}) == len(values)
    )
    shown = {value: f"{float(f'{value:.{digits}g}'):.{max(digits, 12)}g}" for value in values}
    (first, first_below), (last, last_below) = edges[0], edges[-1]
    inner = [
        shown[low]
        if low == high
        else f"{'(' if low_below else '['}{shown[low]}, {shown[high]}{']' if below else ')'}"
        for (low, low_below), (high, below) in pairwise(edges)
    ]
    return [
        f"{'≤' if first_below else '<'} {shown[first]}",
        *inner,
        f"{'>' if last_below else '≥'} {shown[last]}",
    ]


def even_edges(low: float, high: float, count: int) -> Floats:
    """Cut a range into equal steps. A single value gets one step around it."""
    if not np.isfinite(high - low):
        raise Undefined("its values are too large to plot")
    edges = np.unique(np.linspace(low, high, count + 1))
    if len(edges) > 1:
        return edges
    margin = max(abs(low) * 1e-3, 0.5)
    return np.array([low - margin, low + margin])


def density_line(values: Distribution, low: float, high: float) -> tuple[Floats, Floats]:
    """Smooth the finite values in a range with a Gaussian kernel of Silverman's width."""
    quartile_1, quartile_3 = values.quantiles([0.25, 0.75]).tolist()
    edges = even_edges(low, high, DENSITY_POINTS)
    below = values.weight_up_to(edges)
    below[0] = values.weight_up_to(edges[:1], "left")[0]
    step = (edges[-1] - edges[0]) / (len(edges) - 1)
    width = 0.9 * ((quartile_3 - quartile_1) / 1.34 or (high - low) / 4) * values.size**-0.2
    shares = ndimage.gaussian_filter1d(np.diff(below) / values.total, max(width / step, 0.5))
    with np.errstate(over="ignore"):
        return edges[:-1] + step / 2, shares / step
