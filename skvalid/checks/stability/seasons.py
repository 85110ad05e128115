"""How far the reference's own months, quarters and other spans differ from the whole of it."""

import contextlib
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.exceptions import InputError
from skvalid.results import Report
from skvalid.stats.arrays import Floats

_YEAR = 12


def months_of(sample: Sample) -> tuple[ask.Period, list[Hashable]] | None:
    """Give the key of a sample's months and those that it has, if it has readable dates."""
    if sample.roles.date is not None and sample.source.has(sample.roles.date):
        with contextlib.suppress(InputError):
            key = ask.Period(sample.roles.date, sample.roles.date_format, "month")
            return key, sample.sums(by=[key]).labels
    return None


def by_span(months: Floats, shift: Callable[[Floats], Floats]) -> list[float]:
    """Give the largest ``shift`` of any run of one month, of two, and so on up to a year.

    ``months`` has a row of sums for each month. A run is at most half of them.
    """
    running = np.vstack([np.zeros(months.shape[1]), months.cumsum(axis=0)])
    lengths = range(1, min(len(months) // 2, _YEAR) + 1)
    if not lengths:
        return []
    runs = [running[n:] - running[:-n] for n in lengths]
    with np.errstate(all="ignore"):
        largest = np.fmax.reduceat(shift(np.vstack(runs)), np.cumsum([0, *map(len, runs[:-1])]))
    return list(np.fmax(largest, 0).tolist())


def usual_for(sample: Sample, spans: Sequence[float]) -> float:
    """Pick the shift that is usual for as many months as a sample has, or zero if none is known."""
    count = len(found[1]) if spans and (found := months_of(sample)) else 0
    return spans[count - 1] if 0 < count <= len(spans) else 0.0


def usual_shifts(report: Report) -> dict[Hashable, float]:
    """Give each column's highest PSI in a part of the reference that is as long as the sample."""
    result = report.get("psi_by_period")
    return dict(result.details.get("usual_psi", {})) if result else {}
