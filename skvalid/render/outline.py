"""What a report says before its details: the verdict, and what stands behind it."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from skvalid.render.scales import label_text
from skvalid.render.tables import plain_text
from skvalid.results import Light, Report, Result
from skvalid.results.formatting import count_of, list_some
from skvalid.results.plain import plain

TOPICS = {
    "data": "Data quality",
    "discrimination": "Discrimination",
    "classification": "Classification",
    "calibration": "Calibration",
    "rating": "Rating scale",
    "regression": "Regression",
    "features": "Features",
    "stability": "Stability",
    "drift": "Drift",
}
MOST_REASONS = 3
THRESHOLD_NOTE = (
    "Default thresholds are common practice, not regulation. "
    "The institution's own policy decides which limits apply."
)


class Topic(NamedTuple):
    """A section of a report."""

    title: str
    results: list[Result]


def title_of(result: Result) -> str:
    """Name a result, telling apart two checks of a kind."""
    if result.title and result.name != result.key:
        return f"{result.title} ({result.name})"
    return result.title or result.name


def by_topic(results: Iterable[Result]) -> list[Topic]:
    """Group results under our topics in their fixed order, and then under any others."""
    groups: dict[str, list[Result]] = {topic: [] for topic in TOPICS}
    for result in results:
        groups.setdefault(result.topic, []).append(result)
    return [
        Topic(TOPICS.get(topic, topic[:1].upper() + topic[1:] or "Other"), members)
        for topic, members in groups.items()
        if members
    ]


def count_lights(results: Iterable[Result]) -> dict[str, int]:
    """Count the lights that occur, worst first."""
    counts = Counter(result.light for result in results)
    return {light.value: counts[light] for light in reversed(Light) if counts[light]}


def inconclusive_alarms(report: Report) -> list[Result]:
    """List the yellow and red results that count but are no findings, worst first."""
    alarms = [r for r in report.counted if r.light and r.light.is_alarm and not r.finding]
    return sorted(alarms, key=lambda result: result.light != Light.RED)


def unjudged(report: Report) -> list[tuple[Result, str]]:
    """List the results that are grey in whole or in part, each with what went unjudged."""
    found = []
    for result in report.values():
        if result.light == Light.GREY:
            found.append((result, result.message))
        elif parts := result.details.get("not_judged"):
            found.append((result, f"Judged only in part. {_unjudged_parts(parts)}"))
    return found


def _unjudged_parts(parts: object) -> str:
    if not isinstance(parts, dict):
        return f"Left out: {plain_text(parts)}."
    groups: dict[str, list[str]] = {}
    for name, reason in parts.items():
        groups.setdefault(plain_text(reason).rstrip("."), []).append(name)
    clauses = [f"{list_some(names, 6)} ({reason})" for reason, names in groups.items()]
    rest = sum(map(len, list(groups.values())[MOST_REASONS:]))
    return f"Left out: {'; '.join(clauses[:MOST_REASONS] + [f'and {rest} more'] * bool(rest))}."


def skipped_by_reason(report: Report) -> dict[str, list[str]]:
    """Group the names of the skipped checks under their reasons."""
    groups: dict[str, list[str]] = {}
    for name, reason in report.skipped.items():
        groups.setdefault(reason, []).append(name)
    return groups


def verdict_sentence(report: Report) -> str:
    """Say in plain words what the overall light rests on."""
    counted = report.counted
    if not counted:
        return "No check that counts has a light, so there is no verdict."
    findings, doubtful = len(report.findings), len(inconclusive_alarms(report))
    grey = sum(result.light == Light.GREY for result in counted)
    judged = len(counted) - grey
    total = count_of(judged, "judged check")
    if findings + doubtful:
        verb = "is" if findings + doubtful == 1 else "are"
        sentence = f"{findings + doubtful} of {total} {verb} past a limit."
        if not doubtful:
            sentence += " Sampling noise does not explain that."
        elif not findings:
            sentence += " Sampling noise could explain that."
        else:
            sentence += f" Sampling noise is ruled out for {findings} and could explain {doubtful}."
    elif not judged:
        return "No check could be judged."
    else:
        sentence = f"None of {total} is past a limit." if judged > 1 else "No limit is passed."
    if grey:
        sentence += f" Another {count_of(grey, 'check').removeprefix('1 ')} could not be judged."
    if report.light == Light.RED and findings and report.findings[0].finding != Light.RED:
        sentence += " No red light is conclusive."
    accuracy = [r for r in report.values() if r.topic in ("regression", "classification")]
    if accuracy and not any(result.thresholds and result.p_value is None for result in accuracy):
        sentence += " No measure of accuracy has limits, so the verdict does not cover accuracy."
    return sentence


def named_segments(report: Report) -> list[tuple[str, Report]]:
    """Pair each segment with its level as text, the same before and after JSON."""
    return [(label_text(plain(level)), part) for level, part in report.segments.items()]


def segment_line(segment: Report) -> str:
    """Give a segment's light and name its findings."""
    names = [result.name for result in segment.findings]
    findings = f", with findings in {list_some(names, 5)}" if names else ""
    return f"{segment.light or 'no light'}{findings}"
