"""Are the predicted probabilities further from the outcomes than chance allows?"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skvalid.checks.calibration import pooling
from skvalid.checks.calibration.pooling import (
    CalibrationCheck,
    clearest_gap,
    correlation_of,
    gap_clause,
    pool_plot,
    pool_table,
)
from skvalid.checks.stability.periods import require_periods
from skvalid.core import Measurement, ModelCheck, Spec, Thresholds, UsesGrade, UsesPeriod
from skvalid.core.parameters import BinCount
from skvalid.core.policy import CONCLUSIVE_P, P_VALUE_THRESHOLDS
from skvalid.core.spec import P_VALUE_SCALE, in_presets
from skvalid.data import Sample
from skvalid.results.formatting import count_of, format_value, list_some, percent
from skvalid.stats.intervals import Significance
from skvalid.stats.rates.calibration import HosmerLemeshowTest, Pools, normal_test, thin_periods
from skvalid.stats.rates.design_effects import pool_correlation
from skvalid.stats.significance import monte_carlo_p

# With this many expected defaults, Spiegelhalter's z is normal far enough into its tails.
_AMPLE_DEFAULTS = 500


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class HosmerLemeshow(CalibrationCheck, UsesGrade):
    """The Hosmer-Lemeshow test over the grades, or over quantile bands if there are no grades.

    The value is the χ² p-value. This p-value is too small when groups have few expected defaults.
    In that case, and with ``asset_correlation``, a Monte Carlo p-value decides whether the result
    is ``conclusive``.

    Parameters
    ----------
    n_bins : int, default 10
        The number of quantile bands if there are no grades. Tied values can give fewer.
    in_sample : bool, default False
        Whether the model was fitted on these rows. The degrees of freedom are the number of groups,
        minus 2 if this is True. Subtracting 2 on other data would reject 12.5% of correct models at
        a significance level of 5%.
    random_state : int, default 0
        The random seed of the Monte Carlo simulation.

    References
    ----------
    R package PDtoolkit, documentation of ``pp.testing``.
    https://search.r-project.org/CRAN/refmans/PDtoolkit/html/pp.testing.html

    Examples
    --------
    The loans default 50% more often than their PDs say.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000, miscalibration=0.5)
    >>> result = checks.HosmerLemeshow(target="default", prediction="pd").evaluate(loans)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Hosmer-Lemeshow test",
        formula="χ² p-value of Σ n (rate − pd)² / (pd (1 − pd)) over grades or bands",
        reading="A small p-value means that the predicted and observed rates differ by more than "
        "chance explains. In a large sample even a small difference is significant, so look at its "
        "size in the figure.",
        registry_ids=("r_2_8_HL_test",),
        response="probability",
        metric="hosmer_lemeshow_p_value",
        p_side="two-sided",
        **P_VALUE_SCALE,
    )
    n_bins: BinCount = 10
    in_sample: bool = False
    thresholds: Thresholds = P_VALUE_THRESHOLDS
    random_state: int = 0

    def measure(self, sample: Sample) -> Measurement:
        sums, correlation = pooling.grade_or_band_sums(sample, self.n_bins), correlation_of(sample)
        pools = Pools.of(sums)
        label = "band" if sample.roles.grade is None else "grade"
        test = HosmerLemeshowTest.of(
            pools, in_sample=self.in_sample, overlap=pool_correlation(sums)
        )
        significance = test.significance(pools, self.random_state, correlation)
        with np.errstate(over="ignore"):
            contributions = pools.public(pools.z_scores() ** 2)
        return Measurement(
            value=significance,
            n_rows=pools.rows,
            subject="The Hosmer-Lemeshow p-value",
            remarks=[f"at the clearest gap, {gap_clause(pools, clearest_gap(pools), label)}"],
            table={**pool_table(pools, label), "contribution": contributions},
            details={
                "statistic": test.statistic,
                "degrees_of_freedom": test.degrees,
                "monte_carlo_p": significance.exact_p,
            },
            chart=pool_plot(
                pools,
                "Grade" if label == "grade" else "Predicted probability",
                correlation=correlation,
            ),
        )


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class Spiegelhalter(CalibrationCheck):
    """Spiegelhalter's two-sided test of the Brier score against its expected value.

    The null hypothesis is that every probability is correct. With few defaults or with
    ``asset_correlation``, a Monte Carlo p-value decides whether the result is ``conclusive``.

    Parameters
    ----------
    random_state : int, default 0
        The random seed of the Monte Carlo simulation.

    References
    ----------
    R package rms, documentation of ``val.prob``.
    https://search.r-project.org/CRAN/refmans/rms/html/val.prob.html

    Examples
    --------
    The loans default 50% more often than their PDs say.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000, miscalibration=0.5)
    >>> result = checks.Spiegelhalter(target="default", prediction="pd").evaluate(loans)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Spiegelhalter test",
        formula="Two-sided p-value of the Brier score against its expectation",
        reading="A small p-value means that the probabilities of the individual rows are not well "
        "calibrated.",
        response="probability",
        metric="spiegelhalter_p_value",
        p_side="two-sided",
        **P_VALUE_SCALE,
    )
    thresholds: Thresholds = P_VALUE_THRESHOLDS
    random_state: int = 0

    def measure(self, sample: Sample) -> Measurement:
        (z, p_value), whole = pooling.spiegelhalter(sample), pooling.portfolio(sample)
        exact, correlation = None, correlation_of(sample)
        # The simulation only ever raises the p-value, so it cannot make a larger one conclusive.
        if p_value <= CONCLUSIVE_P and (correlation or whole.expected[0] < _AMPLE_DEFAULTS):
            # The draws treat the bands as independent, so each takes the effect of their sum.
            bands = pooling.bands(sample, 20, pooling.portfolio_effect(sample))
            loadings = (1 - 2 * bands.pd) * np.sqrt(bands.n * bands.pd * (1 - bands.pd))
            loadings /= np.linalg.norm(loadings) or 1.0
            simulated = np.abs(loadings @ bands.simulated_z(self.random_state, correlation))
            exact = max(monte_carlo_p(simulated, abs(z)), p_value)
        rate, pd = (percent(side[0]) for side in (whole.rate, whole.pd))
        return Measurement(
            value=Significance(p_value, exact),
            n_rows=whole.rows,
            subject="The Spiegelhalter p-value",
            remarks=[
                f"z is {format_value(z)}, with a default rate of {rate} against {pd} predicted"
            ],
            details={"z": z, "monte_carlo_p": exact},
        )


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class NormalTest(ModelCheck, UsesPeriod):
    """The Basel Committee's test of whether default rates exceed the PDs over several periods.

    The variance is estimated from the differences between periods, so the test allows for
    correlated defaults. All periods have the same weight. For this reason, a period is left out if
    it has less than a tenth of the rows of a typical period and fewer than five expected defaults.

    Parameters
    ----------
    period : {"month", "quarter", "year"}, optional
        The length of a period. The default is the period of the suite. Without that it is "year",
        or "quarter" if all dates are in one year.
    student : bool, default True
        Use Student's t. False gives the published normal form, which rejects too often when there
        are few periods. In both cases, Student's t decides whether the result is ``conclusive``.

    References
    ----------
    R package PDtoolkit, documentation of ``normal.test``.
    https://search.r-project.org/CRAN/refmans/PDtoolkit/html/normal.test.html

    Examples
    --------
    Over six years, the loans default 50% more often than their PDs say.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000, miscalibration=0.5, months=72)
    >>> check = checks.NormalTest(target="default", prediction="pd", date="date")
    >>> result = check.evaluate(loans)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Normal test",
        formula="One-sided p-value of Σ e / (√T × sd(e)), with e = rate − PD in T periods",
        reading="A small p-value means that the observed default rate is consistently above the "
        "predicted rate over the periods.",
        needs=("target", "prediction", "date"),
        response="probability",
        p_side="one-sided",
        **P_VALUE_SCALE,
    )
    student: bool = True
    thresholds: Thresholds = P_VALUE_THRESHOLDS

    def screen(self, sample: Sample) -> None:
        require_periods(sample, "year", 2)

    def measure(self, sample: Sample) -> Measurement:
        sums = sample.calibration_sums(sample.period("year"))
        every, overlap = Pools.of(sums), pool_correlation(sums)
        z, p_value = normal_test(every, student=self.student, overlap=overlap)
        thin = thin_periods(every)
        pools = Pools.of(sums.take(np.flatnonzero(~thin)))
        left_out = [str(every.labels[period]) for period in np.flatnonzero(thin)]
        gap = percent(float((pools.rate - pools.pd).mean()))
        return Measurement(
            value=Significance(p_value, normal_test(every, student=True, overlap=overlap)[1]),
            n_rows=pools.rows,
            subject="The normal test's p-value",
            remarks=[
                f"over {count_of(len(pools.n), 'period')}, default rate less PD averages {gap}",
                f"there are too few rows to count {list_some(left_out)}" if left_out else "",
            ],
            dropped_because="for lack of a value or in a period of too few rows"
            if left_out
            else Measurement.dropped_because,
            table=pool_table(pools, "period"),
            details={"statistic": z},
            chart=pool_plot(pools, "Period"),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class MannWhitney(CalibrationCheck):
    """The one-sided Mann-Whitney test of whether mean predictions are below the default rates.

    It compares the two over quantile bands, as the test registry defines it. The test has low
    power: it seldom detects PDs that are wrong by 30%. Prefer ``Jeffreys``.

    Parameters
    ----------
    n_bins : int, default 50
        The number of quantile bands. Tied values can give fewer.

    Examples
    --------
    The loans default 30% more often than their PDs say, and the test does not detect it.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000, miscalibration=0.3)
    >>> result = checks.MannWhitney(target="default", prediction="pd").evaluate(loans)
    >>> print(result.value > 0.05)
    True
    """

    spec = Spec(
        title="Mann-Whitney test",
        formula="One-sided p-value that mean predictions lie below mean targets over the bands",
        reading="A small p-value means that the model underestimates the risk. A large p-value is "
        "weak evidence, because the test has low power.",
        registry_ids=("r_2_9_MW_test",),
        response="probability",
        metric="mann_whitney_p_value",
        p_side="one-sided",
        **P_VALUE_SCALE,
    )
    n_bins: BinCount = 50
    thresholds: Thresholds = P_VALUE_THRESHOLDS

    def measure(self, sample: Sample) -> Measurement:
        pools = pooling.bands(sample, self.n_bins)
        numbers: list[Any] = list(range(1, len(pools.n) + 1))
        above = int(np.count_nonzero(pools.rate > pools.pd))
        p_value, exact = pooling.mann_whitney(pools), None
        if sample.client is not None or correlation_of(sample):
            # The bands then rise and fall together, so the total must bear an alarm out.
            exact = max(p_value, pooling.portfolio_tail(sample))
        return Measurement(
            value=Significance(p_value, exact),
            n_rows=pools.rows,
            subject="The Mann-Whitney p-value",
            remarks=[
                f"the default rate exceeds the PD in {above} of {count_of(len(pools.n), 'band')}"
            ],
            table={"number": numbers, **pool_table(pools, "band")},
            chart=pool_plot(pools.named(numbers), "Band number, safest first"),
        )
