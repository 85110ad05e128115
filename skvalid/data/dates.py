"""Read dates without guessing, and cut them into periods."""

import datetime
import re
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skvalid.data.roles import PeriodName, describe
from skvalid.exceptions import InputError

Dates: TypeAlias = NDArray[np.datetime64]

ISO_DATE = re.compile(r"\s*\d{4}-\d{2}(-\d{2}([T ]\d.*)?)?\s*")
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}

# The offset is cut off, so that a time stays in the period in which it was written down.
_OFFSET = r"(?<=[\d ])(Z|UTC|[+-]\d{2}(:?\d{2})?)$"


def parse_dates(values: Sequence[Any], date_format: str | None, column: Hashable) -> Dates:
    """Read a column's distinct values as local times."""
    dates = np.empty(len(values), dtype="datetime64[us]")
    typed = np.array([isinstance(v, datetime.date | pd.Period | np.datetime64) for v in values])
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
    if date_format is None or date_format.endswith("%z"):
        readable = text.where(~text.str.contains(":"), text.str.replace(_OFFSET, "", regex=True))
        readable = readable.str.rstrip()
        spelling = date_format and date_format.removesuffix("%z").rstrip()
    if date_format is None:
        readable = readable.where(text.str.fullmatch(ISO_DATE))
    elif (written := _example(date_format)).isdigit():
        # Without separators only the width tells 1152025 (15 January) from 11 May. An integer
        # has lost its leading zeros, which a four-digit year never has.
        if from_numbers and not date_format.startswith("%Y"):
            readable = readable.str.zfill(len(written))
        readable = readable.where(readable.str.len() == len(written))
    parsed = pd.to_datetime(readable, format=spelling or "ISO8601", errors="coerce")
    if parsed.isna().any():
        problem = f"does not match date_format={date_format!r}"
        if date_format is None:
            problem = (
                "is not an ISO date such as '2024-04-13'. Say how the dates are written, as in "
                "date_format='%d-%m-%Y' or date_format='%Y%m'"
            )
        example = text[parsed.isna()].iloc[0]
        # A column given by mistake may name people, so only what could be a date is shown.
        could_be_date = (
            len(example) <= 40 and "@" not in example and sum(map(str.isdigit, example)) > 1
        )
        shown = f"The date {example!r}" if could_be_date else "A value"
        raise InputError(f"{shown} in {describe(column)} {problem}.")
    return np.asarray(parsed.dt.tz_localize(None), dtype="datetime64[us]")


def period_label(number: int, length: PeriodName) -> str:
    """Name the period that is ``number`` periods after the start of 1970."""
    years, month = divmod(number * MONTHS_IN[length], 12)
    ending = {"month": f"-{month + 1:02}", "quarter": f"Q{month // 3 + 1}", "year": ""}[length]
    return f"{1970 + years}{ending}"
