"""Do the loans with the highest estimates have the largest losses?"""

import contextlib
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from skvalid.checks.by_exposure import UsesExposure, gaps_clause
from skvalid.core import Measurement, RegressionCheck, Spec, Thresholds
from skvalid.core.charts import DIAGONAL
from skvalid.core.spec import GINI_SCALE, OF_AMOUNTS, in_presets
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.predictions import holds_counts
from skvalid.exceptions import Undefined
from skvalid.measures.exposure import amount_sums, rows_without_exposure, usual_exposure
from skvalid.results import Axis, Layer, Plot
from skvalid.results.formatting import PERCENT, percent
from skvalid.stats.arrays import Floats, Ints, middle_ranks
from skvalid.stats.intervals import Estimate, normal
from skvalid.stats.summaries.groups import GroupSums

# A column with more distinct values is cut into bins, which bounds the size of the summary.
MOST_STEPS = 20_000
_FINE_BINS = 1_000
# The variance needs the estimate and the outcome together, and a coarse table of them is enough.
_COARSE_BINS = 30
# Fewer loans, in effect, can be in the right or the wrong order by luck alone.
_FEWEST_LOANS = 10


@dataclass(frozen=True, eq=False)
class CaptureCurve:
    """The exposure and the loss at each step of an order, lowest step first.

    Parameters
    ----------
    held, lost : ndarray
        Each step's share of the exposure and of the loss.
    steps : ndarray
        The step of each group that the curve was made from.
    """

    held: Floats
    lost: Floats
    steps: Ints

    @classmethod
    def of(cls, values: Sequence[Hashable], exposure: Floats, loss: Floats) -> "CaptureCurve":
        """Order groups by a number, pooling those that are tied."""
        if loss.sum() <= 0:
            raise Undefined("there was no loss")
        steps = np.unique(np.array(values, dtype=float), return_inverse=True)[1]
        held, lost = (np.bincount(steps, part) / part.sum() for part in (exposure, loss))
        return cls(held, lost, steps)

    @property
    def points(self) -> tuple[Floats, Floats]:
        """The cumulative shares, highest step first."""
        held, lost = (np.append(0, np.cumsum(part[::-1])) for part in (self.held, self.lost))
        return held, lost

    @property
    def area(self) -> float:
        """The area between the curve and the diagonal."""
        return float(self.lost @ middle_ranks(self.held)) - 0.5

    @property
    def slopes(self) -> Floats:
        """The area's derivatives by each group's share of the exposure, and of the loss."""
        both = np.array([1 - middle_ranks(self.lost), middle_ranks(self.held)]) - (self.area + 0.5)
        return np.asarray(both[:, self.steps])


def capture_ratio(model: CaptureCurve, ideal: CaptureCurve) -> float:
    """Divide the model's area by that of the order of the realised values."""
    if ideal.area < 1e-12:
        raise Undefined("the realised values are all the same")
    return min(max(model.area / ideal.area, -1.0), 1.0)


def capture_variance(cells: GroupSums) -> float:
    """Give the ratio's sandwich variance, from exposure and loss by estimated and realised bin."""
    if cells.totals[1].sum() <= 0:
        return math.nan
    model, ideal = (
        CaptureCurve.of(bins, *cells.totals) for bins in zip(*cells.levels, strict=True)
    )
    if ideal.area < 1e-12:
        return math.nan
    slopes = (model.slopes - model.area / ideal.area * ideal.slopes) / ideal.area
    slopes /= cells.totals.sum(axis=1, keepdims=True)
    # Scaling all sums changes nothing, so the influences sum to zero and need no centring.
    by_row = max(float(np.einsum("ig,jg,ijg->", slopes, slopes, cells.products)), 0.0)
    if (parts := cells.by_client) is None:
        return by_row
    influence = np.einsum("te,te->e", parts.per_entry(slopes), parts.totals)
    return max(float((parts.per_client(influence) ** 2).sum()), by_row)


def _orders(sample: Sample) -> list[ask.Key]:
    """Make keys of the estimate and of the realised value."""
    return [
        ask.Level(column)
        if sample.summary(ask.Frequent(column)).n_levels <= MOST_STEPS
        else ask.Binned(column, sample.bins(column, _FINE_BINS))
        for column in (sample.forecast.column, sample.actual.column)
    ]


def capture_curves(sample: Sample) -> list[CaptureCurve]:
    """Give the model's curve and the ideal one."""
    values = sample.actual, sample.forecast
    both = (amount_sums(sample, terms.first, of=values, by=[key]) for key in _orders(sample))
    return [CaptureCurve.of(sums.labels, *sums.totals) for sums in both]


def _ratio_by_count(sample: Sample) -> float:
    values = sample.actual, sample.forecast
    both = (sample.sums(terms.first, of=values, by=[key]) for key in _orders(sample))
    return capture_ratio(*(CaptureCurve.of(s.labels, s.weight, s.totals[0]) for s in both))


def _with_interval(sample: Sample, value: float) -> Estimate:
    """Take the sandwich variance, or the variance implied by all rows if that is larger."""
    values = sample.actual, sample.forecast
    keys = [ask.Binned(n.column, sample.bins(n.column, _COARSE_BINS)) for n in values[::-1]]
    cells, capped = (
        amount_sums(sample, terms.first, of=values, by=keys, cap=cap)
        for cap in (math.inf, usual_exposure(sample, values))
    )
    amounts, say = (sums.weighted_by_first().pooled() for sums in (cells, capped))
    size = float(amounts.size[0])
    if size <= 1 + 1e-9:
        return Estimate(value)
    typical = capture_variance(capped) * float(say.row_size[0] / amounts.row_size[0])
    variance = max(capture_variance(cells), typical) * size / (size - 1)
    estimate = normal(value, variance, within=(-1, 1), degrees=size - 1)
    return Estimate(value, estimate.limits, decisive=size >= _FEWEST_LOANS - 1e-6)


@in_presets(*OF_AMOUNTS)
@dataclass(kw_only=True, eq=False, repr=False)
class LossCapture(RegressionCheck, UsesExposure):
    """The loss capture ratio: how well the LGD estimates rank the losses, measured in amounts.

    The curve shows the cumulative share of the loss against the cumulative share of the exposure.
    It starts with the highest estimate, and loans with equal estimates form one group. The ratio is
    the area between this curve and the diagonal, divided by the same area for loans that are
    ordered by their realised LGD. ``details["by_count"]`` is the ratio if all exposures were equal.

    References
    ----------
    R package scorecraft, documentation of ``scr_lgd_validate``.
    https://rdrr.io/cran/scorecraft/man/scr_lgd_validate.html

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_loss_portfolio(2_000)
    >>> check = checks.LossCapture(target="lgd", prediction="estimate", exposure="ead")
    >>> result = check.evaluate(loans)
    >>> print(result.light, round(result.value, 2))
    green 0.71
    """

    spec = Spec(
        title="Loss capture ratio",
        formula="Area of the loss capture curve above the diagonal, over that of the ideal order",
        reading="At 0%, the estimates rank the losses no better than a random order. At 100%, they "
        "rank the losses perfectly.",
        needs=("target", "prediction", "exposure"),
        response="predict",
        percent_details=("by_count",),
        **GINI_SCALE,
    )
    thresholds: Thresholds = (0.1, 0.0)

    def measure(self, sample: Sample) -> Measurement:
        values, (model, ideal) = (sample.actual, sample.forecast), capture_curves(sample)
        estimate = _with_interval(sample, capture_ratio(model, ideal))
        gaps, remarks, details = rows_without_exposure(sample, values), [], {}
        with contextlib.suppress(Undefined):
            details["by_count"] = _ratio_by_count(sample)
            remarks.append(f"by count it is {percent(details['by_count'])}")
        if any(isinstance(key, ask.Binned) for key in _orders(sample)):
            remarks.append(f"it is approximate, since values are pooled in {_FINE_BINS:,} bins")
        # Each step of the curves themselves is one loan's exposure and loss.
        grid = np.linspace(0, 1, 51)
        found, best = (np.interp(grid, *one.points).round(3) for one in (model, ideal))
        return Measurement(
            value=estimate,
            n_rows=amount_sums(sample, terms.first, terms.second, of=values).n_rows,
            subject="The loss capture ratio",
            remarks=[*remarks, gaps_clause(gaps)],
            details={**details, **gaps},
            chart=Plot(
                Axis("Share of the exposure, highest estimate first", PERCENT),
                Axis("Share of the loss captured", PERCENT),
                (
                    Layer("line", "Model", grid, found),
                    Layer("guide", "Perfect model", grid, best),
                    DIAGONAL,
                ),
            ),
        )

    def is_relevant(self, sample: Sample) -> bool:
        """Tell whether the target is a loss, and not a number of events."""
        return not holds_counts(sample)
