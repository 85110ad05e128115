"""Are the predictions at the right level?"""

import math

from skvalid.results import Light, Result, worst_light
from skvalid.results.formatting import format_value
from skvalid.stats.disclosure import TOO_FEW
from skvalid.suite.rules.counts import (
    GREEN,
    ONLY_A_WARNING,
    PRUDENT,
    RED,
    YELLOW,
    Counts,
    Terms,
    as_a_warning,
    by_side,
    in_rows,
    milder,
)
from skvalid.suite.rules.phrases import (
    doubt_about,
    percent,
    proven_rows,
    signed,
    understating,
    worst_first,
)


def _more_or_fewer(excess: float) -> str:
    if excess >= 1:
        return (
            f"{format_value(1 + excess, digits=2)} times as many" if excess < math.inf else "more"
        )
    return f"{percent(excess)} {'more' if excess > 0 else 'fewer'}"


def _against_expected(observed: float, expected: float, result: Result) -> str:
    """Give the two counts or, since sums of sampling weights are no counts, only their ratio."""
    excess = observed / expected - 1 if expected else math.inf
    size = _more_or_fewer(excess) if observed and abs(excess) >= 0.01 else ""
    if "default_weight" in result.details:
        rate = f"{format_value(1 + excess, digits=2)} times the expected one"
        return f"the weighted default rate was {rate}" if observed else "there was no default"
    few: dict[float, str] = {0: "was no default", 1: "was one default"}
    count = few.get(round(observed, 9), f"were {format_value(observed)} defaults")
    counts = f"there {count} where {format_value(expected)} were expected"
    return f"{counts}, which is {size}" if size and result.key == "observed_to_expected" else counts


def _basis(result: Result) -> str:
    """Open a clause that holds by count alone, where a figure by exposure stands beside it."""
    return "by count " if "by_exposure" in result.details else ""


def _defaults(result: Result, light: Light) -> str:
    return _basis(result) + _defaults_by_count(result, light)


def _defaults_by_count(result: Result, light: Light) -> str:
    counts = _against_expected(result.details["observed"], result.details["expected"], result)
    if light.is_alarm:
        return f"the model {'understates' if result.value > 0 else 'overstates'} the risk: {counts}"
    if result.light == Light.GREEN:
        return f"the predicted risk is at the right level: {counts}"
    return counts + (
        doubt_about(result, light, lambda end: f"{round(100 * end):+d}%", "excess of defaults")
        or ", but so few cannot show that the PD is too high"
    )


def _defaults_by_side(result: Result, terms: Terms) -> Light:
    return by_side(result.value, in_rows(result.details["expected"], result), terms)


def _grades(result: Result, light: Light) -> str:
    if not light.is_alarm:
        return ""
    rows, key = proven_rows(result), result.keys[0]
    understated = understating(rows)
    row = worst_first(understated if len(understated) else rows).iloc[0]
    where = {"grade": "grade ", "band": "the band of PDs "}.get(key, "") + str(row[key])
    alike = understated if len(understated) and key == "period" else rows
    also = f", one of {len(alike)} that are clearly off," if len(alike) > 1 else ""
    if math.isnan(row["expected"]):
        return f"in {where}, which has {TOO_FEW}, there were far more defaults than predicted"
    return f"in {where}{also} {_against_expected(row['defaults'], row['expected'], result)}"


def _grades_by_side(result: Result, terms: Terms) -> Light:
    rows = proven_rows(result)[["value", "low", "high", "expected"]].itertuples(index=False)
    red = result.thresholds[1] if result.thresholds else math.inf
    lights = (
        milder(
            YELLOW if math.isnan(value) else by_side(value, in_rows(expected, result), terms),
            RED if low >= red or high <= -red else YELLOW,
        )
        for value, low, high, expected in rows
    )
    return worst_light(lights) or GREEN


def _if_a_period_understates(result: Result, terms: Terms) -> Light:
    rows = proven_rows(result)
    return YELLOW if len(rows if terms.two_sided else understating(rows)) else GREEN


def _slope(result: Result, light: Light) -> str:
    if not light.is_alarm:
        return ""
    how = "further apart" if result.value < 0 else "closer together"
    return (
        f"its high and low PDs lie {how} than the outcomes bear out (a slope of "
        f"{1 + result.value:.2f} where 1 is right)"
    )


def _bias(result: Result, light: Light) -> str:
    return _basis(result) + _bias_by_count(result, light)


def _bias_by_count(result: Result, light: Light) -> str:
    actual, predicted = (
        format_value(result.details[n]) for n in ("mean_target", "mean_prediction")
    )
    means = f"the outcome averages {actual} against {predicted} predicted"
    if light.is_alarm:
        return f"the predictions are too {'low' if result.value > 0 else 'high'}: {means}"
    if doubt := doubt_about(result, light):
        return f"{means}, a gap of {signed(result.value)}{doubt}"
    return f"the predictions are at the right level: {means}"


def _amounts_by_side(result: Result, terms: Terms) -> Light:
    return by_side(result.value, math.inf, terms)


RULE = {
    "observed_to_expected": Counts(
        "calibration", _defaults, _defaults_by_side, PRUDENT, is_main=True, in_segments=True
    ),
    "observed_to_expected_by_grade": Counts("calibration", _grades, _grades_by_side, PRUDENT),
    "observed_to_expected_by_period": Counts(
        "calibration",
        _grades,
        _if_a_period_understates,
        "only understated risk counts, and as yellow at most",
    ),
    "calibration_line": Counts("calibration", _slope, as_a_warning, ONLY_A_WARNING),
    "relative_bias": Counts(
        "calibration", _bias, _amounts_by_side, PRUDENT, is_main=True, in_segments=True
    ),
}
