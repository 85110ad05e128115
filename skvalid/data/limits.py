"""The limits on input and parameters, and the checks that refuse what lies beyond them."""

import math
from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

from skvalid.exceptions import InputError, did_you_mean

MAX_GRADES = 100
MAX_CLASSES = 100
# A target with more distinct whole numbers than this is an amount, not a class.
MAX_NUMBERED_CLASSES = 20
MAX_SEGMENTS = 100
MAX_LEVELS = 200
MAX_FILTER_LEVELS = 50
MAX_PERIODS = 600
MAX_BINS = 1_000
MAX_RESAMPLES = 100_000
# From here on, floats no longer tell whole numbers apart.
EXACT_INTEGERS = 2**53


def require_count(name: str, value: object, low: int, high: float = math.inf) -> None:
    """Refuse a parameter that is not a whole number from ``low`` to ``high``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        span = f"of at least {low:,}" if math.isinf(high) else f"from {low:,} to {high:,}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")


def require_between(name: str, value: object, low: float, high: float, *, ends: str = "()") -> None:
    """Refuse a parameter outside an interval, whose ``ends`` are written as in "(]"."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        above = number > low or (number == low and ends[0] == "[")
        if above and (number < high or (number == high and ends[1] == "]")):
            return
    hint = " It is a fraction, not a percentage." if high == 1 else ""
    raise InputError(
        f"{name} must lie in {ends[0]}{low:g}, {high:g}{ends[1]}, not {value!r}.{hint}"
    )


def require_choice(name: str, value: object, options: Collection[object]) -> None:
    """Refuse a parameter that is none of ``options``."""
    if value not in list(options):
        raise InputError(
            f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}."
            + did_you_mean(str(value), options)
        )


def checked_edges(edges: Sequence[float] | None) -> list[float]:
    """Give the finite bin edges, refusing any that are not ascending numbers."""
    if edges is None:
        return []
    try:
        inner = [float(edge) for edge in edges if not math.isinf(edge)]
    except TypeError as error:
        raise InputError(f"edges must be a list of numbers, not {edges!r}.") from error
    if not 0 < len(inner) < MAX_BINS or not all(a < b for a, b in pairwise([-math.inf, *inner])):
        raise InputError(f"edges must be 1 to {MAX_BINS - 1} numbers in ascending order.")
    return inner


def as_columns(names: Iterable[Hashable] | Hashable) -> list[Hashable]:
    """Read one name or several as a list without repeats."""
    several = isinstance(names, Iterable) and not isinstance(names, str)
    listed: Iterable[Any] = names if several else [names]  # type: ignore[assignment]
    return list(dict.fromkeys(name.item() if hasattr(name, "item") else name for name in listed))
