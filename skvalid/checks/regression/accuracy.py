"""How close do predicted numbers come to the actual ones?"""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any, cast

import numpy as np

from skvalid.checks.by_exposure import BY_EXPOSURE, ExposedRegression
from skvalid.core import Measurement, RegressionCheck, Spec, Thresholds, UsesDate
from skvalid.core.charts import named_bars
from skvalid.core.parameters import counting
from skvalid.core.policy import CONCLUSIVE_P, Policy
from skvalid.core.spec import OF_AMOUNTS, given, in_presets
from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.data.engines.memory.source import MemorySource
from skvalid.data.limits import require_count
from skvalid.data.requests import Instant
from skvalid.exceptions import Undefined
from skvalid.measures import errors
from skvalid.measures.base import Measure
from skvalid.results import Axis, Light
from skvalid.results.formatting import PERCENT, format_value, percent
from skvalid.stats.arrays import Floats, ratio
from skvalid.stats.bins.binning import NumericBins
from skvalid.stats.intervals import ALPHA, difference, reaches_up
from skvalid.stats.summaries.distribution import sorted_with_order

# Those of the slope of probabilities.
_SLOPE_LIMITS = (0.15, 0.3)
# Of a bias, in standard deviations of the target.
DEVIATION_LIMITS = (0.25, 0.5)


def _spec(title: str, formula: str, reading: str, metric: str, **rest: Any) -> Spec:
    rest = {"direction": "lower", "range": (0, math.inf), **rest}
    return Spec(
        title=title,
        formula=formula,
        reading=reading,
        response="predict",
        metric=metric,
        **rest,
    )


def _with_means(measurement: Measurement, sample: Sample) -> Measurement:
    actual, predicted = errors.means(sample)
    remark = f"the mean is {format_value(actual)} against {format_value(predicted)} predicted"
    details = {"mean_target": actual, "mean_prediction": predicted}
    return replace(measurement, remarks=[remark], details=details)


def naive_error(history: Floats, season: int) -> float:
    """Give the mean absolute error of repeating the value of ``season`` steps before."""
    require_count("season", season, 1)
    steps = np.abs(history[season:] - history[:-season])
    steps = steps[~np.isnan(steps)]
    if not len(steps):
        raise Undefined(f"the history is too short for season={season}")
    if not steps.any():
        raise Undefined("the history is flat, so the naive forecast has no error")
    return float(steps.mean())


@in_presets(*OF_AMOUNTS)
@dataclass(kw_only=True, eq=False, repr=False)
class MAE(ExposedRegression):
    """The mean absolute error.

    References
    ----------
    scikit-learn User Guide, "Mean absolute error".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_loss_portfolio(2_000)
    >>> result = checks.MAE(target="lgd", prediction="estimate").evaluate(loans)
    >>> print(round(result.value, 2))
    0.16
    """

    spec = _spec(
        "Mean absolute error",
        "Mean of the error's magnitude",
        "The typical size of an error, in the target's unit.",
        "mean_absolute_error",
        measure=errors.MAE,
        registry_ids=("rvc_1_MAE",),
    )


@in_presets(*OF_AMOUNTS)
@dataclass(kw_only=True, eq=False, repr=False)
class RMSE(ExposedRegression):
    """The root mean squared error.

    References
    ----------
    scikit-learn User Guide, "Mean squared error".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_loss_portfolio(2_000)
    >>> result = checks.RMSE(target="lgd", prediction="estimate").evaluate(loans)
    >>> print(round(result.value, 2))
    0.2
    """

    spec = _spec(
        "Root mean squared error",
        "Root of the mean squared error",
        "The size of an error, in the target's unit. Large errors count more than small errors.",
        "root_mean_squared_error",
        measure=errors.RMSE,
        registry_ids=("rvc_2_RMSE",),
    )


@in_presets("regressor")
@dataclass(kw_only=True, eq=False, repr=False)
class MAPE(RegressionCheck):
    """The mean absolute percentage error: the mean of ``|error / target|``.

    Rows whose target is zero are left out, and the result says how many there are.

    References
    ----------
    scikit-learn User Guide, "Mean absolute percentage error".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    The absolute errors are 10%, 20% and 30% of the actual values.

    >>> from skvalid import checks
    >>> sales = {"actual": [100, 200, 400], "forecast": [110, 160, 520]}
    >>> result = checks.MAPE(target="actual", prediction="forecast").evaluate(sales)
    >>> print(round(result.value, 3))
    0.2
    """

    spec = _spec(
        "MAPE",
        "Mean magnitude of error / target, zero targets left out",
        "The typical error as a share of the target. A few targets near zero can make it huge.",
        "mean_absolute_percentage_error",
        measure=errors.MAPE,
        registry_ids=("rvc_3_MAPE",),
        unit=PERCENT,
    )

    def measure(self, sample: Sample) -> Measurement:
        found, total = errors.MAPE(sample), errors.WAPE(sample).value
        # A hundredth of the mean magnitude. Zeros are not in MAPE.
        limit = float(errors.WAPE.sums(sample).means[1, 0]) / 100
        edges = (-limit, False), (0.0, False), (0.0, True), (limit, True)
        key = ask.Binned(sample.actual.column, NumericBins(edges))
        sums = errors.MAPE.sums(sample, by=[key])
        near = np.isin(cast("list[int]", sums.labels), (1, 3))
        caused, share = ratio(sums.totals @ near, sums.totals.sum(axis=1))
        advice, remark = f"so prefer WAPE, which is {percent(total)}", ""
        if caused > 0.5:
            remark = (
                f"targets near zero dominate it: {percent(share)} of the "
                f"targets lie within {format_value(limit)} of zero and cause "
                f"{percent(caused)} of it, {advice}"
            )
        elif found.value > 5 * total:
            remark = f"the smaller targets dominate it, {advice}"
        return Measurement(
            value=found[0],
            n_rows=int(sums.rows @ (sums.totals[1] > 0)),
            remarks=[remark],
            dropped_because="for a zero target or a missing value",
        )


@dataclass(kw_only=True, eq=False, repr=False)
class WeightedMAPE(MAPE):
    """The mean absolute percentage error (``MAPE``), weighted by the required role ``weight``.

    Examples
    --------
    The absolute errors are 10%, 20% and 30% of the actual values, and the last counts twice.

    >>> from skvalid import checks
    >>> sales = {"actual": [100, 200, 400], "forecast": [110, 160, 520], "weight": [1, 1, 2]}
    >>> check = checks.WeightedMAPE(target="actual", prediction="forecast", weight="weight")
    >>> result = check.evaluate(sales)
    >>> print(round(result.value, 3))
    0.225
    """

    spec = replace(
        MAPE.spec,
        title="Weighted MAPE",
        formula="MAPE weighted by `weight`",
        registry_ids=("rvc_6_Weighted_MAPE",),
        needs=("target", "prediction", "weight"),
        metric="weighted_mean_absolute_percentage_error",
    )


@in_presets(*OF_AMOUNTS)
@dataclass(kw_only=True, eq=False, repr=False)
class WAPE(ExposedRegression):
    """The sum of the absolute errors, divided by the sum of the absolute targets.

    Examples
    --------
    The absolute errors add up to 170, and the actual values add up to 700.

    >>> from skvalid import checks
    >>> sales = {"actual": [100, 200, 400], "forecast": [110, 160, 520]}
    >>> result = checks.WAPE(target="actual", prediction="forecast").evaluate(sales)
    >>> print(round(result.value, 3))
    0.243
    """

    spec = _spec(
        "WAPE",
        "Sum of the errors' magnitudes over the sum of the targets'",
        "The total error as a share of the total target. Small targets do not distort it.",
        "weighted_absolute_percentage_error",
        measure=errors.WAPE,
        registry_ids=("rvc_5_WAPE",),
        unit=PERCENT,
        percent_details=BY_EXPOSURE,
    )


@in_presets("regressor", when=given("date"))
@dataclass(kw_only=True, eq=False, repr=False)
class MASE(RegressionCheck, UsesDate):
    """The mean absolute scaled error: the model's MAE divided by the MAE of a naive forecast.

    If the check is fitted, the naive forecast is made on the reference. Otherwise it is made on the
    sample itself. It takes the rows in the order of ``date`` if there is one, and it uses no
    weights. The light is grey if the history of the target is constant.

    Parameters
    ----------
    season : int, default 1
        The naive forecast repeats the value from this many rows earlier.

    References
    ----------
    R package Metrics, documentation of ``mase``. https://rdrr.io/cran/Metrics/man/mase.html

    Examples
    --------
    The model's error is always 5. Repeating the previous value always gives an error of 20.

    >>> from skvalid import checks
    >>> sales = {"actual": [100, 120, 140, 120], "forecast": [105, 115, 135, 125]}
    >>> result = checks.MASE(target="actual", prediction="forecast").evaluate(sales)
    >>> print(round(result.value, 2))
    0.25
    """

    spec = _spec(
        "MASE",
        "MAE over that of the naive forecast at lag `season`",
        "Below 1, the model is more accurate than repeating an earlier value. Use it only for a "
        "time series.",
        "mean_absolute_scaled_error",
        registry_ids=("rvc_4_MASE",),
        reference="optional",
        reference_needs=("target",),
    )
    season: Annotated[int, counting(1)] = 1

    def is_relevant(self, sample: Sample) -> bool:
        """Tell whether the rows are one series, in which each has a date of its own."""
        if sample.roles.date is None or not isinstance(sample.source, MemorySource):
            return False
        return (
            sample.summary(ask.Frequent(sample.column_of("date"))).n_levels == sample.source.n_rows
        )

    def learn(self, sample: Sample) -> float:
        if sample.roles.date is None:
            return naive_error(sample.series(sample.actual)[0], self.season)
        date = Instant(sample.column_of("date"), sample.roles.date_format)
        history, instants = sample.series(sample.actual, date)
        order = sorted_with_order(instants, stable=True)[1]
        return naive_error(history[order], self.season)

    def measure(self, sample: Sample) -> Measurement:
        naive, mae = self.learned or self.learn(sample), errors.MAE(sample)
        return Measurement(
            value=mae[0].map(lambda error: error / naive),
            n_rows=mae.rows,
            remarks=(["the naive forecast's error takes no weights"] if sample.weight else []),
            details={"mae": mae.value, "naive_mae": naive},
        )


@dataclass(kw_only=True, eq=False, repr=False)
class AverageBias(RegressionCheck):
    """The mean absolute difference between the target and the mean prediction.

    This is the definition of the test registry. It is not zero for a perfect model, so prefer
    ``MeanError``. ``details["bias"]`` is the mean error with its sign.

    Examples
    --------
    The forecast is perfect, but the targets are 30, 0 and 30 away from its mean.

    >>> from skvalid import checks
    >>> sales = {"actual": [70, 100, 130], "forecast": [70, 100, 130]}
    >>> result = checks.AverageBias(target="actual", prediction="forecast").evaluate(sales)
    >>> print(round(result.value, 1))
    20.0
    """

    spec = _spec(
        "Average bias",
        "Mean magnitude of target − mean(prediction)",
        "How far the targets are from the mean prediction. Even a perfect model does not reach "
        "zero.",
        "average_bias",
        measure=errors.AVERAGE_BIAS,
        registry_ids=("rvc_7_Average_Bias",),
    )

    def measure(self, sample: Sample) -> Measurement:
        return replace(super().measure(sample), details={"bias": errors.MEAN_ERROR(sample).value})


@in_presets(*OF_AMOUNTS)
@dataclass(kw_only=True, eq=False, repr=False)
class MeanError(ExposedRegression):
    """The mean of target − prediction.

    Examples
    --------
    The mean LGD is about 0.42, and the estimates are a fifth too low.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_loss_portfolio(2_000, bias=0.25)
    >>> result = checks.MeanError(target="lgd", prediction="estimate").evaluate(loans)
    >>> print(round(result.value, 2))
    0.09
    """

    spec = _spec(
        "Mean error",
        "Mean of target − prediction",
        "Above zero, the predictions are too low on average. Below zero, they are too high.",
        "mean_error",
        measure=errors.MEAN_ERROR,
        direction="zero",
        range=(-math.inf, math.inf),
    )

    def by_count(self, sample: Sample) -> Measurement:
        return _with_means(super().by_count(sample), sample)


@in_presets(*OF_AMOUNTS)
@dataclass(kw_only=True, eq=False, repr=False)
class R2(ExposedRegression):
    """The coefficient of determination, R².

    References
    ----------
    scikit-learn User Guide, "R² score, the coefficient of determination".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_loss_portfolio(2_000)
    >>> result = checks.R2(target="lgd", prediction="estimate").evaluate(loans)
    >>> print(round(result.value, 2))
    0.51
    """

    spec = _spec(
        "R²",
        "1 − Σ error² / Σ (target − its mean)²",
        "The share of the target's variance that the model explains. At 0, the model is no better "
        "than predicting the mean.",
        "r2_score",
        measure=errors.R2,
        registry_ids=("rvc_8_R_Squared_Score",),
        direction="higher",
        range=(-math.inf, 1),
    )


@in_presets(*OF_AMOUNTS)
@dataclass(kw_only=True, eq=False, repr=False)
class RelativeBias(ExposedRegression):
    """The mean of target − prediction, divided by the mean absolute prediction.

    It is positive if the predictions are too low. If every prediction is zero, the mean absolute
    target is the divisor. ``details`` has ``mean_target`` and ``mean_prediction``. It has
    ``wrong_slope`` if the slope of the target on the prediction is really 15% or more from 1.
    With a heavy tail, a flat slope also needs a bias that really falls with the prediction. A
    target such as a logarithm or a temperature has no natural zero, so a large bias can be a small
    share of it. ``details`` then has ``bias_in_deviations``, if the bias is really a quarter or
    more of the target's standard deviation.

    Examples
    --------
    The realised LGDs are 20% higher than the estimates, on average.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_loss_portfolio(2_000, bias=0.2)
    >>> result = checks.RelativeBias(target="lgd", prediction="estimate").evaluate(loans)
    >>> print(result.light, round(result.value, 1))
    yellow 0.2
    """

    spec = Spec(
        title="Relative bias",
        formula="Mean of target − prediction, over the mean magnitude of the prediction",
        reading="If the actual mean is above the predicted one, the predictions are too low, and "
        "the bias is above zero.",
        direction="zero",
        unit=PERCENT,
        response="predict",
        measure=errors.RELATIVE_BIAS,
        metric="relative_bias",
        percent_details=BY_EXPOSURE,
    )
    thresholds: Thresholds = (0.1, 0.25)

    def by_count(self, sample: Sample) -> Measurement:
        means = dict(zip(("Actual", "Predicted"), errors.means(sample), strict=True))
        chart = named_bars("Amount", Axis("Mean"), means)
        found, slope = _with_means(super().by_count(sample), sample), errors.slope_error(sample)
        is_off = Policy("zero", _SLOPE_LIMITS).alarms([slope])[0].is_alarm
        is_off = is_off and not (slope.value < 0 and _may_be_the_tail(sample))
        details = {**found.details, **({"wrong_slope": 1 + slope.value} if is_off else {})}
        return replace(found, chart=chart, details=details | self._against_spread(sample))

    def _against_spread(self, sample: Sample) -> dict[str, float]:
        bias, (actual, predicted) = errors.RELATIVE_BIAS(sample)[0], errors.means(sample)
        if self.policy.light(bias.value) != Light.GREEN or not self.policy.differs(bias, ALPHA):
            return {}
        if not (deviation := errors.DEVIATION(sample).value) > 1e-9 * abs(actual):
            return {}
        gap = bias.map(lambda share: share / bias.value * (actual - predicted) / deviation)
        is_large = Policy("zero", DEVIATION_LIMITS).alarms([gap])[0].is_alarm
        return {"bias_in_deviations": gap.value} if is_large else {}


def _may_be_the_tail(sample: Sample) -> bool:
    """Tell whether a heavy tail may explain a flat slope, since the bias does not bear it out.

    The slope rests on the few largest predictions, which often lack their rare large outcomes.
    """
    column = sample.forecast.column
    if sample.summary(ask.Extent(column))[0] < 0:
        return False
    key = ask.Binned(column, NumericBins(((float(f"{errors.means(sample)[1]:.12g}"), True),)))
    halves = list(errors.RELATIVE_BIAS(sample, [key]))
    is_heavy = any(reaches_up(one.value, one.bounds(ALPHA)) for one in halves)
    return is_heavy and difference(halves[0], halves[-1]).bounds(2 * CONCLUSIVE_P)[0] <= 0


@dataclass(kw_only=True, eq=False, repr=False)
class Deviance(RegressionCheck):
    """The mean Poisson, Gamma or Tweedie deviance, for counts and skewed amounts.

    For a count over unequal times, such as claims per policy, pass the count per unit of time as
    the target and the time as ``weight``.

    Parameters
    ----------
    power : float, default 1
        1 is Poisson, 2 is Gamma, and a value between them suits amounts with many zeros. 0 gives
        the mean squared error.

    Examples
    --------
    >>> from skvalid import checks
    >>> claims = {"count": [0, 1, 2, 0], "expected": [0.5, 1.0, 1.0, 0.5]}
    >>> result = checks.Deviance(target="count", prediction="expected").evaluate(claims)
    >>> round(result.value, 3)
    0.693
    """

    spec = _spec(
        "Deviance",
        "Mean of Tweedie's unit deviance at `power`",
        "The error of a model of counts or skewed amounts. Compare it with other models of the "
        "same rows.",
        "deviance",
    )

    power: float = 1.0

    def validate_params(self) -> None:
        errors.deviance(self.power)

    @property
    def measured(self) -> Measure:
        return errors.deviance(self.power)
