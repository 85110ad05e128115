"""The one binning, which serves PSI, information value and the rest."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from skvalid.exceptions import Undefined
from skvalid.stats.arrays import Floats, Ints, effective_size
from skvalid.stats.distribution import ROUNDING, Distribution
from skvalid.stats.groups import GroupSums, LevelCounts
from skvalid.stats.labels import apart_from, natural_key

MISSING = "(missing)"
OTHER = "(rare)"
UNSEEN = "(new)"

MAX_UNPOOLED_LEVELS = 50
MIN_LEVEL_SHARE = 0.01
MIN_LEVEL_ROWS = 5
# More levels of one row than this, if they hold most rows, make even a short column an identifier.
MAX_UNREPEATED_LEVELS = 10
# Above this many edges a binary search beats one comparison per edge.
_COMPARED_EDGES = 64
_SINGLE_PRECISION = 2.0**-23
# Values compared with every edge while they are still in the processor's cache.
_CACHED_VALUES = 262_144


@dataclass(frozen=True)
class NumericBins:
    """Intervals that cover the whole line, and a last bin for missing values.

    Parameters
    ----------
    edges : tuple of (float, bool)
        Ascending. Each is a value and whether that value itself belongs to the bin below.
    nominal : tuple of float, optional
        The values to show for the edges, where some were moved off a common value.
    """

    edges: tuple[tuple[float, bool], ...]
    nominal: tuple[float, ...] = ()

    @classmethod
    def at(cls, edges: Sequence[float]) -> "NumericBins":
        """Cut at the given edges, closed on the right."""
        return cls(tuple((float(edge), True) for edge in edges))

    @classmethod
    def fit(cls, distribution: Distribution, n_bins: int) -> "NumericBins":
        """Cut at quantiles, giving a bin of its own to a value that could fill one."""
        alone = distribution.distinct(n_bins)
        quantiles = np.empty(0)
        if alone is None:
            # A value with a bin's share spans one of these marks, the last included.
            marks = distribution.quantiles(np.arange(1, n_bins + 1) / n_bins)
            held = distribution.weight_up_to(marks) - distribution.weight_up_to(marks, "left")
            alone = marks[held * n_bins >= distribution.total * (1 - ROUNDING)]
            quantiles = marks[:-1]
        # Adding zero turns -0.0 into 0.0, which would otherwise depend on the row order.
        edges = {(float(value) + 0.0, True) for value in (*quantiles, *alone)}
        edges |= {(float(value) + 0.0, False) for value in alone}
        ordered = sorted(edges - {(-np.inf, False), (np.inf, True)})
        values = np.array([value for value, _ in ordered])
        slack = _slack(distribution, values).tolist()
        moved = [
            (v + (s if below else -s), below) for (v, below), s in zip(ordered, slack, strict=True)
        ]
        return cls(tuple(moved), tuple(values.tolist()) if any(slack) else ())

    def __len__(self) -> int:
        return len(self.edges) + 2

    def mirrored(self) -> "NumericBins":
        """Give the same bins for the negated column."""
        edges = tuple((0.0 - value, not below) for value, below in self.edges[::-1])
        return NumericBins(edges, tuple(0.0 - value for value in self.nominal[::-1]))

    @property
    def cuts(self) -> Floats:
        """The largest number of each bin but the last."""
        with np.errstate(over="ignore"):
            return np.array(
                [value if below else np.nextafter(value, -np.inf) for value, below in self.edges]
            )

    def assign(self, values: Floats) -> Ints:
        """Find each value's bin."""
        codes: Ints
        if len(self.edges) > _COMPARED_EDGES:
            codes = np.searchsorted(self.cuts, values)
        else:
            codes = np.zeros(len(values), dtype=np.int8)
            cuts = self.cuts
            for start in range(0, len(values), _CACHED_VALUES):
                part = slice(start, start + _CACHED_VALUES)
                for cut in cuts:
                    codes[part] += (values[part] > cut).view(np.int8)
        codes[np.isnan(values)] = len(self) - 1
        return codes

    def count(self, values: Floats) -> Floats:
        """Count the values in each bin, which is quicker than assigning them."""
        if len(self.edges) > _COMPARED_EDGES:
            return np.bincount(self.assign(values), minlength=len(self)).astype(float)
        cuts, up_to = [*self.cuts, np.inf], np.zeros(len(self))
        for start in range(0, len(values), _CACHED_VALUES):
            block = values[start : start + _CACHED_VALUES]
            up_to[:-1] += [np.count_nonzero(block <= cut) for cut in cuts]
        up_to[-1] = len(values)
        return np.diff(up_to, prepend=0)

    @property
    def labels(self) -> list[str]:
        """A distinct text for each bin."""
        nominal = self.nominal or [value for value, _ in self.edges]
        edges = [(value, below) for value, (_, below) in zip(nominal, self.edges, strict=True)]
        values = set(nominal)
        digits = next(n for n in range(4, 18) if len({f"{v:.{n}g}" for v in values}) == len(values))
        shown = {value: f"{float(f'{value:.{digits}g}'):.{max(digits, 12)}g}" for value in values}
        if not self.edges:
            return ["any value", MISSING]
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
            MISSING,
        ]


def _slack(distribution: Distribution, values: Floats) -> Floats:
    """Give the room to leave around each edge, which moves no row of the reference.

    A common value, such as a grade's PD, must stay in its bin when it comes back as float32 or
    through a percentage. Whole numbers come back exact.
    """
    slack = np.where(values == values.round(), 0.0, np.abs(values) * _SINGLE_PRECISION)
    held, near = (
        distribution.weight_up_to(values + reach)
        - distribution.weight_up_to(values - reach, "left")
        for reach in (0.0, 3 * slack)
    )
    common = held >= MIN_LEVEL_SHARE * distribution.total * (1 - ROUNDING)
    return np.where(common & (near == held), slack, 0.0)


@dataclass(frozen=True)
class CategoryBins:
    """A bin for each level, one for all other levels, and a last one for missing values.

    Parameters
    ----------
    levels : tuple
        The levels that have a bin of their own.
    pooled : bool
        Whether the reference had rare levels. They are not kept, since they may identify a
        person, so a new level then falls in the same bin as they did.
    """

    levels: tuple[Hashable, ...]
    pooled: bool = False

    @classmethod
    def fit(cls, counts: LevelCounts) -> "CategoryBins":
        """Give each level a bin, pooling the rare ones where there are many."""
        rows = counts.weight * max(counts.total, counts.rows) / (counts.total or 1)
        kept = np.ones(len(counts.labels), dtype=bool)
        if counts.n_levels > MAX_UNPOOLED_LEVELS:
            kept = counts.weight >= MIN_LEVEL_SHARE * counts.total * (1 - ROUNDING)
            kept &= rows >= MIN_LEVEL_ROWS * (1 - ROUNDING)
        singles = np.count_nonzero(rows <= 1 + 1e-9)
        unrepeated = singles > max(MAX_UNREPEATED_LEVELS, rows.sum() / 2)
        if unrepeated or counts.weight[kept].sum() < counts.total / 2:
            raise Undefined(
                f"most rows have a rare level ({counts.n_levels:,} levels in {counts.rows:,} "
                "rows), so it is an identifier, or numbers stored as text"
            )
        levels = [label for label, keep in zip(counts.labels, kept, strict=True) if keep]
        return cls(tuple(sorted(levels, key=natural_key)), len(levels) < counts.n_levels)

    def __len__(self) -> int:
        return len(self.levels) + 2

    def assign(self, labels: Sequence[Hashable]) -> Ints:
        """Find the bin of each label. ``None`` is missing."""
        places = {level: index for index, level in enumerate(self.levels)} | {None: len(self) - 1}
        return np.array([places.get(label, len(self) - 2) for label in labels], dtype=np.intp)

    @property
    def labels(self) -> list[str]:
        """A text for each bin."""
        ours = (OTHER if self.pooled else UNSEEN, MISSING)
        return [*map(str, self.levels), *(apart_from(label, self.levels) for label in ours)]


Bins: TypeAlias = NumericBins | CategoryBins


@dataclass(frozen=True, eq=False)
class BinCounts:
    """One sample's Σw and Σv in every bin, and its number of rows."""

    weight: Floats
    squares: Floats
    rows: int

    @classmethod
    def of(cls, sums: GroupSums | None, bins: Bins) -> "BinCounts":
        """Lay out sums whose first key is the bin's number."""
        if sums is None:
            return cls(np.zeros(len(bins)), np.zeros(len(bins)), 0)
        axis = range(len(bins))
        return cls(sums.spread(sums.weight, axis), sums.spread(sums.squares, axis), sums.n_rows)

    @property
    def total(self) -> float:
        """The weight in all bins."""
        return float(self.weight.sum())

    @property
    def shares(self) -> Floats:
        """Each bin's share of the weight."""
        return self.weight / self.total

    @property
    def size(self) -> float:
        """The effective number of rows."""
        return float(effective_size(self.total, self.squares.sum()))

    @property
    def half_row(self) -> float:
        """The share that stands in for an empty bin."""
        return 0.5 / max(self.total, self.rows)
