"""Keep what a check or a suite learnt in step with its parameters."""

from typing import Any, TypeVar

from sklearn.base import BaseEstimator

from skvalid.data.roles import as_columns
from skvalid.exceptions import InputError
from skvalid.results.plain import plain

Owner = TypeVar("Owner", bound=BaseEstimator)

# These say how a value is judged or shown, so they can change without a new fit.
ADJUSTABLE = frozenset(
    {"thresholds", "advisory", "on_red", "n_jobs", "higher_is_better"}
    | {"title", "fields", "by", "min_segment_rows"}
)


def learnt_with(owner: Any) -> dict[str, Any]:
    """Copy the parameters that a fit depends on."""
    params = owner.get_params(deep=False)
    fixed = params.keys() - ADJUSTABLE - {"checks", "name"}
    return {name: params[name] if name == "estimator" else plain(params[name]) for name in fixed}


def require_unchanged(before: dict[str, Any], owner: Any) -> None:
    """Refuse to judge with what was learnt under other parameters."""
    now = learnt_with(owner)
    if changed := sorted(name for name in now if [now[name]] != [before[name]]):
        raise InputError(
            f"{', '.join(changed)} of this {type(owner).__name__} changed after it was fitted. "
            "Call fit again."
        )


def keep_model_inputs(original: Any, cloned: Owner) -> Owner:
    """Let a clone refit its model on the columns that it had, which cloning makes it forget."""
    names = getattr(getattr(original, "estimator", None), "feature_names_in_", None)
    if names is not None and not hasattr(vars(cloned)["estimator"], "feature_names_in_"):
        vars(cloned)["estimator_features"] = as_columns(names)
    return cloned
