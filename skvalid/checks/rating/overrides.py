"""How often do people change the model's grade, and does that help?"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from skvalid.checks.rating.grade_ranking import order_assumption, with_grade_order
from skvalid.core import Measurement, ModelCheck, Spec, UsesGrade
from skvalid.core.charts import charted
from skvalid.core.parameters import role
from skvalid.core.spec import FAULT_SCALE, in_presets
from skvalid.data import Sample
from skvalid.data.grades import grade_name, numeric_scale
from skvalid.data.labels import show_labels
from skvalid.data.limits import MAX_GRADES
from skvalid.data.outcome_rows import with_known_outcomes
from skvalid.data.requests import Frequent, Level
from skvalid.data.roles import describe
from skvalid.exceptions import InputError, Undefined
from skvalid.results import Axis
from skvalid.results.formatting import PERCENT, percent
from skvalid.stats.arrays import ratio
from skvalid.stats.intervals import ALPHA
from skvalid.stats.ranks.ranking_intervals import ScoredCells, auc_difference
from skvalid.stats.summaries.groups import GroupSums

_GINIS = ("gini_before", "gini_after", "gini_change", "gini_change_low", "gini_change_high")


@in_presets("pd_model", "monitoring")
@dataclass(kw_only=True, eq=False, repr=False)
class Overrides(ModelCheck, UsesGrade):
    """The share of rows whose final ``grade`` differs from the model's grade, ``model_grade``.

    It has no light unless you set ``thresholds``. The table has the upgrades and the downgrades for
    each of the model's grades. With a ``target``, ``details`` also has the Gini before and after
    the overrides, and their difference with its paired interval. A prediction is used only to order
    the grades. Rows in the default grade of a master scale are left out.

    Examples
    --------
    Every fifth loan is reviewed, and the review changes three of the seven grades.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(2_000)
    >>> loans["final"] = loans["grade"]
    >>> loans.loc[::5, "final"] = loans["grade"].replace({"B": "C", "E": "D", "F": "E"})
    >>> result = checks.Overrides(grade="final", model_grade="grade").evaluate(loans)
    >>> print(round(result.value, 2))
    0.08
    """

    spec = Spec(
        title="Overrides",
        formula="The share of rows whose `grade` is not `model_grade`, and the change in Gini",
        reading="Many overrides, or overrides mostly in one direction, mean that the model lacks "
        "some information or that its users do not trust it. Good overrides raise the Gini.",
        needs=("grade", "model_grade"),
        percent_details=("upgraded", "downgraded", *_GINIS),
        **FAULT_SCALE,
    )
    model_grade: Hashable = role()

    def columns_read(self, sample: Sample, *, fitting: bool = False) -> list[Hashable]:
        """List the columns that the check will read, refusing absent ones and missing roles."""
        columns = super().columns_read(sample, fitting=fitting)
        return [*columns, sample.column_of("target")] if self._has_outcomes(sample) else columns

    def _has_outcomes(self, sample: Sample) -> bool:
        # A suite that monitors a model has its target in the reference alone.
        return self.target is not None or sample.source.has(sample.roles.target)

    def measure(self, sample: Sample) -> Measurement:
        keys = [
            sample.level(sample.column_of("model_grade"), "model_grade", MAX_GRADES),
            sample.grade,
        ]
        sums = _performing(sample, sample.sums(by=keys))
        if not len(sums):
            raise Undefined("no row has both grades")
        graded = with_grade_order(sample)
        grades, places = _common_scale(graded, keys[0])
        starts, ends = np.array([[places[grade] for grade in level] for level in sums.levels]).T
        n, up, down = (
            np.bincount(starts, sums.weight * chosen, len(grades))
            for chosen in (True, ends < starts, ends > starts)
        )
        details = {"upgraded": up.sum() / n.sum(), "downgraded": down.sum() / n.sum()}
        remarks = ["" if graded is sample else order_assumption(graded)]
        if (moved := ends != starts).any():
            better, worse = map(percent, details.values())
            details["mean_notches"] = np.average(abs(ends - starts), weights=sums.weight * moved)
            remarks.insert(0, f"{better} of the rows got a safer grade and {worse} a riskier one")
            if self._has_outcomes(sample):
                details |= _ginis(with_known_outcomes(sample), keys, places)
                remarks.insert(1, effect_on_ranking(details))
        bars = {"To a safer grade": ratio(up, n), "To a riskier grade": ratio(down, n)}
        table = {
            "grade": grades,
            "n": n,
            "upgraded": up,
            "downgraded": down,
            "value": ratio(up + down, n),
        }
        return Measurement(
            value=sums.share(moved),
            n_rows=sums.n_rows,
            dropped_because="for lack of a grade, or as already in default",
            subject="The share of overridden grades",
            remarks=remarks,
            details=details,
            **charted(table, Axis("Share overridden", PERCENT), "The model's grade", bars=bars),
        )


def _performing(sample: Sample, sums: GroupSums) -> GroupSums:
    """Leave out the master scale's default grade. A borrower's default is no override."""
    pds = sample.roles.bands.pds if sample.roles.bands else {}
    in_default = [any(pds.get(grade_name(g)) == 1 for g in level[:2]) for level in sums.levels]
    return sums.take(np.flatnonzero(np.logical_not(in_default)))


def _common_scale(sample: Sample, model_grade: Level) -> tuple[list[Hashable], dict[Hashable, int]]:
    """List the grades in order, and give the place of each label of the two columns."""
    grades = list(sample.scale.require_order().labels)
    found = sample.source.whole.summary(Frequent(model_grade.column)).labels
    names = set(map(grade_name, grades))
    if unknown := [label for label in found if grade_name(label) not in names]:
        # Overrides may have emptied a grade. A number still says where that grade belongs.
        own, wider = numeric_scale(grades), numeric_scale([*grades, *unknown])
        if sample.roles.grade_order is not None or own != sample.scale or wider is None:
            raise InputError(
                f"The order of the grades lacks {show_labels(unknown)}, which "
                f"{describe(model_grade.column)} holds. List every grade in grade_order=, from "
                "safest to riskiest."
            )
        grades = list(wider.labels)
    order = list(map(grade_name, grades))
    return grades, {label: order.index(grade_name(label)) for label in [*grades, *found]}


def _ginis(known: Sample, keys: list[Level], places: Mapping[Hashable, int]) -> dict[str, float]:
    classes = _performing(known, known.sums(by=[*keys, known.outcome])).split()
    if len(classes) < 2:
        return {}
    cells = classes[0], classes[1]
    one, two = (
        ScoredCells.of(
            cells, [np.array([places[at[key]] for at in part.levels], float) for part in cells]
        )
        for key in (0, 1)
    )
    change = auc_difference(one, two).map(lambda gain: 2 * gain)
    figures = one.ranking.gini, two.ranking.gini, change.value, *change.bounds(ALPHA)
    return dict(zip(_GINIS, figures, strict=True))


def effect_on_ranking(details: Mapping[str, Any]) -> str:
    """Say what the overrides did to the Gini, from the details of a result."""
    if "gini_change" not in details:
        return "their effect on the ranking is unknown, since the outcomes do not hold both classes"
    before, after = (percent(details[name]) for name in _GINIS[:2])
    if max(details["gini_before"], details["gini_after"]) < 0:
        return (
            f"the grades rank backwards, with a Gini of {after}, so the effect and the direction "
            "of the overrides are unknown until grade_order= lists the safest grade first"
        )
    change = f"from {before} to {after}"
    if details["gini_change_low"] > 0:
        return f"the overrides improved the ranking, with a rise in Gini {change}"
    if details["gini_change_high"] < 0:
        return f"the overrides made the ranking worse, with a fall in Gini {change}"
    return f"the overrides took the Gini {change}, which sampling noise could explain"
