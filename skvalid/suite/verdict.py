"""Which lights count in the verdict, and how far. ``docs/verdict.md`` states the rule."""

import math
import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from skvalid.checks.data.answers import too_good
from skvalid.core import Policy
from skvalid.core.counting import (
    COUNTS,
    GREEN,
    GREY,
    NOTES,
    RED,
    YELLOW,
    Counts,
    Terms,
    milder,
    signed,
)
from skvalid.core.policy import CONCLUSIVE_P
from skvalid.results import QUESTIONS, Answer, Ground, Light, Report, Result, worst_light
from skvalid.results.answers import as_it_stands, question_of
from skvalid.results.formatting import as_clause, format_value, list_some, sentence
from skvalid.stats.intervals import ALPHA, critical_value

_ON_OUTCOMES = ("ranking", "calibration", "accuracy")
_MOST_WORDS = 40
_NOTHING_FOUND = {
    "data": "no fault was found in the data",
    "ranking": "nothing shows that the model orders the outcomes badly",
}
# A segment ranks worse than the other rows from this gap in Gini on.
_GINI_GAP = 0.1


class _Fact(NamedTuple):
    """What an answer says, a sentence on each line. Without a ground it is only a note."""

    question: str
    ground: Ground | None
    text: str


class _BadSegment(NamedTuple):
    """A segment's alarm. Those of one ``kind`` are off in the same measure and direction."""

    kind: Hashable
    badness: tuple[int, float]
    level: Hashable
    question: str
    words: str


def answers_of(report: Report, terms: Terms, *, is_segment: bool = False) -> dict[str, Answer]:
    """Answer the questions that a report's results and segments bear on."""
    terms = replace(terms, report=report)
    if is_segment:
        counted = {key for key, one in COUNTS.items() if any(way.in_segments for way in one.ways())}
        terms = replace(terms, shown_only=terms.shown_only - counted)
    facts = [fact for result in report.values() for fact in _facts_of(result, terms)]
    facts += [_stated(*one) for one in _gaps(facts, terms)]
    asked = {"data", *(fact.question for fact in facts)}
    facts += [_stated(*one) for one in terms.warnings if one[0] in asked]
    if terms.judges_model and _model_holds(facts):
        facts = [
            fact._replace(ground=while_it_holds(fact.ground, terms.ours))
            if fact.ground and fact.question == "stability"
            else fact
            for fact in facts
        ]
    facts += _bad_segments(report, terms) if terms.counts_segments else ()
    answers = {}
    for question in QUESTIONS:
        own = [fact for fact in facts if fact.question == question]
        if any(fact.ground for fact in own):
            notes = (_Fact(question, None, note(report)) for to, note in NOTES if to == question)
            answers[question] = _answer(question, [*own, *notes])
    return answers


def _stated(question: str, ground: Ground) -> _Fact:
    return _Fact(question, ground, ground.reason)


def _facts_of(result: Result, terms: Terms) -> Iterator[_Fact]:
    counts = COUNTS.get(result.name) or COUNTS.get(result.key)
    ways = counts.ways() if counts else []
    ways = [way for way in ways if way.applies is None or way.applies(result, terms)]
    if result.name not in terms.ours:
        yield from _as_policy(result, ways[0].question if ways else question_of(result.topic))
    elif (
        result.light is not None
        and not result.advisory
        and (result.failed or result.name not in terms.shown_only)
    ):
        for way in ways[:1] if math.isnan(result.value) else ways:
            yield from _by_the_rule(result, way, terms)


def _as_policy(result: Result, question: str) -> Iterator[_Fact]:
    """Count the user's limits as they stand, and a conclusive alarm in an earlier row as yellow."""
    for ground in as_it_stands(result):
        if ground.proven.severity > ground.light.severity:
            ground = Ground(result.name, YELLOW, YELLOW)
        if ground.light == GREEN:
            shown = f" of {format_value(result.value, result.unit)}" if result.thresholds else ""
            text = f"{result.title or result.name}{shown} is within its limits"
            text = text if result.key in COUNTS and COUNTS[result.key].words else ""
        elif ground.light == GREY and not math.isnan(result.value):
            text = _unjudged_parts(result)
        else:
            # The second clause of a change says which way it went.
            kept = None if ground.light != result.light else 2 if "change" in result.details else 1
            text = "; ".join(result.message.split("; ")[:kept])
        yield _Fact(question, ground, text)


def _by_the_rule(result: Result, counts: Counts, terms: Terms) -> Iterator[_Fact]:
    """Count a gap that is material and real, as far as its direction and its cause allow."""
    name, question = result.name, counts.question
    if math.isnan(result.value):
        if result.failed or (counts.is_open and counts.is_open(result, terms)):
            yield _Fact(question, Ground.unjudged(name), result.message)
        elif counts.is_main:
            yield _Fact(question, None, result.message)
        return
    # A row's alarm may be worse than the result's, which is then that of its latest period.
    own = worst_light([result.alarm, *result.row_alarms]) or GREEN
    alarm = counts.alarm(result, terms) if counts.alarm else own
    if counts.is_floor and result.light != GREEN and "reference" not in terms.report.samples:
        alarm = worst_light([alarm, YELLOW]) or YELLOW
    # Some caps take a while to read from the result's table.
    light = milder(alarm, counts.at_most(result, terms)) if alarm.is_alarm else GREEN
    ground = Ground(name, light, light, counts.reason(result, terms) if light != alarm else "")
    if light == GREEN and counts.is_open and counts.is_open(result, terms):
        ground = Ground(name, GREY, GREEN)
    text = counts.words(result, ground.light, terms) if counts.words else ""
    if light.is_alarm and own == result.light == GREEN:
        # The result's own message is about its value, which is within the limits.
        ground = replace(ground, reason=text.partition("\n")[0])
    yield _Fact(question, ground, text)
    if result.not_judged:
        failed = Ground.unjudged(name) if "failed_features" in result.details else None
        yield _Fact(question, failed, _unjudged_parts(result, "nothing" + " more" * light.is_alarm))


def _unjudged_parts(result: Result, little: str = "nothing") -> str:
    parts = [str(part) for part in result.details.get("failed_features", result.not_judged)]
    if not parts:
        return result.message
    why = as_clause(result.not_judged[parts[0]])
    if len({result.not_judged[part] for part in parts}) > 1:
        why = f"for {parts[0]}, {why}"
    return f"{little} can be said of {list_some(parts)}: {why}"


def _gaps(facts: Sequence[_Fact], terms: Terms) -> Iterator[tuple[str, Ground]]:
    """Find the questions that nothing answers, and what is too good to be true."""
    answered = {fact.question for fact in facts if fact.ground}
    lit = [result for result in terms.report.values() if result.light]
    if not answered and {result.light for result in lit} == {GREY}:
        yield "data", Ground.unjudged(None, as_clause(lit[0].message))
    for name, why in terms.report.skipped.items():
        if name in terms.demanded:
            answered.add(question := question_of(terms.topics[name]))
            reason = f"the check {name} has custom limits, but was skipped: {as_clause(why)}"
            yield question, Ground.unjudged(None, reason)
    for why in () if "leakage" in terms.shown_only else too_good(terms.report, terms):
        yield "data", Ground(None, YELLOW, YELLOW, why)
    if terms.judges_model and answered.isdisjoint(_ON_OUTCOMES):
        reason = "no check with limits judges the model against the outcomes"
        yield "accuracy", Ground.unjudged(None, reason)
    if terms.judges_stability and "stability" not in answered:
        reason = "nothing was compared with a reference, which needs a model or features= in both"
        yield "stability", Ground.unjudged(None, reason)
    if "group" in terms.unused_roles and terms.counts_segments:
        reason = "this preset cannot compare groups, so add a check such as AdverseImpact"
        yield "fairness", Ground.unjudged(None, reason)


def _model_holds(facts: Sequence[_Fact]) -> bool:
    """Tell whether outcomes show that the model still beats chance, with nothing red."""
    counted = [(fact.question, ground) for fact in facts if (ground := fact.ground)]
    ranking, calibration, accuracy = (
        worst_light(ground.light for to, ground in counted if to == question)
        for question in _ON_OUTCOMES
    )
    orders = {ranking, accuracy} - {None}
    return bool(orders) and orders <= {GREEN, YELLOW} and calibration in (None, GREEN, YELLOW)


def while_it_holds(ground: Ground, ours: Collection[str]) -> Ground:
    """Let a shift past a preset's limit count as yellow, for a model that outcomes bear out."""
    reason = "the model still beats chance, and no check on the outcomes counts as red"
    is_capped = ground.light == RED and ground.check in ours
    return Ground(ground.check, YELLOW, YELLOW, reason) if is_capped else ground


def _bad_segments(report: Report, terms: Terms) -> Iterator[_Fact]:
    """Find the alarms that are a segment's own, allowing for all that was looked at."""
    looked_at = [
        (level, part, part[name], way)
        for level, part in report.segments.items()
        for name, counts in COUNTS.items()
        if name in part and part.counts_as(name) and part[name].interval
        for way in counts.ways()
        if way.in_segments
        and (way.applies is None or way.applies(part[name], replace(terms, report=part)))
    ]
    n_looks = max(len(looked_at), 1) * terms.looks
    stretch = critical_value(2 * CONCLUSIVE_P / n_looks) / critical_value(ALPHA)
    found: list[_BadSegment] = []
    for level, part, result, way in sorted(looked_at, key=lambda look: not look[3].is_main):
        low, high = (result.value + (end - result.value) * stretch for end in result.interval or ())
        name, whole = result.name, report.get(result.name)
        own, shared = (_light_in(one, name, way.question) for one in (part, report))
        is_bad, words = own.is_alarm and (low > 0 or high < 0), ""
        if result.direction == "higher":
            is_bad = own.is_alarm and Policy("higher", result.thresholds).light(high) != GREEN
        if name == "gini" and whole and (slope := part.get("calibration_line")) and slope.interval:
            # Within a band of risk the predictions lie so close that a low Gini is to be expected.
            is_bad |= high < whole.value and result.value <= whole.value - _GINI_GAP
            is_bad &= slope.interval[1] < 0
            if not own.is_alarm:
                figures = f"a Gini of {signed(result.value)} against {signed(whole.value)}"
                own, words = YELLOW, f"the model ranks worse than on all rows, with {figures}"
        if whole and name in terms.shown_only:
            # A monitor judges the whole over its periods, and allows for the season there.
            is_bad &= not low <= whole.value <= high
        if way.is_warning:
            # A mere warning must be far off, and in a segment that no main measure has named.
            is_bad &= result.alarm == RED and all(one.level != level for one in found)
        # What the whole sample shows as well is counted there.
        if is_bad and own.is_alarm and not shared.is_alarm:
            kind = name, bool(words) if result.direction == "higher" else result.value > 0
            size = -result.value if result.direction == "higher" else abs(result.value)
            if not words and way.words:
                words = way.words(result, YELLOW, replace(terms, report=part)).partition("\n")[0]
            found.append(_BadSegment(kind, (own.severity, size), level, way.question, words))
    alike: dict[Hashable, list[_BadSegment]] = {}
    for one in sorted(found, key=lambda one: one.badness, reverse=True):
        alike.setdefault(one.kind, []).append(one)
    for worst, *rest in alike.values():
        likewise = f", and likewise for {list_some([one.level for one in rest])}" if rest else ""
        text = f"where {report.by} is {worst.level}, {worst.words}{likewise}"
        yield _stated(worst.question, Ground(None, YELLOW, YELLOW, text))


def _light_in(report: Report, name: str, question: str) -> Light:
    grounds = report.answers[question].grounds if question in report.answers else ()
    return worst_light(ground.proven for ground in grounds if ground.check == name) or GREEN


def _answer(question: str, facts: Sequence[_Fact]) -> Answer:
    """Lead with the worst fact. What is sound is said only if nothing is wrong."""
    grounds = tuple(dict.fromkeys(fact.ground for fact in facts if fact.ground))
    counted = sorted(
        ((fact.ground.light, _sentences(fact.text)) for fact in facts if fact.ground),
        key=lambda pair: -pair[0].severity,
    )
    is_sound = counted[0][0] == GREEN
    said = [(light, lines) for light, lines in counted if lines and (is_sound or light != GREEN)]
    if not said:
        nothing = _NOTHING_FOUND.get(question, "no limit is passed")
        said = [(GREEN, _sentences(nothing if is_sound else "a limit is passed"))]
    lights = {line: light for light, lines in said for line in lines}
    # Several checks may have failed for one reason, which is given once.
    causes = {line.rpartition(" could not be judged: ")[2]: line for line in reversed(lights)}
    lights = {line: light for line, light in lights.items() if line in causes.values()}
    first, *rest = lights
    if (
        rest
        and (is_sound or len(said[0][1]) > 1)
        and len(f"{first} {rest[0]}".split()) <= _MOST_WORDS
    ):
        first += f" {rest.pop(0)}"
    points = [line for line in rest if lights[line].is_alarm]
    notes = [line for line in rest if line not in points]
    notes += [line for fact in facts if not fact.ground for line in _sentences(fact.text)]
    notes = [line for line in dict.fromkeys(notes) if line not in first]
    return Answer(first, grounds, tuple(points), tuple(notes))


def _sentences(text: str) -> list[str]:
    # No sentence opens with a user's name for something, whose letter case must stay.
    lines = (sentence([line]) for line in text.split("\n") if line)
    return [re.sub(r"^[a-z]+\b(?![\w-])", lambda word: word[0].capitalize(), one) for one in lines]
