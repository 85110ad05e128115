"""What the metrics share: a sample made of their arrays, and the text of their parameters.

An entry in the docstring of a function, or else of its module, takes the place of one here.

y_true : array-like of shape (n,)
    The binary outcomes.
y_score : array-like of shape (n,)
    The scores, or the probabilities of the positive class.
y_proba : array-like of shape (n,)
    The probabilities of the positive class, from 0 to 1.
y_pred : array-like of shape (n,)
    The predicted values.
sample_weight : array-like of shape (n,), optional
    A non-negative weight for each row.
pos_label : hashable, optional
    The positive class, which is the default (bad) outcome. It is needed unless the labels are
    0/1, -1/1 or booleans.
higher_is_safer : bool, default False
    True if a higher score means a lower risk, as with scorecard points.
weight_kind : {"sampling", "frequency"}, optional
    Whether a weight corrects for sampling (the default) or counts identical rows.
grade : array-like of shape (n,)
    The rating grade of each row.
cutoff : float, optional
    A score that is equal to the cut-off, or riskier, predicts the positive class. For
    probabilities the default is 0.5.
n : int or array-like
    The number of rows in each grade.
pd : float or array-like
    The probability of default (PD) of each grade, from 0 to 1.
defaults : int or array-like
    The number of defaults in each grade.
asset_correlation : float, default 0
    The asset correlation of the one-factor model. With 0, defaults are independent.
average : {"binary", "micro", "macro", "weighted", "auto"}, default "binary"
    "binary" measures the positive class only. "micro" pools the counts of all classes. "macro"
    is the mean over the classes, and "weighted" weights that mean by class size. "auto" is
    "binary" for two classes and "macro" for more.
in_sample : bool, default False
    True if the model was fitted on this data. The test then has two fewer degrees of freedom.
n_bins : int, default 10
    The number of quantile bins. Tied values can make it smaller.
edges : sequence of float, optional
    Bin edges to use instead of the quantiles. A bin includes its right edge. The first and the
    last bin are unbounded.
grade_order : sequence, optional
    The grades, from the safest to the riskiest.
exposure : array-like of shape (n,)
    The non-negative amounts of which the LGD or CCF is a share.
"""

import functools
import inspect
import math
import re
import warnings
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, TypeVar

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from skvalid.data import Roles, Sample
from skvalid.data.engines.memory.source import MemorySource
from skvalid.data.frames import as_series
from skvalid.data.predictions import HARD_LABELS, holds_hard_labels
from skvalid.data.roles import ROLES, Attached
from skvalid.exceptions import InputError, Undefined

Function = TypeVar("Function", bound=Callable[..., Any])

_HEADING = "Parameters\n----------\n"
_ENTRY = re.compile(r"^((\w[\w, ]*) : .*(?:\n {4}.*)*)", re.M)
_ARRAYS = {"y_true": "target"}


def documented(function: Function) -> Function:
    """Add to a function's docstring the parameters that it does not describe itself."""
    opening, returns, rest = (inspect.getdoc(function) or "").partition("\nReturns\n")
    summary, _, own = opening.partition("\n" + _HEADING)
    texts = filter(None, (__doc__, function.__globals__["__doc__"], own))
    known = {
        n: entry for entry, names in _ENTRY.findall("\n".join(texts)) for n in names.split(", ")
    }
    entries = dict.fromkeys(
        known.get(name, name) for name in inspect.signature(function).parameters
    )
    function.__doc__ = "\n".join([summary, _HEADING + "\n".join(entries), returns + rest])
    return function


_ARRAYS |= dict.fromkeys(("y_score", "y_pred", "y_proba", "values"), "prediction")
_ARRAYS |= {"grade": "grade", "group": "group", "exposure": "exposure", "sample_weight": "weight"}
_SETTINGS = ROLES.keys() - _ARRAYS.values() - {"edges"}
Parameters = ParamSpec("Parameters")


def sample_of(
    arrays: Mapping[str, tuple[str, Any]], *, allow_missing: bool = False, **settings: Any
) -> Sample:
    """Open arrays as a sample. ``arrays`` maps each role to its argument's name and values.

    Missing values are refused, except in the prediction with ``allow_missing``.
    """
    given = {role: pair for role, pair in arrays.items() if pair[1] is not None}
    if next(iter(arrays)) not in given:
        raise InputError(f"{next(iter(arrays.values()))[0]} is None, but values are needed.")
    series = {Attached(name): as_series(values, name) for name, values in given.values()}
    source = MemorySource(np.empty((len(next(iter(series.values()))), 0)))
    for role, (name, values) in zip(given, series.items(), strict=True):
        source.attach(name, functools.partial(as_series, values, name))
        if not (allow_missing and role == "prediction") and source.has_missing(name):
            raise InputError(
                f"{name} contains NaN or missing values. Drop those rows, or use a check from "
                "skvalid.checks, which leaves them out and counts them."
            )
    settings.update(zip(given, series, strict=True))
    return Sample(source, Roles(**settings))


def scored(arguments: Mapping[str, Any], *, allow_missing: bool = False) -> Sample:
    """Open a sample from a metric's ``locals()``, whose names say which role each one has."""
    arrays = {role: (name, arguments[name]) for name, role in _ARRAYS.items() if name in arguments}
    settings = {name: arguments[name] for name in _SETTINGS if name in arguments}
    return sample_of(arrays, allow_missing=allow_missing, **{"weight_kind": "sampling"} | settings)


def ranked(arguments: Mapping[str, Any]) -> Sample:
    """Open outcomes and scores, with a warning if the scores are class labels."""
    warn_of_hard_labels(sample := scored(arguments), "understates", depth=1)
    return sample


def warn_of_hard_labels(sample: Sample, effect: str, depth: int = 0) -> None:
    """Warn a metric's caller, from ``depth`` calls within the metric, if scores are labels."""
    if holds_hard_labels(sample):
        message = f"The value {effect} the model: {HARD_LABELS}. Pass probabilities."
        warnings.warn(message, UserWarning, stacklevel=4 + depth)


def nan_if_undefined(metric: Callable[Parameters, float]) -> Callable[Parameters, float]:
    """Return NaN with scikit-learn's warning if the data is valid but the measure is undefined.

    The function's docstring also gets the text of the shared parameters.
    """

    @functools.wraps(documented(metric))
    def guarded(*args: Parameters.args, **kwargs: Parameters.kwargs) -> float:
        try:
            return float(metric(*args, **kwargs))
        except Undefined as reason:
            message = f"{metric.__name__} is undefined: {reason}."
            warnings.warn(message, UndefinedMetricWarning, stacklevel=2)
            return math.nan

    return guarded
