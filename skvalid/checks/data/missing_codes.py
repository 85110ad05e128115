"""Tell a code in a numeric column, such as −999 for "unknown", from an ordinary value."""

import math
import re

import numpy as np

from skvalid.stats.summaries.distribution import Distribution

# A value with a smaller share is too rare to matter as a code.
_LEAST_SHARE = 0.005
# How many times as common as the values around it a code is.
_STANDS_OUT = 5
# In a column with fewer distinct values, it is ordinary that one of them dominates.
_MANY_VALUES = 20
_USUAL_CODE = re.compile(r"0|-[1-9]|-?9+[6-9]|-?9{3,}0*")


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
    starts = column.run_starts()
    values = column.values[starts]
    shares = np.diff(column.weight_before(np.append(starts, len(column.values)))) / column.total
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
