"""Means and ratios of means. They rest on sums, so they work on every engine."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np

from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.exceptions import InputError, Undefined
from skvalid.measures.base import Estimates, Measure
from skvalid.measures.exposure import amount_sums, usual_exposure
from skvalid.stats.arrays import Floats, ratio
from skvalid.stats.intervals import (
    MIN_SIZE,
    UNBOUNDED,
    Estimate,
    Interval,
    normal,
    variance_degrees,
)
from skvalid.stats.rates.binomial import exact_rate, excess_of
from skvalid.stats.rates.calibration import Pools
from skvalid.stats.summaries.groups import GroupSums

AMOUNTS, PROBABILITIES = ("actual", "forecast"), ("outcome", "probability")
POSITIVE = (0.0, math.inf)


@dataclass(frozen=True)
class Distance:
    """A term: the target's distance from a centre, to a power.

    In a measure, the centre is the sample's own mean of the term ``around``, if that is given.
    """

    power: int = 1
    around: ask.Term | None = None
    centre: float = 0.0

    def __call__(self, xp: Any, *inputs: Any) -> Any:
        """Evaluate the term."""
        return xp.abs(inputs[0] - self.centre) ** self.power


@dataclass(frozen=True)
class Influence:
    """A term: a power of a weighted sum of terms, each of which reads a run of the inputs."""

    parts: tuple[tuple[float, ask.Term, int, int], ...]
    power: int = 1

    def __call__(self, xp: Any, *inputs: Any) -> Any:
        """Evaluate the term."""
        first, *rest = (c * term(xp, *inputs[start:end]) for c, term, start, end in self.parts)
        total = sum(rest, start=first)
        return math.prod([total] * (self.power - 1), start=total)


@dataclass(frozen=True)
class Ratio(Measure):
    """The mean of one term over the mean of another, with a sandwich interval.

    Parameters
    ----------
    top, bottom : callable
        Terms ``f(xp, target, prediction)``.
    of : tuple of str, default ("actual", "forecast")
        The attributes of a ``Sample`` that the terms read. For probabilities of the positive
        class, pass ``("outcome", "probability")``.
    within : tuple of float, optional
        The range of the ratio, to which its interval is held.
    family : callable, optional
        The rule for its interval, by default Student's.
    by_exposure : bool, default False
        Whether each row counts by its exposure.
    undefined : str, optional
        The reason why there is no value where the bottom is zero.

    Examples
    --------
    >>> from skvalid import Sample, measures
    >>> def overshoot(xp, actual, predicted):
    ...     return xp.where(predicted > actual, predicted - actual, 0.0)
    >>> sample = Sample.of({"y": [1, 2, 3], "p": [2, 2, 5]}, target="y", prediction="p")
    >>> measures.Mean(overshoot)(sample).value
    1.0
    """

    top: ask.Term
    bottom: ask.Term = terms.one
    _: KW_ONLY
    of: tuple[str, ...] = AMOUNTS
    within: Interval = UNBOUNDED
    family: "Callable[[Ratio, Estimates], list[Estimate]] | None" = None
    by_exposure: bool = False
    undefined: str = "the amount that it is divided by is not above zero"

    def weighted(self) -> Self:
        """Let each row count by its exposure."""
        return replace(self, by_exposure=True)

    def inputs(self, sample: Sample) -> list[ask.Input]:
        """Name the columns that the terms read."""
        return [getattr(sample, name) for name in self.of]

    def terms_on(self, sample: Sample) -> list[ask.Term]:
        """Give the top and, unless it is 1, the bottom, with their centres filled in."""
        given = [self.top] if self.bottom is terms.one else [self.top, self.bottom]
        for place, term in enumerate(given):
            if isinstance(term, Distance) and term.around:
                means = self.sums(sample, (terms.first, terms.second)).means[:, 0]
                given[place] = replace(term, centre=float(term.around(np, *means)))
        return given

    def sums(
        self,
        sample: Sample,
        expressions: Sequence[ask.Term] | None = None,
        by: Sequence[ask.Key] = (),
        cap: float = math.inf,
    ) -> GroupSums:
        """Sum its terms, or others, with the rows weighted as for this measure."""
        expressions, of = expressions or self.terms_on(sample), self.inputs(sample)
        if self.by_exposure:
            return amount_sums(sample, *expressions, of=of, by=by, cap=cap).weighted_by_first()
        return sample.totals(*expressions, of=of, by=by)

    def applied(self, sample: Sample, by: tuple[ask.Key, ...]) -> Estimates:
        """Divide the means in each group."""
        sums, last = self.sums(sample, by=by), self.terms_on(sample)[-1]
        top, bottom = _parts(sums)
        is_spread = isinstance(last, Distance) and len(sums.totals) > 1
        # Rounding alone spreads a constant target a little.
        noise = abs(1e-12 * last.centre) ** last.power if is_spread else 0.0  # type: ignore[attr-defined]
        if not (bottom > noise).any():
            raise Undefined(self.undefined)
        x = np.where(bottom > noise, ratio(top, bottom), np.nan)
        if self.power % 1 and (x < 0).any():
            raise Undefined("it takes the root of a mean that is below zero")
        return Estimates(self, sample, by, sums.levels, x, sums.n_rows)

    def intervals(self, found: Estimates) -> list[Estimate]:
        """Apply the family's rule. A few large exposures make any mean skewed."""
        is_plain = self.by_exposure and self.family is not rate
        return (skewed if is_plain else self.family or student)(self, found)

    def influence(self, found: Estimates, factor: float = 1.0, start: int = 0) -> Influence:
        """Give a row's influence on the ratio of all groups together, times a factor."""
        sums, (top, *rest) = self.sums(found.sample, by=found.by), self.terms_on(found.sample)
        above, below = (float(part[0]) for part in _parts(sums.pooled()))
        # Rounded, so that the request is the same whatever order an engine sums in.
        own, other = (float(f"{c * factor / below:.12g}") for c in (1, -above / below))
        end = start + len(self.of)
        return Influence(((own, top, start, end), (other, (*rest, terms.one)[0], start, end)))

    def paired(self, first: Estimates, second: Estimates) -> Estimate:
        """Sum the difference of each row's influence on the two."""
        inputs = [*self.inputs(first.sample), *self.inputs(second.sample)]
        one = self.influence(first, -first.slope)
        two = self.influence(second, second.slope, len(self.of))
        gap, sample = Influence(one.parts + two.parts), second.sample
        expressions = gap, replace(gap, power=2)
        if self.by_exposure:
            sums = amount_sums(sample, *expressions, of=inputs).weighted_by_first()
        else:
            sums = sample.totals(*expressions, of=inputs)
        second_moment, fourth = sums.products.diagonal()[0] / sums.squares[0]
        carried = sums.row_size * np.nan_to_num(ratio(second_moment, fourth) * second_moment)
        if sums.by_client is not None:
            carried = sums.scatter(np.array([[1.0], [0.0]])).contributors
        degrees = variance_degrees(float(carried[0]), float(sums.size[0]))
        return normal(second.value - first.value, sums.mean_variance()[0], degrees=degrees)


@dataclass(frozen=True)
class Mean(Ratio):
    """The mean of a term ``f(xp, target, prediction)``. ``Mean(a) / Mean(b)`` is a ``Ratio``.

    It takes the other parameters of ``Ratio``.

    Examples
    --------
    >>> from skvalid import Sample, measures
    >>> def squared_error(xp, actual, predicted):
    ...     return (actual - predicted) ** 2
    >>> sample = Sample.of({"y": [1, 2], "p": [4, 5]}, target="y", prediction="p")
    >>> (measures.Mean(squared_error) ** 0.5)(sample).value
    3.0
    """

    def __truediv__(self, other: "Mean | float") -> Ratio:
        if not isinstance(other, Mean):
            return self * (1 / other)
        is_alike = (self.power, self.of, self.by_exposure) == (
            other.power,
            other.of,
            other.by_exposure,
        )
        if self.shift or other.shift or not is_alike:
            raise InputError(
                "Two means can be divided only with the same inputs and power, and no shift."
            )
        same = {"of": self.of, "by_exposure": self.by_exposure, "power": self.power}
        return Ratio(self.top, other.top, scale=self.scale / other.scale, **same)  # type: ignore[arg-type]


def _parts(sums: GroupSums) -> tuple[Floats, Floats]:
    top, *rest = sums.means
    return top, rest[0] if rest else np.ones(len(top))


def variances(sums: GroupSums) -> Floats:
    """Give the variance of the first term's mean over the second's, by the delta method."""
    top, bottom = _parts(sums)
    gradient = ratio([np.ones(len(top)), -ratio(top, bottom)], bottom)
    return sums.mean_variance(gradient[: len(sums.totals)])


def student(measure: Ratio, found: Estimates) -> list[Estimate]:
    """Give Student's interval."""
    sums = measure.sums(found.sample, by=found.by)
    figures = np.transpose([found.x, variances(sums), sums.size - 1]).tolist()
    return [normal(x, spread, within=measure.within, degrees=n) for x, spread, n in figures]


def logarithmic(measure: Ratio, found: Estimates) -> list[Estimate]:
    """Give Student's interval of the logarithm, which a few huge errors cannot take below zero."""
    sample = found.sample
    sums = measure.sums(sample, by=found.by)
    sizes = sums.size
    if measure.of == PROBABILITIES:
        # A loss of probabilities is only as certain as the rarer class is large.
        classes = sample.sums(of=measure.inputs(sample), by=[*found.by, sample.outcome])
        sizes = np.array([part.size.min() for part in classes.split(0).values()])
        sizes = sizes if found.by else sizes.min(keepdims=True)
    figures = np.transpose([found.x, variances(sums), sizes - 1]).tolist()
    return [_by_its_logarithm(*row) for row in figures]


def _by_its_logarithm(x: float, variance: float, degrees: float, skew: float = 0.0) -> Estimate:
    relative = variance / x / x if x else 0.0
    log = normal(0.0, relative, within=(-100, 100), degrees=degrees, skew=skew)
    return log.map(lambda step: x * math.exp(step))


def skewed(measure: Ratio, found: Estimates) -> list[Estimate]:
    """Give Student's interval, lengthened on the side of the long tail.

    A loss gets that of its logarithm, since a sample that lacks the largest errors understates
    both their mean and their variance.

    The few large exposures may have had small errors by chance. So the variance is at least what
    the errors of all rows imply, with no exposure counting as more than the usual one.
    """
    sample, by = found.sample, found.by
    sums, influence = measure.sums(sample, by=by), measure.influence(found)
    cap = usual_exposure(sample, measure.inputs(sample)) if measure.by_exposure else math.inf
    usual = measure.sums(sample, [replace(influence, power=power) for power in (1, 2, 3)], by, cap)
    mean, second, third = usual.means
    with np.errstate(all="ignore"):
        spread = second - mean * mean
        skew = (third - 3 * mean * second + 2 * mean**3) / spread**1.5 / np.sqrt(sums.size)
        skew, variance = np.where(spread > 1e-9 * second, skew, 0.0), variances(sums)
        if measure.by_exposure:
            scale = _parts(sums.pooled())[1] / _parts(sums)[1]
            typical = spread * usual.row_size / (usual.row_size - 1) / sums.row_size
            variance = np.maximum(variance, typical * usual.design_effect() * scale * scale)
    degrees = np.where(usual.row_size < MIN_SIZE, 0.0, sums.size - 1)
    figures = np.transpose([found.x, variance, degrees, skew]).tolist()
    if measure.within == POSITIVE:
        return [_by_its_logarithm(*row) for row in figures]
    return [
        normal(x, spread, within=measure.within, degrees=n, skew=tail)
        for x, spread, n, tail in figures
    ]


def rate(measure: Ratio, found: Estimates) -> list[Estimate]:
    """Give outcomes over probabilities the exact binomial interval, for the effective rows."""
    sample = found.sample
    sums = measure.sums(sample, by=found.by)
    pools = Pools.of(sums)
    sizes = pools.excess_size
    if measure.by_exposure:
        # A large loan that happened not to default leaves no trace in the variance. So the size
        # is at most that by count, less what unequal exposures take from it if the PDs are right.
        counts = sample.calibration_sums(*found.by)
        counts = counts.take([counts.levels.index(level) for level in sums.levels])
        loss = np.nan_to_num(ratio(_promised_size(sums), _promised_size(counts)), nan=np.inf)
        sizes = np.minimum(sizes, Pools.of(counts).excess_size * loss)
    correlation = sample.roles.asset_correlation or 0.0
    return [
        excess_of(exact_rate(share, size, correlation), pd).map(lambda excess: excess + 1)
        for share, size, pd in np.transpose([pools.rate, sizes, pools.pd]).tolist()
    ]


def _promised_size(sums: GroupSums) -> Floats:
    expected = sums.totals[1]
    return ratio(expected * (sums.weight - expected), sums.cross[1] - sums.products[1, 1])
