"""The columns that one query derives from a table before it aggregates them."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import narwhals as nw
import pandas as pd

from skvalid.data import requests as ask
from skvalid.data.engines.lazy.dialects import Engine, Lazy
from skvalid.data.engines.lazy.formulas import constant, is_nan, name_of
from skvalid.data.engines.lazy.grid import Grid
from skvalid.data.engines.lazy.groups import Groups
from skvalid.data.labels import as_label
from skvalid.data.limits import EXACT_INTEGERS
from skvalid.data.roles import describe
from skvalid.data.source import Kind
from skvalid.exceptions import InputError

# What `str.strip` removes, so that blank text is the same as in memory.
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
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
    def can_be_drawn(self) -> bool:
        """Whether a draw of rows can read it. Dates come as ISO text, with years of four digits."""
        first, last = self.ends
        return self.readable and not (self.kind == "date" and (first < 10101 or last > 99991231))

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
        return self.whole and max(map(abs, self.ends)) >= EXACT_INTEGERS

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
            return nw.when(~is_nan(number)).then(number) if may_be_nan else number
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


class Stage:
    """Hands out expressions, and builds the frame on which they hold. Each is derived once."""

    def __init__(self, engine: Engine, table: Lazy, columns: Mapping[Hashable, LazyColumn]) -> None:
        self.engine = engine
        self.columns = columns
        self._table = table
        self._values: dict[str, nw.Expr] = {}
        self._searches: dict[tuple[str, Grid], str] = {}
        self._hashes: dict[tuple[str, ...], str] = {}
        # Each layer of derived columns builds on those before it.
        self._layers: list[dict[str, nw.Expr]] = []

    def value_name(self, column: Hashable) -> str:
        """Name the column that holds ``LazyColumn.value``."""
        name = f"{self.columns[column].alias}_value"
        if name not in self._values:
            self._values[name] = self.columns[column].value()
        return name

    def value(self, column: Hashable) -> nw.Expr:
        """Read a column, null where it is missing."""
        return nw.col(self.value_name(column))

    def number(self, column: Hashable) -> nw.Expr:
        """Read numbers. A column of another type gets here only if it is empty."""
        if self.columns[column].kind == "number":
            return self.value(column)
        self._values["no_number"] = constant(None)
        return nw.col("no_number")

    def label(self, column: Hashable) -> nw.Expr:
        """Read a column's levels."""
        return self.columns[column].label(self.value(column))

    def has_label(self, column: Hashable, labels: Sequence[Hashable]) -> nw.Expr:
        """Tell whether a row holds one of some labels."""
        spelt = self.columns[column].encoded(labels)
        if len(spelt) == 1:
            return self.label(column) == nw.lit(spelt[0])
        return self.label(column).is_in(spelt) if spelt else self.value(column).is_null()

    def input(self, spec: ask.Input) -> nw.Expr:
        """Read an input of a term, in the rows that have it."""
        match spec:
            case ask.Number():
                return self.number(spec.column)
            case ask.Filled() if self.columns[spec.column].full:
                return constant(1.0)
            case ask.Filled():
                return (~self.value(spec.column).is_null()).cast(nw.Float64)
            case ask.Outcome():
                return self.has_label(spec.column, [spec.positive]).cast(nw.Float64)

    def usable(
        self, weight: ask.Weight | None, present: Sequence[Hashable], finite: Sequence[Hashable]
    ) -> list[nw.Expr]:
        """List the conditions for a weight and all the values asked for, less those that hold."""
        known = self.columns
        # In one order, so that equal conditions are seen to be equal.
        conditions = [
            self.number(name).is_finite()
            if name in finite and not known[name].finite
            else ~self.value(name).is_null()
            for name in sorted({*present, *finite}, key=lambda name: known[name].alias)
            if not known[name].full or (name in finite and not known[name].finite)
        ]
        if weight is not None:
            conditions.append(self.number(weight.column) != 0.0)
        return conditions

    def located(self, column: Hashable, grid: Grid) -> nw.Expr:
        """Find the cell of a grid that each value falls in."""
        if self.columns[column].kind != "number":
            return self.number(column)
        search = (self.value_name(column), grid)
        return nw.col(self._searches.setdefault(search, f"cell{len(self._searches)}"))

    def hashed(self, columns: Sequence[Hashable], *, seeded: bool = False) -> nw.Expr:
        """Hash some columns of each row. A ``seeded`` hash needs no first pass to stay the same."""
        # A date's value drops the time of day, and a huge number's its last digits.
        names = tuple(
            found.alias
            if found.kind == "date" or found.huge or not found.readable or (seeded and found.whole)
            else self.value_name(found.name)
            for found in map(self.columns.__getitem__, columns)
        )
        if seeded:
            self._values["seed"], names = constant(0.1), (*names, "seed")
        return nw.col(self._hashes.setdefault(names, f"hash{len(self._hashes)}"))

    def derived(self, expression: nw.Expr) -> nw.Expr:
        """Keep an expression as a column."""
        name, text = name_of(expression), repr(expression)
        used = (n for n, layer in enumerate(self._layers, 1) if any(old in text for old in layer))
        depth = max(used, default=0)
        if depth == len(self._layers):
            self._layers.append({})
        self._layers[depth][name] = expression
        return nw.col(name)

    def frame(self, *wanted: nw.Expr) -> Lazy:
        """Build the table with all the columns that were handed out.

        Of its own columns, it keeps those that ``wanted`` reads, or all if that is empty. DuckDB
        binds every column anew at each step of a query, which can take longer than the query.
        """
        read = set(re.findall(r"\w+", repr([wanted, self._layers, list(self._hashes)])))
        own = self._table.columns
        # A table needs a column to have rows.
        kept = [name for name in own if name in read or not wanted] or own[:1]
        frame = self._table.select(*kept, **self._values)
        if self._searches:
            searches = {name: search for search, name in self._searches.items()}
            frame = self.engine.located(frame, searches)
        for columns, name in self._hashes.items():
            frame = self.engine.hashed(frame, name, columns)
        for layer in self._layers:
            frame = frame.with_columns(**layer)
        return frame
