"""Are the population and the model's output still the same?"""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skvalid.checks.data.answers import broken_features
from skvalid.checks.explanation.answers import cause_of_shift
from skvalid.checks.explanation.drift_impact import from_to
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
    Test,
    alarming_rows,
    beside_training,
    in_full,
    milder,
    noted,
    rough,
    rows_of,
    worst_first,
    worst_of,
)
from skvalid.results import Light, Report, Result, worst_light
from skvalid.results.formatting import format_value, list_some
from skvalid.stats.bins.binning import MISSING

_PREDICTION = "prediction"
_STABLE, _EMPTY_BIN = 0.1, 1e-4
# A period is named beside the whole sample if its PSI is so many times as large.
_STANDS_OUT = 1.5
_SEASONS = "with dates, a shift counts only beyond those between the reference's own periods"
_FILLED = "fewer missing values than in the reference are no shift"


def _is_unusual(low: float, name: Hashable, terms: Terms) -> bool:
    usual = usual_shifts(terms.report).get(name, 0.0)
    return not usual or low > 2 * usual


def _only_filled(terms: Terms) -> dict[Hashable, float]:
    """Give each PSI that is large only because the reference had more missing values."""
    output, features = terms.report.get("psi"), terms.report.get("feature_psi")
    tables = dict(features.details.get("bins", {})) if features and features.alarm != GREEN else {}
    if output and output.alarm != GREEN and "bin" in output.table:
        tables[_PREDICTION] = output.table.to_dict("list")
    found = {}
    for name, bins in tables.items():
        shares = np.transpose([bins["reference"], bins["current"]])
        was, has = shares[-1]
        if bins["bin"][-1] == MISSING and has < was < 1:
            before, now = (shares[:-1] / [1 - was, 1 - has]).clip(_EMPTY_BIN).T
            if (now - before) @ np.log(now / before) < _STABLE <= sum(bins["contribution"]):
                found[name] = sum(bins["contribution"])
    return found


def _output_at_most(result: Result, terms: Terms) -> Light:
    if _PREDICTION in _only_filled(terms):
        return GREEN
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
    if _PREDICTION in _only_filled(terms):
        was, has = map(rough, result.table[["reference", "current"]].iloc[-1])
        return f"{what} not moved, though its missing values went from {was} to {has}"
    if result.alarm != GREEN and terms.training == "known":
        return f"the model's output differs from that on its training rows {shown}"
    if result.alarm != GREEN:
        return f"{what} moved no more than between the reference's own periods {shown}"
    shift = terms.report.get("prediction_shift")
    if shift and shift.alarm != GREEN and len(rows := alarming_rows(shift)):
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
    rows = rows[~rows["feature"].astype(str).isin(list(_only_filled(terms)))]
    pairs = zip(rows["feature"], rows["low"], strict=True) if len(rows) else ()
    return rows.loc[[name not in broken and _is_unusual(low, name, terms) for name, low in pairs]]


def _features(result: Result, light: Light, terms: Terms) -> str:
    if light.is_alarm:
        rows = _shifted_features(result, terms)
        names = list(map(str, rows["feature"]))
        size = _psi(rows["value"].iloc[0]).replace(" of ", " of up to " if names[1:] else " of ")
        return f"the population has moved in {list_some(names, 5)}, with {size}"
    count = len(rows_of(result)) - len(result.not_judged)
    few = {1: "the feature has not", 2: "neither feature has"}
    which = few.get(count, f"none of the {count} features has")
    if broken_features(terms):
        return "no feature has clearly moved, apart from the faults in the data"
    if filled := [name for name in _only_filled(terms) if name != _PREDICTION]:
        return (
            f"no feature has clearly moved, apart from fewer missing values in {list_some(filled)}"
        )
    if result.alarm == GREEN:
        return f"{which} {'moved' if result.light == GREEN else 'clearly moved'}"
    return f"{which} moved more than between the reference's own periods"


def _has_outcomes(result: Result, terms: Terms) -> bool:
    """Tell whether outcomes judge the model: in this report, or over a monitor's periods."""
    return terms.judges_model or "performance_change" in terms.shown_only & set(terms.report)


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
        if name != MEAN and _has_outcomes(result, terms):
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
    filled = rows["feature"].astype(str).map(_only_filled(terms)).astype(float)
    rows = rows[~((rows["low"] < filled + _STABLE) | (rows["value"] < _STANDS_OUT * filled))]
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
            row["value"] < _STANDS_OUT * size and _is_unusual(size, row["feature"], terms)
            for size in sizes
        ):
            return ""
    size = format_value(row["value"], digits=2)
    return f"in {row['period']}, {what} differed from the reference with a PSI of {size}"


def _no_features(report: Report) -> str:
    return "no feature was compared" if "feature_psi" not in report and "psi" in report else ""


_OF_SEASONS: dict[str, Test] = {_SEASONS: lambda result, terms: usual_shifts(terms.report)}
_OF_FEATURES = _OF_SEASONS | {
    "a broken feed counts as a fault in the data": lambda result, terms: broken_features(terms),
    _FILLED: lambda result, terms: _only_filled(terms).keys() - {_PREDICTION},
}
_FROZEN = noted(
    "data", "frozen", lambda *_: "the model gives every row the same prediction", alarm=in_full
)
_OUTPUT = Counts(
    "stability",
    _output,
    _output_at_most,
    _OF_SEASONS
    | {
        TRAINING_ROWS: lambda result, terms: terms.training,
        _FILLED: lambda result, terms: _PREDICTION in _only_filled(terms),
    },
)
COUNTS |= {
    "psi": replace(_OUTPUT, is_main=True, in_segments=True),
    "grade_psi": replace(
        _OUTPUT, is_main=True, applies=lambda result, terms: "psi" not in terms.report
    ),
    "feature_psi": Counts(
        "stability",
        _features,
        worst_of(_shifted_features),
        _OF_FEATURES,
        is_main=True,
    ),
    "prediction_shift": Counts(
        "stability",
        _shift,
        worst_of(_shifts),
        _OF_SEASONS | {"a share of the rows counts only without outcomes": _has_outcomes},
        also=_FROZEN,
    ),
    "psi_by_period": Counts(
        "stability",
        _periods,
        worst_of(_unusual_periods, YELLOW),
        _OF_FEATURES | {"one period is yellow at most": lambda result, terms: True},
    ),
}
NOTES += [("stability", _no_features)]
