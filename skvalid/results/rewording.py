"""Apply a change of wording to a whole report."""

from collections.abc import Callable
from dataclasses import replace

from skvalid.results.answers import Answer
from skvalid.results.report import Report
from skvalid.results.result import changed
from skvalid.results.vocabulary import without_hints


def reworded(report: Report, words: Callable[[str], str]) -> Report:
    """Reword what a report says beside its results."""
    answers = {
        question: Answer(
            words(answer.message),
            tuple(replace(ground, reason=words(ground.reason)) for ground in answer.grounds),
            tuple(map(words, answer.points)),
            tuple(filter(None, map(words, answer.notes))),
        )
        for question, answer in report.answers.items()
    }
    return report.with_header(
        answers=answers,
        assumptions=list(filter(None, map(words, report.assumptions))),
        skipped={name: words(reason) for name, reason in report.skipped.items()},
        skipped_titles={name: words(title) for name, title in report.skipped_titles.items()},
    )


def for_readers(report: Report) -> Report:
    """Leave out the hints for programmers, which belong in no page or document."""
    results = [
        changed(one, message=without_hints(one.message)) if "=" in one.message else one
        for one in report.values()
    ]
    segments = {level: for_readers(part) for level, part in report.segments.items()}
    return reworded(report.with_header(results=results, segments=segments), without_hints)
