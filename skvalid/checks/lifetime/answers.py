"""Is the PD right over the life of a loan?"""

import math
from typing import Any

import pandas as pd

from skvalid.checks.lifetime.base import name_horizons, no_pds, too_short
from skvalid.checks.lifetime.term_structure import name_part
from skvalid.core.counting import (
    COUNTS,
    GREEN,
    NOTES,
    PRUDENT,
    RED,
    YELLOW,
    Counts,
    Terms,
    alarming_rows,
    between,
    by_side,
    has_no_value,
    in_rows,
    milder,
    rough,
    signed,
    worst_first,
)
from skvalid.results import Light, Report, Result, worst_light
from skvalid.results.formatting import list_some, percent

_SLIGHT = 0.02


def _tested(result: Result) -> pd.DataFrame:
    return result.table[result.table["value"].notna()]


def _surest(result: Result, evidence: str) -> "pd.Series[Any]":
    """Give the horizon with the most evidence. A thin last horizon is often off by chance."""
    return _tested(result).sort_values(evidence, kind="stable").iloc[-1]


def _clearest(result: Result) -> "pd.Series[Any]":
    """Give the proven row whose interval lies furthest from zero, an understated risk first."""
    rows = alarming_rows(result)
    understated = rows[rows["value"] > 0]
    if len(understated):
        return understated.sort_values("low", kind="stable").iloc[-1]
    return rows.sort_values("high", kind="stable").iloc[0]


def _rates(row: "pd.Series[Any]", what: str = "of the loans followed that long defaulted") -> str:
    rate, pd = (percent(row[name] / row["n"]) for name in ("defaults", "expected"))
    return f"{rate} {what}, against {pd} predicted"


def _level(result: Result, light: Light, terms: Terms) -> str:
    row = _clearest(result) if light.is_alarm else _surest(result, "expected")
    found = f"by horizon {row['horizon']:g}, {_rates(row)}"
    if light.is_alarm:
        rows = alarming_rows(result)
        if (rows["value"] > 0).any() and (rows["value"] < 0).any():
            too_high = name_horizons(rows.loc[rows["value"] < 0, "horizon"].tolist())
            return f"the model overstates the risk at {too_high} and yet understates it {found}"
        return f"the model {'understates' if row['value'] > 0 else 'overstates'} the risk: {found}"
    if result.light == GREEN:
        return _within_limits(result, row, found)
    if row["light"] == GREEN:
        row = worst_first(_tested(result)).iloc[0]
        found = f"no horizon is clearly off: by horizon {row['horizon']:g}, {_rates(row)}"
    if row["conclusive"]:
        return f"{found}, but so few defaults cannot show that the PD is too high"
    return found + _only_shows(row)


def _only_shows(row: "pd.Series[Any]", what: str = "excess of defaults") -> str:
    return between((row["low"], row["high"]), signed, what)


def _within_limits(result: Result, surest: "pd.Series[Any]", found: str) -> str:
    """Call the level right only if the interval of every horizon stays clear of the red limit."""
    rows, red = _tested(result), result.thresholds[1] if result.thresholds else math.inf
    wide = rows[(rows["low"] <= -red) | (rows["high"] >= red)]
    if wide.empty:
        return f"the predicted risk is at the right level at every horizon tested: {found}"
    if surest.name in wide.index:
        return f"no horizon is clearly off: {found}{_only_shows(surest)}"
    row = wide.loc[(wide["high"] - wide["low"]).sort_values(kind="stable").index].iloc[-1]
    doubt = _only_shows(row, f"excess of defaults by horizon {row['horizon']:g}")
    return f"no horizon is clearly off: {found}{doubt}"


def _rows_by_side(result: Result, terms: Terms) -> Light:
    lights = (
        milder(
            by_side(row["value"], in_rows(row["expected"], result), terms),
            Light(row["alarm"]),
        )
        for _, row in alarming_rows(result).iterrows()
    )
    return worst_light(lights) or GREEN


def _spans_at_most(result: Result, terms: Terms) -> Light:
    """Pass over gaps that are slight beside all defaults, such as one default after maturity."""
    rows, tested = alarming_rows(result), _tested(result)
    gaps = ((rows["defaults"] - rows["expected"]).abs() / rows["n"]).sum()
    is_slight = gaps < _SLIGHT * (tested["expected"] / tested["n"]).sum()
    return GREEN if is_slight else _rows_by_side(result, terms)


def _shape(result: Result, light: Light, terms: Terms) -> str:
    if not light.is_alarm:
        return ""
    rows = alarming_rows(result)
    # The first span is the first horizon, which the clause on the level covers.
    if (rows["since"] == 0).all():
        return ""
    row = worst_first(rows[rows["since"] > 0]).iloc[0]
    return _rates(row, f"defaulted between horizons {row['since']:g} and {row['horizon']:g}")


def _part(result: Result, light: Light, terms: Terms) -> str:
    if not light.is_alarm:
        return ""
    row, key = _clearest(result), result.keys[0]
    # A single part is the whole book, which the sentence on the level covers.
    if result.table[key].nunique() == 1 and "term_structure" in terms.report:
        return ""
    count = alarming_rows(result)[key].nunique()
    also = f", one of {count} that are clearly off," if count > 1 else ","
    rates = _rates(row, f"defaulted by horizon {row['horizon']:g}")
    return f"in {name_part(key, row[key])}{also} {rates}"


def _part_at_most(result: Result, terms: Terms) -> Light:
    return milder(_rows_by_side(result, terms), YELLOW)


def _ranking(result: Result, light: Light, terms: Terms) -> str:
    scale = "on a scale from 0.5 (chance) to 1 (perfect)"
    if light.is_alarm:
        row = alarming_rows(result).sort_values("high", kind="stable").iloc[0]
        how = "poorly" if light == RED else "only weakly"
        how = "backwards" if row["high"] < 0.5 else how
        return (
            f"the model ranks {how} at horizon {row['horizon']:g}, with an AUC of "
            f"{row['value']:.2f} {scale}"
        )
    row, rows = _surest(result, "defaults"), _tested(result)
    if not (row["light"] == GREEN and row["low"] > 0.5):
        has = f"the model has an AUC of {row['value']:.2f} at horizon {row['horizon']:g} {scale}"
        return has + between((row["low"], row["high"]), "{:.2f}".format)
    sound = rows["light"] == GREEN
    ends = dict.fromkeys(f"{end:.2f}" for end in rows.loc[sound, "value"].agg(["min", "max"]))
    ranks = f"the model puts the riskier loans first, with an AUC of {' to '.join(ends)} {scale}"
    if sound.all():
        return ranks
    lower = name_horizons(rows.loc[~sound, "horizon"].tolist())
    return f"{ranks}, and the lower AUC at {lower} could be chance"


def _may_be_chance(result: Result, terms: Terms) -> bool:
    return math.isnan(result.value) or not _surest(result, "defaults")["low"] > 0.5


def _incomplete(result: Result, light: Light, terms: Terms) -> str:
    if not result.value:
        return "every loan has a duration, an event and its PDs"
    table, defaults = result.table, result.details["incomplete_defaults"]
    columns = list_some(worst_first(table[table["value"] > 0])["column"].tolist())
    lack = f"lack a value{f' in {columns}' if columns else ''}, and were left out"
    if light.is_alarm and defaults > 2 * result.value:
        return f"{rough(defaults)} of the loans that defaulted {lack}"
    return f"{rough(result.value)} of the loans {lack}"


def _untested(report: Report) -> str:
    result = report.get("term_structure")
    if result is None or math.isnan(result.value) or not result.details["untested_horizons"]:
        return ""
    return too_short(result.details["untested_horizons"])


def _without_pds(report: Report) -> str:
    result = report.get("term_structure")
    if result is None or "horizons_without_pds" not in result.details:
        return ""
    return no_pds(result.details["horizons_without_pds"])


_IMMATERIAL = f"a gap of under {_SLIGHT:.0%} of all expected defaults is not material"
_IN_A_PART = "a part of the book counts as yellow at most"
COUNTS |= {
    "incomplete_loans": Counts("data", _incomplete, is_open=has_no_value),
    "horizon_auc": Counts("ranking", _ranking, is_main=True, is_open=_may_be_chance),
    "term_structure": Counts(
        "calibration",
        _level,
        _rows_by_side,
        PRUDENT,
        is_main=True,
        is_open=has_no_value,
        in_segments=True,
    ),
    "marginal_pd": Counts(
        "calibration",
        _shape,
        _spans_at_most,
        f"{_IMMATERIAL}, and {PRUDENT}",
    ),
    "vintages": Counts("calibration", _part, _part_at_most, _IN_A_PART),
    "lifetime_bands": Counts("calibration", _part, _part_at_most, _IN_A_PART),
}
NOTES += [("calibration", _untested), ("calibration", _without_pds)]
