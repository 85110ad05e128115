"""How low could Gini be, given the sample's size?"""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from skvalid.checks.discrimination.ranking import ranking_remarks
from skvalid.core import (
    Check,
    Measurement,
    ModelCheck,
    Spec,
    Thresholds,
)
from skvalid.core.parameters import counting, lying, role
from skvalid.core.spec import GINI_SCALE
from skvalid.data import Sample
from skvalid.data.limits import MAX_RESAMPLES
from skvalid.results import Axis, Layer, Plot, Rule
from skvalid.results.formatting import PERCENT, percent
from skvalid.stats.arrays import Floats
from skvalid.stats.bins.densities import even_edges
from skvalid.stats.ranks.ranking import Ranking
from skvalid.stats.ranks.ranking_intervals import COMPARABLE_SIZE
from skvalid.stats.ranks.resampling import GiniBootstrap, percentile_estimate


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
