"""What a report says, and in which order. The page, the workbook and the text all read this."""

import datetime
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from skvalid.caching import cached_property
from skvalid.data.roles import ROLES
from skvalid.render import tables
from skvalid.render.bin_tables import GradeTable, merge_grades
from skvalid.render.labels import label_text
from skvalid.render.questions import Question, question_for
from skvalid.render.shown import has_sampling_weights
from skvalid.render.tables import Badge, Column, badge_of, columns_of, plain_text
from skvalid.render.wording import CALLS_FOR, glossary_of
from skvalid.results import Light, Report, Result
from skvalid.results.answers import question_of
from skvalid.results.formatting import count_of, list_some, titled
from skvalid.results.plain import plain
from skvalid.results.result import held
from skvalid.results.review import SEVERITIES, Action, Remark
from skvalid.results.vocabulary import Vocabulary

TOPICS = {
    "data": "Data quality",
    "discrimination": "Discrimination",
    "classification": "Classification",
    "calibration": "Calibration",
    "rating": "Rating scale",
    "decisions": "Decisions",
    "fairness": "Fairness",
    "lifetime": "Lifetime PD",
    "regression": "Regression",
    "losses": "Losses",
    "features": "Features",
    "stability": "Stability",
    "drift": "Drift",
    "explanation": "Where and why",
}
MOST_REASONS = 3
_MEASURED = {"Value": "number", "95% interval": "number"}
_LIGHTS = {"Light": "light", "Validator": "light"}
# Their topic is stability, but they are about the ranking and not about the population.
_OF_RANKING = ("gini_difference", "auc_vs_initial")
THRESHOLD_NOTE = (
    "Default thresholds are common practice, not regulation. "
    "The institution's own policy decides which limits apply."
)
LIGHTS_NOTE = (
    "Only these checks have a light. A preset's default limit gives an alarm where the gap is both "
    "large and beyond chance, so a value past that limit can have a milder light. Custom limits "
    "count as they stand. Grey means that a check could not be judged, and is never a pass. "
    "A check of several features, grades or periods shows its worst one."
)
LIMITS = {"user": "custom", "default": "default", None: ""}


class Section(NamedTuple):
    """A question with the results that count in it, or a topic, and its further measures."""

    title: str
    question: Question | None
    counted: list[Result]
    further: list[Result]


class Finding(NamedTuple):
    """A yellow or red answer, with the alarms that it rests on and the actions that answer it."""

    number: int
    question: Question
    alarms: list[Result]
    actions: list[Action]


def action_columns(
    actions: Iterable[Action], day: datetime.date | None, *, with_finding: bool = False
) -> list[Column]:
    """Tabulate actions as they stand on a day, the open and then the most severe ones first."""
    ranked = sorted(actions, key=lambda one: (not one.is_open, -SEVERITIES.index(one.severity)))
    names = ["id", "title", "severity", "owner", "due", "status", *["finding"] * with_finding]
    headings = ["Action" if name == "title" else name.capitalize() for name in names]
    rows = [[plain_text(getattr(action, name)) for name in names] for action in ranked]
    for action, row in zip(ranked, rows, strict=True):
        row[names.index("status")] += ", overdue" if day and action.is_overdue(day) else ""
    return columns_of(dict.fromkeys(headings, "text"), rows)


def title_of(result: Result) -> str:
    """Name a result, telling apart two checks of a kind."""
    return titled(result.title, result.name, result.key) if result.title else result.name


class Entry(NamedTuple):
    """A line of a report's opening: a result, the light to show for it, and what to say."""

    result: Result
    badge: Badge | None
    text: str


@dataclass(frozen=True)
class Outline:
    """The parts of a report."""

    report: Report

    @property
    def sentence(self) -> str:
        """Say in plain words what the overall light rests on."""
        report, counted = self.report, self.report.counted
        if report.default_limits and report.answers:
            return self._by_question()
        if not counted:
            reasons = [ground.reason for ground in report.grounds]
            return (
                f"{reasons[0][0].upper()}{reasons[0][1:]}."
                if reasons
                else "No check that counts has a light, so there is no verdict."
            )
        findings, doubtful = len(report.findings), len(self.alarms) - len(report.findings)
        grey = sum(report.counts_as(result.name) == Light.GREY for result in counted)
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
                sentence += (
                    f" Sampling noise is ruled out for {findings} and could explain {doubtful}."
                )
        elif not judged:
            return "No check could be judged."
        else:
            sentence = f"None of {total} is past a limit." if judged > 1 else "No limit is passed."
        if grey:
            sentence += (
                f" Another {count_of(grey, 'check').removeprefix('1 ')} could not be judged."
            )
        if (
            report.light == Light.RED
            and findings
            and all(ground.proven != Light.RED for ground in report.grounds)
        ):
            sentence += " No red light is conclusive."
        accuracy = [r for r in report.values() if r.topic in ("regression", "classification")]
        if accuracy and not any(
            result.thresholds and result.p_value is None for result in accuracy
        ):
            sentence += (
                " No measure of accuracy has limits, so the verdict does not cover accuracy."
            )
        return sentence

    def _by_question(self) -> str:
        parts = []
        for light in reversed(Light):
            names = [name for name, answer in self.report.answers.items() if answer.light == light]
            if names:
                parts.append(f"{list_some(names, 7)} {'is' if len(names) == 1 else 'are'} {light}")
        text = "; ".join(parts)
        return f"{text[0].upper()}{text[1:]}."

    @property
    def calls_for(self) -> str:
        """Say what the verdict's colour usually calls for."""
        return CALLS_FOR[self.report.light] if self.report.light else ""

    @cached_property
    def questions(self) -> list[Question]:
        """Each answer, with the results that count in it and its figure."""
        return [question_for(self.report, key) for key in self.report.answers]

    @property
    def glossary(self) -> dict[str, str]:
        """The terms that the opening uses, each with its meaning."""
        said = [f"{question.text} {question.message}" for question in self.questions]
        words = Vocabulary(self.report.positives)
        return {term: words(text) for term, text in glossary_of([self.sentence, *said]).items()}

    @cached_property
    def basis(self) -> list[str]:
        """Sentences on how the rows were weighted, clustered and left out."""
        weighted: dict[tuple[str, bool], list[Result]] = {}
        for result in self.report.values():
            if (weight := held(result, "params").get("weight")) is not None:
                weighted.setdefault((str(weight), has_sampling_weights(result)), []).append(result)
        able = sum("weight" in held(result, "params") for result in self.report.values())
        sentences = []
        for (weight, is_sampling), results in weighted.items():
            where = "" if len(results) == able else f" in {list_some(list(map(title_of, results)))}"
            sentences.append(
                f"Rows are weighted by {weight}{where}, so counts are sums of sampling weights."
                if is_sampling
                else f"Each row counts as often as {weight} says{where}."
            )
        return [*sentences, *self.report.assumptions]

    def is_folded(self, result: Result) -> bool:
        """Whether a result is put aside: it has no alarm, no remark and no question's figure."""
        if not self.report.answers or self.remark("check", result.name):
            return False
        is_quiet = self.report.counts_as(result.name) in (None, Light.GREEN)
        return is_quiet and result.name not in self.illustrated

    @cached_property
    def illustrated(self) -> set[str]:
        """The names of the results whose figures illustrate the answers."""
        return {figure.result.name for one in self.questions for figure in one.figures}

    def limits(self, result: Result) -> str:
        """Say in a word whose limits a result's light follows."""
        return LIMITS[self.report.limits_of(result.name)]

    @property
    def counted_columns(self) -> list[Column]:
        """A table of the checks that count, with their limits."""
        rows = []
        for result in (one for section in self.sections for one in section.counted):
            remark = self.remark("check", result.name)
            own = badge_of(remark.override.light) if remark and remark.override else None
            lights = badge_of(self.report.counts_as(result.name)), own
            limits = *tables.limit_texts(result), self.limits(result)
            rows.append((*_measured(result), *limits, *lights))
        kinds = {"Yellow": "number", "Red": "number", "Limits": "text"}
        return columns_of({"Check": "text", **_MEASURED, **kinds, **_LIGHTS}, rows)

    @staticmethod
    def further_columns(results: Iterable[Result]) -> list[Column]:
        """Tabulate the further measures that have a value."""
        rows = []
        for result in results:
            title, *numbers = _measured(result)
            if worst := result.details.get("worst_feature"):
                title += f", worst for {worst}"
            rows.append((title, *numbers, tables.usual_text(result)))
        kinds = {"Measure": "text", **_MEASURED, "Usually": "text"}
        return columns_of(kinds, [row for row in rows if row[1]])

    @cached_property
    def grade_table(self) -> GradeTable | None:
        """One table by grade, which stands for the tables of the results that it names."""
        return merge_grades(self.report.values())

    @cached_property
    def alarms(self) -> list[Result]:
        """The results that count as yellow or red, worst first."""
        report, lights = self.report, (Light.RED, Light.YELLOW)
        return [
            report[name] for light in lights for name in report if report.counts_as(name) == light
        ]

    @cached_property
    def findings(self) -> list[Finding]:
        """The yellow and red answers, numbered from the worst."""
        alarmed = [question for question in self.questions if question.light.is_alarm]
        alarmed.sort(key=lambda question: -question.light.severity)
        actions, findings = self.report.review.actions if self.report.review else (), []
        for number, question in enumerate(alarmed, 1):
            names = {one.check for one in question.answer.grounds if one.light.is_alarm}
            alarms = [result for result in question.results if result.name in names]
            own = [one for one in actions if one.finding in (question.key, *names)]
            actions = tuple(one for one in actions if one not in own)
            findings.append(Finding(number, question, alarms, own))
        return findings

    @property
    def other_actions(self) -> list[Action]:
        """The actions that answer none of this report's findings, such as last year's."""
        placed = [action for finding in self.findings for action in finding.actions]
        actions = self.report.review.actions if self.report.review else ()
        return [action for action in actions if action not in placed]

    @cached_property
    def unjudged(self) -> list[Entry]:
        """The results that failed or are grey in whole or in part, each with what went unjudged."""
        return [
            Entry(
                r,
                badge_of("grey") if r.light == Light.GREY else None,
                _in_part(r.not_judged) if r.not_judged and tables.value_text(r) else r.message,
            )
            for r in self.report.values()
            if r.light == Light.GREY or r.not_judged or r.failed
        ]

    @property
    def skipped(self) -> dict[str, list[str]]:
        """The titles of the skipped checks, under their reasons."""
        titles = self.report.skipped_titles
        return {
            reason: [titles.get(name) or name for name in names]
            for reason, names in _by_reason(self.report.skipped).items()
        }

    @property
    def skipped_sentences(self) -> list[str]:
        """Say which checks were skipped and why, a reason at a time."""
        return [
            f"{titles[0]} was skipped. {reason}"
            if len(titles) == 1
            else f"{list_some(titles, len(titles))} were skipped. {re.sub('^It ', 'Each ', reason)}"
            for reason, titles in self.skipped.items()
        ]

    def remark(self, kind: str, name: str) -> Remark | None:
        """Find what the review says on the verdict, an answer or a check."""
        remarks = self.report.remarks
        return next((one for one in remarks if (one.kind, one.name) == (kind, name)), None)

    @property
    def byline(self) -> str:
        """Name the review's author and date."""
        review = self.report.review
        return ", ".join(map(str, filter(None, [review.author, review.date]))) if review else ""

    @property
    def review_texts(self) -> dict[str, str]:
        """The review's scope, method and limitations, as far as it has them."""
        names = ("scope", "method", "limitations") if self.report.review else ()
        texts = {name.capitalize(): getattr(self.report.review, name) for name in names}
        return {heading: text for heading, text in texts.items() if text}

    @cached_property
    def sections(self) -> list[Section]:
        """A section for each question, and then one for each topic that belongs to none."""
        sections = {one.key: Section(one.text, one, [], []) for one in self.questions}
        # A result that counts in two answers is shown in the one where it counts most.
        grounds = [(one.key, ground) for one in self.questions for ground in one.answer.grounds]
        homes: dict[str | None, str] = {}
        for key, ground in sorted(grounds, key=lambda pair: -pair[1].light.severity):
            homes.setdefault(ground.check, key)
        for one in self.questions:
            sections[one.key].counted.extend(r for r in one.results if homes[r.name] == one.key)
        for result in (one for name, one in self.report.items() if name not in homes):
            key = "ranking" if result.key in _OF_RANKING else question_of(result.topic)
            if key not in sections or key == "other" or result.topic == "features":
                key = topic_title(result.topic)
            sections.setdefault(key, Section(key, None, [], [])).further.append(result)
        return list(sections.values())

    @cached_property
    def segments(self) -> list[tuple[str, "Outline"]]:
        """Each segment with its level as text, the same before and after JSON."""
        parts = self.report.segments.items()
        return [(label_text(plain(level)), Outline(part)) for level, part in parts]

    @property
    def brief(self) -> str:
        """The light and the names of the findings, which is all that is said of a segment."""
        names = [result.name for result in self.report.findings]
        findings = f", with findings in {list_some(names, 5)}" if names else ""
        return f"{self.report.light or 'no light'}{findings}"

    @cached_property
    def roles(self) -> dict[str, Any]:
        """The columns and the model on which all checks agree, so that they are listed once."""
        given = [held(result, "params") for result in self.report.values()]
        shared = {}
        for name in (name for name, role in ROLES.items() if role.kind != "setting"):
            values = [params[name] for params in given if params.get(name) is not None]
            if values and all(value == values[0] for value in values):
                shared[name] = values[0]
        return shared

    @cached_property
    def parameters(self) -> dict[str, dict[str, Any]]:
        """Each check's other parameters that are set."""
        return {
            name: {
                parameter: value
                for parameter, value in held(result, "params").items()
                if value is not None
                and parameter not in (*self.roles, "name")
                and (parameter, value) != ("advisory", False)
            }
            for name, result in self.report.items()
        }


def topic_title(topic: str) -> str:
    """Give the heading of a topic, ours or the user's."""
    return TOPICS.get(topic, topic[:1].upper() + topic[1:] or "Other")


def _measured(result: Result) -> tuple[str, str, str]:
    return title_of(result), tables.value_text(result), tables.interval_text(result)


def _by_reason(reasons: Mapping[str, str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        groups.setdefault(reason, []).append(name)
    return groups


def _in_part(parts: Mapping[str, str]) -> str:
    groups = _by_reason({name: reason.rstrip(".") for name, reason in parts.items()})
    clauses = [f"{list_some(names, 6)} ({why})" for why, names in groups.items()][:MOST_REASONS]
    if rest := sum(map(len, list(groups.values())[MOST_REASONS:])):
        clauses.append(f"and {rest} more")
    return f"Judged only in part. Left out: {'; '.join(clauses)}."
