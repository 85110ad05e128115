"""The one binning, which serves PSI, information value and the rest."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from skvalid.caching import cached_property
from skvalid.exceptions import Undefined
from skvalid.stats.arrays import Floats, Ints, effective_size, ratio
from skvalid.stats.bins.edges import (
    Edge,
    interval_names,
    moved_off_values,
    quantile_edges,
    rounding_of,
)
from skvalid.stats.disclosure import MIN_CLIENTS
from skvalid.stats.labels import apart_from, natural_key
from skvalid.stats.rates.design_effects import share_effect
from skvalid.stats.summaries.distribution import ROUNDING, Distribution
from skvalid.stats.summaries.groups import GroupSums, LevelCounts
from skvalid.storable import storable

MISSING = "(missing)"
POOLED = "(pooled)"
RARE = "(rare)"
UNSEEN = "(new)"

MAX_UNPOOLED_LEVELS = 50
MIN_LEVEL_SHARE = 0.01
# More rare levels than this, if they hold most rows, make even a short column an identifier.
_FEW_LEVELS = 10
# With more edges or fewer values than these, a binary search beats one comparison per edge.
_COMPARED_EDGES, _COMPARED_VALUES = 64, 1_000
# Values compared with every edge while they are still in the processor's cache.
_CACHED_VALUES = 262_144


@storable("numeric_bins")
@dataclass(frozen=True)
class NumericBins:
    """Intervals that cover the whole line, and a last bin for missing values.

    Parameters
    ----------
    edges : tuple of (float, bool)
        Ascending. Each is a value and whether that value itself belongs to the bin below.
    names : tuple of str, optional
        The intervals' labels, where the edges were moved off the values that they stand for.
    """

    edges: tuple[Edge, ...]
    names: tuple[str, ...] = ()

    @classmethod
    def at(cls, edges: Sequence[float], *, closed_right: bool = True) -> "NumericBins":
        """Cut at the given edges. A value that is on an edge but for rounding counts as on it."""
        nominal = [(float(edge), closed_right) for edge in edges]
        way, closest = 1 if closed_right else -1, float(np.diff(edges).min(initial=np.inf))
        moved = ((v + way * min(rounding_of(v), closest / 4), below) for v, below in nominal)
        return cls(tuple(moved), tuple(interval_names(nominal)))

    @classmethod
    def fit(
        cls, column: Distribution, n_bins: int, *, min_rows: int = 0, from_top: bool = False
    ) -> "NumericBins":
        """Cut at quantiles, giving a bin of its own to a value that could fill one.

        A value of fewer than ``min_rows`` never gets its own bin. With ``from_top`` the quantiles
        count from the largest value down.
        """
        nominal = quantile_edges(column.mirrored() if from_top else column, n_bins, min_rows)
        if from_top:
            nominal = [(0.0 - value, not below) for value, below in nominal[::-1]]
        moved = moved_off_values(column, nominal, min(min_rows, MIN_CLIENTS))
        *names, top = interval_names([shown for shown, _ in moved])
        # The edges of two neighbouring values meet halfway, and the empty bin between them goes.
        kept: dict[Edge, str] = {}
        for ((value, below), cut), name in zip(moved, names, strict=True):
            kept.setdefault((cut, below if cut == value else not from_top), name)
        return cls(tuple(kept), (*kept.values(), top))

    def __len__(self) -> int:
        return len(self.edges) + 2

    @property
    def missing_bin(self) -> int:
        """The bin that missing values are counted in. ``assign`` always gives them the last."""
        return len(self) - 1

    @cached_property
    def cuts(self) -> Floats:
        """The largest number of each bin but the last."""
        with np.errstate(over="ignore"):
            return np.array(
                [value if below else np.nextafter(value, -np.inf) for value, below in self.edges]
            )

    def assign(self, values: Floats) -> Ints:
        """Find each value's bin."""
        codes: Ints
        if len(self.edges) > _COMPARED_EDGES or len(values) < _COMPARED_VALUES:
            codes = np.searchsorted(self.cuts, values)
        else:
            codes = np.zeros(len(values), dtype=np.int8)
            cuts = self.cuts
            for start in range(0, len(values), _CACHED_VALUES):
                part = slice(start, start + _CACHED_VALUES)
                block, own = values[part], codes[part]
                for cut in cuts:
                    own += (block > cut).view(np.int8)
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
        return [*(self.names or interval_names(self.edges)), MISSING]


@storable("category_bins")
@dataclass(frozen=True)
class CategoryBins:
    """A bin for each level, one for a pool, one for all other levels, and one for missing values.

    Parameters
    ----------
    levels : tuple
        The levels that have a bin of their own.
    pool : tuple
        The small levels that share a bin.
    has_rare : bool
        Whether the reference had levels that are too rare to be named. They fall in the same bin
        as a new level does.
    """

    levels: tuple[Hashable, ...]
    pool: tuple[Hashable, ...] = ()
    has_rare: bool = False

    @classmethod
    def fit(cls, counts: LevelCounts, named: Collection[Hashable], n_rows: int) -> "CategoryBins":
        """Give a bin to each level that may be ``named``, pooling small ones where there are many.

        ``n_rows`` includes the rows that have no level.
        """
        own = np.array([label in named for label in counts.labels], dtype=bool)
        many = counts.n_levels > MAX_UNPOOLED_LEVELS
        if many:
            own &= counts.weight >= MIN_LEVEL_SHARE * counts.total * (1 - ROUNDING)
        pooled_share = 1 - counts.weight[own].sum() / (counts.total or 1)
        fills_table = counts.n_levels > _FEW_LEVELS and pooled_share * counts.rows > n_rows / 2
        if fills_table or (many and pooled_share > 0.5):
            raise Undefined(
                f"most rows have a rare level ({counts.n_levels:,} levels in {counts.rows:,} "
                "rows), so it is an identifier, or numbers stored as text"
            )
        levels = {label for label, keep in zip(counts.labels, own, strict=True) if keep}
        pool = {label for label in counts.labels if label in named} - levels
        ordered = (tuple(sorted(labels, key=natural_key)) for labels in (levels, pool))
        return cls(next(ordered), next(ordered), len(levels) + len(pool) < counts.n_levels)

    @property
    def groups(self) -> tuple[tuple[Hashable, ...], ...]:
        """The levels in each bin but the last two."""
        own = tuple((level,) for level in self.levels)
        return (*own, self.pool) if self.pool else own

    def __len__(self) -> int:
        return len(self.levels) + bool(self.pool) + 2

    @property
    def missing_bin(self) -> int:
        """The bin that missing values are counted in. ``assign`` always gives them the last."""
        return len(self) - 1

    def assign(self, labels: Sequence[Hashable]) -> Ints:
        """Find the bin of each label. ``None`` is missing."""
        places, other = self._places, len(self) - 2
        return np.array([places.get(label, other) for label in labels], dtype=np.intp)

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        places = {level: place for place, group in enumerate(self.groups) for level in group}
        return places | {None: len(self) - 1}

    @property
    def keys(self) -> list[Hashable]:
        """Each bin's level, or a label of ours."""
        ours = [*([POOLED] if self.pool else []), RARE if self.has_rare else UNSEEN, MISSING]
        return [*self.levels, *(apart_from(label, self.levels) for label in ours)]

    @property
    def labels(self) -> list[str]:
        """A text for each bin."""
        return list(map(str, self.keys))


Bins: TypeAlias = NumericBins | CategoryBins


@storable("bin_counts")
@dataclass(frozen=True, eq=False)
class BinCounts:
    """One sample's Σw and Σv in every bin, and its number of rows.

    Where rows belong together, Σv includes their mean design effect, and ``covariance`` is that of
    the bins' weights. A shift of the whole column is then noisier than a ripple between bins.
    ``sampled`` says that the weights are sampling weights, whose scale means nothing.
    """

    weight: Floats
    squares: Floats
    rows: int
    covariance: Floats | None = None
    sampled: bool = False

    @classmethod
    def of(cls, sums: GroupSums | None, bins: Bins) -> "BinCounts":
        """Lay out sums whose first key is the bin's number."""
        if sums is None:
            return cls(np.zeros(len(bins)), np.zeros(len(bins)), 0)
        places, (effect, held) = np.array(sums.labels, dtype=np.intp), share_effect(sums)
        covariance = None
        if held is not None:
            covariance = np.zeros((len(bins), len(bins)))
            covariance[np.ix_(places, places)] = held
        weight, squares = (
            np.bincount(places, part, len(bins)).astype(float)
            for part in (sums.weight, sums.squares * effect)
        )
        if bins.missing_bin < len(bins) - 1:
            merge = np.eye(len(bins))
            merge[-1] = merge[bins.missing_bin]
            weight, squares = weight @ merge, squares @ merge
            covariance = None if covariance is None else merge.T @ covariance @ merge
        return cls(weight, squares, sums.n_rows, covariance, sums.headcount == "rows")

    def further_effect(self, influence: Floats) -> float:
        """Give one estimate's design effect over the mean effect, from each bin's influence."""
        if self.covariance is None or not self.total:
            return 1.0
        centred = ((influence - self.shares @ influence) * (self.weight > 0)).round(12)
        return float(
            np.fmax(ratio(centred @ self.covariance @ centred, self.squares @ centred**2), 1)
        )

    @cached_property
    def total(self) -> float:
        """The weight in all bins."""
        return float(self.weight.sum())

    @cached_property
    def shares(self) -> Floats:
        """Each bin's share of the weight."""
        return self.weight / self.total

    @cached_property
    def size(self) -> float:
        """The effective number of rows."""
        return float(effective_size(self.total, self.squares.sum()))

    @property
    def half_row(self) -> float:
        """The share that stands in for an empty bin."""
        return 0.5 / (self.rows if self.sampled else max(self.total, self.rows))
