"""How well predicted probabilities match the outcomes."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from skvalid.checks.calibration import pooling
from skvalid.data.roles import WeightKind
from skvalid.measures import errors
from skvalid.metrics.arrays import nan_if_undefined, scored
from skvalid.stats.rates.binomial import BinomialMethod, BinomialRanges
from skvalid.stats.rates.calibration import HosmerLemeshowTest, Pools, jeffreys_p_values


@nan_if_undefined
def brier_score(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
) -> float:
    """Compute the Brier score: the mean squared difference of probability and outcome.

    Returns
    -------
    float
        From 0 to 1. Lower is better.

    References
    ----------
    R package rms, documentation of ``val.prob``.
    https://search.r-project.org/CRAN/refmans/rms/html/val.prob.html

    Examples
    --------
    The squared differences are 0.04 and 0.16.

    >>> from skvalid import metrics
    >>> round(metrics.brier_score([0, 1], [0.2, 0.6]), 4)
    0.1
    """
    return errors.BRIER(scored(locals())).value


@nan_if_undefined
def hosmer_lemeshow_p_value(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    grade: ArrayLike | None = None,
    n_bins: int = 10,
    in_sample: bool = False,
    sample_weight: ArrayLike | None = None,
    weight_kind: WeightKind | None = None,
    pos_label: Hashable = None,
) -> float:
    """Test that default rates match the mean probabilities in all groups (Hosmer-Lemeshow).

    Parameters
    ----------
    grade : array-like of shape (n,), optional
        The group of each row. By default the groups are quantile bins of the probability.
    n_bins : int, default 10
        The number of quantile bins, if there are no grades.

    Returns
    -------
    float
        The χ² p-value. A small value means that the probabilities do not match the outcomes.

    References
    ----------
    R package PDtoolkit, documentation of ``pp.testing``.
    https://search.r-project.org/CRAN/refmans/PDtoolkit/html/pp.testing.html

    Examples
    --------
    One grade has 8 defaults where 5 are expected, and the other has 12 where 15 are expected. So χ²
    = 9 / 4.5 + 9 / 10.5, with two degrees of freedom.

    >>> from skvalid import metrics
    >>> y_true = [1] * 8 + [0] * 42 + [1] * 12 + [0] * 38
    >>> y_proba = [0.1] * 50 + [0.3] * 50
    >>> grade = ["A"] * 50 + ["B"] * 50
    >>> round(metrics.hosmer_lemeshow_p_value(y_true, y_proba, grade=grade), 4)
    0.2397
    """
    sample = scored(locals())
    pools = pooling.grades_or_bands(sample, n_bins)
    return HosmerLemeshowTest.of(pools, in_sample=in_sample).p_value


@nan_if_undefined
def binomial_test_failures(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    grade: ArrayLike,
    confidence: float = 0.99,
    method: BinomialMethod = "exact",
    asset_correlation: float = 0.0,
    sample_weight: ArrayLike | None = None,
    weight_kind: WeightKind | None = None,
    pos_label: Hashable = None,
) -> float:
    """Count the grades that fail the two-sided binomial test.

    A grade fails if its number of defaults is outside the range that its mean probability gives.

    Parameters
    ----------
    confidence : float, default 0.99
        The two-sided confidence level of the range.
    method : {"exact", "normal"}, default "exact"
        Whether the range comes from the binomial distribution or from its normal approximation. An
        ``asset_correlation`` needs "exact".

    Returns
    -------
    float
        The number of grades. Lower is better.

    Examples
    --------
    Grade A has 20 defaults where 5 are expected. Grade B has the expected 15.

    >>> from skvalid import metrics
    >>> y_true = [1] * 20 + [0] * 30 + [1] * 15 + [0] * 35
    >>> y_proba = [0.1] * 50 + [0.3] * 50
    >>> grade = ["A"] * 50 + ["B"] * 50
    >>> round(metrics.binomial_test_failures(y_true, y_proba, grade=grade), 4)
    1.0
    """
    pooling.check_binomial_params(confidence, method, asset_correlation)
    sample = scored(locals())
    pools = Pools.of(sample.calibration_sums(sample.grade))
    ranges = BinomialRanges.of(pools, confidence, method, asset_correlation)
    return float(np.count_nonzero(ranges.side))


@nan_if_undefined
def spiegelhalter_p_value(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    weight_kind: WeightKind | None = None,
    pos_label: Hashable = None,
) -> float:
    """Test the calibration with Spiegelhalter's two-sided z-test.

    It compares the Brier score with the score that is expected if the probabilities are correct.

    Returns
    -------
    float
        The p-value. A small value means that the probabilities do not match the outcomes.

    References
    ----------
    R package rms, documentation of ``val.prob``.
    https://search.r-project.org/CRAN/refmans/rms/html/val.prob.html

    Examples
    --------
    The Brier score is 0.162, and 0.15 is expected.

    >>> from skvalid import metrics
    >>> y_true = [1] * 8 + [0] * 42 + [1] * 12 + [0] * 38
    >>> y_proba = [0.1] * 50 + [0.3] * 50
    >>> round(metrics.spiegelhalter_p_value(y_true, y_proba), 4)
    0.5741
    """
    return pooling.spiegelhalter(scored(locals()))[1]


@nan_if_undefined
def jeffreys_p_value(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    weight_kind: WeightKind | None = None,
    pos_label: Hashable = None,
) -> float:
    """Test whether the mean probability of the whole portfolio is too low (Jeffreys test).

    Returns
    -------
    float
        The one-sided p-value. A small value means that the probabilities are too low.

    References
    ----------
    R package PDtoolkit, documentation of ``pp.testing``.
    https://search.r-project.org/CRAN/refmans/PDtoolkit/html/pp.testing.html

    Examples
    --------
    There are 15 defaults where 10 are expected.

    >>> from skvalid import metrics
    >>> round(metrics.jeffreys_p_value([1] * 15 + [0] * 985, [0.01] * 1000), 4)
    0.0632
    """
    return float(jeffreys_p_values(pooling.portfolio(scored(locals())))[0])


@nan_if_undefined
def mann_whitney_p_value(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    n_bins: int = 50,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
) -> float:
    """Test whether the mean probabilities of quantile bins are below their default rates.

    This is a one-sided Mann-Whitney U test, with one probability and one rate from each bin.

    Parameters
    ----------
    n_bins : int, default 50
        The number of quantile bins. Tied values can make it smaller.

    Returns
    -------
    float
        The one-sided p-value. A small value means that the probabilities are too low.

    Examples
    --------
    All three default rates are above all three probabilities. That is 1 of 20 possible orders.

    >>> from skvalid import metrics
    >>> y_true = [1] * 4 + [0] * 6 + [1] * 5 + [0] * 5 + [1] * 6 + [0] * 4
    >>> y_proba = [0.1] * 10 + [0.2] * 10 + [0.3] * 10
    >>> round(metrics.mann_whitney_p_value(y_true, y_proba), 4)
    0.05
    """
    return pooling.mann_whitney(pooling.bands(scored(locals()), n_bins))


@nan_if_undefined
def observed_to_expected(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
) -> float:
    """Compute the observed number of defaults divided by the expected number, minus 1.

    The expected number is the sum of the probabilities.

    Returns
    -------
    float
        Zero is best. A positive value means that the probabilities are too low.

    Examples
    --------
    There are 2 defaults where 1.6 are expected.

    >>> from skvalid import metrics
    >>> round(metrics.observed_to_expected([0, 0, 1, 1], [0.1, 0.3, 0.5, 0.7]), 4)
    0.25
    """
    return errors.EXCESS(scored(locals())).value


@nan_if_undefined
def calibration_slope_error(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
) -> float:
    """Compute the calibration slope, minus 1.

    The slope is that of a logistic regression of the outcome on the log-odds of the probability.

    Returns
    -------
    float
        Zero is best. A negative value means that the probabilities are too extreme.

    References
    ----------
    R package rms, documentation of ``val.prob``.
    https://search.r-project.org/CRAN/refmans/rms/html/val.prob.html

    Examples
    --------
    The predicted odds are 1/9 and 9, and the observed odds are 1/3 and 3. The slope is 0.5.

    >>> from skvalid import metrics
    >>> y_true = [1, 0, 0, 0] + [1, 1, 1, 0]
    >>> y_proba = [0.1] * 4 + [0.9] * 4
    >>> round(metrics.calibration_slope_error(y_true, y_proba), 4)
    -0.5
    """
    return pooling.recalibration(scored(locals())).slope - 1
