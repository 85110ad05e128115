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
        """Turn x into the measure."""
        return self.shift + self.scale * float(x if self.power == 1 else max(x, 0.0) ** self.power)

    def __pow__(self, power: float) -> Self:
        if self.shift or self.scale < 0:
            return NotImplemented
        return replace(self, power=self.power * power, scale=self.scale**power)

    def __rmul__(self, factor: float) -> Self:
        return replace(self, scale=self.scale * factor, shift=self.shift * factor)

    def __sub__(self, number: float) -> Self:
        return replace(self, shift=self.shift - number)

    def __rsub__(self, number: float) -> Self:
        return -1 * self - -number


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
        return [one.map(self.measure.finished) for one in self.measure.intervals(self)]

    def __getitem__(self, group: int) -> Estimate:
        return self._each[group]

    def __iter__(self) -> Iterator[Estimate]:
        return iter(self._each)

    def __abs__(self) -> "Estimates":
        return replace(self, measure=-1 * self.measure) if self.value < 0 else self

    def __sub__(self, other: "Estimates") -> Estimate:
        if self.sample.source is not other.sample.source:
            return difference(self[0], other[0])
        return self.measure.paired(other, self)


def resampled_rows(
    sample: Sample, column: Hashable, count: int, seed: int = 0
) -> tuple[Iterator[Ints], float]:
    """Give the positions of the rows in each resample of a table, whose clients stay together.

    The resamples hold a share of the table, which comes second. It scales their variance. A row is
    repeated as often as a frequency weight says.
    """
    generator, size = np.random.default_rng(seed), len(sample.rows(ask.Filled(column))[0])
    weights, clients = sample.row_weights(), sample.row_clients()
    are_counts = sample.weight and not sample.weight.sampling
    copies = weights if weights is not None and are_counts else np.ones(size)
    share = min(_MOST_ROWS / copies.sum(), 1.0)

    def draw() -> Ints:
        if clients is None:
            counts = generator.poisson(copies * share)
        else:
            counts = generator.poisson(share, clients.max() + 1)[clients] * copies.astype(int)
        return np.repeat(np.arange(size), counts)

    return (draw() for _ in range(count)), share * size / sample.source.n_rows


def resamples(
    samples: Sequence[Sample], columns: Sequence[Hashable], count: int
) -> tuple[Iterator[list[Sample]], float]:
    """Give each of the ``resampled_rows`` as a table, in the roles of each sample."""
    first, source = samples[0], samples[0].source
    drawn, share = resampled_rows(first, columns[0], count)
    if not isinstance(source, MemorySource):
        source = MemorySource(pd.DataFrame({name: source.values(name) for name in columns}))
    roles: dict[str, Any] = {"client": None}
    roles |= {"weight": None} if first.weight and not first.weight.sampling else {}
    parts = map(source.take, drawn)
    return ([Sample(part, replace(s.roles, **roles)) for s in samples] for part in parts), share
