"""The distribution of one numeric column: its sorted values and their weights."""

from dataclasses import dataclass, replace
from typing import Literal, cast

import numpy as np
from numpy.typing import ArrayLike

from skvalid.caching import cached_property
from skvalid.stats.arrays import (
    Floats,
    Ints,
    Mask,
    blocks,
    effective_size,
    running_total,
    runs,
    search_ascending,
)

# NumPy adds up blocks of this length seven times faster than it takes a running sum.
_BLOCK = 128
_FEWEST_BLOCKS = 256
# A cumulative weight this close to a quantile's share has reached it, so that rounding in the
# sum cannot move an edge when the rows are reordered or the weights are scaled.
ROUNDING = 1e-12
# From this many values on, sorting packed keys is quicker than ``argsort``.
_PACKED_ROWS = 20_000


class RunningSum:
    """The sums of some weights, none negative, up to each position."""

    def __init__(self, weights: Floats) -> None:
        self._weights = weights
        self._n_blocks = -(-len(weights) // _BLOCK)

    def before(self, positions: Ints) -> Floats:
        """Sum the weights before each position."""
        if not self._saves_work(np.size(positions)):
            return self._in_full[positions]
        blocks, within = np.divmod(positions, _BLOCK)
        return np.take_along_axis(self._through(blocks), within[..., np.newaxis], -1)[..., 0]

    def reaching(self, goals: Floats) -> Ints:
        """Find the first position whose weight brings the sum to each goal, or -1 for no weight."""
        if not self._saves_work(np.size(goals)):
            return np.searchsorted(self._in_full, goals) - 1
        blocks = np.maximum(np.searchsorted(self._by_block, goals) - 1, 0)
        short = self._through(blocks) < goals[..., np.newaxis]
        return np.asarray(blocks * _BLOCK + short.sum(axis=-1) - 1)

    def _saves_work(self, count: int) -> bool:
        return self._n_blocks >= max(_FEWEST_BLOCKS, 8 * count)

    def _through(self, blocks: Ints) -> Floats:
        """Give the sum before each position of some blocks."""
        positions = blocks[..., np.newaxis] * _BLOCK + np.arange(-1, _BLOCK - 1)
        last = len(self._weights) - 1
        weights = self._weights[np.minimum(positions, last)] * (positions <= last)
        weights[..., 0] = self._by_block[blocks]
        return np.asarray(weights.cumsum(axis=-1))

    @cached_property
    def _by_block(self) -> Floats:
        starts = np.arange(0, len(self._weights), _BLOCK)
        return running_total(np.add.reduceat(self._weights, starts))

    @cached_property
    def _in_full(self) -> Floats:
        return running_total(self._weights)


def sorted_with_order(values: Floats, *, stable: bool = False) -> tuple[Floats, Ints]:
    """Sort the values that are not NaN, and give the position that each had.

    With ``stable``, equal values keep their order.
    """
    if len(values) < _PACKED_ROWS:
        order = np.argsort(values, kind="stable" if stable else None)
        order = order[: np.count_nonzero(~np.isnan(values))]
        return values[order], order
    # NumPy sorts numbers several times faster than it finds their order. So each position replaces
    # the last bits of its value, and the few values that differ only in those are ordered again.
    last_bits = (1 << (len(values) - 1).bit_length()) - 1
    packed = np.empty(len(values), dtype=np.int64)
    for rows in blocks(len(values)):
        keys = packed[rows]
        bits = np.add(values[rows], 0.0, dtype=float).view(np.int64)
        # Read as integers, negative numbers run backwards.
        np.right_shift(bits, 63, out=keys)
        keys &= np.iinfo(np.int64).max
        keys ^= bits
        keys &= ~last_bits
        keys |= np.arange(rows.start, rows.start + len(keys))
    if np.isnan(values.min()):
        packed = packed[~np.isnan(values)]
    packed.sort()
    order = packed & last_bits
    # The mode only saves the check that each position exists.
    ordered = values.take(order, mode="wrap")
    muddled = np.unique(packed[1:][ordered[1:] < ordered[:-1]] & ~last_bits)
    places = runs(packed.searchsorted(muddled), packed.searchsorted(muddled | last_bits, "right"))
    sources = places[np.argsort(ordered[places], kind="stable")]
    ordered[places], order[places] = ordered[sources], order[sources]
    return ordered, order


@dataclass(frozen=True, eq=False)
class Distribution:
    """Sorted values without NaN, and the weight on each.

    An entry is a row, or all the rows with one value where an engine has grouped them.

    Parameters
    ----------
    values : ndarray
        Ascending. Repeats are allowed.
    rows : int
        How many rows the entries stand for.
    weights : ndarray, optional
        Σw of each entry. ``None`` means one each.
    squares : ndarray, optional
        Σw² of each entry, for sampling weights. ``None`` means that weights count as rows.
    infinite_rows : int, optional
        How many of the rows are infinite. ``None`` means one for each infinite entry.
    searched : tuple of ndarray, optional
        Other sorted values and the number of entries below each, if those are known already.
    """

    values: Floats
    rows: int
    weights: Floats | None = None
    squares: Floats | None = None
    infinite_rows: int | None = None
    searched: tuple[Floats, Ints] | None = None

    @classmethod
    def of(
        cls,
        values: Floats,
        weights: Floats | None = None,
        *,
        sampling: bool = False,
        overwrite: bool = False,
    ) -> "Distribution":
        """Sort ``values``, leaving out NaN. With ``overwrite`` the array itself may be reused."""
        if weights is None:
            ordered = values if overwrite else values.copy()
            ordered.sort()
            count = int(np.searchsorted(ordered, np.nan))
            return cls(ordered[:count], count)
        return cls.in_order(*sorted_with_order(values), weights, sampling=sampling)

    @classmethod
    def in_order(
        cls, values: Floats, order: Ints, weights: Floats, *, sampling: bool
    ) -> "Distribution":
        """Give their rows' weights to the values of ``sorted_with_order``."""
        weights = weights.take(order, mode="wrap")
        return cls(values, len(order), weights, weights * weights if sampling else None)

    def take(self, rows: Ints | Mask) -> "Distribution":
        """Keep some rows of a weighted distribution that has an entry for each row."""
        weights = cast("Floats", self.weights)[rows]
        squares = None if self.squares is None else weights * weights
        return Distribution(self.values[rows], len(weights), weights, squares)

    @cached_property
    def total(self) -> float:
        """The sum of the weights."""
        return float(len(self.values) if self.weights is None else self.weights.sum())

    @property
    def masses(self) -> Floats:
        """The weight of each entry, which is 1 without weights."""
        return np.ones(len(self.values)) if self.weights is None else self.weights

    @cached_property
    def size(self) -> float:
        """The effective number of rows."""
        if self.squares is None:
            return self.total
        return float(effective_size(self.total, self.squares.sum()))

    @cached_property
    def _running_weight(self) -> RunningSum | None:
        return None if self.weights is None else RunningSum(self.weights)

    def weight_before(self, positions: Ints) -> Floats:
        """Sum the weights of the entries before each position."""
        if self._running_weight is None:
            return positions.astype(float)
        return self._running_weight.before(positions)

    def squares_before(self, positions: Ints) -> Floats:
        """Sum the variance weights of the entries before each position."""
        if self.squares is None:
            return self.weight_before(positions)
        return self._running_squares.before(positions)

    @cached_property
    def _running_squares(self) -> RunningSum:
        return RunningSum(cast("Floats", self.squares))

    def entries_below(self, other: "Distribution", entries: Ints) -> Ints:
        """Count the entries that lie below each of some entries of another distribution."""
        if self.searched and self.searched[0] is other.values:
            return self.searched[1][entries]
        return search_ascending(self.values, other.values[entries])

    def weight_up_to(self, points: ArrayLike, side: Literal["left", "right"] = "right") -> Floats:
        """Sum the weights at or below each point, or strictly below with ``side="left"``."""
        return self.weight_before(self.values.searchsorted(np.asarray(points), side))

    def weight_at(self, points: ArrayLike) -> Floats:
        """Give the weight of the entries that equal each point."""
        return self.weight_up_to(points) - self.weight_up_to(points, "left")

    def quantiles(self, shares: ArrayLike) -> Floats:
        """Find the smallest values whose cumulative weight reaches each share (inverted CDF)."""
        goals = np.asarray(shares, dtype=float) * self.total * (1 - ROUNDING)
        if self._running_weight is None:
            positions = np.ceil(goals).astype(np.intp) - 1
        else:
            positions = self._running_weight.reaching(goals)
        return np.asarray(self.values.take(positions, mode="clip"))

    def interpolated(self, shares: ArrayLike) -> Floats:
        """Give NumPy's default (linear) quantiles of the rows, each as often as it counts."""
        count = self.total if self.squares is None else self.rows
        places = np.asarray(shares, dtype=float) * (count - 1)
        before = np.floor(places + 1e-9)
        low, high = (self.quantiles((before + step + 0.5) / count) for step in (0, 1))
        part = (places - before).clip(0)
        with np.errstate(invalid="ignore"):
            return np.where((part < 1e-9) | (low == high), low, low * (1 - part) + high * part)

    def moments(self) -> tuple[float, float]:
        """Give the mean and the standard deviation (divisor n − 1) of the finite values."""
        part = self.finite()
        if not len(part.values):
            return np.nan, np.nan
        infinite = self.infinite_rows or len(self.values) - len(part.values)
        count = part.total if self.squares is None else self.rows - infinite
        with np.errstate(over="ignore", invalid="ignore"):
            mean = float(np.average(part.values, weights=part.weights))
            spread = float(np.average((part.values - mean) ** 2, weights=part.weights))
        return mean, (spread * count / (count - 1)) ** 0.5 if count > 1 else np.nan

    def run_starts(self) -> Ints:
        """Locate the first entry of each distinct value."""
        changes = np.ones(len(self.values), dtype=bool)
        np.not_equal(self.values[1:], self.values[:-1], out=changes[1:])
        return np.flatnonzero(changes)

    def between(self, fences: Ints) -> tuple[Floats, Floats]:
        """Sum the weights, and the variance weights, between positions that rise to the end."""
        lengths = np.diff(fences)
        if self.weights is None and self.squares is None:
            return (counts := lengths.astype(float)), counts
        held, (weights, squares) = np.flatnonzero(lengths), np.zeros((2, len(lengths)))
        weights[held] = np.add.reduceat(self.masses, fences[held])
        if self.squares is None:
            return weights, weights
        squares[held] = np.add.reduceat(self.squares, fences[held])
        return weights, squares

    def merged(self) -> "Distribution":
        """Give each distinct value one entry."""
        starts = self.run_starts()
        if len(starts) == len(self.values):
            return self
        weights, squares = self.between(np.append(starts, len(self.values)))
        kept = None if self.squares is None else squares
        return Distribution(self.values[starts], self.rows, weights, kept)

    def distinct(self, limit: int) -> Floats | None:
        """List the distinct values, or return ``None`` if there are more than ``limit``."""
        # A few evenly spaced entries that all differ settle it for a continuous column.
        probes = self.values[:: max(len(self.values) // (limit + 1), 1)]
        if np.count_nonzero(probes[1:] != probes[:-1]) >= limit > 0:
            return None
        found: list[float] = []
        position = 0
        while position < len(self.values):
            if len(found) == limit:
                return None
            found.append(self.values[position])
            position = int(np.searchsorted(self.values, found[-1], side="right"))
        return np.array(found)

    def slice(self, start: int | None, stop: int | None, step: int = 1) -> "Distribution":
        """Take a run of entries. ``rows`` still counts the whole."""
        part = np.s_[start:stop:step]
        return Distribution(
            self.values[part],
            self.rows,
            None if self.weights is None else self.weights[part],
            None if self.squares is None else self.squares[part],
        )

    def finite(self) -> "Distribution":
        """Leave out the infinite values."""
        start = int(np.searchsorted(self.values, -np.inf, side="right"))
        return self.slice(start, int(np.searchsorted(self.values, np.inf)))

    def with_effect(self, effect: float) -> "Distribution":
        """Multiply the variance weights by a design effect."""
        if effect == 1:
            return self
        squares = self.weights if self.squares is None else self.squares
        scaled = np.full(len(self.values), effect) if squares is None else squares * effect
        return replace(self, squares=scaled)

    def mirrored(self) -> "Distribution":
        """Negate the values."""
        flipped = self.slice(None, None, -1)
        return replace(flipped, values=-flipped.values, infinite_rows=self.infinite_rows)


EMPTY = Distribution(np.empty(0), 0)
