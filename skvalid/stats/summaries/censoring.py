"""Weights that make up for the loans which were still open before a horizon.

Picture the loans whose observation window reaches the horizon, whatever became of them. Their
outcome is known, so they can be compared with their PDs like any closed book. A loan that is seen
at the horizon is one of them, and a loan that was last seen open before it is not. A loan that
ended earlier hides its window, so it counts with the chance that the window was long enough. That
chance is G(horizon) / G(end), where G is the Kaplan-Meier curve of censoring among similar loans.

With one group of loans these are the usual inverse probability weights, scaled by G(horizon), and
the weighted default rate is the Aalen-Johansen estimate.
"""

import math
from dataclasses import dataclass

import numpy as np

from skvalid.caching import cached_property
from skvalid.stats.arrays import Floats, Ints, Mask, ratio

OPEN, DEFAULT, OTHER_EXIT = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Censoring:
    """Cells of loans that are alike in vintage, band of risk, step of time and event.

    Parameters
    ----------
    vintage, band, step, event : ndarray
        Each cell's, numbered from zero.
    weight : ndarray
        Each cell's Σw.
    overlap : ndarray
        For each step before the horizon, the chance that a censoring in it comes before an exit in
        it. That is zero where the step is a single time, since exits then come first.
    """

    vintage: Ints
    band: Ints
    step: Ints
    event: Ints
    weight: Floats
    overlap: Floats

    @classmethod
    def pooled(cls, step: Ints, event: Ints, weight: Floats, overlap: Floats) -> "Censoring":
        """Take all loans as one group."""
        return cls(np.zeros_like(step), np.zeros_like(step), step, event, weight, overlap)

    @cached_property
    def chances(self) -> Floats:
        """Each cell's chance that its window reaches the horizon."""
        hazard = self._hazards[0]
        later = np.ones_like(hazard)
        later[..., :-1] = np.cumprod(1 - hazard[..., :0:-1], axis=-1)[..., ::-1]
        of_exits = later * (1 - (1 - self._overlap) * hazard)
        return np.where(self._lost, 0.0, of_exits.take(self._places))

    def influence(self, totals: Floats) -> Floats:
        """Give what a row of each cell adds to Σ chance × total by moving the estimate of G."""
        hazard, exposed = self._hazards
        ended = self._laid_out(self.chances * totals)
        affected = np.cumsum(ended, axis=-1) - self._overlap * ended
        room = exposed * (1 - hazard)
        slope = np.divide(affected, room, out=np.zeros_like(room), where=room > 0)
        slope[..., -1] = 0.0
        gain = slope * hazard
        before = np.cumsum(gain, axis=-1) - gain
        of_lost, of_others = before + (gain - slope), before + gain * self._overlap
        return np.where(self._lost, of_lost.take(self._places), of_others.take(self._places))

    @cached_property
    def _shape(self) -> tuple[int, int, int]:
        """That of a grid whose last step holds all that reached the horizon."""
        return int(self.vintage.max()) + 1, int(self.band.max()) + 1, len(self.overlap) + 1

    @cached_property
    def _places(self) -> Ints:
        """Locate the cells on the flattened grid."""
        return np.ravel_multi_index((self.vintage, self.band, self.step), self._shape, mode="clip")

    @property
    def _overlap(self) -> Floats:
        return np.append(self.overlap, 0.0)

    @cached_property
    def _lost(self) -> Mask:
        return np.asarray((self.event == OPEN) & (self.step < len(self.overlap)))

    def _laid_out(self, values: Floats) -> Floats:
        grid = np.bincount(self._places, values, math.prod(self._shape))
        return np.asarray(grid, dtype=float).reshape(self._shape)

    @cached_property
    def _hazards(self) -> tuple[Floats, Floats]:
        """Give the hazard of censoring in each group and step, and the weight exposed to it."""
        every, lost = self._laid_out(self.weight), self._laid_out(self.weight * self._lost)
        own, exposed = self._hazard(every, lost)
        of_vintage, _ = self._hazard(*(part.sum(axis=1, keepdims=True) for part in (every, lost)))
        # A band whose last loan has ended says nothing about later times. Taking that for an
        # absence of censoring would favour the small bands in which all loans defaulted.
        return np.where(exposed > 0, own, of_vintage), exposed

    def _hazard(self, every: Floats, lost: Floats) -> tuple[Floats, Floats]:
        later = np.zeros_like(every)
        later[..., :-1] = np.cumsum(every[..., :0:-1], axis=-1)[..., ::-1]
        # Where no loan goes on, a censoring ends the follow-up whatever the order within the step.
        exposed = later + lost + np.where(later > 0, self._overlap * (every - lost), 0.0)
        return np.nan_to_num(ratio(lost, exposed)), exposed


def overlaps(step: Ints, event: Ints, weight: Floats, durations: Floats, widths: Floats) -> Floats:
    """Estimate ``Censoring.overlap`` from each cell's Σw·duration and the widths of the steps.

    It is a half if exits and censorings are both spread over a step, and zero if the censorings
    lie at its end, as when defaults have a day and the book is read at the ends of months.
    """

    def mean_time(cells: Mask) -> Floats:
        sums = (np.bincount(step, part * cells, len(widths)) for part in (durations, weight))
        return ratio(*sums)[: len(widths)]

    lead = ratio(mean_time(event != OPEN) - mean_time(event == OPEN), widths)
    return np.where(widths > 0, np.nan_to_num(0.5 + lead).clip(0, 1), 0.0)


def placements(scores: Floats, cases: Floats, controls: Floats) -> tuple[float, Floats, Floats]:
    """Give the AUC of weighted entries, and the influence on it of a case and a control in each."""
    distinct, place = np.unique(scores, return_inverse=True)
    of_cases, of_controls = (
        np.bincount(place, side, len(distinct)) / side.sum() for side in (cases, controls)
    )
    outranks = np.cumsum(of_controls) - of_controls / 2
    outranked = 1 - np.cumsum(of_cases) + of_cases / 2
    auc = float(np.clip(of_cases @ outranks, 0, 1))
    return auc, (outranks[place] - auc) / cases.sum(), (outranked[place] - auc) / controls.sum()
