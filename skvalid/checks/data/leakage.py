"""Does a feature reveal the outcome?"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from skvalid.core import FeatureCheck, FeatureMeasurement, Spec, Thresholds, UsesTarget
from skvalid.core.spec import FAULT_SCALE, OF_AMOUNTS, OF_MODELS, in_presets
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.limits import MAX_NUMBERED_CLASSES
from skvalid.data.predictions import holds_amounts
from skvalid.exceptions import NotApplicable, Undefined
from skvalid.results.formatting import percent
from skvalid.stats.arrays import Floats
from skvalid.stats.bins.binning import CategoryBins, NumericBins
from skvalid.stats.intervals import proportion
from skvalid.stats.labels import natural_key
from skvalid.stats.summaries.distribution import EMPTY, Distribution

# A region is pure if it holds this many times the share of the events as of the other rows, and
# if this share of its rows are events. A score with a Gini of 75% has no large region like that.
_LIKELIHOOD_RATIO = 100
_PRECISION = 0.9
# A region that is not pure also counts if it holds this much more of the events than of the rest.
_SEPARATION = 0.9
_CUTS = np.linspace(0, 1, 101)
_FEWEST_EVENTS = 10
# The lowest or highest amount is an outcome of its own, like no loss, if this share has it.
_OWN_OUTCOME = 0.01


@dataclass(frozen=True)
class Side:
    """The weight of the events, or of the other rows, and how many independent rows they are."""

    total: float
    size: float

    @property
    def unit(self) -> float:
        """The weight of one independent row."""
        return self.total / self.size


@dataclass(frozen=True, eq=False)
class Regions:
    """Some regions of one kind: the weight of the events and of the other rows in each.

    ``choices`` is the number of pieces that were picked for each by looking at the outcomes.
    """

    name: str
    events: Floats
    others: Floats
    choices: Floats | float = 1.0
    is_tail: bool = False
    # The events that are alone in their level, which was picked for them and so proves nothing.
    lone: Floats | float = 0.0

    def giveaway(self, events: Side, others: Side, *, pure: bool) -> tuple[float, float]:
        """Give the shares of both sides in the largest telling region, or zeros if there is none.

        Each choice is charged one imagined row, so that a small sample shows no region by chance.
        """
        charged = self.others + self.choices * others.unit
        share, stray = self.events / events.total, charged / others.total
        telling = (self.events - self.lone) / (events.total + events.unit) - stray >= _SEPARATION
        if pure:
            precise = self.events >= _PRECISION * (self.events + charged) * (1 - 1e-9)
            telling |= precise & (share >= _LIKELIHOOD_RATIO * stray * (1 - 1e-9))
        if not telling.any():
            return 0.0, 0.0
        best = int(np.where(telling, share - stray, -np.inf).round(12).argmax())
        return min(float(share[best]), 1.0), max(float(self.others[best]) / others.total, 0.0)


def least_visible(events: Side, others: Side) -> float:
    """Give the smallest share of the events that a pure region needs in a sample of this size."""
    for_precision = _PRECISION / (1 - _PRECISION) * others.unit / events.total
    return min(max(_LIKELIHOOD_RATIO / others.size, for_precision), 1.0)


def gap_regions(filled: tuple[float, float], events: Side, others: Side) -> list[Regions]:
    """Give the rows with a value and those without, from the weight with a value on each side."""
    have = np.array(filled)[:, None]
    return [
        Regions("is filled", have[0], have[1]),
        Regions("is missing", events.total - have[0], others.total - have[1]),
    ]


def number_regions(of_events: Distribution, of_others: Distribution) -> list[Regions]:
    """Give both tails of a numeric feature, its single values, and all but the usual value."""
    if not (of_events.rows and of_others.rows):
        return []
    cuts, sides = np.unique(of_events.quantiles(_CUTS)), (of_events, of_others)
    usual = of_others.quantiles([0.5])

    low = [side.weight_up_to(cuts) for side in sides]
    under = [side.weight_up_to(cuts, "left") for side in sides]
    return [
        Regions("is high", of_events.total - under[0], of_others.total - under[1], is_tail=True),
        Regions("is low", low[0], low[1], is_tail=True),
        Regions("has one particular value", low[0] - under[0], low[1] - under[1]),
        Regions(
            "differs from its usual value",
            of_events.total - of_events.weight_at(usual),
            of_others.total - of_others.weight_at(usual),
        ),
    ]


def level_regions(of_events: Floats, of_others: Floats, events: Side, others: Side) -> Regions:
    """Give the purest level, the two purest and so on, from the weights at each level."""
    order = np.argsort(-(of_events / (of_others + others.unit)).round(12), kind="stable")
    counts = np.arange(1.0, len(order) + 1)
    lone = of_events * (of_events < 1.5 * events.unit)
    held, stray, alone = (part[order].cumsum() for part in (of_events, of_others, lone))
    return Regions("has certain levels", held, stray, counts, lone=alone)


@dataclass(frozen=True)
class _Split:
    """The rows in two parts by their outcome. The part ``level`` holds the events."""

    key: ask.Key
    level: int
    events: Side
    others: Side
    name: str
    is_median: bool = False

    def counts_if_pure(self, regions: Regions) -> bool:
        """Tell whether purity is enough. An honest feature's tail is pure in high amounts."""
        return isinstance(self.key, ask.Outcome) or not (self.is_median or regions.is_tail)


@in_presets(*(preset for preset in OF_MODELS if preset not in OF_AMOUNTS))
@in_presets(*OF_AMOUNTS, target_holds="amounts")
@dataclass(kw_only=True, eq=False, repr=False)
class Leakage(FeatureCheck, UsesTarget):
    """Target leakage: the share of the positives, such as defaults, that one feature reveals.

    A feature reveals a positive row if the row lies in a region of the feature that has almost no
    negatives. A region is the feature's high or low values, a single value, a set of levels, or the
    rows in which it is filled or missing. A region counts if it meets either of two rules:

    - At least 90% of its rows are positive, and its share of all positives is at least 100 times
      its share of all negatives.
    - Its share of all positives exceeds its share of all negatives by at least 90 percentage
      points.

    If the negatives are the rarer class, they are also judged in the same way.

    A continuous target is split into two classes in several ways: at its median and, if its lowest
    or its highest value is common, into the rows with and without that value. For such a target,
    only the second rule applies to the split at the median, and to a feature's high or low values.
    A target with more than two classes is not judged.

    Parameters
    ----------
    target_holds : {"amounts"}, optional
        Has a target of a few whole numbers read as counts, and not as classes.

    Examples
    --------
    A recovery fee is charged only after a default, so it reveals the outcome.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> loans["recovery_fee"] = 50 * loans["default"] * (loans["product"] != "card")
    >>> check = checks.Leakage(target="default", features=["dti", "income", "recovery_fee"])
    >>> result = check.evaluate(loans)
    >>> print(result.details["worst_feature"], result.light)
    recovery_fee red
    """

    requests = "sorted features"
    spec = Spec(
        title="Leakage",
        formula="Per feature, the share of the positives in a region that holds next to "
        "nothing else",
        reading="A long bar marks a feature that predicts the outcome almost perfectly, which "
        "suggests target leakage. Check that its value was known before the outcome.",
        needs=("target", "features"),
        **FAULT_SCALE,
    )
    target_kind = None
    quantity = "leakage"
    thresholds: Thresholds = (0.3, 0.4)
    target_holds: Literal["amounts"] | None = None

    def screen(self, sample: Sample) -> None:
        if all(min(s.events.size, s.others.size) < _FEWEST_EVENTS for s in self._splits(sample)):
            raise NotApplicable(f"It needs {_FEWEST_EVENTS} cases of the rarer outcome.")

    def _check_shared_roles(self, sample: Sample, needs: tuple[str, ...]) -> None:
        if not self._splits(sample):
            raise Undefined("the outcome is the same in all rows that have one")

    def measure_feature(
        self, sample: Sample, feature: Hashable, learned: Any
    ) -> FeatureMeasurement:
        found = [
            (
                *regions.giveaway(split.events, split.others, pure=split.counts_if_pure(regions)),
                regions.name,
                split,
            )
            for split in self._splits(sample)
            for regions in _regions(sample, feature, split)
        ]
        share, stray, where, split = max(found, key=lambda one: round(one[0] - one[1], 12))
        note = (
            f"it {where} for {percent(share)} of {split.name} and for "
            f"{percent(round(stray, 12))} of the others"
        )
        leakage = proportion(share, split.events.size)
        if share:
            details = {"at_median": True} if split.is_median else {}
            return FeatureMeasurement(value=leakage, note=note, details=details)
        hidden = least_visible(split.events, split.others)
        return FeatureMeasurement(value=leakage.widened(0.0, hidden, (0.0, 1.0)))

    def _splits(self, sample: Sample) -> list[_Split]:
        """List the ways to divide the outcomes in two, once for all features."""
        roles, is_count = sample.roles, self.target_holds == "amounts"
        key = (_Split, roles.target, roles.pos_label, sample.weight, sample.client, is_count)
        return sample.remember(key, lambda: _find_splits(sample, is_count=is_count))


def _find_splits(sample: Sample, *, is_count: bool) -> list[_Split]:
    target = sample.column_of("target")
    found = sample.source.whole.summary(ask.Frequent(target))
    ways: list[tuple[ask.Key, tuple[str, str], bool]] = []
    is_text = any(isinstance(label, str) for label in found.labels)
    is_unsigned = is_text or not (set(found.labels) <= {0, 1} or set(found.labels) <= {-1, 1})
    if 0 < found.n_levels <= 2 and is_unsigned and sample.roles.pos_label is None:
        # A classifier needs no positive class, and its sample may hold only two of its classes.
        names = "the commoner class", "the rarer class"
        ways.append((ask.Outcome(target, found.labels[-1]), names, False))
    elif found.n_levels <= 2:
        ways.append((sample.outcome, ("the negative outcomes", "the positive outcomes"), False))
    elif is_count or holds_amounts(sample.source.whole, target):
        amounts = sample.distribution(sample.actual.column)
        if not amounts.rows:
            return []
        low, median, high = amounts.quantiles([0, 0.5, 1]).tolist()
        at_low = float(amounts.weight_up_to(low)) / amounts.total
        at_high = 1 - float(amounts.weight_up_to(high, "left")) / amounts.total
        for edge, share, where in (
            ((median, True), None, ("up to the median", "above the median")),
            ((low, True), at_low, ("at the minimum", "above the minimum")),
            ((high, False), at_high, ("below the maximum", "at the maximum")),
        ):
            if share is None or share >= _OWN_OUTCOME:
                names = f"the targets {where[0]}", f"the targets {where[1]}"
                ways.append((ask.Binned(target, NumericBins((edge,))), names, share is None))
    else:
        raise NotApplicable(
            "It needs a target of two classes, or amounts with fractions or with more than "
            f"{MAX_NUMBERED_CLASSES} values."
        )

    splits = []
    for key, names, is_median in ways:
        sums = sample.sums(by=[key])
        parts = map(Side, sums.weight.tolist(), sums.size.tolist())
        sides = dict(zip(sums.labels, parts, strict=True))
        if 0 in sides and 1 in sides:
            rarer = int(sides[1].total <= sides[0].total * (1 + 1e-9))
            for level in sorted({rarer, 1} if isinstance(key, ask.Outcome) else {rarer}):
                events, others = sides[level], sides[1 - level]
                splits.append(_Split(key, level, events, others, names[level], is_median))
    return splits


def _regions(sample: Sample, feature: Hashable, split: _Split) -> list[Regions]:
    key = (Regions, feature, split, sample.weight)
    return sample.remember(key, lambda: _find_regions(sample, feature, split))


def _find_regions(sample: Sample, feature: Hashable, split: _Split) -> list[Regions]:
    sides = split.level, 1 - split.level
    sums = sample.sums(terms.first, of=[ask.Filled(feature)], by=[split.key])
    filled = dict(zip(sums.labels, sums.totals[0].tolist(), strict=True))
    regions = gap_regions((filled[sides[0]], filled[sides[1]]), split.events, split.others)
    if sample.has_numbers(feature):
        parts = sample.distributions(feature, split.key)
        regions += number_regions(*(parts.get((side,), EMPTY) for side in sides))
    elif sample.source.kind(feature) == "category":
        bins = CategoryBins(tuple(sorted(sample.levels(feature).labels, key=natural_key)))
        parts_by_side = sample.sums(by=[ask.Binned(feature, bins), split.key]).split()
        cells = (parts_by_side[side] for side in sides)
        events, others = (part.spread(part.weight, range(len(bins))) for part in cells)
        regions.append(level_regions(events, others, split.events, split.others))
    return regions
