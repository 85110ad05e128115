"""What every metric function shares: reading its arrays, and handling an undefined value."""

import functools
import math
import warnings
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from skvalid.data import Roles, Sample
from skvalid.data.engines.memory.source import MemorySource
from skvalid.data.frames import as_series
from skvalid.data.predictions import HARD_LABELS, holds_hard_labels
from skvalid.data.roles import ROLES, Attached
from skvalid.exceptions import InputError, Undefined
from skvalid.metrics.parameters import documented

_ARRAYS = {"y_true": "target"}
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
    sample = scored(arguments)
    if holds_hard_labels(sample):
        message = f"The value understates the model: {HARD_LABELS}. Pass probabilities."
        warnings.warn(message, UserWarning, stacklevel=4)
    return sample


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
