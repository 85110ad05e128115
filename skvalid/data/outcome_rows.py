"""The rows whose outcome can say something about the model."""

import datetime
from dataclasses import replace

import numpy as np
import pandas as pd

from skvalid.data import requests as ask
from skvalid.data import terms
from skvalid.data.predictions import holds_hard_labels
from skvalid.data.roles import describe
from skvalid.data.sample import Sample
from skvalid.exceptions import InputError
from skvalid.stats.bins.binning import NumericBins
from skvalid.stats.disclosure import MIN_CLIENTS
from skvalid.stats.summaries.groups import GroupSums

# Some borrowers in a default grade are cured, so not all of its rows need to have defaulted.
_DEFAULT_GRADE_RATE = 0.9
_CERTAIN = 1 - 1e-9
# A forest or an isotonic curve that gives PDs of 1 also gives PDs of 0, and many over a half.
_LIKELY, _MOST_BESIDE = 0.5, 0.2
# Dates after a gap are strays if they are under this share of the table, and of the gap's rows.
_STRAY = 0.1


def with_known_outcomes(sample: Sample) -> Sample:
    """Leave out the open outcome windows and, if the roles ask for it, the default grade.

    The sample that comes back has a remark and a note on each.
    """
    source, roles = sample.source, sample.roles
    windows = open_windows(sample)
    steps = {
        "undated": (windows and _dated(sample), "without a date"),
        "open_windows": (windows, "whose outcome window is still open"),
        "default_grade": (default_grade(sample), "already in default, with a PD of 1,"),
    }
    if not any(kept for kept, _ in steps.values()):
        return sample
    notes, remarks = {}, []
    for name, (kept, which) in steps.items():
        narrowed = source.where(kept) if kept else source
        if count := source.n_rows - narrowed.n_rows:
            notes[name] = count
            remarks.append(f"{count:,} {'row' if count == 1 else 'rows'} {which} did not count")
        source = narrowed
    known = Sample(source, replace(roles, without_default_grade=False))
    known.notes |= notes | ({"as_of": str(known_until(sample))} if "open_windows" in notes else {})
    known.remarks += remarks
    return known


def open_windows(sample: Sample) -> ask.NotAfter | None:
    """Give the filter that leaves out the rows whose window is not known to end by ``as_of``."""
    roles = sample.roles
    if roles.horizon is None:
        return None
    if roles.date is None:
        raise InputError("horizon= needs the dates at which the outcome windows start: pass date=.")
    if (span := _span(sample)) is None:
        raise InputError(f"horizon= needs dates, and {describe(roles.date)} holds none.")
    known = known_until(sample)
    if (last_day := _moved(str(known), -roles.horizon)) < span[0]:
        cause = (
            "Check horizon= and as_of=, which is by default the latest date."
            if roles.as_of
            else "Pass as_of= if outcomes are known for longer."
        )
        raise InputError(
            f"No outcome window of {roles.horizon} months has closed by {known}, since the "
            f"first date is {span[0]}. {cause}"
        )
    is_all = last_day >= span[1] and _dated(sample) is None
    return None if is_all else ask.NotAfter(roles.date, roles.date_format, last_day)


def has_closed_window(sample: Sample) -> bool:
    """Tell whether any outcome window has closed. Without dates, ``open_windows`` says so."""
    if sample.roles.date is None or (span := _span(sample)) is None:
        return True
    return _moved(str(known_until(sample)), -(sample.roles.horizon or 0)) >= span[0]


def known_until(sample: Sample) -> datetime.date | None:
    """Give the day up to which outcomes are known: ``as_of``, or else the latest date."""
    if sample.roles.as_of is not None:
        return sample.roles.last_known_day()
    return datetime.date.fromisoformat(day) if (day := _latest_day(sample)) else None


def closing_day(sample: Sample) -> str | None:
    """Give the day by which all windows have closed, if that is left to a later sample to tell."""
    horizon = sample.roles.horizon
    if horizon is None or sample.roles.as_of is not None or not (day := _latest_day(sample)):
        return None
    return _moved(day, horizon)


def _span(sample: Sample) -> tuple[str, str] | None:
    sample.source.require(sample.roles.date, "date")
    return sample.source.whole.summary(ask.DateRange(sample.roles.date, sample.roles.date_format))


def _months(sample: Sample) -> GroupSums:
    month = ask.Period(sample.roles.date, sample.roles.date_format, "month")
    return sample.source.whole.summary(ask.Sums((), (), None, (month,)))


def _dated(sample: Sample) -> ask.NotAfter | None:
    """Give the filter that leaves out the rows without a date, if there are any."""
    roles, span = sample.roles, _span(sample)
    if span is None or _months(sample).n_rows == sample.source.whole.n_rows:
        return None
    return ask.NotAfter(roles.date, roles.date_format, span[1])


def _latest_day(sample: Sample) -> str | None:
    """Give the latest date, passing over a few that lie alone beyond the others, as typos do."""
    roles = sample.roles
    if not sample.source.has(roles.date) or (span := _span(sample)) is None:
        return None
    found = _months(sample)
    months = np.array(found.labels, dtype="datetime64[M]")
    numbers, before = months.astype(np.int64), np.cumsum(found.rows)[:-1]
    # What the empty months would have held, at the pace of the snapshots before them.
    steps = np.diff(numbers)
    usual = np.median(steps) if len(steps) > 1 else 1
    missed = (steps - 1) * before / (numbers[:-1] - numbers[0] + usual)
    fewest = _STRAY * np.minimum(missed, found.n_rows)
    # A snapshot that comes at the usual time may well be small.
    fewest = np.where((steps == usual) & (len(steps) > 2), np.minimum(fewest, MIN_CLIENTS), fewest)
    stray = np.flatnonzero(found.n_rows - before < fewest)
    if not len(stray):
        return span[1]
    last_day = str(months[stray[0]] + np.timedelta64(1, "M") - np.timedelta64(1, "D"))
    bulk = sample.source.whole.where(ask.NotAfter(roles.date, roles.date_format, last_day))
    return (bulk.summary(ask.DateRange(roles.date, roles.date_format)) or span)[1]


def _moved(day: str, months: int) -> str:
    # Snapshots at the ends of months are a whole number of months apart, however long those are.
    start = pd.Timestamp(day)
    end = start + pd.DateOffset(months=months)
    return (end + pd.offsets.MonthEnd(0) if start.is_month_end else end).date().isoformat()


def default_grade(sample: Sample) -> ask.InRange | None:
    """Give the filter that leaves out those who are in default already, if there are any."""
    roles = sample.roles
    has_pds = (
        roles.from_scale is not None if sample.higher_is_safer else roles.prediction is not None
    )
    if not (roles.without_default_grade and has_pds):
        return None
    whole = Sample(sample.source.whole, roles)
    try:
        column = whole.probability.column
        low, high = whole.summary(ask.Extent(column))
        if high < _CERTAIN or holds_hard_labels(whole):
            return None
        sides = ask.Binned(column, NumericBins(((_LIKELY, False), (_CERTAIN, False))))
        sums = whole.sums(terms.first, of=[whole.outcome, whole.probability], by=[sides])
    except InputError:
        # The checks themselves report what is wrong with these columns.
        return None
    rows = dict(zip(sums.labels, sums.weight, strict=True))
    is_just_sure = low < 1 - _CERTAIN and rows.get(1, 0) >= _MOST_BESIDE * rows.get(2, 0)
    has_both = 2 in rows and len(rows) > 1
    is_grade = has_both and not is_just_sure and sums.means[0, -1] >= _DEFAULT_GRADE_RATE
    return ask.InRange(column, _CERTAIN) if is_grade else None
