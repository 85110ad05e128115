"""Does the model rank as well as it did on the reference?"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

from skvalid.checks.base import (
    FeatureCheck,
    FeatureMeasurement,
    Measurement,
    ModelCheck,
    Spec,
    Thresholds,
    UsesTarget,
)
from skvalid.checks.base.figures import sample_bars
from skvalid.checks.base.policy import evidence_columns
from skvalid.checks.feature_strength import LevelRates, feature_auc, learn_level_rates
from skvalid.data import Sample
from skvalid.exceptions import Undefined
from skvalid.results import Axis
from skvalid.results.formatting import PERCENT, format_value
from skvalid.stats.intervals import Estimate, quotient
from skvalid.stats.ranking_intervals import COMPARABLE_SIZE, Auc


def gini_comparison(value: Estimate, before: Auc, now: Auc) -> Measurement:
    """Report a measure of the change between two samples' Ginis."""
    ginis = [before.gini(), now.gini()]
    table: dict[str, Any] = {
        "sample": ["reference", "current"],
        "n": [before.total, now.total],
        "defaults": [before.positives, now.positives],
        **evidence_columns(ginis),
    }
    was, has = (format_value(gini.value, PERCENT) for gini in ginis)
    few = f"a comparison needs {COMPARABLE_SIZE} rows of each class in each sample to be conclusive"
    return Measurement(
        value=value,
        n_rows=now.rows,
        remarks=[f"Gini went from {was} to {has}", "" if value.decisive else few],
        table=table,
        percent=("value", "low", "high"),
        details={
            "reference": ginis[0].value,
            "current": ginis[1].value,
            "change": ginis[1].value - ginis[0].value,
        },
        chart=sample_bars(table, Axis("Gini", PERCENT)),
    )


@dataclass(kw_only=True, eq=False, repr=False)
class GiniDifference(ModelCheck):
    """The gap between the current Gini and the reference's, whichever way it goes.

    With an unfitted ``estimator`` under cross-validation, it measures overfitting in each fold.

    Parameters
    ----------
    thresholds : tuple of float or None, default (0.05, 0.1)
        The yellow and red limits. See ``Check`` and ``ModelCheck`` for the roles.
    """

    spec = Spec(
        title="Gini difference",
        topic="stability",
        formula="Magnitude of current Gini − reference Gini",
        reading="A large gap either way means that the model does not perform as it did on the "
        "reference.",
        registry_ids=("r_4_1_Gini_diff_model",),
        direction="lower",
        range=(0, 2),
        unit=PERCENT,
        reference="required",
    )
    thresholds: Thresholds = (0.05, 0.1)

    def learn(self, sample: Sample) -> Auc:
        return sample.auc()

    def measure(self, sample: Sample) -> Measurement:
        now = sample.auc()
        return gini_comparison(now.gini_change_from(self.learned).magnitude(), self.learned, now)


def relative_gini_change(before: Auc, now: Auc) -> Estimate:
    """Estimate (current − reference) / |reference|."""
    was, change = before.gini(), now.gini_change_from(before)
    if abs(was.value) < 1e-12:
        raise Undefined("the reference's Gini is zero")
    sign = math.copysign(1, was.value)
    ratio = quotient(now.gini(), was.map(lambda gini: sign * gini)).map(lambda r: r - sign)
    return replace(ratio, p_value=change.p_value, decisive=change.decisive)


@dataclass(kw_only=True, eq=False, repr=False)
class RelativeGiniChange(GiniDifference):
    """The change in Gini as a share of the reference's, signed.

    Parameters
    ----------
    thresholds : tuple of float or None, default (0.1, 0.2)
        The yellow and red limits of its magnitude. See ``Check`` and ``ModelCheck`` for the roles.
    """

    spec = replace(
        GiniDifference.spec,
        title="Relative change in Gini",
        formula="(current − reference Gini) over the reference's magnitude",
        registry_ids=("r_4_2_Gini_reltv_diff_model",),
        direction="zero",
        range=(-math.inf, math.inf),
    )
    thresholds: Thresholds = (0.1, 0.2)

    def measure(self, sample: Sample) -> Measurement:
        now = sample.auc()
        return gini_comparison(relative_gini_change(self.learned, now), self.learned, now)


@dataclass(kw_only=True, eq=False, repr=False)
class FeatureGiniDifference(FeatureCheck, UsesTarget):
    """The gap between each feature's signed Gini now and on the reference, so a reversal shows.

    Categories rank by the reference's default rates, cross-fitted on the reference itself.

    Parameters
    ----------
    relative : bool, default False
        Divide by the magnitude of the reference's Gini.
    thresholds : tuple of float or None, default (0.1, 0.15)
        The yellow and red limits.
    random_state : int, default 0
        Seeds the folds. See ``Check``, ``UsesFeatures`` and ``UsesTarget`` for the roles.
    """

    spec = Spec(
        title="Feature Gini difference",
        topic="stability",
        formula="Per feature, the magnitude of current − reference signed Gini",
        reading="A long bar marks a feature whose link with default has changed.",
        registry_ids=("r_4_3_Gini_diff_features",),
        direction="lower",
        range=(0, math.inf),
        unit=PERCENT,
        needs=("target", "features"),
        reference="required",
    )
    quantity = "change in Gini"
    percent_columns = ("reference", "current")
    relative: bool = False
    thresholds: Thresholds = (0.1, 0.15)
    random_state: int = 0

    def learn_feature(self, sample: Sample, feature: Hashable) -> tuple[LevelRates | None, Auc]:
        return learn_level_rates(sample, feature), feature_auc(
            sample, feature, None, self.random_state
        )

    def measure_feature(
        self, sample: Sample, feature: Hashable, learned: Any
    ) -> FeatureMeasurement:
        levels, before = learned
        now = feature_auc(sample, feature, levels, self.random_state, fitted=True)
        change = (
            relative_gini_change(before, now) if self.relative else now.gini_change_from(before)
        )
        ginis = {"reference": before.gini().value, "current": now.gini().value}
        return FeatureMeasurement(
            value=change.magnitude(),
            n_rows=now.rows,
            columns={**ginis, "n": now.total, "defaults": now.positives},
        )
