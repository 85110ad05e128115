"""Logistic recalibration, fitted on the two classes' sorted scores.

This is a binomial GLM. It is written out because statsmodels' needs the rows, and many times the
time on a million of them.
"""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from skvalid.exceptions import Undefined
from skvalid.stats.arrays import Floats, blocks
from skvalid.stats.intervals import Interval
from skvalid.stats.summaries.distribution import Distribution
from skvalid.storable import storable

# The probabilities that stand in for 0 and 1, which have no log-odds.
EDGES = (1e-9, 1 - 1e-9)
# Above so many scores, a fit on fewer of them gives Newton's method its start.
_MANY_SCORES, _THINNED_SCORES = 50_000, 5_000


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
        flat = np.append(np.log(positives.total / negatives.total), np.zeros(1 + len(knots)))
        start, classes = cls(centre, tuple(knots), flat, np.empty(0)), (negatives, positives)
        if len(negatives.values) + len(positives.values) > _MANY_SCORES:
            # The fewer scores may separate the classes, and then give no start or a useless one.
            with contextlib.suppress(Undefined):
                return start._maximised([*map(_thinned, classes)])._maximised(classes)
        return start._maximised(classes)

    def _maximised(self, classes: Sequence[Distribution]) -> "LogisticFit":
        at, step, previous = self.coefficients, np.zeros_like(self.coefficients), np.inf
        for _ in range(100):
            trial = replace(self, coefficients=at + step)
            gradient, information, scatter = trial.derivatives(classes)
            # The likelihood is concave: a step whose end slopes steeply back has overshot.
            if -gradient @ step > previous:
                step, previous = step / 2, previous / 2
                continue
            at = trial.coefficients
            if np.linalg.cond(information) > 1e15:
                break
            step = np.asarray(np.linalg.solve(information, gradient), dtype=float)
            previous = float(gradient @ step)
            if np.abs(step).max() < 1e-7:
                # A sandwich also holds where the true curve is not this line.
                inverse = np.linalg.inv(information)
                return replace(self, coefficients=at + step, covariance=inverse @ scatter @ inverse)
        raise Undefined("the logistic recalibration does not converge")

    def derivatives(self, classes: Sequence[Distribution]) -> tuple[Floats, Floats, Floats]:
        """Give the likelihood's gradient, its information, and the scatter of the gradient."""
        count = len(self.coefficients)
        gradient, (information, scatter) = np.zeros(count), np.zeros((2, count, count))
        for outcome, whole in enumerate(classes):
            for part in (whole.slice(rows.start, rows.stop) for rows in blocks(len(whole.values))):
                design, fitted = self.design(part.values), self.predict(part.values)
                residuals = outcome - fitted
                weighted = design if part.weights is None else design * part.weights
                squared = weighted if part.squares is None else design * part.squares
                gradient += weighted @ residuals
                information += np.inner(weighted * (fitted * (1 - fitted)), design)
                scatter += np.inner(squared * (residuals * residuals), design)
        return gradient, information, scatter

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
        bends = ((scores - knot).clip(0) for knot in self.knots)
        return np.array([np.ones(len(scores)), scores - self.centre, *bends])

    def predict(self, scores: Floats) -> Floats:
        """Give the probability of the positive class."""
        against = (self.centre - scores) * self.slope - self.coefficients[0]
        for knot, change in zip(self.knots, self.coefficients[2:], strict=True):
            against -= change * (scores - knot).clip(0)
        # NumPy's exponential is several times quicker than SciPy's ``expit``.
        with np.errstate(over="ignore"):
            return np.asarray(1 / (1 + np.exp(against, out=against)))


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
        information = fit.derivatives(classes)[1]
        middle = fit.centre + float(information[0, 1] / information[0, 0])
        return cls(fit.intercept, fit.slope, middle, edges)

    def __call__(self, xp: Any, outcome: Any, probability: Any) -> Any:
        """Evaluate the term."""
        x = logit_term(xp, probability, self.edges)
        against = -self.intercept - self.slope * x
        # Some engines refuse a number that overflows.
        fitted = 1 / (1 + xp.exp(xp.where(against > 500, 500.0, against)))
        return (outcome - fitted) * (x - self.middle)


def _thinned(part: Distribution) -> Distribution:
    """Let the middle score of each short run carry the weight of the run."""
    starts = np.arange(0, len(part.values), max(len(part.values) // _THINNED_SCORES, 1))
    fences = np.append(starts, len(part.values))
    middles = part.values[(starts + fences[1:]) // 2]
    return Distribution(middles, part.rows, part.between(fences)[0])
