"""Do the grades order and separate the outcomes?"""

import math
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skvalid.checks.discrimination.ranking import direction_remark, ks_measurement
from skvalid.checks.rating.concentration import entropy_ratio
from skvalid.core import JudgedTable, Measurement, ModelCheck, Spec, Thresholds, UsesGrade, Verdict
from skvalid.core.charts import DEFAULT_RATE, cap_plot, charted
from skvalid.core.measurement import evidence_columns
from skvalid.core.policy import CONCLUSIVE_P, P_VALUE_THRESHOLDS
from skvalid.core.spec import GINI_FLOORS, GINI_SCALE, P_VALUE_SCALE, SHARE_SCALE, in_presets
from skvalid.data import Sample, terms
from skvalid.exceptions import Undefined
from skvalid.results import Axis, Light
from skvalid.results.formatting import PERCENT, percent
from skvalid.stats.arrays import Floats
from skvalid.stats.intervals import Estimate, Significance
from skvalid.stats.labels import natural_key
from skvalid.stats.ranks.ranking import Ranking
from skvalid.stats.ranks.ranking_intervals import Auc
from skvalid.stats.rates.calibration import Pools
from skvalid.stats.rates.design_effects import RankingEffects
from skvalid.stats.significance import holm_adjusted, neighbour_p_values
from skvalid.stats.summaries.distribution import Distribution

# A letter, then the same again (AAA, BB) or Moody's a's (Baa), a number and a sign.
_LETTER_GRADE = re.compile(r"([a-z])(\1{0,2}|a{1,2})[ _]?(\d*)([+−-]?)")
_NUMBERED_GRADE = re.compile(r"(\D*)\d+[a-z]?")
_REORDER = "check pos_label, or pass grade_order= with the safest first"
_SHOWN_GRADES = 10


def order_by_name(labels: Sequence[Hashable]) -> list[Hashable] | None:
    """Sort grades such as A to G, AAA to C, Aaa to C or R1 to R9. Other names have no order."""
    names = {label: str(label).strip().lower() for label in labels}
    letters = {label: m for label, name in names.items() if (m := _LETTER_GRADE.fullmatch(name))}
    if len(letters) == len(names):

        def place(label: Hashable) -> tuple[str, int, int, int]:
            letter, repeats, number, sign = letters[label].groups()
            return letter, -len(repeats), int(number or 0), {"+": 0, "": 1}.get(sign, 2)

        return sorted(labels, key=place)
    stems = {match and match[1] for match in map(_NUMBERED_GRADE.fullmatch, names.values())}
    return sorted(labels, key=natural_key) if len(stems) == 1 and None not in stems else None


def grade_pools(sample: Sample) -> Pools:
    """Count the outcomes of each grade, safest first."""
    sums = sample.sums(terms.first, of=[sample.outcome], by=[sample.grade])
    return Pools.of(sums.arranged(sample.scale.labels))


def grade_ranking(sample: Sample) -> Ranking:
    """Rank the outcomes by grade."""
    order = {label: place for place, label in enumerate(sample.scale.require_order().labels)}
    sums = sample.sums(by=[sample.grade, sample.outcome]).arranged(list(order))
    parts = sums.split()
    classes = [
        Distribution(
            np.array([order[g] for g in part.labels], float), part.n_rows, part.weight, part.squares
        )
        for part in (parts[outcome] for outcome in sorted(parts, key=str))
    ]
    if len(classes) < 2:
        raise Undefined("the rows with an outcome and a grade do not hold both classes")
    return Ranking.of(*map(Distribution.with_effect, classes, RankingEffects.of(sums).classes))


def scale_remark(auc: Auc) -> str:
    """Say so if the grades rank backwards."""
    return direction_remark(auc, "the scale", _REORDER)


def ordering_p_values(pools: Pools) -> tuple[Floats, Floats]:
    """Give the plain and the Holm-adjusted p that each grade defaults more than the next."""
    if len(pools.labels) < 2:
        raise Undefined("it needs two grades or more")
    size = pools.size_at(np.full(len(pools.n), pools.defaults.sum() / pools.n.sum()))
    p_values = neighbour_p_values(size, size * pools.rate)
    return p_values, holm_adjusted(p_values)


def rate_table(pools: Pools) -> dict[str, Any]:
    """Give the rows, defaults and default rate of each grade."""
    counts = {"grade": pools.labels, "n": pools.n, "defaults": pools.defaults}
    return {**counts, "default_rate": pools.rate}


def _with_rates(pools: Pools, **columns: Any) -> dict[str, Any]:
    rates = {**evidence_columns(pools.rate_estimates()), "light": columns.get("light")}
    return charted(rate_table(pools) | columns, DEFAULT_RATE, bars={"Default rate": rates})


@dataclass(kw_only=True, eq=False, repr=False)
class GradeKS(ModelCheck, UsesGrade):
    """The Kolmogorov-Smirnov (KS) statistic of the ordered grades.

    A scale that ranks in the wrong direction is red. A prediction is used only to order the grades.

    References
    ----------
    MathWorks, documentation of ``risk.validation.kolmogorovSmirnov``.
    https://ww2.mathworks.cn/help/risk/risk.validation.kolmogorovsmirnov.html

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.GradeKS(target="default", grade="grade", grade_order=list("ABCDEFG"))
    >>> result = check.evaluate(loans)
    >>> print(round(result.value, 2))
    0.43
    """

    spec = Spec(
        title="KS of the grades",
        formula="Largest gap between the cumulative shares of goods and bads over the grades",
        reading="The largest distance between the two curves. It shows how well the best cut-off "
        "between two grades separates defaults from non-defaults.",
        registry_ids=("r_2_5_KS_on_scale",),
        needs=("target", "grade"),
        metric="grade_ks_score",
        p_side="two-sided",
        **SHARE_SCALE,
    )
    thresholds: Thresholds = (0.4, 0.3)

    def measure(self, sample: Sample) -> Measurement:
        ranking, pools = grade_ranking(sample), grade_pools(sample)
        goods, bads = (np.cumsum(n) / n.sum() for n in (pools.n - pools.defaults, pools.defaults))
        widest = pools.labels[int(np.abs(goods - bads).round(12).argmax())]
        shares = {"cumulative_goods": goods, "cumulative_bads": bads, "value": np.abs(goods - bads)}
        table = {"grade": pools.labels, "n": pools.n, "defaults": pools.defaults, **shares}
        lines, axis = {"Negatives": goods, "Positives": bads}, Axis("Cumulative share", PERCENT)
        return replace(
            ks_measurement(ranking, self.policy, self.spec.title),
            remarks=[f"the gap is widest after grade {widest}", scale_remark(Auc.of(ranking))],
            percent=list(shares),
            details={"grade": widest},
            **charted(table, axis, "Grade, safest first", connected=lines),
        )


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class GradeOrdering(ModelCheck, UsesGrade):
    """Fisher's one-sided test of whether a grade defaults more often than the next riskier grade.

    The value is the smallest p-value after Holm's adjustment. In the table, ``p_value`` is the
    unadjusted p-value of a grade against the next grade, and ``value`` is the adjusted one.

    Examples
    --------
    Grades F and G have been exchanged.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000, default_rate=0.1)
    >>> loans["grade"] = loans["grade"].replace({"F": "G", "G": "F"})
    >>> check = checks.GradeOrdering(target="default", grade="grade", grade_order=list("ABCDEFG"))
    >>> result = check.evaluate(loans)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Grade ordering",
        formula="Smallest Holm-adjusted p-value that a grade defaults more than the next",
        reading="The bars should rise from left to right. A small p-value marks two grades whose "
        "default rates are in the wrong order by more than chance explains.",
        needs=("target", "grade"),
        metric="grade_ordering_p_value",
        p_side="one-sided",
        **P_VALUE_SCALE,
    )
    thresholds: Thresholds = P_VALUE_THRESHOLDS

    def measure(self, sample: Sample) -> Measurement:
        sample.scale.require_order()
        pools = grade_pools(sample)
        plain, adjusted = ordering_p_values(pools)
        # Each alone, because the p-values are corrected for their number already.
        verdicts = [self.policy.verdicts([Significance(p)])[0] for p in adjusted]
        judged = JudgedTable(
            self.policy, {"grade": pools.labels}, [*adjusted, math.nan], [*verdicts, Verdict()]
        )
        reversed_ = np.flatnonzero(np.diff(pools.rate).round(12) < 0)
        remark = "no grade defaults more than the next"
        if len(reversed_):
            safer = int(reversed_[plain[reversed_].argmin()])
            one, two = map(percent, pools.rate[safer : safer + 2])
            remark = (
                f"grade {pools.labels[safer]} defaulted at {one} against {two} in the riskier "
                f"grade {pools.labels[safer + 1]}"
            )
        measurement = Measurement(
            value=Significance(float(adjusted.min())),
            n_rows=pools.rows,
            subject="The smallest p-value of a reversal of grades",
            remarks=[remark],
            **_with_rates(
                pools,
                value=[*adjusted, math.nan],
                p_value=[*plain, math.nan],
                **judged.light_columns,
            ),
        )
        # A whole scale can run backwards in steps too small for any one of them to show.
        mixed = pools.defaults.any() and (pools.defaults < pools.n).any()
        if mixed and (gini := Auc.of(grade_ranking(sample)).gini()).bounds(CONCLUSIVE_P)[1] < 0:
            measurement.verdict = Verdict(Light.RED, True) if self.thresholds else Verdict()
            measurement.statement = (
                f"The whole scale ranks backwards (Gini {percent(gini.value)}): {_REORDER}"
            )
        return measurement


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class CIER(ModelCheck, UsesGrade):
    """The conditional information entropy ratio.

    It is the share of the entropy of the outcome that is removed by knowing the grade.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.CIER(target="default", grade="grade").evaluate(loans)
    >>> print(round(result.value, 2))
    0.15
    """

    spec = Spec(
        title="CIER",
        formula="1 − Σ share × H(grade's default rate) / H(overall rate)",
        reading="The share of the uncertainty about default that is removed by knowing the grade.",
        needs=("target", "grade"),
        metric="cier_score",
        **SHARE_SCALE,
    )

    def measure(self, sample: Sample) -> Measurement:
        pools = grade_pools(sample)
        ratio = Estimate(entropy_ratio(pools.n, pools.defaults))
        return Measurement(value=ratio, n_rows=pools.rows, **_with_rates(pools))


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
