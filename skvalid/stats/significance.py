"""Tests on tables of counts, and what all tests share."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy import special, stats

from skvalid.exceptions import Undefined
from skvalid.stats.arrays import Floats, ratio
from skvalid.stats.intervals import Significance

MONTE_CARLO_DRAWS = 20_000
# Above this p-value no simulation could make an alarm conclusive.
WORTH_SIMULATING = 0.1
_AMPLE_EXPECTED = 20
# NumPy's limit for hypergeometric draws.
_MOST_ROWS_DRAWN = 10**9


def monte_carlo_p(simulated: Floats, observed: float) -> float:
    """Give the share of simulated statistics that are as large, counting the observed one."""
    return (int(np.count_nonzero(simulated >= observed * (1 - 1e-9))) + 1) / (len(simulated) + 1)


def holm_adjusted(p_values: Floats) -> Floats:
    """Adjust p-values for their number. statsmodels does the same, but collects garbage first."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


@dataclass(frozen=True, eq=False)
class Homogeneity:
    """Pearson's χ² test that two rows of counts have one distribution."""

    counts: Floats
    statistic: float
    degrees: int

    @classmethod
    def of(cls, first: Floats, second: Floats) -> "Homogeneity":
        """Compare two rows, without a continuity correction."""
        if not (first.any() and second.any()):
            raise Undefined("one side has no values")
        counts = np.array([first, second])[:, first + second > 0]
        statistic = _homogeneity(counts[:1], counts.sum(axis=0))[0]
        return cls(counts, float(statistic), counts.shape[1] - 1)

    @property
    def p_value(self) -> float:
        """The χ² p-value."""
        return float(special.chdtrc(self.degrees, self.statistic)) if self.degrees else 1.0

    def significance(self, random_state: int) -> Significance:
        """Add a Monte Carlo p-value, with the margins fixed, where cells are sparse."""
        whole = (self.counts + 1e-6).round().astype(np.int64)
        margins, sizes = whole.sum(axis=0), whole.sum(axis=1)
        sparse = margins.min() * (sizes.min() / max(sizes.sum(), 1)) < _AMPLE_EXPECTED
        if self.p_value > WORTH_SIMULATING or not sparse or sizes.sum() >= _MOST_ROWS_DRAWN:
            return Significance(self.p_value)
        generator, margins = np.random.default_rng(random_state), margins[margins > 0]
        draws = generator.multivariate_hypergeometric(margins, sizes[0], MONTE_CARLO_DRAWS)
        simulated = _homogeneity(draws.astype(float), margins.astype(float))
        return Significance(self.p_value, monte_carlo_p(simulated, self.statistic))


ChiSquareMethod: TypeAlias = Literal["homogeneity", "goodness_of_fit"]


@dataclass(frozen=True, eq=False)
class GoodnessOfFit(Homogeneity):
    """Pearson's χ² test of the second row of counts, with the first row's shares as exact."""

    @classmethod
    def of(cls, first: Floats, second: Floats) -> "GoodnessOfFit":
        """Compare the second row with the first, scaled to its total."""
        counts = Homogeneity.of(first, second).counts
        expected = counts[0] / counts[0].sum() * counts[1].sum()
        statistic = float(ratio((counts[1] - expected) ** 2, expected).sum())
        return cls(counts, statistic, counts.shape[1] - 1)

    def significance(self, random_state: int) -> Significance:
        """Let the test of homogeneity decide what is conclusive, since both rows are samples."""
        return Significance(
            self.p_value, Homogeneity.of(*self.counts).significance(random_state).deciding_p
        )


CHI_SQUARE_TESTS = {"homogeneity": Homogeneity, "goodness_of_fit": GoodnessOfFit}


def _homogeneity(firsts: Floats, margins: Floats) -> Floats:
    share = firsts[0].sum() / margins.sum() if len(margins) else 0.0
    return ratio(((firsts - share * margins) ** 2 / margins).sum(axis=1), share * (1 - share))


def neighbour_p_values(size: Floats, events: Floats) -> Floats:
    """Give Fisher's one-sided p that each pool defaults more often than the next."""
    n, k = (np.round(counts + 1e-6).astype(np.int64) for counts in (np.maximum(size, 1), events))
    k = np.minimum(k, n)
    return np.asarray(stats.hypergeom.sf(k[:-1] - 1, n[:-1] + n[1:], k[:-1] + k[1:], n[:-1]))
