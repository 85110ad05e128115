"""What an engine groups rows by: a float or a text in each row, null where a value is missing."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import narwhals as nw
import numpy as np

from skvalid.data import requests as ask
from skvalid.data.engines.lazy.formulas import constant
from skvalid.data.engines.lazy.grid import Grid
from skvalid.data.engines.lazy.groups import Array
from skvalid.data.engines.lazy.stage import SPACES, LazyColumn, Stage
from skvalid.stats.bins.binning import NumericBins

_EVEN_CELLS = 1_024
_CELLS_PER_DOUBLING = 32.0
# Added to a float's binary exponent, this makes it positive.
_EXPONENT_OFFSET = 1_100.0


@dataclass(frozen=True)
class GroupKey(ABC):
    """A function of one column."""

    column: Hashable
    # Whether it makes so many groups that it shares a query only with probes that have it too.
    fine: ClassVar[bool] = False

    @abstractmethod
    def expression(self, stage: Stage) -> nw.Expr:
        """Write the key."""

    def ends(self, column: LazyColumn) -> tuple[float, float] | None:
        """Give the least and the greatest key, if all are whole numbers."""
        return None

    def size(self, column: LazyColumn) -> float:
        """Estimate the number of groups."""
        low, high = self.ends(column) or (0, math.inf)
        return max(min(high - low + 1, column.variety), 1) + (not column.full)

    def read(self, found: Array) -> Array:
        """Turn what the engine gave into what a probe's answer holds."""
        return found

    def keeps(self, stage: Stage) -> nw.Expr | None:
        """Flag the rows that belong in a group, if the key leaves out any that have a value."""
        return None


@dataclass(frozen=True)
class Label(GroupKey):
    """The column's own levels."""

    def expression(self, stage: Stage) -> nw.Expr:
        """Write the key."""
        return stage.label(self.column)

    def ends(self, column: LazyColumn) -> tuple[float, float] | None:
        """Give the ends of a column of whole numbers."""
        exact = column.whole and column.finite and not column.huge
        return column.ends if exact else None


@dataclass(frozen=True)
class Value(Label):
    """The column's own numbers."""

    def expression(self, stage: Stage) -> nw.Expr:
        """Write the key."""
        return stage.number(self.column)


@dataclass(frozen=True)
class Positive(GroupKey):
    """1 for one label and 0 for the others."""

    label: Hashable

    def expression(self, stage: Stage) -> nw.Expr:
        """Write the key."""
        return stage.input(ask.Outcome(self.column, self.label))

    def ends(self, column: LazyColumn) -> tuple[float, float]:
        """Give the least and the greatest key."""
        return 0.0, 1.0


@dataclass(frozen=True)
class Among(GroupKey):
    """The number of the set that holds a label, or the number of sets if none does."""

    sets: tuple[tuple[Hashable, ...], ...]

    def expression(self, stage: Stage) -> nw.Expr:
        """Write the key."""
        places = [
            nw.when(stage.has_label(self.column, labels)).then(constant(float(place)))
            for place, labels in enumerate(self.sets)
        ]
        place = nw.coalesce(*places, constant(float(len(self.sets))))
        return nw.when(~stage.value(self.column).is_null()).then(place)

    def ends(self, column: LazyColumn) -> tuple[float, float]:
        """Give the least and the greatest key."""
        return 0.0, float(len(self.sets))


@dataclass(frozen=True)
class OnlyAmong(Among):
    """The number of the set that holds a label. Rows with another label are left out."""

    def keeps(self, stage: Stage) -> nw.Expr:
        """Flag the rows whose label is in a set."""
        return stage.has_label(self.column, [label for labels in self.sets for label in labels])


@dataclass(frozen=True)
class Cell(GroupKey):
    """The number of a value's cell on a grid."""

    grid: Grid
    fine = True

    def expression(self, stage: Stage) -> nw.Expr:
        """Write the key."""
        return stage.located(self.column, self.grid)

    def ends(self, column: LazyColumn) -> tuple[float, float]:
        """Give the least and the greatest key."""
        return 0.0, float(self.grid.offsets[-1])


@dataclass(frozen=True)
class Cut(GroupKey):
    """A number on the same side of every cut as the value.

    A pass joins the cuts of all the probes on a column, so that segments with bins of their own
    cost no more than one.
    """

    cuts: tuple[float, ...]

    def expression(self, stage: Stage) -> nw.Expr:
        """Write the key, as the number of an interval."""
        return stage.located(self.column, Grid(self.cuts))

    def ends(self, column: LazyColumn) -> tuple[float, float]:
        """Give the least and the greatest key."""
        return 0.0, float(len(self.cuts))

    def read(self, found: Array) -> Array:
        """Give a number of each interval, and NaN for a missing value."""
        places = np.nan_to_num(found, nan=-1).astype(np.intp)
        return np.array([*self.cuts, math.inf, math.nan])[places]


@dataclass(frozen=True)
class Magnitude(GroupKey):
    """A coarse cell, narrow both in ratio and against the range from ``low`` to ``high``."""

    low: float
    high: float
    fine = True

    def expression(self, stage: Stage) -> nw.Expr:
        """Write the key."""
        value = stage.number(self.column)
        # Halved, because the range itself may exceed the largest float.
        scale = _EVEN_CELLS / max(self.high / 2 - self.low / 2, 1e-300)
        even = ((value * 0.5 - self.low / 2) * scale).floor()
        exponent = (value if self.low > 0 else value.abs()).log(2)
        size = ((exponent + _EXPONENT_OFFSET) * _CELLS_PER_DOUBLING).floor()
        # Both parts rise with the value, so their sum changes wherever either does. On Spark it is
        # an integer, which is quicker to group by than a float.
        cell = even + size
        if not self.low > 0:
            below = nw.when(value < 0.0).then(even - size).otherwise(even)
            cell = nw.when(value > 0.0).then(cell).otherwise(below)
        if stage.columns[self.column].finite:
            return cell
        return nw.when(value.is_finite()).then(cell).otherwise(value)


@dataclass(frozen=True)
class Day(GroupKey):
    """A date without its time of day, as the float yyyymmdd."""

    def expression(self, stage: Stage) -> nw.Expr:
        """Write the key."""
        return stage.value(self.column)


@dataclass(frozen=True)
class DayText(GroupKey):
    """ISO text without its time of day."""

    def expression(self, stage: Stage) -> nw.Expr:
        """Write the key."""
        return stage.value(self.column).str.strip_chars(SPACES).str.slice(0, 10)


@dataclass(frozen=True)
class PeriodNumber(GroupKey):
    """The periods of some ``months`` since 1970, of a date or of text known to be an ISO date."""

    months: int
    # The first and the last month of the real dates, if there are placeholders beyond them.
    real: tuple[int, int] | None = None

    def keeps(self, stage: Stage) -> nw.Expr | None:
        """Flag the rows whose date is real."""
        if self.real is None:
            return None
        return PeriodNumber(self.column, 1).expression(stage).is_between(*self.real)

    def expression(self, stage: Stage) -> nw.Expr:
        """Write the key."""
        column = stage.columns[self.column]
        parts: tuple[Any, Any]
        if column.kind == "date":
            parts = nw.col(column.alias).dt.year(), nw.col(column.alias).dt.month()
        else:
            day = DayText(self.column).expression(stage)
            parts = day.str.slice(0, 4), day.str.slice(5, 2)
        year, month = (part.cast(nw.Float64) for part in parts)
        # The half keeps a quotient that is computed as a product from rounding down a period.
        months = (year - 1970.0) * 12.0 + month - 0.5
        number: nw.Expr = (months / float(self.months)).floor().cast(nw.Float64)
        return number

    def ends(self, column: LazyColumn) -> tuple[float, float] | None:
        """Give the first and the last period of a column of dates."""
        if column.kind != "date" or not column.finite:
            return None
        first, last = (
            ((day // 10_000 - 1970) * 12 + day % 10_000 // 100 - 1) // self.months
            for day in column.ends
        )
        return first, last

    def size(self, column: LazyColumn) -> float:
        """Estimate the number of groups. Text is taken to span ten years."""
        return min(super().size(column), 120 / self.months)


@dataclass(frozen=True)
class Hashed(GroupKey):
    """A hash of some ``columns`` below ``modulus``.

    Where ``column`` has no value, the ``fallback`` columns are hashed instead, if any are given.
    """

    columns: tuple[Hashable, ...]
    modulus: int
    fallback: tuple[Hashable, ...] = ()
    fine = True

    def size(self, column: LazyColumn) -> float:
        """Estimate the number of groups."""
        return self.modulus

    def expression(self, stage: Stage) -> nw.Expr:
        """Write the key."""
        hashed = stage.hashed(self.columns)
        if self.fallback:
            lacking = stage.value(self.column).is_null()
            hashed = nw.when(lacking).then(stage.hashed(self.fallback)).otherwise(hashed)
        short: nw.Expr = (hashed % self.modulus).cast(nw.Float64)
        return short


@dataclass(frozen=True, kw_only=True)
class Sketched(Hashed):
    """A hash below ``limit``. All the others are one group."""

    limit: float

    def expression(self, stage: Stage) -> nw.Expr:
        """Write the key."""
        short = stage.derived(super().expression(stage))
        return nw.when(short < constant(self.limit)).then(short)


def cell_number(
    stage: Stage, keys: Sequence[ask.Level | ask.Binned], cells: Sequence[tuple[Hashable, ...]]
) -> nw.Expr:
    """Give each row's place in ``cells``, or null if it is in none of them."""
    code, levels = constant(0.0), []
    for key, own in zip(keys, zip(*cells, strict=True), strict=True):
        piece, found = _pieces(key, own)
        code = code * float(len(found)) + nw.coalesce(
            piece.expression(stage), constant(len(found) - 1.0)
        )
        levels.append(found)
    codes: dict[tuple[Hashable, ...], list[float]] = {cell: [] for cell in cells}
    for number, cell in enumerate(itertools.product(*levels)):
        codes.get(cell, []).append(float(number))
    code = stage.derived(code)
    return nw.coalesce(
        nw.when(code.is_in(own)).then(constant(float(place)))
        for place, own in enumerate(codes.values())
    )


def _pieces(
    key: ask.Level | ask.Binned, levels: Sequence[Hashable]
) -> tuple[GroupKey, list[Hashable]]:
    """Cut a column into numbered pieces, and give each one's level. Missing values come last."""
    # It stands for every label that is not listed.
    other = object()
    if isinstance(key, ask.Level):
        named = [level for level in dict.fromkeys(levels) if level is not None]
        return Among(key.column, tuple((level,) for level in named)), [*named, other, None]
    if isinstance(key.bins, NumericBins):
        cuts = key.bins.cuts.tolist()
        return Cut(key.column, tuple(cuts)), key.bins.assign(
            np.array([*cuts, np.inf, np.nan])
        ).tolist()
    examples = [*(group[0] for group in key.bins.groups), other, None]
    return Among(key.column, key.bins.groups), key.bins.assign(examples).tolist()
