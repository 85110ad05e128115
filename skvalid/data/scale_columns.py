"""The columns that a master scale adds to a table: grades from PDs, and PDs from grades.

In memory they are attached when a check needs them. A lazy table takes no column once it is open,
so it gets them before that.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, cast

import narwhals as nw
import numpy as np
import pandas as pd

from skvalid.data.adapters import original
from skvalid.data.columns import Column
from skvalid.data.engines.memory.source import MemorySource
from skvalid.data.grades import Bands, grade_name
from skvalid.data.roles import Attached, Roles
from skvalid.data.source import Source
from skvalid.exceptions import InputError

# Above any PD, and below NaN, which the engines rank above every number.
_CEILING = 2.0


@dataclass(frozen=True)
class ScaleColumn:
    """A column that follows from another one through a master scale.

    Parameters
    ----------
    holds : {"grade", "PD"}
        What it holds.
    origin : hashable
        The column that it follows from, or ``None`` for the output of an estimator.
    bands : Bands
        The scale.
    """

    holds: Literal["grade", "PD"]
    origin: Hashable
    bands: Bands

    @classmethod
    def of(cls, roles: Roles) -> "ScaleColumn | None":
        """Describe the column that these roles lack, if a master scale can give it."""
        roles = roles.as_given()
        if roles.bands is None:
            return None
        if roles.grade is None:
            return cls("grade", roles.prediction, roles.bands) if roles.has_model else None
        lacks_pd = not roles.has_model or roles.higher_is_safer
        return cls("PD", roles.grade, roles.bands) if lacks_pd else None

    @property
    def label(self) -> str:
        """Its name in reports, and on a lazy table."""
        origin = "the estimator" if self.origin is None else self.origin
        return f"master scale {self.holds} of {origin}"

    def name_in(self, source: Source, roles: Roles) -> Hashable:
        """Name the column. In memory it is attached too, unless a model has yet to predict."""
        if not isinstance(source, MemorySource):
            return self.label
        if self.origin is None:
            inputs = repr(roles.estimator_features)
            model = id(original(roles.estimator)), inputs, roles.pos_label
            return Attached(self.label, (self, model))
        name = Attached(self.label, self)
        if source.has(self.origin):
            self.attach(source, name, self.origin)
        return name

    def attach(self, source: Source, name: Attached, origin: Hashable) -> None:
        """Add the column to a table in memory. Whoever reads it checks ``origin`` first."""
        source.attach(name, lambda: self._values(Column(source.whole.values(origin), origin)))

    def _values(self, origin: Column) -> Any:
        if self.holds == "PD":
            known, levels = self.bands.pds, origin.levels
            pds = [known.get(grade_name(label), np.nan) for label in levels.labels]
            return np.array([*pds, np.nan])[levels.codes]
        numbers = origin.numbers
        places = np.where(np.isnan(numbers), -1, np.searchsorted(self.bands.cuts, numbers, "right"))
        return pd.Categorical.from_codes(places, pd.Index([row.grade for row in self.bands.rows]))

    def expression(self, dtype: nw.dtypes.DType) -> nw.Expr:
        """Write the column for a lazy table, in which ``origin`` has the type ``dtype``."""
        origin, rows = nw.col(str(self.origin)), self.bands.rows
        number = origin.cast(nw.Float64) if dtype.is_numeric() else nw.lit(None, nw.Float64)
        if self.holds == "grade":
            ends = (nw.lit(end, nw.Float64) for end in (*self.bands.cuts, _CEILING))
            cases = [
                nw.when(number < end).then(nw.lit(cast("int | str", row.grade)))
                for row, end in zip(rows, ends, strict=True)
            ]
        else:
            text = (number if dtype.is_numeric() else origin).cast(nw.String)
            cases = [
                nw.when(text.is_in([name, f"{name}.0"])).then(nw.lit(chance, nw.Float64))
                for name, chance in self.bands.pds.items()
            ]
        return nw.coalesce(cases).alias(self.label)


def completed(source: Source, roles: Roles) -> Roles:
    """Give ``grade`` or ``prediction`` the master scale's column, where one of them is absent."""
    if (column := ScaleColumn.of(roles)) is None:
        return roles
    roles = roles.as_given()
    if column.holds == "grade" and roles.higher_is_safer:
        raise InputError(
            "The bands of a master scale are PDs, so it cannot grade a score in points "
            "(higher_is_safer=True). Pass the grades as grade=, or the PDs as prediction=."
        )
    name = column.name_in(source, roles)
    if column.holds == "grade":
        return replace(roles, grade=name, from_scale=name)
    if roles.has_model:
        return replace(roles, from_scale=name)
    return replace(roles, prediction=name, from_scale=name, higher_is_safer=None)


def scale_columns(every: Iterable[Roles]) -> list[ScaleColumn]:
    """List the distinct columns that some sets of roles take from other columns."""
    found = dict.fromkeys(map(ScaleColumn.of, every))
    return [column for column in found if column and column.origin is not None]


def with_scale_columns(table: Any, columns: Iterable[ScaleColumn]) -> Any:
    """Add the columns to a lazy table. One whose origin is absent is reported when it is read."""
    if not (distinct := {column.label: column for column in columns}):
        return table
    frame = nw.from_native(table)
    schema = frame.collect_schema()
    added = [c.expression(schema[c.origin]) for c in distinct.values() if c.origin in schema]
    return frame.with_columns(added).to_native() if added else table


def require_one_scale(source: Source, columns: Iterable[ScaleColumn]) -> None:
    """Refuse two scales for one column of a lazy table, where they would share a name."""
    for column in () if isinstance(source, MemorySource) else columns:
        if source.remember(ScaleColumn, dict[str, Any]).setdefault(column.label, column) != column:
            raise InputError(
                f"On a lazy table, column {column.origin!r} can be read through one master scale "
                "only. Give all checks the same master_scale."
            )
