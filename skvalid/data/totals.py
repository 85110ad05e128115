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
from skvalid.stats.arrays import Floats

_AMOUNT_ROLES = ("target", "prediction", "exposure", "weight", "duration")
# A total may have been rounded, or have been summed before the other rows were.
_TOLERANCE = 1e-5
# One value is not by chance the sum of this many others, or a sum of this many units.
_MANY_ROWS, _MANY_UNITS = 30, 2_000
_TOTAL_WORDS = re.compile(
    r"\W*((grand|sub)\W*)?(tota|sum|all\b|overall|gesamt|razem|итог|всего)", re.I
)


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
            if _TOTAL_WORDS.match(str(source.values(name).iloc[row])):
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
    is_new = not np.isclose(rest, own).any() and not own.is_integer()
    return is_new and math.isclose(own, np.average(rest, weights=weights), rel_tol=1e-3)
