"""What one period's outcomes say, in a form that adds up over periods."""

import contextlib
import json
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from skvalid.checks.calibration.pooling import grade_sums, has_rare_negatives, to_negatives
from skvalid.checks.stability.performance import (
    BRIER,
    GINI,
    PRECISION,
    RMSE,
    Performance,
)
from skvalid.checks.stability.performance_change import PerformanceChange
from skvalid.checks.stability.psi_by_period import months_of
from skvalid.checks.stability.readings import Reading
from skvalid.core import Measurement, Verdict
from skvalid.core.reporting import positives_of
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.cutoff import without_unseen_refusals
from skvalid.exceptions import InputError, Undefined
from skvalid.measures import errors
from skvalid.results.vocabulary import CREDIT
from skvalid.stats.intervals import ALPHA, Estimate, critical_value, normal
from skvalid.stats.rates.binomial import exact_rate, excess_of
from skvalid.stats.rates.calibration import Pools
from skvalid.storable import encode, storable

# A period with no more than this share of its outcomes missing counts as complete.
NEGLIGIBLE = 0.02
_MOST_MONTHS = 36
_FEWEST_MONTHS = 3


@storable("level")
@dataclass(frozen=True)
class Level:
    """The outcomes over the predictions, less 1.

    Parameters
    ----------
    value, variance, size : float
        The estimate, and its effective rows.
    chance : float, optional
        The mean probability, where the outcome has two classes. The interval is then exact.
    positives : str
        The noun for the positive class.
    scale : float
        What one effective row stands for: its weight or, for amounts, its predicted amount.
    spread : float, optional
        For amounts, the standard deviation of the outcomes, over the mean size of the predictions.
    by_scale : bool
        Whether the PDs are those of a master scale.
    """

    value: float
    variance: float
    size: float
    chance: float | None = None
    positives: str = CREDIT
    scale: float = 1.0
    spread: float | None = None
    by_scale: bool = False

    @property
    def of_the_risk(self) -> "Level":
        """The level itself, or that of the negatives if the risk lies in them."""
        chance = self.chance or 0.0
        if not has_rare_negatives(chance, self.positives):
            return self
        factor = to_negatives(chance)
        return Level(self.value * factor, self.variance * factor**2, self.size, -chance / factor)

    def estimate(self, correlation: float = 0.0) -> Estimate:
        """Give the value with its interval."""
        if self.chance is None:
            return normal(self.value, self.variance, degrees=self.size - 1)
        rate = min((1 + self.value) * self.chance, 1.0)
        return excess_of(exact_rate(rate, self.size, correlation), self.chance)


@storable("evidence")
@dataclass(frozen=True, eq=False)
class Evidence:
    """The level and the performance in one period or in several, and their months."""

    level: Level | None = None
    performance: Performance | None = None
    months: tuple[Hashable, ...] = ()
    # Whether the same clients may be in other periods too.
    has_clients: bool = False
    # Whether outcomes are awaited, so that the figures are only the best that they can become.
    is_bound: bool = False


@storable("yardstick")
@dataclass(frozen=True, eq=False)
class Yardstick(Performance):
    """The reference's performance, with its level and the evidence of each of its months."""

    level: Level | None = None
    months: list[Evidence] = field(default_factory=list)


def pooled(parts: Sequence[Evidence]) -> Evidence:
    """Add up some periods. If they may share clients, they are taken to share their noise too."""
    together = any(part.has_clients for part in parts)

    def mean(readings: Sequence[Reading], weights: Sequence[float]) -> Reading:
        shares = np.divide(weights, sum(weights))
        errors = shares * np.sqrt([one.variance for one in readings])
        variance = errors.sum() ** 2 if together else errors @ errors
        sizes = [one.size for one in readings]
        value = shares @ [one.value for one in readings]
        return Reading(float(value), float(variance), max(sizes) if together else sum(sizes))

    level = performance = None
    if levels := [part.level for part in parts if part.level]:
        totals = [one.size * one.scale for one in levels]
        expected = [total * (one.chance or 1.0) for total, one in zip(totals, levels, strict=True)]
        whole = mean([Reading(one.value, one.variance, one.size) for one in levels], expected)
        size, chance = whole.size, levels[0].chance and sum(expected) / sum(totals)
        if chance and whole.variance:
            # Periods whose rows weigh more than others' leave fewer effective rows.
            size = min(size, (1 - chance) / chance / whole.variance)
        level = replace(levels[-1], value=whole.value, variance=whole.variance, chance=chance)
        level = replace(level, size=size, scale=sum(totals) / size)
    if found := [part.performance for part in parts if part.performance]:

        def merged(field: str) -> Any:
            pairs: dict[Any, list[tuple[Reading, float]]] = {}
            for one in found:
                for name, reading in one.readings[field].items():
                    if not math.isnan(reading.value + reading.variance):
                        pairs.setdefault(name, []).append((reading, reading.size or one.rows))
            return {name: mean(*zip(*some, strict=True)) for name, some in pairs.items()}

        fields = {field: merged(field) for field in found[0].readings}
        performance = Performance(**fields, rows=sum(one.rows for one in found))
    months = tuple(dict.fromkeys(month for part in parts for month in part.months))
    return Evidence(level, performance, months, together)


def seasons_of(months: Sequence[Evidence]) -> list[Evidence]:
    """Add up each month of the calendar over the years, so that one bad year is no season."""
    years: dict[str, list[Evidence]] = {}
    for month in (one for one in months if one.months):
        years.setdefault(str(month.months[0])[-2:], []).append(month)
    return [pooled(years[name]) for name in sorted(years)]


@dataclass(kw_only=True, eq=False, repr=False)
class PeriodEvidence(PerformanceChange):
    """The check by which a monitor reads a period's ``Evidence``. No report shows it."""

    spec = replace(PerformanceChange.spec, title="The period's outcomes", reference="optional")

    def columns_read(self, sample: Sample, *, fitting: bool = False) -> list[Hashable]:
        """Do without a reference that has no outcomes."""
        lacks_outcomes = fitting and not sample.source.has(sample.roles.target)
        return [] if lacks_outcomes else super().columns_read(sample, fitting=fitting)

    def in_scope(self, sample: Sample) -> Sample:
        """Await no outcome of the refused applicants."""
        return super().in_scope(without_unseen_refusals(sample))

    def for_segments(self, *, full: bool) -> None:  # type: ignore[override]
        """Read the whole period only."""

    def learn(self, sample: Sample) -> Yardstick | None:  # type: ignore[override]
        """Measure the reference, and each of its latest months."""
        if not sample.source.has(sample.roles.target):
            return None
        try:
            whole = self.performance_of(sample, None)
        except Undefined:
            return None
        months = []
        if (found := months_of(sample)) and len(found[1]) >= _FEWEST_MONTHS:
            key, latest = found[0], np.array(found[1][-_MOST_MONTHS:], dtype="datetime64[M]")
            spans = zip(
                (latest + np.timedelta64(1, "M")) - np.timedelta64(1, "D"),
                latest.astype("datetime64[D]"),
                strict=True,
            )
            filters = (ask.NotAfter(key.column, key.date_format, *map(str, span)) for span in spans)
            parts = list(map(sample.source.where, filters))
            months = sample.each(lambda part: self._read(Sample(part, sample.roles), whole), parts)
        return Yardstick(**vars(whole), level=self._level(sample, 0.0), months=months)

    def measure(self, sample: Sample) -> Measurement:
        """Put the evidence into the details."""
        filled = sample.sums(terms.is_zero, of=[ask.Filled(sample.roles.target)])
        found = self._read(sample, self.learned, float(filled.means.sum()))
        details = {"evidence": json.dumps(encode(found)), "predicts": self.kind_of(sample)}
        return Measurement(value=0.0, details=details, verdict=Verdict())

    def _read(self, sample: Sample, before: Performance | None, missing: float = 0.0) -> Evidence:
        performance = None
        with contextlib.suppress(Undefined):
            # Means of a few rows would be their own values.
            if not sample.sums(of=[ask.Filled(sample.roles.target)]).shown.all():
                return Evidence()
            own = self.performance_of(sample, before)
            performance = Performance(**own.readings, rows=own.rows)
        if performance and missing > NEGLIGIBLE:
            is_fair = GINI not in performance.plain or _comes_by_class(sample)
            performance = _at_least(performance, missing) if is_fair else None
        months = tuple(found[1]) if (found := months_of(sample)) else ()
        level = self._level(sample, missing)
        return Evidence(level, performance, months, bool(sample.client), missing > NEGLIGIBLE)

    def _level(self, sample: Sample, missing: float) -> Level | None:
        kind = self.kind_of(sample)
        # Scores in points, grades and labels have no level.
        with contextlib.suppress(Undefined, InputError):
            if kind == "probabilities" and sample.roles.has_model and self.predicts != "classes":
                return _level_of_rates(sample)
            if kind == "amounts" and missing <= NEGLIGIBLE:
                return _level_of_amounts(sample, is_complete=not missing)
        return None


def _level_of_amounts(sample: Sample, *, is_complete: bool) -> Level | None:
    bias, sums = errors.RELATIVE_BIAS(sample)[0], errors.RELATIVE_BIAS.sums(sample)
    # The longer side of a skewed interval stands for both.
    reach = np.abs(np.subtract(bias.bounds(ALPHA), bias.value)).max()
    if not sums.shown.all() or math.isnan(reach):
        return None
    # A few large amounts that are awaited can make up for any shortfall.
    value, size = bias.value if is_complete else max(bias.value, 0.0), float(sums.size[0])
    return Level(
        value,
        float(reach / critical_value(ALPHA)) ** 2,
        size,
        scale=float(sums.totals[1, 0]) / size,
        spread=errors.DEVIATION(sample).value / float(sums.means[1, 0]),
    )


def _level_of_rates(sample: Sample) -> Level | None:
    """Give the excess nearest to zero that the awaited outcomes could still bring about."""
    known, every = sample.calibration_sums(), sample.totals(terms.first, of=[sample.probability])
    if not len(known) or not every.shown.all():
        return None
    scale, by_scale = sample.roles.bands, False
    # Where grades are missing, the model's own PDs are judged.
    if scale and (graded := sample.sums(terms.one, by=[sample.grade])).n_rows >= 0.9 * every.n_rows:
        pds = np.array([scale.band_of(grade).pd for grade in graded.labels])
        known, every = grade_sums(sample).pooled(), graded.with_constant(pds).pooled()
        by_scale = True
    if not (chance := float(every.means[-1, 0])) or not known.weight[0]:
        return None
    total, seen = float(every.weight[0]), float(known.totals[0, 0])
    least, most = seen / total, (seen + total - float(known.weight[0])) / total
    size = float(Pools.of(known).excess_size[0]) * total / float(known.weight[0])
    size = min(size, float(every.row_size[0]) * 2) if math.isfinite(size) else float(every.size[0])
    excess, positives = min(max(chance, least), most) / chance - 1, positives_of(sample.roles)
    variance = (1 - chance) / chance / size
    return Level(excess, variance, size, chance, positives, total / size, by_scale=by_scale)


def _at_least(found: Performance, missing: float) -> Performance:
    """Keep what holds however untypical the outcomes are that came first.

    Gini does not depend on how many of each class have come. A loss is at least what it would be
    if every awaited prediction were right.
    """
    plain = {
        name: one if name == GINI else one.over((1 - missing) ** -(0.5 if name == RMSE else 1))
        for name, one in found.plain.items()
        if name not in (BRIER, PRECISION)
    }
    alike = {
        name: one.over(found.plain[name].value / plain[name].value) if one.value else one
        for name, one in found.alike.items()
    }
    return replace(found, plain=plain, alike=alike, misses={})


def _comes_by_class(sample: Sample) -> bool:
    """Tell whether the awaited rows score as a mix of the known positives and negatives would.

    If not, what came first depends on the score as well, and its Gini is not that of all rows.
    """
    if not sample.roles.has_model:
        return True
    known = sample.sums(terms.first, of=[sample.prediction], by=[sample.outcome])
    every = sample.totals(terms.first, of=[sample.prediction])
    if not (weight := every.weight.sum() - known.weight.sum()) > 0:
        return True
    mean = (every.totals.sum() - known.totals.sum()) / weight
    slack = 3 * np.sqrt(known.mean_variance() + every.mean_variance() * every.weight / weight)
    return bool((known.means[0] - slack).min() <= mean <= (known.means[0] + slack).max())
