"""Measures of how values are distributed: shift, information, concentration and collinearity."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skvalid.data import Sample
from skvalid.exceptions import InputError, Undefined
from skvalid.metrics.arrays import nan_if_undefined, sample_of
from skvalid.stats.arrays import Floats
from skvalid.stats.divergence import Divergence
from skvalid.stats.moments import variance_inflation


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
    """Compute PSI: Σ (c − r) ln(c / r) over the two samples' shares of each bin.

    Numbers are cut at the reference's quantiles, and categories get a bin each. Missing values
    have a bin of their own. A bin that is empty on one side counts half a row there.

    Parameters
    ----------
    reference, current : array-like
        Numbers or categories.
    n_bins : int, default 10
        How many quantile bins to aim at.
    edges : sequence of float, optional
        Cut here instead. Bins are closed on the right, and open at both ends.
    reference_weight, current_weight : array-like, optional
        Non-negative weights.

    Returns
    -------
    float

    Examples
    --------
    >>> reference, current = ["a"] * 50 + ["b"] * 50, ["a"] * 40 + ["b"] * 40 + ["c"] * 20
    >>> round(population_stability_index(reference, current), 4)
    0.764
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
    """Compute Σ (good − bad) ln(good / bad) over the classes' shares of each bin.

    Parameters
    ----------
    y_true : array-like of shape (n,)
        Binary outcomes.
    values : array-like of shape (n,)
        A score or a feature, binned as in ``population_stability_index``. It may have gaps.
    n_bins, edges
        As for ``population_stability_index``.
    sample_weight, pos_label, higher_is_safer
        As for ``gini_score``.

    Returns
    -------
    float
    """
    arrays = {
        "target": ("y_true", y_true),
        "prediction": ("values", values),
        "weight": ("sample_weight", sample_weight),
    }
    sample = sample_of(arrays, allow_missing=True, pos_label=pos_label)
    column = sample.column_of("prediction")
    bins = sample.bins(column, n_bins, edges, from_top=higher_is_safer)
    return Divergence.between(*sample.class_counts(column, bins)).value


@nan_if_undefined
def herfindahl_index(grade: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """Compute Σ share² over the grades: 1/K if K grades are even, 1 if one holds everything.

    Parameters
    ----------
    grade : array-like of shape (n,)
        Each row's grade.
    sample_weight : array-like of shape (n,), optional
        Non-negative weights, such as exposures.

    Returns
    -------
    float
    """
    sample = sample_of({"grade": ("grade", grade), "weight": ("sample_weight", sample_weight)})
    weight = sample.sums(by=[sample.grade]).weight
    if not len(weight):
        raise Undefined("there are no rows")
    return float(((weight / weight.sum()) ** 2).sum())


def variance_inflation_factors(X: Any, *, sample_weight: ArrayLike | None = None) -> Floats:
    """Compute each column's variance inflation factor, with an intercept, on complete rows.

    Parameters
    ----------
    X : frame or array of shape (n, k)
        Numeric columns.
    sample_weight : array-like of shape (n,), optional
        Non-negative weights.

    Returns
    -------
    ndarray of shape (k,)
        Infinite for a column that the others determine, and NaN for a constant one.
    """
    sample = Sample.of(X, sample_weight=sample_weight)
    if not sample.source.columns:
        raise InputError("X has no columns.")
    matrix = sample.correlations(sample.source.columns, pairwise=False).matrix
    return np.asarray(variance_inflation(matrix))
