"""One model that stands for those of all folds."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from skvalid.data.adapters import METHODS, adapted, name_of, named_inputs, original
from skvalid.data.outputs import call_model
from skvalid.stats.arrays import Ints


class OutOfFold:
    """Predicts each row of one table with the model of the fold that ``fold_of`` gives it."""

    def __init__(self, models: list[Any], fold_of: Ints) -> None:
        self._models, self._fold_of = list(map(adapted, models)), fold_of
        first = self._models[0]
        self.__name__ = name_of(first)
        if (names := named_inputs(first)) is not None:
            self.feature_names_in_ = np.array(names, dtype=object)
        if hasattr(first, "classes_"):
            self.classes_ = np.unique(np.concatenate([one.classes_ for one in self._models]))
        for method in METHODS:
            if hasattr(first, method):
                setattr(self, method, partial(self._predict, method))

    def __sklearn_tags__(self) -> Any:
        return original(self._models[0]).__sklearn_tags__()

    def _predict(self, method: str, X: Any) -> Any:
        parts = []
        for fold, model in enumerate(self._models):
            if len(rows := np.flatnonzero(self._fold_of == fold)):
                values = call_model(model, method, _safe_indexing(X, rows))
                part = pd.DataFrame(values).set_axis(rows)
                if hasattr(self, "classes_") and part.shape[1] == len(model.classes_) > 1:
                    # A fold's training rows may lack a rare class.
                    part = part.set_axis(model.classes_, axis=1)
                    part = part.reindex(columns=self.classes_, fill_value=0.0)
                parts.append(part)
        found = pd.concat(parts).sort_index()
        return found.iloc[:, 0].to_numpy() if found.shape[1] == 1 else found
