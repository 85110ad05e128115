"""The engine for tables that are held in memory."""

import hashlib
import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar, cast

import joblib
import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from skvalid.caching import SharedContext, cached_property
from skvalid.data import requests as ask
from skvalid.data.columns import Column
from skvalid.data.engines.memory.answers import answer
from skvalid.data.engines.memory.arrays import Arrays
from skvalid.data.engines.memory.fingerprints import column_digest
from skvalid.data.frames import Frame, Series, as_series
from skvalid.data.requests import Answer, Request
from skvalid.data.roles import Attached, Roles
from skvalid.data.source import Item, Kind, Source
from skvalid.exceptions import InputError
from skvalid.progress import with_progress
from skvalid.stats.arrays import Ints, Mask

Outcome = TypeVar("Outcome")

# Each thread works on a few copies of one column, so this also bounds the memory.
_DEFAULT_THREADS = 8
_THIS_THREAD = threading.local()
# On fewer rows NumPy holds the interpreter's lock too much of the time for threads to pay.
_THREADED_ROWS = 50_000


def in_threads(
    function: Callable[[Item], Outcome],
    items: Sequence[Item],
    n_jobs: int | None,
    label: str | None,
) -> list[Outcome]:
    """Apply a function to each item. Work that is in a thread already starts no further ones."""
    if n_jobs == 1 or len(items) < 2 or getattr(_THIS_THREAD, "is_worker", False):
        return list(with_progress(map(function, items), len(items), label))
    count = joblib.effective_n_jobs(n_jobs or min(joblib.cpu_count(), _DEFAULT_THREADS))
    mark = partial(setattr, _THIS_THREAD, "is_worker", True)
    with ThreadPoolExecutor(count, initializer=mark) as pool:
        return list(with_progress(pool.map(function, items), len(items), label))


# Finding the loaded libraries takes several milliseconds, and NumPy's and SciPy's stay the same.
_thread_pools = cache(ThreadpoolController)
# The threads of BLAS spin while they wait for the next small product, and take the cores from ours.
# The limit is lifted for a user's model, which may need them.
without_blas_threads = SharedContext(lambda: _thread_pools().limit(limits=1, user_api="blas"))


class MemorySource(Source):
    """Computes summaries with NumPy."""

    def __init__(self, data: Any) -> None:
        self._frame = data if isinstance(data, Frame) else Frame(data)
        self._attached: dict[Hashable, Series] = {}
        self._n_jobs: int | None = None
        self.is_series = len(getattr(self._frame.native, "shape", ())) == 1
        super().__init__(self._frame.columns)

    def expect(self, roles: Roles) -> None:
        """Hear how many threads the table's own work may use."""
        self._n_jobs = self._n_jobs or roles.n_jobs

    @property
    def whole(self) -> "MemorySource":
        """The table that this one is a segment of, or itself."""
        return self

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
        return self._arrays.column(column).kind

    def holds_dates(self, column: Hashable) -> bool:
        """Tell whether a column holds dates."""
        return self._arrays.column(column).holds_dates

    def declared_order(self, column: Hashable) -> list[Hashable] | None:
        """Give the levels of an ordered categorical."""
        return self._arrays.column(column).declared_order

    def summary(self, request: Request[Answer]) -> Answer:
        """Answer a request."""
        # These are as long as the column. `Sample` keeps the small things derived from them.
        if isinstance(request, ask.Tally | ask.Rows | ask.ByClient):
            return cast("Answer", answer(request, self._arrays))
        if isinstance(request, ask.Digest):
            return cast("Answer", self.remember(request, partial(self._digest, request)))
        return cast("Answer", self.remember(request, lambda: answer(request, self._arrays)))

    def map(
        self,
        function: Callable[[Item], Answer],
        items: Sequence[Item],
        n_jobs: int | None = 1,
        progress: str | None = None,
    ) -> list[Answer]:
        """Run the pieces in threads if the table is large."""
        return in_threads(function, items, n_jobs if self.is_large else 1, progress)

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
        levels = self._arrays.column(column).levels
        # A level that the table lacks gets a code that no row has.
        code = -1 if level is None else [*levels.labels, level].index(level)
        return self.take(np.flatnonzero(levels.codes == code))

    def split(
        self, keys: Sequence[ask.Level | ask.Binned], cells: Sequence[tuple[Hashable, ...]]
    ) -> list[Source]:
        """Narrow the table to each of some combinations of the keys' levels."""
        grouping = self._arrays.grouping(keys, None)
        rows = dict(zip(grouping.levels, grouping.members(), strict=True))
        return [self.take(rows[cell]) for cell in cells]

    def where(self, kept: ask.RowFilter) -> "MemorySource":
        """Narrow the table by a filter."""

        def narrow() -> MemorySource:
            left_out = self._left_out(kept)
            if not left_out.any():
                return self
            if not isinstance(kept, ask.NotEmpty):
                return self.take(np.flatnonzero(~left_out))
            table = MemorySource(self._frame.take(np.flatnonzero(~left_out)))
            table.n_empty_rows = self.n_rows - table.n_rows
            return table

        return self.remember(kept, narrow)

    def _left_out(self, kept: ask.RowFilter) -> Mask:
        match kept:
            case ask.InRange():
                numbers = self._arrays.column(kept.column).numbers
                beyond = (numbers >= kept.limit) | (numbers < kept.least)
                return beyond & (kept.unless is None or self._arrays.column(kept.unless).missing)
            case ask.Filled():
                return self._arrays.column(kept.column).missing
            case ask.NotAfter():
                codes, dates = self._arrays.dates(kept.column, kept.date_format)
                return np.append(~kept.keeps(dates), True)[codes]
        empty = np.ones(self.n_rows, dtype=bool)
        for column in self.columns:
            if empty.any():
                empty &= self._arrays.column(column).missing
        return empty

    def take(self, rows: Ints) -> "MemorySource":
        """Narrow the table to some positions, which may repeat."""
        return _Segment(self, rows)

    def could_be_id(self, column: Hashable) -> bool:
        """Look at the first values."""

        def look() -> bool:
            start = Column(self.values(column).head(1_000), column)
            if start.kind != "number":
                return start.kind == "category"
            return not ((np.floor(start.numbers) < start.numbers) | np.isinf(start.numbers)).any()

        return self.remember((MemorySource.could_be_id, column), look)

    def has_missing(self, column: Hashable) -> bool:
        """Tell whether a column lacks any value."""
        return not self._arrays.column(column).is_complete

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

    @cached_property
    def _arrays(self) -> Arrays:
        return Arrays(self._reader(), self.n_rows)

    def _reader(self) -> Callable[[Hashable], Series]:
        # A circle of references would keep the arrays in memory until the collector comes.
        return partial(type(self).values, weakref.proxy(self))

    def _digest(self, request: ask.Digest) -> str:
        columns = list(map(self._arrays.column, request.columns))
        parts = self.map(column_digest, columns, self.whole._n_jobs)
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
        return self._whole._arrays.column(column).series.take(self._positions)

    def take(self, rows: Ints) -> MemorySource:
        return _Segment(self._whole, self._positions[rows])

    @cached_property
    def _arrays(self) -> Arrays:
        return Arrays(self._reader(), self.n_rows, (self._whole._arrays, self._positions))
