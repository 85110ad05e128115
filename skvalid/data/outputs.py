"""Call a model, and read one value per row out of what it returns."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from skvalid.data.adapters import (
    fits_its_target,
    in_its_order,
    margin_objective,
    n_classes,
    name_of,
)
from skvalid.data.columns import Column
from skvalid.data.engines.memory.source import without_blas_threads
from skvalid.data.frames import Frame, as_series
from skvalid.data.labels import as_label, form_of, positive_class, show_labels, without_cells
from skvalid.data.models.adapter import Adapter, ModelError, wrapped_model
from skvalid.data.models.boosters import require_same_categories
from skvalid.exceptions import ValidationError
from skvalid.stats.disclosure import MIN_CLIENTS

# How far probabilities that were computed in float32, or rounded, may be from adding up to one.
ROUNDING = 1e-3


@dataclass(frozen=True)
class Output:
    """What one method of a model returned.

    Parameters
    ----------
    values : array-like
        A value for each row, or a column for each class.
    classes : list
        The model's classes, or those of the columns. A single unnamed column has none.
    method : str
        The method that was called.
    of_class_one : bool
        Whether a single column is known to be the probability of the label 1.
    rises_with_label, is_margin : bool
        Whether a single column is some other fit to the labels, and whether that is a raw score.
    declared : bool
        Whether the model lists its classes, so that they are not read off the columns.
    """

    values: Any
    classes: list[Hashable]
    method: str
    of_class_one: bool = False
    rises_with_label: bool = False
    is_margin: bool = False
    declared: bool = True

    @classmethod
    def of(cls, model: Any, method: str, X: Any) -> "Output":
        """Call a model. Whatever goes wrong is one ``ModelError``."""
        values = call_model(model, method, X)
        if not np.shape(values) or len(values) != Frame(X).n_rows or len(np.shape(values)) > 2:
            raise ModelError(
                f"The estimator, {name_of(model)}, returned a {type(values).__name__} of the shape "
                f"{np.shape(values)} for {Frame(X).n_rows:,} rows. It must return one value, or "
                "one row of probabilities, for each."
            )
        _require_same_order(model, X, values)
        if n_classes(model):
            return cls(values, [as_label(label) for label in model.classes_], method)
        if np.shape(values)[1:] in ((), (1,)):
            of_class_one = isinstance(model, Adapter) and model.predicts_class_one
            column = as_series(values, "The estimator's output")
            is_margin = margin_objective(model) is not None
            return cls(column, [], method, of_class_one, fits_its_target(model), is_margin)
        if method != "decision_function":
            _require_probabilities(model, np.asarray(values))
        inner = getattr(model.inner, "classes_", None) if isinstance(model, Adapter) else None
        names = Frame(np.asarray(values) if isinstance(values, list) else values).columns
        classes = [as_label(label) for label in (names if inner is None else inner)]
        return cls(np.asarray(values, dtype=float), classes, method, declared=inner is not None)

    @property
    def holds_labels(self) -> bool:
        """Whether this is a classifier's own choice of a class, or stands for one."""
        own = self.method == "predict" and np.shape(self.values)[1:] in ((), (1,))
        return len(self.classes) > 2 or (own and bool(self.classes))

    def require_classes_of(self, target: Any) -> None:
        """Refuse columns of which it is unclear which of the target's classes each stands for."""
        if self.declared or target is None:
            return
        labels = [as_label(label) for label in as_series(target, "y").dropna().unique()]
        signs = self.classes == [0, 1] and set(labels) <= {-1, 1}
        if not (signs or set(labels) <= set(self.classes)):
            raise ModelError(
                f"The estimator returns the columns {show_labels(self.classes)}, but the target's "
                f"classes are {show_labels(labels)}. Pass a function that returns a data frame "
                "with the classes as its column names, or the positive class's column alone."
            )

    def labels(self) -> Any:
        """Give each row's predicted class."""
        if np.shape(self.values)[1:] in ((), (1,)):
            return self.values
        likeliest = pd.Series(self.classes).take(self.values.argmax(axis=1))
        return likeliest.reset_index(drop=True).mask(np.isnan(self.values).any(axis=1))

    def score(self, pos_label: Hashable, turns: bool) -> Any:
        """Give a number that is higher for the positive class, or a regression's value."""
        if not self.classes:
            if pos_label in (0, -1) and (self.of_class_one or (turns and self.rises_with_label)):
                return -self.values if self.is_margin else 1 - self.values
            return self.values
        values = np.asarray(self.values)
        positive = positive_class(self.classes, pos_label, "the estimator")
        if self.holds_labels:
            return (values.ravel() == positive).astype(float)
        if values.ndim == 1:
            if self.classes[-1] == positive:
                return values
            return 1 - values if self.method == "predict_proba" else -values
        if positive not in self.classes:
            return np.zeros(len(values))
        return values[:, self.classes.index(positive)]


def call_model(model: Any, method: str, X: Any) -> Any:
    """Call one method of a model, whose error must quote no cell."""
    try:
        X = in_its_order(model, X)
        first = model
        while (inner := wrapped_model(first, 0)) is not None:
            first = inner
        require_same_categories(first, X)
        with without_blas_threads.lifted():
            return getattr(model, method)(X)
    except (ModelError, NotFittedError):
        raise
    except Exception as error:
        # A guard in a pipeline quotes no cell, and its figures must stay as they are.
        is_ours = isinstance(error, ValidationError)
        cause = f"{type(error).__name__}: {error if is_ours else _reason(error, Frame(X))}"
        # Not chained, since the library's own message may quote rows. Its frames are kept.
        raise ModelError(
            f"The estimator, {name_of(model)}, could not predict. {cause}"
        ).with_traceback(error.__traceback__) from None


def _reason(error: Exception, given: Frame) -> str:
    """Give the reason in a model's error, without the rows or the cells that it may quote."""
    names = [name for name in given.columns if given.columns.count(name) == 1]
    columns = [Column(given.series(name), name) for name in names]
    texts, rare = set(), set()
    for levels in (one.levels for one in columns if one.kind == "category"):
        counts = np.bincount(levels.codes + 1, minlength=len(levels.labels) + 1)[1:]
        texts |= set(map(str, levels.labels))
        rare |= set(map(str, compress(levels.labels, counts < MIN_CLIENTS))) - set(names)

    def is_cell(quoted: str) -> bool:
        holds_one = any(map(str.isdigit, quoted)) or any(text in quoted for text in texts)
        return holds_one and quoted not in given.columns

    # MLflow prints the whole input, and then the reason.
    reason = str(error).rpartition("Error: ")[2].strip().partition("\n")[0]
    quoted = [
        text
        for cell in rare
        for text in (cell.strip(), repr(cell)[1:-1])
        if text and text in reason
    ]
    for text in sorted(quoted, key=len, reverse=True):
        reason = re.sub(rf"(?<!\w){re.escape(text)}(?!\w)", lambda found: form_of(found[0]), reason)
    return without_cells(reason, is_cell)


def _require_same_order(model: Any, X: Any, values: Any) -> None:
    if not all(isinstance(part, pd.Series | pd.DataFrame) for part in (X, values)):
        return
    rows, others = X.index, values.index
    # A new default index says nothing about the order.
    if others.equals(rows) or others.equals(pd.RangeIndex(len(others))):
        return
    if rows.nlevels == others.nlevels and others.isin(rows).all():
        raise ModelError(
            f"The estimator, {name_of(model)}, returned the rows in another order than it was "
            "given. Return them in the same order, for example with .loc[X.index]."
        )


def _require_probabilities(model: Any, values: Any) -> None:
    # Where each class was fitted against the rest, three or more need not add up to one.
    try:
        values = values.astype(float)
        outside = (np.abs(values - 0.5) > 0.5 + ROUNDING).any()
        wrong = outside or (values.shape[1] == 2 and (abs(values.sum(1) - 1) > ROUNDING).any())
    except (TypeError, ValueError):
        wrong = True
    if wrong:
        raise ModelError(
            f"The estimator, {name_of(model)}, returns {values.shape[1]} columns that are not the "
            "probabilities of classes. Pass a function that returns the one column to validate."
        )
