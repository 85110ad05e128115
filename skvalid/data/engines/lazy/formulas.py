"""Evaluate terms on column expressions, with the arithmetic that they would have in NumPy."""

import hashlib
import operator
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, TypeAlias

import narwhals as nw

from skvalid.data.requests import Term

Keep: TypeAlias = Callable[[nw.Expr], nw.Expr]
# Turns an expression of the term that is being evaluated into a column.
_KEEP: ContextVar[Keep] = ContextVar("keep")


def constant(number: float | None) -> nw.Expr:
    """Write a float, or a null of that type."""
    # DuckDB would read a NaN literal as null, which sums pass over.
    return nw.lit("NaN").cast(nw.Float64) if number != number else nw.lit(number, nw.Float64)


def is_nan(number: nw.Expr) -> nw.Expr:
    """Flag NaN. DuckDB 2.0's own test trusts a Parquet file's statistics, which leave NaN out."""
    return ~(number.is_finite() | (number.abs() == constant(float("inf"))))


class Formula:
    """A number or a truth value in every row. As in NumPy, each can stand for the other."""

    # Makes a NumPy scalar on the left of an operator hand over to the reflected method.
    __array_ufunc__ = None

    def __init__(self, expression: nw.Expr, *, logical: bool = False, given: bool = False) -> None:
        self._may_be_nan = not (logical or given)
        self._expression = expression
        self._logical = logical

    @classmethod
    def of(cls, value: Any) -> "Formula":
        """Wrap a scalar."""
        return (
            value
            if isinstance(value, Formula)
            else cls(constant(float(value)), given=value == value)
        )

    @property
    def number(self) -> nw.Expr:
        """The values as floats."""
        return self._expression.cast(nw.Float64) if self._logical else self._expression

    @property
    def truth(self) -> nw.Expr:
        """The values as booleans."""
        return self._expression if self._logical else self._expression != 0.0

    def _arithmetic(self, operation: Callable[[Any, Any], Any], other: Any) -> "Formula":
        return Formula(operation(self.number, Formula.of(other).number))

    def _comparison(self, operation: Callable[[Any, Any], Any], other: Any) -> "Formula":
        other = Formula.of(other)
        outcome = operation(self.number, other.number)
        # Engines rank NaN above every number, where NumPy holds that it only ever differs.
        for side in (side for side in (self, other) if side._may_be_nan):
            nan = is_nan(side.number)
            outcome = outcome | nan if operation is operator.ne else outcome & ~nan
        return Formula(outcome, logical=True)

    def __add__(self, other: Any) -> "Formula":
        if self._logical and Formula.of(other)._logical:
            return self | Formula.of(other)
        return self._arithmetic(operator.add, other)

    def __sub__(self, other: Any) -> "Formula":
        return self._arithmetic(operator.sub, other)

    def __mul__(self, other: Any) -> "Formula":
        return self._arithmetic(operator.mul, other)

    def __truediv__(self, other: Any) -> "Formula":
        if not isinstance(other, Formula) and other != 0:
            return self._arithmetic(operator.truediv, other)
        # Spark's quotient by zero is null or an error. It must be infinite or NaN, to be seen.
        divisor = Formula.of(other).number
        by_zero = self.number * constant(float("inf"))
        return Formula(nw.when(divisor == 0.0).then(by_zero).otherwise(self.number / divisor))

    def __pow__(self, other: Any) -> "Formula":
        if not isinstance(other, Formula) and other == 2:
            # Written out twice, the base would be computed twice.
            base = _KEEP.get()(self.number)
            return Formula(base * base)
        return self._arithmetic(operator.pow, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: Any) -> "Formula":
        return Formula.of(other) - self

    def __rtruediv__(self, other: Any) -> "Formula":
        return Formula.of(other) / self

    def __rpow__(self, other: Any) -> "Formula":
        return Formula.of(other) ** self

    def __neg__(self) -> "Formula":
        return self * -1.0

    def __abs__(self) -> "Formula":
        return Formula(self.number.abs())

    def __lt__(self, other: Any) -> "Formula":
        return self._comparison(operator.lt, other)

    def __le__(self, other: Any) -> "Formula":
        return self._comparison(operator.le, other)

    def __gt__(self, other: Any) -> "Formula":
        return self._comparison(operator.gt, other)

    def __ge__(self, other: Any) -> "Formula":
        return self._comparison(operator.ge, other)

    def __eq__(self, other: Any) -> "Formula":  # type: ignore[override]
        return self._comparison(operator.eq, other)

    def __ne__(self, other: Any) -> "Formula":  # type: ignore[override]
        return self._comparison(operator.ne, other)

    def __and__(self, other: Any) -> "Formula":
        return Formula(self.truth & Formula.of(other).truth, logical=True)

    def __or__(self, other: Any) -> "Formula":
        return Formula(self.truth | Formula.of(other).truth, logical=True)

    def __invert__(self) -> "Formula":
        return Formula(~self.truth, logical=True)

    def __bool__(self) -> bool:
        raise TypeError("A term cannot branch on its inputs with `if`. Use xp.where.")


class Functions:
    """The ``xp`` that terms receive."""

    @staticmethod
    def abs(value: Any) -> Formula:
        """Take the magnitude."""
        return abs(Formula.of(value))

    @staticmethod
    def log(value: Any) -> Formula:
        """Take the natural logarithm: minus infinity at zero, and NaN below."""
        number = Formula.of(value).number
        return Formula(nw.when(number < 0.0).then(constant(float("nan"))).otherwise(number.log()))

    @staticmethod
    def exp(value: Any) -> Formula:
        """Raise e to a power."""
        return Formula(Formula.of(value).number.exp())

    @staticmethod
    def where(condition: Any, chosen: Any, other: Any) -> Formula:
        """Choose between two values in each row."""
        when = nw.when(Formula.of(condition).truth)
        return Formula(when.then(Formula.of(chosen).number).otherwise(Formula.of(other).number))


def evaluate(term: Term, inputs: Sequence[nw.Expr], keep: Keep) -> nw.Expr:
    """Write a term as an expression of floats. ``keep`` makes a column of a part that recurs."""
    token = _KEEP.set(keep)
    try:
        return Formula.of(term(Functions, *(Formula(one, given=True) for one in inputs))).number
    finally:
        _KEEP.reset(token)


def name_of(expression: nw.Expr) -> str:
    """Name an expression, so that equal ones have one name in every query."""
    return "e" + hashlib.blake2b(repr(expression).encode(), digest_size=10).hexdigest()


def spelling(term: Term, n_inputs: int) -> str:
    """Name a term, so that two functions that compute the same are known to be one."""
    inputs = [nw.col(str(place)) for place in range(n_inputs)]
    return name_of(evaluate(term, inputs, lambda part: nw.col(name_of(part))))
