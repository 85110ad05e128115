"""The loans of a sample as seen at one horizon, from summaries that any engine can give."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from skvalid.caching import cached_property
from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.data.lifetimes import horizons_of
from skvalid.stats.arrays import Floats, Ints, Mask
from skvalid.stats.bins.binning import NumericBins
from skvalid.stats.intervals import Estimate
from skvalid.stats.rates.binomial import exact_rate, excess_of
from skvalid.stats.rates.calibration import binomial_size
from skvalid.stats.summaries.censoring import DEFAULT, Censoring, overlaps
from skvalid.stats.summaries.clusters import Scatter
from skvalid.stats.summaries.distribution import Distribution
from skvalid.stats.summaries.groups import GroupSums

# With fewer loans, the last of a book could end by chance and pass for a book that has run off.
FEWEST_FOLLOWED = 20
# Censoring is estimated within these quantile bands of the PD. The top is cut finer, since the PDs
# lie furthest apart there.
BAND_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)
# Up to this many distinct durations before a horizon each have a step. More share even steps.
_EXACT_STEPS, _EVEN_STEPS = 128, 48
# A duration this close to a horizon is on it, as 3 × 0.1 years is on 0.3.
_ROUNDING = 1e-6
_NEXT_TO_NONE = 1e-6

UNKNOWN = Estimate(math.nan)


def _pd_since(xp: Any, duration: Any, pd: Any, *earlier: Any) -> Any:
    return pd - earlier[0] if earlier else pd


def _duration(xp: Any, duration: Any, *pds: Any) -> Any:
    return duration


def _scale(defaults: float, expected: float) -> float:
    """Give the factor that makes the PDs right on average, or zero if there is none."""
    return defaults / expected if defaults < 1e50 * expected else 0.0


@dataclass(frozen=True, eq=False)
class Entries:
    """The entries of a tally in flat arrays, each with the number of its group."""

    levels: list[tuple[Hashable, ...]]
    group: Ints
    values: Floats
    weight: Floats
    squares: Floats

    @classmethod
    def of(cls, parts: dict[tuple[Hashable, ...], Distribution]) -> "Entries":
        """Join the groups' distributions."""
        columns = [np.empty((3, 0))]
        for part in parts.values():
            weight = part.masses
            squares = weight if part.squares is None else part.squares
            columns.append(np.array([part.values, weight, squares]))
        group = np.repeat(np.arange(len(parts)), [len(part.values) for part in parts.values()])
        return cls(list(parts), group, *np.hstack(columns))


def level_numbers(levels: list[tuple[Hashable, ...]], key: int) -> Ints:
    """Read the groups' levels on a key of bins or event codes."""
    return np.array([level[key] for level in levels], dtype=np.intp)


@dataclass(frozen=True, eq=False)
class Timeline:
    """The steps of time up to a horizon, and what the exact durations say of all loans.

    Parameters
    ----------
    bins : NumericBins
        The steps before the horizon, one for the horizon itself, and one for all later times.
    widths : ndarray
        Of the steps before the horizon. It is zero for a step of a single time.
    at_risk : float
        The weight of the loans that were observed up to the horizon.
    followed : float
        The share of the loans whose window reaches it.
    observed : float
        The Aalen-Johansen estimate of the cumulative default rate.
    """

    bins: NumericBins
    widths: Floats
    at_risk: float
    followed: float
    observed: float

    @classmethod
    def of(cls, durations: Entries, horizon: float, since: float) -> "Timeline":
        """Read durations that are grouped by event first. ``since`` becomes the end of a step."""
        low, high = horizon * (1 - _ROUNDING), horizon * (1 + _ROUNDING)
        values, weight = durations.values, durations.weight
        times = np.unique(values[values < low])
        event = level_numbers(durations.levels, 0)[durations.group]
        exact = Censoring.pooled(
            np.searchsorted(times, values), event, weight, np.zeros(len(times))
        )
        counted = exact.chances * weight
        total, defaults = counted.sum(), counted[(event == DEFAULT) & (values <= high)].sum()
        if len(times) <= _EXACT_STEPS:
            cuts, widths = (times[1:] + times[:-1]) / 2, np.zeros(max(len(times), 1))
        else:
            even = np.linspace(0, times[-1], _EVEN_STEPS + 1)[1:-1]
            start = [since * (1 + _ROUNDING)] if 0 < since < times[-1] else []
            cuts = np.union1d(even, start)
            widths = np.diff([0, *cuts, times[-1]])
        edges = (*((cut, True) for cut in cuts.tolist()), (low, False), (high, True))
        return cls(
            NumericBins(edges),
            widths,
            float(weight[values >= low].sum()),
            float(total / weight.sum()),
            float(defaults / total) if total else math.nan,
        )


@dataclass(frozen=True)
class Comparison:
    """The defaults among the loans that were followed to a horizon, and those that were expected.

    ``n``, ``defaults`` and ``expected`` are sums of weights, and ``rows`` is ``n`` in effective
    rows. ``rate`` is the default rate with its interval.
    """

    n: float = 0.0
    rows: float = 0.0
    defaults: float = math.nan
    expected: float = math.nan
    rate: Estimate = UNKNOWN

    @property
    def pd(self) -> float:
        """The mean PD."""
        return self.expected / self.n if self.n else math.nan

    @property
    def excess(self) -> Estimate:
        """Defaults / expected − 1. It is infinite for defaults where the PD is 0."""
        return excess_of(self.rate, self.pd) if self.n else self.rate


@dataclass(frozen=True, eq=False)
class Cohort:
    """Sums of the loans that have a PD at one horizon, by event, step of time, band and vintage.

    Parameters
    ----------
    horizon, since : float
        Defaults count if they came after ``since`` and by ``horizon``.
    column : hashable
        That of the cumulative PD at the horizon.
    timeline : Timeline
        The steps of time.
    bands : NumericBins
        The bands of the PD.
    keys : tuple
        Those of the event, the step and, with dates, the vintage.
    sums : GroupSums
        Of the PD and the duration, by ``keys`` and then by band.
    last_span : Cohort, optional
        The same since the horizon before, if ``since`` is zero.
    """

    horizon: float
    since: float
    column: Hashable
    timeline: Timeline
    bands: NumericBins
    keys: tuple[ask.Key, ...]
    sums: GroupSums
    last_span: "Cohort | None" = None

    @classmethod
    def of(cls, sample: Sample, horizon: float, since: float = 0) -> "Cohort | None":
        """Summarise a sample, or give ``None`` if no row has all the values for this horizon."""
        columns = horizons_of(sample.roles.predictions)
        pds = (columns[horizon], *([columns[since]] if since else []))
        duration, event = sample.column_of("duration"), ask.Level(sample.column_of("event"))
        vintage = () if sample.roles.date is None else (sample.period("year"),)
        durations = ask.Tally(duration, sample.weight, (event, *vintage), pds)

        def summarise() -> Cohort | None:
            scores, parts = sample.distribution(pds[0]), sample.summary(durations)
            if not parts:
                return None
            timeline = Timeline.of(Entries.of(parts), horizon, since)
            cuts = np.unique(scores.quantiles(BAND_SHARES)).tolist()
            bands = NumericBins(tuple((cut, True) for cut in cuts))
            keys: tuple[ask.Key, ...] = (event, ask.Binned(duration, timeline.bins), *vintage)
            inputs = [ask.Number(column) for column in (duration, *pds)]
            by: list[ask.Key] = [*keys, ask.Binned(pds[0], bands)]
            sums = sample.sums(_pd_since, _duration, of=inputs, by=by)
            start = 0 if since else max((end for end in columns if end < horizon), default=0)
            span = cls.of(sample, horizon, start) if start else None
            return cls(horizon, since, pds[0], timeline, bands, keys, sums, span)

        return sample.remember(
            (Cohort, durations, horizon, since, tuple(columns.items()), sample.client), summarise
        )

    @cached_property
    def event(self) -> Ints:
        """Each cell's event."""
        return level_numbers(self.sums.levels, 0)

    @cached_property
    def step(self) -> Ints:
        """Each cell's step of time."""
        return level_numbers(self.sums.levels, 1)

    @cached_property
    def band(self) -> Ints:
        """Each cell's band."""
        return level_numbers(self.sums.levels, -1)

    @cached_property
    def periods(self) -> list[str]:
        """The vintages in order. There are none without dates."""
        dated = len(self.keys) > 2
        return sorted({cast("str", level[2]) for level in self.sums.levels}) if dated else []

    def vintages_of(self, levels: list[tuple[Hashable, ...]]) -> Ints:
        """Give the vintages' numbers for groups whose levels are those of ``keys``."""
        if not self.periods:
            return np.zeros(len(levels), dtype=np.intp)
        return np.searchsorted(self.periods, [cast("str", level[2]) for level in levels])

    @cached_property
    def censoring(self) -> Censoring:
        """The censoring within each vintage and band."""
        weight, vintage = self.sums.weight, self.vintages_of(self.sums.levels)
        overlap = overlaps(self.step, self.event, weight, self.sums.totals[1], self.timeline.widths)
        return Censoring(vintage, self.band, self.step, self.event, weight, overlap)

    @cached_property
    def defaulted(self) -> Mask:
        """The cells of the defaults that count."""
        # All durations of a step lie on one side of `since`, so their mean tells which.
        late = self.sums.means[1] > self.since * (1 + _ROUNDING) if self.since else True
        return np.asarray((self.event == DEFAULT) & (self.step <= len(self.timeline.widths)) & late)

    @property
    def is_reached(self) -> bool:
        """Whether enough of the loans were followed to the horizon to judge it."""
        span = self if self.since else self.last_span
        # Short loans that have run off say nothing of the risk that longer ones carry later.
        if span:
            rises = span.sums.totals[0].clip(0)
            if span.censoring.chances @ rises < _NEXT_TO_NONE * rises.sum():
                return False
        matched = self.censoring.chances @ self.sums.weight / self.sums.weight.sum()
        share = min(self.timeline.followed, float(matched))
        # If no loan got there, the share is only what the last few exits of the book leave over.
        count = share * float(self.sums.pooled().row_size[0]) if self.timeline.at_risk else 0.0
        return share >= 0.5 or count >= FEWEST_FOLLOWED

    @property
    def predicted(self) -> float:
        """The mean PD of all loans."""
        return float(self.sums.totals[0].sum() / self.sums.weight.sum())

    @cached_property
    def default_weight(self) -> float:
        """The weight that is as much evidence as one unweighted default."""
        defaults = self.event == DEFAULT
        cells = defaults if defaults.any() else slice(None)
        return float(self.sums.squares[cells].sum() / self.sums.weight[cells].sum())

    def observed(self) -> Estimate:
        """Give the Aalen-Johansen estimate for all loans, with its interval."""
        pooled = Censoring.pooled(self.step, self.event, self.sums.weight, self.censoring.overlap)
        n, defaults, _ = self._totals(pooled.chances)
        spread = self._spread(pooled, np.ones(len(self.sums)), shift=defaults / n)
        return exact_rate(self.timeline.observed, self._size(n, defaults, *spread))

    def compare(self, correlation: float, cells: Mask | None = None) -> Comparison:
        """Compare defaults and PDs among the loans followed to the horizon, or some of those."""
        sums, chosen = self.sums, np.ones(len(self.sums)) if cells is None else cells.astype(float)
        n, defaults, expected = self._totals(self.censoring.chances * chosen)
        if not n:
            return Comparison()
        spread = self._spread(self.censoring, chosen, scale=_scale(defaults, expected))
        size = self._size(n, defaults, *spread)
        rows = n * float(chosen @ sums.weight / (chosen @ sums.squares))
        rate = exact_rate(min(defaults / n, 1.0), size, correlation)
        return Comparison(n, rows, defaults, expected, rate)

    def design_effect(self, independent: float, constant: Floats, slope: Floats | None) -> float:
        """Give what clients do to a variance. A row's influence is ``constant + slope × PD``."""
        if (parts := self.sums.by_client) is None:
            return 1.0
        influence = parts.per_entry(constant) * parts.weight
        if slope is not None:
            influence += parts.per_entry(slope) * parts.totals[0]
        scatter = Scatter.of(parts.per_client(influence), independent, *self._units)
        return float(scatter.effect()[0])

    @cached_property
    def _units(self) -> tuple[Floats, Floats]:
        """The effective numbers of clients and of rows."""
        whole = self.sums.pooled()
        return whole.size, whole.row_size

    def _totals(self, chances: Floats) -> tuple[float, float, float]:
        parts = self.sums.weight, self.sums.weight * self.defaulted, self.sums.totals[0]
        n, defaults, expected = (float(chances @ part) for part in parts)
        return n, defaults, max(expected, 0.0)

    def _spread(
        self, censoring: Censoring, chosen: Floats, *, shift: float = 0.0, scale: float = 0.0
    ) -> tuple[float, float]:
        """Give the variance and the design effect of the residuals y − shift − scale × PD."""
        sums, outcome = self.sums, self.defaulted - shift
        residuals = chosen * (outcome * sums.weight - scale * sums.totals[0])
        constant = chosen * censoring.chances * outcome + censoring.influence(residuals)
        slope = -scale * chosen * censoring.chances
        variance = constant**2 @ sums.squares + 2 * (constant * slope) @ sums.cross[0]
        variance = max(float(variance + slope**2 @ sums.products[0, 0]), 0.0)
        return variance, self.design_effect(variance, constant, slope)

    @cached_property
    def _least_effect(self) -> float:
        """The design effect of all loans. A part with few defaults cannot show its own."""
        if self.sums.by_client is None:
            return 1.0
        _, defaults, expected = self._totals(self.censoring.chances)
        if not defaults:
            # Nothing shows how clients matter, so their rows are taken as alike.
            clients, rows = self._units
            return float(rows[0] / clients[0])
        scale = _scale(defaults, expected)
        return self._spread(self.censoring, np.ones(len(self.sums)), scale=scale)[1]

    def _size(self, n: float, defaults: float, variance: float, effect: float) -> float:
        """Give a default rate's effective number of independent rows."""
        size = float(binomial_size(defaults, n, variance, self.default_weight))
        return size / max(effect, self._least_effect)
