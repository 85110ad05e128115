"""How far two models of the same rows differ in a check, and how sure that is."""

import contextlib
import math
from collections.abc import Sequence
from itertools import chain

import numpy as np

from skvalid.core import Check
from skvalid.core.policy import value_of
from skvalid.data import Sample
from skvalid.data.source import Source
from skvalid.exceptions import NeedsRows, Undefined
from skvalid.measures.base import resamples
from skvalid.measures.means import Ratio
from skvalid.results import Report
from skvalid.results.comparison import Difference
from skvalid.results.formatting import P_VALUE, percent
from skvalid.stats.intervals import ALPHA, Estimate, difference, gap_in_size, normal

# With fewer effective clients a variance is too often far too low. Amounts need more than a class
# does, since a small sample of a skewed target often lacks its large values.
FEWEST_IN_A_CLASS = 10
FEWEST_WITH_AMOUNTS = 100
_RESAMPLES = 200
# A sample of a lazy table needs so many rows of each class to show how two models differ.
_FEWEST_DRAWN = 200


def judges_a_model(check: Check) -> bool:
    """Tell whether a check's value says of each model alone how good it is."""
    is_measure = check.direction is not None and check.spec.unit != P_VALUE
    reads_model = "prediction" in check.needs and not check.own_roles().has_model
    return is_measure and reads_model and check.reference != "required"


def differences_of(
    checks: Sequence[Check],
    samples: tuple[Sample, Sample],
    reports: tuple[Report, Report],
    n_challengers: int,
) -> dict[str, Difference]:
    """Compare the second model with the first, in each check that both have a value of."""
    found = {}
    for check in checks:
        values = [one[check.label].value if check.label in one else math.nan for one in reports]
        first, second = map(abs, values) if check.direction == "zero" else values
        if not math.isfinite(gap := second - first):
            continue
        champion, challenger = (
            check.in_scope(Sample(one.source, check.own_roles().over(one.roles))) for one in samples
        )
        estimate = Estimate(gap)
        with contextlib.suppress(Undefined):
            estimate = _difference(check, champion, challenger) or estimate
        intervals = map(estimate.interval, (ALPHA, ALPHA / n_challengers))
        found[check.label] = Difference(gap, estimate.standard_error, *intervals)
    return found


def drawing_notes(source: Source) -> list[str]:
    """Say what the intervals rest on, where a table is too large for all its rows to be read."""
    note = (
        "The intervals of the differences in ranking, and in any measure without a formula, rest "
        f"on a random {percent(source.drawn_share, 2)} of the rows. Where those rows are too few "
        "or cannot be drawn, the models count as independent, which gives a wider interval."
    )
    return [note] if source.drawn_share < 1 else []


def _fewest(sample: Sample, check: Check) -> float:
    """Count the effective clients of the rarer class, or of all rows for amounts."""
    has_classes = check.target_kind == "classes"
    sizes = sample.sums(by=[sample.outcome]) if has_classes else sample.sums(of=[sample.actual])
    return round(float(sizes.size.min()), 6)


def _difference(check: Check, champion: Sample, challenger: Sample) -> Estimate | None:
    fewest, share = _fewest(champion, check), champion.source.drawn_share
    if fewest < (FEWEST_IN_A_CLASS if check.target_kind == "classes" else FEWEST_WITH_AMOUNTS):
        return None
    if share == 1 or isinstance(check.measured, Ratio) or fewest * share >= _FEWEST_DRAWN:
        with contextlib.suppress(NeedsRows):
            return _paired(check, champion, challenger)
    first, second = (check.measure(one).value for one in (champion, challenger))
    if not (isinstance(first, Estimate) and isinstance(second, Estimate)):
        return None
    if check.direction == "zero":
        first, second = first.magnitude(), second.magnitude()
    return difference(second, first)


def _paired(check: Check, champion: Sample, challenger: Sample) -> Estimate:
    is_size = check.direction == "zero"
    if measure := check.measured:
        first, second = measure(champion), measure(challenger)
        return gap_in_size(second - first, second - -first) if is_size else second - first
    pair = [champion, challenger]
    columns = [*check.columns_read(champion), *check.columns_read(challenger)]
    drawn, share = resamples(pair, columns, _RESAMPLES)
    own, *values = (
        [value_of(check.measure(one).value) for one in two] for two in chain([pair], drawn)
    )
    gap, total = (
        normal(np.dot(own, mix), np.dot(values, mix).var(ddof=1) * share, degrees=_RESAMPLES - 1)
        for mix in ((-1, 1), (1, 1))
    )
    return gap_in_size(gap, total) if is_size else gap
