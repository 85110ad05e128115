"""Does the model do as well as on the reference, and is the population still the same?"""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import pandas as pd

from skvalid.checks.data.answers import broken_features
from skvalid.checks.explanation.answers import cause_of_shift
from skvalid.checks.explanation.drift_impact import from_to
from skvalid.checks.stability.performance import BRIER, GINI, MAE, PRECISION, RMSE
from skvalid.checks.stability.prediction_shift import MEAN
from skvalid.checks.stability.psi_by_period import usual_shifts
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
    in_full,
    milder,
    noted,
    rough,
    signed,
    worst_first,
    worst_of,
)
from skvalid.results import Light, Report, Result, worst_light
from skvalid.results.formatting import format_value, list_some
from skvalid.stats.intervals import ALPHA

_PREDICTION = "prediction"
# From this much on, easier cases hide enough of a worsening to need a word.
_MASKED = 0.05
_FEED = "a broken feed counts as a fault in the data"
_SEASONS = "with dates, a shift counts only beyond those between the reference's own periods"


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
        row = result.table.iloc[0]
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


def _has_moved(terms: Terms) -> bool:
    """Tell whether the population is another, in which any one feature has another link."""
    shifts = terms.report.get("feature_psi")
    if shifts is None or "feature" not in shifts.table:
        return False
    return not set(alarming_rows(shifts)["feature"]) <= set(broken_features(terms))


def _own_fall(result: Result, terms: Terms) -> Light:
    """Let a feature's faded link confirm a fall that could otherwise be chance."""
    is_confirmed = "faded_link" in result.details and result.light != GREEN
    is_confirmed = is_confirmed and not _has_moved(terms)
    explained, output = result.details.get("explained"), terms.report.get("psi")
    # Amounts may all have grown through an input that is not listed, as with prices.
    is_steady = explained in (MAE, RMSE) and output and (output.p_value or 0) > ALPHA
    if (explained == GINI or is_steady) and (shifts := terms.report.get("feature_psi")):
        # Features that are as they were leave no other population to explain the fall.
        chances = shifts.table.get("p_value")
        is_confirmed |= chances is not None and bool((chances > ALPHA / len(chances)).all())
    return worst_light([result.alarm, YELLOW if is_confirmed else GREEN]) or GREEN


def _explained(result: Result, terms: Terms) -> Light:
    """Let a fall that is the population's count as a shift, unless it is the model's as well."""
    is_shift = "explained" in result.details and _own_fall(result, terms) == GREEN
    is_shift &= terms.training is None
    return YELLOW if is_shift else GREEN


def _explained_fall(result: Result, light: Light, terms: Terms) -> str:
    if not light.is_alarm:
        return ""
    row = result.table.set_index("measure", drop=False).loc[result.details["explained"]]
    broken = list_some(broken_features(terms))
    cause = "the new predictions imply" if _ranks(result, terms) else "harder cases may explain"
    if (
        excluded := terms.report.get("excluded_rows")
    ) and "refused_without_outcome" in excluded.details:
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


def _is_unusual(low: float, name: Hashable, terms: Terms) -> bool:
    usual = usual_shifts(terms.report).get(name, 0.0)
    return not usual or low > 2 * usual


def _output_at_most(result: Result, terms: Terms) -> Light:
    is_unusual = _is_unusual(result.interval[0] if result.interval else 0.0, _PREDICTION, terms)
    return beside_training(result, terms) if is_unusual else GREEN


def _psi(value: float) -> str:
    return f"a stability index (PSI) of {format_value(value, digits=2)}, where under 0.1 is stable"


def _output(result: Result, light: Light, terms: Terms) -> str:
    what = "the grades have" if result.name == "grade_psi" else "the model's output has"
    if light.is_alarm:
        cause = "" if _is_alarm(terms, "prediction_shift") else _cause(terms)
        return f"{what} moved, with {_psi(result.value)}\n{cause}"
    shown = f"(PSI {format_value(result.value, digits=2)})"
    if result.alarm != GREEN and terms.training == "known":
        return f"the model's output differs from that on its training rows {shown}"
    if result.alarm != GREEN:
        return f"{what} moved no more than between the reference's own periods {shown}"
    shift = terms.report.get("prediction_shift")
    if shift and len(rows := alarming_rows(shift)):
        # PSI hardly sees a rare label or a tail.
        moved = _shifted(worst_first(rows).iloc[0], shift)
        return f"most of the model's output is as it was {shown}, though {moved}"
    return f"{what} not moved {shown}" if result.light == GREEN else f"{what} not clearly moved"


def _is_alarm(terms: Terms, name: str) -> bool:
    result = terms.report.get(name)
    return bool(result and len(_shifts(result, terms)))


def _cause(terms: Terms) -> str:
    return cause_of_shift(terms, broken_features(terms))


def _shifted_features(result: Result, terms: Terms) -> pd.DataFrame:
    rows, broken = worst_first(alarming_rows(result)), broken_features(terms)
    pairs = zip(rows["feature"], rows["low"], strict=True) if len(rows) else ()
    return rows[[name not in broken and _is_unusual(low, name, terms) for name, low in pairs]]


def _features(result: Result, light: Light, terms: Terms) -> str:
    if light.is_alarm:
        rows = _shifted_features(result, terms)
        names = list(map(str, rows["feature"]))
        size = _psi(rows["value"].iloc[0]).replace(" of ", " of up to " if names[1:] else " of ")
        return f"the population has moved in {list_some(names, 5)}, with {size}"
    count = len(result.table) - len(result.not_judged)
    few = {1: "the feature has not", 2: "neither feature has"}
    which = few.get(count, f"none of the {count} features has")
    if broken_features(terms):
        return "no feature has clearly moved, apart from the faults in the data"
    if result.alarm == GREEN:
        return f"{which} {'moved' if result.light == GREEN else 'clearly moved'}"
    return f"{which} moved more than between the reference's own periods"


def _shifts(result: Result, terms: Terms) -> pd.DataFrame:
    """Give the rows of ``PredictionShift`` that count. Training rows have more extreme scores."""
    rows = alarming_rows(result)
    if rows.empty:
        return rows
    least = rows[["low", "high"]].abs().min(axis=1)
    # The usual shift of a share is a factor, the same for a fall as for a rise.
    least = least.where((rows["measure"] == MEAN) | (rows["value"] > 0), least / (1 - least))
    rows = rows[~(least <= 2 * rows["usual"])] if "usual" in rows else rows

    def most(name: str, change: float) -> Light:
        # The tail stands in for outcomes, which judge it better where there are any.
        if name != MEAN and terms.judges_model:
            return GREEN
        return RED if name == MEAN or change > 0 else beside_training(result, terms)

    cells = zip(rows["measure"], rows["value"], rows["alarm"], strict=True)
    lights = [milder(Light(light), most(name, change)) for name, change, light in cells]
    rows = rows.assign(alarm=pd.Series(lights, rows.index, dtype=object))
    return rows[rows["alarm"] != GREEN]


def _shift(result: Result, light: Light, terms: Terms) -> str:
    if not light.is_alarm:
        return ""
    rows = _shifts(result, terms)
    row = rows[rows["alarm"] == worst_light(rows["alarm"])].iloc[0]
    return f"{_shifted(row, result)}\n{_cause(terms)}"


def _shifted(row: Any, result: Result) -> str:
    is_share = row["measure"] != MEAN or result.details["is_share"]
    return (
        f"the {row['measure']} went {from_to(row['reference'], row['current'], is_share=is_share)}"
    )


def _unusual_periods(result: Result, terms: Terms) -> pd.DataFrame:
    """Give the alarms of ``PSIByPeriod`` that are far past any period of the reference."""
    rows = alarming_rows(result)
    rows = rows[~(rows["low"] <= 2 * rows["reference"])] if "reference" in rows else rows
    left_out = [*broken_features(terms), *([_PREDICTION] if terms.training == "known" else [])]
    # One period is the whole sample, which is judged elsewhere.
    return rows[~rows["feature"].isin(left_out) & (result.table["period"].nunique() > 1)]


def _periods(result: Result, light: Light, terms: Terms) -> str:
    if not light.is_alarm:
        return ""
    rows = _unusual_periods(result, terms)
    row = worst_first(rows[rows["period"] == rows["period"].iloc[-1]]).iloc[0]
    what = "the model's output" if row["feature"] == _PREDICTION else row["feature"]
    # A shift that the whole sample shows as strongly is said there.
    whole = terms.report.get("psi" if row["feature"] == _PREDICTION else "feature_psi")
    if whole and whole.alarm != GREEN:
        own = alarming_rows(whole) if whole.key == "feature_psi" else None
        sizes = [whole.value] if own is None else own["value"][own["feature"] == row["feature"]]
        if any(
            row["value"] < 1.5 * size and _is_unusual(size, row["feature"], terms) for size in sizes
        ):
            return ""
    size = format_value(row["value"], digits=2)
    return f"in {row['period']}, {what} differed from the reference with a PSI of {size}"


def _no_features(report: Report) -> str:
    return "no feature was compared" if "feature_psi" not in report and "psi" in report else ""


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
_FROZEN = noted(
    "data", "frozen", lambda *_: "the model gives every row the same prediction", alarm=in_full
)
_OUTPUT = Counts("stability", _output, _output_at_most, f"{_SEASONS}, and not beside training rows")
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
    "psi": replace(_OUTPUT, is_main=True, in_segments=True),
    "grade_psi": replace(
        _OUTPUT, is_main=True, applies=lambda result, terms: "psi" not in terms.report
    ),
    "feature_psi": Counts(
        "stability",
        _features,
        worst_of(_shifted_features),
        f"{_SEASONS}, and {_FEED}",
        is_main=True,
    ),
    "prediction_shift": Counts(
        "stability",
        _shift,
        worst_of(_shifts),
        f"a share of the rows counts only without outcomes, and {_SEASONS}",
        also=_FROZEN,
    ),
    "psi_by_period": Counts(
        "stability",
        _periods,
        worst_of(_unusual_periods, YELLOW),
        f"{_SEASONS}, {_FEED}, and one period is yellow at most",
    ),
}
# The preset's own check has this name where the user has added one with a metric.
COUNTS["overall_performance_change"] = COUNTS["performance_change"]
NOTES += [("stability", _no_features)]
