"""The divergence between two binned samples: PSI, and information value for goods and bads."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy import special

from skvalid.exceptions import Undefined
from skvalid.stats.arrays import Floats, Ints, Mask, ratio
from skvalid.stats.bins.binning import BinCounts
from skvalid.stats.intervals import Estimate, Interval, critical_value
from skvalid.stats.rates.design_effects import around_shares

# Below this many rows per occupied bin in the smaller sample, the χ² law does not hold.
MIN_EXPECTED_ROWS = 5
# Beyond this the non-central χ² is normal in its square root, and much slower to invert.
_NORMAL_STATISTIC = 1e4


@dataclass(frozen=True, eq=False)
class Divergence:
    """Σ (b − a) ln(b / a) over the bins that either sample occupies.

    Parameters
    ----------
    bins : ndarray
        The numbers of those bins.
    log_ratios, contributions : ndarray
        Each bin's ln(b / a) and its part of the value. An empty bin has a stand-in for its share.
    empty : ndarray
        Whether a bin is empty on one side.
    value, variance : float
        The divergence, and its variance by the delta method.
    unmatched : float
        The sum of the gaps in the bins that are empty on one side.
    sizes : tuple of float
        The samples' effective numbers of rows.
    unevenness : float
        How much wider than a χ² law of its mean the value spreads, where rows belong together.
    """

    bins: Ints
    log_ratios: Floats
    contributions: Floats
    empty: Mask
    value: float
    variance: float
    unmatched: float
    sizes: tuple[float, float]
    unevenness: float

    @classmethod
    def between(cls, first: BinCounts, second: BinCounts) -> "Divergence":
        """Compare two samples on the same bins."""
        return cls.of_each(first, [second])[0]

    @classmethod
    def of_each(cls, first: BinCounts, others: Collection[BinCounts]) -> list["Divergence"]:
        """Compare one sample with each of several, such as its periods."""
        if not all(side.rows for side in (first, *others)):
            raise Undefined("there are no rows to compare")
        if not others:
            return []
        a, b = first.shares, np.array([one.shares for one in others])
        sizes, half_rows = np.array([(one.size, one.half_row) for one in others]).T
        held, empty = (a > 0) | (b > 0), (a > 0) != (b > 0)
        a, b = (
            np.where(a > 0, a, np.minimum(first.half_row, b)),
            np.where(b > 0, b, np.minimum(half_rows[:, np.newaxis], a)),
        )
        with np.errstate(all="ignore"):
            gaps, logs = np.abs(b - a), np.where(held, np.log(b) - np.log(a), 0.0)
            variances = _spread(a, logs) / first.size + _spread(b, -logs) / sizes
        # Equal shares that were summed in another order must still give zero.
        parts = np.where(gaps > 1e-13 * a, gaps * np.abs(logs), 0.0)
        totals = np.array([parts.sum(axis=1), variances, (gaps * empty).sum(axis=1)]).T.tolist()

        def row(at: int, other: BinCounts) -> "Divergence":
            bins, (value, variance, unmatched) = held[at].nonzero()[0], totals[at]
            own = bins, logs[at][bins], parts[at][bins], empty[at][bins]
            size = first.size, other.size
            return cls(*own, value, variance, unmatched, size, unevenness(first, other))

        return [row(at, other) for at, other in enumerate(others)]

    @property
    def noise(self) -> float:
        """The value to expect when nothing differs."""
        return (len(self.bins) - 1) * self._scale

    @property
    def corrected(self) -> float:
        """The value less that noise."""
        return max(self.value - self.noise, 0.0)

    @property
    def is_ample(self) -> bool:
        """Whether both samples have enough rows for an interval."""
        return min(self.sizes) >= MIN_EXPECTED_ROWS * len(self.bins) * (1 - 1e-9)

    def estimate(self) -> Estimate:
        """Invert the non-central χ², which the value follows in units of 1/n + 1/m."""
        degrees = (len(self.bins) - 1) / self.unevenness
        if not self.is_ample:
            return Estimate(self.value)
        if degrees == 0:
            return Estimate(0.0, lambda _: (0.0, 0.0), 1.0)
        value, unit = self.value, self._scale * self.unevenness
        # Far out, the variance of the χ² law is too small.
        widening = self.variance / (4 * value * self._scale) if value > 1e-12 else 1.0
        scale = unit * max(widening, 1.0)

        def limits(alpha: float) -> Interval:
            low, high = _noncentrality_limits(value / scale, degrees, alpha)
            # An empty bin's true share may be far below its stand-in. The upper end allows for a
            # factor of e² at 95%, which was tuned for large shifts at five rows a bin.
            hidden = self.unmatched * critical_value(alpha)
            # Where the value is below the noise, the inversion would leave it outside.
            return low * scale, max(high * scale, value) + hidden

        p_value = float(special.chdtrc(degrees, value / unit))
        return Estimate(value, limits, p_value, bias=value - self.corrected)

    @property
    def _scale(self) -> float:
        return 1 / self.sizes[0] + 1 / self.sizes[1]


def _spread(shares: Floats, log_ratios: Floats) -> Floats:
    """Give the variance of what one row of a sample adds to each divergence from another."""
    slopes = log_ratios + np.expm1(log_ratios)
    slopes -= (shares * slopes).sum(axis=1, keepdims=True)
    return np.asarray((shares * slopes * slopes).sum(axis=1))


def unevenness(first: BinCounts, second: BinCounts) -> float:
    """Give the second-order correction of Rao and Scott for a comparison of two samples.

    A χ² statistic and its degrees of freedom are both divided by it. It is the larger of
    Satterthwaite's factor and the further design effect in the direction of the observed shift.
    """
    sides = first, second
    is_plain = first.covariance is None and second.covariance is None
    if is_plain or len(held := np.flatnonzero(first.weight + second.weight)) < 3:
        return 1.0
    roots = np.sqrt((first.shares + second.shares)[held])
    shift = ((second.shares - first.shares)[held] / roots).round(12)
    plain, clustered = np.zeros((2, len(held), len(held)))
    for side in sides:
        own, scale = around_shares(np.diag(side.squares), side.shares), roots * side.total
        for total, part in ((plain, own), (clustered, side.covariance)):
            total += (own if part is None else part)[np.ix_(held, held)] / np.outer(scale, scale)

    def spread(covariance: Floats) -> float:
        at_null = ratio((covariance**2).sum(), covariance.trace())
        return float(np.fmax(at_null, ratio(shift @ covariance @ shift, shift @ shift)))

    return float(np.fmax(ratio(spread(clustered), spread(plain)), 1))


def _noncentrality_limits(statistic: float, degrees: float, alpha: float) -> Interval:
    if statistic > _NORMAL_STATISTIC:
        centre, z = math.sqrt(statistic - degrees), critical_value(alpha)
        return (centre - z) ** 2, (centre + z) ** 2
    central = special.chdtr(degrees, statistic)
    low, high = (
        float(special.chndtrinc(statistic, degrees, level)) if central > level else 0.0
        for level in (1 - alpha / 2, alpha / 2)
    )
    return low, high
