"""Does a part of the amounts at risk drop out of the figures by exposure?"""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

from skvalid.core import Policy
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.cutoff import levels_on
from skvalid.exceptions import InputError, Undefined
from skvalid.measures.exposure import exposure_of
from skvalid.results import Light
from skvalid.results.formatting import percent
from skvalid.stats.arrays import ratio
from skvalid.stats.bins.binning import NumericBins


def has_doubled_odds(share: Any, usual: Any) -> Any:
    """Tell whether a share of gaps has grown enough to be a fault, and not a shift."""
    return share * (1 - usual) >= 2 * usual * (1 - share)


def exposure_fault(
    sample: Sample, policy: Policy, needed: Sequence[ask.Filled]
) -> tuple[Light, str]:
    """Find the worst way in which amounts are lost. A row needs all of ``needed``."""
    found = [(Light.GREEN, "")]
    if sample.roles.exposure is not None:
        # The checks of exposure report a column that cannot be read, and amounts have no defaults.
        with contextlib.suppress(InputError, Undefined):
            found.append(_in_incomplete_rows(sample, policy, needed))
            found.append(_of_defaults(sample, policy))
    return max(found, key=lambda one: one[0].severity)


def _is_incomplete(xp: Any, amount: Any, *filled: Any) -> Any:
    return 1 - math.prod(filled)


def _amount_if_incomplete(xp: Any, amount: Any, *filled: Any) -> Any:
    return amount * _is_incomplete(xp, amount, *filled)


def _in_incomplete_rows(
    sample: Sample, policy: Policy, needed: Sequence[ask.Filled]
) -> tuple[Light, str]:
    """Judge the exposure of the rows that are left out, if it is far more than their share."""
    parts = _amount_if_incomplete, terms.first, _is_incomplete
    sums = sample.totals(*parts, of=[exposure_of(sample), *needed])
    lost, total, rows = sums.means[:, 0].tolist()
    share = lost / total if lost > 2 * rows * total else 0.0
    # The amount of a few clients would be their own.
    size = percent(share, 2) if round(rows * sums.n_rows) >= sample.fewest_rows else "much"
    lacking = "an outcome or a prediction" if needed[1:] else "a prediction"
    return policy.alarms([share])[0], f"the rows without {lacking} hold {size} of the exposure"


def _of_defaults(sample: Sample, policy: Policy) -> tuple[Light, str]:
    """Find defaults without exposure, as when it was recorded after they were written off."""
    amounts = ask.Binned(exposure_of(sample).column, NumericBins(((0.0, True),)))
    pds = [] if sample.higher_is_safer else [sample.probability]
    sums = sample.sums(terms.first if pds else terms.one, of=pds, by=[amounts, sample.outcome])
    has_none = levels_on(sums, 0) != 1
    # Lines that are blocked for their high PD have no exposure either, and default as predicted.
    due = float(ratio(sums.totals[0] @ has_none, sums.totals[0].sum()))
    seen = sums.share(has_none, levels_on(sums, 1))
    excess = seen.map(lambda share: share - due if has_doubled_odds(share, due) else 0.0)
    usual = (
        f"where the PDs imply {percent(due, 2)}" if pds else f"and {percent(due, 2)} of all rows"
    )
    return policy.alarms([excess])[0], (
        f"the exposure is zero or missing for {percent(seen.value, 2)} of the defaults, {usual}, "
        "so it may have been recorded after the default"
    )
