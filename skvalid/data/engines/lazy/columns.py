"""One column of a lazy table, read the same way whatever engine and dtype hold its values."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import narwhals as nw
import pandas as pd

from skvalid.data.engines.lazy.groups import Groups
from skvalid.data.labels import as_label
from skvalid.data.roles import describe
from skvalid.data.source import Kind
from skvalid.exceptions import InputError

# What `str.strip` removes, so that blank text is the same as in memory.
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
# From here on, floats no longer tell whole numbers apart.
_EXACT_INTEGERS = 2.0**53
_UNREAD = Groups([], {})


@dataclass(frozen=True)
class LazyColumn:
    """A column, and the expressions that read it.

    Parameters
    ----------
    name : hashable
        The user's name for it, which never enters a query.
    alias : str
        Its name in queries.
    dtype : DType
        Its type in narwhals.
    profile : Groups
        What the first pass found. Until then, each of its figures is NaN.
    full : bool
        Whether it is known to have a value in every row.
    variety : float
        An estimate of its number of distinct values. Above 250,000 it may be far too low.
    """

    name: Hashable
    alias: str
    dtype: nw.dtypes.DType
    profile: Groups = _UNREAD
    full: bool = False
    variety: float = math.inf

    @property
    def ends(self) -> tuple[float, float]:
        """The least and the greatest ``value``."""
        return self.profile.only("low"), self.profile.only("high")

    @property
    def kind(self) -> Kind:
        """What the type holds. A "category" may still turn out to be empty."""
        if self.dtype.is_numeric() or self.dtype == nw.Boolean:
            return "number"
        return "date" if self.dtype in (nw.Date, nw.Datetime) else "category"

    @property
    def readable(self) -> bool:
        """Whether every engine can turn the values into numbers, dates or text."""
        return not (self.dtype.is_nested() or self.dtype in (nw.Binary, nw.Object))

    @property
    def finite(self) -> bool:
        """Whether it is known to hold no infinite value."""
        return all(map(math.isfinite, self.ends))

    @property
    def whole(self) -> bool:
        """Whether its type holds whole numbers."""
        return self.dtype.is_integer() or (
            isinstance(self.dtype, nw.Decimal) and self.dtype.scale == 0
        )

    @property
    def huge(self) -> bool:
        """Whether it is known to hold whole numbers that a float would round, as ids do."""
        return self.whole and max(map(abs, self.ends)) >= _EXACT_INTEGERS

    def require_readable(self) -> None:
        """Refuse lists, structs and bytes, of which only the gaps can be counted."""
        if not self.readable:
            raise InputError(
                f"A lazy table's {describe(self.name)} has the type {self.dtype}, which holds "
                "neither numbers, text nor dates. Convert it on the engine first."
            )

    def value(self) -> nw.Expr:
        """Read numbers as floats, dates as the float yyyymmdd, the rest as text, gaps as null."""
        raw = nw.col(self.alias)
        clean = self.profile.only("filled") == self.profile.only("not_null")
        if self.kind == "date":
            return day_number(raw)
        if self.kind == "number":
            number = raw.cast(nw.Float64)
            may_be_nan = self.dtype.is_float() and not clean
            return nw.when(~number.is_nan()).then(number) if may_be_nan else number
        if not self.readable:
            return nw.when(~raw.is_null()).then(nw.lit("filled"))
        text = raw.cast(nw.String)
        if clean:
            return text
        # Most text starts with a visible ASCII character, which saves the slow pattern.
        visible = text.is_between(nw.lit("!"), nw.lit("~"))
        return (
            nw.when(visible)
            .then(text)
            .otherwise(nw.when(text.str.contains(f"[^{SPACES}]")).then(text))
        )

    def label(self, value: nw.Expr) -> nw.Expr:
        """Tell the levels apart, given the column that holds ``value``."""
        if self.kind == "date" or self.huge:
            return nw.col(self.alias).cast(nw.String)
        return value

    def decoded(self, label: Any) -> Hashable:
        """Turn what ``label`` gave into the label that the same value has in memory."""
        if label is None or (isinstance(label, float) and math.isnan(label)):
            return None
        if self.kind == "date":
            return as_label(pd.Timestamp(label))
        if self.huge:
            return int(Decimal(label))
        return bool(label) if self.dtype == nw.Boolean else as_label(label)

    def encoded(self, labels: Sequence[Hashable]) -> list[Any]:
        """Spell labels as ``label`` does, leaving out those that the type cannot hold."""
        if self.kind == "date":
            raise InputError(f"Labels are needed, but {describe(self.name)} holds dates.")
        if self.kind == "category":
            return [label for label in labels if isinstance(label, str)]
        numbers = [label for label in labels if isinstance(label, int | float)]
        return [str(number + 0) if self.huge else float(number) for number in numbers]


def day_number(dates: nw.Expr) -> nw.Expr:
    """Write dates as the floats yyyymmdd."""
    year, month, day = (
        part.cast(nw.Float64) for part in (dates.dt.year(), dates.dt.month(), dates.dt.day())
    )
    return year * 10_000.0 + month * 100.0 + day
