"""The Gini that a calibration curve implies for some scores, and its sampling error."""

from dataclasses import dataclass

import numpy as np

from skvalid.stats.arrays import Floats
from skvalid.stats.intervals import Estimate, normal
from skvalid.stats.rates.logistic import LogisticFit
from skvalid.stats.summaries.distribution import Distribution
from skvalid.storable import storable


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
        starts = scores.run_starts()
        values, fences = scores.values[starts], np.append(starts, len(scores.values))
        weights, squares = (
            np.diff(before(fences)) for before in (scores.weight_before, scores.squares_before)
        )
        chance = curve.predict(values).clip(1e-12, 1 - 1e-12)
        bads, goods = weights * chance, weights * (1 - chance)
        outranks = (goods.cumsum() - goods / 2) / goods.sum()
        outranked_by = 1 - (bads.cumsum() - bads / 2) / bads.sum()
        auc = float(bads @ outranks / bads.sum())
        as_bad, as_good = 2 * (outranks - auc) / bads.sum(), 2 * (outranked_by - auc) / goods.sum()
        influence = chance * as_bad + (1 - chance) * as_good
        gradient = curve.design(values) @ (bads * (1 - chance) * (as_bad - as_good))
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
