"""A measure is a value: it is applied to a sample, and gives an estimate for each group."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skvalid.caching import cached_property
from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.stats.arrays import Floats
from skvalid.stats.intervals import Estimate, difference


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
