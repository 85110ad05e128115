"""What can be said period by period, before outcomes are known?"""

import contextlib
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import special

from skvalid.checks.features.binned import UsesEdges
from skvalid.checks.stability.population import Baseline
from skvalid.core import (
    JudgedTable,
    Measurement,
    Spec,
    Thresholds,
    UsesFeatures,
    UsesModel,
    UsesPeriod,
)
from skvalid.core.charts import category_axis
from skvalid.core.measurement import evidence_columns
from skvalid.core.parameters import BinCount
from skvalid.core.spec import DISTANCE_SCALE, OF_MODELS, given, in_presets, longest_horizon
from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.data.requests import Sums
from skvalid.data.roles import lacking
from skvalid.exceptions import InputError, NotApplicable, Undefined
from skvalid.results import Axis, Heatmap, Report
from skvalid.results.formatting import as_clause, list_some
from skvalid.stats.arrays import Floats
from skvalid.stats.bins.divergence import Divergence
from skvalid.stats.intervals import Estimate
from skvalid.storable import storable

_YEAR = 12


def months_of(sample: Sample) -> tuple[ask.Period, list[Hashable]] | None:
    """Give the key of a sample's months and those that it has, if it has readable dates."""
    if sample.roles.date is not None and sample.source.has(sample.roles.date):
        with contextlib.suppress(InputError):
            key = ask.Period(sample.roles.date, sample.roles.date_format, "month")
            return key, sample.sums(by=[key]).labels
    return None


def by_span(months: Floats, shift: Callable[[Floats], Floats]) -> list[float]:
    """Give the largest ``shift`` of any run of one month, of two, and so on up to a year.

    ``months`` has a row of sums for each month. A run is at most half of them.
    """
    running = np.vstack([np.zeros(months.shape[1]), months.cumsum(axis=0)])
    lengths = range(1, min(len(months) // 2, _YEAR) + 1)
    if not lengths:
        return []
    runs = [running[n:] - running[:-n] for n in lengths]
    with np.errstate(all="ignore"):
        largest = np.fmax.reduceat(shift(np.vstack(runs)), np.cumsum([0, *map(len, runs[:-1])]))
    return list(np.fmax(largest, 0).tolist())


def usual_for(sample: Sample, spans: Sequence[float]) -> float:
    """Pick the shift that is usual for as many months as a sample has, or zero if none is known."""
    count = len(found[1]) if spans and (found := months_of(sample)) else 0
    return spans[count - 1] if 0 < count <= len(spans) else 0.0


def usual_shifts(report: Report) -> dict[Hashable, float]:
    """Give each column's highest PSI in a part of the reference that is as long as the sample."""
    result = report.get("psi_by_period")
    return dict(result.details.get("usual_psi", {})) if result else {}


@storable("the_prediction")
@dataclass(frozen=True)
class _Prediction:
    """Stands for the prediction among the features, one of which may have the same name."""

    def __str__(self) -> str:
        return "the prediction"


@storable("period_baseline")
@dataclass(frozen=True, eq=False)
class _Usual:
    """The whole reference's bins, and the highest PSI of its own periods if it has dates."""

    baseline: Baseline
    psi: float
    by_span: Sequence[float] = ()


@in_presets(*OF_MODELS, "monitoring")
@in_presets("lifetime_pd", when=given("predictions"), prediction=longest_horizon)
@dataclass(kw_only=True, eq=False, repr=False)
class PSIByPeriod(UsesEdges, UsesModel, UsesFeatures, UsesPeriod):
    """The PSI of the prediction and of each feature, in each period against the whole reference.

    The value and the light are those of the worst column in the last period. If the reference has
    dates, ``reference`` in the table is the highest PSI among the reference's own periods,
    corrected for sampling noise. It is high for a column that naturally differs between periods,
    such as an interest rate or a season.

    Parameters
    ----------
    period : {"month", "quarter", "year"}, optional
        The length of a period. The default is the period of the suite, or "quarter" if it has none.
    n_bins : int, default 10
        The number of quantile bins, which are computed on the reference. Tied values can give
        fewer.

    Examples
    --------
    From July, incomes are 50% higher.

    >>> from skvalid import checks, datasets
    >>> reference = datasets.make_credit_portfolio(2_000)
    >>> current = datasets.make_credit_portfolio(2_000, start="2025-01-01", random_state=1)
    >>> current.loc[current["date"] >= "2025-07-01", "income"] *= 1.5
    >>> check = checks.PSIByPeriod(features=["age", "income", "dti"], date="date")
    >>> result = check.fit(reference).evaluate(current)
    >>> print(result.light)
    red
    """

    requests = "sorted features"
    spec = Spec(
        title="PSI by period",
        formula="PSI of the prediction and each feature per period; the last period's worst",
        reading="Read a row from left to right to see when the distribution of a feature began to "
        "change.",
        needs=("date",),
        reference="required",
        p_side="two-sided",
        **DISTANCE_SCALE,
    )
    n_bins: BinCount = 10
    thresholds: Thresholds = (0.1, 0.25)

    def for_segments(self, *, full: bool) -> Self:
        """Keep the prediction, whose seasons say how far a segment's own PSI counts."""
        return self if full else replace(self, features=())

    def columns_read(self, sample: Sample, *, fitting: bool = False) -> list[Hashable]:
        if not (fitting or sample.roles.has_model or self.features_of(sample)):
            raise lacking("features")
        if not fitting:
            return super().columns_read(sample)
        own = [
            sample.column_of(role)
            for role in ("prediction", "client", "weight")
            if role in sample.roles.named
        ]
        dates = [sample.roles.date] if self._has_dates(sample) else []
        return own + dates + self.features_of(sample)

    def features_of(self, sample: Sample) -> list[Hashable]:
        if self.learned is None:
            try:
                return sample.features
            except NotApplicable:
                return []
        return sample.reference_features(name for name in self.learned if name != _Prediction())

    def learn(self, sample: Sample) -> dict[Hashable, _Usual | str]:
        names = ([_Prediction()] if sample.roles.has_model else []) + self.features_of(sample)
        return dict(
            zip(names, sample.each(partial(self.learn_feature, sample), names), strict=True)
        )

    def learn_feature(self, sample: Sample, name: Hashable) -> _Usual | str:
        """Bin one column of the reference, or give the reason why that fails."""
        key, column = None, self._column(sample, name)
        if self._has_dates(sample):
            # The reference is taken whole, so it can do without readable dates.
            with contextlib.suppress(InputError):
                key = sample.period("quarter")
        from_top = name == _Prediction() and sample.higher_is_safer
        try:
            bins = self.bins_of(sample, column, self.n_bins, from_top=from_top)
            # On a lazy table, all three counts then share their queries.
            for period in (key, replace(key, length="month")) if key else ():
                keys = sample.binned(column, bins), period
                sample.source.expect_request(Sums((), (), sample.weight, keys))
            baseline = Baseline.of(sample, column, bins)
            periods = sample.bin_counts_by(column, bins, key).values() if key else ()
            own = Divergence.of_each(baseline.counts, periods)
        except (Undefined, InputError) as reason:
            return f"in the reference, {as_clause(reason)}"
        # A period that is too small for an interval says little about what is usual.
        known = [one.corrected for one in own if one.is_ample]
        usual = max(known) if len(known) > 1 else math.nan
        return _Usual(baseline, usual, _psi_by_span(sample, column, baseline))

    def measure(self, sample: Sample) -> Measurement:
        key = sample.period("quarter")
        sizes = sample.sums(by=[key])
        if not len(sizes):
            raise Undefined("no row has a date")
        periods, names = sizes.labels, list(self.learned)
        parts = sample.each(lambda n: self.measure_feature(sample, n, self.learned[n]), names)
        found = dict(zip(names, parts, strict=True))
        unjudged = {name: part for name, part in found.items() if isinstance(part, str)}
        series = {name: part for name, part in found.items() if not isinstance(part, str)}
        if not series:
            raise Undefined(next(iter(unjudged.values())))
        own_label = "prediction" + (" (the model's)" if "prediction" in series else "")
        labels = [own_label if name == _Prediction() else name for name in series]
        cells = [part[period] for period in periods for part in series.values()]
        width = len(labels)
        keys = {
            "period": [period for period in periods for _ in labels],
            "feature": labels * len(periods),
        }
        judged = JudgedTable.of(self.policy, keys, cells, unjudged)
        latest, verdicts = judged.take(slice(-width, None)), judged.verdicts
        # The reported row is the last period's worst, so it has the interval of that search.
        shown = evidence_columns([*cells[:-width], *latest.reported])
        table: dict[str, Any] = {**keys, "n": np.repeat(sizes.weight, width), **shown}
        table |= judged.light_columns
        if not np.isnan(usual := [self.learned[name].psi for name in series]).all():
            table["reference"] = usual * len(periods)
        worst = latest.worst
        assert worst is not None
        alarms = [place for place, v in enumerate(verdicts) if v.conclusive and v.light != "green"]
        elsewhere = [
            f"{labels[place % width]} in {periods[place // width]}"
            for place in alarms[::-1]
            if place != len(cells) - width + worst.place
        ]

        def grid(name: str) -> Any:
            return np.reshape(table[name], (-1, width)).T if name in table else None

        spans = (usual_for(sample, self.learned[name].by_span) for name in series)
        seasonal = {label: psi for label, psi in zip(labels, spans, strict=True) if psi}
        axes = category_axis("Period"), category_axis("Feature"), Axis("PSI")
        return latest.measurement(
            n_rows=sizes.n_rows,
            dropped_because="for lack of a date",
            subject=f"In the latest period, {periods[-1]}, the highest PSI, that of "
            f"{labels[worst.place]},",
            remarks=[
                (f"a limit is conclusively passed by {list_some(elsewhere)}" if elsewhere else ""),
                *(
                    f"there is no value for {name} ({why})"
                    for name, why in list(unjudged.items())[:1]
                ),
            ],
            table=table,
            details={"usual_psi": seasonal} if seasonal else {},
            chart=Heatmap(*axes, periods, labels, grid("value"), lights=grid("light")),
        )

    def measure_feature(
        self, sample: Sample, name: Hashable, usual: _Usual | str
    ) -> dict[Hashable, Estimate] | str:
        """Give one column's PSI in each period, or the reason why it has none."""
        column, key = self._column(sample, name), sample.period("quarter")
        if isinstance(usual, str):
            return usual
        baseline = usual.baseline
        try:
            counts = sample.bin_counts_by(column, baseline.bins, key)
        except InputError as reason:
            return as_clause(reason)
        if not any(side.weight[:-1].any() for side in (baseline.counts, *counts.values())):
            return "it has no value in either sample"
        found = Divergence.of_each(baseline.counts, counts.values())
        return {period: one.estimate() for period, one in zip(counts, found, strict=True)}

    @staticmethod
    def _column(sample: Sample, name: Hashable) -> Hashable:
        return sample.output if name == _Prediction() else name

    @staticmethod
    def _has_dates(sample: Sample) -> bool:
        return sample.roles.date is not None and sample.roles.date in sample.source.columns


def _psi_by_span(sample: Sample, column: Hashable, baseline: Baseline) -> list[float]:
    """Give the highest PSI of each length of the reference's own periods, less what noise adds."""
    if (months := months_of(sample)) is None or len(months[1]) < 2:
        return []
    (key, labels), whole = months, baseline.counts
    sums = sample.sums(by=[sample.binned(column, baseline.bins), key])
    held = whole.shares > 0
    weights = sums.spread(sums.weight, range(len(held)), labels)[held].T

    def psi(runs: Floats) -> Floats:
        sizes = runs.sum(axis=1, keepdims=True) / whole.total * whole.size
        shares = np.maximum(runs / runs.sum(axis=1, keepdims=True), 0.5 / sizes)
        value = ((shares - whole.shares[held]) * np.log(shares / whole.shares[held])).sum(axis=1)
        return np.asarray(value - special.chdtri(max(held.sum() - 1, 1), 0.01) / sizes[:, 0])

    return by_span(weights, psi)
