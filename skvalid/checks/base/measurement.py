"""What a check measured, and the sentence that reports it."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from skvalid.checks.base.policy import Evidence, Policy, Verdict, value_of
from skvalid.checks.base.spec import Spec
from skvalid.results import Chart, Light
from skvalid.results.formatting import format_apart, format_interval, format_value
from skvalid.stats.intervals import Estimate, Significance


@dataclass(kw_only=True)
class Measurement:
    """What a check's ``measure`` returns. The base adds the light and words the message.

    Parameters
    ----------
    value : float, Estimate or Significance
        A float is a plain fact about the data, and its light is always conclusive. Use an
        ``Estimate`` for anything with sampling error, and a ``Significance`` for a test. Leave it
        out if the check only describes.
    n_rows : int, optional
        The rows used, if not all. The others are reported as left out.
    subject : str, optional
        What the value is, in place of the check's title: "<subject> is 40.6%".
    statement : str, optional
        The opening of the message, in place of the value and its comparison with the thresholds.
    remarks : sequence of str
        Further clauses of the message.
    dropped_because : str
        Why rows were left out, completing "3 rows were left out ...".
    table : mapping or DataFrame, optional
        Columns by name.
    percent : sequence of str
        The table's columns to show as percentages. ``p_value`` always is.
    details : mapping
        Further plain values.
    chart : Plot, Heatmap or Panels, optional
        The figure.
    verdict : Verdict, optional
        In place of the one that the thresholds give the value, such as a table's worst.
    own_verdict : Verdict, optional
        That of the value alone, for the message, where ``verdict`` also covers other rows.
    p_value : float, optional
        In place of the value's own.
    """

    value: Evidence = math.nan
    n_rows: int | None = None
    subject: str | None = None
    statement: str | None = None
    remarks: Sequence[str] = ()
    dropped_because: str = "for lack of a value"
    table: Mapping[str, Any] | pd.DataFrame = field(default_factory=dict)
    percent: Sequence[str] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    chart: Chart | None = None
    verdict: Verdict | None = None
    own_verdict: Verdict | None = None
    p_value: float | None = None


def opening(measurement: Measurement, verdict: Verdict, policy: Policy, spec: Spec) -> str:
    """Say what was found, how large it is, and whether noise could explain it."""
    if measurement.statement is not None:
        return measurement.statement
    evidence, value = measurement.value, value_of(measurement.value)
    subject, verdict = measurement.subject or spec.title, measurement.own_verdict or verdict
    if math.isnan(value):
        return f"{subject} could not be judged"
    if isinstance(evidence, Significance):
        # A p-value that has underflowed is small, not zero.
        value = max(value, sys.float_info.min)
    text = f"{subject} is {format_apart(value, policy.thresholds, spec.unit)}"
    interval = evidence.interval() if isinstance(evidence, Estimate) else None
    if interval and interval[0] != interval[1]:
        text += f" (95% interval {format_interval(interval, spec.unit)})"
    light = policy.light(value)
    if light is None or policy.thresholds is None:
        return text
    limit = format_value(policy.thresholds[light == Light.RED], spec.unit, digits=6)
    if light == Light.GREEN:
        side = {"higher": "above", "lower": "below"}.get(str(policy.direction), "within")
    else:
        side = {"higher": "at or below", "lower": "at or above"}.get(
            str(policy.direction), "outside"
        )
    colour = "red" if light == Light.RED else "yellow"
    text += f", {side} the {colour} limit of {'±' * (policy.direction == 'zero')}{limit}"
    if verdict.light != light or not isinstance(evidence, Estimate | Significance):
        return text
    if isinstance(evidence, Estimate) and interval is None:
        return f"{text}, but there is no interval to tell this from sampling noise"
    if light == Light.GREEN:
        doubtful = isinstance(evidence, Estimate) and not verdict.conclusive
        return text + ", though sampling noise could hide a breach" * doubtful
    return text + noise_clause(bool(verdict.conclusive))


def noise_clause(conclusive: bool) -> str:
    """End the report of an alarm."""
    if conclusive:
        return ", and sampling noise does not explain it"
    return ", but sampling noise could explain it"


def sentence(clauses: Sequence[str]) -> str:
    """Join clauses into one sentence."""
    return "; ".join(clause.rstrip(".") for clause in dict.fromkeys(clauses) if clause) + "."


def as_clause(error: BaseException) -> str:
    """Turn an error's message into the continuation of a sentence."""
    text = str(error).rstrip(".")
    is_plain_word = text[:1].isupper() and text.split(" ", 1)[0][1:].islower()
    return text[0].lower() + text[1:] if is_plain_word or text.startswith("A ") else text
