"""LightGBM, XGBoost and CatBoost, and the inputs that they would silently misread."""

import importlib
import json
import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from skvalid.caching import cached_property
from skvalid.data.models.adapter import Adapter, ModelError, is_from, thawed, unless_numbered

_TWO_CLASS_OBJECTIVES = {
    *("binary", "cross_entropy", "xentropy"),
    *("binary:logistic", "reg:logistic"),
    *("Logloss", "CrossEntropy"),
}
CLASS_OBJECTIVES = _TWO_CLASS_OBJECTIVES | {
    *("multiclass", "softmax", "multiclassova", "multiclass_ova", "ova", "ovr"),
    *("multi:softprob", "multi:softmax", "binary:hinge"),
    *("MultiClass", "MultiClassOneVsAll"),
}


class _Booster(Adapter):
    @property
    def predicts_class_one(self) -> bool:
        return objective_of(self.model) in _TWO_CLASS_OBJECTIVES


class LightGbmBooster(_Booster):
    """LightGBM's own ``Booster``."""

    @property
    def feature_names_in_(self) -> list[Hashable] | None:
        return unless_numbered(self.model.feature_name(), "Column_")

    def predict(self, X: Any) -> Any:
        # LightGBM stops at the best iteration by itself, but takes columns by position.
        return self.model.predict(self._table(X))


class XgboostBooster(_Booster):
    """XGBoost's own ``Booster``."""

    @property
    def feature_names_in_(self) -> list[Hashable] | None:
        return unless_numbered(self.model.feature_names or [], "")

    def predict(self, X: Any) -> Any:
        table = self._table(X)
        _require_width(table, self.model.num_features())
        require_same_categories(self.model, table)
        matrix = importlib.import_module("xgboost").DMatrix(table, enable_categorical=True)
        # Past the best iteration too, unlike XGBClassifier: that is what a served booster does.
        return self.model.predict(matrix, validate_features=False)


class CatBoostModel(_Booster):
    """A CatBoost model that predicts numbers."""

    @property
    def feature_names_in_(self) -> list[Hashable] | None:
        return unless_numbered(self.model.feature_names_, "")

    def _table(self, X: Any) -> Any:
        table = super()._table(X)
        _require_width(table, len(self.model.feature_names_))
        return table

    def predict(self, X: Any) -> Any:
        # The class CatBoost gives margins by default, whatever its loss.
        if type(self.model).__name__ == "CatBoost" and self._on_log_scale:
            return self.model.predict(self._table(X), prediction_type="Exponent")
        return self.model.predict(self._table(X))

    @property
    def _on_log_scale(self) -> bool:
        return objective_of(self.model) in ("Poisson", "Tweedie")


class CatBoostClassifier(CatBoostModel):
    """A CatBoost model that predicts classes."""

    @cached_property
    def classes_(self) -> Any:
        # A model that was fitted on soft labels lists no classes.
        return self.model.classes_ if len(self.model.classes_) else np.array([0, 1])

    def predict(self, X: Any) -> Any:
        return np.ravel(self.model.predict(self._table(X), prediction_type="Class"))

    def predict_proba(self, X: Any) -> Any:
        return self.model.predict(self._table(X), prediction_type="Probability")


def unfitted_copy(model: Any) -> Any:
    """Clone a model. CatBoost copies its ``cat_features``, which scikit-learn takes for a fault."""
    return (
        type(model)(**model.get_params())
        if is_from(model, "catboost", "CatBoost")
        else clone(model)
    )


def is_unfitted_catboost(model: Any) -> bool:
    """Tell whether this is a CatBoost model without trees, which scikit-learn cannot tell."""
    return is_from(model, "catboost", "CatBoost") and not model.is_fitted()


def objective_of(model: Any) -> str | None:
    """Name the objective of a fitted booster. Any other model has none."""
    if is_from(model, "lightgbm", "Booster"):
        # The saved text has the objective under its main name, and has none for a custom one.
        found = re.search(r"^objective=(\S+)", model.model_to_string(num_iteration=1), re.M)
        return found[1] if found else "custom"
    if is_from(model, "xgboost", "Booster"):
        return str(_xgboost_settings(model)["objective"]["name"])
    if is_from(model, "catboost", "CatBoost"):
        return str(model.get_all_params().get("loss_function", "custom")).partition(":")[0]
    return None


def require_same_categories(estimator: Any, X: Any) -> None:
    """Refuse the columns whose categories XGBoost would read as other categories."""
    model = thawed(estimator)
    booster = model.get_booster() if is_from(model, "xgboost", "XGBModel") else model
    if not (is_from(booster, "xgboost", "Booster") and isinstance(X, pd.DataFrame)):
        return
    # From version 3.1, a model keeps the categories that it was fitted on.
    kept = hasattr(booster, "get_categories") and not booster.get_categories().empty()
    for (name, dtype), kind in zip(X.dtypes.items(), booster.feature_types or (), strict=False):
        categorical = isinstance(dtype, pd.CategoricalDtype)
        if kind == "c" and kept and not categorical:
            raise ModelError(
                f"XGBoost was fitted on {name!r} as a category, and would misread it as {dtype}. "
                "Convert it with astype('category')."
            )
        if kind != "c" and categorical:
            raise ModelError(
                f"XGBoost was fitted on {name!r} as numbers, and would misread it as a category. "
                "Convert it to numbers."
            )
        if categorical and not kept:
            raise ModelError(
                f"This XGBoost model does not know the categories of {name!r}, so their codes may "
                "differ from those it was fitted on. Fit it with XGBoost 3.1 or later, or pass a "
                "function that sets the categories and predicts."
            )


def _require_width(table: Any, fitted_on: int) -> None:
    # XGBoost takes absent columns for missing values, and CatBoost ignores further ones.
    if (found := np.shape(table)[1]) != fitted_on:
        raise ModelError(
            f"The estimator was fitted on {fitted_on:,} columns, and is given {found:,}. "
            "List its input columns in estimator_features=."
        )


def _xgboost_settings(booster: Any) -> Any:
    return json.loads(booster.save_config())["learner"]
