"""The sums of products behind correlations and their intervals, block by block."""

from collections.abc import Iterator, Sequence

import numpy as np

from skvalid.data.engines.memory.kernels import Weights
from skvalid.data.requests import Influences
from skvalid.stats.arrays import Floats, Ints, Mask
from skvalid.stats.summaries.moments import ColumnMoments

# The numbers in one block, which bounds the memory, and the rows that still fit in the cache.
_BLOCK, _CACHED_ROWS = 500_000, 32_768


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
            block[~finite] = 0.0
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
        for block, _, v in _centred_blocks(
            columns, request.centres, _usable(gappy, weights), weights
        ):
            # NumPy's product of matrices is slow where there is nothing to add up.
            forms = slopes @ block if len(columns) > 1 else slopes * block
            forms *= forms
            power = np.subtract(forms[:count], forms[count:], out=forms[:count])
            # The powers are 2 and then 4, so each is the square of the one before.
            for total in sums:
                power *= power
                total += (power if weights is None else power * v).sum(axis=1)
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
) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Give runs of the usable rows, a line for each column, with their w and v."""
    n_rows = len(columns[0])
    step = max(min(_BLOCK // len(columns), _CACHED_ROWS, n_rows), 1)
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
