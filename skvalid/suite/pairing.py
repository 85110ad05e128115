"""A challenger's paired differences from the champion."""

import contextlib
import math
from collections.abc import Sequence

import numpy as np

from skvalid.core import Check
from skvalid.core.policy import value_of
from skvalid.data import Sample
from skvalid.exceptions import Undefined
from skvalid.measures.resampling import resamples
from skvalid.results import Report
from skvalid.results.comparison import Difference
from skvalid.results.formatting import P_VALUE
from skvalid.stats.intervals import ALPHA, Estimate, normal

# With fewer effective clients a variance is too often far too low. Amounts need more than a class
# does, since a small sample of a skewed target often lacks its large values.
FEWEST_IN_A_CLASS = 10
FEWEST_WITH_AMOUNTS = 100
_RESAMPLES = 100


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
        if _is_enough(champion, check):
            with contextlib.suppress(Undefined):
                estimate = _paired(check, champion, challenger, gap)
        intervals = map(estimate.interval, (ALPHA, ALPHA / n_challengers))
        found[check.label] = Difference(gap, estimate.standard_error, *intervals)
    return found


def _is_enough(sample: Sample, check: Check) -> bool:
    has_classes = check.target_kind == "classes"
    sizes = sample.sums(by=[sample.outcome]) if has_classes else sample.sums(of=[sample.actual])
    fewest = FEWEST_IN_A_CLASS if has_classes else FEWEST_WITH_AMOUNTS
    return round(float(sizes.size.min()), 6) >= fewest


def _paired(check: Check, champion: Sample, challenger: Sample, gap: float) -> Estimate:
    is_size = check.direction == "zero"
    if measure := check.measured:
        first, second = measure(champion), measure(challenger)
        return abs(second) - abs(first) if is_size else second - first
    columns = [*check.columns_read(champion), *check.columns_read(challenger)]
    drawn, share = resamples([champion, challenger], columns, _RESAMPLES)
    values = np.array([[value_of(check.measure(one).value) for one in pair] for pair in drawn])
    gaps = np.diff(np.abs(values) if is_size else values)
    return normal(gap, float(np.var(gaps, ddof=1)) * share, degrees=_RESAMPLES - 1)
