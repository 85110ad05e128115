"""The numbers that a feature usually holds, and how a broken feed departs from them."""

import math
import re
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from skvalid.core import FeatureMeasurement
from skvalid.results.formatting import format_value, list_some, percent
from skvalid.stats.arrays import Floats
from skvalid.stats.disclosure import MIN_CLIENTS
from skvalid.stats.intervals import Estimate, difference, proportion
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
# All values are said to have changed only on more rows than these.
FEWEST_ROWS = 30
# A unit has changed if the values are so many times smaller, and nearly all under the usual ones.
_SHRUNK = 8
_MARKS = np.linspace(0.005, 0.995, 100)

Common: TypeAlias = dict[float, tuple[float, bool]]


@dataclass(frozen=True)
class Finding:
    """The share of implausible values beyond the reference's, and what they are."""

    excess: Estimate
    note: str
    details: dict[str, bool] = field(default_factory=dict)


def excess_share(now: float, size: float, before: float, size_before: float) -> Estimate:
    """Estimate by how much a share exceeds that of the reference."""
    now, before = (round(min(max(share, 0.0), 1.0), 12) for share in (now, before))
    return difference(proportion(now, size), proportion(before, size_before))


def common_values(column: Distribution, min_rows: float) -> Common:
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


def _plausible_range(column: Distribution, min_rows: float) -> tuple[float, float]:
    """Stretch the range of all but the most extreme rows by a margin on each side.

    The margin is the range's width or, if that is more, the size of its values: a rate may double.
    The ends are rounded outward, so that they do not give away a value of the column.
    """
    finite = column.finite()
    if not len(finite.values):
        return -math.inf, math.inf
    tail = min(max(0.001, min_rows / max(finite.size, finite.rows)), 0.5)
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
    common: Common
    size: float
    commonest: float = 1.0
    small: float = 0.0
    middle: float = 0.0
    sign: int = 0

    @classmethod
    def of(cls, column: Distribution, common: Common, size: float) -> "UsualNumbers":
        """Describe a column of the reference."""
        low, high = _plausible_range(column, MIN_CLIENTS * max(column.size / size, 1))
        commonest = max((share for share, _ in common.values()), default=0.0)
        sizes, share = _magnitudes(column)
        small, middle = (float(f"{one:.2g}") * (size * share > FEWEST_ROWS) for one in sizes[:2])
        outside = _share_outside(column, low, high)
        sign = _sign(column)
        return cls(low, high, outside, common, size, commonest, small, middle, sign)


def _share_outside(column: Distribution, low: float, high: float) -> float:
    inside = column.weight_up_to(high) - column.weight_up_to(low, side="left")
    return max(round(1 - float(inside) / column.total, 12), 0.0)


def odd_numbers(column: Distribution, common: Common, usual: UsualNumbers, size: float) -> Finding:
    """Find numbers far out of range, and codes that have jumped, vanished or been replaced."""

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
    arrived = excess_share(
        outside + sum(map(now, inside)), size, usual.outside + sum(map(before, inside)), usual.size
    )
    gone = excess_share(sum(map(before, vanished)), usual.size, sum(map(now, vanished)), size)
    if (recoded := _recoded(common, usual, size)) and recoded.excess.value > arrived.value:
        return recoded
    notes = moves(vanished + jumped)
    if (rest := outside - sum(now(value) for value in jumped if value not in inside)) >= 0.001:
        notes.append(f"{percent(rest)} of its values lie far outside the reference's range")
    return Finding(gone if gone.value > max(arrived.value, 0) else arrived, list_some(notes))


def _recoded(common: Common, usual: UsualNumbers, size: float) -> Finding | None:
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
    return Finding(proportion(min(float(has @ moved), 1.0), size), note, {"recoded": True})


def new_unit(
    column: Distribution, usual: UsualNumbers, size: float, filled: float
) -> FeatureMeasurement | None:
    """Find values that have all shrunk or changed sign. Larger ones leave the plausible range."""
    (_, middle, large), share = _magnitudes(column)
    is_enough = size * filled * share > FEWEST_ROWS
    value = proportion(filled * share, size)
    if is_enough and usual.sign * _sign(column) < 0 and middle / 2 < usual.middle < 2 * middle:
        note = "its values have their usual size, but the opposite sign"
        return FeatureMeasurement(value=value, note=note)
    if not (is_enough and large < usual.small and _SHRUNK * middle <= usual.middle):
        return None
    times = format_value(float(f"{usual.middle / middle:.1g}"))
    note = f"its values are about {times} times smaller than in the reference"
    return FeatureMeasurement(value=value, note=note, details={"shrunk": True})
