"""The recall and the precision among the riskiest rows."""

from dataclasses import dataclass

import numpy as np

from skvalid.checks.discrimination.ranking import ranking_remarks, shown_cutoff
from skvalid.core import Measurement, ModelCheck, Spec
from skvalid.core.charts import cap_plot, curve
from skvalid.core.membership import in_presets
from skvalid.core.spec import AUC_SCALE
from skvalid.data import Sample, terms
from skvalid.measures.rankings import AVERAGE_PRECISION, RARE
from skvalid.results import Axis, Layer, Plot, Rule
from skvalid.results.formatting import PERCENT, format_value, percent
from skvalid.stats.ranks.ranking import Ranking
from skvalid.stats.ranks.ranking_intervals import AveragePrecision

PRECISION_AXES = Axis("Recall", PERCENT), Axis("Precision", PERCENT)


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
