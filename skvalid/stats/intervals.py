"""Estimates that can give their confidence interval at any level."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from scipy import special

from skvalid.caching import cached_property

Interval: TypeAlias = tuple[float, float]

ALPHA = 0.05
UNBOUNDED = (-math.inf, math.inf)
# With fewer effective rows, Student's quantile has under one degree of freedom and runs to 1e30.
MIN_SIZE = 2 - 1e-6


@lru_cache(maxsize=256)
def critical_value(alpha: float, degrees: float = math.inf) -> float:
    """Give the two-sided normal quantile, or Student's where ``degrees`` is finite."""
    if math.isinf(degrees):
        return float(-special.ndtri(alpha / 2))
    return float(-special.stdtrit(degrees, alpha / 2))


@dataclass(frozen=True)
class Estimate:
    """A value that is subject to sampling error.

    Parameters
    ----------
    value : float
        The point estimate.
    limits : callable, optional
        A function from a significance level, such as 0.05, to the two-sided confidence interval.
        Tables need levels other than 95% for their multiple-testing correction. Without this
        function there is no interval, and a light on this estimate is never conclusive.
    p_value : float, optional
        The p-value of the usual null hypothesis, such as "no shift".
    decisive : bool, default True
        False if the sample is too small for the interval to make a light conclusive.
    standard_error : float, optional
        That of the value, where the interval rests on one.
    bias : float, default 0
        What a small sample adds to the value on average. A preset's verdict leaves it out.

    Examples
    --------
    An estimate of 10 with a standard error of 1:

    >>> from scipy import stats
    >>> from skvalid import Estimate
    >>> estimate = Estimate(10.0, lambda alpha: stats.norm.interval(1 - alpha, loc=10, scale=1))
    >>> [round(limit, 2) for limit in estimate.interval()]
    [8.04, 11.96]
    """

    value: float
    limits: Callable[[float], Interval] | None = None
    p_value: float | None = None
    decisive: bool = True
    standard_error: float = math.nan
    bias: float = 0.0

    @cached_property
    def _intervals(self) -> dict[float, Interval | None]:
        # A table's lights ask for the same levels many times, and some limits are slow to find.
        return {}

    def interval(self, alpha: float = ALPHA) -> Interval | None:
        """Give the two-sided confidence interval.

        Parameters
        ----------
        alpha : float, default 0.05
            The significance level. 0.05 gives a 95% interval.

        Returns
        -------
        tuple of float or None
            The lower and the upper limit, or ``None`` if there is no interval.
        """
        if self.limits is None or math.isnan(self.value):
            return None
        if alpha not in self._intervals:
            low, high = self.limits(alpha)
            is_unknown = math.isnan(low) or math.isnan(high)
            self._intervals[alpha] = None if is_unknown else (float(low), float(high))
        return self._intervals[alpha]

    def bounds(self, alpha: float) -> Interval:
        """Give the two-sided confidence interval, with NaN if there is none.

        Parameters
        ----------
        alpha : float
            The significance level. 0.05 gives a 95% interval.

        Returns
        -------
        tuple of float
            The lower and the upper limit.
        """
        return self.interval(alpha) or (math.nan, math.nan)

    def map(self, monotone: Callable[[float], float]) -> "Estimate":
        """Apply a monotone function to the estimate and its interval.

        Parameters
        ----------
        monotone : callable
            An increasing or decreasing function of one number.

        Returns
        -------
        Estimate
        """

        def limits(alpha: float) -> Interval:
            low, high = sorted(monotone(end) for end in self.bounds(alpha))
            return low, high

        return Estimate(monotone(self.value), limits, self.p_value, self.decisive)

    def magnitude(self) -> "Estimate":
        """Give the estimate of the absolute value, with its interval."""

        def limits(alpha: float) -> Interval:
            low, high = self.bounds(alpha)
            return max(low, -high, 0.0), max(-low, high)

        return Estimate(abs(self.value), limits, self.p_value, self.decisive)

    def widened(self, down: float, up: float, within: Interval) -> "Estimate":
        """Widen the interval to allow for a bias.

        Parameters
        ----------
        down, up : float
            The amounts to subtract from the lower limit and to add to the upper limit.
        within : tuple of float
            The range of possible values. The interval is clipped to it.

        Returns
        -------
        Estimate
        """

        def limits(alpha: float) -> Interval:
            low, high = self.bounds(alpha)
            return max(low - down, within[0]), min(high + up, within[1])

        return Estimate(self.value, limits, self.p_value, self.decisive)

    def enclosing(self, other: "Estimate") -> "Estimate":
        """Widen the interval so that it contains the interval of another estimate.

        Parameters
        ----------
        other : Estimate
            The other estimate. If it has no interval, the result has none.

        Returns
        -------
        Estimate
        """

        def limits(alpha: float) -> Interval:
            (low, high), (other_low, other_high) = self.bounds(alpha), other.bounds(alpha)
            return min(other_low, low), max(other_high, high)

        return Estimate(self.value, limits, self.p_value, self.decisive)


@dataclass(frozen=True)
class Significance:
    """The outcome of a hypothesis test.

    Parameters
    ----------
    p_value : float
        The p-value that is shown and that decides the light.
    exact_p : float, optional
        An exact or Monte Carlo p-value that decides ``conclusive`` instead of ``p_value``.

    Examples
    --------
    >>> from skvalid import Significance
    >>> test = Significance(0.03, exact_p=0.06)
    >>> test.value, test.deciding_p
    (0.03, 0.06)
    """

    p_value: float
    exact_p: float | None = None

    @property
    def value(self) -> float:
        """The p-value, which is what a test reports."""
        return self.p_value

    @property
    def deciding_p(self) -> float:
        """The p-value that decides ``conclusive``."""
        return self.p_value if self.exact_p is None else self.exact_p


def normal(
    value: float,
    variance: float,
    *,
    within: Interval = UNBOUNDED,
    degrees: float = math.inf,
    skew: float = 0.0,
) -> Estimate:
    """Build a normal or Student estimate, with its interval held ``within`` the possible range.

    Its ``skew`` lengthens the interval on the side of the long tail, by Edgeworth's term.
    """
    if not (math.isfinite(variance + skew) and degrees >= MIN_SIZE - 1):
        return Estimate(float(value))
    error = math.sqrt(max(variance, 0.0))

    def limits(alpha: float) -> Interval:
        margin = critical_value(alpha, degrees)
        shift = skew * (2 * critical_value(alpha) ** 2 + 1) / 6
        low, high = margin - min(shift, 0), margin + max(shift, 0)
        return max(value - low * error, within[0]), min(value + high * error, within[1])

    return Estimate(float(value), limits, standard_error=error)


def variance_degrees(contributors: float, size: float) -> float:
    """Give Satterthwaite's degrees of freedom of a variance that some of ``size`` units carry.

    A variance that rests on a few defaults or outliers is itself uncertain, however many rows
    there are.
    """
    unrest = 1 / contributors - 1 / size if contributors > 0 else 0.0
    return min(size - 1, 2 / unrest) if unrest > 0 else size - 1


def proportion(share: float, size: float) -> Estimate:
    """Build Wilson's estimate of a share among ``size`` effective rows."""

    def limits(alpha: float) -> Interval:
        pull = critical_value(alpha) ** 2 / size
        margin = math.sqrt(pull * max(share * (1 - share), 0.0) + pull**2 / 4)
        centre = share + pull / 2
        low, high = (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)
        return min(max(low, 0.0), share), max(min(high, 1.0), share)

    return Estimate(float(share), limits if size > 0 else None)


def difference(first: Estimate, second: Estimate, *, correlation: float = 0.0) -> Estimate:
    """Subtract estimates, which are independent unless a ``correlation`` is given.

    Each end recovers its variances from the matching ends of the two intervals (Zou and Donner's
    method), so skewed intervals stay skewed. For normal estimates this adds the variances.
    """
    value = first.value - second.value

    def margin(one: float, two: float) -> float:
        if not correlation:
            return math.hypot(one, two)
        return math.hypot(one - correlation * two, math.sqrt(1 - correlation**2) * two)

    def limits(alpha: float) -> Interval:
        (low_1, high_1), (low_2, high_2) = first.bounds(alpha), second.bounds(alpha)
        return (
            value - margin(first.value - low_1, high_2 - second.value),
            value + margin(high_1 - first.value, second.value - low_2),
        )

    return Estimate(value, limits, decisive=first.decisive and second.decisive)


def gap_in_size(gap: Estimate, total: Estimate) -> Estimate:
    """Estimate |b| − |a| from b − a and b + a, without taking the sign of either as known."""

    def sized(one: float, other: float) -> float:
        return math.copysign(min(abs(one), abs(other)), one * other) + 0.0

    def limits(alpha: float) -> Interval:
        if (gaps := gap.interval(alpha)) is None or (totals := total.interval(alpha)) is None:
            return math.nan, math.nan
        corners = [sized(one, other) for one in gaps for other in totals]
        return min(corners), max(corners)

    error = min(gap, total, key=lambda one: abs(one.value)).standard_error
    return Estimate(sized(gap.value, total.value), limits, standard_error=error)


def extreme(estimates: Sequence[Estimate], *, largest: bool = True) -> Estimate:
    """Take the largest or the smallest estimate, with simultaneous (Bonferroni) intervals."""
    pick = max if largest else min
    chosen = pick(estimates, key=lambda estimate: estimate.value)

    def limits(alpha: float) -> Interval:
        each = alpha / len(estimates)
        if chosen.interval(each) is None:
            return math.nan, math.nan
        known = [ends for estimate in estimates if (ends := estimate.interval(each))]
        return pick(low for low, _ in known), pick(high for _, high in known)

    return Estimate(chosen.value, limits, chosen.p_value, chosen.decisive)


def quotient(top: Estimate, bottom: Estimate) -> Estimate:
    """Divide independent estimates, the bottom one positive: Fieller's interval, with skewness."""
    # The squares below must stay within the range of a float.
    units = [abs(one.value) if 1e50 < abs(one.value) < math.inf else 1.0 for one in (top, bottom)]
    if units != [1.0, 1.0]:
        scaled = quotient(top.map(lambda x: x / units[0]), bottom.map(lambda x: x / units[1]))
        return scaled.map(lambda x: x * (units[0] / units[1]))

    def limits(alpha: float) -> Interval:
        (low_top, high_top), (low, high) = top.bounds(alpha), bottom.bounds(alpha)
        if low <= 0:
            return -math.inf, math.inf

        def end(reach: float, other_end: float, side: int) -> float:
            # Solves (top − R·bottom)² = (top − reach)² + R²·(bottom − other_end)² for R.
            a = bottom.value**2 - (bottom.value - other_end) ** 2
            b, c = top.value * bottom.value, top.value**2 - (top.value - reach) ** 2
            if a == 0:
                return c / (2 * b) if b else side * math.inf
            return (b + side * math.sqrt(max(b * b - a * c, 0.0))) / a

        return (
            end(low_top, high if low_top > 0 else low, -1),
            end(high_top, low if high_top > 0 else high, 1),
        )

    return Estimate(top.value / bottom.value, limits, decisive=top.decisive and bottom.decisive)


def reaches_up(value: float, interval: Interval) -> bool:
    """Tell whether an interval reaches so much further up than down as after a heavy tail."""
    return interval[1] - value > 1.15 * (value - interval[0])
