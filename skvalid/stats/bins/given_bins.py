"""A scorecard's own bins: intervals with special codes, and groups of levels.

They are kinds of ``NumericBins`` and ``CategoryBins``, so every engine can count them.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skvalid.stats.arrays import Floats, Ints, Mask
from skvalid.stats.bins.binning import MISSING, CategoryBins, NumericBins
from skvalid.stats.bins.edges import rounding_of
from skvalid.stats.labels import apart_from
from skvalid.stats.summaries.distribution import Distribution
from skvalid.storable import storable

OTHER = "(other)"


def _reach(code: float) -> tuple[float, float]:
    """Give the interval, open on the left, of the numbers that are a code but for rounding."""
    room = rounding_of(code)
    return min(code - room, float(np.nextafter(code, -np.inf))), code + room


def _among(values: Floats, codes: Sequence[float]) -> Mask:
    found = np.zeros(len(values), dtype=bool)
    for low, high in map(_reach, codes):
        found |= (values > low) & (values <= high)
    return found


def without_codes(column: Distribution, codes: Sequence[float]) -> Distribution:
    """Leave some values out of a distribution. ``rows`` still counts the whole."""
    if not codes:
        return column
    kept = ~_among(column.values, codes)
    return replace(
        column,
        values=column.values[kept],
        weights=None if column.weights is None else column.weights[kept],
        squares=None if column.squares is None else column.squares[kept],
    )


def _distinct(names: Sequence[str]) -> list[str]:
    taken: list[str] = []
    for name in names:
        taken.append(apart_from(name, taken))
    return taken


def _labels(names: Sequence[str], missing_in: int | None) -> list[str]:
    shown = [f"{name} or missing" if at == missing_in else name for at, name in enumerate(names)]
    return _distinct([*shown, MISSING])


@storable("coded_bins")
@dataclass(frozen=True)
class CodedBins(NumericBins):
    """Intervals, then a bin for each set of special codes, and a last bin for missing values.

    ``edges`` cut on both sides of every code too, so that a bin can consist of several pieces.

    Parameters
    ----------
    places : tuple of int
        The bin of each piece.
    missing_in : int, optional
        The bin that missing values are counted in, if not their own.
    """

    places: tuple[int, ...] = (0,)
    missing_in: int | None = None

    @classmethod
    def of(
        cls,
        intervals: NumericBins,
        special: Mapping[str, Sequence[float]],
        missing_as: float | None,
    ) -> "CodedBins":
        """Take the named sets of codes out of the intervals."""
        ends = [end for codes in special.values() for code in codes for end in _reach(code)]
        cuts = np.unique([*intervals.cuts, *ends])
        tops = np.append(cuts, np.inf)
        names, places = intervals.labels[:-1], intervals.assign(tops).astype(np.intp)
        for place, codes in enumerate(special.values(), len(names)):
            places[_among(tops, codes)] = place
        missing_in = None if missing_as is None else int(places[np.searchsorted(cuts, missing_as)])
        edges = tuple((cut, True) for cut in cuts.tolist())
        return cls(edges, (*names, *special), tuple(places.tolist()), missing_in)

    def __len__(self) -> int:
        return len(self.names) + 1

    @property
    def _bin_of_piece(self) -> Ints:
        return np.array([*self.places, len(self) - 1], dtype=np.int16)

    def assign(self, values: Floats) -> Ints:
        """Find each value's bin."""
        return self._bin_of_piece[NumericBins(self.edges).assign(values)]

    def count(self, values: Floats) -> Floats:
        """Count the values in each bin."""
        pieces = NumericBins(self.edges).count(values)
        return np.bincount(self._bin_of_piece, pieces, len(self)).astype(float)

    @property
    def missing_bin(self) -> int:
        """The bin that missing values are counted in."""
        return len(self) - 1 if self.missing_in is None else self.missing_in

    @property
    def labels(self) -> list[str]:
        """A distinct text for each bin."""
        return _labels(self.names, self.missing_in)


@storable("grouped_bins")
@dataclass(frozen=True)
class GroupedBins(CategoryBins):
    """A bin for each group of levels, one for all other levels, and one for missing values.

    ``levels`` are those of all groups, and ``has_rare`` says whether the reference had others.

    Parameters
    ----------
    members, names : tuple
        The levels and the label of each group.
    missing_in : int, optional
        The bin that missing values are counted in, if not their own.
    """

    members: tuple[tuple[Hashable, ...], ...] = ()
    names: tuple[str, ...] = ()
    missing_in: int | None = None

    @classmethod
    def of(
        cls, groups: Mapping[str, Sequence[Hashable]], missing_as: Hashable, *, has_others: bool
    ) -> "GroupedBins":
        """Take named groups. Missing values join the group of the level ``missing_as``."""
        members = tuple(map(tuple, groups.values()))
        missing_in = next((at for at, group in enumerate(members) if missing_as in group), None)
        levels = tuple(level for group in members for level in group)
        return cls(levels, (), has_others, members, tuple(groups), missing_in)

    @property
    def groups(self) -> tuple[tuple[Hashable, ...], ...]:
        """The levels in each bin but the last two."""
        return self.members

    def __len__(self) -> int:
        return len(self.members) + 2

    @property
    def missing_bin(self) -> int:
        """The bin that missing values are counted in."""
        return len(self) - 1 if self.missing_in is None else self.missing_in

    @property
    def keys(self) -> list[Hashable]:
        """A distinct text for each bin."""
        return [*_labels([*self.names, OTHER], self.missing_in)]
