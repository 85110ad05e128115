"""The ratio of two independent rates."""

import math
from functools import cache

from skvalid.stats.intervals import Estimate, Interval, critical_value

_HALVINGS = 56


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

    @cache
    def limits(alpha: float) -> Interval:
        critical = critical_value(alpha)
        return min(end(0.0, critical), value), max(end(1.0, critical), value)

    return Estimate(value, limits)
