"""How good the probabilities of several classes are.

In this module's functions, these parameters have a meaning of their own.

y_true : array-like of shape (n,)
    The actual classes.
y_proba : array-like of shape (n, classes)
    The probabilities: a data frame with the classes as its column names, or an array whose
    columns are in the sorted order of the classes. For two classes, the column of the positive
    class is enough.
pos_label : hashable, optional
    The positive class. It is needed only for two classes whose labels are not 0/1, -1/1 or
    booleans.
"""

from collections.abc import Hashable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skvalid import checks
from skvalid.core.parameters import require_valid
from skvalid.core.policy import value_of
from skvalid.data.frames import as_series
from skvalid.exceptions import InputError
from skvalid.metrics.arrays import nan_if_undefined, scored


def _value(check: checks.Check, arguments: Mapping[str, Any]) -> float:
    require_valid(check)
    y_true, y_proba = arguments["y_true"], arguments["y_proba"]
    if np.shape(y_proba)[1:] in ((), (1,)):
        return value_of(check.measure(scored(arguments)).value)
    chances = np.asarray(y_proba, dtype=float)
    if np.isnan(chances).any():
        raise InputError("y_proba contains NaN or missing values. Drop those rows.")
    classes = getattr(y_proba, "columns", None)
    if classes is None:
        classes = sorted(as_series(y_true, "y_true").dropna().unique())
    if len(classes) != chances.shape[1]:
        raise InputError(
            f"y_proba has {chances.shape[1]} columns, and y_true {len(classes)} classes. Pass a "
            "data frame with the classes as its column names."
        )

    def y_proba_as_given(_: Any) -> pd.DataFrame:
        return pd.DataFrame(chances, columns=classes)

    sample = scored({**arguments, "y_proba": None, "estimator": y_proba_as_given})
    return value_of(check.measure(sample).value)


@nan_if_undefined
def multiclass_auc_score(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    multi_class: Literal["ovr", "ovo"] = "ovr",
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
) -> float:
    """Compute the unweighted mean of the AUCs of the classes.

    Parameters
    ----------
    multi_class : {"ovr", "ovo"}, default "ovr"
        "ovr" compares each class with all the others, and "ovo" compares each pair of classes.

    Returns
    -------
    float
        From 0 to 1. Higher is better.

    References
    ----------
    scikit-learn User Guide, "Receiver operating characteristic (ROC)".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    The AUCs of the three classes are 1, 1 and 0.75.

    >>> from skvalid import metrics
    >>> y_true = ["a", "b", "c", "c"]
    >>> y_proba = [[0.6, 0.2, 0.2], [0.2, 0.6, 0.2], [0.2, 0.2, 0.6], [0.4, 0.4, 0.2]]
    >>> round(metrics.multiclass_auc_score(y_true, y_proba), 4)
    0.9167
    """
    return _value(checks.MulticlassAuc(multi_class=multi_class), locals())


@nan_if_undefined
def multiclass_log_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
) -> float:
    """Compute the log loss: the mean of −ln(the probability of the actual class).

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
    This is −(3 ln 0.6 + ln 0.2) / 4.

    >>> from skvalid import metrics
    >>> y_true = ["a", "b", "c", "c"]
    >>> y_proba = [[0.6, 0.2, 0.2], [0.2, 0.6, 0.2], [0.2, 0.2, 0.6], [0.4, 0.4, 0.2]]
    >>> round(metrics.multiclass_log_loss(y_true, y_proba), 4)
    0.7855
    """
    return _value(checks.MulticlassLogLoss(), locals())


@nan_if_undefined
def multiclass_brier_score(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
) -> float:
    """Compute the mean squared error of the probabilities, summed over the classes.

    For two classes the sum is halved, which gives the usual Brier score.

    Returns
    -------
    float
        From 0 to 2. Lower is better.

    Examples
    --------
    The sums of the four rows are 0.24, 0.24, 0.24 and 0.96.

    >>> from skvalid import metrics
    >>> y_true = ["a", "b", "c", "c"]
    >>> y_proba = [[0.6, 0.2, 0.2], [0.2, 0.6, 0.2], [0.2, 0.2, 0.6], [0.4, 0.4, 0.2]]
    >>> round(metrics.multiclass_brier_score(y_true, y_proba), 4)
    0.42
    """
    return _value(checks.MulticlassBrier(), locals())


@nan_if_undefined
def calibration_by_class(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
) -> float:
    """Compute observed / expected − 1 for the class with the worst calibration.

    The observed number is the class's number of rows, and the expected number is the sum of its
    probabilities. Of two classes, only the positive class is measured.

    Returns
    -------
    float
        Zero is best. A positive value means that the class is more common than predicted.

    Examples
    --------
    Class "c" has 2 rows where 1.2 are expected.

    >>> from skvalid import metrics
    >>> y_true = ["a", "b", "c", "c"]
    >>> y_proba = [[0.6, 0.2, 0.2], [0.2, 0.6, 0.2], [0.2, 0.2, 0.6], [0.4, 0.4, 0.2]]
    >>> round(metrics.calibration_by_class(y_true, y_proba), 4)
    0.6667
    """
    return _value(checks.CalibrationByClass(), locals())
