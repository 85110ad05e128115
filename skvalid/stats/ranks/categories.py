"""Rank a categorical feature by its levels' default rates, without rewarding noise."""

from dataclasses import replace

import numpy as np

from skvalid.exceptions import Undefined
from skvalid.stats.arrays import Floats, effective_size, ratio
from skvalid.stats.bins.binning import BinCounts
from skvalid.stats.ranks.ranking import Ranking
from skvalid.stats.ranks.ranking_intervals import Auc
from skvalid.stats.significance import Homogeneity
from skvalid.stats.summaries.distribution import Distribution

N_FOLDS = 5
# The variance that a noisy order of the levels adds to a cross-fitted AUC, in multiples of a random
# score's. Tuned for 95% coverage on 2 to 30 levels of pure noise.
_ORDER_NOISE = 2.0


def level_rates(negatives: Floats, positives: Floats) -> Floats:
    """Give each level's default rate, and the overall one to a level without rows."""
    total = negatives + positives
    overall = positives.sum() / total.sum() if total.any() else 0.0
    # Rounded, so that levels with the same rate stay tied whatever the scale of the weights.
    return np.where(total > 0, ratio(positives, total), overall).round(12)


def without_missing(counts: BinCounts) -> BinCounts:
    """Empty the bin of missing values."""
    present = np.arange(len(counts.weight)) < len(counts.weight) - 1
    return replace(counts, weight=counts.weight * present, squares=counts.squares * present)


def rank_levels(rates: Floats, negatives: BinCounts, positives: BinCounts) -> Ranking:
    """Rank the rows by their level's given rate."""
    order = np.argsort(rates)

    def along(counts: BinCounts) -> Distribution:
        held = order[counts.weight[order] > 0]
        return Distribution(rates[held], len(held), counts.weight[held], counts.squares[held])

    def effect(counts: BinCounts, others: Distribution) -> float:
        placements = others.weight_up_to(rates) + others.weight_up_to(rates, "left")
        return counts.further_effect(placements / (others.total or 1))

    goods, bads = along(negatives), along(positives)
    return Ranking.of(
        goods.with_effect(effect(negatives, bads)), bads.with_effect(effect(positives, goods))
    )


def cross_fitted_auc(negatives: BinCounts, positives: BinCounts, random_state: int) -> Auc:
    """Rank each of five folds of the counts by the rates of the other four, and average."""
    rates = level_rates(negatives.weight, positives.weight)
    whole = Auc.of(rank_levels(rates, negatives, positives))
    generator = np.random.default_rng(random_state)
    negative_folds, positive_folds = (_deal(counts, generator) for counts in (negatives, positives))
    areas = []
    for held_out in zip(negative_folds, positive_folds, strict=True):
        if all(fold.any() for fold in held_out):
            rest = (
                (negatives.weight - held_out[0]).clip(0),
                (positives.weight - held_out[1]).clip(0),
            )
            folds = (BinCounts(fold, fold, 0) for fold in held_out)
            areas.append(rank_levels(level_rates(*rest), *folds).auc)
    if not areas:
        raise Undefined("there are too few rows to rank its levels")
    value = float(np.mean(areas))
    chance_variance = (1 / whole.positive_size + 1 / whole.negative_size) / 12
    return replace(
        whole,
        value=value,
        variance=whole.variance
        + _ORDER_NOISE * _noise_share(negatives, positives) * chance_variance,
        # An order learnt from a sample does worse than the true one on other rows, and about as
        # much better on its own.
        shortfall=max(whole.value - value, 0.0) / 2,
    )


def _noise_share(negatives: BinCounts, positives: BinCounts) -> float:
    """Give the share of the differences between levels that chance would explain: df / χ²."""
    test = Homogeneity.of(*(counts.shares * counts.size for counts in (negatives, positives)))
    return test.degrees / max(test.statistic, test.degrees, 1)


def _deal(counts: BinCounts, generator: np.random.Generator) -> Floats:
    """Split each level's weight over the folds, as its independent rows would fall."""
    rows = np.maximum((effective_size(counts.weight, counts.squares) + 1e-6).round(), 1).astype(int)
    rows[counts.weight == 0] = 0
    dealt = generator.multinomial(rows, np.full(N_FOLDS, 1 / N_FOLDS)).T
    return np.asarray(dealt * (counts.weight / np.maximum(rows, 1)))
