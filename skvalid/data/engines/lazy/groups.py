"""What a probe brings back: a row of aggregates for each group."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skvalid.caching import cached_property
from skvalid.stats.arrays import Floats, Ints
from skvalid.stats.labels import natural_key

Array: TypeAlias = NDArray[Any]
# Turns a key as the engine gave it into the level that a check sees.
Decoder: TypeAlias = Callable[[Any], Hashable]

# A pass leaves out the sums that equal another one where rows have no weights.
_UNWEIGHTED = {"weight": "rows", "squares": "rows", "cross": "total"}


@dataclass(frozen=True, eq=False)
class Groups:
    """Groups in no particular order.

    Parameters
    ----------
    keys : list of ndarray
        Each key's floats or text.
    aggregates : mapping
        Each aggregate's values.
    segments : ndarray or None
        Each group's label in the column that splits the table, as the engine gave it.
    decode_segment : callable
        Turns such a label into a level.
    """

    keys: list[Array]
    aggregates: Mapping[Hashable, Array]
    segments: Array | None = None
    decode_segment: Decoder = lambda label: label

    def __len__(self) -> int:
        return len(next(iter(self.aggregates.values())))

    def __getitem__(self, name: Hashable) -> Array:
        if name in self.aggregates:
            return self.aggregates[name]
        if isinstance(name, tuple):
            return self.aggregates[_UNWEIGHTED[name[0]], *name[1:]]
        return self.aggregates[_UNWEIGHTED[str(name)]]

    def only(self, name: Hashable) -> float:
        """Give an aggregate of the one group, or NaN if there is no such aggregate."""
        return float(self[name][0]) if name in self.aggregates else np.nan

    def take(self, rows: Ints) -> "Groups":
        """Keep some groups."""
        return Groups(
            [key[rows] for key in self.keys],
            {name: values[rows] for name, values in self.aggregates.items()},
            None if self.segments is None else self.segments[rows],
            self.decode_segment,
        )

    def merged(self) -> "Groups":
        """Join the groups that have the same keys."""
        codes = np.zeros(len(self), dtype=np.intp)
        for key in self.keys:
            own, levels = pd.factorize(key, use_na_sentinel=False)
            codes = pd.factorize(codes * len(levels) + own)[0]
        one = np.zeros(codes.max(initial=-1) + 1, dtype=np.intp)
        one[codes] = np.arange(len(codes))

        def joined(name: Hashable, values: Array) -> Array:
            if name not in ("low", "high"):
                return summed(codes, values)
            ends = values[one]
            (np.minimum if name == "low" else np.maximum).at(ends, codes, values)
            return ends

        aggregates = {name: joined(name, values) for name, values in self.aggregates.items()}
        return Groups([key[one] for key in self.keys], aggregates)

    @cached_property
    def members(self) -> dict[Hashable, Ints]:
        """The groups of each segment. A table that is not split has the one segment ``None``."""
        if self.segments is None:
            return {None: np.arange(len(self))}
        codes, levels = coded([self.segments], [self.decode_segment], len(self))
        return {level: rows for (level,), rows in zip(levels, members_of(codes), strict=True)}

    def at(self, segment: Hashable) -> "Groups":
        """Keep one segment's groups."""
        return self.take(self.members.get(segment, np.empty(0, dtype=np.intp)))


def coded(
    keys: Sequence[Array], decoders: Sequence[Decoder], count: int
) -> tuple[Ints, list[tuple[Hashable, ...]]]:
    """Code ``count`` groups by their levels, in natural order. Equal levels share a code."""
    codes = np.zeros(count, dtype=np.intp)
    levels: list[tuple[Hashable, ...]] = [()] * min(count, 1)
    for key, decode in zip(keys, decoders, strict=True):
        raw_codes, raw = pd.factorize(key, use_na_sentinel=False)
        decoded = [decode(label) for label in raw.tolist()]
        labels = sorted(set(decoded), key=natural_key)
        place = {label: number for number, label in enumerate(labels)}
        places = np.array([place[label] for label in decoded], dtype=np.intp)[raw_codes]
        codes, used = pd.factorize(codes * len(labels) + places, sort=True)
        levels = [(*levels[n // len(labels)], labels[n % len(labels)]) for n in used.tolist()]
    return codes, levels


def members_of(codes: Ints) -> list[Ints]:
    """List the positions of each code from zero up."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.cumsum(np.bincount(codes))[:-1]) if len(codes) else []


def summed(codes: Ints, values: Array, count: int = 0) -> Floats:
    """Add up the values that share a code."""
    return np.bincount(codes, values, count).astype(float)
