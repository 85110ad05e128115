"""A check's figure by exposure, and how it is shown beside the one by count."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from skvalid.core import Check, Measurement, RegressionCheck
from skvalid.core.charts import level_plot
from skvalid.core.measurement import evidence_columns
from skvalid.core.parameters import role
from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.exceptions import Undefined
from skvalid.measures import Ratio
from skvalid.measures.exposure import rows_without_exposure
from skvalid.results import Axis
from skvalid.results.formatting import as_clause, count_of, format_interval, format_value
from skvalid.stats.intervals import ALPHA, Estimate

# The details that hold the value by exposure and the ends of its interval.
BY_EXPOSURE = ("by_exposure", "by_exposure_low", "by_exposure_high")
ONE_HOLDS_MOST = "one client holds most of the exposure"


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

    def by_exposure(self, sample: Sample) -> Estimate:
        """Estimate the value with each row counting by its exposure."""
        return cast("Ratio", self.measured).weighted()(sample)[0]

    def beside_count(
        self,
        sample: Sample,
        measurement: Measurement,
        by: Sequence[ask.Key] = (),
    ) -> Measurement:
        """Add the figure by exposure, if there are exposures, and leave the value and the light.

        ``of`` and ``by`` are what else a row needs in order to count.
        """
        if sample.roles.exposure is None:
            return measurement
        try:
            estimate = self.by_exposure(sample)
        except Undefined as reason:
            remark = f"it has no value by exposure, because {as_clause(reason)}"
            return replace(measurement, remarks=[remark, *measurement.remarks])
        of = self.measured.inputs(sample) if isinstance(self.measured, Ratio) else ()
        unit, gaps = self.spec.unit, rows_without_exposure(sample, of, by)
        remark = f"by exposure it is {format_value(estimate.value, unit)}"
        if interval := estimate.interval():
            remark += f" (95% interval {format_interval(interval, unit)})"
        else:
            remark += f", with no interval because {ONE_HOLDS_MOST}"
        figures = dict(zip(BY_EXPOSURE, (estimate.value, *estimate.bounds(ALPHA)), strict=True))
        both = {
            "basis": ["By count", "By exposure"],
            **evidence_columns([measurement.value, estimate]),
        }
        return replace(
            measurement,
            remarks=[remark, *measurement.remarks, gaps_clause(gaps)],
            details={**measurement.details, **figures, **gaps},
            chart=level_plot(both, Axis(self.spec.title, unit)),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class ExposedRegression(RegressionCheck, UsesExposure):
    """A check of predicted numbers that can also give its figure by exposure."""

    def by_count(self, sample: Sample) -> Measurement:
        """Measure with each row counting alike."""
        return super().measure(sample)

    def measure(self, sample: Sample) -> Measurement:
        return self.beside_count(sample, self.by_count(sample))
