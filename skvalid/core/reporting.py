"""Turn what a check measured into a ``Result``."""

import contextlib
import math
import re
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from skvalid.core.fitted import Fitted
from skvalid.core.measurement import Measurement, value_shares
from skvalid.core.policy import UNJUDGED, Policy, Verdict, p_value_of, value_of
from skvalid.core.spec import Spec
from skvalid.data import Roles, Sample
from skvalid.data import requests as ask
from skvalid.data.estimators import description_of
from skvalid.data.roles import Attached
from skvalid.exceptions import InputError
from skvalid.results import Light, Result
from skvalid.results.formatting import (
    P_VALUE,
    PERCENT,
    POINTS,
    count_of,
    format_apart,
    format_interval,
    format_value,
    noise_clause,
    percent,
    sentence,
)
from skvalid.results.vocabulary import CREDIT, NEUTRAL, Vocabulary, has_credit_words
from skvalid.stats.intervals import ALPHA, Estimate, Significance

_CREDIT_ROLES = (
    "grade",
    "previous_grade",
    "model_grade",
    "master_scale",
    "exposure",
    "duration",
    "asset_correlation",
    "higher_is_safer",
)
_CREDIT_COLUMN = re.compile(r"(?<![a-z])(?:default(?:s|ed)?|bads?|pds?)(?![a-z])")
USUAL_SHARES = (
    *("share", "exposure_share", "cumulative_share", "mean_pd"),
    *("default_rate", "approval_rate", "control_rate", "rate_by_exposure"),
)


def positives_of(roles: Roles) -> str:
    """Give the noun that the user chose, or else the one that the roles point to."""
    if roles.positives is not None:
        return roles.positives
    columns = (c.origin if isinstance(c, Attached) else c for c in (roles.target, roles.prediction))
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", " ".join(c for c in columns if isinstance(c, str)))
    given = (getattr(roles, name) for name in _CREDIT_ROLES)
    is_credit = any(role is not None and role is not False for role in given)
    return CREDIT if is_credit or _CREDIT_COLUMN.search(words.lower()) else NEUTRAL


def vocabulary_of(sample: Sample, columns: Iterable[Hashable] = ()) -> Vocabulary:
    """Give a sample's words, with the names to be kept: its columns, and the levels of some."""
    if (positives := positives_of(sample.roles)) == CREDIT:
        return Vocabulary(CREDIT)
    whole = sample.source.whole

    def levels(column: Hashable) -> list[str]:
        is_text = whole.has(column) and whole.kind(column) == "category"
        labels = whole.summary(ask.Frequent(column)).labels if is_text else ()
        return [label for label in map(str, labels) if has_credit_words(label)]

    names = [name for name in map(str, whole.columns) if has_credit_words(name)]
    for column in set(columns) - {sample.roles.client, sample.roles.date}:
        with contextlib.suppress(InputError):
            names += whole.remember((vocabulary_of, column), partial(levels, column))
    return Vocabulary(positives, frozenset(names))


def opening(
    measurement: Measurement, verdict: Verdict, policy: Policy, title: str, unit: str, p_side: str
) -> str:
    """Say what was found, how large it is, and whether noise could explain it."""
    if measurement.statement is not None:
        return measurement.statement
    evidence, value = measurement.value, value_of(measurement.value)
    subject, verdict = measurement.subject or title, measurement.own_verdict or verdict
    if math.isnan(value):
        return f"{subject} could not be judged"
    if isinstance(evidence, Significance):
        # A p-value that has underflowed is small, not zero.
        value = max(value, sys.float_info.min)
    text = f"{subject} is {format_apart(value, policy.thresholds, unit)}"
    if isinstance(evidence, Significance) and p_side:
        text += f" ({p_side})"
    interval = evidence.interval() if isinstance(evidence, Estimate) else None
    if interval and interval[0] != interval[1]:
        text += f" (95% interval {format_interval(interval, unit)})"
    light = policy.light(value)
    if light is None or policy.thresholds is None:
        return text
    limit = format_value(policy.thresholds[light == Light.RED], unit, digits=6)
    is_green = light == Light.GREEN
    side = "within" if is_green else "outside"
    if policy.direction != "zero":
        side = "above" if is_green == (policy.direction == "higher") else "below"
        side = side if is_green or policy.passes_on_limit else f"at or {side}"
        side = "at" if is_green and math.isclose(value, policy.thresholds[0]) else side
    colour = "red" if light == Light.RED else "yellow"
    text += f", {side} the {colour} limit of {'±' if policy.direction == 'zero' else ''}{limit}"
    if verdict.light != light or not isinstance(evidence, Estimate | Significance):
        return text
    if isinstance(evidence, Estimate) and interval is None:
        return f"{text}, but there is no interval to tell this from sampling noise"
    if light == Light.GREEN:
        doubtful = isinstance(evidence, Estimate) and not verdict.conclusive
        return text + (", though sampling noise could hide a breach" if doubtful else "")
    # "Proven" asks for more than the interval that is shown, which must not seem to contradict it.
    is_past = interval is not None and all(policy.light(end) == light for end in interval)
    if verdict.conclusive and verdict.proven != light and not is_past:
        return f"{text}, but only the breach of the yellow limit is beyond sampling noise"
    is_clear = interval and policy.differs(evidence, ALPHA, limit=True) and not verdict.conclusive
    strictly = " once all the comparisons are allowed for" if is_clear else ""
    if not verdict.conclusive and verdict.alarm and verdict.alarm.is_alarm:
        doubt = "though its true size may be within the yellow limit"
        return f"{text}; the gap is real, {doubt}{strictly}"
    return text + noise_clause(bool(verdict.conclusive)) + strictly


def recorded_parameters(params: Mapping[str, Any], sample: Sample) -> dict[str, Any]:
    """Describe a check's parameters in a way that is the same for equal runs."""
    recorded = {name: getattr(value, "__name__", value) for name, value in params.items()}
    recorded.pop("n_jobs", None)
    recorded.pop("positives", None)
    if (model := params.get("estimator")) is not None:
        recorded["estimator"] = description_of(sample.source.whole, model)
    return recorded


def unjudged_result(
    blank: Mapping[str, Any], words: Vocabulary, reason: str, n_rows: int, *, failed: bool
) -> Result:
    """Give a grey result. ``blank`` has the fields that do not depend on the data."""
    message = sentence([f"{blank['title']} could not be judged: {words(reason)}"])
    return Result(
        **blank, light=Light.GREY, conclusive=False, failed=failed, message=message, n_rows=n_rows
    )


def result_of(
    blank: Mapping[str, Any],
    words: Vocabulary,
    policy: Policy,
    measurement: Measurement,
    sample: Sample,
    caveats: Sequence[str],
    notes: Mapping[str, Any],
) -> Result:
    """Judge a measurement and word it."""
    evidence = measurement.value
    verdict = measurement.verdict or policy.verdicts([evidence])[0]
    if math.isnan(value_of(evidence)) and policy.direction and not verdict.light:
        verdict = UNJUDGED
    n_rows = sample.n_rows if measurement.n_rows is None else measurement.n_rows
    n_dropped = max(sample.n_rows - n_rows, 0)
    first = opening(measurement, verdict, policy, blank["title"], blank["unit"], blank["p_side"])
    clauses = [first, *measurement.remarks]
    if n_dropped:
        rows = f"{count_of(n_dropped, 'row')} {'was' if n_dropped == 1 else 'were'}"
        clauses.append(f"{rows} left out {measurement.dropped_because}")
    usual = USUAL_SHARES + value_shares(blank["unit"])
    units = dict.fromkeys(usual if measurement.percent is None else measurement.percent, PERCENT)
    units |= dict.fromkeys(measurement.points, POINTS) | {"p_value": P_VALUE}
    if blank["unit"] == P_VALUE:
        units.setdefault("value", P_VALUE)
    table = dict(measurement.table.items())
    alarms = table.pop("alarm", ())
    if "note" in table and "note" not in measurement.keys:
        table["note"] = [words(note) if isinstance(note, str) else note for note in table["note"]]
    return Result(
        **blank,
        value=value_of(evidence),
        interval=evidence.interval() if isinstance(evidence, Estimate) else None,
        p_value=p_value_of(evidence) if measurement.p_value is None else measurement.p_value,
        light=verdict.light,
        conclusive=verdict.conclusive,
        proven=verdict.proven,
        alarm=verdict.alarm,
        row_alarms=tuple(Light(one) if isinstance(one, str) else None for one in alarms),
        message=words(sentence([*clauses, *caveats])),
        table=table,  # type: ignore[arg-type]
        keys=tuple(measurement.keys),
        units={str(name): units[name] for name in measurement.table if name in units},
        not_judged={str(part): words(reason) for part, reason in measurement.not_judged.items()},
        details={**measurement.details, **sample.notes, **notes},
        chart=words.chart(measurement.chart),
        n_rows=n_rows,
        n_dropped=n_dropped,
    )


def caveats_on(sample: Sample, fitted: Fitted, spec: Spec, *, predicts: bool) -> list[str]:
    """List what a reader must know about how the sample and the reference were used."""
    caveats = list(sample.remarks)
    weighted = sample.roles.weight is not None
    if weighted and not spec.weighted:
        caveats.append("this check cannot use weights, so every row counts once")
    if predicts and fitted.model and fitted.model.in_sample:
        how = " without weights" if weighted and fitted.model.ignored_weights else ""
        caveats.append(
            f"the model was fitted on the reference{how}, whose predictions are therefore in-sample"
        )
    if share := fitted.unlabelled_share:
        caveats.append(f"{percent(share)} of the reference has no target")
    return caveats


def without_certainty(measurement: Measurement, policy: Policy) -> Measurement:
    """Withhold the intervals and ``conclusive`` of a method that takes rows as independent."""
    evidence = measurement.value
    if not isinstance(evidence, Estimate | Significance):
        return measurement
    light = (measurement.verdict or Verdict(policy.light(evidence.value))).light
    table = {
        name: cells
        for name, cells in measurement.table.items()
        if name not in ("low", "high", "alarm")
    }
    if "conclusive" in table:
        table["conclusive"] = [False] * len(table["conclusive"])
    remark = "this check cannot allow for several rows per client, so it is never conclusive"
    return replace(
        measurement,
        value=Estimate(evidence.value)
        if isinstance(evidence, Estimate)
        else Significance(evidence.value, 1.0),
        verdict=Verdict(light, False) if light else Verdict(),
        own_verdict=None,
        table=table,  # type: ignore[arg-type]
        remarks=[*measurement.remarks, remark],
    )
