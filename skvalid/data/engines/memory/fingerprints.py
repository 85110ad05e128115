"""Hashes of a table's rows, and digests of its columns."""

import contextlib
import hashlib
import json
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from skvalid.data.columns import Column, instants
from skvalid.data.requests import Sketch
from skvalid.exceptions import InputError
from skvalid.stats.arrays import Floats, Ints, blocks
from skvalid.stats.summaries.sketches import HASH_RANGE, RowSketch

# Odd constants of SplitMix64, whose finaliser ends the hash.
_GOLDEN, *_FINALISER = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))
_NAN = np.float64("nan").view(np.uint64)


def row_sketch(request: Sketch, columns: Sequence[Column], n_rows: int) -> RowSketch:
    """Hash every row, and keep the hashes in the lowest ``share`` of their range."""
    hashes, spare = np.full(n_rows, _GOLDEN), np.empty(n_rows, dtype=np.uint64)
    # One column at a time, because a reader may hold a copy of its column as floats.
    share, reader = request.share, partial(_portable_reader, request.date)
    for read in map(reader if request.portable else _cell_reader, columns):
        for rows in blocks(n_rows):
            block = hashes[rows]
            _mix(block, read(rows), _GOLDEN, spare[: len(block)])
    for factor in _FINALISER:
        _mix(hashes, _GOLDEN, factor, spare)
    short = (hashes % HASH_RANGE).astype(np.int64)
    found = np.unique(short[short < share * HASH_RANGE], return_counts=True)
    return RowSketch("portable" if request.portable else "xor-multiply-shift", share, *found)


def client_groups(column: Column, count: int) -> Ints:
    """Put each client in one of ``count`` groups by its id, whatever the order of the rows."""
    codes = column.levels.codes
    groups: Ints = (column.level_hashes % count).astype(np.intp)[codes]
    groups[codes < 0] = np.random.default_rng(0).integers(count, size=np.count_nonzero(codes < 0))
    return groups


def _cell_reader(column: Column) -> Callable[[slice], Any]:
    """Make a function that gives 64 bits for each cell in some rows."""
    if column.kind == "category":
        table, codes = column.level_hashes, column.levels.codes
        return lambda rows: table[codes[rows]]
    numbers, has_gaps = _numbers(column), not column.is_complete
    return lambda rows: _bits(numbers[rows], has_gaps=has_gaps)


def _bits(numbers: Floats, *, has_gaps: bool) -> Any:
    """Give the bits of floats. Zero and NaN each have several patterns, and get one here."""
    cells = numbers + 0.0
    bits = cells.view(np.uint64)
    if has_gaps:
        # Nearly every NaN has that pattern already, and writing to scattered places is slow.
        np.copyto(bits, _NAN, where=np.isnan(cells) & (bits != _NAN))
    return bits


def _portable_reader(date: tuple[Hashable, str | None], column: Column) -> Callable[[slice], Any]:
    """Read cells so that they are the same after a trip through another engine or file format."""
    values = None
    if column.kind != "empty" and (column.name == date[0] or column.holds_dates):
        with contextlib.suppress(InputError):
            values = _days(column, date)
    if values is None and column.kind == "category":
        return _cell_reader(column)
    numbers = column.numbers if values is None else values

    def read(rows: slice) -> Any:
        exact = numbers[rows]
        with np.errstate(over="ignore"):
            cells = exact.astype(np.float32).astype(float)
        # Whole numbers may be ids, which differ in their last digits.
        np.copyto(cells, exact, where=exact == np.floor(exact))
        return _bits(cells, has_gaps=values is not None or not column.is_complete)

    return read


def _days(column: Column, date: tuple[Hashable, str | None]) -> Floats:
    """Give the start of each row's day, in microseconds since 1970."""
    if column.name != date[0] and column.kind == "category":
        # Text may hold another time in every row. Only the role ``date`` has been read in full.
        starts = [str(label).strip()[: len("2024-04-13")] for label in column.levels.labels]
        places, dates = Column(pd.Series(starts, dtype=object), column.name).dates(None)
        codes = np.append(places, -1)[column.levels.codes]
    else:
        codes, dates = column.dates(date[1] if column.name == date[0] else None)
    return instants(codes, dates.astype("datetime64[D]"))


def _mix(hashes: Any, cells: Any, factor: np.uint64, spare: Any) -> None:
    # A round number differs from another in its high bits alone, so those are folded down first.
    hashes ^= cells
    hashes ^= np.right_shift(hashes, np.uint64(31), out=spare)
    hashes *= factor


def column_digest(column: Column) -> bytes:
    """Digest a column's name and values, whatever their dtype."""
    digest = hashlib.sha256(json.dumps(str(column.name)).encode())
    if column.kind == "category":
        digest.update(json.dumps(column.levels.labels).encode())
        digest.update(column.levels.codes.astype("<i4").data)
    else:
        read = _cell_reader(column)
        for rows in blocks(len(column.series)):
            digest.update(read(rows).astype("<u8", copy=False).data)
    return digest.digest()


def _numbers(column: Column) -> Floats:
    return instants(*column.dates(None)) if column.kind == "date" else column.numbers
