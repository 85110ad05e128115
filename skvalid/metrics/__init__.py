"""Plain functions of arrays, in scikit-learn's style.

They give the same values as the checks. Those that take outcomes raise an error for missing values.
If a measure is undefined, for example because there is only one class, they return NaN with an
``UndefinedMetricWarning``.
"""

from skvalid.metrics.calibration import (
    binomial_test_failures,
    brier_score,
    calibration_slope_error,
    hosmer_lemeshow_p_value,
    jeffreys_p_value,
    mann_whitney_p_value,
    observed_to_expected,
    spiegelhalter_p_value,
)
from skvalid.metrics.classification import (
    accuracy_score,
    chi_square_classes_p_value,
    f1_score,
    log_loss,
    precision_score,
    recall_score,
)
from skvalid.metrics.counts import (
    binomial_critical_count,
    binomial_test,
    grade_ordering_test,
    hosmer_lemeshow_test,
    jeffreys_test,
    normal_test,
    z_score_test,
)
from skvalid.metrics.distributions import (
    herfindahl_index,
    information_value,
    population_stability_index,
    variance_inflation_factors,
)
from skvalid.metrics.fairness import adverse_impact_ratio
from skvalid.metrics.grades import cier_score, grade_ks_score, grade_ordering_p_value
from skvalid.metrics.losses import loss_capture_ratio, loss_shortfall
from skvalid.metrics.multiclass import (
    calibration_by_class,
    multiclass_auc_score,
    multiclass_brier_score,
    multiclass_log_loss,
)
from skvalid.metrics.ranking import (
    accuracy_ratio,
    average_precision_score,
    bootstrap_gini_score,
    divergence_score,
    gini_score,
    ks_score,
    lift_score,
    roc_auc_score,
)
from skvalid.metrics.regression import (
    average_bias,
    deviance,
    generalized_auc_score,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_absolute_scaled_error,
    mean_error,
    mean_error_p_value,
    r2_score,
    relative_bias,
    root_mean_squared_error,
    weighted_absolute_percentage_error,
    weighted_mean_absolute_percentage_error,
)

__all__ = [
    "accuracy_ratio",
    "accuracy_score",
    "adverse_impact_ratio",
    "average_bias",
    "average_precision_score",
    "binomial_critical_count",
    "binomial_test",
    "binomial_test_failures",
    "bootstrap_gini_score",
    "brier_score",
    "calibration_by_class",
    "calibration_slope_error",
    "chi_square_classes_p_value",
    "cier_score",
    "deviance",
    "divergence_score",
    "f1_score",
    "generalized_auc_score",
    "gini_score",
    "grade_ks_score",
    "grade_ordering_p_value",
    "grade_ordering_test",
    "herfindahl_index",
    "hosmer_lemeshow_p_value",
    "hosmer_lemeshow_test",
    "information_value",
    "jeffreys_p_value",
    "jeffreys_test",
    "ks_score",
    "lift_score",
    "log_loss",
    "loss_capture_ratio",
    "loss_shortfall",
    "mann_whitney_p_value",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_absolute_scaled_error",
    "mean_error",
    "mean_error_p_value",
    "multiclass_auc_score",
    "multiclass_brier_score",
    "multiclass_log_loss",
    "normal_test",
    "observed_to_expected",
    "population_stability_index",
    "precision_score",
    "r2_score",
    "recall_score",
    "relative_bias",
    "roc_auc_score",
    "root_mean_squared_error",
    "spiegelhalter_p_value",
    "variance_inflation_factors",
    "weighted_absolute_percentage_error",
    "weighted_mean_absolute_percentage_error",
    "z_score_test",
]
