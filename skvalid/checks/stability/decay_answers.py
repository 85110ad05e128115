"""Does the model do as well as on the reference?"""

from dataclasses import replace
from typing import Any

import pandas as pd

from skvalid.checks.data.answers import broken_features
from skvalid.checks.explanation.drift_impact import from_to
from skvalid.checks.stability.performance import BRIER, GINI, MAE, PRECISION, RMSE
from skvalid.core.counting import (
    COUNTS,
    GREEN,
    NOTES,
    RED,
    TRAINING_ROWS,
    YELLOW,
    Counts,
    Terms,
    alarming_rows,
    beside_training,
    note_of,
    noted,
    rough,
    rows_of,
    signed,
    worst_of,
)
from skvalid.results import Light, Result, worst_light
from skvalid.results.formatting import list_some
from skvalid.stats.intervals import ALPHA

# From this much on, easier cases hide enough of a worsening to need a word.
_MASKED = 0.05


def _gini_moved(before: float, now: float) -> str:
    was, has = signed(before), signed(now)
    return f"Gini stayed at about {has}" if was == has else f"Gini went from {was} to {has}"


def measure_moved(row: Any, bound: str = "") -> str:
    """Give a measure of ``PerformanceChange`` in both samples. ``bound`` qualifies a loss."""
    name, sides = row["measure"], [row["reference"], row["current"]]
    if name == BRIER:
        was, has = (signed(1 - min(side, 1)) for side in sides)
        return (
            f"the share of the outcomes' variance that the model explains went from {was} to {has}"
        )
    if name == GINI:
        return _gini_moved(*sides)
    moved = f"the {name} went {from_to(*sides, is_share='rate' in name or name == PRECISION)}"
    if name in (MAE, RMSE) and row["value"] > max(row["plain"], 0) + _MASKED:
        bound += f", which is {rough(row['value'])} too high for these easier cases"
    return moved + bound


def _performance(result: Result, light: Light, terms: Terms) -> str:
    if result.alarm == GREEN or not len(rows := alarming_rows(result)):
        row = rows_of(result)[0]
        if light.is_alarm and "faded_link" in result.details:
            return f"{result.details['faded_link']}\nsince the reference, {measure_moved(row)}"
        if light.is_alarm:
            return (
                f"since the reference, {measure_moved(row)}, though no feature has moved\nthat "
                "points to a change in the outcomes, in the scoring step or in an unlisted input"
            )
        if terms.training == "known":
            return f"decay was not judged against training rows: {measure_moved(row)}"
        if _explained(result, terms).is_alarm:
            return ""
        is_unsure = result.light != GREEN and not (result.interval and result.interval[0] > 0)
        doubt = ", and the sample is too small to tell that from chance" if is_unsure else ""
        return f"since the reference, {measure_moved(row)}{doubt}"
    found = measure_moved(
        rows.sort_values("alarm", key=lambda one: one != RED, kind="stable").iloc[0]
    )
    if terms.training == "known":
        return (
            f"the model is overfitted: from its training rows to these, {found}\n"
            "decay was not judged, which needs a reference that the model has not seen"
        )
    lines = [f"the model does worse than on the reference: {found}"]
    if terms.training == "suspected":
        lines.append("that is decay, or overfitting if the reference is the training rows")
    return "\n".join([*lines, result.details.get("faded_link", "")])


def _ranks(result: Result, terms: Terms) -> bool:
    return (result.details.get("predicts") or result.params.get("predicts")) == "probabilities"


def _has_refusals(terms: Terms) -> bool:
    excluded = terms.report.get("excluded_rows")
    return bool(excluded and "refused_without_outcome" in excluded.details)


def _has_moved(terms: Terms) -> bool:
    """Tell whether the rows with outcomes are another population, with other links to them."""
    if _has_refusals(terms):
        return True
    shifts = terms.report.get("feature_psi")
    if shifts is None or "feature" not in shifts.table:
        return False
    return not set(alarming_rows(shifts)["feature"]) <= set(broken_features(terms))


def _is_steady(result: Result, terms: Terms) -> bool:
    """Tell whether errors grew while the predicted amounts did not, as they would with prices."""
    output, is_of_amounts = terms.report.get("psi"), result.details.get("explained") in (MAE, RMSE)
    return bool(is_of_amounts and output and (output.p_value or 0) > ALPHA)


def _own_fall(result: Result, terms: Terms) -> Light:
    """Let a feature's faded link confirm a fall that could otherwise be chance."""
    is_confirmed = "faded_link" in result.details and result.light != GREEN
    is_confirmed = is_confirmed and not _has_moved(terms)
    is_testable = result.details.get("explained") == GINI or _is_steady(result, terms)
    if is_testable and not _has_refusals(terms):
        # Features that are as they were leave no other population to explain the fall.
        shifts = terms.report.get("feature_psi")
        chances = shifts.table.get("p_value") if shifts else None
        is_confirmed |= chances is not None and bool((chances > ALPHA / len(chances)).all())
    return worst_light([result.alarm, YELLOW if is_confirmed else GREEN]) or GREEN


def _explained(result: Result, terms: Terms) -> Light:
    """Let a fall that is the population's count as a shift, unless it is the model's as well."""
    is_shift = "explained" in result.details and _own_fall(result, terms) == GREEN
    is_shift &= terms.training is None
    # The same predictions for larger outcomes are a bias, which is counted as that.
    if (bias := terms.report.get("relative_bias")) and bias.alarm in (YELLOW, RED):
        is_shift &= not _is_steady(result, terms)
    return YELLOW if is_shift else GREEN


def _explained_fall(result: Result, light: Light, terms: Terms) -> str:
    if not light.is_alarm:
        return ""
    row = next(row for row in rows_of(result) if row["measure"] == result.details["explained"])
    broken = list_some(broken_features(terms))
    cause = "the new predictions imply" if _ranks(result, terms) else "harder cases may explain"
    if _has_refusals(terms):
        cause = "the refusals may explain, since those rows have no outcome"
    cause = f"the feed of {broken} may explain" if broken else cause
    return f"since the reference, {measure_moved(row)}, which {cause}"


def _gini_change(result: Result, light: Light, terms: Terms) -> str:
    moved = _gini_moved(result.details["reference"], result.details["current"])
    return f"since the reference, {moved}"


def _if_it_fell(result: Result, terms: Terms) -> Light:
    return beside_training(result, terms) if result.details["change"] < 0 else GREEN


def _trend(result: Result, light: Light, terms: Terms) -> str:
    if not light.is_alarm:
        return ""
    first, last = (signed(result.details[end]) for end in ("first", "last"))
    return f"Gini has fallen over the periods, on a fitted line from about {first} to about {last}"


def _falls(result: Result, terms: Terms) -> pd.DataFrame:
    rows = alarming_rows(result)
    return rows[rows["change"] < 0]


def _period_fall(result: Result, light: Light, terms: Terms) -> str:
    if not light.is_alarm:
        return ""
    row = _falls(result, terms).iloc[-1]
    points = round(-100 * row["change"])
    return f"in {row['period']} Gini fell by {points} points, to {signed(row['value'])}"


def _reversed(result: Result, terms: Terms) -> pd.DataFrame:
    """Give the features whose link with the outcome has changed its sign."""
    rows = alarming_rows(result)
    # A reference that is no yardstick has every link the other way.
    if (change := terms.report.get("performance_change")) and change.failed:
        return rows.iloc[:0]
    # A link that has merely faded can cross zero too, so both must be of some size.
    least = result.thresholds[0] / 2 if result.thresholds else 0
    sizes = rows[["reference", "current"]].abs().min(axis=1)
    is_past = rows["conclusive"].astype(bool) & (sizes >= least)
    return rows[(rows["reference"] * rows["current"] < 0) & is_past]


def _reversal(result: Result, light: Light, terms: Terms) -> str:
    if not light.is_alarm:
        return ""
    names = list_some(_reversed(result, terms)["feature"])
    doubt = ", which the new population may explain" if _has_moved(terms) else ""
    return (
        f"the link between the outcome and {names} runs the other way than in the reference{doubt}"
    )


_CHANGE = Counts(
    "ranking",
    _performance,
    beside_training,
    TRAINING_ROWS,
    alarm=_own_fall,
    is_main=True,
    in_segments=True,
)
_EXPLAINED = Counts(
    "stability",
    _explained_fall,
    alarm=_explained,
    applies=lambda result, terms: _explained(result, terms).is_alarm,
)
_IN_A_BIN = noted(
    "accuracy",
    "weakened_bin",
    applies=lambda result, terms: (
        "weakened_bin" in result.details and terms.training != "known" and not _has_moved(terms)
    ),
)
_NEW_CLASS = noted("accuracy", "new_class", also=_IN_A_BIN)
COUNTS |= {
    "performance_change": replace(
        _CHANGE,
        applies=_ranks,
        also=replace(
            _CHANGE,
            question="accuracy",
            applies=lambda result, terms: not _ranks(result, terms),
            also=replace(_EXPLAINED, also=_NEW_CLASS),
        ),
    ),
    # It stands in where a suite was stored without the check above.
    "gini_difference": Counts(
        "ranking",
        _gini_change,
        _if_it_fell,
        "a rise is no fault",
        applies=lambda result, terms: (
            "performance_change" not in terms.topics or result.name not in terms.ours
        ),
    ),
    "gini_trend": Counts("ranking", _trend),
    "gini_by_period": Counts(
        "ranking", _period_fall, worst_of(_falls, YELLOW), "only a fall counts, as yellow at most"
    ),
    "feature_gini_difference": Counts(
        "ranking",
        _reversal,
        worst_of(_reversed, YELLOW),
        "only a reversed link counts, as yellow at most",
    ),
}
# The preset's own check has this name where the user has added one with a metric.
COUNTS["overall_performance_change"] = COUNTS["performance_change"]
NOTES += [("accuracy", note_of("performance_change", "outliers"))]
