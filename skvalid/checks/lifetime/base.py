"""What the checks of a lifetime PD share: their roles, and the tables that they judge."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from skvalid.checks.lifetime.cohort import Cohort, Comparison
from skvalid.core import JudgedTable, Measurement, Policy, UsesPeriod, Verdict
from skvalid.core.parameters import role
from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.data.lifetimes import horizons_of, require_lifetimes
from skvalid.exceptions import Undefined
from skvalid.results import Layer
from skvalid.results.formatting import list_some, percent
from skvalid.stats.intervals import ALPHA, Estimate

ROLES = ("duration", "event", "predictions")


@dataclass(kw_only=True, eq=False, repr=False)
class LifetimeCheck(UsesPeriod):
    """A check of cumulative PDs against loans, some of which are still open.

    Parameters
    ----------
    date : hashable, optional
        The column of the days of origination. With it, open loans are allowed for within each
        vintage.
    period : {"month", "quarter", "year"}, optional
        The length of a vintage. By default the suite's, else "year".
    """

    duration: Hashable = role()
    event: Hashable = role()
    predictions: Mapping[Any, Hashable] | None = role()

    def validate_params(self) -> None:
        if self.predictions is not None:
            horizons_of(self.predictions)

    def columns_read(self, sample: Sample, *, fitting: bool = False) -> list[Hashable]:
        columns = super().columns_read(sample, fitting=fitting)
        # Checked here, so that a suite stops with the error before it does any work.
        require_lifetimes(sample)
        return [*columns, *horizons_of(sample.roles.predictions).values()]


@dataclass(kw_only=True, eq=False, repr=False)
class LifetimeCalibration(LifetimeCheck):
    """A check of cumulative PDs against defaults, which may move together."""

    asset_correlation: float | None = role()


def cohorts_of(sample: Sample, *, marginal: bool = False) -> list[Cohort]:
    """Summarise the sample at each horizon, if ``marginal`` since the horizon before it.

    A horizon at which no loan has a PD is passed over.
    """
    given = horizons_of(sample.roles.predictions)
    counts = sample.each(lambda column: sample.sums(of=[ask.Number(column)]).n_rows, given.values())
    columns = [horizon for horizon, count in zip(given, counts, strict=True) if count]
    if not columns:
        raise Undefined(no_pds(list(given)))
    starts = dict(zip(columns, [0, *columns], strict=False)) if marginal else {}
    found = sample.each(lambda end: Cohort.of(sample, end, starts.get(end, 0)), columns)
    for horizon, cohort in zip(columns, found, strict=True):
        if cohort is None:
            raise Undefined(f"no row has all the values that horizon {horizon:g} needs")
    return [cohort for cohort in found if cohort]


def complete_rows(sample: Sample, cohorts: Sequence[Cohort]) -> int:
    """Count the rows that every cohort can use."""
    roles = sample.roles
    columns = [roles.duration, roles.event, *(cohort.column for cohort in cohorts)]
    vintage = [] if roles.date is None else [sample.period("year")]
    return sample.sums(of=list(map(ask.Number, columns)), by=vintage).n_rows


def judge(
    policy: Policy, keys: Mapping[str, Sequence[Any]], rows: Sequence[Estimate]
) -> JudgedTable:
    """Judge the rows that have a value. One that lies beyond the follow-up gets no light.

    The last horizons of a lifetime PD lie beyond almost any data, so they must not make it grey.
    """
    judged = JudgedTable.of(policy, keys, rows)
    verdicts = [
        Verdict() if math.isnan(row.value) else verdict
        for row, verdict in zip(rows, judged.verdicts, strict=True)
    ]
    return replace(judged, verdicts=verdicts)


def name_horizons(horizons: Sequence[float]) -> str:
    """Name horizons in a sentence."""
    noun = "horizon" if len(horizons) == 1 else "horizons"
    return f"{noun} {list_some([f'{horizon:g}' for horizon in horizons], 4)}"


def too_short(horizons: Sequence[float]) -> str:
    """Say which horizons lie beyond the follow-up."""
    return f"too few loans were followed long enough to test {name_horizons(horizons)}"


def no_pds(horizons: Sequence[float]) -> str:
    """Say at which horizons the column of PDs is empty."""
    return f"no loan has a PD at {name_horizons(horizons)}"


def gap_clause(row: Comparison) -> str:
    """Give the two rates that an excess compares."""
    rate, pd = map(percent, (row.rate.value, row.pd))
    return f"of the loans followed that long, {rate} defaulted against {pd} predicted"


def count_columns(rows: Sequence[Comparison]) -> dict[str, list[float]]:
    """Give the columns ``n``, ``defaults`` and ``expected``."""
    return {name: [getattr(row, name) for row in rows] for name in ("n", "defaults", "expected")}


def rate_layers(
    x: Sequence[Any], rates: Sequence[Estimate], pds: Sequence[float], lights: Any = None
) -> tuple[Layer, ...]:
    """Draw default rates with their intervals, and the PDs that belong to them."""
    low, high = zip(*(rate.bounds(ALPHA) for rate in rates), strict=True)
    observed = Layer("connected", "Observed", x, [rate.value for rate in rates], low, high, lights)
    return observed, Layer("connected", "Predicted", x, pds)


def tested_part(layer: Layer) -> Layer:
    """Cut a layer to the points that have a value, so that a far horizon does not squeeze them."""
    return layer.take([place for place, value in enumerate(layer.y) if not math.isnan(value)])


def report_on(
    sample: Sample,
    cohorts: Sequence[Cohort],
    judged: JudgedTable,
    title: str,
    remarks: Sequence[str] = (),
    **fields: Any,
) -> Measurement:
    """Report a table's worst row, and name the horizons that lie beyond the follow-up."""
    untested = [cohort.horizon for cohort in cohorts if not cohort.is_reached]
    details: dict[str, Any] = {"untested_horizons": untested}
    summarised = {cohort.horizon for cohort in cohorts}
    if empty := [end for end in horizons_of(sample.roles.predictions) if end not in summarised]:
        details["horizons_without_pds"] = empty
        remarks = [*remarks, no_pds(empty)]
    if sample.weight is not None and sample.weight.sampling:
        details["default_weight"] = cohorts[0].default_weight
    if judged.worst is None:
        fields |= {"statement": f"{title} could not be judged: {too_short(untested)}"}
        fields |= {"chart": None}
    return judged.measurement(
        n_rows=complete_rows(sample, cohorts),
        dropped_because="at one horizon or more, for lack of a value",
        remarks=[*remarks, too_short(untested) if untested else ""] if judged.worst else [],
        details=details,
        **fields,
    )
