"""Do the cumulative PDs match the defaults at each horizon, overall and in parts of the book?"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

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
from skvalid.checks.lifetime.cohort import FEWEST_FOLLOWED, UNKNOWN, Cohort, Comparison
from skvalid.core import JudgedTable, Measurement, Spec, Thresholds
from skvalid.core.charts import category_axis
from skvalid.core.spec import EXCESS_SCALE, in_presets
from skvalid.data import Sample
from skvalid.exceptions import Undefined
from skvalid.results import Axis, Chart, Heatmap, Layer, Panels, Plot
from skvalid.results.formatting import PERCENT, count_of, percent
from skvalid.stats.arrays import Mask, middle_ranks
from skvalid.stats.disclosure import MIN_CLIENTS

# From this difference between the two comparisons on, a reader of the table needs a word on it.
_NOTABLE = 0.05
# More curves than this cannot be told apart, so only the latest are drawn.
_MOST_CURVES = 8
_FIFTHS = ("lowest", "second-lowest", "middle", "second-highest", "highest")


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


@dataclass(kw_only=True, eq=False, repr=False)
class _ByPart(LifetimeCalibration):
    """The comparison of ``TermStructure`` for each part of the book, at each horizon it reached."""

    # The table's column that names the parts, and what a sentence calls one.
    part_key: ClassVar[str]
    part_noun: ClassVar[str]
    # The loans that a part needs at a horizon to get a row.
    fewest: ClassVar[int]

    thresholds: Thresholds = (0.2, 0.5)

    def parts(self, cohort: Cohort) -> Iterator[tuple[str, Mask]]:
        """Give each part's name and its cells."""
        raise NotImplementedError

    def ordered(self, names: set[str]) -> list[str]:
        """Put the parts in the order of the table."""
        return sorted(names)

    def measure(self, sample: Sample) -> Measurement:
        cohorts, correlation = cohorts_of(sample), correlation_of(sample)
        every = {
            (name, cohort.horizon): cohort.compare(correlation, cells)
            for cohort in cohorts
            if cohort.is_reached
            for name, cells in self.parts(cohort)
            if cohort.sums.shows(cells)
        }
        kept = [key for key, row in every.items() if round(row.rows, 6) >= self.fewest]
        if not kept:
            raise Undefined(
                f"no {self.part_noun} has {self.fewest} loans that were followed to a horizon"
            )
        names = self.ordered({name for name, _ in kept})
        found = {key: every[key] for key in sorted(kept, key=lambda key: names.index(key[0]))}
        rows = list(found.values())
        keys: dict[str, list[Any]] = {
            self.part_key: [key[0] for key in found],
            "horizon": [key[1] for key in found],
        }
        judged = judge(self.policy, keys, [row.excess for row in rows])
        (name, horizon), worst = list(found.items())[judged.worst.place if judged.worst else 0]
        reached = (cohort for cohort in cohorts if cohort.is_reached)
        small = len({name for cohort in reached for name, _ in self.parts(cohort)}) - len(names)
        return report_on(
            sample,
            cohorts,
            judged,
            self.spec.title,
            [
                gap_clause(worst),
                f"{count_of(small, self.part_noun)} had too few loans that reached a horizon"
                if small
                else "",
            ],
            subject=f"The excess of observed over expected defaults in "
            f"{name_part(self.part_key, name)} by horizon {horizon:g}",
            table={
                **keys,
                "observed": [row.rate.value for row in rows],
                "predicted": [row.pd for row in rows],
                **count_columns(rows),
                **judged.columns,
            },
            percent=("observed", "predicted", "value", "low", "high"),
            chart=self._chart(found, names, judged),
        )

    def _chart(
        self, found: dict[tuple[str, float], Comparison], names: list[str], judged: JudgedTable
    ) -> Chart:
        horizons = sorted({horizon for _, horizon in found})
        lights = dict(zip(found, judged.lights or (), strict=False))
        grid = [[(name, horizon) for horizon in horizons] for name in names]
        excesses = Heatmap(
            category_axis("Horizon"),
            category_axis(self.part_noun.capitalize()),
            Axis("Excess of defaults", PERCENT),
            horizons,
            names,
            [[found.get(key, Comparison()).excess.value for key in line] for line in grid],
            "diverging",
            [[lights.get(key) for key in line] for line in grid] if lights else None,
        )
        curves = []
        for name, line in zip(names[-_MOST_CURVES:], grid[-_MOST_CURVES:], strict=True):
            points = {0.0: 0.0} | {key[1]: found[key].rate.value for key in line if key in found}
            curves.append(Layer("connected", name, list(points), list(points.values())))
        observed = Plot(Axis("Horizon"), Axis("Cumulative default rate", PERCENT), tuple(curves))
        which = f", latest {_MOST_CURVES}" if len(names) > _MOST_CURVES else ""
        return Panels(("Excess of defaults", f"Observed{which}"), (excesses, observed))


def name_part(key: str, name: str) -> str:
    """Name a row of ``Vintages`` or ``LifetimeBands`` in a sentence."""
    return f"vintage {name}" if key == "period" else f"the {name} fifth of the PDs"


@in_presets("lifetime_pd")
@dataclass(kw_only=True, eq=False, repr=False)
class Vintages(_ByPart):
    """Observed against predicted cumulative default for each period of origination.

    The table has a row for each vintage and each horizon to which at least 20 of its loans were
    followed. ``observed`` and ``predicted`` are the rates of those loans. The value is that of the
    row furthest from zero. If the economy is expected to move the vintages around their PDs, say
    how far with ``asset_correlation``.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> check = checks.Vintages(duration="duration", event="event", date="date",
    ...                         predictions={36: "pd_36"})
    >>> result = check.evaluate(datasets.make_lifetime_loans())
    >>> result.table["period"].tolist()
    ['2019', '2020', '2021']
    """

    spec = Spec(
        title="Vintages",
        formula="Defaults / Σ cumulative PD − 1 for the vintage and horizon where it is furthest "
        "from zero",
        reading="Each cell should lie near zero. A row above it is a vintage whose risk the model "
        "understated. The curves show how the vintages defaulted as they aged.",
        needs=(*ROLES, "date"),
        **EXCESS_SCALE,
    )
    part_key = "period"
    part_noun = "vintage"
    fewest = FEWEST_FOLLOWED

    def parts(self, cohort: Cohort) -> Iterator[tuple[str, Mask]]:
        for number, period in enumerate(cohort.periods):
            yield period, cohort.censoring.vintage == number


@in_presets("lifetime_pd")
@dataclass(kw_only=True, eq=False, repr=False)
class LifetimeBands(_ByPart):
    """Observed against predicted cumulative default in each fifth of the PDs.

    PDs that lie too far apart or too close together can be right on average. The fifths are cut at
    each horizon's own PD, and equal PDs stay together. The table is otherwise that of ``Vintages``.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> check = checks.LifetimeBands(duration="duration", event="event", predictions={36: "pd_36"})
    >>> result = check.evaluate(datasets.make_lifetime_loans())
    >>> result.table["band"].tolist()
    ['lowest', 'second-lowest', 'middle', 'second-highest', 'highest']
    """

    spec = Spec(
        title="Lifetime PD by band",
        formula="Defaults / Σ cumulative PD − 1 for the fifth of the PDs and the horizon where it "
        "is furthest from zero",
        reading="Each cell should lie near zero. Opposite signs in the lowest and the highest band "
        "mean that the PDs lie too far apart or too close together.",
        needs=ROLES,
        **EXCESS_SCALE,
    )
    part_key = "band"
    part_noun = "band"
    fewest = MIN_CLIENTS

    def parts(self, cohort: Cohort) -> Iterator[tuple[str, Mask]]:
        shares = np.bincount(cohort.band, cohort.sums.weight) / cohort.sums.weight.sum()
        # A band of equal PDs can span several fifths, and belongs to the one that has its middle.
        fifth = (middle_ranks(shares) * len(_FIFTHS)).round(9).astype(int)[cohort.band]
        for number in np.unique(fifth).tolist():
            yield _FIFTHS[min(number, len(_FIFTHS) - 1)], fifth == number

    def ordered(self, names: set[str]) -> list[str]:
        return sorted(names, key=_FIFTHS.index)
