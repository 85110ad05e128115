"""How well a score separates two classes."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from skvalid.checks.discrimination.bootstrap import (
    UsesBootstrap,
    resampled_ginis,
)
from skvalid.checks.discrimination.separation import ClassGap
from skvalid.core.parameters import require_valid
from skvalid.data.limits import require_between
from skvalid.data.roles import WeightKind
from skvalid.metrics.arrays import nan_if_undefined, ranked


@nan_if_undefined
def gini_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
    higher_is_safer: bool = False,
) -> float:
    """Compute the Gini coefficient, 2·AUC − 1.

    Returns
    -------
    float
        From -1 to 1. Higher is better. It is negative if the score ranks in the wrong direction.

    References
    ----------
    R package rms, documentation of ``val.prob``, where it is called Somers' D.
    https://search.r-project.org/CRAN/refmans/rms/html/val.prob.html

    Examples
    --------
    The default has the higher score in 5 of the 6 pairs of a default and a non-default.

    >>> from skvalid import metrics
    >>> y_true, y_score = [0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.9]
    >>> round(metrics.gini_score(y_true, y_score), 4)
    0.6667
    """
    return ranked(locals()).ranking().gini


@nan_if_undefined
def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
    higher_is_safer: bool = False,
) -> float:
    """Compute the area under the ROC curve (AUC).

    It is the share of the pairs of a positive and a negative row in which the positive row has the
    riskier score. A tie counts as one half.

    Returns
    -------
    float
        From 0 to 1. Higher is better, and a random score gives 0.5.

    References
    ----------
    scikit-learn User Guide, "Receiver operating characteristic (ROC)".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    The default has the higher score in 5 of the 6 pairs of a default and a non-default.

    >>> from skvalid import metrics
    >>> y_true, y_score = [0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.9]
    >>> round(metrics.roc_auc_score(y_true, y_score), 4)
    0.8333
    """
    return ranked(locals()).ranking().auc


@nan_if_undefined
def accuracy_ratio(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
    higher_is_safer: bool = False,
) -> float:
    """Compute the accuracy ratio of the cumulative accuracy profile (CAP).

    It is equal to the Gini coefficient.

    Returns
    -------
    float
        From -1 to 1. Higher is better.

    Examples
    --------
    >>> from skvalid import metrics
    >>> y_true, y_score = [0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.9]
    >>> round(metrics.accuracy_ratio(y_true, y_score), 4)
    0.6667
    """
    return ranked(locals()).ranking().gini


@nan_if_undefined
def ks_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
    higher_is_safer: bool = False,
) -> float:
    """Compute the Kolmogorov-Smirnov (KS) statistic between the scores of the two classes.

    It is the largest absolute difference between their cumulative distributions. Like
    ``scipy.stats.ks_2samp`` it has no sign, so it does not show that a score ranks in the wrong
    direction.

    Returns
    -------
    float
        From 0 to 1. Higher is better.

    References
    ----------
    MathWorks, documentation of ``risk.validation.kolmogorovSmirnov``.
    https://uk.mathworks.com/help/risk/risk.validation.kolmogorovsmirnov.html

    Examples
    --------
    Two of the three non-defaults, and no default, have a score of 0.2 or less.

    >>> from skvalid import metrics
    >>> y_true, y_score = [0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.9]
    >>> round(metrics.ks_score(y_true, y_score), 4)
    0.6667
    """
    return ranked(locals()).ranking().ks


@nan_if_undefined
def lift_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    top: float = 0.1,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
    higher_is_safer: bool = False,
) -> float:
    """Compute the lift: the share of all positives that are in the riskiest rows, over ``top``.

    Rows that are tied at the boundary are counted in proportion.

    Parameters
    ----------
    top : float, default 0.1
        The share of the rows to take, above 0 and at most 1.

    Returns
    -------
    float
        Higher is better, and a random score gives 1.

    Examples
    --------
    The riskiest 20% of the rows hold 50% of the defaults.

    >>> from skvalid import metrics
    >>> y_true, y_score = [0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.9]
    >>> round(metrics.lift_score(y_true, y_score, top=0.2), 4)
    2.5
    """
    require_between("top", top, 0, 1, ends="(]")
    return ranked(locals()).ranking().captured(top) / top


@nan_if_undefined
def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
    higher_is_safer: bool = False,
) -> float:
    """Compute the average precision, which is the area under the precision-recall curve.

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
    The precision is 1 at the first default and 2/3 at the second.

    >>> from skvalid import metrics
    >>> y_true, y_score = [0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.9]
    >>> round(metrics.average_precision_score(y_true, y_score), 4)
    0.8333
    """
    return ranked(locals()).ranking().average_precision


@nan_if_undefined
def divergence_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
    higher_is_safer: bool = False,
) -> float:
    """Compute the divergence between the scores of the two classes.

    It is the squared difference of their mean scores, divided by the mean of their variances.

    Returns
    -------
    float
        Zero or more. Higher is better.

    Examples
    --------
    The means are 2 and 5, and both variances are 1.

    >>> from skvalid import metrics
    >>> round(metrics.divergence_score([0, 0, 1, 1], [1, 3, 4, 6]), 4)
    9.0
    """
    return ClassGap.of(ranked(locals())).divergence.value


@nan_if_undefined
def bootstrap_gini_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    percentile: float = 2.5,
    n_resamples: int = 1_000,
    random_state: int = 0,
    n_jobs: int | None = None,
    sample_weight: ArrayLike | None = None,
    weight_kind: WeightKind | None = None,
    pos_label: Hashable = None,
    higher_is_safer: bool = False,
) -> float:
    """Compute a percentile of the Gini coefficient over bootstrap resamples.

    The rows are resampled within each class.

    Parameters
    ----------
    percentile : float, default 2.5
        The percentile to return, from 0 to 100.
    n_resamples : int, default 1000
        The number of resamples, from 2 to 100,000.
    random_state : int, default 0
        The random seed.
    n_jobs : int, optional
        The number of threads for a large sample.

    Returns
    -------
    float
        From -1 to 1. Higher is better.

    Examples
    --------
    The Gini of these 500 rows is 0.67, with a standard error of 0.036.

    >>> from skvalid import metrics
    >>> y_true, y_score = [0, 0, 1, 0, 1] * 100, [0.1, 0.2, 0.3, 0.4, 0.9] * 100
    >>> round(metrics.bootstrap_gini_score(y_true, y_score), 1)
    0.6
    """
    require_valid(UsesBootstrap(percentile=percentile, n_resamples=n_resamples))
    sample = ranked(locals())
    draws = resampled_ginis(sample, sample.ranking(), n_resamples, random_state)
    return float(np.percentile(draws, percentile))
