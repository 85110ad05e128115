"""The source for a table that stays on its engine."""

import contextlib
import copy
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import is_dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, Literal, NoReturn, cast

import narwhals as nw
import numpy as np
import pandas as pd

from skvalid.caching import remembered
from skvalid.data import requests as ask
from skvalid.data import terms
from skvalid.data.columns import not_numbers
from skvalid.data.engines.lazy.drawing import DRAWN_ROWS, drawn_rows
from skvalid.data.engines.lazy.facts import FEW_LEVELS, Days, first_pass
from skvalid.data.engines.lazy.formulas import constant, spelling
from skvalid.data.engines.lazy.keys import DayText, cell_number
from skvalid.data.engines.lazy.passes import Table
from skvalid.data.engines.lazy.plans import columns_of, plan_for, values_read
from skvalid.data.engines.lazy.probes import NotIso, Profile, Size
from skvalid.data.engines.lazy.rounds import Plan, Rounds
from skvalid.data.engines.lazy.stage import LazyColumn, Stage
from skvalid.data.engines.lazy.tallies import EXACT_VALUES
from skvalid.data.engines.memory.source import MemorySource
from skvalid.data.labels import as_label
from skvalid.data.limits import as_columns
from skvalid.data.requests import Answer, Request
from skvalid.data.roles import Attached, Roles
from skvalid.data.source import Item, Kind, Source
from skvalid.exceptions import InputError, NeedsRows
from skvalid.stats.arrays import Floats

# An exact count of more levels than this needs memory in proportion.
_MANY_LEVELS = 20_000
_MICROSECONDS_A_DAY = 86_400_000_000
# Up to this many rows, fetching them once is quicker than writing a report's queries. The engines
# count so many values exactly, so no result that rests on a grid is changed by it.
_SHORT_ROWS = EXACT_VALUES


class LazySource(Source):
    """Has DuckDB, polars or Spark compute the summaries, many in each query.

    Parameters
    ----------
    table : Table
        It must give the same rows each time it is read.
    rounds : Rounds, optional
        Those of the table that this one was narrowed from, so that both wait together.
    """

    def __init__(self, table: Table, rounds: Rounds | None = None) -> None:
        self._table = table
        self._terms: dict[tuple[str, int], ask.Term] = {}
        self._rounds = rounds or Rounds(table)
        self._repeated = {name for name, count in Counter(self._table.names).items() if count > 1}
        self._whole = self
        self._split: Hashable = None
        self._level: Hashable = None
        self._bounds: dict[Hashable, Mapping[str, float] | None] = {}
        # What the whole table was asked, until the first segment asks for something.
        self._to_repeat: dict[Hashable, None] = {}
        # The columns that checks are likely to read, which a draw of rows fetches at once.
        self._expected: dict[Hashable, Literal["role", "feature"]] = {}
        # A short table's rows, with or without the features. Its segments share them.
        self._fetched: dict[Hashable, MemorySource | None] = {}
        # The rows that were drawn for each client column, and those that were handed out last.
        self._drawn: dict[Hashable, MemorySource] = {}
        self._last_drawn_by: list[Hashable] = []
        super().__init__(self._table.names)

    def expect(self, roles: Roles) -> None:
        """Have the first passes fetch what checks with these roles nearly always go on to ask."""
        if roles.estimator is not None:
            _refuse_estimator()
        features = [] if roles.features is None else as_columns(roles.features)
        before = dict(self._expected)
        for name in self._table.columns:
            if roles.takes_all or name in roles.columns or name in features:
                is_role = name in roles.columns or self._expected.get(name) == "role"
                self._expected[name] = "role" if is_role else "feature"
                self._start(Profile(name))
                if name in (roles.target, roles.grade):
                    self._rounds.start((LazySource, name), self._table, partial(self._levels, name))
                if name == roles.weight:
                    self._start(ask.Sums((terms.is_zero,), (ask.Number(name),)))
        if self._expected != before:
            self._fetched.clear()

    def expect_request(self, request: Request[Any]) -> None:
        """Have a request join the rounds, without waiting for it."""
        if self._in_memory(request) is None:
            self._start(request)

    def session_zone(self, column: Hashable) -> str | None:
        """Name the time zone in which DuckDB or Spark reads a zoned column."""
        found = self._column(column)
        if not (isinstance(found.dtype, nw.Datetime) and found.dtype.time_zone):
            return None
        ask_engine = partial(self._table.engine.session_zone, self._table.frame, found.alias)
        return self._whole.remember("session_zone", ask_engine)

    @property
    def whole(self) -> "LazySource":
        """The table that this one is a segment of, or itself."""
        return self._whole

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return int(self._answer(Size()).only("rows"))

    @property
    def drawn_share(self) -> float:
        """The share of the rows that is handed out to a check that reads single rows."""
        return min(DRAWN_ROWS / max(self.n_rows, 1), 1.0)

    def kind(self, column: Hashable) -> Kind:
        """Tell what a column holds."""
        found = self._column(column)
        if found.kind != "category":
            return found.kind
        return "category" if self._answer(Profile(column)).only("filled") else "empty"

    def has_missing(self, column: Hashable) -> bool:
        """Tell whether a column lacks any value."""
        self._column(column)
        return bool(self._answer(Profile(column)).only("filled") < self.n_rows)

    def holds_dates(self, column: Hashable) -> bool:
        """Tell whether a column holds dates."""
        if (kind := self.kind(column)) != "category" or not self._column(column).readable:
            return kind == "date"
        return not isinstance(self._answer(NotIso(column))["text"][0], str)

    def declared_order(self, column: Hashable) -> list[Hashable] | None:
        """Give the levels of a polars ``Enum``."""
        dtype = self._column(column).dtype
        if isinstance(dtype, nw.Enum) and self._table.engine.orders_enums:
            return [as_label(level) for level in dtype.categories]
        return None

    def summary(self, request: Request[Answer]) -> Answer:
        """Answer a request."""
        if isinstance(request, ask.Rows | ask.RowClients):
            return cast("Answer", self._single_rows(request))
        if isinstance(request, ask.Sketch) and request.portable:
            for name in request.columns:
                self._column(name).require_readable()
            return cast("Answer", self._rows(request.columns, None).summary(request))
        columns, numbers = columns_of(request)
        sums = request.sums if isinstance(request, ask.ByClient) else request
        read = values_read(request)
        for column in map(self._column, columns):
            if column.name in read:
                column.require_readable()
        self.map(self._require_numbers, numbers)
        if isinstance(sums, ask.Sums):
            # A piece of work is restarted after each round, and would bring a new lambda each time.
            # A term that cannot be written fails its own check here, and not a shared query.
            count = len(sums.inputs)
            known = tuple(
                self._terms.setdefault((spelling(t, count), count), t) for t in sums.terms
            )
            sums = replace(sums, terms=known)
            spelt = replace(request, sums=sums) if isinstance(request, ask.ByClient) else sums
            request = cast("Request[Answer]", spelt)
        if (fetched := self._in_memory(request)) is not None:
            return fetched.summary(request)
        if isinstance(request, ask.ByClient):
            return cast("Answer", self._outcome(request))
        if not isinstance(request, ask.Tally):
            return cast("Answer", self._answer(request))
        tallied = self._outcome(request)
        self._bounds[request] = tallied.bounds
        return cast("Answer", tallied.parts)

    def error_bounds(self, request: Request[Any]) -> Mapping[str, float] | None:
        """Bound the error of an answer that was counted on a grid."""
        return self._bounds.get(request)

    def map(
        self,
        function: Callable[[Item], Answer],
        items: Sequence[Item],
        n_jobs: int | None = 1,
        progress: str | None = None,
    ) -> list[Answer]:
        """Run the pieces so that they share their queries. A piece may be started several times."""
        return self._rounds.map(function, items, progress)

    def attach(self, name: Attached, values: Callable[[], Any]) -> None:
        """Refuse values that pair with the rows by position."""
        role = {"y": "target", "sample_weight": "weight"}.get(name.label)
        if role is None:
            raise InputError(
                f"This needs {name} beside every row, and the rows of a lazy table stay on the "
                f"engine. Fetch a sample that fits in memory with {self._collect_call} first."
            )
        raise InputError(
            f"{name} pairs with rows by position, and the rows of a lazy table have no order. "
            f"Put the values in a column of the table and pass its name as {role}=."
        )

    def native(self, columns: Sequence[Hashable] | None) -> NoReturn:
        """Refuse to hand the rows to an estimator."""
        _refuse_estimator()

    def values(self, column: Hashable) -> Any:
        """Give a column in the rows that were drawn last, and refuse to fetch a whole one."""
        if not self._last_drawn_by:
            raise InputError(
                "This needs the rows themselves, which a lazy table does not hand out. Fetch a "
                f"sample that fits in memory with {self._collect_call} first."
            )
        self._column(column).require_readable()
        return self._rows([column], *self._last_drawn_by).values(column)

    def with_some_levels(self, column: Hashable, other: Hashable) -> Source:
        """Draw whole levels where they are too many to count cheaply."""
        self.map(self._profile, names := [column, other])
        if self.n_rows <= DRAWN_ROWS or self._column(column).variety <= _MANY_LEVELS:
            return self

        def draw() -> Source:
            filled = int(self._profile(column).only("filled"))
            table = self._table.without(lambda stage: stage.value(column).is_null())
            with contextlib.suppress(NeedsRows):
                return MemorySource(drawn_rows(table.only(names), filled, names, column))
            return self

        return self.remember((Source, column, other), draw)

    def segment(self, column: Hashable, level: Hashable) -> "LazySource":
        """Narrow the table to one level of a column. All its levels share their queries."""
        if self._whole is not self:
            raise NotImplementedError("A segment of a lazy table cannot be divided again.")
        part = copy.copy(self)
        Source.__init__(part, self.columns)
        part._split, part._level, part._bounds = column, level, {}
        part._drawn, part._last_drawn_by = {}, []
        return part

    def split(
        self, keys: Sequence[ask.Level | ask.Binned], cells: Sequence[tuple[Hashable, ...]]
    ) -> list[Source]:
        """Narrow the table to each of some combinations. All of them share their queries."""
        if not cells or (len(keys) == 1 and isinstance(keys[0], ask.Level)):
            return [self.segment(keys[0].column, level) for level, *_ in cells]
        name = Attached("the segment")
        table = self._table.with_numbers(name, lambda stage: cell_number(stage, keys, cells))
        numbered = LazySource(table, self._rounds)
        numbered._expected = self._expected | {name: "role"}
        return [numbered.segment(name, place) for place in range(len(cells))]

    def where(self, kept: ask.RowFilter) -> "LazySource":
        """Narrow the table by a filter, which the engine applies in each query."""
        if self._whole is not self:
            narrowed = self._whole.where(kept)
            return self.remember(kept, lambda: narrowed.segment(self._split, self._level))

        def narrow() -> LazySource:
            left_out = self._left_out(kept)
            if left_out is None:
                return self
            narrowed = LazySource(self._table.without(left_out), self._rounds)
            narrowed._expected = self._expected
            return narrowed

        narrowed = self.remember(kept, narrow)
        if isinstance(kept, ask.NotEmpty):
            narrowed.n_empty_rows = self.n_rows - narrowed.n_rows
        return narrowed

    def _in_memory(self, request: Request[Any]) -> MemorySource | None:
        """Give the rows of a short table, if they can answer a request in the engine's place."""
        # The engine's own hashes must compare with those of a long table. The first pass has ends.
        stays = isinstance(request, ask.Digest | ask.Sketch | ask.Extent)
        if stays or self._whole.n_rows > _SHORT_ROWS:
            return None
        columns = {*columns_of(request)[0], self._split} - {None}
        if not all(self.map(self._may_fetch, list(columns))):
            return None
        # The features may be many, so they are fetched only when the values of one are read.
        of_features = any(self._expected[name] == "feature" for name in values_read(request))
        fetch = partial(self._whole._fetch, of_features)
        whole = remembered(self._fetched, of_features, fetch)
        if whole is None or not columns.issubset(whole.columns):
            return None
        if self._whole is self:
            return whole
        return self.remember(whole, partial(whole.segment, self._split, self._level))

    def _fetch(self, with_features: bool) -> MemorySource | None:
        wanted = [name for name, use in self._expected.items() if with_features or use == "role"]
        if not (names := list(compress(wanted, self.map(self._may_fetch, wanted)))):
            return None
        return MemorySource(drawn_rows(self._table.only(names), self.n_rows, names, None))

    def _may_fetch(self, column: Hashable) -> bool:
        if column not in self._expected or column in self._repeated:
            return False
        self._profile(column)
        found = self._column(column)
        # Free text can be of any size.
        is_free_text = found.kind == "category" and found.variety > FEW_LEVELS
        return found.can_be_drawn and (self._expected[column] == "role" or not is_free_text)

    def _single_rows(self, request: ask.Rows | ask.RowClients) -> Any:
        inputs = getattr(request, "inputs", ())
        if isinstance(request, ask.Rows) and not request.any_order:
            raise NeedsRows(
                "It reads single rows in their order, which a lazy table does not have. Run it on "
                f"a series or an aggregate that fits in memory, fetched with {self._collect_call}."
            )
        for spec in inputs:
            if not isinstance(spec, ask.Filled):
                self._column(spec.column).require_readable()
        self.map(self._require_numbers, [s.column for s in inputs if isinstance(s, ask.Number)])
        rows = self._rows([spec.column for spec in inputs], request.client)
        self._last_drawn_by = [request.client]
        found = rows.summary(cast("Request[Any]", request))
        for place, spec in enumerate(inputs):
            if isinstance(spec, ask.Instant):
                found[place] = self._without_placeholders(spec, found[place])
        return found

    def _without_placeholders(self, date: ask.Instant, instants: Floats) -> Floats:
        # The drawn rows may hold nothing but placeholders, so the whole table says which they are.
        days = self._whole.summary(ask.DateRange(date.column, date.date_format))
        if days is None:
            return instants
        first, last = np.array(days, dtype="datetime64[D]").astype(np.int64)
        day = np.floor(instants / _MICROSECONDS_A_DAY)
        return np.where((first <= day) & (day <= last), instants, np.nan)

    def _rows(self, columns: Sequence[Hashable], client: Hashable) -> MemorySource:
        """Give the sample of rows, with at least some columns."""
        wanted = [*columns, *([] if client is None else [client])]
        held = self._drawn.get(client)
        if held is None or not all(map(held.has, wanted)):
            likely = (name for name in self._expected if name not in self._repeated)
            names = [n for n in dict.fromkeys([*wanted, *likely]) if not (held and held.has(n))]
            self.map(self._profile, names)
            frame = drawn_rows(self._own_table(), self.n_rows, names, client)
            if held is not None:
                if held.n_rows != len(frame):
                    raise InputError(
                        "The rows changed between two passes over the table. Write a query that "
                        "samples, or data that is being updated, to a table of its own first."
                    )
                frame = pd.concat([held.native(None), frame], axis=1)
            self._drawn[client] = MemorySource(frame)
        return self._drawn[client]

    def _own_table(self) -> Table:
        """Give the table, or a segment's rows as one."""
        if self._whole is self:
            return self._table
        split, labels = self._split, self._answer(Size()).segments.tolist()

        def elsewhere(stage: Stage) -> nw.Expr:
            missing = stage.value(split).is_null()
            if self._level is None or not labels:
                return ~missing if labels else missing | ~missing
            return missing | (stage.label(split) != nw.lit(labels[0]))

        return self._table.without(elsewhere)

    def _profile(self, column: Hashable) -> Any:
        self._column(column)
        return self._whole._answer(Profile(column))

    def _left_out(self, kept: ask.RowFilter) -> Callable[[Stage], nw.Expr] | None:
        if isinstance(kept, ask.InRange):

            def is_beyond(stage: Stage) -> nw.Expr:
                number = stage.number(kept.column)
                beyond = (number >= constant(kept.limit)) | (number < constant(kept.least))
                return (
                    beyond if kept.unless is None else beyond & stage.value(kept.unless).is_null()
                )

            return is_beyond
        if isinstance(kept, ask.Filled):
            has_gaps = self.has_missing(kept.column)
            return (lambda stage: stage.value(kept.column).is_null()) if has_gaps else None
        if isinstance(kept, ask.NotEmpty):
            return lambda stage: nw.all_horizontal(
                *(stage.value(name).is_null() for name in self._table.columns), ignore_nulls=False
            )
        days: Days = self._answer(kept)
        if days.rows.sum() == self.n_rows:
            return None

        def is_kept(stage: Stage) -> nw.Expr:
            if self._column(kept.column).kind == "date":
                numbers: list[Any] = days.labels or [0.0]
                first, last = constant(min(numbers)), constant(max(numbers))
                return stage.value(kept.column).is_between(first, last)
            if kept.date_format is None:
                return DayText(kept.column).expression(stage).is_in(days.labels)
            return stage.has_label(kept.column, days.labels)

        return lambda stage: ~is_kept(stage).fill_null(False)

    def could_be_id(self, column: Hashable) -> bool:
        """Go by the column's type."""
        found = self._column(column)
        return found.readable and (
            found.kind == "category" or not (found.kind == "date" or found.dtype.is_float())
        )

    @property
    def _collect_call(self) -> str:
        return self._table.engine.collect_call

    def _column(self, column: Hashable) -> LazyColumn:
        self.require(column)
        if column in self._repeated:
            raise InputError(f"Several columns are named {column!r}. Give them distinct names.")
        return self._table.columns[column]

    def _require_numbers(self, column: Hashable) -> None:
        if (kind := self.kind(column)) in ("category", "date"):
            labels = self.summary(ask.Frequent(column)).labels if kind == "category" else []
            raise not_numbers(column, kind, labels)

    def _levels(self, column: Hashable) -> Plan[None]:
        # Counting an amount or an identifier is too dear to do on a guess.
        yield from first_pass(self._table, [column])
        if self._table.columns[column].variety <= FEW_LEVELS:
            self._start(ask.Frequent(column))

    def _answer(self, request: Hashable) -> Any:
        return self.remember(request, lambda: self._outcome(request))

    def _outcome(self, request: Hashable) -> Any:
        if self._whole is not self:
            # Segments run the whole table's checks, so they will ask much the same.
            while self._to_repeat:
                self._start(self._to_repeat.popitem()[0])
        elif not _depends_on_data(request):
            self._to_repeat[request] = None
        self._start(request)
        return self._rounds.outcome((request, self._split), self._table)(self._level)

    def _start(self, request: Hashable) -> None:
        self._rounds.start(
            (request, self._split),
            self._table,
            lambda: plan_for(request, self._table, self._split),
            bulky=isinstance(request, ask.Tally | ask.ByClient),
        )


def _depends_on_data(request: Hashable) -> bool:
    """Tell whether a request holds fitted bins or a term with parameters, as segments' differ."""
    if not isinstance(request, ask.Sums | ask.Tally):
        return isinstance(request, ask.ByClient | ask.Sketch | ask.NotAfter | ask.Influences)
    fitted_terms = any(is_dataclass(term) for term in getattr(request, "terms", ()))
    return fitted_terms or any(isinstance(key, ask.Binned) for key in request.by)


def _refuse_estimator() -> NoReturn:
    raise InputError(
        "An estimator cannot predict on a lazy table, whose rows stay on the engine. Put its "
        "predictions in a column of the table and pass that column's name as prediction=."
    )
