"""Recognise predictions that are not what a check takes them for."""

import numpy as np

from skvalid.data import requests as ask
from skvalid.data.adapters import n_classes
from skvalid.data.classes import show_labels
from skvalid.data.roles import describe
from skvalid.data.sample import Sample
from skvalid.exceptions import InputError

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
