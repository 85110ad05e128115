"""Which feature or class is behind a fall in performance?

Either its link with the outcome has faded, as when its feed is stale, or the model has become
wrong in one of its bins.
"""

import contextlib
import math
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from skvalid.checks.classification.confusion import Confusion
from skvalid.checks.explanation.drawn_rows import bins_of
from skvalid.checks.explanation.drift_impact import from_to
from skvalid.checks.stability.readings import Reading
from skvalid.core.policy import CONCLUSIVE_P
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.limits import MAX_CLASSES
from skvalid.data.outliers import without_outliers
from skvalid.data.predictions import Predicts
from skvalid.exceptions import InputError, NotApplicable, Undefined
from skvalid.measures.errors import R2
from skvalid.results.formatting import percent
from skvalid.stats.arrays import ratio
from skvalid.stats.bins.binning import Bins
from skvalid.stats.intervals import ALPHA, critical_value, difference
from skvalid.stats.labels import spelling_key
from skvalid.storable import storable

_N_BINS = 10
# A link has faded if it kept this much less of its strength than the other features' links did.
_FADED = 0.8
# Links that are weaker than the root of this say little about what the others have kept.
_SLIGHT = 0.02
# A link of this part of the strongest one is too weak to be behind a fall.
_MINOR = 0.25
_STRICT, _FEWEST = 0.002, 100
# A bin has become weak if its error rate grew so much more than that of the other rows.
_WEAKER = 1.25
# A class is new if it has this share now, and would have had so many rows of the reference.
_NEW_SHARE, _NEW_ROWS = 0.01, 20


@storable("feature_link")
@dataclass(frozen=True, eq=False)
class Link:
    """A feature's bins, its correlation ratio with the outcome, and the errors in each bin."""

    bins: Bins
    strength: float
    size: float
    # The impurity of classes. With a rarer class, the same link has a lower correlation ratio.
    impurity: float = 1.0
    # For a classifier: the error rate within a bin, and in the other rows.
    errors: dict[int, tuple[Reading, Reading]] = field(default_factory=dict)


def links_of(
    sample: Sample, kind: Predicts, before: Mapping[Hashable, Link] | None, *, anew: bool = True
) -> dict[Hashable, Link]:
    """Measure each feature that can be measured. The checks of features report the others.

    The reference's bins would show no link in a feature that has merely changed its unit. So its
    strength is measured on bins that are fitted ``anew``, which takes a sort.
    """

    def attempt(feature: Hashable) -> Link | None:
        with contextlib.suppress(InputError, Undefined):
            bins = before[feature].bins if before else None
            if bins is None or not anew:
                return link_of(sample, kind, feature, bins)
            sample.binned(feature, bins)  # This refuses a feature whose type has changed.
            own = link_of(sample, kind, feature)
            # Only a classifier's errors are compared bin by bin.
            if kind != "classes":
                return own
            return replace(link_of(sample, kind, feature, bins), strength=own.strength)
        return None

    if before is None and sample.roles.features is None:
        return {}
    features: list[Hashable] = list(before or ())
    with contextlib.suppress(NotApplicable):
        features = sample.features if before is None else features
    found = zip(features, sample.each(attempt, features), strict=True)
    return {feature: link for feature, link in found if link}


def link_of(sample: Sample, kind: Predicts, feature: Hashable, bins: Bins | None = None) -> Link:
    """Measure one feature, by default on bins of its own."""
    key = sample.binned(feature, bins or bins_of(sample, feature, _N_BINS))
    errors = {}
    if kind == "amounts":
        sample = without_outliers(sample)
        sums = sample.totals(terms.first, of=[sample.actual], by=[key])
        weight, totals = sums.weight, sums.totals
        spread = R2.sums(sample).means[1, 0]
    else:
        target = sample.level(sample.column_of("target"), "target", MAX_CLASSES)
        sums = sample.totals(of=(), by=[key, target if kind == "classes" else sample.outcome])
        levels = [list(dict.fromkeys(side)) for side in zip(*sums.levels, strict=True)]
        totals = sums.spread(sums.weight, *levels).T
        weight = totals.sum(axis=0)
        spread = 1 - float(np.square(totals.sum(axis=1) / weight.sum()).sum())
        errors = _errors(sample, key, target) if kind == "classes" else {}
    gaps = totals / weight - totals.sum(axis=1, keepdims=True) / weight.sum()
    size = float(sums.pooled().size[0])
    between = float(ratio(np.average((gaps**2).sum(axis=0), weights=weight), spread))
    return Link(
        key.bins,
        math.sqrt(max(between - (len(weight) - 1) / size, 0)),
        size,
        1.0 if kind == "amounts" else spread,
        errors,
    )


def _errors(
    sample: Sample, key: ask.Binned, target: ask.Level
) -> dict[int, tuple[Reading, Reading]]:
    predicted = sample.level(sample.predicted("predict"), "prediction", MAX_CLASSES)
    sums = sample.totals(of=(), by=[key, target, predicted])
    places, wrong = np.array(sums.labels), np.array([a != b for _, a, b in sums.levels])
    return {
        place: (
            Reading.of_share(sums.share(wrong, inside)),
            Reading.of_share(sums.share(wrong, ~inside)),
        )
        for place in np.unique(places).tolist()
        if (~(inside := places == place)).any() and sums.shows(inside) and sums.shows(~inside)
    }


def faded_link(
    before: Mapping[Hashable, Link], now: Mapping[Hashable, Link], *, is_proven: bool
) -> str:
    """Name the feature whose link with the outcome is really weaker, and more so than others'.

    That needs less proof if a fall in performance ``is_proven``, since it then only explains one.
    """
    alpha = ALPHA if is_proven else _STRICT
    # The ratio of a few positives scatters more than its formula says.
    if not is_proven and any(link.size * link.impurity < _FEWEST for link in now.values()):
        return ""

    def expected(was: Link, has: Link) -> Link:
        rarer = math.sqrt(min(has.impurity / was.impurity, 1)) if was.impurity else 1.0
        return replace(was, strength=was.strength * rarer)

    pairs = {name: (expected(before[name], link), link) for name, link in now.items()}

    def fall(name: Hashable) -> float:
        was, has = pairs[name]
        return (was.strength - has.strength) / math.sqrt(1 / was.size + 1 / has.size)

    if len(pairs) < 2 or not fall(name := max(pairs, key=fall)) > critical_value(
        alpha / len(pairs)
    ):
        return ""
    was, has = (link.strength for link in pairs.pop(name))
    others = np.array([[link.strength for link in pair] for pair in pairs.values()])
    kept = (others[:, 0] @ others[:, 1] + _SLIGHT) / (others[:, 0] @ others[:, 0] + _SLIGHT)
    if has / was > _FADED * kept or was < _MINOR * others[:, 0].max():
        return ""
    return (
        f"the link between the outcome and {name} has weakened most, from a correlation ratio of "
        f"{before[name].strength:.2f} to {has:.2f}"
    )


def weakened_bin(before: Mapping[Hashable, Link], now: Mapping[Hashable, Link]) -> str:
    """Name the bin whose error rate really rose, against the reference and the other rows."""
    found = [
        (name, place, before[name].errors[place], pair)
        for name, link in now.items()
        for place, pair in link.errors.items()
        if place in before[name].errors
    ]
    best, words = 0.0, ""
    for name, place, was, has in found:
        inside, outside = (one.log_ratio(other) for one, other in zip(has, was, strict=True))
        excess, alpha = difference(inside, outside), 2 * CONCLUSIVE_P / len(found)
        low = min(inside.bounds(alpha)[0], excess.bounds(ALPHA)[0])
        if low > best and min(inside.value, excess.value) >= math.log(_WEAKER):
            rates = from_to(was[0].seen, has[0].seen, is_share=True)
            where = f"{name} is {now[name].bins.labels[place]}"
            best, words = low, f"where {where}, the error rate went {rates}"
    return words


def new_class(sample: Sample, known: Collection[Hashable], error: Reading) -> str:
    """Name the largest class that is never predicted, and that the reference hardly had."""
    confusion = Confusion.of(sample, None)
    # The reference's error rate tells how many rows it is worth, whatever its weights.
    rows_before = ratio(error.value * (1 - error.value), error.variance)
    for place in np.argsort(-confusion.weight.sum(axis=1)).tolist():
        label = confusion.labels[place]
        if str(spelling_key(label)) in known or confusion.weight[:, place].any():
            continue
        share = confusion.sums.share(confusion.cells[0] == place)
        if (
            share.value >= _NEW_SHARE
            and share.bounds(2 * CONCLUSIVE_P)[0] * rows_before >= _NEW_ROWS
        ):
            return (
                f"{percent(share.value, 2)} of the outcomes are of the class {label}, which the "
                "model never predicts and which was rare or absent in the reference"
            )
    return ""
