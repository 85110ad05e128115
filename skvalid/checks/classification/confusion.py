"""Actual against predicted classes."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
from scipy import optimize

from skvalid.caching import cached_property
from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.data.cutoff import Cutoff
from skvalid.data.labels import positive_class, require_one_spelling, show_labels
from skvalid.data.limits import MAX_CLASSES, require_choice
from skvalid.data.predictions import class_codes, has_scores_to_cut
from skvalid.exceptions import InputError, NotApplicable, Undefined
from skvalid.stats.arrays import Floats, Ints
from skvalid.stats.intervals import ALPHA, Estimate, critical_value, difference
from skvalid.stats.labels import natural_key
from skvalid.stats.significance import CHI_SQUARE_TESTS, ChiSquareMethod, Homogeneity
from skvalid.stats.summaries.groups import GroupSums

Average: TypeAlias = Literal["binary", "micro", "macro", "weighted", "auto"]
LabelMeasure: TypeAlias = Literal["precision", "recall", "f1"]

_UNDEFINED_BECAUSE = {
    "precision": "no row is predicted to be positive",
    "recall": "no row is positive",
    "f1": "no row is positive or predicted to be",
}


def cutoff_for(sample: Sample, own: float | None) -> float | None:
    """Give a check's own cut-off, or else the suite's if there are scores of two classes to cut."""
    if own is not None or sample.roles.cutoff is None:
        return own
    return sample.roles.cutoff if has_scores_to_cut(sample) else None


def cut_of(sample: Sample, own: float | None) -> Cutoff | None:
    """Give the cut that turns a model's scores into classes, or ``None`` if it gives labels."""
    cutoff = cutoff_for(sample, own)
    if cutoff is None and _holds_labels(sample, sample.predicted("predict")):
        return None
    sample.require("outcome")
    if cutoff is not None:
        return Cutoff.of(sample, cutoff)
    if sample.higher_is_safer:
        raise NotApplicable("It needs cutoff= to turn a score in points into classes.")
    return Cutoff(sample.probability.column, 0.5, safer=False)


@dataclass(frozen=True, eq=False)
class Confusion:
    """The sums for each actual (row) and predicted (column) class.

    ``cutoff`` is set where scores were cut, and the second label is then the positive one.
    ``sums`` has the occupied cells, and ``cells`` the row and the column of each.
    """

    labels: list[Hashable]
    sums: GroupSums
    cells: tuple[Ints, ...]
    pos_label: Hashable
    cutoff: float | None = None

    @classmethod
    def of(cls, sample: Sample, cutoff: float | None) -> "Confusion":
        """Cross the target with the predicted labels, or with scores cut at ``cutoff``."""
        target = sample.level(sample.column_of("target"), "target", MAX_CLASSES)
        if (cut := cut_of(sample, cutoff)) is None:
            column = sample.predicted("predict")
            sums = sample.sums(by=[target, sample.level(column, "prediction", MAX_CLASSES)])
            labels = sorted({label for pair in sums.levels for label in pair}, key=natural_key)
            require_one_spelling(labels, "the target and the prediction")
            if len({isinstance(label, str) for label in labels}) > 1:
                raise InputError(
                    f"The target and the prediction mix text and numbers: {show_labels(labels)}."
                )
            confusion = cls(labels, sums, sums.cells(labels, labels), sample.roles.pos_label)
        else:
            confusion = cls._cut(sample, cut)
        if not confusion.rows:
            raise Undefined("no row has both an outcome and a prediction")
        return confusion

    @classmethod
    def _cut(cls, sample: Sample, cut: Cutoff) -> "Confusion":
        outcome = sample.outcome
        sums = sample.sums(of=[ask.Number(cut.column)], by=[outcome, cut.steps.key])
        sides = (1, 0) if cut.safer else (0, 1)
        found = sample.levels(outcome.column).labels
        other = next((label for label in found if label != outcome.positive), "other")
        return cls(
            [other, outcome.positive], sums, sums.cells((0, 1), sides), outcome.positive, cut.value
        )

    @property
    def rows(self) -> int:
        """The rows in all cells."""
        return self.sums.n_rows

    @cached_property
    def weight(self) -> Floats:
        """Each cell's Σw."""
        grid = np.zeros((len(self.labels),) * 2)
        grid[self.cells] = self.sums.weight
        return grid

    @property
    def remark(self) -> str:
        """A clause that says where scores were cut, if they were."""
        return "" if self.cutoff is None else f"scores were cut at {self.cutoff:g}"

    @property
    def positive(self) -> Hashable:
        """The positive one of at most two labels."""
        if len(self.labels) > 2:
            raise InputError(
                f"There are {len(self.labels)} classes ({show_labels(self.labels)}). "
                "Pass average='macro', 'micro' or 'weighted'."
            )
        if self.cutoff is not None:
            return self.pos_label
        return positive_class(self.labels, self.pos_label, "the target and the prediction")

    def by_class(self, measure: LabelMeasure) -> list[Estimate]:
        """Estimate a measure for each class against the rest."""
        hits, shares = self.cells[0] == self.cells[1], []
        for place in range(len(self.labels)):
            actual, predicted = (side == place for side in self.cells)
            among = {"precision": predicted, "recall": actual, "f1": actual | predicted}[measure]
            shares.append(self.sums.take(np.flatnonzero(among)).share(hits[among]))
        # F1 is a rising function of the hits' share among the rows that are in either set.
        return [s.map(lambda j: 2 * j / (1 + j)) if measure == "f1" else s for s in shares]

    def averaged(self, measure: LabelMeasure, average: Average) -> Estimate:
        """Estimate a measure as scikit-learn averages it."""
        require_choice("average", average, get_args(Average))
        if average == "auto":
            average = "macro" if len(self.labels) > 2 else "binary"
        if average == "micro":
            return self.sums.share(self.cells[0] == self.cells[1])
        estimates = self.by_class(measure)
        if average == "binary":
            known = dict(zip(self.labels, estimates, strict=True))
            estimate = known.get(self.positive, Estimate(math.nan))
            if math.isnan(estimate.value):
                raise Undefined(_UNDEFINED_BECAUSE[measure])
            return estimate
        actual = self.weight.sum(axis=1)
        weights = actual if average == "weighted" else actual + self.weight.sum(axis=0) > 0
        values = np.nan_to_num([estimate.value for estimate in estimates])
        return Estimate(float(np.average(values, weights=weights)))

    def relabelled(self) -> tuple[dict[Hashable, Hashable], Estimate]:
        """Find the classes that other labels stand for, and the accuracy that reading them so adds.

        The classes' own recalls must really gain too, since class weights or a low cut-off give up
        some accuracy on purpose. The class with the most rows under its other label comes first.
        """
        shares, (actual, predicted) = self.weight / self.weight.sum(), self.cells
        beyond = shares - np.outer(shares.sum(axis=1), shares.sum(axis=0))
        classes, read = optimize.linear_sum_assignment(beyond, maximize=True)
        sizes = np.bincount(actual, self.sums.n_clients, len(classes))
        moved = classes[(classes != read) & (sizes > 0)]
        moved = moved[np.argsort(-shares[moved, read[moved]], kind="stable")]
        # Other classes may change places by chance, so only the largest one's circle is tested.
        circle = moved[:1].tolist()
        while circle and read[circle[-1]] != circle[0]:
            circle.append(read[circle[-1]])
        tested = moved[np.isin(moved, circle)]
        own, other = shares[tested, [tested, read[tested]]] / shares[tested].sum(axis=1)
        noise = math.sqrt(((own + other + 1 / sizes[tested]) / sizes[tested]).sum())
        if (other - own).sum() <= critical_value(ALPHA) * noise:
            return {}, Estimate(0.0)
        gain = difference(*(self.sums.share(way == predicted) for way in (read[actual], actual)))
        return {self.labels[place]: self.labels[read[place]] for place in moved}, gain

    def homogeneity(self, method: ChiSquareMethod = "homogeneity") -> Homogeneity:
        """Test that the actual and the predicted classes have one distribution."""
        actual, predicted = self.cells
        gaps = (1.0 * (actual == place) - (predicted == place) for place in range(len(self.labels)))
        effect = max(map(self.sums.cell_effect, gaps))
        rows_per_weight = self.weight.sum() / self.sums.squares.sum() / effect
        counts = (self.weight.sum(axis=axis) * rows_per_weight for axis in (1, 0))
        return CHI_SQUARE_TESTS[method].of(*counts)


def _holds_labels(sample: Sample, column: Hashable) -> bool:
    if sample.source.kind(column) == "category":
        found, known = (sample.levels(one).labels for one in (column, sample.column_of("target")))
        if known and set(found).isdisjoint(known) and len(found) > 2:
            sample.finite(column, "prediction")
        return True
    if sample.higher_is_safer or sample.source.kind(sample.column_of("target")) == "category":
        return False
    codes = class_codes(sample, sample.finite(column, "prediction").column, MAX_CLASSES)
    return bool(codes) or not sample.has_numbers(column)
