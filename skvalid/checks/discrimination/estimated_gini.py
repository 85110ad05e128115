"""What Gini is to be expected before outcomes are known?"""

import contextlib
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from skvalid.core import Measurement, ModelCheck, Spec, UsesPeriod
from skvalid.core.charts import charted
from skvalid.core.measurement import evidence_columns
from skvalid.core.spec import GINI_SCALE, in_presets
from skvalid.data import Sample
from skvalid.data.requests import Extent
from skvalid.exceptions import NotApplicable, Undefined
from skvalid.results import Axis, Rule
from skvalid.results.formatting import PERCENT, format_value, percent
from skvalid.stats.arrays import Floats, middle_ranks
from skvalid.stats.intervals import ALPHA, Estimate, Interval, normal
from skvalid.stats.ranks.ranking import Ranking
from skvalid.stats.ranks.ranking_intervals import Auc
from skvalid.stats.rates.logistic import EDGES, LogisticFit, edges_of, log_odds
from skvalid.stats.summaries.distribution import Distribution
from skvalid.storable import storable

# Default boosting reaches 2.5 on its training rows, and few honest models pass 1.3.
_STEEPEST_HONEST_SLOPE = 1.5


# The falls at which ``GiniDifference`` turns yellow and red.
_FALLS = (0.05, 0.1)


def _chances(scores: Distribution, curve: LogisticFit) -> Floats:
    return curve.predict(scores.values).clip(1e-12, 1 - 1e-12)


def implied_gini(scores: Distribution, curve: LogisticFit) -> float:
    """Give the value of ``ExpectedGini`` alone, which takes a fraction of the time."""
    bads = scores.masses * _chances(scores, curve)
    return 2 * float(bads @ middle_ranks(scores.masses - bads) / bads.sum()) - 1


@storable("expected_gini")
@dataclass(frozen=True, eq=False)
class ExpectedGini:
    """The Gini of rows that are each part default and part survivor.

    Parameters
    ----------
    value : float
        The Gini.
    variance : float
        Its variance from the drawing of the scores, if the curve were known.
    gradient : ndarray
        How it moves with each coefficient of the curve.
    """

    value: float
    variance: float
    gradient: Floats

    @classmethod
    def of(cls, scores: Distribution, curve: LogisticFit) -> "ExpectedGini":
        """Take scores on the curve's own scale, on which higher is riskier."""
        scores = scores.merged()
        chance = _chances(scores, curve)
        bads, goods = scores.masses * chance, scores.masses * (1 - chance)
        outranks, outranked_by = middle_ranks(goods), 1 - middle_ranks(bads)
        auc = float(bads @ outranks / bads.sum())
        as_bad, as_good = 2 * (outranks - auc) / bads.sum(), 2 * (outranked_by - auc) / goods.sum()
        influence = chance * as_bad + (1 - chance) * as_good
        gradient = curve.design(scores.values) @ (bads * (1 - chance) * (as_bad - as_good))
        squares = scores.masses if scores.squares is None else scores.squares
        return cls(2 * auc - 1, float(squares @ influence**2), gradient)

    def estimate(self, covariance: Floats) -> Estimate:
        """Give the Gini, where ``covariance`` is that of the curve's coefficients."""
        variance = self.variance + float(self.gradient @ covariance @ self.gradient)
        return normal(self.value, variance, within=(-1.0, 1.0))

    def change_from(self, earlier: "ExpectedGini", covariance: Floats) -> Estimate:
        """Give this Gini less that of other scores. Much of the curve's own error cancels."""
        gradient = self.gradient - earlier.gradient
        variance = self.variance + earlier.variance + float(gradient @ covariance @ gradient)
        return normal(self.value - earlier.value, variance)


@storable("recalibration")
@dataclass(frozen=True, eq=False)
class _Calibration:
    fit: LogisticFit
    on_log_odds: bool
    gini: float
    # The calibration slope on the reference, if it gives the model's training rows away.
    training_slope: float | None = None
    on_reference: ExpectedGini | None = None
    edges: Interval = EDGES


def _expected(
    sample: Sample, scores: Distribution, fit: LogisticFit, edges: Interval | None
) -> ExpectedGini:
    scores = sample.by_risk(scores).with_effect(_score_effect(sample))
    return ExpectedGini.of(log_odds(scores, edges) if edges else scores, fit)


def _score_effect(sample: Sample) -> float:
    """Give how much more the scores' distribution varies because clients have several rows."""
    if sample.client is None:
        return 1.0
    column = sample.prediction.column
    counts = sample.bin_counts(column, sample.bins(column, 10))
    return max(sample.distribution(column).size / counts.size, 1.0)


def _training_slope(fit: LogisticFit, goods: Distribution, bads: Distribution) -> float | None:
    """Give a straight fit's slope if it is clearly too steep for unseen rows."""
    slope = normal(fit.coefficients[1], fit.covariance[1, 1])
    # A score that merely lies between 0 and 1 may have any slope, but its mean is not the rate.
    expected = sum(np.average(one.values, weights=one.weights) * one.total for one in (goods, bads))
    is_probability = abs(expected / bads.total - 1) < 0.25
    too_steep = slope.bounds(ALPHA)[0] > _STEEPEST_HONEST_SLOPE
    return slope.value if is_probability and too_steep else None


@in_presets("monitoring", thresholds="auto")
@dataclass(kw_only=True, eq=False, repr=False)
class EstimatedGini(ModelCheck, UsesPeriod):
    """The expected Gini before outcomes are known, overall and in each period.

    Each row counts as a default in proportion to its probability of default. The probabilities are
    first recalibrated on the reference with a logistic curve. If the reference has at least 200
    rows of each class, the curve has knots at the quartiles of the defaults' scores. The estimate
    stays valid when the population changes (covariate shift), but not when the relation between
    score and default changes (concept drift). Only the reference needs a target.

    The reference must not be the model's training data. The check recognises training data by
    probabilities that have the correct mean and a calibration slope above 1.5, and then gives no
    value.

    The interval is for the true Gini of the current population. It includes the estimation error of
    the curve and the sampling error of the scores. A Gini that is later measured on few defaults
    varies more than this.

    Parameters
    ----------
    thresholds : tuple of float, "auto" or None, default None
        The ``(yellow, red)`` limits. "auto" puts them 5 and 10 percentage points below the same
        estimate on the reference, as the preset ``monitoring`` does.
    period : {"month", "quarter", "year"}, optional
        The length of each period. By default it is the suite's period, or else "quarter".

    References
    ----------
    NannyML documentation, "Performance estimation", on the related method of confidence-based
    performance estimation (CBPE). https://github.com/NannyML/nannyml

    Examples
    --------
    The current loans have no outcomes yet.

    >>> from skvalid import checks, datasets
    >>> reference = datasets.make_credit_portfolio(5_000)
    >>> current = datasets.make_credit_portfolio(5_000, drift=0.5, random_state=1)
    >>> check = checks.EstimatedGini(target="default", prediction="pd", date="date")
    >>> result = check.fit(reference).evaluate(current.drop(columns="default"))
    >>> round(result.value, 2)
    0.59
    """

    spec = Spec(
        title="Estimated Gini",
        formula="Gini with each row a default by its probability, calibrated on the reference",
        reading="The Gini to expect if scores and defaults are still related as in the reference. "
        "It shows the effect of a changed population, but cannot show that the model has "
        "deteriorated.",
        needs=("prediction",),
        reference="required",
        reference_needs=("target", "prediction"),
        percent_details=("reference", "change"),
        **GINI_SCALE,
    )

    def screen(self, sample: Sample) -> None:
        if sample.predicts_classes:
            raise NotApplicable("It needs a score for two classes, and the model predicts classes.")

    def learn(self, sample: Sample) -> _Calibration:
        if sample.levels(sample.column_of("target")).n_levels > 2:
            raise NotApplicable("It needs a target of two classes in the reference.")
        low, high = sample.summary(Extent(sample.prediction.column))
        on_log_odds = not sample.higher_is_safer and low >= 0 and high <= 1
        classes = [sample.by_risk(part) for part in sample.classes()]
        edges = edges_of(classes)
        goods, bads = (log_odds(part, edges) if on_log_odds else part for part in classes)
        fit = LogisticFit.of(goods, bads)
        if on_log_odds and (slope := _training_slope(fit, *classes)):
            return _Calibration(fit, on_log_odds, sample.ranking().gini, slope)
        if min(goods.size, bads.size) >= 200:
            # A score with few values leaves the bends undetermined, and then the line stands.
            with contextlib.suppress(Undefined):
                knots = np.unique(bads.quantiles([0.25, 0.5, 0.75])).tolist()
                fit = LogisticFit.of(goods, bads, knots)
        if sample.client is not None:
            alone = Auc.of(Ranking.of(*classes)).variance
            fit = replace(fit, covariance=fit.covariance * max(sample.auc().variance / alone, 1))
        scores = sample.distribution(sample.prediction.column)
        on_reference = _expected(sample, scores, fit, edges if on_log_odds else None)
        return _Calibration(fit, on_log_odds, sample.ranking().gini, None, on_reference, edges)

    def auto_thresholds(self) -> tuple[float, float] | None:
        if self.learned is None or self.learned.on_reference is None:
            return None
        yellow, red = (max(round(self.learned.on_reference.value - f, 3), -1.0) for f in _FALLS)
        return yellow, red

    def measure(self, sample: Sample) -> Measurement:
        learned = self.learned
        if learned.training_slope:
            return Measurement(
                statement="There is no estimate, because the reference looks like the model's "
                f"training rows: its calibration slope is {format_value(learned.training_slope)} "
                "where 1 is usual, so use rows that the model has not seen as the reference",
                details={"reference": learned.gini, "training_slope": learned.training_slope},
            )
        column = (sample.probability if learned.on_log_odds else sample.prediction).column
        scores, covariance = sample.distribution(column), learned.fit.covariance
        if not scores.rows:
            raise Undefined("no row has a prediction")
        edges = learned.edges if learned.on_log_odds else None
        expected = partial(_expected, sample, fit=learned.fit, edges=edges)
        overall, before = expected(scores), learned.on_reference
        change = overall.change_from(before, covariance)
        parts = {"(all)": scores}
        if sample.roles.date is not None:
            found = sample.distributions(column, sample.period("quarter"))
            parts = {str(period): part for (period,), part in found.items()} or parts
        rows = [expected(part).estimate(covariance) for part in parts.values()]
        table = {"period": list(parts), "n": [part.total for part in parts.values()]}
        line, rules = {"Estimated Gini": "value"}, (Rule("y", learned.gini, "reference"),)
        # Automatic limits stand for a fall, and the fall is known more precisely than the level.
        judged = [change.map(lambda step: before.value + step)]
        return Measurement(
            value=overall.estimate(covariance),
            verdict=self.policy.verdicts(judged)[0] if self.thresholds == "auto" else None,
            n_rows=scores.rows,
            remarks=[
                f"on the reference Gini was {percent(learned.gini)}",
                f"the shift of the scores changes it by {_points(change.value)} points "
                f"({' to '.join(map(_points, change.bounds(ALPHA)))})",
                "this holds under population shift only, not if the model has decayed",
            ],
            details={"reference": learned.gini, "change": change.value},
            **charted(
                table | evidence_columns(rows), Axis("Gini", PERCENT), connected=line, rules=rules
            ),
        )


def _points(change: float) -> str:
    return f"{round(100 * change, 1) + 0.0:+.1f}"
