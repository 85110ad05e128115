"""Read the coefficients of a logistic or linear model, and the terms that they multiply."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn.pipeline import Pipeline

from skvalid.data import estimators
from skvalid.data import requests as ask
from skvalid.data.adapters import adapted, name_of, named_inputs, original
from skvalid.data.frames import Frame
from skvalid.data.models.adapter import is_from, thawed
from skvalid.data.models.statsmodels_results import level_of
from skvalid.data.roles import describe
from skvalid.data.sample import Sample
from skvalid.exceptions import InputError
from skvalid.stats.arrays import Floats
from skvalid.stats.refit import Link

_INTERCEPTS = ("intercept", "const", "(intercept)")
_STATSMODELS_LINKS: dict[str, Link] = {
    **dict.fromkeys(("Logit", "Binomial Logit"), "logit"),
    **dict.fromkeys(("OLS", "WLS", "Gaussian Identity"), "identity"),
}


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A model whose prediction is a function of a weighted sum of terms.

    Parameters
    ----------
    names, coefficients
        Of each term. Without ``transform``, the terms are columns.
    intercept : float or None
        ``None`` for a model without one, and NaN if it is not known.
    link : {"logit", "identity"}, optional
        If the model says.
    penalised : bool
        Whether a penalty has shrunk the coefficients.
    classes : tuple
        The two labels, with that whose log-odds are modelled last.
    inputs : list, optional
        The columns that ``transform`` takes, or ``None`` for the whole table.
    transform : callable, optional
        Turns those columns into the terms.
    """

    names: list[Hashable]
    coefficients: Floats
    intercept: float | None
    link: Link | None = None
    penalised: bool = False
    classes: tuple[Hashable, ...] = ()
    inputs: list[Hashable] | None = None
    transform: Callable[[Any], Any] | None = None

    def columns(self, sample: Sample) -> list[Hashable]:
        """List the columns that the terms come from, refusing absent ones."""
        if self.transform is not None:
            return list(sample.source.columns if self.inputs is None else self.inputs)
        # A config turns every key into text.
        by_text = {str(column): column for column in sample.source.columns}
        columns = [by_text.get(str(name), name) for name in self.names]
        for column in columns:
            sample.source.require(column, "a coefficient")
        return columns

    def terms(self, sample: Sample) -> Floats:
        """Fetch each row's terms, with NaN where a value is missing."""
        if self.transform is not None:
            values = self.transform(sample.source.native(self.inputs))
            dense = values.toarray() if hasattr(values, "toarray") else values
            return np.asarray(dense, dtype=np.float64)
        columns = self.columns(sample)
        for column in columns:
            if sample.source.kind(column) in ("category", "date"):
                raise InputError(
                    f"A coefficient multiplies a number, but {describe(column)} holds none. Give "
                    "its weights of evidence or its dummies as columns, or pass the whole Pipeline."
                )
        return np.column_stack(sample.rows(*map(ask.Number, columns)))

    def of_class(self, positive: Hashable) -> "LinearModel":
        """Turn the signs if the model gives the log-odds of the other class."""
        if self.link != "logit" or not self.classes or positive != self.classes[0]:
            return self
        intercept = None if self.intercept is None else -self.intercept
        return replace(self, coefficients=0.0 - self.coefficients, intercept=intercept)


def of_mapping(given: "Mapping[Any, Any] | pd.Series[Any]") -> LinearModel:
    """Read a coefficient for each column, and an intercept under one of its usual names."""
    values = dict(given.items())
    for name, value in values.items():
        if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
            raise InputError(f"The coefficient of {name!r} must be a finite number, not {value!r}.")
    constants = [values.pop(name) for name in list(values) if str(name).lower() in _INTERCEPTS]
    if len(constants) > 1 or not values:
        raise InputError("coefficients needs at least one column, and at most one 'intercept'.")
    intercept = float(constants[0]) if constants else math.nan
    return LinearModel(list(values), np.array(list(values.values()), dtype=float), intercept)


def link_of(model: Any) -> Link | None:
    """Give the link of a logistic or a least-squares model. Any other model has none."""
    model = _last_step(model)
    if type(model).__module__.startswith("statsmodels."):
        inner = getattr(model, "model", None)
        family = getattr(inner, "family", None)
        parts = (inner,) if family is None else (family, family.link)
        return _STATSMODELS_LINKS.get(" ".join(type(part).__name__ for part in parts))
    loss = getattr(model, "loss", None) if _is_sgd(model) else None
    if isinstance(model, sklearn.linear_model.LogisticRegression) or loss == "log_loss":
        return "logit"
    linear = isinstance(model, (sklearn.linear_model.LinearRegression, *_penalised_kinds()))
    return "identity" if linear or loss == "squared_error" else None


def of_model(model: Any, sample: Sample) -> LinearModel:
    """Read a fitted model for which ``link_of`` gives a link."""
    model, last, link = _thawed(model), _last_step(model), link_of(model)
    if estimators.needs_fitting(model):
        raise InputError(f"The {name_of(model)} is not fitted, so it has no coefficients.")
    # The suite's list of inputs may be that of another model.
    listed = None if named_inputs(model) else sample.roles.estimator_features
    roles = replace(sample.roles, prediction=None, estimator=model, estimator_features=listed)
    if _thawed(sample.roles.estimator) is model:
        roles = sample.roles
    inputs = estimators.input_columns(sample.source, roles)
    columns = list(sample.source.columns if inputs is None else inputs)
    if hasattr(last, "coef_"):
        found = _of_scikit_learn(model, last, columns)
    else:
        found = _of_statsmodels(model, columns)
    if len(found.names) != len(found.coefficients):
        raise InputError(
            f"The {name_of(model)} has {len(found.coefficients):,} coefficients for "
            f"{len(found.names):,} columns. It must have one for each, and so two classes at most."
        )
    return replace(found, link=link, inputs=inputs)


def _of_scikit_learn(model: Any, last: Any, columns: list[Hashable]) -> LinearModel:
    found = LinearModel(
        columns,
        np.ravel(last.coef_).astype(float),
        float(np.ravel(last.intercept_)[0]) if last.fit_intercept else None,
        penalised=_is_penalised(last),
        classes=tuple(np.asarray(getattr(last, "classes_", ())).tolist()),
    )
    if model is last or len(model) == 1:
        return found
    return replace(found, names=_term_names(model, columns), transform=model[:-1].transform)


def _term_names(pipeline: Any, columns: list[Hashable]) -> list[Hashable]:
    if (names := named_inputs(pipeline[-1])) is not None:
        return names
    try:
        return list(pipeline[:-1].get_feature_names_out(list(map(str, columns))))
    except AttributeError:
        return [f"term {place + 1}" for place in range(pipeline[-1].n_features_in_)]


def _penalised_kinds() -> tuple[type, ...]:
    # scikit-learn loads this module when it is first used, which most reports never do.
    kinds = sklearn.linear_model
    return (
        *(kinds.Ridge, kinds.RidgeCV, kinds.ElasticNet, kinds.ElasticNetCV, kinds.LassoCV),
        *(kinds.Lars, kinds.BayesianRidge, kinds.ARDRegression),
    )


def _is_penalised(model: Any) -> bool:
    if _is_sgd(model):
        return model.penalty is not None
    if isinstance(model, sklearn.linear_model.LogisticRegressionCV):
        return True
    if isinstance(model, sklearn.linear_model.LogisticRegression):
        # From scikit-learn 1.10 on, alpha takes the place of 1 / C, which then holds text.
        given = vars(model)
        strength = 1 / given["C"] if isinstance(given.get("C"), Real) else given["alpha"]
        return given.get("penalty", "l2") is not None and bool(strength)
    return isinstance(model, _penalised_kinds())


def _of_statsmodels(result: Any, columns: list[Hashable]) -> LinearModel:
    model = result.model
    if any(getattr(model, name, None) is not None for name in ("offset", "exposure")):
        raise InputError("The statsmodels model has an offset, which the refit would lack.")
    names, values = list(model.exog_names), np.asarray(result.params, dtype=float)
    own = np.array([str(name).lower() not in _INTERCEPTS for name in names])
    # Of a target of text or booleans, a binomial GLM models the first level.
    levels = [] if isinstance(model.endog_names, str) else model.endog_names
    labels = [str(name).rpartition("[")[2].removesuffix("]") for name in levels][::-1]
    found = LinearModel(
        columns,
        values[own],
        None if own.all() else float(values[~own][0]),
        penalised=any(word in type(result).__name__ for word in ("Regularized", "L1")),
        classes=tuple(map(level_of, labels)) or (0, 1),
    )
    if getattr(model, "formula", None) is None:
        return found

    def transform(X: Any) -> Floats:
        frame = Frame(X)
        table = pd.DataFrame({name: frame.series(name).array for name in frame.columns})
        table = table.astype(dict.fromkeys(table.select_dtypes("category"), object))
        # statsmodels has no public way to build a formula's terms for new rows.
        return np.asarray(result._transform_predict_exog(table)[0])[:, own]

    return replace(found, names=np.array(names)[own].tolist(), transform=transform)


def _is_sgd(model: Any) -> bool:
    return isinstance(model, sklearn.linear_model.SGDClassifier | sklearn.linear_model.SGDRegressor)


def _thawed(model: Any) -> Any:
    """Take a model out of a pyfunc, a search or a ``FrozenEstimator``."""
    if is_from(thawed(original(model)), "mlflow") and adapted(model).inner is not None:
        model = adapted(model).inner
    model = thawed(original(model))
    return getattr(model, "best_estimator_", model)


def _last_step(model: Any) -> Any:
    model = _thawed(model)
    return model[-1] if isinstance(model, Pipeline) else model
