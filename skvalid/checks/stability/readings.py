"""A figure of one sample, kept so that it can be compared with that of another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from scipy import special

from skvalid.core import JudgedTable, Policy
from skvalid.stats.intervals import ALPHA, Estimate, Interval, critical_value, difference, normal
from skvalid.storable import storable

_LARGEST_LOG = 50


@storable("reading")
@dataclass(frozen=True)
class Reading:
    """A value with its variance and, if variances shrink with it, the size of its sample."""

    value: float
    variance: float
    size: float = 0.0
    is_zero_share: bool = False

    @property
    def seen(self) -> float:
        """The value to show, in which a share of zero is zero."""
        return 0.0 if self.is_zero_share else self.value

    @classmethod
    def of(cls, estimate: Estimate, size: float = 0.0) -> "Reading":
        """Take the variance from the width of an interval."""
        low, high = estimate.bounds(ALPHA)
        return cls(estimate.value, ((high - low) / (2 * critical_value(ALPHA))) ** 2, size)

    @classmethod
    def of_share(cls, estimate: Estimate) -> "Reading":
        """Take a share of the rows. One of zero counts as about half a row, so it has a ratio."""
        (low, high), value = estimate.bounds(ALPHA), estimate.value
        # The interval of a high share reaches further down, which is the side that tests a rise.
        reach = max(value - low, (high - low) / 2) / critical_value(ALPHA)
        return cls(value or high / 8, reach**2, is_zero_share=not value)

    def over(self, divisor: float) -> "Reading":
        """Divide by a figure whose own noise is slight, or moves with this one."""
        divisor = divisor if divisor > 0 else math.nan
        return Reading(self.value / divisor, self.variance / divisor**2, self.size)

    def as_noisy_as(self, other: "Reading") -> "Reading":
        """Allow for the rare large losses that another sample shows, and that this one may lack."""
        if not (self.size and other.value):
            return self
        usual = other.variance * (self.value / other.value) ** 2 * other.size / self.size
        return replace(self, variance=max(self.variance, usual))

    def less(self, before: "Reading") -> Estimate:
        """Subtract an earlier reading."""
        # A small sample that lacks the rare rows shows too small a variance.
        usual = before.variance * before.size / self.size if self.size else 0.0
        variance = max(self.variance, usual) + before.variance
        degrees = min(self.size, before.size) - 1 if self.size else math.inf
        return normal(self.value - before.value, variance, degrees=degrees)

    def log_ratio(self, before: "Reading") -> Estimate:
        """Estimate the logarithm of a positive reading over an earlier one."""
        if self.value == 0 or before.value == 0:
            gap = self.less(before)
            return gap.map(lambda step: math.copysign(_LARGEST_LOG, step) if step else 0.0)
        if self.is_zero_share and before.is_zero_share:
            return Estimate(0.0)
        if not self.size:
            ratio = difference(self._logarithm(), before._logarithm())
            # Half a row of a small sample can exceed a real share, but zero is no rise.
            is_reversed = ratio.value * (self.seen - before.seen) < 0
            return replace(ratio, value=0.0) if is_reversed else ratio
        now, then = (
            Reading(math.log(one.value), one.variance / one.value / one.value, one.size)
            for one in (self, before)
        )
        return now.less(then)

    def _logarithm(self) -> Estimate:
        """Give the exact interval of a count with this precision, which holds even for a few."""
        if not self.variance > 0:
            return normal(math.log(self.value), self.variance)
        count = self.value / self.variance * self.value

        def limits(alpha: float) -> Interval:
            ends = (
                special.gammaincinv(count, alpha / 2),
                special.gammainccinv(count + 0.5, alpha / 2),
            )
            low, high = (math.log(max(end / count, 1e-300)) + math.log(self.value) for end in ends)
            return low, high

        return Estimate(math.log(self.value), limits)

    def rise_from(self, before: "Reading") -> Estimate:
        """Estimate a positive reading over an earlier one, less 1."""
        return self.log_ratio(before).map(grown)


def grown(log_ratio: float) -> float:
    """Turn the logarithm of a ratio into the ratio less 1."""
    return math.inf if log_ratio >= _LARGEST_LOG else math.expm1(log_ratio)


def judged_apart(
    names: Sequence[str], rows: Sequence[Estimate], policies: Sequence[Policy]
) -> JudgedTable:
    """Judge measures that each have their own limits, allowing for their number."""

    def corrected(row: Estimate) -> Estimate:
        return replace(row, limits=lambda alpha: row.bounds(alpha / len(rows)))

    verdicts = [one.verdicts([corrected(row)])[0] for row, one in zip(rows, policies, strict=True)]
    return JudgedTable(policies[0], {"measure": names}, rows, verdicts)
