"""Evaluate one period with a monitor's suite, as far as its outcomes have arrived."""

import copy
import datetime
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from skvalid.checks.data.answers import refusals_clause
from skvalid.checks.data.lost_exposure import exposure_fault
from skvalid.checks.stability.performance import MAE
from skvalid.core import Check
from skvalid.core.counting import GREEN, Terms, rough
from skvalid.core.fitted import Fitted
from skvalid.core.policy import Policy
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.cutoff import without_unseen_refusals
from skvalid.data.opening import open_source
from skvalid.data.outcome_rows import has_closed_window, with_known_outcomes
from skvalid.data.roles import Attached, Roles
from skvalid.data.source import Source
from skvalid.exceptions import InputError
from skvalid.monitoring.evidence import NEGLIGIBLE, Evidence, PeriodEvidence
from skvalid.monitoring.windows import LOOKS, OVER_PERIODS
from skvalid.results import Ground, Light, Report
from skvalid.results.answers import Answer, joined
from skvalid.results.formatting import list_some
from skvalid.results.plain import plain
from skvalid.storable import decode, encode
from skvalid.suite.suite import Suite

EVIDENCE = PeriodEvidence.key
_OUTCOME_ROLES = ("target", "horizon", "as_of", "duration", "event")
_UNSCORED = Policy("lower", (0.01, 0.05))


@dataclass(frozen=True)
class Revision:
    """One update of a period.

    Parameters
    ----------
    report : Report
        The report, with the evidence of the earlier periods as it last stood.
    answers : mapping
        The answers without that evidence.
    evidence : Evidence
        What its outcomes say.
    predicts : str
        The kind of model, if there are outcomes.
    awaited : float
        The share of its outcomes that is missing.
    columns : list of str
        Its columns, apart from the target.
    """

    report: Report
    answers: Mapping[str, Answer]
    evidence: Evidence
    predicts: str
    awaited: float
    columns: list[str]

    @property
    def fingerprint(self) -> str:
        """Its figures, which are the same for the same rows in any order, as a digest is not."""
        reports, record = (
            [self.report, *self.report.segments.values()],
            self.report.samples["current"],
        )
        values = [
            [result.value, *result.table.get("value", ())]
            for report in reports
            for result in report.values()
            if result.topic not in ("drift", "explanation") and result.name not in OVER_PERIODS
        ]
        facts = [record.n_rows, record.first_date, record.last_date, list(self.report.segments)]
        text = json.dumps([plain(facts), self.awaited, plain(values), encode(self.evidence)])
        return re.sub(
            r"\d+\.\d+(e-?\d+)?", lambda number: f"{round(float(number[0]), 12):.8g}", text
        )


class _PeriodSuite(Suite):
    """A fitted suite with some of its checks, whose outcomes the monitor judges over periods."""

    shown_only: frozenset[str] = frozenset()

    def _terms(self, source: Source, roles: Roles, report: Report) -> Terms:
        terms = super()._terms(source, roles, report)
        # A role that only the checks of outcomes use is in use, even while those are awaited.
        return replace(
            terms, judges_model=False, shown_only=self.shown_only, looks=LOOKS, unused_roles=()
        )


def with_checks(suite: Suite, checks: Sequence[Check], **changes: Any) -> _PeriodSuite:
    """Copy a fitted suite with some of its checks, which then allow for a year of looks."""
    copies = list(map(copy.copy, checks))
    for check in copies:
        check.looks = LOOKS
    parameters = suite.get_params(deep=False) | {"checks": copies, **changes}
    return _PeriodSuite(**parameters)._keep(suite.fitted_)


def evaluate(
    suite: Suite, X: Any, y: Any, sample_weight: Any, *, as_of: Any, shares_leak: bool
) -> Revision:
    """Run the checks for which enough has arrived."""
    timing: dict[str, Any] = (
        {"as_of": as_of or suite.as_of or datetime.date.today()} if suite.horizon else {}
    )
    roles = replace(suite.check_params(), **timing)
    fit = suite.fitted_.whole.fits.get(EVIDENCE, Fitted())
    sample = fit.with_model(Sample(*open_source(X, y, sample_weight, roles)))
    if not sample.source.n_rows:
        raise InputError("The period is empty: it has no rows.")
    awaited, checks = _awaited(sample), list(suite.checks)
    on_outcomes = [check.label for check in checks if {"target", "event"} & set(check.needs)]
    # Rows without an outcome are awaited, and are no fault of the data.
    left_out = {"excluded_rows"} & set(suite.default_limits or ())
    if awaited > NEGLIGIBLE:
        left_out |= set(on_outcomes) - ({EVIDENCE} if awaited < 1 else set())
    without = dict.fromkeys(_OUTCOME_ROLES) if awaited == 1 else timing
    period = with_checks(suite, [c for c in checks if c.label not in left_out], **without)
    yardstick = fit.learned
    # The floor of amounts knows nothing of seasons, and the change since the reference is stricter.
    is_seasonal = yardstick and yardstick.months and MAE in yardstick.plain
    counted = {"gini", "grade_gini", "group_gaps", *(() if shares_leak else ["leakage"])}
    counted |= set() if is_seasonal and suite._training() is None else {"skill"}
    period.shown_only = frozenset(c.label for c in checks if "target" in c.needs) - counted
    report = period.evaluate(sample.source, y if awaited < 1 else None, sample_weight=sample_weight)
    found = report.get(EVIDENCE)
    if found and found.failed:
        raise InputError(found.message)
    details = found.details if found else {}
    report = report.with_header(results=[one for one in report.values() if one is not found])
    answers = dict(report.answers)
    if (change := report.get("performance_change")) and (new := change.details.get("new_class")):
        named = Answer(f"{new}.", (Ground(None, Light.YELLOW, Light.YELLOW, new),))
        answers["accuracy"] = joined(named, answers.get("accuracy"))
    own = [
        name
        for name in on_outcomes
        if name in left_out and name not in (suite.default_limits or ())
    ]
    own = [check.label for check in checks if check.label in own and check.thresholds]
    if data := _on_the_data(sample, awaited if on_outcomes else 0.0, own):
        answer = joined(data, answers.get("data"))
        notes = () if data.message in str(answer) else (data.message,)
        answers["data"] = replace(answer, notes=(*notes, *answer.notes))
    outcomes = suite.target, suite.duration, suite.event
    evidence = decode(json.loads(details["evidence"])) if "evidence" in details else Evidence()
    if awaited < 1 and found and not (evidence.level or evidence.performance) and "data" in answers:
        note = "The outcomes at hand are too few or too one-sided to be added up."
        answers["data"] = replace(answers["data"], notes=(*answers["data"].notes, note))
    columns = [
        c for c in sample.source.columns if c not in outcomes and not isinstance(c, Attached)
    ]
    predicts = details.get("predicts", "")
    return Revision(
        report, answers, evidence, predicts, awaited * bool(on_outcomes), sorted(map(str, columns))
    )


def _awaited(sample: Sample) -> float:
    """Give the share of the rows that have no outcome, or whose window is still open."""
    target = sample.roles.target if sample.roles.event is None else sample.roles.event
    if target is None or not sample.source.has(target):
        return 1.0
    if sample.roles.horizon is not None and not has_closed_window(sample):
        return 1.0
    sample = without_unseen_refusals(sample)
    known = with_known_outcomes(sample).source
    filled = known.summary(ask.Sums((terms.first,), (ask.Filled(target),))).totals.sum()
    return round(1 - float(filled) / sample.source.n_rows, 12)


def _on_the_data(sample: Sample, awaited: float, waiting: list[str]) -> Answer | None:
    """Say what is awaited, and count the rows that the model did not score."""
    light, reason = GREEN, ""
    if sample.roles.prediction is not None:
        scored = ask.Filled(sample.column_of("prediction"))
        unscored = float(sample.sums(terms.is_zero, of=[scored]).means.sum())
        by_rows = (
            _UNSCORED.light(unscored) or GREEN,
            f"{rough(unscored)} of the rows lack a prediction",
        )
        by_amount = exposure_fault(sample, _UNSCORED, [scored])
        light, reason = max(by_rows, by_amount, key=lambda one: one[0].severity)
    share = "All" if awaited == 1 else "Over 99%" if awaited > 0.99 else rough(awaited).capitalize()
    waits = [f"{share} of the outcomes are still awaited."] if awaited else []
    waits += [f"Your limits for {list_some(waiting)} wait for them."] if waits and waiting else []
    if refused := 1 - without_unseen_refusals(sample).source.n_rows / sample.source.n_rows:
        waits.append(f"{refusals_clause(refused).capitalize()}.")
    if light.is_alarm:
        message = f"{reason[0].upper()}{reason[1:]}."
        return Answer(message, (Ground(None, light, light, reason),), notes=tuple(waits))
    return Answer(" ".join(waits), (Ground(None, GREEN, GREEN),)) if waits else None
