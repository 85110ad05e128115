"""Does the model beat the naive prediction?"""

import contextlib
import copy
import math
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from skvalid.checks.classification.confusion import Confusion, cutoff_for
from skvalid.core import Measurement, ModelCheck, Spec, Thresholds
from skvalid.core.charts import named_bars
from skvalid.core.fitted import Fitted
from skvalid.core.parameters import role
from skvalid.core.policy import Policy
from skvalid.core.spec import OF_AMOUNTS, in_presets, kind_predicted
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.adapters import n_classes, regresses
from skvalid.data.limits import MAX_CLASSES
from skvalid.data.predictions import class_codes, holds_amounts, holds_counts
from skvalid.exceptions import NotApplicable, Undefined
from skvalid.measures.errors import BRIER_SKILL, R2, deviance_skill
from skvalid.results import Axis, Result
from skvalid.results.formatting import PERCENT, percent
from skvalid.stats.intervals import ALPHA, Estimate, Interval, critical_value, normal

Kind: TypeAlias = Literal["amounts", "counts", "classes", "probabilities"]

_LIMITS = {"amounts": (0.05, 0.0), "classes": (0.2, 0.15), "probabilities": (0.02, 0.01)}
_FLOORS = {"classes": (0.1, 0.05)}
# With fewer rows than this outside the commonest class, even a good model has little skill.
_RARE_SHARE = 0.05
_ROUNDING = 1e-6
# The shares of the rows that are wrong only because labels are mixed up.
_MIX_UP_LIMITS = (0.02, 0.1)


@in_presets("classifier", *OF_AMOUNTS, target_holds=kind_predicted, as_floor=True)
@dataclass(kw_only=True, eq=False, repr=False)
class Skill(ModelCheck):
    """The skill score: the share of a naive prediction's error that the model removes.

    The measure depends on the target and the prediction, and ``details["kind"]`` names it:

    - "amounts": 1 − MSE / MSE of predicting the mean, with the automatic limits (0.05, 0).
    - "classes": Cohen's kappa, with the limits (0.2, 0.15).
    - "probabilities" of two classes: the Brier skill score, with the limits (0.02, 0.01). An
      estimator is judged by its probabilities if it gives them for two classes.

    If fewer than 5% of the rows are outside the most common class, the automatic limits are
    reduced. They are proportional to that share for probabilities, and to its square root for
    classes.

    Parameters
    ----------
    cutoff : float, optional
        Convert the scores to classes at this cut-off, and judge those classes.
    as_floor : bool, default False
        Ask only whether the model beats the naive prediction, as the presets do. The automatic
        limits are then (0.1, 0.05) for kappa and else zero, and counts are judged by their Poisson
        deviance. The predicted classes are judged in place of probabilities that are worse than a
        constant, as class weights make them, or that show no skill where the classes do.
    target_holds : {"amounts", "classes"}, optional
        Whether a numeric target holds amounts or classes. By default it holds classes if it has at
        most 20 distinct values and the predictions are integers or probabilities.

    References
    ----------
    scikit-learn User Guide, "Cohen's kappa".
    https://scikit-learn.org/stable/modules/model_evaluation.html

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.Skill(target="default", prediction="pd").evaluate(loans)
    >>> print(result.details["kind"], round(result.value, 2), result.light)
    probabilities 0.1 green
    """

    spec = Spec(
        title="Skill",
        formula="1 − the model's error / the naive error: R², Cohen's kappa or the Brier skill",
        reading="0% is no better than predicting the mean or guessing the class, 100% is perfect, "
        "and a negative value is worse than having no model.",
        direction="higher",
        range=(-math.inf, 1),
        unit=PERCENT,
        response="predict",
        percent_details=("balanced_accuracy", "largest_class"),
    )
    target_kind = None
    # A copy that judges one sample has that sample's limits here.
    _limits = _LIMITS["amounts"]

    thresholds: Thresholds = "auto"
    cutoff: float | None = role()
    target_holds: Literal["amounts", "classes"] | None = None
    as_floor: bool = False

    def auto_thresholds(self) -> tuple[float, float]:
        return self._limits

    def evaluate_sample(self, sample: Sample, fitted: Fitted) -> Result:
        bound, modelled = copy.copy(self), fitted.with_model(sample)
        self.columns_read(modelled)
        if modelled.n_rows:
            bound._limits = _limits_of(self.in_scope(modelled), self._kind(modelled), self.as_floor)
        return super(Skill, bound).evaluate_sample(sample, fitted)

    def measure(self, sample: Sample) -> Measurement:
        kind = self._kind(sample)
        is_count = self.as_floor and kind == "amounts" and holds_counts(sample)
        if is_count and sample.summary(ask.Extent(sample.forecast.column))[0] > 0:
            kind = "counts"
        measurement = _labels(sample, self.cutoff) if kind == "classes" else _squares(sample, kind)
        measurement.details = {"kind": kind, **measurement.details}
        if kind == "classes" and self._kind_given(sample) == "probabilities":
            measurement.details = {**measurement.details, "instead_of_probabilities": True}
        return measurement

    def _kind(self, part: Sample) -> Kind:
        kind = self._kind_given(part)
        if kind == "probabilities" and self.as_floor:
            # Class weights put the probabilities at another level on purpose, to get better labels.
            with contextlib.suppress(Undefined):
                whole = self.in_scope(Sample(part.source.whole, part.roles))
                low, high = BRIER_SKILL(whole)[0].bounds(ALPHA)
                if not low <= 0:
                    return kind
                kappa, *_ = _kappa(Confusion.of(whole, None))
                return "classes" if high < 0 or kappa.bounds(ALPHA)[0] > 0 else kind
        return kind

    def _kind_given(self, part: Sample) -> Kind:
        # A segment's few rows could look like another kind.
        sample, model = Sample(part.source.whole, part.roles), part.roles.estimator
        if self.target_holds == "amounts" and self.cutoff is None:
            return "amounts"
        if cutoff_for(sample, self.cutoff) is not None:
            return "classes"
        if n_classes(model):
            has_chances = n_classes(model) == 2 and hasattr(model, "predict_proba")
            return "probabilities" if has_chances else "classes"
        if sample.higher_is_safer:
            raise NotApplicable("It needs cutoff= to turn a score in points into classes.")
        target, column = sample.column_of("target"), sample.any_prediction
        if sample.source.kind(column) == "category":
            return "classes"
        found = sample.summary(ask.Frequent(target))
        numeric = self.target_holds is None and sample.source.kind(target) == "number"
        if numeric and (regresses(model) or holds_amounts(sample.source, target)):
            return "amounts"
        most = MAX_CLASSES if found.n_levels > 2 else 2
        codes = class_codes(sample, sample.finite(column, "prediction").column, most)
        if codes or not sample.has_numbers(column):
            return "classes"
        low, high = sample.summary(ask.Extent(column))
        if found.n_levels <= 2 and low >= -_ROUNDING and high <= 1 + _ROUNDING:
            return "probabilities"
        if numeric and not set(found.labels) <= {-1, 0, 1}:
            return "amounts"
        raise NotApplicable("It needs probabilities or predicted classes, or cutoff= for a score.")


def _limits_of(sample: Sample, kind: Kind, as_floor: bool) -> tuple[float, float]:
    yellow, red = _FLOORS.get(kind, (0.0, 0.0)) if as_floor else _LIMITS[kind]
    if kind == "amounts" or (found := sample.levels(sample.column_of("target"))).n_levels < 2:
        return yellow, red
    rarity = min((1 - found.weight[0] / found.total) / _RARE_SHARE, 1.0)
    factor = max(rarity, 0.0) ** (0.5 if kind == "classes" else 1)
    return float(f"{yellow * factor:.2g}"), float(f"{red * factor:.2g}")


def _squares(sample: Sample, kind: Kind) -> Measurement:
    """Compare the mean squared error with the target's variance."""
    measure, name = (R2, "R²") if kind == "amounts" else (BRIER_SKILL, "Brier skill")
    if kind == "counts":
        measure, name = deviance_skill(sample), "share of the deviance"
    found, (error, naive) = measure(sample), measure.sums(sample).means[:, 0].tolist()
    skill = found[0]
    if kind == "amounts" and skill.value < 0 and skill.interval():
        # One huge target decides both errors, and then their ratio shows next to no variance.
        sums = measure.sums(sample, [terms.first, terms.second])
        skill = skill.enclosing(normal(skill.value, 4 * sums.mean_variance((0, 1))[0] / naive))
    return _compared(
        skill,
        Measurement(n_rows=found.rows, subject=f"Skill against predicting the mean ({name})"),
        Axis("Mean deviance" if kind == "counts" else "Mean squared error"),
        {"Model": error, "Mean": naive},
    )


def _kappa(confusion: Confusion) -> tuple[Estimate, float, float]:
    """Give kappa, the share of wrong classes, and that of guessing them as often as the model."""
    total = confusion.weight.sum()
    actual, predicted = confusion.weight.sum(axis=1) / total, confusion.weight.sum(axis=0) / total
    if np.count_nonzero(actual) < 2:
        raise Undefined("the rows with an outcome and a prediction are all of one class")
    wrong = 1 - np.eye(len(actual))
    error = float((confusion.weight * wrong).sum() / total)
    naive = float(actual @ wrong @ predicted)
    guessed = (wrong @ predicted)[:, None] + actual @ wrong - 2 * naive
    influence = ((error / naive * guessed - wrong + error) / naive / total)[confusion.cells]
    effect = confusion.sums.cell_effect(influence * total)
    variance = float(confusion.sums.squares @ influence**2) * effect
    kappa, step = 1 - error / naive, 2 / naive * effect / confusion.sums.pooled().row_size[0]

    def limits(alpha: float) -> Interval:
        # A rare class can have no hit by chance, and then shows no variance. So, as in Wilson's
        # interval, some rows are imagined, each of which can move kappa by one step.
        z = critical_value(alpha)
        centre = kappa + z**2 * step / 2 * min(1 - 2 * kappa, 1.0)
        margin = z * math.sqrt(variance + (z * step / 2) ** 2)
        return max(centre - margin, -1.0), min(centre + margin, 1.0)

    return Estimate(kappa, limits), error, naive


def _labels(sample: Sample, cutoff: float | None) -> Measurement:
    """Compare the predicted classes with guesses."""
    confusion = Confusion.of(sample, cutoff)
    kappa, error, naive = _kappa(confusion)
    actual = confusion.weight.sum(axis=1)
    recalls = confusion.weight.diagonal()[actual > 0] / actual[actual > 0]
    measurement = Measurement(
        details={
            "balanced_accuracy": float(recalls.mean()),
            "n_classes": len(recalls),
            "largest_class": float(actual.max() / actual.sum()),
            **_mix_up(confusion),
        },
        n_rows=confusion.rows,
        subject="Skill against guessing (Cohen's kappa)",
        remarks=[
            f"{percent(1 - error)} of the predicted classes are right, against "
            f"{percent(1 - naive)} by guessing",
            confusion.remark,
        ],
    )
    axis, errors = Axis("Share of wrong classes", PERCENT), {"Model": error, "Guessing": naive}
    return _compared(kappa, measurement, axis, errors)


def _mix_up(confusion: Confusion) -> dict[str, Any]:
    """Give details on labels that are swapped or renamed, allowing for every way to pair them."""
    pairs, gain = confusion.relabelled()
    looks = min(len(confusion.labels) ** len(pairs), 10**100)
    if not (alarm := Policy("lower", _MIX_UP_LIMITS, looks=looks).alarms([gain])[0]).is_alarm:
        return {}
    label, taken_for = next(iter(pairs.items()))
    found = {"class": label, "predicted_as": taken_for, "gain": gain.value}
    return {"mixed_up": found, "mixed_up_alarm": alarm.value}


def _compared(
    skill: Estimate, measurement: Measurement, axis: Axis, errors: dict[str, float]
) -> Measurement:
    return replace(
        measurement,
        value=skill,
        details=dict(zip(("error", "naive_error"), errors.values(), strict=True))
        | dict(measurement.details),
        chart=named_bars("Forecast", axis, errors),
    )
