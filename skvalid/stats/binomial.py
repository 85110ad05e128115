"""The range of defaults that each pool's PD allows."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy import stats

from skvalid.stats.arrays import Floats, Ints
from skvalid.stats.calibration import Pools
from skvalid.stats.intervals import critical_value

BinomialMethod: TypeAlias = Literal["exact", "normal"]
BINOMIAL_METHODS = ("exact", "normal")


@dataclass(frozen=True, eq=False)
class BinomialRanges:
    """The two-sided binomial test of each pool.

    Parameters
    ----------
    low, high : ndarray
        The lowest and the highest default rate inside the range.
    side : ndarray
        -1 below the range, 0 inside and 1 above.
    upper_tail, lower_tail : ndarray
        The exact P(X ≥ defaults) and P(X ≤ defaults).
    """

    low: Floats
    high: Floats
    side: Ints
    upper_tail: Floats
    lower_tail: Floats

    @classmethod
    def of(cls, pools: Pools, confidence: float, method: BinomialMethod) -> "BinomialRanges":
        """Test each pool, leaving half of ``1 - confidence`` in each tail."""
        upper, lower, tail = pools.upper_tail(), pools.lower_tail(), (1 - confidence) / 2
        if method == "normal":
            margin = critical_value(2 * tail) * np.sqrt(pools.pd * (1 - pools.pd) / pools.size)
            low, high = (pools.pd - margin).clip(0, 1), (pools.pd + margin).clip(0, 1)
            above, below = pools.rate > high, pools.rate < low
        else:
            size = np.maximum(pools.size.round(), 1).astype(np.int64)
            low, high = (stats.binom.ppf(q, size, pools.pd) / size for q in (tail, 1 - tail))
            above, below = upper <= tail, lower < tail
        return cls(low, high, above.astype(int) - below, upper, lower)
