"""How close predicted numbers come to the actual ones.

In this module's functions, these parameters have a meaning of their own.

y_true : array-like of shape (n,)
    The actual values.
"""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from skvalid.checks.calibration.mean_error_test import error_powers, mean_error_tests
from skvalid.checks.discrimination.generalized_auc import segment_table
from skvalid.checks.regression.accuracy import naive_error
from skvalid.data.limits import checked_edges
from skvalid.data.predictions import has_classes
from skvalid.data.requests import Extent
from skvalid.data.roles import WeightKind
from skvalid.exceptions import InputError
from skvalid.measures import errors
from skvalid.metrics.arrays import nan_if_undefined, sample_of, scored, warn_of_hard_labels


@nan_if_undefined
def mean_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Compute the mean absolute error (MAE).

    Returns
    -------
    float
        Zero or more. Lower is better.

    References
    ----------
    "Evaluating forecast accuracy", section 2.5 of the online textbook at
    https://www.otexts.org/fpp/2/5/

    Examples
    --------
    The errors are -2, 2 and 6.

    >>> from skvalid import metrics
    >>> y_true, y_pred = [10, 20, 30], [12, 18, 24]
    >>> round(metrics.mean_absolute_error(y_true, y_pred), 4)
    3.3333
    """
    return errors.MAE(scored(locals())).value


@nan_if_undefined
def root_mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Compute the root mean squared error (RMSE).

    Returns
    -------
    float
        Zero or more. Lower is better.

    References
    ----------
    "Evaluating forecast accuracy", section 2.5 of the online textbook at
    https://www.otexts.org/fpp/2/5/

    Examples
    --------
    The errors are -2, 2 and 6. So the result is √(44 / 3).

    >>> from skvalid import metrics
    >>> y_true, y_pred = [10, 20, 30], [12, 18, 24]
    >>> round(metrics.root_mean_squared_error(y_true, y_pred), 4)
    3.8297
    """
    return errors.RMSE(scored(locals())).value


@nan_if_undefined
def mean_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Compute the mean error, where the error is actual − predicted.

    Returns
    -------
    float
        Zero is best. A positive value means that the predictions are too low.

    Examples
    --------
    The errors are -2, 2 and 6.

    >>> from skvalid import metrics
    >>> y_true, y_pred = [10, 20, 30], [12, 18, 24]
    >>> round(metrics.mean_error(y_true, y_pred), 4)
    2.0
    """
    return errors.MEAN_ERROR(scored(locals())).value


@nan_if_undefined
def mean_absolute_percentage_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Compute the mean absolute percentage error (MAPE).

    It is the mean of ``abs(error / actual)``. Rows whose actual value is zero are left out.

    Returns
    -------
    float
        A fraction, so 0.1 means 10%. Lower is better.

    References
    ----------
    "Evaluating forecast accuracy", section 2.5 of the online textbook at
    https://www.otexts.org/fpp/2/5/

    Examples
    --------
    The absolute errors are 20%, 10% and 20% of the actual values.

    >>> from skvalid import metrics
    >>> y_true, y_pred = [10, 20, 30], [12, 18, 24]
    >>> round(metrics.mean_absolute_percentage_error(y_true, y_pred), 4)
    0.1667
    """
    return errors.MAPE(scored(locals())).value


@nan_if_undefined
def weighted_absolute_percentage_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Compute the weighted absolute percentage error (WAPE).

    It is the sum of the absolute errors, divided by the sum of the absolute actual values.

    Returns
    -------
    float
        A fraction, so 0.1 means 10%. Lower is better.

    Examples
    --------
    This is (2 + 2 + 6) / 60.

    >>> from skvalid import metrics
    >>> y_true, y_pred = [10, 20, 30], [12, 18, 24]
    >>> round(metrics.weighted_absolute_percentage_error(y_true, y_pred), 4)
    0.1667
    """
    return errors.WAPE(scored(locals())).value


@nan_if_undefined
def average_bias(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Compute the mean absolute difference between the actual values and the mean prediction.

    It is not zero even for a perfect model, unless all actual values are equal.

    Returns
    -------
    float
        Zero or more. Lower is better.

    Examples
    --------
    The mean prediction is 18, so the absolute differences are 8, 2 and 12.

    >>> from skvalid import metrics
    >>> y_true, y_pred = [10, 20, 30], [12, 18, 24]
    >>> round(metrics.average_bias(y_true, y_pred), 4)
    7.3333
    """
    return errors.AVERAGE_BIAS(scored(locals())).value


@nan_if_undefined
def r2_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Compute the coefficient of determination, R².

    It is 1 − Σ (actual − predicted)² / Σ (actual − mean actual)².

    Returns
    -------
    float
        At most 1. Higher is better, and always predicting the mean gives 0.

    References
    ----------
    scikit-learn, documentation of ``r2_score``.
    https://scikit-learn.org/0.23/modules/generated/sklearn.metrics.r2_score.html

    Examples
    --------
    This is 1 − 44 / 200.

    >>> from skvalid import metrics
    >>> y_true, y_pred = [10, 20, 30], [12, 18, 24]
    >>> round(metrics.r2_score(y_true, y_pred), 4)
    0.78
    """
    return errors.R2(scored(locals())).value


@nan_if_undefined
def weighted_mean_absolute_percentage_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Compute the weighted mean of the absolute percentage errors.

    It is the same as ``mean_absolute_percentage_error``, except that the weights are required.

    Parameters
    ----------
    sample_weight : array-like of shape (n,)
        A non-negative weight for each row. It is required.

    Returns
    -------
    float
        A fraction, so 0.1 means 10%. Lower is better.

    Examples
    --------
    This is (20% + 2 × 10% + 20%) / 4.

    >>> from skvalid import metrics
    >>> y_true, y_pred = [10, 20, 30], [12, 18, 24]
    >>> weights = [1, 2, 1]
    >>> error = metrics.weighted_mean_absolute_percentage_error(
    ...     y_true, y_pred, sample_weight=weights
    ... )
    >>> round(error, 4)
    0.15
    """
    if sample_weight is None:
        raise InputError(
            "Weighted MAPE needs sample_weight. In cross-validation, pass it by metadata routing."
        )
    return errors.MAPE(scored(locals())).value


@nan_if_undefined
def mean_absolute_scaled_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    history: ArrayLike | None = None,
    season: int = 1,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Compute the mean absolute scaled error (MASE).

    It is the mean absolute error of the predictions, divided by that of the naive forecast.

    Parameters
    ----------
    history : array-like, optional
        The series on which the naive forecast is made, in time order. By default it is ``y_true``.
    season : int, default 1
        The naive forecast repeats the value from this many steps earlier.
    sample_weight : array-like of shape (n,), optional
        A non-negative weight for each row. The weights do not apply to the naive forecast.

    Returns
    -------
    float
        Lower is better. Below 1, the predictions are better than the naive forecast.

    References
    ----------
    R package Metrics, documentation of ``mase``. https://rdrr.io/cran/Metrics/man/mase.html

    Examples
    --------
    The mean absolute error is 10/3. Repeating the previous value gives an error of 10.

    >>> from skvalid import metrics
    >>> y_true, y_pred = [10, 20, 30], [12, 18, 24]
    >>> round(metrics.mean_absolute_scaled_error(y_true, y_pred), 4)
    0.3333
    """
    sample = scored(locals())
    past = sample if history is None else sample_of({"target": ("history", history)})
    return errors.MAE(sample).value / naive_error(past.rows(past.actual)[0], season)


@nan_if_undefined
def mean_error_p_value(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    weight_kind: WeightKind | None = None,
) -> float:
    """Test whether the actual values are above the predictions, with a paired t-test.

    Returns
    -------
    float
        The one-sided p-value. A small value means that the predictions are too low.

    Examples
    --------
    The mean error is 0.08, and its standard error is 0.0436.

    >>> from skvalid import metrics
    >>> y_true, y_pred = [0.25, 0.45, 0.35, 0.7, 0.65], [0.2, 0.3, 0.4, 0.5, 0.6]
    >>> round(metrics.mean_error_p_value(y_true, y_pred), 4)
    0.0702
    """
    return mean_error_tests(error_powers(scored(locals())))[1][0].p_value


@nan_if_undefined
def generalized_auc_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    edges: Sequence[float] | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Compute the ECB's generalised AUC of LGD or CCF estimates.

    The estimated and the realised values are grouped into segments. The result is (D + 1) / 2,
    where D is Somers' D of the table of these segments.

    Parameters
    ----------
    y_true : array-like of shape (n,)
        The realised LGD or CCF, as fractions.
    y_pred : array-like of shape (n,)
        The estimated LGD or CCF, as fractions.
    edges : sequence of float, optional
        The values at which segments start. By default the ECB's twelve segments are used, with
        edges at 5%, 10%, 20%, …, 100%.

    Returns
    -------
    float
        From 0 to 1. Higher is better, and random estimates give 0.5.

    Examples
    --------
    The estimates put 5 of the 6 pairs of loans in the correct order.

    >>> from skvalid import metrics
    >>> y_true, y_pred = [0.15, 0.55, 0.35, 0.75], [0.15, 0.35, 0.55, 0.75]
    >>> round(metrics.generalized_auc_score(y_true, y_pred), 4)
    0.8333
    """
    sample = scored(locals())
    # A scorer is handed a classifier's labels, as for any measure of amounts.
    if sample.summary(Extent(sample.forecast.column)) == (0, 1) and has_classes(sample):
        warn_of_hard_labels(sample, "misjudges")
    return segment_table(sample, checked_edges(edges), by_grade=False).auc.value


@nan_if_undefined
def relative_bias(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Compute the mean of actual − predicted, divided by the mean absolute prediction.

    If every prediction is zero, the divisor is the mean absolute actual value.

    Returns
    -------
    float
        Zero is best. A positive value means that the predictions are too low.

    Examples
    --------
    The mean error is 2, and the mean prediction is 18.

    >>> from skvalid import metrics
    >>> y_true, y_pred = [10, 20, 30], [12, 18, 24]
    >>> round(metrics.relative_bias(y_true, y_pred), 4)
    0.1111
    """
    return errors.RELATIVE_BIAS(scored(locals())).value


@nan_if_undefined
def deviance(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    power: float = 1.0,
) -> float:
    """Compute the mean Poisson, Gamma or Tweedie deviance.

    Parameters
    ----------
    power : float, default 1
        1 is Poisson, 2 is Gamma, and 0 gives the mean squared error.

    Returns
    -------
    float
        Zero or more. Lower is better.

    Examples
    --------
    >>> from skvalid import metrics
    >>> round(metrics.deviance([0, 1, 2, 0], [0.5, 1, 1, 0.5]), 3)
    0.693
    """
    return errors.deviance(power)(scored(locals())).value
