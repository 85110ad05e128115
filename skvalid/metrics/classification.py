"""How well predicted classes match the actual ones.

In this module's functions, these parameters have a meaning of their own.

y_true : array-like of shape (n,)
    The actual classes.
y_pred : array-like of shape (n,)
    The predicted classes, or the scores or probabilities of the positive class.
"""

from collections.abc import Hashable

from numpy.typing import ArrayLike

from skvalid.checks.classification.confusion import Average, Confusion
from skvalid.data.roles import WeightKind
from skvalid.measures.errors import LOG_LOSS
from skvalid.metrics.arrays import nan_if_undefined, scored


@nan_if_undefined
def f1_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    cutoff: float | None = None,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
    higher_is_safer: bool = False,
) -> float:
    """Compute the F1 score, which is the harmonic mean of precision and recall.

    Returns
    -------
    float
        From 0 to 1. Higher is better.

    References
    ----------
    scikit-learn User Guide, "Precision, recall and F-measures".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    The precision is 2/3 and the recall is 1/2.

    >>> from skvalid import metrics
    >>> y_true, y_pred = [1, 1, 1, 1, 0], [1, 1, 0, 0, 1]
    >>> round(metrics.f1_score(y_true, y_pred), 4)
    0.5714
    """
    return Confusion.of(scored(locals()), cutoff).averaged("f1", average).value


@nan_if_undefined
def precision_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    cutoff: float | None = None,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
    higher_is_safer: bool = False,
) -> float:
    """Compute the precision: the share of the predicted positives that are actual positives.

    Returns
    -------
    float
        From 0 to 1. Higher is better.

    References
    ----------
    scikit-learn User Guide, "Precision, recall and F-measures".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    >>> from skvalid import metrics
    >>> y_true, y_pred = [1, 1, 1, 1, 0], [1, 1, 0, 0, 1]
    >>> round(metrics.precision_score(y_true, y_pred), 4)
    0.6667
    """
    return Confusion.of(scored(locals()), cutoff).averaged("precision", average).value


@nan_if_undefined
def recall_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    cutoff: float | None = None,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
    higher_is_safer: bool = False,
) -> float:
    """Compute the recall: the share of the actual positives that are predicted as positive.

    Returns
    -------
    float
        From 0 to 1. Higher is better.

    References
    ----------
    scikit-learn User Guide, "Precision, recall and F-measures".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    >>> from skvalid import metrics
    >>> y_true, y_pred = [1, 1, 1, 1, 0], [1, 1, 0, 0, 1]
    >>> round(metrics.recall_score(y_true, y_pred), 4)
    0.5
    """
    return Confusion.of(scored(locals()), cutoff).averaged("recall", average).value


@nan_if_undefined
def chi_square_classes_p_value(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    cutoff: float | None = None,
    sample_weight: ArrayLike | None = None,
    weight_kind: WeightKind | None = None,
    pos_label: Hashable = None,
    higher_is_safer: bool = False,
) -> float:
    """Test that the actual and the predicted classes have the same distribution.

    This is Pearson's χ² test of homogeneity, without a continuity correction.

    Returns
    -------
    float
        The p-value. A small value means that some class is predicted too often or too rarely.

    Examples
    --------
    >>> from skvalid import metrics
    >>> y_true, y_pred = [1] * 30 + [0] * 70, [1] * 20 + [0] * 80
    >>> round(metrics.chi_square_classes_p_value(y_true, y_pred), 4)
    0.1025
    """
    return Confusion.of(scored(locals()), cutoff).homogeneity().p_value


@nan_if_undefined
def accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    cutoff: float | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
    higher_is_safer: bool = False,
) -> float:
    """Compute the accuracy: the share of the rows whose predicted class is correct.

    Returns
    -------
    float
        From 0 to 1. Higher is better.

    Examples
    --------
    >>> from skvalid import metrics
    >>> y_true, y_pred = [1, 1, 1, 1, 0], [1, 1, 0, 0, 1]
    >>> round(metrics.accuracy_score(y_true, y_pred), 4)
    0.4
    """
    return Confusion.of(scored(locals()), cutoff).averaged("recall", "micro").value


@nan_if_undefined
def log_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
) -> float:
    """Compute the log loss: the mean of −ln(the probability of the actual outcome).

    Parameters
    ----------
    y_true : array-like of shape (n,)
        The binary outcomes.

    Returns
    -------
    float
        Zero or more. Lower is better.

    References
    ----------
    scikit-learn User Guide, "Log loss".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    This is the mean of −ln 0.8 and −ln 0.5.

    >>> from skvalid import metrics
    >>> round(metrics.log_loss([0, 1], [0.2, 0.5]), 4)
    0.4581
    """
    return LOG_LOSS(scored(locals())).value
