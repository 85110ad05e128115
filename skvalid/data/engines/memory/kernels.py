"""Summaries of in-memory arrays."""

import functools
import heapq
import itertools
import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from skvalid.caching import cached_property
from skvalid.data.columns import Coded
from skvalid.data.requests import Influences, Term
from skvalid.stats.arrays import Floats, Ints, Mask, blocks
from skvalid.stats.labels import natural_key
from skvalid.stats.summaries.clusters import ClientSums
from skvalid.stats.summaries.distribution import Distribution
from skvalid.stats.summaries.groups import GroupSums, LevelCounts
from skvalid.stats.summaries.moments import ColumnMoments

# Up to this many groups, a mask for each is quicker than sorting the rows by group.
MASKED_GROUPS = 3
# The numbers in a block that still fits in the cache, and the rows that outweigh a call of NumPy.
_CACHED_NUMBERS, _FEWEST_ROWS = 100_000, 4_096


@dataclass(frozen=True, eq=False)
class Weights:
    """Each row's weight, zero where missing, and whether it is a sampling weight."""

    values: Floats
    sampling: bool

    @cached_property
    def squares(self) -> Floats:
        """Each row's variance weight."""
        return self.values**2 if self.sampling else self.values

    @cached_property
    def absent(self) -> Mask | None:
        """The rows without weight, if there are any."""
        absent = self.values == 0
        return absent if absent.any() else None


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each row's group, and each key's labels. Rows that are left out get ``count``."""

    codes: Ints
    axes: list[list[Hashable]]

    @classmethod
    def of(cls, keys: Sequence[Coded], left_out: Sequence[Mask | None], n_rows: int) -> "Grouping":
        """Cross the keys."""
        count = math.prod(len(key.labels) for key in keys)
        codes = np.zeros(n_rows, dtype=np.min_scalar_type(-count - 1))
        masks = [mask for mask in left_out if mask is not None]
        for key in keys if count else ():
            codes *= len(key.labels)
            codes += key.codes.astype(codes.dtype, copy=False)
            if key.codes.min(initial=0) < 0:
                masks.append(key.codes < 0)
        for mask in masks:
            codes[mask] = count
        return cls(codes, [key.labels for key in keys])

    @property
    def count(self) -> int:
        """The number of groups, of which most may be empty."""
        return math.prod(map(len, self.axes))

    @cached_property
    def levels(self) -> list[tuple[Hashable, ...]]:
        """Each group's level on every key."""
        return list(itertools.product(*self.axes))

    @cached_property
    def beside_largest(self) -> tuple[int, Ints]:
        """The largest group, and the rows that are not in it."""
        sizes = [np.count_nonzero(self.codes == group) for group in range(self.count)]
        largest = max(range(len(sizes)), key=sizes.__getitem__, default=0)
        return largest, np.flatnonzero(self.codes != largest)

    def members(self) -> list[Ints]:
        """List each group's rows, in their order."""
        order = np.argsort(self.codes, kind="stable")
        ends = np.searchsorted(self.codes[order], np.arange(self.count) + 1)
        return list(np.split(order, ends)[:-1])

    def in_order(self, rows: ArrayLike) -> tuple[Ints, list[tuple[Hashable, ...]]]:
        """Sort the groups that have any ``rows`` by their levels, and give those levels too."""
        order, axes = np.zeros(1, dtype=np.intp), []
        for labels in self.axes:
            places = sorted(range(len(labels)), key=list(map(natural_key, labels)).__getitem__)
            order = np.add.outer(order * len(labels), np.array(places, dtype=np.intp)).ravel()
            axes.append([labels[place] for place in places])
        held = np.asarray(rows)[order] > 0
        return order[held], list(itertools.compress(itertools.product(*axes), held.tolist()))

    def by_level(self, parts: Sequence[Distribution]) -> dict[tuple[Hashable, ...], Distribution]:
        """Name each group's distribution, and leave out the empty ones."""
        groups, levels = self.in_order([part.rows for part in parts])
        return {level: parts[group] for level, group in zip(levels, groups, strict=True)}


@dataclass(frozen=True, eq=False)
class Summands:
    """Terms, the columns that they are functions of, and each row's group and weight."""

    terms: Sequence[Term]
    inputs: Sequence[Floats | Mask]
    grouping: Grouping
    weights: Weights | None
    # The inputs that are not finite in every row. Those rows are left out.
    gappy: Sequence[Floats] = ()

    def at(self, rows: slice) -> tuple[Ints, list[Floats]]:
        """Give some rows' groups, and the terms' values in them."""
        codes = self.grouping.codes[rows]
        for column in self.gappy:
            codes = np.where(np.isfinite(column[rows]), codes, self.grouping.count)
        inputs = [np.asarray(column[rows], dtype=float) for column in self.inputs]
        with np.errstate(all="ignore"):
            values = [np.asarray(term(np, *inputs), dtype=float) for term in self.terms]
        return codes, [value if value.ndim else np.full(len(codes), value) for value in values]


def group_sums(summands: Summands) -> GroupSums:
    """Sum the terms in each group."""
    grouping = summands.grouping
    with np.errstate(invalid="ignore", over="ignore"):
        parts = (_block_sums(summands, rows) for rows in blocks(len(grouping.codes)))
        sums = functools.reduce(lambda a, b: [x + y for x, y in zip(a, b, strict=True)], parts)
    groups, levels = grouping.in_order(sums[0])
    rows, weight, squares, totals, cross, products = (part.take(groups, -1) for part in sums)
    return GroupSums(levels, rows, weight, squares, totals, cross, products)


def _block_sums(summands: Summands, block: slice) -> list[Floats]:
    """Give the arrays of ``GroupSums`` for some rows, with the empty groups."""
    count, weights = summands.grouping.count, summands.weights
    codes, terms = summands.at(block)
    w = weights.values[block] if weights else None
    v = weights.squares[block] if weights and weights.sampling else w
    if count == 1:
        kept = codes == 0
        rows = np.array([np.count_nonzero(kept)], dtype=float)
        where = slice(None) if rows[0] == len(kept) else kept
    else:
        codes = codes.astype(np.intp)
        rows = np.bincount(codes, minlength=count + 1)[:count].astype(float)

    def total(*factors: Floats | None) -> Floats:
        present = [factor for factor in factors if factor is not None]
        if not present:
            return rows
        product = math.prod(present[1:], start=present[0])
        # One running sum cannot be vectorised, so bincount is several times slower for one group.
        if count == 1:
            return np.array([product[where].sum()])
        return np.bincount(codes, product, count + 1)[:count].astype(float)

    shape = (len(terms), count)
    totals = np.array([total(term, w) for term in terms]).reshape(shape)
    cross = totals if v is w else np.array([total(term, v) for term in terms]).reshape(shape)
    products = np.empty((len(terms), *shape))
    for i, j in itertools.combinations_with_replacement(range(len(terms)), 2):
        products[i, j] = products[j, i] = total(terms[i], terms[j], v)
    weight = total(w)
    return [rows, weight, weight if v is w else total(v), totals, cross, products]


def client_sums(clients: Ints, summands: Summands) -> ClientSums:
    """Sum the terms for each client in each group."""
    grouping, weights = summands.grouping, summands.weights
    count, (codes, terms) = grouping.count, summands.at(slice(None))
    kept = slice(None) if codes.max(initial=0) < count else codes < count
    w = weights.values[kept] if weights else None
    totals = (term[kept] if w is None else term[kept] * w for term in terms)
    every = ClientSums.of(grouping.levels, clients[kept], codes[kept], w, *totals)
    return every.take(grouping.in_order(np.diff(every.starts))[0])


def counted(levels: Sequence[tuple[Hashable, ...]], sizes: Floats) -> GroupSums:
    """Give the sums of no term, from a row each of the groups' rows, Σw and Σv."""
    held = np.flatnonzero(sizes[0])
    none, (rows, weight, squares) = np.empty((0, len(held))), sizes[:, held]
    keys = [levels[group] for group in held.tolist()]
    return GroupSums(keys, rows, weight, squares, none, none, np.empty((0, 0, len(held))))


def tally(
    values: Floats, grouping: Grouping, weights: Weights | None
) -> dict[tuple[Hashable, ...], Distribution]:
    """Sort the values of each group."""
    count = grouping.count
    members: Sequence[Mask | Ints]
    if count <= MASKED_GROUPS:
        members = [grouping.codes == group for group in range(count)]
    else:
        members = grouping.members()
    parts = [
        Distribution.of(
            values[rows],
            weights.values[rows] if weights else None,
            sampling=bool(weights and weights.sampling),
            overwrite=True,
        )
        for rows in members
    ]
    return grouping.by_level(parts)


def frequent(levels: Coded, kept: Mask | None, weights: Weights | None, limit: int) -> LevelCounts:
    """Find the heaviest levels among the ``kept`` rows."""
    codes = levels.codes if kept is None else np.where(kept, levels.codes, -1)
    count = len(levels.labels)
    if count <= MASKED_GROUPS:
        rows = np.array([np.count_nonzero(codes == code) for code in range(count)], dtype=np.intp)
    else:
        rows = np.bincount(codes.astype(np.intp) + 1, minlength=count + 1)[1:]
    weight = rows.astype(float)
    if weights:
        weight = np.bincount(codes.astype(np.intp) + 1, weights.values, count + 1)[1:].astype(float)
    used = np.flatnonzero(rows)
    # Only the levels that tie for the last places need their labels compared to get in.
    least = np.sort(weight[used])[-limit] if len(used) > limit else -1.0
    above, tied = used[weight[used] > least].tolist(), used[weight[used] == least].tolist()
    label_of = cast("list[Any]", levels.labels).__getitem__
    top = sorted(above, key=label_of) + heapq.nsmallest(limit - len(above), tied, key=label_of)
    top.sort(key=weight.__getitem__, reverse=True)
    labels = list(map(label_of, top))
    return LevelCounts(labels, weight[top], len(used), int(rows.sum()), float(weight.sum()))


def correlations(
    columns: Sequence[Floats], gappy: Sequence[Floats], weights: Weights | None, *, pairwise: bool
) -> ColumnMoments:
    """Correlate the columns. The ``gappy`` ones among them are not finite in every row."""
    count, usable = len(columns), _usable(() if pairwise else gappy, weights)
    # Sums around a value of the column itself lose no digits, and are exactly zero if constant.
    centres = np.array([_typical(column, usable) for column in columns])
    rows, weight, squares, sums, seconds, products = np.zeros((6, count, count))
    for block, w, v in _centred_blocks(columns, centres, usable, weights):
        finite = np.isfinite(block) if pairwise else None
        if finite is None or finite.all():
            # The product of a matrix with itself takes half the time of any other.
            scaled = block if weights is None else block * np.sqrt(w)
            product = scaled @ scaled.T
            rows, weight, squares = rows + len(w), weight + w.sum(), squares + v.sum()
            sums += (block @ w)[:, np.newaxis]
            seconds += np.diag(product)[:, np.newaxis]
        else:
            block = np.where(finite, block, 0.0)
            flags = finite.astype(float)
            weighted = block if weights is None else block * w
            product, pairs = weighted @ block.T, flags @ flags.T
            rows += pairs
            weight += pairs if weights is None else (flags * w) @ flags.T
            squares += pairs if weights is None else (flags * v) @ flags.T
            sums += weighted @ flags.T
            seconds += (weighted * block) @ flags.T
        products += product
    return ColumnMoments.of(centres, rows, weight, squares, sums, seconds, products)


def influences(
    request: Influences, columns: Sequence[Floats], gappy: Sequence[Floats], weights: Weights | None
) -> Floats:
    """Answer the request from its columns, of which the ``gappy`` ones are not always finite."""
    count = len(request.forms)
    slopes = np.array(request.forms).transpose(1, 0, 2).reshape(2 * count, len(columns))
    sums, size = np.zeros((len(request.powers), count)), 0.0
    with np.errstate(all="ignore"):
        usable = _usable(gappy, weights)
        for block, _, v in _centred_blocks(columns, request.centres, usable, weights, len(slopes)):
            # NumPy's product of matrices is slow where there is nothing to add up.
            forms = slopes @ block if len(columns) > 1 else slopes * block
            forms *= forms
            power = np.subtract(forms[:count], forms[count:], out=forms[:count])
            # The powers are 2 and then 4, so each is the square of the one before.
            for total in sums:
                power *= power
                total += power @ v
            size += v.sum()
        return sums / size


def _usable(gappy: Sequence[Floats], weights: Weights | None) -> Mask | None:
    """Flag the rows that have a weight and finite values, unless all rows do."""
    usable = None if weights is None or weights.absent is None else ~weights.absent
    for column in gappy:
        usable = np.isfinite(column) if usable is None else usable & np.isfinite(column)
    return usable


def _centred_blocks(
    columns: Sequence[Floats],
    centres: Sequence[float] | Floats,
    usable: Mask | None,
    weights: Weights | None,
    n_derived: int = 0,
) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Give runs of the usable rows, a line for each column, with their w and v.

    They leave room in the cache for ``n_derived`` more lines.
    """
    n_rows = len(columns[0])
    step = min(max(_CACHED_NUMBERS // (len(columns) + n_derived), _FEWEST_ROWS), n_rows or 1)
    buffer, ones = np.empty((len(columns), step)), np.ones(step)
    for start in range(0, n_rows, step):
        rows: slice | Ints = slice(start, start + step)
        length = min(step, n_rows - start)
        if usable is not None and not usable[rows].all():
            rows = start + np.flatnonzero(usable[rows])
            length = len(rows)
        block = buffer[:, :length]
        for line, column, centre in zip(block, columns, centres, strict=True):
            np.subtract(column[rows], centre, out=line)
        w, v = (weights.values[rows], weights.squares[rows]) if weights else (ones[:length],) * 2
        yield block, w, v


def _typical(column: Floats, usable: Mask | None) -> float:
    """Pick a value near the middle, from a thin slice of the column where that has one."""
    for step in (max(len(column) // 1_000, 1), 1):
        values = column[::step] if usable is None else column[::step][usable[::step]]
        values = np.sort(values[np.isfinite(values)])
        if len(values):
            return float(values[len(values) // 2])
    return 0.0
