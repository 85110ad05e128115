"""Do the features hold values that the reference makes implausible?"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from skvalid.checks.data.odd_numbers import (
    FEWEST_ROWS,
    Common,
    Finding,
    UsualNumbers,
    common_values,
    excess_share,
    new_unit,
    odd_numbers,
)
from skvalid.checks.features.binned import UsesEdges
from skvalid.core import FeatureCheck, FeatureMeasurement, Spec, Thresholds
from skvalid.core.spec import FAULT_SCALE, OF_FEATURES, in_presets
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.roles import describe
from skvalid.exceptions import InputError, Undefined
from skvalid.results.formatting import percent
from skvalid.stats.arrays import Floats
from skvalid.stats.bins.binning import CategoryBins
from skvalid.stats.bins.given_bins import without_codes
from skvalid.stats.disclosure import MIN_CLIENTS
from skvalid.stats.intervals import proportion
from skvalid.stats.labels import natural_key
from skvalid.stats.summaries.distribution import Distribution
from skvalid.storable import storable

# A feature is frozen if that is so unlikely.
_UNLIKELY = 1e-6


@storable("usual_levels")
@dataclass(frozen=True)
class UsualLevels:
    """The reference's levels that may be named, and the share that others have in a like sample."""

    levels: tuple[Hashable, ...]
    others: float
    size: float
    commonest: float = 1.0


_Usual: TypeAlias = UsualNumbers | UsualLevels | None


@in_presets(*OF_FEATURES, "monitoring")
@dataclass(kw_only=True, eq=False, repr=False)
class UnusualValues(UsesEdges, FeatureCheck):
    """The share of rows with a value that is implausible, given the reference.

    The share of such rows in the reference itself is subtracted. A value is implausible if it is:

    - a level that does not occur in the reference;
    - a number far outside the range of the reference (for a positive feature, beyond twice the
      maximum);
    - one of numbers that have all shrunk to an eighth or less, as in a new unit, or that have all
      changed their sign and kept their size;
    - a special code whose share has tripled. A special code is a single value that stands out from
      the others, such as −999 or 0;
    - one of a few numeric codes that were replaced by others with the same shares;
    - the only value that is left of a feature which varied in the reference.

    If a special code has disappeared, its share in the reference is used instead, if that share is
    larger. Use ``FeaturePSI`` to detect an ordinary shift of the distribution.

    Parameters
    ----------
    edges : mapping, optional
        The scorecard's bins, as for ``FeaturePSI``. The special codes and the levels that they list
        are never unusual, and such a code is not counted as one of the feature's values.

    Examples
    --------
    A new code for missing values appears in every fifth row.

    >>> from skvalid import checks, datasets
    >>> reference = datasets.make_credit_portfolio(2_000)
    >>> current = datasets.make_credit_portfolio(2_000, random_state=1)
    >>> current.loc[::5, "income"] = -999
    >>> check = checks.UnusualValues(features=["age", "income", "dti"])
    >>> result = check.fit(reference).evaluate(current)
    >>> print(round(result.value, 2), result.light)
    0.2 red
    """

    requests = "sorted features"
    spec = Spec(
        title="Unusual values",
        formula="Per feature, the share of rows far out of range, with a new level, or with a "
        "code that has jumped or vanished",
        reading="A long bar points to a fault in the data feed, such as a new code for missing "
        "values, a new unit or renamed levels.",
        needs=("features",),
        reference="required",
        **FAULT_SCALE,
    )
    quantity = "share of unusual values"
    thresholds: Thresholds = (0.04, 0.1)

    def learn_feature(self, sample: Sample, feature: Hashable) -> _Usual:
        return sample.remember(self._key(sample, feature), lambda: self._usual(sample, feature))

    def measure_feature(
        self, sample: Sample, feature: Hashable, learned: _Usual
    ) -> FeatureMeasurement:
        key = self._key(sample, feature), repr(learned)
        return sample.remember(key, lambda: self._unusual(sample, feature, learned))

    def _key(self, sample: Sample, feature: Hashable) -> Hashable:
        """Name all that a feature's work depends on, so that a suite can do it ahead."""
        given = self.given_bins(sample, feature)
        return UnusualValues, feature, sample.weight, sample.client, repr(given)

    def _usual(self, sample: Sample, feature: Hashable) -> _Usual:
        if sample.source.kind(feature) == "date":
            raise InputError(f"Numbers or levels are needed, but {describe(feature)} holds dates.")
        if not (filled := _filled_share(sample, feature)):
            return None
        size = _independent_rows(sample) * filled
        if sample.source.kind(feature) == "category":
            return _learn_levels(sample, feature, size, self._declared(sample, feature))
        column, ordinary = self._ordinary_numbers(sample, feature)
        if not ordinary:
            return None
        return UsualNumbers.of(column, _common(sample, feature, column), size * ordinary)

    def _unusual(self, sample: Sample, feature: Hashable, learned: _Usual) -> FeatureMeasurement:
        filled, size = _filled_share(sample, feature), _independent_rows(sample)
        if not filled:
            return FeatureMeasurement(value=proportion(0.0, size), note="it has no values")
        if learned is None:
            but = " but special codes" if self._declared(sample, feature) else ""
            raise Undefined(f"it had no values{but} in the reference")
        if isinstance(learned, UsualLevels):
            sample.require_kind(feature, "category")
            found = _new_levels(sample, feature, learned, size * filled)
            is_frozen = sample.levels(feature).n_levels == 1
        else:
            sample.require_kind(feature, "number")
            column, ordinary = self._ordinary_numbers(sample, feature)
            if not (filled := filled * ordinary):
                note = "it holds only special codes"
                return FeatureMeasurement(value=proportion(0.0, size), note=note)
            found = odd_numbers(column, _common(sample, feature, column), learned, size * filled)
            is_frozen = column.values[0] == column.values[-1]
            if not is_frozen and (shrunk := new_unit(column, learned, size, filled)):
                return shrunk
        # So many rows would not all have had the commonest value by chance.
        if is_frozen and learned.commonest ** (size * filled) < _UNLIKELY and size > FEWEST_ROWS:
            varied = proportion(1 - learned.commonest, min(learned.size, size))
            if varied.value * filled >= found.excess.value:
                note = "it has the same value in every row, which it did not have in the reference"
                return FeatureMeasurement(value=varied, note=note, details={"frozen": True})
        share = found.excess.map(lambda excess: min(max(excess * filled, 0.0), 1.0))
        note = found.note if share.value >= 0.001 else ""
        return FeatureMeasurement(value=share, note=note, details=found.details)

    def _declared(self, sample: Sample, feature: Hashable) -> list[Any]:
        if not (given := self.given_bins(sample, feature)):
            return []
        given.require_suits(sample, feature)
        return given.values

    def _ordinary_numbers(self, sample: Sample, feature: Hashable) -> tuple[Distribution, float]:
        """Give a feature's values without its declared codes, and the share that is left."""
        column = sample.distribution(feature)
        ordinary = without_codes(column, list(map(float, self._declared(sample, feature))))
        return ordinary, ordinary.total / column.total


def _filled_share(sample: Sample, feature: Hashable) -> float:
    return min(float(sample.totals(terms.first, of=[ask.Filled(feature)]).means[0, 0]), 1.0)


def _common(sample: Sample, feature: Hashable, column: Distribution) -> Common:
    found = common_values(column, MIN_CLIENTS)
    # One client, or one row with a large weight, can hold a large share.
    if sample.client is None and sample.weight is None:
        return found
    shared = sample.common_numbers(feature, found)
    return {value: one for value, one in found.items() if value in shared or math.isinf(value)}


def _independent_rows(sample: Sample) -> float:
    """Count clients and not rows, since a fault in a feed hits all the rows of a client."""
    key = (_independent_rows, sample.weight, sample.client)
    return sample.remember(key, lambda: float(sample.sums().size.sum()))


def _level_weights(sample: Sample, feature: Hashable, bins: CategoryBins) -> Floats:
    """Weigh each of some levels, and last all the others."""
    sums = sample.sums(by=[sample.binned(feature, bins)])
    return sums.spread(sums.weight, range(len(bins)))[:-1]


def _learn_levels(
    sample: Sample, feature: Hashable, size: float, declared: Sequence[Hashable]
) -> UsualLevels:
    counted = None if sample.weight is None or sample.weight.sampling else sample.weight
    found = sample.summary(ask.Frequent(feature, counted))
    least = MIN_CLIENTS
    if found.n_levels > len(found.labels):
        least = max(least, int(found.weight[-1]) + 1)
    counts, named = zip(found.labels, found.weight, strict=True), sample.nameable(feature)
    rows = {level: n for level, n in counts if n >= least and level in named}
    levels = tuple(sorted({*rows, *declared}, key=natural_key))
    # Good and Turing's estimate: a level that just made the list stands for another that did not.
    settled = np.array([rows.get(level, 0) > least for level in levels], dtype=bool)
    bins = CategoryBins(levels)
    if sample.client is not None:
        sums = sample.sums(by=[ask.Binned(feature, bins)])
        settled &= sums.spread(sums.n_clients, range(len(bins)))[: len(levels)] > MIN_CLIENTS
    settled |= np.array([level in declared for level in levels], dtype=bool)
    weight = _level_weights(sample, feature, bins)
    others = float(weight[np.append(~settled, True)].sum() / weight.sum())
    # That estimate moves by several rows at a time.
    commonest = float(weight[:-1].max(initial=0) / weight.sum())
    return UsualLevels(levels, others, size / least if others else size, commonest)


def _new_levels(sample: Sample, feature: Hashable, usual: UsualLevels, size: float) -> Finding:
    weight = _level_weights(sample, feature, CategoryBins(usual.levels))
    share = float(weight[-1] / weight.sum())
    note = f"{percent(share)} of its values are levels that are new"
    if usual.others:
        note += f" or were rare, where {percent(usual.others)} are expected"
    return Finding(excess_share(share, size, usual.others, usual.size), note)
