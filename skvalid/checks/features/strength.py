"""How much does each feature tell about the outcome, on its own?"""

import math
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from skvalid.checks.discrimination.bootstrap import (
    UsesBootstrap,
    percentile_estimate,
    resampled_ginis,
)
from skvalid.checks.features.binned import Term, UsesEdges
from skvalid.core import FeatureCheck, FeatureMeasurement, Spec, Thresholds, UsesTarget
from skvalid.core.parameters import BinCount
from skvalid.core.spec import GINI_SCALE, SHARE_SCALE, in_presets
from skvalid.data import Sample
from skvalid.exceptions import Undefined
from skvalid.stats.arrays import Floats, effective_size, ratio
from skvalid.stats.bins.binning import BinCounts, Bins, NumericBins
from skvalid.stats.bins.divergence import Divergence
from skvalid.stats.ranks.ranking import Ranking
from skvalid.stats.ranks.ranking_intervals import COMPARABLE_SIZE, Auc
from skvalid.stats.significance import Homogeneity
from skvalid.stats.summaries.distribution import Distribution
from skvalid.storable import storable

N_FOLDS = 5
# The variance that a noisy order of the levels adds to a cross-fitted AUC, in multiples of a random
# score's. Tuned for 95% coverage on 2 to 30 levels of pure noise.
_ORDER_NOISE = 2.0


def level_rates(negatives: Floats, positives: Floats) -> Floats:
    """Give each level's default rate, and the overall one to a level without rows."""
    total = negatives + positives
    overall = positives.sum() / total.sum() if total.any() else 0.0
    # Rounded, so that levels with the same rate stay tied whatever the scale of the weights.
    return np.where(total > 0, ratio(positives, total), overall).round(12)


def without_missing(counts: BinCounts) -> BinCounts:
    """Empty the bin of missing values."""
    present = np.arange(len(counts.weight)) < len(counts.weight) - 1
    return replace(counts, weight=counts.weight * present, squares=counts.squares * present)


def rank_levels(rates: Floats, negatives: BinCounts, positives: BinCounts) -> Ranking:
    """Rank the rows by their level's given rate."""
    order = np.argsort(rates)

    def along(counts: BinCounts) -> Distribution:
        held = order[counts.weight[order] > 0]
        return Distribution(rates[held], len(held), counts.weight[held], counts.squares[held])

    def effect(counts: BinCounts, others: Distribution) -> float:
        placements = others.weight_up_to(rates) + others.weight_up_to(rates, "left")
        return counts.further_effect(placements / (others.total or 1))

    goods, bads = along(negatives), along(positives)
    return Ranking.of(
        goods.with_effect(effect(negatives, bads)), bads.with_effect(effect(positives, goods))
    )


def cross_fitted_auc(negatives: BinCounts, positives: BinCounts, random_state: int) -> Auc:
    """Rank each of five folds of the counts by the rates of the other four, and average."""
    rates = level_rates(negatives.weight, positives.weight)
    whole = Auc.of(rank_levels(rates, negatives, positives))
    generator = np.random.default_rng(random_state)
    negative_folds, positive_folds = (_deal(counts, generator) for counts in (negatives, positives))
    areas = []
    for held_out in zip(negative_folds, positive_folds, strict=True):
        if all(fold.any() for fold in held_out):
            rest = (
                (negatives.weight - held_out[0]).clip(0),
                (positives.weight - held_out[1]).clip(0),
            )
            folds = (BinCounts(fold, fold, 0) for fold in held_out)
            areas.append(rank_levels(level_rates(*rest), *folds).auc)
    if not areas:
        raise Undefined("there are too few rows to rank its levels")
    value = float(np.mean(areas))
    chance_variance = (1 / whole.positive_size + 1 / whole.negative_size) / 12
    return replace(
        whole,
        value=value,
        variance=whole.variance
        + _ORDER_NOISE * _noise_share(negatives, positives) * chance_variance,
        # An order learnt from a sample does worse than the true one on other rows, and about as
        # much better on its own.
        shortfall=max(whole.value - value, 0.0) / 2,
    )


def _noise_share(negatives: BinCounts, positives: BinCounts) -> float:
    """Give the share of the differences between levels that chance would explain: df / χ²."""
    test = Homogeneity.of(*(counts.shares * counts.size for counts in (negatives, positives)))
    return test.degrees / max(test.statistic, test.degrees, 1)


def _deal(counts: BinCounts, generator: np.random.Generator) -> Floats:
    """Split each level's weight over the folds, as its independent rows would fall."""
    rows = np.maximum((effective_size(counts.weight, counts.squares) + 1e-6).round(), 1).astype(int)
    rows[counts.weight == 0] = 0
    dealt = generator.multinomial(rows, np.full(N_FOLDS, 1 / N_FOLDS)).T
    return np.asarray(dealt * (counts.weight / np.maximum(rows, 1)))


@storable("level_rates")
@dataclass(frozen=True, eq=False)
class LevelRates:
    """A categorical feature's bins, the default rate that ranks each, and the counts behind it."""

    bins: Bins
    rates: Floats
    counts: tuple[Floats, Floats]


def learn_level_rates(sample: Sample, feature: Hashable) -> LevelRates | None:
    """Learn how a categorical feature's levels rank. A numeric feature ranks by itself."""
    if sample.source.kind(feature) != "category":
        return None
    bins = sample.bins(feature, 2, labelled=True)
    negatives, positives = map(without_missing, sample.class_counts(feature, bins))
    counts = negatives.weight, positives.weight
    return LevelRates(bins, level_rates(*counts), counts)


def feature_auc(
    sample: Sample,
    feature: Hashable,
    learned: LevelRates | None,
    random_state: int,
    *,
    fitted: bool = False,
) -> Auc:
    """Rank the outcomes by one feature: categories by the rates given, else cross-fitted.

    Once ``fitted``, a feature without rates was numeric in the reference, and must still be.
    """
    if fitted and learned is None:
        sample.require_kind(feature, "number")
    if learned is None and sample.source.kind(feature) != "category":
        return sample.auc(feature)
    bins = learned.bins if learned else sample.bins(feature, 2, labelled=True)
    negatives, positives = map(without_missing, sample.class_counts(feature, bins))
    # On the very sample that gave the rates, they would reward noise.
    if learned and not np.allclose(learned.counts, (negatives.weight, positives.weight), 1e-9, 0):
        auc = Auc.of(rank_levels(learned.rates, negatives, positives))
    else:
        auc = cross_fitted_auc(negatives, positives, random_state)
    return replace(auc, rows=sample.levels(feature, labelled=True).rows)


@in_presets("pd_model", "data_profile", advisory=True)
@dataclass(kw_only=True, eq=False, repr=False)
class FeatureGini(FeatureCheck, UsesTarget):
    """The univariate Gini of each feature: the absolute value of 2·AUC − 1.

    The table has the sign in a separate column. The levels of a categorical feature are ranked by
    their default rates, which a fitted check takes from the reference. Otherwise the rates are
    cross-fitted over five folds. Without cross-fitting, a random feature with 50 levels would have
    a Gini of about 0.55.

    Parameters
    ----------
    random_state : int, default 0
        The seed of the split into folds.

    References
    ----------
    R package Hmisc, documentation of ``somers2``, where Gini is called Somers' Dxy.
    https://search.r-project.org/CRAN/refmans/Hmisc/html/somers2.html

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.FeatureGini(target="default", features=["age", "income", "dti"])
    >>> result = check.evaluate(loans)
    >>> result.table[["feature", "value"]].round(2)
      feature  value
    0     age   0.22
    1  income   0.28
    2     dti   0.40
    """

    requests = "sorted features"
    spec = Spec(
        title="Feature Gini",
        formula="Per feature, the magnitude of 2·AUC − 1",
        reading="How well each feature alone separates defaults from non-defaults. A sign of -1 "
        "marks a feature on which higher is safer.",
        registry_ids=("cd_4_2_Gini_features", "r_2_2_Gini_features"),
        needs=("target", "features"),
        reference="optional",
        **SHARE_SCALE,
    )
    quantity = "Gini"
    thresholds: Thresholds = (0.15, 0.05)
    random_state: int = 0

    def learn_feature(self, sample: Sample, feature: Hashable) -> LevelRates | None:
        return learn_level_rates(sample, feature)

    def measure_feature(
        self, sample: Sample, feature: Hashable, learned: Any
    ) -> FeatureMeasurement:
        fitted = self.learned is not None
        auc = feature_auc(sample, feature, learned, self.random_state, fitted=fitted)
        gini = auc.gini()
        return FeatureMeasurement(
            value=gini.magnitude(),
            n_rows=auc.rows,
            columns={
                "sign": -1 if gini.value < -1e-12 else 1,
                "n": auc.total,
                "defaults": auc.positives,
            },
        )


def evidence_table(
    bins: Bins, goods: BinCounts, bads: BinCounts
) -> tuple[Divergence, dict[str, Any]]:
    """Compute the information value, and each bin's weight of evidence."""
    divergence = Divergence.between(bads, goods)
    held, labels = divergence.bins, bins.labels
    return divergence, {
        "bin": [labels[number] for number in held],
        "n": (goods.weight + bads.weight)[held],
        "defaults": bads.weight[held],
        "woe": divergence.log_ratios,
        "contribution": divergence.contributions,
        "empty": divergence.empty,
    }


@in_presets("pd_model", "data_profile", advisory=True)
@dataclass(kw_only=True, eq=False, repr=False)
class FeatureInformationValue(UsesEdges, FeatureCheck, UsesTarget):
    """Each feature's information value, on the reference's bins when fitted.

    ``details["bins"]`` has each bin's weight of evidence, ln(good share / bad share). For a
    feature with ``edges``, it also has the bins' shares and default rates, and a fitted check adds
    those of the reference.

    Parameters
    ----------
    n_bins : int, default 10
        The requested number of quantile bins. Missing values get an additional bin.

    References
    ----------
    R package scorecard, documentation of ``iv``.
    https://www.rdocumentation.org/packages/scorecard/versions/0.3.1/topics/iv

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.FeatureInformationValue(target="default", features=["age", "income", "dti"])
    >>> result = check.evaluate(loans)
    >>> result.table[["feature", "value"]].round(1)
      feature  value
    0     age    0.2
    1  income    0.3
    2     dti    0.5
    """

    requests = "sorted features"
    spec = Spec(
        title="Feature information value",
        formula="Per feature, Σ (good − bad) ln(good / bad) over the bins",
        reading="How differently defaults and non-defaults are distributed over each feature's "
        "bins. The corrected value subtracts the part that is expected from sampling noise.",
        registry_ids=("r_2_7_IV_field",),
        direction="higher",
        range=(0, math.inf),
        needs=("target", "features"),
        reference="optional",
        p_side="two-sided",
    )
    quantity = "information value"
    n_bins: BinCount = 10
    thresholds: Thresholds = (0.3, 0.1)

    def learn_feature(self, sample: Sample, feature: Hashable) -> Bins | Term:
        bins = self.bins_of(sample, feature, self.n_bins, labelled=True)
        # A reference without outcomes still gives the bins.
        with suppress(Undefined):
            return Term.of(sample, feature, bins) if self.given_bins(sample, feature) else bins
        return bins

    def measure_feature(
        self, sample: Sample, feature: Hashable, learned: Any
    ) -> FeatureMeasurement:
        bins = learned.bins if isinstance(learned, Term) else learned
        bins = bins or self.bins_of(sample, feature, self.n_bins, labelled=True)
        if isinstance(bins, NumericBins) and not bins.edges:
            raise Undefined("it has no values to fit bins on")
        goods, bads = sample.class_counts(feature, bins)
        divergence, table = evidence_table(bins, goods, bads)
        if self.given_bins(sample, feature):
            held = divergence.bins
            if isinstance(learned, Term):
                # A bin that has emptied since the reference stays in the scorecard.
                held = np.union1d(held, np.flatnonzero(learned.share))
                frame = pd.DataFrame(table, index=divergence.bins).reindex(held)
                frame = frame.fillna({"n": 0, "defaults": 0, "contribution": 0})
                table = {name: frame[name].tolist() for name in table}
                table["bin"] = [bins.labels[place] for place in held]
                table["empty"] = [flag is not False for flag in table["empty"]]
            for side, term in (("", Term.of(sample, feature, bins)), ("reference_", learned)):
                for name in ("share", "default_rate", "woe") if isinstance(term, Term) else ():
                    table.setdefault(side + name, getattr(term, name)[held])
        return FeatureMeasurement(
            value=divergence.estimate(),
            n_rows=goods.rows + bads.rows,
            columns={
                "corrected": divergence.corrected,
                "n": goods.total + bads.total,
                "defaults": bads.total,
            },
            details={"bins": table},
        )


@dataclass(kw_only=True, eq=False, repr=False)
class FeatureBootstrapGini(FeatureCheck, UsesTarget, UsesBootstrap):
    """A low percentile of each feature's Gini over bootstrap resamples.

    Each resampled Gini is first multiplied by the sign of the feature's Gini on the full sample.
    The levels of a categorical feature are ranked as in ``FeatureGini``.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.FeatureBootstrapGini(
    ...     target="default", features=["age", "income", "dti"], n_resamples=200
    ... )
    >>> result = check.evaluate(loans)
    >>> print(result.light)
    green
    """

    spec = Spec(
        title="Feature bootstrap Gini",
        formula="Per feature, the `percentile` of its resampled Gini, turned to its own sign",
        reading="A conservative estimate of each feature's Gini. A feature near or below zero may "
        "have no predictive power.",
        registry_ids=("r_2_4_Gini_bootstrap_field",),
        needs=("target", "features"),
        reference="optional",
        **GINI_SCALE,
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
