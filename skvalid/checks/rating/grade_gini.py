"""Do the grades rank the outcomes?"""

from dataclasses import dataclass, replace

from skvalid.checks.rating.grade_names import order_by_name
from skvalid.checks.rating.grade_ranking import grade_pools, grade_ranking, rate_table, scale_remark
from skvalid.core import Measurement, ModelCheck, Spec, Thresholds, UsesGrade
from skvalid.core.charts import cap_plot
from skvalid.core.membership import GINI_FLOORS, in_presets
from skvalid.core.spec import GINI_SCALE
from skvalid.data import Sample
from skvalid.stats.ranks.ranking_intervals import Auc

_SHOWN_GRADES = 10


@in_presets("pd_model", thresholds=GINI_FLOORS)
@dataclass(kw_only=True, eq=False, repr=False)
class GradeGini(ModelCheck, UsesGrade):
    """The Gini coefficient of the ordered grades, for a rating that has no prediction.

    A prediction is used only to order the grades. Without a prediction and without ``grade_order``,
    the order comes from the names, such as A to G, AAA to C or R1 to R9, and the message says so.
    The order is never learnt from the outcomes.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.GradeGini(target="default", grade="grade").evaluate(loans)
    >>> print(round(result.value, 2))
    0.58
    """

    spec = Spec(
        title="Gini of the grades",
        formula="2·AUC − 1 of the grades, from safest to riskiest",
        reading="How well the grades rank defaults as riskier than non-defaults: 0% is random and "
        "100% is perfect. The further the curve is above the diagonal, the better.",
        needs=("target", "grade"),
        **GINI_SCALE,
    )
    thresholds: Thresholds = (0.6, 0.4)

    def measure(self, sample: Sample) -> Measurement:
        graded = with_grade_order(sample)
        ranking, pools = grade_ranking(graded), grade_pools(graded)
        auc = Auc.of(ranking)
        return Measurement(
            value=auc.gini(),
            n_rows=ranking.rows,
            remarks=["" if graded is sample else order_assumption(graded), scale_remark(auc)],
            table=rate_table(pools),
            details={"defaults": auc.positives, "order_assumed": graded is not sample},
            chart=cap_plot({"Grades": ranking.cap}, ranking.positive_rate),
        )


def with_grade_order(sample: Sample) -> Sample:
    """Take the order of the grades from their names, if nothing else gives it."""
    if sample.scale.ordered or (order := order_by_name(sample.scale.labels)) is None:
        return sample
    return Sample(sample.source, replace(sample.roles, grade_order=order))


def order_assumption(sample: Sample) -> str:
    """Say which order was taken from the names."""
    nameable = sample.nameable(sample.grade.column)
    names = [str(label) for label in sample.scale.labels if label in nameable]
    if len(names) > _SHOWN_GRADES:
        names = [*names[: _SHOWN_GRADES - 2], "...", names[-1]]
    listed = f" ({', '.join(names)})" if names else ""
    return f"the order from safest to riskiest was assumed from the grades' names{listed}"
