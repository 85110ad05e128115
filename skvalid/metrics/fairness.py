"""Whether a model's decisions treat groups alike."""

from collections.abc import Hashable

from numpy.typing import ArrayLike

from skvalid.checks.fairness.adverse_impact import Approvals
from skvalid.data.roles import WeightKind
from skvalid.metrics.arrays import nan_if_undefined, scored


@nan_if_undefined
def adverse_impact_ratio(
    y_true: ArrayLike | None,
    y_pred: ArrayLike,
    *,
    group: ArrayLike,
    control: Hashable = None,
    cutoff: float | None = None,
    sample_weight: ArrayLike | None = None,
    weight_kind: WeightKind | None = None,
    pos_label: Hashable = None,
    higher_is_safer: bool = False,
) -> float:
    """Compute the lowest ratio of a group's approval rate to that of the control group.

    Parameters
    ----------
    y_true : array-like or None
        Not used. scikit-learn's ``make_scorer`` needs this parameter.
    y_pred : array-like of shape (n,)
        The scores if ``cutoff`` is given, and otherwise the predicted classes.
    group : array-like of shape (n,)
        The group of each row. Groups of fewer than five rows are merged into one group, which is
        used if it has at least five rows.
    control : hashable, optional
        The group that the others are compared with. By default it is the group whose approval rate
        has the highest lower 95% confidence limit.
    cutoff : float, optional
        A score that is equal to the cut-off, or riskier, is refused.
    pos_label : hashable, optional
        The predicted class that means a refusal. It is needed unless the classes are 0/1, -1/1 or
        booleans.

    Returns
    -------
    float
        NaN, with a warning, if everybody or nobody is refused, or if there is only one group.

    Examples
    --------
    The approval rates are 60% and 80%.

    >>> from skvalid import metrics
    >>> refused, group = [0, 0, 0, 1, 1] + [0, 0, 0, 0, 1], ["f"] * 5 + ["m"] * 5
    >>> round(metrics.adverse_impact_ratio(None, refused, group=group), 4)
    0.75
    """
    arguments = {name: value for name, value in locals().items() if name != "y_true"}
    sample = scored(arguments | {"weight_kind": weight_kind or "sampling"})
    return min(ratio.value for ratio in Approvals.of(sample).ratios().values())
