"""Array types and the few operations that every summary needs."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

CURVE_POINTS = 400
_POINTS_AT_ONCE = 2_048
# Rows that are worked on at a time, so that the steps of a sum stay in the processor's cache.
_CACHED_ROWS = 32_768


def blocks(n_rows: int) -> Iterator[slice]:
    """Cut the rows into runs that fit in the cache. A table without rows has one empty run."""
    return (slice(start, start + _CACHED_ROWS) for start in range(0, n_rows or 1, _CACHED_ROWS))


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """Divide without a warning: 0/0 is NaN and x/0 is infinite."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.asarray(np.divide(numerator, denominator), dtype=float)


def effective_size(weight: ArrayLike, squares: ArrayLike) -> Floats:
    """Count the unweighted rows that would be as precise: (Σw)² / Σv.

    ``squares`` is Σv throughout this package, where v is w² for a sampling weight and w for a
    frequency weight. With that one substitution the same variance formulas serve both kinds.
    """
    size = ratio(weight, squares) * np.asarray(weight, dtype=float)
    return np.asarray(size if np.isfinite(size).all() else np.nan_to_num(size))


def running_total(values: Floats) -> Floats:
    """Sum cumulatively from a leading zero."""
    totals = np.empty(len(values) + 1)
    totals[0] = 0.0
    np.cumsum(values, out=totals[1:])
    return totals


def runs(starts: Ints, stops: Ints) -> Ints:
    """List the positions from each start up to its stop, one run after another."""
    lengths = stops - starts
    return np.asarray(np.repeat(stops - lengths.cumsum(), lengths) + np.arange(lengths.sum()))


def middle_ranks(weights: Floats) -> Floats:
    """Give the share of the weight before each entry, with half of the entry's own."""
    return np.asarray((weights.cumsum() - weights / 2) / weights.sum())


def search_ascending(values: Floats, points: Floats) -> Ints:
    """Give ``np.searchsorted(values, points)`` for points that are sorted too, in half the time."""
    if len(points) < 4 * _POINTS_AT_ONCE:
        return np.searchsorted(values, points)
    # Each run of points is looked for in a stretch of the values that fits in the cache.
    firsts = range(0, len(points), _POINTS_AT_ONCE)
    ends = [*np.searchsorted(values, points[firsts]).tolist(), len(values)]
    return np.concatenate(
        [
            start + values[start:stop].searchsorted(points[first : first + _POINTS_AT_ONCE])
            for first, (start, stop) in zip(firsts, pairwise(ends), strict=True)
        ]
    )


def thin(progress: Floats, limit: int = CURVE_POINTS) -> Ints:
    """Pick at most ``limit`` points of a curve, evenly along its non-decreasing ``progress``."""
    if len(progress) <= limit:
        return np.arange(len(progress))
    # Both neighbours of each mark are kept, so that a long straight stretch keeps its corners.
    after = np.searchsorted(progress, np.linspace(progress[0], progress[-1], limit // 2 - 1))
    picks = np.concatenate([[0, len(progress) - 1], after, after - 1])
    return np.unique(picks.clip(0, len(progress) - 1))


def pair_table(first: Ints, second: Ints, shape: tuple[int, int], mass: Floats) -> Floats:
    """Sum the weights in each pair of bins of two features."""
    cells = np.multiply(first, shape[1], dtype=np.intp) + second
    return np.bincount(cells, mass, shape[0] * shape[1]).reshape(shape).astype(float)
