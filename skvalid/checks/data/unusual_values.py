"""Do the features hold values that the reference makes implausible?"""

import math
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from skvalid.checks.features.binned import UsesEdges
from skvalid.core import FeatureCheck, FeatureMeasurement, Spec, Thresholds
from skvalid.core.spec import FAULT_SCALE, OF_FEATURES, in_presets
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.roles import describe
from skvalid.exceptions import InputError, Undefined
from skvalid.results.formatting import format_value, list_some, percent
from skvalid.stats.arrays import Floats
from skvalid.stats.bins.binning import CategoryBins
from skvalid.stats.bins.given_bins import without_codes
from skvalid.stats.disclosure import MIN_CLIENTS
from skvalid.stats.intervals import Estimate, difference, proportion
from skvalid.stats.labels import natural_key
from skvalid.stats.summaries.distribution import Distribution
from skvalid.storable import storable

# A value with a smaller share is too rare to matter as a code.
_LEAST_SHARE = 0.005
# How many times as common as the values around it a code is.
_STANDS_OUT = 5
# In a column with fewer distinct values, it is ordinary that one of them dominates.
_MANY_VALUES = 20
# A column of codes has up to so many whole numbers, which are smaller than years.
_FEW_CODES, _LARGEST_CODE = 10, 1_000
_USUAL_CODE = re.compile(r"0|-[1-9]|-?9+[6-9]|-?9{3,}0*")
# A code has jumped if its share has tripled, and vanished if a tenth of it is left.
_JUMP = 3
_VANISHED = 0.1
# A feature is frozen if that is so unlikely, on more than so many rows.
_UNLIKELY, _FEWEST_ROWS = 1e-6, 30
# A unit has changed if the values are so many times smaller, and nearly all under the usual ones.
_SHRUNK = 8
_MARKS = np.linspace(0.005, 0.995, 100)


def common_values(column: Distribution, min_rows: float) -> dict[float, tuple[float, bool]]:
    """Give each common value its share, and whether it looks like a code.

    A usual code, such as 0, −1 or 999, must stand out from the values next to it, which a count's
    zero does not. Any other value must stand out from all others, which a round amount or a step
    in a grid of rates does not.
    """
    least = max(_LEAST_SHARE, min_rows / column.size) * (1 - 1e-9)
    # A common value spans one of these marks, so most columns need not be read in full.
    marks = column.quantiles(np.arange(0, 1, _LEAST_SHARE / 2))
    if column.weight_at(marks).max() < least * column.total:
        return {}
    distinct = column.merged()
    values, shares = distinct.values, distinct.masses / column.total
    common = np.flatnonzero(shares >= least).tolist()
    usual = [place for place in common if _is_usual_code(values[place])]

    def is_code(place: int) -> bool:
        if place in usual:
            reach = max(2.0, 0.05 * abs(values[place])) if math.isfinite(values[place]) else 0.0
            rivals = (values >= values[place] - reach) & (values <= values[place] + reach)
            # Zero can be the first step of a grid of any width.
            rivals[min(place + 1, len(values) - 1)] |= values[place] == 0
        elif len(values) >= _MANY_VALUES and place in leaders:
            rivals = np.ones(len(values), dtype=bool)
            rivals[usual] = False
        else:
            return False
        rivals[place] = False
        return bool(shares[place] >= _STANDS_OUT * shares[rivals].max(initial=0.0) * (1 - 1e-9))

    leaders = sorted(set(common) - set(usual), key=lambda place: -shares[place])[:1]
    return {float(values[place]): (float(shares[place]), is_code(place)) for place in common}


def _is_usual_code(value: float) -> bool:
    return math.isinf(value) or (
        value.is_integer() and bool(_USUAL_CODE.fullmatch(str(int(value))))
    )


def plausible_range(column: Distribution, min_rows: float) -> tuple[float, float]:
    """Stretch the range of all but the most extreme rows by a margin on each side.

    The margin is the range's width or, if that is more, the size of its values: a rate may double.
    The ends are rounded outward, so that they do not give away a value of the column.
    """
    finite = column.finite()
    if not len(finite.values):
        return -math.inf, math.inf
    tail = min(max(0.001, min_rows / finite.size), 0.5)
    low, high = finite.quantiles([tail, 1 - tail]).tolist()
    width = max(high - low, abs(low), abs(high)) or 1.0
    if not 1e-300 < width < 1e300:
        return -math.inf, math.inf
    step = 10.0 ** math.floor(math.log10(width / 5))
    return math.floor((low - width) / step) * step, math.ceil((high + width) / step) * step


def _magnitudes(column: Distribution) -> tuple[Floats, float]:
    """Give a small, the middle and a large size of the values that are not 0, and their share."""
    sizes = np.sort(np.abs(column.quantiles(_MARKS)))
    sizes = sizes[(sizes > 0) & np.isfinite(sizes)]
    if len(sizes) < len(_MARKS) / 5:
        return np.zeros(3), 0.0
    return sizes[(len(sizes) * np.array([0.025, 0.5, 0.9])).astype(int)], len(sizes) / len(_MARKS)


def _sign(column: Distribution) -> int:
    """Give the sign that nearly all values other than 0 share, or 0 if they have both."""
    return int(np.sign(np.sign(column.quantiles(_MARKS[[0, -1]])).sum()))


@storable("usual_numbers")
@dataclass(frozen=True)
class UsualNumbers:
    """A numeric feature of the reference. Shares are of the rows that have a value.

    Parameters
    ----------
    low, high : float
        The plausible range.
    outside : float
        The share beyond it.
    common : dict
        The share of each common value, and whether it looks like a code.
    size : float
        The independent rows behind the shares.
    commonest : float
        The share of the commonest value.
    small, middle : float
        A small and the middle size of the values that are not 0, rounded.
    sign : int
        The sign that those values share, or 0.
    """

    low: float
    high: float
    outside: float
    common: dict[float, tuple[float, bool]]
    size: float
    commonest: float = 1.0
    small: float = 0.0
    middle: float = 0.0
    sign: int = 0


@storable("usual_levels")
@dataclass(frozen=True)
class UsualLevels:
    """The reference's levels that may be named, and the share that others have in a like sample."""

    levels: tuple[Hashable, ...]
    others: float
    size: float
    commonest: float = 1.0


_Common: TypeAlias = dict[float, tuple[float, bool]]
_Usual: TypeAlias = UsualNumbers | UsualLevels | None


@dataclass(frozen=True)
class _Finding:
    excess: Estimate
    note: str
    details: dict[str, bool] = field(default_factory=dict)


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
        size *= ordinary
        low, high = plausible_range(column, MIN_CLIENTS * max(column.size / size, 1))
        common = _common(sample, feature, column)
        commonest = max((share for share, _ in common.values()), default=0.0)
        sizes, share = _magnitudes(column)
        small, middle = (float(f"{one:.2g}") * (size * share > _FEWEST_ROWS) for one in sizes[:2])
        outside = _share_outside(column, low, high)
        sign = _sign(column)
        return UsualNumbers(low, high, outside, common, size, commonest, small, middle, sign)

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
            found = _odd_numbers(column, _common(sample, feature, column), learned, size * filled)
            is_frozen = column.values[0] == column.values[-1]
            if not is_frozen and (shrunk := _new_unit(column, learned, size, filled)):
                return shrunk
        # So many rows would not all have had the commonest value by chance.
        if is_frozen and learned.commonest ** (size * filled) < _UNLIKELY and size > _FEWEST_ROWS:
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


def _common(sample: Sample, feature: Hashable, column: Distribution) -> _Common:
    found = common_values(column, MIN_CLIENTS)
    if sample.client is None:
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


def _excess(now: float, size: float, before: float, size_before: float) -> Estimate:
    now, before = (round(min(max(share, 0.0), 1.0), 12) for share in (now, before))
    return difference(proportion(now, size), proportion(before, size_before))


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


def _new_levels(sample: Sample, feature: Hashable, usual: UsualLevels, size: float) -> _Finding:
    weight = _level_weights(sample, feature, CategoryBins(usual.levels))
    share = float(weight[-1] / weight.sum())
    note = f"{percent(share)} of its values are levels that are new"
    if usual.others:
        note += f" or were rare, where {percent(usual.others)} are expected"
    return _Finding(_excess(share, size, usual.others, usual.size), note)


def _share_outside(column: Distribution, low: float, high: float) -> float:
    inside = column.weight_up_to(high) - column.weight_up_to(low, side="left")
    return max(round(1 - float(inside) / column.total, 12), 0.0)


def _odd_numbers(
    column: Distribution, common: _Common, usual: UsualNumbers, size: float
) -> _Finding:
    def now(value: float) -> float:
        return 1 - _share_outside(column, value, value)

    def before(value: float) -> float:
        return usual.common.get(value, (0.0, False))[0]

    def moves(codes: list[float]) -> list[str]:
        return [
            f"the value {format_value(code, digits=6)} went from {percent(before(code))} to "
            f"{percent(now(code))} of its values"
            for code in codes
        ]

    jumped = [
        value
        for value, (share, is_code) in common.items()
        if is_code and share >= _JUMP * before(value)
    ]
    vanished = [
        value
        for value, (share, is_code) in usual.common.items()
        if is_code and now(value) <= _VANISHED * share
    ]
    inside = [value for value in jumped if usual.low <= value <= usual.high]
    outside = _share_outside(column, usual.low, usual.high)
    arrived = _excess(
        outside + sum(map(now, inside)), size, usual.outside + sum(map(before, inside)), usual.size
    )
    gone = _excess(sum(map(before, vanished)), usual.size, sum(map(now, vanished)), size)
    if (recoded := _recoded(common, usual, size)) and recoded.excess.value > arrived.value:
        return recoded
    notes = moves(vanished + jumped)
    if (rest := outside - sum(now(value) for value in jumped if value not in inside)) >= 0.001:
        notes.append(f"{percent(rest)} of its values lie far outside the reference's range")
    return _Finding(gone if gone.value > max(arrived.value, 0) else arrived, list_some(notes))


def _recoded(common: _Common, usual: UsualNumbers, size: float) -> _Finding | None:
    """Find a few codes that were replaced by others, which have the same uneven shares.

    New values alone may be those of a new year or of a rate that is set each month.
    """
    are_codes = all(
        one.is_integer() and abs(one) < _LARGEST_CODE for one in (*common, *usual.common)
    )
    if not (are_codes and 1 < len(common) == len(usual.common) <= _FEW_CODES):
        return None
    was, has = (
        np.array([one[value][0] for value in sorted(one)]) for one in (usual.common, common)
    )
    noise = 3 * np.sqrt(was * (1 - was) * (1 / size + 1 / usual.size))
    is_alike = min(was.sum(), has.sum()) > 0.98 and (np.abs(has - was) <= noise + 0.1 * was).all()
    old, new = np.sort([list(usual.common), list(common)])
    if not (is_alike and was.max() > 2 * was.min() and (moved := old != new).any()):
        return None
    top = (was * moved).argmax()
    before, now = (format_value(values[top], digits=6) for values in (old, new))
    note = f"its codes have changed and kept their shares, as {before} became {now}"
    return _Finding(proportion(min(float(has @ moved), 1.0), size), note, {"recoded": True})


def _new_unit(
    column: Distribution, usual: UsualNumbers, size: float, filled: float
) -> FeatureMeasurement | None:
    """Find values that have all shrunk or changed sign. Larger ones leave the plausible range."""
    (_, middle, large), share = _magnitudes(column)
    is_enough = size * filled * share > _FEWEST_ROWS
    value = proportion(filled * share, size)
    if is_enough and usual.sign * _sign(column) < 0 and middle / 2 < usual.middle < 2 * middle:
        note = "its values have their usual size, but the opposite sign"
        return FeatureMeasurement(value=value, note=note)
    if not (is_enough and large < usual.small and _SHRUNK * middle <= usual.middle):
        return None
    times = format_value(float(f"{usual.middle / middle:.1g}"))
    note = f"its values are about {times} times smaller than in the reference"
    return FeatureMeasurement(value=value, note=note, details={"shrunk": True})
