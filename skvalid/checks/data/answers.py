"""Is the data fit to judge the model on?"""

from collections.abc import Hashable, Iterator

import pandas as pd

from skvalid.checks.data.lost_exposure import has_doubled_odds
from skvalid.checks.stability.psi_by_period import usual_shifts
from skvalid.core.counting import (
    COUNTS,
    GREEN,
    NOTES,
    RED,
    YELLOW,
    Counts,
    Terms,
    alarming_rows,
    has_no_value,
    note_of,
    noted,
    rough,
    rows_of,
    signed,
    worst_first,
    worst_of,
)
from skvalid.results import Light, Report, Result
from skvalid.results.formatting import format_value, list_some

# So many defaults are not ranked perfectly, and so many rows do not all default, by honest means.
TOO_MANY_TO_BE_PERFECT = 50


def refusals_clause(share: float) -> str:
    """Say how many rows lack an outcome because the cut-off refused them."""
    return (
        f"{rough(share)} of the applicants were refused and have no outcome, so the model is "
        "judged on the others"
    )


def _excluded(result: Result, light: Light, terms: Terms) -> str:
    unscored = result.details.get("unscored_positives", 0)
    if light.is_alarm and unscored > 2 * result.value:
        return (
            f"{rough(unscored)} of the rows with a positive outcome, such as a default, lack a "
            "prediction and were left out"
        )
    lacking = f"{rough(result.value)} of the rows lack an outcome or a prediction"
    if "undated" in result.details:
        lacking = f"{rough(result.value)} of the rows lack a date, an outcome or a prediction"
    if refused := result.details.get("refused_without_outcome"):
        rest = f", and another {lacking}" if result.value else ""
        return refusals_clause(refused) + rest
    if not result.value:
        return "every row has an outcome and a prediction"
    return f"{lacking}, and were left out"


def _unusual_rows(result: Result, terms: Terms) -> pd.DataFrame:
    """Give the alarms, less a feature that goes with the calendar in the reference too."""
    rows, usual = worst_first(alarming_rows(result)), usual_shifts(terms.report)
    # New codes with the old shares may also be new prices, which the data cannot tell.
    is_guess = rows["feature"].isin(list(result.details.get("recoded", ())))
    rows = rows.assign(alarm=rows["alarm"].mask(is_guess, YELLOW))
    narrow = {*result.details.get("frozen", ()), *result.details.get("shrunk", ())}
    return rows.loc[[not (name in narrow and usual.get(name, 0) > 1) for name in rows["feature"]]]


def _new_gaps(result: Result, terms: Terms) -> pd.DataFrame:
    """Give the alarms in which the odds of a gap have doubled, or a column was empty before."""
    rows = alarming_rows(result)
    was, has = 1 - rows["reference"], 1 - rows["current"]
    return worst_first(rows[has_doubled_odds(has, was) | (was == 1)])


def broken_features(terms: Terms) -> list[Hashable]:
    """List the features whose feed the data answer calls broken."""
    ways = {"unusual_values": _unusual_rows, "fill_rate_change": _new_gaps}
    found = (
        rows(result, terms)["feature"]
        for name, rows in ways.items()
        if (result := terms.report.get(name)) and result.alarm and result.alarm.is_alarm
    )
    return list(dict.fromkeys(feature for features in found for feature in features))


def _unusual(result: Result, light: Light, terms: Terms) -> str:
    if not light.is_alarm:
        return ""
    rows = _unusual_rows(result, terms)
    (first, *rest), note = map(str, rows["feature"]), rows["note"].iloc[0]
    others = f"\nthe reference also makes values of {list_some(rest, 5)} implausible"
    when = _worst_period(rows["feature"].iloc[0], terms.report)
    return f"the feed of {first} looks broken or recoded: {note}{when}{others if rest else ''}"


def _worst_period(feature: Hashable, report: Report) -> str:
    """Name the period of a break, if one stands out."""
    table = report["psi_by_period"].table if "psi_by_period" in report else pd.DataFrame()
    if "period" not in table or len(rows := table[table["feature"] == feature]) < 2:
        return ""
    worst = worst_first(rows).iloc[0]
    if not worst["low"] > 2 * rows["value"].median():
        return ""
    size = format_value(worst["value"], digits=2)
    return f"\nit differs most in {worst['period']}, with a PSI of {size}"


def _gaps(result: Result, light: Light, terms: Terms) -> str:
    return _gap_words(_new_gaps(result, terms)) if light.is_alarm else ""


def _other_gaps(result: Result, terms: Terms) -> pd.DataFrame:
    rows = alarming_rows(result)
    return worst_first(rows[~rows["feature"].isin(broken_features(terms))])


_GAPS_AS_A_SHIFT = Counts(
    "stability",
    lambda result, light, terms: _gap_words(_other_gaps(result, terms)) if light.is_alarm else "",
    worst_of(_other_gaps, YELLOW),
    applies=lambda result, terms: result.alarm != GREEN,
)


def _gap_words(rows: pd.DataFrame) -> str:
    row, *rest = rows.to_dict("records")
    was, has = (signed(1 - row[side]) for side in ("reference", "current"))
    others = list_some([str(other["feature"]) for other in rest], 5)
    return f"the share of missing values in {row['feature']} went from {was} to {has}" + (
        f", and it also changed in {others}" if others else ""
    )


def _overlap(result: Result, light: Light, terms: Terms) -> str:
    if not light.is_alarm:
        return ""
    shared, twice = (result.details.get(name) or 0 for name in ("shared_share", "duplicate_share"))
    if shared >= twice - (usual := result.details.get("reference_duplicate_share", 0)):
        if result.value < shared / 2:
            return (
                f"about {rough(shared)} of the rows equal one in the reference, which is more than "
                "chance would explain, so the test may not be independent"
            )
        return (
            f"about {rough(shared)} of the rows are also in the reference, so the test is not "
            "independent"
        )
    before = f", against {rough(usual)} in the reference" if usual else ""
    return f"about {rough(twice)} of the rows repeat another row{before}"


def _unless_a_feed_explains(result: Result, terms: Terms) -> Light:
    """Leave out repeated rows where a broken feed, which may be their cause, is red already."""
    feeds = (terms.report.get(name) for name in ("unusual_values", "fill_rate_change"))
    is_red = any(one and one.alarm == RED for one in feeds) and broken_features(terms)
    return GREEN if is_red and not result.details.get("shared_share", 0) >= result.value else RED


def _leaks(result: Result, terms: Terms) -> pd.DataFrame:
    """Give the alarms. Any strong feature tells high amounts from low, but not without fail."""
    rows, at_median = worst_first(alarming_rows(result)), result.details.get("at_median", {})
    return rows[~rows["feature"].isin(list(at_median)) | (rows["value"] > 0.9999)]


def _leakage(result: Result, light: Light, terms: Terms) -> str:
    if not light.is_alarm:
        return ""
    names = list_some(_leaks(result, terms)["feature"])
    return f"the outcome is nearly given away by {names}, which may be known only afterwards"


def too_good(report: Report, terms: Terms) -> Iterator[str]:
    """Find signs that the prediction or the grade was made with knowledge of the outcome."""
    gini, grades = (
        report.get(name) if name in terms.ours else None for name in ("gini", "grade_gini")
    )
    if gini and gini.value >= 0.999 and gini.details["defaults"] >= TOO_MANY_TO_BE_PERFECT:
        yield "the prediction separates the outcomes perfectly, so it may be known only afterwards"
    elif grades:
        full = (row for row in rows_of(grades) if row.get("default_rate", 0) > 0.999)
        for grade in [row["grade"] for row in full if row["n"] >= TOO_MANY_TO_BE_PERFECT][:1]:
            yield (
                f"every row of grade {grade} defaulted, which flatters the ranking, so leave those "
                "rows out if they were already in default"
            )


def _immature(report: Report) -> str:
    excluded = report.get("excluded_rows")
    if not (since := excluded and excluded.details.get("immature_from")):
        return ""
    return (
        f"outcomes from {since} on look immature, as if their window were still open; pass "
        "horizon= and as_of= to leave them out"
    )


COUNTS |= {
    "excluded_rows": Counts("data", _excluded, is_open=has_no_value, also=noted("data", "amounts")),
    "unusual_values": Counts(
        "data",
        _unusual,
        worst_of(_unusual_rows),
        "the feature goes with the calendar, or its new codes may be new prices",
    ),
    "fill_rate_change": Counts(
        "data",
        _gaps,
        worst_of(_new_gaps),
        "gaps are only a shift unless their odds have doubled",
        also=_GAPS_AS_A_SHIFT,
    ),
    "sample_overlap": Counts(
        "data", _overlap, _unless_a_feed_explains, "a broken feed makes rows equal"
    ),
    "leakage": Counts(
        "data",
        _leakage,
        worst_of(_leaks, YELLOW),
        "the data cannot prove a leak, and a strong feature of a regressor is none",
        beyond_limit=True,
    ),
}
NOTES += [
    ("data", note_of("sample_overlap", "not_compared")),
    ("data", _immature),
    ("calibration", _immature),
]
