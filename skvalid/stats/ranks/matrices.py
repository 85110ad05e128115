"""Measures on a table of ordered classes: rating migration, and estimated against realised LGD."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skvalid.exceptions import Undefined
from skvalid.stats.arrays import Floats, effective_size, ratio
from skvalid.storable import storable


def bandwidths(moves: Floats) -> tuple[float, float]:
    """Give the mean length of the downgrades and of the upgrades, over the longest possible."""
    origin, destination = np.indices(moves.shape)
    longest = np.maximum(origin, len(moves) - 1 - origin)
    upper, lower = (
        float(
            ratio((np.abs(destination - origin) * moves)[side].sum(), (longest * moves)[side].sum())
        )
        for side in (destination > origin, destination < origin)
    )
    return upper, lower


def migration_z(shares: Floats, sizes: Floats) -> Floats:
    """Give the z of each cell's share against its neighbour's nearer the diagonal."""
    origin, destination = np.indices(shares.shape)
    nearer = shares[origin, destination - np.sign(destination - origin)]
    spread = shares * (1 - shares) + nearer * (1 - nearer) + 2 * shares * nearer
    z = ratio(nearer - shares, np.sqrt(ratio(spread, sizes[:, np.newaxis]).clip(0)))
    return np.where(origin == destination, np.nan, z)


@storable("generalized_auc")
@dataclass(frozen=True)
class GeneralizedAucValue:
    """The ECB's generalised AUC, its variance, and the effective rows behind it."""

    value: float
    variance: float
    size: float

    @classmethod
    def of(
        cls, weight: Floats, squares: Floats, design_effect: Callable[[Floats], float] | None = None
    ) -> "GeneralizedAucValue":
        """Read a table of estimated (rows) by realised class, as Σw and Σv.

        ``design_effect`` is a function of each cell's influence.
        """
        total = weight.sum()
        cells, rows = weight / total, weight.sum(axis=1, keepdims=True) / total
        untied = 1 - float((rows**2).sum())
        if untied < 1e-14:
            raise Undefined("all estimates fall in one class")
        row_signs, column_signs = (
            np.sign(np.subtract.outer(np.arange(count), np.arange(count))) for count in weight.shape
        )
        concordance = row_signs @ cells @ column_signs.T
        surplus = float((cells * concordance).sum())
        influence = (untied * concordance - surplus * (1 - rows)) / untied**2
        if design_effect:
            squares = squares * design_effect(influence)
        variance = float((squares * influence**2).sum()) / total**2
        size = float(effective_size(total, squares.sum()))
        return cls(min(max((surplus / untied + 1) / 2, 0.0), 1.0), variance, size)
