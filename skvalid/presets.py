"""Ready-made suites.

Each preset takes ``thresholds``, ``checks`` to add, and any parameter of ``Suite``. Your own
thresholds always count in the verdict. A preset's thresholds count only as far as the confidence
interval confirms that they are exceeded. A check that lacks a role or a reference is listed in
``Report.skipped`` with the reason. Feature strength and collinearity are advisory, since one weak
feature does not make a model fail.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

from skvalid.checks import Thresholds
from skvalid.suite.preset_checks import preset_parameters
from skvalid.suite.suite import Suite

Limits: TypeAlias = Mapping[str, Thresholds] | None


def pd_model(*, thresholds: Limits = None, **settings: Any) -> Suite:
    """Build the suite for a probability of default or a scorecard.

    Parameters
    ----------
    thresholds : mapping, optional
        Your own limits. Each key is a check's name or registry id. Each value is ``(yellow, red)``,
        or ``None`` for no light.
    **settings
        The roles, such as the names of columns, and any other parameter of ``Suite``. ``period``
        defaults to "quarter". ``checks`` are added to the preset's own checks.

    Returns
    -------
    Suite
        Call ``evaluate`` on it to get a report. To compare with a reference sample, call ``fit``
        first.

    Examples
    --------
    >>> from skvalid import datasets, presets
    >>> loans = datasets.make_credit_portfolio(2_000)
    >>> suite = presets.pd_model(target="default", prediction="pd", thresholds={"gini": (0.4, 0.3)})
    >>> print(suite.evaluate(loans)["gini"].light)
    green
    """
    return _suite("pd_model", thresholds, settings)


def classifier(*, thresholds: Limits = None, **settings: Any) -> Suite:
    """Build the suite for a model that predicts two or more classes.

    ``Skill`` compares the predicted classes with guessing. F1, precision and recall have no light
    unless you give them ``thresholds``. For more than two classes they are macro averages. To
    measure how well scores rank, use ``pd_model``.

    Parameters
    ----------
    thresholds : mapping, optional
        Your own limits. Each key is a check's name or registry id. Each value is ``(yellow, red)``,
        or ``None`` for no light.
    **settings
        The roles, such as the names of columns, and any other parameter of ``Suite``. ``checks``
        are added to the preset's own checks.

    Returns
    -------
    Suite
        Call ``evaluate`` on it to get a report. To compare with a reference sample, call ``fit``
        first.

    Examples
    --------
    >>> from skvalid import presets
    >>> data = {"actual": [1, 1, 1, 1, 0] * 20, "predicted": [1, 1, 0, 0, 1] * 20}
    >>> report = presets.classifier(target="actual", prediction="predicted").evaluate(data)
    >>> report["recall"].value
    0.5
    """
    return _suite("classifier", thresholds, settings)


def regressor(*, thresholds: Limits = None, **settings: Any) -> Suite:
    """Build the suite for a model that predicts numbers.

    ``Skill`` compares the model with always predicting the mean, and ``RelativeBias`` tests for a
    bias in either direction. The measures that are in the target's unit have no light unless you
    give them ``thresholds``.

    Parameters
    ----------
    thresholds : mapping, optional
        Your own limits. Each key is a check's name or registry id. Each value is ``(yellow, red)``,
        or ``None`` for no light.
    **settings
        The roles, such as the names of columns, and any other parameter of ``Suite``. ``checks``
        are added to the preset's own checks.

    Returns
    -------
    Suite
        Call ``evaluate`` on it to get a report. To compare with a reference sample, call ``fit``
        first.

    Examples
    --------
    >>> from skvalid import presets
    >>> data = {"actual": [10.5, 20.5, 30.5] * 20, "predicted": [12.5, 18.5, 25.5] * 20}
    >>> report = presets.regressor(target="actual", prediction="predicted").evaluate(data)
    >>> report["mae"].value
    3.0
    """
    return _suite("regressor", thresholds, settings)


def lgd_model(*, thresholds: Limits = None, **settings: Any) -> Suite:
    """Build the suite for a model of LGD or CCF.

    The realised and the estimated values are fractions. The role ``grade`` names the column of the
    pools.

    Parameters
    ----------
    thresholds : mapping, optional
        Your own limits. Each key is a check's name or registry id. Each value is ``(yellow, red)``,
        or ``None`` for no light.
    **settings
        The roles, such as the names of columns, and any other parameter of ``Suite``. ``checks``
        are added to the preset's own checks.

    Returns
    -------
    Suite
        Call ``evaluate`` on it to get a report. To compare with a reference sample, call ``fit``
        first.

    Examples
    --------
    >>> from skvalid import presets
    >>> loans = {"lgd": [0.1, 0.3, 0.8] * 20, "estimate": [0.2, 0.3, 0.5] * 20}
    >>> report = presets.lgd_model(target="lgd", prediction="estimate").evaluate(loans)
    >>> round(report["relative_bias"].value, 2)
    0.2
    """
    return _suite("lgd_model", thresholds, settings)


def lifetime_pd(*, thresholds: Limits = None, **settings: Any) -> Suite:
    """Build the suite for cumulative PDs over several horizons, as IFRS 9 and CECL need.

    It takes the roles ``duration``, ``event`` and ``predictions``. Its ``date`` is the day of
    origination.

    Parameters
    ----------
    thresholds : mapping, optional
        Your own limits. Each key is a check's name or registry id. Each value is ``(yellow, red)``,
        or ``None`` for no light.
    **settings
        The roles, such as the names of columns, and any other parameter of ``Suite``. ``period``
        defaults to "year". ``two_sided`` defaults to True, since provisions must be unbiased.
        ``checks`` are added to the preset's own checks.

    Returns
    -------
    Suite
        Call ``evaluate`` on it to get a report. To compare with a reference sample, call ``fit``
        first.

    Examples
    --------
    >>> from skvalid import datasets, presets
    >>> loans = datasets.make_lifetime_loans(2_000, horizons=[12, 24], miscalibration=2)
    >>> suite = presets.lifetime_pd(
    ...     duration="duration", event="event", predictions={12: "pd_12", 24: "pd_24"}
    ... )
    >>> print(suite.evaluate(loans).answers["calibration"].light)
    red
    """
    return _suite("lifetime_pd", thresholds, settings)


def monitoring(*, thresholds: Limits = None, **settings: Any) -> Suite:
    """Build the suite for a model in production, whose outcomes are not known yet.

    The reference's outcomes are used to estimate the Gini. If the current sample has outcomes too,
    the performance is compared. For a series of periods, use ``Monitor``.

    Parameters
    ----------
    thresholds : mapping, optional
        Your own limits. Each key is a check's name or registry id. Each value is ``(yellow, red)``,
        or ``None`` for no light.
    **settings
        The roles, such as the names of columns, and any other parameter of ``Suite``. ``period``
        defaults to "month". ``checks`` are added to the preset's own checks.

    Returns
    -------
    Suite
        Call ``evaluate`` on it to get a report. To compare with a reference sample, call ``fit``
        first.

    Examples
    --------
    >>> from skvalid import datasets, presets
    >>> reference = datasets.make_credit_portfolio(2_000)
    >>> current = datasets.make_credit_portfolio(2_000, drift=1.5, random_state=1)
    >>> suite = presets.monitoring(prediction="pd", features=["dti"]).fit(reference)
    >>> print(suite.evaluate(current).answers["stability"].light)
    red
    """
    return _suite("monitoring", thresholds, settings)


def data_profile(*, thresholds: Limits = None, **settings: Any) -> Suite:
    """Build the suite for data without a model.

    If ``features`` is not given, the checks that cannot change the report's light cover every
    column.

    Parameters
    ----------
    thresholds : mapping, optional
        Your own limits. Each key is a check's name or registry id. Each value is ``(yellow, red)``,
        or ``None`` for no light.
    **settings
        The roles, such as the names of columns, and any other parameter of ``Suite``. ``checks``
        are added to the preset's own checks.

    Returns
    -------
    Suite
        Call ``evaluate`` on it to get a report. To compare with a reference sample, call ``fit``
        first.

    Examples
    --------
    >>> from skvalid import presets
    >>> data = {"income": [30.0, 45.0, 60.0, None] * 25}
    >>> presets.data_profile(features=["income"]).evaluate(data)["fill_rate"].value
    0.75
    """
    return _suite("data_profile", thresholds, settings)


def registry(*, thresholds: Limits = None, **settings: Any) -> Suite:
    """Build the suite of every check in the test registry, with the registry's own defaults.

    Checks that need a ``column`` are listed as skipped, since a suite never supplies one. Checks
    for another kind of target are also listed as skipped.

    Parameters
    ----------
    thresholds : mapping, optional
        Your own limits. Each key is a check's name or registry id. Each value is ``(yellow, red)``,
        or ``None`` for no light.
    **settings
        The roles, such as the names of columns, and any other parameter of ``Suite``. ``checks``
        are added to the preset's own checks.

    Returns
    -------
    Suite
        Call ``evaluate`` on it to get a report. To compare with a reference sample, call ``fit``
        first.

    Examples
    --------
    >>> from skvalid import presets
    >>> suite = presets.registry(target="default", prediction="pd")
    >>> "psi" in [check.key for check in suite.checks]
    True
    """
    return _suite("registry", thresholds, settings)


def _suite(name: str, thresholds: Limits, settings: dict[str, Any]) -> Suite:
    suite = Suite(**preset_parameters(name, thresholds, settings))
    suite.check_params()
    return suite
