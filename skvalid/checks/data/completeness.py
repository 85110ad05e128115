"""How much of the data is there?"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from skvalid.checks.data.lost_exposure import exposure_fault
from skvalid.core import (
    FeatureCheck,
    FeatureMeasurement,
    Measurement,
    ModelCheck,
    Spec,
    Thresholds,
    Verdict,
)
from skvalid.core.charts import SHARE_OF_ROWS, level_plot
from skvalid.core.parameters import role
from skvalid.core.spec import FAULT_SCALE, OF_FEATURES, OF_MODELS, SHARE_SCALE, in_presets
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.cutoff import outcomes_by_decision
from skvalid.data.requests import Filled
from skvalid.exceptions import InputError
from skvalid.results.formatting import count_of, percent
from skvalid.stats.arrays import Floats, Mask, ratio
from skvalid.stats.intervals import Estimate, proportion

_FEWEST_PERIODS = 4
# How many more of a period's outcomes must be missing than in the earlier half.
_MORE_MISSING = 0.15
_UNLIKELY = 1e-4


def first_immature(rows: Floats, known: Floats, defaults: Floats) -> int | None:
    """Find where outcomes start to go missing, or defaults to fade, up to the last period."""
    if len(rows) < _FEWEST_PERIODS:
        return None
    early = slice(len(rows) // 2)
    usual_gap, usual_rate = (
        1 - known[early].sum() / rows[early].sum(),
        ratio(defaults[early].sum(), known[early].sum()),
    )
    start = _last_run(1 - known / rows > usual_gap + _MORE_MISSING)
    if (rows - known)[start:].sum() >= 10:
        return start
    expected = np.nan_to_num(usual_rate) * known
    tail = slice(-max(len(rows) // 8, 1), None)
    found, due = defaults[tail].sum(), expected[tail].sum()
    if found < due / 3 and special.pdtr(found, due) < _UNLIKELY:
        # The fade starts where the shortfall from there to the end is largest.
        return int(np.argmax(np.cumsum((0.9 * expected - defaults)[::-1])[::-1]))
    return None


def _last_run(flags: Mask) -> int:
    """Locate the start of the run of true flags at the end, which may be empty."""
    return int(np.flatnonzero(~flags).max(initial=-1)) + 1


@in_presets(*OF_FEATURES, "monitoring")
@dataclass(kw_only=True, eq=False, repr=False)
class FillRate(FeatureCheck):
    """The share of rows in which each feature has a value. Null, NaN and blank text are missing.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.FillRate(
    ...     features=["age", "income", "months_employed"], thresholds=(0.95, 0.8)
    ... )
    >>> result = check.evaluate(loans)
    >>> print(result.details["worst_feature"], round(result.value, 1), result.light)
    months_employed 0.9 yellow
    """

    spec = Spec(
        title="Fill rate",
        formula="Per feature, the share of rows with a value",
        reading="A short bar marks a feature that is often missing. The model's predictions then "
        "depend on how the missing values are imputed.",
        registry_ids=("cd_2_7_Fill_Pct",),
        needs=("features",),
        **SHARE_SCALE,
    )
    quantity = "fill rate"

    def measure_feature(
        self, sample: Sample, feature: Hashable, learned: Any
    ) -> FeatureMeasurement:
        sums = sample.totals(terms.first, of=[Filled(feature)])
        n, filled = float(sums.weight[0]), float(sums.totals[0, 0])
        return FeatureMeasurement(
            value=min(filled / n, 1.0), n_rows=sums.n_rows, columns={"n": n, "missing": n - filled}
        )


def _lacks_first(xp: Any, first: Any, second: Any) -> Any:
    return 1 - first


def _lacks_second(xp: Any, first: Any, second: Any) -> Any:
    return 1 - second


def _positive_and_lacking(xp: Any, first: Any, second: Any) -> Any:
    return first * (1 - second)


def _lacks_either(xp: Any, first: Any, second: Any) -> Any:
    return 1 - first * second


def _unscored_positives(sample: Sample) -> Estimate | None:
    """Estimate the share of a binary target's positives that lack a prediction."""
    try:
        inputs = (sample.outcome, Filled(sample.any_prediction))
        sums = sample.sums(terms.first, _positive_and_lacking, of=inputs)
    except InputError:
        return None
    if not len(sums) or not sums.totals[0, 0]:
        return None
    share = min(float(sums.totals[1, 0] / sums.totals[0, 0]), 1.0)
    effect = sums.design_effect((-share, 1.0))[0] if 0 < share < 1 else 1.0
    return proportion(share, float(sums.totals[0, 0] ** 2 / sums.cross[0, 0] / effect))


def _immature_from(sample: Sample) -> Hashable:
    """Name the first of the last months whose outcome windows look open, if there are any."""
    if sample.roles.date is None or sample.roles.horizon is not None:
        return None
    try:
        month = ask.Period(sample.column_of("date"), sample.roles.date_format, "month")
        rows = sample.summary(ask.Sums((), (), None, (month,)))
        known = sample.summary(ask.Sums((terms.first,), (sample.outcome,), None, (month,)))
    except InputError:
        # The target is not binary, or the checks by period will report the dates.
        return None
    counts = (known.spread(part, rows.labels) for part in (known.rows, known.totals[0]))
    start = first_immature(rows.rows, *counts)
    return None if start is None else rows.labels[start]


@in_presets(*OF_MODELS)
@dataclass(kw_only=True, eq=False, repr=False)
class ExcludedRows(ModelCheck):
    """The share of rows that lack a target or a prediction, and that other checks leave out.

    For a binary target, ``details["unscored_positives"]`` is the share of the positives, such as
    the defaults, that lack a prediction. If that share is conclusively above a threshold, it
    decides the light, because a few rows can hold much of the risk. With ``cutoff``, refused
    applications do not need an outcome. A preset with ``exposure`` judges the lost amounts too.

    Examples
    --------
    The model gives no PD for the 10% of loans that lack a feature.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> loans.loc[loans["months_employed"].isna(), "pd"] = float("nan")
    >>> result = checks.ExcludedRows(target="default", prediction="pd").evaluate(loans)
    >>> print(round(result.value, 2), result.light)
    0.1 red
    """

    spec = Spec(
        title="Excluded rows",
        formula="The share of rows that lack a target or a prediction",
        reading="The other checks do not use these rows. If there are many, the results of those "
        "checks may not describe the whole portfolio.",
        response="predict",
        percent_details=("unscored_positives", "refused_without_outcome"),
        **FAULT_SCALE,
    )
    target_kind = None
    thresholds: Thresholds = (0.01, 0.05)
    cutoff: float | None = role()

    def measure(self, sample: Sample) -> Measurement:
        inputs = (Filled(sample.column_of("target")), Filled(sample.any_prediction))
        sums = sample.totals(_lacks_first, _lacks_second, _lacks_either, of=inputs)
        refused = float(outcomes_by_decision(sample)[0, 1])
        counts = sums.totals[:, 0] - [refused, 0, refused]
        shares = (counts / sums.weight[0]).round(14).clip(0, 1)
        table = {"lacking": ["target", "prediction", "either"], "n": counts, "value": shares}
        # Rows without a weight are left out too. They count as of average weight.
        undated = sample.notes.get("undated", 0)
        dated = sample.source.n_rows + sample.notes.get("open_windows", 0)
        weighed = sums.n_rows / sample.n_rows * dated / (dated + undated)
        excluded = float(shares[2] * weighed + (1 - weighed))
        empty = sample.source.whole.n_empty_rows
        since = _immature_from(sample)
        details: dict[str, Any] = {"immature_from": since} if since else {}
        if refused:
            details["refused_without_outcome"] = refused / float(sums.weight[0])
        light, fault = exposure_fault(sample, self.policy, inputs[1:] if refused else inputs)
        if light.is_alarm:
            details |= {"amounts": fault, "amounts_alarm": light.value}
        verdict = own = self.policy.verdicts([excluded])[0]
        if unscored := _unscored_positives(sample):
            proven = self.policy.verdicts([unscored])[0].proven
            verdict = Verdict.combine([own, Verdict(proven, True)]) if proven else own
            if unscored.value:
                details["unscored_positives"] = unscored.value
        return Measurement(
            value=excluded,
            verdict=verdict,
            own_verdict=own,
            details=details,
            remarks=[
                f"{percent(unscored.value)} of the positives have no prediction, "
                f"which is {verdict.light}"
                if unscored and verdict != own
                else "",
                "refused applicants need no outcome, and did not count" if refused else "",
                details.get("amounts", ""),
                f"{count_of(empty, 'wholly empty row')} did not count" if empty else "",
                f"outcomes from {since} on look immature: pass horizon= and as_of="
                if since
                else "",
            ],
            n_rows=sums.n_rows,
            dropped_because="for lack of a weight",
            subject="The share of rows without a target or a prediction"
            + (" or a weight" if sums.n_rows < sample.n_rows else "")
            + (" or a date" if undated else ""),
            table=table,
            chart=level_plot(table, SHARE_OF_ROWS) if shares[2] else None,
        )
