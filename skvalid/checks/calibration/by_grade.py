"""Does each grade default as often as its PD says?"""

import math
from dataclasses import dataclass
from itertools import compress

import numpy as np

from skvalid.checks.calibration.pooling import (
    CalibrationCheck,
    check_binomial_params,
    clearest_gap,
    correlation_of,
    gap_clause,
    grade_sums,
    grades_or_bands,
    pool_plot,
    pool_table,
    portfolio,
    weight_of_a_default,
)
from skvalid.checks.stability.periods import require_periods
from skvalid.core import (
    JudgedTable,
    Measurement,
    Policy,
    Spec,
    Thresholds,
    UsesGrade,
    UsesPeriod,
    Verdict,
)
from skvalid.core.charts import DEFAULT_RATE, charted, threshold_rules
from skvalid.core.measurement import evidence_columns, portfolio_and_pools
from skvalid.core.parameters import BinCount
from skvalid.core.policy import CONCLUSIVE_P, P_VALUE_THRESHOLDS, holm
from skvalid.core.spec import DISTANCE_SCALE, EXCESS_SCALE, P_VALUE_SCALE, in_presets
from skvalid.data import Sample
from skvalid.exceptions import Undefined
from skvalid.results import Axis, Light
from skvalid.results.formatting import (
    PERCENT,
    count_of,
    format_value,
    list_some,
    noise_clause,
    percent,
)
from skvalid.stats.disclosure import TOO_FEW
from skvalid.stats.intervals import Significance
from skvalid.stats.rates.binomial import (
    BinomialMethod,
    BinomialRanges,
    excess_estimates,
    rate_estimates,
    tails,
)
from skvalid.stats.rates.calibration import Pools, jeffreys_p_values, jeffreys_posterior


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class CalibrationByGrade(CalibrationCheck, UsesGrade):
    """The mean prediction and the default rate of each grade.

    In the table, ``value`` is the default rate, and ``low`` and ``high`` are its Wilson interval.

    Examples
    --------
    The loans default 50% more often than their PDs say.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000, miscalibration=0.5)
    >>> check = checks.CalibrationByGrade(target="default", prediction="pd", grade="grade")
    >>> result = check.evaluate(loans)
    >>> result.table["value"].round(2).tolist()
    [0.0, 0.01, 0.03, 0.04, 0.07, 0.12, 0.32]
    """

    spec = Spec(
        title="Calibration by grade",
        formula="Mean prediction and default rate per grade",
        reading="The two lines should be close together. Where the observed line is higher, the "
        "model underestimates the risk of that grade.",
        registry_ids=("r_6_1_Model_default_rate",),
        needs=("target", "prediction", "grade"),
        response="probability",
    )

    def measure(self, sample: Sample) -> Measurement:
        sums = grade_sums(sample)
        pools = Pools.of(sums)
        rate, pd = map(percent, sums.pooled().means[:, 0])
        correlation = correlation_of(sample)
        table = pool_table(pools, "grade") | evidence_columns(rate_estimates(pools, correlation))
        del table["default_rate"]
        return Measurement(
            n_rows=pools.rows,
            statement=f"Over all grades the default rate is {rate} against {pd} predicted",
            remarks=[f"at the clearest gap, {gap_clause(pools, clearest_gap(pools), 'grade')}"],
            table=table,
            percent=("mean_pd", "value", "low", "high"),
            chart=pool_plot(pools, "Grade", correlation=correlation),
        )


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class ObservedToExpectedByGrade(CalibrationCheck, UsesGrade):
    """The ratio of observed to expected defaults, minus 1, in each grade.

    The expected number of defaults is the sum of the PDs. Without grades, the check uses quantile
    bands of the PD. The value is that of the grade that is furthest from zero. The intervals are
    exact, so they are also valid for grades with few expected defaults. The ratio is infinite for a
    grade that has a PD of 0 and has defaults.

    Parameters
    ----------
    n_bins : int, default 10
        The number of quantile bands if there are no grades. Tied values can give fewer.

    Examples
    --------
    The PDs of grade F are half of what they should be.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000, default_rate=0.2)
    >>> loans.loc[loans["grade"] == "F", "pd"] /= 2
    >>> check = checks.ObservedToExpectedByGrade(target="default", prediction="pd", grade="grade")
    >>> result = check.evaluate(loans)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Observed to expected by grade",
        formula="Defaults / Σ PD − 1 in the grade or band where it is furthest from zero",
        reading="Each point should be near zero. Above zero, the PD underestimates the risk of "
        "that grade. A wide interval means that the grade has too few defaults for a conclusion.",
        response="probability",
        **EXCESS_SCALE,
    )
    n_bins: BinCount = 10
    thresholds: Thresholds = (0.2, 0.5)

    def measure(self, sample: Sample) -> Measurement:
        pools = grades_or_bands(sample, self.n_bins)
        label = "band" if sample.roles.grade is None else "grade"
        title = "Grade" if label == "grade" else "Predicted probability"
        return excess_by_pool(sample, pools, self.policy, label, title)


def excess_by_pool(
    sample: Sample, pools: Pools, policy: Policy, label: str, title: str
) -> Measurement:
    """Judge each pool's defaults against those expected. ``label`` and ``title`` name the pools."""
    estimates = excess_estimates(pools, correlation_of(sample))
    judged = JudgedTable.of(policy, {label: pools.labels}, estimates).hiding(pools.shown)
    if judged.worst is None:
        raise Undefined(f"every {label} has {TOO_FEW}")
    expected, rules = pools.public(pools.n * pools.pd), threshold_rules(policy)
    unseen = [
        gap_clause(pools, row, label) + f", which is {verdict.light}"
        for row, verdict in enumerate(judged.verdicts)
        if verdict.light and math.isnan(expected[row])
    ]
    table = {label: pools.labels, "n": pools.n, "defaults": pools.defaults, "expected": expected}
    place = judged.worst.place
    return judged.measurement(
        n_rows=pools.rows,
        subject=f"The excess of observed over expected defaults in {label} {pools.labels[place]}",
        remarks=[
            f"it had {format_value(pools.defaults[place])} against "
            f"{format_value(expected[place])} expected",
            *unseen[:1],
        ],
        details=weight_of_a_default(sample),
        **charted(
            table | judged.columns,
            Axis("Excess of defaults", PERCENT),
            title,
            rules=rules,
            points={"Observed over expected": "value"},
        ),
    )


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class BinomialTest(CalibrationCheck, UsesGrade):
    """The two-sided binomial test of the number of defaults in each grade, given its mean PD.

    The value is the number of grades whose defaults are outside the acceptance range. In the table,
    ``value`` is the default rate, and ``low`` and ``high`` are the limits of the range.
    ``critical`` is the smallest number of defaults above the range, and ``p_value`` is P(X ≥
    defaults). The ``p_value`` of the result is that of the whole portfolio.

    Parameters
    ----------
    confidence : float, default 0.99
        The two-sided confidence level of the range.
    method : {"exact", "normal"}, default "exact"
        "normal" uses PD ± z √(PD (1 − PD) / n). The exact test still decides whether the result is
        ``conclusive``.
    thresholds : "auto", tuple of float or None, default "auto"
        With "auto", a grade is green inside its range, yellow below it and red above it. A pair of
        thresholds judges the number of grades outside their range instead.

    References
    ----------
    R package PDtoolkit, documentation of ``pp.testing``, which has the one-sided test.
    https://search.r-project.org/CRAN/refmans/PDtoolkit/html/pp.testing.html

    Examples
    --------
    The loans default 50% more often than their PDs say.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000, miscalibration=0.5)
    >>> check = checks.BinomialTest(target="default", prediction="pd", grade="grade")
    >>> result = check.evaluate(loans)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Binomial test",
        formula="The number of grades whose defaults lie outside the range for their mean PD",
        reading="The default rate of each grade should be inside its range. Above the range, the "
        "PD underestimates the risk (red). Below it, the PD is conservative (yellow).",
        registry_ids=("r_6_2_Binomial_test",),
        needs=("target", "prediction", "grade"),
        response="probability",
        metric="binomial_test_failures",
        p_side="one-sided",
        **DISTANCE_SCALE,
    )
    confidence: float = 0.99
    method: BinomialMethod = "exact"
    thresholds: Thresholds = "auto"

    def validate_params(self) -> None:
        check_binomial_params(self.confidence, self.method, self.asset_correlation or 0.0)

    def auto_thresholds(self) -> None:
        return None

    def measure(self, sample: Sample) -> Measurement:
        sums, correlation = grade_sums(sample), correlation_of(sample)
        check_binomial_params(self.confidence, self.method, correlation)
        pools = Pools.of(sums)
        ranges = BinomialRanges.of(pools, self.confidence, self.method, correlation)
        outside = int(np.count_nonzero(ranges.side))
        two_sided = 2 * np.minimum(ranges.upper_tail, ranges.lower_tail)
        clear = holm(len(two_sided), lambda grade, share: two_sided[grade] <= CONCLUSIVE_P * share)
        clear &= set(np.flatnonzero(ranges.side).tolist())
        colours = {-1: Light.YELLOW, 0: Light.GREEN, 1: Light.RED}
        verdicts = [
            Verdict(colours[side], grade in clear) for grade, side in enumerate(ranges.side)
        ]
        verdict = Verdict.combine(verdicts)
        if not isinstance(self.thresholds, str):
            light, sure = self.policy.light(outside), self.policy.light(len(clear))
            verdict = Verdict(light, sure != Light.GREEN) if light else Verdict()
            verdicts = []

        table = pool_table(pools, "grade")
        table["value"] = table.pop("default_rate")
        table |= {name: pools.public(getattr(ranges, name)) for name in ("low", "high", "critical")}
        table["p_value"] = pools.public(ranges.upper_tail)
        table |= JudgedTable(
            self.policy, {"grade": pools.labels}, pools.rate.tolist(), verdicts
        ).light_columns
        band = f"{percent(self.confidence)} range"
        statement = f"Every grade's defaults lie in the {band} for its PD"
        if outside:
            candidates = np.flatnonzero(ranges.side == ranges.side[ranges.side != 0].max())
            worst = int(candidates[two_sided[candidates].argmin()])
            statement = (
                f"Defaults lie outside the {band} in {outside} of "
                f"{count_of(len(pools.labels), 'grade')}: {gap_clause(pools, worst, 'grade')}"
                + noise_clause(worst in clear)
            )
            for side, how in ((1, "more"), (-1, "fewer")):
                named = compress(pools.labels, (ranges.side == side) & (outside > 1))
                if grades := list_some(named, outside):
                    statement += (
                        f"; there are {how} defaults than expected in "
                        f"grade{'s' * (' and ' in grades)} {grades}"
                    )
        allowed = {f"PD and its {band}": table | {"value": table["mean_pd"], "light": None}}
        observed = {"Observed": table | {"low": None, "high": None}}
        return Measurement(
            value=outside,
            p_value=float(tails(Pools.of(sums.pooled()), correlation)[0][0]),
            n_rows=pools.rows,
            statement=statement,
            verdict=verdict,
            percent=("mean_pd", "value", "low", "high"),
            **charted(table, DEFAULT_RATE, band=allowed, points=observed),
        )


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class Jeffreys(CalibrationCheck, UsesGrade):
    """The ECB's Jeffreys test of whether the PD is too low, for the portfolio and for each grade.

    The value is the p-value of the whole portfolio. The light is the worst light of the portfolio
    and the grades. The test rejects too often in grades with few defaults, so the exact binomial
    test decides whether the result is ``conclusive``. With ``asset_correlation``, the tail
    probabilities of the one-factor model decide this.

    Zero defaults are never evidence that a PD is too low. If there are no defaults and the formula
    gives less than 0.5, the check reports the exact binomial p-value, which is 1. The p-value of
    the formula is then in ``ecb_p_value``: in ``details`` for the portfolio, and in the table for
    the grades.

    References
    ----------
    R package PDtoolkit, documentation of ``pp.testing``.
    https://search.r-project.org/CRAN/refmans/PDtoolkit/html/pp.testing.html

    Examples
    --------
    The loans default 50% more often than their PDs say.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000, miscalibration=0.5)
    >>> check = checks.Jeffreys(target="default", prediction="pd", grade="grade")
    >>> result = check.evaluate(loans)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Jeffreys test",
        formula="The Beta(D + ½, N − D + ½) distribution function at the PD",
        reading="A small p-value means that the PD underestimates the risk. A conservative PD "
        "passes the test.",
        response="probability",
        metric="jeffreys_p_value",
        p_side="one-sided",
        **P_VALUE_SCALE,
    )
    thresholds: Thresholds = P_VALUE_THRESHOLDS

    def measure(self, sample: Sample) -> Measurement:
        correlation = correlation_of(sample)

        def tests(pools: Pools) -> list[Significance]:
            exact = tails(pools, correlation)[0].tolist()
            return list(map(Significance, jeffreys_p_values(pools).tolist(), exact))

        graded = sample.roles.grade is not None
        scaled = graded and sample.roles.bands is not None
        whole = Pools.of(grade_sums(sample).pooled()) if scaled else portfolio(sample)
        whole = whole.named(["(all)"])
        pools = Pools.of(grade_sums(sample)) if graded else whole
        rate, pd = (percent(side[0]) for side in (whole.rate, whole.pd))
        measurement = portfolio_and_pools(
            self.policy,
            tests(whole)[0],
            f"it defaulted at {rate} against {pd} predicted",
            dict(zip(pools.labels, tests(pools), strict=True)) if graded else {},
            lambda grade: gap_clause(pools, grade, "grade"),
            pools.shown if graded else None,
        )
        measurement.dropped_because = (
            "of the grades' tests for lack of a value" if graded else measurement.dropped_because
        )
        measurement.n_rows, measurement.subject = pools.rows, "The portfolio's Jeffreys p-value"
        measurement.chart = pool_plot(pools, "Grade", measurement.table.get("light"), correlation)
        if graded:
            measurement.table = {**pool_table(pools, "grade"), **measurement.table}
        self._disclose_formula(measurement, whole, pools if graded else None)
        return measurement

    @staticmethod
    def _disclose_formula(measurement: Measurement, whole: Pools, grades: Pools | None) -> None:
        """Keep the p-values of the ECB's formula where they were replaced, for its templates."""
        replaced = []
        if (formula := jeffreys_posterior(whole))[0] < jeffreys_p_values(whole)[0]:
            measurement.details = {**measurement.details, "ecb_p_value": float(formula[0])}
            replaced.append("the portfolio")
        if grades is not None:
            formula = grades.public(jeffreys_posterior(grades))
            if len(places := np.flatnonzero(formula < jeffreys_p_values(grades))):
                measurement.table = {**measurement.table, "ecb_p_value": formula}
                replaced += [f"grade {grades.labels[place]}" for place in places]
        if replaced:
            remark = f"with no defaults, the p-value of {list_some(replaced)} is taken as 1"
            measurement.remarks = [*measurement.remarks, remark]


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class ObservedToExpectedByPeriod(CalibrationCheck, UsesPeriod):
    """The ratio of observed to expected defaults, minus 1, in each period.

    The total over all periods can hide one bad period. The value is that of the period that is
    furthest from zero. If you expect the economy to move the default rate around the PD, give the
    strength of that effect as ``asset_correlation``.

    Parameters
    ----------
    period : {"month", "quarter", "year"}, optional
        The length of a period. The default is the period of the suite, or "quarter" if it has none.

    Examples
    --------
    In the last quarter, the PDs are half of what they should be.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000, default_rate=0.1)
    >>> loans.loc[loans["date"] >= "2024-10-01", "pd"] /= 2
    >>> check = checks.ObservedToExpectedByPeriod(target="default", prediction="pd", date="date")
    >>> result = check.evaluate(loans)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Observed to expected by period",
        formula="Defaults / Σ PD − 1 in the period where it is furthest from zero",
        reading="Each point should be near zero. Above zero, the PD underestimated the risk in "
        "that period.",
        needs=("target", "prediction", "date"),
        response="probability",
        **EXCESS_SCALE,
    )
    thresholds: Thresholds = (0.2, 0.5)

    def screen(self, sample: Sample) -> None:
        super().screen(sample)
        require_periods(sample, "quarter", 2)

    def measure(self, sample: Sample) -> Measurement:
        pools = Pools.of(sample.calibration_sums(sample.period("quarter")))
        return excess_by_pool(sample, pools, self.policy, "period", "Period")
