"""Is this AUC as high as another: a challenger's, or the one at development?"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace

from scipy import special

from skvalid.checks.discrimination.ranking import direction_remark
from skvalid.core import Measurement, ModelCheck, Spec
from skvalid.core.charts import roc_plot
from skvalid.core.measurement import evidence_columns
from skvalid.core.parameters import role
from skvalid.core.spec import in_presets
from skvalid.data import Sample
from skvalid.measures.rankings import scored_rows
from skvalid.results.formatting import P_VALUE, format_value
from skvalid.stats.arrays import ratio
from skvalid.stats.ranks.ranking_intervals import Auc, auc_difference


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class ModelComparison(ModelCheck):
    """The AUC of a challenger minus the AUC of the prediction, with DeLong's paired test.

    It uses the rows that have both scores. It has no light unless you pass ``thresholds``. The
    light judges the prediction, not the challenger: with ``(0.01, 0.03)`` it is yellow once the
    challenger's AUC is 0.01 higher.

    References
    ----------
    R package pROC, documentation of ``roc.test``, which describes DeLong's test for two
    correlated ROC curves.

    Examples
    --------
    A challenger that uses only the debt-to-income ratio ranks worse than the model.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.ModelComparison(target="default", prediction="pd", challenger="dti")
    >>> result = check.evaluate(loans)
    >>> round(result.value, 2)
    -0.1
    """

    spec = Spec(
        title="Model comparison",
        formula="AUC of `challenger` − AUC of the prediction, with the paired DeLong test",
        reading="Above zero, the challenger ranks better. If the interval includes zero, the "
        "difference is not statistically significant.",
        direction="lower",
        range=(-1, 1),
        needs=("target", "prediction", "challenger"),
        p_side="two-sided",
    )
    challenger: Hashable = role()
    challenger_higher_is_safer: bool | None = role()

    def measure(self, sample: Sample) -> Measurement:
        challenger = sample.finite(sample.column_of("challenger"), "challenger")
        safer, other = sample.higher_is_safer, sample.roles.challenger_higher_is_safer
        scores = (sample.prediction, safer), (challenger, safer if other is None else other)
        first, second = scored_rows(sample, scores)
        rankings = {"Model": first.with_clients(), "Challenger": second.with_clients()}
        aucs, gain = list(map(Auc.of, rankings.values())), auc_difference(first, second)
        z = 0.0 if abs(gain.value) < 1e-14 else float(ratio(gain.value, gain.standard_error))
        p_value = float(2 * special.ndtr(-abs(z)))
        return Measurement(
            value=replace(gain, p_value=None if math.isnan(p_value) else p_value),
            n_rows=aucs[0].rows,
            subject=f"The gain in AUC from {challenger.column}",
            remarks=[
                f"it has {format_value(aucs[1].value)} against {format_value(aucs[0].value)}, "
                f"and the two-sided p-value of no difference is {format_value(p_value, P_VALUE)}",
                direction_remark(aucs[0], "the prediction", "check higher_is_safer"),
                direction_remark(aucs[1], "the challenger", "check challenger_higher_is_safer"),
            ],
            table={"model": ["prediction", "challenger"]}
            | evidence_columns([auc.estimate() for auc in aucs]),
            details={
                "z": z,
                "covariance": (aucs[0].variance + aucs[1].variance - gain.standard_error**2) / 2,
            },
            chart=roc_plot({name: ranking.roc for name, ranking in rankings.items()}),
        )
