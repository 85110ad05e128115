"""How do outcomes and performance move from period to period?"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from skvalid.checks.discrimination.ranking import shown_cutoff
from skvalid.core import (
    JudgedTable,
    Measurement,
    ModelCheck,
    Spec,
    Thresholds,
    UsesPeriod,
    UsesTarget,
    Verdict,
)
from skvalid.core.charts import DEFAULT_RATE, category_axis, charted
from skvalid.core.measurement import evidence_columns
from skvalid.core.parameters import role
from skvalid.core.policy import UNJUDGED
from skvalid.core.spec import in_presets
from skvalid.data import Sample, terms
from skvalid.data.cutoff import Cutoff
from skvalid.data.roles import PeriodName
from skvalid.exceptions import NotApplicable, Undefined
from skvalid.results import Axis, Layer, Plot
from skvalid.results.formatting import PERCENT, POINTS, count_of, format_value, list_some, percent
from skvalid.stats.arrays import Floats, ratio
from skvalid.stats.intervals import Estimate, normal
from skvalid.stats.ranks.ranking import Ranking
from skvalid.stats.ranks.ranking_intervals import COMPARABLE_SIZE, Auc
from skvalid.stats.rates.calibration import Pools

_FEWEST_PERIODS = 3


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


def range_statement(subject: str, periods: Sequence[Hashable], values: Any, unit: str = "") -> str:
    """Say where a measure was lowest and where highest."""
    rounded = np.round(values, 12)
    if np.isnan(rounded).all():
        raise Undefined("no period has a value")
    low, high = (
        f"{format_value(values[place], unit)} in {periods[place]}"
        for place in (int(np.nanargmin(rounded)), int(np.nanargmax(rounded)))
    )
    if low == high:
        return f"{subject} is {low}" + (
            " and the same elsewhere" if np.isfinite(rounded).sum() > 1 else ""
        )
    return f"{subject} ranges from {low} to {high}"


def require_periods(sample: Sample, default: PeriodName, at_least: int) -> None:
    """Let a preset skip a comparison of periods where the dates span too few."""
    key = sample.period(default)
    if (count := len(sample.sums(by=[key]))) < at_least:
        shorter = " Pass a shorter period=." if key.length != "month" else ""
        raise NotApplicable(
            f"It needs {at_least} periods, and the dates span {count_of(count, key.length)}."
            + shorter
        )


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class GiniByPeriod(ModelCheck, UsesPeriod):
    """The Gini in each period. The value is the largest change between consecutive periods.

    A period with only one class is skipped, and the message names it. The periods before and after
    it are then compared with each other. The light of a row in the table judges the change from the
    previous period.

    Parameters
    ----------
    period : {"month", "quarter", "year"}, optional
        The length of a period. The default is the period of the suite. Without that it is "year",
        or "quarter" if all dates are in one year.

    Examples
    --------
    In the last year, the PD depends on only one feature.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000, default_rate=0.2, months=48)
    >>> loans.loc[loans["date"] >= "2027-01-01", "pd"] = loans["dti"]
    >>> check = checks.GiniByPeriod(target="default", prediction="pd", date="date")
    >>> result = check.evaluate(loans)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Gini by period",
        formula="Largest magnitude of the change in Gini between neighbouring periods",
        reading="The bars should be of similar height. The colour of a bar shows its change from "
        "the previous period. Overlapping intervals suggest that the change is due to chance.",
        registry_ids=("r_4_4_Gini_dynamic_model",),
        direction="lower",
        range=(0, 2),
        unit=POINTS,
        needs=("target", "prediction", "date"),
        p_side="two-sided",
    )
    thresholds: Thresholds = (0.05, 0.1)

    def screen(self, sample: Sample) -> None:
        require_periods(sample, "year", 2)

    def measure(self, sample: Sample) -> Measurement:
        periods = PeriodRankings.of(sample, "year")
        aucs = {period: Auc.of(ranking) for period, ranking in periods.rankings.items() if ranking}
        steps = list(pairwise(aucs))
        alike = sample.level_effects(sample.period("year")).correlation
        changes = {
            later: aucs[later].gini_change_from(aucs[earlier], alike(earlier, later))
            for earlier, later in steps
        }
        sizes = [change.magnitude() for change in changes.values()]
        judged = JudgedTable.of(self.policy, {"period": list(changes)}, sizes)
        labels, unknown = periods.table["period"], Estimate(math.nan)
        verdicts = dict(zip(changes, judged.verdicts, strict=True))
        every_period = replace(
            judged, verdicts=[verdicts.get(label, Verdict()) for label in labels]
        )
        moves = evidence_columns([changes.get(label, unknown) for label in labels])
        table = {
            **periods.table,
            **evidence_columns(
                [aucs[label].gini() if label in aucs else unknown for label in labels]
            ),
            "change": moves["value"],
            "change_low": moves["low"],
            "change_high": moves["high"],
            **every_period.light_columns,
        }
        measurement = judged.measurement(
            n_rows=periods.rows,
            remarks=[periods.remark],
            points=("change", "change_low", "change_high"),
            details={"skipped_periods": periods.skipped},
            **charted(table, Axis("Gini", PERCENT)),
            verdict=judged.verdict if steps else UNJUDGED,
        )
        if judged.worst:
            earlier, later = steps[judged.worst.place]
            was, has = (percent(aucs[end].gini().value) for end in (earlier, later))
            measurement.subject = (
                f"The largest change in Gini, from {was} in {earlier} to {has} in {later},"
            )
        else:
            measurement.statement = (
                "Gini by period could not be judged: a change needs two periods with both "
                f"classes, and there {'is one' if aucs else 'is none'}"
            )
        return measurement


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class DefaultRateByPeriod(UsesTarget, UsesPeriod):
    """The number of rows and the default rate in each period, with the Wilson interval.

    Parameters
    ----------
    period : {"month", "quarter", "year"}, optional
        The length of a period. The default is the period of the suite, or "quarter" if it has none.

    Examples
    --------
    The true default rate is 5% in every quarter.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.DefaultRateByPeriod(target="default", date="date").evaluate(loans)
    >>> result.table["value"].round(2).tolist()
    [0.04, 0.04, 0.06, 0.05]
    """

    spec = Spec(
        title="Default rate by period",
        formula="Rows and default rate per period",
        reading="Look for sudden changes in the number of rows or in the default rate. In recent "
        "periods, some defaults may not have been observed yet.",
        registry_ids=("r_1_2_Default_rate_dynamic",),
        needs=("target", "date"),
    )

    def measure(self, sample: Sample) -> Measurement:
        pools = Pools.of(
            sample.sums(terms.first, of=[sample.outcome], by=[sample.period("quarter")])
        )
        rates = evidence_columns(pools.rate_estimates())
        return Measurement(
            n_rows=pools.rows,
            statement=range_statement("The default rate", pools.labels, pools.rate, PERCENT),
            table={"period": pools.labels, "n": pools.n, "defaults": pools.defaults, **rates},
            percent=list(rates),
            chart=Plot(
                category_axis("Period"),
                DEFAULT_RATE,
                (
                    Layer("bars", "Rows", pools.labels, pools.n, secondary=True),
                    Layer("connected", "Default rate", pools.labels, *rates.values()),
                ),
                y2=Axis("Rows"),
            ),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class AucByPeriod(ModelCheck, UsesPeriod):
    """The ROC AUC and the average precision in each period.

    In the table, ``value`` is the ROC AUC and ``pr_auc`` is the average precision.

    Parameters
    ----------
    period : {"month", "quarter", "year"}, optional
        The length of a period. The default is the period of the suite, or "quarter" if it has none.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000, default_rate=0.1)
    >>> check = checks.AucByPeriod(target="default", prediction="pd", date="date")
    >>> result = check.evaluate(loans)
    >>> result.table["value"].round(2).tolist()
    [0.82, 0.78, 0.82, 0.79]
    """

    spec = Spec(
        title="AUC by period",
        formula="ROC AUC and average precision per period",
        reading="Both lines should be stable over time. Average precision also changes with the "
        "default rate.",
        registry_ids=("cvc_2_6_AUCs_Dynamic",),
        needs=("target", "prediction", "date"),
    )

    def measure(self, sample: Sample) -> Measurement:
        periods = PeriodRankings.of(sample, "quarter")
        labels, rankings = periods.table["period"], periods.rankings.values()
        aucs = evidence_columns(
            [Auc.of(r).estimate() if r else Estimate(math.nan) for r in rankings]
        )
        precisions = [ranking.average_precision if ranking else math.nan for ranking in rankings]
        lines = {"ROC AUC": "value", "Average precision": "pr_auc"}
        return Measurement(
            n_rows=periods.rows,
            statement=range_statement("ROC AUC", labels, aucs["value"]),
            remarks=[periods.remark],
            details={"skipped_periods": periods.skipped},
            **charted(
                {**periods.table, **aucs, "pr_auc": precisions},
                Axis("Area under the curve"),
                connected=lines,
            ),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class LiftByPeriod(ModelCheck, UsesPeriod):
    """The lift at one cut-off, in each period.

    The lift is the true-positive rate divided by the share of rows that are flagged.

    Parameters
    ----------
    cutoff : float, optional
        A row is flagged if its prediction is equal to the cut-off or riskier. The default is the
        score that maximises KS. It is found on the reference if the check is fitted, and otherwise
        on the whole sample.
    period : {"month", "quarter", "year"}, optional
        The length of a period. The default is the period of the suite. Without that it is "year",
        or "quarter" if all dates are in one year.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000, default_rate=0.1, months=48)
    >>> check = checks.LiftByPeriod(target="default", prediction="pd", date="date", cutoff=0.15)
    >>> result = check.evaluate(loans)
    >>> result.table["value"].round(1).tolist()
    [3.0, 2.6, 2.8, 2.7]
    """

    spec = Spec(
        title="Lift by period",
        formula="True-positive rate over the share flagged at `cutoff`, per period",
        reading="The default rate of the flagged rows as a multiple of the default rate of all "
        "rows. It should be stable over time.",
        registry_ids=("r_4_6_Lift_dynamic",),
        needs=("target", "prediction", "date"),
        reference="optional",
        reference_needs=("target", "prediction"),
    )
    cutoff: float | None = role()

    def learn(self, sample: Sample) -> float:
        if sample.roles.cutoff is not None:
            return Cutoff.of(sample).value
        ranking = sample.ranking()
        return shown_cutoff(sample, ranking.score_at(ranking.ks_point()))

    def measure(self, sample: Sample) -> Measurement:
        cutoff = self.learn(sample) if self.learned is None else self.learned
        safer = sample.higher_is_safer
        side = Cutoff(sample.prediction.column, float(cutoff), safer).steps.key
        inputs = (sample.outcome, sample.prediction)
        sums = sample.sums(terms.first, of=inputs, by=[sample.period("year"), side])
        labels, sides = list(dict.fromkeys(sums.labels)), (1, 0) if safer else (0, 1)
        n, bads = (sums.spread(cells, labels, sides) for cells in (sums.weight, sums.totals[0]))
        recall, flagged = (ratio(cells[:, 1], cells.sum(axis=1)) for cells in (bads, n))
        lifts = ratio(recall, flagged)
        skipped = [
            str(label) for label, lift in zip(labels, lifts, strict=True) if math.isnan(lift)
        ]
        table = {"period": labels, "n": n.sum(axis=1), "defaults": bads.sum(axis=1)}
        table |= {"flagged": flagged, "recall": recall, "value": lifts}
        return Measurement(
            n_rows=sums.n_rows,
            statement=range_statement(
                f"At the cut-off {format_value(cutoff)}, lift", labels, lifts
            ),
            remarks=(
                [f"there is no default or no flagged row in {list_some(skipped)}"]
                if skipped
                else []
            ),
            percent=("flagged", "recall"),
            details={"cutoff": cutoff, "skipped_periods": skipped},
            **charted(table, Axis("Lift")),
        )


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class GiniTrend(ModelCheck, UsesPeriod):
    """The decrease in Gini from the first period to the last, along a line fitted to all periods.

    An increase gives a negative value. The weight of a period is its number of defaults times its
    share of non-defaults. A period with only one class is skipped. ``details`` has ``first`` and
    ``last``, which are the values at the two ends of the line.

    Parameters
    ----------
    period : {"month", "quarter", "year"}, optional
        The length of a period. The default is the period of the suite, or "quarter" if it has none.

    Examples
    --------
    From July, the PD depends on only one feature.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000, default_rate=0.1)
    >>> loans.loc[loans["date"] >= "2024-07-01", "pd"] = loans["dti"] / 3
    >>> result = checks.GiniTrend(target="default", prediction="pd", date="date").evaluate(loans)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Downward trend in Gini",
        formula="Fall from the first to the last period of a weighted line through their Ginis",
        reading="A line that slopes down means that the model ranks worse over time, even if no "
        "single change is large.",
        direction="lower",
        unit=POINTS,
        needs=("target", "prediction", "date"),
        percent_details=("first", "last"),
    )
    thresholds: Thresholds = (0.05, 0.1)

    def screen(self, sample: Sample) -> None:
        require_periods(sample, "quarter", _FEWEST_PERIODS)
        rankings = PeriodRankings.of(sample, "quarter").rankings.values()
        if sum(ranking is not None for ranking in rankings) < _FEWEST_PERIODS:
            raise NotApplicable(f"It needs {_FEWEST_PERIODS} periods that hold both classes.")

    def measure(self, sample: Sample) -> Measurement:
        periods = PeriodRankings.of(sample, "quarter")
        aucs = {period: Auc.of(ranking) for period, ranking in periods.rankings.items() if ranking}
        if len(aucs) < _FEWEST_PERIODS:
            raise Undefined(f"a trend needs {_FEWEST_PERIODS} periods that hold both classes")
        labels, key = list(aucs), sample.period("quarter")
        ginis = np.array([2 * auc.value - 1 for auc in aucs.values()])
        weights = np.array(
            [auc.positives * (1 - auc.positives / auc.total) for auc in aucs.values()]
        )
        times = np.array([pd.Period(str(p), key.length[0].upper()).ordinal for p in labels], float)
        times -= np.average(times, weights=weights)
        to_slope = weights * times / (weights @ times**2)
        line = np.average(ginis, weights=weights) + times * (to_slope @ ginis)
        to_fall = to_slope * (times[0] - times[-1])
        errors, degrees = _pooled_errors(list(aucs.values()))
        alike = sample.level_effects(key).correlation
        correlations = np.array([[1.0 if a == b else alike(a, b) for a in labels] for b in labels])
        variance = float((to_fall * errors) @ correlations @ (to_fall * errors))
        # A client who defaults does so in several periods, and must count once.
        degrees = min(degrees, sample.sums(by=[sample.outcome]).size.min() - 1)
        fall = normal(float(line[0] - line[-1]), 4 * variance, degrees=degrees)

        kept = [place for place, period in enumerate(periods.rankings) if period in aucs]
        table = {name: [cells[place] for place in kept] for name, cells in periods.table.items()}
        first, last = map(percent, (line[0], line[-1]))
        return Measurement(
            value=replace(fall, decisive=round(degrees, 6) >= COMPARABLE_SIZE),
            n_rows=periods.rows,
            subject="The fall in Gini along its trend",
            statement="Gini does not fall along its trend" if fall.value < 0 else None,
            remarks=[
                f"the line runs from {first} in {labels[0]} to {last} in {labels[-1]}",
                periods.remark,
            ],
            percent=("gini", "trend"),
            details={"first": line[0], "last": line[-1], "skipped_periods": periods.skipped},
            **charted(
                {**table, "gini": ginis, "trend": line},
                Axis("Gini", PERCENT),
                connected="gini",
                line={"Trend": line},
            ),
        )


def _pooled_errors(aucs: list[Auc]) -> tuple[Floats, float]:
    """Give the standard errors of some AUCs, and their degrees of freedom.

    The periods share one variance per row, since a period with few defaults cannot show its own.
    """
    sizes = np.array([1 / (1 / auc.positive_size + 1 / auc.negative_size) for auc in aucs])
    variances = np.array([auc.variance for auc in aucs])
    degrees = np.where(np.isnan(variances), 0.0, [max(auc.rarer_size - 1, 0.0) for auc in aucs])
    per_row = ratio(np.nan_to_num(variances) * sizes @ degrees, degrees.sum())
    return np.sqrt(per_row / sizes), float(degrees.sum())
