"""Sampling error of the ranking measures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special, stats

from skvalid.stats.arrays import Floats, effective_size, ratio
from skvalid.stats.intervals import (
    Estimate,
    Interval,
    critical_value,
    difference,
    normal,
    proportion,
    variance_degrees,
)
from skvalid.stats.ranks.ranking import Ranking, Steps
from skvalid.stats.rates.design_effects import RankingEffects
from skvalid.stats.summaries.distribution import Distribution, sorted_with_order
from skvalid.stats.summaries.groups import GroupSums
from skvalid.storable import storable

# Rows of the rarer class from which the plain normal interval of an AUC covers well enough.
NORMAL_AUC_SIZE = 50
# Rows of the rarer class that each sample needs for a comparison of AUCs to be conclusive.
COMPARABLE_SIZE = 20
# scipy's own limit for the exact Kolmogorov-Smirnov p-value.
EXACT_KS_SIZE = 10_000
_NEGLIGIBLE_P = 1e-30
# Tuned so that average precision's interval covers on 5 to 50 positives. It fades beyond that.
_FEW_POSITIVES = 3.0


@storable("auc")
@dataclass(frozen=True)
class Auc:
    """An AUC with what its interval needs. It is small enough for a fitted check to keep.

    A cross-fitted one has a ``shortfall``: how far below the truth it is likely to lie.
    """

    value: float
    variance: float
    positive_size: float
    negative_size: float
    rows: int
    total: float
    positives: float
    shortfall: float | None = None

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

    @property
    def is_plain(self) -> bool:
        """Whether the value is unbiased and near enough normal for the textbook intervals."""
        return self.rarer_size >= NORMAL_AUC_SIZE and self.shortfall is None

    def estimate(self) -> Estimate:
        """Give DeLong's interval, on the logit scale where a class is small."""
        if math.isnan(self.variance):
            return Estimate(self.value)
        if min(self.value, 1 - self.value) < 1e-12:
            estimate = Estimate(self.value, self._separated_limits)
        elif self.rarer_size >= NORMAL_AUC_SIZE:
            estimate = normal(self.value, self.variance, within=(0.0, 1.0))
        else:
            estimate = concordance(self.value, self.variance, self.rarer_size)
        return estimate.widened(0.0, self.shortfall or 0.0, within=(0.0, 1.0))

    def gini(self) -> Estimate:
        """Give 2·AUC − 1."""
        return self.estimate().map(lambda auc: 2 * auc - 1)

    def gini_change_from(self, earlier: "Auc", correlation: float = 0.0) -> Estimate:
        """Give this Gini less that of another sample, and the p-value of no change."""
        shared = 2 * correlation * math.sqrt(self.variance * earlier.variance)
        spread = math.sqrt(self.variance + earlier.variance - shared)
        z = abs(self.value - earlier.value) / spread if spread > 0 else math.nan
        return replace(
            difference(self.gini(), earlier.gini(), correlation=correlation),
            p_value=None if math.isnan(z) else float(2 * special.ndtr(-z)),
            decisive=min(self.rarer_size, earlier.rarer_size) >= COMPARABLE_SIZE,
        )

    def pooled_p_of_fall_from(self, earlier: "Auc") -> float:
        """Test that the AUC fell, with the variance that both samples share if it did not.

        A small sample whose AUC is high by chance also shows too little variance of its own.
        """
        sizes = [1 / (1 / auc.positive_size + 1 / auc.negative_size) for auc in (self, earlier)]
        per_row = (self.variance * sizes[0] ** 2 + earlier.variance * sizes[1] ** 2) / sum(sizes)
        spread = math.sqrt(per_row * (1 / sizes[0] + 1 / sizes[1]))
        if not spread > 0:
            return float(self.value >= earlier.value)
        return float(special.ndtr((self.value - earlier.value) / spread))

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


def concordance(value: float, variance: float, size: float) -> Estimate:
    """Give a share of concordant pairs, from ``size`` rows, Student's interval on its logit."""
    spread = value * (1 - value)
    if spread < 1e-12:
        return proportion(value, size)
    # A few rows can tie or agree by chance and show no variance, so one more is imagined that
    # could rank anywhere. At a value of one half, its placement has the variance 1/12.
    variance += spread / 3 / size**2
    logit = normal(float(special.logit(value)), variance / spread**2, degrees=size - 1)
    return replace(logit.map(lambda end: float(special.expit(end))), value=value)


def ks_estimate(ranking: Ranking) -> Estimate:
    """Estimate the KS statistic, from the two shares at the point where it lies."""
    point = ranking.ks_point()
    negatives, positives = (float(shares[point]) for shares in ranking.roc)
    gap = difference(
        proportion(positives, ranking.positive_size), proportion(negatives, ranking.negative_size)
    ).magnitude()
    # The point was picked for its large gap, which biases the gap upward at the cube-root rate.
    bias = 0.5 * (1 / ranking.positive_size + 1 / ranking.negative_size) ** (2 / 3)

    return Estimate(ranking.ks, gap.widened(bias, 0.0, (0.0, 1.0)).limits, ks_p_value(ranking))


def _equal_classes_p_value(size: int, gap: int) -> float:
    """Give Gnedenko and Korolyuk's exact p-value for two classes of one size, ``gap`` rows apart.

    scipy warns where rounding takes this sum above 1, and no warning filter is safe in threads.
    """
    if gap == 0:
        return 1.0
    steps = np.arange(size)
    terms = np.cumprod((size - steps) / (size + steps + 1))[gap - 1 :: gap]
    return min(2 * float(terms[::2].sum() - terms[1::2].sum()), 1.0)


def ks_p_value(ranking: Ranking) -> float:
    """Test that both classes have one distribution, as ``scipy.stats.ks_2samp`` does."""
    size = 1 / (1 / ranking.positive_size + 1 / ranking.negative_size)
    limit = float(special.kolmogorov(ranking.ks * math.sqrt(size) + 1 / (6 * math.sqrt(size))))
    # So far out in the tail, the exact value takes long and says no more than its limit.
    if limit < _NEGLIGIBLE_P:
        return limit
    steps = ranking.weights
    counts = np.concatenate([steps.between, steps.tied, steps.positives])
    larger = max(steps.positive_total, steps.negative_total)
    if ranking.squares is steps and larger <= EXACT_KS_SIZE and (counts == counts.round()).all():
        if steps.positive_total == steps.negative_total:
            return _equal_classes_p_value(round(larger), round(ranking.ks * larger))
        places = np.arange(len(steps.between), dtype=float)
        negatives = np.repeat(
            np.append(places - 0.5, places[:-1]), np.append(steps.between, steps.tied).astype(int)
        )
        positives = np.repeat(places[:-1], steps.positives.astype(int))
        return float(stats.ks_2samp(negatives, positives).pvalue)
    if size <= EXACT_KS_SIZE:
        return float(stats.kstwo.sf(ranking.ks, max(round(size), 1)))
    # The finite-sample form takes time in proportion to the rows and by now equals its limit.
    return limit


@storable("average_precision")
@dataclass(frozen=True)
class AveragePrecision:
    """Average precision, the rows of a share that would be as precise, and its upward bias."""

    value: float
    size: float
    bias: float

    @classmethod
    def of(cls, ranking: Ranking) -> "AveragePrecision":
        """Take the variance from each row's influence on the value."""
        steps, squares, value = ranking.weights, ranking.squares, ranking.average_precision
        total, size = steps.positive_total, ranking.positive_size
        if value * (1 - value) < 1e-12:
            return cls(value, size, 0.0)
        precision, recall = (curve[::-1] for curve in ranking.precision_recall)
        flagged, shares = recall * total / precision, steps.positives / total
        variance = np.sum(ranking.spread(ranking.precision_influence()))
        # The top of a ranking often holds no negative by chance, above all if they are
        # undersampled, so half of one is imagined there.
        negative_weight = squares.negative_total / steps.negative_total
        variance += (shares @ (precision * negative_weight / (flagged + negative_weight))) ** 2 / 2
        # Each positive counts towards its own precision, which flatters a small sample.
        bias = float(squares.positives @ ((1 - precision) / flagged)) / total
        implied = 1 / (variance / (value * (1 - value)) + _FEW_POSITIVES / size**2)
        return cls(value, float(implied), bias)

    def estimate(self) -> Estimate:
        """Give Wilson's interval, reaching down by the bias."""
        return proportion(self.value, self.size).widened(self.bias, 0.0, (0.0, 1.0))


def lift_estimate(ranking: Ranking, top: float) -> Estimate:
    """Estimate the lift in the riskiest ``top``, allowing for the cut being estimated too."""
    captured, rate = ranking.captured(top), ranking.positive_rate
    rate_at_cut = _rate_at(ranking, top)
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


def _rate_at(ranking: Ranking, top: float) -> float:
    """Give the default rate at a cut. A row that crosses the cut displaces rows with that rate."""
    low, high = max(top / 2, 2 * top - 1), min(top * 1.5, 1.0)
    return ranking.positive_rate * (ranking.captured(high) - ranking.captured(low)) / (high - low)


def lift_influence(ranking: Ranking, top: float) -> Steps:
    """Give what a unit of weight at each step adds to the lift."""
    at_cut, rate = _rate_at(ranking, top), ranking.positive_rate
    point = min(int(np.searchsorted(ranking.cap[0], top)), len(ranking.cap[0]) - 1)
    return ranking.cut_influence(point, (1 - at_cut) / top, -at_cut * (1 - rate) / rate / top)


def ks_influence(ranking: Ranking) -> Steps:
    """Give the same for KS."""
    point = ranking.ks_point()
    sign = math.copysign(1, ranking.roc[1][point] - ranking.roc[0][point])
    return ranking.cut_influence(point, sign, -sign)


@dataclass(frozen=True, eq=False)
class ScoredCells:
    """The negatives' and the positives' cells, their scores, and the ranking that these give."""

    classes: Sequence[GroupSums]
    scores: Sequence[Floats]
    ranking: Ranking

    @classmethod
    def of(cls, classes: Sequence[GroupSums], scores: Sequence[Floats]) -> "ScoredCells":
        """Rank the cells by scores on which higher is riskier."""
        sides = []
        for cells, values in zip(classes, scores, strict=True):
            ascending, order = sorted_with_order(values)
            sides.append(
                Distribution(ascending, cells.n_rows, cells.weight[order], cells.squares[order])
            )
        return cls(classes, scores, Ranking.of(*sides))

    def of_cells(self, influence: Steps) -> list[Floats]:
        """Give each class's cells their influence on a measure of the ranking."""
        return self.ranking.of_rows(influence, *self.scores)

    def with_clients(self) -> Ranking:
        """Give the ranking with the design effects of its AUC."""
        own = self.of_cells(self.ranking.auc_influence())
        return self.ranking.with_effects(*_effects(self.classes, own))


def _effects(classes: Sequence[GroupSums], influences: Sequence[Floats]) -> tuple[float, float]:
    if classes[0].by_client is None:
        return 1.0, 1.0
    pairs = zip(classes, influences, strict=True)
    sides = [cells.cell_scatter(own * cells.weight.sum()) for cells, own in pairs]
    return RankingEffects.of_classes(sides).classes


def paired_difference(
    value: float, classes: Sequence[GroupSums], first: Sequence[Floats], second: Sequence[Floats]
) -> Estimate:
    """Give the difference of two measures its interval, from each class's influence on both.

    For AUCs this is DeLong's interval, with Student's quantile where few rows carry the variance.
    """
    gaps = [after - before for before, after in zip(first, second, strict=True)]
    totals = np.array([cells.weight.sum() for cells in classes])
    rows = effective_size(totals, [cells.squares.sum() for cells in classes])
    size = round(min(float(cells.pooled().size[0]) for cells in classes), 6)
    if size <= 1:
        return Estimate(value)
    moves = [(gap * total) ** 2 for gap, total in zip(gaps, totals, strict=True)]
    seconds, fourths = np.array(
        [
            [cells.squares @ move**power / cells.squares.sum() for power in (1, 2)]
            for cells, move in zip(classes, moves, strict=True)
        ]
    ).T
    # By chance no default may have moved, which would show no variance at all. So each class has
    # at least that of one row with the typical move.
    typical = np.nan_to_num(ratio(rows @ fourths, rows @ seconds))
    parts = np.maximum(seconds, typical / rows) / (rows - 1)
    carried = float(np.nan_to_num(ratio(parts.sum() ** 2, (fourths / rows**3).sum())))
    degrees = min(variance_degrees(carried, float(rows.sum())), size - 1)
    variance = float(parts @ _effects(classes, gaps))
    return normal(value, variance, degrees=degrees if degrees < NORMAL_AUC_SIZE - 1 else math.inf)


def auc_difference(first: ScoredCells, second: ScoredCells) -> Estimate:
    """Estimate the second AUC less the first."""
    influences = (one.of_cells(one.ranking.auc_influence()) for one in (first, second))
    return paired_difference(second.ranking.auc - first.ranking.auc, first.classes, *influences)
