"""The conditions on one feature from which slices are made, in words."""

from collections.abc import Hashable
from itertools import combinations

import numpy as np

from skvalid.stats.arrays import Ints, Mask
from skvalid.stats.bins.binning import Bins, CategoryBins

# Ranges end at about this many of a feature's edges, which keeps the pairs of conditions few.
_RANGE_ENDS = 6


def conditions_on(feature: Hashable, bins: Bins, codes: Ints) -> dict[str, Mask]:
    """Word each condition that the rows can tell apart, and mark the bins that meet it."""
    held = np.bincount(codes, minlength=len(bins)) > 0
    distinct: dict[bytes, tuple[str, Mask]] = {}
    for words, met in _all_conditions(bins).items():
        if (met & held).any():
            distinct.setdefault((met & held).tobytes(), (f"{feature} {words}", met))
    return dict(distinct.values())


def _all_conditions(bins: Bins) -> dict[str, Mask]:
    place = np.arange(len(bins))
    missing = place == len(bins) - 1
    named = {"is missing": missing, "is not missing": ~missing}
    if isinstance(bins, CategoryBins):
        return {f"is {level}": place == at for at, level in enumerate(bins.levels)} | named
    up_to = [_upper_end(label) for label in bins.labels[:-2]]
    above = [end.replace("≤", ">").replace("<", "≥") for end in up_to]
    for at in range(len(up_to)):
        named[up_to[at]] = place <= at
        named[above[at]] = (place > at) & ~missing
    step = max(len(up_to) // _RANGE_ENDS, 1)
    for first, last in combinations(range(step // 2, len(up_to), step), 2):
        named[f"{above[first]} but {up_to[last]}"] = (place > first) & (place <= last)
    return named


def _upper_end(label: str) -> str:
    """Word a bin's upper end from its label, whose digits are too few to be one row's value."""
    if label[0] in "≤<":
        return label
    return f"{'<' if label[-1] == ')' else '≤'} {label.rstrip(')]').split(', ')[-1]}"
