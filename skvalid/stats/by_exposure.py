"""Estimates in which each row counts by its exposure, and a few rows may hold most of it."""

import math
from dataclasses import replace

import numpy as np

from skvalid.stats.arrays import ratio
from skvalid.stats.binomial import exact_rate
from skvalid.stats.clusters import ClientSums
from skvalid.stats.groups import GroupSums
from skvalid.stats.intervals import MIN_SIZE, Estimate, Interval, critical_value


def in_amounts(sums: GroupSums) -> GroupSums:
    """Turn sums whose first term is the exposure into counts in which a row weighs its exposure.

    Their ``size`` is the number of equal exposures that would carry as much evidence.
    """

    def fetch() -> ClientSums | None:
        parts = sums.by_client
        return parts and replace(parts, weight=parts.totals[0], totals=parts.totals[:0])

    return replace(
        sums,
        weight=sums.totals[0],
        squares=sums.products[0, 0],
        totals=sums.totals[:0],
        cross=sums.cross[:0],
        products=sums.products[:0, :0],
        fetch_clients=fetch if sums.fetch_clients else None,
    )


def ratio_variance(sums: GroupSums) -> float:
    """Give the sandwich variance of a ratio, from one group's exposure, top and bottom."""
    _, top, bottom = sums.means[:, 0].tolist()
    return float(sums.mean_variance([0, 1 / bottom, -top / bottom / bottom])[0])


def ratio_estimate(sums: GroupSums, residuals: GroupSums, within: Interval) -> Estimate:
    """Estimate a ratio of amounts.

    The sandwich variance rests on the few largest exposures, and is far too low whenever those
    happen to be predicted well. So it is not let fall below what the scatter of all rows implies.

    Parameters
    ----------
    sums : GroupSums
        One group's exposure, and its top and bottom, both times the exposure.
    residuals : GroupSums
        Its powers 0 to 3 of top − ratio × bottom, each times the row's say in the scatter.
    within : tuple of float
        The possible range.
    """
    exposure, top, bottom = sums.totals[:, 0].tolist()
    amounts, say = in_amounts(sums), float(in_amounts(residuals).row_size[0])
    size, rows = float(amounts.size[0]), float(amounts.row_size[0])
    if min(size, say) < MIN_SIZE:
        return Estimate(top / bottom)
    mean, second, third = (residuals.totals[1:, 0] / residuals.totals[0, 0]).tolist()
    spread = max(second - mean * mean, 0.0)
    skew = 0.0
    if spread > 1e-9 * second:
        skew = float(ratio(third - 3 * mean * second + 2 * mean**3, np.power(spread, 1.5)))
    effect, scale = float(residuals.design_effect([-mean, 1])[0]), exposure / bottom
    typical = spread * say / (say - 1) * effect / rows * scale * scale
    variance = max(ratio_variance(sums), typical)
    return skewed(top / bottom, variance, size, skew / math.sqrt(size), within)


def skewed(value: float, variance: float, size: float, skew: float, within: Interval) -> Estimate:
    """Build Student's interval, lengthened on the side of the long tail by Edgeworth's term."""
    if not (math.isfinite(variance + skew) and size >= MIN_SIZE):
        return Estimate(value)

    def limits(alpha: float) -> Interval:
        margin, error = critical_value(alpha, size - 1), math.sqrt(variance)
        shift = skew * (2 * critical_value(alpha) ** 2 + 1) / 6
        low, high = (
            value - (margin - min(shift, 0)) * error,
            value + (margin + max(shift, 0)) * error,
        )
        return max(low, within[0]), min(high, within[1])

    return Estimate(value, limits)


def default_excess(sums: GroupSums, expected_variance: float, correlation: float) -> Estimate:
    """Estimate the defaulted over the expected exposure, less 1.

    The interval is the exact one of as many equal loans as give the same variance. That variance
    is taken twice: from the defaults seen, which widens it if a large loan defaulted, and from the
    PDs, which widens it if none did.

    Parameters
    ----------
    sums : GroupSums
        One group's exposure, and the parts of it that defaulted and that were expected to.
    expected_variance : float
        That of the defaulted amount if the PDs are right.
    correlation : float
        The asset correlation.
    """
    exposure, defaulted, expected = sums.totals[:, 0].tolist()
    if expected <= 0:
        return Estimate(math.nan)
    rate, pd = min(defaulted / exposure, 1.0), expected / exposure
    size = float(in_amounts(sums).size[0])
    if expected_variance > 0:
        size = expected * (exposure - expected) / expected_variance
    if 0 < rate < 1 and (seen := ratio_variance(sums) * pd * pd) > 0:
        size = min(size, rate * (1 - rate) / seen)
    return exact_rate(rate, size, correlation).map(lambda share: share / pd - 1)
