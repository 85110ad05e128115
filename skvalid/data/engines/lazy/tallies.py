"""A column's distribution: exact up to a number of distinct values, and on a grid beyond."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from skvalid.data import requests as ask
from skvalid.data.engines.lazy import keys
from skvalid.data.engines.lazy.facts import Grouping, grouping
from skvalid.data.engines.lazy.grid import Cells, Grid
from skvalid.data.engines.lazy.groups import Groups, coded, members_of, summed
from skvalid.data.engines.lazy.passes import Table
from skvalid.data.engines.lazy.probes import Grouped
from skvalid.data.engines.lazy.rounds import Plan
from skvalid.data.engines.lazy.stage import LazyColumn
from skvalid.data.roles import describe
from skvalid.data.source import GRID_TOLERANCE
from skvalid.exceptions import InputError
from skvalid.stats.arrays import Floats, Ints, ratio
from skvalid.stats.summaries.distribution import Distribution

EXACT_VALUES = 100_000
# The engines' estimates of distinct values err by far less than this factor.
_ESTIMATE_MARGIN = 2.5
# Refinement stops at any of these, and the bounds then say what was reached.
_MAX_COUNTS = 6
_MAX_PIECES = 8_192
_MAX_CELLS = 500_000

Parts: TypeAlias = dict[tuple[Hashable, ...], Distribution]


@dataclass(frozen=True)
class Tallied:
    """Each group's distribution, and the bounds on their error unless they are exact."""

    parts: Parts
    bounds: dict[str, float] | None = None


def tally(request: ask.Tally, table: Table, split: Hashable) -> Plan[Callable[[Hashable], Tallied]]:
    """Plan a tally."""
    name = request.column
    column = table.columns[name]
    by = yield from grouping(table, request.by)
    present = (name, *request.present, *by.present)
    probe = Grouped(
        keys=(keys.Value(name), *by.keys), weight=request.weight, present=present, split=split
    )
    if column.kind != "number" or (yield from _has_few_values(column)):
        (found,) = yield [probe]
        parts = {segment: found.at(segment) for segment in found.members}
        done = {s: Tallied(_parts(part, part.keys[0], request, by)) for s, part in parts.items()}
    else:
        done = yield from _on_grid(
            request, replace(probe, spread=name, with_moment=True), by, column
        )
    return lambda segment: done.get(segment, Tallied({}))


def _has_few_values(column: LazyColumn) -> Plan[bool]:
    if column.profile.only("filled") <= EXACT_VALUES:
        return True
    if not 1 / _ESTIMATE_MARGIN < column.variety / EXACT_VALUES < _ESTIMATE_MARGIN:
        return column.variety < EXACT_VALUES
    name = column.name
    (found,) = yield [Grouped(keys=(keys.Value(name),), present=(name,), counted=True)]
    return found.only("levels") <= EXACT_VALUES


def _on_grid(
    request: ask.Tally, probe: Grouped, by: Grouping, column: LazyColumn
) -> Plan[dict[Hashable, Tallied]]:
    name = request.column
    coarse = keys.Magnitude(name, *map(column.profile.only, ("finite_low", "finite_high")))
    (survey,) = yield [Grouped(keys=(coarse,), weight=probe.weight, present=(name,), spread=name)]
    grid = Grid.fit(_cells(survey, name)[0])
    for counts_left in reversed(range(_MAX_COUNTS)):
        found = yield from _counted(replace(probe, keys=(keys.Cell(name, grid), *by.keys)))
        cells, cell_of = _cells(found, name)
        excess = np.where(cells.high > cells.low, cells.share / GRID_TOLERANCE, 0.0)
        errors = {
            segment: _ranking_errors(found.take(rows), cell_of[rows], request, by, excess)
            for segment, rows in found.members.items()
        }
        if not counts_left or excess.max(initial=0) <= 1 or len(excess) > _MAX_CELLS:
            break
        grid = grid.refined(cells, excess)
        if len(grid.cuts) > _MAX_PIECES:
            break
    return {s: _tallied(found.at(s), request, by, errors[s]) for s in found.members}


def _counted(probe: Grouped) -> Plan[Groups]:
    """Count a grid. The positives are summed in each cell, which takes fewer groups than a key."""
    *others, last = probe.keys
    if probe.weight is not None or not isinstance(last, keys.Positive):
        (found,) = yield [probe]
        return found
    (found,) = yield [replace(probe, keys=tuple(others), flag=last)]
    rows = np.concatenate([found["rows"] - found["flagged"], found["flagged"]])
    positive, group = np.divmod(np.flatnonzero(rows), max(len(found), 1))
    both, rows = found.take(group), rows[rows > 0]
    # Both classes keep the ends and the mean of the cell, which is all that is asked of them.
    aggregates = {**both.aggregates, "rows": rows, "moment": both["moment"] / both["rows"] * rows}
    return replace(both, keys=[*both.keys, positive.astype(float)], aggregates=aggregates)


def _cells(found: Groups, name: Hashable) -> tuple[Cells, Ints]:
    """Merge the groups of each cell, and tell which cell each group is in."""
    numbers, cell_of = np.unique(found.keys[0], return_inverse=True)
    low, high = _ends(found, cell_of, len(numbers))
    if (low[1:] <= high[:-1]).any():
        raise InputError(
            f"The values of {describe(name)} changed between two passes over the table. Write a "
            "query that samples, or data that is being updated, to a table of its own first."
        )
    weight = summed(cell_of, found["weight"])
    return Cells(low, high, ratio(weight, weight.sum())), cell_of


def _ends(found: Groups, cell_of: Ints, count: int) -> tuple[Floats, Floats]:
    low, high = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(low, cell_of, found["low"])
    np.maximum.at(high, cell_of, found["high"])
    return low, high


def _tallied(found: Groups, request: ask.Tally, by: Grouping, errors: dict[str, float]) -> Tallied:
    """Give each cell one value for all groups, so that they tie within it: its weighted mean."""
    cells, cell_of = _cells(found, request.column)
    mixed = cells.high > cells.low
    low, width = cells.low[mixed], cells.high[mixed] - cells.low[mixed]
    means = ratio(summed(cell_of, found["moment"]), summed(cell_of, found["weight"]))[mixed]
    values = cells.low.copy()
    # Rounded, so that the order in which an engine adds cannot move a bin's edge past a value.
    place = np.nan_to_num(ratio(means - low, width).clip(0, 1), nan=0.5).round(4)
    values[mixed] = np.minimum(low + width * place, cells.high[mixed])
    parts = _parts(found, values[cell_of], request, by)
    if not mixed.any():
        return Tallied(parts)
    return Tallied(parts, {"cell_share": float(cells.share[mixed].max()), **errors})


def _parts(found: Groups, values: Floats, request: ask.Tally, by: Grouping) -> Parts:
    codes, levels = coded(found.keys[1:], by.decoders, len(found))
    sampling, parts = request.weight is not None and request.weight.sampling, {}
    for level, rows in zip(levels, members_of(codes), strict=True):
        distinct, entry = np.unique(values[rows] + 0.0, return_inverse=True)
        parts[level] = Distribution(
            distinct,
            int(found["rows"][rows].sum()),
            summed(entry, found["weight"][rows]),
            summed(entry, found["squares"][rows]) if sampling else None,
            int(found["rows"][rows][np.isinf(values[rows])].sum()),
        )
    return parts


def _ranking_errors(
    found: Groups, cell_of: Ints, request: ask.Tally, by: Grouping, excess: Floats
) -> dict[str, float]:
    """Bound the errors of AUC and KS over all rankings, and raise ``excess`` where they arise.

    The worst case is that a cell's positives all lie above its negatives, or all below.
    """
    auc_errors, ks_errors = [], []
    for cells, mixed, negatives, positives in _rankings(found, cell_of, request, by):
        tied = positives * negatives * mixed
        auc_errors.append(float(tied.sum()) / 2)
        after = np.cumsum(positives - negatives)
        reach = np.maximum(np.abs(after + negatives), np.abs(after - positives))
        overshoot = np.where(tied > 0, reach - np.abs(after).max(), 0.0)
        ks_errors.append(max(float(overshoot.max()), 0.0))
        # Cells far below the average of those that tie are not worth dividing.
        to_blame = tied * np.count_nonzero(tied) * 2 > GRID_TOLERANCE
        needed = np.maximum(overshoot, auc_errors[-1] * to_blame) / GRID_TOLERANCE
        excess[cells] = np.maximum(excess[cells], needed)
    return {"auc_error": max(auc_errors), "ks_error": max(ks_errors)} if auc_errors else {}


def _rankings(
    found: Groups, cell_of: Ints, request: ask.Tally, by: Grouping
) -> Iterator[tuple[Ints, Floats, Floats, Floats]]:
    """Give each ranking's cells, which of them mix values, and both classes' shares in them."""
    outcomes = [place for place, key in enumerate(request.by) if isinstance(key, ask.Outcome)]
    if not outcomes:
        return
    others, decoders = list(found.keys[1:]), list(by.decoders)
    positive = others.pop(outcomes[-1])
    del decoders[outcomes[-1]]
    for rows in members_of(coded(others, decoders, len(found))[0]):
        part = found.take(rows)
        cells, entry = np.unique(cell_of[rows], return_inverse=True)
        low, high = _ends(part, entry, len(cells))
        bads, goods = (summed(entry, part["weight"] * (positive[rows] == c)) for c in (1, 0))
        if bads.any() and goods.any():
            yield cells, (high > low).astype(float), goods / goods.sum(), bads / bads.sum()
