"""Recognise predictions that are not what a check takes them for."""

from collections.abc import Hashable
from typing import Literal, TypeAlias

import numpy as np

from skvalid.data import requests as ask
from skvalid.data.adapters import n_classes
from skvalid.data.classes import show_labels
from skvalid.data.limits import MAX_NUMBERED_CLASSES
from skvalid.data.roles import describe
from skvalid.data.sample import Sample
from skvalid.data.source import Source
from skvalid.exceptions import InputError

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


def has_scores_to_cut(sample: Sample) -> bool:
    """Tell whether the whole table has scores of two classes, to which a cut-off can apply."""
    whole = Sample(sample.source.whole, sample.roles)
    if whole.summary(ask.Frequent(whole.column_of("target"))).n_levels > 2:
        return False
    return not whole.predicts_classes and not holds_hard_labels(whole)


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
