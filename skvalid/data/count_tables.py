"""Tables whose rows are counts of borrowers, such as a row for each grade."""

from collections.abc import Hashable
from dataclasses import replace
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
