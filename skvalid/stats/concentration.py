"""Concentration over rating grades."""

import math

from skvalid.stats.arrays import Floats, effective_size
from skvalid.stats.intervals import Estimate, Interval, critical_value


def herfindahl_estimate(weight: Floats, squares: Floats) -> Estimate:
    """Estimate Σ share² from each grade's Σw and Σv."""
    total = weight.sum()
    shares, size = weight / total, float(effective_size(total, squares.sum()))
    index = float(shares @ shares)
    if size <= 1 + 1e-9:
        return Estimate(index)
    # The second-order term is all that is left where the grades are even.
    variance = 4 * float(squares @ (shares - index) ** 2) / total**2
    variance += 2 * index * (1 - index) / size**2
    unbiased = index - (1 - index) / (size - 1)

    def limits(alpha: float) -> Interval:
        margin = critical_value(alpha) * math.sqrt(max(variance, 0.0))
        return max(unbiased - margin, 0.0), min(max(unbiased + margin, index), 1.0)

    return Estimate(index, limits)
