"""Does the model rank the positives above the negatives?"""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from skvalid.core import Measurement, ModelCheck, Policy, Spec, Thresholds, Verdict
from skvalid.core.charts import cap_plot, curve, roc_plot, threshold_rules
from skvalid.core.parameters import lying
from skvalid.core.policy import UNJUDGED
from skvalid.core.spec import AUC_SCALE, GINI_FLOORS, GINI_SCALE, SHARE_SCALE, in_presets
from skvalid.data import Sample, terms
from skvalid.measures import Measure, rankings
from skvalid.measures.rankings import AVERAGE_PRECISION, RARE
from skvalid.results import Axis, Layer, Light, Plot, Rule
from skvalid.results.formatting import PERCENT, format_value, percent
from skvalid.stats.arrays import CURVE_POINTS
from skvalid.stats.disclosure import outwards, rounded
from skvalid.stats.intervals import ALPHA
from skvalid.stats.ranks.ranking import Ranking
from skvalid.stats.ranks.ranking_intervals import Auc, AveragePrecision, ks_estimate, lift_estimate

# Turned round, a score with this Gini would reach the default red limit.
_SUSPECT_GINI = -0.4
PRECISION_AXES = Axis("Recall", PERCENT), Axis("Precision", PERCENT)


def ranks_backwards(auc: Auc) -> bool:
    """Tell whether the whole 95% interval of Gini lies below zero."""
    return auc.gini().bounds(ALPHA)[1] < 0


def direction_remark(auc: Auc, subject: str, advice: str) -> str:
    """Say that a ranking is backwards, or that it may be. It is empty for any other ranking."""
    if ranks_backwards(auc):
        return f"{subject} ranks backwards: {advice}"
    if auc.gini().value <= _SUSPECT_GINI:
        return f"{subject} may be reversed, though the sample is too small to tell: {advice}"
    return ""


def ranking_remarks(sample: Sample) -> list[str]:
    """Name the two usual slips behind a poor ranking: its direction, and labels for scores."""
    remarks = []
    if sample.ranking().gini < -1e-12:
        fix = (
            "drop higher_is_safer=True if higher means riskier"
            if sample.higher_is_safer
            else "pass higher_is_safer=True if higher means safer"
        )
        remarks.append(direction_remark(sample.auc(), "the score", f"check pos_label, or {fix}"))
    found = [part.distinct(2) for part in sample.classes()]
    values = {value for part in found if part is not None for value in part.tolist()}
    if all(part is not None for part in found) and values in ({0, 1}, {-1, 1}):
        remarks.append("the predictions are hard 0/1 labels, and ranking needs scores")
    return remarks


def shown_cutoff(sample: Sample, risk: float) -> float:
    """Give a positive's place on the ranking as a score, rounded if few others lie beyond it."""
    positives = sample.by_risk(sample.classes()[1])
    beyond = 1 - float(positives.weight_up_to(risk, "left")) / positives.total
    if beyond * positives.size < sample.fewest_rows - 1e-6:
        scores = sample.by_risk(sample.classes()[0]).values
        risk = outwards(risk, risk + float(scores[-1] - scores[0]))[0]
    return -risk if sample.higher_is_safer else risk


@in_presets("pd_model", thresholds=GINI_FLOORS)
@dataclass(kw_only=True, eq=False, repr=False)
class Gini(ModelCheck):
    """The Gini coefficient, 2·AUC − 1, with DeLong's confidence interval.

    It keeps its sign, so a model that ranks in reverse order has a negative Gini and a red light.

    References
    ----------
    R package Hmisc, documentation of ``somers2``, where Gini is called Somers' Dxy.
    https://search.r-project.org/CRAN/refmans/Hmisc/html/somers2.html

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.Gini(target="default", prediction="pd").evaluate(loans)
    >>> print(round(result.value, 2), result.light)
    0.61 green
    """

    spec = Spec(
        title="Gini",
        formula="2·AUC − 1, signed",
        reading="How well the model ranks defaults ahead of non-defaults: 0% is random and 100% "
        "is perfect. The further the curve lies above the diagonal, the better.",
        registry_ids=("cvc_2_7_Gini_model", "r_2_1_Gini_model"),
        measure=rankings.GINI,
        metric="gini_score",
        percent_details=("standard_error",),
        **GINI_SCALE,
    )
    thresholds: Thresholds = (0.6, 0.4)

    def measure(self, sample: Sample) -> Measurement:
        ranking, auc = sample.ranking(), sample.auc()
        return Measurement(
            value=auc.gini(),
            n_rows=ranking.rows,
            remarks=ranking_remarks(sample),
            details={"standard_error": 2 * math.sqrt(auc.variance), "defaults": auc.positives},
            chart=cap_plot({"Model": ranking.cap}, ranking.positive_rate),
        )


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class AccuracyRatio(Gini):
    """The accuracy ratio of the cumulative accuracy profile (CAP). It equals Gini.

    It is the area between the CAP curve and the diagonal, divided by that of a perfect model.

    References
    ----------
    MathWorks, documentation of ``risk.validation.accuracyRatio``.
    https://uk.mathworks.com/help/risk/risk.validation.accuracyratio.html

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.AccuracyRatio(target="default", prediction="pd").evaluate(loans)
    >>> round(result.value, 2)
    0.61
    """

    spec = Spec(
        title="Accuracy ratio",
        formula="Area between the CAP curve and the diagonal, over the perfect model's",
        reading="How close the model's curve is to that of a perfect model: 0% is random and 100% "
        "is perfect. It equals Gini.",
        registry_ids=("cvc_2_4_CAP_Curve_accuracy_rate",),
        measure=rankings.GINI,
        metric="accuracy_ratio",
        percent_details=("standard_error",),
        **GINI_SCALE,
    )
    thresholds: Thresholds = None


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class RocAuc(ModelCheck):
    """The area under the ROC curve, with DeLong's confidence interval.

    References
    ----------
    scikit-learn, documentation of ``roc_auc_score``.
    https://scikit-learn.org/1.2/modules/generated/sklearn.metrics.roc_auc_score.html

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.RocAuc(target="default", prediction="pd").evaluate(loans)
    >>> round(result.value, 2)
    0.8
    """

    spec = Spec(
        title="ROC AUC",
        formula="The chance that a positive outranks a negative, a tie counting a half",
        reading="The probability that a default is scored as riskier than a non-default: 0.5 is "
        "random and 1 is perfect.",
        registry_ids=("cvc_2_1_ROC_AUC",),
        measure=rankings.AUC,
        metric="roc_auc_score",
        **AUC_SCALE,
    )

    def measure(self, sample: Sample) -> Measurement:
        ranking, auc = sample.ranking(), sample.auc()
        return Measurement(
            value=auc.estimate(),
            n_rows=ranking.rows,
            remarks=ranking_remarks(sample),
            details={"variance": auc.variance, "standard_error": math.sqrt(auc.variance)},
            chart=roc_plot({"Model": ranking.roc}),
        )


def ks_measurement(ranking: Ranking, policy: Policy, title: str) -> Measurement:
    """Measure KS, which is red however large if the ranking is backwards."""
    measurement = Measurement(value=ks_estimate(ranking), n_rows=ranking.rows)
    if ranking.gini < -1e-12 and policy.light(ranking.ks) in (Light.GREEN, Light.YELLOW):
        conclusive = ranks_backwards(Auc.of(ranking))
        gini = percent(ranking.gini)
        chance = f"the ranking is no better than chance (Gini {gini})"
        flaw = "the wrong way" if conclusive else chance
        measurement.verdict = Verdict(Light.RED, conclusive)
        measurement.statement = f"{title} is {percent(ranking.ks)}, but {flaw}"
    return measurement


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class KS(ModelCheck):
    """The Kolmogorov-Smirnov statistic between the scores of the negatives and the positives.

    It is the largest distance between their cumulative distributions. The value has no sign, as in
    ``scipy.stats.ks_2samp``, but a score that ranks in reverse order is red however large the
    distance is. ``details["score"]`` is the score at which the distance is largest.

    Parameters
    ----------
    thresholds : tuple of float or None, default (0.4, 0.3)
        The yellow and red limits. Scorecard builders often accept anything above 0.2.

    References
    ----------
    MathWorks, documentation of ``risk.validation.kolmogorovSmirnov``.
    https://uk.mathworks.com/help/risk/risk.validation.kolmogorovsmirnov.html

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.KS(target="default", prediction="score", higher_is_safer=True)
    >>> result = check.evaluate(loans)
    >>> print(round(result.value, 2), result.light)
    0.45 green
    """

    spec = Spec(
        title="KS",
        formula="Largest gap between the score distributions of goods and bads",
        reading="The widest gap between the two curves: how well the best single cut-off "
        "separates defaults from non-defaults.",
        registry_ids=("cvc_2_8_KS_Test_Predicts",),
        measure=rankings.KS,
        metric="ks_score",
        p_side="two-sided",
        **SHARE_SCALE,
    )
    thresholds: Thresholds = (0.4, 0.3)

    def measure(self, sample: Sample) -> Measurement:
        ranking = sample.ranking()
        score = float(f"{shown_cutoff(sample, ranking.score_at(ranking.ks_point())):.4g}")
        measurement = ks_measurement(ranking, self.policy, self.spec.title)
        measurement.remarks, measurement.details = ranking_remarks(sample), {"score": score}
        measurement.chart = self._cumulative_plot(sample, score)
        return measurement

    @staticmethod
    def _cumulative_plot(sample: Sample, score: float) -> Plot:
        classes, layers = sample.classes(), []
        # One grid for both classes, since a quantile of a small class is one client's score.
        ends = [sample.inner_range(part) for part in classes if part.size >= sample.fewest_rows]
        larger = max(classes, key=lambda part: part.size)
        ends = ends or [sample.inner_range(larger)]
        low, high = min(low for low, _ in ends), max(high for _, high in ends)
        inner = larger.quantiles(np.linspace(0, 1, CURVE_POINTS // 8)).clip(low, high)
        grid = rounded([*np.linspace(low, high, CURVE_POINTS // 8), *inner], 3)
        points = np.unique([*grid, score])
        for name, part in zip(("Negatives", "Positives"), classes, strict=True):
            shares = part.weight_up_to(points) / part.total
            layers.append(Layer("step", name, points, shares.round(6)))
        y = Axis("Share at or below", PERCENT)
        return Plot(Axis("Prediction"), y, tuple(layers), (Rule("x", score, "largest gap"),))


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class Lift(ModelCheck):
    """The share of all positives that lie in the riskiest ``top`` of the rows, divided by ``top``.

    The light is grey if the default rate is so high that even a perfect model would not be green.

    Parameters
    ----------
    top : float, default 0.1
        The share of rows to select. Rows with tied scores at the cut-off count proportionally.
    thresholds : tuple of float, "auto" or None, default "auto"
        The ``(yellow, red)`` limits. "auto" means (3.5, 3) for ``top=0.1``, and no light for any
        other ``top``.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.Lift(target="default", prediction="pd", top=0.1).evaluate(loans)
    >>> print(round(result.value, 1), result.light)
    4.5 green
    """

    spec = Spec(
        title="Lift",
        formula="Share of positives in the riskiest `top`, over `top`",
        reading="How many times more defaults the riskiest rows contain than a random sample of "
        "the same size would.",
        registry_ids=("cvc_2_3_Lift_Curve_Cumulative",),
        direction="higher",
        range=(0, math.inf),
        metric="lift_score",
        percent_details=("captured",),
    )
    top: Annotated[float, lying(0, 1, "(]")] = 0.1
    thresholds: Thresholds = "auto"

    @property
    def measured(self) -> Measure:
        return rankings.lift(self.top)

    def auto_thresholds(self) -> tuple[float, float] | None:
        return (3.5, 3.0) if self.top == 0.1 else None

    def measure(self, sample: Sample) -> Measurement:
        ranking, top = sample.ranking(), percent(self.top)
        tops = np.union1d(np.linspace(0.01, 1, 100).round(2), [self.top])
        best = 1 / max(self.top, ranking.positive_rate)
        measurement = Measurement(
            value=lift_estimate(sample.ranking_for(self.top), self.top),
            n_rows=ranking.rows,
            subject=f"Lift in the riskiest {top}",
            remarks=ranking_remarks(sample),
            details={"captured": ranking.captured(self.top), "perfect": best},
            chart=Plot(
                Axis("Share of rows, riskiest first", PERCENT),
                Axis("Cumulative lift"),
                (
                    Layer("line", "Model", tops, np.interp(tops, *ranking.cap) / tops),
                    Layer("guide", "Random model", [0, 1], [1, 1]),
                ),
                (Rule("x", self.top, f"top {top}"), *threshold_rules(self.policy)),
            ),
        )
        if self.policy.light(best) in (Light.YELLOW, Light.RED):
            measurement.verdict = UNJUDGED
            measurement.statement = (
                f"{measurement.subject} is {format_value(ranking.captured(self.top) / self.top)} "
                f"but cannot be judged: at a default rate of "
                f"{percent(ranking.positive_rate)} even a perfect model reaches only "
                f"{format_value(best)}, which is not green"
            )
        return measurement


def precision_curve(name: str, ranking: Ranking) -> Layer:
    """Draw precision against recall."""
    precision, recall = ranking.precision_recall
    return curve(name, np.append(0, recall), np.append(precision[0], precision))


@dataclass(kw_only=True, eq=False, repr=False)
class GainCurve(ModelCheck):
    """The share of positives against the share of rows, riskiest first.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.GainCurve(target="default", prediction="pd").evaluate(loans)
    >>> print(result.light)  # The check only draws the curve.
    None
    """

    spec = Spec(
        title="Gain curve",
        formula="Share of positives against share of rows, riskiest first",
        reading="The curve shows the share of all defaults that a review of the riskiest rows "
        "would find.",
        registry_ids=("cvc_2_2_Gain_Curve",),
    )

    def measure(self, sample: Sample) -> Measurement:
        ranking, tops = sample.ranking(), np.arange(1, 11) / 10
        gains = np.interp(tops, *ranking.cap)
        return Measurement(
            n_rows=ranking.rows,
            statement=f"The riskiest 20% of rows hold {percent(gains[1])} of the positives",
            remarks=ranking_remarks(sample),
            table={"share_of_rows": tops, "share_of_positives": gains},
            percent=("share_of_rows", "share_of_positives"),
            chart=cap_plot({"Model": ranking.cap}, None),
        )


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class PrAuc(ModelCheck):
    """Average precision: the area under the precision-recall curve.

    ``details`` has the best F1 and its cut-off.

    References
    ----------
    scikit-learn User Guide, "Precision, recall and F-measures".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.PrAuc(target="default", prediction="pd").evaluate(loans)
    >>> round(result.value, 2)
    0.24
    """

    spec = Spec(
        title="Average precision",
        formula="The mean, over the positives, of the precision at their score",
        reading="The higher the curve, the better. The precision of a random model equals the "
        "default rate, so the value is not comparable across portfolios.",
        registry_ids=("cvc_2_5_PR_Curve_PRC_AUC",),
        measure=AVERAGE_PRECISION,
        metric="average_precision_score",
        **AUC_SCALE,
    )

    def measure(self, sample: Sample) -> Measurement:
        ranking = sample.ranking()
        precision, recall = ranking.precision_recall
        f1 = 2 * precision * recall / (precision + recall)
        best = int(f1.round(12).argmax())
        cutoff = shown_cutoff(sample, float(ranking.scores[::-1][best]))
        chance = Layer("guide", "Random model", [0, 1], [ranking.positive_rate] * 2)
        mark = Rule("x", recall[best], f"best F1, at cut-off {format_value(cutoff)}")
        return Measurement(
            value=AveragePrecision.of(ranking).estimate(),
            n_rows=ranking.rows,
            remarks=[
                f"a random model would give {format_value(ranking.positive_rate)}",
                *ranking_remarks(sample),
            ],
            details={"best_f1": f1[best], "cutoff": cutoff},
            chart=Plot(*PRECISION_AXES, (precision_curve("Model", ranking), chance), (mark,)),
        )

    def is_relevant(self, sample: Sample) -> bool:
        """Tell whether the outcome is so rare that Gini says little about the highest scores."""
        return bool(sample.sums(terms.first, of=[sample.outcome]).means.sum() < RARE)
