"""Logistic recalibration, fitted on the two classes' sorted scores.

This is a binomial GLM. It is written out because statsmodels' needs the rows, and many times the
time on a million of them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from skvalid.exceptions import Undefined
from skvalid.stats.arrays import Floats
from skvalid.stats.intervals import Interval
from skvalid.stats.summaries.distribution import Distribution
from skvalid.storable import storable

# The probabilities that stand in for 0 and 1, which have no log-odds.
EDGES = (1e-9, 1 - 1e-9)


def edges_of(parts: Iterable[Distribution]) -> Interval:
    """Place 0 and 1 halfway to their neighbours. Further out, they would decide a fit alone."""
    values = [part.values for part in parts if part.rows]
    inner = [one[np.searchsorted(one, 0, "right") : np.searchsorted(one, 1)] for one in values]
    if not (ends := [one[end] for one in inner if len(one) for end in (0, -1)]):
        return EDGES
    low = min(ends) / 2 if any(one[0] <= 0 for one in values) else 0.0
    high = (1 + max(ends)) / 2 if any(one[-1] >= 1 for one in values) else 1.0
    return max(float(f"{low:.2g}"), EDGES[0]), min(1 - float(f"{1 - high:.2g}"), EDGES[1])


def log_odds(probabilities: Distribution, edges: Interval) -> Distribution:
    """Carry a distribution of probabilities over to log-odds."""
    values = special.logit(probabilities.values.clip(*edges))
    return Distribution(values, probabilities.rows, probabilities.weights, probabilities.squares)


def logit_term(xp: Any, probability: Any, edges: Interval) -> Any:
    """Write ``log_odds`` within a term."""
    low, high = edges
    p = xp.where(probability < low, low, xp.where(probability > high, high, probability))
    return xp.log(p / (1 - p))


@storable("logistic_fit")
@dataclass(frozen=True, eq=False)
class LogisticFit:
    """Log-odds that are linear in the score, with a change of slope at each knot.

    The score is measured from ``centre``, which keeps the fit well conditioned.
    """

    centre: float
    knots: tuple[float, ...]
    coefficients: Floats
    covariance: Floats

    @classmethod
    def of(
        cls, negatives: Distribution, positives: Distribution, knots: Sequence[float] = ()
    ) -> "LogisticFit":
        """Maximise the likelihood by Newton's method."""
        if not (negatives.rows and positives.rows):
            raise Undefined("the rows with an outcome and a prediction do not hold both classes")
        if (
            negatives.values[-1] <= positives.values[0]
            or positives.values[-1] <= negatives.values[0]
        ):
            raise Undefined("the predictions are constant or separate the classes completely")
        centre = float(positives.quantiles([0.5])[0])
        parts = [(_design(part.values, centre, knots), part) for part in (negatives, positives)]
        coefficients: Floats = np.zeros(2 + len(knots))
        coefficients[0] = np.log(positives.total / negatives.total)
        step: Floats = np.zeros_like(coefficients)
        previous = np.inf
        for _ in range(100):
            gradient, information = _derivatives(parts, coefficients + step)
            # The likelihood is concave: a step whose end slopes steeply back has overshot.
            if -gradient @ step > previous:
                step, previous = step / 2, previous / 2
                continue
            coefficients += step
            if np.linalg.cond(information) > 1e15:
                break
            step = np.asarray(np.linalg.solve(information, gradient), dtype=float)
            previous = float(gradient @ step)
            if np.abs(step).max() < 1e-7:
                covariance = _covariance(parts, coefficients, information)
                return cls(centre, tuple(knots), coefficients + step, covariance)
        raise Undefined("the logistic recalibration does not converge")

    @property
    def slope(self) -> float:
        """The slope below the first knot."""
        return float(self.coefficients[1])

    @property
    def intercept(self) -> float:
        """The log-odds at a score of zero, without knots."""
        return float(self.coefficients[0]) - self.slope * self.centre

    def design(self, scores: Floats) -> Floats:
        """Give a row of regressors for each coefficient."""
        return _design(scores, self.centre, self.knots)

    def predict(self, scores: Floats) -> Floats:
        """Give the probability of the positive class."""
        return special.expit(self.coefficients @ self.design(scores))


@dataclass(frozen=True)
class SlopeInfluence:
    """A term of the outcome and the probability, in proportion to a row's influence on the slope.

    ``middle`` is the log-odds at which a row moves the intercept alone.
    """

    intercept: float
    slope: float
    middle: float
    edges: Interval

    @classmethod
    def of(
        cls, fit: LogisticFit, classes: Sequence[Distribution], edges: Interval
    ) -> "SlopeInfluence":
        """Take a fit without knots, and the log-odds that it was fitted on."""
        parts = [(_design(part.values, fit.centre, ()), part) for part in classes]
        information = _derivatives(parts, fit.coefficients)[1]
        middle = fit.centre + float(information[0, 1] / information[0, 0])
        return cls(fit.intercept, fit.slope, middle, edges)

    def __call__(self, xp: Any, outcome: Any, probability: Any) -> Any:
        """Evaluate the term."""
        x = logit_term(xp, probability, self.edges)
        against = -self.intercept - self.slope * x
        # Some engines refuse a number that overflows.
        fitted = 1 / (1 + xp.exp(xp.where(against > 500, 500.0, against)))
        return (outcome - fitted) * (x - self.middle)


def _design(scores: Floats, centre: float, knots: Sequence[float]) -> Floats:
    return np.array([np.ones(len(scores)), scores - centre, *((scores - k).clip(0) for k in knots)])


def _derivatives(parts: list[tuple[Floats, Distribution]], at: Floats) -> tuple[Floats, Floats]:
    gradient, information = np.zeros(len(at)), np.zeros((len(at), len(at)))
    for outcome, (design, part) in enumerate(parts):
        fitted = special.expit(at @ design)
        residuals, curvature = outcome - fitted, fitted * (1 - fitted)
        if part.weights is not None:
            residuals, curvature = residuals * part.weights, curvature * part.weights
        gradient += design @ residuals
        information += (design * curvature) @ design.T
    return gradient, information


def _covariance(
    parts: list[tuple[Floats, Distribution]], at: Floats, information: Floats
) -> Floats:
    # A sandwich whatever the weights: it also holds where the true curve is not this line.
    filling = np.zeros_like(information)
    for outcome, (design, part) in enumerate(parts):
        spread = (outcome - special.expit(at @ design)) ** 2
        squares = part.weights if part.squares is None else part.squares
        filling += (design * (spread if squares is None else spread * squares)) @ design.T
    inverse = np.linalg.inv(information)
    return np.asarray(inverse @ filling @ inverse)
