"""The checks of each preset. ``skvalid.presets`` and configs both build their suites from these."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from skvalid import checks
from skvalid.checks import Check, Thresholds
from skvalid.checks.catalogue import built_in_checks
from skvalid.core.spec import Settings, members_of
from skvalid.data.limits import require_choice
from skvalid.exceptions import InputError, did_you_mean
from skvalid.stats.labels import natural_key

# Each preset's own settings.
PRESETS: dict[str, Settings] = {
    "pd_model": {"period": "quarter"},
    "classifier": {"period": "quarter"},
    "regressor": {"period": "quarter", "two_sided": True},
    "lgd_model": {"period": "quarter"},
    "lifetime_pd": {"period": "year", "two_sided": True},
    "monitoring": {"period": "month"},
    "data_profile": {"title": "Data profile"},
    "registry": {},
}
# A check that needs one of these roles is added with it, and is not listed as skipped without it.
_ADDING = {"challenger", "cutoff", "exposure", "group"}
_ADDING |= {"master_scale", "model_grade", "previous_grade"}
# The checks that put one question to the grades and to the prediction share the user's limits.
_OF_GRADES = {"gini": "grade_gini", "psi": "grade_psi"}


def _registry() -> list[Check]:
    registered = [check for check in built_in_checks() if check.spec.registry_ids]
    registered.sort(key=lambda check: natural_key(check.spec.registry_ids[0]))
    own: dict[type[Check], dict[str, Any]] = {
        checks.ScoreBands: {"exact_extremes": False},
        checks.Describe: {"exact_extremes": False},
        checks.ChiSquareClasses: {"method": "goodness_of_fit"},
        checks.ChiSquareColumns: {"method": "goodness_of_fit"},
    }
    return [
        check(advisory=check.spec.topic == "features", **own.get(check, {})) for check in registered
    ]


def _checks_of(preset: str, given: Settings) -> list[Check]:
    """Collect the checks that declare this preset."""
    if "control" in given and "group" not in given:
        raise InputError("control= names a level of a protected attribute: pass group= too.")
    if preset == "registry":
        return _registry()
    absent = (_ADDING | {"features", "date"} if preset == "lifetime_pd" else _ADDING) - set(given)
    settings = {**given, "preset": preset}
    found = [one for check in built_in_checks() for one in members_of(check, settings)]
    if preset == "data_profile" and given.keys().isdisjoint({"features", "estimator"}):
        for check in (c for c in found if c.needs == ("features",) and c.reference != "required"):
            check.features = "all"
    return [check for check in found if absent.isdisjoint(check.needs)]


# Each preset's checks, and its defaults for the suite's parameters.


def preset_parameters(name: str, thresholds: Any, settings: Settings) -> dict[str, Any]:
    """Give the arguments of a preset's suite. The ``checks`` among ``settings`` are added to it."""
    require_choice("preset", name, PRESETS)
    if not isinstance(thresholds, Mapping | None):
        raise InputError("thresholds maps a check's name to its limits: {'gini': (0.5, 0.35)}.")
    given = {key: value for key, value in settings.items() if value is not None}
    added = given.pop("checks", ())
    if not isinstance(added, Sequence) or not all(isinstance(check, Check) for check in added):
        raise InputError("checks takes a list of instances, such as [checks.Mean(column='age')].")
    ours = {check.label: check for check in _checks_of(name, given)}
    chosen = (check for check in added if getattr(check, "metric", None) is not None)
    if "performance_change" in ours and any(c.label == "performance_change" for c in chosen):
        # One metric of the user's must not switch off the measures that would see another fault.
        own = ours["performance_change"].set_params(name="overall_performance_change")
        ours = {check.label: check for check in [*ours.values(), own]}
    default_limits: dict[str, Thresholds] = {
        label: check.thresholds for label, check in ours.items()
    }
    # An added check with the name of one of ours takes its place. They are copied, as ours are new.
    members = ours | {check.label: copy.copy(check) for check in added}
    if len({check.label for check in added}) < len(added):
        raise InputError("Two of the added checks have the same name. Tell them apart with name=.")
    named = {
        alias: check for check in list(members.values())[::-1] for alias in check.spec.registry_ids
    }
    named |= members
    theirs = {check.label for check in added}
    for alias, limits in (thresholds or {}).items():
        if alias not in named:
            hint = did_you_mean(alias, members)
            raise InputError(f"thresholds names {alias!r}, which this preset does not run.{hint}")
        theirs.add(named[alias].set_params(thresholds=limits).label)
    for leader, label in _OF_GRADES.items():
        is_graded = "grade" in given or "master_scale" in given
        if is_graded and leader in theirs and label in members and label not in theirs:
            theirs.add(members[label].set_params(thresholds=members[leader].thresholds).label)
    default_limits = {
        label: limits for label, limits in default_limits.items() if label not in theirs
    }
    origin = {
        "checks": list(members.values()),
        "from_preset": name,
        "default_limits": default_limits,
    }
    return {"strict": False, **PRESETS[name], **origin, **given}
