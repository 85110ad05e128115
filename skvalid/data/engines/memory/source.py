"""The engine for tables that are held in memory."""

import hashlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import singledispatchmethod
from typing import Any, cast

import joblib
import numpy as np
import pandas as pd

from skvalid.data import requests as ask
from skvalid.data.columns import Coded, Column, instants
from skvalid.data.dates import MONTHS_IN, Dates, month_numbers, period_label, real_months
from skvalid.data.engines.memory import kernels, moments
from skvalid.data.engines.memory.fingerprints import client_groups, column_digest, row_sketch
from skvalid.data.engines.memory.kernels import Grouping, Summands, Weights
from skvalid.data.engines.memory.sorting import Parts, SortedColumn, binned_sums
from skvalid.data.frames import Frame, Series, as_series
from skvalid.data.requests import Answer, Request
from skvalid.data.roles import Attached
from skvalid.data.source import Item, Kind, Source
from skvalid.exceptions import InputError
from skvalid.progress import with_progress
from skvalid.stats.arrays import Floats, Ints, Mask
from skvalid.stats.binning import NumericBins
from skvalid.stats.clusters import ClientSums
from skvalid.stats.groups import GroupSums, LevelCounts
from skvalid.stats.moments import ColumnMoments
from skvalid.stats.sketches import RowSketch

# On fewer rows NumPy holds the interpreter's lock too much of the time for threads to pay.
_THREADED_ROWS = 50_000
# Each thread works on a few copies of one column, so this also bounds the memory.
_DEFAULT_THREADS = 8
# Every feature's bins are counted for each client. More clients than this are merged at random into
# groups for that, which adds about 1% of noise to a standard error and saves most of the time.
_EXACT_CLIENTS, _CLIENT_GROUPS = 50_000, 4_096
_KEPT: ContextVar[dict[Hashable, Any]] = ContextVar("sorted columns")


@contextmanager
def keeping_sorts() -> Iterator[None]:
    """Keep what this thread sorts until the block ends. To keep all would double the memory."""
    token = _KEPT.set({})
    try:
        yield
    finally:
        _KEPT.reset(token)


class MemorySource(Source):
    """Computes summaries with NumPy."""

    def __init__(self, data: Any) -> None:
        self._frame = data if isinstance(data, Frame) else Frame(data)
        self._attached: dict[Hashable, Series] = {}
        super().__init__(self._frame.columns)

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self._frame.n_rows

    @property
    def is_large(self) -> bool:
        """Whether NumPy's work on the rows takes much longer than Python's around it."""
        return self.n_rows >= _THREADED_ROWS

    def kind(self, column: Hashable) -> Kind:
        """Tell what a column holds."""
        return self._column(column).kind

    def holds_dates(self, column: Hashable) -> bool:
        """Tell whether a column holds dates."""
        return self._column(column).holds_dates

    def declared_order(self, column: Hashable) -> list[Hashable] | None:
        """Give the levels of an ordered categorical."""
        return self._column(column).declared_order

    def summary(self, request: Request[Answer]) -> Answer:
        """Answer a request."""
        # These are as long as the column. `Sample` keeps the small things derived from them.
        if isinstance(request, ask.Tally | ask.Rows | ask.ByClient):
            return cast("Answer", self._answer(request))
        return cast("Answer", self.remember(request, lambda: self._answer(request)))

    def map(
        self,
        function: Callable[[Item], Answer],
        items: Sequence[Item],
        n_jobs: int | None = 1,
        progress: str | None = None,
    ) -> list[Answer]:
        """Run the pieces in threads if the table is large."""
        if n_jobs == 1 or not self.is_large:
            return list(with_progress(map(function, items), len(items), progress))
        cores = min(joblib.cpu_count(), _DEFAULT_THREADS)
        with ThreadPoolExecutor(joblib.effective_n_jobs(n_jobs or cores)) as pool:
            return list(with_progress(pool.map(function, items), len(items), progress))

    def attach(self, name: Attached, values: Callable[[], Any]) -> None:
        """Add a column that pairs with the rows by position."""
        if name not in self._attached:
            series = as_series(values(), name)
            if len(series) != self.n_rows:
                raise InputError(
                    f"{name} has {len(series):,} values, but there are {self.n_rows:,} rows."
                )
            self._attached[name] = series

    def native(self, columns: Sequence[Hashable] | None) -> Any:
        """Give some columns, or all, in the caller's own container."""
        return self._frame.select(columns)

    def values(self, column: Hashable) -> Series:
        """Give one column's values as they came."""
        self.require(column)
        return self._attached[column] if column in self._attached else self._frame.series(column)

    def segment(self, column: Hashable, level: Hashable) -> "MemorySource":
        """Narrow the table to the rows at one level of a column."""
        levels = self._column(column).levels
        code = -1 if level is None else levels.labels.index(level)
        return self._part(np.flatnonzero(levels.codes == code))

    def split(
        self, keys: Sequence[ask.Level | ask.Binned], cells: Sequence[tuple[Hashable, ...]]
    ) -> list[Source]:
        """Narrow the table to each of some combinations of the keys' levels."""
        grouping = self._grouping(keys, None)
        rows = dict(zip(grouping.levels, grouping.members(), strict=True))
        return [self._part(rows[cell]) for cell in cells]

    def where(self, kept: ask.RowFilter) -> "MemorySource":
        """Narrow the table by a filter."""

        def narrow() -> MemorySource:
            left_out = self._left_out(kept)
            if not left_out.any():
                return self
            if not isinstance(kept, ask.NotEmpty):
                return self._part(np.flatnonzero(~left_out))
            table = MemorySource(self._frame.take(np.flatnonzero(~left_out)))
            table.n_empty_rows = self.n_rows - table.n_rows
            return table

        return self.remember(kept, narrow)

    def _left_out(self, kept: ask.RowFilter) -> Mask:
        match kept:
            case ask.Below():
                return self._column(kept.column).numbers >= kept.limit
            case ask.NotAfter():
                codes, dates = self._dates(kept.column, kept.date_format)
                late = dates.astype("datetime64[D]") > np.datetime64(kept.last_day)
                return np.append(late, False)[codes]
        empty = np.ones(self.n_rows, dtype=bool)
        for column in self.columns:
            if empty.any():
                empty &= self._column(column).missing
        return empty

    def _part(self, rows: Ints) -> "MemorySource":
        return _Segment(self, rows)

    def could_be_id(self, column: Hashable) -> bool:
        """Look at the first values."""
        start = Column(self.values(column).head(1_000), column)
        return start.kind == "category" or (
            start.kind == "number"
            and not (np.nan_to_num(start.numbers, posinf=0.5, neginf=0.5) % 1).any()
        )

    def has_missing(self, column: Hashable) -> bool:
        """Tell whether a column lacks any value."""
        return not self._column(column).is_complete

    def _hint(self, column: Hashable, role: str) -> str:
        index = self._frame.index
        if index is not None and column in index.names:
            return " It is in the frame's index. Make it a column with reset_index()."
        if role == "date" and isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
            return (
                " The dates are in the frame's index. Make them a column with "
                f"reset_index(names={column!r})."
            )
        return super()._hint(column, role)

    def _column(self, column: Hashable) -> Column:
        return self.remember((Column, column), lambda: Column(self.values(column), column))

    def _weights(self, weight: ask.Weight | None) -> Weights | None:
        if weight is None:
            return None

        def read() -> Weights:
            values = np.nan_to_num(self._column(weight.column).numbers)
            values /= weight.unit
            return Weights(values, weight.sampling)

        return self.remember(weight, read)

    def _dates(self, column: Hashable, date_format: str | None) -> tuple[Ints, Dates]:
        """Give what ``Column.dates`` does, with placeholders as missing."""

        def read() -> tuple[Ints, Dates]:
            codes, dates = self._column(column).dates(date_format)
            months = month_numbers(dates)
            first, last = self._real_months(column, date_format, codes, months)
            real = (first <= months) & (months <= last)
            if real.all():
                return codes, dates
            return np.append(np.where(real, real.cumsum() - 1, -1), -1)[codes], dates[real]

        return self.remember((ask.Instant, column, date_format), read)

    def _real_months(
        self, column: Hashable, date_format: str | None, codes: Ints, months: Ints
    ) -> tuple[int, int]:
        return real_months(months, np.bincount(codes[codes >= 0], minlength=len(months)))

    def _input(self, spec: ask.Input | ask.Instant | ask.Binned) -> Floats:
        match spec:
            case ask.Number():
                return self._column(spec.column).numbers
            case ask.Filled():
                return (~self._column(spec.column).missing).astype(float)
            case ask.Outcome():
                codes = self._key(spec).codes
                return self.remember((float, spec), lambda: np.where(codes < 0, np.nan, codes))
            case ask.Binned():
                return self._key(spec).codes.astype(float)
            case ask.Instant():
                return instants(*self._dates(spec.column, spec.date_format))

    def _key(self, key: ask.Key) -> Coded:
        column = self._column(key.column)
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
                if isinstance(key.bins, NumericBins):
                    return Coded(key.bins.assign(column.numbers), list(range(len(key.bins))))
                places = key.bins.assign([*column.levels.labels, None]).astype(np.int16)
                return Coded(places[column.levels.codes], list(range(len(key.bins))))

    def _periods(self, key: ask.Period) -> Coded:
        codes, dates = self._dates(key.column, key.date_format)
        months = month_numbers(dates)
        numbers, places = np.unique(months // MONTHS_IN[key.length], return_inverse=True)
        labels: list[Hashable] = [period_label(number, key.length) for number in numbers.tolist()]
        return Coded(
            np.append(places, -1).astype(np.min_scalar_type(-len(labels) - 1))[codes], labels
        )

    def _grouping(
        self, keys: Sequence[ask.Key], weight: ask.Weight | None, present: Sequence[Hashable] = ()
    ) -> Grouping:
        def group() -> Grouping:
            weights = self._weights(weight)
            masks = [*self._lacking(present), weights.absent if weights else None]
            return Grouping.of([self._key(key) for key in keys], masks, self.n_rows)

        # Every feature is grouped by the outcome. Other groupings are too many to keep.
        if all(isinstance(key, ask.Outcome) for key in keys):
            return self.remember((Grouping, tuple(keys), weight, tuple(present)), group)
        return group()

    def _lacking(self, columns: Sequence[Hashable]) -> list[Mask]:
        return [self._column(column).missing for column in columns]

    @singledispatchmethod
    def _answer(self, request: object) -> Any:
        raise NotImplementedError(request)

    @_answer.register
    def _extent(self, request: ask.Extent) -> tuple[float, float]:
        return self._column(request.column).extent

    @_answer.register
    def _date_range(self, request: ask.DateRange) -> tuple[str, str] | None:
        days = self._dates(request.column, request.date_format)[1].astype("datetime64[D]")
        return (str(days.min()), str(days.max())) if len(days) else None

    @_answer.register
    def _placeholders(self, request: ask.Placeholders) -> int:
        undated = self._dates(request.column, request.date_format)[0] < 0
        return int(np.count_nonzero(undated & ~self._column(request.column).missing))

    @_answer.register
    def _frequent(self, request: ask.Frequent) -> LevelCounts:
        weights = self._weights(request.weight)
        left_out = self._lacking(request.present)
        if weights and weights.absent is not None:
            left_out.append(weights.absent)
        kept = ~np.logical_or.reduce(left_out) if left_out else None
        return kernels.frequent(self._column(request.column).levels, kept, weights, request.limit)

    @_answer.register
    def _distinct(self, request: ask.Distinct) -> dict[Hashable, int]:
        codes = self._column(request.column).levels.codes.astype(float)
        codes[codes < 0] = np.nan
        grouping = self._grouping([request.by], request.weight)
        parts = kernels.tally(codes, grouping, None)
        return {level: len(part.run_starts()) for (level,), part in parts.items()}

    @_answer.register
    def _tally(self, request: ask.Tally) -> Parts:
        kept = _KEPT.get({})
        if (self, request) not in kept:
            kept[self, request] = self._sorted_parts(request, kept)
        return dict(kept[self, request])

    def _sorted_parts(self, request: ask.Tally, kept: dict[Hashable, Any]) -> Parts:
        weights, values = self._weights(request.weight), self._column(request.column).numbers
        key = self, request.column, request.weight
        if not (request.by or request.present):
            kept[key] = SortedColumn.of(values, weights)
            return {(): kept[key].whole} if kept[key].whole.rows else {}
        grouping = self._grouping(request.by, request.weight, request.present)
        if key in kept and len(grouping.levels) <= kernels.MASKED_GROUPS:
            return cast("SortedColumn", kept[key]).split(grouping)
        return kernels.tally(values, grouping, weights)

    @_answer.register
    def _sums(self, request: ask.Sums) -> GroupSums:
        match request:
            case ask.Sums((), (), weight, (ask.Binned(name, NumericBins() as bins), *others)):
                column = self._column(name)
                by_class = all(isinstance(key, ask.Outcome) for key in others)
                # A bin of special codes is no single run of the sorted values.
                in_runs = type(bins) is NumericBins and column.is_complete
                if by_class and in_runs and (self, name, weight) in _KEPT.get({}):
                    return binned_sums(self._tally(ask.Tally(name, weight, tuple(others))), bins)
                if not (weight or others):
                    rows = np.tile(bins.count(column.numbers), (3, 1))
                    return kernels.counted([(place,) for place in range(len(bins))], rows)
            # Every column without gaps has the same answer to this.
            case ask.Sums(_, (ask.Filled(name),)) if self._column(name).is_complete:
                key = ask.Filled, request.terms, request.weight, request.by
                return self.remember(key, lambda: kernels.group_sums(self._summands(request)))
        return kernels.group_sums(self._summands(request))

    @_answer.register
    def _by_client(self, request: ask.ByClient) -> ClientSums:
        match request.sums:
            case ask.Sums(terms, (ask.Filled(name),), weight, ()) if self._column(name).is_complete:
                key = ask.Filled, terms, weight, ClientSums, request.client
                return self.remember(key, lambda: self._client_sums(request))
        return self._client_sums(request)

    def _client_sums(self, request: ask.ByClient) -> ClientSums:
        clients = self.summary(ask.RowClients(request.client))
        summands, name = self._summands(request.sums), request.client
        is_binned = any(isinstance(key, ask.Binned) for key in request.sums.by)
        if not is_binned or len(self._column(name).levels.labels) <= _EXACT_CLIENTS:
            return kernels.client_sums(clients, summands)
        merged = self.remember(
            (client_groups, name), lambda: client_groups(self._column(name), _CLIENT_GROUPS)
        )
        return replace(kernels.client_sums(merged, summands), n_clients=_CLIENT_GROUPS, merged=True)

    @_answer.register
    def _row_clients(self, request: ask.RowClients) -> Ints:
        found = self._column(request.client).levels
        alone = len(found.labels) - 1 + np.cumsum(found.codes < 0)
        return np.where(found.codes < 0, alone, found.codes)

    @_answer.register
    def _sketch(self, request: ask.Sketch) -> RowSketch:
        return row_sketch(list(map(self._column, request.columns)), self.n_rows, request.share)

    def _summands(self, request: ask.Sums) -> Summands:
        inputs: list[Floats | Mask] = []
        gappy = []
        for spec in request.inputs:
            column = self._column(spec.column)
            if isinstance(spec, ask.Filled):
                inputs.append(~column.missing)
                continue
            inputs.append(values := self._input(spec))
            if not (column.is_complete if isinstance(spec, ask.Outcome) else column.is_finite):
                gappy.append(values)
        grouping = self._grouping(request.by, request.weight)
        return Summands(request.terms, inputs, grouping, self._weights(request.weight), gappy)

    @_answer.register
    def _moments(self, request: ask.Moments) -> ColumnMoments:
        columns, gappy = self._numbers(request.columns)
        if request.pairwise and not gappy:
            return self.summary(replace(request, pairwise=False))
        weights = self._weights(request.weight)
        return moments.correlations(columns, gappy, weights, pairwise=request.pairwise)

    @_answer.register
    def _influences(self, request: ask.Influences) -> Floats:
        columns, gappy = self._numbers(request.columns)
        return moments.influences(request, columns, gappy, self._weights(request.weight))

    def _numbers(self, names: Sequence[Hashable]) -> tuple[list[Floats], list[Floats]]:
        """Read some columns, and list again those that are not finite in every row."""
        read = [(column.numbers, column.is_finite) for column in map(self._column, names)]
        return [values for values, _ in read], [values for values, finite in read if not finite]

    @_answer.register
    def _rows(self, request: ask.Rows) -> list[Floats]:
        return [self._input(spec) for spec in request.inputs]

    @_answer.register
    def _digest(self, request: ask.Digest) -> str:
        parts = self.map(column_digest, list(map(self._column, request.columns)), None)
        return "sha256:" + hashlib.sha256(b"".join(parts)).hexdigest()


class _Segment(MemorySource):
    """Some rows of a table. It shares the whole table's predictions."""

    def __init__(self, whole: MemorySource, rows: Ints) -> None:
        super().__init__(whole._frame)
        self._whole = whole
        self._positions = rows

    @property
    def whole(self) -> MemorySource:
        return self._whole

    @property
    def n_rows(self) -> int:
        return len(self._positions)

    def attach(self, name: Attached, values: Callable[[], Any]) -> None:
        self._whole.attach(name, values)

    def native(self, columns: Sequence[Hashable] | None) -> Any:
        return self._frame.take(self._positions).select(columns)

    def values(self, column: Hashable) -> Series:
        return self._whole._column(column).series.take(self._positions)

    def _part(self, rows: Ints) -> MemorySource:
        return _Segment(self._whole, self._positions[rows])

    def _real_months(
        self, column: Hashable, date_format: str | None, codes: Ints, months: Ints
    ) -> tuple[int, int]:
        # A segment may hold nothing but placeholders, so the whole table says which they are.
        real = month_numbers(self._whole._dates(column, date_format)[1])
        return (int(real.min()), int(real.max())) if len(real) else (0, 0)


def _outcomes(levels: Coded, positive: Hashable) -> Coded:
    flags = [int(label == positive) for label in levels.labels]
    if flags == [0, 1]:
        return Coded(levels.codes, [0, 1])
    return Coded(np.array([*flags, -1], dtype=np.int8)[levels.codes], [0, 1])
