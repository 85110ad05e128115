"""Ready-made suites.

Each takes ``thresholds``, a mapping from a check's name or registry id to your own
``(yellow, red)`` or ``None``, and any parameter of ``Suite``. A check that lacks a role or a
reference is listed in ``Report.skipped`` with the reason. Feature strength and collinearity are
advisory, since one weak feature does not fail a model.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

from skvalid import checks
from skvalid.checks import Check, Thresholds
from skvalid.exceptions import InputError, did_you_mean
from skvalid.suite import Suite

Limits: TypeAlias = Mapping[str, Thresholds] | None


def pd_model(*, thresholds: Limits = None, **settings: Any) -> Suite:
    """Build the suite for a probability of default or a scorecard.

    Parameters
    ----------
    thresholds : mapping, optional
        Your own limits, such as ``{"gini": (0.5, 0.35)}``.
    **settings
        The roles and other parameters of ``Suite``. ``period`` defaults to "quarter".

    Returns
    -------
    Suite
    """
    members = [
        checks.ExcludedRows(),
        checks.FillRate(),
        checks.Gini(),
        checks.RocAuc(),
        checks.KS(),
        checks.AccuracyRatio(),
        checks.Lift(),
        checks.ScoreBands(),
        checks.HosmerLemeshow(),
        checks.BinomialTest(),
        checks.CalibrationByGrade(),
        checks.Brier(),
        checks.HHI(),
        checks.PSI(),
        checks.FeaturePSI(),
        checks.GiniDifference(),
        checks.GiniByPeriod(),
        checks.DefaultRateByPeriod(),
        checks.ADWIN(),
        checks.FeatureGini(advisory=True),
        checks.FeatureInformationValue(advisory=True),
        checks.VIF(advisory=True),
    ]
    return _suite(members, thresholds, settings, period="quarter")


def _suite(
    members: list[Check], thresholds: Limits, settings: dict[str, Any], **defaults: Any
) -> Suite:
    named = {alias: check for check in members[::-1] for alias in check.spec.registry_ids}
    named |= {check.label: check for check in members}
    for name, limits in (thresholds or {}).items():
        if name not in named:
            raise InputError(
                f"thresholds names {name!r}, which this preset does not run."
                + did_you_mean(name, [check.label for check in members])
            )
        named[name].set_params(thresholds=limits)
    given = {name: value for name, value in settings.items() if value is not None}
    suite = Suite(members, **{"strict": False, **defaults, **given})
    suite.check_params()
    return suite
