"""The range of defaults that each pool's PD allows, with or without asset correlation."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy import optimize, special, stats

from skvalid.stats.arrays import Floats, Ints
from skvalid.stats.intervals import ALPHA, Estimate, Interval, critical_value
from skvalid.stats.rates.calibration import Pools
from skvalid.stats.rates.design_effects import pool_correlation
from skvalid.stats.summaries.groups import GroupSums

BinomialMethod: TypeAlias = Literal["exact", "normal"]
BINOMIAL_METHODS = ("exact", "normal")

# A sample that expects fewer independent defaults than this is a low-default one.
FEW_DEFAULTS = 20
# The share of samples in which an error must show, to be called detectable.
_POWER = 0.8
# The trapezoid rule converges geometrically for a smooth function of a normal variable.
_NODES = np.linspace(-8, 8, 129)
_MASSES = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
_HALVINGS = 56


def one_factor_tail(events: float, size: float, pd: float, correlation: float) -> float:
    """Give P(X ≥ events) when all rows share one normal risk factor."""
    if events <= 0 or pd == 1:
        return float(events <= size)
    if events > size or pd == 0:
        return 0.0
    return _tail_by_probit(events, size, correlation)(special.ndtri(pd))


def _tail_by_probit(events: float, size: float, correlation: float) -> Callable[[float], float]:
    """Make that tail a function of the PD's probit, with the slow part done once for all PDs."""
    # X ≥ k exactly when the PD given the factor exceeds a Beta(k, n − k + 1) variable. Integrating
    # over the narrower of the two keeps the integrand smooth however many rows there are.
    a, b = events, size - events + 1
    spread = math.sqrt(correlation / (1 - correlation))
    quartiles = special.ndtri(special.betaincinv(a, b, [0.16, 0.84]))
    is_wide = (quartiles[1] - quartiles[0]) / 2 > spread
    thresholds = None if is_wide else special.ndtri(special.betaincinv(a, b, special.ndtr(_NODES)))

    def tail(probit: float) -> float:
        centre = probit / math.sqrt(1 - correlation)
        if thresholds is None:
            tails = special.betainc(a, b, special.ndtr(centre + spread * _NODES))
        else:
            tails = special.ndtr((centre - thresholds) / spread)
        return min(float(_MASSES @ tails), 1.0)

    return tail


def tails(pools: Pools, correlation: float) -> tuple[Floats, Floats]:
    """Give each pool's P(X ≥ defaults) and P(X ≤ defaults)."""
    if not correlation:
        return pools.upper_tail(), pools.lower_tail()
    counts = list(zip(pools.events, pools.size, pools.pd, strict=True))
    return (
        np.array([one_factor_tail(k, n, pd, correlation) for k, n, pd in counts]),
        np.array([one_factor_tail(n - k, n, 1 - pd, correlation) for k, n, pd in counts]),
    )


def _lowest_rate(events: float, size: float, tail: float, correlation: float) -> float:
    """Find the true rate at which P(X ≥ events) is ``tail``."""
    if events <= 0:
        return 0.0
    if not correlation:
        return float(special.betaincinv(events, size - events + 1, tail))
    tail_at = _tail_by_probit(events, size, correlation)

    def gap(probit: float) -> float:
        rate = special.ndtr(probit)
        return (tail_at(probit) if 0 < rate < 1 else rate) - tail

    # At these ends the rate is 0 and 1 in floating point, so they always hold the root.
    return float(special.ndtr(optimize.brentq(gap, -40, 9, xtol=1e-9)))


def exact_rate(rate: float, size: float, correlation: float = 0.0) -> Estimate:
    """Estimate a rate by inverting its exact tails: Clopper and Pearson's, or the one-factor."""

    def limits(alpha: float) -> Interval:
        low, rest = (_lowest_rate(p * size, size, alpha / 2, correlation) for p in (rate, 1 - rate))
        return min(low, rate), max(1 - rest, rate)

    return Estimate(rate, limits)


def rate_estimates(pools: Pools, correlation: float) -> list[Estimate]:
    """Give each default rate with Wilson's interval, or with the one-factor model's."""
    if not correlation:
        return pools.rate_estimates()
    counts = zip(pools.rate.tolist(), pools.size_at(pools.rate).tolist(), strict=True)
    return [exact_rate(rate, size, correlation) for rate, size in counts]


def excess_of(rate: Estimate, pd: float) -> Estimate:
    """Turn a default rate into defaults / expected − 1, which is infinite against a PD of zero."""
    if pd == 0:
        value = math.inf if rate.value else 0.0
        return Estimate(value, lambda alpha: (value, value))
    return rate.map(lambda share: share / pd - 1)


def excess_estimates(pools: Pools, correlation: float) -> list[Estimate]:
    """Estimate each pool's defaults / expected − 1. Every check of that ratio has this interval."""
    figures = np.transpose([pools.rate, pools.excess_size, pools.pd]).tolist()
    return [excess_of(exact_rate(rate, size, correlation), pd) for rate, size, pd in figures]


def count_quantiles(pools: Pools, level: float, correlation: float) -> Floats:
    """Give each pool's smallest count k with P(X ≤ k) ≥ ``level``."""
    if not correlation:
        return np.asarray(stats.binom.ppf(level, pools.whole_size, pools.pd))

    def quantile(size: int, pd: float) -> int:
        def reached(count: int) -> bool:
            return one_factor_tail(count + 1, size, pd, correlation) <= 1 - level

        return bisect.bisect_left(range(size), True, key=reached)

    return np.array(list(map(quantile, pools.whole_size.tolist(), pools.pd)), dtype=float)


@dataclass(frozen=True, eq=False)
class BinomialRanges:
    """The two-sided binomial test of each pool.

    Parameters
    ----------
    low, high : ndarray
        The lowest and the highest default rate inside the range.
    critical : ndarray
        The fewest defaults that lie above it.
    side : ndarray
        -1 below the range, 0 inside and 1 above.
    upper_tail, lower_tail : ndarray
        The exact P(X ≥ defaults) and P(X ≤ defaults).
    """

    low: Floats
    high: Floats
    critical: Floats
    side: Ints
    upper_tail: Floats
    lower_tail: Floats

    @classmethod
    def of(
        cls, pools: Pools, confidence: float, method: BinomialMethod, correlation: float
    ) -> "BinomialRanges":
        """Test each pool, leaving half of ``1 - confidence`` in each tail."""
        (upper, lower), tail = tails(pools, correlation), (1 - confidence) / 2
        if method == "normal":
            margin = critical_value(2 * tail) * np.sqrt(pools.pd * (1 - pools.pd) / pools.size)
            low, high = (pools.pd - margin).clip(0, 1), (pools.pd + margin).clip(0, 1)
            above, below = pools.rate > high, pools.rate < low
        else:
            low, high = (
                count_quantiles(pools, level, correlation) / pools.whole_size
                for level in (tail, 1 - tail)
            )
            above, below = upper <= tail, lower < tail
        critical = np.floor(high * pools.n * (1 + 1e-12)) + 1
        return cls(low, high, critical, above.astype(int) - below, upper, lower)


def long_run_excess(periods: GroupSums, correlation: float) -> Estimate:
    """Estimate the mean of the periods' default rates over the mean of their PDs, less 1.

    The interval holds two others. One is exact for the number of defaults. The other is Student's
    over the periods, which allows for good and bad years without a model of them.
    """
    pools, count = Pools.of(periods), len(periods)
    rate, pd = float(pools.rate.mean()), float(pools.pd.mean())
    spreads, overlap = np.power(pools.excess_size, -0.5), pool_correlation(periods)
    shared = np.eye(count) if overlap is None else overlap.clip(0)
    size = count**2 / float(spreads @ shared @ spreads)
    # The mean of several periods' common factors varies that much less than one of them.
    estimate = exact_rate(rate, size, correlation / count)
    if count > 1 and rate > 0 and pd > 0:
        error = float((pools.rate - pools.pd * rate / pd).std(ddof=1)) / math.sqrt(count)

        def limits(alpha: float) -> Interval:
            # Default rates vary from year to year by a factor, so the ends are on the log scale.
            margin = critical_value(alpha, count - 1) * error / rate
            return rate * math.exp(-margin), math.exp(min(math.log(rate) + margin, 0.0))

        estimate = estimate.enclosing(Estimate(rate, limits))
    return excess_of(estimate, pd)


def upper_bound(rate: float, size: float, confidence: float, correlation: float) -> float:
    """Find the PD at which at most the observed defaults have the chance ``1 - confidence``."""
    return exact_rate(rate, size, correlation).bounds(2 * (1 - confidence))[1]


def detectable_ratio(pool: Pools, correlation: float) -> float:
    """Give the true risk, as a multiple of the PD, that the binomial test finds 4 times in 5.

    It is infinite if no count of defaults could reject the PD.
    """
    size = float(pool.whole_size[0])
    most_allowed = float(count_quantiles(pool, 1 - ALPHA / 2, correlation)[0])
    if most_allowed >= size:
        return math.inf
    return upper_bound(most_allowed / size, size, _POWER, correlation) / float(pool.pd[0])


def rate_ratio(rate: float, size: float, base: float, base_size: float) -> Estimate:
    """Divide two rates, which are not both zero, with Koopman's score interval.

    The sizes are effective rows, so they need not be whole. The interval is found by bisection,
    since the closed form breaks down at a rate of 0 or 1, which a small group often has.
    """
    if not base:
        inverse = rate_ratio(base, base_size, rate, size)
        return inverse.map(lambda ratio: 1 / ratio if ratio else math.inf)
    value, events = rate / base, rate * size + base * base_size

    def score_excess(ratio: float, critical: float) -> float:
        # The likeliest base rate under this ratio is the smaller root of a quadratic.
        b = ratio * (size + base * base_size) + rate * size + base_size
        root = math.sqrt(max(b * b - 4 * (size + base_size) * ratio * events, 0.0))
        bottom = min(2 * events / (b + root), 1.0)
        top = min(ratio * bottom, 1.0)
        variance = top * (1 - top) / size + ratio**2 * bottom * (1 - bottom) / base_size
        return (rate - ratio * base) ** 2 - critical**2 * variance

    def end(outside: float, critical: float) -> float:
        # The search runs over ratio / (1 + ratio), which keeps infinity within reach.
        inside = value / (1 + value)
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            if middle == 1 or score_excess(middle / (1 - middle), critical) > 0:
                outside = middle
            else:
                inside = middle
        return inside / (1 - inside) if inside < 1 else math.inf

    def limits(alpha: float) -> Interval:
        critical = critical_value(alpha)
        return min(end(0.0, critical), value), max(end(1.0, critical), value)

    return Estimate(value, limits)
