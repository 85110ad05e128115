"""Measures of how values are distributed: shift, information, concentration and collinearity."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skvalid.data import Sample
from skvalid.exceptions import InputError, Undefined
from skvalid.metrics.arrays import documented, nan_if_undefined, sample_of, scored
from skvalid.stats.arrays import Floats
from skvalid.stats.bins.divergence import Divergence
from skvalid.stats.summaries.moments import variance_inflation


@nan_if_undefined
def population_stability_index(
    reference: ArrayLike,
    current: ArrayLike,
    *,
    n_bins: int = 10,
    edges: Sequence[float] | None = None,
    reference_weight: ArrayLike | None = None,
    current_weight: ArrayLike | None = None,
) -> float:
    """Compute the population stability index (PSI).

    It is Σ (c − r) ln(c / r), where c and r are a bin's shares of the current and the reference
    sample. Numbers are binned at the quantiles of the reference, and each category is one bin.
    Missing values have their own bin. If a bin is empty in one sample, it is given half a row in
    that sample.

    Parameters
    ----------
    reference : array-like
        The numbers or categories of the reference sample.
    current : array-like
        The numbers or categories of the current sample.
    reference_weight : array-like, optional
        A non-negative weight for each row of the reference sample.
    current_weight : array-like, optional
        A non-negative weight for each row of the current sample.

    Returns
    -------
    float
        Zero or more. Zero means that the shares are the same.

    References
    ----------
    R package PDtoolkit, documentation of ``psi``.
    https://rdocumentation.org/packages/PDtoolkit/versions/1.2.0/topics/psi

    Examples
    --------
    This is 0.25 ln 1.5 − 0.25 ln 0.5.

    >>> from skvalid import metrics
    >>> reference, current = ["a"] * 50 + ["b"] * 50, ["a"] * 75 + ["b"] * 25
    >>> round(metrics.population_stability_index(reference, current), 4)
    0.2747
    """
    before, after = (
        sample_of(
            {"prediction": (name, values), "weight": ("sample_weight", weights)}, allow_missing=True
        )
        for name, values, weights in (
            ("reference", reference, reference_weight),
            ("current", current, current_weight),
        )
    )
    bins = before.bins(before.roles.prediction, n_bins, edges)
    counts = (sample.bin_counts(sample.roles.prediction, bins) for sample in (before, after))
    return Divergence.between(*counts).value


@nan_if_undefined
def information_value(
    y_true: ArrayLike,
    values: ArrayLike,
    *,
    n_bins: int = 10,
    edges: Sequence[float] | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Hashable = None,
    higher_is_safer: bool = False,
) -> float:
    """Compute the information value (IV) of a score or a feature.

    It is Σ (g − b) ln(g / b), where g and b are a bin's shares of the goods and of the bads.
    Numbers are binned at their quantiles, and each category is one bin. Missing values have their
    own bin.

    Parameters
    ----------
    values : array-like of shape (n,)
        A score or a feature. It may have missing values.

    Returns
    -------
    float
        Zero or more. A higher value means that the classes are better separated.

    Examples
    --------
    Half of the goods own their home, and a quarter of the bads. So IV = 0.25 ln 2 − 0.25 ln(2/3).

    >>> from skvalid import metrics
    >>> y_true = [0] * 100 + [1] * 20
    >>> values = ["own"] * 50 + ["rent"] * 50 + ["own"] * 5 + ["rent"] * 15
    >>> round(metrics.information_value(y_true, values), 4)
    0.2747
    """
    sample = scored(locals(), allow_missing=True)
    column = sample.column_of("prediction")
    bins = sample.bins(column, n_bins, edges, from_top=higher_is_safer)
    return Divergence.between(*sample.class_counts(column, bins)).value


@nan_if_undefined
def herfindahl_index(grade: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """Compute the Herfindahl index: the sum of the squared shares of the grades.

    Parameters
    ----------
    sample_weight : array-like of shape (n,), optional
        A non-negative weight for each row, such as its exposure.

    Returns
    -------
    float
        1/K if all K grades have the same share, and 1 if one grade has all the rows.

    Examples
    --------
    This is 0.5² + 0.25² + 0.25².

    >>> from skvalid import metrics
    >>> round(metrics.herfindahl_index(["A", "A", "B", "C"]), 4)
    0.375
    """
    sample = scored(locals())
    weight = sample.sums(by=[sample.grade]).weight
    if not len(weight):
        raise Undefined("there are no rows")
    return float(((weight / weight.sum()) ** 2).sum())


@documented
def variance_inflation_factors(X: Any, *, sample_weight: ArrayLike | None = None) -> Floats:
    """Compute the variance inflation factor (VIF) of each column.

    It is 1 / (1 − R²), from a regression of the column on the other columns and an intercept. Rows
    with a missing value are left out.

    Parameters
    ----------
    X : frame or array of shape (n, k)
        The numeric columns.

    Returns
    -------
    ndarray of shape (k,)
        It is infinite for a column that is a linear combination of the others, and NaN for a
        constant column.

    References
    ----------
    statsmodels, documentation of ``variance_inflation_factor``.
    https://www.statsmodels.org/stable/generated/statsmodels.stats.outliers_influence.variance_inflation_factor.html

    Examples
    --------
    The correlation is 0.8, so both factors are 1 / (1 − 0.64).

    >>> from skvalid import metrics
    >>> X = {"a": [1, 2, 3, 4], "b": [1, 3, 2, 4]}
    >>> metrics.variance_inflation_factors(X).round(4).tolist()
    [2.7778, 2.7778]
    """
    sample = Sample.of(X, sample_weight=sample_weight)
    if not sample.source.columns:
        raise InputError("X has no columns.")
    matrix = sample.correlations(sample.source.columns, pairwise=False).matrix
    return np.asarray(variance_inflation(matrix))
