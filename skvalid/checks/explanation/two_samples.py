"""Tell two samples apart by a classifier, and judge it on rows that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from skvalid.autologging import without_autologging
from skvalid.checks.explanation.cross_tables import PairChange, pair_table
from skvalid.stats.arrays import Floats, Ints
from skvalid.stats.halves import Half
from skvalid.stats.intervals import Estimate, normal

_N_PAIRS = 5


@dataclass(frozen=True, eq=False)
class CodedRows:
    """Rows with a column for each feature's bin, to ``train`` on and to ``test`` on."""

    codes: Ints
    train: Half
    test: Half


def tell_apart(
    samples: tuple[CodedRows, CodedRows], merged: Sequence[Ints], seed: int
) -> tuple[Estimate, dict[tuple[int, int], Estimate]]:
    """Give the held-out Gini of a classifier, and that of the most changed pairs on their own.

    ``merged`` maps each feature's bins to the fewer bins that are compared in pairs.
    """
    # It is slow to import, and nothing else needs it.
    from sklearn.ensemble import HistGradientBoostingClassifier

    coarse = [
        np.array([to[column] for to, column in zip(merged, one.codes.T, strict=True)]).T
        for one in samples
    ]
    pairs = _changed_pairs(coarse, [one.train for one in samples], [to.max() + 1 for to in merged])
    # A tree splits on one feature at a time, and sees no gain in either of a pair that only
    # changed together. So it is also given the pairs' scores.
    inputs = [
        np.column_stack([one.codes, *(pair.score(rows) for pair in pairs)])
        for one, rows in zip(samples, coarse, strict=True)
    ]
    trained = [one.train for one in samples]
    size = sum(len(half.rows) for half in trained)
    model = HistGradientBoostingClassifier(
        learning_rate=0.25, max_iter=20, max_depth=3, early_stopping=False, random_state=seed
    )
    with without_autologging():
        model.fit(
            np.vstack([rows[half.rows] for rows, half in zip(inputs, trained, strict=True)]),
            np.repeat([0, 1], [len(half.rows) for half in trained]),
            np.concatenate([size / 2 * half.mass / half.mass.sum() for half in trained]).round(9),
        )

    held = [one.test for one in samples]
    tested = [rows[half.rows] for rows, half in zip(coarse, held, strict=True)]
    scores = [
        model.decision_function(rows[half.rows]).round(6)
        for rows, half in zip(inputs, held, strict=True)
    ]
    return _gini(scores, held), {pair.pair: _pair_gini(pair, tested, held) for pair in pairs}


def _pair_gini(change: PairChange, codes: Sequence[Ints], halves: Sequence[Half]) -> Estimate:
    """Give the Gini of a pair's scores, less what the two features' own shifts would give."""
    apart = []
    for rows, half in zip(codes, halves, strict=True):
        margins = (
            np.bincount(rows[:, feature], half.mass, size) / half.mass.sum()
            for feature, size in zip(change.pair, change.scores.shape, strict=True)
        )
        apart.append(np.outer(*margins).ravel())
    cells = change.scores.ravel()
    offset = float(apart[1] @ np.sign(cells[:, np.newaxis] - cells) @ apart[0])
    return _gini([change.score(rows) for rows in codes], halves).map(lambda gini: gini - offset)


def _changed_pairs(
    codes: Sequence[Ints], halves: Sequence[Half], sizes: Sequence[int]
) -> list[PairChange]:
    shares = [half.mass / half.mass.sum() for half in halves]
    columns = [rows[half.rows].T.copy() for rows, half in zip(codes, halves, strict=True)]
    rows = 1 / sum(1 / half.persons.sum() for half in halves)
    changes = []
    for a, b in combinations(range(len(sizes)), 2):
        before, now = (
            pair_table(side[a], side[b], (sizes[a], sizes[b]), share)
            for side, share in zip(columns, shares, strict=True)
        )
        changes.append(PairChange.of((a, b), before, now, rows))
    return sorted(changes, key=lambda change: -change.size)[:_N_PAIRS]


def _gini(scores: Sequence[Floats], halves: Sequence[Half]) -> Estimate:
    """Estimate how far the second sample outranks the first, with DeLong's variance by client."""
    levels, places = np.unique(np.concatenate(scores), return_inverse=True)
    sides = np.split(places, [len(scores[0])])
    shares = [
        np.bincount(at, half.mass, len(levels)) / half.mass.sum()
        for at, half in zip(sides, halves, strict=True)
    ]
    below = [share.cumsum() - share / 2 for share in shares]
    auc = float(shares[1] @ below[0])
    placements = 1 - below[1][sides[0]], below[0][sides[1]]
    variance = sum(
        half.variance((placement - auc) / half.mass.sum())
        for placement, half in zip(placements, halves, strict=True)
    )
    degrees = min(float(half.persons.sum()) for half in halves) - 1
    gini = float(np.clip(round(2 * auc - 1, 12), -1, 1))
    return normal(gini, 4 * variance, within=(-1, 1), degrees=degrees)
