"""Tests of rating grades that need only the counts of each grade.

Each takes ``n``, ``defaults`` and ``pd`` as numbers, or as arrays with an entry for each grade.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from skvalid.checks.calibration.pooling import check_binomial_params
from skvalid.checks.rating.grade_ranking import ordering_p_values
from skvalid.exceptions import InputError, Undefined
from skvalid.metrics.arrays import documented, nan_if_undefined
from skvalid.stats.arrays import Floats
from skvalid.stats.rates import binomial, calibration
from skvalid.stats.rates.calibration import HosmerLemeshowTest, Pools


class _Table:
    """Validated counts. Empty grades are left out of the test, and their result is NaN."""

    def __init__(self, n: ArrayLike, defaults: ArrayLike, pd: ArrayLike) -> None:
        try:
            columns = np.broadcast_arrays(*(np.asarray(x, dtype=float) for x in (n, defaults, pd)))
        except (TypeError, ValueError) as error:
            raise InputError(f"n, defaults and pd must be numbers of one length: {error}") from None
        self.shape = columns[0].shape
        rows, bad, rate = (column.ravel() for column in columns)
        self.held = rows != 0
        if not (np.isfinite(rows) & (bad >= 0) & (bad <= rows)).all():
            raise InputError("Each grade needs 0 ≤ defaults ≤ n, with no missing value.")
        if (rows != rows.round()).any() or (bad != bad.round()).any():
            raise InputError("n and defaults are counts, so they must be whole numbers, not rates.")
        if not ((rate >= 0) & (rate <= 1))[self.held].all():
            raise InputError("pd must lie from 0 to 1. Divide percentages by 100.")
        self.pools = Pools.from_counts(rows[self.held], bad[self.held], rate[self.held])

    def per_grade(self, values: Floats) -> Any:
        spread = np.full(len(self.held), np.nan)
        spread[self.held] = values
        return spread.reshape(self.shape) if self.shape else float(spread[0])


@documented
def binomial_test(
    n: ArrayLike, defaults: ArrayLike, pd: ArrayLike, *, asset_correlation: float = 0.0
) -> Any:
    """Test whether the PD of each grade is too low, with the exact binomial test.

    The p-value is P(X ≥ defaults).

    Returns
    -------
    float or ndarray
        The one-sided p-value of each grade, or NaN for an empty grade. A small value means that the
        PD is too low.

    References
    ----------
    R package PDtoolkit, documentation of ``pp.testing``.
    https://search.r-project.org/CRAN/refmans/PDtoolkit/html/pp.testing.html

    Examples
    --------
    There are 15 defaults in 1,000 rows, where 10 are expected.

    >>> from skvalid import metrics
    >>> round(metrics.binomial_test(1000, 15, 0.01), 4)
    0.0824
    """
    check_binomial_params(0.99, "exact", asset_correlation)
    table = _Table(n, defaults, pd)
    return table.per_grade(binomial.tails(table.pools, asset_correlation)[0])


@documented
def binomial_critical_count(
    n: ArrayLike, pd: ArrayLike, *, confidence: float = 0.99, asset_correlation: float = 0.0
) -> Any:
    """Give the smallest number of defaults that is above each grade's two-sided range.

    Parameters
    ----------
    confidence : float, default 0.99
        The two-sided confidence level of the range. For a one-sided level of 99%, pass 0.98.

    Returns
    -------
    float or ndarray
        The critical number of each grade, or NaN for an empty grade.

    Examples
    --------
    With 1,000 rows and a PD of 1%, the probability of 19 or more defaults is under 1%.

    >>> from skvalid import metrics
    >>> metrics.binomial_critical_count(1000, 0.01, confidence=0.98)
    19.0
    """
    check_binomial_params(confidence, "exact", asset_correlation)
    table = _Table(n, 0, pd)
    highest = binomial.count_quantiles(table.pools, (1 + confidence) / 2, asset_correlation)
    return table.per_grade(highest + 1)


@documented
def jeffreys_test(n: ArrayLike, defaults: ArrayLike, pd: ArrayLike) -> Any:
    """Test whether the PD of each grade is too low, with the Jeffreys test.

    The p-value is the distribution function of Beta(defaults + ½, n − defaults + ½) at the PD. A
    grade without defaults is never evidence that its PD is too low. If the formula gives less than
    0.5 for such a grade, the result is the exact binomial p-value, which is 1.

    Returns
    -------
    float or ndarray
        The one-sided p-value of each grade, or NaN for an empty grade. A small value means that the
        PD is too low.

    References
    ----------
    R package PDtoolkit, documentation of ``pp.testing``.
    https://search.r-project.org/CRAN/refmans/PDtoolkit/html/pp.testing.html

    Examples
    --------
    There are 15 defaults in 1,000 rows, where 10 are expected.

    >>> from skvalid import metrics
    >>> round(metrics.jeffreys_test(1000, 15, 0.01), 4)
    0.0632
    """
    table = _Table(n, defaults, pd)
    return table.per_grade(calibration.jeffreys_p_values(table.pools))


@documented
def z_score_test(n: ArrayLike, defaults: ArrayLike, pd: ArrayLike) -> Any:
    """Test whether the PD of each grade is too low, with a z-test.

    This is the normal approximation to the binomial test.

    Returns
    -------
    float or ndarray
        The one-sided p-value of each grade, or NaN for an empty grade. A small value means that the
        PD is too low.

    References
    ----------
    R package PDtoolkit, documentation of ``pp.testing``.
    https://search.r-project.org/CRAN/refmans/PDtoolkit/html/pp.testing.html

    Examples
    --------
    There are 16 defaults where 10 are expected, with a standard deviation of 3. So z = 2.

    >>> from skvalid import metrics
    >>> round(metrics.z_score_test(100, 16, 0.1), 4)
    0.0228
    """
    table = _Table(n, defaults, pd)
    return table.per_grade(special.ndtr(-table.pools.z_scores()))


@nan_if_undefined
def hosmer_lemeshow_test(
    n: ArrayLike, defaults: ArrayLike, pd: ArrayLike, *, in_sample: bool = False
) -> float:
    """Test that default rates match the PDs in all grades together (Hosmer-Lemeshow).

    Returns
    -------
    float
        The χ² p-value. A small value means that the PDs do not match the default rates.

    References
    ----------
    R package PDtoolkit, documentation of ``pp.testing``.
    https://search.r-project.org/CRAN/refmans/PDtoolkit/html/pp.testing.html

    Examples
    --------
    Here χ² = (8 − 5)² / 4.5 + (12 − 15)² / 10.5, with two degrees of freedom.

    >>> from skvalid import metrics
    >>> round(metrics.hosmer_lemeshow_test([50, 50], [8, 12], [0.1, 0.3]), 4)
    0.2397
    """
    pools = _Table(n, defaults, pd).pools
    if not pools.rows:
        raise Undefined("every grade is empty")
    return HosmerLemeshowTest.of(pools, in_sample=in_sample).p_value


@nan_if_undefined
def normal_test(n: ArrayLike, defaults: ArrayLike, pd: ArrayLike, *, student: bool = True) -> float:
    """Test whether the default rates of several periods are above the PDs (normal test).

    A period is left out if it has less than a tenth of the rows of a typical period and fewer than
    5 expected defaults.

    Parameters
    ----------
    n : int or array-like
        The number of rows in each period.
    defaults : int or array-like
        The number of defaults in each period.
    pd : float or array-like
        The probability of default (PD) of each period, from 0 to 1.
    student : bool, default True
        Use Student's t distribution. False uses the normal distribution, which rejects too often
        when there are few periods.

    Returns
    -------
    float
        The one-sided p-value. A small value means that the PDs are too low.

    References
    ----------
    R package PDtoolkit, documentation of ``normal.test``.
    https://search.r-project.org/CRAN/refmans/PDtoolkit/html/normal.test.html

    Examples
    --------
    Each of five years has 1,000 rows and a PD of 1%.

    >>> from skvalid import metrics
    >>> round(metrics.normal_test(1000, [12, 15, 9, 18, 16], 0.01), 4)
    0.0323
    """
    return calibration.normal_test(_Table(n, defaults, pd).pools, student=student)[1]


@nan_if_undefined
def grade_ordering_test(n: ArrayLike, defaults: ArrayLike) -> float:
    """Test whether any grade has a higher default rate than the next, riskier grade.

    Parameters
    ----------
    n : array-like
        The number of rows in each grade, from the safest grade to the riskiest.
    defaults : array-like
        The number of defaults in each grade, in the same order.

    Returns
    -------
    float
        The smallest Holm-adjusted p-value of the pairs of neighbouring grades. A small value means
        that two grades are in the wrong order.

    Examples
    --------
    The safer grade has 15 defaults, and the riskier grade has only 5.

    >>> from skvalid import metrics
    >>> round(metrics.grade_ordering_test([100, 100], [15, 5]), 4)
    0.0159
    """
    return float(ordering_p_values(_Table(n, defaults, 0).pools)[1].min())
