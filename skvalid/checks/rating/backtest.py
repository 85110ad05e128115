"""What do several years, or few defaults, say about the PD of each grade?"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from skvalid.checks.calibration.pooling import (
    CalibrationCheck,
    correlation_of,
    grade_sums,
    weight_of_a_default,
)
from skvalid.checks.rating.grade_ranking import order_assumption, with_grade_order
from skvalid.core import JudgedTable, Measurement, Spec, Thresholds, UsesGrade, UsesPeriod
from skvalid.core.charts import DEFAULT_RATE, category_axis, charted, level_plot
from skvalid.core.parameters import lying
from skvalid.core.spec import EXCESS_SCALE, Settings, has_grades, has_pds, in_presets
from skvalid.data import Sample, terms
from skvalid.data.roles import PeriodName
from skvalid.exceptions import Undefined
from skvalid.results import Axis, Heatmap, Panels
from skvalid.results.formatting import PERCENT, count_of, list_some, percent
from skvalid.stats.arrays import Floats, ratio
from skvalid.stats.disclosure import TOO_FEW
from skvalid.stats.rates.binomial import FEW_DEFAULTS, long_run_excess, tails, upper_bound
from skvalid.stats.rates.calibration import Pools, thin_periods
from skvalid.stats.summaries.groups import GroupSums

LONG_RUN = "long run"
# That of Pluto and Tasche's example.
_USUAL_CORRELATION = 0.12
_MANY_DEFAULTS = "the method is meant for few defaults, and overstates the safe grades here"


def _can_be_backtested(settings: Settings) -> bool:
    is_priced = "master_scale" in settings or has_pds(settings)
    return "date" in settings and has_grades(settings) and is_priced


@in_presets("pd_model", when=_can_be_backtested)
@dataclass(kw_only=True, eq=False, repr=False)
class GradeBacktest(CalibrationCheck, UsesGrade, UsesPeriod):
    """The default rate of each grade in each year, and its long-run default rate against its PD.

    The long-run rate is the unweighted mean of the yearly rates. The value is the ratio of that
    rate to the PD, minus 1, in the grade where this is furthest from zero. Its interval allows for
    the differences between the years, so it is wide if there are only two or three years.

    The table has a row for each grade and year, with the one-sided binomial ``p_value``. It also
    has a row for each grade with the period "long run". Only the long-run rows have a light. A year
    is left out if it has less than a tenth of the rows of a typical year and fewer than five
    expected defaults.

    Parameters
    ----------
    period : {"month", "quarter", "year"}, default "year"
        The length of a period. The period of the suite does not change it.

    Examples
    --------
    Over five years, the loans default 80% more often than their PDs say.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(
    ...     5_000, default_rate=0.1, miscalibration=0.8, months=60
    ... )
    >>> check = checks.GradeBacktest(target="default", prediction="pd", grade="grade", date="date")
    >>> result = check.evaluate(loans)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Back-test of the grades",
        formula="Mean of the yearly default rates / PD − 1, in the grade where it is furthest from "
        "zero",
        reading="The default rate of a single year may be above or below the PD. The long-run "
        "default rate of each grade should be near the PD.",
        needs=("target", "prediction", "grade", "date"),
        response="probability",
        p_side="one-sided",
        **EXCESS_SCALE,
    )
    period: PeriodName | None = "year"
    thresholds: Thresholds = (0.2, 0.5)

    def is_relevant(self, sample: Sample) -> bool:
        """Tell whether the outcomes span several periods."""
        known = self.in_scope(sample)
        return len(known.sums(by=[known.period("year")])) > 1

    def measure(self, sample: Sample) -> Measurement:
        key, correlation = sample.period("year"), correlation_of(sample)
        every = grade_sums(sample, key)
        thin = _thin(every)
        periods = sorted({str(period) for _, period in every.levels} - set(thin))
        order = sorted(range(len(every)), key=lambda cell: str(every.levels[cell][1]))
        cells = every.take([cell for cell in order if every.levels[cell][1] not in thin])
        cells = cells.arranged(sample.scale.labels)
        if not len(cells):
            raise Undefined("no period has enough rows with a grade, a PD and an outcome")
        parts = cells.split(0)
        grades = list(parts)
        shown = np.concatenate([part.pooled().shown for part in parts.values()])
        judged = JudgedTable.of(
            self.policy,
            {"grade": grades, "period": [LONG_RUN] * len(grades)},
            [long_run_excess(part, correlation) for part in parts.values()],
        ).hiding(shown)
        if judged.worst is None:
            raise Undefined(f"every grade has {TOO_FEW}")
        rates, pds = np.array([part.means.mean(axis=1) for part in parts.values()]).T
        pds = np.where(shown, pds, np.nan)
        long_run = {
            **judged.keys,
            "n": [part.weight.sum() for part in parts.values()],
            "defaults": [part.totals[0].sum() for part in parts.values()],
            "mean_pd": pds,
            "default_rate": rates,
            **judged.columns,
        }
        worst = judged.worst.place
        rate, pd = (percent(side[worst]) for side in (rates, pds))
        return judged.measurement(
            n_rows=cells.n_rows,
            subject=f"The excess of the long-run default rate over the PD in grade {grades[worst]}",
            remarks=[
                f"over {count_of(len(parts[grades[worst]]), key.length)} its default rate averages "
                f"{rate} against a PD of {pd}",
                f"there are too few rows to count {list_some(thin)}" if thin else "",
            ],
            dropped_because="for lack of a value or in a period of too few rows"
            if thin
            else Measurement.dropped_because,
            table=_stacked(long_run, _by_period(cells, correlation), grades),
            details={"periods": len(periods), **weight_of_a_default(sample)},
            chart=_chart(cells, periods, judged, rates, pds),
        )


def _thin(cells: GroupSums) -> list[str]:
    """Name the periods that have too few rows to get the same weight as a whole year."""
    parts = {str(period): Pools.of(part.pooled()) for period, part in cells.split().items()}
    if not parts:
        return []
    sizes, pds = np.array([(pool.size[0], pool.pd[0]) for pool in parts.values()]).T
    thin = thin_periods(Pools.from_counts(sizes, np.zeros(len(sizes)), pds))
    return sorted(period for period, is_thin in zip(parts, thin, strict=True) if is_thin)


def _by_period(cells: GroupSums, correlation: float) -> dict[str, Any]:
    pools = Pools.of(cells)
    return {
        "grade": pools.labels,
        "period": [period for _, period in cells.levels],
        "n": pools.n,
        "defaults": pools.defaults,
        "mean_pd": pools.public(pools.pd),
        "default_rate": pools.rate,
        "value": pools.public(ratio(pools.rate, pools.pd) - 1),
        "p_value": pools.public(tails(pools, correlation)[0]),
    }


def _stacked(
    long_run: dict[str, Any], by_period: dict[str, Any], grades: Sequence[Hashable]
) -> dict[str, list[Any]]:
    """Put each grade's long-run row below its periods."""
    blank = {"light": None, "conclusive": False}
    parts = by_period, long_run
    order = np.argsort([grades.index(g) for part in parts for g in part["grade"]], kind="stable")
    table = {}
    for name in long_run | by_period:
        gap = blank.get(name, math.nan)
        cells = [cell for part in parts for cell in part.get(name, [gap] * len(part["grade"]))]
        table[name] = [cells[row] for row in order]
    return table


def _chart(
    cells: GroupSums, periods: list[str], judged: JudgedTable, rates: Floats, pds: Floats
) -> Panels:
    grades, axis, columns = judged.keys["grade"], DEFAULT_RATE, judged.columns
    defaults, n = (cells.spread(part, grades, periods) for part in (cells.totals[0], cells.weight))
    matrix = Heatmap(
        category_axis("Period"),
        category_axis("Grade"),
        axis,
        [*periods, "Long run", "PD"],
        grades,
        np.column_stack([ratio(defaults, n), rates, pds]),
    )
    # A PD of zero has an infinite excess, from which no rate follows.
    scale = np.where(pds > 0, pds, np.nan)
    ends = {end: (1 + np.array(columns[end])) * scale for end in ("low", "high")}
    lines = {"Long-run default rate": {**columns, "value": rates, **ends}, "PD": pds}
    plot = level_plot(judged.keys, axis, connected=lines)
    return Panels(("By grade and period", "Long run"), (matrix, plot), switch=True)


@in_presets("pd_model", when=has_grades)
@dataclass(kw_only=True, eq=False, repr=False)
class PrudentPd(CalibrationCheck, UsesGrade):
    """Pluto and Tasche's most prudent PD of each grade, for a portfolio with few defaults.

    It is the upper confidence bound on the default rate of the grade together with all riskier
    grades. In the table, ``independent`` is the bound for independent defaults. ``correlated`` is
    the bound for ``asset_correlation``, or for a correlation of 12% if you give none. ``value``
    repeats the bound whose assumption the other checks use. A PD below its bound is not an error,
    so there is no light.

    A prediction is used only to order the grades.

    Parameters
    ----------
    confidence : float, default 0.9
        The one-sided confidence level of the bounds, from 0.5 to below 1.

    References
    ----------
    R package LDPD, documentation of ``PTOnePeriodPD``.
    https://www.rdocumentation.org/packages/LDPD/versions/1.1.2/topics/PTOnePeriodPD

    Examples
    --------
    Grades A, B and C have 100, 400 and 300 clients, with 0, 2 and 1 defaults.

    >>> from skvalid import checks
    >>> counts = {"grade": list("ABBCC"), "default": [0, 0, 1, 0, 1], "n": [100, 398, 2, 299, 1]}
    >>> check = checks.PrudentPd(
    ...     target="default", grade="grade", weight="n", weight_kind="frequency"
    ... )
    >>> result = check.evaluate(counts)
    >>> result.table["independent"].round(4).tolist()
    [0.0083, 0.0095, 0.0129]
    """

    spec = Spec(
        title="Most prudent PD",
        formula="Upper confidence bound on the default rate of each grade with all riskier grades",
        reading="If the grades are in the right order, the data reject a PD above the bound. The "
        "method is meant for few defaults. With many defaults, the bound is far above the PD of a "
        "safe grade.",
        needs=("target", "grade"),
        percent_details=("independent", "correlated", "asset_correlation"),
    )
    confidence: Annotated[float, lying(0.5, 1, "[)")] = 0.9

    def is_relevant(self, sample: Sample) -> bool:
        """Tell whether the sample has few defaults."""
        known = self.in_scope(sample)
        sums = known.sums(terms.first, of=[known.outcome], by=[known.grade])
        return bool(len(sums)) and _has_few_defaults(Pools.of(sums.pooled()))

    def measure(self, sample: Sample) -> Measurement:
        graded, bands = with_grade_order(sample), sample.roles.bands
        sums = sample.sums(terms.first, of=[sample.outcome], by=[sample.grade])
        sums = sums.arranged(graded.scale.labels)
        # Those who are in default already would raise the bound of every grade.
        if bands:
            sums = sums.take(np.flatnonzero([bands.band_of(g).pd < 1 for g in sums.labels]))
        if not len(sums):
            raise Undefined("no row has both an outcome and a grade")
        table, pools = _pooled_with_riskier(sums, graded)
        correlation = correlation_of(sample) or _USUAL_CORRELATION
        rates = [(float(pool.rate[0]), float(pool.size_at(pool.rate)[0])) for pool in pools]
        bounds = {
            name: [upper_bound(rate, size, self.confidence, rho) for rate, size in rates]
            for name, rho in (("independent", 0.0), ("correlated", correlation))
        }
        shown = percent(correlation)
        lines = {"Independent defaults": "independent", f"Correlation of {shown}": "correlated"}
        if bands:
            table["pd"] = [bands.band_of(grade).pd for grade in table["grade"]]
        value = bounds["correlated" if correlation_of(sample) else "independent"]
        alone, together = (percent(bound[0]) for bound in bounds.values())
        which = f"grade {table['grade'][0]}" if graded.scale.ordered else "the portfolio"
        return Measurement(
            n_rows=sums.n_rows,
            statement=f"At {percent(self.confidence)} confidence the PD of {which} "
            f"is at most {alone} if defaults are independent, and at most {together} with an asset "
            f"correlation of {shown}",
            remarks=[
                "" if graded is sample else order_assumption(graded),
                "" if graded.scale.ordered else "for a bound per grade, pass grade_order=",
                "" if _has_few_defaults(pools[0]) else _MANY_DEFAULTS,
            ],
            percent=("pd", *bounds, "value"),
            details={name: bound[0] for name, bound in bounds.items()}
            | {"asset_correlation": correlation},
            **charted(
                {**table, **bounds, "value": value},
                Axis("Upper bound", PERCENT),
                connected=lines,
                points={"Master scale": "pd"} if bands else {},
            ),
        )


def _has_few_defaults(whole: Pools) -> bool:
    return round(float(whole.rate[0] * whole.size_at(whole.rate)[0]), 6) < FEW_DEFAULTS


def _pooled_with_riskier(sums: GroupSums, sample: Sample) -> tuple[dict[str, Any], list[Pools]]:
    """Count each grade down to the riskiest that has rows, and pool it with those after it."""
    if not sample.scale.ordered:
        whole = Pools.of(sums.pooled())
        return {"grade": ["(all)"], "n": whole.n, "defaults": whole.defaults}, [whole]
    scale = sample.scale.labels
    grades: list[Hashable] = list(scale[: scale.index(sums.labels[-1]) + 1])
    (places,) = sums.cells(grades)
    table = {
        "grade": grades,
        "n": sums.spread(sums.weight, grades),
        "defaults": sums.spread(sums.totals[0], grades),
    }
    riskier = (sums.take(np.flatnonzero(places >= place)) for place in range(len(grades)))
    return table, [Pools.of(part.pooled()) for part in riskier]
