"""Find the one value or the one client that decides a whole report."""

import contextlib
from collections.abc import Iterator

from skvalid.core.counting import Terms
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.estimators import needs_fitting
from skvalid.data.outcome_rows import with_known_outcomes
from skvalid.data.predictions import holds_counts
from skvalid.exceptions import InputError
from skvalid.results import Ground, Light, Report
from skvalid.results.formatting import format_value, percent
from skvalid.stats.disclosure import MIN_CLIENTS, roughly

# An outlier lies this many times the width of the other values beyond them. Heavy tails seldom do.
_FAR = 50
_FEWEST_ROWS = 50
# A client is too large if it holds this share of the rows, and this many times the usual number.
_LARGE_SHARE, _TIMES_USUAL = 0.1, 50


def data_warnings(sample: Sample, preset: str | None) -> list[tuple[str, Ground]]:
    """Give each warning with the answer that it belongs to."""
    found: list[tuple[str, Ground]] = []
    # The checks themselves report a column that cannot be read.
    with contextlib.suppress(InputError):
        found += _large_client(sample)
        if preset in ("regressor", "lgd_model"):
            known = with_known_outcomes(sample)
            found += _outlier(known, known.actual)
            found += [] if needs_fitting(known.roles.estimator) else _outlier(known, known.forecast)
    return found


def _large_client(sample: Sample) -> Iterator[tuple[str, Ground]]:
    if sample.client is None:
        return
    parts = sample.summary(ask.ByClient(ask.Sums((), ()), sample.client))
    share = float(parts.weight.max(initial=0) / max(parts.weight.sum(), 1))
    if share >= max(_LARGE_SHARE, _TIMES_USUAL / max(len(parts.weight), 1)):
        reason = (
            f"one client holds {percent(share, 2)} of the rows, which widens every "
            f"interval, so if that value of {sample.client} stands for an unknown client, set it "
            "to missing"
        )
        yield "data", Ground(None, Light.YELLOW, Light.YELLOW, reason)


def _outlier(sample: Sample, number: ask.Number) -> Iterator[tuple[str, Ground]]:
    column = number.column
    sums, ends = sample.sums(terms.first, of=[number]), sample.summary(ask.Extent(column))
    if sums.n_rows < _FEWEST_ROWS:
        return
    mean, variance = float(sums.means[0, 0]), float(sums.products[0, 0, 0] / sums.squares[0])
    # Most targets have no value that carries much of their spread, which saves sorting them.
    if max(abs(end - mean) for end in ends) ** 2 < (variance - mean**2) * sums.n_rows / 20:
        return
    values = sample.distribution(column)
    low, high = values.quantiles(
        [MIN_CLIENTS / values.rows, 1 - MIN_CLIENTS / values.rows]
    ).tolist()
    gap, value = max(
        (low - values.values[0], values.values[0]), (values.values[-1] - high, values.values[-1])
    )
    if gap > _FAR * (high - low) > 0:
        usual = " and ".join(map(format_value, sample.inner_range(values)))
        reason = (
            f"the column {column} has an outlier, {roughly(float(value))}, where nearly all "
            f"values lie between {usual}"
        )
        yield "data", Ground(None, Light.YELLOW, Light.YELLOW, reason)
        undecided = Ground.unjudged(None, f"an outlier in {column} decides these figures")
        yield from ((question, undecided) for question in ("calibration", "accuracy"))


def hints_on(report: Report, terms: Terms, sample: Sample) -> Iterator[str]:
    """Tell the programmer which role would settle a doubt."""
    change = report.get("performance_change")
    if terms.training == "suspected" and change and change.alarm and change.alarm.is_alarm:
        yield (
            "The model does worse than on the reference, which looks like its training rows. Pass "
            "reference_is_training=True if it is, or False if those rows were held out."
        )
    if sample.roles.exposure is not None and holds_counts(sample):
        yield (
            "exposure= is an amount at risk, and the target holds counts. For the time that each "
            "row was observed, pass the count per unit of time as the target and the time as "
            "weight=."
        )
