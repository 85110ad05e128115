"""Run a whole suite under cross-validation."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing
from sklearn.utils.parallel import Parallel, delayed

from skvalid.core.fitted import Model
from skvalid.data import Sample
from skvalid.data.adapters import METHODS, adapted, name_of, named_inputs, original
from skvalid.data.engines.memory.source import MemorySource
from skvalid.data.ids import find_client
from skvalid.data.opening import open_source
from skvalid.data.outputs import call_model
from skvalid.data.predictions import holds_amounts
from skvalid.data.requests import Instant
from skvalid.exceptions import InputError
from skvalid.results import QUESTIONS, FoldReports, Light, Report
from skvalid.results.answers import Answer, joined
from skvalid.results.formatting import sentence
from skvalid.stats.arrays import Ints
from skvalid.suite.record import expected_digest, record_of
from skvalid.suite.suite import Suite

Fold: TypeAlias = tuple[Any, Any]


def folds_of(sample: Sample, cv: Any, groups: Any, *, refits: bool) -> list[Fold]:
    """List each fold's training and test rows. ``refits`` says whether a model learns from them."""
    source, target = sample.source, sample.roles.target
    strata, clients = _strata(sample), sample.row_clients()
    splitter = check_cv(cv, strata, classifier=strata is not None)
    if clients is not None:
        clients = np.unique(clients, return_inverse=True)[1]
        if groups is None and (cv is None or isinstance(cv, int | np.integer)):
            return _of_clients(splitter, clients, strata)
        if groups is None and _takes_groups(splitter):
            groups = clients
    # Stratified splitters need a target even where it does not look like classes to us.
    labels = strata if strata is not None or target is None else source.values(target)
    folds = list(splitter.split(np.empty((source.n_rows, 0)), labels, groups))
    if clients is None or not refits or _out_of_time(sample, folds):
        return folds
    if not any(np.isin(clients[test], clients[train]).any() for train, test in folds):
        return folds
    warnings.warn(
        f"cv puts rows of one {sample.client} on both sides of a fold, so the refitted model would "
        "be judged on outcomes that it has seen. Each one's rows were moved to one side. Pass a "
        "number of folds or a group splitter, or client=False if the rows are independent.",
        stacklevel=3,
    )
    return _regrouped(folds, clients)


def _strata(sample: Sample) -> Any:
    """Code each row's class, missing outcomes being one more, or return ``None``."""
    if sample.roles.target is None or holds_amounts(sample.source, sample.column_of("target")):
        return None
    return sample.source.values(sample.roles.target).factorize()[0]


def _takes_groups(splitter: Any) -> bool:
    routing = getattr(splitter, "get_metadata_routing", None)
    return bool(routing and routing().consumes("split", ["groups"]))


def _of_clients(splitter: Any, clients: Ints, strata: Ints | None) -> list[Fold]:
    """Split the clients, each of whom counts for the rarest class among their rows."""
    count, kinds = int(clients.max(initial=-1)) + 1, None
    if count < splitter.n_splits:
        raise InputError(f"{splitter.n_splits} folds need as many clients, and there are {count}.")
    if strata is not None:
        sizes = np.bincount(strata + 1)
        # A missing outcome counts only for a client who has no other.
        sizes[0] = len(strata) + 1
        kinds = np.full(count, len(sizes))
        np.minimum.at(kinds, clients, np.argsort(np.argsort(sizes, kind="stable"))[strata + 1])
    return [
        (np.flatnonzero(np.isin(clients, train)), np.flatnonzero(np.isin(clients, test)))
        for train, test in splitter.split(np.empty((count, 0)), kinds)
    ]


def _out_of_time(sample: Sample, folds: list[Fold]) -> bool:
    """Tell whether every fold tests on later rows. A model in use meets its clients again too."""
    times: Any = np.arange(sample.source.n_rows)
    if sample.roles.date is not None:
        (times,) = sample.rows(Instant(sample.column_of("date"), sample.roles.date_format))
    return all(np.fmin.reduce(times[test]) >= np.fmax.reduce(times[train]) for train, test in folds)


def _regrouped(folds: list[Fold], clients: Ints) -> list[Fold]:
    """Send all of a client's rows where one of them, picked at random, was sent."""
    order = np.random.default_rng(0).permutation(len(clients))
    leaders = order[np.unique(clients[order], return_index=True)[1]][clients]

    def followers(rows: Any) -> Ints:
        sent = np.zeros(len(clients), dtype=bool)
        sent[rows] = True
        return np.flatnonzero(sent[leaders])

    return [(followers(train), followers(test)) for train, test in folds]


class OutOfFold:
    """Predicts each row of one table with the model of the fold that ``fold_of`` gives it."""

    def __init__(self, models: list[Any], fold_of: Ints) -> None:
        self._models, self._fold_of = list(map(adapted, models)), fold_of
        first = self._models[0]
        self.__name__ = name_of(first)
        if (names := named_inputs(first)) is not None:
            self.feature_names_in_ = np.array(names, dtype=object)
        if hasattr(first, "classes_"):
            self.classes_ = np.unique(np.concatenate([one.classes_ for one in self._models]))
        for method in METHODS:
            if hasattr(first, method):
                setattr(self, method, partial(self._predict, method))

    def __sklearn_tags__(self) -> Any:
        return original(self._models[0]).__sklearn_tags__()

    def _predict(self, method: str, X: Any) -> Any:
        parts = []
        for fold, model in enumerate(self._models):
            if len(rows := np.flatnonzero(self._fold_of == fold)):
                values = call_model(model, method, _safe_indexing(X, rows))
                part = pd.DataFrame(values).set_axis(rows)
                if hasattr(self, "classes_") and part.shape[1] == len(model.classes_) > 1:
                    # A fold's training rows may lack a rare class.
                    part = part.set_axis(model.classes_, axis=1)
                    part = part.reindex(columns=self.classes_, fill_value=0.0)
                parts.append(part)
        found = pd.concat(parts).sort_index()
        return found.iloc[:, 0].to_numpy() if found.shape[1] == 1 else found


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
        A sequence of reports, with ``summary()`` across them. Its ``light`` and ``raise_on`` rest
        on ``pooled``, one report on each row's first out-of-fold prediction. A check that needs a
        reference counts there only if you gave it limits, and then by its worst fold.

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
    if not isinstance(suite, Suite):
        raise InputError(
            f"cross_evaluate takes a suite first, not a {type(suite).__name__}. Give a model to a "
            "preset, as in presets.classifier(estimator=model), or checks to Suite."
        )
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
    data = source.native(None), y, sample_weight
    done = Parallel(n_jobs=n_jobs)(delayed(_run_fold)(suite, data, *fold) for fold in folds)
    reports = [report for report, _ in done]
    read = {name for report in reports for name in report.samples["current"].columns}
    columns = [column for column in source.columns if str(column) in read]
    record = record_of(source, roles, expected_digest(source, roles, columns))
    return FoldReports(reports, record, _pooled(suite, data, [test for _, test in folds], done))


def _rows(data: tuple[Any, Any, Any], positions: Any) -> list[Any]:
    return [None if part is None else _safe_indexing(part, positions) for part in data]


def _run_fold(
    suite: Suite, data: tuple[Any, Any, Any], train: Any, test: Any
) -> tuple[Report, dict[str | None, Model]]:
    """Give a fold's report and its models: the suite's under ``None``, and each check's own."""
    (X, y, weight), (X_test, y_test, weight_test) = _rows(data, train), _rows(data, test)
    fitted = clone(suite).set_params(reference_is_training=True).fit(X, y, sample_weight=weight)
    models = {
        check.label if check.own_roles().has_model else None: model
        for check in fitted.checks
        if (model := fitted.fitted_.whole.fits[check.label].model) and model.in_sample
    }
    return fitted.evaluate(X_test, y_test, sample_weight=weight_test), models


def _pooled(
    suite: Suite,
    data: tuple[Any, Any, Any],
    tests: list[Any],
    done: list[tuple[Report, dict[str | None, Model]]],
) -> Report:
    """Judge all test rows at once, each with the model that did not see it."""
    rows, first = np.unique(np.concatenate(tests), return_index=True)
    fold_of = np.repeat(np.arange(len(tests)), list(map(len, tests)))[first]
    pooled = clone(suite).set_params(
        checks=[clone(c) for c in suite.checks if c.reference != "required"]
    )
    for label in done[0][1]:
        owner = next((check for check in pooled.checks if check.label == label), pooled)
        models = [found[label] for _, found in done]
        owner.set_params(estimator=OutOfFold([model.estimator for model in models], fold_of))
        if models[0].inputs and named_inputs(models[0].estimator) is None:
            owner.set_params(estimator_features=models[0].inputs)
    X, y, weight = _rows(data, rows)
    report = pooled.evaluate(X, y, sample_weight=weight) if pooled.checks else Report([])
    return _with_worst_folds(report, [fold for fold, _ in done], suite)


def _with_worst_folds(pooled: Report, folds: list[Report], suite: Suite) -> Report:
    """Add the checks that need a reference and have the user's limits, each from its worst fold."""
    results, answers = list(pooled.values()), dict(pooled.answers)
    for name in (check.label for check in suite.checks if check.reference == "required"):
        counted = [one for one in folds if one.counts_as(name) and name not in one.default_limits]
        if not counted:
            continue
        worst = max(counted, key=lambda one: Light(str(one.counts_as(name))).severity)
        results.append(worst[name])
        for question, answer in worst.answers.items():
            if grounds := tuple(ground for ground in answer.grounds if ground.check == name):
                own = Answer(
                    f"In its worst fold: {sentence(worst[name].message.split('; ')[:1])}", grounds
                )
                answers[question] = joined(own, answers.get(question))
    ordered = {question: answers[question] for question in QUESTIONS if question in answers}
    return pooled.with_header(results=results, answers=ordered)
