"""Have the features changed together, even where none has changed alone?"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from skvalid.caching import without_autologging
from skvalid.checks.explanation.drawn_rows import (
    DrawsRows,
    Half,
    bins_of,
    in_first_half,
    left_out_clause,
    usable,
)
from skvalid.core import Measurement, Spec, Thresholds
from skvalid.core.charts import judged_bars
from skvalid.data import Sample
from skvalid.data.labels import as_label
from skvalid.exceptions import NeedsRows, Undefined
from skvalid.results import Axis
from skvalid.results.formatting import PERCENT
from skvalid.stats.arrays import Floats, Ints, middle_ranks, pair_table, ratio
from skvalid.stats.bins.binning import Bins, NumericBins
from skvalid.stats.intervals import ALPHA, Estimate, normal
from skvalid.storable import storable

_N_PAIRS = 5
_N_BINS = 16
_N_PAIRED_BINS = 4
# A tree's leaf needs 20 rows, so with fewer clients than this the classifier learns nothing.
_FEWEST_CLIENTS = 25


@dataclass(frozen=True, eq=False)
class CodedRows:
    """Rows with a column for each feature's bin, to ``train`` on and to ``test`` on."""

    codes: Ints
    train: Half
    test: Half


@dataclass(frozen=True, eq=False)
class PairChange:
    """How the dependence between two features differs between two samples.

    ``scores`` is positive in the pairs of bins that occur together more in the second sample,
    beyond what each feature's own shift explains. ``size`` is about a z-score of them all.
    """

    pair: tuple[int, int]
    scores: Floats
    size: float

    @classmethod
    def of(cls, pair: tuple[int, int], before: Floats, now: Floats, rows: float) -> "PairChange":
        """Compare two tables of shares, where the difference rests on so many ``rows``."""
        apart = [np.outer(table.sum(axis=1), table.sum(axis=0)) for table in (before, now)]
        change = ((now - apart[1]) - (before - apart[0])).round(12)
        usual = (apart[0] + apart[1] + before + now) / 4
        scores = np.nan_to_num(ratio(change, usual + 1 / rows))
        free = (np.count_nonzero(usual.sum(axis=0)) - 1) * (np.count_nonzero(usual.sum(axis=1)) - 1)
        size = (rows * float((scores * change).sum()) - free) / np.sqrt(2 * free) if free else -1e9
        return cls(pair, scores.round(9), round(float(size), 6))

    def score(self, codes: Ints) -> Floats:
        """Score rows, given with a column for each feature."""
        return np.asarray(self.scores[codes[:, self.pair[0]], codes[:, self.pair[1]]])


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
    below = list(map(middle_ranks, shares))
    auc = float(shares[1] @ below[0])
    placements = 1 - below[1][sides[0]], below[0][sides[1]]
    variance = sum(
        half.variance((placement - auc) / half.mass.sum())
        for placement, half in zip(placements, halves, strict=True)
    )
    degrees = min(float(half.persons.sum()) for half in halves) - 1
    gini = float(np.clip(round(2 * auc - 1, 12), -1, 1))
    return normal(gini, 4 * variance, within=(-1, 1), degrees=degrees)


@dataclass(frozen=True, eq=False)
class _Binned:
    bins: dict[Hashable, Bins]
    left_out: dict[Hashable, str]
    rows: CodedRows
    share: float


@storable("held_rows")
@dataclass(eq=False)
class HeldRows:
    """The bins of some rows of the reference, which never leave this process.

    They are no field, so a saved suite has none. A pickle and a deep copy come back empty too.
    """

    def __post_init__(self) -> None:
        self.content: _Binned | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return HeldRows, ()


@dataclass(kw_only=True, eq=False, repr=False)
class JointDrift(DrawsRows):
    """How well a classifier tells the current sample from the reference, as a Gini.

    It sees a change in the dependence between features that leaves every PSI at zero, and also a
    shift in a single feature. Gradient boosting is trained on half of the clients of each sample,
    and judged on the others. The table has the pairs whose dependence changed most.

    It needs rows of the reference. It holds their bins, without values or ids, in memory only. So
    a check or a suite that was saved or pickled says that it cannot run.

    Examples
    --------
    >>> from skvalid import checks
    >>> import numpy as np, pandas as pd
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 2_000))
    >>> before = pd.DataFrame({"income": x, "debt": noise + x})
    >>> now = pd.DataFrame({"income": x, "debt": noise - x})
    >>> result = checks.JointDrift().fit(before).evaluate(now)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Joint drift",
        formula="The held-out Gini of a classifier that tells the current rows from the reference",
        reading="At 0% the two samples cannot be told apart, and at 100% they always can. A "
        "pair's bar shows how well the change in its dependence alone tells them apart.",
        direction="lower",
        range=(-1, 1),
        unit=PERCENT,
        needs=("features",),
        reference="required",
    )
    thresholds: Thresholds = (0.2, 0.3)

    def features_of(self, sample: Sample) -> list[Hashable]:
        held = self.learned and self.learned.content
        return sample.reference_features(held.bins) if held else sample.features

    def learn(self, sample: Sample) -> HeldRows:
        bins, left_out = usable(
            sample, self.features_of(sample), lambda feature: bins_of(sample, feature, _N_BINS)
        )
        held = HeldRows()
        held.content = _Binned(bins, left_out, *self._coded(sample, bins))
        return held

    def measure(self, sample: Sample) -> Measurement:
        before: _Binned | None = self.learned.content
        if before is None:
            raise NeedsRows(
                "It needs rows of the reference, and a suite or a check that was saved or pickled "
                "holds none. Run it with validate(current, reference, checks=[JointDrift()])."
            )
        keys, left_out = usable(
            sample, list(before.bins), lambda name: sample.binned(name, before.bins[name])
        )
        names = [name for name, key in keys.items() if key.bins is before.bins[name]]
        left_out |= {
            name: "it had no values in the reference" for name in keys if name not in names
        }
        if not names:
            raise Undefined("no feature has values in the reference")
        bins, left_out = {name: before.bins[name] for name in names}, before.left_out | left_out
        now, share = self._coded(sample, bins)
        columns = [list(before.bins).index(name) for name in names]
        reference = replace(before.rows, codes=before.rows.codes[:, columns])
        gini, pairs = tell_apart(
            (reference, now), list(map(_merged, bins.values())), self.random_state
        )

        ranked = sorted(pairs, key=lambda pair: -pairs[pair].value)
        intervals = [
            gini.bounds(ALPHA),
            *(pairs[pair].bounds(ALPHA / len(pairs)) for pair in ranked),
        ]
        table: dict[str, Any] = {
            "features": ["All together", *(f"{names[a]} and {names[b]}" for a, b in ranked)],
            "value": [gini.value, *(pairs[pair].value for pair in ranked)],
            "low": [low for low, _ in intervals],
            "high": [high for _, high in intervals],
        }
        split = "" if sample.client is None else ", split by client"
        return Measurement(
            value=gini,
            subject="The Gini of a classifier that tells the sample from the reference",
            remarks=[
                f"the dependence changed most between {table['features'][1]}"
                if ranked and table["low"][1] > 0 and table["value"][1] >= gini.value / 2 > 0.05
                else "",
                left_out_clause(left_out),
                "gradient boosting was trained on one half of "
                f"{self.drawn_from(before.share, 'rows of the reference').split(' (')[0]} and of "
                f"{self.drawn_from(share, 'current rows')}, and judged on the other{split}",
            ],
            table=table,
            keys=("features",),
            details={
                "share_drawn": share,
                "reference_share_drawn": before.share,
                "features_left_out": left_out,
            },
            chart=judged_bars(
                table, "features", Axis("Gini on held-out rows", PERCENT), self.policy
            ),
        )

    def _coded(self, sample: Sample, bins: Mapping[Hashable, Bins]) -> tuple[CodedRows, float]:
        drawn = self.draw(sample, [], bins)
        if sample.client is not None:
            # A client that is trained on in one sample must not be tested in the other.
            cells = sample.source.values(sample.client).iloc[drawn.positions]
            labels = [as_label(cell) for cell in cells]
            named = cells.notna().to_numpy() & np.array([label is not None for label in labels])
            first = in_first_half(list(map(str, labels)), self.random_state) * drawn.whole.copies
            drawn = replace(drawn, first=np.where(named, first, drawn.first))
        train, test = drawn.halves()
        if min(train.persons.sum(), test.persons.sum()) < _FEWEST_CLIENTS:
            raise Undefined("there are too few rows or clients to train and test a classifier")
        return CodedRows(np.array(drawn.codes(bins), dtype=np.int16).T, train, test), drawn.share


def _merged(bins: Bins) -> Ints:
    """Merge neighbouring bins of numbers, so that a pair of bins has enough rows."""
    places = np.arange(len(bins))
    if not isinstance(bins, NumericBins):
        return places
    return places * _N_PAIRED_BINS // (len(bins) - 1)
