"""What every adapter shares."""

import sys
from collections.abc import Hashable
from typing import Any

import narwhals as nw
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline

from skvalid.data.frames import Frame
from skvalid.exceptions import InputError


class ModelError(InputError):
    """A model gives no usable predictions. It stops a suite, since no check of it could run."""


class Adapter:
    """A fitted model behind ``predict``. A subclass knows one library.

    Attributes
    ----------
    original : object
        What the user passed.
    model : object
        The same, out of its ``FrozenEstimator``.
    """

    def __init__(self, original: Any) -> None:
        self.original, self.model = original, thawed(original)

    @property
    def feature_names_in_(self) -> list[Hashable] | None:
        """The model's input columns, if it knows them."""
        return None

    @property
    def inner(self) -> Any:
        """The model that this one hands its rows to, if that is known."""
        return None

    @property
    def predicts_class_one(self) -> bool:
        """Whether the output is known to be the probability of the label 1."""
        return False

    def predict(self, X: Any) -> Any:
        """Give a value, or a row of probabilities, for each row."""
        raise NotImplementedError

    def _table(self, X: Any) -> Any:
        return by_name(X, self.feature_names_in_, self)


def by_name(X: Any, inputs: Any, model: Any) -> Any:
    """Give named columns as a pandas frame in the model's order, and an array as it is."""
    frame = Frame(X)
    if not any(isinstance(column, str) for column in frame.columns):
        return X
    names = spelt_as_in(frame.columns, inputs or frame.columns, model)
    if missing := [name for name in names if name not in frame.columns]:
        raise ModelError(f"The estimator needs the column {missing[0]!r}, and was not given it.")
    table = pd.DataFrame({name: frame.series(name).array for name in names})
    # Checks read polars' unordered categories as text, but a booster tells the two apart.
    kinds = nw.from_native(X).schema if nw.dependencies.is_polars_dataframe(X) else {}
    return table.astype({n: "category" for n in names if kinds.get(str(n)) == nw.Categorical})


def spelt_as_in(columns: list[Hashable], names: Any, estimator: Any) -> list[Hashable]:
    """Find a model's inputs among the columns, where LightGBM has turned spaces to underscores."""
    spellings: dict[Hashable, list[Hashable]] = {}
    for column in columns:
        if isinstance(column, str):
            spellings.setdefault(column.replace(" ", "_"), []).append(column)
    # Searching a pipeline for LightGBM is slow, so it is done only if the answer matters.
    is_plain = all(spellings.get(name, [name]) == [name] for name in names)
    if is_plain or not holds_lightgbm(estimator):
        return list(names)

    def spelt(name: Hashable) -> Hashable:
        if len(twins := spellings.get(name, [name])) > 1:
            raise InputError(
                f"LightGBM calls both {twins[0]!r} and {twins[1]!r} {name!r}. "
                "List the model's input columns in estimator_features=."
            )
        return twins[0]

    return [spelt(name) for name in names]


def holds_lightgbm(estimator: Any) -> bool:
    """Tell whether a model is LightGBM's, or has such a model anywhere among its parts."""
    if "lightgbm" not in sys.modules:
        return False
    if isinstance(estimator, Adapter):
        return holds_lightgbm(estimator.model if estimator.inner is None else estimator.inner)
    model = thawed(estimator)
    if is_from(model, "lightgbm") or not isinstance(model, BaseEstimator):
        return is_from(model, "lightgbm")
    try:
        parts = model.get_params().values()
    except AttributeError:
        # Such as the stand-in that RidgeClassifierCV hands to a scorer.
        parts = ()
    return any(map(holds_lightgbm, [*parts, wrapped_model(model)]))


def wrapped_model(estimator: Any, step: int = -1) -> Any:
    """Give the fitted model in a search or a calibrator, or one step of a pipeline, if any."""
    model = thawed(estimator)
    if isinstance(model, Pipeline):
        steps = [one for _, one in model.steps if one not in (None, "passthrough")]
        return steps[step] if steps else None
    if isinstance(model, FixedThresholdClassifier):
        return getattr(model, "estimator_", model.estimator)
    if calibrated := getattr(model, "calibrated_classifiers_", None):
        return calibrated[0].estimator
    return getattr(model, "best_estimator_", None)


def is_from(model: Any, library: str, name: str | None = None) -> bool:
    """Tell whether a model's class, or a base of it, is from a library and has a name."""
    return library in sys.modules and any(
        kind.__module__.partition(".")[0] == library and name in (None, kind.__name__)
        for kind in type(model).__mro__
    )


def thawed(estimator: Any) -> Any:
    """Take a model out of its ``FrozenEstimator``."""
    return estimator.estimator if isinstance(estimator, FrozenEstimator) else estimator


def unless_numbered(names: Any, prefix: str, start: int = 0) -> list[Hashable] | None:
    """Drop the names that a library makes up for the columns of an array."""
    made_up = [f"{prefix}{place}" for place in range(start, start + len(names))]
    return None if list(names) == made_up else list(names)
