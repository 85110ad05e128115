"""Estimates from tables of grades: shares of cells, long-run default rates and paired Ginis."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from skvalid.stats.arrays import Floats, Mask
from skvalid.stats.binomial import exact_rate
from skvalid.stats.calibration import Pools
from skvalid.stats.clusters import ClientSums
from skvalid.stats.design_effects import RankingEffects, pool_correlation
from skvalid.stats.groups import GroupSums
from skvalid.stats.intervals import Estimate, Interval, critical_value, normal, proportion


def with_pds(sums: GroupSums, pds: Floats) -> GroupSums:
    """Add to sums of the outcome a second term: a PD that all rows of a group share."""

    def fetch() -> ClientSums | None:
        if (parts := sums.by_client) is None:
            return None
        place = {level: group for group, level in enumerate(sums.levels)}
        each = parts.per_entry(pds[[place[level] for level in parts.levels]])
        return replace(parts, totals=np.array([parts.totals[0], each * parts.weight]))

    mixed = pds * sums.cross[0]
    return replace(
        sums,
        totals=np.array([sums.totals[0], pds * sums.weight]),
        cross=np.array([sums.cross[0], pds * sums.squares]),
        products=np.array([[sums.products[0, 0], mixed], [mixed, pds**2 * sums.squares]]),
        fetch_clients=fetch if sums.fetch_clients else None,
        # A master scale is public.
        headcount=None,
    )


def share_of_cells(sums: GroupSums, chosen: Mask) -> Estimate:
    """Estimate the share of the weight that lies in some of the groups."""
    share = min(float(sums.weight[chosen].sum() / sums.weight.sum()), 1.0)
    size = float(sums.pooled().row_size[0])
    if 0 < share < 1:
        # The chosen rows may have other sampling weights than the rest.
        variance = float(sums.squares @ (chosen - share) ** 2 / sums.weight.sum() ** 2)
        size = min(size, share * (1 - share) / variance)
    return proportion(share, size / sums.cell_effect(chosen.astype(float)))


def long_run_excess(periods: GroupSums, correlation: float) -> Estimate:
    """Estimate the mean of the periods' default rates over the mean of their PDs, less 1.

    The interval holds two others. One is exact for the number of defaults. The other is Student's
    over the periods, which allows for good and bad years without a model of them.
    """
    pools, count = Pools.of(periods), len(periods)
    rate, pd = float(pools.rate.mean()), float(pools.pd.mean())
    if pd == 0:
        value = math.inf if rate else 0.0
        return Estimate(value, lambda alpha: (value, value))
    spreads, overlap = pools.size_at(np.full(count, rate)) ** -0.5, pool_correlation(periods)
    shared = np.eye(count) if overlap is None else overlap.clip(0)
    size = count**2 / float(spreads @ shared @ spreads)
    # The mean of several periods' common factors varies that much less than one of them.
    estimate = exact_rate(rate, size, correlation / count)
    if count > 1 and rate > 0:
        error = float((pools.rate - pools.pd * rate / pd).std(ddof=1)) / math.sqrt(count)

        def limits(alpha: float) -> Interval:
            # Default rates vary from year to year by a factor, so the ends are on the log scale.
            margin = critical_value(alpha, count - 1) * error / rate
            return rate * math.exp(-margin), math.exp(min(math.log(rate) + margin, 0.0))

        estimate = estimate.enclosing(Estimate(rate, limits))
    return estimate.map(lambda share: share / pd - 1)


@dataclass(frozen=True)
class PairedGinis:
    """The Ginis of two ratings of the same rows, and the second less the first."""

    first: float
    second: float
    change: Estimate

    @classmethod
    def of(
        cls, classes: tuple[GroupSums, GroupSums], places: Mapping[Hashable, int]
    ) -> "PairedGinis":
        """Read the negatives' and the positives' sums by both ratings, with DeLong's method."""
        first, second = (_placements(classes, places, key) for key in (0, 1))
        gaps = [after - before for before, after in zip(first, second, strict=True)]
        aucs = [float(np.average(one[1], weights=classes[1].weight)) for one in (first, second)]
        sizes = np.array([part.pooled().row_size[0] for part in classes])
        variances = np.array(
            [
                part.squares @ (gap - (aucs[1] - aucs[0])) ** 2 / part.weight.sum() ** 2
                for part, gap in zip(classes, gaps, strict=True)
            ]
        )
        # By chance no default may have been moved, which would show no variance at all. So one
        # more is imagined, with the typical move.
        moved = np.concatenate(
            [part.weight * [places[a] != places[b] for a, b, _ in part.levels] for part in classes]
        )
        if moved.any():
            variances[1] += np.average(np.concatenate(gaps) ** 2, weights=moved) / sizes[1] ** 2
        if classes[0].by_client is not None:
            sides = [part.cell_scatter(gap) for part, gap in zip(classes, gaps, strict=True)]
            variances *= RankingEffects.of_classes(sides).classes
        degrees = round(min(float(part.pooled().size[0]) for part in classes), 6) - 1
        variance = float(variances @ (sizes / (sizes - 1))) if degrees > 0 else math.nan
        change = normal(2 * (aucs[1] - aucs[0]), 4 * variance, within=(-2, 2), degrees=degrees)
        return cls(2 * aucs[0] - 1, 2 * aucs[1] - 1, change)


def _placements(
    classes: tuple[GroupSums, GroupSums], places: Mapping[Hashable, int], key: int
) -> list[Floats]:
    """Give each cell the share of the other class that one rating puts on the right side of it."""
    ranks = [np.array([places[level[key]] for level in part.levels]) for part in classes]
    below = []
    for rank, part in zip(ranks, classes, strict=True):
        shares = np.bincount(rank, part.weight, max(places.values()) + 1) / part.weight.sum()
        below.append(np.cumsum(shares) - shares / 2)
    return [1 - below[1][ranks[0]], below[0][ranks[1]]]
