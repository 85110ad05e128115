"""Search slices of rows for wrong predictions, and measure how wrong a slice is."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse, special

from skvalid.caching import cached_property
from skvalid.checks.explanation.drawn_rows import Half
from skvalid.stats.arrays import Floats, Ints, Mask, middle_ranks
from skvalid.stats.bins.binning import Bins, CategoryBins
from skvalid.stats.intervals import Estimate, Interval, normal, quotient

# Ranges end at about this many of a feature's edges, which keeps the pairs of conditions few.
_RANGE_ENDS = 6
# More was observed than expected, or less, or the positives rank lower than expected.
Fault: TypeAlias = Literal["excess", "shortfall", "ranking"]
# Each part is a feature's position, and the position of one of its conditions.
Slice: TypeAlias = tuple[tuple[int, int], ...]

MIN_SHARE = 0.02
FEWEST_CLIENTS = 20
# A slice needs this many positives: expected ones or, to show an excess, observed ones.
_MIN_EVENTS = 3
_MIN_RANKED = 10
# The search discounts a gap of this size, or a large sample would yield large, harmless slices.
_HARMLESS = 0.15
# A range has two ends to choose, so it is less plausible than a condition with one.
_RANGE_PRIOR = 0.2
_SLACK = 1 - 1e-9
# A mean expectation below this is zero in all but name, and its square would underflow.
_NO_CHANCE = 1e-50


def conditions_on(feature: Hashable, bins: Bins, codes: Ints) -> tuple[list[str], Mask]:
    """Word each condition that the rows can tell apart, and mark the bins that meet it."""
    words, met = _all_conditions(bins)
    held = met & (np.bincount(codes, minlength=len(bins)) > 0)
    distinct: dict[bytes, int] = {}
    for place in np.flatnonzero(held.any(axis=1)).tolist():
        distinct.setdefault(held[place].tobytes(), place)
    return [f"{feature} {words[place]}" for place in distinct.values()], met[[*distinct.values()]]


def _all_conditions(bins: Bins) -> tuple[list[str], Mask]:
    """List the conditions, each of which is met by one run of bins."""
    gap = len(bins) - 1
    runs = {"is missing": (gap, gap), "is not missing": (0, gap - 1)}
    if isinstance(bins, CategoryBins):
        runs = {f"is {level}": (at, at) for at, level in enumerate(bins.levels)} | runs
    else:
        up_to = [_upper_end(label) for label in bins.labels[:-2]]
        above = [end.replace("≤", ">").replace("<", "≥") for end in up_to]
        for at in range(len(up_to)):
            runs[up_to[at]], runs[above[at]] = (0, at), (at + 1, gap - 1)
        step = max(len(up_to) // _RANGE_ENDS, 1)
        for first, last in combinations(range(step // 2, len(up_to), step), 2):
            runs[f"{above[first]} but {up_to[last]}"] = first + 1, last
    ends, place = np.array([*runs.values()]), np.arange(len(bins))
    return list(runs), (ends[:, :1] <= place) & (place <= ends[:, 1:])


def _upper_end(label: str) -> str:
    """Word a bin's upper end from its label, whose digits are too few to be one row's value."""
    if label[0] in "≤<":
        return label
    return f"{'<' if label[-1] == ')' else '≤'} {label.rstrip(')]').split(', ')[-1]}"


@dataclass(frozen=True, eq=False)
class Feature:
    """Each row's bin, and for each condition on the feature the bins that meet it."""

    codes: Ints
    conditions: Mask

    @cached_property
    def log_priors(self) -> Floats:
        """The logarithm of each condition's part in a total of one."""
        ends = np.count_nonzero(np.diff(self.conditions[:, :-1], axis=1), axis=1)
        priors = np.where((ends > 1) & (self.conditions.sum(axis=1) > 1), _RANGE_PRIOR, 1.0)
        return np.asarray(np.log(priors / priors.sum()))


@dataclass(frozen=True)
class Suspect:
    """A slice that a search chose.

    The priors of all the slices that could have been chosen add up to one at most. So a test at
    ``prior`` times an error rate is valid even on the rows that were searched (Bonferroni).
    """

    parts: Slice
    fault: Fault
    prior: float

    def holds(self, features: Sequence[Feature]) -> Mask:
        """Tell which rows lie in the slice."""
        met = [features[f].conditions[c][features[f].codes] for f, c in self.parts]
        return np.asarray(np.logical_and.reduce(met))


@dataclass(frozen=True, eq=False)
class Scored:
    """What was observed and what was expected in some rows.

    ``events`` says that these are zeros or ones and their probabilities, and not amounts.
    """

    half: Half
    y: Floats
    p: Floats
    events: bool

    @cached_property
    def rank(self) -> Floats:
        """The rank of each expectation, from 0 to 1."""
        place = np.unique(self.p, return_inverse=True)[1]
        return middle_ranks(np.bincount(place, self.half.mass).astype(float))[place]

    def search(
        self, features: Sequence[Feature], faults: Sequence[Fault], n_paired: int
    ) -> list[Suspect]:
        """Find the worst slice for each fault, pairing the features that look worst alone."""
        half, y, p = self.half, self.y, self.p
        # In this unit, a slice's expected sum is also about its variance, as for a count.
        noise = half.variance(y - p * (half.mass @ y) / (half.mass @ p or 1))
        mass = half.mass * ((half.mass @ p) / noise if noise else 1.0)
        terms = [mass, half.persons, mass * y, mass * p]
        if "ranking" in faults:
            s = self.rank
            terms += [mass * s, mass * y * s, mass * p * s, mass * p * s * s]
        totals = np.array([term.sum() for term in terms])
        by_row, starts = np.column_stack(terms), np.arange(len(y) + 1, dtype=np.int32)
        # One product with this matrix sums all the terms in a single pass over the rows.
        widest = max(feature.conditions.shape[1] for feature in features)
        members = sparse.csc_array((np.ones(len(y)), 0 * starts[1:], starts), (widest**2, len(y)))
        codes = [feature.codes[half.rows].astype(np.int32) for feature in features]
        conditions = [feature.conditions.astype(float) for feature in features]
        most_likely = [float(feature.log_priors.max()) for feature in features]
        best: dict[Fault, tuple[float, Suspect]] = {}

        def try_slices(group: tuple[int, ...]) -> float:
            """Keep the slices of these features that beat the record, and give the worst score."""
            shape = [conditions[f].shape[1] for f in group]
            members.indices = (
                codes[group[0]] * shape[1] + codes[group[1]] if group[1:] else codes[group[0]]
            )
            sums = (members @ by_row)[: math.prod(shape)]
            # Each product turns the first axis, of a feature's bins, into a last one of conditions.
            for f, width in zip(group, shape, strict=True):
                sums = sums.reshape(width, -1).T @ conditions[f].T
            sums = sums.reshape(len(terms), -1)
            choices = math.log(min(len(features), 2) * math.comb(len(features), len(group)))
            likeliest = sum(most_likely[f] for f in group) - choices
            worst = -math.inf
            for fault in faults:
                record = best[fault][0] if fault in best else -math.inf
                # Most pairs hold no slice that could beat the record, which a bound shows quickly.
                needed = 2 * (record - likeliest - 1e-6) if group[1:] else 0.0
                picks = (
                    (_plain_z(sums, fault, self.events) > math.sqrt(needed)).nonzero()[0]
                    if needed > 0
                    else np.arange(sums.shape[1])
                )
                if not len(picks):
                    continue
                z = _z_scores(sums.take(picks, axis=1), totals, fault, self.events)
                priors = reduce(np.add.outer, (features[f].log_priors for f in group)) - choices
                # Rounded, so that the first of equal slices wins whatever the last digits say.
                scores = (z * np.abs(z) / 2 + priors.take(picks)).round(6)
                worst = max(worst, score := float(scores.max()))
                if score > record:
                    at = np.unravel_index(picks[scores.argmax()], priors.shape)
                    parts = tuple(zip(group, map(int, at), strict=True))
                    best[fault] = score, Suspect(parts, fault, math.exp(priors[at]))
            return worst

        with np.errstate(all="ignore"):
            ordered = sorted(range(len(features)), key=lambda f: -try_slices((f,)))
            for pair in combinations(sorted(ordered[:n_paired]), 2):
                try_slices(pair)
        return [best[fault][1] for fault in faults if fault in best]

    def gap(self, inside: Mask, fault: Fault) -> Estimate | None:
        """Measure how much worse a slice is than both the model's claim and the other rows."""
        measure = self._ranking if fault == "ranking" else self._ratio
        own, rest = measure(inside), measure(~inside)
        # No slice can fall further short than other rows in which nothing was observed.
        if own is None or (fault == "shortfall" and rest and rest.value <= 0 <= own.value):
            return None
        ratios = [own]
        if rest and math.isfinite(own.value + rest.value) and rest.bounds(0.001)[0] > 0:
            ratios.append(quotient(own, rest))

        def smaller(values: Sequence[float]) -> float:
            return min(values) - 1 if fault == "excess" else 1 - max(values)

        def limits(alpha: float) -> Interval:
            lows, highs = zip(*(ratio.bounds(alpha) for ratio in ratios), strict=True)
            low, high = sorted([smaller(lows), smaller(highs)])
            return low, high

        return Estimate(smaller([ratio.value for ratio in ratios]), limits)

    def _ratio(self, inside: Mask) -> Estimate | None:
        """Estimate observed over expected."""
        half, y, p = self.half, self.y * inside, self.p * inside
        observed, expected = float(half.mass @ y), float(half.mass @ p)
        persons = float(half.persons @ inside)
        if persons < FEWEST_CLIENTS / 2 * _SLACK:
            return None
        if expected <= _NO_CHANCE * persons * float(half.weight.max()):
            # Chance cannot explain a positive whose probability was zero.
            disproved = self.events and observed > 0
            return Estimate(math.inf, lambda _: (math.inf, math.inf)) if disproved else None
        ratio = observed / expected
        own = half.variance(y - ratio * p)
        # A slice that lacks the rare large outcomes understates its variance, which has a floor.
        if not self.events:
            floor = self._dispersion * float(half.mass @ (half.weight * p * p))
            return normal(ratio, max(own, floor) / expected**2, degrees=persons - 1)
        floor = self._effect * float(half.mass @ (half.weight * p * (1 - p)))
        unit = max(floor / expected, own / observed if observed else 0.0)
        if unit <= 0:
            return None

        def limits(alpha: float) -> Interval:
            # Poisson's interval, on the effective count.
            low = special.gammaincinv(observed / unit, alpha / 2) if observed else 0.0
            high = special.gammainccinv(observed / unit + 1, alpha / 2)
            return min(float(low) * unit / expected, ratio), float(high) * unit / expected

        return Estimate(ratio, limits)

    @cached_property
    def _effect(self) -> float:
        return self.half.design_effect(self.y - self.p)

    @cached_property
    def _dispersion(self) -> float:
        """The variance of an amount in all these rows, over its squared expectation."""
        half, y, p = self.half, self.y, self.p
        spread = half.variance(y - p * (half.mass @ y) / (half.mass @ p))
        return spread / float(half.mass @ (half.weight * p * p))

    def _ranking(self, inside: Mask) -> Estimate | None:
        """Estimate how far the positives outrank the negatives, over how far the model expects."""
        half, y, p = self.half, self.y * inside, self.p * inside
        events = min(half.persons @ y, half.persons @ (inside - y))
        if events < _MIN_RANKED - 1e-6 or min(half.mass @ p, half.mass @ (inside - p)) <= 0:
            return None

        def mean_rank(part: Floats) -> tuple[float, Floats]:
            total = half.mass @ part
            mean = float(half.mass @ (part * self.rank) / total)
            return mean, part * (self.rank - mean) / total

        def lead(part: Floats) -> tuple[float, Floats]:
            (high, of_high), (low, of_low) = mean_rank(part), mean_rank(inside - part)
            return high - low, of_high - of_low

        (actual, a), (claimed, c) = lead(y), lead(p)
        if claimed < 1e-6:
            return None
        ratio = actual / claimed
        variance = half.variance((a - ratio * c) / claimed)
        return normal(ratio, variance, degrees=float(events) - 1)


def _plain_z(sums: Floats, fault: Fault, events: bool, rest: Floats | None = None) -> Floats:
    """Give each slice a rough z-score for a fault. It only decides which slice is tested.

    ``rest`` is observed over expected in the other rows, which can only lower the score.
    """
    y, p = sums[2], sums[3]
    if fault == "ranking":
        centre, claimed = sums[4] / sums[0], sums[6] / p
        lost = (1 - _HARMLESS) * (claimed - centre) - (sums[5] / y - centre)
        return np.asarray(lost * np.sqrt(y / (sums[7] / p - claimed * claimed)))
    way, further = (1, np.fmax) if fault == "excess" else (-1, np.fmin)
    claim = (p if rest is None else p * further(rest, 1)) * (1 + way * _HARMLESS)
    # Counts vary more where they are larger, and their roots do not.
    z = np.sqrt(y) - np.sqrt(claim) if events else (y - claim) / np.sqrt(p)
    return np.asarray(z * (2 * way if events else way))


def _z_scores(sums: Floats, totals: Floats, fault: Fault, events: bool) -> Floats:
    """Score the slices against the other rows too, and rule out those that cannot be tested."""
    mass, persons, y, p = sums[:4]
    allowed = np.minimum(mass, totals[0] - mass) >= MIN_SHARE * totals[0] * _SLACK
    allowed &= np.minimum(persons, totals[1] - persons) >= FEWEST_CLIENTS * _SLACK
    allowed &= (np.maximum(p, y) if fault == "excess" else p) >= events * _MIN_EVENTS * _SLACK
    allowed &= totals[2] > 0 or not (events and fault == "shortfall")
    if fault == "ranking":
        claimed = sums[6] / p
        lead, spread = claimed - sums[4] / mass, sums[7] / p - claimed**2
        allowed &= (y >= 2 * _MIN_RANKED * _SLACK) & (lead >= 1e-6) & (spread >= 1e-9)
    z = _plain_z(sums, fault, events, np.maximum(totals[2] - y, 0) / (totals[3] - p))
    return np.where(allowed & np.isfinite(z), z, -np.inf)
