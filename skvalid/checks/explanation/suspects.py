"""What a slice is judged on for each kind of model, and how a suspect slice is confirmed."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skvalid.checks.drawn_rows import DrawnRows
from skvalid.checks.explanation.conditions import conditions_on
from skvalid.checks.explanation.slices import Fault, Feature, Scored, Suspect
from skvalid.data.predictions import Predicts
from skvalid.results.formatting import PERCENT, format_value, percent
from skvalid.stats.arrays import Floats, Ints
from skvalid.stats.bins.binning import Bins, NumericBins
from skvalid.stats.halves import Half
from skvalid.stats.intervals import ALPHA
from skvalid.stats.summaries.distribution import Distribution

TOO_LOW, TOO_HIGH, POOR_RANKING = "prediction too low", "prediction too high", "poor ranking"
LARGE_ERRORS, WRONG_LABELS, TOO_SURE = "large errors", "wrong labels", "too sure"
HELD_OUT, ALL_ROWS = "held-out rows", "all rows"

# The part of ALPHA for each of up to six held-out slices. Only an interval's lower end confirms, so
# they confirm falsely in 1.05% of samples at most, and the search of all rows in 2.5% at most.
_HELD_OUT_PART = 0.07
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class _Claim:
    """What each row shows against what it should, the same as reported, and the faults' names."""

    compared: tuple[Floats, Floats]
    reported: tuple[Floats, Floats]
    faults: dict[Fault, str]
    events: bool

    def on(self, half: Half) -> Scored:
        return Scored(half, self.compared[0][half.rows], self.compared[1][half.rows], self.events)


def suspects_in(
    drawn: DrawnRows, bins: Mapping[Hashable, Bins], predicts: Predicts, n_paired: int
) -> list[dict[str, Any]]:
    """Search each half and measure on the other. The largest confirmed gap comes first."""
    codes = drawn.codes(bins)
    named = [conditions_on(*pair, rows) for pair, rows in zip(bins.items(), codes, strict=True)]
    features = [
        Feature(rows, np.array(list(one.values()))) for rows, one in zip(codes, named, strict=True)
    ]

    def measured(
        claim: _Claim, suspect: Suspect, on: Scored, part: float
    ) -> Iterator[dict[str, Any]]:
        inside, half = suspect.holds(features), on.half
        if (gap := on.gap(inside[half.rows], suspect.fault)) is None:
            return
        low, high = gap.bounds(ALPHA * part)
        if low > 0 and half is not drawn.whole:
            # A lucky split can put most of a slice's defaults in one half.
            together = claim.on(drawn.whole).gap(inside, suspect.fault)
            low = min(low, together.bounds(ALPHA * part)[0] if together else 0.0)
        observed, predicted = (
            float(np.average(column[half.rows], weights=half.mass * inside[half.rows]))
            for column in claim.reported
        )

        def alone(condition: Any) -> float:
            own = on.gap(
                replace(suspect, parts=(condition,)).holds(features)[half.rows], suspect.fault
            )
            return -round(own.bounds(ALPHA)[0], 9) if own else 0.0

        # The condition that shows the fault best by itself is named first.
        parts = sorted(suspect.parts, key=alone) if low > 0 else suspect.parts
        yield {
            "segment": " and ".join(list(named[f])[c] for f, c in parts),
            "fault": claim.faults[suspect.fault],
            "share": float(np.average(inside, weights=drawn.whole.mass)),
            "observed": observed,
            "predicted": predicted,
            "value": gap.value,
            "low": low,
            "high": high,
            "measured_on": ALL_ROWS if half is drawn.whole else HELD_OUT,
        }

    rows: list[dict[str, Any]] = []
    for claim in _claims(drawn, predicts):
        halves = [claim.on(half) for half in drawn.halves()]
        for searched, held_out in (halves, halves[::-1]):
            for suspect in searched.search(features, list(claim.faults), n_paired):
                rows += measured(claim, suspect, held_out, _HELD_OUT_PART)
        # Half the defaults of a small slice are often too few to find it. Counts have known tails,
        # so all rows can be searched instead, at the price of allowing for every possible slice.
        found = any(row["fault"] == TOO_LOW and is_confirmed(row) for row in rows)
        if predicts == "probabilities" and not found:
            whole = claim.on(drawn.whole)
            for suspect in whole.search(features, ["excess"], n_paired):
                rows += filter(is_confirmed, measured(claim, suspect, whole, suspect.prior))

    def order(row: dict[str, Any]) -> float:
        return -round(float(row["value" if is_confirmed(row) else "low"]), 9)

    distinct: dict[tuple[str, str], dict[str, Any]] = {}
    for row in sorted(rows, key=order):
        distinct.setdefault((row["segment"], row["fault"]), row)
    return list(distinct.values())


def is_confirmed(row: Mapping[Any, Any]) -> bool:
    """Tell whether chance is ruled out as the cause of a slice's gap."""
    return bool(row["low"] > _ROUNDING)


def in_words(row: Mapping[Any, Any], predicts: Predicts) -> tuple[str, str]:
    """Name a slice with its size, and say what is wrong in it."""
    unit = "" if predicts == "amounts" else PERCENT
    seen, claimed = (format_value(row[name], unit) for name in ("observed", "predicted"))
    share, gap = (percent(row[name], digits=2) for name in ("share", "value"))
    outcome = "the outcome averages" if predicts == "amounts" else "the default rate is"
    level = f"{outcome} {seen} against {claimed} predicted"
    finding = {
        TOO_LOW: level,
        TOO_HIGH: level,
        POOR_RANKING: f"the model loses {gap} of its power to rank"
        if row["value"] < 1
        else "the model ranks no better than chance",
        TOO_SURE: f"{seen} of the labels are wrong, where the probabilities imply {claimed}",
        LARGE_ERRORS: f"the mean absolute error is {seen} against {claimed} for all rows with "
        f"such predictions, an excess of {gap}",
        WRONG_LABELS: f"{seen} of the labels are wrong against {claimed} for all rows with such "
        f"labels, an excess of {gap}",
    }[row["fault"]]
    return f"where {row['segment']} ({share} of the rows)", finding


def _claims(drawn: DrawnRows, predicts: Predicts) -> list[_Claim]:
    (y, p, *doubt), mass = drawn.values, drawn.whole.mass
    level: dict[Fault, str] = {"excess": TOO_LOW, "shortfall": TOO_HIGH}
    if predicts == "probabilities":
        rates = y, p.clip(0, 1)
        return [_Claim(rates, rates, level | {"ranking": POOR_RANKING}, events=True)]
    if predicts == "classes":
        wrong = (y != p).astype(float)
        if doubt:
            rates = wrong, doubt[0]
            return [_Claim(rates, rates, {"excess": TOO_SURE}, events=True)]
        rates = wrong, _group_means(wrong, p.astype(np.intp), mass)
        return [_Claim(rates, rates, {"excess": WRONG_LABELS}, events=True)]
    error = np.abs(y - p)
    # Any bias is a large share of a prediction near zero, so the usual error is the least size.
    size = np.maximum(np.abs(p), np.average(error, weights=mass))
    bands = NumericBins.fit(Distribution.of(p, mass), 20).assign(p)
    errors = error, _group_means(error, bands, mass)
    bias = _Claim((size + y - p, size), (y, p), level, events=False)
    if error.max() <= _ROUNDING * size.max():
        return [bias]
    return [bias, _Claim(errors, errors, {"excess": LARGE_ERRORS}, events=False)]


def _group_means(values: Floats, groups: Ints, mass: Floats) -> Floats:
    return np.asarray(
        np.bincount(groups, mass * values)[groups] / np.bincount(groups, mass)[groups]
    )
