"""Judge one test on the whole portfolio together with the same test on each pool."""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from skvalid.core.judged_table import JudgedTable
from skvalid.core.measurement import Measurement
from skvalid.core.policy import Policy, Verdict, value_of
from skvalid.core.wording import noise_clause
from skvalid.results.formatting import P_VALUE, format_value, list_some
from skvalid.stats.arrays import Mask
from skvalid.stats.intervals import Significance


def portfolio_and_pools(
    policy: Policy,
    overall: Significance,
    overall_gap: str,
    pools: Mapping[Hashable, Significance],
    pool_gap: Callable[[int], str],
    shown: Mask | None,
) -> Measurement:
    """Report the portfolio's p-value under the worst light, and name the worst pool if it alarms.

    The table holds the pools' p-values and lights. ``pool_gap`` words the size of a pool's gap.
    """
    tests = list(pools.values())
    of_whole, *of_pools = policy.verdicts([overall, *tests])
    untested = [label for label, test in pools.items() if math.isnan(test.p_value)]
    reasons = dict.fromkeys(untested, "it has too few rows")
    judged = JudgedTable(policy, {"grade": list(pools)}, tests, of_pools, reasons).hiding(shown)
    of_pools, p_values = list(judged.verdicts), list(map(value_of, judged.evidence))
    verdict, remarks = Verdict.combine([of_whole, *of_pools]), [overall_gap]
    alarms = [place for place, part in enumerate(of_pools) if part.light and part.light.is_alarm]
    details: dict[str, Any] = {}
    if alarms:
        worst = min(alarms, key=lambda pool: (not of_pools[pool].conclusive, tests[pool].p_value))
        level = f" at a p-value of {format_value(p_values[worst], P_VALUE)}"
        remarks.append(
            f"{pool_gap(worst)}, which is {of_pools[worst].light}"
            + ("" if math.isnan(p_values[worst]) else level)
            + noise_clause(bool(of_pools[worst].conclusive))
        )
        if of_whole.light != verdict.light:
            # The portfolio's p-value does not explain the light, so readers get the one that does.
            cause = min(alarms, key=lambda pool: tests[pool].p_value)
            details = {"worst_grade": list(pools)[cause], "worst_p_value": p_values[cause]}
    if untested:
        remarks.append(f"there are too few rows to test {list_some(untested)}")
    return judged.measurement(
        value=overall,
        verdict=verdict,
        own_verdict=of_whole,
        remarks=remarks,
        table={"value": p_values, "p_value": p_values, **judged.light_columns} if tests else {},
        details=details,
    )
