"""Are groups treated alike?"""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from skvalid.checks.fairness.adverse_impact import default_control, highest_clause
from skvalid.checks.fairness.group_gaps import MEASURES, ZERO_IF_RIGHT
from skvalid.checks.fairness.groups import MOST_ROWS, in_words
from skvalid.core.counting import (
    COUNTS,
    GREEN,
    NOTES,
    RED,
    YELLOW,
    Counts,
    Terms,
    alarming_rows,
    between,
    rough,
    signed,
    worst_first,
)
from skvalid.results import Light, Report, Result
from skvalid.results.formatting import PERCENT, format_apart, list_some, percent

# The share of rows that may lack a prediction before the answer says so.
_MOST_LEFT_OUT = 0.05


def _named(result: Result, level: Any) -> str:
    return in_words(result.details["attribute"], level)


def _control(result: Result, default: str) -> str:
    why = f" ({default}, taken as the control)" if result.details["control_is_default"] else ""
    return _named(result, result.details["control"]) + why


def _rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.to_dict("records")


def _approvals(result: Result, light: Light, terms: Terms) -> str:
    rows = _rows((alarming_rows(result) if light.is_alarm else result.table).sort_values("value"))
    row, others = rows[0], [_named(result, other["group"]) for other in rows[1:]]
    own, base = (percent(row[name]) for name in ("approval_rate", "control_rate"))
    figures = (
        f"the approval rate is {own} for {_named(result, row['group'])} against {base} for "
        f"{_control(result, default_control(result.details))}, a ratio of "
        f"{format_apart(row['value'], result.thresholds, PERCENT)}"
    )
    if light.is_alarm:
        return figures + (f", and it is also too low for {list_some(others)}" if others else "")
    if result.conclusive:
        return f"no group is approved much less often than the control: {figures}"
    # Rows that were not judged make a result inconclusive, however narrow its interval is.
    if result.interval is None or (result.thresholds and result.interval[0] > result.thresholds[0]):
        return figures
    return figures + between(result.interval, signed, "lowest ratio" if others else "ratio")


def _gap(result: Result, row: Mapping[str, Any]) -> str:
    name, control = _named(result, row["group"]), _control(result, "the largest group")
    own, base = row["of_group"], row["of_control"]
    if row["measure"] == "calibration":
        # The sentence is about whichever of the two is further from the expected number.
        if abs(base - 1) > abs(own - 1):
            name, control, own, base = control, name, base, own
        return (
            f"the model {'understates' if own > base else 'overstates'} the risk of {name} "
            f"compared with {control}: their defaults are {own:.2f} and {base:.2f} times the "
            "expected number"
        )
    if row["measure"] == "bias":
        return (
            f"the predictions for {name} are too {'low' if row['value'] > 0 else 'high'} compared "
            f"with {control}: their mean errors are {signed(own)} and {signed(base)} of the "
            "prediction"
        )
    return (
        f"the model ranks {name} {'better' if row['value'] > 0 else 'worse'} than {control}, by "
        f"{abs(100 * row['value']):.0f} points of Gini beyond what the spread of their PDs explains"
    )


def _faults(result: Result) -> pd.DataFrame:
    """Give the proven gaps that a right model would not have."""
    rows = alarming_rows(result)
    return worst_first(rows[rows["measure"].isin(ZERO_IF_RIGHT)])


def _gaps(result: Result, light: Light, terms: Terms) -> str:
    if light.is_alarm:
        first, *rest = _rows(_faults(result))
        others = [f"{row['measure']} for {_named(result, row['group'])}" for row in rest]
        also = f", and there is also a gap in {list_some(others)}" if others else ""
        return _gap(result, first) + also
    measure, control = result.details["worst_measure"], _control(result, "the largest group")
    if measure not in ZERO_IF_RIGHT:
        return ""
    if result.conclusive and result.light == GREEN:
        what = "bias" if measure == "bias" else "calibration or ranking"
        return f"no group differs much from {control} in {what}"
    where = f"{MEASURES[measure][0]} for {_named(result, result.details['worst_group'])}"
    span = f" (from {' to '.join(map(signed, result.interval))})" if result.interval else ""
    return (
        f"the largest gap from {control}, in {where}, is {signed(result.value)}{span}, and this "
        "sample cannot settle whether any gap passes the limit"
    )


def _if_a_group_is_harmed(result: Result, terms: Terms) -> Light:
    if result.details["worst_measure"] not in ZERO_IF_RIGHT:
        return GREEN
    rows = _faults(result)
    levels = rows[rows["measure"] != "ranking"]
    # A control that we chose may be the protected group, which a gap in another's favour harms.
    both_sides = terms.two_sided or result.details["control_is_default"]
    harmed = (levels["alarm"] == RED) & ((levels["value"] < 0) | both_sides)
    return RED if harmed.any() or rows.empty else YELLOW


def _too_small(report: Report) -> str:
    if any(
        set(report[name].not_judged) - {MOST_ROWS}
        for name in ("adverse_impact", "group_gaps")
        if name in report
    ):
        return "a small group needs more rows, or can be merged with another"
    return ""


def _not_compared(report: Report) -> str:
    if "group_gaps" not in report or "adverse_impact" in report:
        return ""
    params = report["group_gaps"].params
    if params["target_holds"] == "amounts" or params["cutoff"] is not None:
        return ""
    return "approval rates were not compared, which needs a cut-off; pass cutoff="


def _error_rates(report: Report) -> str:
    """Name the clearest gap in the share of good applicants who are refused, if it is large."""
    result = report.get("group_gaps")
    if result is None or "measure" not in (table := result.table):
        return ""
    rows = table[table["measure"].eq("false_positive_rate") & table["low"].ge(0.1)]
    if rows.empty or ("light" in rows and rows["light"].notna().any()):
        return ""
    row = _rows(worst_first(rows))[0]
    return (
        f"the false positive rate is {rough(row['of_group'])} for {_named(result, row['group'])} "
        f"against {rough(row['of_control'])} for {_named(result, result.details['control'])}, "
        "which does not count, since a right model can have such a gap"
    )


def _refused(report: Report) -> str:
    result = report.get("adverse_impact")
    if result is None or "refused" not in result.details:
        return ""
    return f"{result.details['refused']} counts as a refusal"


def _highest(report: Report) -> str:
    details = report["adverse_impact"].details if "adverse_impact" in report else {}
    return highest_clause(details, details.get("attribute", ""))


def _left_out(report: Report) -> str:
    details = (report[name].details for name in ("adverse_impact", "group_gaps") if name in report)
    ungrouped = max((one.get("share_without_group", 0.0) for one in details), default=0.0)
    result = report.get("adverse_impact")
    if result is not None and result.n_dropped > _MOST_LEFT_OUT * (
        result.n_rows + result.n_dropped
    ):
        share = result.n_dropped / (result.n_rows + result.n_dropped)
        return f"{rough(share)} of the rows lack a group or a prediction, and were not compared"
    return (
        f"{rough(ungrouped)} of the rows lack a group, and were not compared" if ungrouped else ""
    )


_MILDER = "only a group's overstated risk counts in full, and error rates do not count"


def _lacks_rows(result: Result, terms: Terms) -> bool:
    """Tell whether a group is unjudged, or far past the limit on too little evidence."""
    is_far = result.light == RED and result.alarm == GREEN
    is_far &= result.details.get("worst_measure", "calibration") in ZERO_IF_RIGHT
    return math.isnan(result.value) or bool(result.not_judged) or is_far


def _alone_and_lacks_rows(result: Result, terms: Terms) -> bool:
    return "adverse_impact" not in terms.report and _lacks_rows(result, terms)


COUNTS |= {
    "adverse_impact": Counts(
        "fairness", _approvals, is_main=True, is_open=_lacks_rows, in_segments=True
    ),
    "group_gaps": Counts(
        "fairness", _gaps, _if_a_group_is_harmed, _MILDER, is_open=_alone_and_lacks_rows
    ),
}
NOTES += [
    ("fairness", words)
    for words in (_highest, _too_small, _not_compared, _error_rates, _left_out, _refused)
]
