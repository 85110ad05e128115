"""The sentence that reports a measurement."""

import math
import sys
from collections.abc import Sequence

from skvalid.core.measurement import Measurement
from skvalid.core.policy import Policy, Verdict, value_of
from skvalid.results import Light
from skvalid.results.formatting import format_apart, format_interval, format_value
from skvalid.stats.intervals import Estimate, Significance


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
    if not verdict.conclusive and verdict.alarm and verdict.alarm.is_alarm:
        return f"{text}; the gap is real, though its true size may be within the yellow limit"
    return text + noise_clause(bool(verdict.conclusive))


def noise_clause(conclusive: bool) -> str:
    """End the report of an alarm."""
    if conclusive:
        return ", and sampling noise does not explain it"
    return ", but sampling noise could explain it"


def sentence(clauses: Sequence[str]) -> str:
    """Join clauses into one sentence."""
    text = "; ".join(clause.rstrip(".") for clause in dict.fromkeys(clauses) if clause)
    return text if text.endswith("?") else f"{text}."


def as_clause(error: BaseException | str) -> str:
    """Turn an error's message into the continuation of a sentence."""
    text = str(error).rstrip(".")
    is_plain_word = text[:1].isupper() and text.split(" ", 1)[0][1:].islower()
    return text[0].lower() + text[1:] if is_plain_word or text.startswith("A ") else text
