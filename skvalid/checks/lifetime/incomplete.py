"""How many loans do the checks of a lifetime PD leave out?"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from skvalid.checks.lifetime.base import ROLES, LifetimeCheck
from skvalid.core import Measurement, Spec, Thresholds, Verdict
from skvalid.core.charts import level_plot
from skvalid.core.spec import FAULT_SCALE, in_presets
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.lifetimes import horizons_of
from skvalid.results import Axis
from skvalid.results.formatting import PERCENT, percent
from skvalid.stats.intervals import Estimate, proportion
from skvalid.stats.summaries.censoring import DEFAULT


def _lacks_any(xp: Any, *filled: Any) -> Any:
    return 1 - math.prod(filled[1:], start=filled[0])


def _lacking_defaults(sample: Sample, inputs: list[ask.Filled]) -> Estimate | None:
    """Estimate the share of the defaults that lack a value, if there are any."""
    by_event = sample.sums(_lacks_any, of=inputs, by=[ask.Level(sample.roles.event)]).split()
    if (sums := by_event.get(DEFAULT)) is None or not sums.totals[0, 0]:
        return None
    size = float(sums.row_size[0] / sums.design_effect()[0])
    return proportion(min(float(sums.means[0, 0]), 1.0), size)


@in_presets("lifetime_pd")
@dataclass(kw_only=True, eq=False, repr=False)
class IncompleteLoans(LifetimeCheck):
    """The share of loans that lack a duration, an event, a PD or, if it is given, a date.

    ``details["incomplete_defaults"]`` is the same share among the defaults. If that is conclusively
    past a limit, it gives the light, since a few loans can hold much of the risk.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_lifetime_loans(1_000)
    >>> loans.loc[:99, "pd_36"] = None
    >>> check = checks.IncompleteLoans(duration="duration", event="event",
    ...                                predictions={36: "pd_36"})
    >>> result = check.evaluate(loans)
    >>> round(result.value, 3)
    0.1
    """

    spec = Spec(
        title="Incomplete loans",
        formula="The share of loans that lack a duration, an event, a cumulative PD or a date",
        reading="The other checks leave these loans out at one horizon or more. An open loan "
        "needs the event 0, and not a missing value.",
        needs=ROLES,
        percent_details=("incomplete_defaults",),
        **FAULT_SCALE,
    )
    thresholds: Thresholds = (0.01, 0.05)

    def measure(self, sample: Sample) -> Measurement:
        roles = sample.roles
        columns = [roles.duration, roles.event, *horizons_of(roles.predictions).values()]
        dates = [] if roles.date is None else [roles.date]
        inputs = [ask.Filled(column) for column in dict.fromkeys([*columns, *dates])]
        each = sample.each(lambda one: sample.totals(terms.is_zero, of=[one]), inputs)
        # Summed by vintage, since a placeholder for a date has a value and yet no vintage.
        by = [sample.period("year") for _ in dates]
        dated, total = sample.sums(_lacks_any, of=inputs, by=by), float(each[0].weight[0])
        complete = float(dated.weight.sum() - dated.totals.sum()) / total
        # Rows without a weight are left out too. They count as of average weight.
        share = float(np.clip(round(1 - complete * each[0].n_rows / sample.n_rows, 12), 0, 1))
        verdict = own = self.policy.verdicts([share])[0]
        defaults, remark = _lacking_defaults(sample, inputs), ""
        if defaults and (proven := self.policy.verdicts([defaults])[0].proven):
            verdict = Verdict.combine([own, Verdict(proven, True)])
            if verdict != own:
                size = percent(defaults.value)
                remark = f"among the defaults it is {size}, which is {verdict.light}"
        table = {
            "column": [str(one.column) for one in inputs],
            "n": [float(sums.totals[0, 0]) for sums in each],
            "value": [min(float(sums.means[0, 0]), 1.0) for sums in each],
        }
        chart = level_plot(
            table, Axis("Share without a value", PERCENT), bars={"Share of loans": "value"}
        )
        return Measurement(
            value=share,
            verdict=verdict,
            own_verdict=own,
            subject="The share of loans that lack a value",
            remarks=[remark],
            details={"incomplete_defaults": defaults.value if defaults else 0.0},
            table=table,
            keys=["column"],
            chart=chart if share else None,
        )
