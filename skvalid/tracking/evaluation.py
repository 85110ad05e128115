"""Our scalar measures as extra metrics for ``mlflow.models.evaluate``."""

import inspect
import keyword
import math
import traceback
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

# MLflow gives a parameter of such a name a meaning of its own.
_RESERVED = {"self", "predictions", "targets", "metrics", "sample_weights", "pos_label"}


def mlflow_metrics(
    names: Iterable[str], *, grade: str | None = None, **params: Any
) -> list["EvaluationMetric"]:
    """Make ``extra_metrics`` for ``mlflow.models.evaluate``.

    MLflow passes a classifier's predicted classes to extra metrics. A measure that needs scores
    then raises an error. Put the scores in a column, and name that column in ``predictions=``.

    Parameters
    ----------
    names : iterable of str
        Keys of checks that have a scorer, such as ``"gini"`` or ``"brier"``, for the value that a
        report shows. A scorer's own name, such as ``"neg_brier"``, gives the scorer's value.
    grade : str, optional
        The column of rating grades, for the measures that read them.
    **params
        The checks' parameters, such as ``pos_label`` or ``higher_is_safer``. Each is passed to the
        measures that take it. A parameter that no measure takes is an error.

    Returns
    -------
    list of mlflow.models.EvaluationMetric
        They use ``sample_weights`` and ``pos_label`` in MLflow's ``evaluator_config``.

    Examples
    --------
    >>> import mlflow  # doctest: +SKIP
    >>> from skvalid import datasets, mlflow_metrics
    >>> evaluation = mlflow.models.evaluate(  # doctest: +SKIP
    ...     data=datasets.make_credit_portfolio()[["default", "pd"]],
    ...     targets="default",
    ...     predictions="pd",
    ...     extra_metrics=mlflow_metrics(["gini", "brier"]),
    ... )
    >>> round(evaluation.metrics["gini"], 1)  # doctest: +SKIP
    0.6
    """
    if grade is not None and not isinstance(grade, str):
        raise InputError(f"grade must be a column's name, not a {type(grade).__name__}.")
    of_key = {check.key: scorer_name(check) for check in checks_by_name().values()}
    wanted = {
        name: of_key.get(name, name) for name in ([names] if isinstance(names, str) else names)
    }
    scorers = get_scorers(wanted.values(), **params)
    with quiet_mlflow():
        from mlflow.models import make_metric

        return [
            make_metric(
                eval_fn=_eval_fn(name, scorers[scorer], grade),
                greater_is_better=name == scorer,
                name=name,
            )
            for name, scorer in wanted.items()
        ]


def _eval_fn(name: str, scorer: Scorer, grade_column: str | None) -> Callable[..., float]:
    """Build the function whose parameters MLflow fills by name, from the data or its config."""
    check = scorer.check
    if "group" in check.needs:
        raise InputError(f"{name} needs each row's group, which MLflow does not pass to a metric.")
    if grade_column is None and "grade" in check.needs:
        raise InputError(f"{name} needs grades. Name their column in grade=.")
    column = grade_column if "grade" in check.role_names else None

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
        if pos_label is not None and "pos_label" in check.role_names:
            params.setdefault("pos_label", pos_label)
        value = scorer.value_of(
            targets, predictions, params, sample_weight=sample_weights, grade=grade
        )
        if math.isinf(value):
            message = f"{name} is {value}, which MLflow would store as 1.8e308, so it gets NaN."
            warnings.warn(message, stacklevel=2)
            return math.nan
        return float(value) if name == check.key else 0.0 - check.policy.badness(value)

    def without_grade_parameter(
        predictions: Any, targets: Any, sample_weights: Any = None, pos_label: Any = None
    ) -> float:
        grade = None if column is None else _evaluated_column(column)
        return graded(predictions, targets, grade, sample_weights, pos_label)

    if column is None or not _can_be_a_parameter(column):
        return without_grade_parameter
    # MLflow looks each parameter up by its name, and passes them all by position.
    signature = inspect.signature(graded)
    parameters = list(signature.parameters.values())
    parameters[2] = parameters[2].replace(name=column)
    vars(graded)["__signature__"] = signature.replace(parameters=parameters)
    return graded


def _can_be_a_parameter(column: str) -> bool:
    return column.isidentifier() and not keyword.iskeyword(column) and column not in _RESERVED


def _evaluated_column(column: str) -> Any:
    """Take a column from the data of the evaluator that is calling.

    MLflow passes a column only to a parameter of the same name, and has no way to pass any other.
    """
    from mlflow.models.evaluation import ModelEvaluator

    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if isinstance(evaluator := frame.f_locals.get("self"), ModelEvaluator):
            dataset = evaluator.dataset  # type: ignore[attr-defined]
            if column == dataset.predictions_name:
                return dataset.predictions_data
            if column in getattr(dataset.features_data, "columns", ()):
                return dataset.features_data[column]
    raise InputError(f"The data that MLflow evaluates has no column {column!r} of grades.")


def _refuse_hard_labels(name: str, predictions: Any, targets: Any) -> None:
    predicted, classes = (set(pd.Series(part).dropna().unique()) for part in (predictions, targets))
    are_classes = len(classes) <= 2 and predicted <= classes
    if predicted and (are_classes or predicted <= {0, 1} or predicted <= {-1, 1}):
        raise InputError(
            f"{name} needs scores or probabilities, but MLflow passed hard labels, as it does for "
            "a classifier. Put predict_proba's output in a column of the data, and call "
            "mlflow.models.evaluate with no model and with predictions='that column'."
        )
