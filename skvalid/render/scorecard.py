"""The scorecard itself: each variable's bins, in the reference and now."""

from typing import Any

from skvalid.render.labels import is_missing
from skvalid.render.tables import Column, columns_of, feature_bins
from skvalid.results import Report
from skvalid.results.vocabulary import Vocabulary

READING = (
    "WoE is the weight of evidence, which is above zero in a bin that is safer than the average. "
    "IV is the variable's information value in the current sample. A dash marks a bin with too few "
    "rows to show."
)


def scorecard_columns(report: Report) -> list[Column]:
    """Tabulate the bins that the user gave as ``edges``. A variable is named in its first row."""
    result = next((r for r in report.values() if r.key == "feature_information_value"), None)
    if result is None or "feature" not in (table := result.table):
        return []
    values = dict(zip(map(str, table["feature"]), table["value"], strict=True))
    variables = {name: bins for name, bins in feature_bins(result).items() if "share" in bins}
    is_fitted = any("reference_share" in bins for bins in variables.values())
    sides = {"reference_": ", reference", "": ", now"} if is_fitted else {"": ""}
    rows = []
    for name, bins in variables.items():
        for row, label in enumerate(bins["bin"]):
            cells = zip(*(_cells(bins, side, row) for side in sides), strict=True)
            named = ("", "") if row else (name, f"{values[name]:.2f}")
            rows.append([*named, str(label), *(cell for pair in cells for cell in pair)])
    measures = "Share", Vocabulary(report.positives)("Default rate"), "WoE"
    numbers = {measure + side: "number" for measure in measures for side in sides.values()}
    return columns_of({"Variable": "text", "IV": "number", "Bin": "text", **numbers}, rows)


def _cells(bins: dict[str, list[Any]], side: str, row: int) -> tuple[str, str, str]:
    if f"{side}share" not in bins:
        return "–", "–", "–"
    share, rate, woe = (bins[side + name][row] for name in ("share", "default_rate", "woe"))
    if is_missing(rate):
        return f"{share:.1%}", "–", "–"
    return f"{share:.1%}", f"{rate:.1%}", f"{round(woe, 2) + 0.0:.2f}"
