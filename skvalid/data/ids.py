"""Find the columns that identify a client or a row, by how seldom their values repeat."""

import contextlib
import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from itertools import compress

from skvalid.data import requests as ask
from skvalid.data import terms
from skvalid.data.adapters import named_inputs
from skvalid.data.limits import MAX_PERIODS, as_columns
from skvalid.data.roles import Roles
from skvalid.data.sample import Sample
from skvalid.data.source import Source
from skvalid.exceptions import InputError

_FEWEST_CLIENTS = 50
# The repeats within a date that chance must lead one to expect, before their absence says anything.
_FEWEST_EXPECTED = 10
_MOST_OF_EXPECTED = 0.35
# Every feature of whole numbers is tried as a row number, so chance must be ruled out more surely.
_FEWEST_OF_ROW_NUMBERS = 30


def find_client(source: Source, roles: Roles) -> Hashable:
    """Name a column without a role that looks like a client id, or return ``None``.

    It has many levels, as text or whole numbers. They recur, and yet they share a date far more
    seldom than they would by chance, which is what sets an id apart from an amount or a code.
    """
    taken = {*roles.columns, *(named_inputs(roles.estimator) or ())}
    for listed in (roles.features, roles.estimator_features):
        taken |= set() if listed is None else set(as_columns(listed))
    counts = Counter(source.columns)
    free = [name for name, count in counts.items() if count == 1 and name not in taken]
    date = (
        roles.date
        if source.has(roles.date)
        else next((c for c in free if source.kind(c) == "date"), None)
    )
    if date is None or source.n_rows < 2 * _FEWEST_CLIENTS:
        return None
    candidates = [name for name in free if name != date and source.could_be_id(name)]

    def rank(name: Hashable) -> tuple[float, float] | None:
        with contextlib.suppress(InputError):
            return _likeness(source, name, date, roles.date_format)
        return None

    ranks = zip(source.map(rank, candidates), candidates, strict=True)
    return min(
        ((rank, name) for rank, name in ranks if rank),
        key=lambda pair: pair[0],
        default=(None, None),
    )[1]


def _likeness(
    source: Source, name: Hashable, date: Hashable, date_format: str | None
) -> tuple[float, float] | None:
    """Rank a column as an id, the best lowest, or return ``None`` if it is none."""
    part = source.with_some_levels(name, date)
    found = part.summary(ask.Frequent(name))
    if found.n_levels < _FEWEST_CLIENTS or found.n_levels == found.rows:
        return None
    few_dates = part.summary(ask.Frequent(date)).n_levels <= MAX_PERIODS
    key = ask.Level(date) if few_dates else ask.Period(date, date_format, "month")
    sums = part.summary(ask.Sums((terms.first,), (ask.Filled(name),), None, (key,)))
    rows = sums.totals[0]
    repeats = rows.sum() - sum(part.summary(ask.Distinct(name, key)).values())
    each = rows.sum() / found.n_levels
    by_chance = rows.sum() - found.n_levels * (1 - (1 - rows / max(rows.sum(), 1)) ** each).sum()
    if by_chance < _FEWEST_EXPECTED or repeats > _MOST_OF_EXPECTED * by_chance:
        return None
    return round(repeats / by_chance, 2), -found.n_levels * source.n_rows / part.n_rows


def without_row_numbers(source: Source, roles: Roles) -> Roles:
    """Keep the columns that merely number the rows out of "all" features, if there are others.

    Whole numbers from any distribution repeat at least as often as uniform ones on their range.
    These repeat far more seldom. A model's input or a listed column is a feature in any case.
    """
    listed = () if roles.estimator_features is None else as_columns(roles.estimator_features)
    inputs = {*(named_inputs(roles.estimator) or ()), *listed}

    def numbers_rows(name: Hashable) -> bool:
        if name in inputs or str(name) in map(str, roles.edges or ()):
            return False
        if source.kind(name) != "number" or not source.could_be_id(name):
            return False
        low, high = source.summary(ask.Extent(name))
        # The rows for each number in the range, and the share of them that would be repeats.
        crowding = source.n_rows / (high - low + 1)
        by_chance = 1 + math.expm1(-crowding) / crowding if 0 < crowding < 2 else 0.0
        if by_chance * source.n_rows < _FEWEST_OF_ROW_NUMBERS:
            return False
        found = source.with_some_levels(name, name).summary(ask.Frequent(name))
        is_full = not found.has_fractions and not source.has_missing(name)
        return is_full and found.rows - found.n_levels <= _MOST_OF_EXPECTED * by_chance * found.rows

    try:
        features = Sample(source, replace(roles, features="all")).features
        found = tuple(compress(features, source.map(numbers_rows, features)))
    except InputError:
        # The checks themselves report a column that cannot be read.
        return roles
    return replace(roles, row_numbers=found) if len(found) < len(features) else roles
