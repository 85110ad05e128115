"""How far are the predicted probabilities from the outcomes?"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from skvalid.checks.by_exposure import BY_EXPOSURE, UsesExposure, amount_sums, held_cells
from skvalid.checks.calibration import pooling
from skvalid.checks.calibration.pooling import CalibrationCheck, pool_table
from skvalid.core import Measurement, ModelCheck, Spec, Thresholds
from skvalid.core.charts import category_axis
from skvalid.core.judged_table import evidence_columns
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.exposure import exposure_of
from skvalid.data.limits import MAX_BINS, require_count
from skvalid.exceptions import Undefined
from skvalid.results import Axis, Layer, Plot
from skvalid.results.formatting import PERCENT, format_value
from skvalid.stats.binomial import rate_estimates
from skvalid.stats.by_exposure import default_excess
from skvalid.stats.disclosure import TOO_FEW, outwards
from skvalid.stats.intervals import Estimate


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
        topic="calibration",
        formula="Mean of (probability − outcome)²",
        reading="The overall error of the probabilities. It depends on the default rate, so "
        "compare it with the constant forecast and not with other portfolios.",
        direction="lower",
        range=(0, 1),
        response="probability",
        metric="brier_score",
        percent_details=("skill",),
    )

    def measure(self, sample: Sample) -> Measurement:
        inputs = (sample.outcome, sample.probability)
        sums = sample.totals(terms.squared_error, terms.first, of=inputs)
        brier, rate = sums.mean_estimates(within=(0, 1))[0], float(sums.means[1, 0])
        constant = rate * (1 - rate)
        skill = 1 - brier.value / constant if constant > 1e-15 else math.nan
        how = f"{format_value(abs(skill), PERCENT)} {'better' if skill >= 0 else 'worse'}"
        bars = Layer("bars", "Brier score", ["Model", "Constant forecast"], [brier.value, constant])
        return Measurement(
            value=brier,
            n_rows=sums.n_rows,
            remarks=[] if math.isnan(skill) else [f"that is {how} than a constant forecast"],
            details={"skill": skill, "constant_forecast": constant},
            chart=Plot(category_axis("Forecast"), Axis("Brier score"), (bars,)),
        )


def _default_variance(xp: Any, y: Any, p: Any, exposure: Any) -> Any:
    return p * (1 - p) * exposure * exposure


def excesses_by_exposure(sample: Sample, *by: ask.Key) -> list[Estimate]:
    """Estimate the exposure that defaulted / Σ PD × exposure − 1 in each group that has any."""
    inputs = sample.outcome, sample.probability
    sums = amount_sums(sample, terms.first, terms.second, of=inputs, by=by)
    if sums.totals[2].sum() <= 0:
        raise Undefined("every probability is zero")
    if not held_cells(sample, inputs, sample.outcome).shown.all():
        raise Undefined(f"it would show the exposure of {TOO_FEW} with one outcome")
    spread = sample.sums(_default_variance, of=(*inputs, exposure_of(sample)), by=by)
    variances = spread.totals[0] * pooling.portfolio(sample).default_weight[0]
    expected, correlation = (
        dict(zip(spread.levels, variances, strict=True)),
        pooling.correlation_of(sample),
    )
    return [
        default_excess(sums.take([group]), expected[level], correlation)
        for group, level in enumerate(sums.levels)
    ]


@dataclass(kw_only=True, eq=False, repr=False)
class ObservedToExpected(CalibrationCheck, UsesExposure):
    """The ratio of observed to expected defaults, minus 1.

    The expected number of defaults is the sum of the PDs. The value shows the size of a calibration
    error, which a p-value does not show.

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
        topic="calibration",
        formula="Defaults / Σ PD − 1",
        reading="A value of +20% means that there were 20% more defaults than the model expected. "
        "Below zero, the model is conservative.",
        direction="zero",
        range=(-1, math.inf),
        unit=PERCENT,
        response="probability",
        metric="observed_to_expected",
        percent_details=BY_EXPOSURE,
    )
    thresholds: Thresholds = (0.1, 0.25)

    def measure(self, sample: Sample) -> Measurement:
        estimate, whole = pooling.observed_to_expected(sample), pooling.portfolio(sample)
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
            | pooling.weight_of_a_default(sample),
            chart=Plot(category_axis("Count"), Axis("Defaults"), (bars,)),
        )
        inputs = sample.outcome, sample.probability
        return self.beside_count(sample, by_count, lambda s: excesses_by_exposure(s)[0], inputs)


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

    spec = Spec(
        title="Calibration slope − 1",
        topic="calibration",
        formula="Slope − 1 of the logistic recalibration",
        reading="The points should be on the diagonal. A value below zero means that the "
        "probabilities are too extreme. A value above zero means that they vary too little.",
        direction="zero",
        response="probability",
        metric="calibration_slope_error",
    )
    n_bins: int = 10
    thresholds: Thresholds = (0.15, 0.3)

    def validate_params(self) -> None:
        require_count("n_bins", self.n_bins, 2, MAX_BINS)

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
            percent=("mean_pd", "default_rate"),
            details={"slope": fit.slope, "intercept": fit.intercept},
            chart=Plot(Axis("Predicted", PERCENT), Axis("Default rate", PERCENT), layers),
        )
