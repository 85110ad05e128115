"""How far are the predicted probabilities from the outcomes?"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from skvalid.checks.by_exposure import BY_EXPOSURE, UsesExposure
from skvalid.checks.calibration import pooling
from skvalid.checks.calibration.pooling import CalibrationCheck, correlation_of, pool_table
from skvalid.core import Measurement, ModelCheck, Spec, Thresholds
from skvalid.core.charts import DEFAULT_RATE, category_axis, named_bars
from skvalid.core.measurement import evidence_columns
from skvalid.core.parameters import BinCount
from skvalid.core.reporting import positives_of
from skvalid.core.spec import DISTANCE_SCALE, EXCESS_SCALE, in_presets
from skvalid.data import Sample
from skvalid.measures import errors
from skvalid.measures.exposure import require_shown_classes
from skvalid.results import Axis, Layer, Plot
from skvalid.results.formatting import PERCENT, format_value, percent
from skvalid.stats.disclosure import outwards
from skvalid.stats.intervals import Estimate
from skvalid.stats.rates.binomial import FEW_DEFAULTS, detectable_ratio, rate_estimates
from skvalid.stats.rates.calibration import Pools


def default_rate(sample: Sample) -> float:
    """Give the share of positives among the rows that have a probability."""
    return min(float(sample.calibration_sums().means[0, 0]), 1.0)


def against_constant(title: str, loss: Estimate, constant: float, n_rows: int) -> Measurement:
    """Report a loss beside that of a constant forecast."""
    losses = {"Model": loss.value, "Constant forecast": constant}
    return Measurement(
        value=loss,
        n_rows=n_rows,
        remarks=[f"a constant forecast has {format_value(constant)}"],
        details={"constant_forecast": constant},
        chart=named_bars("Forecast", Axis(title), losses),
    )


def log_loss_of(sample: Sample) -> Measurement:
    """Measure the log loss of two classes."""
    found, rate = errors.LOG_LOSS(sample), default_rate(sample)
    constant = float(special.entr(rate) + special.entr(1 - rate))
    return against_constant("Log loss", found[0], constant, found.rows)


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class Brier(ModelCheck):
    """The Brier score: the mean squared difference between the probability and the outcome.

    ``details["skill"]`` is the relative improvement over a constant forecast of the default rate.

    References
    ----------
    R package rms, documentation of ``val.prob``.
    https://search.r-project.org/CRAN/refmans/rms/html/val.prob.html

    Examples
    --------
    With a default rate of 5%, a constant forecast has a score of 0.05 × 0.95 = 0.0475.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.Brier(target="default", prediction="pd").evaluate(loans)
    >>> print(round(result.value, 3))
    0.041
    """

    spec = Spec(
        title="Brier score",
        formula="Mean of (probability − outcome)²",
        reading="The overall error of the probabilities. It depends on the default rate, so "
        "compare it with the constant forecast and not with other portfolios.",
        direction="lower",
        range=(0, 1),
        response="probability",
        measure=errors.BRIER,
        metric="brier_score",
        percent_details=("skill",),
    )

    def measure(self, sample: Sample) -> Measurement:
        found, rate = errors.BRIER(sample), default_rate(sample)
        constant = rate * (1 - rate)
        skill = 1 - found.value / constant if constant > 1e-15 else math.nan
        how = f"{percent(abs(skill))} {'better' if skill >= 0 else 'worse'}"
        return replace(
            against_constant("Brier score", found[0], constant, found.rows),
            remarks=[] if math.isnan(skill) else [f"that is {how} than a constant forecast"],
            details={"skill": skill, "constant_forecast": constant},
        )


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class ObservedToExpected(CalibrationCheck, UsesExposure):
    """The ratio of observed to expected defaults, minus 1.

    The expected number of defaults is the sum of the PDs. The value shows the size of a calibration
    error, which a p-value does not show. If the mean probability is over three quarters, and the
    model is not about credit, a preset holds the negatives to these limits.

    Examples
    --------
    The loans default 50% more often than their PDs say.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000, miscalibration=0.5)
    >>> result = checks.ObservedToExpected(target="default", prediction="pd").evaluate(loans)
    >>> print(result.light, round(result.value, 1))
    red 0.5
    """

    spec = Spec(
        title="Observed to expected",
        formula="Defaults / Σ PD − 1",
        reading="A value of +20% means that there were 20% more defaults than the model expected. "
        "Below zero, the model is conservative.",
        response="probability",
        measure=errors.EXCESS,
        metric="observed_to_expected",
        percent_details=BY_EXPOSURE,
        **EXCESS_SCALE,
    )
    thresholds: Thresholds = (0.1, 0.25)

    def measure(self, sample: Sample) -> Measurement:
        estimate, whole = errors.EXCESS(sample)[0], pooling.portfolio(sample)
        if round(float(whole.size[0] * whole.pd[0]), 6) < FEW_DEFAULTS:
            sample.notes["detectable_ratio"] = detectable_ratio(whole, correlation_of(sample))
        observed, expected = float(whole.defaults[0]), float(whole.pd[0] * whole.n[0])
        low, high = ([(1 + end) * expected, math.nan] for end in estimate.bounds(0.05))
        bars = Layer("bars", "Defaults", ["Observed", "Expected"], [observed, expected], low, high)
        by_count = Measurement(
            value=estimate,
            n_rows=whole.rows,
            subject="The excess of observed over expected defaults",
            remarks=[
                f"there were {format_value(observed)} against {format_value(expected)} expected"
            ],
            details={"observed": observed, "expected": expected}
            | pooling.weight_of_a_default(sample)
            | self._of_negatives(sample, estimate, whole),
            chart=Plot(category_axis("Count"), Axis("Defaults"), (bars,)),
        )
        return self.beside_count(sample, by_count)

    def _of_negatives(self, sample: Sample, excess: Estimate, whole: Pools) -> dict[str, Any]:
        """Judge the negatives where they are rare, since their errors hardly move the positives."""
        pd, n = float(whole.pd[0]), float(whole.n[0])
        # A segment of high risk has few negatives too, so the whole table decides.
        every = pooling.portfolio(Sample(sample.source.whole, sample.roles))
        if not pooling.has_rare_negatives(float(every.pd[0]), positives_of(sample.roles)):
            return {}
        own = excess.map(lambda gap: gap * pooling.to_negatives(pd))
        if not (alarm := self.policy.alarms([own])[0]).is_alarm:
            return {}
        counts = {"negatives": n - float(whole.defaults[0]), "expected_negatives": n * (1 - pd)}
        return counts | {"negatives_alarm": alarm.value}

    def by_exposure(self, sample: Sample) -> Estimate:
        require_shown_classes(sample)
        return super().by_exposure(sample)


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class CalibrationLine(CalibrationCheck):
    """The calibration slope minus 1.

    The slope comes from a logistic regression of the outcome on the log-odds of the probability.
    ``details`` has the slope and the intercept. The figure is a reliability diagram.

    Parameters
    ----------
    n_bins : int, default 10
        The number of quantile bands in the diagram. The regression uses the individual rows.

    References
    ----------
    R package rms, documentation of ``val.prob``.
    https://search.r-project.org/CRAN/refmans/rms/html/val.prob.html

    Examples
    --------
    These log-odds are twice the true log-odds, so the true slope is 0.5.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000, default_rate=0.3)
    >>> loans["pd"] = loans["pd"] ** 2 / (loans["pd"] ** 2 + (1 - loans["pd"]) ** 2)
    >>> result = checks.CalibrationLine(target="default", prediction="pd").evaluate(loans)
    >>> print(result.light, round(result.details["slope"], 1))
    red 0.5
    """

    requests = "own rows"
    spec = Spec(
        title="Calibration slope − 1",
        formula="Slope − 1 of the logistic recalibration",
        reading="The points should be on the diagonal. A value below zero means that the "
        "probabilities are too extreme. A value above zero means that they vary too little.",
        direction="zero",
        response="probability",
        metric="calibration_slope_error",
    )
    n_bins: BinCount = 10
    thresholds: Thresholds = (0.15, 0.3)

    def measure(self, sample: Sample) -> Measurement:
        fit, pools = pooling.recalibration(sample), pooling.bands(sample, self.n_bins)
        rates = evidence_columns(rate_estimates(pools, pooling.correlation_of(sample)))
        span = np.linspace(*outwards(pools.pd[0], pools.pd[-1]), 50).clip(1e-9, 1 - 1e-9)
        layers = (
            Layer("points", "Observed", pools.public(pools.pd), *rates.values()),
            Layer("line", "Recalibration", span, fit.predict(special.logit(span))),
            Layer("guide", "Perfect calibration", [0, span[-1]], [0, span[-1]]),
        )
        return Measurement(
            value=pooling.slope_error(sample, fit),
            n_rows=pools.rows,
            subject="The calibration slope's gap from 1",
            remarks=[
                f"the slope is {format_value(fit.slope)}"
                f" and the intercept {format_value(fit.intercept)}"
            ],
            table=pool_table(pools, "band"),
            details={"slope": fit.slope, "intercept": fit.intercept},
            chart=Plot(Axis("Predicted", PERCENT), DEFAULT_RATE, layers),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class LogLoss(ModelCheck):
    """The log loss: the mean negative logarithm of the probability of the actual outcome.

    ``details["constant_forecast"]`` is the loss if every row is given the default rate of the
    sample as its probability.

    References
    ----------
    scikit-learn User Guide, "Log loss".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    The model has a lower loss than the constant forecast.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.LogLoss(target="default", prediction="pd").evaluate(loans)
    >>> print(round(result.value, 2), round(result.details["constant_forecast"], 2))
    0.16 0.19
    """

    spec = Spec(
        title="Log loss",
        formula="Mean of −ln(the probability of the actual outcome)",
        reading="The overall error of the probabilities. Confident predictions that are wrong "
        "count most. Compare it with the constant forecast and not with other portfolios.",
        response="probability",
        measure=errors.LOG_LOSS,
        metric="log_loss",
        **DISTANCE_SCALE,
    )

    def measure(self, sample: Sample) -> Measurement:
        return log_loss_of(sample)
