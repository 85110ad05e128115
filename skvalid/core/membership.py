"""How a check declares, beside its class, which presets run it."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, TypeAlias

from skvalid.data.lifetimes import horizons_of
from skvalid.data.predictions import Predicts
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
