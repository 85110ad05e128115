"""A model's probabilities of three or more classes, as columns that a sample can summarise."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from skvalid.data import estimators
from skvalid.data import requests as ask
from skvalid.data.classes import show_labels
from skvalid.data.columns import as_label
from skvalid.data.roles import Attached, describe
from skvalid.data.sample import Sample
from skvalid.exceptions import InputError
from skvalid.stats.arrays import Floats, Ints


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
