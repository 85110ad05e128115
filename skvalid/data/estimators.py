"""Get predictions from a model, and fit one that is not fitted yet."""

from collections.abc import Hashable
from typing import Any, Literal, TypeAlias

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from skvalid.caching import without_autologging
from skvalid.data.adapters import (
    METHODS,
    adapted,
    margin_objective,
    n_classes,
    name_of,
    named_inputs,
    original,
    require_scale_of,
)
from skvalid.data.limits import as_columns
from skvalid.data.models.adapter import ModelError, spelt_as_in
from skvalid.data.models.boosters import is_unfitted_catboost, unfitted_copy
from skvalid.data.outputs import ROUNDING, Output
from skvalid.data.roles import Attached, Roles, describe
from skvalid.data.source import Source
from skvalid.exceptions import InputError, NotApplicable

# "score" ranks rows, "probability" must lie in [0, 1], and "predict" is the model's own answer.
Response: TypeAlias = Literal["score", "probability", "predict"]


def needs_fitting(estimator: Any) -> bool:
    """Tell whether this is a scikit-learn estimator that has not been fitted."""
    estimator = adapted(_unwrapped(estimator))
    if is_unfitted_catboost(estimator):
        return True
    if isinstance(estimator, FrozenEstimator) or not can_be_refitted(estimator):
        return False
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return True
    return False


def can_be_refitted(estimator: Any) -> bool:
    """Tell whether scikit-learn can clone a model and fit the clone."""
    return all(hasattr(estimator, name) for name in ("fit", "get_params", "__sklearn_tags__"))


def _unwrapped(estimator: Any) -> Any:
    """Look inside a wrapper that predicts without a fit of its own, as scikit-learn allows."""
    wraps = isinstance(estimator, FixedThresholdClassifier) and not hasattr(estimator, "estimator_")
    return estimator.estimator if wraps else estimator


def respond(
    estimator: Any,
    X: Any,
    y: Any,
    response: Response,
    pos_label: Hashable,
    *,
    every_class: bool,
    outputs: dict[str, Output],
) -> Any:
    """Ask a model for one value per row. A score is higher for the positive class.

    With ``every_class``, a model of more than two classes gives a frame of their probabilities.
    ``outputs`` keeps what each method returned for this very model and ``X``.
    """
    model = adapted(estimator)
    require_scale_of(model, getattr(y, "name", None), lambda: y)
    if (method := _method(model, response)) not in outputs:
        outputs[method] = Output.of(model, method, X)
    output = outputs[method]
    _require_response(model, response)
    output.require_classes_of(y)
    if every_class and len(output.classes) > 2:
        return class_probabilities(model, output)
    wants_labels = response == "predict" and output.holds_labels
    return output.labels() if wants_labels else output.score(pos_label, response != "predict")


def class_probabilities(model: Any, output: Output) -> pd.DataFrame:
    """Give a column for each class. A row that lacks one probability lacks them all."""
    if output.method == "decision_function" or np.shape(output.values)[1:] in ((), (1,)):
        raise NotApplicable(f"It needs probabilities, and {name_of(model)} has no predict_proba.")
    _require_response(model, "probability")
    chances = np.array(output.values, dtype=float)
    totals = chances.sum(axis=1)
    if (np.abs(totals - 1) > ROUNDING).any():
        raise NotApplicable("It needs probabilities that add up to 1 over the classes of each row.")
    chances[np.isnan(totals)] = np.nan
    return pd.DataFrame(chances, columns=pd.Index(output.classes))


def _method(estimator: Any, response: Response) -> str:
    methods = ["predict_proba", "decision_function"] if response != "predict" else []
    found = [name for name in METHODS if hasattr(estimator, name)]
    method = next((name for name in [*methods, "predict"] if name in found), None)
    if method is None:
        error = InputError if found else ModelError
        raise error(f"The estimator, a {name_of(estimator)}, has no method to predict with.")
    return method


def _require_response(estimator: Any, response: Response) -> None:
    if response != "probability":
        return
    if n_classes(estimator) and not hasattr(estimator, "predict_proba"):
        raise InputError(
            f"Calibration needs probabilities, and {name_of(estimator)} has no predict_proba. "
            "Wrap it in sklearn.calibration.CalibratedClassifierCV."
        )
    if objective := margin_objective(estimator):
        raise InputError(
            f"Calibration needs probabilities, and a booster with the objective {objective!r} "
            "gives scores. Pass a function that turns them into probabilities."
        )


def input_columns(source: Source, roles: Roles) -> list[Hashable] | None:
    """List the columns that the estimator takes, or return ``None`` for the whole frame."""
    model, known = roles.estimator, named_inputs(roles.estimator)
    named = any(isinstance(column, str) for column in source.columns)
    given = [] if roles.estimator_features is None else as_columns(roles.estimator_features)
    # An array has no names to pick by, so it goes to the model whole.
    if given and (named or not isinstance(given[0], str)):
        # A clone is handed its model's own names, which LightGBM may have respelt.
        if not all(name in source.columns for name in given):
            given = spelt_as_in(source.columns, given, model)
        inputs = _in_order(given, spelt_as_in(given, known or (), model))
    elif known is not None and named:
        inputs = spelt_as_in(source.columns, known, model)
    elif roles.columns.isdisjoint(source.columns):
        return None
    else:
        taken = ", ".join(repr(name) for name in source.columns if name in roles.columns)
        raise InputError(
            f"The estimator does not name its inputs, and the frame also holds {taken}. "
            "List the model's input columns in estimator_features=."
        )
    for column in inputs:
        source.require(column, "an input of the estimator")
    target = roles.target.origin if isinstance(roles.target, Attached) else roles.target
    if roles.target is not None:
        require_scale_of(model, target, lambda: source.whole.values(roles.target))
    if target in inputs:
        raise InputError(
            f"The target, {describe(target)}, is among the estimator's inputs, so the model "
            "sees the answer. Fit it without that column."
        )
    return inputs


def _in_order(given: list[Hashable], known: list[Hashable]) -> list[Hashable]:
    """Put the listed columns in the model's order, since some models read them by position."""
    if set(given) == set(known):
        return known
    if len(given) == len(known):
        for name, own in zip(given, known, strict=True):
            if name != own and name in known:
                raise InputError(
                    f"estimator_features has {name!r} where the model has {own!r}. "
                    f"List the columns in the model's order: {', '.join(map(repr, known))}."
                )
    return given


def _model_input(whole: Source, model: Any, inputs: list[Hashable] | None) -> Any:
    """Give the model its columns, under its own names where others stand in for them."""
    X = whole.native(inputs)
    if inputs is None or not any(isinstance(name, str) for name in inputs):
        return X
    known = spelt_as_in(inputs, named_inputs(model) or (), model)
    if len(known) != len(inputs) or known == inputs:
        return X
    names: dict[Any, Any] = dict(zip(inputs, known, strict=True))
    return nw.from_native(X, eager_only=True).rename(names).to_native()


def output_of(source: Source, roles: Roles, response: Response) -> tuple[Hashable, Output]:
    """Call the model once for the whole table, and give a key to that call with its output."""
    whole, listed = source.whole, roles.estimator_features
    # Each check of each segment asks, and looking into a pipeline takes a while.
    asked = None if listed is None else tuple(as_columns(listed))
    key = output_of, _identity(whole, roles.estimator), response, asked, roles.columns, roles.target
    return whole.remember(key, lambda: _output_of(whole, roles, response))


def _output_of(whole: Source, roles: Roles, response: Response) -> tuple[Hashable, Output]:
    if needs_fitting(model := roles.estimator):
        raise NotFittedError(
            f"The estimator, a {name_of(model)}, is not fitted. "
            "Fit it first, or give a reference to fit it on."
        )
    inputs, method = input_columns(whole, roles), _method(model, response)
    call = (_identity(whole, model), tuple(inputs or ()), method)
    return call, whole.remember(
        (Output, call), lambda: Output.of(model, method, _model_input(whole, model, inputs))
    )


def predicts_many_classes(source: Source, roles: Roles) -> bool:
    """Tell whether the model chooses among more than two classes."""
    model = roles.estimator
    if n_classes(model) or can_be_refitted(model):
        return n_classes(model) > 2
    return len(output_of(source, roles, "score")[1].classes) > 2


def predicted_column(source: Source, roles: Roles, response: Response) -> Attached:
    """Predict once for the whole table, and name the column that holds the result."""
    call, output = output_of(source, roles, response)
    whole = source.whole
    if response == "probability":
        whole.remember((response, call), lambda: _require_response(roles.estimator, response))
    wants_labels = response == "predict" and output.holds_labels
    # An amount is never turned, nor is a score whose direction the user has given.
    turns = response != "predict" and not roles.higher_is_safer and roles.pos_label in (0, -1)

    def read() -> Any:
        output.require_classes_of(whole.values(roles.target) if whole.has(roles.target) else None)
        return output.labels() if wants_labels else output.score(roles.pos_label, turns)

    name = Attached(
        "the estimator's output", (call, "labels" if wants_labels else (roles.pos_label, turns))
    )
    source.attach(name, read)
    return name


def fit_on(whole: Source, roles: Roles) -> Any:
    """Fit a clone of the estimator on a table's rows that have a target, once."""
    estimator = roles.estimator
    if roles.target is None:
        raise InputError("The estimator is not fitted, and fitting it needs target= or y.")
    inputs = input_columns(whole, roles)

    def fit() -> Any:
        X, y = whole.native(inputs), whole.values(roles.target)
        usable, extra = np.asarray(y.notna()), {}
        if roles.weight is not None and (parameter := weight_parameter(estimator)):
            weights = whole.values(roles.weight).to_numpy(dtype=float, na_value=np.nan)
            usable = usable & ~np.isnan(weights)
            extra[parameter] = weights[usable]
        if not usable.all():
            X = _safe_indexing(X, np.flatnonzero(usable))
        with without_autologging():
            return unfitted_copy(estimator).fit(X, np.array(y[usable].tolist()), **extra)

    key = (
        fit_on,
        _identity(whole, estimator),
        tuple(inputs or ()),
        roles.target,
        roles.weight,
    )
    return whole.remember(key, fit)


def weight_parameter(estimator: Any) -> str | None:
    """Name the parameter of ``fit`` through which weights reach the model, if there is one."""
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if get_config()["enable_metadata_routing"]:
        routed = get_routing_for_object(estimator).consumes("fit", ["sample_weight"])
        return "sample_weight" if routed else None
    if isinstance(estimator, Pipeline):
        step, model = estimator.steps[-1]
        inner = weight_parameter(model)
        return inner and f"{step}__{inner}"
    # Without routing, only these wrappers hand on what they are given. The others refuse it.
    if hasattr(estimator, "named_estimators"):
        members = [
            *estimator.named_estimators.values(),
            getattr(estimator, "final_estimator", None),
        ]
        names = {weight_parameter(model) for model in members if model not in (None, "drop")}
        return "sample_weight" if names == {"sample_weight"} else None
    if hasattr(estimator, "regressor"):
        inside = estimator.regressor
        return "sample_weight" if inside is None else weight_parameter(inside)
    hands_on = hasattr(estimator, "refit") or type(estimator).__name__ == "RFE"
    return weight_parameter(estimator.estimator) if hands_on else None


def description_of(whole: Source, estimator: Any) -> str:
    """Describe a model in one line. A pipeline's ``repr`` takes longer than most checks do."""
    model = original(estimator)
    # The default repr holds an address.
    if not isinstance(model, BaseEstimator):
        return name_of(model)
    return whole.remember((repr, _identity(whole, model)), lambda: " ".join(repr(model).split()))


def _identity(source: Source, estimator: Any) -> int:
    estimator = original(estimator)
    # The source holds on to the estimator, so that no other object can take over its id.
    source.remember((_identity, id(estimator)), lambda: estimator)
    return id(estimator)
