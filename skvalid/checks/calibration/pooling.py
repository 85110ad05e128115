"""How probabilities compare with outcomes over a whole sample."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special, stats

from skvalid.core import ModelCheck
from skvalid.core.charts import DEFAULT_RATE, level_plot
from skvalid.core.measurement import evidence_columns
from skvalid.core.parameters import role
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.limits import require_between, require_choice
from skvalid.exceptions import InputError, Undefined
from skvalid.results import Plot
from skvalid.results.formatting import percent
from skvalid.results.vocabulary import CREDIT
from skvalid.stats.arrays import ratio
from skvalid.stats.disclosure import TOO_FEW
from skvalid.stats.intervals import (
    Estimate,
    Interval,
    critical_value,
    difference,
    normal,
)
from skvalid.stats.rates.binomial import (
    BINOMIAL_METHODS,
    rate_estimates,
    tails,
)
from skvalid.stats.rates.calibration import Pools, conditional_pd
from skvalid.stats.rates.design_effects import pool_effects
from skvalid.stats.rates.logistic import LogisticFit, SlopeInfluence, edges_of, log_odds
from skvalid.stats.summaries.groups import GroupSums

# A class with a higher mean probability than this is the usual outcome, and not the risk.
_USUAL_CLASS = 0.75


@dataclass(kw_only=True, eq=False, repr=False)
class CalibrationCheck(ModelCheck):
    """A check of probabilities against defaults, which may move together."""

    asset_correlation: float | None = role()


def correlation_of(sample: Sample) -> float:
    """Give the asset correlation, which is zero unless it was set."""
    return sample.roles.asset_correlation or 0.0


def has_rare_negatives(chance: float, positives: str) -> bool:
    """Tell whether the risk lies in the negatives, as where 1 stands for "paid"."""
    return chance > _USUAL_CLASS and positives != CREDIT


def to_negatives(chance: float) -> float:
    """Give the factor that turns the positives' excess over expected into the negatives'."""
    return -chance / max(1 - chance, 1e-15)


def check_binomial_params(confidence: float, method: str, asset_correlation: float) -> None:
    """Refuse bad parameters of the binomial test."""
    require_between("confidence", confidence, 0, 1)
    require_choice("method", method, BINOMIAL_METHODS)
    require_between("asset_correlation", asset_correlation, 0, 1, ends="[)")
    if asset_correlation and method == "normal":
        raise InputError("asset_correlation needs method='exact'.")


def portfolio(sample: Sample) -> Pools:
    """Pool the whole sample."""
    return Pools.of(sample.calibration_sums())


def _band_sums(sample: Sample, n_bins: int) -> GroupSums:
    """Sum by quantile bands of the probability, with the bands' names as levels."""
    column = sample.probability.column
    bins = sample.bins(column, n_bins, labelled=True)
    sums = sample.calibration_sums(ask.Binned(column, bins))
    levels: list[tuple[Hashable, ...]] = [(name,) for name in sums.labels_from(bins.labels)]
    return replace(sums.take(range(len(sums))), levels=levels)


def bands(sample: Sample, n_bins: int, effect: float | None = None) -> Pools:
    """Pool the sample by quantile bands of the probability, whether or not it has grades."""
    return Pools.of(_band_sums(sample, n_bins), effect)


def grade_sums(sample: Sample, *by: ask.Key) -> GroupSums:
    """Sum the outcome and the PD by grade and further keys. A master scale gives the PDs."""
    if (scale := sample.roles.bands) is None:
        return sample.calibration_sums(sample.grade, *by)
    sample.note_scale_pds()
    sums = sample.sums(terms.first, of=[sample.outcome], by=[sample.grade, *by])
    sums = sums.arranged(sample.scale.labels)
    return sums.with_constant(np.array([scale.band_of(grade).pd for grade in sums.labels]))


def grade_or_band_sums(sample: Sample, n_bins: int) -> GroupSums:
    """Sum by grade, or without grades by quantile bands."""
    if sample.roles.grade is None:
        return _band_sums(sample, n_bins)
    return grade_sums(sample)


def grades_or_bands(sample: Sample, n_bins: int) -> Pools:
    """Pool the sample by grade, or without grades by quantile bands."""
    return Pools.of(grade_or_band_sums(sample, n_bins))


def portfolio_effect(sample: Sample) -> float:
    """Give the design effect of the whole sample's defaults."""
    return float(pool_effects(sample.calibration_sums())[0])


def portfolio_tail(sample: Sample) -> float:
    """Give the probability of at least this many defaults in total if the PDs are correct."""
    return float(tails(portfolio(sample), correlation_of(sample))[0][0])


def _brier_excess(xp: Any, y: Any, p: Any) -> Any:
    return (y - p) * (1 - 2 * p)


def _spread_if_default(xp: Any, y: Any, p: Any) -> Any:
    return p * ((1 - p) * (1 - 2 * p)) ** 2


def _spread_if_survivor(xp: Any, y: Any, p: Any) -> Any:
    return (1 - p) * (p * (1 - 2 * p)) ** 2


def spiegelhalter(sample: Sample) -> tuple[float, float]:
    """Give the z and the two-sided p of the Brier score against what right PDs would give."""
    parts = (_brier_excess, _spread_if_default, _spread_if_survivor)
    sums = sample.totals(*parts, of=(sample.outcome, sample.probability))
    excess, of_defaults, of_survivors = sums.totals[:, 0].tolist()
    effect = max(portfolio_effect(sample), float(sums.design_effect()[0]))
    whole = Pools.of(sample.calibration_sums(), effect)
    variance = of_defaults * whole.default_weight[0] + of_survivors * whole.survivor_weight[0]
    if variance == 0 and excess == 0:
        raise Undefined("every probability is 0, 0.5 or 1")
    z = excess / math.sqrt(variance) if variance else math.copysign(math.inf, excess)
    return z, float(2 * special.ndtr(-abs(z)))


def recalibration(sample: Sample) -> LogisticFit:
    """Regress the outcome on the probability's log-odds."""
    classes = sample.classes(sample.probability.column)
    negatives, positives = (log_odds(part, edges_of(classes)) for part in classes)
    return LogisticFit.of(negatives, positives)


def slope_error(sample: Sample, fit: LogisticFit) -> Estimate:
    """Estimate the slope − 1 of the ``recalibration``."""
    classes = sample.classes(sample.probability.column)
    variance, rarer = float(fit.covariance[1, 1]), min(part.size for part in classes)
    if sample.client is not None:
        edges = edges_of(classes)
        influence = SlopeInfluence.of(fit, [log_odds(part, edges) for part in classes], edges)
        sums = sample.totals(influence, of=(sample.outcome, sample.probability))
        variance *= float(sums.design_effect()[0])
        rarer = float(sample.sums(of=[sample.probability], by=[sample.outcome]).size.min())
    estimate = normal(fit.slope - 1, variance, degrees=rarer - 1)
    if not (correlation := correlation_of(sample)):
        return estimate
    cycle = _slope_over_the_cycle(bands(sample, 50, effect=1.0), correlation)
    return estimate.enclosing(difference(estimate, cycle))


def _slope_over_the_cycle(pools: Pools, correlation: float) -> Estimate:
    """Give the slope − 1 that right PDs show in a median year, and its range over all years."""
    pd = pools.pd.clip(1e-9, 1 - 1e-9)

    def error(factor: float) -> float:
        chance = conditional_pd(pd, factor, correlation).clip(1e-15, 1 - 1e-15)
        x, weight = special.logit(pd), pools.n * chance * (1 - chance)
        x -= np.average(x, weights=weight)
        return float(ratio((weight * x) @ special.logit(chance), (weight * x) @ x)) - 1

    def limits(alpha: float) -> Interval:
        errors = [error(factor) for factor in np.linspace(-1, 1, 9) * critical_value(alpha)]
        return min(errors), max(errors)

    return Estimate(error(0.0), limits)


def mann_whitney(pools: Pools) -> float:
    """Give the one-sided p that the pools' mean PDs lie below their default rates."""
    # Rounded, so that equal rates stay tied whatever the order of summation.
    test = stats.mannwhitneyu(pools.pd.round(12), pools.rate.round(12), alternative="less")
    return float(np.nan_to_num(test.pvalue, nan=1.0))


def pool_table(pools: Pools, label: str) -> dict[str, Any]:
    """Start a table of predicted against observed rates."""
    return {
        label: pools.labels,
        "n": pools.n,
        "defaults": pools.defaults,
        "mean_pd": pools.public(pools.pd),
        "default_rate": pools.rate,
    }


def pool_plot(pools: Pools, title: str, lights: Any = None, correlation: float = 0.0) -> Plot:
    """Draw predicted and observed rates, the observed with their intervals."""
    rates = evidence_columns(rate_estimates(pools, correlation))
    lines = {"Observed": {**rates, "light": lights}, "Predicted": pools.public(pools.pd)}
    return level_plot({title: pools.labels}, DEFAULT_RATE, title, connected=lines)


def gap_clause(pools: Pools, place: int, label: str) -> str:
    """Say how one pool's default rate compares with its prediction."""
    rate, pd = pools.rate[place], pools.public(pools.pd)[place]
    said = f"{label} {pools.labels[place]} defaulted at {percent(rate)}"
    if math.isnan(pd):
        return f"{said}, with {TOO_FEW}"
    return f"{said} against {percent(pd)} predicted"


def clearest_gap(pools: Pools) -> int:
    """Find the pool whose difference is the most significant."""
    return int(np.abs(pools.z_scores()).round(9).argmax())


def weight_of_a_default(sample: Sample) -> dict[str, float]:
    """Give, as a detail, the sampling weight that is as much evidence as one unweighted default."""
    weighted = sample.weight is not None and sample.weight.sampling
    return {"default_weight": float(portfolio(sample).default_weight[0])} if weighted else {}
