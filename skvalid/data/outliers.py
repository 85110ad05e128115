"""Find the few amounts that lie so far out that they decide a mean."""

import math
from collections.abc import Hashable

from skvalid.data import requests as ask
from skvalid.data import terms
from skvalid.data.sample import Sample
from skvalid.stats.disclosure import MIN_CLIENTS

_FEWEST_ROWS = 50
# A heavy tail may reach further. Without such a row, though, a sample is still an ordinary one.
DISTANT = 5


def outlier_in(sample: Sample, column: Hashable, widths: float) -> tuple[float, ask.Below] | None:
    """Find a value so many times the width of nearly all others beyond them, with its filter."""
    sums = sample.sums(terms.first, of=[ask.Number(column)])
    if sums.n_rows < _FEWEST_ROWS:
        return None
    mean, square = float(sums.means[0, 0]), float(sums.products[0, 0, 0] / sums.squares[0])
    value = max(sample.summary(ask.Extent(column)), key=lambda end: abs(end - mean))
    # Most columns have no value that carries much of their spread, which saves sorting them.
    if (value - mean) ** 2 < (square - mean**2) * sums.n_rows / 20:
        return None
    values = sample.distribution(column)
    tail = MIN_CLIENTS / values.rows
    low, high = values.quantiles([tail, 1 - tail]).tolist()
    reach = widths * (high - low) or math.inf
    value = max(values.values[0], values.values[-1], key=lambda end: max(low - end, end - high))
    if low - reach <= value < high + reach:
        return None
    return float(value), ask.Below(column, high + reach, low - reach)


def without_outliers(sample: Sample) -> Sample:
    """Leave out the rows with an outlier in the target or in the predicted amount."""
    source = sample.source
    for number in (sample.actual, sample.forecast):
        if found := outlier_in(sample, number.column, DISTANT):
            source = source.where(found[1])
    return sample if source is sample.source else Sample(source, sample.roles)
