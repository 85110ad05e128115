"""Measure how far the features' tails widen the intervals of correlations and of VIF.

Normal theory is far too sure on skewed features, however many rows there are. Each row's influence
on the estimate gives the true variance. The influences here are scaled so that their mean square is
1 on normal features.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import partial
from itertools import compress
from typing import TypeAlias

import numpy as np

from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.stats.arrays import Floats
from skvalid.stats.summaries.moments import ColumnMoments, Tails, regular_inverse

# Summing an influence reads every row of its inputs. Past this many values in all, only the
# strongest pairs or the highest factors are measured.
_MAX_VALUES = 250_000_000
_MIN_MEASURED = 5
# On a lazy engine a long expression is slow to plan, however few rows it reads.
_MIN_ROWS_CHARGED = 100_000
# A pair's influence takes as long as a linear combination of this many columns.
_PAIR_COST = 8
# Each pair in a request has a slope for the columns of all the others, if only a zero.
_PAIRS_AT_ONCE = 6

_Pair: TypeAlias = tuple[int, int]


def pair_tails(
    sample: Sample,
    columns: Sequence[Hashable],
    found: ColumnMoments,
    pairs: Sequence[_Pair],
) -> list[Tails]:
    """Give the tails of each pair's correlation. The pairs come strongest first."""
    inexact = [pair for pair in pairs if abs(found.matrix[pair]) < 1 - 1e-12]
    count = _affordable(sample, _PAIR_COST)
    is_gappy = sample.source.map(partial(_has_gaps, sample), columns)
    with_same_rows: dict[frozenset[int], list[_Pair]] = defaultdict(list)
    for pair in inexact[:count]:
        with_same_rows[frozenset(place for place in pair if is_gappy[place])].append(pair)
    batches = [
        alike[start : start + _PAIRS_AT_ONCE]
        for alike in with_same_rows.values()
        for start in range(0, len(alike), _PAIRS_AT_ONCE)
    ]

    def kurtosis(sides: _Pair) -> float:
        # Most pairs have all the rows of their columns, and so share their requests.
        own, other = sides if is_gappy[sides[1]] else (sides[0], sides[0])
        shape = found.means[[own], other], found.deviations[[own], other]
        return _kurtoses(sample, [columns[own]], [columns[other]], *shape)[0]

    def cautious(pair: _Pair) -> dict[_Pair, Tails]:
        return {pair: Tails.cautious(*sample.source.map(kurtosis, [pair, pair[::-1]]))}

    work = [partial(_measured_pairs, sample, columns, found, batch) for batch in batches]
    work += [partial(cautious, pair) for pair in inexact[count:]]
    done = sample.each(operator.call, work)
    by_pair = {pair: tails for some in done for pair, tails in some.items()}
    return [by_pair.get(pair, Tails()) for pair in pairs]


def _measured_pairs(
    sample: Sample, columns: Sequence[Hashable], found: ColumnMoments, pairs: Sequence[_Pair]
) -> dict[_Pair, Tails]:
    """Sum the influences on some correlations, which all rest on the same rows."""
    means = {sides[0]: found.means[sides] for pair in pairs for sides in (pair, pair[::-1])}
    places, forms = list(means), np.zeros((len(pairs), 2, len(means)))
    for form, pair in zip(forms, pairs, strict=True):
        # With x and y standardised, the influence on Fisher's z is (xy − r(x² + y²)/2) / (1 − r²).
        # That is the difference of the squares of (x + y) / 2√(1 + r) and (x − y) / 2√(1 − r).
        (x, y), r = pair, found.matrix[pair]
        slopes = np.array([[1, 1], [1, -1]]) / [found.deviations[x, y], found.deviations[y, x]]
        form[:, list(map(places.index, pair))] = slopes / (2 * np.sqrt([[1 + r], [1 - r]]))
    names = [columns[place] for place in places]
    powers = _influences(sample, names, np.array(list(means.values())), list(forms))
    return {
        pair: Tails.of(*own, size=float(found.size[pair]))
        for pair, own in zip(pairs, powers, strict=True)
    }


def inflation_tails(
    sample: Sample, columns: Sequence[Hashable], found: ColumnMoments, factors: Floats
) -> list[Tails]:
    """Give the tails of each column's VIF, on the rows that are complete in all columns."""
    varying = np.flatnonzero(~np.isnan(factors))
    uncertain = np.flatnonzero(np.isfinite(factors[varying]) & (factors[varying] > 1 + 1e-12))
    if not len(uncertain):
        return [Tails()] * len(columns)
    names = [columns[place] for place in varying.tolist()]
    is_gappy = sample.source.map(partial(_has_gaps, sample), columns)
    gappy = list(compress(columns, is_gappy))
    # A constant column has no slope, but its missing values still remove rows.
    inputs = [*names, *(name for name in gappy if name not in names)]
    no_slopes = np.zeros(len(inputs) - len(names))
    means, deviations = (np.diag(part)[varying] for part in (found.means, found.deviations))
    inverse = regular_inverse(found.matrix[np.ix_(varying, varying)])
    highest = uncertain[np.argsort(-factors[varying][uncertain].round(9), kind="stable")].tolist()
    count = _affordable(sample, len(inputs))

    def forms(place: int) -> Floats:
        # The influence on Fisher's z of a multiple correlation R is the square of the standardised
        # column, less that of its standardised residual, over 2R.
        factor = factors[varying[place]]
        own, residual = np.arange(len(names)) == place, inverse[place] / math.sqrt(factor)
        scales = deviations * math.sqrt(2 * math.sqrt(1 - 1 / factor))
        return np.array([np.append(slopes / scales, no_slopes) for slopes in (own, residual)])

    def measured() -> list[Tails]:
        centres, size = np.append(means, no_slopes), float(found.size[0, 0])
        powers = _influences(sample, inputs, centres, list(map(forms, highest[:count])))
        return [Tails.of(*pair, size=size) for pair in powers]

    def kurtoses(places: range) -> list[float]:
        own = [names[place] for place in places]
        return _kurtoses(sample, own, gappy, means[places], deviations[places])

    def cautious() -> list[Tails]:
        # Each request reads all the columns with gaps, so it measures as many.
        step, places = max(len(gappy), 1), range(len(names) if highest[count:] else 0)
        runs = [places[start : start + step] for start in places[::step]]
        every = [kurtosis for run in sample.each(kurtoses, runs) for kurtosis in run]
        return [Tails.cautious(every[place], np.max(every)) for place in highest[count:]]

    # Asked together, so that a lazy table answers both in one query.
    first, rest = sample.source.map(operator.call, [measured, cautious])
    by_column = dict(zip(varying[highest].tolist(), first + rest, strict=True))
    return [by_column.get(place, Tails()) for place in range(len(columns))]


def _affordable(sample: Sample, cost: int) -> int:
    rows = max(sample.source.n_rows, _MIN_ROWS_CHARGED)
    return max(_MAX_VALUES // (rows * cost), _MIN_MEASURED)


def _has_gaps(sample: Sample, column: Hashable) -> bool:
    """Tell whether a column is missing or infinite in some row."""
    is_finite = all(map(math.isfinite, sample.summary(ask.Extent(column))))
    return not is_finite or sample.source.has_missing(column)


def _kurtoses(
    sample: Sample,
    names: Sequence[Hashable],
    present: Sequence[Hashable],
    means: Floats,
    deviations: Floats,
) -> list[float]:
    """Give some columns' kurtoses, on the rows that have all of them and all of ``present``."""
    columns = list(dict.fromkeys([*names, *present]))
    # With a standardised column as a, and zero as b, (a² − b²)² is that column's fourth power.
    slopes = np.eye(len(names), len(columns)) / deviations[:, np.newaxis]
    centres = np.pad(means, (0, len(columns) - len(names)))
    forms = [np.array([own, np.zeros_like(own)]) for own in slopes]
    return [fourth for (fourth,) in _influences(sample, columns, centres, forms, powers=(2,))]


def _influences(
    sample: Sample,
    columns: Sequence[Hashable],
    centres: Floats,
    forms: Sequence[Floats],
    powers: ask.Powers = (2, 4),
) -> list[list[float]]:
    """Give the mean of some powers of the influence, for each pair of forms."""
    slopes = tuple((tuple(a.tolist()), tuple(b.tolist())) for a, b in forms)
    request = ask.Influences(tuple(columns), tuple(centres.tolist()), slopes, sample.weight, powers)
    means: list[list[float]] = sample.summary(request).T.tolist()
    return means
