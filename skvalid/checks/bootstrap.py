"""How low could Gini be, given the sample's size?"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skvalid import metrics
from skvalid.checks.base import (
    Check,
    FeatureCheck,
    FeatureMeasurement,
    Measurement,
    ModelCheck,
    Spec,
    Thresholds,
    UsesTarget,
)
from skvalid.checks.discrimination import ranking_remarks
from skvalid.checks.feature_strength import LevelRates, feature_auc, learn_level_rates
from skvalid.data import Sample
from skvalid.measures.separation import check_bootstrap_params, resampled_ginis
from skvalid.results import Axis, Layer, Plot, Rule
from skvalid.results.formatting import PERCENT, format_value
from skvalid.stats.categories import rank_levels, without_missing
from skvalid.stats.densities import even_edges
from skvalid.stats.ranking_intervals import COMPARABLE_SIZE
from skvalid.stats.resampling import percentile_estimate


@dataclass(kw_only=True, eq=False, repr=False)
class UsesBootstrap(Check):
    """A check whose value is a percentile of Gini over resamples drawn within each class.

    Its interval is the central 95% of the resamples, so an alarm is conclusive only if Gini itself
    is too low. That also needs 20 rows of each class. Under 50, and for cross-fitted categories,
    the resamples spread too little, so the interval is stretched to hold Gini's own.

    Parameters
    ----------
    percentile : float, default 2.5
        From 0 to 100.
    n_resamples : int, default 1000
        At most 100,000.
    random_state : int, default 0
        The seed.
    n_jobs : int, optional
        Threads for large samples. Results do not depend on it.
    """

    percentile: float = 2.5
    n_resamples: int = 1_000
    random_state: int = 0
    n_jobs: int | None = None

    def validate_params(self) -> None:
        check_bootstrap_params(self.n_resamples, self.percentile)


@dataclass(kw_only=True, eq=False, repr=False)
class BootstrapGini(ModelCheck, UsesBootstrap):
    """A low percentile of the model's Gini over bootstrap resamples.

    Parameters
    ----------
    thresholds : tuple of float or None, default (0.45, 0.3)
        The yellow and red limits. See ``UsesBootstrap`` and ``ModelCheck`` for the rest.
    """

    spec = Spec(
        title="Bootstrap Gini",
        topic="discrimination",
        formula="The `percentile` of Gini over resamples drawn within each class",
        reading="A cautious Gini: the model is very likely at least this good.",
        registry_ids=("r_2_3_Gini_bootstrap_model",),
        direction="higher",
        range=(-1, 1),
        unit=PERCENT,
        metric=metrics.bootstrap_gini_score,
    )
    thresholds: Thresholds = (0.45, 0.3)

    def measure(self, sample: Sample) -> Measurement:
        ranking = sample.ranking()
        draws = resampled_ginis(sample, ranking, self.n_resamples, self.random_state)
        estimate = percentile_estimate(draws, self.percentile)
        if not sample.auc().is_plain:
            estimate = estimate.enclosing(sample.auc().gini())
        edges = even_edges(draws.min(), draws.max(), 30)
        bars = Layer(
            "bars", "Resamples", (edges[:-1] + edges[1:]) / 2, np.histogram(draws, edges)[0]
        )
        mark = Rule("x", estimate.value, f"percentile {self.percentile:g}")
        return Measurement(
            value=replace(estimate, decisive=sample.auc().rarer_size >= COMPARABLE_SIZE),
            n_rows=ranking.rows,
            subject=f"Percentile {self.percentile:g} of the resampled Gini",
            remarks=[
                f"on the whole sample Gini is {format_value(ranking.gini, PERCENT)}",
                *ranking_remarks(sample),
            ],
            details={"gini": ranking.gini, "standard_error": draws.std(ddof=1)},
            chart=Plot(Axis("Gini", PERCENT), Axis("Resamples"), (bars,), (mark,)),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class FeatureBootstrapGini(FeatureCheck, UsesTarget, UsesBootstrap):
    """A low percentile of each feature's Gini, turned to its full-sample sign first.

    Categories rank as in ``FeatureGini``.

    Parameters
    ----------
    thresholds : tuple of float or None, default (0.05, 0.03)
        The yellow and red limits. See ``UsesBootstrap``, ``UsesFeatures`` and ``UsesTarget``.
    """

    spec = Spec(
        title="Feature bootstrap Gini",
        topic="features",
        formula="Per feature, the `percentile` of its resampled Gini, turned to its own sign",
        reading="A cautious Gini of each feature. Near or below zero, it may tell nothing.",
        registry_ids=("r_2_4_Gini_bootstrap_field",),
        direction="higher",
        range=(-1, 1),
        unit=PERCENT,
        needs=("target", "features"),
        reference="optional",
    )
    quantity = "bootstrap Gini"
    percent_columns = ("gini",)
    thresholds: Thresholds = (0.05, 0.03)

    def learn_feature(self, sample: Sample, feature: Hashable) -> LevelRates | None:
        return learn_level_rates(sample, feature)

    def measure_feature(
        self, sample: Sample, feature: Hashable, learned: Any
    ) -> FeatureMeasurement:
        fitted = self.learned is not None
        auc = feature_auc(sample, feature, learned, self.random_state, fitted=fitted)
        gini = 2 * auc.value - 1
        if levels := learned or learn_level_rates(sample, feature):
            counts = map(without_missing, sample.class_counts(feature, levels.bins))
            ranking = rank_levels(levels.rates, *counts)
        else:
            ranking = sample.ranking(feature)
        # The features are what runs in threads here.
        alone = Sample(sample.source, replace(sample.roles, n_jobs=1))
        draws = resampled_ginis(alone, ranking, self.n_resamples, self.random_state)
        # Rates from this very sample flatter a category, so the draws move to the honest value.
        sign = -1 if gini < -1e-12 else 1
        estimate = percentile_estimate(
            (sign * (draws + gini - ranking.gini)).clip(-1, 1), self.percentile
        )
        if not auc.is_plain:
            estimate = estimate.enclosing(auc.gini().map(lambda end: sign * end))
        return FeatureMeasurement(
            value=replace(estimate, decisive=auc.rarer_size >= COMPARABLE_SIZE),
            n_rows=auc.rows,
            columns={"gini": abs(gini), "sign": sign, "n": auc.total, "defaults": auc.positives},
        )
