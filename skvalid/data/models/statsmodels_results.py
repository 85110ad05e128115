"""The results of a statsmodels fit."""

import ast
import contextlib
import re
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd

from skvalid.caching import cached_property
from skvalid.data.frames import Frame
from skvalid.data.models.adapter import Adapter, ModelError, is_from, unless_numbered

# In a formula: a quoted column, any other text in quotes, or a name that is no function or keyword.
_FORMULA_NAMES = re.compile(
    r"""Q\(\s*(["'])(?P<quoted>.*?)\1\s*\)|`(?P<ticked>.*?)`|"[^"]*"|'[^']*'"""
    r"|(?<![\w.])(?P<bare>[^\W\d]\w*)\b(?!\s*(?:\(|=[^=]))"
)

# The left side of a formula that is a column, its classes, or counts of successes and failures.
_PLAIN_TARGET = re.compile(r"""(C\()?(\w+|Q\(\s*(["']).*\3\s*\)|`.*`)(,.*)?\)?(\s*\+\s*\w+)?""")
_SEVERAL_PARTS = {
    "GenericZeroInflated": "a second equation, for the zeros",
    "HurdleCountModel": "a second equation, for the zeros",
    "MixedLM": "random effects",
    "_BayesMixedGLM": "random effects",
    "_ConditionalModel": "an effect for each group",
}


def require_one_equation(results: Any) -> None:
    """Refuse a model whose predictions need more than one row of terms."""
    for kind, part in _SEVERAL_PARTS.items():
        if is_from(results.model, "statsmodels", kind):
            raise ModelError(
                f"A {type(results.model).__name__} has {part}, which its input columns alone do "
                "not give. Pass a function that calls its predict with all that it needs."
            )


class StatsmodelsResults(Adapter):
    """Results of a model that was built from arrays or frames."""

    @property
    def _constant(self) -> int | None:
        """The place of the column of ones, which the user's frame need not hold."""
        place, names = self.model.model.data.const_idx, self.model.model.exog_names
        # Results that were saved without their data have lost their names.
        added = place is not None and (
            names is None or str(names[place]).lower() in ("const", "intercept")
        )
        return int(place) if added else None

    @property
    def _width(self) -> int:
        """The number of columns. Further parameters, such as a dispersion, follow theirs."""
        return len(self.model.params) - int(getattr(self.model.model, "k_extra", 0))

    @cached_property
    def feature_names_in_(self) -> list[Hashable] | None:
        names = self.model.model.exog_names
        if names is None or not isinstance(self.model.params, pd.Series | pd.DataFrame):
            return None
        names = [name for place, name in enumerate(names[: self._width]) if place != self._constant]
        return unless_numbered(names, "x", 1) if self._had_no_frame else names

    @property
    def _had_no_frame(self) -> bool:
        return not isinstance(self.model.model.data.orig_exog, pd.Series | pd.DataFrame)

    @property
    def predicts_class_one(self) -> bool:
        model = self.model.model
        kinds = {type(model).__name__, type(getattr(model, "family", None)).__name__}
        return not kinds.isdisjoint({"Logit", "Probit", "Binomial"})

    def predict(self, X: Any) -> Any:
        model = self.model.model
        for name in ("offset", "exposure"):
            if getattr(model, name, None) is not None:
                raise ModelError(
                    f"The statsmodels model was fitted with an {name}, which its predictions "
                    f"would lack. Pass a function that calls predict with {name}=."
                )
        return self._labelled(np.asarray(self.model.predict(self._design(X))))

    def _design(self, X: Any) -> Any:
        values = pd.DataFrame(self._table(X)).to_numpy(dtype=float, na_value=np.nan)
        lacks_ones = self._constant is not None and values.shape[1] == self._width - 1
        return np.insert(values, self._constant or 0, 1.0, axis=1) if lacks_ones else values

    def _labelled(self, output: Any) -> Any:
        # A multinomial model keeps its classes as text, and under no public name.
        classes = getattr(self.model.model, "_ynames_map", None)
        if output.ndim == 1 or not classes:
            return output
        return pd.DataFrame(output, columns=[level_of(str(name)) for name in classes.values()])


class FormulaResults(StatsmodelsResults):
    """Results of a model that was built from a formula."""

    @cached_property
    def feature_names_in_(self) -> list[Hashable] | None:
        model = self.model.model
        fitted_on = getattr(model.data, "frame", None)
        if fitted_on is None or not isinstance(model.formula, str):
            return None
        found = _FORMULA_NAMES.finditer(model.formula.partition("~")[2])
        names = dict.fromkeys(m["quoted"] or m["ticked"] or m["bare"] for m in found)
        return [name for name in names if name in fitted_on] or None

    def require_scale_of(self, target: Hashable, values: Callable[[], Any]) -> None:
        """Refuse a target that the formula transforms, or that cannot be told from such a one."""
        left = str(self.model.model.formula).partition("~")[0].strip()
        names = {m["quoted"] or m["ticked"] or m["bare"] for m in _FORMULA_NAMES.finditer(left)}
        if _PLAIN_TARGET.fullmatch(left):
            return
        is_raw, fitted = target is None or target in names, self.model.model
        # The rows that it was fitted on, if it still has them, show both scales.
        with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):
            (name,) = names.intersection(fitted.data.frame)
            sides = values(), fitted.data.frame[name], fitted.endog
            now, raw, modelled = (np.nanmedian(np.asarray(side, dtype=float)) for side in sides)
            is_raw = is_raw if raw == modelled else abs(now - raw) < abs(now - modelled)
        if is_raw:
            raise ModelError(
                f"The formula models {left}, so its predictions are not on the scale of the "
                "target. Pass a function that turns them back, or a column of the transformed "
                "target."
            )

    def _design(self, X: Any) -> Any:
        # A formula may reach a column in a way that its text does not show.
        frame, table = Frame(X), self._table(X)
        others = [name for name in frame.columns if name not in table]
        table = table.assign(**{str(name): frame.series(name).array for name in others})
        # As plain values, categories are matched to the fitted levels whatever their order.
        return table.astype(dict.fromkeys(table.select_dtypes("category"), object))

    def _labelled(self, output: Any) -> Any:
        # Of a target of text or booleans, a binomial GLM predicts the first level, such as False.
        names = self.model.model.endog_names
        if output.ndim > 1 or isinstance(names, str) or len(names) != 2:
            return super()._labelled(output)
        levels = [re.fullmatch(r".+?\[(.*)\]", name) for name in names]
        if not (levels[0] and levels[1]):
            return output
        return pd.DataFrame({level_of(levels[0][1]): output, level_of(levels[1][1]): 1 - output})


def level_of(text: str) -> Any:
    """Read a level's name in a formula back as the number or boolean that it may have been."""
    return (
        ast.literal_eval(text) if re.fullmatch(r"True|False|-?(0|[1-9]\d*)(\.\d+)?", text) else text
    )
