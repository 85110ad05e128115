"""Row expressions for ``Sample.sums``.

A term is called as ``term(xp, *inputs)``. The inputs are NumPy arrays in memory and column
expressions on other engines, so a term may use only ``+ - * / **``, comparisons,
``& | ~``, ``xp.abs``,
``xp.log``, ``xp.exp`` and ``xp.where``. Terms are cache keys, so checks share their sums if
they are defined at module level, or as frozen dataclasses where they take a parameter.
"""

from typing import Any


def first(xp: Any, *inputs: Any) -> Any:
    """Take the first input as it is: by default, the target."""
    return inputs[0]


def second(xp: Any, *inputs: Any) -> Any:
    """Take the second input as it is: by default, the prediction."""
    return inputs[1]


def is_zero(xp: Any, *inputs: Any) -> Any:
    """Flag the rows whose first input is zero."""
    return xp.where(inputs[0] == 0, 1.0, 0.0)


def is_fraction(xp: Any, *inputs: Any) -> Any:
    """Flag the rows whose first input lies strictly between 0 and 1."""
    return xp.where(inputs[0] * (1 - inputs[0]) > 0, 1.0, 0.0)


def squared_error(xp: Any, actual: Any, predicted: Any) -> Any:
    """Square the error."""
    return (actual - predicted) ** 2


def one(xp: Any, *inputs: Any) -> Any:
    """Count a row."""
    return 1.0
