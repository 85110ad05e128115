"""The errors of predicted amounts and of predicted probabilities. Each formula stands here once."""

import math
import sys
from dataclasses import dataclass, replace
from typing import Any

from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.measures.means import PROBABILITIES, Distance, Mean, Ratio, logarithmic, rate, skewed

_POSITIVE = (0.0, math.inf)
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


MEAN_ERROR = Mean(error)
MAE = Mean(absolute_error, within=_POSITIVE)
RMSE = Mean(terms.squared_error, within=_POSITIVE) ** 0.5
MAPE = Ratio(
    relative_error,
    _is_not_zero,
    within=_POSITIVE,
    undefined="no row has a prediction and a target other than zero",
)
WAPE = Ratio(absolute_error, Distance(), within=_POSITIVE, undefined="every target is zero")
AVERAGE_BIAS = Mean(Distance(around=terms.second), within=_POSITIVE)
RELATIVE_BIAS = _OverPredictions(
    error, predicted_magnitude, family=skewed, undefined="every target and every prediction is zero"
)
R2 = 1 - Ratio(
    terms.squared_error,
    Distance(2, around=terms.first),
    within=_POSITIVE,
    family=logarithmic,
    undefined="the target is constant",
)
SHORTFALL = Ratio(error, terms.second, undefined="the estimated loss is not above zero").weighted()

BRIER = Mean(terms.squared_error, of=PROBABILITIES, within=(0, 1))
BRIER_SKILL = replace(R2, of=PROBABILITIES)
LOG_LOSS = Mean(surprise, of=PROBABILITIES, within=_POSITIVE)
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
