"""Spearman correlations on pairwise complete rows."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from skvalid.stats.arrays import Floats, Ints, effective_size, ratio
from skvalid.stats.moments import Correlations


def dense_ranks(values: Floats) -> Ints:
    """Give each value its place among the distinct values, from 1, and 0 to a missing one."""
    order = np.argsort(np.nan_to_num(values, nan=np.inf, posinf=np.finfo(float).max))
    ordered = values[order]
    ranks = np.empty(len(values), dtype=np.int32)
    ranks[order] = np.cumsum(np.append(True, ordered[1:] != ordered[:-1]))[: len(values)]
    ranks[np.isnan(values)] = 0
    return ranks


def spearman(ranks: Sequence[Ints], weights: Floats | None, *, sampling: bool) -> Correlations:
    """Correlate ``dense_ranks``. Each pair is ranked anew on its own rows, without sorting again.

    Columns that are missing in the same rows share that work.
    """
    alike: dict[bytes, list[int]] = {}
    for place, column in enumerate(ranks):
        alike.setdefault(np.packbits(column > 0).tobytes(), []).append(place)
    matrix, rows, size = np.zeros((3, len(ranks), len(ranks)))
    for left, right in itertools.combinations_with_replacement(alike.values(), 2):
        shared = (ranks[left[0]] > 0) & (ranks[right[0]] > 0)
        mass = shared.astype(float) if weights is None else weights * shared
        first = _standardised([ranks[place] for place in left], mass)
        second = first if right is left else _standardised([ranks[place] for place in right], mass)
        squares = mass @ mass if sampling else mass.sum()
        block: tuple[Any, ...] = (
            first @ second.T,
            np.count_nonzero(mass),
            effective_size(mass.sum(), squares),
        )
        for whole, part in zip((matrix, rows, size), block, strict=True):
            whole[np.ix_(left, right)] = part
            whole[np.ix_(right, left)] = np.transpose(part)
    return Correlations(matrix.clip(-1, 1), rows, size)


def _standardised(columns: Sequence[Ints], mass: Floats) -> Floats:
    """Give weighted mid-ranks whose dot products are their correlations."""
    scores, root = np.empty((len(columns), len(mass))), np.sqrt(mass)
    for score, column in zip(scores, columns, strict=True):
        held = np.bincount(column, mass)
        middles = np.cumsum(held) - (held + held.sum()) / 2
        norm = np.sqrt(held @ middles**2) if np.count_nonzero(held) > 1 else np.nan
        np.multiply(ratio(middles, norm)[column], root, out=score)
    return scores
