"""Our scalar measures as extra metrics for ``mlflow.models.evaluate``."""

import math
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import pandas as pd

from skvalid.checks.catalogue import checks_by_name
from skvalid.exceptions import InputError
from skvalid.scorers import Scorer, get_scorers, scorer_name
from skvalid.tracking.connection import quiet_mlflow

if TYPE_CHECKING:
    from mlflow.models import EvaluationMetric


def mlflow_metrics(names: Iterable[str], **params: Any) -> list["EvaluationMetric"]:
    """Make ``extra_metrics`` for ``mlflow.models.evaluate``.

    MLflow hands a classifier's hard labels to extra metrics. A measure that needs scores refuses
    them: put the scores in a column, and name it in ``predictions=``.

    Parameters
    ----------
    names : iterable of str
        Keys of checks that have a scorer, such as ``"gini"`` or ``"brier"``, for the value that a
        report shows. A scorer's own name, such as ``"neg_brier"``, gives the scorer's value.
    **params
        As for ``get_scorers``, such as ``pos_label`` or ``higher_is_safer``.

    Returns
    -------
    list of mlflow.models.EvaluationMetric
        They honour ``sample_weights`` and ``pos_label`` in MLflow's ``evaluator_config``. One that
        needs grades reads the column ``grade``, or the one that its ``col_mapping`` names.
    """
    of_key = {check.key: scorer_name(check) for check in checks_by_name().values()}
    wanted = {
        name: of_key.get(name, name) for name in ([names] if isinstance(names, str) else names)
    }
    scorers = get_scorers(wanted.values(), **params)
    with quiet_mlflow():
        from mlflow.models import make_metric

        return [
            make_metric(
                eval_fn=_eval_fn(name, scorers[scorer]),
                greater_is_better=name == scorer,
                name=name,
            )
            for name, scorer in wanted.items()
        ]


def _eval_fn(name: str, scorer: Scorer) -> Callable[..., float]:
    """Build the function whose parameters MLflow fills by name, from the data or its config."""
    check = scorer.check

    def graded(
        predictions: Any,
        targets: Any,
        grade: Any,
        sample_weights: Any = None,
        pos_label: Any = None,
    ) -> float:
        # MLflow first tries each metric on one row, which tells nothing about labels or classes.
        if len(predictions) == 1:
            return math.nan
        if check.spec.response != "predict":
            _refuse_hard_labels(name, predictions, targets)
        params = dict(scorer.params)
        if pos_label is not None and "pos_label" in vars(check):
            params.setdefault("pos_label", pos_label)
        grades = {} if grade is None else {"grade": grade}
        if metric := check.spec.metric:
            value = metric(targets, predictions, sample_weight=sample_weights, **grades, **params)
        else:
            columns = {"prediction": predictions, **grades}
            roles = {role: role for role in columns if role in vars(check)}
            bound = check.unfitted_copy().set_params(**params, **roles)
            value = bound.evaluate(columns, targets, sample_weight=sample_weights).value
        if math.isinf(value):
            message = f"{name} is {value}, which MLflow would store as 1.8e308, so it gets NaN."
            warnings.warn(message, stacklevel=2)
            return math.nan
        return float(value) if name == check.key else 0.0 - check.policy.badness(value)

    def ungraded(
        predictions: Any, targets: Any, sample_weights: Any = None, pos_label: Any = None
    ) -> float:
        return graded(predictions, targets, None, sample_weights, pos_label)

    return graded if "grade" in check.needs else ungraded


def _refuse_hard_labels(name: str, predictions: Any, targets: Any) -> None:
    predicted, classes = (set(pd.Series(part).dropna().unique()) for part in (predictions, targets))
    are_classes = len(classes) <= 2 and predicted <= classes
    if predicted and (are_classes or predicted <= {0, 1} or predicted <= {-1, 1}):
        raise InputError(
            f"{name} needs scores or probabilities, but MLflow passed hard labels, as it does for "
            "a classifier. Put predict_proba's output in a column of the data, and call "
            "mlflow.models.evaluate with no model and with predictions='that column'."
        )
