"""Is the data fit to judge the model on?"""

from collections.abc import Iterator

from skvalid.results import Light, Report, Result
from skvalid.results.formatting import list_some
from skvalid.suite.rules.counts import Counts, Note, Terms
from skvalid.suite.rules.phrases import percent, proven_rows, worst_first
from skvalid.suite.rules.ranking import GINIS

# So many defaults are not ranked perfectly, and so many rows do not all default, by honest means.
TOO_MANY_TO_BE_PERFECT = 50


def _excluded(result: Result, light: Light) -> str:
    unscored = result.details.get("unscored_positives", 0)
    if light.is_alarm and unscored > 2 * result.value:
        return (
            f"{percent(unscored)} of the rows with a positive outcome, such as a default, lack a "
            "prediction and were left out"
        )
    lacking = f"{percent(result.value)} of the rows lack an outcome or a prediction"
    if "undated" in result.details:
        lacking = f"{percent(result.value)} of the rows lack a date, an outcome or a prediction"
    if refused := result.details.get("refused_without_outcome"):
        rest = f", and another {lacking}" if result.value else ""
        return (
            f"{percent(refused)} of the applicants were refused and have no outcome, so the model "
            f"is judged on the others{rest}"
        )
    if not result.value:
        return "every row has an outcome and a prediction"
    return f"{lacking}, and were left out"


def _worst_feature(result: Result) -> str:
    return list_some([str(name) for name in worst_first(proven_rows(result))["feature"]])


def _unusual(result: Result, light: Light) -> str:
    if not light.is_alarm:
        return ""
    return (
        f"up to {percent(result.value)} of the rows of {_worst_feature(result)} have values that "
        "the reference makes implausible, which points to a changed code or a broken feed"
    )


def _overlap(result: Result, light: Light) -> str:
    if not light.is_alarm:
        return ""
    shared, twice = (result.details.get(name) or 0 for name in ("shared_share", "duplicate_share"))
    if shared >= twice:
        return (
            f"about {percent(shared)} of the rows are also in the reference, so the test is not "
            "independent"
        )
    return f"about {percent(twice)} of the rows repeat another row"


def _leakage(result: Result, light: Light) -> str:
    if not light.is_alarm:
        return ""
    return (
        f"{_worst_feature(result)} nearly gives the outcome away, so it may be known only "
        "afterwards"
    )


def too_good(report: Report, terms: Terms) -> Iterator[str]:
    """Find signs that the prediction or the grade was made with knowledge of the outcome."""
    gini, grades = (report.get(name) if name in terms.as_proven else None for name in GINIS)
    if gini and gini.value >= 0.999 and gini.details["defaults"] >= TOO_MANY_TO_BE_PERFECT:
        yield "the prediction separates the outcomes perfectly, so it may be known only afterwards"
    elif grades and "default_rate" in (table := grades.table):
        full = table[(table["default_rate"] > 0.999) & (table["n"] >= TOO_MANY_TO_BE_PERFECT)]
        for grade in full["grade"][:1]:
            yield (
                f"every row of grade {grade} defaulted, which flatters the ranking, so leave those "
                "rows out if they were already in default"
            )


def _immature(report: Report) -> str:
    excluded = report.get("excluded_rows")
    if not (since := excluded and excluded.details.get("immature_from")):
        return ""
    return (
        f"outcomes from {since} on look immature, as if their window were still open, so pass "
        "horizon= and as_of= to leave them out"
    )


def _not_compared(report: Report) -> str:
    overlap = report.get("sample_overlap")
    return str(overlap.details.get("not_compared", "")) if overlap else ""


RULE = {
    "sample_overlap": Counts("data", _overlap),
    "leakage": Counts("data", _leakage),
    "unusual_values": Counts("data", _unusual),
    "excluded_rows": Counts("data", _excluded, is_main=True),
}
NOTES = [Note("data", _not_compared), Note("data", _immature), Note("calibration", _immature)]
