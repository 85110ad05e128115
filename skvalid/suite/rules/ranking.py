"""Does the model put the risks in the right order?"""

import pandas as pd

from skvalid.results import Light, Result
from skvalid.results.formatting import list_some
from skvalid.suite.rules.counts import GREEN, RED, YELLOW, Counts, Terms
from skvalid.suite.rules.phrases import TOO_LITTLE, doubt_about, only_between, proven_rows, signed

GINIS = ("gini", "grade_gini")


def _gini(result: Result, light: Light) -> str:
    who, verb = ("the grades", "rank") if result.key == "grade_gini" else ("the model", "ranks")
    how = {Light.YELLOW: "only modestly", Light.RED: "poorly"}.get(result.proven or light, "well")
    if result.light == Light.RED and result.interval and result.interval[0] < 0:
        how = "backwards" if result.interval[1] < 0 else "no better than chance"
    figure = f"a Gini of {signed(result.value)} on a scale from 0% (chance) to 100% (perfect)"
    has = f"{who} {'have' if verb == 'rank' else 'has'} {figure}"
    if result.interval is None or result.thresholds is None:
        return f"{has}, but {TOO_LITTLE}"
    low, high = result.interval
    yellow, red = result.thresholds
    if not light.is_alarm and low <= red:
        return has + only_between(signed(low), signed(high))
    if not light.is_alarm and result.light != Light.GREEN:
        return f"{has}, which this sample cannot tell from the {signed(yellow)} of a good model"
    advice = ", so check grade_order" if how == "backwards" and verb == "rank" else ""
    return f"{who} {verb} {how}, with {figure}{advice}"


def _if_proven_red(result: Result, terms: Terms) -> Light:
    return YELLOW if result.proven == RED else GREEN


def _loss_order(result: Result, light: Light) -> str:
    how = {Light.YELLOW: "only weakly", Light.RED: "backwards"}.get(light, "in the right direction")
    figure = f"{result.value:.2f} on a scale from 0.5 (chance) to 1 (perfect)"
    if doubt := doubt_about(result, light, "{:.2f}".format):
        return f"the estimates' ordering of the losses scores {figure}{doubt}"
    return f"the estimates order the losses {how}, scoring {figure}"


def _gini_change(result: Result, light: Light) -> str:
    before, change = signed(result.details["reference"]), result.details["change"]
    if result.light == Light.GREEN:
        return f"Gini is about the same as the {before} of the reference"
    moved = f"Gini is {'up' if change > 0 else 'down'} from {before} on the reference"
    return moved if result.conclusive else f"{moved}, but {TOO_LITTLE}"


def _if_it_fell(result: Result, terms: Terms) -> Light:
    return RED if result.details["change"] < 0 else GREEN


def _trend(result: Result, light: Light) -> str:
    if not light.is_alarm:
        return ""
    first, last = (signed(result.details[end]) for end in ("first", "last"))
    return f"Gini has fallen over the periods, from about {first} to about {last}"


def _period_fall(result: Result, light: Light) -> str:
    if not light.is_alarm:
        return ""
    row = proven_rows(result).sort_values("change").iloc[0]
    return (
        f"in {row['period']} Gini fell by {round(-100 * row['change'])} points, to "
        f"{signed(row['value'])}"
    )


def _if_a_period_fell(result: Result, terms: Terms) -> Light:
    return GREEN if proven_rows(result).query("change < 0").empty else YELLOW


def _reversed_features(result: Result) -> pd.DataFrame:
    """Give the rows of ``FeatureGiniDifference`` in which the sign has conclusively changed."""
    rows = proven_rows(result)
    if rows.empty:
        return rows
    # A link that has merely faded can cross zero too, so both must be of some size.
    least = result.thresholds[0] / 2 if result.thresholds else 0
    sizes = rows[["reference", "current"]].abs().min(axis=1)
    return rows[(rows["reference"] * rows["current"] < 0) & (sizes >= least)]


def _reversal(result: Result, light: Light) -> str:
    if not light.is_alarm:
        return ""
    names = list_some(list(map(str, _reversed_features(result)["feature"])))
    return f"the link between the outcome and {names} runs the other way than in the reference"


def _if_reversed(result: Result, terms: Terms) -> Light:
    return GREEN if _reversed_features(result).empty else YELLOW


RULE = {
    "gini": Counts("ranking", _gini, is_main=True, in_segments=True),
    "generalized_auc": Counts("ranking", _loss_order),
    "gini_difference": Counts(
        "ranking", _gini_change, _if_it_fell, "a rise is no fault", is_main=True
    ),
    "gini_trend": Counts("ranking", _trend),
    "gini_by_period": Counts(
        "ranking", _period_fall, _if_a_period_fell, "only a fall counts, and as yellow at most"
    ),
    "grade_gini": Counts(
        "ranking",
        _gini,
        is_main=True,
        in_segments=True,
        unless="gini",
        otherwise=Counts(
            "ranking", _gini, _if_proven_red, "grades rank a little less well than the PD by nature"
        ),
    ),
    "feature_gini_difference": Counts(
        "ranking", _reversal, _if_reversed, "only a reversed link counts, and as yellow at most"
    ),
}
