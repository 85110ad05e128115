"""The divergence between two binned samples: PSI, and information value for goods and bads."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from skvalid.caching import cached_property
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
    first, second : ndarray
        The two samples' shares, with an empty bin's stand-in.
    empty : ndarray
        Whether a bin is empty on one side.
    sizes : tuple of float
        The samples' effective numbers of rows.
    unevenness : float
        How much wider than a χ² law of its mean the value spreads, where rows belong together.
    """

    bins: Ints
    first: Floats
    second: Floats
    empty: Mask
    sizes: tuple[float, float]
    unevenness: float = 1.0

    @classmethod
    def between(cls, first: BinCounts, second: BinCounts) -> "Divergence":
        """Compare two samples on the same bins."""
        if not (first.rows and second.rows):
            raise Undefined("there are no rows to compare")
        bins = np.flatnonzero((first.weight > 0) | (second.weight > 0))
        a, b = first.shares[bins], second.shares[bins]
        return cls(
            bins,
            np.where(a > 0, a, np.minimum(first.half_row, b)),
            np.where(b > 0, b, np.minimum(second.half_row, a)),
            (a == 0) | (b == 0),
            (first.size, second.size),
            unevenness(first, second),
        )

    @cached_property
    def log_ratios(self) -> Floats:
        """Each bin's ln(second / first)."""
        return np.log(self.second) - np.log(self.first)

    @cached_property
    def contributions(self) -> Floats:
        """Each bin's part of the value."""
        gaps = self.second - self.first
        # Equal shares that were summed in another order must still give zero.
        return np.where(np.abs(gaps) > 1e-13 * self.first, gaps * self.log_ratios, 0.0)

    @cached_property
    def value(self) -> float:
        """The divergence."""
        return float(self.contributions.sum())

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
        unit = self._scale * self.unevenness
        value, scale = self.value, unit * self._widening()
        # An empty bin's true share may be far below its stand-in. The upper end allows for a factor
        # of e² at 95%, which was tuned for large shifts at five rows a bin.
        hidden = float(np.abs(self.second - self.first)[self.empty].sum())

        def limits(alpha: float) -> Interval:
            low, high = _noncentrality_limits(value / scale, degrees, alpha)
            # Where the value is below the noise, the inversion would leave it outside.
            return low * scale, max(high * scale, value) + hidden * critical_value(alpha)

        p_value = float(special.chdtrc(degrees, value / unit))
        return Estimate(value, limits, p_value, bias=value - self.corrected)

    @property
    def _scale(self) -> float:
        return 1 / self.sizes[0] + 1 / self.sizes[1]

    def _widening(self) -> float:
        """Compare the delta method's variance with the χ² law's, which is too small far out."""
        variance = 0.0
        for own, other, size in (
            (self.first, self.second, self.sizes[0]),
            (self.second, self.first, self.sizes[1]),
        ):
            slopes = np.log(own / other) + 1 - other / own
            variance += float(own @ (slopes - own @ slopes) ** 2) / size
        return max(variance / (4 * self.value * self._scale), 1.0) if self.value > 1e-12 else 1.0


def unevenness(first: BinCounts, second: BinCounts) -> float:
    """Give the second-order correction of Rao and Scott for a comparison of two samples.

    A χ² statistic and its degrees of freedom are both divided by it. It is the larger of
    Satterthwaite's factor and the further design effect in the direction of the observed shift.
    """
    sides = first, second
    held = np.flatnonzero(first.weight + second.weight)
    if all(side.covariance is None for side in sides) or len(held) < 3:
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
