"""The errors of predicted amounts and of predicted probabilities. Each formula stands here once."""

import math
import sys
from dataclasses import dataclass, replace
from typing import Any, cast

from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.limits import require_between
from skvalid.exceptions import InputError, Undefined
from skvalid.measures.base import Estimates
from skvalid.measures.means import (
    POSITIVE,
    PROBABILITIES,
    Distance,
    Mean,
    Ratio,
    logarithmic,
    rate,
    skewed,
)
from skvalid.stats.intervals import Estimate

# As in scikit-learn, so that one outcome that was called impossible leaves the mean finite.
_LEAST_CHANCE = sys.float_info.epsilon


def error(xp: Any, actual: Any, predicted: Any) -> Any:
    """Subtract the prediction."""
    return actual - predicted


def absolute_error(xp: Any, actual: Any, predicted: Any) -> Any:
    """Take the error's magnitude."""
    return xp.abs(actual - predicted)


def relative_error(xp: Any, actual: Any, predicted: Any) -> Any:
    """Take the magnitude of error / target, or zero for a target of zero."""
    return xp.where(
        actual == 0, 0.0, xp.abs((actual - predicted) / xp.where(actual == 0, 1.0, actual))
    )


def _is_not_zero(xp: Any, actual: Any, predicted: Any) -> Any:
    return xp.where(actual == 0, 0.0, 1.0)


def predicted_magnitude(xp: Any, actual: Any, predicted: Any) -> Any:
    """Take the prediction's magnitude."""
    return xp.abs(predicted)


def surprise(xp: Any, outcome: Any, probability: Any) -> Any:
    """Take minus the logarithm of the chance that the actual outcome was given."""
    chance = xp.where(outcome == 1, probability, 1 - probability)
    at_most_one = xp.where(chance > 1, 1.0, chance)
    return 0.0 - xp.log(xp.where(chance < _LEAST_CHANCE, _LEAST_CHANCE, at_most_one))


@dataclass(frozen=True)
class _OverPredictions(Ratio):
    """A ratio to the predictions' magnitude, or to the targets' if every prediction is zero."""

    def terms_on(self, sample: Sample) -> list[ask.Term]:
        is_zero = not self.sums(sample, [self.top, self.bottom]).totals[1].any()
        return [self.top, Distance() if is_zero else self.bottom]


MEAN_ERROR = Mean(error, family=skewed)
MAE = Mean(absolute_error, within=POSITIVE, family=skewed)
RMSE = Mean(terms.squared_error, within=POSITIVE, family=skewed) ** 0.5
MAPE = Ratio(
    relative_error,
    _is_not_zero,
    within=POSITIVE,
    family=skewed,
    undefined="no row has a prediction and a target other than zero",
)
WAPE = Ratio(absolute_error, Distance(), within=POSITIVE, undefined="every target is zero")
AVERAGE_BIAS = Mean(Distance(around=terms.second), within=POSITIVE)
RELATIVE_BIAS = _OverPredictions(
    error, predicted_magnitude, family=skewed, undefined="every target and every prediction is zero"
)
DEVIATION = Mean(Distance(2, around=terms.first)) ** 0.5
R2 = 1 - Ratio(
    terms.squared_error,
    Distance(2, around=terms.first),
    within=POSITIVE,
    family=logarithmic,
    undefined="the target is constant",
)
SHORTFALL = Ratio(error, terms.second, undefined="the estimated loss is not above zero").weighted()

BRIER = Mean(terms.squared_error, of=PROBABILITIES, within=(0, 1))
BRIER_SKILL = replace(R2, of=PROBABILITIES)
LOG_LOSS = Mean(surprise, of=PROBABILITIES, within=POSITIVE)
EXCESS = (
    Ratio(
        terms.first,
        terms.second,
        of=PROBABILITIES,
        family=rate,
        undefined="every probability is zero",
    )
    - 1
)


def means(sample: Sample) -> tuple[float, float]:
    """Give the mean target and the mean prediction."""
    actual, predicted = MEAN_ERROR.sums(sample, [terms.first, terms.second]).means[:, 0].tolist()
    return actual, predicted


@dataclass(frozen=True)
class UnitDeviance:
    """A term: Tweedie's deviance of one row, from its prediction or from a constant ``mean``."""

    power: float
    mean: float | None = None

    def __call__(self, xp: Any, actual: Any, predicted: Any) -> Any:
        """Evaluate the term."""
        power, mean = self.power, predicted if self.mean is None else self.mean
        if power == 0:
            return (actual - mean) ** 2
        if power == 1:
            return 2 * (actual * xp.log(xp.where(actual > 0, actual / mean, 1.0)) - actual + mean)
        if power == 2:
            return 2 * (xp.log(mean / actual) + actual / mean - 1)
        own = actual ** (2 - power) / ((1 - power) * (2 - power))
        return 2 * (
            own - actual * mean ** (1 - power) / (1 - power) + mean ** (2 - power) / (2 - power)
        )


@dataclass(frozen=True)
class _Deviance(Mean):
    """A mean deviance, which refuses values outside its distribution."""

    def applied(self, sample: Sample, by: tuple[ask.Key, ...]) -> Estimates:
        power = cast("UnitDeviance", self.top).power
        actual, predicted = (sample.summary(ask.Extent(n.column))[0] for n in self.inputs(sample))
        if power and (predicted <= 0 or actual < 0 or (actual == 0 and power >= 2)):
            targets = "above zero" if power >= 2 else "of zero or more"
            raise InputError(
                f"Deviance of power {power:g} needs predictions above zero and targets {targets}."
            )
        return super().applied(sample, by)


def deviance(power: float) -> Mean:
    """Make the measure of Tweedie's mean deviance."""
    if power != 0:
        require_between("power, unless it is 0,", power, 1, math.inf, ends="[)")
    return _Deviance(UnitDeviance(power), within=POSITIVE, family=skewed)


def deviance_skill(sample: Sample) -> Ratio:
    """Make the measure of the share of the mean's Poisson deviance that a model removes."""
    naive = UnitDeviance(1, float(f"{means(sample)[0]:.12g}") or 1.0)
    return 1 - Ratio(UnitDeviance(1), naive, within=POSITIVE, family=logarithmic)


@dataclass(frozen=True)
class _Spread:
    """A term: the prediction's distance from its mean, times itself or times the error."""

    centre: float
    by_error: bool

    def __call__(self, xp: Any, actual: Any, predicted: Any) -> Any:
        distance = predicted - self.centre
        return distance * (actual - predicted if self.by_error else distance)


def slope_error(sample: Sample) -> Estimate:
    """Estimate the slope of the target on the prediction, less 1. A constant one has none."""
    low, high = sample.summary(ask.Extent(sample.forecast.column))
    centre = float(f"{means(sample)[1]:.12g}")
    try:
        slope = Ratio(_Spread(centre, True), _Spread(centre, False), family=skewed)
        return slope(sample)[0] if low < high else Estimate(math.nan)
    except Undefined:
        return Estimate(math.nan)
