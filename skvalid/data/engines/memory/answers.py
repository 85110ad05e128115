"""How each request is answered from a table's arrays, with the shortcuts that some allow."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any

import numpy as np

from skvalid.data import requests as ask
from skvalid.data.engines.memory import kernels
from skvalid.data.engines.memory.arrays import Arrays, is_kept, kept
from skvalid.data.engines.memory.fingerprints import client_groups, row_sketch
from skvalid.data.engines.memory.kernels import Grouping, Weights
from skvalid.data.labels import as_label
from skvalid.stats.arrays import Floats, Ints, search_ascending
from skvalid.stats.bins.binning import NumericBins
from skvalid.stats.summaries.clusters import ClientSums
from skvalid.stats.summaries.distribution import Distribution, sorted_with_order
from skvalid.stats.summaries.groups import GroupSums, LevelCounts
from skvalid.stats.summaries.moments import ColumnMoments
from skvalid.stats.summaries.sketches import RowSketch

Parts = dict[tuple[Hashable, ...], Distribution]
# Every feature's bins are counted for each client. More clients than this are merged at random into
# groups for that, which adds about 1% of noise to a standard error and saves most of the time.
_EXACT_CLIENTS, _CLIENT_GROUPS = 50_000, 4_096


@dataclass(frozen=True, eq=False)
class SortedColumn:
    """A column's rows that have a value and a weight, in order.

    Parameters
    ----------
    values : ndarray
        The column as it came.
    whole : Distribution
        The same, sorted.
    order : ndarray, optional
        The row of each entry of ``whole``. Only weights need it, and sorting is quicker without.
    """

    values: Floats
    whole: Distribution
    order: Ints | None = None

    @classmethod
    def of(cls, values: Floats, weights: Weights | None) -> "SortedColumn":
        """Sort a column."""
        if weights is None:
            return cls(values, Distribution.of(values))
        held = values if weights.absent is None else np.where(weights.absent, np.nan, values)
        ascending, order = sorted_with_order(held)
        whole = Distribution.in_order(ascending, order, weights.values, sampling=weights.sampling)
        return cls(values, whole, order)

    def split(self, grouping: Grouping) -> Parts:
        """Give the distribution in each of a few groups."""
        if self.order is None:
            return grouping.by_level(self._by_removal(grouping))
        return grouping.by_level(self._by_order(grouping, self.order))

    def _by_order(self, grouping: Grouping, order: Ints) -> list[Distribution]:
        codes, (largest, _) = grouping.codes.take(order, mode="wrap"), grouping.beside_largest
        masks = (codes == group for group in range(grouping.count))
        # Positions pick a few entries more quickly than a mask does.
        picks = (m if group == largest else np.flatnonzero(m) for group, m in enumerate(masks))
        return list(map(self.whole.take, picks))

    def _by_removal(self, grouping: Grouping) -> list[Distribution]:
        """Sort the small groups, such as the defaults, and take them out of the whole."""
        largest, others = grouping.beside_largest
        values, codes = self.values[others], grouping.codes[others]
        taken = Distribution.of(values)
        starts = taken.run_starts()
        lower = np.repeat(starts, np.diff(starts, append=taken.rows))
        below = search_ascending(self.whole.values, taken.values) - lower
        # Equal values take neighbouring places.
        rest = np.delete(self.whole.values, below + np.arange(taken.rows))

        def part(group: int) -> Distribution:
            if group == largest:
                return Distribution(rest, len(rest), searched=(taken.values, below))
            own = codes == group
            return taken if own.all() else Distribution.of(values[own], overwrite=True)

        return list(map(part, range(grouping.count)))


def binned_sums(parts: Parts, bins: NumericBins) -> GroupSums:
    """Count each group's sorted values in some bins. The column must lack no value."""
    sizes = np.zeros((3, len(bins), len(parts)))
    for group, part in enumerate(parts.values()):
        ends = np.searchsorted(part.values, bins.cuts, side="right")
        fences = np.concatenate([[0], ends, [part.rows]])
        sizes[:, : len(ends) + 1, group] = np.diff(fences), *part.between(fences)
    levels = [(place, *level) for place in range(len(bins)) for level in parts]
    return kernels.counted(levels, sizes.reshape(3, -1))


@singledispatch
def answer(request: object, table: Arrays) -> Any:
    """Answer a request."""
    raise NotImplementedError(request)


@answer.register
def _extent(request: ask.Extent, table: Arrays) -> tuple[float, float]:
    return table.column(request.column).extent


@answer.register
def _date_range(request: ask.DateRange, table: Arrays) -> tuple[str, str] | None:
    days = table.dates(request.column, request.date_format)[1].astype("datetime64[D]")
    return (str(days.min()), str(days.max())) if len(days) else None


@answer.register
def _placeholders(request: ask.Placeholders, table: Arrays) -> int:
    undated = table.dates(request.column, request.date_format)[0] < 0
    return int(np.count_nonzero(undated & ~table.column(request.column).missing))


@answer.register
def _frequent(request: ask.Frequent, table: Arrays) -> LevelCounts:
    weights, left_out = table.weights(request.weight), table.lacking(request.present)
    if weights and weights.absent is not None:
        left_out.append(weights.absent)
    counted = ~np.logical_or.reduce(left_out) if left_out else None
    if not (column := table.column(request.column)).is_continuous:
        return kernels.frequent(column.levels, counted, weights, request.limit)
    # Sorting amounts is several times quicker than making a level of each.
    values = column.numbers if counted is None else np.where(counted, column.numbers, np.nan)
    found = Distribution.of(values, weights.values if weights else None).merged()
    top = np.argsort(-found.masses, kind="stable")[: request.limit]
    labels = list(map(as_label, found.values[top].tolist()))
    return LevelCounts(labels, found.masses[top], len(found.values), found.rows, found.total)


@answer.register
def _distinct(request: ask.Distinct, table: Arrays) -> dict[Any, int]:
    found = table.column(request.column).levels
    grouping = table.grouping([request.by], request.weight)
    count, width = grouping.count, max(len(found.labels), 1)
    cells = np.sort((grouping.codes.astype(np.int64) * width + found.codes)[found.codes >= 0])
    sizes = np.bincount(cells[np.diff(cells, prepend=-1) > 0] // width, minlength=count)[:count]
    groups, levels = grouping.in_order(sizes)
    return {level[0]: int(sizes[at]) for level, at in zip(levels, groups, strict=True)}


@answer.register
def _tally(request: ask.Tally, table: Arrays) -> Parts:
    weights, values = table.weights(request.weight), table.column(request.column).numbers
    key = table, request.column, request.weight

    def whole() -> SortedColumn:
        return kept(key, lambda: SortedColumn.of(values, weights))

    def by_group() -> Parts:
        grouping = table.grouping(request.by, request.weight, request.present)
        if is_kept(key) and grouping.count <= kernels.MASKED_GROUPS:
            return whole().split(grouping)
        return kernels.tally(values, grouping, weights)

    if request.by or request.present:
        return dict(kept((table, request), by_group))
    return {(): column} if (column := whole().whole).rows else {}


@answer.register
def _sums(request: ask.Sums, table: Arrays) -> GroupSums:
    match request:
        case ask.Sums((), (), weight, (ask.Binned(name, NumericBins() as bins), *others)):
            column = table.column(name)
            by_class = all(isinstance(key, ask.Outcome) for key in others)
            # A bin of special codes is no single run of the sorted values.
            in_runs = type(bins) is NumericBins and column.is_complete
            if by_class and in_runs and is_kept((table, name, weight)):
                return binned_sums(_tally(ask.Tally(name, weight, tuple(others)), table), bins)
            if not (weight or others):
                rows = np.tile(bins.count(column.numbers), (3, 1))
                return kernels.counted([(place,) for place in range(len(bins))], rows)
        # Every column without gaps has the same answer to this.
        case ask.Sums(_, (ask.Filled(name),)) if table.column(name).is_complete:
            key = ask.Filled, request.terms, request.weight, request.by
            return table.remember(key, lambda: kernels.group_sums(table.summands(request)))
    return kernels.group_sums(table.summands(request))


@answer.register
def _by_client(request: ask.ByClient, table: Arrays) -> ClientSums:
    match request.sums:
        case ask.Sums(terms, (ask.Filled(name),), weight, ()) if table.column(name).is_complete:
            key = ask.Filled, terms, weight, ClientSums, request.client
            return table.remember(key, lambda: _client_sums(request, table))
    return _client_sums(request, table)


def _client_sums(request: ask.ByClient, table: Arrays) -> ClientSums:
    summands, column = table.summands(request.sums), table.column(request.client)
    is_binned = any(isinstance(key, ask.Binned) for key in request.sums.by)
    if not is_binned or len(column.levels.labels) <= _EXACT_CLIENTS:
        return kernels.client_sums(_row_clients(ask.RowClients(request.client), table), summands)
    key = client_groups, request.client
    merged = table.remember(key, lambda: client_groups(column, _CLIENT_GROUPS))
    return replace(kernels.client_sums(merged, summands), n_clients=_CLIENT_GROUPS, merged=True)


@answer.register
def _row_clients(request: ask.RowClients, table: Arrays) -> Ints:
    def number() -> Ints:
        found = table.column(request.client).levels
        alone = len(found.labels) - 1 + np.cumsum(found.codes < 0)
        return np.where(found.codes < 0, alone, found.codes)

    return table.remember(request, number)


@answer.register
def _sketch(request: ask.Sketch, table: Arrays) -> RowSketch:
    return row_sketch(request, list(map(table.column, request.columns)), table.n_rows)


@answer.register
def _moments(request: ask.Moments, table: Arrays) -> ColumnMoments:
    columns, gappy = table.numbers(request.columns)
    # Without gaps, every pair has the same rows.
    weights, pairwise = table.weights(request.weight), request.pairwise and bool(gappy)
    return table.remember(
        replace(request, pairwise=pairwise),
        lambda: kernels.correlations(columns, gappy, weights, pairwise=pairwise),
    )


@answer.register
def _influences(request: ask.Influences, table: Arrays) -> Floats:
    columns, gappy = table.numbers(request.columns)
    return kernels.influences(request, columns, gappy, table.weights(request.weight))


@answer.register
def _rows(request: ask.Rows, table: Arrays) -> list[Floats]:
    return [table.input(spec) for spec in request.inputs]
