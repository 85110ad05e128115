"""How a check counts in a preset's verdict, and the phrases that its sentences share.

Each topic of ``skvalid.checks`` declares this in its module ``answers``.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeAlias

import pandas as pd

from skvalid.results import Ground, Light, Report, Result, worst_light
from skvalid.results.formatting import format_value, percent
from skvalid.results.result import held

GREEN, GREY, YELLOW, RED = Light
# A prudent PD is the practice where so few defaults are expected, and no data can disprove it.
FEWEST_EXPECTED_DEFAULTS = 20
PRUDENT = "overstated risk is prudent"
TRAINING_ROWS = "the reference is, or looks like, the model's training rows"


@dataclass(frozen=True)
class Terms:
    """What the rule knows of the suite and of its report.

    Parameters
    ----------
    ours : frozenset of str
        The checks whose limits are a preset's, and count by the rule.
    demanded : frozenset of str
        The checks to which the user gave limits, so that skipping one makes the report grey.
    topics : mapping
        Each check's topic.
    judges_model, judges_stability : bool
        Whether the suite is a preset that is meant to judge a model against its outcomes, or to
        compare a sample with a reference.
    counts_segments : bool
        Whether a bad segment counts.
    two_sided : bool
        Whether overstating the risk is as bad as understating it.
    training : {"known", "suspected"}, optional
        Whether the reference is the model's training rows.
    shown_only : frozenset of str
        The checks with a preset's limits that do not count here, unless in a segment.
    looks : int
        How many samples share one chance of a false alarm.
    unused_roles : tuple of str
        The roles that were given, and that no check has used.
    warnings : sequence of tuple
        Further grounds, each with the answer that it is for.
    report : Report
        The results that are being judged.
    """

    ours: frozenset[str]
    demanded: frozenset[str]
    topics: Mapping[str, str]
    judges_model: bool
    judges_stability: bool
    counts_segments: bool
    two_sided: bool
    training: Literal["known", "suspected"] | None = None
    shown_only: frozenset[str] = frozenset()
    looks: int = 1
    unused_roles: tuple[str, ...] = ()
    warnings: Sequence[tuple[str, Ground]] = ()
    report: Report = field(default_factory=lambda: Report([]))


# Gives a sentence on each line, without capital and full stop, or nothing.
Words: TypeAlias = Callable[[Result, Light, Terms], str]
Cap: TypeAlias = Callable[[Result, Terms], Light]
Test: TypeAlias = Callable[[Result, Terms], object]


def in_full(result: Result, terms: Terms) -> Light:
    """Let a result count as its alarm."""
    return RED


def beside_training(result: Result, terms: Terms) -> Light:
    """Give the most that a change counts as, if training rows alone could cause it."""
    return {"known": GREEN, "suspected": YELLOW, None: RED}[terms.training]


def by_side(excess: float, expected: float, terms: Terms) -> Light:
    """Give the most that an excess over the prediction counts as, where ``expected`` is in rows."""
    if excess > 0 or terms.two_sided:
        return RED
    return YELLOW if expected >= FEWEST_EXPECTED_DEFAULTS else GREEN


def in_rows(defaults: float, result: Result) -> float:
    """Count weighted defaults as rows, so that the scale of sampling weights does not matter."""
    return float(defaults / result.details.get("default_weight", 1))


def milder(light: Light, other: Light) -> Light:
    """Give the less severe of two lights."""
    return min(light, other, key=lambda one: one.severity)


@dataclass(frozen=True)
class Counts:
    """One way in which a check counts. A check that has none is only shown.

    Parameters
    ----------
    question : str
        The answer that it belongs to.
    words : callable, optional
        Gives its sentence, from the result and the light that it counts as.
    at_most : callable
        The most that its alarm counts as, given what it found.
    because : str or mapping
        Why an alarm counts as less, in the words of the report. Several reasons each have a test.
    is_main : bool
        A main measure that is past its red limit needs less proof for a yellow.
    is_floor : bool
        Without a reference, a value under its yellow limit is yellow by itself.
    beyond_limit : bool
        Whether a faultless model may have a gap too, so that it must pass the limit beyond chance.
    is_open : callable, optional
        Tells whether the result leaves its question open, which is grey.
    alarm : callable, optional
        Gives the light to start from, in place of the result's ``alarm``.
    applies : callable, optional
        Tells whether it counts in this way at all.
    in_segments : bool
        Whether it can make a segment bad.
    is_warning : bool
        Whether it is a side measure, which must be far off to make a segment bad.
    also : Counts, optional
        A further way in which it counts.
    """

    question: str
    words: Words | None = None
    at_most: Cap = in_full
    because: str | Mapping[str, Test] = ""
    _: KW_ONLY
    is_main: bool = False
    is_floor: bool = False
    beyond_limit: bool = False
    is_open: Test | None = None
    alarm: Cap | None = None
    applies: Test | None = None
    in_segments: bool = False
    is_warning: bool = False
    also: "Counts | None" = None

    def reason(self, result: Result, terms: Terms) -> str:
        """Say why this result's alarm counts as less."""
        if isinstance(self.because, str):
            return self.because
        return ", and ".join(why for why, holds in self.because.items() if holds(result, terms))

    def ways(self) -> list["Counts"]:
        """List this way and the further ones."""
        return [self, *(self.also.ways() if self.also else ())]


def as_a_warning(question: str, words: Words, **rest: Any) -> Counts:
    """Count a side measure, which is yellow at most."""
    because = "this measure counts as yellow at most"
    return Counts(question, words, lambda *_: YELLOW, because, is_warning=True, **rest)


def noted(question: str, detail: str, words: Words | None = None, **rest: Any) -> Counts:
    """Count a finding that a check puts among its details, beside its value.

    Its light is the detail ``<detail>_alarm``, or else yellow. Without ``words``, it is a sentence.
    """
    usual: dict[str, Any] = {
        "words": words or (lambda result, light, terms: result.details[detail]),
        "alarm": lambda result, terms: Light(result.details.get(f"{detail}_alarm", YELLOW)),
        "applies": lambda result, terms: detail in result.details,
    }
    return Counts(question, **usual | rest)


# By the name that a check has in the presets.
COUNTS: dict[str, Counts] = {}
# Each gives a sentence that ends an answer without changing its light, or nothing.
NOTES: list[tuple[str, Callable[[Report], str]]] = []


def note_of(name: str, detail: str) -> Callable[[Report], str]:
    """Make a note of a sentence that a check may have put among its details."""
    return lambda report: str(report[name].details.get(detail, "")) if name in report else ""


def rows_of(result: Result) -> list[dict[str, Any]]:
    """List the rows of a result's table. Most reports then need no data frame, which is slow."""
    table = held(result, "table")
    return [dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True)]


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
