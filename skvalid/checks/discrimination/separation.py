"""Scorecard measures of how far the score sets goods and bads apart."""

import math
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from skvalid.checks.features.binned import UsesEdges
from skvalid.checks.features.strength import evidence_table
from skvalid.core import Measurement, ModelCheck, Spec, Thresholds
from skvalid.core.charts import charted
from skvalid.core.parameters import BinCount
from skvalid.data import Sample, terms
from skvalid.exceptions import Undefined
from skvalid.results import Axis, Layer, Plot
from skvalid.stats.arrays import Floats
from skvalid.stats.bins.edges import density_line
from skvalid.stats.intervals import Estimate, normal


@dataclass(frozen=True)
class _Offset:
    centre: float
    power: int

    def __call__(self, xp: Any, score: Any) -> Any:
        return (score - self.centre) ** self.power


@dataclass(frozen=True, eq=False)
class ClassGap:
    """The negatives' and the positives' mean scores and variances, and their divergence."""

    n: Floats
    means: Floats
    variances: Floats
    divergence: Estimate
    rows: int

    @classmethod
    def of(cls, sample: Sample) -> "ClassGap":
        """Take the moments around the overall mean, which loses no digits."""
        first = sample.sums(terms.first, of=[sample.prediction], by=[sample.outcome])
        if len(first) < 2:
            raise Undefined("the rows with an outcome and a prediction do not hold both classes")
        centre = float(first.pooled().means[0, 0])
        powers = (_Offset(centre, 1), _Offset(centre, 2))
        sums = sample.sums(*powers, of=[sample.prediction], by=[sample.outcome])
        offsets, seconds = sums.means
        variances = np.where(seconds - offsets**2 > 1e-13 * seconds, seconds - offsets**2, 0.0)
        gap, spread = float(offsets[0] - offsets[1]), float(variances.mean())
        if spread == 0:
            if abs(gap) <= 1e-12 * abs(centre):
                raise Undefined("the prediction is constant")
            return cls(sums.weight, offsets + centre, variances, Estimate(math.inf), sums.n_rows)
        value = gap * gap / spread
        variance = sum(
            sums.mean_variance(
                [(sign * 2 * gap + value * offsets[side]) / spread, -value / spread / 2]
            )[side]
            for side, sign in enumerate((1, -1))
        )
        estimate = normal(value, variance, within=(0, math.inf))
        return cls(sums.weight, offsets + centre, variances, estimate, sums.n_rows)


@dataclass(kw_only=True, eq=False, repr=False)
class InformationValue(UsesEdges, ModelCheck):
    """The prediction's information value, with each bin's weight of evidence, ln(good / bad).

    Parameters
    ----------
    n_bins : int, default 10
        The requested number of quantile bins. Missing predictions get an additional bin.

    References
    ----------
    R package scorecard, documentation of ``iv``.
    https://www.rdocumentation.org/packages/scorecard/versions/0.3.1/topics/iv

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.InformationValue(target="default", prediction="pd", n_bins=5)
    >>> result = check.evaluate(loans)
    >>> print(round(result.value, 1), result.light)
    1.2 green
    """

    spec = Spec(
        title="Information value",
        formula="Σ (good − bad) ln(good / bad) over the prediction's bins",
        reading="The weight of evidence should move steadily from the safest bin to the riskiest.",
        registry_ids=("r_2_6_IV_model",),
        direction="higher",
        range=(0, math.inf),
        metric="information_value",
        p_side="two-sided",
    )
    n_bins: BinCount = 10
    thresholds: Thresholds = (0.3, 0.1)

    def measure(self, sample: Sample) -> Measurement:
        column, safer = sample.prediction.column, sample.higher_is_safer
        bins = self.bins_of(sample, column, self.n_bins, labelled=True, from_top=safer)
        if len(bins) == 2:
            raise Undefined("no row has both an outcome and a prediction")
        goods, bads = sample.class_counts(column, bins)
        divergence, table = evidence_table(bins, goods, bads)
        return Measurement(
            value=divergence.estimate(),
            n_rows=goods.rows + bads.rows,
            details={"corrected": divergence.corrected},
            **charted(table, Axis("Weight of evidence"), "Prediction", bars="woe"),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class Divergence(ModelCheck):
    """The squared difference of the classes' mean scores, divided by their average variance.

    The variances use the divisor n, not n − 1.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.Divergence(target="default", prediction="score", higher_is_safer=True)
    >>> result = check.evaluate(loans)
    >>> round(result.value, 1)
    1.5
    """

    spec = Spec(
        title="Divergence",
        formula="(mean of goods − mean of bads)² over the average of their variances",
        reading="The less the two curves overlap, the higher the divergence. It has no sign, so "
        "it does not show whether a score ranks in reverse order.",
        direction="higher",
        range=(0, math.inf),
        metric="divergence_score",
    )

    def measure(self, sample: Sample) -> Measurement:
        gap, names = ClassGap.of(sample), ("Negatives", "Positives")
        classes = zip(names, sample.classes(), strict=True)
        shown = sample.sums(of=[sample.prediction], by=[sample.outcome]).shown
        lines = tuple(
            Layer("line", name, *density_line(part, *sample.inner_range(part, 0.005)))
            for name, part in compress(classes, shown)
        )
        means, variances = np.where(shown, [gap.means, gap.variances], np.nan)
        return Measurement(
            value=gap.divergence,
            n_rows=gap.rows,
            table={"class": names, "n": gap.n, "mean": means, "variance": variances},
            chart=Plot(Axis("Prediction"), Axis("Density"), lines) if lines else None,
        )
