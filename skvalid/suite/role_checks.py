"""The checks that a preset runs only once their roles are given. None is listed as skipped."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from sklearn.exceptions import NotFittedError

from skvalid import checks
from skvalid.checks import Check
from skvalid.data import Sample
from skvalid.data.adapters import adapted, n_classes, named_inputs
from skvalid.data.limits import as_columns
from skvalid.data.predictions import Predicts, has_scores_to_cut
from skvalid.data.roles import SUITE_ROLES
from skvalid.exceptions import InputError

# A suite's parameters, without those that are `None`.
Settings: TypeAlias = Mapping[str, Any]

PREDICTS: dict[str, Predicts] = {
    "pd_model": "probabilities",
    "lgd_model": "amounts",
    "regressor": "amounts",
    "classifier": "classes",
}


def checks_for_roles(preset: str, settings: Settings) -> list[Check]:
    """List what a preset runs beyond its fixed checks."""
    topics = _explanation, _rating, _decisions, _fairness, _losses
    return [check for topic in topics for check in topic(preset, settings)]


def unused_roles(ran: Sequence[Check], sample: Sample, defaults: Settings) -> list[str]:
    """Name the roles that were given, and that none of the checks which ran makes use of."""
    used, roles = {"n_jobs", "positives", "reference_is_training"}, sample.roles
    for check in ran:
        own = check.own_roles()
        shadowed = {name for name in own.named if own.named[name] != roles.named.get(name)}
        used |= check.roles_used(own.over(roles)) - shadowed
    if any("prediction" in c.needs for c in ran) and all(c.target_kind != "amounts" for c in ran):
        used.add("higher_is_safer")
    used.add("edges")
    if roles.cutoff is not None and roles.group is None:
        with contextlib.suppress(InputError, NotFittedError):
            used -= set() if has_scores_to_cut(sample) else {"cutoff"}
    given = {name: getattr(roles, name) for name in SUITE_ROLES if name not in used}
    return _unused_edges(ran, sample) + [
        name
        for name, value in given.items()
        if value is not None
        and value is not False
        and not (name in defaults and value == defaults[name])
    ]


def _unused_edges(ran: Sequence[Check], sample: Sample) -> list[str]:
    roles = sample.roles
    read = {roles.prediction, *roles.reserved}
    takes = (
        {"features", "edges"}
        if roles.features is not None or roles.estimator is not None
        else {"features"}
    )
    if any(takes <= check.role_names for check in ran if "features" in check.needs):
        given = named_inputs(roles.estimator) if roles.features is None else roles.features
        read |= set(
            sample.source.columns if given is None or str(given) == "all" else as_columns(given)
        )
    unread = [name for name in map(str, roles.edges or ()) if name not in map(str, read)]
    if len(unread) == len(roles.edges or ()):
        return ["edges"] if unread else []
    return [f"the edges of {name}" for name in unread]


def _explanation(preset: str, settings: Settings) -> list[Check]:
    has_features = "features" in settings or "edges" in settings
    if "estimator" not in settings and not (has_features and "prediction" in settings):
        return []
    found: list[Check] = []
    if preset in PREDICTS:
        # A right classifier errs more near its boundary, and only its probabilities say how much.
        is_lit = preset != "classifier" or n_classes(adapted(settings.get("estimator"))) > 2
        unlit: dict[str, Any] = {} if is_lit else {"thresholds": None}
        found.append(checks.WeakSegments(predicts=PREDICTS[preset], **unlit))
    two_classes = n_classes(adapted(settings.get("estimator"))) == 2
    if preset in (*PREDICTS, "monitoring") and (preset != "classifier" or two_classes):
        found.append(checks.DriftImpact())
    return found


def _rating(preset: str, settings: Settings) -> list[Check]:
    if preset not in ("pd_model", "monitoring"):
        is_pooled = preset == "lgd_model" and "previous_grade" in settings
        return [checks.Migration()] if is_pooled else []
    scaled, graded = "master_scale" in settings, "grade" in settings
    has_model = "prediction" in settings or "estimator" in settings
    has_pds = has_model and not settings.get("higher_is_safer")
    on_outcomes = preset == "pd_model" and (graded or (scaled and has_pds))
    wanted = {
        checks.MasterScale: scaled and graded and has_pds,
        checks.GradeBacktest: on_outcomes and "date" in settings and (scaled or has_pds),
        checks.PrudentPd: on_outcomes,
        checks.Overrides: "model_grade" in settings,
        checks.Migration: "previous_grade" in settings,
    }
    return [check() for check, is_wanted in wanted.items() if is_wanted]


def _decisions(preset: str, settings: Settings) -> list[Check]:
    found: list[Check] = []
    if "coefficients" in settings and preset in ("pd_model", "lgd_model", "regressor"):
        found.append(checks.Coefficients(coefficients=settings["coefficients"]))
    if preset == "pd_model":
        wanted: dict[type[Check], set[str]] = {
            checks.ModelComparison: {"challenger"},
            checks.CutoffTable: {"cutoff"},
            checks.SwapSet: {"challenger", "cutoff"},
        }
        found += [check() for check, roles in wanted.items() if roles <= settings.keys()]
    return found


def _fairness(preset: str, settings: Settings) -> list[Check]:
    if "group" not in settings:
        if "control" in settings:
            raise InputError("control= names a level of a protected attribute: pass group= too.")
        return []
    at_cutoff: list[Check] = [checks.AdverseImpact()] if "cutoff" in settings else []
    match preset:
        case "pd_model":
            return [*at_cutoff, checks.GroupGaps(target_holds="classes", use_predict=False)]
        case "classifier":
            # A classifier is judged by its classes, and its probabilities need not be calibrated.
            gaps = checks.GroupGaps(target_holds="classes", thresholds=None)
            return [checks.AdverseImpact(), gaps]
        case "regressor" | "lgd_model":
            return [*at_cutoff, checks.GroupGaps(target_holds="amounts")]
        case "monitoring":
            return [checks.AdverseImpact(use_predict=False)]
    return []


def _losses(preset: str, settings: Settings) -> list[Check]:
    if "exposure" not in settings:
        return []
    if preset in ("lgd_model", "regressor"):
        return [checks.LossShortfall(), checks.LossCapture()]
    return [checks.ObservedToExpectedByExposure()] if preset == "pd_model" else []
