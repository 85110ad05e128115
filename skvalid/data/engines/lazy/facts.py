"""The first steps of every plan: what a column holds, and how to group by it."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skvalid.data import requests as ask
from skvalid.data.dates import (
    FAR_MONTHS,
    ISO_TIME,
    MONTHS_IN,
    Dates,
    month_numbers,
    parse_dates,
    period_label,
    real_months,
)
from skvalid.data.engines.lazy import keys
from skvalid.data.engines.lazy.groups import Decoder, Groups
from skvalid.data.engines.lazy.passes import Table
from skvalid.data.engines.lazy.probes import Glance, Grouped, NotIso, Profile, Size, Variety
from skvalid.data.engines.lazy.rounds import Plan
from skvalid.data.roles import describe
from skvalid.exceptions import InputError
from skvalid.stats.arrays import Floats
from skvalid.stats.bins.binning import CategoryBins, NumericBins

# Up to about this many levels are all fetched. Of more, the engine picks those that matter.
FEW_LEVELS = 2_000
# Up to about this many numbers are binned after they are counted.
_FEW_VALUES = 500
# More than this many groups are rows in all but name.
_MAX_GROUPS = 250_000
# In so many rows, a continuous column shows that it has more values than that.
_HEAD_ROWS = 600_000
# Each of these is written into the query that cuts periods. It is 55 years of days.
_MAX_SPELT_DATES = 20_000


@dataclass(frozen=True)
class Grouping:
    """The engine's keys for those of a request, how to read them, and the columns they need."""

    keys: tuple[keys.GroupKey, ...]
    decoders: tuple[Decoder, ...]
    present: tuple[Hashable, ...]


def first_pass(table: Table, columns: Iterable[Hashable]) -> Plan[None]:
    """Profile some columns, which settles how later queries read them."""
    names = [name for name in dict.fromkeys(columns) if name is not None]
    first = [(Profile if table.columns[n].kind == "category" else Glance)(n) for n in names]
    size, *found = yield [Size(), *first]
    profiles = dict(zip(names, found, strict=True))
    unsure = [
        name
        for name, probe in zip(names, first, strict=True)
        if isinstance(probe, Glance)
        and not np.isfinite(list(profiles[name].aggregates.values())).all()
    ]
    profiles.update(zip(unsure, (yield list(map(Profile, unsure))), strict=True))
    n_rows = size.only("rows")
    varieties = yield from _varieties(table, profiles, n_rows)
    for name, profile in profiles.items():
        full = profile.only("filled") == n_rows
        table.columns[name] = replace(
            table.columns[name], profile=profile, full=full, variety=varieties[name]
        )


def _varieties(
    table: Table, profiles: dict[Hashable, Groups], n_rows: float
) -> Plan[dict[Hashable, float]]:
    """Estimate the distinct values. No plan tells more apart than a long table's head can show."""
    is_long = n_rows > 4 * _HEAD_ROWS
    numbers = [name for name in profiles if is_long and table.columns[name].kind == "number"]
    heads = yield [Variety(name, _HEAD_ROWS) for name in numbers]
    settled = {}
    for name, head in zip(numbers, heads, strict=True):
        floor = head.only("estimate")
        span = profiles[name].only("high") - profiles[name].only("low") + 1
        if floor >= 1.5 * _MAX_GROUPS:
            settled[name] = floor
        # The other rows can add little to whole numbers that nearly fill a short range.
        elif table.columns[name].whole and span <= min(2 * floor, _FEW_VALUES):
            settled[name] = span
    others = [name for name in profiles if name not in settled]
    found = yield list(map(Variety, others))
    return settled | {name: one.only("estimate") for name, one in zip(others, found, strict=True)}


def grouping(table: Table, by: Sequence[ask.Key]) -> Plan[Grouping]:
    """Translate a request's keys."""
    pairs = []
    for key in by:
        pairs.append((yield from _group_key(table, key)))
    keeps_missing = (isinstance(k, ask.Binned) or getattr(k, "keep_missing", False) for k in by)
    present = tuple(key.column for key, keeps in zip(by, keeps_missing, strict=True) if not keeps)
    return Grouping(tuple(key for key, _ in pairs), tuple(read for _, read in pairs), present)


def _group_key(table: Table, key: ask.Key) -> Plan[tuple[keys.GroupKey, Decoder]]:
    column = table.columns[key.column]
    variety = column.variety
    match key:
        case ask.Outcome():
            column.encoded([key.positive])
            return keys.Positive(key.column, key.positive), int
        case ask.Period():
            return (yield from _period_key(table, key))
        case ask.Level():
            if variety > _MAX_GROUPS:
                raise InputError(
                    f"Rows cannot be grouped by {describe(key.column)}, which has over "
                    f"{_MAX_GROUPS:,} distinct values. Is it an identifier? Group it first."
                )
            return keys.Label(key.column), column.decoded
    bins = key.bins
    if isinstance(bins, NumericBins):
        # A few values are counted as they are, which serves any bins and their fit alike.
        cut = (
            keys.Value(key.column)
            if variety <= _FEW_VALUES
            else keys.Cut(key.column, tuple(bins.cuts.tolist()))
        )
        return cut, lambda value: int(bins.assign(np.array([value]))[0])
    if variety <= FEW_LEVELS:
        return keys.Label(key.column), lambda label: int(bins.assign([column.decoded(label)])[0])
    return _among(table, key.column, bins)


def _among(table: Table, column: Hashable, bins: CategoryBins) -> tuple[keys.GroupKey, Decoder]:
    table.columns[column].encoded([*bins.levels, *bins.pool])
    key = keys.Among(column, bins.groups)
    return key, lambda place: len(bins) - 1 if math.isnan(place) else int(place)


@dataclass(frozen=True)
class Days:
    """A column's distinct days: as the engine spells them, as dates, and the rows of each."""

    labels: list[Hashable]
    dates: Dates
    rows: Floats

    def within(self, months: tuple[int, int] | None) -> "Days":
        """Keep the days from one month to another."""
        if months is None:
            return self
        numbers = month_numbers(self.dates)
        kept = np.flatnonzero((months[0] <= numbers) & (numbers <= months[1]))
        return Days([self.labels[place] for place in kept], self.dates[kept], self.rows[kept])


def _period_key(table: Table, key: ask.Period) -> Plan[tuple[keys.GroupKey, Decoder]]:
    months = MONTHS_IN[key.length]
    real = yield from bulk_months(table, key.column, key.date_format)
    if table.columns[key.column].kind != "date":
        days = (yield from distinct_days(table, key.column, key.date_format, None))[None]
        if key.date_format is not None or not days.labels:
            days = days.within(real)
            sets: dict[int, list[Hashable]] = {}
            for label, month in zip(days.labels, month_numbers(days.dates).tolist(), strict=True):
                sets.setdefault(month // months, []).append(label)
            names = [period_label(number, key.length) for number in sets]
            among = keys.Among if real is None else keys.OnlyAmong
            return among(key.column, tuple(map(tuple, sets.values()))), lambda n: names[int(n)]
    return keys.PeriodNumber(key.column, months, real), lambda n: period_label(int(n), key.length)


def bulk_months(
    table: Table, name: Hashable, date_format: str | None
) -> Plan[tuple[int, int] | None]:
    """Give the first and the last month of the real dates, if the table has placeholders."""
    column = table.columns[name]
    if column.kind == "date":
        # Most columns span too few years to hold a placeholder, which saves a scan.
        ends = np.array(column.ends)
        if not column.finite or np.ptp(month_numbers(as_days(ends))) <= FAR_MONTHS:
            return None
    days = (yield from distinct_days(table, name, date_format, None))[None]
    real = real_months(month_numbers(days.dates), days.rows)
    return real if len(days.within(real).labels) < len(days.labels) else None


def as_days(numbers: Floats) -> Dates:
    """Read the floats yyyymmdd that ``LazyColumn.value`` makes of dates."""
    years, rest = np.divmod(numbers.astype(np.int64), 10_000)
    months = ((years - 1970) * 12 + rest // 100 - 1).astype("datetime64[M]")
    days: Dates = months + (rest % 100 - 1).astype("timedelta64[D]")
    return days


def distinct_days(
    table: Table, name: Hashable, date_format: str | None, split: Hashable
) -> Plan[dict[Hashable, Days]]:
    """Read the distinct values of a column as dates, in each segment."""
    column = table.columns[name]
    key: keys.GroupKey = keys.Label(name)
    if column.kind == "date":
        key = keys.Day(name)
    elif date_format is None and column.kind == "category":
        (stray,) = yield [NotIso(name, ISO_TIME)]
        parse_dates([text for text in stray["text"] if isinstance(text, str)], None, name)
        key = keys.DayText(name)
    elif date_format is None and column.profile.only("filled"):
        parse_dates([column.decoded(column.profile.only("low"))], None, name)
    elif column.variety > 2 * _MAX_SPELT_DATES:
        raise _too_many_dates(name)
    (found,) = yield [Grouped(keys=(key,), present=(name,), split=split)]
    read = {}
    for segment in found.members:
        part = found.at(segment)
        if column.kind == "date":
            read[segment] = Days(part.keys[0].tolist(), as_days(part.keys[0]), part["rows"])
            continue
        labels = list(map(column.decoded, part.keys[0].tolist()))
        if date_format is not None and len(labels) > _MAX_SPELT_DATES:
            raise _too_many_dates(name)
        order = sorted(range(len(labels)), key=lambda place: str(labels[place]))
        labels = [labels[place] for place in order]
        read[segment] = Days(labels, parse_dates(labels, date_format, name), part["rows"][order])
    return read


def _too_many_dates(column: Hashable) -> InputError:
    return InputError(
        f"On a lazy table date_format reads up to {_MAX_SPELT_DATES:,} distinct values, and "
        f"{describe(column)} has more. Convert it to a date or a timestamp on the engine."
    )
