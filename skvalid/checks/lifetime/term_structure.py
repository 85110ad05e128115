"""Do the loans default as often, and as early, as their cumulative PDs say?"""

from dataclasses import dataclass

from skvalid.checks.calibration.pooling import correlation_of
from skvalid.checks.lifetime.base import (
    ROLES,
    LifetimeCalibration,
    cohorts_of,
    count_columns,
    gap_clause,
    judge,
    rate_layers,
    report_on,
    tested_part,
)
from skvalid.checks.lifetime.cohort import UNKNOWN, Cohort, Comparison
from skvalid.core import Measurement, Spec, Thresholds
from skvalid.core.charts import category_axis
from skvalid.core.membership import in_presets
from skvalid.core.spec import EXCESS_SCALE
from skvalid.data import Sample
from skvalid.results import Axis, Panels, Plot
from skvalid.results.formatting import PERCENT, percent

# From this difference between the two comparisons on, a reader of the table needs a word on it.
_NOTABLE = 0.05


def _compared(sample: Sample, cohorts: list[Cohort]) -> list[Comparison]:
    correlation = correlation_of(sample)
    return [one.compare(correlation) if one.is_reached else Comparison() for one in cohorts]


@in_presets("lifetime_pd")
@dataclass(kw_only=True, eq=False, repr=False)
class TermStructure(LifetimeCalibration):
    """Observed against predicted cumulative default at each horizon.

    Open loans count for as long as they were seen, and another exit, such as a payoff, ends the
    risk. In the table, ``observed`` is the Aalen-Johansen estimate for all loans, ``predicted`` is
    their mean PD, and ``at_risk`` counts those that were still running at the horizon.

    Those two rates can differ for a right model, since the young loans are in ``predicted`` and
    hardly in ``observed``. So the light rests on the ``n`` loans that were followed to the horizon:
    ``value`` is their ``defaults`` / ``expected`` − 1. The check's value is the furthest from zero.
    A horizon that too few loans reach has no light, and the message names it.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> check = checks.TermStructure(duration="duration", event="event", date="date",
    ...                              predictions={12: "pd_12", 36: "pd_36"})
    >>> result = check.evaluate(datasets.make_lifetime_loans(miscalibration=0.5))
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Term structure",
        formula="Defaults / Σ cumulative PD − 1 among the loans followed to a horizon, at the "
        "horizon where it is furthest from zero",
        reading="For the loans followed to each horizon, the two lines should lie together. For "
        "all loans they can part, if the young loans are riskier or safer than the old ones.",
        needs=ROLES,
        **EXCESS_SCALE,
    )
    thresholds: Thresholds = (0.1, 0.25)

    def measure(self, sample: Sample) -> Measurement:
        cohorts = cohorts_of(sample)
        rows, horizons = _compared(sample, cohorts), [cohort.horizon for cohort in cohorts]
        judged = judge(self.policy, {"horizon": horizons}, [row.excess for row in rows])
        observed = [one.observed() if one.is_reached else UNKNOWN for one in cohorts]
        predicted = [cohort.predicted for cohort in cohorts]
        rates, pds = [row.rate for row in rows], [row.pd for row in rows]
        curves = (
            tuple(map(tested_part, rate_layers(horizons, rates, pds, judged.lights))),
            rate_layers(horizons, observed, predicted),
        )
        axes = Axis("Horizon"), Axis("Cumulative default rate", PERCENT)
        place = judged.worst.place if judged.worst else 0
        return report_on(
            sample,
            cohorts,
            judged,
            self.spec.title,
            [gap_clause(rows[place]), _unlike_clause(cohorts, rows)],
            subject=f"The excess of observed over expected defaults by horizon {horizons[place]:g}",
            table={
                "horizon": horizons,
                "at_risk": [cohort.timeline.at_risk for cohort in cohorts],
                "observed": [rate.value for rate in observed],
                "predicted": predicted,
                **count_columns(rows),
                **judged.columns,
            },
            percent=("observed", "predicted", "value", "low", "high"),
            chart=Panels(
                ("Loans followed to each horizon", "All loans"),
                tuple(Plot(*axes, layers) for layers in curves),
            ),
        )


def _unlike_clause(cohorts: list[Cohort], rows: list[Comparison]) -> str:
    """Explain the last horizon at which the rates of all loans tell another story."""
    for cohort, row in zip(cohorts[::-1], rows[::-1], strict=True):
        rates = cohort.timeline.observed, cohort.predicted
        if row.expected > 0 and abs(rates[0] / rates[1] - 1 - row.excess.value) >= _NOTABLE:
            observed, predicted = map(percent, rates)
            return (
                f"the {observed} observed and {predicted} predicted for all loans by horizon "
                f"{cohort.horizon:g} are not comparable, since the open loans differ from the rest"
            )
    return ""


@in_presets("lifetime_pd", when=lambda settings: len(settings.get("predictions", ())) > 1)
@dataclass(kw_only=True, eq=False, repr=False)
class MarginalPd(LifetimeCalibration):
    """Defaults between one horizon and the next, against the rise of the cumulative PD.

    This is the shape of the term structure. A cumulative rate can hide a wrong late period behind
    right early ones. Each row covers the time after ``since`` up to ``horizon``, among the loans
    that were followed to ``horizon``. The value is that of the row furthest from zero.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> check = checks.MarginalPd(duration="duration", event="event", date="date",
    ...                           predictions={12: "pd_12", 24: "pd_24", 48: "pd_48"})
    >>> result = check.evaluate(datasets.make_lifetime_loans(delay=1.0))
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Marginal PD",
        formula="Defaults between two horizons / Σ rise of the cumulative PD − 1, where it is "
        "furthest from zero",
        reading="The two lines should lie together. If they cross, the model expects the defaults "
        "too early or too late in a loan's life.",
        needs=ROLES,
        **EXCESS_SCALE,
    )
    thresholds: Thresholds = (0.2, 0.5)

    def measure(self, sample: Sample) -> Measurement:
        cohorts = cohorts_of(sample, marginal=True)
        rows = _compared(sample, cohorts)
        starts, horizons = [one.since for one in cohorts], [one.horizon for one in cohorts]
        judged = judge(self.policy, {"horizon": horizons}, [row.excess for row in rows])
        rates, pds = [row.rate for row in rows], [row.pd for row in rows]
        place = judged.worst.place if judged.worst else 0
        return report_on(
            sample,
            cohorts,
            judged,
            self.spec.title,
            [f"{gap_clause(rows[place])} in that time"],
            subject="The excess of observed over expected defaults between horizons "
            f"{starts[place]:g} and {horizons[place]:g}",
            table={"horizon": horizons, "since": starts, **count_columns(rows), **judged.columns},
            chart=Plot(
                category_axis("Horizon"),
                Axis("Default rate since the previous horizon", PERCENT),
                rate_layers(horizons, rates, pds, judged.lights),
            ),
        )
