"""What a model predicts, and a classifier's probability of each class."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from skvalid.data import estimators
from skvalid.data import requests as ask
from skvalid.data.adapters import n_classes
from skvalid.data.labels import as_label, show_labels
from skvalid.data.limits import MAX_NUMBERED_CLASSES
from skvalid.data.roles import Attached, describe
from skvalid.data.sample import Sample
from skvalid.data.source import Source
from skvalid.exceptions import InputError
from skvalid.stats.arrays import Floats, Ints

Predicts: TypeAlias = Literal["probabilities", "amounts", "classes"]

HARD_LABELS = "the predictions are hard 0/1 labels, and ranking and calibration need scores"


def holds_hard_labels(sample: Sample) -> bool:
    """Tell whether the predictions are the two class labels, and not scores."""
    column = sample.prediction.column
    ends = set(sample.summary(ask.Extent(column)))
    labels = set(sample.summary(ask.Frequent(sample.column_of("target"))).labels)
    if len(ends) != 2 or ends not in ({0, 1}, {-1, 1}, labels):
        return False
    return all(np.isin(part.values, list(ends)).all() for part in sample.classes())


def class_codes(sample: Sample, column: Hashable, most: int = MAX_NUMBERED_CLASSES) -> set[Any]:
    """Give a numeric column's values if they are a few whole numbers, and else none."""
    # The ends settle it for most scores, whose levels would take long to count.
    if not all(end.is_integer() for end in sample.summary(ask.Extent(column))):
        return set()
    found = sample.levels(column)
    return set() if found.n_levels > most or found.has_fractions else set(found.labels)


def has_scores_to_cut(sample: Sample) -> bool:
    """Tell whether the whole table has scores of two classes, to which a cut-off can apply."""
    whole = Sample(sample.source.whole, sample.roles)
    is_binary = whole.summary(ask.Frequent(whole.column_of("target"))).n_levels <= 2
    return is_binary and predicts_numbers(whole)


def predicts_numbers(sample: Sample) -> bool:
    """Tell whether the model's output is a score or an amount, and not a class."""
    return not sample.predicts_classes and not holds_hard_labels(sample)


def require_known_classes(sample: Sample) -> None:
    """Refuse a target with more classes than a two-class model can predict."""
    two_classes = n_classes(sample.roles.estimator) == 2
    if not (two_classes and sample.source.has(sample.roles.target)):
        return
    target = sample.column_of("target")
    if (found := sample.summary(ask.Frequent(target))).n_levels > 2:
        shown = f" ({show_labels(found.labels)})" if found.n_levels <= 20 else ""
        raise InputError(
            f"The estimator knows two classes, but the target, {describe(target)}, has "
            f"{found.n_levels:,} distinct values{shown}. Reduce it to two classes, and set "
            "undetermined outcomes to missing."
        )


def holds_counts(sample: Sample) -> bool:
    """Tell whether the whole table's target is a number of events, which starts at zero."""
    whole, target = sample.source.whole, sample.roles.target
    if target is None or not whole.has(target) or whole.kind(target) != "number":
        return False
    found = whole.summary(ask.Frequent(target))
    is_whole = all(isinstance(label, int) for label in found.labels)
    is_few = 2 < found.n_levels <= len(found.labels)
    return is_whole and is_few and whole.summary(ask.Extent(target))[0] == 0


def what_it_predicts(part: Sample) -> Predicts:
    """Tell the kind of model from the whole table, since a segment could look like another."""
    sample = Sample(part.source.whole, part.roles)
    target = sample.column_of("target")
    found = sample.summary(ask.Frequent(target))
    numeric = sample.source.kind(target) == "number"
    if holds_amounts(sample.source, target):
        return "amounts"
    predictions = sample.summary(ask.Frequent(sample.any_prediction))
    if predictions.n_levels <= max(found.n_levels, 2) and not predictions.has_fractions:
        return "classes"
    return "amounts" if numeric and found.n_levels > 2 else "probabilities"


def holds_amounts(source: Source, column: Hashable) -> bool:
    """Tell whether a column holds amounts, and not the numbers or names of classes."""
    found = source.summary(ask.Frequent(column))
    is_many = found.n_levels > MAX_NUMBERED_CLASSES
    return source.kind(column) == "number" and (is_many or found.has_fractions)


def has_classes(sample: Sample) -> bool:
    """Tell whether the target holds labels, or at most two whole numbers."""
    found = sample.levels(target := sample.column_of("target"))
    is_binary = found.n_levels <= 2 and not found.has_fractions
    return is_binary or sample.source.kind(target) != "number"


def plainly_holds_amounts(source: Source, column: Hashable) -> bool:
    """Tell amounts from a few fractions that repeat, which could as well be classes."""
    found = source.summary(ask.Frequent(column))
    is_varied = found.n_levels > MAX_NUMBERED_CLASSES or found.rows < 3 * found.n_levels
    return is_varied and holds_amounts(source, column)


def has_many_classes(sample: Sample) -> bool:
    """Tell whether the sample's model chooses among more than two classes."""
    return sample.roles.estimator is not None and sample.predicts_classes


@dataclass(frozen=True)
class ClassProbabilities:
    """The probabilities and the actual classes of the whole table that a sample is part of.

    Parameters
    ----------
    sample : Sample
        The rows to summarise.
    origin : hashable
        What tells these probabilities from those of another model or target.
    classes : list
        The model's classes.
    chances : ndarray of shape (n, classes)
        A row that lacks one probability lacks them all.
    actual : ndarray of shape (n,)
        The place of each row's class among ``classes``, or -1 where it is missing.
    """

    sample: Sample
    origin: Hashable
    classes: list[Hashable]
    chances: Floats
    actual: Ints

    @classmethod
    def of(cls, sample: Sample) -> "ClassProbabilities":
        """Ask the sample's model, once for the whole table."""
        target, whole = sample.column_of("target"), sample.source.whole
        call, output = estimators.output_of(sample.source, sample.roles, "probability")

        def read() -> tuple[Floats, Ints]:
            output.require_classes_of(whole.values(target))
            chances = estimators.class_probabilities(sample.roles.estimator, output).to_numpy()
            codes, found = pd.factorize(whole.values(target))
            labels = [as_label(label) for label in found]
            if unknown := [label for label in labels if label not in output.classes]:
                raise InputError(
                    f"The target, {describe(target)}, holds labels ({show_labels(unknown)}) "
                    "to which the estimator gives no probability."
                )
            return chances, np.array([*map(output.classes.index, labels), -1])[codes]

        origin = (call, target)
        return cls(sample, origin, output.classes, *whole.remember((cls.of, origin), read))

    def per_row(self, name: str, compute: Callable[[], Any], *key: Hashable) -> ask.Number:
        """Attach a value that is computed for every row, and is missing without an outcome."""
        column = Attached(name, (self.origin, key))
        known = (self.actual >= 0) & ~np.isnan(self.chances[:, 0])
        self.sample.source.attach(column, lambda: np.where(known, compute(), np.nan))
        return ask.Number(column)

    @property
    def of_actual_class(self) -> Floats:
        """The probability that each row's actual class was given."""
        return self.chances[np.arange(len(self.actual)), self.actual]

    @property
    def squared_error(self) -> ask.Number:
        """Each row's Brier score."""
        return self.per_row(
            "squared error", lambda: (self.chances**2).sum(1) - 2 * self.of_actual_class + 1
        )

    def against_rest(self, label: Hashable) -> Sample:
        """Give the two-class sample of one class and its probability."""
        place = self.classes.index(label)
        roles = replace(
            self.sample.roles,
            target=self.per_row("the class", lambda: self.actual == place, place).column,
            prediction=self.per_row("its chance", lambda: self.chances[:, place], place).column,
            estimator=None,
            pos_label=1,
            # The common factor moves defaults, and says nothing of other classes.
            asset_correlation=None,
        )
        return Sample(self.sample.source, roles)


def chance_of_error(sample: Sample) -> ask.Number | None:
    """Give each row's own probability that its likeliest class is wrong, if the model has one."""
    if not has_many_classes(sample):
        return None
    try:
        found = ClassProbabilities.of(sample)
    except InputError:
        # The checks of the probabilities say why there are none.
        return None
    return found.per_row("the chance of an error", lambda: 1 - found.chances.max(axis=1))
