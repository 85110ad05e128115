"""Run a whole suite under cross-validation."""

from dataclasses import replace
from typing import Any

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing
from sklearn.utils.parallel import Parallel, delayed

from skvalid.data import Sample
from skvalid.data.clients import find_client
from skvalid.data.engines.memory.source import MemorySource
from skvalid.data.opening import open_source
from skvalid.exceptions import InputError
from skvalid.results import FoldReports, Report
from skvalid.suite.folds import folds_of
from skvalid.suite.record import expected_digest, record_of
from skvalid.suite.suite import Suite


def cross_evaluate(
    suite: Suite,
    X: Any,
    y: Any = None,
    *,
    cv: Any = 5,
    groups: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> FoldReports:
    """Fit a suite on each training fold, and evaluate it on that fold's test rows.

    As anywhere in scikit-learn, an ``estimator`` is refitted in each fold unless it is wrapped in
    ``FrozenEstimator``.

    If a ``client`` column is given or detected, an integer ``cv`` splits by client, and a group
    splitter uses the clients as its groups. Any other splitter may put a client in both the
    training and the test rows. If a model is refitted, that client's rows are then moved to one of
    the two, with a warning. Folds whose test rows are later than their training rows are not
    changed.

    Parameters
    ----------
    suite : Suite
        The suite to run. It is not changed.
    X : frame or array
        The data, in memory.
    y : array-like, optional
        The outcomes, in place of the suite's ``target``.
    cv : int, splitter or iterable, default 5
        The number of folds, a scikit-learn splitter, or pairs of training and test positions. With
        a number, the folds are stratified for a class target, and the rows are not shuffled.
    groups : array-like or str, optional
        The groups, or their column, for a splitter such as ``GroupKFold``.
    sample_weight : array-like, optional
        The weights, in place of the suite's ``weight``.
    n_jobs : int, optional
        The number of folds to run in parallel.

    Returns
    -------
    FoldReports
        A sequence of reports, with ``summary()`` and ``light`` across them.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skvalid import Suite, checks, cross_evaluate, datasets
    >>> loans = datasets.make_credit_portfolio(2_000)
    >>> suite = Suite([checks.Gini()], estimator=LogisticRegression())
    >>> folds = cross_evaluate(suite, loans[["dti", "utilisation"]], loans["default"], cv=3)
    >>> [report["gini"].value > 0 for report in folds]
    [True, True, True]
    """
    source, roles = open_source(X, y, sample_weight, suite.check_params())
    if not isinstance(source, MemorySource):
        raise InputError("cross_evaluate splits rows, so it needs a table that is in memory.")
    if isinstance(groups, str):
        groups = source.values(groups)
    if roles.client is None:
        # Looked for once, in the whole table, so that all folds agree.
        taken = {name for check in suite.checks for name in check.own_roles().columns}
        found = find_client(source, replace(roles, reserved=roles.reserved | taken))
        if found is not None:
            roles, suite = replace(roles, client=found), clone(suite).set_params(client=found)
    models = (getattr(owner, "estimator", None) for owner in (suite, *suite.checks))
    refits = any(model is not None and not isinstance(model, FrozenEstimator) for model in models)
    folds = folds_of(Sample(source, roles), cv, groups, refits=refits)
    reports = Parallel(n_jobs=n_jobs)(
        delayed(_run_fold)(suite, (source.native(None), y, sample_weight), train, test)
        for train, test in folds
    )
    read = {name for report in reports for name in report.samples["current"].columns}
    columns = [column for column in source.columns if str(column) in read]
    return FoldReports(reports, record_of(source, roles, expected_digest(source, roles, columns)))


def _run_fold(suite: Suite, data: tuple[Any, Any, Any], train: Any, test: Any) -> Report:
    def rows(positions: Any) -> list[Any]:
        return [None if part is None else _safe_indexing(part, positions) for part in data]

    (X, y, weight), (X_test, y_test, weight_test) = rows(train), rows(test)
    fitted = clone(suite).fit(X, y, sample_weight=weight)
    report: Report = fitted.evaluate(X_test, y_test, sample_weight=weight_test)
    return report
