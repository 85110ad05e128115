"""One table by grade, in place of those of the checks that repeat the same counts."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from skvalid.render.figures.doubts import Table, shown_table
from skvalid.render.tables import Column, format_columns
from skvalid.render.units import weighted_headings
from skvalid.results import Result
from skvalid.results.formatting import PERCENT

_SHARED = ("n", "defaults", "mean_pd", "default_rate")
# For each check: the heading of its light, and its column and heading for the number beside it.
_OWN = {
    "calibration_by_grade": ("", "", ""),
    "observed_to_expected_by_grade": ("Light", "value", "Defaults against expected"),
    "jeffreys": ("Jeffreys test", "p_value", "Jeffreys p-value"),
    "binomial_test": ("Binomial test", "", ""),
    "grade_ordering": ("Order of grades", "", ""),
    "hosmer_lemeshow": ("", "", ""),
    "cier": ("", "", ""),
}


class GradeTable(NamedTuple):
    """The formatted columns, and the names of the results that they stand for."""

    columns: list[Column]
    names: list[str]


def merge_grades(results: Iterable[Result]) -> GradeTable | None:
    """Merge the tables that agree on the grades, counts and rates, if there are several."""
    known = [one for one in results if one.key in _OWN and one.keys == ("grade",)]
    known.sort(key=lambda one: list(_OWN).index(one.key))
    shared: Table = {}
    merged: dict[str, tuple[Result, Table]] = {}
    for result in known:
        table = shown_table(result)
        if result.key == "calibration_by_grade":
            table["default_rate"] = table["value"]
        if result.key not in merged and _agrees(table, shared):
            shared |= {name: table[name] for name in ("grade", *_SHARED) if name in table}
            merged[result.key] = result, table
    if len(merged) < 2:
        return None
    first, first_table = next(iter(merged.values()))
    base = {name: shared[name] for name in ("grade", *_SHARED) if name in shared}
    if first.key == "calibration_by_grade":
        base |= {f"default_rate_{end}": first_table[end] for end in ("low", "high")}
    units = {name: PERCENT for name in base if name.startswith(("mean_pd", "default_rate"))}
    headings = {"default_rate_low": "95% low", "default_rate_high": "95% high"}
    columns = format_columns(base, units, headings=headings | weighted_headings(first))
    for result, table in merged.values():
        columns += _own_columns(result, table)
    return GradeTable(columns, [result.name for result, _ in merged.values()])


def _agrees(table: Table, shared: Table) -> bool:
    return table["grade"] == shared.get("grade", table["grade"]) and all(
        np.allclose(_floats(table[name]), _floats(shared[name]), equal_nan=True)
        for name in _SHARED
        if name in table and name in shared
    )


def _floats(cells: list[Any]) -> Any:
    return np.array(cells, dtype=float)


def _own_columns(result: Result, table: Table) -> list[Column]:
    light_heading, number, heading = _OWN[result.key]
    names = (number, "light", "conclusive") if light_heading else ()
    if number == "p_value" and result.p_side:
        heading += f" ({result.p_side})"
    own = {name: table[name] for name in names if name in table}
    headings = {number: heading, "light": light_heading}
    return format_columns(own, result.units, result.thresholds, headings)
