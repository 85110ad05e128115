"""Do the predicted classes match the actual ones?"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from skvalid.checks.classification.confusion import (
    Average,
    Confusion,
    LabelMeasure,
)
from skvalid.checks.data.distributions import homogeneity_measurement
from skvalid.core import Measurement, ModelCheck, Spec, Thresholds
from skvalid.core.charts import category_axis, charted, named_bars
from skvalid.core.measurement import evidence_columns
from skvalid.core.parameters import role
from skvalid.core.policy import P_VALUE_THRESHOLDS
from skvalid.core.spec import SHARE_SCALE, in_presets
from skvalid.data import Sample
from skvalid.data.estimators import Response
from skvalid.exceptions import InputError
from skvalid.results import Axis, Heatmap
from skvalid.results.formatting import P_VALUE, PERCENT, percent
from skvalid.stats.significance import ChiSquareMethod


def _spec(title: str, registry_id: str, formula: str, metric: str | None, **rest: Any) -> Spec:
    judged: dict[str, Any] = {"direction": "higher", "range": (0, 1)} if metric else {}
    return Spec(
        title=title,
        formula=formula,
        registry_ids=(registry_id,),
        response="predict",
        metric=metric,
        **judged | rest,
    )


@dataclass(kw_only=True, eq=False, repr=False)
class LabelCheck(ModelCheck):
    """A check of predicted classes: labels, an estimator's ``predict``, or scores with a cut-off.

    Parameters
    ----------
    cutoff : float, optional
        A score at or above it is positive (at or below, with ``higher_is_safer``). Probabilities
        are cut at 0.5 unless it is given, here or to the suite.
    """

    cutoff: float | None = role()

    @property
    def response(self) -> Response:
        return "predict" if self.cutoff is None else "score"


@dataclass(kw_only=True, eq=False, repr=False)
class AveragedLabelCheck(LabelCheck):
    """A measure of one class against the rest, or its average over the classes.

    Parameters
    ----------
    average : {"binary", "micro", "macro", "weighted", "auto"}, default "binary"
        How to average over the classes, as in scikit-learn. A class for which the measure is
        undefined counts as zero. "auto" is "binary" for two classes and "macro" for more.
    """

    label_measure: ClassVar[LabelMeasure]
    average: Average = "binary"

    def measure(self, sample: Sample) -> Measurement:
        confusion = Confusion.of(sample, self.cutoff)
        by_class = evidence_columns(confusion.by_class(self.label_measure))
        averaged = self.average not in ("binary", "auto") or len(confusion.labels) > 2
        how = "macro" if self.average == "auto" else self.average
        return Measurement(
            value=confusion.averaged(self.label_measure, self.average),
            n_rows=confusion.rows,
            subject=self.spec.title + (f" ({how} average)" if averaged else ""),
            remarks=[confusion.remark],
            **charted(
                {"class": confusion.labels, "n": confusion.weight.sum(axis=1), **by_class},
                Axis(self.spec.title),
            ),
        )


@in_presets("classifier", average="auto")
@dataclass(kw_only=True, eq=False, repr=False)
class F1(AveragedLabelCheck):
    """The harmonic mean of precision and recall.

    References
    ----------
    scikit-learn User Guide, "Precision, recall and F-measures".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    Loans with a PD of 10% or more are predicted to default.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.F1(target="default", prediction="pd", cutoff=0.1).evaluate(loans)
    >>> round(result.value, 2)
    0.28
    """

    spec = _spec(
        "F1",
        "cvc_1_1_F1_score",
        "2·TP / (2·TP + FP + FN)",
        "f1_score",
        reading="High only if the model both finds the positives and raises few false alarms.",
    )
    label_measure = "f1"


@in_presets("classifier", average="auto")
@dataclass(kw_only=True, eq=False, repr=False)
class Precision(AveragedLabelCheck):
    """The share of predicted positives that are actually positive.

    References
    ----------
    scikit-learn User Guide, "Precision, recall and F-measures".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    Loans with a PD of 10% or more are predicted to default.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.Precision(target="default", prediction="pd", cutoff=0.1).evaluate(loans)
    >>> round(result.value, 2)
    0.19
    """

    spec = _spec(
        "Precision",
        "cvc_1_2_Precision",
        "TP / (TP + FP)",
        "precision_score",
        reading="Of the rows that the model predicts as positive, the share that are positive.",
    )
    label_measure = "precision"


@in_presets("classifier", average="auto")
@dataclass(kw_only=True, eq=False, repr=False)
class Recall(AveragedLabelCheck):
    """The share of actual positives that are predicted as positive.

    References
    ----------
    scikit-learn User Guide, "Precision, recall and F-measures".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    Loans with a PD of 10% or more are predicted to default.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.Recall(target="default", prediction="pd", cutoff=0.1).evaluate(loans)
    >>> round(result.value, 2)
    0.53
    """

    spec = _spec(
        "Recall",
        "cvc_1_3_Recall",
        "TP / (TP + FN)",
        "recall_score",
        reading="Of the positive rows, the share that the model predicts as positive.",
    )
    label_measure = "recall"


@in_presets("classifier")
@dataclass(kw_only=True, eq=False, repr=False)
class ChiSquareClasses(LabelCheck):
    """The χ² test that the actual and the predicted classes have the same distribution.

    Parameters
    ----------
    method : {"homogeneity", "goodness_of_fit"}, default "homogeneity"
        Whether both sets of counts are samples, or the actual classes' shares are taken as exact.
        ``presets.registry`` runs the second. The first always decides ``conclusive``.
    random_state : int, default 0
        The seed of the Monte Carlo p-value, which is used when the counts are small.

    References
    ----------
    SciPy, documentation of ``scipy.stats.chi2_contingency``.
    https://docs.scipy.org/doc/scipy-1.6.0/reference/generated/scipy.stats.chi2_contingency.html

    Examples
    --------
    With a cut-off of 10%, the model predicts far more defaults than occur.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.ChiSquareClasses(target="default", prediction="pd", cutoff=0.1)
    >>> result = check.evaluate(loans)
    >>> print(result.light)
    red
    """

    spec = _spec(
        "Chi-square test of the classes",
        "cvc_1_4_Chi_Square_Binary",
        "p-value of the homogeneity of actual and predicted class counts",
        "chi_square_classes_p_value",
        reading="A small p-value means that the model predicts a class too often or too seldom.",
        unit=P_VALUE,
        p_side="two-sided",
    )
    thresholds: Thresholds = P_VALUE_THRESHOLDS
    method: ChiSquareMethod = "homogeneity"
    random_state: int = 0

    def measure(self, sample: Sample) -> Measurement:
        confusion = Confusion.of(sample, self.cutoff)
        sides = {"actual": confusion.weight.sum(axis=1), "predicted": confusion.weight.sum(axis=0)}
        test = confusion.homogeneity(self.method)
        measurement = homogeneity_measurement(test, confusion.labels, sides, self.random_state)
        measurement.subject = "The χ² p-value of actual against predicted class counts"
        measurement.remarks = [*measurement.remarks, confusion.remark]
        measurement.n_rows = confusion.rows
        return measurement


@in_presets("classifier")
@dataclass(kw_only=True, eq=False, repr=False)
class ConfusionMatrix(LabelCheck):
    """The number of rows for each combination of actual and predicted class.

    For two classes of which the positive one is known, ``details`` has ``tp``, ``fp``, ``fn`` and
    ``tn``, and the figure shows FN and TP above TN and FP.

    References
    ----------
    scikit-learn User Guide, "Confusion matrix".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    Loans with a PD of 10% or more are predicted to default.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.ConfusionMatrix(target="default", prediction="pd", cutoff=0.1)
    >>> result = check.evaluate(loans)
    >>> [round(result.details[cell]) for cell in ("tn", "fp", "fn", "tp")]
    [4231, 529, 114, 126]
    """

    spec = _spec(
        "Confusion matrix",
        "cvc_1_5_Confusion_Matrix",
        "Rows by actual and predicted class",
        None,
        reading="Cells where the two classes agree are right, and the others are errors.",
        percent_details=("accuracy",),
    )

    def measure(self, sample: Sample) -> Measurement:
        confusion = Confusion.of(sample, self.cutoff)
        labels, cells, details = confusion.labels, confusion.weight, {}
        if len(labels) == 2 and (positive := self._positive(confusion)) is not None:
            order = [1 - labels.index(positive), labels.index(positive)]
            labels, cells = [labels[place] for place in order], cells[np.ix_(order, order)]
            details = dict(zip(("tn", "fp", "fn", "tp"), cells.ravel(), strict=True))
        accuracy = cells.trace() / cells.sum()
        return Measurement(
            n_rows=confusion.rows,
            statement=f"{percent(accuracy)} of the predicted classes are right",
            remarks=[confusion.remark],
            table={
                "actual": [label for label in labels for _ in labels],
                "predicted": labels * len(labels),
                "n": cells.ravel(),
            },
            details={**details, "accuracy": accuracy},
            chart=Heatmap(
                category_axis("Predicted"),
                category_axis("Actual"),
                Axis("Rows"),
                labels,
                labels[::-1],
                cells[::-1],
            ),
        )

    @staticmethod
    def _positive(confusion: Confusion) -> Any:
        try:
            return confusion.positive
        except InputError:
            if confusion.pos_label is not None:
                raise
            return None


@in_presets("classifier")
@dataclass(kw_only=True, eq=False, repr=False)
class Accuracy(LabelCheck):
    """The share of rows whose predicted class is the actual one.

    ``details["commonest_class"]`` is the accuracy of always predicting the most common class.

    References
    ----------
    scikit-learn User Guide, "Accuracy score".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    Loans with a PD of 10% or more are predicted to default.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.Accuracy(target="default", prediction="pd", cutoff=0.1).evaluate(loans)
    >>> round(result.value, 2)
    0.87
    """

    spec = Spec(
        title="Accuracy",
        formula="The share of rows whose predicted class is the actual one",
        reading="Compare it with the accuracy of always predicting the most common class. If one "
        "class is rare, even a useless model is correct most of the time.",
        response="predict",
        metric="accuracy_score",
        percent_details=("commonest_class",),
        **SHARE_SCALE,
    )

    def measure(self, sample: Sample) -> Measurement:
        confusion = Confusion.of(sample, self.cutoff)
        accuracy = confusion.averaged("recall", "micro")
        naive = float(confusion.weight.sum(axis=1).max() / confusion.weight.sum())
        remarks = [f"always predicting the commonest class gives {percent(naive)}"]
        shares = {"Model": accuracy.value, "Commonest class": naive}
        return Measurement(
            value=accuracy,
            n_rows=confusion.rows,
            remarks=[*remarks, confusion.remark],
            details={"commonest_class": naive},
            chart=named_bars("Forecast", Axis("Accuracy", PERCENT), shares),
        )
