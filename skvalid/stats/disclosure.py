"""What an output may show: no name, amount or prediction of fewer than five clients."""

import math

import numpy as np
from numpy.typing import ArrayLike

from skvalid.stats.arrays import Floats, Mask

MIN_CLIENTS = 5
TOO_FEW = f"fewer than {MIN_CLIENTS} clients"


def rounded(values: ArrayLike, digits: int) -> Floats:
    """Round to significant digits, with more of them where the values lie close together."""
    values = np.asarray(values, dtype=float)
    finite = values[np.isfinite(values)]
    if len(finite) and (spread := finite.max() / 2 - finite.min() / 2):
        digits += max(math.floor(math.log10(np.abs(finite).max() / spread / 2)), 0)
    return np.reshape([float(f"{value:.{digits}g}") for value in values.ravel()], values.shape)


def outwards(low: float, high: float) -> tuple[float, float]:
    """Widen a range to ends of two significant digits, since each end is one client's value."""

    def moved(end: float, way: int) -> float:
        size = min(abs(end), high - low or math.inf)
        if not 1e-300 < size < 1e300:
            return end
        step = 10.0 ** (math.floor(math.log10(size)) - 1)
        return float(f"{way * math.ceil(way * end / step - 1e-9) * step + 0.0:.15g}")

    return moved(low, -1), moved(high, 1)


def roughly(value: float) -> str:
    """Write one row's value in a message. Only a short number or a code such as -9999 is exact."""
    short = float(f"{value:.2g}")
    if len(f"{abs(value):.15g}".replace(".", "").strip("0")) <= 3 or is_code(value):
        return f"{value:.15g}"
    return f"about {short:,.0f}" if 1e3 <= abs(short) < 1e15 else f"about {short:g}"


def is_code(value: float) -> bool:
    """Tell whether a number is all nines, but perhaps for its last digit, as codes are."""
    return set(f"{abs(value):.15g}"[:-1]) <= {"9"}


def amounts_shown(amounts: Floats, shown: Mask) -> Floats:
    """Blank the amounts of small groups, and round the others so that no total gives those away."""
    if (shown | (amounts == 0)).all():
        return amounts
    return np.array(
        [float(f"{one:.4g}") if ok else math.nan for one, ok in zip(amounts, shown, strict=True)]
    )
