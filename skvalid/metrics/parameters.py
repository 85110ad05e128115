"""The text of the parameters that several functions share.

An entry in the docstring of a function, or else of its module, takes the place of one here.

y_true : array-like of shape (n,)
    The binary outcomes.
y_score : array-like of shape (n,)
    The scores, or the probabilities of the positive class.
y_proba : array-like of shape (n,)
    The probabilities of the positive class, from 0 to 1.
y_pred : array-like of shape (n,)
    The predicted values.
sample_weight : array-like of shape (n,), optional
    A non-negative weight for each row.
pos_label : hashable, optional
    The positive class, which is the default (bad) outcome. It is needed unless the labels are
    0/1, -1/1 or booleans.
higher_is_safer : bool, default False
    True if a higher score means a lower risk, as with scorecard points.
weight_kind : {"sampling", "frequency"}, optional
    Whether a weight corrects for sampling (the default) or counts identical rows.
grade : array-like of shape (n,)
    The rating grade of each row.
cutoff : float, optional
    A score that is equal to the cut-off, or riskier, predicts the positive class. For
    probabilities the default is 0.5.
n : int or array-like
    The number of rows in each grade.
pd : float or array-like
    The probability of default (PD) of each grade, from 0 to 1.
defaults : int or array-like
    The number of defaults in each grade.
asset_correlation : float, default 0
    The asset correlation of the one-factor model. With 0, defaults are independent.
average : {"binary", "micro", "macro", "weighted", "auto"}, default "binary"
    "binary" measures the positive class only. "micro" pools the counts of all classes. "macro"
    is the mean over the classes, and "weighted" weights that mean by class size. "auto" is
    "binary" for two classes and "macro" for more.
in_sample : bool, default False
    True if the model was fitted on this data. The test then has two fewer degrees of freedom.
n_bins : int, default 10
    The number of quantile bins. Tied values can make it smaller.
edges : sequence of float, optional
    Bin edges to use instead of the quantiles. A bin includes its right edge. The first and the
    last bin are unbounded.
grade_order : sequence, optional
    The grades, from the safest to the riskiest.
exposure : array-like of shape (n,)
    The non-negative amounts of which the LGD or CCF is a share.
"""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

_HEADING = "Parameters\n----------\n"
_ENTRY = re.compile(r"^((\w[\w, ]*) : .*(?:\n {4}.*)*)", re.M)


def documented(function: Function) -> Function:
    """Add to a function's docstring the parameters that it does not describe itself."""
    opening, returns, rest = (inspect.getdoc(function) or "").partition("\nReturns\n")
    summary, _, own = opening.partition("\n" + _HEADING)
    texts = filter(None, (__doc__, function.__globals__["__doc__"], own))
    known = {
        n: entry for entry, names in _ENTRY.findall("\n".join(texts)) for n in names.split(", ")
    }
    entries = dict.fromkeys(
        known.get(name, name) for name in inspect.signature(function).parameters
    )
    function.__doc__ = "\n".join([summary, _HEADING + "\n".join(entries), returns + rest])
    return function
