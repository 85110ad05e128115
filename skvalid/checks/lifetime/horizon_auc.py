"""Does the cumulative PD rank the loans that default by a horizon above the others?"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from skvalid.checks.lifetime.base import (
    ROLES,
    LifetimeCheck,
    cohorts_of,
    judge,
    name_horizons,
    report_on,
    tested_part,
)
from skvalid.checks.lifetime.cohort import UNKNOWN, Cohort, Entries, level_numbers
from skvalid.core import Measurement, Spec, Thresholds
from skvalid.core.charts import threshold_rules
from skvalid.core.spec import AUC_SCALE, in_presets
from skvalid.data import Sample
from skvalid.exceptions import Undefined
from skvalid.results import Axis, Layer, Plot
from skvalid.stats.arrays import Floats, Mask, effective_size
from skvalid.stats.intervals import Estimate
from skvalid.stats.ranks.ranking_intervals import Auc
from skvalid.stats.summaries.censoring import DEFAULT, OPEN, Censoring, placements

# Where censoring is estimated: in all loans, in each vintage, or in each band of each vintage.
_Within: TypeAlias = Literal["all", "vintages", "bands"]
# The usual AUC stands unless the bands move it by this much, and by a quarter of its error.
_MATERIAL = 0.01


class _Row(NamedTuple):
    auc: Estimate = UNKNOWN
    pooled: float = math.nan
    brier: float = math.nan
    defaults: float = math.nan


class _Ranked(NamedTuple):
    """An AUC, with each entry's chance of being followed, class, and influence on it."""

    auc: float
    chances: Floats
    is_case: Mask
    influence: Floats


def _censoring(
    cohort: Cohort, levels: list[tuple[Hashable, ...]], weight: Floats, within: _Within
) -> Censoring:
    event, step = level_numbers(levels, 0), level_numbers(levels, 1)
    overlap = cohort.censoring.overlap
    # By the usual definition a control is open after the horizon. But where observation stops at
    # the horizon itself, that would leave few controls or none, so those loans count too.
    if weight[(step == len(overlap)) & (event == OPEN)].sum() < weight[step > len(overlap)].sum():
        overlap = np.append(overlap, 0.0)
    alike = np.zeros_like(step)
    vintage = alike if within == "all" else cohort.vintages_of(levels)
    band = level_numbers(levels, -1) if within == "bands" else alike
    return Censoring(vintage, band, step, event, weight, overlap)


def _rank(cohort: Cohort, entries: Entries, within: _Within = "vintages") -> _Ranked | None:
    """Rank the entries, unless one of the two classes is absent."""
    group, weight = entries.group, entries.weight
    totals = np.bincount(group, weight).astype(float)
    cells = _censoring(cohort, entries.levels, totals, within)
    is_case = ((cells.event == DEFAULT) & (cells.step <= len(cohort.timeline.widths)))[group]
    chances = cells.chances[group]
    cases, controls = chances * weight * is_case, chances * weight * ~is_case
    if not (cases.any() and controls.any()):
        return None
    auc, of_case, of_control = placements(entries.values, cases, controls)
    own = np.where(is_case, of_case, of_control)
    through_weights = cells.influence(np.bincount(group, own * weight).astype(float))[group]
    return _Ranked(auc, chances, is_case, chances * own + through_weights)


def _by_band(entries: Entries, cohort: Cohort) -> Entries:
    """Split each group of entries by the bands of the PD, which become its last key."""
    count = len(cohort.bands)
    cells, group = np.unique(
        entries.group * count + cohort.bands.assign(entries.values), return_inverse=True
    )
    levels = [(*entries.levels[cell // count], cell % count) for cell in cells.tolist()]
    return replace(entries, levels=levels, group=group)


def _design_effect(cohort: Cohort) -> float:
    """Measure what clients do to the variance, on the ranking by bands of the PD."""
    sums = cohort.sums
    bands = Entries(
        sums.levels, np.arange(len(sums)), cohort.band.astype(float), sums.weight, sums.squares
    )
    if sums.by_client is None or (ranked := _rank(cohort, bands)) is None:
        return 1.0
    return cohort.design_effect(float(ranked.influence**2 @ sums.squares), ranked.influence, None)


def _row(sample: Sample, cohort: Cohort) -> _Row:
    if not cohort.is_reached:
        return _Row()
    entries = Entries.of(sample.distributions(cohort.column, *cohort.keys))
    if (ranked := _rank(cohort, entries)) is None:
        return _Row()
    pooled, error = _rank(cohort, entries, "all"), math.sqrt(ranked.influence**2 @ entries.squares)
    banded = _by_band(entries, cohort)
    by_pd = _rank(cohort, banded, "bands")
    if by_pd and abs(by_pd.auc - ranked.auc) > max(_MATERIAL, error / 4):
        entries, ranked = banded, by_pd
    weight, squares = ranked.chances * entries.weight, ranked.chances**2 * entries.squares
    effect = _design_effect(cohort)
    cases, controls = (
        float(effective_size(weight[side].sum(), squares[side].sum())) / effect
        for side in (ranked.is_case, ~ranked.is_case)
    )
    rarer, defaults = min(cases, controls), float(weight[ranked.is_case].sum())
    # As in DeLong's variance, the mean placement of a class uses up one of its rows.
    correction = rarer / (rarer - 1) if rarer > 1.5 else math.nan
    variance = float(ranked.influence**2 @ entries.squares) * effect * correction
    auc = Auc(ranked.auc, variance, cases, controls, cohort.sums.n_rows, weight.sum(), defaults)
    brier = float(np.average((ranked.is_case - entries.values) ** 2, weights=weight))
    return _Row(auc.estimate(), pooled.auc if pooled else math.nan, brier, defaults)


@in_presets("lifetime_pd")
@dataclass(kw_only=True, eq=False, repr=False)
class HorizonAuc(LifetimeCheck):
    """The time-dependent AUC of the cumulative PD at each horizon. The value is the lowest.

    Cases are the loans that default by the horizon. Controls are open after it, or left in another
    way before. Kaplan-Meier weights make up for the loans that were last seen open before it.

    With ``date`` the weights are estimated within each vintage, so that the defaults of a young
    vintage are not compared with the survivors of old ones alone. Where censoring depends on
    the PD so much that the AUC moves by 0.01, they are also estimated within bands of the PD. The
    table's ``pooled`` is then the AUC with one set of weights for all loans. ``brier`` is the Brier
    score at the horizon.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> check = checks.HorizonAuc(duration="duration", event="event", date="date",
    ...                           predictions={12: "pd_12", 36: "pd_36"})
    >>> result = check.evaluate(datasets.make_lifetime_loans())
    >>> print(result.light)
    green
    """

    spec = Spec(
        title="AUC by horizon",
        formula="The lowest, over the horizons, of the chance that a loan which defaults by the "
        "horizon has a higher PD than one which does not",
        reading="0.5 is chance and 1 is perfect. It often falls a little with the horizon, since "
        "what was known at origination grows old.",
        needs=ROLES,
        **AUC_SCALE,
    )
    thresholds: Thresholds = (0.6, 0.55)

    def measure(self, sample: Sample) -> Measurement:
        cohorts = cohorts_of(sample)
        rows = sample.each(lambda cohort: _row(sample, cohort), cohorts)
        horizons = [cohort.horizon for cohort in cohorts]
        judged = judge(self.policy, {"horizon": horizons}, [row.auc for row in rows])
        one_class = [
            cohort.horizon
            for cohort, row in zip(cohorts, rows, strict=True)
            if cohort.is_reached and math.isnan(row.auc.value)
        ]
        no_pairs = f"by {name_horizons(one_class)}, no loan or every loan defaulted"
        if one_class and not judged.worst:
            raise Undefined(no_pairs)
        table = {"horizon": horizons, "defaults": [row.defaults for row in rows], **judged.columns}
        if sample.roles.date is not None or any(abs(r.pooled - r.auc.value) > 0 for r in rows):
            table["pooled"] = [row.pooled for row in rows]
        table["brier"] = [row.brier for row in rows]
        points = Layer(
            "connected", "AUC", horizons, *map(table.get, ("value", "low", "high", "light"))
        )
        lowest = horizons[judged.worst.place if judged.worst else 0]
        return report_on(
            sample,
            cohorts,
            judged,
            self.spec.title,
            [no_pairs if one_class else ""],
            subject=f"The {'lowest ' if len(rows) > 1 else ''}AUC, at horizon {lowest:g},",
            table=table,
            chart=Plot(
                Axis("Horizon"), Axis("AUC"), (tested_part(points),), threshold_rules(self.policy)
            ),
        )
