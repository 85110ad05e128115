"""Turn what a check measured into a ``Result``."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sklearn.base import BaseEstimator

from skvalid.core.fitted import Fitted
from skvalid.core.measurement import Measurement, value_shares
from skvalid.core.policy import UNJUDGED, Policy, Verdict, p_value_of, value_of
from skvalid.core.spec import Spec
from skvalid.core.wording import opening, sentence
from skvalid.data import Sample
from skvalid.data.adapters import name_of, original
from skvalid.results import Light, Result
from skvalid.results.formatting import P_VALUE, PERCENT, count_of, percent
from skvalid.results.vocabulary import Vocabulary
from skvalid.stats.intervals import Estimate, Significance

USUAL_SHARES = (
    *("share", "exposure_share", "cumulative_share", "mean_pd"),
    *("default_rate", "approval_rate", "control_rate", "rate_by_exposure"),
)


def recorded_parameters(params: Mapping[str, Any]) -> dict[str, Any]:
    """Describe a check's parameters in a way that is the same for equal runs."""
    recorded = {name: getattr(value, "__name__", value) for name, value in params.items()}
    recorded.pop("n_jobs", None)
    recorded.pop("positives", None)
    if (model := original(params.get("estimator"))) is not None:
        # The default repr holds an address.
        is_sklearn = isinstance(model, BaseEstimator)
        recorded["estimator"] = " ".join(repr(model).split()) if is_sklearn else name_of(model)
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
    units["p_value"] = P_VALUE
    if blank["unit"] == P_VALUE:
        units["value"] = P_VALUE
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
        how = " without weights" if weighted and not fitted.model.weighted else ""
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
