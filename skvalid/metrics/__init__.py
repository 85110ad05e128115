"""Plain functions of arrays, in scikit-learn's style.

They give the same values as the checks. Those that take outcomes refuse missing values. Where a
measure is undefined, as with one class, they return NaN with an ``UndefinedMetricWarning``.
"""

from skvalid.metrics.calibration import binomial_test_failures, brier_score, hosmer_lemeshow_p_value
from skvalid.metrics.distributions import (
    herfindahl_index,
    information_value,
    population_stability_index,
    variance_inflation_factors,
)
from skvalid.metrics.ranking import accuracy_ratio, gini_score, ks_score, lift_score, roc_auc_score

__all__ = [
    "accuracy_ratio",
    "binomial_test_failures",
    "brier_score",
    "gini_score",
    "herfindahl_index",
    "hosmer_lemeshow_p_value",
    "information_value",
    "ks_score",
    "lift_score",
    "population_stability_index",
    "roc_auc_score",
    "variance_inflation_factors",
]
