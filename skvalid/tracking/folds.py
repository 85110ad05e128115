"""The reports of a cross-validation as one report."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from skvalid.exceptions import InputError
from skvalid.results import QUESTIONS, Answer, FoldReports, Light, Report, Result, worst_light
from skvalid.results.formatting import count_of, format_value

SPREAD = "across_folds"


def report_of_folds(folds: FoldReports) -> Report:
    """Give each check its mean, with the folds' own reports as segments.

    The verdict and the lights are those of the pooled predictions, or else of the worst fold.
    Folds are not logged as steps, because MLflow would show the last one as the run's value.
    """
    if not folds:
        raise InputError("There are no folds to log.")
    named = {f"fold_{number}": report for number, report in enumerate(folds)}
    summary = folds.summary()
    results = [
        _across({fold: report[name] for fold, report in named.items() if name in report}, row)
        for name, row in zip(summary.index, summary.to_dict("records"), strict=True)
    ]
    ran, judge = {result.name for result in results}, folds.pooled
    if judge is not None:
        results = [_with_light_of(judge.get(result.name), result) for result in results]
        results += [result for name, result in judge.items() if name not in ran]
        ran.update(judge)
    return Report(
        results,
        skipped={
            name: reason
            for report in folds
            for name, reason in report.skipped.items()
            if name not in ran
        },
        skipped_titles={k: v for report in folds for k, v in report.skipped_titles.items()},
        answers=_worst_answers(named) if judge is None else judge.answers,
        assumptions=folds[0].assumptions,
        default_limits=folds[0].default_limits,
        samples={"current": folds.sample} if folds.sample else {},
        segments=dict(named.items()),
        by="fold",
        title=f"{folds[0].title}: {count_of(len(folds), 'fold')}",
        fields=folds[0].fields,
        versions=folds[0].versions,
    )


def _with_light_of(judged: Result | None, mean: Result) -> Result:
    """Show the light on which the verdict rests, so that a check cannot contradict its answer."""
    if judged is None or judged.light is None:
        return mean
    lights = ("light", "conclusive", "proven", "alarm", "failed", "thresholds", "not_judged")
    message = f"{mean.message} The verdict rests on this: {judged.message}"
    return replace(mean, message=message, **{name: getattr(judged, name) for name in lights})


def _worst_answers(folds: Mapping[str, Report]) -> dict[str, Answer]:
    """Answer each question as its worst fold does, on the grounds of all folds."""
    answers = {}
    for question in QUESTIONS:
        given = {fold: r.answers[question] for fold, r in folds.items() if question in r.answers}
        if given:
            worst = max(given, key=lambda fold: given[fold].light.severity)
            grounds = dict.fromkeys(g for answer in given.values() for g in answer.grounds)
            message = f"In {worst}, the worst: {given[worst].message}"
            answers[question] = replace(given[worst], message=message, grounds=tuple(grounds))
    return answers


def _across(results: Mapping[str, Result], summary: Mapping[Any, Any]) -> Result:
    first = next(iter(results.values()))
    light = worst_light(result.light for result in results.values())
    worst = [result for result in results.values() if result.light == light]
    # One conclusive alarm is a finding, but green is conclusive only if it is so in every fold.
    combine = any if light and light.is_alarm else all
    mean, low, high = (format_value(summary[name], first.unit) for name in ("mean", "min", "max"))
    message = "There is no value to average: see each fold's own report."
    if summary["n_folds"]:
        message = f"The mean of {count_of(summary['n_folds'], 'fold')} is {mean} ({low} to {high})."
    if light:
        message += f" The worst light is {light}, in {len(worst)} of {len(results)}."
    columns = ("value", "light", "conclusive") if light else ("value",)
    same_limits = all(result.thresholds == first.thresholds for result in results.values())
    shared = ("name", "key", "title", "topic", "params", "unit", "direction", "advisory")
    return Result(
        **{name: getattr(first, name) for name in shared},
        value=summary["mean"],
        light=light,
        conclusive=combine(result.conclusive for result in worst) if light else None,
        thresholds=first.thresholds if same_limits else None,
        message=message,
        table=pd.DataFrame(
            {"fold": list(results)}
            | {name: [getattr(result, name) for result in results.values()] for name in columns}
        ),
        units={"value": first.unit} if first.unit else {},
        # An alarm in one fold must not hide that another went unjudged.
        not_judged={
            fold: "its own report gives the reason"
            for fold, result in results.items()
            if result.light == Light.GREY or result.not_judged
        },
        details={SPREAD: {name: summary[name] for name in ("std", "min", "max")}}
        if summary["n_folds"]
        else {},
        n_rows=sum(result.n_rows for result in results.values()),
        n_dropped=sum(result.n_dropped for result in results.values()),
    )
