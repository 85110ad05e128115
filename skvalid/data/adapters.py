"""Give other libraries' models, and plain functions, the methods of a scikit-learn model.

A model is recognised by the module of its class, so none of these libraries is imported for it.
"""

import contextlib
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from skvalid.caching import cached_property
from skvalid.data.models.adapter import Adapter, is_from, thawed
from skvalid.data.models.boosters import (
    CLASS_OBJECTIVES,
    CatBoostClassifier,
    CatBoostModel,
    LightGbmBooster,
    XgboostBooster,
    objective_of,
)
from skvalid.data.models.statsmodels_results import FormulaResults, StatsmodelsResults
from skvalid.exceptions import InputError

METHODS = ("predict", "predict_proba", "decision_function")


class _Function(Adapter):
    @property
    def inner(self) -> Any:
        name, owner = (getattr(self.model, part, None) for part in ("__name__", "__self__"))
        # LightGBM takes columns by position, so its methods need their owner's order.
        is_method = name == "predict_proba" or (name == "predict" and is_from(owner, "lightgbm"))
        return adapted(owner) if is_method else None

    @property
    def predicts_class_one(self) -> bool:
        return isinstance(self.inner, LightGbmBooster) and self.inner.predicts_class_one

    @property
    def feature_names_in_(self) -> Any:
        return getattr(self.inner, "feature_names_in_", None)

    def predict(self, X: Any) -> Any:
        # A function may assign to its input, which must not reach the user's data or other models.
        return self.model(X.copy() if isinstance(X, pd.DataFrame | np.ndarray) else X)


class _Pyfunc(Adapter):
    @cached_property
    def inner(self) -> Any:
        # A model that was written as Python code has no other model inside.
        with contextlib.suppress(NotImplementedError):
            return adapted(self.model.get_raw_model())
        return None

    @property
    def feature_names_in_(self) -> Any:
        schema = self.model.metadata.get_input_schema()
        if schema is not None and schema.has_input_names():
            return schema.input_names()
        names = getattr(self.inner, "feature_names_in_", None)
        return None if names is None else list(names)

    @property
    def predicts_class_one(self) -> bool:
        return isinstance(self.inner, Adapter) and self.inner.predicts_class_one

    def predict(self, X: Any) -> Any:
        return self.model.predict(self._table(X))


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
    if isinstance(model, Pipeline):
        return margin_objective(adapted(model[-1]))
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
