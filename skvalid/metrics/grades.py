"""How well rating grades order and separate the outcomes.

In this module's functions, these parameters have a meaning of their own.

y_score : array-like of shape (n,), optional
    The scores. If the grades have no other order, they are ordered by their mean score.
"""

from collections.abc import Hashable, Sequence

from numpy.typing import ArrayLike

from skvalid.checks.rating.concentration import entropy_ratio
from skvalid.checks.rating.grade_ranking import grade_pools, grade_ranking, ordering_p_values
from skvalid.data.roles import WeightKind
from skvalid.metrics.arrays import nan_if_undefined, scored


@nan_if_undefined
def grade_ks_score(
    y_true: ArrayLike,
    y_score: ArrayLike | None = None,
    *,
    grade: ArrayLike,
    grade_order: Sequence[Hashable] | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
    higher_is_safer: bool = False,
) -> float:
    """Compute the Kolmogorov-Smirnov (KS) statistic over the ordered grades.

    It is the largest difference between the cumulative shares of the two classes.

    Returns
    -------
    float
        From 0 to 1. Higher is better.

    Examples
    --------
    Grade A has 60% of the non-defaults and 20% of the defaults.

    >>> from skvalid import metrics
    >>> y_true = [1] * 1 + [0] * 9 + [1] * 4 + [0] * 6
    >>> grade = ["A"] * 10 + ["B"] * 10
    >>> round(metrics.grade_ks_score(y_true, grade=grade, grade_order=["A", "B"]), 4)
    0.4
    """
    return grade_ranking(scored(locals())).ks


@nan_if_undefined
def grade_ordering_p_value(
    y_true: ArrayLike,
    y_score: ArrayLike | None = None,
    *,
    grade: ArrayLike,
    grade_order: Sequence[Hashable] | None = None,
    sample_weight: ArrayLike | None = None,
    weight_kind: WeightKind | None = None,
    pos_label: Hashable = None,
    higher_is_safer: bool = False,
) -> float:
    """Test whether any grade has a higher default rate than the next, riskier grade.

    Returns
    -------
    float
        The smallest Holm-adjusted p-value of the pairs of neighbouring grades. A small value means
        that two grades are in the wrong order.

    Examples
    --------
    The safer grade has 15 defaults, and the riskier grade has only 5.

    >>> from skvalid import metrics
    >>> y_true = [1] * 15 + [0] * 85 + [1] * 5 + [0] * 95
    >>> grade = ["A"] * 100 + ["B"] * 100
    >>> round(metrics.grade_ordering_p_value(y_true, grade=grade, grade_order=["A", "B"]), 4)
    0.0159
    """
    sample = scored(locals())
    sample.scale.require_order()
    return float(ordering_p_values(grade_pools(sample))[1].min())


@nan_if_undefined
def cier_score(
    y_true: ArrayLike,
    y_score: ArrayLike | None = None,
    *,
    grade: ArrayLike,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
) -> float:
    """Compute the conditional information entropy ratio (CIER).

    It is the share of the outcome's entropy that the grades explain. The order of the grades does
    not matter.

    Parameters
    ----------
    y_score : array-like of shape (n,), optional
        The scores. They do not change the value.

    Returns
    -------
    float
        From 0 to 1. Higher is better.

    Examples
    --------
    The outcome is certain in grades A and C. In grade B it is as uncertain as in the whole sample.

    >>> from skvalid import metrics
    >>> y_true, grade = [0, 0, 0, 1, 1, 1], ["A", "A", "B", "B", "C", "C"]
    >>> round(metrics.cier_score(y_true, grade=grade), 4)
    0.6667
    """
    pools = grade_pools(scored(locals()))
    return entropy_ratio(pools.n, pools.defaults)
