"""Give other libraries' models, and plain functions, the methods of a scikit-learn model.

A model is recognised by the module of its class, so none of these libraries is imported for it.
"""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from skvalid.caching import cached_property
from skvalid.data.limits import as_columns
from skvalid.data.models.adapter import (
    Adapter,
    by_name,
    holds_lightgbm,
    is_from,
    thawed,
    unless_numbered,
    wrapped_model,
)
from skvalid.data.models.boosters import (
    CLASS_OBJECTIVES,
    CatBoostClassifier,
    CatBoostModel,
    LightGbmBooster,
    XgboostBooster,
    objective_of,
)
from skvalid.data.models.statsmodels_results import (
    FormulaResults,
    StatsmodelsResults,
    require_one_equation,
)
from skvalid.exceptions import InputError

METHODS = ("predict", "predict_proba", "decision_function")
_KNOWN_FLAVORS = {"sklearn", "lightgbm", "xgboost", "catboost", "statsmodels"}


class _Function(Adapter):
    @property
    def inner(self) -> Any:
        name, owner = (getattr(self.model, part, None) for part in ("__name__", "__self__"))
        # LightGBM takes columns by position, so its methods need their owner's order.
        is_method = name == "predict_proba" or (name == "predict" and holds_lightgbm(owner))
        return adapted(owner) if is_method else None

    @property
    def predicts_class_one(self) -> bool:
        return isinstance(self.inner, LightGbmBooster) and self.inner.predicts_class_one

    @property
    def feature_names_in_(self) -> Any:
        return named_inputs(self.inner)

    def predict(self, X: Any) -> Any:
        X = in_its_order(self.inner, X)
        # A function may assign to its input, which must not reach the user's data or other models.
        return self.model(X.copy() if isinstance(X, pd.DataFrame | np.ndarray) else X)


class _Pyfunc(Adapter):
    """An MLflow model. One from a library that we know is asked as that library's model would be.

    Its own ``predict`` gives labels for probabilities, and knows none of the library's traps.
    """

    @cached_property
    def inner(self) -> Any:
        if _KNOWN_FLAVORS.isdisjoint(self.model.metadata.flavors):
            return None
        return adapted(self.model.get_raw_model())

    @property
    def feature_names_in_(self) -> Any:
        schema = self.model.metadata.get_input_schema()
        names = getattr(self.inner, "feature_names_in_", None)
        if names is None and schema is not None and schema.has_input_names():
            return schema.input_names()
        return None if names is None else list(names)

    @property
    def predicts_class_one(self) -> bool:
        return isinstance(self.inner, Adapter) and self.inner.predicts_class_one

    def predict(self, X: Any) -> Any:
        return (self.model if self.inner is None else self.inner).predict(self._table(X))

    def __getattr__(self, name: str) -> Any:
        if name not in (*METHODS, "classes_") or self.inner is None:
            raise AttributeError(name)
        found = getattr(self.inner, name)
        return (lambda X: found(self._table(X))) if callable(found) else found


def adapted(estimator: Any) -> Any:
    """Wrap a model that lacks scikit-learn's methods. Any other comes back as it is."""
    model = thawed(estimator)
    if model is None or isinstance(model, Adapter):
        return model
    if is_from(model, "lightgbm", "Booster"):
        return LightGbmBooster(estimator)
    if is_from(model, "xgboost", "Booster"):
        return XgboostBooster(estimator)
    if is_from(model, "catboost", "CatBoost") and model.is_fitted():
        classifies = hasattr(model, "predict_proba") or objective_of(model) in CLASS_OBJECTIVES
        return CatBoostClassifier(estimator) if classifies else CatBoostModel(estimator)
    if is_from(model, "statsmodels", "Model"):
        raise InputError("This statsmodels model is not fitted. Pass the results of its fit().")
    if is_from(model, "statsmodels", "ResultsWrapper") or is_from(model, "statsmodels", "Results"):
        require_one_equation(model)
        has_formula = getattr(model.model, "formula", None) is not None
        return FormulaResults(estimator) if has_formula else StatsmodelsResults(estimator)
    if is_from(model, "mlflow", "PyFuncModel"):
        return _Pyfunc(estimator)
    if callable(model) and not any(hasattr(model, name) for name in METHODS):
        return _Function(estimator)
    return estimator


def original(estimator: Any) -> Any:
    """Give the model as the user passed it."""
    return estimator.original if isinstance(estimator, Adapter) else estimator


def n_classes(estimator: Any) -> int:
    """Count a fitted classifier's classes. CatBoost's regressors have an empty list of them."""
    return len(getattr(estimator, "classes_", ()))


def scikit_learn_model(estimator: Any) -> Any:
    """Give the model whose tags say what it does, also from inside a pyfunc, or ``None``."""
    model = original(estimator.inner if isinstance(estimator, _Pyfunc) else estimator)
    return model if hasattr(model, "__sklearn_tags__") else None


def name_of(estimator: Any) -> str:
    """Name a model's class, or a function."""
    model = original(estimator)
    return str(getattr(model, "__name__", type(model).__name__))


def margin_objective(estimator: Any) -> str | None:
    """Name a booster's objective, if its output is not a probability even where it looks so."""
    if isinstance(estimator, CatBoostClassifier):
        return None
    if isinstance(estimator, Adapter) and estimator.inner is not None:
        return margin_objective(estimator.inner)
    model = thawed(original(estimator))
    if not hasattr(model, "calibrated_classifiers_") and (last := wrapped_model(model)) is not None:
        return margin_objective(adapted(last))
    # Least squares on 0 and 1 estimates a probability. But a custom objective leaves XGBoost's
    # default name in its booster, so only the scikit-learn class can vouch for that name.
    if is_from(model, "xgboost", "XGBModel") and model.objective == "reg:squarederror":
        return None
    if is_from(model, "lightgbm", "LGBMModel"):
        model = model.booster_
    elif is_from(model, "xgboost", "XGBModel"):
        model = model.get_booster()
    objective = objective_of(model)
    return None if objective in CLASS_OBJECTIVES | {"regression", "RMSE"} else objective


def fits_its_target(estimator: Any) -> bool:
    """Tell whether one column of output is known to rise with the target. A function's is not."""
    if isinstance(estimator, _Function | _Pyfunc):
        return estimator.inner is not None and fits_its_target(estimator.inner)
    return isinstance(thawed(estimator), Adapter) or regresses(estimator)


def regresses(estimator: Any) -> bool:
    """Tell whether a model calls itself a regressor."""
    model = scikit_learn_model(estimator)
    return model is not None and is_regressor(model)


def in_its_order(model: Any, X: Any) -> Any:
    """Put named columns in the order of a model that holds LightGBM, which reads by position."""
    if isinstance(model, Adapter) or (names := named_inputs(model)) is None:
        return X
    if (isinstance(X, pd.DataFrame) and list(X.columns) == names) or not holds_lightgbm(model):
        return X
    return by_name(X, unless_numbered(names, "Column_"), model)


def require_scale_of(estimator: Any, target: Hashable, values: Callable[[], Any]) -> None:
    """Refuse a formula that predicts a function of the target, such as its logarithm."""
    model = estimator.inner if isinstance(estimator, _Pyfunc) else estimator
    if isinstance(model, FormulaResults):
        model.require_scale_of(target, values)


def named_inputs(estimator: Any) -> list[Hashable] | None:
    """List the columns that a model was fitted on, if it knows them."""
    model = adapted(estimator)
    names = getattr(model, "feature_names_in_", None)
    if names is None and (first := wrapped_model(model, 0)) is not None:
        return named_inputs(first)
    return None if names is None else as_columns(names)
