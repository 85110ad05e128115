"""Does a feature reveal the outcome?"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from skvalid.checks.data import leak_regions
from skvalid.core import FeatureCheck, FeatureMeasurement, Spec, Thresholds, UsesTarget
from skvalid.core.membership import OF_MODELS, in_presets
from skvalid.core.spec import FAULT_SCALE
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.predictions import holds_amounts
from skvalid.exceptions import NotApplicable, Undefined
from skvalid.results.formatting import percent
from skvalid.stats.bins.binning import CategoryBins, NumericBins
from skvalid.stats.intervals import proportion
from skvalid.stats.labels import natural_key
from skvalid.stats.summaries.distribution import EMPTY

_FEWEST_EVENTS = 10
# The lowest or highest amount is an outcome of its own, like no loss, if this share has it.
_OWN_OUTCOME = 0.01


@dataclass(frozen=True)
class _Split:
    """The rows in two parts by their outcome. The part ``level`` holds the events."""

    key: ask.Key
    level: int
    events: leak_regions.Side
    others: leak_regions.Side
    name: str
    is_median: bool = False

    def counts_if_pure(self, regions: leak_regions.Regions) -> bool:
        """Tell whether purity is enough. An honest feature's tail is pure in high amounts."""
        return isinstance(self.key, ask.Outcome) or not (self.is_median or regions.is_tail)


@in_presets(*OF_MODELS)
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

    def screen(self, sample: Sample) -> None:
        if all(min(s.events.size, s.others.size) < _FEWEST_EVENTS for s in _splits(sample)):
            raise NotApplicable(f"It needs {_FEWEST_EVENTS} cases of the rarer outcome.")

    @staticmethod
    def _check_shared_roles(sample: Sample, needs: tuple[str, ...]) -> None:
        if not _splits(sample):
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
            for split in _splits(sample)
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
        hidden = leak_regions.least_visible(split.events, split.others)
        return FeatureMeasurement(value=leakage.widened(0.0, hidden, (0.0, 1.0)))


def _splits(sample: Sample) -> list[_Split]:
    """List the ways to divide the outcomes in two, once for all features."""
    roles = sample.roles
    key = (_Split, roles.target, roles.pos_label, sample.weight, sample.client)
    return sample.remember(key, lambda: _find_splits(sample))


def _find_splits(sample: Sample) -> list[_Split]:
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
    elif holds_amounts(sample.source.whole, target):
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
        raise NotApplicable("It needs a target of two classes or of amounts.")

    splits = []
    for key, names, is_median in ways:
        sums = sample.sums(by=[key])
        parts = map(leak_regions.Side, sums.weight.tolist(), sums.size.tolist())
        sides = dict(zip(sums.labels, parts, strict=True))
        if 0 in sides and 1 in sides:
            rarer = int(sides[1].total <= sides[0].total * (1 + 1e-9))
            for level in sorted({rarer, 1} if isinstance(key, ask.Outcome) else {rarer}):
                events, others = sides[level], sides[1 - level]
                splits.append(_Split(key, level, events, others, names[level], is_median))
    return splits


def _regions(sample: Sample, feature: Hashable, split: _Split) -> list[leak_regions.Regions]:
    key = (leak_regions.Regions, feature, split, sample.weight)
    return sample.remember(key, lambda: _find_regions(sample, feature, split))


def _find_regions(sample: Sample, feature: Hashable, split: _Split) -> list[leak_regions.Regions]:
    sides = split.level, 1 - split.level
    sums = sample.sums(terms.first, of=[ask.Filled(feature)], by=[split.key])
    filled = dict(zip(sums.labels, sums.totals[0].tolist(), strict=True))
    regions = leak_regions.gap_regions(
        (filled[sides[0]], filled[sides[1]]), split.events, split.others
    )
    if sample.has_numbers(feature):
        parts = sample.distributions(feature, split.key)
        regions += leak_regions.number_regions(*(parts.get((side,), EMPTY) for side in sides))
    elif sample.source.kind(feature) == "category":
        bins = CategoryBins(tuple(sorted(sample.levels(feature).labels, key=natural_key)))
        parts_by_side = sample.sums(by=[ask.Binned(feature, bins), split.key]).split()
        cells = (parts_by_side[side] for side in sides)
        events, others = (part.spread(part.weight, range(len(bins))) for part in cells)
        regions.append(leak_regions.level_regions(events, others, split.others))
    return regions
