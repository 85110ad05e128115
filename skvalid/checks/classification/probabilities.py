"""How good are the probabilities of several classes?"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy import special

from skvalid.checks.calibration import pooling
from skvalid.checks.calibration.estimates import against_constant, default_rate, log_loss_of
from skvalid.core import Measurement, ModelCheck, Spec, Thresholds
from skvalid.core.charts import charted
from skvalid.core.measurement import JudgedTable, evidence_columns
from skvalid.core.spec import AUC_SCALE, DISTANCE_SCALE, EXCESS_SCALE, given, in_presets
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.predictions import ClassProbabilities, has_many_classes
from skvalid.exceptions import NotApplicable, Undefined
from skvalid.measures import errors
from skvalid.measures.errors import surprise
from skvalid.results import Axis
from skvalid.results.formatting import PERCENT, format_value
from skvalid.stats.arrays import Floats
from skvalid.stats.intervals import Estimate
from skvalid.stats.ranks.ranking import Ranking


@dataclass(kw_only=True, eq=False, repr=False)
class ProbabilitiesCheck(ModelCheck):
    """A check of a probability for each class. More than two classes need an ``estimator``."""

    def screen(self, sample: Sample) -> None:
        if not has_many_classes(sample):
            raise NotApplicable(
                "It needs an estimator with probabilities of three or more classes."
            )
        ClassProbabilities.of(sample)

    def needs_scores(self, sample: Sample) -> bool:
        return not has_many_classes(sample) and super().needs_scores(sample)


def _against_rest(sample: Sample) -> dict[Hashable, Sample]:
    """Give a two-class sample for each class. Of two classes, the positive one stands for both."""
    if not has_many_classes(sample):
        return {sample.outcome.positive: sample}
    found = ClassProbabilities.of(sample)
    return {label: found.against_rest(label) for label in found.classes}


def _weights_by_class(sample: Sample, values: ask.Number) -> dict[Hashable, float]:
    sums = sample.sums(terms.first, of=(values,), by=(ask.Level(sample.column_of("target")),))
    return dict(zip(sums.labels, sums.weight.tolist(), strict=True))


def _mean_and_shares(
    sample: Sample, losses: ask.Number, most: float
) -> tuple[Estimate, Floats, int]:
    sums = sample.totals(terms.first, of=(losses,))
    weights = np.array(list(_weights_by_class(sample, losses).values()))
    return sums.mean_estimates(within=(0, most))[0], weights / weights.sum(), sums.n_rows


@in_presets("classifier", when=given("estimator"), advisory=True)
@dataclass(kw_only=True, eq=False, repr=False)
class MulticlassAuc(ProbabilitiesCheck):
    """The unweighted mean of the classes' AUCs, as in scikit-learn's ``roc_auc_score``.

    A class that has no rows is left out of the mean. For two classes, it is the usual AUC.

    Parameters
    ----------
    multi_class : {"ovr", "ovo"}, default "ovr"
        "ovr" compares each class with the rest, and "ovo" compares each pair of classes. For "ovr",
        the confidence limits are the means of the classes' own limits, which is conservative. "ovo"
        has no interval.

    References
    ----------
    scikit-learn, documentation of ``roc_auc_score``.
    https://scikit-learn.org/1.2/modules/generated/sklearn.metrics.roc_auc_score.html

    Examples
    --------
    The model predicts a loan's grade from two features. ``fit`` trains it on the first half of the
    loans.

    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> X, y = loans[["dti", "utilisation"]], loans["grade"]
    >>> check = checks.MulticlassAuc(estimator=GaussianNB()).fit(X[:2_500], y[:2_500])
    >>> result = check.evaluate(X[2_500:], y[2_500:])
    >>> round(result.value, 2)
    0.76
    """

    spec = Spec(
        title="Multiclass AUC",
        formula="The mean AUC of each class against the rest, or of each pair of classes",
        reading="How well each class's probability separates that class from the others: 0.5 is "
        "random and 1 is perfect.",
        response="probability",
        metric="multiclass_auc_score",
        **AUC_SCALE,
    )
    multi_class: Literal["ovr", "ovo"] = "ovr"

    def for_segments(self, *, full: bool) -> Self:
        """Run in any case, since it says how far a segment's low ``Skill`` counts."""
        return self

    def measure(self, sample: Sample) -> Measurement:
        parts, many = _against_rest(sample), has_many_classes(sample)
        n_classes, remarks = len(parts), []
        if many:
            present = _weights_by_class(sample, next(iter(parts.values())).prediction)
            parts = {label: part for label, part in parts.items() if label in present}
            if len(parts) < 2:
                raise Undefined("fewer than two classes have rows")
        if absent := n_classes - len(parts):
            remarks.append(
                f"it leaves out {absent:,} of the {n_classes:,} classes for lack of rows"
            )
        if many and self.multi_class == "ovo":
            aucs, how = _pairwise_aucs(sample, parts), "one against one"
        else:
            aucs, how = [part.auc().estimate() for part in parts.values()], "one against the rest"

        def limits(alpha: float) -> tuple[float, float]:
            low, high = np.mean([auc.bounds(alpha) for auc in aucs], axis=0)
            return low, high

        mean = float(np.mean([auc.value for auc in aucs]))
        columns = evidence_columns(aucs)
        return Measurement(
            value=Estimate(mean, limits, decisive=all(auc.decisive for auc in aucs)),
            n_rows=next(iter(parts.values())).auc().rows,
            subject=f"The mean AUC, {how}," if many else "The AUC",
            remarks=remarks,
            **charted(
                {"class": list(parts), **{n: columns[n] for n in ("value", "low", "high")}},
                Axis("AUC"),
            ),
        )


def _pairwise_aucs(sample: Sample, parts: dict[Hashable, Sample]) -> list[Estimate]:
    """Give each class the mean AUC of the pairs that it is in, each pair taken both ways."""
    actual = ask.Level(sample.column_of("target"))
    aucs = np.zeros((len(parts), len(parts)))
    for row, (label, part) in enumerate(parts.items()):
        chances = sample.distributions(part.prediction.column, actual)
        for column, other in enumerate(parts):
            if column != row:
                aucs[row, column] = Ranking.of(chances[other,], chances[label,]).auc
    return [Estimate(value) for value in ((aucs + aucs.T).sum(1) / (2 * len(parts) - 2)).tolist()]


@in_presets("classifier", when=given("estimator"), advisory=True)
@dataclass(kw_only=True, eq=False, repr=False)
class MulticlassLogLoss(ProbabilitiesCheck):
    """The mean negative logarithm of the probability predicted for the actual class.

    ``details["constant_forecast"]`` is the loss of predicting the sample's class shares for every
    row.

    References
    ----------
    scikit-learn User Guide, "Log loss".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    The model predicts a loan's grade from two features. ``fit`` trains it on the first half of the
    loans.

    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> X, y = loans[["dti", "utilisation"]], loans["grade"]
    >>> check = checks.MulticlassLogLoss(estimator=GaussianNB()).fit(X[:2_500], y[:2_500])
    >>> result = check.evaluate(X[2_500:], y[2_500:])
    >>> round(result.value, 2)
    1.54
    """

    spec = Spec(
        title="Multiclass log loss",
        formula="Mean of −ln(the probability of the actual class)",
        reading="The overall error of the classes' probabilities, in which confident mistakes "
        "count most. Compare it with the constant forecast.",
        response="probability",
        metric="multiclass_log_loss",
        **DISTANCE_SCALE,
    )

    def measure(self, sample: Sample) -> Measurement:
        if not has_many_classes(sample):
            return log_loss_of(sample)
        found = ClassProbabilities.of(sample)
        losses = found.per_row("log loss", lambda: surprise(np, 1, found.of_actual_class))
        loss, shares, n_rows = _mean_and_shares(sample, losses, math.inf)
        return against_constant("Log loss", loss, float(special.entr(shares).sum()), n_rows)


@in_presets("classifier", when=given("estimator"), advisory=True)
@dataclass(kw_only=True, eq=False, repr=False)
class MulticlassBrier(ProbabilitiesCheck):
    """The mean squared difference between probabilities and outcomes, summed over the classes.

    As in scikit-learn, the sum is halved for two classes, which gives the usual Brier score.
    ``details["constant_forecast"]`` is the score of predicting the sample's class shares for every
    row.

    References
    ----------
    scikit-learn, documentation of ``brier_score_loss``.
    https://scikit-learn.org/stable/modules/generated/sklearn.metrics.brier_score_loss.html

    Examples
    --------
    The model predicts a loan's grade from two features. ``fit`` trains it on the first half of the
    loans.

    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> X, y = loans[["dti", "utilisation"]], loans["grade"]
    >>> check = checks.MulticlassBrier(estimator=GaussianNB()).fit(X[:2_500], y[:2_500])
    >>> result = check.evaluate(X[2_500:], y[2_500:])
    >>> round(result.value, 2)
    0.74
    """

    spec = Spec(
        title="Multiclass Brier score",
        formula="Mean of Σ (probability − outcome)² over the classes, halved for two classes",
        reading="The overall error of the classes' probabilities. Compare it with the constant "
        "forecast.",
        direction="lower",
        range=(0, 2),
        response="probability",
        metric="multiclass_brier_score",
    )

    def measure(self, sample: Sample) -> Measurement:
        if not has_many_classes(sample):
            brier, rate = errors.BRIER(sample), default_rate(sample)
            return against_constant("Brier score", brier[0], rate * (1 - rate), brier.rows)
        losses = ClassProbabilities.of(sample).squared_error
        score, shares, n_rows = _mean_and_shares(sample, losses, 2)
        return against_constant("Brier score", score, float(1 - shares @ shares), n_rows)


@in_presets("classifier", when=given("estimator"), advisory=True)
@dataclass(kw_only=True, eq=False, repr=False)
class CalibrationByClass(ProbabilitiesCheck):
    """The relative difference between the observed and the expected count of each class.

    It is observed / expected − 1, where the expected count is the sum of the class's probabilities.
    The value is that of the worst class. With two classes, only the positive one is judged.

    Examples
    --------
    The model predicts a loan's grade from two features. ``fit`` trains it on the first half of the
    loans.

    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> X, y = loans[["dti", "utilisation"]], loans["grade"]
    >>> check = checks.CalibrationByClass(estimator=GaussianNB()).fit(X[:2_500], y[:2_500])
    >>> result = check.evaluate(X[2_500:], y[2_500:])
    >>> round(result.value, 2)
    0.09
    """

    spec = Spec(
        title="Calibration by class",
        formula="The worst class's rows / Σ its probability − 1",
        reading="A value of +20% means that a class has 20% more rows than the model expected.",
        response="probability",
        metric="calibration_by_class",
        **EXCESS_SCALE,
    )
    thresholds: Thresholds = (0.1, 0.25)

    def measure(self, sample: Sample) -> Measurement:
        parts = _against_rest(sample)
        pools = [pooling.portfolio(part) for part in parts.values()]
        observed = [float(pool.defaults[0]) for pool in pools]
        expected = [float(pool.pd[0] * pool.n[0]) for pool in pools]
        gaps, not_judged = [], {}
        for label, part in parts.items():
            try:
                gaps.append(errors.EXCESS(part)[0])
            except Undefined:
                gaps.append(Estimate(math.nan))
                not_judged[label] = "its probability is zero in every row"
        judged = JudgedTable.of(self.policy, {"class": list(parts)}, gaps, not_judged)
        if judged.worst is None:
            raise Undefined("the probability is zero in every row")
        place, columns = judged.worst.place, judged.columns
        return judged.measurement(
            n_rows=pools[0].rows,
            subject=f"The excess of observed over expected rows in class {list(parts)[place]}",
            remarks=[
                f"there were {format_value(observed[place])} against "
                f"{format_value(expected[place])} expected"
            ],
            **charted(
                {"class": list(parts), "observed": observed, "expected": expected, **columns},
                Axis("Observed over expected", PERCENT),
                bars={"Excess": columns | {"light": None}},
            ),
        )
