"""Spearman correlations on pairwise complete rows.

Each pair has its own rows, and so its own ranks. They follow from one sort of each column, by
taking out the weight of the rows that the other column lacks.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skvalid.stats.arrays import Floats, Ints, effective_size, ratio
from skvalid.stats.summaries.moments import Correlations

# Rows multiplied at once, few enough to stay in the processor's cache.
_BLOCK = 32_768


@dataclass(frozen=True, eq=False)
class Ranked:
    """A column as places among its distinct values.

    Parameters
    ----------
    places : ndarray
        Each row's, from 1, and 0 where it is missing.
    held : ndarray
        The weight at each place. Without weights these are small integers, which saves memory.
    gaps : ndarray
        The rows where it is missing.
    """

    places: Ints
    held: NDArray[Any]
    gaps: Ints

    @classmethod
    def of(cls, values: Floats, weights: Floats | None) -> "Ranked":
        """Sort a column."""
        missing = np.isnan(values)
        rows = np.flatnonzero(~missing)
        rows = rows[np.argsort(values[rows])]
        ordered, places = values[rows], np.zeros(len(values), dtype=np.int32)
        dense = np.cumsum(np.append(True, ordered[1:] != ordered[:-1])[: len(rows)])
        places[rows] = dense
        held = np.bincount(dense, None if weights is None else weights[rows], minlength=1)
        if weights is None:
            held = held.astype(np.min_scalar_type(held.max()))
        return cls(places, held, np.flatnonzero(missing).astype(np.int32))

    def without(self, rows: Ints, weights: Floats | None) -> tuple[NDArray[Any], float]:
        """Give twice the centred mid-rank of each place once ``rows`` are out, and their norm."""
        held = self.held.astype(np.int32 if weights is None else float)
        np.subtract.at(held, self.places[rows], np.int32(1) if weights is None else weights[rows])
        held[0] = 0
        middles = np.cumsum(held, dtype=held.dtype)
        total = float(middles[-1])
        middles -= middles[-1] - middles + held
        middles[0] = 0
        # The squares of mid-ranks sum to this, which is zero if one place holds everything.
        spread = (total**3 - float(np.einsum("i,i,i", held, held, held, dtype=float))) / 3
        return middles, spread**0.5 if spread > 1e-12 * total**3 and total > 0 else np.nan


def spearman(
    columns: Sequence[Ranked],
    weights: Floats | None,
    each: Callable[[Callable[[Any], None], list[Any]], object],
    *,
    sampling: bool,
) -> Correlations:
    """Correlate ranked columns. ``each`` maps a function over independent pieces of the work."""
    n_rows = len(columns[0].places)
    alike: dict[bytes, list[int]] = {}
    for number, column in enumerate(columns):
        alike.setdefault(np.packbits(column.places > 0).tobytes(), []).append(number)
    matrix, rows, size = np.zeros((3, len(columns), len(columns)))

    def correlate(sides: tuple[list[int], list[int]]) -> None:
        left, right = ([columns[number] for number in side] for side in sides)
        first = [column.without(right[0].gaps, weights) for column in left]
        same = sides[0] is sides[1]
        second = first if same else [column.without(left[0].gaps, weights) for column in right]
        products = np.zeros((len(left), len(right)))
        for start in range(0, n_rows, _BLOCK):
            part = slice(start, start + _BLOCK)
            one = _ranks_of(left, first, part)
            two = one if same else _ranks_of(right, second, part)
            one = one if weights is None else one * weights[part]
            # BLAS would start threads of its own for a single pair, and fight with ours.
            products += np.einsum("in,jn", one, two) if products.size == 1 else one @ two.T
        shared = (left[0].places > 0) & (right[0].places > 0)
        count = effective = float(np.count_nonzero(shared))
        if weights is not None:
            mass = weights[shared]
            squares = (mass**2 if sampling else mass).sum()
            count, effective = (
                float(np.count_nonzero(mass)),
                float(effective_size(mass.sum(), squares)),
            )
        norms = np.outer([norm for _, norm in first], [norm for _, norm in second])
        for whole, block in ((matrix, ratio(products, norms)), (rows, count), (size, effective)):
            whole[np.ix_(*sides)] = block
            whole[np.ix_(*sides[::-1])] = np.transpose(block)

    # Columns that are missing in the same rows share their ranks.
    each(correlate, list(itertools.combinations_with_replacement(alike.values(), 2)))
    return Correlations(matrix.clip(-1, 1), rows, size)


def _ranks_of(
    columns: list[Ranked], tables: list[tuple[NDArray[Any], float]], part: slice
) -> Floats:
    pairs = zip(columns, tables, strict=True)
    return np.array([table.take(column.places[part]) for column, (table, _) in pairs], dtype=float)
