"""Are the groups approved at the same rate?"""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from skvalid.checks.fairness.groups import (
    FEWEST_ROWS,
    GroupCheck,
    Groups,
    Refusals,
    in_words,
    unjudged_clauses,
    unseen_majority,
    without_unearned_greens,
)
from skvalid.core import Measurement, Spec, Thresholds
from skvalid.core.charts import category_axis, judged_bars
from skvalid.core.measurement import JudgedTable, evidence_columns
from skvalid.core.spec import OF_AMOUNTS, given, in_presets
from skvalid.data import Sample
from skvalid.exceptions import InputError, Undefined
from skvalid.results import Axis, Layer, Light, Panels
from skvalid.results.formatting import PERCENT, list_some, percent
from skvalid.stats.intervals import ALPHA, Estimate, proportion
from skvalid.stats.rates.binomial import rate_ratio
from skvalid.stats.rates.calibration import Pools

NO_CUTOFF = (
    "Approval rates were not compared, because the predictions are scores and there is no "
    "cut-off: pass cutoff=."
)


@dataclass(frozen=True, eq=False)
class Approvals:
    """The approval rates of the groups that can be compared.

    Parameters
    ----------
    groups, refusals
        Who is in which group, and who is refused.
    pools : Pools
        A pool for each group, with the refusals as its defaults and its place as its label.
    hidden : dict
        The other groups, each with the reason.
    """

    groups: Groups
    refusals: Refusals
    pools: Pools
    hidden: dict[str, str]

    @classmethod
    def of(cls, sample: Sample, *, use_predict: bool = True) -> "Approvals":
        """Count the refusals in each group."""
        groups, refusals = Groups.of(sample), Refusals.of(sample, use_predict=use_predict)
        if refusals is None:
            raise InputError(NO_CUTOFF)
        sums, hidden = groups.compared(refusals.sums(sample, groups.key), "a prediction")
        pools = Pools.of(sums)
        # Equal rates of 100% come from a wrong cut-off or from booked loans, not from fairness.
        if not pools.defaults.any():
            raise Undefined(
                f"nobody is refused, since no row has {refusals.words}, and the ratio needs all "
                "applications, the refused ones too"
            )
        if (pools.rate >= 1 - 1e-12).all():
            raise Undefined(f"everybody is refused, since every row has {refusals.words}")
        return cls(groups, refusals, pools, hidden)

    @property
    def places(self) -> list[int]:
        """Each pool's place among the groups."""
        return cast("list[int]", self.pools.labels)

    @property
    def rates(self) -> list[float]:
        """The approval rates."""
        return [0.0 if rate >= 1 - 1e-12 else 1 - rate for rate in self.pools.rate.tolist()]

    @property
    def sizes(self) -> list[float]:
        """The effective rows behind them."""
        return cast("list[float]", self.pools.size_at(self.pools.rate).tolist())

    @property
    def control(self) -> int:
        """The control's pool: the user's, or else the one most surely approved most often.

        The largest group would not do, since it may be the one that is refused most.
        """
        if self.groups.control is not None:
            return self.places.index(self.groups.control)
        merits = [
            (
                rate > 0,
                place != self.groups.rare,
                size >= FEWEST_ROWS,
                round(proportion(rate, size).bounds(ALPHA)[0], 12),
            )
            for place, rate, size in zip(self.places, self.rates, self.sizes, strict=True)
        ]
        return merits.index(max(merits))

    def ratios(self) -> dict[int, Estimate]:
        """Divide each other pool's approval rate by the control's."""
        control, rates, sizes = self.control, self.rates, self.sizes
        if not rates[control]:
            raise Undefined("nobody in the control is approved")
        # A control that the data chose could have been any group, so every pair was looked at.
        share = 2 / len(rates) if self.groups.control is None else 1.0

        def ratio(pool: int) -> Estimate:
            plain = rate_ratio(rates[pool], sizes[pool], rates[control], sizes[control])
            return Estimate(plain.value, lambda alpha: plain.bounds(alpha * share))

        return {pool: ratio(pool) for pool in range(len(rates)) if pool != control}


@in_presets("pd_model", *OF_AMOUNTS, when=given("cutoff"))
@in_presets("classifier")
@in_presets("monitoring", use_predict=False)
@dataclass(kw_only=True, eq=False, repr=False)
class AdverseImpact(GroupCheck):
    """The lowest ratio of a group's approval rate to the control's. It needs no outcomes.

    A row is refused if its prediction is at ``cutoff`` or riskier. Predicted classes need no
    cut-off, and the positive class is then the refusal. Without ``control``, the control is the
    group whose approval rate has the highest lower 95% limit. The ratio is no legal finding.

    The table has each group's own interval, which is Koopman's. The result's interval and
    ``conclusive`` allow for the number of groups. A group whose interval reaches the red limit is
    never green, and ``not_judged`` lists it. ``details`` names the ``control``.

    Examples
    --------
    >>> from skvalid import checks
    >>> book = {
    ...     "sex": ["f"] * 100 + ["m"] * 100,
    ...     "pd": [0.05, 0.3] * 50 + [0.05] * 90 + [0.3] * 10,
    ... }
    >>> result = checks.AdverseImpact(prediction="pd", group="sex", cutoff=0.2).evaluate(book)
    >>> print(f"{result.value:.3f}", result.light, result.details["control"])
    0.556 red m
    """

    spec = Spec(
        title="Adverse impact ratio",
        formula="Lowest approval rate of a group / that of the control",
        reading="At 80%, a group is approved four fifths as often as the control. The ratio does "
        "not say why, and it is no legal finding.",
        direction="higher",
        range=(0, math.inf),
        # The rule finds an adverse impact below four fifths, and not at four fifths.
        passes_on_limit=True,
        unit=PERCENT,
        percent_details=("control_approval_rate", "share_without_group", "ratio_to_highest"),
        needs=("prediction", "group", "cutoff"),
        response="predict",
        metric="adverse_impact_ratio",
    )
    thresholds: Thresholds = (0.9, 0.8)

    @property
    def needs(self) -> tuple[str, ...]:
        # Only the data can tell whether the predictions are classes, which need no cut-off.
        return ("prediction", "group")

    def measure(self, sample: Sample) -> Measurement:
        found = Approvals.of(sample, use_predict=self.use_predict)
        groups, control, ratios = found.groups, found.control, found.ratios()
        rates, places = found.rates, found.places
        levels = [groups.names[place] for place in places]
        names = [groups.named(place) for place in places]
        left_out = 1 - float(found.pools.n.sum()) / groups.total
        judged = without_unearned_greens(
            JudgedTable.of(
                self.policy,
                {"group": [levels[pool] for pool in ratios]},
                list(ratios.values()),
                dict(found.hidden.items()) | unseen_majority(left_out, "a group or a prediction"),
            ),
            [(names[pool], self._lack(ratio)) for pool, ratio in ratios.items()],
        )
        table = {
            **judged.keys,
            "n": [found.pools.n[pool] for pool in ratios],
            "approval_rate": [rates[pool] for pool in ratios],
            "control_rate": [rates[control]] * len(ratios),
            **evidence_columns(judged.evidence),
            **judged.light_columns,
        }
        worst = list(ratios)[judged.worst.place if judged.worst else 0]
        also = [
            names[pool]
            for pool, verdict in zip(ratios, judged.verdicts, strict=True)
            if pool != worst and verdict.conclusive and verdict.light and verdict.light.is_alarm
        ]
        chosen = groups.control is None
        top, highest = int(np.argmax(np.round(rates, 12))), dict[str, Any]()
        if rates[top] > rates[control] * (1 + 1e-9):
            highest = {"highest": levels[top], "ratio_to_highest": min(rates) / rates[top]}
        own, base = (percent(rates[pool]) for pool in (worst, control))
        return judged.measurement(
            n_rows=found.pools.rows,
            dropped_because="for lack of a group or a prediction, or to hide a tiny group",
            subject=f"The adverse impact ratio of {names[worst]}"
            + (f", the lowest of {len(ratios)} groups," if len(ratios) > 1 else ""),
            remarks=[
                f"{own} of them are approved, against {base} of the control, {names[control]}",
                f"no control was given, so it is {default_control(highest)}" if chosen else "",
                highest_clause(highest, str(groups.key.column)),
                f"{found.refusals.words} counts as a refusal",
                f"a limit is clearly passed for {list_some(also)}" if also else "",
                *unjudged_clauses(judged.not_judged),
            ],
            table=table,
            details={
                "attribute": str(groups.key.column),
                "control": levels[control],
                "control_is_default": chosen,
                "control_n": found.pools.n[control],
                "control_approval_rate": rates[control],
                "refused": found.refusals.words,
                "share_without_group": groups.ungrouped,
                **highest,
            },
            chart=self._chart(found, levels, table),
        )

    def _lack(self, ratio: Estimate) -> str:
        """Say so if a ratio is not red, and yet its interval reaches red."""
        policy, low = self.policy, ratio.bounds(ALPHA)[0]
        if not policy.thresholds or not policy.light(low) == Light.RED != policy.light(ratio.value):
            return ""
        red = percent(policy.thresholds[1], digits=6)
        return f"there are too few rows to rule out a ratio of {red} or less"

    def _chart(self, found: Approvals, levels: list[Hashable], table: dict[str, Any]) -> Panels:
        control = found.control
        names = [f"{n} (control)" if pool == control else str(n) for pool, n in enumerate(levels)]
        rates = evidence_columns(list(map(proportion, found.rates, found.sizes)))
        bars = Layer("bars", "Approval rate", names, *rates.values())
        axis = Axis(f"Ratio to the control, {found.groups.named(found.places[control])}", PERCENT)
        ratios = judged_bars(table, "group", axis, self.policy)
        ratios = replace(ratios, x=category_axis(str(found.groups.key.column)))
        approvals = replace(ratios, y=Axis("Approval rate", PERCENT), layers=(bars,), rules=())
        return Panels(("Adverse impact ratio", "Approval rate"), (ratios, approvals))


def default_control(details: Mapping[str, Any]) -> str:
    """Say which group the data chose as the control."""
    surely = "the group whose approval rate is most surely high"
    return surely if "highest" in details else "the most approved group"


def highest_clause(details: Mapping[str, Any], attribute: str) -> str:
    """Give the ratio that the four-fifths rule itself takes, where the control is another group."""
    if "highest" not in details:
        return ""
    return (
        f"the highest rate is that of {in_words(attribute, details['highest'])}, "
        f"and the lowest ratio to that is {percent(details['ratio_to_highest'])}"
    )
