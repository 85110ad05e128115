"""The verdict, the answers and the lights in a run's description, which is Markdown."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import starmap, zip_longest

from skvalid.monitoring.monitor import Monitor
from skvalid.render.comparison import SideBySide
from skvalid.render.one_light import one_light
from skvalid.render.outline import Outline
from skvalid.render.tables import (
    Badge,
    badge_of,
    interval_text,
    limit_texts,
    usual_text,
    value_text,
)
from skvalid.results import QUESTIONS, Comparison, Light, Report, Result
from skvalid.results.formatting import count_of
from skvalid.results.rewording import for_readers
from skvalid.tracking.entries import MAX_TAG

DESCRIPTION = "mlflow.note.content"
DEFAULT_PREFIX = "validation"

# A start whose end the user deleted must not swallow their text up to a later section.
_SECTION = re.compile(
    r"<!-- skvalid ([^>]+) -->\s*((?:(?!<!-- skvalid ).)*?)\s*<!-- /skvalid \1 -->", re.S
)
_CUT = "\n\nThe rest is under Artifacts."
_MAX_NAME = 80
_MAX_SENTENCE = 400
_MOST_REVIEW_ITEMS = 5
_SIGNS = {"green": "🟢", "grey": "⚪", "yellow": "🟡", "red": "🔴"}
_HEADINGS = ("Check", "Light", "Value", "95% interval", "Yellow", "Red", "Limits")
# Everything but words, an underscore inside one, and harmless signs. A dot or a colon inside a
# word could turn it into a link or an emoji.
_MARKUP = re.compile(r"[^\w ,;%'?.:]|\.(?![ \d]|$)|:(?! |$)|(?<![^\W_])_|_(?![^\W_])")


def with_lights(
    description: str, report: Report, prefix: str, step: int, label: str | None = None
) -> str:
    """Put the report's section into a description, and keep whatever else that holds."""
    when = f"{inert(label)} (step {step})" if label else f"step {step}"
    when += "" if prefix == DEFAULT_PREFIX else f", under `{prefix}`"
    shown = one_light(for_readers(report))
    return with_section(description, prefix, partial(_section, shown, prefix, when))


def with_section(description: str, name: str, write: Callable[[int], str]) -> str:
    """Replace or add a section, which ``write`` fits into so many characters.

    Our sections share the room that the user's text leaves, and the worst verdict comes first.
    """
    parts = _SECTION.split(description)
    gaps, sections = parts[::3], dict(zip(parts[1::3], parts[2::3], strict=True))
    if name not in sections:
        gaps[-1:] = [gaps[-1] + ("\n\n" if description else ""), ""]
        sections[name] = ""
    frames = sum(len(_framed(other, "")) for other in sections)
    room = MAX_TAG - len("".join(gaps)) - frames
    others = {
        key: _cut(text, room // len(sections)) for key, text in sections.items() if key != name
    }
    sections |= others | {name: write(room - sum(map(len, others.values())))}
    worst_first = sorted(sections.items(), key=lambda item: -_severity(item[1]))
    pairs = zip_longest(gaps, starmap(_framed, worst_first), fillvalue="")
    described = "".join(gap + section for gap, section in pairs)
    return described if len(described) <= MAX_TAG else description


def _framed(name: str, section: str) -> str:
    return f"<!-- skvalid {name} -->\n\n{section}\n\n<!-- /skvalid {name} -->"


def _severity(section: str) -> int:
    signs = (light for light in Light if section.startswith(f"**Verdict: {_SIGNS[light]}"))
    return max((light.severity for light in signs), default=-1)


def _cut(section: str, room: int) -> str:
    """Drop a section's last lines, which matter least, until it fits. Its first line stays."""
    if len(section) <= room:
        return section
    kept = section[: max(room - len(_CUT), 0)].rpartition("\n")[0] or section.partition("\n")[0]
    return kept.rstrip() + _CUT


def inert(text: str, limit: int = _MAX_NAME) -> str:
    """Write a user's text so that Markdown shows it as typed.

    Examples
    --------
    >>> inert("a|b *c* feature_psi")
    'a&#124;b &#42;c&#42; feature_psi'
    """
    line = " ".join(text.split())
    line = line if len(line) <= limit else f"{line[: limit - 1]}…"
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", line)


def _section(report: Report, prefix: str, when: str, room: int) -> str:
    """Show as much as there is room for: the verdict, answers and review, then the worst checks."""
    outline = Outline(report)
    verdict = _light(badge_of(report.light)) or "no light"
    opening = [f"**Verdict: {verdict}.** {inert(report.title)}, {when}."]
    summary = f"{inert(outline.sentence, _MAX_SENTENCE)} {outline.calls_for}".rstrip()
    opening += filter(None, [summary, _answers(report), *_review(report)])
    header = [_line(_HEADINGS), "|---" * len(_HEADINGS) + "|"]
    judged = [result for result in report.values() if result.light or value_text(result)]
    judged.sort(key=lambda result: -result.light.severity if result.light else 1)
    rows = [_row(outline, result) for result in judged]
    # No row is shorter than its bars, which bounds the search.
    most = min(len(rows), MAX_TAG // len(_HEADINGS))
    attempts = [(len(opening), shown) for shown in range(most, 0, -1)]
    for said, shown in attempts + [(said, 0) for said in range(len(opening), 0, -1)]:
        notes = [f"Not shown: {count_of(len(rows) - shown, 'check')}."] if rows[shown:] else []
        notes += [f"Skipped: {count_of(len(report.skipped), 'check')}."] if report.skipped else []
        notes += [f"The whole report is the artifact `{prefix}/report.html`."]
        table = ["\n".join([*header, *rows[:shown]])] if shown else []
        section = "\n\n".join([*opening[:said], *table, " ".join(notes)])
        if len(section) <= room:
            return section
    return ""


def comparison_section(comparison: Comparison, prefix: str, room: int) -> str:
    """Show each report's verdict, and the paired differences from the champion."""
    parts = SideBySide(comparison)
    lines = [f"**{inert(comparison.title)}.** Its page is `{prefix}/comparison.html`.", ""]
    lines += [inert(" ".join(parts.headline), MAX_TAG), ""]
    for name, report in comparison.items():
        role = ", the champion" if name == comparison.champion else ""
        lines.append(f"- {_light(badge_of(report.light)) or 'no light'}: {inert(name)}{role}")
    if columns := parts.differences:
        lines += ["", inert(parts.differences_reading, MAX_TAG), ""]
        lines += [_line(inert(one.heading) for one in columns), "|---" * len(columns) + "|"]
        rows = zip(*(one.cells for one in columns), strict=True)
        lines += [_line(inert(str(cell or "")) for cell in row) for row in rows]
    return _cut("\n".join(lines), room)


def monitor_section(monitor: Monitor, prefix: str, room: int) -> str:
    """Show the verdict, what is wrong or awaited, and each period's light, the latest first."""
    verdict = _light(badge_of(monitor.light)) or "no light"
    lines = [f"**Verdict: {verdict}.** The page is the artifact `{prefix}/monitor.html`.", ""]
    for sentence in monitor.summary_sentences():
        lines += [inert(sentence, _MAX_SENTENCE), ""]
    for label in reversed(list(monitor)):
        lines.append(f"- {_light(badge_of(monitor[label].light)) or 'no light'}: {inert(label)}")
    return _cut("\n".join(lines), room)


def _light(badge: Badge | None) -> str:
    return f"{_SIGNS[badge.light]} {badge}" if badge else ""


def _answers(report: Report) -> str:
    return "\n".join(
        f"- {_light(badge_of(answer.light))}: **{inert(QUESTIONS.get(question, question))}** "
        + inert(" ".join([answer.message, *answer.points]), _MAX_SENTENCE)
        for question, answer in report.answers.items()
    )


def _review(report: Report) -> Iterator[str]:
    """Give the validator's opinion, and then the first overrides, actions and comments."""
    if (review := report.review) is None:
        return
    author = f" by {inert(review.author)}" if review.author else ""
    date = f", {review.date}" if review.date else ""
    yield f"**Review{author}{date}.** {inert(review.opinion, _MAX_SENTENCE)}".rstrip()
    items = [
        f"Override of {inert(remark.name)} from {remark.computed or 'no light'} to "
        f"{remark.override.light}: {inert(remark.override.reason, _MAX_SENTENCE)}"
        for remark in report.remarks
        if remark.override
    ]
    for action in review.actions:
        due = f"due {action.due}" if action.due else ""
        facts = filter(None, [action.id, action.severity, action.owner, due, action.status])
        items.append(f"Action ({', '.join(map(inert, facts))}): {inert(action.title)}")
    items += [
        f"Comment on {inert(remark.name)}: {inert(remark.comment, _MAX_SENTENCE)}"
        for remark in report.remarks
        if remark.comment
    ]
    if rest := items[_MOST_REVIEW_ITEMS:]:
        items[_MOST_REVIEW_ITEMS:] = [f"The report has {len(rest)} more."]
    yield "\n".join(f"- {item}" for item in items)


def _row(outline: Outline, result: Result) -> str:
    usual = f"usually {words}" if (words := usual_text(result)) else ""
    limits = (*limit_texts(result), outline.limits(result)) if result.light else ("", "", usual)
    texts = (value_text(result), interval_text(result), *limits)
    light = _light(badge_of(result.light))
    return _line([inert(result.name), light, *(text.replace("<", "&lt;") for text in texts)])


def _line(cells: Iterable[str]) -> str:
    # MLflow's tables have no padding, so neighbouring numbers would run together.
    return f"|{'|'.join(cell and f'{cell}&emsp;' for cell in cells)}|"
