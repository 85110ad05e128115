"""The one reading of a cut-off: which rows it refuses, and when it cannot be meant."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skvalid.data import requests as ask
from skvalid.data import terms
from skvalid.data.adapters import n_classes
from skvalid.data.labels import as_label
from skvalid.data.limits import require_between
from skvalid.data.roles import describe
from skvalid.data.sample import Sample
from skvalid.exceptions import InputError, Undefined
from skvalid.stats.arrays import Floats, ratio
from skvalid.stats.bins.binning import NumericBins
from skvalid.stats.disclosure import roughly
from skvalid.stats.summaries.groups import GroupSums

# Refused applicants have an outcome only if someone overrode the model, and those are the best of
# them. A set is not judged if it has outcomes less than half as often as the approved have.
LEAST_KNOWN = 0.5
# The highest score of a scorecard in points lies in this range.
_TOP_POINTS, _DECILES = (100, 2_000), 10


@dataclass(frozen=True)
class CutoffSteps:
    """A score, cut into steps that are numbered from the safest.

    A value on a limit belongs to the riskier step, so ``limits[i]`` approves the steps up to ``i``.
    Unless the limits are ``exact``, so does a value that float32 has moved just off one.
    """

    column: Hashable
    limits: tuple[float, ...]
    safer: bool
    exact: bool = False

    @property
    def key(self) -> ask.Binned:
        """The key to sum by."""
        limits = sorted(self.limits)
        if not self.exact:
            return ask.Binned(self.column, NumericBins.at(limits, closed_right=self.safer))
        return ask.Binned(self.column, NumericBins(tuple((one, self.safer) for one in limits)))

    def of(self, cells: GroupSums, key: int = 0) -> Floats:
        """Give each cell's step, or NaN where the score is missing."""
        bins, last = levels_on(cells, key), len(self.limits)
        return np.where(bins > last, np.nan, last - bins if self.safer else bins)


def levels_on(cells: GroupSums, key: int) -> Floats:
    """Give each cell's number on one key."""
    return np.array([level[key] for level in cells.levels], dtype=float)


def scored(cells: GroupSums, steps: Sequence[CutoffSteps]) -> GroupSums:
    """Keep the cells that have every score. The scores are their first keys."""
    places = [one.of(cells, key) for key, one in enumerate(steps)]
    return cells.take(np.flatnonzero(~np.isnan(places).any(axis=0)))


@dataclass(frozen=True)
class Cutoff:
    """A limit on the prediction. A row on it, or on its risky side, is refused.

    It is also a term of the score, which is 1 for a refused row.
    """

    column: Hashable
    value: float
    safer: bool

    @classmethod
    def of(cls, sample: Sample, value: Any = None, *, name: str = "cutoff") -> "Cutoff":
        """Read the role ``cutoff``, or another ``value``, and refuse one that cannot be meant."""
        value = sample.roles.cutoff if value is None else value
        require_between(name, value, -math.inf, math.inf)
        whole, column = Sample(sample.source.whole, sample.roles), sample.prediction.column
        low, high = whole.summary(ask.Extent(column))
        if (0 <= low <= high <= 1 and not 0 <= value <= 1) or (low > 1 and 0 < value < 1):
            span = (
                "lies between 0 and 1"
                if high <= 1
                else f"runs from {roughly(low)} to {roughly(high)}"
            )
            raise InputError(
                f"{name} has {value:g}, but {describe(column)} {span}. A cut-off is on "
                "the scale of the prediction, and 5% is 0.05."
            )
        if sample.roles.higher_is_safer is None and (sign := _sign_of_points(whole, low, high)):
            raise InputError(
                f"Predictions of {value:g} or more would count as refusals, but {sign}. Pass "
                "higher_is_safer=True if the low ones are refused, or higher_is_safer=False if the "
                "high ones are."
            )
        return cls(column, float(value), sample.higher_is_safer)

    @property
    def steps(self) -> CutoffSteps:
        """The approved rows as step 0, and the refused ones as step 1."""
        return CutoffSteps(self.column, (self.value,), self.safer)

    @property
    def words(self) -> str:
        """What a refused row has."""
        return f"a prediction of {self.value:g} or {'less' if self.safer else 'more'}"

    @property
    def edge(self) -> float:
        """The safest score that is refused, allowing for one that float32 has moved."""
        return NumericBins.at([self.value], closed_right=self.safer).edges[0][0]

    def __call__(self, xp: Any, score: Any) -> Any:
        """Evaluate the term."""
        return xp.where(score <= self.edge if self.safer else score >= self.edge, 1.0, 0.0)


def _sign_of_points(whole: Sample, low: float, high: float) -> str:
    """Say what suggests that the higher predictions are the safer ones, if anything does."""
    roles = whole.roles
    if n_classes(roles.estimator) or lower_class_refused(whole):
        return ""
    # Without outcomes nothing shows the direction, which decides who counts as harmed.
    is_blind = roles.group is not None and not whole.source.has(roles.target) and high > _DECILES
    if low >= 0 and (_TOP_POINTS[0] < high <= _TOP_POINTS[1] or is_blind):
        return f"they run from {roughly(low)} to {roughly(high)}, as points do"
    # Probabilities that rank backwards are a finding, unless it decides who counts as harmed.
    in_doubt = roles.group is not None or not 0 <= low <= high <= 1
    backwards = in_doubt and _ranks_backwards(whole)
    return "the higher ones have clearly fewer defaults" if backwards else ""


def _ranks_backwards(whole: Sample) -> bool:
    target = whole.roles.target
    if target is None or not whole.source.has(target):
        return False
    if whole.summary(ask.Frequent(target)).n_levels != 2:
        return False
    try:
        return whole.auc().estimate().bounds(0.001)[1] < 0.5
    except (Undefined, InputError):
        # The checks that need the outcomes say what is wrong with them.
        return False


def lower_class_refused(sample: Sample) -> ask.Outcome | None:
    """Flag ``pos_label`` if it is the lower of two predicted classes, which a cut-off approves."""
    whole, refused = sample.source.whole, as_label(sample.roles.pos_label)
    if refused is None or sample.higher_is_safer:
        return None
    column = sample.prediction.column
    low, high = whole.summary(ask.Extent(column))
    if refused != low or not high.is_integer() or whole.summary(ask.Frequent(column)).n_levels > 2:
        return None
    return ask.Outcome(column, refused)


def outcomes_by_decision(sample: Sample) -> Floats:
    """Weigh the approved and the refused rows: first those without an outcome, and then all."""
    target = sample.roles.target
    is_cut = sample.roles.cutoff is not None and sample.roles.has_model
    has_gaps = is_cut and sample.source.has(target) and sample.source.has_missing(target)
    if not has_gaps or sample.predicts_classes:
        return np.zeros((2, 2))
    steps = Cutoff.of(sample).steps
    sums = sample.sums(terms.is_zero, of=[ask.Filled(target)], by=[steps.key])
    return np.asarray([sums.totals[0], sums.weight] @ (steps.of(sums)[:, np.newaxis] == [0, 1]))


def without_unseen_refusals(sample: Sample) -> Sample:
    """Leave out the refused rows without an outcome if, unlike the approved, most get none."""
    lacking, every = outcomes_by_decision(sample)
    approved, refused = 1 - ratio(lacking, every)
    if not refused < LEAST_KNOWN * approved:
        return sample
    cutoff = Cutoff.of(sample)
    limit, least = cutoff.edge, -math.inf
    if cutoff.safer:
        limit, least = math.inf, math.nextafter(cutoff.edge, math.inf)
    kept = ask.InRange(cutoff.column, limit, least, unless=sample.roles.target)
    return Sample(sample.source.where(kept), sample.roles)


def require_cutoff(sample: Sample) -> None:
    """Refuse the role ``cutoff`` now, so that a suite stops before it does any work."""
    roles = sample.roles
    is_column = roles.prediction is not None and sample.source.whole.n_rows
    if roles.cutoff is not None and is_column and sample.source.kind(roles.prediction) == "number":
        Cutoff.of(sample)
