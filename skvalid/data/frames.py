"""Read columns out of whichever in-memory container the caller brought."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from skvalid.data.limits import EXACT_INTEGERS
from skvalid.exceptions import InputError
from skvalid.stats.arrays import Ints

Series: TypeAlias = "pd.Series[Any]"


class Frame:
    """A pandas, polars or Arrow table, or an array, behind one face. It is never changed."""

    def __init__(self, native: Any) -> None:
        self.native = native
        self._table = _as_table(native)
        self.n_rows: int = self._table.shape[0]
        self.columns: list[Hashable]
        if isinstance(self._table, pd.DataFrame | nw.DataFrame):
            self.columns = list(self._table.columns)
        elif isinstance(self._table, np.ndarray) and self._table.ndim == 2:
            self.columns = list(range(self._table.shape[1]))
        else:
            # A sparse matrix or a stack of images has no columns to check, but can feed a model.
            self.columns = []
        self._repeated = {name for name, count in Counter(self.columns).items() if count > 1}

    def series(self, column: Hashable) -> Series:
        """Give one column."""
        if column in self._repeated:
            raise InputError(f"Several columns are named {column!r}. Give them distinct names.")
        if isinstance(self._table, pd.DataFrame):
            return self._table[column]
        if isinstance(self._table, nw.DataFrame):
            return as_series(self._table.get_column(str(column)).to_native(), str(column))
        return pd.Series(self._table[:, column], copy=False)

    def select(self, columns: Sequence[Any] | None) -> Any:
        """Give some columns, or all, in the caller's container."""
        if columns is None:
            return self._table if isinstance(self.native, Mapping) else self.native
        if isinstance(self._table, pd.DataFrame):
            return self._table[list(columns)]
        if isinstance(self._table, nw.DataFrame):
            return self._table[:, list(columns)].to_native()
        return self._table[:, list(columns)]

    def take(self, rows: Ints) -> "Frame":
        """Keep the rows at some positions."""
        if isinstance(self.native, pd.DataFrame | pd.Series):
            return Frame(self.native.iloc[rows])
        if isinstance(self._table, pd.DataFrame):
            return Frame(self._table.iloc[rows])
        if isinstance(self._table, nw.DataFrame):
            return Frame(self._table[rows].to_native())
        if not isinstance(self._table, np.ndarray):
            return Frame(self._table.tocsr()[rows])
        return Frame(self._table[rows])

    @property
    def index(self) -> "pd.Index[Any] | None":
        """The row labels, which only pandas has."""
        return self._table.index if isinstance(self._table, pd.DataFrame) else None


def _as_table(native: Any) -> Any:
    if isinstance(native, pd.DataFrame) or sparse.issparse(native):
        return native
    if isinstance(native, pd.Series):
        return native.to_frame()
    if isinstance(native, Mapping):
        return pd.DataFrame({name: as_series(cells, name).array for name, cells in native.items()})
    if not isinstance(native, np.ndarray):
        table = nw.from_native(native, eager_only=True, allow_series=True, pass_through=True)
        if isinstance(table, nw.DataFrame | nw.Series):
            return table.to_frame() if isinstance(table, nw.Series) else table
    array = np.asarray(native, dtype=object if isinstance(native, list | tuple) else None)
    if array.ndim == 0:
        raise InputError(
            f"Expected a data frame or an array, not a {type(native).__name__}. "
            "Load the data first, for example with pandas.read_csv."
        )
    if array.dtype.names:
        return pd.DataFrame(array)
    return array[:, np.newaxis] if array.ndim == 1 else array


def as_series(values: Any, name: object) -> Series:
    """Read one-dimensional values from any container."""
    if isinstance(values, pd.Series):
        return values
    if isinstance(values, np.ndarray) and values.ndim == 1 and not np.ma.isMaskedArray(values):
        return pd.Series(values, copy=False)
    if nw.dependencies.is_polars_series(values):
        return _from_polars(nw.from_native(without_decimals(values), series_only=True))
    if type(values).__module__.startswith("pyarrow") and not hasattr(values, "columns"):
        return pd.Series(without_decimals(values).to_pandas())
    if isinstance(values, list | tuple | range | pd.Index | pd.api.extensions.ExtensionArray) or (
        np.ma.isMaskedArray(values)
    ):
        series = pd.Series(values)
        if not (len(series) and pd.api.types.is_list_like(series.iloc[0])):
            return series
    shape = values.shape if hasattr(values, "shape") else np.asarray(values, dtype=object).shape
    frame = Frame(values) if shape else None
    if frame is None or len(frame.columns) != 1:
        raise InputError(
            f"{name} must hold one value for each row, but has the shape {shape}. "
            "From predict_proba, pass the positive class's column."
        )
    return frame.series(frame.columns[0])


def without_decimals(values: Any) -> Any:
    """Turn a column of Arrow's or polars' decimals into floats, unless it may hold long ids."""
    series = nw.from_native(values, series_only=True, pass_through=True)
    if not (isinstance(series, nw.Series) and series.dtype == nw.Decimal):
        return values
    # A direct cast can miss the nearest float, and a Python object for each cell is slow.
    floats = series.cast(nw.String).cast(nw.Float64)
    return values if (floats.abs() >= EXACT_INTEGERS).any() else floats.to_native()


def _from_polars(series: nw.Series[Any]) -> Series:
    # Going through NumPy spares polars users a dependency on pyarrow.
    dtype = series.dtype
    if isinstance(dtype, nw.Enum):
        return pd.Series(pd.Categorical(series.to_numpy(), list(dtype.categories), ordered=True))
    if isinstance(dtype, nw.Datetime):
        series = series.dt.replace_time_zone(None)
    beyond_numpy = dtype.is_nested() or dtype in (nw.Int128, nw.UInt128)
    cells = series.to_list() if beyond_numpy else series.to_numpy()
    # pandas would copy text into Arrow's memory, which takes longer than all our work on it.
    return pd.Series(
        cells, dtype=object if dtype in (nw.String, nw.Categorical) else None, copy=False
    )
