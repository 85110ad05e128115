"""Two scores of the same rows, or of the same cells of a table, such as pairs of grades."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skvalid.stats.arrays import Floats, effective_size, ratio
from skvalid.stats.intervals import Estimate, normal, variance_degrees
from skvalid.stats.ranks.ranking import Ranking, Steps
from skvalid.stats.ranks.ranking_intervals import NORMAL_AUC_SIZE
from skvalid.stats.rates.design_effects import RankingEffects
from skvalid.stats.summaries.distribution import Distribution, sorting_order
from skvalid.stats.summaries.groups import GroupSums


@dataclass(frozen=True, eq=False)
class ScoredCells:
    """The negatives' and the positives' cells, their scores, and the ranking that these give."""

    classes: Sequence[GroupSums]
    scores: Sequence[Floats]
    ranking: Ranking

    @classmethod
    def of(cls, classes: Sequence[GroupSums], scores: Sequence[Floats]) -> "ScoredCells":
        """Rank the cells by scores on which higher is riskier."""
        sides = []
        for cells, values in zip(classes, scores, strict=True):
            order = sorting_order(values)
            sides.append(
                Distribution(values[order], cells.n_rows, cells.weight[order], cells.squares[order])
            )
        return cls(classes, scores, Ranking.of(*sides))

    def of_cells(self, influence: Steps) -> list[Floats]:
        """Give each class's cells their influence on a measure of the ranking."""
        return self.ranking.of_rows(influence, *self.scores)

    def with_clients(self) -> Ranking:
        """Give the ranking with the design effects of its AUC."""
        own = self.of_cells(self.ranking.auc_influence())
        return self.ranking.with_effects(*_effects(self.classes, own))


def _effects(classes: Sequence[GroupSums], influences: Sequence[Floats]) -> tuple[float, float]:
    if classes[0].by_client is None:
        return 1.0, 1.0
    pairs = zip(classes, influences, strict=True)
    sides = [cells.cell_scatter(own * cells.weight.sum()) for cells, own in pairs]
    return RankingEffects.of_classes(sides).classes


def paired_difference(
    value: float, classes: Sequence[GroupSums], first: Sequence[Floats], second: Sequence[Floats]
) -> Estimate:
    """Give the difference of two measures its interval, from each class's influence on both.

    For AUCs this is DeLong's interval, with Student's quantile where few rows carry the variance.
    """
    gaps = [after - before for before, after in zip(first, second, strict=True)]
    totals = np.array([cells.weight.sum() for cells in classes])
    rows = effective_size(totals, [cells.squares.sum() for cells in classes])
    size = round(min(float(cells.pooled().size[0]) for cells in classes), 6)
    if size <= 1:
        return Estimate(value)
    moves = [(gap * total) ** 2 for gap, total in zip(gaps, totals, strict=True)]
    seconds, fourths = np.array(
        [
            [cells.squares @ move**power / cells.squares.sum() for power in (1, 2)]
            for cells, move in zip(classes, moves, strict=True)
        ]
    ).T
    # By chance no default may have moved, which would show no variance at all. So each class has
    # at least that of one row with the typical move.
    typical = np.nan_to_num(ratio(rows @ fourths, rows @ seconds))
    parts = np.maximum(seconds, typical / rows) / (rows - 1)
    carried = float(np.nan_to_num(ratio(parts.sum() ** 2, (fourths / rows**3).sum())))
    degrees = min(variance_degrees(carried, float(rows.sum())), size - 1)
    variance = float(parts @ _effects(classes, gaps))
    return normal(value, variance, degrees=degrees if degrees < NORMAL_AUC_SIZE - 1 else math.inf)


def auc_difference(first: ScoredCells, second: ScoredCells) -> Estimate:
    """Estimate the second AUC less the first."""
    influences = (one.of_cells(one.ranking.auc_influence()) for one in (first, second))
    return paired_difference(second.ranking.auc - first.ranking.auc, first.classes, *influences)
