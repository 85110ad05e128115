"""What do the scorecard and its cut-off decide?"""

import math

from skvalid.core.counting import (
    COUNTS,
    NOTES,
    RED,
    YELLOW,
    Counts,
    Terms,
    alarming_rows,
    signed,
    worst_first,
)
from skvalid.results import Light, Report, Result
from skvalid.results.formatting import as_clause, list_some, percent


def _coefficients(result: Result, light: Light, terms: Terms) -> str:
    if share := result.details.get("not_reproduced"):
        return f"the coefficients do not give the predictions of {percent(share)} of the rows"
    if not light.is_alarm:
        return "a refit proves no large change in the coefficients"
    turned, unexpected = result.details["reversed"], result.details["against_signs"]
    names = map(str, worst_first(alarming_rows(result))["feature"])
    found = {
        "a refit reverses the sign of {}": turned,
        "the model has an unexpected sign for {}": unexpected,
        "a refit gives another weight to {}": [n for n in names if n not in turned + unexpected],
    }
    return ", and ".join(words.format(list_some(terms)) for words, terms in found.items() if terms)


def _red_if_another_model(result: Result, terms: Terms) -> Light:
    return RED if result.details.get("not_reproduced") else YELLOW


def _measured(report: Report, name: str) -> Result | None:
    result = report.get(name)
    return result if result is not None and not math.isnan(result.value) else None


def _cutoff(report: Report) -> str:
    if (result := _measured(report, "cutoff_table")) is None:
        unjudged = report.get("cutoff_table")
        return as_clause(unjudged.message.partition("; ")[0]) if unjudged else ""
    approved, rate = percent(result.details["approval_rate"]), percent(result.value)
    return f"the cut-off approves {approved} of the applicants, with a default rate of {rate}"


def _challenger(report: Report) -> str:
    result = _measured(report, "model_comparison")
    if result is None or result.interval is None:
        return ""
    if result.table["high"].iloc[1] < 0.5:
        return "the challenger ranks backwards, so check its direction"
    if result.interval[0] <= 0 <= result.interval[1]:
        return "this sample cannot tell the challenger's ranking from the model's"
    own, gini = (signed(2 * auc - 1) for auc in result.table["value"])
    clause = (
        f"the challenger ranks {'better' if result.value > 0 else 'worse'}, with a Gini of {gini}"
    )
    whole = report.get("gini")
    if whole and result.n_dropped > whole.n_dropped + 0.01 * whole.n_rows:
        share = percent(1 - (result.n_dropped - whole.n_dropped) / whole.n_rows)
        return f"on the {share} of the rows that both score, {clause} against the model's {own}"
    return clause


def _swap(report: Report) -> str:
    result = _measured(report, "swap_set")
    if result is None or result.details.get("ranks_backwards"):
        return ""
    if not result.details["swapped_share"]:
        return "the challenger would approve the same applicants"
    if result.interval is None or result.interval[0] <= 0 <= result.interval[1]:
        return "at the same approval rate, the challenger shows no clear change in defaults"
    before, after = (percent(result.details[n]) for n in ("default_rate", "challenger_rate"))
    way = "lower" if result.value > 0 else "raise"
    among = " among the rows that both score" if result.n_dropped else ""
    return (
        f"at the same approval rate, the challenger would {way} the default rate{among} "
        f"from {before} to {after}"
    )


COUNTS |= {
    "coefficients": Counts(
        "ranking",
        _coefficients,
        _red_if_another_model,
        "a change in a coefficient counts as yellow at most",
        beyond_limit=True,
    ),
}
NOTES += [("ranking", words) for words in (_cutoff, _challenger, _swap)]
