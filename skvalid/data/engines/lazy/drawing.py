"""Draw a bounded sample of a lazy table's rows.

A hash of its values, or of its client, decides whether a row is drawn and where it comes. So the
sample depends neither on the order of the rows nor on which columns are fetched.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import stats

from skvalid.data.dates import parse_dates
from skvalid.data.engines.lazy.dialects import Eager
from skvalid.data.engines.lazy.passes import Table, fetched
from skvalid.data.engines.lazy.stage import LazyColumn
from skvalid.exceptions import NeedsRows

# A table of up to this many rows is fetched whole. Of a larger one, about this many are drawn.
DRAWN_ROWS = 200_000
_FEWEST_CLIENTS = 30
# Equal rows are drawn together. They may raise a variance by this factor before that matters.
_MAX_CLUSTERING = 1.05
_HASHES = 2.0**63


def drawn_rows(
    table: Table, n_rows: int, columns: Sequence[Hashable], client: Hashable
) -> pd.DataFrame:
    """Fetch some profiled columns of the sample. With a ``client``, whole clients are drawn."""
    share = min(DRAWN_ROWS / max(n_rows, 1), 1.0)
    found = _low_rows(table, columns, client, share, by_copies=False)
    copies = np.ones(len(found))
    if share < 1:
        sizes = np.unique(found["unit"].to_numpy(), return_counts=True)[1].astype(float)
        total, squares = sizes.sum(), sizes @ sizes
        # A large client, or a row with many copies, shows as a sample of the wrong size.
        fair = abs(total - DRAWN_ROWS) <= min(5 * np.sqrt(squares), DRAWN_ROWS / 2)
        if client is not None and not (fair and total**2 >= _FEWEST_CLIENTS * squares):
            raise NeedsRows(
                "It reads single rows, and a lazy table hands out a sample of whole clients, but "
                "some clients have too many rows for that. Run it on a table that fits in memory."
            )
        if client is None and not (fair and squares <= _MAX_CLUSTERING * total):
            found = _low_rows(table, columns, client, share, by_copies=True)
            # The hash picks a quantile of how many copies a draw of single rows would have taken.
            chance = found["unit"].to_numpy() / _HASHES
            copies = np.asarray(stats.binom.isf(chance, fetched(found, "copies"), share))
    order = np.argsort(found["row"].to_numpy())
    rows = np.repeat(order, copies[order].astype(np.intp))
    decoded = (
        _decoded(table.columns[name], found, f"value{place}").take(rows)
        for place, name in enumerate(columns)
    )
    return pd.DataFrame(
        dict(zip(columns, decoded, strict=True)), index=range(len(rows)), copy=False
    )


def _low_rows(
    table: Table, columns: Sequence[Hashable], client: Hashable, share: float, *, by_copies: bool
) -> Eager:
    """Fetch the rows whose hash is below ``share``.

    With ``by_copies``, equal rows come once with their count, and have that share for each copy.
    """
    stage = table.stage()
    row = unit = stage.hashed(list(table.columns), seeded=True)
    if client is not None:
        lacking = stage.value(client).is_null()
        unit = nw.when(lacking).then(row).otherwise(stage.hashed([client], seeded=True))
    keys = {f"value{place}": stage.label(name) for place, name in enumerate(columns)}
    frame = stage.frame(row, unit, *keys.values()).select(row=row, unit=unit, **keys)
    chance = nw.col("unit").cast(nw.Float64) / _HASHES
    if by_copies:
        frame = frame.group_by("row", "unit", *keys).agg(copies=nw.len())
        frame = frame.filter(chance < nw.col("copies").cast(nw.Float64) * share)
    elif share < 1:
        frame = frame.filter(chance < share)
    return table.engine.collect(frame.head(2 * DRAWN_ROWS))


def _decoded(column: LazyColumn, found: Eager, name: str) -> Any:
    if column.dtype == nw.Boolean:
        return pd.array(fetched(found, name), dtype="boolean")
    if found[name].dtype != nw.String:
        return fetched(found, name)
    # Through Arrow, so that no Python string is made for each row.
    labels = found[name].to_arrow().to_pandas().array
    if column.kind == "category":
        return labels
    codes, distinct = labels.factorize()
    if getattr(column.dtype, "time_unit", None) == "ns":
        # What may follow the ninth decimal is an offset.
        times = [time[: len("2024-04-13 10:45:30.123456789")] for time in distinct]
        return np.array([*times, "NaT"], dtype="datetime64[ns]")[codes]
    if column.kind == "date":
        local = parse_dates(distinct.to_numpy(dtype=object), None, column.name)
        return np.append(local, np.datetime64("NaT", "us"))[codes]
    return np.array([*map(column.decoded, distinct), None], dtype=object)[codes]
