"""Do the predicted probabilities match the outcomes, over the whole sample?"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from skvalid import metrics
from skvalid.checks.base import Measurement, ModelCheck, Spec, Thresholds, UsesGrade
from skvalid.checks.base.figures import category_axis
from skvalid.checks.base.policy import P_VALUE_THRESHOLDS
from skvalid.data import Sample, terms
from skvalid.data.limits import MAX_BINS, require_count
from skvalid.results import Axis, Layer, Plot
from skvalid.results.formatting import PERCENT, format_value
from skvalid.stats.calibration import HosmerLemeshowTest, Pools


def pool_table(pools: Pools, label: str) -> dict[str, Any]:
    """Start a table of predicted against observed rates."""
    return {
        label: pools.labels,
        "n": pools.n,
        "defaults": pools.defaults,
        "mean_pd": pools.pd,
        "default_rate": pools.rate,
    }


def pool_plot(pools: Pools, title: str) -> Plot:
    """Draw predicted and observed rates, the observed with their intervals."""
    low, high = zip(*(rate.bounds(0.05) for rate in pools.rate_estimates()), strict=True)
    layers = (
        Layer("connected", "Observed", pools.labels, pools.rate, low, high),
        Layer("connected", "Predicted", pools.labels, pools.pd),
    )
    return Plot(category_axis(title), Axis("Default rate", PERCENT), layers)


def gap_clause(pools: Pools, place: int, label: str) -> str:
    """Say how one pool's default rate compares with its prediction."""
    rate, pd = (format_value(rates[place], PERCENT) for rates in (pools.rate, pools.pd))
    return f"{label} {pools.labels[place]} defaulted at {rate} against {pd} predicted"


def clearest_gap(pools: Pools) -> int:
    """Find the pool whose gap is least like noise."""
    return int(np.abs(pools.z_scores()).round(9).argmax())


@dataclass(kw_only=True, eq=False, repr=False)
class HosmerLemeshow(ModelCheck, UsesGrade):
    """The Hosmer-Lemeshow test, over the grades or else over quantile bands.

    The value is the χ² p-value. It is too small on sparse groups, so there a Monte Carlo p-value
    decides ``conclusive``.

    Parameters
    ----------
    n_bins : int, default 10
        Without grades, how many bands to aim at.
    in_sample : bool, default False
        Whether the model was fitted on these rows. The degrees of freedom are the groups formed,
        and two fewer in sample. (Two fewer out of sample would reject 12.5% of sound models at a
        nominal 5%.)
    thresholds : tuple of float or None, default (0.05, 0.01)
        The yellow and red limits.
    random_state : int, default 0
        Seeds the Monte Carlo. See ``Check``, ``ModelCheck`` and ``UsesGrade`` for the roles.
    """

    spec = Spec(
        title="Hosmer-Lemeshow test",
        topic="calibration",
        formula="χ² p-value of Σ n (rate − pd)² / (pd (1 − pd)) over grades or bands",
        reading="A small p-value means that predicted and observed rates differ by more than "
        "chance. In a large sample even a small gap does that, so read its size off the figure.",
        registry_ids=("r_2_8_HL_test",),
        direction="higher",
        range=(0, 1),
        unit=PERCENT,
        response="probability",
        metric=metrics.hosmer_lemeshow_p_value,
    )
    n_bins: int = 10
    in_sample: bool = False
    thresholds: Thresholds = P_VALUE_THRESHOLDS
    random_state: int = 0

    def validate_params(self) -> None:
        require_count("n_bins", self.n_bins, 2, MAX_BINS)

    def measure(self, sample: Sample) -> Measurement:
        pools = sample.pools(self.n_bins)
        label = "band" if sample.roles.grade is None else "grade"
        test = HosmerLemeshowTest.of(pools, in_sample=self.in_sample)
        significance = test.significance(pools, self.random_state)
        with np.errstate(over="ignore"):
            contributions = pools.z_scores() ** 2
        return Measurement(
            value=significance,
            n_rows=pools.rows,
            subject="The Hosmer-Lemeshow p-value",
            remarks=[f"at the clearest gap, {gap_clause(pools, clearest_gap(pools), label)}"],
            table={**pool_table(pools, label), "contribution": contributions},
            percent=("mean_pd", "default_rate"),
            details={
                "statistic": test.statistic,
                "degrees_of_freedom": test.degrees,
                "monte_carlo_p": significance.exact_p,
            },
            chart=pool_plot(pools, "Grade" if label == "grade" else "Predicted probability"),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class Brier(ModelCheck):
    """The mean squared gap between probability and outcome.

    ``details["skill"]`` is the share by which it beats a constant forecast of the default rate.

    Parameters
    ----------
    thresholds : tuple of float or None, default None
        The yellow and red limits. See ``Check`` and ``ModelCheck`` for the roles.
    """

    spec = Spec(
        title="Brier score",
        topic="calibration",
        formula="Mean of (probability − outcome)²",
        reading="The probabilities' overall error. It depends on the default rate, so compare it "
        "with the constant forecast and not across portfolios.",
        direction="lower",
        range=(0, 1),
        response="probability",
        metric=metrics.brier_score,
    )

    def measure(self, sample: Sample) -> Measurement:
        inputs = (sample.outcome, sample.probability)
        sums = sample.totals(terms.squared_error, terms.first, of=inputs)
        brier, rate = sums.mean_estimates(within=(0, 1))[0], float(sums.means[1, 0])
        constant = rate * (1 - rate)
        skill = 1 - brier.value / constant if constant > 1e-15 else math.nan
        how = f"{format_value(abs(skill), PERCENT)} {'better' if skill >= 0 else 'worse'}"
        bars = Layer("bars", "Brier score", ["Model", "Constant forecast"], [brier.value, constant])
        return Measurement(
            value=brier,
            n_rows=sums.n_rows,
            remarks=[] if math.isnan(skill) else [f"that is {how} than a constant forecast"],
            details={"skill": skill, "constant_forecast": constant},
            chart=Plot(category_axis("Forecast"), Axis("Brier score"), (bars,)),
        )
