"""Find checks by name, and list them."""

import pandas as pd

from skvalid import checks
from skvalid.core import Check
from skvalid.core.check import declared_checks
from skvalid.exceptions import InputError, did_you_mean


def built_in_checks() -> list[type[Check]]:
    """List the checks that ``skvalid.checks`` exports."""
    exported = (getattr(checks, name) for name in checks.__all__)
    return [
        item
        for item in exported
        if isinstance(item, type) and issubclass(item, Check) and hasattr(item, "spec")
    ]


def checks_by_name() -> dict[str, type[Check]]:
    """Map every key and registry id to its class.

    A user's check cannot replace a check of the test registry. It does take priority over any other
    built-in check with the same key, so that a check added in a later release does not change the
    user's configs and scorers. The built-in check is then still available under a key such as
    ``"skvalid.accuracy"``.
    """
    ours = built_in_checks()
    names = {key: check for check in ours for key in (check.key, f"skvalid.{check.key}")}
    names |= {check.key: check for check in declared_checks() if check not in ours}
    for check in (check for check in ours if check.spec.registry_ids):
        names |= dict.fromkeys([check.key, *check.spec.registry_ids], check)
    return names


def get_check(name: str) -> type[Check]:
    """Find a check's class by its key or its registry id.

    Parameters
    ----------
    name : str
        Such as ``"feature_psi"`` or ``"r_4_5_PSI_model"``. The key of a check of your own works
        once its class is defined.

    Returns
    -------
    type
        The check's class.

    Examples
    --------
    >>> from skvalid import get_check
    >>> get_check("r_4_5_PSI_model").key
    'psi'
    """
    names = checks_by_name()
    if name not in names:
        hint = did_you_mean(name, names) or " skvalid.list_checks() lists them."
        raise InputError(f"There is no check {name!r}.{hint}")
    return names[name]


def list_checks() -> pd.DataFrame:
    """List all built-in checks.

    Returns
    -------
    DataFrame
        A row for each check: its ``key``, ``class``, ``title``, ``topic``, ``registry_ids``,
        ``formula``, ``direction``, ``unit``, default ``thresholds``, the roles that it ``needs``,
        and whether a ``reference`` is "required" or "optional".

    Examples
    --------
    >>> from skvalid import list_checks
    >>> list_checks().set_index("key").loc["gini", ["class", "topic", "direction"]].tolist()
    ['Gini', 'discrimination', 'higher']
    """
    rows = [
        {
            "key": check.key,
            "class": check.__name__,
            **{
                name: getattr(check.spec, name)
                for name in ("title", "topic", "registry_ids", "formula", "direction", "unit")
            },
            "thresholds": check().policy.thresholds,
            "needs": check.spec.needs,
            "reference": check.spec.reference,
        }
        for check in built_in_checks()
    ]
    return pd.DataFrame(rows, dtype=object).sort_values(["topic", "key"], ignore_index=True)
