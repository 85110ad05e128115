"""Does the model do as well as it did on the reference?"""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from skvalid.checks.explanation.drift_impact import from_to
from skvalid.checks.stability import performance
from skvalid.checks.stability.any_metric import AnyMetric
from skvalid.checks.stability.causes import faded_link, link_of, links_of, new_class, weakened_bin
from skvalid.checks.stability.performance import (
    BRIER,
    CLASS_BRIER,
    ERROR,
    GINI,
    MAE,
    PRECISION,
    Performance,
)
from skvalid.checks.stability.readings import Reading, judged_apart
from skvalid.core import Measurement, ModelCheck, Spec, Thresholds, UsesGrade
from skvalid.core.charts import charted
from skvalid.core.measurement import evidence_columns
from skvalid.core.parameters import role
from skvalid.core.policy import Policy
from skvalid.core.spec import OF_MODELS, in_presets, kind_predicted
from skvalid.data import Sample
from skvalid.data.cutoff import without_unseen_refusals
from skvalid.data.predictions import Predicts, has_scores_to_cut, what_it_predicts
from skvalid.data.roles import Features, Roles, describe, lacking
from skvalid.exceptions import InputError, NotApplicable, Undefined
from skvalid.results import Axis
from skvalid.results.formatting import PERCENT, count_of
from skvalid.stats.intervals import ALPHA, Estimate, Interval, critical_value

_LIMITS, _BRIER_LIMITS, _GINI_POINTS = (0.05, 0.2), (0.02, 0.1), (0.05, 0.1)
_PRECISION_LIMITS = (0.15, 0.3)
# A fall in a lower Gini is taken relative to this one, so that it stays finite.
_LEAST_GINI = 0.2
_REMARKS = ("outliers", "new_class", "faded_link", "weakened_bin")
# A Gini, a kappa or an R² that is surely under this is no merely weak model's.
_WRONG = -0.1
# A reference with so many times the error, and that part of the skill, is not comparable.
_SWAMPED = 5
_KINDS: dict[str, Predicts] = {
    GINI: "probabilities",
    MAE: "amounts",
    ERROR: "classes",
}
_MEASURES = {
    "probabilities": performance.of_scores,
    "amounts": performance.of_amounts,
    "classes": performance.of_classes,
}


class Changes(NamedTuple):
    """The measures that two samples share, each one's whole and own worsening, and its limits."""

    before: Performance
    now: Performance
    plain: list[Estimate]
    own: dict[str, Estimate]
    policies: list[Policy]


@in_presets(*OF_MODELS, "monitoring", predicts=kind_predicted)
@dataclass(kw_only=True, eq=False, repr=False)
class PerformanceChange(ModelCheck, UsesGrade):
    """How much worse the model does than on the reference, as a share of the reference's figure.

    An improvement is negative. Without a ``metric``, the table has a few measures, the value is the
    first one's, and the light is the worst of all:

    - Scores: Gini, and for probabilities the Brier score after a linear recalibration, relative to
      that of a constant. Under 3% positives, also the average precision. Only Gini is compared
      if the reference alone has far more of the rarer class than predicted, as when undersampled.
      A fall counts as far as it exceeds what the predictions imply.
    - Amounts: MAE and RMSE. A rise counts as far as it holds both against the reference's errors
      on amounts of the same size, and relative to the error of predicting the mean. An outlier in
      the reference is left out: a value beyond nearly all others by 5 times their range, or by up
      to 50 times after a heavy tail. For a code in three rows or more, and in up to 5% of them,
      once that range is enough.
    - Classes: the error rate, likewise relative to guessing or to what the model's probabilities
      imply, the Brier score of those, and the mean of each class's error rate.

    So a right model is not blamed for harder cases. ``plain`` in the table is the whole change.
    With ``features``, the message names one whose link with the outcome has faded, and for classes
    a bin whose error rate has risen.

    Parameters
    ----------
    metric : str or callable, optional
        The key of one of our checks, the name of a scikit-learn scorer, or a function
        ``(y_true, y_pred)``. Its whole change is judged. A function gets the prediction column, or
        an estimator's ``predict``. It is taken to be best where the prediction equals the target.
        A measure that is best at zero gives the plain rise of its magnitude.
        If the metric has no interval of its own, a seeded bootstrap keeps clients together.
    predicts : {"probabilities", "amounts", "classes"}, optional
        The kind of model, by default told from the data. Any score counts as "probabilities".
    thresholds : tuple of float, "auto" or None, default "auto"
        "auto" stands for 5 and 10 points of Gini, 2% and 10% of the Brier score, 15% and 30% of
        the average precision, and 5% and 20% of any other measure.

    Examples
    --------
    >>> from skvalid import checks
    >>> before = {"y": [10.0, 20.0, 30.0] * 100, "p": [11.0, 19.0, 32.0] * 100}
    >>> now = {"y": [10.0, 20.0, 30.0] * 100, "p": [12.0, 18.0, 34.0] * 100}
    >>> check = checks.PerformanceChange(metric="mae", target="y", prediction="p").fit(before)
    >>> result = check.evaluate(now)
    >>> print(round(result.value, 2), result.light)
    1.0 red
    """

    requests = "binned features"
    spec = Spec(
        title="Change in performance",
        formula="The worsening of a measure since the reference, over its value there",
        reading="Above zero, the model does worse than it did on the reference. By default, what "
        "harder cases explain is left out.",
        direction="lower",
        unit=PERCENT,
        needs=("target",),
        reference="required",
    )
    target_kind = None

    metric: str | Callable[..., float] | None = None
    predicts: Predicts | None = None
    thresholds: Thresholds = "auto"
    cutoff: float | None = role()
    features: Features | None = role()

    def roles_used(self, roles: Roles) -> set[str]:
        """Leave out the grades, which are read only in place of a model."""
        unread = {"grade", "grade_order", "master_scale"} if roles.has_model else set()
        return super().roles_used(roles) - unread

    def for_segments(self, *, full: bool) -> Self:
        """Search no feature, since a segment is itself a slice."""
        return replace(self, features=())

    def validate_params(self) -> None:
        if self.metric is not None:
            AnyMetric.of(self.metric)

    def auto_thresholds(self) -> tuple[float, float]:
        return self._limits(next(iter(self.learned.plain)) if self.learned else "")

    def columns_read(self, sample: Sample, *, fitting: bool = False) -> list[Hashable]:
        if not sample.roles.has_model and sample.roles.grade is None:
            raise lacking("prediction")
        if sample.roles.target is not None and not sample.source.has(sample.roles.target):
            raise NotApplicable(
                f"It needs outcomes, and a sample has no {describe(sample.roles.target)}."
            )
        return super().columns_read(sample, fitting=fitting)

    def learn(self, sample: Sample) -> Performance:
        found, kind = self.performance_of(sample, None), self.kind_of(sample)
        return found if self.metric else replace(found, links=links_of(sample, kind, None))

    def features_of(self, sample: Sample) -> list[Hashable]:
        """List the features whose links with the outcome are learnt."""
        return [] if self.metric or sample.roles.features is None else sample.features

    def learn_feature(self, sample: Sample, feature: Hashable) -> None:
        """Have the table count one link while a suite has the feature sorted."""
        # Sums by client are too long to be kept, so they would be counted twice.
        if sample.client is None:
            link_of(sample, self.kind_of(sample), feature)

    def measure(self, sample: Sample) -> Measurement:
        now = self.performance_of(sample, self.learned)
        _require_yardstick(self.learned, now)
        before, now, plain, own, policies = self.changes_to(now)
        names = list(own)
        judged = judged_apart(names, list(own.values()), policies)
        table: dict[str, Any] = {
            "measure": names,
            "reference": [before.plain[name].seen for name in names],
            "current": [now.plain[name].seen for name in names],
            "plain": [change.value for change in plain],
            **evidence_columns(list(own.values())),
            **judged.light_columns,
        }
        details: dict[str, Any] = {
            "predicts": self.kind_of(sample),
            "beats_chance": _beats_chance(before, now),
        }
        if count := before.outliers:
            details["outliers"] = (
                f"the change in the errors leaves out {count_of(count, 'row')} of the reference "
                "with an outlier in the outcome or the prediction"
            )
        shifts = [self._shift(name, before, now) for name in names] if before.alike else plain
        whole = judged_apart(names, shifts, policies)
        for name, verdict in zip(names, whole.verdicts, strict=True):
            if verdict.alarm and verdict.alarm.is_alarm:
                details.setdefault("explained", name)
        is_worse = whole.verdict.light not in (None, "green")
        if before.misses and (new := new_class(sample, before.misses, before.plain[ERROR])):
            # Its rows are errors wherever they lie, so no feature is to blame.
            details["new_class"] = new
        elif before.links and (is_worse or details["predicts"] == "classes"):
            # Every link is weaker among the approved alone.
            is_worse &= without_unseen_refusals(sample) is sample
            links = links_of(sample, details["predicts"], before.links, anew=is_worse)
            causes = {
                "faded_link": is_worse
                and faded_link(before.links, links, is_proven="explained" in details),
                "weakened_bin": weakened_bin(before.links, links),
            }
            details |= {name: cause for name, cause in causes.items() if cause}
        remarks = [
            f"the {name} went {from_to(was, has, is_share=name == GINI or 'rate' in name)}"
            for name, was, has in zip(names, table["reference"], table["current"], strict=True)
        ]
        if judged.verdict.light != judged.verdicts[0].light:
            deciding = [one.light for one in judged.verdicts].index(judged.verdict.light)
            remarks[deciding] += f", which is {judged.verdict.light}"
        remarks += [details.get(name, "") for name in _REMARKS]
        net = "" if self.metric else ", net of the population,"
        return Measurement(
            value=own[names[0]],
            verdict=judged.verdict,
            own_verdict=judged.verdicts[0],
            n_rows=now.rows,
            subject=f"The worsening of the {names[0]}{net}",
            remarks=remarks,
            keys=("measure",),
            percent=("plain", "value", "low", "high"),
            details=details,
            **charted(table, Axis("Worsening", PERCENT)),
        )

    def changes_to(self, now: Performance) -> Changes:
        """Compare some measures with those of the reference."""
        before = performance.on_shared_classes(self.learned, now)
        now = performance.on_shared_classes(now, before)
        names = [name for name in before.plain if name in now.plain]
        plain = [self._worsening(name, before.plain[name], now.plain[name]) for name in names]

        def change(name: str, was: dict[str, Reading], has: dict[str, Reading]) -> Estimate | None:
            if name not in was or math.isnan(was[name].value + has[name].value):
                return None
            return self._worsening(name, was[name], has[name])

        own = [
            _least(
                change(name, before.alike, now.alike) or whole, change(name, before.net, now.net)
            )
            for name, whole in zip(names, plain, strict=True)
        ]
        policy = self.policy
        is_auto = isinstance(self.thresholds, str)
        policies = [
            replace(policy, thresholds=self._limits(n)) if is_auto else policy for n in names
        ]
        return Changes(before, now, plain, dict(zip(names, own, strict=True)), policies)

    def kind_of(self, sample: Sample) -> Predicts:
        """Tell the kind of model."""
        # A period whose few outcomes are of one class could look like another kind.
        if self.learned and self.metric is None:
            return _KINDS[next(iter(self.learned.plain))]
        # Labels that are cut at one half say little about a rare class, and its scores say more.
        is_uncut = (
            self.predicts == "classes" and self.metric is None and sample.roles.cutoff is None
        )
        if is_uncut and has_scores_to_cut(sample) and what_it_predicts(sample) != "classes":
            return "probabilities"
        if self.predicts or not sample.roles.has_model:
            return self.predicts or "probabilities"
        return what_it_predicts(sample)

    def performance_of(self, sample: Sample, before: Performance | None) -> Performance:
        """Measure a sample, with what was learnt from the reference unless it is that."""
        kind = self.kind_of(sample)
        if self.metric is None:
            return _MEASURES[kind](sample, before)
        metric = AnyMetric.of(self.metric)
        reading, rows = metric.read(sample, kind)
        turned = before.sign if before else metric.sign(sample, kind)
        return Performance({metric.name: reading}, {}, rows=rows, sign=turned)

    def _limits(self, name: str) -> tuple[float, float]:
        if name == PRECISION:
            return _PRECISION_LIMITS
        if name != GINI or self.metric is not None:
            return _BRIER_LIMITS if name in (BRIER, CLASS_BRIER) else _LIMITS
        yellow, red = (round(points / self._gini(), 3) for points in _GINI_POINTS)
        return yellow, red

    def _gini(self) -> float:
        return float(max(self.learned.plain[GINI].value, _LEAST_GINI))

    def _shift(self, name: str, before: Performance, now: Performance) -> Estimate:
        """Give the whole change, which may be no more than a tail that the reference missed."""
        was, has = before.plain[name], now.plain[name]
        return self._worsening(name, was.as_noisy_as(has), has)

    def _worsening(self, name: str, before: Reading, now: Reading) -> Estimate:
        sign = -1 if name == PRECISION else self.learned.sign
        if self.metric is None and name == GINI:
            return now.less(before).map(lambda change: -change / self._gini())
        if sign == 0:
            # Such a measure is a share already, and a ratio to nearly zero would be noise.
            return replace(now, value=abs(now.value)).less(replace(before, value=abs(before.value)))
        if self.metric is None or min(before.value, now.value) > 0:
            return now.rise_from(before).map(lambda rise: rise * sign)
        if before.value == 0:
            raise Undefined(f"the {name} of the reference is zero")
        return now.less(before).map(lambda change: sign * change / abs(before.value))


def _least(one: Estimate, other: Estimate | None) -> Estimate:
    """Take what two estimates both show. That needs no correction for there being two."""
    if other is None:
        return one

    def limits(alpha: float) -> Interval:
        low, high = np.minimum(one.bounds(alpha), other.bounds(alpha))
        return low, high

    return Estimate(min(one.value, other.value), limits)


def _require_yardstick(before: Performance, now: Performance) -> None:
    """Refuse a reference beside which any decay would look like an improvement."""
    if not (before.skill and now.skill and now.skill.value > 0):
        return
    is_backwards = before.skill.value + 3 * math.sqrt(before.skill.variance) < _WRONG
    # Codes for missing amounts swamp the model's errors and those of the mean alike.
    is_swamped = MAE in now.plain and before.plain[MAE].value > _SWAMPED * now.plain[MAE].value
    if is_backwards or (is_swamped and before.skill.value < now.skill.value / _SWAMPED):
        raise InputError(
            "The model fails on the reference alone, whose outcomes or predictions may be coded "
            "in another way or have another unit."
        )


def _beats_chance(before: Performance, now: Performance) -> bool:
    """Tell whether both samples together show that the model is better than chance."""
    skills = [one.skill for one in (before, now) if one.skill and one.skill.variance > 0]
    weights = np.array([1 / skill.variance for skill in skills])
    total = weights @ [skill.value for skill in skills]
    return len(skills) == 2 and bool(total > critical_value(ALPHA) * math.sqrt(weights.sum()))
