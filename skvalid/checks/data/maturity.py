"""Recognise last periods whose outcome windows are still open."""

import numpy as np
from scipy import special

from skvalid.stats.arrays import Floats, Mask, ratio

_FEWEST_PERIODS = 4
# How many more of a period's outcomes must be missing than in the earlier half.
_MORE_MISSING = 0.15
_UNLIKELY = 1e-4


def first_immature(rows: Floats, known: Floats, defaults: Floats) -> int | None:
    """Find where outcomes start to go missing, or defaults to fade, up to the last period."""
    if len(rows) < _FEWEST_PERIODS:
        return None
    early = slice(len(rows) // 2)
    usual_gap, usual_rate = (
        1 - known[early].sum() / rows[early].sum(),
        ratio(defaults[early].sum(), known[early].sum()),
    )
    start = _last_run(1 - known / rows > usual_gap + _MORE_MISSING)
    if (rows - known)[start:].sum() >= 10:
        return start
    expected = np.nan_to_num(usual_rate) * known
    tail = slice(-max(len(rows) // 8, 1), None)
    found, due = defaults[tail].sum(), expected[tail].sum()
    if found < due / 3 and special.pdtr(found, due) < _UNLIKELY:
        # The fade starts where the shortfall from there to the end is largest.
        return int(np.argmax(np.cumsum((0.9 * expected - defaults)[::-1])[::-1]))
    return None


def _last_run(flags: Mask) -> int:
    """Locate the start of the run of true flags at the end, which may be empty."""
    return int(np.flatnonzero(~flags).max(initial=-1)) + 1
