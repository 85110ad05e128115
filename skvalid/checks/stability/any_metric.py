"""Read one of our measures, a scikit-learn scorer or a user's function, with its variance."""

import inspect
import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import sklearn.metrics
from sklearn.base import BaseEstimator, ClassifierMixin

from skvalid.caching import cached_property
from skvalid.checks.stability.readings import Reading
from skvalid.core import Check
from skvalid.core.check import declared_checks
from skvalid.core.policy import value_of
from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.data.adapters import n_classes
from skvalid.data.predictions import ClassProbabilities, Predicts, has_many_classes
from skvalid.exceptions import InputError, Undefined, did_you_mean
from skvalid.measures.base import resampled_rows, resamples
from skvalid.results.formatting import P_VALUE
from skvalid.stats.arrays import Floats, Ints
from skvalid.stats.intervals import Estimate

_RESAMPLES, _OWN_SCORER = 200, "score"
_SIGNS = {"lower": 1, "higher": -1, "zero": 0}


class _Replay(BaseEstimator):
    """Hands a scorer the predictions of the rows whose positions it is given as ``X``."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._read: dict[Hashable, Any] = {}

    def values(self, column: Hashable) -> Any:
        if column not in self._read:
            self._read[column] = self.sample.source.values(column).to_numpy()
        return self._read[column]

    def predict(self, X: Ints) -> Any:
        return self.values(self.sample.predicted("predict"))[X]


class _ReplayClasses(ClassifierMixin, _Replay):
    """The same for a classifier. Of two classes, the positive one is 1."""

    @cached_property
    def classes_(self) -> Any:
        if has_many_classes(self.sample):
            return np.array(ClassProbabilities.of(self.sample).classes)
        return np.sort(np.array(self.sample.levels(self.sample.column_of("target")).labels))

    def predict_proba(self, X: Ints) -> Floats:
        if has_many_classes(self.sample):
            chances = ClassProbabilities.of(self.sample)
            columns = (chances.against_rest(label).probability.column for label in chances.classes)
            return np.transpose([self.values(column)[X] for column in columns])
        score = self.values(self.sample.prediction.column)[X].astype(float)
        score = -score if self.sample.higher_is_safer else score
        is_first = (
            not isinstance(self, _ReplayScores) and self.classes_[0] == self.sample.outcome.positive
        )
        return np.transpose([score, 1 - score] if is_first else [1 - score, score])


class _ReplayScores(_ReplayClasses):
    """The same with two classes as 0 and 1. Scores are cut to give those."""

    has_labels = False
    classes_ = np.array([0, 1])

    def predict(self, X: Ints) -> Ints:
        cutoff, sample = self.sample.roles.cutoff, self.sample
        if self.has_labels:
            return np.asarray(super().predict(X) == sample.outcome.positive, dtype=np.intp)
        cutoff = 0.5 if cutoff is None else -cutoff if sample.higher_is_safer else cutoff
        return (self.predict_proba(X)[:, 1] >= cutoff).astype(np.intp)


@dataclass(frozen=True)
class AnyMetric:
    """A metric under its name: one of our checks, a scikit-learn scorer or a function."""

    name: str
    check: type[Check] | None = None
    scorer: Callable[..., float] | None = None
    function: Callable[..., float] | None = None

    @classmethod
    def of(cls, metric: Any) -> "AnyMetric":
        """Look a metric up, and refuse one that cannot compare two samples."""
        if callable(metric):
            if hasattr(metric, "set_score_request"):
                return cls(_OWN_SCORER, scorer=metric)
            return cls(getattr(metric, "__name__", "metric"), function=metric)
        ours = {
            check.key: check
            for check in declared_checks()
            if check.spec.direction and "target" in check.spec.needs
            if check.spec.reference != "required" and check.spec.unit != P_VALUE
        }
        if metric == "mean_error":
            raise InputError("The mean error has no relative change. Pass metric='relative_bias'.")
        if isinstance(metric, str) and metric in ours:
            return cls(metric, check=ours[metric])
        if metric not in (theirs := sklearn.metrics.get_scorer_names()):
            raise InputError(
                "metric takes the key of a measure, the name of a scikit-learn scorer or a "
                f"function, not {metric!r}.{did_you_mean(str(metric), [*ours, *theirs])}"
            )
        return cls(metric, scorer=sklearn.metrics.get_scorer(metric))

    def sign(self, sample: Sample, kind: Predicts) -> int:
        """Give 1 if a higher value is worse, -1 if it is better, and 0 if zero is best."""
        if self.check:
            return _SIGNS[str(self.check.spec.direction)]
        if self.function is None:
            return -1
        y, rows, score = self._scoring(sample, kind)
        return -1 if self.function(y[rows], y[rows]) > score(rows) else 1

    def read(self, sample: Sample, kind: Predicts) -> tuple[Reading, int]:
        """Give the value with its variance, and the rows that were used."""
        if self.check is None:
            _, rows, score = self._scoring(sample, kind)
            if not math.isfinite(score(rows)):
                raise Undefined(f"{self.name} has no finite value")
            read = sample.column_of("target"), sample.any_prediction
            drawn, share = resampled_rows(sample, read, _RESAMPLES)
            values = [score(at[np.isin(at, rows)], counted=True) for at in drawn]
            return Reading(score(rows), float(np.var(values, ddof=1)) * share), len(rows)
        settings = {"average": "auto"} if hasattr(self.check, "average") else {}
        check = self.check(**settings)  # type: ignore[arg-type]
        columns, found = check.columns_read(sample), check.measure(sample)
        rows_used = found.n_rows or sample.n_rows
        if isinstance(found.value, Estimate) and found.value.interval():
            return Reading.of(found.value), rows_used
        parts, share = resamples([sample], columns, _RESAMPLES // 2)
        values = [value_of(check.measure(part).value) for (part,) in parts]
        return Reading(value_of(found.value), float(np.var(values, ddof=1)) * share), rows_used

    def _scoring(self, sample: Sample, kind: Predicts) -> tuple[Any, Ints, Callable[..., float]]:
        """Give the targets, the complete rows, and a function that scores some of those."""
        target, weights = sample.column_of("target"), sample.row_weights()
        filled = sample.rows(ask.Filled(target), ask.Filled(sample.any_prediction))
        rows = np.flatnonzero(filled[0] * filled[1] * (1 if weights is None else weights))
        replay = (_Replay if kind == "amounts" else _ReplayClasses)(sample)
        everything = np.arange(len(filled[0]))
        y, predicted = replay.values(target), replay.predict(everything)
        has_labels = kind == "classes" or bool(n_classes(sample.roles.estimator))
        # A scorer of the user's own knows the labels. Any other metric takes 1 for the positives.
        is_coded = kind == "probabilities" or sample.roles.pos_label is not None
        is_coded &= not (has_labels and self.name == _OWN_SCORER)
        if is_coded and kind != "amounts" and sample.levels(target).n_levels == 2:
            y = np.nan_to_num(sample.rows(sample.outcome)[0]).astype(int)
            replay = _ReplayScores(sample)
            replay.has_labels = has_labels and sample.roles.cutoff is None
            predicted = replay.predict(everything) if has_labels else predicted
        takes = inspect.signature(self.function).parameters if self.function else ["sample_weight"]
        if weights is not None and "sample_weight" not in takes:
            raise InputError(f"The rows have weights, and {self.name} takes no sample_weight.")
        are_counts = sample.weight is not None and not sample.weight.sampling

        def score(at: Ints, *, counted: bool = False) -> float:
            # A resample has already repeated the rows that frequency weights count.
            extra = (
                {}
                if weights is None or (counted and are_counts)
                else {"sample_weight": weights[at]}
            )
            actual = np.array(y[at].tolist())
            if self.function:
                return float(self.function(actual, np.array(predicted[at].tolist()), **extra))
            return float(cast("Callable[..., float]", self.scorer)(replay, at, actual, **extra))

        return y, rows, score
