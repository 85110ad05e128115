"""Read the columns, keys and weights that a request names as NumPy arrays."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from skvalid.caching import remembered
from skvalid.data import requests as ask
from skvalid.data.columns import Coded, Column, instants
from skvalid.data.dates import MONTHS_IN, Dates, month_numbers, period_label, real_months
from skvalid.data.engines.memory.kernels import Grouping, Summands, Weights
from skvalid.data.frames import Series
from skvalid.stats.arrays import Floats, Ints, Mask
from skvalid.stats.bins.binning import NumericBins

Value = TypeVar("Value")

_KEPT: ContextVar[dict[Hashable, Any]] = ContextVar("long results")


@contextmanager
def keeping_columns() -> Iterator[None]:
    """Keep the columns that this thread sorts or bins until the block ends."""
    token = _KEPT.set({})
    try:
        yield
    finally:
        _KEPT.reset(token)


def kept(key: Hashable, compute: Callable[[], Value]) -> Value:
    """Compute something once within ``keeping_columns``, and each time outside it."""
    return remembered(_KEPT.get({}), key, compute)


def is_kept(key: Hashable) -> bool:
    """Tell whether ``kept`` has something already."""
    return key in _KEPT.get({})


class Arrays:
    """One table's arrays. What many requests need is made once.

    Parameters
    ----------
    values : callable
        Gives a column's values by its name.
    n_rows : int
        The length of each column.
    part_of : tuple, optional
        The arrays of the table that this one is a segment of, and its rows' positions there.
    """

    def __init__(
        self,
        values: Callable[[Hashable], Series],
        n_rows: int,
        part_of: "tuple[Arrays, Ints] | None" = None,
    ) -> None:
        self.n_rows = n_rows
        self._values = values
        self._part_of = part_of
        self._columns: dict[Hashable, Column] = {}
        self._memory: dict[Hashable, Any] = {}

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Compute something once for this table."""
        return remembered(self._memory, key, compute)

    def column(self, name: Hashable) -> Column:
        """Give a column."""
        if (column := self._columns.get(name)) is None:
            column = self._columns[name] = Column(self._values(name), name)
        return column

    def numbers(self, names: Sequence[Hashable]) -> tuple[list[Floats], list[Floats]]:
        """Read some columns, and list again those that are not finite in every row."""
        read = [(column.numbers, column.is_finite) for column in map(self.column, names)]
        return [values for values, _ in read], [values for values, finite in read if not finite]

    def weights(self, weight: ask.Weight | None) -> Weights | None:
        """Read the weights, if there are any."""
        if weight is None:
            return None

        def read() -> Weights:
            column = self.column(weight.column)
            values = column.numbers if column.is_finite else np.nan_to_num(column.numbers)
            return Weights(values if weight.unit == 1 else values / weight.unit, weight.sampling)

        return self.remember(weight, read)

    def dates(self, column: Hashable, date_format: str | None) -> tuple[Ints, Dates]:
        """Give what ``Column.dates`` does, with placeholders as missing."""

        def read() -> tuple[Ints, Dates]:
            if self._part_of is None:
                codes, dates = self.column(column).dates(date_format)
                months = month_numbers(dates)
                rows = np.bincount(codes[codes >= 0], minlength=len(dates))
                first, last = real_months(months, rows)
                real = (first <= months) & (months <= last)
            else:
                # A segment may hold nothing but placeholders, so the whole says which they are.
                whole, positions = self._part_of
                codes, dates = whole.dates(column, date_format)
                codes = codes[positions]
                real = np.bincount(codes[codes >= 0], minlength=len(dates)) > 0
            if real.all():
                return codes, dates
            return np.append(np.where(real, real.cumsum() - 1, -1), -1)[codes], dates[real]

        return self.remember((ask.Instant, column, date_format), read)

    def input(self, spec: ask.Input | ask.Instant | ask.Binned) -> Floats:
        """Read an input, with NaN where it is missing."""
        match spec:
            case ask.Number():
                return self.column(spec.column).numbers
            case ask.Filled():
                return (~self.column(spec.column).missing).astype(float)
            case ask.Outcome():
                codes = self.key(spec).codes
                return self.remember((float, spec), lambda: np.where(codes < 0, np.nan, codes))
            case ask.Binned():
                return self.key(spec).codes.astype(float)
            case ask.Instant():
                return instants(*self.dates(spec.column, spec.date_format))

    def key(self, key: ask.Key) -> Coded:
        """Give each row its level of a key."""
        column = self.column(key.column)
        match key:
            case ask.Outcome():
                return self.remember(key, lambda: _outcomes(column.levels, key.positive))
            case ask.Period():
                return self.remember(key, lambda: self._periods(key))
            case ask.Level(keep_missing=False):
                return column.levels
            case ask.Level():
                codes, labels = column.levels.codes, column.levels.labels
                return Coded(np.where(codes < 0, len(labels), codes), [*labels, None])
            case ask.Binned():
                labels = list(range(len(key.bins)))
                if isinstance(key.bins, NumericBins):
                    bins = key.bins
                    return Coded(kept((self, key), lambda: bins.assign(column.numbers)), labels)
                places = key.bins.assign([*column.levels.labels, None]).astype(np.int16)
                return Coded(places[column.levels.codes], labels)

    def grouping(
        self, keys: Sequence[ask.Key], weight: ask.Weight | None, present: Sequence[Hashable] = ()
    ) -> Grouping:
        """Group the rows that have a weight and a value in all of ``present``."""

        def group() -> Grouping:
            weights = self.weights(weight)
            masks = [*self.lacking(present), weights.absent if weights else None]
            return Grouping.of([self.key(key) for key in keys], masks, self.n_rows)

        # Every feature is grouped by the outcome. Other groupings are too many to keep.
        if all(isinstance(key, ask.Outcome) for key in keys):
            return self.remember((Grouping, tuple(keys), weight, tuple(present)), group)
        return group()

    def lacking(self, columns: Sequence[Hashable]) -> list[Mask]:
        """Flag the rows in which each column is missing."""
        return [self.column(column).missing for column in columns]

    def summands(self, request: ask.Sums) -> Summands:
        """Read all that some sums need."""
        inputs: list[Floats | Mask] = []
        gappy = []
        for spec in request.inputs:
            column = self.column(spec.column)
            if isinstance(spec, ask.Filled):
                inputs.append(~column.missing)
                continue
            inputs.append(values := self.input(spec))
            if not (column.is_complete if isinstance(spec, ask.Outcome) else column.is_finite):
                gappy.append(values)
        grouping = self.grouping(request.by, request.weight)
        return Summands(request.terms, inputs, grouping, self.weights(request.weight), gappy)

    def _periods(self, key: ask.Period) -> Coded:
        codes, dates = self.dates(key.column, key.date_format)
        months = month_numbers(dates)
        numbers, places = np.unique(months // MONTHS_IN[key.length], return_inverse=True)
        labels: list[Hashable] = [period_label(number, key.length) for number in numbers.tolist()]
        return Coded(
            np.append(places, -1).astype(np.min_scalar_type(-len(labels) - 1))[codes], labels
        )


def _outcomes(levels: Coded, positive: Hashable) -> Coded:
    flags = [int(label == positive) for label in levels.labels]
    if flags == [0, 1]:
        return Coded(levels.codes, [0, 1])
    return Coded(np.array([*flags, -1], dtype=np.int8)[levels.codes], [0, 1])
