"""Does the model beat chance?"""

import math
from dataclasses import replace

from skvalid.checks.calibration.answers import may_lack_its_tail
from skvalid.core.counting import (
    COUNTS,
    GREEN,
    GREY,
    NOTES,
    RED,
    TRAINING_ROWS,
    YELLOW,
    Counts,
    Terms,
    beside_training,
    between,
    doubt_about,
    noted,
    rough,
    signed,
)
from skvalid.results import Light, Report, Result
from skvalid.results.formatting import PERCENT, format_apart, format_value

# For two classes, the share of the positives that are caught less that of the negatives.
_LEAST_INFORMEDNESS = 0.3
_LEAST_AUC, _SLIGHTLY_WORSE = 0.6, -0.1
# The least Gini for each way to rank.
_RANKS = {0.6: "well", 0.4: "fairly well", 0.2: "modestly", 0.1: "weakly", -1.0: "hardly at all"}


def _may_be_chance(result: Result, terms: Terms) -> bool:
    """Tell whether the outcomes, with those of a held-out reference, leave chance possible."""
    if math.isnan(result.value) or result.interval is None:
        return True
    if (auc := terms.report.get("multiclass_auc")) and auc.interval and auc.interval[0] > 0.5:
        return False
    change = terms.report.get("performance_change")
    is_pooled = bool(change and change.details.get("beats_chance")) and terms.training is None
    return not (result.interval[0] > 0 or is_pooled)


def _gini(result: Result, light: Light, terms: Terms) -> str:
    who, ending = ("the grades", "") if result.key == "grade_gini" else ("the model", "s")
    figure = f"a Gini of {signed(result.value)}"
    if light == GREY or result.interval is None:
        doubt, whose = between(result.interval), "its" if ending else "their"
        figure = f"{whose} Gini is {signed(result.value)}"
        return f"it is not shown that {who} beat{ending} chance: {figure}{doubt}"
    how = next(words for least, words in _RANKS.items() if result.value >= least)
    if result.interval[1] < 0:
        how = "backwards"
    roles = "higher_is_safer= and pos_label=" if ending else "grade_order="
    advice = f"; check {roles}" if how == "backwards" else ""
    scale = "where 0% is chance and 100% is perfect"
    return f"{who} rank{ending} {how}, with {figure}, {scale}{advice}"


def _is_alone(result: Result, terms: Terms) -> bool:
    return "gini" not in terms.report


def _grades_beside(result: Result, light: Light, terms: Terms) -> str:
    return _gini(result, light, terms) if light.is_alarm else ""


def _unless_the_model_is_as_weak(result: Result, terms: Terms) -> Light:
    return YELLOW if terms.report["gini"].alarm == GREEN else GREEN


def _loss_order(result: Result, light: Light, terms: Terms) -> str:
    how = "only weakly" if light.is_alarm else "in the right direction"
    how = "backwards" if result.interval and result.interval[1] < 0.5 else how
    figure = f"{result.value:.2f} on a scale from 0.5 (chance) to 1 (perfect)"
    if doubt := doubt_about(result, light, "{:.2f}".format):
        return f"the estimates' ordering of the losses scores {figure}{doubt}"
    return f"the estimates order the losses {how}, scoring {figure}"


def _skill(result: Result, light: Light, terms: Terms) -> str:
    details, is_worse = result.details, result.interval is not None and result.interval[1] < 0
    naive = "guessing" if details["kind"] == "classes" else "always predicting the average"
    naive = "always giving the overall rate" if details["kind"] == "probabilities" else naive
    losses = {"classes": "errors", "counts": "deviance", "probabilities": "Brier score"}
    loss = losses.get(details["kind"], "squared error")
    size = f"it removes {rough(result.value)} of the {loss}"
    if result.value < 0:
        size = f"it adds {rough(result.value)} to the {loss}"
    if result.value <= -1:
        size = f"it has {format_value(1 - result.value, digits=2)} times the {loss}"
    if light == GREY or (light == GREEN and result.value <= 0):
        return f"this sample does not show that the model beats {naive}: {size}"
    how = "worse" if is_worse else "no better" if result.value <= 0 else "little better"
    how = how if light.is_alarm else "better"
    if details["kind"] != "classes":
        return f"the model is {how} than {naive}: {size}"
    right, rule = 1 - details["error"], details["largest_class"]
    if right <= rule and not light.is_alarm:
        return (
            f"the model is {'less' if right < rule else 'no more'} accurate than always choosing "
            f"the largest class, at {format_apart(right, (rule,), PERCENT)} against "
            f"{format_apart(rule, (right,), PERCENT)}\nit still tells the classes apart, getting "
            f"{rough(details['balanced_accuracy'])} of each right on average"
        )
    return (
        f"the model is {how} than guessing: it is right for {rough(right)} of the rows, where "
        f"guessing gets {rough(1 - details['naive_error'])}"
    )


def _skill_at_most(result: Result, terms: Terms) -> Light:
    if result.value > _SLIGHTLY_WORSE and may_lack_its_tail(terms.report.get("relative_bias")):
        return YELLOW
    bias = terms.report.get("relative_bias")
    if result.details["kind"] == "amounts" and bias and bias.value < 0 and not terms.two_sided:
        # A margin of conservatism adds its square to the error, and is judged as calibration.
        margin = bias.details["mean_prediction"] - bias.details["mean_target"]
        if result.details["error"] - margin**2 < result.details["naive_error"]:
            return YELLOW
    # Probabilities can tell classes apart even if one class is nearly always the likeliest.
    if (auc := terms.report.get("multiclass_auc")) and auc.interval and auc.interval[0] > 0.5:
        return GREEN if auc.value >= _LEAST_AUC else YELLOW
    # Kappa is low for a good model whose cut-off is set to catch most of a rare class.
    if "balanced_accuracy" not in result.details or not result.interval or result.interval[0] <= 0:
        return RED
    chance = 1 / result.details["n_classes"]
    informed = (result.details["balanced_accuracy"] - chance) / (1 - chance)
    return GREEN if informed >= _LEAST_INFORMEDNESS else RED


def _mixed_up(result: Result, light: Light, terms: Terms) -> str:
    found, right = result.details["mixed_up"], 1 - result.details["error"]
    return (
        f"the labels look swapped or renamed: the model says {found['predicted_as']} for the class "
        f"{found['class']}\nwith its labels matched to the classes, it would be right for "
        f"{rough(right + found['gain'])} of the rows instead of {rough(right)}"
    )


def _expected_fall(result: Result, light: Light, terms: Terms) -> str:
    if not light.is_alarm:
        return ""
    before = result.value - result.details["change"]
    return (
        f"the shift of the scores is expected to lower Gini from {signed(before)} to "
        f"{signed(result.value)}"
    )


def _training_rows(report: Report) -> str:
    if "estimated_gini" not in report or "training_slope" not in report["estimated_gini"].details:
        return ""
    return "the reference looks like the model's training rows, on which its output is not typical"


def _previous_value(report: Report) -> str:
    if (result := report.get("mase")) is None or math.isnan(result.value):
        return ""
    times = format_value(result.value, digits=2)
    return f"its mean absolute error is {times} times that of repeating the previous value"


def _probabilities_of_classes(report: Report) -> str:
    if "skill" in report and "instead_of_probabilities" in report["skill"].details:
        return "its classes were judged, since its probabilities do not clearly beat a constant"
    if "multiclass_auc" not in report or "calibration_by_class" not in report.default_limits:
        return ""
    return "the level of the probabilities does not count here, and calibration_by_class shows it"


_FLOOR = Counts(
    "ranking", _gini, is_main=True, is_floor=True, is_open=_may_be_chance, in_segments=True
)
COUNTS |= {
    "gini": _FLOOR,
    "grade_gini": replace(
        _FLOOR,
        applies=_is_alone,
        also=Counts(
            "ranking",
            _grades_beside,
            _unless_the_model_is_as_weak,
            "beside a prediction, the grades count as yellow at most",
            applies=lambda result, terms: not _is_alone(result, terms),
        ),
    ),
    "generalized_auc": Counts("ranking", _loss_order),
    "skill": replace(
        _FLOOR,
        question="accuracy",
        words=_skill,
        at_most=_skill_at_most,
        because="the model still tells the classes apart, or a heavy tail or a prudent margin may "
        "hide its skill",
        also=noted("accuracy", "mixed_up", _mixed_up),
    ),
    # An estimate without outcomes is no ground for a green ranking, so it is a shift.
    "estimated_gini": Counts("stability", _expected_fall, beside_training, TRAINING_ROWS),
}
NOTES += [
    ("stability", _training_rows),
    ("accuracy", _previous_value),
    ("accuracy", _probabilities_of_classes),
]
