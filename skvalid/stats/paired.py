"""DeLong's comparison of two scores on the same rows."""

from dataclasses import dataclass

import numpy as np

from skvalid.stats.arrays import Floats, Mask
from skvalid.stats.distribution import Distribution
from skvalid.stats.ranking import Ranking


@dataclass(frozen=True, eq=False)
class PairedAucs:
    """Two rankings of the same rows, and the variance of the difference of their AUCs."""

    first: Ranking
    second: Ranking
    variance: float

    @classmethod
    def of(
        cls,
        positive: Mask,
        scores: tuple[Floats, Floats],
        weights: Floats | None,
        *,
        sampling: bool,
    ) -> "PairedAucs":
        """Compare how far each row outranks the other class under the two scores."""
        classes = (~positive, positive)
        masses = [None if weights is None else weights[rows] for rows in classes]
        first, second = (
            [
                Distribution.of(score[rows], mass, sampling=sampling)
                for rows, mass in zip(classes, masses, strict=True)
            ]
            for score in scores
        )
        rankings, variance = (Ranking.of(*first), Ranking.of(*second)), 0.0
        for own, (rows, mass) in enumerate(zip(classes, masses, strict=True)):
            gaps = _placements(scores[1][rows], second[1 - own])
            gaps -= _placements(scores[0][rows], first[1 - own])
            spread = (gaps - np.average(gaps, weights=mass)) ** 2
            if mass is not None:
                spread *= mass**2 if sampling else mass
            size = first[own].size
            correction = size / (size - 1) if size > 1 + 1e-9 else np.nan
            variance += float(spread.sum()) / first[own].total ** 2 * correction
        return cls(*rankings, variance)


def _placements(scores: Floats, others: Distribution) -> Floats:
    # Searching in order is many times quicker than at random.
    order, shares = np.argsort(scores), np.empty(len(scores))
    ordered = scores[order]
    shares[order] = others.weight_up_to(ordered) + others.weight_up_to(ordered, "left")
    return shares / (2 * others.total)
