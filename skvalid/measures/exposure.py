"""Sums in which each row counts by its exposure, and which of them may be shown."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.roles import describe
from skvalid.exceptions import InputError, Undefined
from skvalid.stats.arrays import Mask
from skvalid.stats.bins.binning import NumericBins
from skvalid.stats.disclosure import TOO_FEW, roughly
from skvalid.stats.summaries.groups import GroupSums

# Zero, above zero, and missing.
_HELD = NumericBins(((0.0, True),))


def exposure_of(sample: Sample) -> ask.Number:
    """Give the exposures as an input of sums, refusing text, infinity and negative amounts.

    Zero is a valid amount, unless the whole table has no other. Sums leave out the rows that have
    none, as for any input.
    """
    exposure = sample.finite(sample.column_of("exposure"), "exposure")
    lowest, _ = sample.summary(ask.Extent(exposure.column))
    if lowest < 0:
        raise InputError(
            f"An exposure cannot be negative, but {describe(exposure.column)} holds "
            f"{roughly(lowest)}. Set a credit balance to 0, and a code for an unknown amount to "
            "missing."
        )
    if not sample.source.whole.summary(ask.Extent(exposure.column))[1] > 0:
        raise InputError(f"Every exposure in {describe(exposure.column)} is zero or missing.")
    return exposure


@dataclass(frozen=True)
class _Amount:
    """A term: another term times the exposure, which is the last input, up to a cap."""

    term: ask.Term
    cap: float

    def __call__(self, xp: Any, *inputs: Any) -> Any:
        *values, exposure = inputs
        if self.cap < math.inf:
            exposure = xp.where(exposure < self.cap, exposure / self.cap, 1.0)
        return exposure * self.term(xp, *values)


def amount_sums(
    sample: Sample,
    *expressions: ask.Term,
    of: Sequence[ask.Input],
    by: Sequence[ask.Key] = (),
    cap: float = math.inf,
) -> GroupSums:
    """Sum the exposure, and then each expression times it, in the groups that have any.

    With a ``cap``, the exposure is taken as a share of it, and as 1 at most.
    """
    amounts = (_Amount(term, cap) for term in (terms.one, *expressions))
    sums = sample.sums(*amounts, of=(*of, exposure_of(sample)), by=by)
    held = [group for group, total in enumerate(sums.totals[0]) if total > 0]
    if not held:
        raise Undefined("no row that has the other values has an exposure above zero")
    # The user who passes only a few rows has asked about those rows.
    if not by and not held_cells(sample, of).shown.all() and sample.sums().shown.all():
        raise Undefined(f"it would show the exposure of {TOO_FEW}")
    return sums.take(held)


def usual_exposure(sample: Sample, of: Sequence[ask.Input]) -> float:
    """Give the mean of the exposures above zero.

    Capped there, no large exposure decides how much the errors scatter, and the wild ratios of
    tiny ones do not either.
    """
    sums = amount_sums(sample, of=of, by=[ask.Binned(exposure_of(sample).column, _HELD)])
    return float(sums.means[0, 0])


def rows_without_exposure(
    sample: Sample, of: Sequence[ask.Input] = (), by: Sequence[ask.Key] = ()
) -> dict[str, int]:
    """Count, as details, the rows whose exposure is zero or missing, if there are any."""
    sums = sample.sums(of=of, by=[ask.Binned(exposure_of(sample).column, _HELD), *by])
    zero, _, missing = sums.spread(sums.rows, range(len(_HELD)))
    counts = {"rows_with_zero_exposure": int(zero), "rows_with_missing_exposure": int(missing)}
    return {name: count for name, count in counts.items() if count}


def held_cells(sample: Sample, of: Sequence[ask.Input], *by: ask.Key) -> GroupSums:
    """Count the rows that have an exposure above zero, which are those behind an amount."""
    cells = sample.sums(of=of, by=[*by, ask.Binned(exposure_of(sample).column, _HELD)])
    return cells.split().get(1, cells.take([]))


def shown_amounts(
    sample: Sample, of: Sequence[ask.Input], key: ask.Key, labels: Sequence[Hashable]
) -> Mask:
    """Tell for some levels of a key whether their amounts may be shown: each class's, if any."""
    cells = held_cells(sample, of, key, *(spec for spec in of if isinstance(spec, ask.Outcome)))
    return np.asarray(cells.spread((~cells.shown).astype(float), labels) == 0)


def require_shown_classes(sample: Sample) -> None:
    """Refuse to give the defaulted exposure where that, or the rest, is a few clients' own."""
    if not held_cells(sample, (sample.outcome, sample.probability), sample.outcome).shown.all():
        raise Undefined(f"it would show the exposure of {TOO_FEW} with one outcome")
