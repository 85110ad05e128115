"""Refuse a row of totals, which spreadsheets and reports put under their data."""

import math
import re
from collections.abc import Hashable
from functools import partial

import numpy as np

from skvalid.data import requests as ask
from skvalid.data import terms
from skvalid.data.engines.memory.source import MemorySource
from skvalid.data.roles import Roles, describe
from skvalid.data.source import Source
from skvalid.exceptions import InputError
from skvalid.stats.arrays import Floats, ratio
from skvalid.stats.bins.binning import CategoryBins

_AMOUNT_ROLES = ("target", "prediction", "exposure", "weight", "duration")
# A total may have been rounded, or have been summed before the other rows were.
_TOLERANCE = 1e-5
# One value is not by chance the sum of this many others, or a sum of this many units.
_MANY_ROWS, _MANY_UNITS = 30, 2_000
_TOTAL_WORDS = re.compile(
    r"^\W*all\b|\b(sub|grand)?(tota\w{1,3}|sum|summ?[ae]|overall|gesamt\w*|razem|итого?|всего)\b",
    re.I,
)
# A subtotal is many times the usual value, or else its table is short.
_TIMES_USUAL, _SHORT_TABLE = 10, 1_000


def require_no_totals(source: Source, roles: Roles, *, every_column: bool = False) -> None:
    """Refuse a table in which one row's amount or count is the sum of the others.

    It reads the roles that hold amounts. If there are none, ``every_column`` has it read them all.
    """
    named = [roles.as_given().named.get(name) for name in _AMOUNT_ROLES]
    columns = [name for name in named if name is not None and source.has(name)]
    if not columns and every_column:
        columns = [name for name in source.columns if source.columns.count(name) == 1]
    if source.n_rows > 2:
        source.map(partial(_refuse_total, source), columns)


def _refuse_total(source: Source, column: Hashable) -> None:
    if source.kind(column) != "number":
        return
    low, high = source.summary(ask.Extent(column))
    if not (math.isfinite(high - low) and max(high, -low) > 1):
        return
    place = source.remember((_refuse_total, column), lambda: _find(source, column, low, high))
    if place:
        raise InputError(
            f"{place} looks like a row of totals, since its value in {describe(column)} is the sum "
            "of the other rows' values. Drop that row."
        )
    if found := source.remember((_subtotals, column), lambda: _subtotals(source, column)):
        raise InputError(
            f"{found} look like totals and subtotals, since their values in {describe(column)} add "
            "up the other rows' values. Drop those rows."
        )


def _subtotals(source: Source, column: Hashable) -> str:
    """Name the rows that are called totals, if they hold the others' sum once or several times."""
    whole = source.summary(ask.Sums((terms.first, terms.is_zero), (ask.Number(column),)))
    largest = max(map(abs, source.summary(ask.Extent(column))))
    is_plain = source.n_rows > _SHORT_TABLE and largest < _TIMES_USUAL * abs(whole.means[0, 0])
    if is_plain or source.drawn_share < 1:
        return ""
    for name, called in source.remember(_called_totals, lambda: _called_totals(source)).items():
        key = ask.Binned(name, CategoryBins(called))
        sums = source.summary(ask.Sums((terms.first,), (ask.Number(column),), None, (key,)))
        inside = np.array(sums.labels) < len(called)
        times = float(ratio(sums.totals[0] @ inside, sums.totals[0] @ ~inside))
        is_few = 1 < (count := int(sums.rows @ inside)) < sums.n_rows / 2
        if is_few and any(math.isclose(times, n, rel_tol=_TOLERANCE) for n in (1, 2, 3, 4)):
            return f"{count:,} rows that are named so in {describe(name)}"
    return ""


def _called_totals(source: Source) -> dict[Hashable, tuple[Hashable, ...]]:
    """Find in each column of text the levels that are words for a total."""
    found = {}
    for name in source.columns:
        is_read = source.columns.count(name) == 1 and source.could_be_id(name)
        if is_read and source.kind(name) == "category":
            labels = source.summary(ask.Frequent(name)).labels
            found[name] = tuple(one for one in labels if _TOTAL_WORDS.search(str(one)))
    return {name: called for name, called in found.items() if called}


def _find(source: Source, column: Hashable, low: float, high: float) -> str:
    """Name the row that holds a column's total, if one does."""
    sums = source.summary(ask.Sums((terms.first, terms.is_zero), (ask.Number(column),)))
    half, others = sums.totals[0, 0] / 2, sums.n_rows - sums.totals[1, 0] - 1
    is_extreme = any(math.isclose(end, half, rel_tol=_TOLERANCE) for end in (low, high) if half)
    is_clear = is_extreme and others >= _MANY_ROWS
    if not isinstance(source, MemorySource):
        if is_clear or (is_extreme and _explains(source, column, half) is not None):
            return f"The row with the {'largest' if half > 0 else 'smallest'} value"
        return ""
    # Among amounts of both signs, a total need not be the largest.
    row = _explains(source, column, half, is_clear) if is_extreme or low < 0 else None
    if row is None:
        return ""
    return f"Row {row + 1:,}" + (", the last," if row == source.n_rows - 1 else "")


def _explains(source: Source, column: Hashable, half: float, is_clear: bool = False) -> int | None:
    """Find a row that holds half of a column's sum, and has a second sign of being a total."""

    def read(name: Hashable) -> Floats:
        return source.summary(ask.Rows((ask.Number(name),), any_order=True))[0]

    values = read(column)
    rows = np.flatnonzero(np.abs(values - half) < _TOLERANCE * abs(half))
    if not len(rows) or (len(rows) > 1 and rows[-1] != len(values) - 1):
        return None
    row = int(rows[-1])
    rest = np.nan_to_num(np.delete(values, row))
    if np.count_nonzero(rest) < 2:
        return None
    cents = (rest * 100).round().clip(-1e15, 1e15).astype(np.int64)
    is_exact = math.isclose(values[row], half, rel_tol=1e-9) and rest.min() >= 0
    if is_clear or (is_exact and 100 * half >= _MANY_UNITS * max(np.gcd.reduce(cents), 1)):
        return row
    for name in source.columns:
        if name == column or source.columns.count(name) > 1:
            continue
        if source.kind(name) == "category":
            cells = source.values(name).astype(str)
            if _TOTAL_WORDS.search(str(own := cells.iloc[row])) and (cells == own).sum() == 1:
                return row
        elif source.kind(name) == "number" and _sums_up(read(name), row, np.abs(rest)):
            return row
    return None


def _sums_up(values: Floats, row: int, weights: Floats) -> bool:
    """Tell whether a row holds the weighted mean of a column, or is alone in lacking a value."""
    own, rest = values[row], np.delete(values, row)
    if not np.isfinite(rest).all() or rest.min() == rest.max():
        return False
    if math.isnan(own):
        return row == len(rest)
    # No first or last grade has the mean rate of the others, however that was rounded.
    decimals = len(np.format_float_positional(own).partition(".")[2])
    slack = max(1e-3 * abs(own), 0.5 * 10.0**-decimals if decimals > 2 else 0.0)
    is_inside = row in (0, len(rest)) and rest.min() < own < rest.max() and not own.is_integer()
    return bool(is_inside and abs(own - np.average(rest, weights=weights)) <= slack)
