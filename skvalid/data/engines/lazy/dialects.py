"""The few operations that narwhals lacks, in each engine's own terms.

Only names made by this package, and numbers, are ever written into SQL text.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from typing import Any, ClassVar, TypeAlias, cast

import narwhals as nw
import numpy as np

from skvalid.data.engines.lazy.grid import Grid
from skvalid.exceptions import InputError

Lazy: TypeAlias = "nw.LazyFrame[Any]"
Eager: TypeAlias = "nw.DataFrame[Any]"
# The name of a new column, to the column of numbers that it locates and the grid.
Searches: TypeAlias = Mapping[str, tuple[str, Grid]]

# So many comparisons in a row take DuckDB no longer than a search among them.
_FEW_CUTS = 12


class Engine(ABC):
    """One kind of lazy table."""

    # What gives a user the rows in memory.
    collect_call: str
    # DuckDB makes an enum of any pandas categorical, so the order of its levels says nothing.
    orders_enums = False
    # Probes share a query while its groups stay in the processor's cache.
    max_shared_groups = 8_000
    # The most aggregates in a query without groups, if the engine is slow on more.
    max_aggregates: int | None = None
    collect_options: ClassVar[Mapping[str, Any]] = {}

    @property
    @abstractmethod
    def hash_name(self) -> str:
        """The method of ``hashed``, with a version where another may hash differently."""

    def columns(self, native: Any) -> list[str]:
        """List the user's names."""
        return list(native.columns)

    def session_zone(self, frame: Lazy, column: str) -> str | None:
        """Name the zone in which a column of zoned times is read, unless it has its own."""
        return None

    def whole_key(self, number: nw.Expr) -> nw.Expr:
        """Turn whole floats into what the engine groups by most quickly."""
        return number

    @abstractmethod
    def renamed(self, native: Any, names: Sequence[str]) -> Lazy:
        """Rename the columns by position, and turn durations into days."""

    @abstractmethod
    def located(self, frame: Lazy, searches: Searches) -> Lazy:
        """Add columns that hold what ``Grid.locate`` gives."""

    @abstractmethod
    def hashed(self, frame: Lazy, name: str, columns: Sequence[str]) -> Lazy:
        """Add a hash of each row as a whole number that is not negative."""

    @abstractmethod
    def distinct_estimates(self, frame: Lazy, columns: Sequence[str]) -> Lazy:
        """Estimate each column's number of distinct values, in one row."""

    @abstractmethod
    def first_rows(self, frame: Lazy, groups: Sequence[str], order: Sequence[str], n: int) -> Lazy:
        """Keep the first ``n`` rows of each group in ascending ``order``."""

    def collect(self, frame: Lazy) -> Eager:
        """Run a query. This is the one place where a table is read."""
        try:
            return frame.collect(**self.collect_options)
        except Exception as error:
            # The engines' own messages quote cells and whole rows, and this one may be stored.
            raise InputError(
                f"The engine could not read the table, and raised {type(error).__name__}. Its "
                "message is in the traceback, or appears when you read the table yourself."
            ) from error


class _SqlEngine(Engine):
    @abstractmethod
    def _select(self, frame: Lazy, expressions: Sequence[str]) -> Lazy: ...

    def first_rows(self, frame: Lazy, groups: Sequence[str], order: Sequence[str], n: int) -> Lazy:
        if not groups:
            frame, groups = frame.with_columns(everything=nw.lit(0)), ["everything"]
        # Both engines turn this very form into a top-n, without sorting a whole group.
        # The direction is spelt out, because DuckDB's default is a setting.
        ascending = ", ".join(f"{column} ASC NULLS LAST" for column in order)
        window = f"PARTITION BY {', '.join(groups)} ORDER BY {ascending}"
        placed = self._select(frame, ["*", f"row_number() OVER ({window}) AS place"])
        return placed.filter(nw.col("place") <= n)


class _DuckDB(_SqlEngine):
    collect_call = ".df()"

    @property
    def hash_name(self) -> str:
        return f"duckdb-{version('duckdb')}-hash"

    def session_zone(self, frame: Lazy, column: str) -> str | None:
        return cast("nw.Datetime", frame.collect_schema()[column]).time_zone

    def renamed(self, native: Any, names: Sequence[str]) -> Lazy:
        # A collation could merge levels that differ in case or accents. JSON is a kind of varchar
        # that takes none, hence the cast.
        text = 'CAST(#{} AS VARCHAR) COLLATE "binary"'
        # DuckDB holds 360 days as 12 months, and its epoch would take those for 365.25 days.
        days = "epoch(#{0}) / 86400 - 5.25 * year(#{0})"
        # The dates "infinity" and "-infinity" have no year, and stand for no date.
        dated = "CASE WHEN isfinite(#{0}) THEN #{0} END"
        readings = {"interval": days, "varchar": text, "enum": text}
        readings |= {
            kind.id: dated for kind in native.types if kind.id.startswith(("date", "timestamp"))
        }
        columns = (
            f"{readings.get(kind.id, '#{}').format(place)} AS {name}"
            for place, (name, kind) in enumerate(zip(names, native.types, strict=True), 1)
        )
        return _wrapped(native.project(", ".join(columns)))

    def collect(self, frame: Lazy) -> Eager:
        # Under arrow_lossless_conversion, a sum of integers reaches Arrow as bytes.
        native = frame.to_native()
        kinds = zip(native.columns, native.types, strict=True)
        casts = [nw.col(name).cast(nw.Float64) for name, kind in kinds if kind.id == "hugeint"]
        return super().collect(frame.with_columns(casts) if casts else frame)

    def hashed(self, frame: Lazy, name: str, columns: Sequence[str]) -> Lazy:
        row = f"hash({', '.join(columns)})"
        return self._select(frame, ["*", f"CAST({row} >> 1 AS BIGINT) AS {name}"])

    def distinct_estimates(self, frame: Lazy, columns: Sequence[str]) -> Lazy:
        estimates = (f"approx_count_distinct({column}) AS {column}" for column in columns)
        return _wrapped(frame.to_native().aggregate(", ".join(estimates)))

    def _select(self, frame: Lazy, expressions: Sequence[str]) -> Lazy:
        return _wrapped(frame.to_native().project(", ".join(expressions)))

    def located(self, frame: Lazy, searches: Searches) -> Lazy:
        cells = (f"{_decision_tree(*search)} AS {name}" for name, search in searches.items())
        return self._select(frame, ["*", *cells])


class _Spark(_SqlEngine):
    collect_call = ".toPandas()"
    # Planning and compiling a query take Spark longer than many groups do.
    max_shared_groups = 60_000
    # The code for more is too long for the JVM to compile, and then takes several times as long.
    max_aggregates = 54

    @property
    def hash_name(self) -> str:
        return "spark-xxhash64"

    def session_zone(self, frame: Lazy, column: str) -> str | None:
        # Not from the schema: narwhals remembers the zone that a session had at first.
        return str(frame.to_native().sparkSession.conf.get("spark.sql.session.timeZone"))

    def whole_key(self, number: nw.Expr) -> nw.Expr:
        # Whole floats all collide in Spark's quick hash table, which goes by their lowest bits.
        # Its floor gives an integer and, unlike a cast, does not fail on a huge number.
        return number.floor()

    def renamed(self, native: Any, names: Sequence[str]) -> Lazy:
        columns = (
            f"double(CAST(CAST({name} AS INTERVAL SECOND) AS DECIMAL(24, 6))) / 86400 AS {name}"
            if field.dataType.typeName() == "daytimeinterval"
            else f"collate({name}, 'UTF8_BINARY') AS {name}"
            if getattr(field.dataType, "collation", "UTF8_BINARY") != "UTF8_BINARY"
            else name
            for name, field in zip(names, native.schema, strict=True)
        )
        return _wrapped(native.toDF(*names).selectExpr(*columns))

    def hashed(self, frame: Lazy, name: str, columns: Sequence[str]) -> Lazy:
        types = dict(frame.to_native().dtypes)
        # Spark refuses to hash a map, however deep it lies.
        values = [f"to_json({c})" if "map<" in types[c] else c for c in columns]
        # The hash passes over nulls, so without the flags (1, null) would equal (null, 1).
        row = f"xxhash64({', '.join(f'{value}, {value} IS NULL' for value in values)})"
        return self._select(frame, ["*", f"shiftrightunsigned({row}, 1) AS {name}"])

    def distinct_estimates(self, frame: Lazy, columns: Sequence[str]) -> Lazy:
        # As coarse as DuckDB's estimate. A finer one takes Spark much longer.
        return self._select(frame, [f"approx_count_distinct({c}, 0.13) AS {c}" for c in columns])

    def _select(self, frame: Lazy, expressions: Sequence[str]) -> Lazy:
        return _wrapped(frame.to_native().selectExpr(*expressions))

    def located(self, frame: Lazy, searches: Searches) -> Lazy:
        steps = {name: _binary_search(name, *search) for name, search in searches.items()}
        for depth in range(max(map(len, steps.values()))):
            level = [chain[depth] for chain in steps.values() if depth < len(chain)]
            frame = self._select(frame, ["*", *level])
        return frame


class _Polars(Engine):
    collect_call = ".collect()"
    orders_enums = True
    collect_options: ClassVar[Mapping[str, Any]] = {"engine": "streaming"}

    @property
    def hash_name(self) -> str:
        return f"polars-{version('polars')}-hash"

    def columns(self, native: Any) -> list[str]:
        return list(native.collect_schema())

    def renamed(self, native: Any, names: Sequence[str]) -> Lazy:
        import polars as pl

        columns = (
            pl.nth(place).dt.total_days(fractional=True) if kind == pl.Duration else pl.nth(place)
            for place, kind in enumerate(native.collect_schema().dtypes())
        )
        return _wrapped(native.select(**dict(zip(names, columns, strict=True))))

    def located(self, frame: Lazy, searches: Searches) -> Lazy:
        import polars as pl

        def locate(grid: Grid, values: pl.Series) -> pl.Series:
            return pl.Series(grid.locate(values.to_numpy()), nan_to_null=True)

        columns = {
            name: pl.col(column).map_batches(partial(locate, grid), pl.Float64, is_elementwise=True)
            for name, (column, grid) in searches.items()
        }
        return _wrapped(frame.to_native().with_columns(**columns))

    def hashed(self, frame: Lazy, name: str, columns: Sequence[str]) -> Lazy:
        import polars as pl

        row = (pl.struct(columns).hash() // 2).cast(pl.Int64)
        return _wrapped(frame.to_native().with_columns(row.alias(name)))

    def distinct_estimates(self, frame: Lazy, columns: Sequence[str]) -> Lazy:
        import polars as pl

        return _wrapped(frame.to_native().select(pl.col(columns).to_physical().approx_n_unique()))

    def first_rows(self, frame: Lazy, groups: Sequence[str], order: Sequence[str], n: int) -> Lazy:
        import polars as pl

        if not groups:
            return _wrapped(frame.to_native().bottom_k(n, by=order))
        kept = frame.to_native().group_by(groups).agg(pl.all().bottom_k_by(order, n))
        return _wrapped(kept.explode(pl.exclude(groups)))


def engine_for(table: Any) -> Engine | None:
    """Find the engine of a lazy table, without importing any. Other tables have none."""
    known = nw.dependencies
    if known.is_duckdb_relation(table):
        return _if_recent(_DuckDB(), "duckdb")
    if known.is_polars_lazyframe(table):
        return _if_recent(_Polars(), "polars")
    if known.is_pyspark_dataframe(table) or known.is_pyspark_connect_dataframe(table):
        return _if_recent(_Spark(), "spark")
    return None


def _if_recent(engine: Engine, extra: str) -> Engine:
    """Refuse an older narwhals than the engines' extras ask for, which lacks some expressions."""
    if tuple(map(int, nw.__version__.split(".")[:2])) < (2, 31):
        raise InputError(
            f"A lazy table needs narwhals 2.31 or later, and this is {nw.__version__}. Install "
            f"skvalid with the extra {extra!r}, or fetch the table with {engine.collect_call}."
        )
    return engine


def _wrapped(native: Any) -> Lazy:
    frame: Lazy = nw.from_native(native)
    return frame


def _decision_tree(column: str, grid: Grid) -> str:
    """Write ``Grid.locate`` for DuckDB, where a branch is far quicker than a look-up in a list."""
    cuts = [f"CAST('{cut!r}' AS DOUBLE)" for cut in grid.cuts]
    scales, offsets = grid.scales, grid.offsets

    def among(first: int, last: int) -> str:
        if not grid.parts and last - first <= _FEW_CUTS:
            passed = (f" + CAST({column} > {cut} AS FLOAT)" for cut in cuts[first:last])
            return f"CAST(CAST({first} AS FLOAT){''.join(passed)} AS DOUBLE)"
        if first == last:
            start, scale = f"{grid.starts[first]:.17e}", f"{scales[first]:.17e}"
            within = f" + floor(({column} - {start}) * {scale})" if scales[first] else ""
            return f"{offsets[first]:.17e}{within}"
        middle = (first + last + 1) // 2
        if grid.parts:
            # Half of the cells on each side, so that most rows take few branches.
            half = np.searchsorted(offsets, (offsets[first] + offsets[last + 1]) / 2)
            middle = int(np.clip(half, first + 1 + (last - first) // 8, last - (last - first) // 8))
        below, above = among(first, middle - 1), among(middle, last)
        return f"CASE WHEN {column} > {cuts[middle - 1]} THEN {above} ELSE {below} END"

    return f"CASE WHEN {column} IS NOT NULL THEN {among(0, len(cuts))} END"


def _binary_search(name: str, column: str, grid: Grid) -> list[str]:
    """Write ``Grid.locate`` for Spark as a projection for each step, which keeps its code short."""

    def entry(numbers: Iterable[float], index: str) -> str:
        listed = ",".join(repr(float(number)) for number in numbers)
        return f"get(CAST(split('{listed}', ',') AS ARRAY<DOUBLE>), {index})"

    depth = len(grid.cuts).bit_length()
    cuts = [*grid.cuts, *[math.inf] * (2**depth - 1 - len(grid.cuts))]
    steps, piece = [], "0"
    for level in range(depth):
        stride = 2 ** (depth - level)
        cut = entry(cuts[stride // 2 - 1 :: stride], piece)
        steps.append(f"2 * {piece} + CAST({column} > {cut} AS INTEGER) AS {name}_{level}")
        piece = f"{name}_{level}"
    cell = f"CAST({piece} AS DOUBLE)"
    if grid.parts:
        steps.append(f"{entry(grid.scales, piece)} AS {name}_scale")
        within = f"floor(({column} - {entry(grid.starts, piece)}) * {name}_scale)"
        cell = f"{entry(grid.offsets, piece)} + IF({name}_scale > 0, {within}, 0)"
    return [*steps, f"CASE WHEN {column} IS NOT NULL THEN {cell} END AS {name}"]
