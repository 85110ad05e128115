"""Rows that stand for many borrowers: tables of counts, and rows of totals, which are refused."""

import math
import re
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from skvalid.data import requests as ask
from skvalid.data import terms
from skvalid.data.engines.memory.source import MemorySource
from skvalid.data.limits import MAX_GRADES
from skvalid.data.roles import Attached, Roles, describe
from skvalid.data.source import Source
from skvalid.exceptions import InputError
from skvalid.stats.arrays import Floats, ratio
from skvalid.stats.bins.binning import CategoryBins

# Grades by periods by segments seldom make more rows, and looking costs nothing on so few.
_MAX_ROWS = 5_000
_LARGE_POOL = 20


def _whole_weights(source: Source, roles: Roles) -> bool:
    if not (source.has(roles.target) and source.has(roles.weight)) or source.n_rows > _MAX_ROWS:
        return False
    labels = source.summary(ask.Frequent(roles.weight)).labels
    return all(isinstance(label, int) for label in labels) and not set(labels) <= {0, 1}


def _holds_fractions(source: Source, column: Hashable) -> bool:
    if not source.has(column) or source.kind(column) != "number":
        return False
    low, high = source.summary(ask.Extent(column))
    in_range = low >= 0 and high <= 1
    return in_range and not set(source.summary(ask.Frequent(column)).labels) <= {0, 1}


def looks_like_rates(source: Source, roles: Roles) -> bool:
    """Tell whether each row seems to be a pool, with its default rate and its size as a weight."""
    if not (_whole_weights(source, roles) and _holds_fractions(source, roles.target)):
        return False
    if source.n_rows <= MAX_GRADES:
        return True
    pairs = source.summary(
        ask.Sums((), (), None, (ask.Level(roles.target), ask.Level(roles.weight)))
    )
    defaults = np.prod(np.array(pairs.levels, dtype=float), axis=1)
    few_pds = roles.bands is not None or any(
        source.has(column) and source.summary(ask.Frequent(column)).n_levels <= MAX_GRADES
        for column in (roles.grade, roles.prediction)
    )
    is_whole = bool(np.allclose(defaults, defaults.round(), rtol=0, atol=1e-6))
    # Large counts of rows with the very same loss do not occur, so those rows are pools too.
    sizes = np.array(pairs.levels, dtype=float)[:, 1]
    are_pools = roles.weight_kind == "frequency" and np.median(sizes) >= _LARGE_POOL
    return (few_pds and is_whole) or (bool(are_pools) and (few_pds or is_whole))


def require_rates(source: Source, roles: Roles) -> None:
    """Refuse a target that seems to count each pool's defaults, where their rate is needed."""
    if not (_whole_weights(source, roles) and _holds_fractions(source, roles.prediction)):
        return
    found = source.summary(ask.Frequent(roles.target))
    if found.n_levels <= 2 or not all(isinstance(label, int) for label in found.labels):
        return
    inputs = tuple(map(ask.Number, (roles.target, roles.weight, roles.prediction)))
    sums = source.summary(ask.Sums((terms.first, _expected, _counted, _too_many), inputs))
    defaults, expected, as_counted, too_many = sums.totals.sum(axis=1)
    # Read as they are given, the outcomes would be far more than expected, and as counts about so.
    if not too_many and as_counted > 10 * expected > defaults:
        raise InputError(
            f"The target, {describe(roles.target)}, seems to count the defaults of each row's "
            f"pool. Divide it by {describe(roles.weight)}, and pass that default rate as target=, "
            "with weight_kind='frequency'."
        )


def _expected(xp: Any, defaults: Any, n: Any, pd: Any) -> Any:
    return n * pd


def _counted(xp: Any, defaults: Any, n: Any, pd: Any) -> Any:
    return n * defaults


def _too_many(xp: Any, defaults: Any, n: Any, pd: Any) -> Any:
    return xp.where(defaults > n, 1.0, 0.0)


def rates_as_counts(source: Source, roles: Roles) -> tuple[Source, Roles]:
    """Split each row of default rates in two: its defaults and the rest. Other tables stay."""
    counted = roles.weight_kind == "frequency" and source.has(roles.weight)
    if not (counted and _holds_fractions(source, roles.target)):
        return source, roles
    rates, sizes = source.summary(ask.Rows((ask.Number(roles.target), ask.Number(roles.weight))))
    # A published rate is rounded, and the defaults behind it are whole.
    defaults = np.minimum((np.nan_to_num(rates) * sizes).round(), sizes)
    twice = np.tile(np.arange(source.n_rows), 2)
    columns = {name: source.values(name).take(twice).array for name in source.columns}
    columns[roles.target] = pd.array(np.concatenate([rates * 0 + 1, rates * 0]))
    columns[roles.weight] = pd.array(np.concatenate([defaults, sizes - defaults]))
    beside = {name: columns.pop(name) for name in list(columns) if isinstance(name, Attached)}
    counts = MemorySource(pd.DataFrame(columns, index=range(len(twice))))
    for name, values in beside.items():
        counts.attach(name, values.copy)
    return counts, replace(roles, pos_label=None)


def require_weight_kind(source: Source, roles: Roles) -> None:
    """Ask which kind the weights are, where they seem to count each grade and outcome."""
    pool = roles.prediction if roles.prediction is not None else roles.grade
    if roles.weight_kind is not None or not (source.has(pool) and _whole_weights(source, roles)):
        return
    outcomes, pools = (source.summary(ask.Frequent(column)) for column in (roles.target, pool))
    if outcomes.n_levels != 2 or pools.n_levels > 0.75 * pools.rows:
        return
    cells = source.summary(ask.Sums((), (), None, (ask.Level(pool), ask.Level(roles.target))))
    # With periods or segments a cell recurs, but both outcomes still have about as many rows.
    weighted = source.summary(ask.Frequent(roles.target, ask.Weight(roles.weight, True)))
    rarer_rows, rarer_weight = (found.weight[-1] / found.total for found in (outcomes, weighted))
    varied = source.summary(ask.Frequent(roles.weight)).n_levels > cells.n_rows / 5
    if len(cells) == cells.n_rows or (varied and rarer_rows > max(0.3, 1.5 * rarer_weight)):
        raise which_weights(roles, "a row for each grade and outcome")


def which_weights(roles: Roles, layout: str) -> InputError:
    """Ask whether the weights are counts."""
    return InputError(
        f"The table seems to have {layout}, with counts in {describe(roles.weight)}. Pass "
        "weight_kind='frequency' if the weights count borrowers, or weight_kind='sampling' if "
        "each row is one borrower."
    )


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
    for name in source.columns:
        if source.columns.count(name) > 1 or not source.could_be_id(name):
            continue
        labels = (
            source.summary(ask.Frequent(name)).labels if source.kind(name) == "category" else []
        )
        if called := [one for one in labels if _TOTAL_WORDS.search(str(one))]:
            key = ask.Binned(name, CategoryBins(tuple(called)))
            sums = source.summary(ask.Sums((terms.first,), (ask.Number(column),), None, (key,)))
            inside = np.array(sums.labels) < len(called)
            times = float(ratio(sums.totals[0] @ inside, sums.totals[0] @ ~inside))
            is_few = 1 < (count := int(sums.rows @ inside)) < sums.n_rows / 2
            if is_few and any(math.isclose(times, n, rel_tol=_TOLERANCE) for n in (1, 2, 3, 4)):
                return f"{count:,} rows that are named so in {describe(name)}"
    return ""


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
