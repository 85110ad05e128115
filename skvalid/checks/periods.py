"""How do outcomes and performance move from period to period?"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from skvalid.checks.base import (
    Measurement,
    ModelCheck,
    Spec,
    Thresholds,
    UsesPeriod,
    UsesTarget,
    Verdict,
)
from skvalid.checks.base.figures import category_axis
from skvalid.checks.base.policy import UNJUDGED, evidence_columns, verdict_columns
from skvalid.data import Sample, terms
from skvalid.data.roles import PeriodName
from skvalid.exceptions import NotApplicable, Undefined
from skvalid.results import Axis, Layer, Plot
from skvalid.results.formatting import PERCENT, count_of, format_value, list_some
from skvalid.stats.calibration import Pools
from skvalid.stats.intervals import Estimate
from skvalid.stats.ranking import Ranking
from skvalid.stats.ranking_intervals import Auc


@dataclass(frozen=True, eq=False)
class PeriodRankings:
    """Each period's ranking, or ``None`` where it has one class, and the start of their table."""

    rankings: dict[Hashable, Ranking | None]
    table: dict[str, Any]
    rows: int

    @classmethod
    def of(cls, sample: Sample, default: PeriodName) -> "PeriodRankings":
        """Rank within each period."""
        classes = sample.classes_by(sample.period(default))
        if not classes:
            raise Undefined("no row has a date, an outcome and a prediction")
        pairs = classes.values()
        return cls(
            {
                period: Ranking.of(goods, bads) if goods.rows and bads.rows else None
                for period, (goods, bads) in classes.items()
            },
            {
                "period": list(classes),
                "n": [goods.total + bads.total for goods, bads in pairs],
                "defaults": [bads.total for _, bads in pairs],
            },
            sum(goods.rows + bads.rows for goods, bads in pairs),
        )

    @property
    def skipped(self) -> list[str]:
        """The periods with one class."""
        return [str(period) for period, ranking in self.rankings.items() if ranking is None]

    @property
    def remark(self) -> str:
        """A clause that names the skipped periods."""
        skipped = self.skipped
        verb = "was" if len(skipped) == 1 else "were"
        return f"{list_some(skipped)} {verb} skipped for having one class" if skipped else ""


def require_periods(sample: Sample, default: PeriodName, at_least: int) -> None:
    """Let a preset skip a comparison of periods where the dates span too few."""
    key = sample.period(default)
    if (count := len(sample.sums(by=[key]))) < at_least:
        shorter = " Pass a shorter period=." if key.length != "month" else ""
        raise NotApplicable(
            f"It needs {at_least} periods, and the dates span {count_of(count, key.length)}."
            + shorter
        )


@dataclass(kw_only=True, eq=False, repr=False)
class GiniByPeriod(ModelCheck, UsesPeriod):
    """Gini in each period. The value is the largest change between neighbouring periods.

    A period with one class is skipped and named, and its neighbours are compared with each other.
    A row's light is that of its change from the period before.

    Parameters
    ----------
    period : {"month", "quarter", "year"}, optional
        By default the suite's, else "year".
    thresholds : tuple of float or None, default (0.05, 0.1)
        The yellow and red limits. See ``Check``, ``ModelCheck`` and ``UsesDate`` for the roles.
    """

    spec = Spec(
        title="Gini by period",
        topic="stability",
        formula="Largest magnitude of the change in Gini between neighbouring periods",
        reading="Bars should be of similar height. Each takes the colour of its change from the "
        "period before, and overlapping intervals suggest that the change is noise.",
        registry_ids=("r_4_4_Gini_dynamic_model",),
        direction="lower",
        range=(0, 2),
        unit=PERCENT,
        needs=("target", "prediction", "date"),
    )
    thresholds: Thresholds = (0.05, 0.1)

    def screen(self, sample: Sample) -> None:
        require_periods(sample, "year", 2)

    def measure(self, sample: Sample) -> Measurement:
        periods = PeriodRankings.of(sample, "year")
        aucs = {period: Auc.of(ranking) for period, ranking in periods.rankings.items() if ranking}
        steps = list(pairwise(aucs))
        changes = {later: aucs[later].gini_change_from(aucs[earlier]) for earlier, later in steps}
        sizes = [change.magnitude() for change in changes.values()]
        verdicts = dict(zip(changes, self.policy.verdicts(sizes), strict=True))
        labels, unknown = periods.table["period"], Estimate(math.nan)
        moves = evidence_columns([changes.get(label, unknown) for label in labels])
        table = {
            **periods.table,
            **evidence_columns(
                [aucs[label].gini() if label in aucs else unknown for label in labels]
            ),
            "change": moves["value"],
            "change_low": moves["low"],
            "change_high": moves["high"],
            **verdict_columns([verdicts.get(label, Verdict()) for label in labels]),
        }
        bars = Layer("bars", "Gini", labels, *map(table.get, ("value", "low", "high", "light")))
        measurement = Measurement(
            n_rows=periods.rows,
            remarks=[periods.remark],
            table=table,
            percent=("value", "low", "high", "change", "change_low", "change_high"),
            details={"skipped_periods": periods.skipped},
            chart=Plot(category_axis("Period"), Axis("Gini", PERCENT), (bars,)),
            verdict=Verdict.combine(list(verdicts.values())) if steps else UNJUDGED,
        )
        if worst := self.policy.worst(sizes):
            earlier, later = steps[worst[0]]
            was, has = (format_value(aucs[end].gini().value, PERCENT) for end in (earlier, later))
            measurement.value = worst[1]
            measurement.subject = (
                f"The largest change in Gini, from {was} in {earlier} to {has} in {later},"
            )
        else:
            measurement.statement = (
                "Gini by period could not be judged: a change needs two periods with both "
                f"classes, and there {'is one' if aucs else 'is none'}"
            )
        return measurement


@dataclass(kw_only=True, eq=False, repr=False)
class DefaultRateByPeriod(UsesTarget, UsesPeriod):
    """The rows and the default rate of each period, with Wilson's interval.

    Parameters
    ----------
    period : {"month", "quarter", "year"}, optional
        By default the suite's, else "quarter". See ``Check``, ``UsesTarget`` and ``UsesDate`` for
        the roles.
    """

    spec = Spec(
        title="Default rate by period",
        topic="stability",
        formula="Rows and default rate per period",
        reading="Look for jumps in volume or default rate, and for late periods whose defaults "
        "have not had time to show.",
        registry_ids=("r_1_2_Default_rate_dynamic",),
        needs=("target", "date"),
    )

    def measure(self, sample: Sample) -> Measurement:
        pools = Pools.of(
            sample.sums(terms.first, of=[sample.outcome], by=[sample.period("quarter")])
        )
        rates = evidence_columns(pools.rate_estimates())
        low, high = (
            f"{format_value(pools.rate[place], PERCENT)} in {pools.labels[place]}"
            for place in (pools.rate.round(12).argmin(), pools.rate.round(12).argmax())
        )
        return Measurement(
            n_rows=pools.rows,
            statement=f"The default rate is {low}"
            if low == high
            else f"The default rate ranges from {low} to {high}",
            table={"period": pools.labels, "n": pools.n, "defaults": pools.defaults, **rates},
            percent=list(rates),
            chart=Plot(
                category_axis("Period"),
                Axis("Default rate", PERCENT),
                (
                    Layer("bars", "Rows", pools.labels, pools.n, secondary=True),
                    Layer("connected", "Default rate", pools.labels, *rates.values()),
                ),
                y2=Axis("Rows"),
            ),
        )
