"""Find the few amounts that lie so far out that they decide a mean."""

import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from skvalid.data import requests as ask
from skvalid.data import terms
from skvalid.data.sample import Sample
from skvalid.stats.arrays import ratio
from skvalid.stats.disclosure import MIN_CLIENTS

_FEWEST_ROWS = 50
# An outlier lies beyond nearly all values by so many times their range: the first figure after a
# light tail, and up to the second after a heavy one.
_DISTANT, _FAR = 5, 50
# A code for a missing value, such as 999999, is an outlier up to this share of the rows.
_MOST_CODED = 0.05


class Outlier(NamedTuple):
    """The most extreme value, whether any tail would rule it out, and the filter for the rest."""

    value: float
    is_far: bool
    others: ask.Below


def outlier_in(sample: Sample, column: Hashable) -> Outlier | None:
    """Find a value that lies much further out than the tail of the others leads one to expect."""
    sums = sample.sums(terms.first, of=[ask.Number(column)])
    if sums.n_rows < _FEWEST_ROWS:
        return None
    mean, square = float(sums.means[0, 0]), float(sums.products[0, 0, 0] / sums.squares[0])
    reach = max(abs(end - mean) for end in sample.summary(ask.Extent(column)))
    # Many columns have no value that many deviations out, which saves sorting them.
    if reach**2 * _MOST_CODED < (square - mean**2) * (1 - 2 * _MOST_CODED):
        return None
    values = sample.distribution(column)
    ends = values.values[[0, -1]]
    coded = values.weight_at(ends) / values.total
    tails = (MIN_CLIENTS - 1) / values.rows + np.where(coded > _MOST_CODED, 0.0, coded)
    low, high, lower, higher, middle = values.quantiles(
        [tails[0], 1 - tails[1], min(10 * tails[0], 0.25), max(1 - 10 * tails[1], 0.75), 0.5]
    ).tolist()
    gap, value, inner, outer = max(
        (low - ends[0], ends[0], lower, low), (ends[1] - high, ends[1], higher, high)
    )
    # A tail of Pareto's kind grows by about this factor for each tenth of the rows.
    growth = np.fmin(ratio(outer - middle, inner - middle) ** 3, _FAR)
    margin = (high - low) * max(float(growth), _DISTANT) or math.inf
    if gap <= margin:
        return None
    return Outlier(
        float(value), gap > _FAR * (high - low), ask.Below(column, high + margin, low - margin)
    )


def without_outliers(sample: Sample) -> Sample:
    """Leave out the rows with an outlier in the target or in the predicted amount."""
    source = sample.source
    for number in (sample.actual, sample.forecast):
        if found := outlier_in(sample, number.column):
            source = source.where(found.others)
    return sample if source is sample.source else Sample(source, sample.roles)
