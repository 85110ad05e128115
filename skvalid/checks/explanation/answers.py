"""Where is the model wrong, and why did it change?"""

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from skvalid.checks.explanation.drift_impact import NOTABLE_UNSEEN, signed_amount
from skvalid.checks.explanation.weak_segments import (
    LARGE_ERRORS,
    POOR_RANKING,
    TOO_HIGH,
    TOO_LOW,
    TOO_SURE,
    WRONG_LABELS,
    in_words,
    is_confirmed,
)
from skvalid.core.counting import (
    COUNTS,
    NOTES,
    YELLOW,
    Counts,
    Terms,
    alarming_rows,
    rows_of,
    worst_of,
)
from skvalid.results import Light, Report, Result
from skvalid.results.formatting import list_some

# Even the best classifier errs more near its boundary, so only a large excess is worth naming.
_NOTABLE_EXCESS = 0.25
# A larger slice is nearly the whole sample, which other checks judge.
_LARGEST_SLICE = 0.75
# An impact is slight under both of these shares: of the prediction's deviation, and of its mean.
_SLIGHT_OF_DEVIATION, _SLIGHT_OF_MEAN = 0.1, 0.02


def _weak(result: Result, faults: Collection[str]) -> pd.DataFrame:
    rows = alarming_rows(result)
    return rows[rows["fault"].isin(faults) & (rows["share"] <= _LARGEST_SLICE)]


def _misjudged(result: Result, terms: Terms) -> pd.DataFrame:
    return _weak(result, [TOO_LOW, *([TOO_HIGH] if terms.two_sided else [])])


def _misranked(result: Result, terms: Terms) -> pd.DataFrame:
    # A slice whose level is wrong is named for that, and once.
    rows = _weak(result, [POOR_RANKING])
    return rows[~rows["segment"].isin(_misjudged(result, terms)["segment"])]


def _mislabelled(result: Result, terms: Terms) -> pd.DataFrame:
    return _weak(result, [TOO_SURE])


def _counts(
    question: str, rows: Callable[[Result, Terms], pd.DataFrame], *kinds: str, **rest: Any
) -> Counts:
    def words(result: Result, light: Light, terms: Terms) -> str:
        if not light.is_alarm:
            return ""
        return ", ".join(
            in_words(rows(result, terms).iloc[0].to_dict(), result.details["predicts"])
        )

    def applies(result: Result, terms: Terms) -> bool:
        return (result.details.get("predicts") or result.params.get("predicts")) in kinds

    because = "prudence and large errors are no fault, and a weak segment counts as yellow at most"
    return Counts(question, words, worst_of(rows, YELLOW), because, applies=applies, **rest)


def _largest_errors(report: Report) -> str:
    if (result := report.get("weak_segments")) is None:
        return ""
    for row in (row for row in rows_of(result) if "fault" in row):
        is_notable = (
            is_confirmed(row) and row["value"] >= _NOTABLE_EXCESS and row["share"] <= _LARGEST_SLICE
        )
        if is_notable and row["fault"] in (LARGE_ERRORS, WRONG_LABELS):
            place, finding = in_words(row, result.details["predicts"])
            # The slice is worse than rows with its predictions, which may be the easy ones.
            mae, accuracy = report.get("mae"), report.get("accuracy")
            usual = mae.value if mae else 1 - accuracy.value if accuracy else 0.0
            among = "" if row["observed"] > usual else "among rows with like predictions, "
            return f"{among}the model is least accurate {place}: {finding}"
    return ""


def cause_of_shift(terms: Terms, broken: Sequence[Hashable]) -> str:
    """Say what moved the model's output: a broken feed, the features, or something else."""
    feed = f"the likely cause is the feed of {list_some(broken)}" if broken else ""
    result = terms.report.get("drift_impact")
    if result is None or "r2" not in (details := result.details):
        return feed
    is_share, rows = "value" in result.units, rows_of(result)
    slight = _SLIGHT_OF_DEVIATION * details["reference_deviation"]
    if is_share:
        slight = min(slight, _SLIGHT_OF_MEAN * details["reference"])
    # What the features leave unexplained may be the doing of a broken feed too.
    of_feed = sum(abs(row["value"]) for row in rows if row["feature"] in broken)
    least = max(slight, of_feed + abs(details["unexplained"])) if broken else slight
    drivers = [
        f"{row['feature']} ({signed_amount(row['value'], is_share=is_share)})"
        for row in rows
        if abs(row["value"]) >= least and (row["low"] > 0 or row["high"] < 0)
        if row["feature"] not in broken
    ]
    moved = f"its mean was moved most by {list_some(drivers[:2])}" if drivers else ""
    if broken:
        return f"{moved}, and the feed of {list_some(broken)} may add to that" if moved else feed
    if unseen := [str(row["feature"]) for row in rows if row["unseen"] >= NOTABLE_UNSEEN]:
        return f"the reference lacked some values of {list_some(unseen)}, whose effect is unknown"
    # Bins cannot follow a feature far out, and then leave more of its own effect unexplained.
    may_be_theirs = any(
        row["value"] * np.sign(details["unexplained"]) >= 5 * slight for row in rows
    )
    # A feature that was scrambled keeps its distribution, and still moves the output.
    change = terms.report.get("performance_change")
    may_be_theirs |= bool(change and "faded_link" in change.details)
    low, high = result.interval or (0, 0)
    is_unexplained = abs(details["unexplained"]) >= max(slight, abs(result.value) / 2)
    if is_unexplained and not may_be_theirs and (low > 0 or high < 0):
        return (
            "the features' shifts do not explain the change in the mean prediction, which points "
            "to the scoring step or to an input that is not listed"
        )
    return moved


_OF_CLASSES = _counts("accuracy", _mislabelled, "classes")
_OF_RANKS = _counts("ranking", _misranked, "probabilities", also=_OF_CLASSES)
COUNTS |= {
    "weak_segments": _counts("calibration", _misjudged, "probabilities", "amounts", also=_OF_RANKS),
    # No preset runs it, so this only says which answer it belongs to.
    "joint_drift": Counts("stability"),
}
NOTES += [("accuracy", _largest_errors)]
