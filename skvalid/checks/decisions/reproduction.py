"""Do a model's coefficients give the predictions that are in the table?"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from skvalid.data.linear_models import LinearModel
from skvalid.results.formatting import format_value, percent
from skvalid.stats.arrays import Floats
from skvalid.stats.refit import Rows

_MOST_DECIMALS = 8
# What single precision can lose of a probability.
_FLOOR = 1e-7


@dataclass(frozen=True)
class Reproduction:
    """The share of the rows whose prediction is not the model's, and the largest gap."""

    share: float
    largest_gap: float
    proviso: str = ""

    @classmethod
    def of(cls, model: LinearModel, rows: Rows, tolerance: float, *, safer: bool) -> "Reproduction":
        """Compare with the rows' response, allowing for the decimals that it was rounded to."""
        terms, predictions, intercept = rows.terms, rows.response, model.intercept or 0.0
        unknown, step = math.isnan(intercept), _step(predictions)
        total = terms @ model.coefficients + (0.0 if unknown else intercept)
        proviso = ", up to an intercept" if unknown else ""
        if model.link == "identity":
            ours = total + np.median(predictions - total) if unknown else total
            allowed = tolerance * float(np.std(predictions)) + step / 2 + _FLOOR * np.abs(ours)
        elif safer or predictions.min() < 0 or predictions.max() > 1:
            centred = total - total.mean()
            slope = centred @ predictions / ((centred @ centred) or 1)
            # A score that runs the wrong way is no scaling of the model.
            slope = min(slope, 0) if safer else max(slope, 0)
            ours, proviso = predictions.mean() + slope * centred, ", up to a scaling into points"
            # A scorecard rounds the points of each term, and its base points.
            allowed = np.full(len(ours), tolerance * abs(slope) + step * (terms.shape[1] + 1) / 2)
        else:
            inner = (predictions > 0) & (predictions < 1)
            if unknown and inner.any():
                total = total + np.median(special.logit(predictions[inner]) - total[inner])
            ours = special.expit(total)
            # A column of zeros and ones is no rounded probability.
            allowed = tolerance * ours * (1 - ours) + min(step, 0.01) / 2 + _FLOOR
        gaps = np.abs(ours - predictions)
        share = float(np.average(gaps > allowed, weights=rows.weights))
        return cls(share, float(gaps.max()), proviso)

    def clause(self, column: object) -> str:
        """Describe the finding, in words that follow an article."""
        if not self.share:
            return f"coefficients reproduce {column}{self.proviso}"
        return (
            f"coefficients do not reproduce {column} in {percent(self.share)} of "
            f"the rows, where it differs by up to {format_value(self.largest_gap)}"
        )


def _step(values: Floats) -> float:
    """Find the unit that values were rounded to, or zero."""
    for decimals in range(_MOST_DECIMALS + 1):
        if np.allclose(values, values.round(decimals), rtol=_FLOOR, atol=0):
            return 10.0**-decimals
    return 0.0
