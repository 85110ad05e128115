"""What a check keeps of its reference, and the parameters that this depends on."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from sklearn.frozen import FrozenEstimator

from skvalid.data import Sample, estimators
from skvalid.data.adapters import named_inputs, original
from skvalid.data.outcome_rows import known_until, open_windows
from skvalid.exceptions import InputError
from skvalid.results.plain import plain
from skvalid.storable import storable

Owner = TypeVar("Owner")


@storable("setback")
@dataclass(frozen=True)
class Setback:
    """Why a check gives no value. It is grey, unless the setback ``skips`` it.

    ``failed`` tells bad input or an error from valid data on which there is no value.
    """

    reason: str
    skips: bool = False
    failed: bool = False


@storable("model")
@dataclass(frozen=True)
class Model:
    """The estimator to predict with.

    Parameters
    ----------
    estimator : object
        It is fitted. A saved suite holds ``None`` here.
    inputs : list or None
        The columns that it got in the reference, if it takes a whole frame by position.
    in_sample, weighted : bool
        Whether it was fitted on the reference, and whether weights could reach it then.
    """

    estimator: Any
    inputs: list[Hashable] | None = None
    in_sample: bool = False
    weighted: bool = False

    @property
    def ignored_weights(self) -> bool:
        """Whether it was fitted on the reference, by a ``fit`` that takes no weights."""
        return self.in_sample and not self.weighted

    @classmethod
    def of(cls, reference: Sample) -> "Model":
        """Take the sample's estimator, fitting a clone on the sample if it is not fitted."""
        source, roles = reference.source, reference.roles
        named = not source.is_series and any(isinstance(column, str) for column in source.columns)
        takes_all = (
            named and roles.estimator_features is None and roles.columns.isdisjoint(source.columns)
        )
        inputs = list(source.columns) if takes_all else None
        if not estimators.needs_fitting(roles.estimator):
            return cls(original(roles.estimator), inputs)
        closed = open_windows(reference)
        fitted = estimators.fit_on(source.whole.where(closed) if closed else source.whole, roles)
        return cls(fitted, inputs, True, estimators.weight_parameter(fitted) is not None)


@storable("fitted")
@dataclass(frozen=True)
class Fitted:
    """All that one check keeps of a reference. Apart from the model, it is plain data.

    Parameters
    ----------
    learned : object
        What ``learn`` returned.
    model : Model, optional
        The estimator in use.
    setback : Setback, optional
        Why nothing could be learnt.
    notes : mapping
        What the engine disclosed about the reference, for each result's ``details``.
    unlabelled_share : float
        The share of the reference that had no target.
    matured : tuple, optional
        A day by which all the reference's outcome windows have closed, and what was learnt with all
        of them. A fit cannot know yet whether the sample to be judged is that late.
    """

    learned: Any = None
    model: Model | None = None
    setback: Setback | None = None
    notes: Mapping[str, Any] = field(default_factory=dict)
    unlabelled_share: float = 0.0
    matured: "tuple[str, Fitted] | None" = None

    def as_known_in(self, sample: Sample) -> "Fitted":
        """Give what was learnt from the outcomes that are known by the time of a sample."""
        if self.matured and (day := known_until(sample)) and str(day) >= self.matured[0]:
            return replace(self.matured[1], model=self.model)
        return self

    def with_model(self, sample: Sample) -> Sample:
        """Let a sample predict with the model of the fit."""
        if self.model is None or sample.roles.estimator is None:
            return sample
        inputs = sample.roles.estimator_features
        if self.model.inputs and named_inputs(self.model.estimator) is None:
            inputs = self.model.inputs
        roles = replace(sample.roles, estimator=self.model.estimator, estimator_features=inputs)
        return Sample(sample.source, roles)


def fixed_parameters(owner: Any) -> dict[str, Any]:
    """Copy the parameters of a check or a suite that a fit depends on."""
    params = owner.get_params(deep=False)
    fixed = params.keys() - owner.adjustable
    return {name: params[name] if name == "estimator" else plain(params[name]) for name in fixed}


def require_unchanged(before: Mapping[str, Any], owner: Any) -> None:
    """Refuse to judge with what was learnt under other parameters."""
    now = fixed_parameters(owner)
    if changed := sorted(name for name in now if [now[name]] != [before[name]]):
        raise InputError(
            f"{', '.join(changed)} of this {type(owner).__name__} changed after it was fitted. "
            "Call fit again."
        )


def ready_to_refit(model: Any, cloned: Owner) -> Owner:
    """Let a clone refit ``model`` on the columns that it had, which cloning makes it forget."""
    if model is None or isinstance(model, FrozenEstimator):
        return cloned
    if not estimators.can_be_refitted(model):
        raise InputError(
            f"The estimator, a {type(model).__name__}, cannot be refitted, so under "
            "cross-validation each fold would be scored by a model that may have seen its rows. "
            "Use its scikit-learn interface. If it has seen none of these rows, say so by "
            "wrapping it in sklearn.frozen.FrozenEstimator."
        )
    if getattr(cloned, "estimator_features", None) is None and (names := named_inputs(model)):
        cloned.estimator_features = names  # type: ignore[attr-defined]
    return cloned


@dataclass(frozen=True)
class FitCall:
    """How ``fit`` was called on a lone check, to hold later calls against.

    Parameters
    ----------
    parameters : mapping
        Those that the fit depends on.
    columns, numeric : list
        The reference's columns, and those of them that the check read as numbers.
    weighted : bool
        Whether ``sample_weight`` was passed.
    """

    parameters: Mapping[str, Any]
    columns: list[Hashable]
    numeric: list[Hashable]
    weighted: bool
