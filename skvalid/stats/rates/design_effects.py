"""The design effects of default rates, of shares and of rankings.

A design effect is the factor by which rows that belong together multiply a variance. The methods
for independent rows hold again once the variance weights are multiplied by it.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from skvalid.stats.arrays import Floats, ratio
from skvalid.stats.bins.edges import Edge
from skvalid.stats.summaries.clusters import Scatter
from skvalid.stats.summaries.distribution import Distribution
from skvalid.stats.summaries.groups import GroupSums

# The design effect of all pools counts in a single pool's as much as this many defaulting clients.
_BORROWED_CLIENTS = 10
# A ranking's design effect is measured on the score cut at this many quantiles of each class. The
# variance itself comes from the exact scores, so finer bins hardly change it.
_RANKING_BINS = 12
# Scores that fall in the same bins still differ, so two AUCs are never taken to be more alike.
_MOST_ALIKE = 0.95


def residual_of(sums: GroupSums) -> Floats:
    """Give the coefficients of each pool's outcome less its PD, scaled to the pool's rate."""
    mix = np.zeros_like(sums.totals)
    mix[0] = 1
    if len(mix) > 1:
        scale = ratio(sums.totals[0], sums.totals[1])
        mix[1] = np.where(scale < 1e50, -scale, 0.0)
    return mix


def pool_effects(sums: GroupSums) -> Floats:
    """Give the effect on each pool's defaults. The terms are the outcome and, if any, the PD.

    A pool with few defaulting clients cannot show its own effect, so it borrows from the others.
    """
    if sums.by_client is None:
        return np.ones(len(sums))
    each = sums.scatter(residual_of(sums))
    used, count = each.informative, len(sums)
    second, fourth, independent = (
        np.full(count, part[used].sum()) for part in (each.second, each.fourth, each.independent)
    )
    together = Scatter(second, fourth, independent, each.clients, each.rows)
    borrowed = np.minimum(together.effect(), each.ceiling)
    own = np.where(sums.totals[0] > 0, each.effect(each.clients), 1.0)
    share = each.contributors / (each.contributors + _BORROWED_CLIENTS)
    return np.asarray(np.maximum(own, borrowed + share * (own - borrowed)))


def correlation_from(products: Floats) -> Floats:
    """Scale sums of products to correlations, which are zero for a part that does not vary."""
    spread = np.sqrt(np.diag(products))
    matrix = np.nan_to_num(ratio(products, np.outer(spread, spread)))
    np.fill_diagonal(matrix, 1.0)
    return matrix


def pool_correlation(sums: GroupSums) -> Floats | None:
    """Correlate the pools' excesses of defaults, if they can share clients."""
    if sums.by_client is None:
        return None
    return correlation_from(sums.by_client.products(sums.influences(residual_of(sums))))


def share_effect(sums: GroupSums) -> tuple[float, Floats | None]:
    """Give Rao and Scott's mean effect on the groups' shares, and the covariance of their weights.

    The covariance is ``None`` where the mean effect says all that can be known.
    """
    if sums.by_client is None or not len(sums):
        return 1.0, None
    whole = sums.pooled()
    if whole.row_size[0] <= whole.size[0] * (1 + 1e-9):
        return 1.0, None
    shares = sums.weight / sums.weight.sum()
    clustered = around_shares(sums.by_client.products(sums.by_client.weight), shares)
    second, independent = (
        (np.diag(matrix) / shares).sum(keepdims=True).clip(0)
        for matrix in (clustered, around_shares(np.diag(sums.squares), shares))
    )
    scatter = Scatter(second, second, independent, whole.size, whole.row_size)
    effect = float(scatter.effect(whole.size)[0])
    if not scatter.informative[0] or second[0] <= 1e-6 * independent[0]:
        return effect, None
    return effect, clustered * (effect * independent[0] / second[0])


def around_shares(products: Floats, shares: Floats) -> Floats:
    """Centre sums of products of the groups' weights on each group's share of the total."""
    rows = products - np.outer(shares, products.sum(axis=0))
    return np.asarray(rows - np.outer(rows.sum(axis=1), shares))


def ranking_edges(classes: Sequence[Distribution]) -> list[Edge]:
    """Cut a score so finely that the rows of a bin outrank about as many of the other class."""
    shares = np.arange(1, _RANKING_BINS) / _RANKING_BINS
    cuts = {cut for part in classes if part.rows for cut in part.quantiles(shares).tolist()}
    return [(cut, True) for cut in sorted(filter(np.isfinite, cuts))]


@dataclass(frozen=True, eq=False)
class RankingEffects:
    """The design effects of a ranking's two classes, which together give Obuchowski's variance.

    Parameters
    ----------
    classes : tuple of float
        The negatives' and the positives'.
    influence : ndarray
        Each client's on the AUC. It is empty if there is no ranking.
    """

    classes: tuple[float, float]
    influence: Floats

    @classmethod
    def of(cls, sums: GroupSums) -> "RankingEffects":
        """Read sums by the score's bin, in the order of the scores, and by outcome."""
        parts = sums.split(1)
        if sums.by_client is None or len(parts) < 2:
            return cls((1.0, 1.0), np.empty(0))
        axis = {label: place for place, label in enumerate(dict.fromkeys(sums.labels))}
        shares = sums.spread(sums.weight, list(axis), (0, 1))
        shares /= shares.sum(axis=0)
        below = np.cumsum(shares, axis=0) - shares / 2
        return cls.of_classes(
            [
                parts[side].cell_scatter(placements[[axis[at] for at in parts[side].labels]])
                for side, placements in enumerate((1 - below[:, 1], below[:, 0]))
            ]
        )

    @classmethod
    def of_classes(cls, sides: Sequence[tuple[Scatter, Floats]]) -> "RankingEffects":
        """Take each class's scatter, and each client's influence through that class."""
        effects = np.array([scatter.effect()[0] for scatter, _ in sides])
        variances = effects * [scatter.independent[0] for scatter, _ in sides]
        influences = [influence for _, influence in sides]
        if variances.any():
            # A client who defaults has rows in both classes.
            effects *= 1 + 2 * (influences[0] @ influences[1]) / variances.sum()
        negatives, positives = np.maximum(effects, 1.0).tolist()
        return cls((negatives, positives), influences[0] + influences[1])


@dataclass(frozen=True, eq=False)
class LevelEffects:
    """The design effects of several rankings that share clients, such as each period's.

    Parameters
    ----------
    classes : mapping
        Those of ``RankingEffects``, for each level that has both classes.
    correlations : ndarray
        Between the AUCs of those levels.
    """

    classes: Mapping[Hashable, tuple[float, float]]
    correlations: Floats

    @classmethod
    def of(cls, parts: Mapping[Hashable, GroupSums]) -> "LevelEffects":
        """Read what ``RankingEffects`` does for each level."""
        classes, influences = {}, []
        for level, sums in parts.items():
            if len((effects := RankingEffects.of(sums)).influence):
                classes[level] = effects.classes
                influences.append(sparse.csr_array(effects.influence[np.newaxis]))
        if not influences:
            return cls({}, np.empty((0, 0)))
        matrix = sparse.vstack(influences)
        return cls(classes, correlation_from((matrix @ matrix.T).toarray()))

    def correlation(self, first: Hashable, second: Hashable) -> float:
        """Give the correlation of two levels' AUCs, which is zero without clients."""
        if first not in self.classes or second not in self.classes:
            return 0.0
        one, two = map(list(self.classes).index, (first, second))
        return float(self.correlations[one, two].clip(-_MOST_ALIKE, _MOST_ALIKE))
