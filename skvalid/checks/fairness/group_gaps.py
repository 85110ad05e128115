"""Does the model work as well for each group as for the control?"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, cast

from skvalid.checks.fairness import gaps
from skvalid.checks.fairness.gaps import Chance, Gap
from skvalid.checks.fairness.groups import (
    GroupCheck,
    Groups,
    Refusals,
    predicted_refusal,
    unjudged_clauses,
    unseen_majority,
    without_unearned_greens,
)
from skvalid.core import Measurement, Spec, Thresholds, UsesTarget
from skvalid.core.charts import level_plot, threshold_rules
from skvalid.core.measurement import JudgedTable, evidence_columns
from skvalid.core.parameters import role
from skvalid.core.policy import Verdict
from skvalid.core.spec import OF_AMOUNTS, in_presets
from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.data.estimators import Response
from skvalid.data.limits import require_choice
from skvalid.data.predictions import holds_amounts
from skvalid.exceptions import InputError, NotApplicable, Undefined
from skvalid.results import Axis, Panels, Plot
from skvalid.results.formatting import PERCENT, list_some, percent
from skvalid.stats.intervals import Estimate
from skvalid.stats.summaries.groups import GroupSums

# Each measure's name in a sentence, and what its figure in one group is.
MEASURES = {
    "calibration": ("calibration", "ratio of observed to expected defaults"),
    "ranking": ("ranking", "Gini"),
    "gini": ("Gini", "Gini"),
    "false_positive_rate": ("the false positive rate", "share of negatives who are refused"),
    "false_negative_rate": ("the false negative rate", "share of positives who are approved"),
    "bias": ("bias", "mean error over the mean prediction"),
    "absolute_error": ("the absolute error", "mean absolute error over the mean prediction"),
}
# A right model has no gap in these, however much the groups differ in risk.
ZERO_IF_RIGHT = ("calibration", "ranking", "bias")
# In a small group the limits are narrow beside the noise, so 95% would give too many false alarms.
_SHARE_OF_ALPHA = 0.2
_ERROR_RATES = ("false_positive_rate", "false_negative_rate")
_UNSEEN_REFUSALS = "error rates need the outcomes of refused rows, and few or none have one"


@in_presets("pd_model", target_holds="classes", use_predict=False)
@in_presets("classifier", target_holds="classes", thresholds=None)
@in_presets(*OF_AMOUNTS, target_holds="amounts")
@dataclass(kw_only=True, eq=False, repr=False)
class GroupGaps(GroupCheck, UsesTarget):
    """The largest gap between a group and the control in calibration, ranking or error rates.

    The table has a row for each group and ``measure``:

    - "calibration": the group's defaults / Σ PD over the control's, less 1. Below zero, its risk
      is overstated. Points become PDs through one logistic curve with bends for all groups.
    - "gini": its Gini less the control's. "ranking" is the part of that gap which the spread of
      each group's PDs does not explain.
    - "false_positive_rate" and "false_negative_rate": its share of negatives who are refused, and
      of positives who are approved, less the control's. They need ``cutoff`` or predicted classes,
      and outcomes for the refused rows.
    - "bias" and "absolute_error", for amounts: its mean error and mean absolute error, each over
      the mean magnitude of its predictions, less the control's.

    Without ``control``, the control is the largest group. A light is conclusive at 99%, after
    correction for the number of rows.

    Parameters
    ----------
    judged : sequence of str, optional
        The measures that have a light and give the value. By default "calibration", "ranking" and
        "bias", since the others differ between groups of unequal risk even for a right model.
        Predicted classes have only their error rates, which are then the default.
    target_holds : {"amounts", "classes"}, optional
        Settles what a numeric target is. By default it holds amounts if it has fractions or more
        than 20 distinct values.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> book = datasets.make_credit_portfolio(20_000, default_rate=0.1)
    >>> book.loc[book["housing"] == "own", "pd"] /= 2
    >>> check = checks.GroupGaps(target="default", prediction="pd", group="housing")
    >>> result = check.evaluate(book)
    >>> print(result.light, result.details["worst_group"], result.details["worst_measure"])
    red own calibration
    """

    spec = Spec(
        title="Gaps between groups",
        formula="Largest gap from the control in defaults / Σ PD, or in Gini beyond what the "
        "spread of the PDs explains",
        reading="At zero the model works as well for a group as for the control. Error rates and "
        "the Gini itself differ between groups of unequal risk, even for a right model.",
        direction="zero",
        unit=PERCENT,
        percent_details=("share_without_group",),
        needs=("target", "prediction", "group"),
        response="probability",
    )
    target_kind = None

    thresholds: Thresholds = (0.1, 0.25)
    judged: Sequence[str] | None = None
    target_holds: Literal["amounts", "classes"] | None = None
    asset_correlation: float | None = role()

    @property
    def response(self) -> Response:
        # Points will do as well as probabilities.
        return "score"

    def validate_params(self) -> None:
        super().validate_params()
        if self.judged is not None:
            if isinstance(self.judged, str) or not isinstance(self.judged, Sequence):
                raise InputError("judged takes a list of measures, such as ['calibration'].")
            for measure in self.judged or [""]:
                require_choice("Each of judged", measure, MEASURES)

    def screen(self, sample: Sample) -> None:
        found = sample.source.whole.summary(ask.Frequent(sample.column_of("target")))
        if found.n_levels > 2 and not self._holds_amounts(sample):
            raise NotApplicable("It needs a target of two classes, or of amounts.")

    def measure(self, sample: Sample) -> Measurement:
        groups = Groups.of(sample)
        amounts = self._holds_amounts(sample)
        found = _of_amounts(sample, groups) if amounts else self._of_classes(sample, groups)
        chosen = self._judged_among(
            [*dict.fromkeys(gap.measure for gap in found.gaps), *found.withheld]
        )
        rows = [gap for gap in found.gaps if gap.measure in chosen]
        if not rows:
            raise Undefined(_UNSEEN_REFUSALS)
        keys = {"group": [groups.names[gap.place] for gap in rows]}
        verdicts = self.policy.verdicts([_stricter(gap.estimate) for gap in rows])
        estimates = [gap.estimate for gap in rows]
        hidden: dict[Hashable, str] = {f"the gaps of {n}": why for n, why in found.hidden.items()}
        hidden |= {MEASURES[name][0]: _UNSEEN_REFUSALS for name in found.withheld if name in chosen}
        hidden |= unseen_majority(groups.ungrouped, "a group")
        judged = without_unearned_greens(
            JudgedTable(self.policy, keys, estimates, verdicts, hidden),
            [(f"the gaps of {groups.named(gap.place)}", gap.lack) for gap in rows],
        )
        if judged.worst is None:
            raise Undefined("a group or the control has too few rows of one outcome")
        worst, shown = rows[judged.worst.place], [g for g in found.gaps if g.measure not in chosen]
        also = [
            f"{MEASURES[gap.measure][0]} for {groups.named(gap.place)}"
            for gap, verdict in zip(rows, judged.verdicts, strict=True)
            if gap is not worst and verdict.conclusive and verdict.light and verdict.light.is_alarm
        ]
        # The judged rows come first, so that they line up with their verdicts.
        whole = replace(judged, verdicts=[*judged.verdicts, *(Verdict() for _ in shown)])
        table = found.table([*rows, *shown]) | whole.light_columns
        name, figure = MEASURES[worst.measure]
        own, base = map(percent, (worst.own, worst.control))
        return judged.measurement(
            n_rows=found.sums.n_rows,
            dropped_because="for lack of a group, an outcome or a prediction, or to hide a tiny "
            "group",
            subject=f"The largest gap, in {name} for {groups.named(worst.place)},",
            remarks=[
                f"that group's {figure} is {own}, against {base} for the control, "
                f"{groups.named(found.control)}",
                "the gap leaves out what the spread of each group's PDs explains"
                if worst.measure == "ranking"
                else "",
                "no control was given, so it is the largest group"
                if groups.control is None
                else "",
                f"a limit is clearly passed in {list_some(also)}" if also else "",
                *found.remarks,
                *unjudged_clauses(judged.not_judged),
            ],
            table=table,
            keys=("group", "measure"),
            percent=("of_group", "of_control", "value", "low", "high"),
            details={
                "attribute": str(groups.key.column),
                "control": groups.names[found.control],
                "control_is_default": groups.control is None,
                "worst_group": groups.names[worst.place],
                "worst_measure": worst.measure,
                "share_without_group": groups.ungrouped,
            },
            chart=self._chart(table, found, chosen),
        )

    def _holds_amounts(self, sample: Sample) -> bool:
        if self.target_holds is not None:
            return self.target_holds == "amounts"
        whole, target = sample.source.whole, sample.column_of("target")
        return holds_amounts(whole, target) and whole.summary(ask.Frequent(target)).n_levels > 2

    def _of_classes(self, sample: Sample, groups: Groups) -> "_Gaps":
        outcome, model = sample.outcome, sample.roles.estimator
        refusals = Refusals.of(sample, use_predict=self.use_predict)
        has_chances = hasattr(model, "predict_proba")
        has_margins = hasattr(model, "decision_function") and not has_chances
        if refusals and not (has_chances or has_margins) and _holds_classes(sample):
            sums = sample.sums(of=(outcome, refusals.input), by=[groups.key])
            found = _Gaps.among(groups, sums)
        else:
            high = sample.source.whole.summary(ask.Extent(sample.prediction.column))[1]
            # Numbers above 1 may be percentages, unless they are whole or have a stated direction.
            is_meant = high.is_integer() or sample.roles.higher_is_safer is not None
            is_score = has_margins or (high > 1 and is_meant and refusals is not None)
            chance = Chance.of(sample) if sample.higher_is_safer or is_score else None
            found = _Gaps.among(groups, gaps.chance_sums(sample, groups, chance))
            found.gaps += gaps.calibration_gaps(sample, found.sums, found.control)
            found.gaps += gaps.ranking_gaps(sample, groups, found.places, found.control, chance)
            if chance:
                found.remarks.append("scores became PDs through one logistic regression")
        if refusals is None:
            found.remarks.append("error rates were not compared, because there is no cut-off")
        elif not gaps.sees_the_refused(sample, groups, refusals):
            # Among approved rows alone, every group has the same error rates: 0% and 100%.
            found.withheld = _ERROR_RATES
            if set(_ERROR_RATES).isdisjoint(self.judged or ()):
                found.remarks.append(_UNSEEN_REFUSALS)
        else:
            found.gaps += gaps.error_rate_gaps(
                sample, groups, found.places, found.control, refusals
            )
            found.remarks.append(f"{refusals.words} counts as a refusal")
        return found

    def _judged_among(self, available: list[str]) -> Sequence[str]:
        if self.judged is None:
            return [measure for measure in available if measure in ZERO_IF_RIGHT] or available
        if absent := [measure for measure in self.judged if measure not in available]:
            hint = " Error rates need cutoff=." if "gini" in available else ""
            raise InputError(
                f"The measure {absent[0]!r} in judged= cannot be had from these predictions, which "
                f"give {list_some(list(map(repr, available)), 5)}.{hint}"
            )
        return self.judged

    def _chart(self, table: dict[str, Any], found: "_Gaps", chosen: Sequence[str]) -> Panels:
        axis = Axis(f"Gap from the control, {found.groups.named(found.control)}", PERCENT)
        title = str(found.groups.key.column)

        def plot(measure: str) -> Plot:
            rows = [row for row, own in enumerate(table["measure"]) if own == measure]
            lit = ["light"] if measure in chosen and "light" in table else []
            names = "group", "value", "low", "high", *lit
            cells = {name: [table[name][row] for row in rows] for name in names}
            rules = threshold_rules(self.policy) if measure in chosen else ()
            return level_plot(
                cells, axis, title, bars={"Gap": "value"}, rules=rules, horizontal=True
            )

        measures = list(dict.fromkeys(table["measure"]))
        titles = tuple(measure.replace("_", " ").capitalize() for measure in measures)
        return Panels(titles, tuple(map(plot, measures)), switch=True)


@dataclass
class _Gaps:
    """The gaps of the groups that can be compared, with what a reader must know about them."""

    groups: Groups
    sums: GroupSums
    hidden: dict[str, str]
    control: int
    gaps: list[Gap]
    remarks: list[str]
    # The measures that apply, but that these rows cannot show.
    withheld: tuple[str, ...] = ()

    @classmethod
    def among(cls, groups: Groups, every: GroupSums) -> "_Gaps":
        """Start with no gap. Gaps count on both sides, so the most precise control is the best."""
        sums, hidden = groups.compared(every, "an outcome and a prediction")
        largest = max(
            cast("list[int]", sums.labels),
            key=lambda place: (place != groups.rare, float(f"{groups.sizes[place]:.12g}")),
        )
        control = largest if groups.control is None else groups.control
        return cls(groups, sums, hidden, control, [], [])

    @property
    def places(self) -> list[int]:
        """The groups, the control among them."""
        return cast("list[int]", self.sums.labels)

    def table(self, rows: Sequence[Gap]) -> dict[str, Any]:
        """Lay some gaps out, each with its own interval."""
        return {
            "group": [self.groups.names[gap.place] for gap in rows],
            "measure": [gap.measure for gap in rows],
            "n": [self.sums.weight[self.places.index(gap.place)] for gap in rows],
            "of_group": [gap.own for gap in rows],
            "of_control": [gap.control for gap in rows],
            **evidence_columns([gap.estimate for gap in rows]),
        }


def _of_amounts(sample: Sample, groups: Groups) -> _Gaps:
    found = _Gaps.among(groups, sample.sums(of=(sample.actual, sample.forecast), by=[groups.key]))
    found.gaps += gaps.amount_gaps(sample, groups, found.places, found.control)
    return found


def _holds_classes(sample: Sample) -> bool:
    column = sample.predicted("predict")
    # With a cut-off, more than two whole numbers are scores, such as deciles.
    has_scores = sample.source.whole.summary(ask.Frequent(column)).n_levels > 2
    if sample.roles.cutoff is not None and has_scores:
        return False
    return predicted_refusal(sample, column) is not None


def _stricter(estimate: Estimate) -> Estimate:
    return replace(estimate, limits=lambda alpha: estimate.bounds(alpha * _SHARE_OF_ALPHA))
