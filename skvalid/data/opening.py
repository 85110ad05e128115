"""Pick the engine for a table, and join ``y`` and ``sample_weight`` to it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from skvalid.data import requests as ask
from skvalid.data import terms
from skvalid.data.engines.memory.source import MemorySource
from skvalid.data.limits import as_columns
from skvalid.data.roles import Attached, Roles, describe
from skvalid.data.scale_columns import (
    ScaleColumn,
    require_one_scale,
    scale_columns,
    with_scale_columns,
)
from skvalid.data.source import Source
from skvalid.exceptions import InputError

# With fewer columns, a row may well lack them all and still be a borrower.
_FEWEST_COLUMNS = 3


def open_source(
    X: Any, y: Any, sample_weight: Any, roles: Roles, others: Iterable[Roles] = ()
) -> tuple[Source, Roles]:
    """Open a table. The roles that come back point at ``y`` and ``sample_weight`` if given.

    ``others`` are the roles of a suite's checks, which the engine hears of before it does any work.
    """
    every = [roles, *(own.over(roles) for own in others)]
    scaled = scale_columns(every)
    source = _source_of(X, scaled)
    for expected in every:
        source.expect(expected)
    if y is None and sample_weight is None and source is not X:
        source = _without_empty_rows(source, roles)
    require_one_scale(source, scaled)
    if added := {column.label for column in scaled if source.has(column.label)}:
        roles = replace(roles, reserved=roles.reserved | added)
    for name, values in (("y", y), ("sample_weight", sample_weight)):
        _require_same_order(X, values, name)
    if y is not None:
        # A y that was taken from the frame still has its column there, which is no feature.
        own_name = getattr(y, "name", None)
        column = own_name if isinstance(own_name, str) and own_name in source.columns else None
        target = Attached("y", column)
        source.attach(target, lambda: y)
        if roles.target is None:
            roles = replace(roles, target=target, reserved=roles.reserved | ({column} - {None}))
        elif roles.target in source.columns:
            _require_same(source, target, roles)
        else:
            roles = replace(roles, target=target)
    if sample_weight is not None:
        if roles.weight is not None:
            raise InputError("Pass either weight= or sample_weight, not both.")
        roles = replace(roles, weight=Attached("sample_weight"))
        source.attach(Attached("sample_weight"), lambda: sample_weight)
    return source, roles


def _without_empty_rows(source: Source, roles: Roles) -> Source:
    """Drop the rows that a spreadsheet leaves empty. A row of missing features alone is real."""
    listed = roles.features is not None and not isinstance(roles.features, str)
    features = as_columns(roles.features) if listed else source.columns
    others = [name for name in source.columns if name in roles.columns or name not in features]
    if (
        len(source.columns) < _FEWEST_COLUMNS
        or not others
        or len(set(source.columns)) < len(source.columns)
    ):
        return source
    # The classes and the grades are counted anyway, so asking for them costs no further scan.
    if counted := [name for name in (roles.target, roles.grade) if name in others]:
        gaps = source.n_rows - source.summary(ask.Frequent(counted[0])).rows
    else:
        gaps = int(
            source.summary(ask.Sums((terms.is_zero,), (ask.Filled(others[0]),))).totals.sum()
        )
    return source.where(ask.NotEmpty()) if gaps else source


def _source_of(X: Any, scaled: Iterable[ScaleColumn]) -> Source:
    if isinstance(X, Source):
        return X
    table = X.to_native() if isinstance(X, nw.LazyFrame) else X
    if isinstance(table, pd.DataFrame | np.ndarray):
        return MemorySource(table)
    # Loaded only now, which keeps `import skvalid` quick.
    from skvalid.data.engines.lazy import LazySource, Table, engine_for

    engine = engine_for(table)
    if engine is None:
        return MemorySource(X)
    return LazySource(Table(with_scale_columns(table, scaled), engine))


def _require_same_order(X: Any, values: Any, name: str) -> None:
    """Refuse pandas objects that would pair differently by position and by index."""
    if not all(isinstance(part, pd.Series | pd.DataFrame) for part in (X, values)):
        return
    rows, others = X.index, values.index
    comparable = len(rows) == len(others) and rows.nlevels == others.nlevels
    if (
        comparable
        and not rows.equals(others)
        and rows.isin(others).all()
        and others.isin(rows).all()
    ):
        raise InputError(
            f"{name} has the same index labels as the frame, in another order, so it is unclear "
            f"which rows belong together. Pass {name}.loc[X.index] to pair them by label, or "
            f"{name}.to_numpy() to pair them by position."
        )


def _require_same(source: Source, y: Attached, roles: Roles) -> None:
    from_y, from_frame = source.values(y), source.values(roles.target)
    known = from_y.notna().to_numpy()
    if (known != from_frame.notna().to_numpy()).any() or (
        from_y[known].to_numpy(dtype=object) != from_frame[known].to_numpy(dtype=object)
    ).any():
        raise InputError(f"y differs from the target, {describe(roles.target)}. Pass one of them.")
