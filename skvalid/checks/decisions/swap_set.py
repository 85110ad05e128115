"""Which applicants would a challenger approve and refuse, at the same approval rate?"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from skvalid.checks.decisions.cutoff_table import (
    DecisionCheck,
    without_exposure,
    without_outcome,
)
from skvalid.core import Measurement, Spec
from skvalid.core.charts import DEFAULT_RATE, charted
from skvalid.core.measurement import evidence_columns
from skvalid.core.parameters import role
from skvalid.core.spec import in_presets
from skvalid.data import Sample
from skvalid.data.cutoff import LEAST_KNOWN, Cutoff, CutoffSteps, levels_on, scored
from skvalid.exceptions import Undefined
from skvalid.measures.exposure import held_cells
from skvalid.results.formatting import PERCENT, percent
from skvalid.stats.arrays import Floats, Mask, ratio
from skvalid.stats.disclosure import amounts_shown
from skvalid.stats.intervals import Estimate, difference, normal
from skvalid.stats.summaries.distribution import Distribution
from skvalid.stats.summaries.groups import GroupSums

SETS = ("approved by both", "swapped out", "swapped in", "refused by both")
_KEPT, _OUT, _IN, _REFUSED = range(4)
# The challenger's steps are: safe, just approved, tied at its cut-off, just refused, and risky.
_TIED = 2
# The share of the applicants that is "just" on either side.
_NEAR = 0.05
_LARGEST = 1e300


@dataclass(frozen=True)
class _Swap:
    """The steps of both scores, and the part of the challenger's tie that it approves."""

    model: CutoffSteps
    challenger: CutoffSteps
    tied_part: float = 0.0

    def cells(self, sample: Sample, *, outcomes: bool = False) -> GroupSums:
        keys = [self.model.key, self.challenger.key]
        sums = sample.sums(by=[*keys, sample.outcome] if outcomes else keys)
        return scored(sums, [self.model, self.challenger])

    def members(self, cells: GroupSums) -> Floats:
        """Give the part of each cell that is in each of ``SETS``."""
        old, step = 1.0 * (self.model.of(cells) == 0), self.challenger.of(cells, 1)
        new = np.where(step == _TIED, self.tied_part, step < _TIED)
        return np.array([old * new, old * (1 - new), (1 - old) * new, (1 - old) * (1 - new)])

    def shown(self, cells: GroupSums) -> Mask:
        """Tell which of ``SETS`` hold enough of some cells' clients to show an amount."""
        cells = scored(cells, [self.model, self.challenger])
        return np.array([cells.shows(member > 0) for member in self.members(cells)])

    def at_equal_approval(self, cells: GroupSums) -> "_Swap":
        """Approve as much of the tie as makes both approval rates equal."""
        step, approved = self.challenger.of(cells, 1), cells.weight @ (self.model.of(cells) == 0)
        part = (approved - cells.weight @ (step < _TIED)) / (cells.weight @ (step == _TIED))
        # What sums of weights leave over must not become a swap of a millionth of a row.
        whole = round(part) if abs(part - round(part)) < 1e-6 else part
        return _Swap(self.model, self.challenger, float(np.clip(whole, 0, 1)))


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class SwapSet(DecisionCheck):
    """How much a challenger lowers the default rate of the approved, at the same approval rate.

    The challenger approves its safest applicants, until it has approved as many as the prediction
    approves at ``cutoff``. If several applicants share its last approved score, the same fraction
    of each counts as approved. The table gives the default rates of four sets: those approved by
    both models, by neither, and by only one or the other.

    There is no light unless you set ``thresholds``. The light judges the prediction and not the
    challenger. With ``(0.002, 0.005)``, it is yellow when the challenger's default rate is 0.2
    percentage points lower.

    Examples
    --------
    The current rule approves a debt-to-income ratio below 0.35. The challenger is the PD model.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.SwapSet(target="default", prediction="dti", cutoff=0.35, challenger="pd")
    >>> result = check.evaluate(loans)
    >>> print(round(result.value, 3))
    0.011
    """

    spec = Spec(
        title="Swap set",
        formula="Default rate among the approved, less that under `challenger` at the same "
        "approval rate",
        reading="The challenger is better if the applicants that only it refuses (swapped out) "
        "have a higher default rate than those that only it approves (swapped in).",
        direction="lower",
        range=(-1, 1),
        unit=PERCENT,
        needs=("target", "prediction", "challenger", "cutoff"),
        percent_details=("approval_rate", "swapped_share", "default_rate", "challenger_rate"),
    )
    challenger: Hashable = role()
    challenger_higher_is_safer: bool | None = role()

    def measure(self, sample: Sample) -> Measurement:
        swap, known = self._swap(sample), self.with_outcomes(sample)
        cells = swap.cells(sample)
        swap = swap.at_equal_approval(cells)
        judged = swap.cells(known, outcomes=True)
        if not len(judged):
            raise Undefined("no row has an outcome and both scores")
        members, outcome = swap.members(judged), levels_on(judged, 2)
        sizes, n = swap.members(cells) @ cells.weight, members @ judged.weight
        approved, shares = sizes[_KEPT] + sizes[_OUT], sizes / sizes.sum()
        known_enough = n * approved >= LEAST_KNOWN * (n[_KEPT] + n[_OUT]) * sizes * (1 - 1e-9)
        rates = [
            judged.share(outcome, member) if enough else Estimate(math.nan)
            for member, enough in zip(members, known_enough, strict=True)
        ]
        swapped = float(sizes[_OUT] / approved)
        gain = _gain(swap, cells, judged, rates, swapped) if swapped else Estimate(0.0)
        before = judged.share(outcome, members[_KEPT] + members[_OUT]).value
        after = float(np.clip(before - gain.value, 0, 1))
        table: dict[str, Any] = {
            "set": SETS,
            "share": shares,
            "n": n,
            "defaults": members @ (judged.weight * outcome),
            **evidence_columns(rates),
        }
        name, approval = swap.challenger.column, float(approved / sizes.sum())
        remarks = [
            f"that rate goes from {percent(before)} to {percent(after)}"
            if abs(gain.value) > 0
            else "",
            f"at the same approval rate of {percent(approval)}, it replaces {percent(swapped)} of "
            "the approved",
            f"the default rate is {percent(rates[_OUT].value)} among those swapped out, and "
            f"{percent(rates[_IN].value)} among those swapped in"
            if swapped and not math.isnan(gain.value)
            else "",
            "applicants who are tied at its cut-off count in equal part"
            if swap.tied_part % 1
            and cells.weight @ (swap.challenger.of(cells, 1) == _TIED) > 0.01 * sizes.sum()
            else "",
        ]
        if backwards := _ranks_backwards(judged, members, outcome):
            remarks.append(
                "it approves the riskier applicants, so check challenger_higher_is_safer"
            )
        if "exposure" in sample.roles.named:
            steps = [swap.model, swap.challenger]
            amounts = self.exposures(sample, steps, outcomes=False)
            losses = self.exposures(known, steps, outcomes=True)
            lent, lost = losses.totals @ swap.members(losses).T
            keys = [one.key for one in steps]
            sized = swap.shown(held_cells(sample, (), *keys))
            classes = held_cells(known, (), *keys, known.outcome).split(2).values()
            rated = np.logical_and.reduce([known_enough, *map(swap.shown, classes)])
            table["exposure"] = amounts_shown(swap.members(amounts) @ amounts.totals[0], sized)
            table["rate_by_exposure"] = amounts_shown(ratio(lost, lent), rated)
            remarks.append(without_exposure(cells, amounts))
        return Measurement(
            value=gain,
            n_rows=cells.n_rows,
            dropped_because="for lack of a score",
            subject=f"The fall in the default rate among the approved under {name}",
            statement=f"The effect of {name} on defaults could not be judged, because too few of "
            "those whom it swaps have an outcome"
            if math.isnan(gain.value)
            else None,
            remarks=[*remarks, without_outcome(cells, judged)],
            keys=["set"],
            details={
                "approval_rate": approval,
                "swapped_share": swapped,
                "default_rate": before,
                "challenger_rate": after,
                **({"ranks_backwards": True} if backwards else {}),
            },
            **charted(table, DEFAULT_RATE, "Applicants"),
        )

    def _swap(self, sample: Sample) -> _Swap:
        model, safer = Cutoff.of(sample).steps, sample.higher_is_safer
        column = sample.finite(sample.column_of("challenger"), "challenger").column
        if sample.roles.challenger_higher_is_safer is not None:
            safer = sample.roles.challenger_higher_is_safer
        parts = sample.distributions(column, model.key)
        sides = [parts.get((place,)) for place in ((1, 0) if model.safer else (0, 1))]
        approved, refused = (side if side and side.rows else None for side in sides)
        if approved is None and refused is None:
            raise Undefined("no row has both scores")
        if approved is None or refused is None:
            who = "nobody" if approved is None else "everybody"
            raise Undefined(f"the cut-off approves {who}, so there is nobody to swap")
        values = np.concatenate([approved.values, refused.values])
        weights = [s.masses for s in (approved, refused)]
        scores = Distribution.of(-values if safer else values, np.concatenate(weights))
        limits = _limits_around(scores, approved.total / scores.total)
        own = tuple(0.0 - limit if safer else limit for limit in limits)
        return _Swap(model, CutoffSteps(column, own, safer, exact=True))


def _limits_around(scores: Distribution, share: float) -> list[float]:
    """Cut scores, riskiest highest, into the challenger's five steps."""
    near = min(_NEAR, share / 2, (1 - share) / 2)
    low, last, high = scores.quantiles([share - near, share, share + near]).tolist()
    # The tie reaches up to the neighbouring scores. Where an engine has put the scores on a grid,
    # it then holds the whole of its cell.
    start, stop = (
        np.searchsorted(scores.values, last),
        np.searchsorted(scores.values, last, "right"),
    )
    first = math.nextafter(scores.values[start - 1], math.inf) if start else -_LARGEST
    beyond = float(scores.values[stop]) if stop < len(scores.values) else _LARGEST
    return [
        min(low, math.nextafter(first, -math.inf)),
        first,
        beyond,
        math.nextafter(max(high, beyond), math.inf),
    ]


def _gain(
    swap: _Swap, cells: GroupSums, judged: GroupSums, rates: list[Estimate], swapped: float
) -> Estimate:
    """Estimate the share that is swapped, times the gap between the two sets' default rates."""
    gain = difference(rates[_OUT], rates[_IN]).map(lambda gap: gap * swapped)
    if math.isnan(gain.value):
        return gain
    # The sizes of the sets vary too. Each further approval under the model is matched by one at
    # the challenger's cut-off, so the default rate there is what a set's rate is measured from.
    near = judged.weight * (abs(swap.challenger.of(judged, 1) - _TIED) <= 1)
    middle = (rates[_OUT].value + rates[_IN].value) / 2
    marginal = np.average(levels_on(judged, 2), weights=near) if near.any() else middle
    members = swap.members(cells)
    approved = members[_KEPT] + members[_OUT]
    influence = (
        members[_OUT] * (rates[_OUT].value - marginal)
        - members[_IN] * (rates[_IN].value - marginal)
        - approved * gain.value
    ) / (cells.weight @ approved)
    return difference(gain, normal(0.0, cells.variance_of(influence))).widened(0, 0, (-1, 1))


def _ranks_backwards(judged: GroupSums, members: Floats, outcome: Floats) -> bool:
    sides = members[_KEPT] + members[_IN], members[_OUT] + members[_REFUSED]
    return difference(*(judged.share(outcome, side) for side in sides)).bounds(0.01)[0] > 0
