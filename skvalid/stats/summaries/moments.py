"""Correlations between numeric columns, and the collinearity that they imply."""

import math
from dataclasses import dataclass, replace

import numpy as np

from skvalid.stats.arrays import Floats, effective_size, ratio
from skvalid.stats.intervals import ALPHA, Estimate, Interval, critical_value, normal

# An eigenvalue of the correlation matrix below this is an exact linear dependence.
_SINGULAR = 1e-12


@dataclass(frozen=True, eq=False)
class Correlations:
    """Pearson correlations, each with the rows behind it.

    Parameters
    ----------
    matrix : ndarray of shape (K, K)
        NaN where a column is constant, on the diagonal too.
    rows, size : ndarray of shape (K, K)
        The rows and the effective rows of each pair.
    """

    matrix: Floats
    rows: Floats
    size: Floats


@dataclass(frozen=True, eq=False)
class ColumnMoments(Correlations):
    """Pearson correlations, with the means and the standard deviations that they were made from.

    Parameters
    ----------
    means, deviations : ndarray of shape (K, K)
        Entry (i, j) is that of column i, on the rows behind its correlation with column j.
    """

    means: Floats
    deviations: Floats

    @classmethod
    def of(cls, centres: Floats, *totals: Floats) -> "ColumnMoments":
        """Finish sums whose entry (i, j) covers the rows that have both columns.

        The totals are the rows, Σw, Σv, then Σw·x and Σw·x² of column i, and last Σw·x·x'. Each
        column is counted from its centre.
        """
        rows, weight, squares, sums, seconds, products = totals
        spread = seconds - ratio(sums**2, weight)
        root = np.sqrt(np.where(spread > 1e-12 * seconds, spread, np.nan))
        matrix = ratio(products - ratio(sums * sums.T, weight), root * root.T)
        return cls(
            matrix.clip(-1, 1),
            rows,
            effective_size(weight, squares),
            centres[:, np.newaxis] + ratio(sums, weight),
            ratio(root, np.sqrt(weight)),
        )


@dataclass(frozen=True)
class Tails:
    """What the features' tails do to the variance of Fisher's z.

    Parameters
    ----------
    factor : float, default 1
        The variance over that of normal theory, with an allowance for its own error.
    measured : bool, default True
        False where the factor is a cautious stand-in, whose interval is too wide to be shown.
    """

    factor: float = 1.0
    measured: bool = True

    @classmethod
    def of(cls, second: float, fourth: float, *, size: float) -> "Tails":
        """Read the mean square and the mean fourth power of the rows' influences."""
        if not math.isfinite(fourth):
            return cls(math.nan)
        # Satterthwaite's degrees: few where a few rows supply most of the variance.
        excess = fourth - second * second
        degrees = 2 * size * second * second / excess if excess > 1e-12 else math.inf
        # Student's 95% quantile sets the width at every level. Its own far quantiles, which a table
        # of many rows asks for, would let one outlier stretch an interval over the whole range.
        widening = critical_value(ALPHA, degrees) / critical_value(ALPHA)
        # A sample that missed the tails understates them, so normal theory is the floor.
        return cls(max(second, 1.0) * widening**2)

    @classmethod
    def cautious(cls, kurtosis: float, other_kurtosis: float) -> "Tails":
        """Take the largest factor that two uncorrelated columns can have, by Cauchy-Schwarz."""
        return cls(math.sqrt(abs(kurtosis)) * math.sqrt(abs(other_kurtosis)), measured=False)


def regular_inverse(matrix: Floats) -> Floats:
    """Invert a correlation matrix, leaving out its exact linear dependences."""
    eigenvalues, vectors = np.linalg.eigh(matrix)
    regular = eigenvalues > _SINGULAR * len(matrix)
    return np.asarray((vectors[:, regular] / eigenvalues[regular]) @ vectors[:, regular].T)


def variance_inflation(matrix: Floats) -> Floats:
    """Give the diagonal of the inverse correlation matrix.

    It is infinite for a column that the others determine, and NaN for a constant one.
    """
    varying = np.flatnonzero(~np.isnan(np.diag(matrix)))
    eigenvalues, vectors = np.linalg.eigh(matrix[np.ix_(varying, varying)])
    regular = eigenvalues > _SINGULAR * max(len(varying), 1)
    loadings = vectors**2
    finite = np.maximum(loadings[:, regular] @ (1 / eigenvalues[regular]), 1.0)
    factors = np.full(len(matrix), np.nan)
    factors[varying] = np.where(loadings[:, ~regular].sum(axis=1) > 1e-10, np.inf, finite)
    return factors


def inflation_estimate(factor: float, size: float, n_others: int, tails: Tails) -> Estimate:
    """Give a VIF the interval of Fisher's z on its multiple correlation."""
    degrees = size - n_others - 2
    if math.isnan(factor) or degrees <= 0 or not math.isfinite(tails.factor):
        return Estimate(factor)
    if math.isinf(factor) or n_others == 0:
        return Estimate(factor, lambda _: (factor, factor))
    # VIF = cosh²(z). Each further regressor inflates it by chance, which the lower end removes.
    adjusted = max(factor * (size - n_others - 1) / (size - 1), 1.0)

    def limits(alpha: float) -> Interval:
        margin = critical_value(alpha) * math.sqrt(tails.factor / degrees)
        low = max(math.acosh(math.sqrt(adjusted)) - margin, 0.0)
        high = min(math.acosh(math.sqrt(adjusted)) + margin, 300.0)
        return math.cosh(low) ** 2, max(math.cosh(high) ** 2, factor)

    return Estimate(factor, limits)


def correlation_estimate(correlation: float, size: float, tails: Tails) -> Estimate:
    """Give a correlation Fisher's interval, widened for the tails."""
    if abs(correlation) > 1 - 1e-12 and size > 3:
        return Estimate(correlation, lambda _: (correlation, correlation))
    if size <= 3 + 1e-9:
        return Estimate(correlation)
    z = normal(math.atanh(correlation), tails.factor / (size - 3))
    return replace(z.map(math.tanh), value=correlation)
