"""The figures and hedges that the answers' sentences share."""

import math
from collections.abc import Callable

import pandas as pd

from skvalid.core.counting import Cap, Terms, milder
from skvalid.results import Light, Result, worst_light
from skvalid.results.formatting import format_value, percent


def alarming_rows(result: Result) -> pd.DataFrame:
    """Give the rows of a result's table whose gap is material and real, with their ``alarm``."""
    table = result.table
    if result.row_alarms:
        table["alarm"] = pd.Series(result.row_alarms, dtype=object)
    elif "conclusive" in table:
        table["alarm"] = table["light"].where(table["conclusive"].eq(True))
    else:
        return table.iloc[:0].assign(alarm=[])
    return table[table["alarm"].isin(["yellow", "red"])]


def has_no_value(result: Result, terms: Terms) -> bool:
    """Leave the question of a main measure open if it has no value."""
    return math.isnan(result.value)


def understating(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows with an excess. One whose value is hidden is too small to prove a shortfall."""
    return rows[~(rows["value"] <= 0)]


def worst_first(rows: pd.DataFrame) -> pd.DataFrame:
    """Order the rows of a table by the size of their value."""
    return rows.sort_values("value", key=abs, ascending=False, kind="stable")


def rough(share: float) -> str:
    """Show the size of a share, with two digits."""
    return percent(abs(share), digits=2) if abs(share) >= 0.01 or not share else "under 1%"


def signed(share: float) -> str:
    """Show a share as a whole percentage, with its sign."""
    return f"{round(100 * share):d}%" if math.isfinite(share) else format_value(share)


def doubt_about(
    result: Result, light: Light, show: Callable[[float], str] = signed, what: str = "figure"
) -> str:
    """Say how little the sample can show, where a value past a limit may be chance."""
    if light.is_alarm or not (result.light and result.light.is_alarm) or result.alarm != "green":
        return ""
    return between(result.interval, show, what)


def between(
    interval: tuple[float, float] | None,
    show: Callable[[float], str] = signed,
    what: str = "figure",
) -> str:
    """Go on after a figure with the ends of its interval, unless they are too far apart to use."""
    if interval is None or not interval[1] - interval[0] <= 2:
        return ", but the sample is too small to judge that"
    return f", but the true {what} may lie anywhere from {' to '.join(map(show, interval))}"


def worst_of(rows: Callable[[Result, Terms], pd.DataFrame], most: Light = Light.RED) -> Cap:
    """Let a table count as the worst of some of its ``alarming_rows``."""

    def cap(result: Result, terms: Terms) -> Light:
        return milder(worst_light(rows(result, terms)["alarm"]) or Light.GREEN, most)

    return cap
