"""Are the predictions at the right level?"""

import math

from skvalid.core.counting import (
    COUNTS,
    GREEN,
    PRUDENT,
    RED,
    YELLOW,
    Counts,
    Terms,
    alarming_rows,
    as_a_warning,
    by_side,
    doubt_about,
    has_no_value,
    in_rows,
    milder,
    noted,
    rough,
    signed,
    understating,
    worst_first,
)
from skvalid.results import Light, Result, worst_light
from skvalid.results.formatting import format_value, list_some
from skvalid.stats.disclosure import TOO_FEW
from skvalid.stats.intervals import reaches_up


def _more_or_fewer(excess: float) -> str:
    if excess >= 1:
        return (
            f"{format_value(1 + excess, digits=2)} times as many" if excess < math.inf else "more"
        )
    return f"{rough(excess)} {'more' if excess > 0 else 'fewer'}"


def _against_expected(
    observed: float, expected: float, result: Result, noun: str = "default"
) -> str:
    """Give the two counts or, since sums of sampling weights are no counts, only their ratio."""
    excess = observed / expected - 1 if expected else math.inf
    size = _more_or_fewer(excess) if observed and abs(excess) >= 0.01 else ""
    if "default_weight" in result.details:
        rate = f"{format_value(1 + excess, digits=2 + (abs(excess) < 0.1))} times the expected one"
        rate = rate if abs(excess) >= 0.01 else "as expected"
        return f"the weighted {noun} rate was {rate}" if observed else f"there was no {noun}"
    few: dict[float, str] = {0: f"was no {noun}", 1: f"was one {noun}"}
    count = few.get(round(observed, 9), f"were {format_value(observed)} {noun}s")
    counts = f"there {count} where {format_value(expected)} were expected"
    return f"{counts}, which is {size}" if size and result.key == "observed_to_expected" else counts


def _basis(result: Result) -> str:
    """Open a clause that holds by count alone, where a figure by exposure stands beside it."""
    return "by count " if "by_exposure" in result.details else ""


def _defaults(result: Result, light: Light, terms: Terms) -> str:
    return _basis(result) + _defaults_by_count(result, light, terms)


def _defaults_by_count(result: Result, light: Light, terms: Terms) -> str:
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


def _negatives(result: Result, light: Light, terms: Terms) -> str:
    observed, expected = (result.details[name] for name in ("negatives", "expected_negatives"))
    counts = _against_expected(observed, expected, result, "negative")
    how = "understates" if observed > expected else "overstates"
    return f"the model {how} the chance of a negative outcome: {counts}" if light.is_alarm else ""


def _negatives_by_side(result: Result, terms: Terms) -> Light:
    observed, expected = (result.details[name] for name in ("negatives", "expected_negatives"))
    return by_side(observed - expected, in_rows(expected, result), terms)


def _grades(result: Result, light: Light, terms: Terms) -> str:
    if not light.is_alarm:
        return ""
    rows, key = alarming_rows(result), result.keys[0]
    whole = terms.report.get("observed_to_expected")
    # Bands that are off in the way that the total is would only repeat it.
    if key == "band" and whole and whole.alarm != GREEN and (rows["value"] * whole.value > 0).all():
        return ""
    if key == "period" and not terms.two_sided:
        rows = understating(rows)
    understated, kind = understating(rows), {"band": "band of PDs"}.get(key, key)
    row = worst_first(understated if len(understated) else rows).iloc[0]
    where = str(row[key]) if key == "period" else f"{'the ' * (key == 'band')}{kind} {row[key]}"
    is_value = key == "band" and str(row[key])[0].isdigit()
    where = f"the rows with a PD of {row[key]}" if is_value else where
    found = f"in {where}, which has {TOO_FEW}, there were far more defaults than predicted"
    if not math.isnan(row["expected"]):
        found = f"in {where} {_against_expected(row['defaults'], row['expected'], result)}"
    others = rows.drop(row.name)
    sides = {"understated": understating(others), "overstated": others[others["value"] <= 0]}
    further = [
        f"{how} in {named_rows(key, some[key].tolist())}"
        for how, some in sides.items()
        if len(some)
    ]
    also = "also " if len(sides["understated"]) or not len(understated) else ""
    return found + (f"\nthe risk is {also}{', and '.join(further)}" if further else "")


def named_rows(key: str, labels: list[object]) -> str:
    """Name some rows of a table, as in "grades A and B"."""
    if key == "band" and len(labels) > 2:
        return f"{len(labels)} other bands"
    noun = "" if key == "period" else f"{key}{'s' * (len(labels) > 1)} "
    return noun + list_some(labels, 8)


def _grades_by_side(result: Result, terms: Terms) -> Light:
    lights = [
        milder(Light(row["alarm"]), by_side(row["value"], in_rows(row["expected"], result), terms))
        if not math.isnan(row["value"])
        else YELLOW
        for row in alarming_rows(result).to_dict("records")
    ]
    return milder(
        worst_light(lights) or GREEN,
        RED if lights.count(RED) > 1 and "grade" in result.keys else YELLOW,
    )


def _if_a_period_understates(result: Result, terms: Terms) -> Light:
    rows = alarming_rows(result)
    return YELLOW if len(rows if terms.two_sided else understating(rows)) else GREEN


def _spread(slope: float, predictions: str) -> str:
    if slope <= 0:
        return f"the rows with higher {predictions} do not have higher outcomes"
    return (
        f"the high and low {predictions} lie {'further apart' if slope < 1 else 'closer together'} "
        f"than the outcomes bear out (a slope of {slope:.2f} where 1 is right)"
    )


def _slope(result: Result, light: Light, terms: Terms) -> str:
    return _spread(1 + result.value, "PDs") if light.is_alarm else ""


_SLOPE_OF_AMOUNTS = noted(
    "calibration",
    "wrong_slope",
    lambda result, light, terms: _spread(result.details["wrong_slope"], "predictions"),
    applies=lambda result, terms: "wrong_slope" in result.details and bool(result.thresholds),
)


def _bias(result: Result, light: Light, terms: Terms) -> str:
    return _basis(result) + _bias_by_count(result, light, terms)


def _bias_by_count(result: Result, light: Light, terms: Terms) -> str:
    actual, predicted = (
        format_value(result.details[n]) for n in ("mean_target", "mean_prediction")
    )
    means = f"the outcome averages {actual} against {predicted} predicted"
    if gap := result.details.get("bias_in_deviations"):
        means += f", a gap of {format_value(abs(gap), digits=2)} standard deviations"
    if light.is_alarm:
        return f"the predictions are too {'low' if result.value > 0 else 'high'}: {means}"
    if doubt := doubt_about(result, light):
        return f"{means}, a gap of {signed(result.value)}{doubt}"
    return f"the predictions are at the right level: {means}"


def may_lack_its_tail(bias: Result | None) -> bool:
    """Tell whether outcomes fall short as those of a heavy tail do without its largest values."""
    return bool(bias and bias.interval and bias.value < 0 and reaches_up(bias.value, bias.interval))


def _own_bias(result: Result, terms: Terms) -> Light:
    """Let a bias count that is small only because the target lies far from zero."""
    is_large = "bias_in_deviations" in result.details
    return worst_light([result.alarm, YELLOW if is_large else GREEN]) or GREEN


def _amounts_by_side(result: Result, terms: Terms) -> Light:
    return YELLOW if may_lack_its_tail(result) else by_side(result.value, math.inf, terms)


COUNTS |= {
    "observed_to_expected": Counts(
        "calibration",
        _defaults,
        _defaults_by_side,
        PRUDENT,
        is_main=True,
        is_open=has_no_value,
        in_segments=True,
        applies=lambda result, terms: "negatives" not in result.details,
        also=noted(
            "calibration",
            "negatives",
            _negatives,
            at_most=_negatives_by_side,
            because=PRUDENT,
            in_segments=True,
        ),
    ),
    "observed_to_expected_by_grade": Counts(
        "calibration",
        _grades,
        _grades_by_side,
        f"{PRUDENT}, and bands or one grade alone are yellow at most",
    ),
    "observed_to_expected_by_period": Counts(
        "calibration",
        _grades,
        _if_a_period_understates,
        "only understated risk counts, and as yellow at most",
    ),
    "calibration_line": as_a_warning("calibration", _slope, in_segments=True),
    "relative_bias": Counts(
        "calibration",
        _bias,
        _amounts_by_side,
        f"{PRUDENT}, or a heavy tail may hide what is missing",
        is_main=True,
        is_open=has_no_value,
        alarm=_own_bias,
        also=_SLOPE_OF_AMOUNTS,
        in_segments=True,
    ),
}
