"""Are the losses right in amounts?"""

import math

import pandas as pd

from skvalid.checks.by_exposure import gaps_clause
from skvalid.checks.calibration.answers import named_rows
from skvalid.core.counting import (
    COUNTS,
    GREEN,
    NOTES,
    PRUDENT,
    YELLOW,
    Counts,
    Terms,
    alarming_rows,
    as_a_warning,
    by_side,
    doubt_about,
    rough,
    signed,
    worst_first,
    worst_of,
)
from skvalid.results import Light, Report, Result
from skvalid.results.formatting import as_clause, format_value

_POOL_LIMIT = 0.2


def _amounts(result: Result, light: Light, what: str, found: str, predicted: str) -> str:
    """Give both amounts and their gap, and say how sure and how complete that is."""
    one, two = (format_value(result.details[f"{name}_amount"]) for name in (found, predicted))
    gap = f"{rough(result.value)} {'above' if result.value > 0 else 'below'}"
    text = f"by exposure the {what} of {one} are {gap} the {two} {predicted}"
    text += doubt_about(result, light, lambda end: f"{round(100 * end):+d}%", "gap")
    gaps = gaps_clause(result.details)
    return f"{text} ({gaps})" if gaps else text


def _shortfall(result: Result, light: Light, terms: Terms) -> str:
    return _amounts(result, light, "losses", "realised", "estimated")


def _shortfall_by_side(result: Result, terms: Terms) -> Light:
    return by_side(result.value, result.details["effective_rows"], terms)


def _defaulted(result: Result, light: Light, terms: Terms) -> str:
    return _amounts(result, light, "defaulted amounts", "defaulted", "expected")


def _if_understated(result: Result, terms: Terms) -> Light:
    # A PD is a rate of borrowers, so a model that is right by count is not wrong outright.
    return YELLOW if result.value > 0 or terms.two_sided else GREEN


def _capture(result: Result, light: Light, terms: Terms) -> str:
    figure = (
        f"a loss capture ratio of {signed(result.value)} on a scale from 0% (chance) to 100% "
        "(perfect)"
    )
    if not light.is_alarm:
        return f"by exposure the estimates have {figure}{doubt_about(result, light)}"
    how = "backwards" if result.interval and result.interval[1] < 0 else "only weakly"
    return f"by exposure the estimates order the losses {how}, with {figure}"


def _low_pools(result: Result, terms: Terms) -> pd.DataFrame:
    """Give the pools whose estimate is really too low, and by as much as counts in a grade."""
    rows = alarming_rows(result)
    rows = rows.assign(value=rows["realised"] / rows["estimated"].abs() - 1)
    return worst_first(rows[rows["value"] >= _POOL_LIMIT])


def _pools(result: Result, light: Light, terms: Terms) -> str:
    if not light.is_alarm:
        return ""
    row, *rest = _low_pools(result, terms).to_dict("records")
    means = " against ".join(format_value(row[name]) for name in ("realised", "estimated"))
    others = named_rows("pool", [other["grade"] for other in rest])
    also = f"\nthe estimate is also too low in {others}" if rest else ""
    return f"in pool {row['grade']} the outcome averages {means} estimated{also}"


def _no_amounts(report: Report) -> str:
    """Say that the answer holds by count alone. A result that failed is in the answer already."""
    results = [report.get(name) for name in ("loss_shortfall", "observed_to_expected_by_exposure")]
    undefined = (r for r in results if r and math.isnan(r.value) and not r.failed)
    return next((as_clause(result.message) for result in undefined), "")


COUNTS |= {
    "loss_shortfall": Counts(
        "calibration", _shortfall, _shortfall_by_side, PRUDENT, in_segments=True
    ),
    "observed_to_expected_by_exposure": Counts(
        "calibration",
        _defaulted,
        _if_understated,
        "only understated risk counts, and as yellow at most",
        in_segments=True,
    ),
    "mean_error_test": Counts(
        "calibration",
        _pools,
        worst_of(_low_pools, YELLOW),
        "only a pool that is 20% over its estimate counts, and as yellow at most",
        applies=lambda result, terms: "grade" in result.table,
    ),
    "loss_capture": as_a_warning("ranking", _capture),
}
NOTES += [("calibration", _no_amounts)]
