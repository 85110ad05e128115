"""Read dates without guessing, and cut them into periods."""

import datetime
import re
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skvalid.data.labels import show_cell
from skvalid.data.roles import PeriodName, describe
from skvalid.exceptions import InputError
from skvalid.stats.arrays import Floats, Ints

Dates: TypeAlias = NDArray[np.datetime64]

ISO_DATE = re.compile(r"\s*\d{4}-\d{2}(-\d{2}([T ]\d.*)?)?\s*")
_HOUR, _SIXTY, _FRACTION = "([01][0-9]|2[0-3])", "[0-5][0-9]", r"(\.[0-9]{0,18})?"
_CLOCK = (
    f"(({_HOUR}|[0-9]):[0-5]?[0-9](:[0-5]?[0-9]{_FRACTION})?"
    f"|{_HOUR}({_SIXTY}({_SIXTY}{_FRACTION})?)?)"
)
_ZONE = "(Z|UTC|[+-][0-9]{2}(:?[0-9]{2}(:[0-9]{2})?)?)"
# A time of day that exists, in the syntax that Python's and the engines' regular expressions share.
ISO_TIME = f"{_CLOCK} *{_ZONE}?"
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
# Dates with more than this many empty months between them are not of one history.
FAR_MONTHS = 240

# The offset is cut off, so that a time stays in the period in which it was written down.
_OFFSET = rf"(?<=[\d ]){_ZONE}$"
# The first group is the local time. Only a time of day, the third group, can have an offset.
_ISO_INSTANT = re.compile(f"([0-9]{{4}}-[0-9]{{2}}(-[0-9]{{2}}([T ]{_CLOCK})?)?)(?(3) *{_ZONE}?)")


def parse_dates(values: Sequence[Any], date_format: str | None, column: Hashable) -> Dates:
    """Read a column's distinct values as local times."""
    dates = np.empty(len(values), dtype="datetime64[us]")
    date_types = datetime.date | pd.Period | np.datetime64
    typed = np.array([isinstance(value, date_types) for value in values])
    for place in np.flatnonzero(typed).tolist():
        value = values[place]
        stamp = value.start_time if isinstance(value, pd.Period) else pd.Timestamp(value)
        dates[place] = stamp.tz_localize(None).to_datetime64()
    written = np.flatnonzero(np.logical_not(typed)).tolist()
    if written:
        text = pd.Series([str(values[place]).strip() for place in written], dtype=object)
        from_numbers = isinstance(values[written[0]], int)
        dates[written] = _parse_text(text, date_format, column, from_numbers)
    return dates


def _example(date_format: str) -> str:
    """Write a date in a format, refusing one that would not read its year and month back."""
    date = datetime.datetime(2023, 11, 28, 10, 45, 30, tzinfo=datetime.UTC)
    try:
        written = date.strftime(date_format)
        read = datetime.datetime.strptime(written, date_format)
    except (ValueError, TypeError, re.error) as error:
        raise InputError(f"date_format={date_format!r} cannot be used: {error}.") from None
    if read.year != date.year or (read.month != date.month and date_format not in ("%Y", "%y")):
        raise InputError(
            f"date_format={date_format!r} does not give the year and the month. It takes "
            "strptime's codes, such as '%d.%m.%Y', in which %m is the month and %M the minute."
        )
    return written


def _parse_text(
    text: "pd.Series[Any]", date_format: str | None, column: Hashable, from_numbers: bool
) -> Dates:
    spelling, readable = date_format, text
    if date_format and date_format.endswith("%z"):
        local = text.str.replace(_OFFSET, "", regex=True).str.rstrip()
        readable = text.where(~text.str.contains(":"), local)
        spelling = date_format.removesuffix("%z").rstrip()
    if date_format is None:
        found = map(_ISO_INSTANT.fullmatch, text.tolist())
        readable = pd.Series([match and match[1] for match in found], dtype=object)
    elif (written := _example(date_format)).isdigit():
        # Without separators only the width tells 1152025 (15 January) from 11 May. An integer
        # has lost its leading zeros, which a four-digit year never has.
        if from_numbers and not date_format.startswith("%Y"):
            readable = readable.str.zfill(len(written))
        readable = readable.where(readable.str.len() == len(written))
    parsed = pd.to_datetime(readable, format=spelling or "ISO8601", errors="coerce")
    dates = np.array(parsed.dt.tz_localize(None), dtype="datetime64[us]")
    # pandas 2 reads only the years 1677 to 2262, and placeholders such as 9999-12-31 lie beyond.
    for place in text[parsed.isna()].sort_values().index:
        try:
            cell = str(readable[place])
            dates[place] = (
                datetime.datetime.strptime(cell, spelling) if spelling else np.datetime64(cell)
            )
        except ValueError:
            raise _unreadable(text[place], date_format, column) from None
    return dates


def _unreadable(example: str, date_format: str | None, column: Hashable) -> InputError:
    value = f"A value in {describe(column)}, {show_cell(example)},"
    if example.isdecimal() and len(example) < 4:
        return InputError(
            f"{value} is a number and not a date. If the column counts months, make dates of it "
            "first, as in numpy.datetime64('2019-12') + numbers.to_numpy('timedelta64[M]') for a "
            "month 1 of January 2020, and pass period='month'."
        )
    if date_format is not None:
        return InputError(f"{value} does not match date_format={date_format!r}.")
    if ISO_DATE.fullmatch(example):
        return InputError(
            f"{value} is not an ISO date: its month, day or time is not valid. Set such values "
            "to missing, or say how the dates are written with date_format=."
        )
    return InputError(
        f"{value} is not an ISO date such as '2024-04-13'. Say how the dates are written, as in "
        "date_format='%d-%m-%Y' or date_format='%Y%m'."
    )


def month_numbers(dates: Dates) -> Ints:
    """Count each date's months since the start of 1970."""
    # The calendar is slow, and many times fall on the same day.
    places, days = pd.factorize(dates.astype("datetime64[D]").view(np.int64))
    return days.view("datetime64[D]").astype("datetime64[M]").astype(np.int64)[places]


def real_months(months: Ints, rows: Ints | Floats) -> tuple[int, int]:
    """Give the first and the last month of the real dates. Those beyond are placeholders.

    Gaps of over 20 years part the dates into stretches. The bulk is the stretch with the most
    months, not rows, since most rows may hold 9999-12-31. Another stretch is real too if it has
    over three months and 1% of the rows, or is in a likely year and has a fifth of the rows.

    Parameters
    ----------
    months : ndarray
        As from ``month_numbers``, in any order and with repeats.
    rows : ndarray
        The rows that each entry stands for.
    """
    if not len(months):
        return 0, 0
    first, last = int(months.min()), int(months.max())
    if last - first <= FAR_MONTHS:
        return first, last
    distinct, places = np.unique(months, return_inverse=True)
    starts = np.flatnonzero(np.diff(distinct, prepend=first - 2 * FAR_MONTHS) > FAR_MONTHS)
    lengths = np.diff(starts, append=len(distinct))
    shares = np.add.reduceat(np.bincount(places, rows), starts) / rows.sum()
    firsts, lasts = distinct[starts], distinct[starts + lengths - 1]
    # Systems write 1900, 1970, 2099 and the years beyond those for "no date".
    years = 1970 + lasts // 12
    likely = (years > 1901) & (years < 2099) & (lasts != 0) & (lasts != -1)
    real = ((lengths > 3) & (shares >= 0.01)) | (likely & (shares >= 0.2))
    real[np.lexsort((shares, lengths, likely | real))[-1]] = True
    return int(firsts[real][0]), int(lasts[real][-1])


def period_label(number: int, length: PeriodName) -> str:
    """Name the period that is ``number`` periods after the start of 1970."""
    years, month = divmod(number * MONTHS_IN[length], 12)
    ending = {"month": f"-{month + 1:02}", "quarter": f"Q{month // 3 + 1}", "year": ""}[length]
    return f"{1970 + years}{ending}"
