"""The checks as scikit-learn scorers."""

import copy
import inspect
import math
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, Self, cast

import numpy as np
from sklearn import get_config
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import get_scorer_names as scikit_learns_names
from sklearn.metrics._scorer import _BaseScorer
from sklearn.utils.metadata_routing import MetadataRequest

from skvalid import metrics
from skvalid.checks import Check
from skvalid.checks.catalogue import built_in_checks, checks_by_name
from skvalid.checks.classification.probabilities import ProbabilitiesCheck
from skvalid.data import estimators
from skvalid.data.adapters import METHODS
from skvalid.data.labels import positive_class
from skvalid.data.limits import require_choice
from skvalid.data.predictions import HARD_LABELS
from skvalid.exceptions import InputError, did_you_mean

# The columns that reach a scorer by metadata routing, and what a message calls their values.
_ROUTED = {"grade": "grades", "group": "groups"}
_SCORER_ROLES = {"target", "prediction", "weight", *_ROUTED}
# What a scorer is handed at each call, or that only a report can use.
_NOT_SETTINGS = {"target", "prediction", "weight", "estimator", "estimator_features", "client"}
_NOT_SETTINGS |= {"thresholds", "name", "advisory", "date", "date_format", "horizon", "as_of"}
# These keep their value if the other class, with its own probability, is taken as positive.
_SYMMETRIC = {"gini", "roc_auc", "accuracy_ratio", "bootstrap_gini", "ks", "divergence", "cier"}
_SYMMETRIC |= {"brier", "log_loss", "spiegelhalter", "calibration_line", "grade_ks"}
_SYMMETRIC |= {"multiclass_auc", "multiclass_brier", "multiclass_log_loss"}
_OF_MANY_CLASSES = {
    "brier": metrics.multiclass_brier_score,
    "log_loss": metrics.multiclass_log_loss,
}
# scikit-learn's names for our measures: our name, and the parameters that the name fixes.
_ALIASES: dict[str, tuple[str, dict[str, Any]]] = {
    "average_precision": ("pr_auc", {}),
    "neg_brier_score": ("neg_brier", {}),
    "neg_mean_absolute_error": ("neg_mae", {}),
    "neg_mean_absolute_percentage_error": ("neg_mape", {}),
    "neg_root_mean_squared_error": ("neg_rmse", {}),
    "neg_mean_squared_error": ("neg_deviance", {"power": 0}),
    "neg_mean_poisson_deviance": ("neg_deviance", {"power": 1}),
    "neg_mean_gamma_deviance": ("neg_deviance", {"power": 2}),
    **{f"roc_auc_{way}": ("multiclass_auc", {"multi_class": way}) for way in ("ovr", "ovo")},
    **{
        f"{name}_{average}": (name, {"average": average})
        for name in ("f1", "precision", "recall")
        for average in ("micro", "macro", "weighted")
    },
}


class Scorer(_BaseScorer):
    """A callable ``scorer(estimator, X, y)`` for which greater is better. See ``get_scorer``.

    Its base is private, but scikit-learn lets no other scorer share a prediction or tune a
    threshold.
    """

    _sign = 1
    # scikit-learn makes a cache for a round of scoring if two scorers name the same method.
    _response_method = METHODS

    def __init__(self, name: str, params: dict[str, Any]) -> None:
        check, fixed = _find(name)
        if unknown := params.keys() - (known := _settings(name)):
            hint = did_you_mean(min(unknown), known) or f" It takes {sorted(known)}."
            raise InputError(f"The scorer {name!r} has no parameter {min(unknown)!r}.{hint}")
        self.__name__, self._given, self.params = name, params, params | fixed
        self.check = check(**self.params)
        self.check.own_roles()
        self._kwargs = {key: params[key] for key in params if key == "pos_label"}
        self._policy = self.check.policy
        taken = inspect.signature(_metric(check) or check).parameters
        self._routed = [name for name in _routable(check) if name in taken]
        self._requests: dict[str, bool | str | None] = dict.fromkeys(
            ["sample_weight", *self._routed], True
        )

    def __call__(
        self, estimator: Any, X: Any, y_true: Any, *, sample_weight: Any = None, **routed: Any
    ) -> float:
        """Score an estimator's predictions for ``X``. ``grade`` and ``group`` may be passed too."""
        return self._score(None, estimator, X, y_true, sample_weight=sample_weight, **routed)

    def _score(self, method_caller: Any, estimator: Any, X: Any, y: Any, **routed: Any) -> float:
        # scikit-learn's cache lasts for one model and one X, so nothing in it can go stale. Its own
        # entries are one class's column, whichever was asked for first, so we keep ours apart.
        cache = next(iter(getattr(method_caller, "args", ())), None)
        outputs = cache.setdefault(__name__, {}) if isinstance(cache, dict) else {}
        check, params = self.check, self._with_positive(getattr(estimator, "classes_", ()))
        predicted = estimators.respond(
            estimator,
            X,
            y,
            check.response,
            params.get("pos_label"),
            every_class=isinstance(check, ProbabilitiesCheck) or check.key in _OF_MANY_CLASSES,
            outputs=outputs,
        )
        # A user's function may write to its input, which the next scorer will read.
        value = self.value_of(y, copy.copy(predicted), params, **routed)
        if math.isnan(value) and check.spec.metric is None:
            warnings.warn(f"{check.key} is undefined here.", UndefinedMetricWarning, stacklevel=3)
        if math.isnan(value) and check.key in ("precision", "recall", "f1"):
            # As in scikit-learn, where a fold without positives must not void a candidate.
            return 0.0
        return 0.0 - self._policy.badness(value)

    def _score_func(self, y: Any, called: Any, pos_label: Hashable = None, **routed: Any) -> float:
        """Score the classes that one threshold gives, for ``TunedThresholdClassifierCV``."""
        if self.params.get("cutoff") is not None:
            raise InputError("The threshold is being tuned, so the scorer cannot have a cutoff.")
        classes = np.union1d(y, called).tolist()
        params = self._with_positive(classes)
        if self.check.response != "predict":
            called = 1.0 * (called == positive_class(classes, params.get("pos_label"), "y"))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", f".*{HARD_LABELS}")
            value = self.value_of(y, called, params, **routed)
        # NaN would win the search. It is no precision, for example, if no row is called positive.
        if math.isnan(value) and len(set(called)) == 1:
            return min(0.0 - self._policy.badness(end) for end in self.check.spec.range)
        return 0.0 - self._policy.badness(value)

    def _with_positive(self, classes: Any) -> dict[str, Any]:
        """Give the parameters, with a positive class chosen if the choice makes no difference."""
        is_open = self.check.key in _SYMMETRIC and self.params.get("pos_label") is None
        if is_open and np.shape(classes) == (2,):
            return self.params | {"pos_label": classes[-1]}
        return self.params

    def value_of(
        self,
        y: Any,
        predicted: Any,
        params: Mapping[str, Any],
        *,
        sample_weight: Any = None,
        grade: Any = None,
        group: Any = None,
    ) -> float:
        """Give the check's value, with its own sign, for predictions that are made already."""
        given = {"grade": grade, "group": group}
        routed = {name: given[name] for name in self._routed if given[name] is not None}
        for name in self._routed:
            if name in self.check.needs and name not in routed:
                raise InputError(
                    f"The scorer {self.__name__!r} needs {_ROUTED[name]}. Call "
                    "sklearn.set_config(enable_metadata_routing=True), and pass "
                    f"params={{{name!r}: {_ROUTED[name]}}}."
                )
        of_many = _OF_MANY_CLASSES.get(self.check.key) if np.shape(predicted)[1:] > (2,) else None
        if metric := of_many or _metric(type(self.check)):
            return metric(y, predicted, sample_weight=sample_weight, **routed, **params)
        columns = {"prediction": predicted, **routed}
        roles = {role: role for role in columns if role in self.check.role_names}
        bound: Check = copy.copy(self.check).set_params(**params, **roles)
        return bound.evaluate(columns, y, sample_weight=sample_weight).value

    def get_metadata_routing(self) -> MetadataRequest:
        """Request the weights and, if the check reads them, the grades or the groups."""
        request = MetadataRequest(owner=type(self).__name__)
        for name, alias in self._requests.items():
            request.score.add_request(param=name, alias=alias)
        return request

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Say whether, or under which name, metadata routing passes weights, grades and groups.

        Parameters
        ----------
        **requests : bool, str or None
            For ``sample_weight``, ``grade`` or ``group``, as for scikit-learn's scorers.

        Returns
        -------
        self
        """
        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "This method is only available when metadata routing is enabled. Call "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        for name in requests:
            require_choice("The metadata", name, self._requests)
        self._requests |= requests
        return self

    def _accept_sample_weight(self) -> bool:
        # Without routing, a search asks this before it passes weights on.
        return True

    def __repr__(self) -> str:
        params = "".join(f", {name}={value!r}" for name, value in self._given.items())
        return f"get_scorer({self.__name__!r}{params})"


def _metric(check: type[Check]) -> Callable[..., float] | None:
    given = check.spec.metric
    return (
        cast("Callable[..., float]", getattr(metrics, given)) if isinstance(given, str) else given
    )


def _routable(check: type[Check]) -> list[str]:
    # A user's check may have a setting of its own that is called "group".
    return list(_ROUTED) if "group" in check.spec.needs else ["grade"]


def _settings(name: str) -> set[str]:
    check, fixed = _find(name)
    names = set(inspect.signature(check).parameters) - _NOT_SETTINGS - {*_routable(check), *fixed}
    metric = _metric(check)
    return names & set(inspect.signature(metric).parameters) if metric else names


def _can_score(check: type[Check]) -> bool:
    spec = check.spec
    if check.__module__.startswith("skvalid.") and (spec.metric or not spec.measure):
        return spec.metric is not None
    fits = "target" in spec.needs and set(spec.needs) <= _SCORER_ROLES
    return fits and spec.direction is not None and spec.reference != "required"


def scorer_name(check: type[Check]) -> str:
    """Name a check's scorer: its key, with ``neg_`` in front if the value is negated."""
    return check.key if check.spec.direction == "higher" else f"neg_{check.key}"


def _find(name: str) -> tuple[type[Check], dict[str, Any]]:
    """Give a scorer's check, and the parameters that its name fixes."""
    own = {scorer_name(check): check for check in checks_by_name().values() if _can_score(check)}
    known = {alias: (own[ours], fixed) for alias, (ours, fixed) in _ALIASES.items()}
    known |= {ours: (check, {}) for ours, check in own.items()}
    if f"neg_{name}" in known:
        raise InputError(
            f"A greater score must be better, so the scorer of {name!r} is 'neg_{name}'."
        )
    if name not in known:
        hint = did_you_mean(name, known) or " skvalid.get_scorer_names() lists them."
        if name in scikit_learns_names():
            hint = " scikit-learn has it, so put the name itself in scoring=."
        raise InputError(f"There is no scorer {name!r}.{hint}")
    return known[name]


def get_scorer(name: str, **params: Any) -> Scorer:
    """Make a scorer for ``cross_validate``, ``cross_val_score`` or a search.

    Weights, grades and protected groups reach it by metadata routing, as ``sample_weight``,
    ``grade`` and ``group``.

    Parameters
    ----------
    name : str
        One of ``get_scorer_names()``, or that of a check of your own.
    **params
        The check's parameters, such as ``pos_label`` or ``top``.

    Returns
    -------
    callable
        ``scorer(estimator, X, y)``, for which a greater value is better.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skvalid import get_scorer
    >>> X, y = [[1], [2], [3], [4], [9]], [0, 0, 1, 0, 1]
    >>> scorer = get_scorer("gini")
    >>> round(scorer(LogisticRegression().fit(X, y), X, y), 4)
    0.6667
    >>> get_scorer("lift", top=0.05, pos_label="bad")
    get_scorer('lift', top=0.05, pos_label='bad')
    """
    return Scorer(name, params)


def get_scorers(names: Iterable[str], **params: Any) -> dict[str, Scorer]:
    """Make a dict of scorers, for the ``scoring`` of ``cross_validate`` or a search.

    Parameters
    ----------
    names : iterable of str
        Names from ``get_scorer_names()``, or those of checks of your own.
    **params
        The checks' parameters, such as ``pos_label``. Each is passed to the scorers that take it.
        A parameter that no scorer takes is an error.

    Returns
    -------
    dict
        The scorer of each name. In a round of scoring, they share one prediction.

    Examples
    --------
    >>> from skvalid import get_scorers
    >>> get_scorers(["gini", "lift"], top=0.05)
    {'gini': get_scorer('gini'), 'lift': get_scorer('lift', top=0.05)}
    """
    found = {name: _settings(name) for name in ([names] if isinstance(names, str) else names)}
    taken = set[str]().union(*found.values())
    if unused := params.keys() - taken:
        name = min(unused)
        raise InputError(f"None of these scorers takes {name!r}.{did_you_mean(name, taken)}")
    return {
        name: Scorer(name, {key: params[key] for key in params if key in settings})
        for name, settings in found.items()
    }


def get_scorer_names() -> list[str]:
    """List the names that ``get_scorer`` takes.

    Returns
    -------
    list of str
        The sorted names, with scikit-learn's names for the same measures. A name starts with
        ``neg_`` if the scorer negates the check's value.

    Examples
    --------
    >>> from skvalid import get_scorer_names
    >>> {"gini", "neg_brier"} <= set(get_scorer_names())
    True
    """
    return sorted([*map(scorer_name, filter(_can_score, built_in_checks())), *_ALIASES])
