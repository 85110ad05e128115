"""The checks as scikit-learn scorers."""

import copy
import inspect
import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self, cast

from sklearn import get_config
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.utils.metadata_routing import MetadataRequest

from skvalid import metrics
from skvalid.checks import Check
from skvalid.checks.catalogue import built_in_checks, checks_by_name
from skvalid.checks.classification.probabilities import ProbabilitiesCheck
from skvalid.data import estimators
from skvalid.data.limits import require_choice
from skvalid.exceptions import InputError, did_you_mean

# The columns that reach a scorer by metadata routing, and what a message calls their values.
_ROUTED = {"grade": "grades", "group": "groups"}
_SCORER_ROLES = {"target", "prediction", "weight", *_ROUTED}
# What a scorer is handed at each call, or that only a report can use.
_NOT_SETTINGS = {
    "target",
    "prediction",
    "weight",
    "estimator",
    "estimator_features",
    "thresholds",
    "name",
    "advisory",
    "client",
    "date",
    "date_format",
    "horizon",
    "as_of",
}


class Scorer:
    """A callable ``scorer(estimator, X, y)`` for which greater is better. See ``get_scorer``.

    Each scorer calls the estimator itself. scikit-learn's scorers share their predictions within a
    scoring dict even if their ``pos_label`` differs, which can reverse the sign of a Gini.
    """

    def __init__(self, check: type[Check], params: dict[str, Any]) -> None:
        if unknown := params.keys() - _settings(check):
            name = min(unknown)
            raise InputError(
                f"The scorer {scorer_name(check)!r} has no parameter {name!r}."
                + (did_you_mean(name, _settings(check)) or f" It takes {sorted(_settings(check))}.")
            )
        self.check = check(**params)
        self.check.own_roles()
        self.params = params
        self._policy = self.check.policy
        taken = inspect.signature(_metric(check) or check).parameters
        self._routed = [name for name in _routable(check) if name in taken]
        self._requests: dict[str, bool | str | None] = dict.fromkeys(
            ["sample_weight", *self._routed], True
        )

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        grade: Any = None,
        group: Any = None,
    ) -> float:
        """Score an estimator's predictions for ``X`` against ``y``."""
        check = self.check
        pos_label = self.params.get("pos_label")
        every_class = isinstance(check, ProbabilitiesCheck)
        predicted = estimators.respond(
            estimator, X, y, check.response, pos_label, every_class=every_class
        )
        value = self.value_of(y, predicted, sample_weight, grade, self.params, group=group)
        if math.isnan(value) and check.spec.metric is None:
            warnings.warn(f"{check.key} is undefined here.", UndefinedMetricWarning, stacklevel=2)
        return 0.0 - self._policy.badness(value)

    def value_of(
        self,
        y: Any,
        predicted: Any,
        sample_weight: Any,
        grade: Any,
        params: Mapping[str, Any],
        *,
        group: Any = None,
    ) -> float:
        """Give the check's value, with its own sign, for predictions that are made already."""
        given = {"grade": grade, "group": group}
        routed = {name: given[name] for name in self._routed if given[name] is not None}
        for name in self._routed:
            if name in self.check.needs and name not in routed:
                raise InputError(
                    f"The scorer {scorer_name(type(self.check))!r} needs {_ROUTED[name]}. Call "
                    "sklearn.set_config(enable_metadata_routing=True), and pass "
                    f"params={{{name!r}: {_ROUTED[name]}}}."
                )
        if metric := _metric(type(self.check)):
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
        # Without routing, GridSearchCV calls this on every member of a scoring dict.
        return True

    def __repr__(self) -> str:
        params = "".join(f", {name}={value!r}" for name, value in self.params.items())
        return f"get_scorer({scorer_name(type(self.check))!r}{params})"


def _metric(check: type[Check]) -> Callable[..., float] | None:
    given = check.spec.metric
    return (
        cast("Callable[..., float]", getattr(metrics, given)) if isinstance(given, str) else given
    )


def _routable(check: type[Check]) -> list[str]:
    # A user's check may have a setting of its own that is called "group".
    return list(_ROUTED) if "group" in check.spec.needs else ["grade"]


def _settings(check: type[Check]) -> set[str]:
    names = set(inspect.signature(check).parameters) - _NOT_SETTINGS - {*_routable(check)}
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


def _find(name: str) -> type[Check]:
    known = {scorer_name(check): check for check in checks_by_name().values() if _can_score(check)}
    if f"neg_{name}" in known:
        raise InputError(
            f"A greater score must be better, so the scorer of {name!r} is 'neg_{name}'."
        )
    if name not in known:
        hint = did_you_mean(name, known) or " skvalid.get_scorer_names() lists them."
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
    return Scorer(_find(name), params)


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
        The scorer of each name.

    Examples
    --------
    >>> from skvalid import get_scorers
    >>> get_scorers(["gini", "lift"], top=0.05)
    {'gini': get_scorer('gini'), 'lift': get_scorer('lift', top=0.05)}
    """
    found = {name: _find(name) for name in ([names] if isinstance(names, str) else names)}
    taken = set[str]().union(*map(_settings, found.values()))
    if unused := params.keys() - taken:
        name = min(unused)
        raise InputError(f"None of these scorers takes {name!r}.{did_you_mean(name, taken)}")
    return {
        name: Scorer(check, {key: params[key] for key in params if key in _settings(check)})
        for name, check in found.items()
    }


def get_scorer_names() -> list[str]:
    """List the names that ``get_scorer`` takes.

    Returns
    -------
    list of str
        The sorted names. A name starts with ``neg_`` if the scorer negates the check's value.

    Examples
    --------
    >>> from skvalid import get_scorer_names
    >>> {"gini", "neg_brier"} <= set(get_scorer_names())
    True
    """
    return sorted(scorer_name(check) for check in built_in_checks() if _can_score(check))
