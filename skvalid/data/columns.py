"""One in-memory column, read the same way whatever dtype holds its values."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from skvalid.caching import cached_property
from skvalid.data.dates import ISO_DATE, Dates, parse_dates
from skvalid.data.frames import Series, without_decimals
from skvalid.data.labels import as_label, show_cell
from skvalid.data.limits import EXACT_INTEGERS
from skvalid.data.roles import describe
from skvalid.data.source import Kind
from skvalid.exceptions import InputError
from skvalid.stats.arrays import Floats, Ints, Mask

# So many rows tell whether a column is continuous.
_PROBED = 2_000
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "integer-na"}
_DATES = {"datetime64", "datetime", "date", "period"}
_DURATIONS = {"timedelta64", "timedelta"}
# Up to this share of the distinct values, text in a column of numbers is there by accident.
_STRAY_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Coded:
    """Each row's place in ``labels``, or -1 where it has none. Some labels may be unused."""

    codes: Ints
    labels: list[Hashable]


class Column:
    """A column as numbers, levels or dates, each converted once."""

    def __init__(self, series: Series, name: Hashable) -> None:
        # A blank cell among numbers or dates would otherwise make the whole column text.
        objects = pd.api.types.infer_dtype(series) if series.dtype == object else ""
        self._is_text = objects == "string" or isinstance(series.dtype, pd.StringDtype)
        if objects.startswith("mixed"):
            blank = [isinstance(cell, str) and not cell.strip() for cell in series]
            series = series.mask(np.array(blank))
        if isinstance(series.dtype, pd.ArrowDtype) and series.dtype.kind == "M":
            # pandas reads Arrow's dates one by one.
            series = cast("Any", series.array).__arrow_array__().to_pandas(date_as_object=False)
        elif isinstance(series.dtype, pd.ArrowDtype):
            series = without_decimals(series)
        self.series = series
        self._dates: dict[str | None, tuple[Ints, Dates]] = {}
        self.name = name
        is_plain = isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiub"
        self._array = series.to_numpy() if is_plain else None

    @cached_property
    def _plain(self) -> Series:
        """The values without a categorical wrapper."""
        if not isinstance(self.series.dtype, pd.CategoricalDtype):
            return self.series
        categories = self.series.cat.categories.array
        return pd.Series(categories.take(self.series.cat.codes.to_numpy(), allow_fill=True))

    @cached_property
    def _inferred(self) -> str:
        dtype = self.series.dtype
        if self._array is not None:
            return "floating"
        if isinstance(dtype, pd.CategoricalDtype):
            return pd.api.types.infer_dtype(dtype.categories)
        if self._is_text:
            return "string"
        present = self.series.dropna()
        if isinstance(dtype, pd.ArrowDtype):
            present = present.head(1).astype(object)
        return pd.api.types.infer_dtype(present)

    @cached_property
    def kind(self) -> Kind:
        """What the column holds."""
        if self._inferred in _NUMBERS | _DURATIONS:
            return "number"
        if self._inferred in _DATES:
            return "date"
        return "category" if self.levels.labels else "empty"

    @cached_property
    def holds_dates(self) -> bool:
        """Whether the values are dates or ISO text."""
        if self.kind != "category":
            return self.kind == "date"
        return all(map(ISO_DATE.fullmatch, map(str, self.levels.labels)))

    @property
    def declared_order(self) -> list[Hashable] | None:
        """The levels of an ordered categorical."""
        dtype = self.series.dtype
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
            return [as_label(level) for level in dtype.categories]
        return None

    @property
    def numbers(self) -> Floats:
        """The values as floats, NaN where missing. Do not write to the array."""
        # Not kept, because the conversion is cheap and a copy of every column is not.
        if self._array is not None:
            return np.ascontiguousarray(self._array, dtype=float)
        return self._converted

    @cached_property
    def _converted(self) -> Floats:
        if self.kind == "empty":
            return np.full(len(self.series), np.nan)
        if self.kind != "number":
            raise not_numbers(self.name, self.kind, self.levels.labels)
        if self._inferred in _DURATIONS:
            days = pd.to_timedelta(self._plain) / pd.Timedelta(days=1)
            return np.asarray(days.to_numpy(dtype=float, na_value=np.nan))
        values = self._plain.astype(object) if self._inferred == "decimal" else self._plain
        return np.asarray(values.to_numpy(dtype=float, na_value=np.nan))

    @property
    def missing(self) -> Mask:
        """Where the column has no value."""
        if self._array is not None and self._array.dtype.kind != "f":
            return np.zeros(len(self._array), dtype=bool)
        if self.kind == "date":
            return np.asarray(self.series.isna())
        return np.isnan(self.numbers) if self.kind == "number" else self.levels.codes < 0

    @cached_property
    def is_complete(self) -> bool:
        """Whether every row has a value."""
        if self._array is not None:
            return self._array.dtype.kind != "f" or not math.isnan(self._least)
        return not self.missing.any()

    @cached_property
    def _least(self) -> float:
        """The smallest number, or NaN if any is missing. So one pass answers two questions."""
        return float(self.numbers.min(initial=np.inf))

    @property
    def is_finite(self) -> bool:
        """Whether every row has a number, and none is infinite."""
        return all(map(math.isfinite, self.extent)) and self.is_complete

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The smallest and the largest number, or NaN if there is none."""
        numbers, low = self.numbers, self._least
        low = low if low < math.inf else float(np.fmin.reduce(numbers, initial=np.nan))
        return low, float(np.fmax.reduce(numbers, initial=np.nan))

    @property
    def is_continuous(self) -> bool:
        """Whether the column starts with mostly distinct numbers, which floats hold exactly."""
        if self._array is None or len(pd.unique(self._array[:_PROBED])) <= _PROBED / 2:
            return False
        return self._array.dtype.kind == "f" or max(map(abs, self.extent)) < EXACT_INTEGERS

    @cached_property
    def levels(self) -> Coded:
        """The values as codes of plain labels."""
        if (flags := self._as_flags()) is not None:
            return flags
        # A mixed column's 1 and "1" are one level, as they would be after a trip through CSV.
        mixed = self._inferred not in {"string"} | _NUMBERS | _DATES | _DURATIONS
        # Categories and intervals are told apart as they are, so each needs its label only once.
        by_cell = mixed and not isinstance(
            self.series.dtype, pd.CategoricalDtype | pd.IntervalDtype
        )
        series = self.series.map(as_label, na_action="ignore") if by_cell else self.series
        codes, uniques = pd.factorize(series)
        if not mixed and (ready := self._labels_at_once(uniques)) is not None:
            return Coded(codes.astype(np.min_scalar_type(-len(ready) - 1)), ready)
        places: dict[Hashable, int] = {None: -1}
        labels = (as_label(value) for value in uniques.tolist())
        merged = [
            places.setdefault(str(label) if mixed and label is not None else label, len(places) - 1)
            for label in labels
        ]
        lookup = np.array([*merged, -1], dtype=np.min_scalar_type(-len(places)))
        return Coded(lookup[codes], list(places)[1:])

    def _labels_at_once(self, uniques: "pd.Index[Any]") -> list[Any] | None:
        """Label ids, amounts or times without a call for each, unless some labels would merge."""
        if self._inferred == "string":
            texts = uniques.to_numpy(dtype=object).tolist()
            return texts if set(map(type, texts)) == {str} and all(map(str.strip, texts)) else None
        if isinstance(uniques, pd.DatetimeIndex):
            local = uniques.tz_localize(None)
            if not (local.is_unique and (local == local.floor("us")).all()):
                return None
            times = np.datetime_as_string(local.to_numpy(), "us").tolist()
            return [time.removesuffix(".000000").removesuffix("T00:00:00") for time in times]
        if self._array is None:
            return None
        numbers, values = uniques.tolist(), np.asarray(uniques)
        if values.dtype.kind == "f":
            for place in np.flatnonzero(values == np.floor(values)).tolist():
                numbers[place] = as_label(numbers[place])
        return numbers

    @cached_property
    def level_hashes(self) -> Any:
        """A hash of each level, and last of the missing one."""
        labels = np.array([*map(str, self.levels.labels), ""], dtype=object)
        return pd.util.hash_array(labels, categorize=False)

    def _as_flags(self) -> Coded | None:
        """Code a plain column of zeros and ones without hashing it: the usual target."""
        if (values := self._array) is None:
            return None
        if values.dtype.kind == "b":
            return Coded(values.view(np.int8), [False, True])
        ones = values == 1
        if np.count_nonzero(ones) + np.count_nonzero(values == 0) == len(values):
            return Coded(ones.view(np.int8), [0, 1])
        return None

    def dates(self, date_format: str | None) -> tuple[Ints, Dates]:
        """Give each row's place among the distinct local times, -1 if missing, and those times."""
        if date_format not in self._dates:
            self._dates[date_format] = self._read_dates(date_format)
        return self._dates[date_format]

    def _read_dates(self, date_format: str | None) -> tuple[Ints, Dates]:
        if self._inferred == "datetime64" and self._plain.dtype.kind == "M":
            codes, uniques = pd.factorize(self._plain)
            return codes, np.asarray(pd.DatetimeIndex(uniques).tz_localize(None), "datetime64[us]")
        if self.kind == "date":
            codes, uniques = pd.factorize(self._plain)
            return codes, parse_dates(uniques.tolist(), date_format, self.name)
        return self.levels.codes, parse_dates(self.levels.labels, date_format, self.name)


def not_numbers(column: Hashable, kind: Kind, labels: list[Hashable]) -> InputError:
    """Explain that a column holds text or dates where numbers are needed."""
    if kind == "date":
        return InputError(f"Numbers are needed, but {describe(column)} holds dates.")
    # The value that kept the column from being read as numbers is the one to show.
    read = _as_numbers(labels)
    unread = np.flatnonzero(np.isnan(read))
    example = show_cell(min(map(str, [labels[place] for place in unread] or labels)))
    if 0 < len(unread) <= _STRAY_SHARE * len(read):
        return InputError(
            f"Numbers are needed, but {describe(column)} holds text, {example}, among its numbers. "
            "Drop a row of units, set marks for a gap to missing, and convert the column: "
            "pandas.read_csv takes skiprows= and na_values=."
        )
    return InputError(
        f"Numbers are needed, but {describe(column)} holds text, {example}. Convert it first: "
        "pandas.read_csv takes decimal=, thousands= and na_values=."
    )


def spoilt_numbers(labels: list[Hashable]) -> bool:
    """Tell whether text is numbers but for a few stray cells. Digits alone may be identifiers."""
    if not all(isinstance(label, str) for label in labels):
        return False
    read = _as_numbers(labels)
    return bool(np.isnan(read).mean() <= _STRAY_SHARE and (read != np.floor(read)).any())


def _as_numbers(labels: list[Hashable]) -> Floats:
    return np.asarray(pd.to_numeric(pd.Series(labels[:10_000]), errors="coerce"), dtype=float)


def instants(codes: Ints, dates: Dates) -> Floats:
    """Turn what ``Column.dates`` gives into each row's microseconds since 1970."""
    return np.append(dates.astype(np.int64), np.nan)[codes]
