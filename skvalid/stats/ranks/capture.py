"""The loss capture curve: the share of the loss against the share of the exposure."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from skvalid.exceptions import Undefined
from skvalid.stats.arrays import Floats, Ints
from skvalid.stats.summaries.groups import GroupSums


@dataclass(frozen=True, eq=False)
class CaptureCurve:
    """The exposure and the loss at each step of an order, lowest step first.

    Parameters
    ----------
    held, lost : ndarray
        Each step's share of the exposure and of the loss.
    steps : ndarray
        The step of each group that the curve was made from.
    """

    held: Floats
    lost: Floats
    steps: Ints

    @classmethod
    def of(cls, values: Sequence[Hashable], exposure: Floats, loss: Floats) -> "CaptureCurve":
        """Order groups by a number, pooling those that are tied."""
        if loss.sum() <= 0:
            raise Undefined("there was no loss")
        steps = np.unique(np.array(values, dtype=float), return_inverse=True)[1]
        held, lost = (np.bincount(steps, part) / part.sum() for part in (exposure, loss))
        return cls(held, lost, steps)

    @property
    def points(self) -> tuple[Floats, Floats]:
        """The cumulative shares, highest step first."""
        held, lost = (np.append(0, np.cumsum(part[::-1])) for part in (self.held, self.lost))
        return held, lost

    @property
    def area(self) -> float:
        """The area between the curve and the diagonal."""
        return float(self.lost @ _below(self.held)) - 0.5

    @property
    def slopes(self) -> Floats:
        """The area's derivatives by each group's share of the exposure, and of the loss."""
        both = np.array([1 - _below(self.lost), _below(self.held)]) - (self.area + 0.5)
        return np.asarray(both[:, self.steps])


def _below(shares: Floats) -> Floats:
    return np.cumsum(shares) - shares / 2


def capture_ratio(model: CaptureCurve, ideal: CaptureCurve) -> float:
    """Divide the model's area by that of the order of the realised values."""
    if ideal.area < 1e-12:
        raise Undefined("the realised values are all the same")
    return min(max(model.area / ideal.area, -1.0), 1.0)


def capture_variance(cells: GroupSums) -> float:
    """Give the ratio's sandwich variance, from exposure and loss by estimated and realised bin."""
    if cells.totals[1].sum() <= 0:
        return math.nan
    model, ideal = (
        CaptureCurve.of(bins, *cells.totals) for bins in zip(*cells.levels, strict=True)
    )
    if ideal.area < 1e-12:
        return math.nan
    slopes = (model.slopes - model.area / ideal.area * ideal.slopes) / ideal.area
    slopes /= cells.totals.sum(axis=1, keepdims=True)
    # Scaling all sums changes nothing, so the influences sum to zero and need no centring.
    by_row = max(float(np.einsum("ig,jg,ijg->", slopes, slopes, cells.products)), 0.0)
    if (parts := cells.by_client) is None:
        return by_row
    influence = np.einsum("te,te->e", parts.per_entry(slopes), parts.totals)
    return max(float((parts.per_client(influence) ** 2).sum()), by_row)
