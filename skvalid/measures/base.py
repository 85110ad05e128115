"""A measure, the estimates that it gives, and resampling for what has no formula."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from skvalid.caching import cached_property
from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.data.engines.memory.source import MemorySource
from skvalid.exceptions import InputError
from skvalid.stats.arrays import Floats, Ints
from skvalid.stats.intervals import Estimate, difference

# The variance of more rows follows from that of this many.
_MOST_ROWS = 50_000


@dataclass(frozen=True, kw_only=True)
class Measure(ABC):
    """A formula with its way to estimate it. Arithmetic with a number gives another measure.

    Parameters
    ----------
    power, scale, shift : float
        The measure is ``shift + scale * x ** power``, where the subclass estimates x.
    """

    power: float = 1.0
    scale: float = 1.0
    shift: float = 0.0

    def __call__(self, sample: Sample, by: Sequence[ask.Key] = ()) -> "Estimates":
        """Apply the measure to a sample, or to each group of it."""
        return self.applied(sample, tuple(by))

    @abstractmethod
    def applied(self, sample: Sample, by: tuple[ask.Key, ...]) -> "Estimates":
        """Compute the values. Raise ``Undefined`` if no group has one."""

    @abstractmethod
    def intervals(self, found: "Estimates") -> list[Estimate]:
        """Estimate x in each group."""

    @abstractmethod
    def paired(self, first: "Estimates", second: "Estimates") -> Estimate:
        """Estimate the second less the first, for two models of the same rows."""

    def finished(self, x: float) -> float:
        """Turn x into the measure. An interval may reach below zero, where a root has no value."""
        base = max(x, 0.0) if self.power % 1 else x
        return self.shift + self.scale * float(base**self.power)

    def __pow__(self, power: float) -> Self:
        if self.shift or self.scale < 0 or self.power % 2 == 0 or power <= 0:
            raise InputError(
                "A measure takes a power above zero, and not after a shift, a change of sign or an "
                "even power."
            )
        return replace(self, power=self.power * power, scale=self.scale**power)

    def __mul__(self, factor: float) -> Self:
        if isinstance(factor, Measure):
            return NotImplemented
        return replace(self, scale=self.scale * factor, shift=self.shift * factor)

    def __add__(self, number: float) -> Self:
        if isinstance(number, Measure):
            return NotImplemented
        return replace(self, shift=self.shift + number)

    __rmul__, __radd__ = __mul__, __add__

    def __neg__(self) -> Self:
        return self * -1

    def __sub__(self, number: float) -> Self:
        return self + -number

    def __rsub__(self, number: float) -> Self:
        return -self + number


@dataclass(frozen=True, eq=False)
class Estimates:
    """A measure in each group of a sample. The intervals are computed when they are first read.

    One is subtracted from another as paired if both have the same rows, and else as independent.

    Parameters
    ----------
    measure, sample, by
        What was applied to what.
    levels : list of tuple
        Each group's level on every key.
    x : ndarray
        The values before the measure's last arithmetic.
    rows : int
        The rows in all groups.
    """

    measure: Measure
    sample: Sample
    by: tuple[ask.Key, ...]
    levels: list[tuple[Hashable, ...]]
    x: Floats
    rows: int

    @property
    def value(self) -> float:
        """The value in the first group, which without keys is the whole sample."""
        return self.measure.finished(self.x[0])

    @property
    def slope(self) -> float:
        """The derivative of that value by x."""
        # A root of zero means that every loss is zero, so any slope will do.
        power, x = self.measure.power, self.x[0] or 1.0
        return float(self.measure.scale * power * np.power(x, power - 1))

    @cached_property
    def _each(self) -> list[Estimate]:
        found, is_even = self.measure.intervals(self), self.measure.power % 2 == 0
        return [(one.magnitude() if is_even else one).map(self.measure.finished) for one in found]

    def __getitem__(self, group: int) -> Estimate:
        return self._each[group]

    def __iter__(self) -> Iterator[Estimate]:
        return iter(self._each)

    def __neg__(self) -> "Estimates":
        return replace(self, measure=-self.measure)

    def __sub__(self, other: "Estimates") -> Estimate:
        if self.sample.source is not other.sample.source:
            return difference(self[0], other[0])
        return self.measure.paired(other, self)


def resampled_rows(
    sample: Sample, columns: Sequence[Hashable], count: int
) -> tuple[Iterator[Ints], float]:
    """Give the positions of the rows in each resample of a table, whose clients stay together.

    The resamples hold a share of the table, which comes second. It scales their variance. A row is
    repeated as often as a frequency weight says. The draws follow the values in ``columns``, and
    not the order of the rows.
    """
    generator, size = np.random.default_rng(0), len(sample.rows(ask.Filled(columns[0]))[0])
    weights, clients = sample.row_weights(), sample.row_clients()
    are_counts = sample.weight and not sample.weight.sampling
    copies = weights if weights is not None and are_counts else np.ones(size)
    share = min(_MOST_ROWS / copies.sum(), 1.0)
    places = _places(sample, columns, np.arange(size) if clients is None else clients)
    in_order = np.argsort(places, kind="stable")
    copies, places = copies[in_order], places[in_order]

    def draw() -> Ints:
        if clients is None:
            counts = generator.poisson(copies * share)
        else:
            counts = generator.poisson(share, places[-1] + 1)[places] * copies.astype(int)
        return np.repeat(in_order, counts)

    return (draw() for _ in range(count)), share * size / sample.source.n_rows


def _places(sample: Sample, columns: Sequence[Hashable], units: Ints) -> Ints:
    """Rank each row's unit by its content, which every engine reads alike."""
    read = [*columns, *([sample.weight.column] if sample.weight else [])]
    cells = (
        sample.rows(ask.Number(name))[0] + 0.0
        if sample.source.kind(name) == "number"
        else sample.source.values(name).astype("string").to_numpy(object, na_value="")
        for name in dict.fromkeys(read)
        if sample.source.kind(name) != "date"
    )
    marks = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(cells))), index=False)
    sums = marks.groupby(units).transform("sum").to_numpy()
    return np.asarray(
        pd.factorize(units[order := np.argsort(sums, kind="stable")])[0][np.argsort(order)]
    )


def resamples(
    samples: Sequence[Sample], columns: Sequence[Hashable], count: int
) -> tuple[Iterator[list[Sample]], float]:
    """Give each of the ``resampled_rows`` as a table, in the roles of each sample."""
    first, source = samples[0], samples[0].source
    drawn, share = resampled_rows(first, columns, count)
    if not isinstance(source, MemorySource):
        source = MemorySource(pd.DataFrame({name: source.values(name) for name in columns}))
    roles: dict[str, Any] = {"client": None}
    roles |= {"weight": None} if first.weight and not first.weight.sampling else {}
    parts = map(source.take, drawn)
    return ([Sample(part, replace(s.roles, **roles)) for s in samples] for part in parts), share
