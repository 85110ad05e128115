"""Plain data, as results hold it and as files get it."""

import datetime
import math
import os
import shutil
import uuid
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

# Strict JSON has no NaN or infinity, so they are written as {"$float": "nan"}. A user's own key
# that starts with "$" gets a second one, so that it can never be read as that mark.
_FLOAT = "$float"
_SCALARS = {float, int, str, bool, type(None)}
FilePath: TypeAlias = str | os.PathLike[str]


def plain(value: Any) -> Any:
    """Copy ``value`` as nested dicts and lists of ``None``, bool, int, float and str."""
    if type(value) in _SCALARS:
        return value
    if type(value) in (list, tuple) and _SCALARS.issuperset(map(type, value)):
        return list(value)
    if value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub":
        return value.tolist()
    if isinstance(value, list | tuple | range | np.ndarray | pd.Series | pd.Index):
        return [plain(item) for item in value]
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, np.number | np.bool_):
        return plain(value.item())
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    return str(value)


def plain_table(columns: Mapping[Any, Any] | pd.DataFrame) -> pd.DataFrame:
    """Build a table whose dtypes follow from its plain values, so that JSON restores it exactly."""
    return pd.DataFrame({str(name): _column(plain(cells)) for name, cells in columns.items()})


def is_rectangular(columns: Mapping[str, Any]) -> bool:
    """Tell whether all columns are lists of one length."""
    lengths = {len(cells) if type(cells) is list else None for cells in columns.values()}
    return len(lengths) <= 1 and None not in lengths


def plain_columns(columns: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    """Copy plain columns as their ``plain_table`` would hold them, which is slow to build."""
    return {
        # These are the only columns whose values pandas changes.
        name: _column(cells).tolist() if set(map(type, cells)) == {int, float} else cells.copy()
        for name, cells in columns.items()
    }


def _column(cells: list[Any]) -> "pd.Series[Any]":
    types = set(map(type, cells))
    uniform = len(types) == 1 or types == {int, float}
    # A column with gaps keeps its None, which pandas would turn into NaN.
    return pd.Series(cells, dtype=None if uniform else object)


def to_strict(value: Any) -> Any:
    """Mark the non-finite floats of plain data."""
    if isinstance(value, float):
        return value if math.isfinite(value) else {_FLOAT: str(value)}
    if isinstance(value, dict):
        return {
            ("$" if key.startswith("$") else "") + key: to_strict(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [to_strict(item) for item in value]
    return value


def from_strict(mapping: dict[str, Any]) -> Any:
    """Undo ``to_strict`` on one JSON object: the ``object_hook`` of ``json.loads``."""
    if _FLOAT in mapping:
        return float(mapping[_FLOAT])
    return {key.removeprefix("$"): item for key, item in mapping.items()}


def write_whole(path: FilePath, content: bytes) -> None:
    """Replace the file at ``path`` in one step, so that a failure leaves the old one intact."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {target.name}: there is no folder {target.parent}.")
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(content)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
