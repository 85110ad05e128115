"""Does the model rank as well as it did on the reference?"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from skvalid.checks.discrimination.ranking import PRECISION_AXES, precision_curve, ranks_backwards
from skvalid.checks.features.strength import LevelRates, feature_auc, learn_level_rates
from skvalid.checks.rating.grade_ranking import grade_ranking
from skvalid.core import (
    FeatureCheck,
    FeatureMeasurement,
    Measurement,
    ModelCheck,
    Spec,
    Thresholds,
    UsesGrade,
    UsesTarget,
)
from skvalid.core.charts import charted, level_plot
from skvalid.core.measurement import evidence_columns, value_shares
from skvalid.core.parameters import Fraction
from skvalid.core.policy import P_VALUE_THRESHOLDS
from skvalid.core.spec import EXCESS_SCALE, P_VALUE_SCALE, ReferenceUse, in_presets
from skvalid.data import Sample
from skvalid.exceptions import Undefined
from skvalid.results import Axis, Layer, Plot
from skvalid.results.formatting import PERCENT, POINTS, format_value, percent
from skvalid.stats.arrays import ratio
from skvalid.stats.intervals import Estimate, Significance, quotient
from skvalid.stats.ranks.ranking import Ranking
from skvalid.stats.ranks.ranking_intervals import COMPARABLE_SIZE, Auc, AveragePrecision
from skvalid.storable import storable


def gini_comparison(value: Estimate, before: Auc, now: Auc) -> Measurement:
    """Report a measure of the change between two samples' Ginis."""
    ginis = [before.gini(), now.gini()]
    table: dict[str, Any] = {
        "sample": ["reference", "current"],
        "n": [before.total, now.total],
        "defaults": [before.positives, now.positives],
        **evidence_columns(ginis),
    }
    was, has = (percent(gini.value) for gini in ginis)
    few = f"a comparison needs {COMPARABLE_SIZE} rows of each class in each sample to be conclusive"
    return Measurement(
        value=value,
        n_rows=now.rows,
        remarks=[f"Gini went from {was} to {has}", "" if value.decisive else few],
        table=table,
        details={
            "reference": ginis[0].value,
            "current": ginis[1].value,
            "change": ginis[1].value - ginis[0].value,
        },
        chart=level_plot(table, Axis("Gini", PERCENT)),
    )


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class GiniDifference(ModelCheck):
    """The absolute difference between the current Gini and the Gini of the reference.

    With an unfitted ``estimator`` under cross-validation, it measures overfitting in each fold.

    Examples
    --------
    Half of the current loans have been given a constant PD.

    >>> from skvalid import checks, datasets
    >>> reference = datasets.make_credit_portfolio(5_000)
    >>> current = datasets.make_credit_portfolio(5_000, random_state=1)
    >>> current.loc[::2, "pd"] = 0.05
    >>> check = checks.GiniDifference(target="default", prediction="pd")
    >>> result = check.fit(reference).evaluate(current)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Gini difference",
        formula="Magnitude of current Gini − reference Gini",
        reading="A large difference in either direction means that the model does not perform as "
        "it did on the reference.",
        registry_ids=("r_4_1_Gini_diff_model",),
        direction="lower",
        range=(0, 2),
        unit=POINTS,
        reference="required",
        p_side="two-sided",
        percent_details=("reference", "current", "change"),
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
    """The change in Gini, with its sign, as a share of the Gini of the reference.

    Examples
    --------
    The current PD depends on only one feature.

    >>> from skvalid import checks, datasets
    >>> reference = datasets.make_credit_portfolio(5_000)
    >>> current = datasets.make_credit_portfolio(5_000, random_state=1)
    >>> current["pd"] = current["utilisation"] / 10
    >>> check = checks.RelativeGiniChange(target="default", prediction="pd")
    >>> result = check.fit(reference).evaluate(current)
    >>> print(result.light)
    red
    """

    spec = replace(
        GiniDifference.spec,
        title="Relative change in Gini",
        formula="(current − reference Gini) over the reference's magnitude",
        registry_ids=("r_4_2_Gini_reltv_diff_model",),
        direction="zero",
        range=(-math.inf, math.inf),
        unit=PERCENT,
    )
    thresholds: Thresholds = (0.1, 0.2)

    def measure(self, sample: Sample) -> Measurement:
        now = sample.auc()
        return gini_comparison(relative_gini_change(self.learned, now), self.learned, now)


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class FeatureGiniDifference(FeatureCheck, UsesTarget):
    """The difference between each feature's Gini in the current sample and in the reference.

    Each Gini keeps its sign, so the check detects a feature whose direction has reversed.
    Categories are ranked by their default rates in the reference. For the reference's own Gini,
    these rates are cross-fitted.

    Parameters
    ----------
    relative : bool, default False
        Divide the difference by the absolute value of the reference's Gini.
    random_state : int, default 0
        The random seed of the cross-fitting folds.

    Examples
    --------
    In the current sample, ``utilisation`` has been reversed by mistake.

    >>> from skvalid import checks, datasets
    >>> reference = datasets.make_credit_portfolio(5_000)
    >>> current = datasets.make_credit_portfolio(5_000, random_state=1)
    >>> current["utilisation"] = 1 - current["utilisation"]
    >>> check = checks.FeatureGiniDifference(target="default", features=datasets.FEATURES)
    >>> result = check.fit(reference).evaluate(current)
    >>> print(result.light)
    red
    """

    requests = "sorted features"
    spec = Spec(
        title="Feature Gini difference",
        formula="Per feature, the magnitude of current − reference signed Gini",
        reading="A long bar marks a feature whose relationship with default has changed.",
        registry_ids=("r_4_3_Gini_diff_features",),
        unit=POINTS,
        needs=("target", "features"),
        reference="required",
        p_side="two-sided",
        direction="lower",
        range=(0, math.inf),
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


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class AucVsInitial(ModelCheck, UsesGrade):
    """The ECB's test of whether the AUC has fallen below its initial value.

    If there are grades, the AUC is that of the grades.

    Parameters
    ----------
    initial : float, optional
        The AUC at development, which is treated as a constant. Without it, the check compares with
        the AUC of the reference that it is fitted on, and includes the variance of that AUC.

    References
    ----------
    R package PDtoolkit, documentation of ``dp.testing``.
    https://search.r-project.org/CRAN/refmans/PDtoolkit/html/dp.testing.html

    Examples
    --------
    The AUC was 0.87 at development, and it is about 0.8 now.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.AucVsInitial(target="default", prediction="pd", initial=0.87)
    >>> result = check.evaluate(loans)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="AUC against initial",
        formula="1 − Φ((initial − current AUC) / s), with DeLong's s",
        reading="A small p-value means that the model ranks worse than it did initially.",
        needs=("target",),
        reference="optional",
        p_side="one-sided",
        **P_VALUE_SCALE,
    )
    initial: Fraction | None = None
    thresholds: Thresholds = P_VALUE_THRESHOLDS

    @property
    def reference(self) -> ReferenceUse:
        return "required" if self.initial is None else None

    def learn(self, sample: Sample) -> Auc:
        auc = self._auc(sample)
        if auc.value < 0.5:
            # Any decay would then raise the AUC, and pass.
            fix = "higher_is_safer" if sample.roles.grade is None else "grade_order"
            flaw = "backwards" if ranks_backwards(auc) else "no better than chance"
            raise Undefined(f"the ranking is {flaw} (AUC {format_value(auc.value)}): check {fix}")
        return auc

    def measure(self, sample: Sample) -> Measurement:
        now = self._auc(sample)
        sides = [now] if self.learned is None else [self.learned, now]
        before = self.learned.estimate() if self.initial is None else Estimate(self.initial)
        spread = math.sqrt(sum(side.variance for side in sides))
        if math.isnan(spread):
            raise Undefined("the variance of AUC needs two rows of each class")
        z = float(
            np.nan_to_num(ratio(before.value - now.value, spread), posinf=np.inf, neginf=-np.inf)
        )
        p_value = float(special.ndtr(-z))
        enough = min(side.rarer_size for side in sides) >= COMPARABLE_SIZE
        pooled = p_value if self.learned is None else now.pooled_p_of_fall_from(self.learned)
        table: dict[str, Any] = {"sample": ["initial", "current"]}
        table |= evidence_columns([before, now.estimate()])
        ranked_by = "prediction" if sample.roles.grade is None else "grade"
        return Measurement(
            value=Significance(p_value, max(p_value, pooled) if enough else 1.0),
            n_rows=now.rows,
            subject="The p-value of the test for a fall in AUC",
            remarks=[
                f"the {ranked_by}'s AUC went from {format_value(before.value)} to "
                f"{format_value(now.value)}"
            ],
            details={
                "initial": before.value,
                "current": now.value,
                "standard_error": spread,
                "z": z,
            },
            percent=value_shares(PERCENT),
            **charted(table, Axis("AUC")),
        )

    @staticmethod
    def _auc(sample: Sample) -> Auc:
        return sample.auc() if sample.roles.grade is None else Auc.of(grade_ranking(sample))


@storable("precision_curve")
@dataclass(frozen=True)
class _Precision:
    average: AveragePrecision
    rate: float
    curve: Layer

    @classmethod
    def of(cls, name: str, ranking: Ranking) -> "_Precision":
        return cls(
            AveragePrecision.of(ranking), ranking.positive_rate, precision_curve(name, ranking)
        )


@dataclass(kw_only=True, eq=False, repr=False)
class RelativePrAucChange(ModelCheck):
    """The relative change in average precision since the reference, with its sign.

    Examples
    --------
    Half of the current loans have been given a constant PD, so the average precision falls.

    >>> from skvalid import checks, datasets
    >>> reference = datasets.make_credit_portfolio(5_000, default_rate=0.2)
    >>> current = datasets.make_credit_portfolio(5_000, default_rate=0.2, random_state=1)
    >>> current.loc[::2, "pd"] = 0.2
    >>> check = checks.RelativePrAucChange(target="default", prediction="pd")
    >>> result = check.fit(reference).evaluate(current)
    >>> print(round(result.value, 1))
    -0.3
    """

    spec = Spec(
        title="Relative change in average precision",
        formula="(current − reference) / reference average precision",
        reading="The two curves should be close together. A change in the default rate also moves "
        "them, even if the model ranks equally well.",
        registry_ids=("r_4_7_reltv_PR_Curve",),
        reference="required",
        **EXCESS_SCALE,
    )

    def learn(self, sample: Sample) -> _Precision:
        return _Precision.of("Reference", sample.ranking())

    def measure(self, sample: Sample) -> Measurement:
        sides = [self.learned, _Precision.of("Current", sample.ranking())]
        before, now = (side.average.estimate() for side in sides)
        return Measurement(
            value=quotient(now, before).map(lambda ratio: ratio - 1),
            n_rows=sample.ranking().rows,
            remarks=[f"it went from {format_value(before.value)} to {format_value(now.value)}"],
            table={
                "sample": ["reference", "current"],
                "default_rate": [side.rate for side in sides],
                **evidence_columns([before, now]),
            },
            percent=("default_rate",),
            details={"reference": before.value, "current": now.value},
            chart=Plot(*PRECISION_AXES, tuple(side.curve for side in sides)),
        )
