"""Tests of predicted against observed default rates, on pools of rows such as grades."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from skvalid.caching import cached_property
from skvalid.exceptions import Undefined
from skvalid.stats.arrays import Floats, Ints, Mask, ratio
from skvalid.stats.intervals import Estimate, Significance, proportion
from skvalid.stats.rates.design_effects import around_shares, pool_effects, residual_of
from skvalid.stats.significance import MONTE_CARLO_DRAWS, WORTH_SIMULATING, monte_carlo_p
from skvalid.stats.summaries.groups import GroupSums
from skvalid.storable import storable

# With this many expected defaults and survivors in every pool, the χ² tail is accurate.
_AMPLE_EXPECTED = 100
# A period is thin if it has under this share of a typical period's rows, and also expects fewer
# than this many defaults.
_THIN_SHARE, _THIN_EXPECTED = 0.1, 5


@storable("pools")
@dataclass(frozen=True, eq=False)
class Pools:
    """Outcomes and predictions summed over pools.

    Parameters
    ----------
    labels : list
        The pools' names.
    n, defaults, pd : ndarray
        The weight of all rows and of the defaults, and the mean predicted probability.
    default_weight, survivor_weight : ndarray
        Σv / Σw within each class: how much weight one independent observation carries. Keeping
        the classes apart matters when only one of them was undersampled. Both include the design
        effect of rows that belong together.
    noisy_pd : ndarray
        Σv·p² / Σv·p: the PD of the rows that the noise comes from. Where PDs differ within a pool
        it exceeds their mean, which gives the survivors' weights a larger part in the variance.
    rows : int
        The rows in all pools.
    shown : ndarray, optional
        Which pools hold enough clients for their PD to be shown. By default all do.
    excess_size : ndarray, optional
        The unweighted rows that would measure defaults over expected as precisely.
    """

    labels: list[Hashable]
    n: Floats
    defaults: Floats
    pd: Floats
    default_weight: Floats
    survivor_weight: Floats
    noisy_pd: Floats
    rows: int
    shown: Mask | None = None
    excess_size: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(cls, sums: GroupSums, effect: float | None = None) -> "Pools":
        """Read sums whose first term is the outcome and whose second, if any, is the PD.

        ``effect`` is one design effect for all pools, in place of their own.
        """
        if not len(sums):
            raise Undefined("no row has all the values that it needs")
        defaults = np.minimum(sums.totals[0], sums.weight)
        survivors = sums.weight - defaults
        effects = pool_effects(sums) if effect is None else effect

        def weight_per_observation(squares: Floats, weight: Floats) -> Floats:
            # A pool that lacks a class borrows from the other pools, else from the other class.
            seen = weight > 1e-9 * sums.weight
            fallback = (
                squares[seen].sum() / weight[seen].sum()
                if seen.any()
                else sums.squares / sums.weight
            )
            return np.where(seen, ratio(squares, weight), fallback)

        pd = noisy_pd = excess_size = np.full(len(sums), np.nan)
        unit = weight_per_observation(sums.cross[0], defaults)
        if len(sums.totals) > 1:
            pd = sums.means[1].clip(0, 1)
            noisy_pd = np.nan_to_num(ratio(sums.products[1, 1], sums.cross[1])).clip(0, 1)
            with np.errstate(invalid="ignore", over="ignore"):
                spread = sums.row_spread(residual_of(sums))[0]
            excess_size = binomial_size(defaults, sums.weight, spread, unit) / effects
        return cls(
            [level[0] if level else None for level in sums.levels],
            sums.weight,
            defaults,
            pd,
            unit * effects,
            weight_per_observation(sums.squares - sums.cross[0], survivors) * effects,
            noisy_pd,
            sums.n_rows,
            sums.shown,
            excess_size,
        )

    @classmethod
    def from_counts(cls, n: Floats, defaults: Floats, pd: Floats) -> "Pools":
        """Take a grade table of plain counts."""
        ones = np.ones(len(n))
        return cls(list(range(len(n))), n, defaults, pd, ones, ones, pd, int(n.sum()))

    def named(self, labels: list[Hashable]) -> "Pools":
        """Give the pools other names."""
        return replace(self, labels=labels)

    def public(self, figures: Floats) -> Floats:
        """Blank the small pools in a figure from which their PD follows."""
        return figures if self.shown is None else np.where(self.shown, figures, np.nan)

    @property
    def rate(self) -> Floats:
        """The observed default rates."""
        return self.defaults / self.n

    def size_at(self, rate: Floats) -> Floats:
        """Count the unweighted rows that would measure a true ``rate`` as precisely."""
        return _snap(self.n / ((1 - rate) * self.default_weight + rate * self.survivor_weight))

    @cached_property
    def size(self) -> Floats:
        """The effective rows if the PDs are right."""
        return self.size_at(self.noisy_pd)

    @property
    def events(self) -> Floats:
        """The defaults among those effective rows."""
        return _snap(self.rate * self.size)

    def rate_estimates(self) -> list[Estimate]:
        """Give each default rate with Wilson's interval."""
        return list(map(proportion, self.rate, self.size_at(self.rate)))

    def upper_tail(self) -> Floats:
        """Give the binomial P(X ≥ defaults)."""
        return binomial_upper_tail(self.events, self.size, self.pd)

    def lower_tail(self) -> Floats:
        """Give the binomial P(X ≤ defaults)."""
        return binomial_upper_tail(self.size - self.events, self.size, 1 - self.pd)

    @property
    def whole_size(self) -> Ints:
        """The effective rows as whole numbers, to draw from or count up to."""
        return np.maximum((self.size + 1e-6).round(), 1).astype(np.int64)

    @property
    def expected(self) -> Floats:
        """The expected count of the rarer outcome."""
        return self.size * np.minimum(self.pd, 1 - self.pd)

    def simulated_z(self, random_state: int, correlation: float = 0.0) -> Floats:
        """Draw z-scores as they would fall if the PDs were right, a row for each pool."""
        size, pd = self.whole_size[:, np.newaxis], self.pd[:, np.newaxis]
        generator, chance = np.random.default_rng(random_state), pd
        if correlation:
            chance = conditional_pd(pd, generator.normal(size=MONTE_CARLO_DRAWS), correlation)
        draws = generator.binomial(size, chance, (len(pd), MONTE_CARLO_DRAWS))
        return np.nan_to_num(ratio(draws - size * pd, np.sqrt(size * pd * (1 - pd))))

    def z_scores(self) -> Floats:
        """Give each pool's excess of defaults in standard deviations."""
        z = ratio(self.rate - self.pd, np.sqrt(self.pd * (1 - self.pd) / self.size))
        return np.where(self.rate == self.pd, 0.0, z)


def _snap(counts: Floats) -> Floats:
    """Restore whole counts that rounding has moved."""
    whole = counts.round()
    return np.where(np.abs(counts - whole) <= 1e-12 * np.abs(whole), whole, counts)


def binomial_size(
    events: ArrayLike, total: ArrayLike, variance: ArrayLike, unit: ArrayLike
) -> Floats:
    """Give the rows of a binomial share that is as precise as ``events`` / ``total``.

    ``variance`` is that of ``events`` around what the PDs predict, so PDs that tell rows apart
    leave less noise. ``unit`` is the weight of one default. The few defaults that were seen may
    all count only in part, so one more is imagined that counts in full.
    """
    events, total, variance = (
        ratio(events, unit),
        ratio(total, unit),
        ratio(ratio(variance, unit), unit),
    )
    others = np.maximum(total - events, 0.0)
    cautious = (events + 1) * (others + 1) / (variance + 1)
    varies = (np.minimum(events, others) > 1e-12 * total) & (variance > 1e-12)
    return _snap(np.fmin(cautious, np.where(varies, ratio(events * others, variance), total)))


def conditional_pd(pd: Floats, factor: Floats | float, correlation: float) -> Floats:
    """Give the chance of default in the one-factor model, where a high factor is a bad year."""
    shifted = special.ndtri(pd) + np.sqrt(correlation) * factor
    return np.asarray(special.ndtr(shifted / np.sqrt(1 - correlation)))


def binomial_upper_tail(events: Floats, size: Floats, pd: Floats) -> Floats:
    """Give P(X ≥ events), continued smoothly to the fractional counts that weights bring."""
    tail = special.betainc(np.where(events > 0, events, 1), np.maximum(size - events, 0) + 1, pd)
    return np.where(events > 0, tail, 1.0)


@dataclass(frozen=True)
class HosmerLemeshowTest:
    """The Hosmer-Lemeshow statistic and its χ² p-value."""

    statistic: float
    degrees: int
    p_value: float
    # The statistic that would have this p-value if the pools shared no clients.
    equivalent: float

    @classmethod
    def of(
        cls, pools: Pools, *, in_sample: bool = False, overlap: Floats | None = None
    ) -> "HosmerLemeshowTest":
        """Sum the pools' squared z-scores, whose correlation matrix is ``overlap``."""
        degrees = len(pools.labels) - 2 * in_sample
        if degrees < 1:
            raise Undefined("an in-sample test needs at least three groups")
        with np.errstate(over="ignore"):
            statistic = float((pools.z_scores() ** 2).sum())
        # Satterthwaite's correction: correlated z-scores spread as fewer, larger ones do.
        spread = 1.0 if overlap is None else float((overlap**2).sum()) / len(overlap)
        p_value = float(special.chdtrc(degrees / spread, statistic / spread))
        equivalent = statistic if spread == 1 else min(special.chdtri(degrees, p_value), statistic)
        return cls(statistic, degrees, p_value, float(equivalent))

    def significance(
        self, pools: Pools, random_state: int, correlation: float = 0.0
    ) -> Significance:
        """Add a Monte Carlo p-value where pools are sparse or defaults move together."""
        ample = pools.expected.min() >= _AMPLE_EXPECTED and not correlation
        if self.p_value > WORTH_SIMULATING or ample:
            return Significance(self.p_value)
        simulated = (pools.simulated_z(random_state, correlation) ** 2).sum(axis=0)
        return Significance(self.p_value, monte_carlo_p(simulated, self.equivalent))


def jeffreys_posterior(pools: Pools) -> Floats:
    """Give the probability that the true rate is at most the PD, under Jeffreys' prior."""
    survivors = np.maximum(pools.size - pools.events, 0)
    return np.asarray(special.betainc(pools.events + 0.5, survivors + 0.5, pools.pd))


def jeffreys_p_values(pools: Pools) -> Floats:
    """Give the Jeffreys p-values, or 1 where only the prior says that a PD is too low.

    The prior adds half a default. In a pool that has none and expects almost none, that half alone
    would reject the PD, so the exact binomial p-value takes its place.
    """
    posterior = jeffreys_posterior(pools)
    return np.where((pools.defaults == 0) & (posterior < 0.5), 1.0, posterior)


def thin_periods(pools: Pools) -> Mask:
    """Flag the periods whose default rate is noise beside the others', such as a stray date's."""
    if not len(pools.n):
        return np.zeros(0, dtype=bool)
    # The period of the median row, which any number of stray dates leaves as it is.
    sizes = np.sort(pools.size)
    typical = sizes[np.searchsorted(np.cumsum(sizes), sizes.sum() / 2)]
    expected = pools.size * np.average(pools.pd, weights=pools.n)
    return np.asarray((pools.size < _THIN_SHARE * typical) & (expected < _THIN_EXPECTED))


def normal_test(
    pools: Pools, *, student: bool, overlap: Floats | None = None
) -> tuple[float, float]:
    """Test that the periods' default rates exceed their PDs on average. Give z and p.

    The formula weighs all periods alike, so thin ones are left out. ``overlap`` is the correlation
    matrix of periods that share clients.
    """
    thin = thin_periods(pools)
    errors = (pools.rate - pools.pd)[~thin]
    if len(errors) < 2:
        others = ", and all but one have too few rows" if thin.any() else ""
        raise Undefined(f"it needs two periods or more{others}")
    z = float(ratio(errors.sum(), np.sqrt(len(errors)) * errors.std(ddof=1).round(15)))
    if np.isnan(z):
        raise Undefined("every period's default rate equals its PD exactly")
    degrees = float(len(errors) - 1)
    if overlap is not None:
        # Periods that move together vary less among themselves, and their mean varies more.
        kept = overlap[np.ix_(~thin, ~thin)]
        centred = around_shares(kept, np.full(len(kept), 1 / len(kept)))
        if centred.trace() < 1e-9:
            raise Undefined("the periods all hold the same defaults")
        z /= max(kept.sum() / len(kept) * degrees / centred.trace(), 1.0) ** 0.5
        degrees = float(round(centred.trace() ** 2 / (centred**2).sum(), 9))
    return z, float(special.stdtr(degrees, -z) if student else special.ndtr(-z))
