"""A check's figure by exposure, and how it is shown beside the one by count."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skvalid.core import Check, Measurement, RegressionCheck
from skvalid.core.charts import category_axis
from skvalid.core.judged_table import evidence_columns
from skvalid.core.parameters import role
from skvalid.core.wording import as_clause
from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.data.exposure import exposure_of
from skvalid.exceptions import Undefined
from skvalid.results import Axis, Layer, Plot
from skvalid.results.formatting import count_of, format_interval, format_value
from skvalid.stats.arrays import Mask
from skvalid.stats.binning import NumericBins
from skvalid.stats.by_exposure import ratio_estimate
from skvalid.stats.disclosure import TOO_FEW
from skvalid.stats.groups import GroupSums
from skvalid.stats.intervals import ALPHA, Estimate, Interval

# The details that hold the value by exposure and the ends of its interval.
BY_EXPOSURE = ("by_exposure", "by_exposure_low", "by_exposure_high")
ONE_HOLDS_MOST = "one client holds most of the exposure"
# Zero, above zero, and missing.
_HELD = NumericBins(((0.0, True),))


def one(xp: Any, *inputs: Any) -> Any:
    """Count a row: the bottom of a ratio that is a mean."""
    return 1.0


@dataclass(frozen=True)
class _Amount:
    """A term: another term times the exposure, which is the last input, up to a cap."""

    term: ask.Term
    cap: float

    def __call__(self, xp: Any, *inputs: Any) -> Any:
        *values, exposure = inputs
        if self.cap < math.inf:
            exposure = xp.where(exposure < self.cap, exposure / self.cap, 1.0)
        return exposure * self.term(xp, *values)


@dataclass(frozen=True)
class _Residual:
    """A term: a power of top − ratio × bottom."""

    top: ask.Term
    bottom: ask.Term
    ratio: float
    power: int

    def __call__(self, xp: Any, *values: Any) -> Any:
        residual = self.top(xp, *values) - self.ratio * self.bottom(xp, *values)
        return math.prod([residual] * (self.power - 1), start=residual)


def amount_sums(
    sample: Sample,
    *expressions: ask.Term,
    of: Sequence[ask.Input],
    by: Sequence[ask.Key] = (),
    cap: float = math.inf,
) -> GroupSums:
    """Sum the exposure, and then each expression times it, in the groups that have any.

    With a ``cap``, the exposure is taken as a share of it, and as 1 at most.
    """
    amounts = (_Amount(term, cap) for term in (one, *expressions))
    sums = sample.sums(*amounts, of=(*of, exposure_of(sample)), by=by)
    held = [group for group, total in enumerate(sums.totals[0]) if total > 0]
    if not held:
        raise Undefined("no row that has the other values has an exposure above zero")
    # The user who passes only a few rows has asked about those rows.
    if not by and not held_cells(sample, of).shown.all() and sample.sums().shown.all():
        raise Undefined(f"it would show the exposure of {TOO_FEW}")
    return sums.take(held)


def usual_exposure(sample: Sample, of: Sequence[ask.Input]) -> float:
    """Give the mean of the exposures above zero.

    Capped there, no large exposure decides how much the errors scatter, and the wild ratios of
    tiny ones do not either.
    """
    sums = amount_sums(sample, of=of, by=[ask.Binned(exposure_of(sample).column, _HELD)])
    return float(sums.means[0, 0])


def ratios_by_exposure(
    sample: Sample,
    top: ask.Term,
    bottom: ask.Term = one,
    *,
    within: Interval = (-math.inf, math.inf),
    by: Sequence[ask.Key] = (),
) -> list[Estimate]:
    """Estimate Σ exposure × top / Σ exposure × bottom in each group of ``amount_sums``.

    Both are terms of the actual and the predicted value.
    """
    values = sample.actual, sample.forecast
    sums = amount_sums(sample, top, bottom, of=values, by=by)
    _, above, below = sums.totals.sum(axis=1).tolist()
    if below <= 0:
        raise Undefined("the amount that it is divided by is not above zero")
    powers = (_Residual(top, bottom, above / below, power) for power in (1, 2, 3))
    residuals = amount_sums(sample, *powers, of=values, by=by, cap=usual_exposure(sample, values))
    return [
        ratio_estimate(sums.take([group]), residuals.take([residuals.levels.index(level)]), within)
        if sums.totals[2, group] > 0
        else Estimate(math.nan)
        for group, level in enumerate(sums.levels)
    ]


def rows_without_exposure(
    sample: Sample, of: Sequence[ask.Input] = (), by: Sequence[ask.Key] = ()
) -> dict[str, int]:
    """Count, as details, the rows whose exposure is zero or missing, if there are any."""
    sums = sample.sums(of=of, by=[ask.Binned(exposure_of(sample).column, _HELD), *by])
    zero, _, missing = sums.spread(sums.rows, range(len(_HELD)))
    counts = {"rows_with_zero_exposure": int(zero), "rows_with_missing_exposure": int(missing)}
    return {name: count for name, count in counts.items() if count}


def held_cells(sample: Sample, of: Sequence[ask.Input], *by: ask.Key) -> GroupSums:
    """Count the rows that have an exposure above zero, which are those behind an amount."""
    cells = sample.sums(of=of, by=[*by, ask.Binned(exposure_of(sample).column, _HELD)])
    return cells.split().get(1, cells.take([]))


def shown_amounts(
    sample: Sample, of: Sequence[ask.Input], key: ask.Key, labels: Sequence[Hashable]
) -> Mask:
    """Tell for some levels of a key whether their amounts may be shown: each class's, if any."""
    cells = held_cells(sample, of, key, *(spec for spec in of if isinstance(spec, ask.Outcome)))
    return np.asarray(cells.spread((~cells.shown).astype(float), labels) == 0)


def gaps_clause(details: Mapping[str, Any]) -> str:
    """Say how many rows add nothing to a figure by exposure."""
    parts = [
        f"{state} in {count_of(count, 'row')}"
        for state in ("missing", "zero")
        if (count := details.get(f"rows_with_{state}_exposure"))
    ]
    return f"the exposure is {' and '.join(parts)}" if parts else ""


@dataclass(kw_only=True, eq=False, repr=False)
class UsesExposure(Check):
    """A check that reads the amounts at risk."""

    exposure: Hashable = role()

    def beside_count(
        self,
        sample: Sample,
        measurement: Measurement,
        by_exposure: Callable[[Sample], Estimate],
        of: Sequence[ask.Input] = (),
        by: Sequence[ask.Key] = (),
    ) -> Measurement:
        """Add the figure by exposure, if there are exposures, and leave the value and the light.

        ``of`` and ``by`` are what else a row needs in order to count.
        """
        if sample.roles.exposure is None:
            return measurement
        try:
            estimate = by_exposure(sample)
        except Undefined as reason:
            remark = f"it has no value by exposure, because {as_clause(reason)}"
            return replace(measurement, remarks=[remark, *measurement.remarks])
        unit, gaps = self.spec.unit, rows_without_exposure(sample, of, by)
        remark = f"by exposure it is {format_value(estimate.value, unit)}"
        if interval := estimate.interval():
            remark += f" (95% interval {format_interval(interval, unit)})"
        else:
            remark += f", with no interval because {ONE_HOLDS_MOST}"
        figures = dict(zip(BY_EXPOSURE, (estimate.value, *estimate.bounds(ALPHA)), strict=True))
        both = evidence_columns([measurement.value, estimate])
        bars = Layer(
            "bars",
            self.spec.title,
            ["By count", "By exposure"],
            *(both[name] for name in ("value", "low", "high")),
        )
        return replace(
            measurement,
            remarks=[remark, *measurement.remarks, gaps_clause(gaps)],
            details={**measurement.details, **figures, **gaps},
            chart=Plot(category_axis("Basis"), Axis(self.spec.title, unit), (bars,)),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class ExposedRegression(RegressionCheck, UsesExposure):
    """A check of predicted numbers that can also give its figure by exposure."""

    def on_both_bases(
        self, sample: Sample, by_count: Measurement, by_exposure: Callable[[Sample], Estimate]
    ) -> Measurement:
        """Apply ``beside_count`` to the rows that have a target and a prediction."""
        return self.beside_count(sample, by_count, by_exposure, (sample.actual, sample.forecast))
