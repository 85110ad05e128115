"""Sampling error of the ranking measures."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special, stats

from skvalid.stats.intervals import (
    Estimate,
    Interval,
    critical_value,
    difference,
    normal,
    proportion,
)
from skvalid.stats.ranking import Ranking

# Rows of the rarer class from which the plain normal interval of an AUC covers well enough.
NORMAL_AUC_SIZE = 50
# Rows of the rarer class that each sample needs for a comparison of AUCs to be conclusive.
COMPARABLE_SIZE = 20
# scipy's own limit for the exact Kolmogorov-Smirnov p-value.
EXACT_KS_SIZE = 10_000


@dataclass(frozen=True)
class Auc:
    """An AUC with what its interval needs. It is small enough for a fitted check to keep."""

    value: float
    variance: float
    positive_size: float
    negative_size: float
    rows: int
    total: float
    positives: float

    @classmethod
    def of(cls, ranking: Ranking) -> "Auc":
        """Summarise a ranking."""
        return cls(
            ranking.auc,
            ranking.auc_variance(),
            ranking.positive_size,
            ranking.negative_size,
            ranking.rows,
            ranking.total,
            ranking.weights.positive_total,
        )

    @property
    def rarer_size(self) -> float:
        """The effective rows of the rarer class, rounded so that 20 equal weights count as 20."""
        return round(min(self.positive_size, self.negative_size), 6)

    def estimate(self) -> Estimate:
        """Give DeLong's interval, on the logit scale where a class is small."""
        if math.isnan(self.variance):
            return Estimate(self.value)
        if min(self.value, 1 - self.value) < 1e-12:
            return Estimate(self.value, self._separated_limits)
        if self.rarer_size >= NORMAL_AUC_SIZE:
            return normal(self.value, self.variance, within=(0.0, 1.0))
        slope = 1 / (self.value * (1 - self.value))
        logit = normal(
            float(special.logit(self.value)), self.variance * slope**2, degrees=self.rarer_size - 1
        )
        return replace(logit.map(lambda end: float(special.expit(end))), value=self.value)

    def gini(self) -> Estimate:
        """Give 2·AUC − 1."""
        return self.estimate().map(lambda auc: 2 * auc - 1)

    def gini_change_from(self, earlier: "Auc") -> Estimate:
        """Give this Gini less that of an independent sample, and the p-value of no change."""
        spread = math.sqrt(self.variance + earlier.variance)
        z = abs(self.value - earlier.value) / spread if spread > 0 else math.nan
        return replace(
            difference(self.gini(), earlier.gini()),
            p_value=None if math.isnan(z) else float(2 * special.ndtr(-z)),
            decisive=min(self.rarer_size, earlier.rarer_size) >= COMPARABLE_SIZE,
        )

    def _separated_limits(self, alpha: float) -> Interval:
        # DeLong's variance is zero when the classes do not overlap. Newcombe's score interval
        # takes the variance at the limit instead, from Hanley and McNeil's model.
        pairs = self.positive_size * self.negative_size
        others = (self.positive_size + self.negative_size) / 2 - 1

        def excess(auc: float) -> float:
            dependence = (1 - auc) / (2 - auc) + auc / (1 + auc)
            return 1 - auc - critical_value(alpha) ** 2 * auc * (1 + others * dependence) / pairs

        limit = float(optimize.brentq(excess, 0.0, 1.0))
        return (limit, 1.0) if self.value > 0.5 else (0.0, 1 - limit)


def ks_estimate(ranking: Ranking) -> Estimate:
    """Estimate the KS statistic, from the two shares at the point where it lies."""
    point = ranking.ks_point()
    negatives, positives = (float(shares[point]) for shares in ranking.roc)
    gap = difference(
        proportion(positives, ranking.positive_size), proportion(negatives, ranking.negative_size)
    ).magnitude()
    # The point was picked for its large gap, which biases the gap upward at the cube-root rate.
    bias = 0.5 * (1 / ranking.positive_size + 1 / ranking.negative_size) ** (2 / 3)

    def limits(alpha: float) -> Interval:
        low, high = gap.bounds(alpha)
        return max(low - bias, 0.0), high

    return Estimate(ranking.ks, limits, ks_p_value(ranking))


def ks_p_value(ranking: Ranking) -> float:
    """Test that both classes have one distribution, as ``scipy.stats.ks_2samp`` does."""
    steps = ranking.weights
    counts = np.concatenate([steps.between, steps.tied, steps.positives])
    larger = max(steps.positive_total, steps.negative_total)
    if ranking.squares is steps and larger <= EXACT_KS_SIZE and (counts == counts.round()).all():
        places = np.arange(len(steps.between), dtype=float)
        negatives = np.repeat(
            np.append(places - 0.5, places[:-1]), np.append(steps.between, steps.tied).astype(int)
        )
        positives = np.repeat(places[:-1], steps.positives.astype(int))
        return float(stats.ks_2samp(negatives, positives).pvalue)
    size = 1 / (1 / ranking.positive_size + 1 / ranking.negative_size)
    if size <= EXACT_KS_SIZE:
        return float(stats.kstwo.sf(ranking.ks, max(round(size), 1)))
    # The finite-sample form takes time in proportion to the rows and by now equals its limit.
    return float(special.kolmogorov(ranking.ks * math.sqrt(size) + 1 / (6 * math.sqrt(size))))


def average_precision_estimate(ranking: Ranking) -> Estimate:
    """Estimate average precision as a share of the positives, as Boyd, Eng and Page do."""
    return proportion(ranking.average_precision, ranking.positive_size)


def lift_estimate(ranking: Ranking, top: float) -> Estimate:
    """Estimate the lift in the riskiest ``top``, allowing for the cut being estimated too."""
    captured, rate = ranking.captured(top), ranking.positive_rate
    low, high = max(top / 2, 2 * top - 1), min(top * 1.5, 1.0)
    # A row that crosses the cut displaces rows that default at the rate found there.
    rate_at_cut = rate * (ranking.captured(high) - ranking.captured(low)) / (high - low)
    passed = min(max((top - rate * captured) / (1 - rate), 0.0), 1.0)
    of_negatives = (rate_at_cut * (1 - rate) / rate) ** 2 * passed * (1 - passed)
    of_rate = (rate_at_cut * (captured - passed)) ** 2 / rate**2 * (rate * (1 - rate)) ** 2
    other_variance = of_negatives / ranking.negative_size + of_rate * (
        1 / ranking.positive_size + 1 / ranking.negative_size
    )
    variance = (1 - rate_at_cut) ** 2 * captured * (1 - captured) / ranking.positive_size
    variance += other_variance
    size = captured * (1 - captured) / variance if 0 < captured < 1 and variance > 0 else None
    return proportion(captured, size or ranking.positive_size).map(lambda share: share / top)
