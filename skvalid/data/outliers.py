"""Find the few amounts that lie so far out that they decide a mean."""

import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from skvalid.data import requests as ask
from skvalid.data import terms
from skvalid.data.sample import Sample
from skvalid.stats.arrays import effective_size, ratio
from skvalid.stats.disclosure import MIN_CLIENTS

_FEWEST_ROWS = 50
# An outlier lies beyond nearly all values by so many times their range: the first figure after a
# light tail, and up to the second after a heavy one.
_DISTANT, _FAR = 5, 50
# A code for a missing value, such as 999999, is in over so many rows and up to this share.
_FEWEST_CODED, _MOST_CODED = 2.5, 0.05


class Outlier(NamedTuple):
    """The most extreme value, whether any tail would rule it out, and the filter for the rest."""

    value: float
    is_far: bool
    others: ask.InRange


def outlier_in(sample: Sample, column: Hashable) -> Outlier | None:
    """Find a value that lies much further out than the tail of the others leads one to expect."""
    # Kept, because every feature's link asks again and the search may sort the column.
    return sample.remember((Outlier, column, sample.weight), lambda: _search(sample, column))


def _search(sample: Sample, column: Hashable) -> Outlier | None:
    sums = sample.sums(terms.first, of=[ask.Number(column)])
    if sums.n_rows < _FEWEST_ROWS:
        return None
    mean, square = float(sums.means[0, 0]), float(sums.products[0, 0, 0] / sums.squares[0])
    reach = max(abs(end - mean) for end in sample.summary(ask.Extent(column)))
    # Many columns have no value that many deviations out, which saves sorting them.
    if reach * reach * _MOST_CODED < (square - mean * mean) * (1 - 2 * _MOST_CODED):
        return None
    values = sample.distribution(column)
    ends = values.values[[0, -1]]
    fences = np.searchsorted(values.values, [*ends, *np.nextafter(ends, np.inf)])
    weights, squares = (one[::2] for one in values.between(np.sort(fences)))
    coded = np.where(weights > _MOST_CODED * values.total, 0.0, weights / values.total)
    tails = (MIN_CLIENTS - 1) / values.rows + coded
    # At each end: the value within which nearly all lie, and the one with ten times as many beyond.
    outer, inner = (
        values.quantiles(np.abs([0, 1] - one)) for one in (tails, np.fmin(10 * tails, 0.25))
    )
    gaps, middle, width = np.abs(ends - outer), values.quantiles(0.5), float(outer[1] - outer[0])
    side = int(gaps.argmax())
    # A heavy tail grows by about the same factor for each further tenth of the rows.
    growth = np.fmin(ratio(outer[side] - middle, inner[side] - middle) ** 2, _FAR)
    # No tail repeats one value far beyond all others.
    is_code = coded[side] and effective_size(weights, squares)[side] > _FEWEST_CODED
    margin = width * (1 if is_code else max(float(growth), _DISTANT)) or math.inf
    if gaps[side] <= margin:
        return None
    others = ask.InRange(column, float(outer[1] + margin), float(outer[0] - margin))
    return Outlier(float(ends[side]), bool(gaps[side] > _FAR * width), others)


def without_outliers(sample: Sample) -> Sample:
    """Leave out the rows with an outlier in the target or in the predicted amount."""
    source = sample.source
    for number in (sample.actual, sample.forecast):
        if found := outlier_in(sample, number.column):
            source = source.where(found.others)
    return sample if source is sample.source else Sample(source, sample.roles)
