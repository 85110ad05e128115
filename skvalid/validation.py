"""The main job in one call."""

import inspect
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ParamSpec, cast

from sklearn.base import is_classifier, is_regressor

from skvalid.core import Check
from skvalid.core.parameters import with_all_parameters
from skvalid.core.reporting import positives_of
from skvalid.data import Roles, Sample
from skvalid.data.adapters import regresses, scikit_learn_model
from skvalid.data.columns import not_numbers
from skvalid.data.count_tables import looks_like_rates, require_rates, which_weights
from skvalid.data.labels import require_one_spelling, show_labels
from skvalid.data.limits import MAX_NUMBERED_CLASSES
from skvalid.data.opening import open_source
from skvalid.data.predictions import class_codes, plainly_holds_amounts, require_known_classes
from skvalid.data.requests import Frequent
from skvalid.data.roles import describe
from skvalid.data.totals import require_no_totals
from skvalid.exceptions import InputError, did_you_mean
from skvalid.results import Report
from skvalid.suite.preset_checks import preset_parameters
from skvalid.suite.suite import Suite

Arguments = ParamSpec("Arguments")


@dataclass(eq=False, repr=False)
class _Call(Suite):
    """The arguments of ``validate``: its own, and those of ``Suite`` with the role table."""

    current: Any
    reference: Any = None
    _: KW_ONLY
    y: Any = None
    sample_weight: Any = None
    reference_y: Any = None
    reference_weight: Any = None
    preset: str | None = None
    thresholds: Mapping[str, Any] | None = None
    checks: Sequence[Check] = ()
    # The preset sets these.
    strict: bool = field(default=False, init=False)
    from_preset: None = field(default=None, init=False)
    default_limits: None = field(default=None, init=False)


def _taking(
    call: Callable[Arguments, object],
) -> Callable[[Callable[..., Report]], Callable[Arguments, Report]]:
    """Spell out a function's ``**settings``: for editors by its type, and for ``help`` here."""

    def described(function: Any) -> Any:
        call.__doc__, signature = function.__doc__, inspect.signature(call)
        function.__signature__ = signature.replace(return_annotation=Report)
        others = rf"(?m)^(?!(?:{'|'.join(signature.parameters)}) )\w+ : .*\n(?: {{4}}.*\n)*"
        function.__doc__ = re.sub(others, "", with_all_parameters(cast("type", call)))
        return function

    return described


@_taking(_Call)
def validate(
    current: Any,
    reference: Any = None,
    *,
    y: Any = None,
    sample_weight: Any = None,
    reference_y: Any = None,
    reference_weight: Any = None,
    preset: str | None = None,
    thresholds: Mapping[str, Any] | None = None,
    checks: Sequence[Check] = (),
    **settings: Any,
) -> Report:
    """Validate a model on a sample, against a reference if there is one.

    Parameters
    ----------
    current : frame
        The sample to judge.
    reference : frame, optional
        What to compare it with, usually the development sample.
    y, sample_weight : array-like, optional
        The outcomes and the weights of ``current``, in place of ``target`` and ``weight``.
    reference_y, reference_weight : array-like, optional
        The same for the reference.
    preset : str, optional
        The name of a function in ``skvalid.presets``. By default it follows from the roles:
        "pd_model" for a binary target with scores, "classifier" for predicted labels, "regressor"
        for a numeric target, "monitoring" without a target, and "data_profile" without a model.
        With ``duration`` or ``predictions`` it is "lifetime_pd".
    thresholds : mapping, optional
        Your own limits, such as ``{"gini": (0.5, 0.35)}``. They count in the verdict as they stand.
    checks : sequence of Check, optional
        Checks to add to the preset. Their lights count as they stand too.

    Returns
    -------
    Report
        What could not run is in its ``skipped``, with the reason.

    Examples
    --------
    >>> from skvalid import validate
    >>> from skvalid.datasets import make_credit_portfolio
    >>> train = make_credit_portfolio()
    >>> test = make_credit_portfolio(drift=1.0, random_state=1)
    >>> report = validate(test, reference=train, target="default", prediction="pd",
    ...                   features=["dti", "purpose"])
    >>> print(report["feature_psi"].light)
    red
    """
    known = Suite([]).get_params(deep=False).keys() - {"checks"}
    for name in settings.keys() - known:
        raise InputError(f"validate has no parameter {name!r}.{did_you_mean(name, known)}")
    roles = Roles.among(settings)
    sample = telling = Sample(*open_source(current, y, sample_weight, roles))
    if sample.source.n_rows == 0:
        raise InputError("The current sample is empty: it has no rows.")
    require_no_totals(sample.source, sample.roles)
    require_known_classes(sample)
    if preset is None and reference is not None and _awaits_outcomes(sample):
        telling = Sample(*open_source(reference, reference_y, reference_weight, roles))
        telling = telling if telling.source.has(telling.roles.target) else sample
    name = _choose_preset(telling, compares=reference is not None) if preset is None else preset
    if preset is None and name == "pd_model":
        # Any score of two classes gets this preset, so it is no sign of credit risk here.
        settings["positives"] = positives_of(sample.roles)
    suite = Suite(**preset_parameters(name, thresholds, settings | {"checks": checks}))
    suite.check_params()
    if reference is not None:
        if sample_weight is not None and reference_weight is None:
            raise InputError("sample_weight is for the current sample. Pass reference_weight too.")
        try:
            suite.fit(reference, reference_y, sample_weight=reference_weight)
        except InputError as error:
            error.add_note("This is about the reference, and not the current sample.")
            raise
    return suite.evaluate(sample.source, y, sample_weight=sample_weight)


def _awaits_outcomes(sample: Sample) -> bool:
    target = sample.roles.target
    return sample.source.has(target) and not sample.summary(Frequent(target)).rows


def _choose_preset(sample: Sample, *, compares: bool) -> str:
    roles = sample.roles
    if any(role is not None for role in (roles.duration, roles.event, roles.predictions)):
        return "lifetime_pd"
    if roles.target is None:
        rated = roles.has_model or (compares and roles.grade is not None)
        return "monitoring" if rated else "data_profile"
    target = sample.column_of("target")
    found = sample.summary(Frequent(target))
    require_one_spelling(found.labels, describe(target))
    numeric = sample.source.kind(target) == "number"
    model = scikit_learn_model(roles.estimator)
    if not roles.has_model and roles.grade is None:
        return "data_profile"
    if roles.weight_kind != "sampling" and looks_like_rates(sample.source, roles):
        if roles.weight_kind is None:
            raise which_weights(roles, "a row for each grade, with its default rate")
        return "pd_model"
    require_rates(sample.source, roles)
    if roles.estimator is not None and sample.predicts_classes:
        return "classifier"
    if found.n_levels <= 2 and not found.has_fractions:
        if _predicts_labels(sample, found.labels):
            return "classifier"
        if not regresses(model) or set(found.labels) <= {0, 1}:
            sample.require("outcome")
            return "pd_model"
    if not roles.has_model:
        return "data_profile"
    if model is not None and (is_classifier(model) or is_regressor(model)):
        return "classifier" if is_classifier(model) else "regressor"
    if not numeric and _predicts_labels(sample, found.labels):
        return "classifier"
    if roles.pos_label is not None or roles.higher_is_safer:
        sample.require("outcome")
    if plainly_holds_amounts(sample.source, target):
        if _predicts_labels(sample, []):
            raise InputError(
                f"The target, {describe(target)}, holds amounts and the prediction only 0 and 1. "
                "Are the two swapped? If not, pass preset='regressor'."
            )
        return "regressor"
    if not numeric and sum(str(label).strip().isdecimal() for label in found.labels) > 1:
        raise not_numbers(target, "category", found.labels)
    shown = f" ({show_labels(found.labels)})" if found.n_levels <= MAX_NUMBERED_CLASSES else ""
    raise InputError(
        f"The target, {describe(target)}, has {found.n_levels:,} distinct values{shown}, so the "
        "task is ambiguous. Pass preset='classifier' or preset='regressor'. For a PD model, reduce "
        "the target to two classes."
    )


def _predicts_labels(sample: Sample, classes: list[Hashable]) -> bool:
    model = sample.roles.estimator
    if model is not None:
        if hasattr(model, "predict_proba") or hasattr(model, "decision_function"):
            return False
        if (tagged := scikit_learn_model(model)) is not None:
            return bool(is_classifier(tagged))
    elif sample.roles.prediction is None:
        return False
    column = sample.predicted("predict")
    if sample.source.kind(column) == "category":
        return not set(sample.summary(Frequent(column)).labels).isdisjoint(classes)
    if sample.source.kind(column) != "number" or any(isinstance(c, str) for c in classes):
        return False
    codes = class_codes(sample, column, 2)
    return bool(codes) and codes <= {0, 1, *classes}
