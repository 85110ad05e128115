"""The figures and hedges that the answers' sentences share."""

import math
from collections.abc import Callable
from typing import TypeAlias

import pandas as pd

from skvalid.results import Light, Result
from skvalid.results.formatting import PERCENT, format_value

Clause: TypeAlias = tuple[str, Light]

TOO_LITTLE = "the sample is too small to tell whether that is chance"


def proven_rows(result: Result) -> pd.DataFrame:
    """Give the rows of a result's table whose yellow or red is conclusive."""
    table = result.table
    if "conclusive" not in table:
        return table.iloc[:0]
    return table[table["conclusive"].eq(True) & table["light"].isin(["yellow", "red"])]


def understating(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows with an excess. One whose value is hidden is too small to prove a shortfall."""
    return rows[~(rows["value"] <= 0)]


def worst_first(rows: pd.DataFrame) -> pd.DataFrame:
    """Order the rows of a table by the size of their value."""
    return rows.sort_values("value", key=abs, ascending=False, kind="stable")


def percent(share: float) -> str:
    """Show the size of a share, with two digits."""
    return format_value(abs(share), PERCENT, digits=2) if abs(share) >= 0.01 else "under 1%"


def signed(share: float) -> str:
    """Show a share as a whole percentage, with its sign."""
    return f"{round(100 * share):d}%" if math.isfinite(share) else format_value(share)


def doubt_about(
    result: Result, light: Light, show: Callable[[float], str] = signed, what: str = "figure"
) -> str:
    """Say how little the sample can show, where a value past a limit does not count as such."""
    if result.light == light or not (result.light and result.light.is_alarm) or result.conclusive:
        return ""
    if result.interval is None:
        return f", but {TOO_LITTLE}"
    low, high = map(show, result.interval)
    return only_between(low, high, what)


def only_between(low: str, high: str, what: str = "figure") -> str:
    """Go on after a figure with the ends of its interval."""
    return f", but this sample can only show that the true {what} lies between {low} and {high}"
