"""How low could Gini be, given the sample's size?"""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from skvalid.checks.discrimination.ranking import ranking_remarks
from skvalid.core import Check, Measurement, ModelCheck, Spec, Thresholds
from skvalid.core.parameters import counting, lying, role
from skvalid.core.spec import GINI_SCALE
from skvalid.data import Sample
from skvalid.data.limits import MAX_RESAMPLES
from skvalid.results import Axis, Layer, Plot, Rule
from skvalid.results.formatting import PERCENT, percent
from skvalid.stats.arrays import Floats, Ints
from skvalid.stats.bins.edges import even_edges
from skvalid.stats.intervals import ALPHA, Estimate, Interval, critical_value
from skvalid.stats.ranks.ranking import Ranking
from skvalid.stats.ranks.ranking_intervals import COMPARABLE_SIZE

# Counts drawn at once. Batches have their own seeds, so threads cannot change the result.
_BATCH_CELLS = 250_000


@dataclass(frozen=True, eq=False)
class GiniBootstrap:
    """Draws within each class. Only the counts between the other class's scores matter.

    Parameters
    ----------
    positives, negatives : ndarray
        Each class's share in each of its occupied cells, safest first.
    below, up_to : ndarray
        For each cell of positives, how many cells of negatives lie below it, and at or below it.
    sizes : tuple of int
        The rows to draw of the positives and of the negatives.
    """

    positives: Floats
    negatives: Floats
    below: Ints
    up_to: Ints
    sizes: tuple[int, int]

    @classmethod
    def of(cls, ranking: Ranking) -> "GiniBootstrap":
        """Merge what no resample can tell apart."""
        steps = ranking.weights
        cells = np.empty(2 * len(steps.tied) + 1)
        cells[::2], cells[1::2] = steps.between, steps.tied
        passed = np.cumsum(cells > 0, dtype=np.intp)
        below, up_to = passed[:-1:2], passed[1::2]
        starts = np.flatnonzero(np.diff(below + up_to, prepend=-1))
        sizes = (ranking.positive_size, ranking.negative_size)
        return cls(
            np.add.reduceat(steps.positives, starts) / steps.positive_total,
            cells[cells > 0] / steps.negative_total,
            below[starts],
            up_to[starts],
            (max(round(sizes[0] + 1e-6), 1), max(round(sizes[1] + 1e-6), 1)),
        )

    def batches(
        self, n_resamples: int, random_state: int
    ) -> list[tuple[int, np.random.SeedSequence]]:
        """Split the work into batches of bounded memory."""
        size = max(_BATCH_CELLS // len(self.negatives), 1)
        counts = [min(size, n_resamples - start) for start in range(0, n_resamples, size)]
        return list(
            zip(counts, np.random.SeedSequence(random_state).spawn(len(counts)), strict=True)
        )

    def draw(self, batch: tuple[int, np.random.SeedSequence]) -> Floats:
        """Give the Ginis of one batch of resamples."""
        count, generator = batch[0], np.random.default_rng(batch[1])
        # Single precision, so that a share's last digits cannot change the draws.
        shares = (
            part.astype(np.float32).astype(float) for part in (self.positives, self.negatives)
        )
        positives, negatives = (
            _multinomial(generator, size, part / part.sum(), count)
            for size, part in zip(self.sizes, shares, strict=True)
        )
        passed = np.zeros((count, len(self.negatives) + 1), dtype=np.int64)
        np.cumsum(negatives, axis=1, out=passed[:, 1:])
        twice_outranked = passed.take(self.below, axis=1) + passed.take(self.up_to, axis=1)
        pairs = np.einsum("ij,ij->i", twice_outranked, positives, dtype=float)
        return np.asarray(pairs / self.sizes[0] / self.sizes[1] - 1)


def _multinomial(generator: np.random.Generator, size: int, shares: Floats, count: int) -> Ints:
    """Draw exact multinomial counts, in two thirds of NumPy's time where the cells are many."""
    shortfall = 2 * size**0.5
    if shortfall > min(len(shares), size) / 4:
        return generator.multinomial(size, shares, count)
    # Independent Poisson counts are multinomial given their sum. They are aimed a little short,
    # and then topped up with single draws. The few that overshoot are drawn anew.
    counts = generator.poisson((size - shortfall) * shares, (count, len(shares)))
    lacking = size - counts.sum(axis=1)
    counts[lacking < 0] = generator.multinomial(size, shares, np.count_nonzero(lacking < 0))
    resamples = np.repeat(np.arange(count), lacking.clip(0))
    cells = np.searchsorted(np.cumsum(shares[:-1]), generator.random(len(resamples)), "right")
    np.add.at(counts.reshape(-1), resamples * len(shares) + cells, 1)
    return counts


def percentile_estimate(draws: Floats, percentile: float) -> Estimate:
    """Give a percentile of the draws, with their central interval.

    The interval is that of the resampled measure itself. So a low percentile is a conclusive
    alarm only if the measure is too low, and not if the sample is merely small.
    """
    value, low, middle, high = np.percentile(draws, [percentile, 2.5, 50, 97.5]).tolist()

    def limits(alpha: float) -> Interval:
        # The draws cannot resolve rarer tails than these, so the distances are scaled.
        stretch = critical_value(alpha) / critical_value(ALPHA)
        ends = middle + (low - middle) * stretch, middle + (high - middle) * stretch
        return max(min(ends[0], value), -1.0), min(max(ends[1], value), 1.0)

    return Estimate(value, limits)


def resampled_ginis(
    sample: Sample, ranking: Ranking, n_resamples: int, random_state: int
) -> Floats:
    """Bootstrap a ranking's Gini, in threads where the sample is large."""
    bootstrap = GiniBootstrap.of(ranking)
    batches = bootstrap.batches(n_resamples, random_state)
    return np.concatenate(
        sample.source.map(bootstrap.draw, batches, sample.roles.n_jobs, "Resampling")
    )


@dataclass(kw_only=True, eq=False, repr=False)
class UsesBootstrap(Check):
    """A check whose value is a percentile of Gini over bootstrap resamples, stratified by class.

    Its interval covers the central 95% of the resampled values, so an alarm is conclusive only if
    Gini itself is too low. A conclusive alarm also needs 20 rows of each class. With fewer than 50
    rows in a class, and for cross-fitted categories, the bootstrap underestimates the variance. The
    interval is then widened to include the confidence interval of Gini itself.

    Parameters
    ----------
    percentile : float, default 2.5
        The percentile to report, from 0 to 100.
    n_resamples : int, default 1000
        The number of bootstrap resamples, at most 100,000.
    random_state : int, default 0
        The seed of the resampling.
    """

    percentile: Annotated[float, lying(0, 100, "[]")] = 2.5
    n_resamples: Annotated[int, counting(2, MAX_RESAMPLES)] = 1_000
    random_state: int = 0
    n_jobs: int | None = role()


@dataclass(kw_only=True, eq=False, repr=False)
class BootstrapGini(ModelCheck, UsesBootstrap):
    """A low percentile of the model's Gini over bootstrap resamples.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.BootstrapGini(target="default", prediction="pd", n_resamples=200)
    >>> result = check.evaluate(loans)
    >>> print(result.light)
    green
    """

    spec = Spec(
        title="Bootstrap Gini",
        formula="The `percentile` of Gini over resamples drawn within each class",
        reading="A conservative estimate of Gini: the model's true Gini is very likely at least "
        "this high.",
        registry_ids=("r_2_3_Gini_bootstrap_model",),
        metric="bootstrap_gini_score",
        percent_details=("gini", "standard_error"),
        **GINI_SCALE,
    )
    thresholds: Thresholds = (0.45, 0.3)

    def measure(self, sample: Sample) -> Measurement:
        ranking = sample.ranking()
        draws = resampled_ginis(sample, ranking, self.n_resamples, self.random_state)
        estimate = percentile_estimate(draws, self.percentile)
        if not sample.auc().is_plain:
            estimate = estimate.enclosing(sample.auc().gini())
        edges = even_edges(draws.min(), draws.max(), 30)
        bars = Layer(
            "bars", "Resamples", (edges[:-1] + edges[1:]) / 2, np.histogram(draws, edges)[0]
        )
        mark = Rule("x", estimate.value, f"percentile {self.percentile:g}")
        return Measurement(
            value=replace(estimate, decisive=sample.auc().rarer_size >= COMPARABLE_SIZE),
            n_rows=ranking.rows,
            subject=f"Percentile {self.percentile:g} of the resampled Gini",
            remarks=[
                f"on the whole sample Gini is {percent(ranking.gini)}",
                *ranking_remarks(sample),
            ],
            details={"gini": ranking.gini, "standard_error": draws.std(ddof=1)},
            chart=Plot(Axis("Gini", PERCENT), Axis("Resamples"), (bars,), (mark,)),
        )
