"""The measures by which a model's performance is compared with that on the reference.

A right model also scores worse on harder cases. So each measure is taken twice: as it is, and net
of what the population accounts for. A fall is the model's as far as both show it.
"""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import special

from skvalid.checks.calibration import pooling
from skvalid.checks.classification.confusion import Confusion
from skvalid.checks.discrimination.estimated_gini import implied_gini
from skvalid.checks.rating.grade_ranking import grade_pools, grade_ranking, with_grade_order
from skvalid.checks.stability.causes import Link
from skvalid.checks.stability.readings import Reading
from skvalid.core.policy import CONCLUSIVE_P
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.outliers import without_outliers
from skvalid.data.predictions import ClassProbabilities, chance_of_error
from skvalid.exceptions import Undefined
from skvalid.measures import errors
from skvalid.measures.means import Distance, Ratio, logarithmic
from skvalid.measures.rankings import AVERAGE_PRECISION, RARE
from skvalid.stats.arrays import Floats, ratio
from skvalid.stats.bins.binning import Bins
from skvalid.stats.intervals import Estimate, Interval
from skvalid.stats.labels import spelling_key
from skvalid.stats.ranks.ranking_intervals import Auc
from skvalid.stats.rates.logistic import EDGES, LogisticFit, edges_of, log_odds
from skvalid.stats.summaries.distribution import Distribution
from skvalid.stats.summaries.groups import GroupSums
from skvalid.storable import storable

GINI, BRIER, PRECISION = "Gini", "relative Brier score", "average precision"
MAE, RMSE = "mean absolute error", "root mean squared error"
CLASS_BRIER = "Brier score"
ERROR, BALANCED = "error rate", "mean error rate of the classes"

_RELATIVE_MAE = Ratio(
    errors.absolute_error,
    Distance(around=terms.first),
    family=logarithmic,
    undefined="the target is constant",
)
_FEWEST_IN_A_CLASS = 10
_BANDS = 20
# With so many times the predicted rows of its rarer class, a sample may be drawn by outcome.
_ENRICHED = 1.25
_IDENTITY = LogisticFit(0.0, (), np.array([0.0, 1.0]), np.zeros((2, 2)))


@storable("error_bands")
@dataclass(frozen=True, eq=False)
class ErrorBands:
    """The mean absolute and the mean squared error in bands of a column, over those of all rows."""

    bins: Bins
    errors: Floats

    @classmethod
    def of(cls, sample: Sample, column: Hashable) -> "ErrorBands":
        """Learn from the reference."""
        bins = sample.bins(column, _BANDS)
        sums = cls._sums(sample, column, bins, errors.absolute_error, terms.squared_error)
        found = np.ones((2, len(bins)))
        relative = np.nan_to_num(ratio(sums.means, sums.pooled().means), nan=1.0)
        found[:, np.array(sums.labels)[sums.shown]] = relative[:, sums.shown]
        return cls(bins, found)

    def growth(self, sample: Sample, column: Hashable) -> Floats:
        """Give the factors on MAE and RMSE that a sample's mix of the bands implies."""
        sums = self._sums(sample, column, self.bins)
        means = np.average(self.errors[:, np.array(sums.labels)], 1, sums.weight)
        return np.asarray(means ** [1, 0.5])

    @staticmethod
    def _sums(sample: Sample, column: Hashable, bins: Bins, *losses: ask.Term) -> GroupSums:
        by = [sample.binned(column, bins)]
        return sample.totals(*losses, of=(sample.actual, sample.forecast), by=by)


@storable("performance")
@dataclass(frozen=True, eq=False)
class Performance:
    """A sample's measures.

    Parameters
    ----------
    plain, net : dict
        Each measure as it is, and net of the population.
    skill : Reading, optional
        A measure that is zero for a model which is no better than chance.
    looks_like_training : bool
        Whether the predictions are really less extreme than the outcomes bear out.
    curve, edges, rates
        The chance of a positive outcome at each score or grade.
    misses : dict
        The error rate of each class.
    rows : int
        The rows that were used.
    sign : int
        For a chosen metric: 1 if a higher value is worse, -1 if it is better, 0 if zero is best.
    links : dict
        Each feature's link with the outcome.
    implied_misses : dict
        The error rate of each class that the model's probabilities imply.
    bands : tuple
        The errors of amounts in bands of the outcome, and in bands of the prediction.
    alike : dict
        The errors of amounts, as they would be with the reference's mix of those bands.
    excess : float
        About how many times as common the rarer class is as the probabilities say.
    outliers : int
        The rows of the reference that were left out for their extreme amounts.
    """

    plain: dict[str, Reading]
    net: dict[str, Reading]
    skill: Reading | None = None
    looks_like_training: bool = False
    curve: LogisticFit | None = None
    edges: Interval | None = None
    rates: dict[Hashable, float] = field(default_factory=dict)
    misses: dict[Hashable, Reading] = field(default_factory=dict)
    rows: int = 0
    sign: int = 1
    links: dict[Hashable, Link] = field(default_factory=dict)
    implied_misses: dict[Hashable, Reading] = field(default_factory=dict)
    bands: tuple[ErrorBands, ...] = ()
    alike: dict[str, Reading] = field(default_factory=dict)
    excess: float = 1.0
    outliers: int = 0

    @property
    def readings(self) -> dict[str, Any]:
        """The fields that describe this sample alone, and that can be pooled over periods."""
        names = "plain", "net", "alike", "misses", "implied_misses"
        return {name: getattr(self, name) for name in names}


def _is_above(estimate: Estimate, value: float) -> bool:
    return estimate.bounds(2 * CONCLUSIVE_P)[0] > value


def of_scores(sample: Sample, before: Performance | None) -> Performance:
    """Measure Gini and, for probabilities, the Brier score that no change of level moves."""
    if not sample.roles.has_model:
        return _of_grades(sample, before)
    auc, column = sample.auc(), sample.prediction.column
    gini = Reading(2 * auc.value - 1, 4 * auc.variance, auc.rarer_size)
    low, high = sample.summary(ask.Extent(column))
    is_probability = low >= 0 and high <= 1 and not sample.higher_is_safer
    learnt = before or _recalibrated(sample, is_probability=is_probability)
    found = replace(learnt, plain={GINI: gini}, net={GINI: gini}, skill=gini, rows=auc.rows)
    if learnt.curve is not None:
        scores = sample.by_risk(sample.distribution(column, labelled=True))
        scores = log_odds(scores, learnt.edges) if learnt.edges else scores
        implied = implied_gini(scores, learnt.curve) if learnt.curve.slope > 0 else 0.0
        found.net[GINI] = replace(gini, value=gini.value - implied)
    is_rare = PRECISION in before.plain if before else auc.positives < RARE * auc.total
    if is_probability and sample.distribution(column).distinct(1) is None:
        sums = sample.totals(
            terms.first, terms.second, _square, _product, of=(sample.outcome, sample.prediction)
        )
        seen, due = sums.means[:2, 0] * (1 - sums.means[:2, 0])
        excess, least = float(ratio(seen, due)), _ENRICHED + 2 / math.sqrt(auc.rarer_size)
        # These measures rise with the rarer class, so a reference drawn by outcome is no yardstick.
        if before and before.excess > least * max(excess, 1):
            return found
        found = replace(found, excess=excess)
        found.plain[BRIER], found.net[BRIER] = (
            _smooth(sums, formula, auc.rarer_size) for formula in (_brier, _net_brier)
        )
    if is_rare and learnt.curve is not None:
        precision = Reading.of(AVERAGE_PRECISION(sample)[0], auc.rarer_size)
        implied = _implied_precision(scores, learnt.curve, auc.positives / auc.total)
        found.plain[PRECISION], found.net[PRECISION] = precision, precision.over(implied)
    return found


def _implied_precision(scores: Distribution, curve: LogisticFit, rate: float) -> float:
    """Give the average precision of a curve's chances, once they are scaled down to the rate."""
    scores = scores.merged()
    weights = scores.masses[::-1]
    positives = weights * curve.predict(scores.values)[::-1]
    positives *= min(rate * weights.sum() / positives.sum(), 1.0)
    return float(positives @ (positives.cumsum() / weights.cumsum()) / positives.sum())


def _recalibrated(sample: Sample, *, is_probability: bool) -> Performance:
    classes = [sample.by_risk(part) for part in sample.classes()]
    edges = edges_of(classes) if is_probability else None
    try:
        negatives, positives = (log_odds(part, edges) if edges else part for part in classes)
        curve = LogisticFit.of(negatives, positives)
    except Undefined:
        # A model that separates the classes completely has an infinite slope.
        return Performance(
            {}, {}, looks_like_training=is_probability and sample.auc().value > 0.999
        )
    is_steep = is_probability and _is_above(pooling.slope_error(sample, curve), 0)
    return Performance({}, {}, looks_like_training=is_steep, curve=curve, edges=edges)


def _of_grades(sample: Sample, before: Performance | None) -> Performance:
    graded = with_grade_order(sample)
    auc, pools = Auc.of(grade_ranking(graded)), grade_pools(graded)
    gini = Reading(2 * auc.value - 1, 4 * auc.variance, auc.rarer_size)
    shown = zip(pools.labels, pools.rate.tolist(), pools.public(pools.rate), strict=True)
    rates = before.rates if before else {g: rate for g, rate, seen in shown if not np.isnan(seen)}
    known = [place for place, grade in enumerate(pools.labels) if grade in rates]
    implied = 0.0
    if len(known) > 1:
        odds = special.logit(np.clip([rates[pools.labels[place]] for place in known], *EDGES))
        order = np.argsort(odds)
        scores = Distribution(odds[order], len(known), pools.n[known][order])
        implied = implied_gini(scores, _IDENTITY)
    net = replace(gini, value=gini.value - implied)
    return Performance({GINI: gini}, {GINI: net}, gini, rates=rates, rows=auc.rows)


def _square(xp: Any, outcome: Any, probability: Any) -> Any:
    return probability * probability


def _product(xp: Any, outcome: Any, probability: Any) -> Any:
    return outcome * probability


def _brier(rate: Any, mean: Any, square: Any, product: Any) -> Any:
    """Give the Brier score after the best linear recalibration, over that of a constant."""
    covariance = product - rate * mean
    return 1 - np.sign(covariance.real) * covariance**2 / ((square - mean**2) * rate * (1 - rate))


def _net_brier(rate: Any, mean: Any, square: Any, product: Any) -> Any:
    """Divide that by what the probabilities imply, once they are scaled down to the true rate."""
    scale = rate / mean if rate.real < mean.real else 1.0
    implied = 1 - scale * (square - mean**2) / (mean * (1 - scale * mean))
    return _brier(rate, mean, square, product) / (implied + 1e-9)


def _smooth(sums: GroupSums, formula: Callable[..., Any], size: float) -> Reading:
    """Read a function of the means by the delta method, whose gradient takes a complex step."""
    means, step = sums.means[:, 0], 1e-30
    with np.errstate(all="ignore"):
        steps = np.array([formula(*(means + step * 1j * unit)) for unit in np.eye(len(means))])
    value = round(float(steps[0].real), 12)
    return Reading(max(value, 0.0), float(sums.mean_variance(steps.imag / step)[0]), size)


def of_amounts(sample: Sample, before: Performance | None) -> Performance:
    """Measure the errors, and those relative to the errors of predicting the mean."""
    # One typo in the reference would excuse any decay for as long as the fit is used.
    every, sample = sample, sample if before else without_outliers(sample)
    # A reading keeps only a variance, which the width of a lopsided interval would overstate.
    mae, rmse = (replace(one, family=None)(sample) for one in (errors.MAE, errors.RMSE))
    size = float(errors.MAE.sums(sample).size[0])
    r2 = errors.R2(sample)[0]
    plain = {MAE: mae[0], RMSE: rmse[0]}
    net = {MAE: _RELATIVE_MAE(sample)[0], RMSE: r2.map(lambda x: math.sqrt(max(1 - x, 0.0)))}
    is_steep = before is None and _is_above(errors.slope_error(sample), 1e-9)
    readings = (
        {name: Reading.of(one, size) for name, one in side.items()} for side in (plain, net)
    )
    found = Performance(next(readings), next(readings), Reading.of(r2), is_steep, rows=mae.rows)
    columns = sample.actual.column, sample.forecast.column
    bands = before.bands if before else tuple(ErrorBands.of(sample, one) for one in columns)
    growths = np.ones((2, 2))
    if before and bands:
        growths[:] = [
            one.growth(sample, column) for one, column in zip(bands, columns, strict=True)
        ]
    for name, pair in zip(plain, growths.T.tolist(), strict=True):
        found.alike[name] = found.plain[name].over(_borne_out(*sorted(pair)))
    return replace(found, bands=bands, outliers=every.source.n_rows - sample.source.n_rows)


def _borne_out(less: float, more: float) -> float:
    """Give the growth of the errors that the outcomes and the predictions both bear out.

    A new population moves both. A broken feed or a new target moves one, and would excuse itself.
    """
    return min(more, max(less, 1.0) ** 2)


def of_classes(sample: Sample, before: Performance | None) -> Performance:
    """Measure the error rate, and the mean of each class's own, in which a rare class counts."""
    confusion = Confusion.of(sample, None)
    sums, (actual, predicted) = confusion.sums, confusion.cells
    wrong = sums.share(actual != predicted)
    error, shares = Reading.of_share(wrong), confusion.weight.sum(axis=1) / sums.weight.sum()
    if (guessing := 1 - float(shares @ shares)) <= 1e-12:
        raise Undefined("the rows with an outcome and a prediction are all of one class")
    sizes = np.bincount(actual, sums.rows if sums.headcount == "rows" else sums.weight, len(shares))
    misses: dict[Hashable, Reading] = {
        str(spelling_key(label)): Reading.of_share(recall.map(lambda hit: 1 - hit))
        for label, recall, size in zip(
            confusion.labels, confusion.by_class("recall"), sizes, strict=True
        )
        if size >= _FEWEST_IN_A_CLASS
    }
    implied, is_steep = None, False
    if doubt := chance_of_error(sample):
        implied = float(sample.totals(terms.first, of=[doubt]).means[0, 0])
        is_steep = wrong.bounds(2 * CONCLUSIVE_P)[1] < implied
    naive = float(shares @ (1 - confusion.weight.sum(axis=0) / sums.weight.sum()))
    kappa = error.over(naive)
    net = {ERROR: error.over(implied or guessing)}
    skill = replace(kappa, value=1 - kappa.value)
    plain, implied_misses = {ERROR: error}, {}
    if doubt:
        plain[CLASS_BRIER], net[CLASS_BRIER] = _class_brier(sample)
        rates = _implied_misses(sample, doubt)
        implied_misses = {label: rates[label] for label in misses if label in rates}
    return Performance(
        plain,
        net,
        skill,
        is_steep,
        misses=misses,
        rows=confusion.rows,
        implied_misses=implied_misses,
    )


def _implied_misses(sample: Sample, doubt: ask.Number) -> dict[Hashable, Reading]:
    """Give the share of each class that the probabilities expect to be taken for another."""
    found = ClassProbabilities.of(sample)
    likeliest = found.per_row("the likeliest class", lambda: found.chances.argmax(axis=1))
    sums = sample.totals(terms.first, of=[doubt], by=[ask.Level(likeliest.column)])
    hits = dict(zip(sums.labels, sums.weight - sums.totals[0], strict=True))
    rates: dict[Hashable, Reading] = {}
    for place, label in enumerate(found.classes):
        own = found.against_rest(label).calibration_sums()
        least = own.mean_estimates()[0].bounds(2 * CONCLUSIVE_P)[0] * own.weight[0]
        expected = own.totals[1, 0]
        # A model that has lost sight of a class expects few misses, and is not excused.
        missed = ratio(expected - hits.get(place, 0.0), np.fmax(least, expected))
        rates[str(spelling_key(label))] = Reading(max(float(missed), 0.0), 0.0)
    return rates


def _class_brier(sample: Sample) -> tuple[Reading, Reading]:
    """Give the Brier score of all classes, and the same over what the probabilities imply."""
    found = ClassProbabilities.of(sample)
    implied = found.per_row("its own doubt", lambda: 1 - (found.chances**2).sum(axis=1))
    sums = sample.totals(terms.first, terms.second, of=(found.squared_error, implied))
    size = float(sums.size[0])
    plain = _smooth(sums, lambda loss, doubt: loss, size)
    return plain, _smooth(sums, lambda loss, doubt: loss / (doubt + 1e-9), size)


def on_shared_classes(own: Performance, other: Performance) -> Performance:
    """Add the mean error rate of the classes that both samples have enough rows of."""
    shared = [label for label in own.misses if label in other.misses]
    if len(shared) < 2:
        return own
    rates = [own.misses[label] for label in shared]
    mean = Reading(sum(one.value for one in rates), sum(one.variance for one in rates))
    mean = mean.over(len(shared))
    implied = sum(one.value for label, one in own.implied_misses.items() if label in shared)
    net = mean.over(implied / len(shared) or 1.0)
    return replace(own, plain=own.plain | {BALANCED: mean}, net=own.net | {BALANCED: net})
