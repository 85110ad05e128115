"""Measures of LGD estimates that are weighted by exposure.

In this module's functions, these parameters have a meaning of their own.

y_true : array-like of shape (n,)
    The realised LGD or CCF.
y_pred : array-like of shape (n,)
    The estimated LGD or CCF.
"""

from numpy.typing import ArrayLike

from skvalid.checks.losses.capture import capture_curves, capture_ratio
from skvalid.measures.errors import SHORTFALL
from skvalid.metrics.arrays import nan_if_undefined, scored


@nan_if_undefined
def loss_shortfall(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    exposure: ArrayLike,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Compute the realised loss divided by the estimated loss, minus 1.

    This is Σ (realised × exposure) / Σ (estimated × exposure) − 1.

    Returns
    -------
    float
        Zero is best. A positive value means that the estimates are too low.

    Examples
    --------
    The realised loss is 200, and the estimated loss is 160.

    >>> from skvalid import metrics
    >>> y_true, y_pred = [0.1, 0.3, 0.8], [0.4, 0.4, 0.4]
    >>> round(metrics.loss_shortfall(y_true, y_pred, exposure=[100, 100, 200]), 4)
    0.25
    """
    return SHORTFALL(scored(locals())).value


@nan_if_undefined
def loss_capture_ratio(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    exposure: ArrayLike,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Compute the loss capture ratio, which measures how well LGD estimates rank the losses.

    The loss capture curve plots the share of the loss against the share of the exposure, with the
    highest estimate first. The ratio is the area between this curve and the diagonal, divided by
    the same area for the ideal order. An array with more than 20,000 distinct values is grouped
    into 1,000 bins, as in ``checks.LossCapture``.

    Returns
    -------
    float
        From -1 to 1. Higher is better.

    Examples
    --------
    >>> from skvalid import metrics
    >>> y_true, y_pred = [0.5, 0.2, 0.8, 0.1], [0.6, 0.4, 0.3, 0.1]
    >>> round(metrics.loss_capture_ratio(y_true, y_pred, exposure=[100, 200, 50, 150]), 4)
    0.4595
    """
    return capture_ratio(*capture_curves(scored(locals())))
