"""Each measure of a model in each group, and its gap from the control's."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from skvalid.checks.calibration.pooling import correlation_of
from skvalid.checks.fairness.groups import FEWEST_ROWS, Groups, Refusals
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.exceptions import Undefined
from skvalid.measures import Ratio, errors
from skvalid.measures.means import variances
from skvalid.stats.arrays import Floats
from skvalid.stats.intervals import Estimate, Interval, critical_value, difference, normal
from skvalid.stats.ranks.ranking import Ranking
from skvalid.stats.ranks.ranking_intervals import COMPARABLE_SIZE, Auc
from skvalid.stats.rates.binomial import rate_ratio
from skvalid.stats.rates.calibration import Pools, conditional_pd
from skvalid.stats.rates.logistic import LogisticFit, edges_of, log_odds, logit_term
from skvalid.stats.summaries.distribution import Distribution
from skvalid.stats.summaries.groups import GroupSums

# From so many rows of the rarer outcome on, the curve bends at these quantiles of their scores.
_BENDS = {
    500: (0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99),
    100: (0.05, 0.25, 0.5, 0.75, 0.95),
    20: (0.25, 0.5, 0.75),
}
_FEW_EVENTS = (
    f"the group or the control has under {COMPARABLE_SIZE} independent rows of one outcome"
)
_ONLY_ZEROS = "every prediction in the group or the control is zero"
_FEW_ROWS = f"the group or the control has under {FEWEST_ROWS} independent rows"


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


@dataclass(frozen=True)
class Gap:
    """One measure in one group, against the control.

    Parameters
    ----------
    measure : str
        Its name.
    place : int
        The group.
    own, control : float
        The measure in the group and in the control.
    estimate : Estimate
        The gap.
    lack : str
        Why there is too little to call it green, if that is so.
    """

    measure: str
    place: int
    own: float
    control: float
    estimate: Estimate
    lack: str = ""


def _differences(
    measure: str,
    found: Mapping[int, tuple[Estimate, str]],
    places: list[int],
    control: int,
    why_absent: str = _FEW_EVENTS,
) -> Iterator[Gap]:
    """Subtract the control's estimate from each group's. A group may lack one."""
    absent = Estimate(math.nan), why_absent
    base, base_lack = found.get(control, absent)
    for place in places:
        if place != control:
            own, lack = found.get(place, absent)
            yield Gap(
                measure, place, own.value, base.value, difference(own, base), lack or base_lack
            )


def _unless(size: float, fewest: int, lack: str) -> str:
    return lack if round(size, 6) < fewest else ""


def calibration_gaps(sample: Sample, sums: GroupSums, control: int) -> Iterator[Gap]:
    """Give each group's defaults over expected, as an excess over the control's."""
    pools = Pools.of(sums)
    places, rates, pds = cast("list[int]", pools.labels), pools.rate.tolist(), pools.pd.tolist()
    sizes, base = pools.size_at(pools.rate).tolist(), places.index(control)
    levels = [rate / pd if pd else math.nan for rate, pd in zip(rates, pds, strict=True)]
    events = np.minimum(pools.rate, 1 - pools.rate) * sizes

    def gap(pool: int) -> Estimate:
        if not (pds[pool] and pds[base] and rates[pool] + rates[base]):
            return Estimate(math.nan)
        ratio = rate_ratio(rates[pool], sizes[pool], rates[base], sizes[base])
        estimate = ratio.map(lambda times: times * pds[base] / pds[pool] - 1)
        if not (correlation := correlation_of(sample)) or not rates[base]:
            return estimate
        cycle = _gap_over_the_cycle(pools.pd[[pool, base]], correlation)
        return estimate.enclosing(difference(estimate, cycle))

    for pool, place in enumerate(places):
        if pool != base:
            lack = _unless(min(events[pool], events[base]), COMPARABLE_SIZE, _FEW_EVENTS)
            yield Gap("calibration", place, levels[pool], levels[base], gap(pool), lack)


def _gap_over_the_cycle(pds: Floats, correlation: float) -> Estimate:
    """Give the gap that right PDs show over the years: a bad one multiplies low PDs the most."""

    def gap(factor: float) -> float:
        own, base = (conditional_pd(pds, factor, correlation).clip(1e-300) / pds).tolist()
        return float(own / base - 1)

    def limits(alpha: float) -> Interval:
        gaps = [gap(side * critical_value(alpha)) for side in (-1, 0, 1)]
        return min(gaps), max(gaps)

    return Estimate(gap(0.0), limits)


def ranking_gaps(
    sample: Sample, groups: Groups, places: list[int], control: int, chance: Chance | None
) -> Iterator[Gap]:
    """Give the part of each gap in Gini that the groups' PDs do not promise, and the whole gap."""
    sign = -1 if sample.higher_is_safer else 1

    def pds(risks: Floats) -> Floats:
        return cast("Floats", chance(np, None, sign * risks) if chance else risks)

    ginis, promised = {}, dict.fromkeys(places, 0.0)
    classes = sample.classes_by(groups.key)
    for place in places:
        if all(part.rows for part in classes[place]):
            auc = Auc.of(Ranking.of(*classes[place]))
            lack = _unless(auc.rarer_size, COMPARABLE_SIZE, _FEW_EVENTS)
            ginis[place] = replace(auc.gini(), decisive=not lack), lack
            promised[place] = _promised_gini(*classes[place], pds)
    whole = list(_differences("gini", ginis, places, control))
    yield from (_unexplained(gap, promised[gap.place] - promised[control]) for gap in whole)
    yield from whole


def _unexplained(gap: Gap, promised: float) -> Gap:
    """Take the promised gap off a gap in Gini, which can shrink it to zero and never grow it."""

    def rest(value: float) -> float:
        return float(np.median([0.0, value, value - promised]))

    return replace(gap, measure="ranking", estimate=gap.estimate.map(rest))


def _promised_gini(
    negatives: Distribution, positives: Distribution, pds: Callable[[Floats], Floats]
) -> float:
    """Give the Gini if each row defaulted at its PD, scaled to the group's own default rate."""
    parts = negatives, positives
    risks, cells = np.unique(np.concatenate([part.values for part in parts]), return_inverse=True)
    weights = [p.masses for p in parts]
    mass, chances = np.bincount(cells, np.concatenate(weights)), pds(risks).clip(1e-12)
    chances = (chances * positives.total / (mass @ chances)).clip(1e-12, 1 - 1e-12)
    return Ranking.of(*(Distribution(risks, 1, mass * p) for p in (1 - chances, chances))).gini


def sees_the_refused(sample: Sample, groups: Groups, refusals: Refusals) -> bool:
    """Tell whether refused rows have an outcome at least half as often as approved ones do."""

    def split(*by: ask.Key) -> tuple[float, float]:
        sums = refusals.sums(sample, groups.key, *by)
        refused = float(sums.totals[0].sum())
        return refused, float(sums.weight.sum()) - refused

    (refused, approved), (known_refused, known_approved) = split(), split(sample.outcome)
    return known_refused > 0 and known_refused * approved >= known_approved * refused / 2


def error_rate_gaps(
    sample: Sample, groups: Groups, places: list[int], control: int, refusals: Refusals
) -> Iterator[Gap]:
    """Give the gaps in the shares of negatives who are refused and positives who are approved."""
    by_outcome = refusals.sums(sample, groups.key, sample.outcome).split()
    for outcome, measure in enumerate(("false_positive_rate", "false_negative_rate")):
        found = {}
        if outcome in by_outcome and len(sums := groups.shown(by_outcome[outcome])):
            pools = Pools.of(sums)
            sizes = pools.size_at(pools.rate)
            for place, refused, size in zip(
                sums.labels, pools.rate_estimates(), sizes, strict=True
            ):
                wrong = refused.map(lambda share: 1 - share) if outcome else refused
                found[cast("int", place)] = wrong, _unless(size, COMPARABLE_SIZE, _FEW_EVENTS)
        yield from _differences(measure, found, places, control)


def amount_gaps(sample: Sample, groups: Groups, places: list[int], control: int) -> Iterator[Gap]:
    """Give the gaps in the mean error and in its mean size, each over the mean prediction."""
    for measure, term in {"bias": errors.error, "absolute_error": errors.absolute_error}.items():
        sums = Ratio(term, errors.predicted_magnitude).sums(sample, by=[groups.key])
        sums, found = sums.take([sums.labels.index(place) for place in places]), {}
        # Errors are skewed, so a small group often lacks its large ones by chance. It is
        # therefore not taken to vary less than all groups do.
        usual = variances(sums.pooled()) * sums.pooled().size / sums.size
        figures = np.transpose([*sums.means, np.maximum(variances(sums), usual), sums.size])
        for place, (top, bottom, variance, size) in zip(places, figures.tolist(), strict=True):
            if bottom:
                lack = _unless(size, FEWEST_ROWS, _FEW_ROWS)
                estimate = normal(top / bottom, variance, degrees=size - 1)
                found[place] = replace(estimate, decisive=not lack), lack
        yield from _differences(measure, found, places, control, _ONLY_ZEROS)


def chance_sums(sample: Sample, groups: Groups, chance: Chance | None) -> GroupSums:
    """Sum the outcome and the PD in each group."""
    if chance is None:
        return sample.calibration_sums(groups.key)
    return sample.sums(terms.first, chance, of=(sample.outcome, sample.prediction), by=[groups.key])
