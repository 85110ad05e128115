"""Tables by bin and by grade, which gather what several checks or features found."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from skvalid.render.labels import is_missing
from skvalid.render.shown import (
    Table,
    has_sampling_weights,
    is_number,
    shown_table,
    weighted_headings,
)
from skvalid.render.tables import (
    BIN_UNITS,
    Badge,
    Column,
    badge_of,
    columns_of,
    feature_bins,
    format_columns,
)
from skvalid.results import Axis, Layer, Light, Plot, Report, Result
from skvalid.results.formatting import PERCENT
from skvalid.results.vocabulary import Vocabulary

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
SCORECARD_READING = (
    "WoE is the weight of evidence, which is above zero in a bin that is safer than the average. "
    "IV is the variable's information value in the current sample. A dash marks a bin with too few "
    "rows to show."
)


class FeatureBins(NamedTuple):
    """A feature with its light, the table of its bins and their chart, if they have one."""

    feature: str
    badge: Badge | None
    columns: list[Column]
    chart: Plot | None


def bins_worst_first(result: Result, most: int) -> list[FeatureBins]:
    """Give the bins of a result's ``most`` worst features."""
    tables = feature_bins(result)
    if not tables:
        return []
    table = shown_table(result)
    names = list(map(str, table.get("feature", ())))
    lights, conclusive, values = (
        dict(zip(names, table.get(column, ()), strict=False))
        for column in ("light", "conclusive", "value")
    )
    badges = {name: badge_of(lights.get(name), conclusive.get(name)) for name in tables}

    def badness(name: str) -> tuple[int, float]:
        badge, value = badges[name], values.get(name, 0)
        size = value if is_number(value) else 0
        severity = Light(badge.light).severity if badge else 0
        return severity, -size if result.direction == "higher" else abs(size)

    units, headings = BIN_UNITS | result.units, weighted_headings(result)
    share = Axis("Share of weights" if has_sampling_weights(result) else "Share of rows", PERCENT)
    words, features = Vocabulary(result.positives), []
    for name in sorted(tables, key=badness, reverse=True)[:most]:
        bins, chart = tables[name], None
        if bins.keys() >= {"bin", "reference", "current"}:
            bars = tuple(
                Layer("bars", sample.capitalize(), bins["bin"], bins[sample])
                for sample in ("reference", "current")
            )
            chart = Plot(Axis(name, scale="category"), share, bars)
        columns = format_columns(bins, units, headings=headings)
        columns = [Column(words(heading), kind, cells) for heading, kind, cells in columns]
        features.append(FeatureBins(name, badges[name], columns, chart))
    return features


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


def scorecard_columns(report: Report) -> list[Column]:
    """Tabulate the bins that the user gave as ``edges``. A variable is named in its first row."""
    result = next((r for r in report.values() if r.key == "feature_information_value"), None)
    if result is None or "feature" not in (table := shown_table(result)):
        return []
    values = dict(zip(map(str, table["feature"]), table["value"], strict=True))
    variables = {name: bins for name, bins in feature_bins(result).items() if "share" in bins}
    is_fitted = any("reference_share" in bins for bins in variables.values())
    sides = {"reference_": ", reference", "": ", now"} if is_fitted else {"": ""}
    rows = []
    for name, bins in variables.items():
        for row, label in enumerate(bins["bin"]):
            cells = zip(*(_cells(bins, side, row) for side in sides), strict=True)
            named = ("", "") if row else (name, f"{values[name]:.2f}")
            rows.append([*named, str(label), *(cell for pair in cells for cell in pair)])
    measures = "Share", Vocabulary(report.positives)("Default rate"), "WoE"
    numbers = {measure + side: "number" for measure in measures for side in sides.values()}
    return columns_of({"Variable": "text", "IV": "number", "Bin": "text", **numbers}, rows)


def _cells(bins: dict[str, list[Any]], side: str, row: int) -> tuple[str, str, str]:
    if f"{side}share" not in bins:
        return "–", "–", "–"
    share, rate, woe = (bins[side + name][row] for name in ("share", "default_rate", "woe"))
    if is_missing(rate):
        return f"{share:.1%}", "–", "–"
    return f"{share:.1%}", f"{rate:.1%}", f"{round(woe, 2) + 0.0:.2f}"
