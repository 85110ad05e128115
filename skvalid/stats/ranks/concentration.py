"""Measures of how rows and defaults spread over rating grades."""

import math

import numpy as np
from scipy import special

from skvalid.exceptions import Undefined
from skvalid.stats.arrays import Floats, effective_size
from skvalid.stats.intervals import Estimate, Interval, critical_value


def herfindahl_estimate(
    weight: Floats, squares: Floats, mean_effect: float = 1.0, own_effect: float = 1.0
) -> Estimate:
    """Estimate Σ share² from each grade's Σw and Σv, and the shares' and its own design effect."""
    total = weight.sum()
    shares, size = weight / total, float(effective_size(total, squares.sum() * mean_effect))
    index = float(shares @ shares)
    if size <= 1 + 1e-9:
        return Estimate(index)
    # The second-order term is all that is left where the grades are even.
    variance = 4 * own_effect * float(squares @ (shares - index) ** 2) / total**2
    variance += 2 * index * (1 - index) / size**2
    unbiased = index - (1 - index) / (size - 1)

    def limits(alpha: float) -> Interval:
        margin = critical_value(alpha) * math.sqrt(max(variance, 0.0))
        return max(unbiased - margin, 0.0), min(max(unbiased + margin, index), 1.0)

    return Estimate(index, limits)


def variation(shares: Floats) -> float:
    """Give the coefficient of variation of the grades' shares, empty grades included."""
    return math.sqrt(len(shares) * float(((shares - 1 / len(shares)) ** 2).sum()))


def normalised_herfindahl(shares: Floats) -> float:
    """Give the ECB's index: 0 for even grades, and 1 if one grade holds everything."""
    return 1 + math.log((variation(shares) ** 2 + 1) / len(shares)) / math.log(len(shares))


def concentration_p_value(before: Floats, now: Floats) -> float:
    """Give the ECB's p-value that the concentration has risen."""
    initial, current = round(variation(before), 14), round(variation(now), 14)
    if current == 0:
        return 1.0 if initial else 0.5
    z = math.sqrt(len(now) - 1) * (current - initial) / (current * math.sqrt(0.5 + current**2))
    return float(special.ndtr(-z))


def entropy_ratio(n: Floats, defaults: Floats) -> float:
    """Give the share of the outcome's entropy that knowing the grade removes."""
    rates = np.append(defaults / n, defaults.sum() / n.sum()).clip(0, 1)
    entropies = special.entr(rates) + special.entr(1 - rates)
    if entropies[-1] < 1e-14:
        raise Undefined("the rows are all of one class")
    return max(1 - float(n @ entropies[:-1]) / float(n.sum() * entropies[-1]), 0.0)
