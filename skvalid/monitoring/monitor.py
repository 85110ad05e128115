"""A model's periods, each with one verdict."""

import json
import re
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import asdict, replace
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

from sklearn.exceptions import NotFittedError

from skvalid.checks.data.overlap import SampleOverlap
from skvalid.core.counting import GREEN, YELLOW
from skvalid.core.spec import PREDICTS
from skvalid.data.opening import open_source
from skvalid.exceptions import InputError, ValidationError
from skvalid.monitoring import periods
from skvalid.monitoring.evidence import PeriodEvidence
from skvalid.monitoring.periods import EVIDENCE, Revision
from skvalid.monitoring.windows import OVER_PERIODS, Judge
from skvalid.results import QUESTIONS, Comparison, Light, Report, worst_light
from skvalid.results.answers import Answer, joined
from skvalid.results.formatting import PERCENT, count_of, format_apart, list_some
from skvalid.results.plain import FilePath, plain, write_whole
from skvalid.results.vocabulary import Vocabulary
from skvalid.stats.labels import natural_key
from skvalid.storable import decode, encode
from skvalid.suite.saving import read_fitted, sealed, unsealed, write_fitted
from skvalid.suite.suite import Suite
from skvalid.suite.verdict import while_it_holds

DEFAULT_TITLE = "Monitoring"
FORMAT, FORMAT_VERSION = "skvalid.monitor", 1
_ON_OUTCOMES = ("ranking", "accuracy", "calibration")
# With more of its outcomes awaited, the bounds of a period would only blur the others.
_FEW = 0.1
_SUSPICIONS = ("leakage", "gini", "grade_gini")


class Monitor(Mapping[str, Report]):
    """Judge a model period by period, with outcomes as they arrive.

    It is a mapping from the periods' labels, in order of time, to their latest reports. Evidence
    on calibration and performance adds up over the last twelve periods. What is usual between the
    reference's own months is no alarm, and false alarms are controlled over twelve looks.

    Parameters
    ----------
    suite : Suite
        The checks and the roles, usually a preset. It is not changed.

    Examples
    --------
    >>> from skvalid import Monitor, datasets, presets
    >>> monitor = Monitor(presets.pd_model(target="default", prediction="pd"))
    >>> monitor = monitor.fit(datasets.make_credit_portfolio(5_000))
    >>> march = datasets.make_credit_portfolio(2_000, miscalibration=1, random_state=1)
    >>> print(monitor.update(march.drop(columns="default"), label="2025-03").light)
    green
    >>> print(monitor.update(march, label="2025-03").light, len(monitor.revisions("2025-03")))
    red 2
    """

    def __init__(self, suite: Suite) -> None:
        if not isinstance(suite, Suite):
            raise InputError(f"A monitor takes a suite or a preset, not {type(suite).__name__}.")
        self.suite = suite
        self._fitted: Suite | None = None
        self._shares_leak = False
        self._periods: dict[str, list[Revision]] = {}

    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Learn from the reference, and forget any periods. None of its rows are kept.

        Parameters
        ----------
        X : frame or array
            The reference. With dates, it shows how much a month may differ from the whole.
        y : array-like, optional
            The outcomes, in place of ``target``.
        sample_weight : array-like, optional
            The weights, in place of ``weight``.

        Returns
        -------
        self
        """
        given = self.suite.get_params(deep=False)
        roles, checks = self.suite.check_params(), list(self.suite.checks)
        if all("target" in check.needs for check in checks):
            # A period without outcomes still needs a report.
            checks.append(SampleOverlap(thresholds=None))
        if roles.has_model or roles.grade is not None:
            predicts = PREDICTS.get(self.suite.from_preset or "")
            checks.append(PeriodEvidence(predicts=predicts, features=(), thresholds=None))
        limits = given["default_limits"] and {**given["default_limits"], EVIDENCE: None}
        suite = Suite(**given | {"checks": checks, "default_limits": limits})
        # Opened once, so that a model predicts the reference once.
        each = (check.own_roles() for check in checks)
        source, _ = open_source(X, y, sample_weight, suite.check_params(), each)
        suite.fit(source, y, sample_weight=sample_weight)
        self._shares_leak = False
        suspicious = [check for check in checks if check.label in _SUSPICIONS]
        if suspicious and limits and Judge(suite).check.learned:
            own = periods.with_checks(suite, suspicious, by=None)
            data = own.evaluate(source, y, sample_weight=sample_weight).answers.get("data")
            self._shares_leak = bool(data and data.light.is_alarm)
        self._start(suite, {})
        return self

    def _start(self, suite: Suite, found: dict[str, list[Revision]]) -> None:
        self._fitted, self._periods = suite, found
        self._judge = Judge(suite) if EVIDENCE in suite.fitted_.whole.fits else None

    @property
    def _suite(self) -> Suite:
        if self._fitted is None:
            raise NotFittedError("The monitor is not fitted. Call fit on the reference first.")
        return self._fitted

    def update(
        self,
        X: Any,
        y: Any = None,
        *,
        label: Hashable,
        sample_weight: Any = None,
        as_of: Any = None,
    ) -> Report:
        """Judge a period. A label that is known makes a revision, unless the rows are the same.

        While outcomes are awaited, an alarm needs a gap that holds however untypical those are
        which came first. If the call fails, the monitor stays as it was.

        Parameters
        ----------
        X : frame or array
            All rows of the period. An outcome that is still awaited is missing, and so may the
            whole column be.
        y : array-like, optional
            The outcomes, in place of ``target``.
        label : hashable
            The period's name, which is kept as text. Periods are ordered by labels that are numbers
            or start with a year, such as "2025-03", or else by their dates, or else as they came.
        sample_weight : array-like, optional
            The weights, in place of ``weight``.
        as_of : date or str, optional
            With ``horizon``, the day up to which outcomes are known. By default the suite's own,
            or else today.

        Returns
        -------
        Report
        """
        if label is None or not (name := str(label)).strip():
            raise InputError("label names the period, such as '2025-03'.")
        new = periods.evaluate(
            self._suite, X, y, sample_weight, as_of=as_of, shares_leak=self._shares_leak
        )
        earlier = self._periods.get(name, [])
        if earlier and (changed := sorted({*earlier[-1].columns} ^ {*new.columns})):
            raise InputError(
                f"The period {name!r} came with other columns before: only one of the two has "
                f"{list_some(changed)}. A revision needs the same columns, apart from the outcome."
            )
        if not earlier or earlier[-1].fingerprint != new.fingerprint:
            found = _in_order(self._periods | {name: [*earlier, new]})
            for later in list(found)[list(found).index(name) :]:
                *kept, last = found[later]
                found[later] = [*kept, replace(last, report=self._report(later, found))]
            self._periods = found
        return self[label]

    def _report(self, label: str, found: Mapping[str, list[Revision]]) -> Report:
        """Add to a period's own answers what it shows together with the complete ones before it."""
        own = found[label][-1]
        results = [one for one in own.report.values() if one.name not in OVER_PERIODS]
        answers, words = dict(own.answers), Vocabulary(own.report.positives, frozenset(found))
        before = takewhile(lambda other: other != label, found if own.awaited <= _FEW else ())
        labels = [*(other for other in before if found[other][-1].awaited <= _FEW), label]
        evidence = [found[one][-1].evidence for one in labels]
        judged = self._judge(labels, evidence, own.predicts, own.awaited) if self._judge else ()
        for question, result, answer in judged:
            results.append(
                replace(result, message=words(result.message), positives=words.positives)
            )
            answer = replace(answer, message=words(answer.message))
            answers[question] = joined(answer, answers.get(question))
        on_outcomes = [answers[question].light for question in _ON_OUTCOMES if question in answers]
        if (
            own.awaited <= _FEW
            and worst_light(on_outcomes) in (GREEN, YELLOW)
            and "stability" in answers
        ):
            answers["stability"] = _while_it_holds(answers["stability"], own.report)
        return own.report.with_header(
            results=results,
            answers={question: answers[question] for question in QUESTIONS if question in answers},
            default_limits={*own.report.default_limits, *OVER_PERIODS} - {EVIDENCE},
            title=f"{self._title}: {label}",
        )

    @property
    def _title(self) -> str:
        return self._suite.title or DEFAULT_TITLE

    def __getitem__(self, label: Hashable) -> Report:
        return self.revisions(label)[-1]

    def __iter__(self) -> Iterator[str]:
        return iter(self._periods)

    def __len__(self) -> int:
        return len(self._periods)

    def revisions(self, label: Hashable) -> list[Report]:
        """List a period's reports, the earliest first.

        Parameters
        ----------
        label : hashable
            The period.

        Returns
        -------
        list of Report
        """
        if str(label) not in self._periods:
            known = list_some(list(self)[::-1], 12) or "none"
            raise KeyError(f"The monitor has no period {label!r}. It has {known}.")
        return [revision.report for revision in self._periods[str(label)]]

    @property
    def awaited(self) -> dict[str, float]:
        """The share of the outcomes that is missing, for each period in which any is."""
        return {
            label: updates[-1].awaited
            for label, updates in self._periods.items()
            if updates[-1].awaited
        }

    def _standing(self) -> dict[str, Report]:
        """Give the latest period, and what those since the last complete one say on outcomes."""
        standing = {label: self[label] for label in list(self)[-1:]}
        for label in reversed(list(self)):
            answers = {q: a for q, a in self[label].answers.items() if q in _ON_OUTCOMES}
            if answers:
                standing.setdefault(label, self[label].with_header(answers=answers))
                if self.awaited.get(label, 0) <= _FEW:
                    break
        return standing

    @property
    def light(self) -> Light | None:
        """The verdict on the latest period, and on the outcomes since the last complete one."""
        return worst_light(report.light for report in self._standing().values())

    def raise_on(self, light: str = "red", *, conclusive_only: bool = False) -> None:
        """Raise an error if ``light`` is this or worse, or if anything is grey or no period came.

        Parameters
        ----------
        light : {"red", "yellow"}, default "red"
            The least severe light that fails.
        conclusive_only : bool, default False
            As for ``Report.raise_on``.
        """
        if not self:
            raise ValidationError("The monitor has no period, so nothing was judged.")
        for label, report in self._standing().items():
            try:
                report.raise_on(light, conclusive_only=conclusive_only)
            except ValidationError as error:
                raise ValidationError(f"{label}: {error}") from None

    def summary_sentences(self) -> list[str]:
        """Say what is wrong now and since when, what is awaited, and what was revised."""
        said = []
        if self and self.light != self[list(self)[-1]].light:
            said.append(f"The verdict is {self.light}, by the outcomes of an earlier period.")
        for label, report in self._standing().items():
            for question, answer in report.answers.items():
                if answer.light != GREEN:
                    back = list(self)[list(self).index(label) :: -1]
                    lit = takewhile(lambda one, q=question: _is_lit(self[one], q), back)  # type: ignore[misc]
                    first = list(lit)[-1]
                    when = f"since {first}. In {label}" if first != label else f"in {label}"
                    said.append(f"The {question} answer is not green {when}: {answer.message}")
        waits = [
            f"{label} ({format_apart(share, (1,), PERCENT)})"
            for label, share in self.awaited.items()
        ]
        revised = [label for label, found in self._periods.items() if len(found) > 1]
        said += [f"Outcomes are awaited for {list_some(waits[::-1], 12)}."] if waits else []
        return said + ([f"Revised: {list_some(revised[::-1], 12)}."] if revised else [])

    def comparison(self) -> Comparison:
        """Give the periods' latest reports as a series."""
        if not self:
            raise InputError("The monitor has no period yet. Call update first.")
        return Comparison(self, series=True, title=self._title, notes=self.summary_sentences())

    def to_html(self, path: FilePath | None = None) -> str:
        """Render all periods as one self-contained page.

        Parameters
        ----------
        path : path-like, optional
            Where to write it.

        Returns
        -------
        str
            The page.
        """
        return self.comparison().to_html(path)

    def save(self, path: FilePath) -> None:
        """Write the monitor as JSON, with summaries only, and neither a pickle nor a model.

        Parameters
        ----------
        path : path-like
            The file. It is replaced in one step.
        """
        suite = self._suite
        content = {
            "suite": json.loads(write_fitted(suite.get_params(deep=False), suite.fitted_)),
            "shares_leak": self._shares_leak,
            "periods": [
                [label, list(map(_written, updates))] for label, updates in self._periods.items()
            ],
        }
        write_whole(path, sealed(content, FORMAT, FORMAT_VERSION).encode())

    @classmethod
    def load(cls, path: FilePath, estimator: Any = None) -> Self:
        """Read what ``save`` wrote. Nothing in the file is executed or imported.

        Parameters
        ----------
        path : path-like
            The file.
        estimator : object, optional
            The fitted model, if the suite had one.

        Returns
        -------
        Monitor

        Raises
        ------
        InputError
            If the file is damaged, or a later version of skvalid wrote it in a newer format.
        """
        content = unsealed(Path(path).read_bytes(), FORMAT, FORMAT_VERSION)
        parameters, fitted = read_fitted(json.dumps(content["suite"]).encode(), estimator)
        own = [check for check in parameters["checks"] if check.label != EVIDENCE]
        monitor = cls(Suite(**parameters).set_params(checks=own))
        monitor._shares_leak = content["shares_leak"]
        found = {label: list(map(_read, updates)) for label, updates in content["periods"]}
        monitor._start(Suite(**parameters)._keep(fitted), found)
        return monitor

    @property
    def estimator_(self) -> Any:
        """The model in use, which ``load`` needs again."""
        return self._suite.estimator_

    def __repr__(self) -> str:
        lines = [f"{label}: {report.light}" for label, report in self.items()]
        heading = f"Monitor of {count_of(len(self), 'period')}: {self.light or 'no light'}"
        return "\n".join([heading, *lines, *self.summary_sentences()])


def _is_lit(report: Report, question: str) -> bool:
    return question in report.answers and report.answers[question].light != GREEN


def _while_it_holds(answer: Answer, report: Report) -> Answer:
    grounds = (while_it_holds(one, report.default_limits) for one in answer.grounds)
    return replace(answer, grounds=tuple(grounds))


def _in_order(found: dict[str, list[Revision]]) -> dict[str, list[Revision]]:
    records = {label: updates[-1].report.samples["current"] for label, updates in found.items()}
    labels = list(found)
    if all(re.fullmatch(r"\d+|\d{4}[-/_ .]?[QHWM]?\d[-/_ .:\dT]*", label) for label in labels):
        labels.sort(key=natural_key)
    elif all(record.last_date for record in records.values()):
        labels.sort(key=lambda label: str(records[label].last_date))
    return {label: found[label] for label in labels}


def _written(revision: Revision) -> dict[str, Any]:
    return vars(revision) | {
        "report": json.loads(revision.report.to_json()),
        "answers": {question: plain(asdict(one)) for question, one in revision.answers.items()},
        "evidence": encode(revision.evidence),
    }


def _read(content: dict[str, Any]) -> Revision:
    parts = {
        "report": Report.from_json(json.dumps(content["report"])),
        "answers": {
            question: Answer.from_dict(one) for question, one in content["answers"].items()
        },
        "evidence": decode(content["evidence"]),
    }
    return Revision(**content | parts)


def reports_replaced(earlier: Path, later: Path) -> dict[str, Report]:
    """Give a saved monitor's latest reports, unless a later file would lose any of its updates."""
    old, new = (unsealed(path.read_bytes(), FORMAT, FORMAT_VERSION) for path in (earlier, later))
    if old["suite"]["checksum"] != new["suite"]["checksum"]:
        raise InputError("The run holds a different monitor. Use a new run or another prefix.")

    def digests(updates: list[dict[str, Any]]) -> list[str]:
        return [update["report"]["samples"]["current"]["digest"] for update in updates]

    kept = {label: digests(updates) for label, updates in new["periods"]}
    for label, updates in old["periods"]:
        if kept.get(label, [])[: len(updates)] != digests(updates):
            raise InputError(
                f"The run holds an update of {label!r} that this monitor lacks. Read the monitor "
                "back with load_monitor, and update that."
            )
    return {label: _read(updates[-1]).report for label, updates in old["periods"]}
