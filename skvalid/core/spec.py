"""What a check declares about itself, and about the presets that run it."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypedDict

from skvalid.data.estimators import Response
from skvalid.data.lifetimes import horizons_of
from skvalid.data.predictions import Predicts
from skvalid.measures import Measure
from skvalid.results import Direction
from skvalid.results.formatting import P_VALUE, PERCENT
from skvalid.storable import Class

# The roles and options that a preset was given, and its name under "preset".
Settings: TypeAlias = Mapping[str, Any]
Condition: TypeAlias = Callable[[Settings], Any]

PREDICTS: dict[str, Predicts] = {
    "pd_model": "probabilities",
    "classifier": "classes",
    "regressor": "amounts",
    "lgd_model": "amounts",
}
OF_MODELS, OF_AMOUNTS = tuple(PREDICTS), ("regressor", "lgd_model")
OF_FEATURES = (*OF_MODELS, "lifetime_pd", "data_profile")
# The registry's limits for Gini suit one kind of portfolio. These only say that a model is weak.
GINI_FLOORS = (0.2, 0.1)
_MEMBERS: dict[type, list[tuple[tuple[str, ...], Condition, dict[str, Any]]]] = {}


class Scale(TypedDict, total=False):
    """The direction, range and unit that several checks have in common."""

    direction: Direction
    range: tuple[float, float]
    unit: str


P_VALUE_SCALE = Scale(direction="higher", range=(0, 1), unit=P_VALUE)
AUC_SCALE = Scale(direction="higher", range=(0, 1))
GINI_SCALE = Scale(direction="higher", range=(-1, 1), unit=PERCENT)
SHARE_SCALE = Scale(direction="higher", range=(0, 1), unit=PERCENT)
# The share of the rows that have some fault.
FAULT_SCALE = Scale(direction="lower", range=(0, 1), unit=PERCENT)
# Observed over expected, less one.
EXCESS_SCALE = Scale(direction="zero", range=(-1, math.inf), unit=PERCENT)
DISTANCE_SCALE = Scale(direction="lower", range=(0, math.inf))
ReferenceUse: TypeAlias = Literal["required", "optional"] | None


@dataclass(frozen=True, kw_only=True)
class Spec:
    """The declaration of a check. Its scorer, documentation and common tests are built from it.

    Parameters
    ----------
    title : str
        The check's heading, and the subject of its message: "<title> is 40.6%".
    topic : str
        Its section of the report. The built-in topics are the names of the packages in
        ``skvalid.checks``, such as "discrimination", "calibration" and "stability".
    formula : str
        The definition of its value, in a line.
    reading : str
        A short explanation of how to read the result, for a reader who is not a statistician.
    registry_ids : tuple of str
        Its ids in the test registry.
    direction : {"higher", "lower", "zero"}, optional
        Which way is better. Without one there is no light and no ``score``.
    range : tuple of float
        The values that it can take.
    passes_on_limit : bool
        Whether a value that is exactly on a threshold gets the better colour, and not the worse.
    unit : str
        ``"%"`` to show the value as a percentage, ``"points"`` if it is a gap between two
        percentages, or ``"p"`` if it is a p-value.
    p_side : {"one-sided", "two-sided"}, optional
        Whether its p-values are one-sided or two-sided.
    percent_details : tuple of str
        Its details to show as percentages.
    needs : tuple of str
        The roles and parameters that it requires. An estimator also satisfies "prediction".
    columns : tuple of str
        Its parameters, beyond the roles, that name one or more columns.
    response : {"score", "probability", "predict"}
        The kind of model output that it uses.
    reference : {"required", "optional"}, optional
        Whether it requires a reference or can optionally use one. In both cases, ``fit`` calls
        ``learn``.
    reference_needs : tuple of str
        The roles that the reference must have, where they differ from ``needs``.
    weighted : bool
        False if it cannot use weights. Its message then says so.
    measure : skvalid.measures.Measure, optional
        Its formula. The check then needs no ``measure`` method, and ``compare`` can pair it.
    metric : str or callable, optional
        A function of ``(y_true, y_pred)`` that gives the same value, or its name in
        ``skvalid.metrics``.

    Examples
    --------
    See ``Check`` for a complete check.

    >>> from skvalid import checks
    >>> spec = checks.Spec(title="Late payments", direction="lower", range=(0, 1), unit="%")
    >>> spec.needs
    ('target', 'prediction')
    >>> checks.Gini.spec.formula
    '2·AUC − 1, signed'
    """

    title: str
    topic: str = "other"
    formula: str = ""
    reading: str = ""
    registry_ids: tuple[str, ...] = ()
    direction: Direction | None = None
    range: tuple[float, float] = (-math.inf, math.inf)
    passes_on_limit: bool = False
    unit: str = ""
    p_side: Literal["one-sided", "two-sided", ""] = ""
    percent_details: tuple[str, ...] = ()
    needs: tuple[str, ...] = ("target", "prediction")
    columns: tuple[str, ...] = ()
    response: Response = "score"
    reference: ReferenceUse = None
    reference_needs: tuple[str, ...] = ()
    weighted: bool = True
    measure: Measure | None = None
    metric: str | Callable[..., float] | None = None


def in_presets(*presets: str, when: Condition = bool, **params: Any) -> Callable[[Class], Class]:
    """Have these presets run a check with these parameters, if their settings pass ``when``.

    A parameter that depends on the settings is a function of them.
    """

    def declare(check: Class) -> Class:
        _MEMBERS.setdefault(check, []).insert(0, (presets, when, params))
        return check

    return declare


def members_of(check: type, settings: Settings) -> Iterator[Any]:
    """Make the instances of a check that a preset runs."""
    for presets, when, params in _MEMBERS.get(check, ()):
        if settings["preset"] in presets and when(settings):
            yield check(**{n: one(settings) if callable(one) else one for n, one in params.items()})


def given(*names: str) -> Condition:
    """Make the condition that one of these roles is given."""
    return lambda settings: not settings.keys().isdisjoint(names)


def kind_predicted(settings: Settings) -> Predicts | None:
    """Say what the preset's model predicts, if the preset knows."""
    return PREDICTS.get(settings["preset"])


def has_pds(settings: Settings) -> bool:
    """Tell whether there is a model whose output is not in points."""
    return given("prediction", "estimator")(settings) and not settings.get("higher_is_safer")


def has_grades(settings: Settings) -> bool:
    """Tell whether grades are given, or follow from a master scale."""
    return "grade" in settings or ("master_scale" in settings and has_pds(settings))


def longest_horizon(settings: Settings) -> Hashable:
    """Name the column of the lifetime PD at the last horizon."""
    return [*horizons_of(settings["predictions"]).values()][-1]
