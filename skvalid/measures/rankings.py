"""Measures of how a score orders two classes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.measures.base import Estimates, Measure
from skvalid.stats.arrays import Floats
from skvalid.stats.intervals import Estimate
from skvalid.stats.ranks.ranking import Ranking, Steps
from skvalid.stats.ranks.ranking_intervals import (
    Auc,
    AveragePrecision,
    ScoredCells,
    ks_estimate,
    ks_influence,
    lift_estimate,
    lift_influence,
    paired_difference,
)
from skvalid.stats.summaries.groups import GroupSums


@dataclass(frozen=True)
class Ranked(Measure):
    """A function of a ranking, with its estimate and with each step's influence on it."""

    value: Callable[[Ranking], float]
    estimate: Callable[[Ranking], Estimate]
    influence: Callable[[Ranking], Steps]

    def applied(self, sample: Sample, by: tuple[ask.Key, ...]) -> Estimates:
        """Rank the sample, or each level of one key that has both classes."""
        found = _rankings(sample, by)
        x = np.array([self.value(ranking) for ranking in found.values()])
        return Estimates(self, sample, by, list(found), x, sum(one.rows for one in found.values()))

    def intervals(self, found: Estimates) -> list[Estimate]:
        """Estimate it in each ranking."""
        return list(map(self.estimate, _rankings(found.sample, found.by).values()))

    def paired(self, first: Estimates, second: Estimates) -> Estimate:
        """Compare each row's influence on the two. A lazy table gives a sample of its rows."""
        sample = second.sample
        scores = [(one.sample.prediction, one.sample.higher_is_safer) for one in (first, second)]
        pair = sample.remember(
            (ScoredCells, *scores, sample.weight), partial(scored_rows, sample, scores)
        )
        drawn = np.sqrt(pair[1].ranking.rows / second.rows)
        influences = (
            [part * found.slope * drawn for part in one.of_cells(self.influence(one.ranking))]
            for one, found in zip(pair, (first, second), strict=True)
        )
        return paired_difference(second.value - first.value, pair[0].classes, *influences)


def _rankings(sample: Sample, by: tuple[ask.Key, ...]) -> dict[tuple[Hashable, ...], Ranking]:
    if not by:
        return {(): sample.ranking()}
    classes = sample.classes_by(*by).items()
    return {(level,): Ranking.of(*pair) for level, pair in classes if pair[0].rows and pair[1].rows}


def scored_rows(sample: Sample, scores: Sequence[tuple[ask.Number, bool]]) -> list[ScoredCells]:
    """Rank the rows that have all of some scores, each given with whether higher is safer."""
    outcome, *columns = sample.rows(sample.outcome, *(column for column, _ in scores))
    weight, clients = sample.row_weights(), sample.row_clients()
    weight = np.ones(len(outcome)) if weight is None else weight
    squares: Floats = weight**2 if sample.weight and sample.weight.sampling else weight
    kept = ~np.isnan(columns).any(axis=0) & (weight > 0)
    sides = [np.flatnonzero(kept & (outcome == side)) for side in (0, 1)]
    count = 0 if clients is None else int(clients.max()) + 1
    classes = [
        GroupSums.of_rows(weight[at], squares[at], None if clients is None else clients[at], count)
        for at in sides
    ]
    return [
        ScoredCells.of(classes, [-column[at] if safer else column[at] for at in sides])
        for column, (_, safer) in zip(columns, scores, strict=True)
    ]


def lift(top: float) -> Ranked:
    """Make the measure of the lift in the riskiest ``top`` of the rows."""
    return Ranked(
        lambda ranking: ranking.captured(top) / top,
        partial(lift_estimate, top=top),
        partial(lift_influence, top=top),
    )


AUC = Ranked(lambda one: one.auc, lambda one: Auc.of(one).estimate(), Ranking.auc_influence)
GINI = 2 * AUC - 1
KS = Ranked(lambda one: one.ks, ks_estimate, ks_influence)
AVERAGE_PRECISION = Ranked(
    lambda one: one.average_precision,
    lambda one: AveragePrecision.of(one).estimate(),
    Ranking.precision_influence,
)


# Under this share of positives, Gini says little about the highest scores.
RARE = 0.03
