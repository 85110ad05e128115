"""The PD that a score in points stands for, from one curve for all groups."""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.exceptions import Undefined
from skvalid.stats.intervals import Interval
from skvalid.stats.rates.logistic import LogisticFit, edges_of, log_odds, logit_term

# From so many rows of the rarer outcome on, the curve bends at these quantiles of their scores.
_BENDS = {
    500: (0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99),
    100: (0.05, 0.25, 0.5, 0.75, 0.95),
    20: (0.25, 0.5, 0.75),
}


def _rounded(value: float) -> float:
    """Keep a request the same whatever order an engine sums in."""
    return float(f"{value:.11g}")


@dataclass(frozen=True)
class Chance:
    """A term of the outcome and a score: the PD, whose log-odds are a line with bends.

    Parameters
    ----------
    intercept, slope : float
        Of the line below the first bend.
    bends : tuple
        Each is a place, and the change of the slope there.
    on_log_odds : bool
        Whether the line runs over the score's own log-odds, as for a score from 0 to 1.
    """

    intercept: float
    slope: float
    bends: tuple[tuple[float, float], ...]
    edges: Interval | None

    @classmethod
    def of(cls, sample: Sample) -> "Chance":
        """Fit one curve to all groups, so that the same score is the same PD in each."""
        low, high = sample.summary(ask.Extent(sample.prediction.column))
        edges = edges_of(sample.classes()) if low >= 0 and high <= 1 else None
        goods, bads = (log_odds(part, edges) if edges else part for part in sample.classes())
        fit = LogisticFit.of(goods, bads)
        size, rarer = round(min(goods.size, bads.size), 6), min(bads, goods, key=lambda c: c.total)
        ends = max(goods.values[0], bads.values[0]), min(goods.values[-1], bads.values[-1])
        for shares in (shares for least, shares in _BENDS.items() if size >= least):
            knots = [k for k in np.unique(rarer.quantiles(shares)) if ends[0] < k < ends[1]]
            # A score with few values leaves some bends undetermined, and then fewer must do.
            with contextlib.suppress(Undefined):
                fit = LogisticFit.of(goods, bads, knots)
                break
        bends = zip(map(float, fit.knots), map(_rounded, fit.coefficients[2:]), strict=True)
        return cls(_rounded(fit.intercept), _rounded(fit.slope), tuple(bends), edges)

    def __call__(self, xp: Any, outcome: Any, score: Any) -> Any:
        """Evaluate the term."""
        if self.edges:
            score = logit_term(xp, score, self.edges)
        line = self.intercept + self.slope * score
        for knot, change in self.bends:
            line = line + change * xp.where(score > knot, score - knot, 0.0)
        return 1 / (1 + xp.exp(-xp.where(line < -700, -700.0, line)))
