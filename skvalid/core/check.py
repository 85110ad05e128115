"""The base of every check: scikit-learn's contract around ``learn`` and ``measure``."""

import math
import re
import warnings
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError, UndefinedMetricWarning
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from skvalid.core.counting import COUNTS
from skvalid.core.fitted import (
    FitCall,
    Fitted,
    Model,
    Setback,
    fixed_parameters,
    ready_to_refit,
    require_unchanged,
)
from skvalid.core.measurement import Measurement
from skvalid.core.parameters import declared_roles, require_valid, role, with_all_parameters
from skvalid.core.policy import Policy, Thresholds, checked_limits
from skvalid.core.reporting import (
    caveats_on,
    recorded_parameters,
    result_of,
    unjudged_result,
    vocabulary_of,
    without_certainty,
)
from skvalid.core.spec import ReferenceUse, Spec
from skvalid.data import Roles, Sample, estimators, terms
from skvalid.data.count_tables import rates_as_counts
from skvalid.data.estimators import Response
from skvalid.data.limits import as_columns
from skvalid.data.opening import open_source
from skvalid.data.outcome_rows import closing_day, with_known_outcomes
from skvalid.data.predictions import holds_hard_labels
from skvalid.data.requests import Filled
from skvalid.data.roles import COLUMN_ROLES, ROLES, WeightKind, lacking
from skvalid.data.totals import require_no_totals
from skvalid.exceptions import InputError, Undefined
from skvalid.measures import Measure
from skvalid.results import Direction, Result
from skvalid.results.formatting import PERCENT, as_clause
from skvalid.results.vocabulary import Vocabulary

# What a result repeats of its check's `Spec`.
_DECLARED = ("topic", "registry_ids", "unit", "p_side")


def _has_direction(check: "Check") -> bool:
    return check.direction is not None


@dataclass(kw_only=True, eq=False, repr=False)
class Check(BaseEstimator):
    """A validation check: fit it on a reference, then evaluate it on a current sample.

    A subclass repeats the ``dataclass`` decorator, sets ``spec``, and implements ``measure`` and,
    if it uses a reference, ``learn``. Its key is its class name in snake case.

    Parameters
    ----------
    thresholds : tuple of float or None, default None
        The ``(yellow, red)`` limits, as fractions. If zero is the best value, they apply to the
        absolute value. ``None`` switches the light off. It is the only valid choice for a check in
        which neither direction is better.
    name : str, optional
        The check's name in a report, to distinguish two checks of the same class.
    advisory : bool, default False
        Show the light, but leave it out of a report's verdict, findings and gate.

    Attributes
    ----------
    fitted_ : Fitted
        All that it keeps of the reference.
    reference_ : object
        What ``learn`` returned.
    estimator_ : object
        The model in use: ``estimator`` itself if it came fitted, else a clone fitted on the
        reference.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from skvalid import checks, datasets
    >>> @dataclass(kw_only=True, eq=False, repr=False)
    ... class ExampleRowCount(checks.Check):
    ...     spec = checks.Spec(title="Row count", direction="higher", needs=())
    ...     thresholds: checks.Thresholds = (1_000, 100)
    ...
    ...     def measure(self, sample):
    ...         return checks.Measurement(value=sample.n_rows)
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = ExampleRowCount().evaluate(loans)
    >>> print(round(result.value), result.light)
    5000 green
    """

    key: ClassVar[str]
    spec: ClassVar[Spec]
    # "classes" or "amounts". A preset that has checks of both runs those that suit the target.
    target_kind: ClassVar[str | None] = None
    # The evaluations that share the chance of a false alarm. A monitor sets it on its own copies.
    looks = 1
    # What it asks of a large table in memory, which lets a suite order the work. A subclass that
    # does not repeat it declares nothing.
    requests: ClassVar[Literal["sorted features", "binned features", "own rows"] | None] = None
    # These say how a value is judged or shown, so they can change without a new fit.
    adjustable: ClassVar[frozenset[str]] = frozenset(
        {"thresholds", "name", "advisory", "n_jobs", "as_of", "positives"}
    )

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sample_weight": True}
    __metadata_request__score: ClassVar[dict[str, bool]] = {"sample_weight": True}

    thresholds: Thresholds = None
    name: str | None = None
    advisory: bool = False
    client: Hashable = role()
    weight: Hashable = role()
    weight_kind: WeightKind | None = role()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)  # type: ignore[no-untyped-call]
        boundary = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"
        cls.key = re.sub(boundary, "_", cls.__name__).lower()
        if cls.__module__.startswith("skvalid.checks.") and hasattr(cls, "spec"):
            # A built-in check's topic is the name of its package.
            cls.spec = replace(cls.spec, topic=cls.__module__.split(".")[2])
        cls.__doc__ = with_all_parameters(cls)

    # What a subclass provides.

    def learn(self, sample: Sample) -> Any:
        """Return what ``measure`` needs of the reference: scalars, bins or short curves."""
        raise NotImplementedError(f"{type(self).__name__} uses a reference, so it needs learn().")

    def measure(self, sample: Sample) -> Measurement:
        """Measure the current sample. Raise ``Undefined`` where there is no value."""
        if self.measured is None:
            raise NotImplementedError(f"{type(self).__name__} needs a measure() method.")
        found = self.measured(sample)
        return Measurement(value=found[0], n_rows=found.rows)

    def validate_params(self) -> None:
        """Raise ``InputError`` for a bad parameter. It runs before any data is read."""

    def screen(self, sample: Sample) -> None:
        """Raise ``NotApplicable`` if a preset should skip the check on this sample."""

    def is_relevant(self, sample: Sample) -> bool:
        """Tell whether a preset should offer the check. If not, it is not listed as skipped."""
        return True

    def for_segments(self, *, full: bool) -> Self | None:
        """Give the check as a preset runs it in each segment, or ``None`` if it does not.

        Unless the segment gets a ``full`` report, only the main measures run, with those that can
        make it count. A check that their answers read overrides this.
        """
        ways = COUNTS[self.label].ways() if self.label in COUNTS else []
        return self if full or any(way.is_main or way.in_segments for way in ways) else None

    def auto_thresholds(self) -> tuple[float, float] | None:
        """Give the limits that ``thresholds="auto"`` stands for."""
        raise InputError(f"{type(self).__name__} has no automatic thresholds. Pass (yellow, red).")

    @property
    def needs(self) -> tuple[str, ...]:
        """The roles and parameters without which the check cannot run."""
        return self.spec.needs

    @property
    def optional_roles(self) -> tuple[str, ...]:
        """The roles that the check reads if they are given."""
        optional = self.role_names - {"target"}
        return tuple(name for name in COLUMN_ROLES if name in optional)

    @property
    def role_names(self) -> frozenset[str]:
        """The parameters that are roles."""
        return declared_roles(cast("Hashable", type(self)))

    def roles_used(self, roles: Roles) -> set[str]:
        """Name those of some roles that the check makes use of."""
        read = {*self.needs, *self.optional_roles, *self.spec.reference_needs}
        used = {name for name in self.role_names if name in read or name not in COLUMN_ROLES}
        used = {name for name in used if getattr(roles, name) is not None}
        used |= {"coefficients"} if hasattr(self, "coefficients") else set()
        if "prediction" not in read:
            used.discard("estimator")
        if roles.horizon is not None and "target" in read:
            used.add("date")
        graded = roles.grade is not None or roles.master_scale is not None
        read = used | (read & ({"target", "grade"} if graded else {"target"}))
        if self.target_kind == "classes" and "target" in read:
            read.add("classes")
        return {n for n in used if not ROLES[n].serves or not read.isdisjoint(ROLES[n].serves)}

    @property
    def measured(self) -> Measure | None:
        """The formula of the value, if that is a ``Measure``."""
        return self.spec.measure

    @property
    def reference(self) -> ReferenceUse:
        """Whether the check needs a reference, can use one, or neither."""
        return self.spec.reference

    @property
    def response(self) -> Response:
        """What the check asks of a model."""
        return self.spec.response

    @property
    def direction(self) -> Direction | None:
        """Which way is better."""
        return self.spec.direction

    @property
    def policy(self) -> Policy:
        """The thresholds in force."""
        return self._checked_policy()

    def _checked_policy(self) -> Policy:
        automatic = isinstance(self.thresholds, str) and self.thresholds == "auto"
        limits = self.auto_thresholds() if automatic else self.thresholds
        counts = COUNTS.get(self.key)
        return Policy(
            self.direction,
            checked_limits(limits, self.direction, self.spec.range, self.spec.unit),
            passes_on_limit=self.spec.passes_on_limit,
            looks=self.looks,
            is_main=bool(counts and counts.is_main),
            beyond_limit=bool(counts and counts.beyond_limit),
        )

    @property
    def learned(self) -> Any:
        """What ``learn`` returned, or ``None`` if the check is not fitted."""
        return self.fitted_.learned if self.__sklearn_is_fitted__() else None

    @property
    def reference_(self) -> Any:
        """What ``learn`` returned."""
        return self.fitted_.learned

    @property
    def estimator_(self) -> Any:
        """The model in use."""
        if self.fitted_.model is None:
            raise AttributeError(f"This {type(self).__name__} has no estimator.")
        return self.fitted_.model.estimator

    # What users call.

    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Learn from the reference sample. None of its rows are kept.

        Parameters
        ----------
        X : frame or array
            The reference.
        y : array-like, optional
            The outcomes, in place of ``target``.
        sample_weight : array-like, optional
            The weights, in place of ``weight``.

        Returns
        -------
        self
        """
        sample = self._open(X, y, sample_weight)
        self.fitted_ = self.fit_sample(sample)
        self.fit_call_ = FitCall(
            fixed_parameters(self),
            sample.source.columns,
            self._watched(sample),
            sample_weight is not None,
        )
        return self

    @property
    def n_features_in_(self) -> int:
        """The number of columns in the reference."""
        return len(self.fit_call_.columns)

    @property
    def feature_names_in_(self) -> Any:
        """Their names, if all are text."""
        names = self.fit_call_.columns
        if not names or not all(isinstance(name, str) for name in names):
            raise AttributeError("The reference's columns had no names.")
        return np.array(names, dtype=object)

    def evaluate(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Result:
        """Judge the current sample. Neither the check nor the data is changed.

        Parameters
        ----------
        X : frame or array
            The current sample.
        y : array-like, optional
            The outcomes, in place of ``target``.
        sample_weight : array-like, optional
            The weights, in place of ``weight``.

        Returns
        -------
        Result
        """
        if sample_weight is None and self.__sklearn_is_fitted__() and self.fit_call_.weighted:
            warnings.warn(
                f"{type(self).__name__} was fitted with sample_weight but is now given none, so "
                "this sample is unweighted. In cross-validation, route the weights with "
                "sklearn.set_config(enable_metadata_routing=True).",
                stacklevel=2,
            )
        sample = self._open_current(X, y, sample_weight)
        return self.evaluate_sample(
            sample, self.fitted_ if self.__sklearn_is_fitted__() else Fitted()
        )

    @available_if(_has_direction)  # type: ignore[untyped-decorator]
    def score(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
        """Give the value of ``evaluate``, with its sign chosen so that greater is better.

        If lower is better, the value is negated. If zero is best, the score is minus the absolute
        value. An undefined value is NaN, with an ``UndefinedMetricWarning``.
        """
        result = self.evaluate(X, y, sample_weight=sample_weight)
        if math.isnan(result.value):
            warnings.warn(result.message, UndefinedMetricWarning, stacklevel=2)
        return 0.0 - self.policy.badness(result.value)

    # What a suite calls, so that its checks share one sample.

    @property
    def label(self) -> str:
        """The check's name in a report."""
        return self.name or self.key

    def with_fit(self, fitted: Fitted) -> Self:
        """Copy the check so that its ``learned`` is that of ``fitted``."""
        # `copy.copy` would take the slow way through scikit-learn's hooks for pickling.
        bound = object.__new__(type(self))
        vars(bound).update(vars(self), fitted_=fitted)
        return bound

    def own_roles(self) -> Roles:
        """Check the parameters, and collect the roles among them."""
        require_valid(self)
        if self.name is not None and not isinstance(self.name, str):
            raise InputError(f"name must be text, not {self.name!r}.")
        self.validate_params()
        self._checked_policy()
        return Roles.of(self, self.role_names)

    def columns_read(self, sample: Sample, *, fitting: bool = False) -> list[Hashable]:
        """List the columns that the check will read. A missing column or role is an error."""
        roles, needs, optional = sample.roles, self.needs, self.optional_roles
        if fitting and self.spec.reference_needs:
            needs, optional = self.spec.reference_needs, ("date", "client", "weight")
        for name in needs:
            given = getattr(roles if name in ROLES else self, name)
            if (
                given is None
                and name != "features"
                and not (name == "prediction" and roles.has_model)
            ):
                raise lacking(name)
        if self.response == "probability" and sample.higher_is_safer:
            sample.require("probability")
        used = [name for name in COLUMN_ROLES if name in needs + optional]
        columns = [sample.column_of(name) for name in used if name in roles.named]
        for parameter in self.spec.columns:
            given = getattr(self, parameter)
            names = given.values() if isinstance(given, Mapping) else given
            for column in [] if given is None else as_columns(names):
                sample.source.require(column, parameter)
                columns.append(column)
        if "prediction" in used and roles.estimator is not None:
            inputs = estimators.input_columns(sample.source, roles)
            columns += sample.source.columns if inputs is None else inputs
        return columns

    def fit_sample(self, sample: Sample) -> Fitted:
        """Learn from a reference whose roles are already set. The check is not changed."""
        if sample.n_rows == 0:
            raise InputError("The reference is empty: it has no rows, or every weight is zero.")
        has_model = "estimator" in self.role_names and sample.roles.estimator is not None
        sample = self.as_reference(sample)
        fitted = Fitted(model=Model.of(sample) if has_model else None)
        if not self.reference:
            return fitted
        sample = fitted.with_model(sample)
        if sample.roles.target not in self.with_fit(fitted).columns_read(sample, fitting=True):
            return self._learnt(sample, fitted)
        if (day := closing_day(sample)) is None:
            return self._learnt_from_outcomes(sample, fitted)
        later = Sample(sample.source, replace(sample.roles, as_of=day))
        matured = replace(self._learnt_from_outcomes(later, fitted), model=None)
        try:
            fitted = self._learnt_from_outcomes(sample, fitted)
        except InputError as reason:
            setback = Setback(f"in the reference, {as_clause(reason)}", failed=True)
            fitted = replace(fitted, setback=setback)
        return replace(fitted, matured=(day, matured))

    def _learnt_from_outcomes(self, sample: Sample, blank: Fitted) -> Fitted:
        sample = with_known_outcomes(sample)
        filled = sample.sums(terms.is_zero, of=[Filled(sample.roles.target)])
        return replace(self._learnt(sample, blank), unlabelled_share=float(filled.means.sum()))

    def _learnt(self, sample: Sample, blank: Fitted) -> Fitted:
        try:
            fitted = replace(blank, learned=self.with_fit(blank).learn(sample))
        except Undefined as reason:
            fitted = replace(blank, setback=Setback(f"in the reference, {as_clause(reason)}"))
        return replace(fitted, notes={f"reference_{name}": n for name, n in sample.notes.items()})

    def as_reference(self, sample: Sample) -> Sample:
        """Drop a date role that the reference lacks and the check can do without."""
        if "date" in self.needs or sample.roles.date in sample.source.columns:
            return sample
        return Sample(sample.source, replace(sample.roles, date=None, horizon=None))

    def evaluate_sample(self, sample: Sample, fitted: Fitted) -> Result:
        """Judge a sample whose roles are already set, by what was learnt from a reference."""
        fitted = fitted.as_known_in(sample)
        check, sample = self.with_fit(fitted), fitted.with_model(sample)
        words = vocabulary_of(sample, check.columns_read(sample))
        sample = self.in_scope(sample)
        try:
            if sample.n_rows == 0:
                raise Undefined("the sample is empty: it has no rows, or none with weight")
            if fitted.setback:
                raise Undefined(fitted.setback.reason)
            measurement = check.measure(sample)
        except Undefined as reason:
            return self.unjudged(as_clause(reason), sample)
        if sample.ignored_clients:
            measurement = without_certainty(measurement, self.policy)
        caveats = caveats_on(sample, fitted, self.spec, predicts="prediction" in self.needs)
        return result_of(
            self._blank(sample, words),
            words,
            self.policy,
            measurement,
            sample,
            caveats,
            fitted.notes,
        )

    def in_scope(self, sample: Sample) -> Sample:
        """Keep the rows that the check can judge: for outcomes, those that are known."""
        return with_known_outcomes(sample) if "target" in self.needs else sample

    def needs_scores(self, sample: Sample) -> bool:
        """Tell whether the check judges scores against outcomes, and is given class labels."""
        judges = {"target", "prediction"} <= set(self.needs) and self.target_kind == "classes"
        return judges and self.response != "predict" and holds_hard_labels(sample)

    def not_fitted(self) -> NotFittedError:
        """Say that the check needs a reference."""
        return NotFittedError(
            f"This {type(self).__name__} is not fitted yet. It compares with a reference, so "
            "call fit on the reference sample first."
        )

    def unjudged(self, reason: str, sample: Sample, *, failed: bool = False) -> Result:
        """Give a grey result."""
        words = vocabulary_of(sample)
        return unjudged_result(
            self._blank(sample, words), words, reason, sample.source.n_rows, failed=failed
        )

    def _blank(self, sample: Sample, words: Vocabulary) -> dict[str, Any]:
        """Give the fields of a result that do not depend on the data."""
        params: dict[str, Any] = self.get_params(deep=False)
        params |= {name: getattr(sample.roles, name) for name in self.role_names}
        return {
            "name": self.label,
            "key": self.key,
            **{name: getattr(self.spec, name) for name in _DECLARED},
            **{name: words(getattr(self.spec, name)) for name in ("title", "reading")},
            "positives": words.positives,
            "detail_units": dict.fromkeys(self.spec.percent_details, PERCENT),
            "params": recorded_parameters(params, sample),
            "direction": self.direction,
            "thresholds": self.policy.thresholds,
            "advisory": self.advisory,
        }

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        # scikit-learn reads the signature anew for each `get_params`.
        return list(super()._get_param_names())  # type: ignore[no-untyped-call]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fitted_")

    def __sklearn_clone__(self) -> Self:
        cloned: Self = super().__sklearn_clone__()  # type: ignore[no-untyped-call]
        return ready_to_refit(getattr(self, "estimator", None), cloned)

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        tags.requires_fit = self.reference == "required"
        tags.input_tags.allow_nan = tags.input_tags.string = True
        if hasattr(model := getattr(self, "estimator", None), "__sklearn_tags__"):
            # X goes to the model as it is.
            tags.input_tags = get_tags(model).input_tags
        return tags

    def _watched(self, reference: Sample) -> list[Hashable]:
        """List the columns that must stay numeric. Only a guard has any."""
        return []

    def _open(self, X: Any, y: Any, sample_weight: Any) -> Sample:
        source, roles = open_source(X, y, sample_weight, self.own_roles())
        roles.require_horizon()
        require_no_totals(source, roles)
        if self.target_kind == "classes":
            source, roles = rates_as_counts(source, roles)
        lone_column = len(source.columns) == 1 and source.columns[0] not in roles.columns
        if "prediction" in self.needs and not roles.has_model and lone_column:
            roles = replace(roles, prediction=source.columns[0])
        return Sample(source, roles)

    def _open_current(self, X: Any, y: Any, sample_weight: Any) -> Sample:
        if not self.__sklearn_is_fitted__():
            if self.reference == "required":
                raise self.not_fitted()
            return self._open(X, y, sample_weight)
        if self.reference or self.fitted_.model:
            require_unchanged(self.fit_call_.parameters, self)
        sample = self._open(X, y, sample_weight)
        found, expected = len(sample.source.columns), self.n_features_in_
        # Columns without names pair by position, which is safe only if none came or went.
        if isinstance(X, np.ndarray) and self.reference and found != expected:
            raise InputError(
                f"X has {found} features, but {type(self).__name__} is expecting "
                f"{expected} features as input."
            )
        return sample


Check.__doc__ = with_all_parameters(Check)


def declared_checks(base: type[Check] = Check) -> Iterator[type[Check]]:
    """List every class of check that has been defined, the user's among them."""
    for subclass in base.__subclasses__():
        if hasattr(subclass, "spec"):
            yield subclass
        yield from declared_checks(subclass)
