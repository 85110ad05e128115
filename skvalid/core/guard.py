"""Lets a drift check stand in a pipeline."""

import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, cast

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from skvalid.core.check import Check
from skvalid.core.fitted import Fitted
from skvalid.data import Sample
from skvalid.exceptions import DriftWarning, InputError, ValidationError
from skvalid.results import Light, Result
from skvalid.results.formatting import list_some

_WEIGHTED = (
    " The reference was weighted by sample_weight and this batch is not. If those were class "
    "weights, keep them from the guard with set_fit_request(sample_weight=False)."
)


@dataclass(kw_only=True, eq=False, repr=False)
class Guard(OneToOneFeatureMixin, TransformerMixin, Check):
    """A check that passes its input through a ``Pipeline`` and reacts to a conclusive red.

    Parameters
    ----------
    on_red : {"warn", "raise", "ignore"}, default "warn"
        Give a ``DriftWarning``, raise ``ValidationError``, or do nothing. Keep "raise" for
        deployment: in a search or cross-validation it turns a fold's score into NaN.
    """

    adjustable = Check.adjustable | {"on_red"}
    # What `set_output` asked for, which scikit-learn keeps under a private name.
    _container = None

    on_red: Literal["warn", "raise", "ignore"] = "warn"

    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Learn from the reference sample. See ``Check.fit``."""
        self.own_roles()
        # Drift needs no outcomes, and a pipeline's may have any shape.
        named_y = y if getattr(y, "name", None) else None
        return super().fit(_tabular(X), named_y, sample_weight=sample_weight)

    def transform(self, X: Any) -> Any:
        """Check a batch for drift, and return the very ``X`` that was given.

        A batch too small to tell drift from noise, such as a single row, always passes.
        """
        check_is_fitted(self)
        X = _tabular(X)
        sample = self._open_current(X, None, None)
        self._refuse_relabelling(sample.source.columns)
        if self.on_red == "ignore" or sample.source.n_rows < 2:
            return X
        result = self.evaluate_sample(sample, self.fitted_)
        message = result.message + (_WEIGHTED if self.fit_call_.weighted else "")
        if result.finding == Light.RED and self.on_red == "raise":
            raise ValidationError(
                f"{message} This guard has on_red='raise', which is meant for deployment: "
                "in a search or cross-validation it turns the fold's score into NaN."
            )
        if result.finding == Light.RED:
            warnings.warn(message, DriftWarning, stacklevel=3)
        elif changed := self._retyped(sample, result):
            warnings.warn(changed, DriftWarning, stacklevel=3)
        return X

    def set_output(self, *, transform: Any = None) -> Self:
        """Choose the container of the output, as for any scikit-learn transformer."""
        self._container = transform or self._container
        return cast("Self", super().set_output(transform=transform))

    def __sklearn_clone__(self) -> Self:
        return super().__sklearn_clone__().set_output(transform=self._container)

    def _watched(self, reference: Sample) -> list[Hashable]:
        read = self.with_fit(Fitted()).columns_read(reference, fitting=True)
        if not read and not reference.roles.has_model:
            read = reference.features
        return [c for c in read if c in reference.source.columns and reference.has_numbers(c)]

    def _refuse_relabelling(self, columns: list[Hashable]) -> None:
        # With set_output, scikit-learn writes the fitted names over those of the output.
        fitted = list(getattr(self, "feature_names_in_", columns))
        named = any(isinstance(column, str) for column in columns)
        wrapped = (self._container or get_config()["transform_output"]) != "default"
        if wrapped and named and columns != fitted:
            raise InputError(
                "The feature names should match those that were passed during fit, in the same "
                f"order: {list_some(list(map(repr, fitted)), 12)}."
            )

    def _retyped(self, sample: Sample, result: Result) -> str:
        # Numbers that arrive as text are grey and not red, but no less a broken feed.
        kinds = map(sample.source.kind, filter(sample.source.has, self.fit_call_.numeric))
        return result.message if result.light != Light.GREEN and "category" in kinds else ""

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Any:
        """Fit, and return ``X``. The reference is not checked against itself."""
        self.fit(X, y, **fit_params)
        return _tabular(X)

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        tags.requires_fit = True
        return tags


def _tabular(X: Any) -> Any:
    """Let frames through, and hold anything else to scikit-learn's rules for a 2-D array."""
    wrapped = nw.from_native(X, allow_series=True, pass_through=True)
    has_names = isinstance(X, Mapping) or (isinstance(X, np.ndarray) and X.dtype.names)
    if (has_names and not sparse.issparse(X)) or wrapped is not X:
        return X
    # A list of mixed rows would otherwise come out as text throughout.
    mixed = isinstance(X, list) and np.asarray(X).dtype.kind == "U"
    try:
        return check_array(X, dtype=object if mixed else None, ensure_all_finite=False)
    except ValueError as error:
        raise InputError(str(error)) from error
