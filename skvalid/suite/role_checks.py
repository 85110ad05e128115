"""The checks that a preset runs only once their roles are given. None is listed as skipped."""

import contextlib
from collections.abc import Sequence

from sklearn.exceptions import NotFittedError

from skvalid.checks import Check
from skvalid.core.membership import Settings
from skvalid.data import Sample
from skvalid.data.adapters import named_inputs
from skvalid.data.limits import as_columns
from skvalid.data.predictions import has_scores_to_cut
from skvalid.data.roles import SUITE_ROLES
from skvalid.exceptions import InputError

# A suite's parameters, without those that are `None`.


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
