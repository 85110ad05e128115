"""Does the default rate still move one way over a feature's levels?"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from skvalid.core import ColumnCheck, Measurement, Spec, UsesTarget
from skvalid.core.charts import DEFAULT_RATE, SHARE_OF_ROWS, category_axis
from skvalid.data import Sample, terms
from skvalid.data.grades import declared_scale, numeric_scale
from skvalid.data.roles import describe
from skvalid.exceptions import Undefined
from skvalid.results import Layer, Plot
from skvalid.results.formatting import list_some
from skvalid.stats.intervals import Estimate, Interval, difference
from skvalid.stats.rates.calibration import Pools
from skvalid.storable import storable


@storable("trend")
@dataclass(frozen=True, eq=False)
class _Trend:
    pools: Pools
    order: tuple[Hashable, ...]
    rising: bool
    by_rate: bool


@dataclass(kw_only=True, eq=False, repr=False)
class Monotonicity(UsesTarget, ColumnCheck):
    """The number of steps between ordered levels at which the default rate breaks its trend.

    A step counts if the default rate stays the same, or moves against the trend of the reference.
    The lower end of the interval counts the steps that are significantly against the trend. The
    upper end counts all steps that do not significantly follow it.

    Parameters
    ----------
    column : hashable
        A column of at most 200 levels. Bin a continuous one first.
    order : sequence, optional
        The levels in order. By default it is the order of an ordered categorical column, or else
        numeric order, or else the order of the default rates in the reference.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> reference = datasets.make_credit_portfolio(5_000)
    >>> current = datasets.make_credit_portfolio(5_000, random_state=1)
    >>> check = checks.Monotonicity(target="default", column="grade", order=list("ABCDEFG"))
    >>> result = check.fit(reference).evaluate(current)
    >>> round(result.value)
    0
    """

    spec = Spec(
        title="Monotonicity",
        formula="The number of steps in the default rate that are flat or against the reference",
        reading="Both lines should rise at every level, or both should fall at every level.",
        registry_ids=("r_3_1_Monotony_field",),
        direction="lower",
        range=(0, np.inf),
        needs=("target",),
        columns=("column",),
        reference="required",
    )
    order: Sequence[Hashable] | None = None

    def learn(self, sample: Sample) -> _Trend:
        pools = self._pools(sample)
        if len(pools.labels) < 2:
            raise Undefined("the column has one level")
        known = self._order(sample, pools.labels)
        by_rate = tuple(pools.labels[i] for i in np.argsort(pools.rate.round(12), kind="stable"))
        order = known or by_rate
        places = np.array([order.index(label) for label in pools.labels])
        slope = (places - np.average(places, weights=pools.n)) @ pools.defaults / pools.n.sum()
        if abs(slope) < 1e-12:
            raise Undefined("the default rate has no trend")
        return _Trend(pools, order, bool(slope > 0), known is None)

    def measure(self, sample: Sample) -> Measurement:
        trend, pools = self.learned, self._pools(sample)
        textual = isinstance(trend.order[0], str)
        sample.require_kind(self.column_in(sample), "category" if textual else "number")
        every = list(dict.fromkeys([*trend.order, *pools.labels]))
        # Only numeric order can place a level that the reference did not know.
        before, now = numeric_scale(trend.order), numeric_scale(every)
        order = now.labels if now and before and before.labels == trend.order else trend.order
        rates = dict(zip(pools.labels, pools.rate_estimates(), strict=True))
        steps = {
            later: difference(
                *(rates[end] for end in (later, earlier)[:: 1 if trend.rising else -1])
            )
            for earlier, later in pairwise(level for level in order if level in rates)
        }
        if not steps:
            raise Undefined("fewer than two of the reference's levels occur")
        wrong = [level for level, step in steps.items() if step.value < 1e-12]

        def limits(alpha: float) -> Interval:
            low, high = np.transpose([step.bounds(alpha / len(steps)) for step in steps.values()])
            return float((high <= 0).sum()), float((low <= 0).sum())

        levels = [*order, *(level for level in every if level not in order)]
        table, layers = {"level": levels}, []
        for name, side in (("reference", trend.pools), ("current", pools)):
            share = dict(zip(side.labels, side.n / side.n.sum(), strict=True))
            rate = dict(zip(side.labels, side.rate, strict=True))
            table[f"{name}_share"] = shares = [share.get(level, 0.0) for level in levels]
            table[f"{name}_rate"] = line = [rate.get(level, np.nan) for level in levels]
            layers += [
                Layer("bars", f"{name.capitalize()} share", levels, shares, secondary=True),
                Layer("connected", f"{name.capitalize()} default rate", levels, line),
            ]
        return Measurement(
            value=Estimate(len(wrong), limits),
            n_rows=pools.rows,
            dropped_because=f"for lack of a value, or for a level of {sample.too_few}",
            subject=f"The number of steps of {self.column_in(sample)} that break the reference's "
            f"{'rising' if trend.rising else 'falling'} default rate",
            remarks=[
                (f"the trend breaks at {list_some(wrong)}" if wrong else ""),
                (
                    "the levels are ordered by the reference's default rates"
                    if trend.by_rate
                    else ""
                ),
                ("new levels are not counted" if len(levels) > len(order) else ""),
            ],
            table={**table, "breaks_trend": [level in wrong for level in levels]},
            percent=list(table)[1:],
            chart=Plot(
                category_axis(str(self.column_in(sample))),
                DEFAULT_RATE,
                tuple(layers),
                y2=SHARE_OF_ROWS,
            ),
        )

    def _pools(self, sample: Sample) -> Pools:
        key = sample.level(self.column_in(sample), "column")
        sums, named = (
            sample.sums(terms.first, of=[sample.outcome], by=[key]),
            sample.nameable(key.column),
        )
        return Pools.of(sums.take([i for i, level in enumerate(sums.labels) if level in named]))

    def _order(self, sample: Sample, found: list[Hashable]) -> tuple[Hashable, ...] | None:
        column = self.column_in(sample)
        declared = sample.source.declared_order(column) if self.order is None else list(self.order)
        if declared is not None:
            return declared_scale(declared, found, describe(column)).labels
        scale = numeric_scale(found)
        return scale.labels if scale else None
