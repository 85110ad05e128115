"""What the checks of decisions share: the cut-off, and applicants who have no outcome."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from skvalid.core import ModelCheck
from skvalid.core.parameters import role
from skvalid.data import Sample
from skvalid.data.cutoff import CutoffSteps, require_cutoff, scored
from skvalid.data.outcome_rows import with_known_outcomes
from skvalid.measures.exposure import exposure_of
from skvalid.results.formatting import count_of
from skvalid.stats.summaries.groups import GroupSums

# Refused applicants have an outcome only if someone overrode the model, and those are the best of
# them. A set is not judged if it has outcomes less than half as often as the approved have.
LEAST_KNOWN = 0.5


def amount(xp: Any, exposure: Any, *others: Any) -> Any:
    """Take the exposure."""
    return exposure


def defaulted_amount(xp: Any, exposure: Any, outcome: Any) -> Any:
    """Take the exposure of a default."""
    return exposure * outcome


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionCheck(ModelCheck):
    """A check of who is approved. Applicants without an outcome count in its approval rates."""

    cutoff: float | None = role()
    exposure: Hashable = role()

    def in_scope(self, sample: Sample) -> Sample:
        """Keep every row, since an application needs no outcome to be approved."""
        return sample

    @staticmethod
    def with_outcomes(sample: Sample) -> Sample:
        """Keep the rows whose outcome can be known, and note in the result how many cannot."""
        known = with_known_outcomes(sample)
        if known is not sample:
            sample.notes |= known.notes
        return known

    def columns_read(self, sample: Sample, *, fitting: bool = False) -> list[Hashable]:
        columns = super().columns_read(sample, fitting=fitting)
        require_cutoff(sample)
        return columns

    @staticmethod
    def exposures(sample: Sample, steps: Sequence[CutoffSteps], *, outcomes: bool) -> GroupSums:
        """Sum the exposure in each cell and, with ``outcomes``, also that of its defaults."""
        keys, exposure = [one.key for one in steps], exposure_of(sample)
        if outcomes:
            sums = sample.sums(amount, defaulted_amount, of=[exposure, sample.outcome], by=keys)
        else:
            sums = sample.sums(amount, of=[exposure], by=keys)
        return scored(sums, steps)


def without_exposure(cells: GroupSums, amounts: GroupSums) -> str:
    """Say how many rows have no exposure."""
    count = cells.n_rows - amounts.n_rows
    return (
        f"the figures by exposure leave out {count_of(count, 'row')} without one" if count else ""
    )


def without_outcome(cells: GroupSums, known: GroupSums) -> str:
    """Say how many rows have no outcome."""
    count = cells.n_rows - known.n_rows
    return (
        f"the default rates leave out {count_of(count, 'row')} without a usable outcome"
        if count
        else ""
    )
