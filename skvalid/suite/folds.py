"""Cut a table into folds, so that no model is judged on a client that it was fitted on."""

import warnings
from typing import Any, TypeAlias

import numpy as np
from sklearn.model_selection import check_cv

from skvalid.data import Sample
from skvalid.data.predictions import holds_amounts
from skvalid.data.requests import Instant
from skvalid.exceptions import InputError
from skvalid.stats.arrays import Ints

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
