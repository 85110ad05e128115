"""Does the model rank worse over time?"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skvalid.checks.stability.periods import PeriodRankings, require_periods
from skvalid.core import Measurement, ModelCheck, Spec, Thresholds, UsesPeriod
from skvalid.core.charts import charted
from skvalid.core.membership import in_presets
from skvalid.data import Sample
from skvalid.exceptions import NotApplicable, Undefined
from skvalid.results import Axis
from skvalid.results.formatting import PERCENT, percent
from skvalid.stats.arrays import Floats, ratio
from skvalid.stats.intervals import normal
from skvalid.stats.ranks.ranking_intervals import COMPARABLE_SIZE, Auc

_FEWEST_PERIODS = 3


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
        title="Trend in Gini",
        formula="Fall from the first to the last period of a weighted line through their Ginis",
        reading="A line that slopes down means that the model ranks worse over time, even if no "
        "single change is large.",
        direction="lower",
        unit=PERCENT,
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
