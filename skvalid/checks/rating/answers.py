"""Does the rating system work as its master scale says?"""

import math

import pandas as pd

from skvalid.checks.rating.overrides import effect_on_ranking
from skvalid.core.counting import (
    COUNTS,
    GREEN,
    NOTES,
    YELLOW,
    Counts,
    Terms,
    alarming_rows,
    as_a_warning,
    rough,
)
from skvalid.results import Light, Report, Result
from skvalid.results.formatting import format_value, percent

# The scale's and the model's expected defaults are taken as one figure if they are this close.
_ALIKE = 0.05


def _outside_bands(result: Result, light: Light, terms: Terms) -> str:
    if not light.is_alarm:
        return ""
    return f"in {rough(result.value)} of the rows the PD lies outside the band of the grade"


def _long_run_rows(result: Result) -> pd.DataFrame:
    """Give the grades that are clearly off. One period has no long run, and is judged elsewhere."""
    rows = alarming_rows(result)
    return rows if result.details["periods"] > 1 else rows.iloc[:0]


def _if_understated(result: Result, terms: Terms) -> Light:
    rows = _long_run_rows(result)
    return YELLOW if len(rows if terms.two_sided else rows[rows["value"] > 0]) else GREEN


def _long_run(result: Result, light: Light, terms: Terms) -> str:
    if not light.is_alarm:
        return ""
    row = _long_run_rows(result).sort_values("value", kind="stable").iloc[-1]
    rate, chance = (percent(row[name]) for name in ("default_rate", "mean_pd"))
    return f"the long-run default rate of grade {row['grade']} is {rate} against a PD of {chance}"


def _detectable_error(report: Report) -> str:
    result = report.get("observed_to_expected")
    # A sample that has shown an error needs no word on what it could have shown.
    if result is None or "detectable_ratio" not in result.details or result.finding:
        return ""
    if math.isinf(ratio := result.details["detectable_ratio"]):
        return "this sample is too small to show that the PD is too low, whatever the true risk"
    return (
        "with so few defaults expected, an error would show reliably only if the true risk were "
        f"at least {format_value(ratio, digits=2)} times the PD"
    )


def _source_of_pds(report: Report) -> str:
    if not any("pd_source" in result.details for result in report.values()):
        return ""
    tested = "the grades were tested against the PDs of the master scale"
    overall, grades = (report.get(f"observed_to_expected{by}") for by in ("", "_by_grade"))
    if not (overall and grades and "expected" in overall.details and "expected" in grades.table):
        return tested
    observed, expected = grades.table[["defaults", "expected"]].sum()
    if math.isclose(expected, overall.details["expected"], rel_tol=_ALIKE) or not expected:
        return tested
    return (
        f"{tested}, which differ from the model's: in all, the defaults are "
        f"{observed / expected:.2f} times what the scale expects"
    )


def _overrides(report: Report) -> str:
    result = report.get("overrides")
    if result is None or "gini_change" not in result.details:
        return ""
    return (
        f"{rough(result.value)} of the grades were overridden, and "
        f"{effect_on_ranking(result.details)}"
    )


COUNTS |= {
    "master_scale": as_a_warning("data", _outside_bands),
    "grade_backtest": Counts(
        "calibration",
        _long_run,
        _if_understated,
        "only risk that is understated over several years counts, and as yellow at most",
    ),
    "overrides": Counts("ranking"),
    "migration": Counts("stability"),
}
NOTES += [
    ("calibration", _detectable_error),
    ("calibration", _source_of_pds),
    ("ranking", _overrides),
]
