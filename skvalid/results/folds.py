"""The reports of a cross-validation, side by side and as one report."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, overload

import pandas as pd

from skvalid.exceptions import InputError
from skvalid.results.answers import QUESTIONS, Answer
from skvalid.results.formatting import count_of, format_value
from skvalid.results.light import Light, worst_light
from skvalid.results.report import Report
from skvalid.results.report_json import SampleRecord
from skvalid.results.result import Result

SPREAD = "across_folds"


class FoldReports(Sequence[Report]):
    """A sequence with a report for each fold, and a summary across them.

    ``cross_evaluate`` returns it. Its parameters are also its attributes.

    Parameters
    ----------
    reports : iterable of Report
        The reports, in the order of the folds.
    sample : SampleRecord, optional
        The record that identifies the data that was split.
    pooled : Report, optional
        The report on the out-of-fold predictions of all folds together, which gives the verdict.

    Examples
    --------
    >>> from skvalid import FoldReports, Report, Result
    >>> folds = FoldReports(Report([Result(name="gini", key="gini", value=v)]) for v in (0.5, 0.7))
    >>> folds.summary()[["mean", "min", "max"]]
           mean  min  max
    check
    gini    0.6  0.5  0.7
    """

    def __init__(
        self,
        reports: Iterable[Report],
        sample: SampleRecord | None = None,
        pooled: Report | None = None,
    ) -> None:
        self.reports = list(reports)
        self.sample = sample
        self.pooled = pooled

    @overload
    def __getitem__(self, fold: int) -> Report: ...
    @overload
    def __getitem__(self, fold: slice) -> list[Report]: ...
    def __getitem__(self, fold: int | slice) -> Report | list[Report]:
        return self.reports[fold]

    def __iter__(self) -> Iterator[Report]:
        return iter(self.reports)

    def __len__(self) -> int:
        return len(self.reports)

    @property
    def light(self) -> Light | None:
        """The verdict on the pooled predictions or, without those, the worst of any fold."""
        return worst_light(report.light for report in self._judged)

    @property
    def _judged(self) -> list[Report]:
        return self.reports if self.pooled is None else [self.pooled]

    def raise_on(self, light: str = "red", *, conclusive_only: bool = False) -> None:
        """Raise an error if the verdict is ``light`` or worse, or if anything is grey.

        Parameters
        ----------
        light : {"red", "yellow"}, default "red"
            The least severe light that fails.
        conclusive_only : bool, default False
            As for ``Report.raise_on``.
        """
        for report in self._judged:
            report.raise_on(light, conclusive_only=conclusive_only)

    def summary(self) -> pd.DataFrame:
        """Tabulate each check across the folds.

        Returns
        -------
        DataFrame
            Indexed by check: the ``mean``, ``std``, ``min`` and ``max`` of the ``n_folds`` values
            that are defined, the worst ``light``, and the number of folds of each colour.
        """
        rows = {}
        for name in dict.fromkeys(name for report in self.reports for name in report):
            results = [report[name] for report in self.reports if name in report]
            values = pd.Series([result.value for result in results], dtype=float).dropna()
            finite = values.abs().max() != float("inf")
            lights = [result.light for result in results]
            rows[name] = {
                "mean": values.mean(),
                "std": values.std() if finite else float("nan"),
                "min": values.min(),
                "max": values.max(),
                "n_folds": len(values),
                "light": (worst := worst_light(lights)) and worst.value,
                **{f"n_{light}": lights.count(light) for light in Light},
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("check")

    def _repr_html_(self) -> str:
        basis = "the worst fold" if self.pooled is None else "the pooled out-of-fold predictions"
        table = (
            self.summary().fillna({"light": ""}).to_html(float_format="{:.4g}".format, na_rep="")
        )
        return (
            f"<p><b>{len(self)} folds, verdict: {self.light or 'none'}</b>, from {basis}.</p>"
            f"{'' if self.pooled is None else self.pooled._repr_html_()}"
            '<details class="tex2jax_ignore mathjax_ignore" open>'
            f"<summary>Across the folds</summary>{table}</details>"
        )

    def __repr__(self) -> str:
        answers = self.pooled.answers.items() if self.pooled else ()
        lines = [f"{question} ({answer.light}): {answer}" for question, answer in answers]
        heading = "\n".join([f"{len(self)} folds, verdict: {self.light or 'none'}", *lines])
        return f"{heading}\n{self.summary().to_string(float_format='{:.4g}'.format, na_rep='')}"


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
