"""Do a logistic or linear model's coefficients still hold?"""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from skvalid.checks.decisions.refitting import Changes, Refitting, Reproduction, complete_rows
from skvalid.core import JudgedTable, Measurement, ModelCheck, Spec, Thresholds, UsesFeatures
from skvalid.core.charts import judged_bars
from skvalid.core.parameters import lying
from skvalid.core.policy import Policy, Verdict
from skvalid.core.spec import OF_AMOUNTS, ReferenceUse, given, in_presets
from skvalid.data import Sample, linear_models
from skvalid.data.adapters import name_of
from skvalid.data.estimators import Response
from skvalid.data.limits import require_choice
from skvalid.data.linear_models import LinearModel
from skvalid.data.predictions import has_classes
from skvalid.exceptions import InputError, NotApplicable, Undefined, did_you_mean
from skvalid.results import Axis, Light
from skvalid.results.formatting import as_clause, count_of, format_value, list_some
from skvalid.results.vocabulary import Vocabulary
from skvalid.stats.arrays import Floats, Mask
from skvalid.stats.intervals import ALPHA
from skvalid.stats.refit import Link

_SEPARATES = "it separates the outcomes, so it has no finite estimate"


@in_presets(
    "pd_model", *OF_AMOUNTS, when=given("coefficients"), coefficients=itemgetter("coefficients")
)
@dataclass(kw_only=True, eq=False, repr=False)
class Coefficients(ModelCheck, UsesFeatures):
    """How much the coefficients of a logistic or linear model change in a refit on this sample.

    The value of a term is the change in its coefficient, times the standard deviation of the part
    of the term that the other terms do not explain. The unit is log-odds for a logistic model, and
    standard deviations of the target for a linear model. The intercept is not judged here, because
    the calibration checks cover it.

    A term is yellow if its sign has conclusively reversed or disagrees with ``signs``, even if the
    change is small. The light is red if the coefficients do not reproduce the prediction column.

    Parameters
    ----------
    coefficients : mapping or model, optional
        Each column's coefficient, with the intercept under "intercept" or "const". You can also
        give a fitted logistic or linear model of scikit-learn (also at the end of a ``Pipeline``)
        or statsmodels. By default, the coefficients come from ``estimator`` if it is such a model.
        Otherwise they are estimated from the predictions and the numeric ``features``.
    link : {"logit", "identity"}, optional
        The link function, if ``coefficients`` is a mapping. The default is "logit" if the target
        has two classes.
    penalised : bool, optional
        Whether a penalty has shrunk the coefficients. For a fitted model, this is read from the
        model. The refit has no penalty, so for a penalised model it is compared with a refit on the
        reference. Without a reference, the changes then have no light.
    signs : mapping, optional
        The expected sign, 1 or -1, for any of the terms.
    tolerance : float, default 0.01
        The largest accepted difference between the prediction column and the model's prediction, in
        addition to rounding. The unit is log-odds, or standard deviations of the prediction for a
        linear model.

    Examples
    --------
    A higher ``utilisation`` raises the risk, but this model gives it a negative coefficient.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> model = {"age": -0.03, "dti": 5.5, "utilisation": -1.0, "delinquencies": 0.5}
    >>> result = checks.Coefficients(target="default", coefficients=model).evaluate(loans)
    >>> result.details["reversed"]
    ['utilisation']
    """

    spec = Spec(
        title="Coefficients",
        formula="Per term, (refitted − given coefficient) × its standard deviation given the rest",
        reading="A bar far from zero marks a term whose effect on the outcome is now larger or "
        "smaller than in the model.",
        direction="zero",
        needs=("target",),
        response="probability",
        reference="optional",
        p_side="two-sided",
        percent_details=("not_reproduced",),
    )
    target_kind: ClassVar[str | None] = None
    coefficients: Any = None
    link: Literal["logit", "identity"] | None = None
    penalised: bool | None = None
    signs: Mapping[Any, int] | None = None
    tolerance: Annotated[float, lying(0, math.inf, "[)")] = 0.01
    thresholds: Thresholds = (0.1, 0.25)

    @property
    def response(self) -> Response:
        return "score"

    @property
    def reference(self) -> ReferenceUse:
        return None if self._is_mapping and not self.penalised else "optional"

    @property
    def optional_roles(self) -> tuple[str, ...]:
        return ("prediction", "client", "weight")

    def validate_params(self) -> None:
        if not isinstance(self.signs, Mapping | None):
            raise InputError("signs maps a term to its expected sign: {'dti': 1, 'income': -1}.")
        for term, sign in (self.signs or {}).items():
            require_choice(f"The sign of {term!r}", sign, (1, -1))
        if self._is_mapping:
            linear_models.of_mapping(self.coefficients)
        elif self.coefficients is not None and not linear_models.link_of(self.coefficients):
            raise InputError(
                "coefficients takes a mapping from column to coefficient, or a fitted logistic or "
                f"least-squares model, and this {name_of(self.coefficients)} is neither."
            )

    def features_of(self, sample: Sample) -> list[Hashable]:
        if self._is_mapping:
            return linear_models.of_mapping(self.coefficients).columns(sample)
        if self.coefficients is not None:
            return linear_models.of_model(self.coefficients, sample).columns(sample)
        if not sample.roles.has_model:
            raise NotApplicable("It needs a model: pass coefficients=, estimator= or prediction=.")
        return [] if linear_models.link_of(sample.roles.estimator) else sample.features

    def learn(self, sample: Sample) -> tuple[Floats, Floats] | None:
        model = self._given(sample)
        if model is None or not model.penalised:
            return None
        fit = Refitting.of(sample, model, model.terms(sample)).refit(model.coefficients)
        held = np.isnan(fit.coefficients)
        return np.where(held, model.coefficients, fit.coefficients), fit.variances

    def measure(self, sample: Sample) -> Measurement:
        if (model := self._given(sample)) is None:
            task = Refitting.implied(sample, self._link(sample))
            texts = [str(name) for name in sample.features if name not in task.model.names]
            return self._judged(
                task,
                "the model's coefficients are those that best describe its predictions",
                _about(texts, "it takes only numbers, and so leaves out {}"),
            )
        terms = model.terms(sample)
        found, column = self._reproduction(sample, model, terms), sample.roles.prediction
        column = "the estimator's output" if column is None else column
        try:
            measurement = self._judged(Refitting.of(sample, model, terms))
        except Undefined as reason:
            if not (found and found.share):
                raise
            measurement = Measurement(remarks=[f"the model cannot be refitted: {reason}"])
        if found is None:
            return measurement
        details = {"not_reproduced": found.share, "largest_gap": found.largest_gap}
        measurement.details = {**measurement.details, **details}
        if not found.share:
            measurement.remarks = [*measurement.remarks, f"the {found.clause(column)}"]
            return measurement
        measurement.statement = f"The {found.clause(column)}"
        if self.thresholds is not None:
            measurement.verdict = Verdict(Light.RED, True)
        return measurement

    def _judged(self, task: Refitting, *provisos: str) -> Measurement:
        model, changes = task.model, Changes.of(task, self.learned)
        unexpected = self._against_signs(model)[task.named]
        shrunk = model.penalised and self.learned is None
        policy = Policy("zero", None) if shrunk else self.policy
        unjudged: dict[Any, str] = dict.fromkeys(changes.where(changes.separates), _SEPARATES)
        judged = JudgedTable.of(policy, {"feature": changes.names}, changes.sizes, unjudged)
        if judged.worst is None:
            raise Undefined("no term can be estimated in both samples")
        place, has_value = judged.worst.place, np.isfinite([size.value for size in changes.sizes])
        own, worst = judged.verdicts[place], changes.names[place]
        # A term that only follows from the others is no gap in the evidence.
        verdicts = [
            v if has else Verdict() for v, has in zip(judged.verdicts, has_value, strict=True)
        ]
        for row in np.flatnonzero(changes.reversed | unexpected) if self.thresholds else ():
            verdicts[row] = Verdict.combine([verdicts[row], Verdict(Light.YELLOW, True)])
        judged = replace(judged, verdicts=verdicts)

        notes = _notes(changes, has_value, unexpected)
        table: dict[str, Any] = {
            "feature": changes.names,
            "coefficient": changes.given,
            **({} if self.learned is None else {"reference": changes.before}),
            "refit": changes.refit,
            "standard_error": changes.errors,
            "p_value": changes.p_values,
            **judged.columns,
            **({"note": notes} if any(notes) else {}),
        }
        details: dict[str, Any] = {
            "worst_feature": worst,
            "reversed": changes.where(changes.reversed),
            "against_signs": changes.where(unexpected),
            "not_significant": changes.where(changes.p_values > ALPHA),
        }
        if model.intercept is not None:
            details |= {"intercept": model.intercept, "refitted_intercept": changes.intercept}
        subject = f"The largest standardised change in a coefficient, that of {worst},"
        start = "" if self.learned is None else " in a refit on the reference"
        units = "rows" if task.rows.clients is None else "clients"
        rare = len(model.names) - len(changes.names)
        drawn = {name: np.array(cells, dtype=object)[has_value] for name, cells in table.items()}
        signs = [
            _about(details["reversed"], "the refit reverses the sign of {}"),
            _about(details["against_signs"], "the model has an unexpected sign for {}"),
        ]
        size, statement = f"{subject} is {format_value(changes.sizes[place].value)}", None
        if shrunk:
            statement = (
                f"{size}, but judging it needs a reference, because the model is penalised and "
                "the refit is not"
            )
        elif any(signs) and not (own.conclusive and own.light != Light.GREEN):
            # The signs give the light, so they open the message.
            statement = "T" + " and ".join(filter(None, signs))[1:]
            signs = [as_clause(size)]
        return judged.measurement(
            n_rows=len(task.rows.response),
            subject=subject,
            statement=statement,
            remarks=[
                f"the coefficient of {worst} goes from {format_value(changes.before[place])}"
                f"{start} to {format_value(changes.refit[place])}",
                *signs,
                _about(details["not_significant"], "the refit is not significant at 5% for {}"),
                _about(list(unjudged), "separation leaves no finite estimate for {}"),
                f"it leaves out {count_of(rare, 'term')}, varying in under five {units}"
                if rare
                else "",
                *provisos,
            ],
            table=table,
            details=details,
            own_verdict=None if own.light == judged.verdict.light == Light.GREEN else own,
            chart=judged_bars(drawn, "feature", Axis("Standardised change"), policy),
        )

    @property
    def _is_mapping(self) -> bool:
        return isinstance(self.coefficients, Mapping | pd.Series)

    def _given(self, sample: Sample) -> LinearModel | None:
        """Read the model, turned to the positive class, unless there are only its predictions."""
        source = sample.roles.estimator if self.coefficients is None else self.coefficients
        if self._is_mapping:
            model = replace(linear_models.of_mapping(source), link=self._link(sample))
        elif linear_models.link_of(source):
            model = linear_models.of_model(source, sample)
        else:
            return None
        if has_classes(sample):
            model = model.of_class(sample.outcome.positive)
        return model if self.penalised is None else replace(model, penalised=self.penalised)

    def _link(self, sample: Sample) -> Link:
        return self.link or ("logit" if has_classes(sample) else "identity")

    def _reproduction(
        self, sample: Sample, model: LinearModel, terms: Floats
    ) -> Reproduction | None:
        roles = sample.roles.as_given()
        # A master scale's PDs are not the model's, and an estimator agrees with its own terms.
        if roles.prediction is None and (roles.estimator is None or self.coefficients is None):
            return None
        column = sample.prediction if has_classes(sample) else sample.forecast
        rows = complete_rows(sample, terms, *sample.rows(column))
        if not len(rows.response):
            return None
        return Reproduction.of(model, rows, self.tolerance, safer=sample.higher_is_safer)

    def _against_signs(self, model: LinearModel) -> Mask:
        names = list(map(str, model.names))
        signs = {str(term): sign for term, sign in (self.signs or {}).items()}
        for term in signs:
            if term not in names:
                # The names of dummies can hold rare levels.
                hint = did_you_mean(term, names) if model.transform is None else ""
                raise InputError(f"signs names {term!r}, which is not a term of the model.{hint}")
        expected = np.array([signs.get(name, 0) for name in names])
        return np.asarray(expected * model.coefficients < 0)

    def _blank(self, sample: Sample, words: Vocabulary) -> dict[str, Any]:
        blank = super()._blank(sample, words)
        if self._is_mapping:
            blank["params"]["coefficients"] = dict(self.coefficients.items())
        elif self.coefficients is not None:
            # A model's repr can hold an address.
            blank["params"]["coefficients"] = name_of(self.coefficients)
        return blank

    def __sklearn_clone__(self) -> Self:
        # Cloning a model would take its coefficients away.
        cloned = replace(self, coefficients=None)
        cloned = super(Coefficients, cloned).__sklearn_clone__()
        cloned.coefficients = self.coefficients
        return cloned


def _about(names: list[str], words: str) -> str:
    return words.format(list_some(names)) if names else ""


def _notes(changes: Changes, has_value: Mask, unexpected: Mask) -> list[str]:
    held = np.isnan(changes.refit)
    reasons = {
        _SEPARATES: changes.separates,
        "it is constant or follows from other terms, so it keeps its value": held
        & ~changes.separates,
        "it has no estimate in the reference": ~held & ~has_value,
        "the refit reverses its sign": changes.reversed,
        "its sign is not the expected one": unexpected,
    }
    return [
        "; ".join(text for text, flags in reasons.items() if flags[row]) for row in range(len(held))
    ]
