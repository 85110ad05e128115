"""Which features' shifts moved the mean prediction?"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy import linalg

from skvalid.checks.explanation.drawn_rows import (
    DrawsRows,
    Half,
    bins_of,
    can_be_explained,
    left_out_clause,
    usable,
)
from skvalid.core import Measurement, Spec, UsesModel
from skvalid.core.charts import level_plot
from skvalid.core.spec import OF_MODELS, Settings, in_presets
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.adapters import adapted, n_classes
from skvalid.data.engines.memory.source import without_blas_threads
from skvalid.exceptions import NotApplicable, Undefined
from skvalid.results import Axis
from skvalid.results.formatting import PERCENT, format_interval, format_value, list_some, percent
from skvalid.stats.arrays import Floats, Ints, Mask, pair_table
from skvalid.stats.bins.binning import BinCounts, Bins
from skvalid.stats.disclosure import MIN_CLIENTS
from skvalid.stats.intervals import normal
from skvalid.storable import storable

# The bins of FeaturePSI, so that a suite counts them once for both checks.
_N_BINS = 10
# The fit's cost grows with the cube of the number of bins.
_MOST_BINS = 1_500
# From this share of rows in bins that the reference lacked, a feature's impact is incomplete.
NOTABLE_UNSEEN = 0.01


@dataclass(frozen=True, eq=False)
class AdditiveFit:
    """A regression on the bins of several features.

    Parameters
    ----------
    effects : list of ndarray
        For each feature, what each bin adds to the value.
    covariances : list of ndarray
        Their covariance within the feature.
    r2 : float
        The share of the values' variance that it explains, less what its size alone would.
    """

    effects: list[Floats]
    covariances: list[Floats]
    r2: float

    @classmethod
    def of(
        cls, codes: Sequence[Ints], sizes: Sequence[int], values: Floats, rows: Half
    ) -> "AdditiveFit":
        """Fit by least squares, with a ridge of a tenth of a row to share out equal features."""
        share = rows.mass / rows.mass.sum()
        size = rows.mass.sum() / (share @ rows.weight)
        centred = values - share @ values
        ends = np.cumsum(sizes)
        blocks = [slice(end - count, end) for end, count in zip(ends, sizes, strict=True)]
        places = [column.astype(np.intp) for column in codes]
        features = list(zip(places, sizes, blocks, strict=True))

        def by_bin(terms: Floats) -> Floats:
            return np.concatenate([np.bincount(at, terms, count) for at, count, _ in features])

        held = by_bin(share)
        gram = np.diag(held)
        for (a, height, down), (b, width, across) in combinations(features, 2):
            gram[down, across] = pair_table(a, b, (height, width), share)
        gram += np.triu(gram, 1).T - np.outer(held, held)
        ridge = max(0.1 / size, 1e-7)
        inverse = linalg.inv(gram + ridge * np.eye(len(gram)))
        effects = inverse @ by_bin(share * centred)

        residual = centred - sum(effects[block][at] for at, _, block in features)
        residual -= share @ residual
        free = max(1 - (len(gram) - ridge * np.trace(inverse) + 1) / size, 1 / size)
        noise, spread = float(share @ residual**2) / free, float(share @ centred**2)
        unit = noise * rows.design_effect(residual) / size
        return cls(
            [effects[block] for block in blocks],
            [unit * inverse[block, block] for block in blocks],
            max(1 - noise / spread, 0.0) if spread else 1.0,
        )


@storable("feature_effects")
@dataclass(frozen=True, eq=False)
class FeatureEffects:
    """A feature's bins, how the reference filled them, and what each adds to the prediction."""

    bins: Bins
    counts: BinCounts
    effects: Floats
    covariance: Floats
    known: Mask

    def impact(self, now: BinCounts) -> dict[str, float]:
        """Give what the feature's shift adds to the mean prediction, with its interval."""
        shift = np.where(self.known, now.shares - self.counts.shares, 0.0)
        # Rows in a bin without a known effect are taken to be like the others in the reference.
        shift -= shift.sum() * self.counts.shares * self.known / (self.counts.shares @ self.known)
        variance = float(shift @ self.covariance @ shift)
        for side in (self.counts, now):
            centred = self.effects - side.shares @ self.effects
            spread = float(side.squares @ centred**2)
            variance += spread * side.further_effect(centred) / side.total**2
        estimate = normal(float(shift @ self.effects), variance)
        low, high = estimate.bounds(0.05)
        unseen = max(float((now.shares - self.counts.shares) @ ~self.known), 0.0)
        return {"value": estimate.value, "low": low, "high": high, "unseen": unseen}


@storable("prediction_drivers")
@dataclass(frozen=True, eq=False)
class Drivers:
    """The reference's mean prediction, and the additive model of it."""

    mean: float
    variance: float
    deviation: float
    is_share: bool
    features: dict[Hashable, FeatureEffects]
    left_out: dict[Hashable, str]
    r2: float
    share_drawn: float


def _has_a_mean(settings: Settings) -> bool:
    two_classes = n_classes(adapted(settings.get("estimator"))) == 2
    return can_be_explained(settings) and (settings["preset"] != "classifier" or two_classes)


@in_presets(*OF_MODELS, "monitoring", when=_has_a_mean)
@dataclass(kw_only=True, eq=False, repr=False)
class DriftImpact(DrawsRows, UsesModel):
    """The change in the mean prediction, and the part of it that each feature's shift explains.

    On the reference, the prediction is regressed on the bins of all features together. A feature's
    impact is the change in its bins' shares times their effects. It needs no outcomes and no
    estimator, and it keeps only the effects and the counts. It has no light.

    ``details`` has the ``reference`` and ``current`` means, the ``unexplained`` part of the
    change, and the regression's ``r2``.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio()
    >>> check = checks.DriftImpact(prediction="pd", features=["age", "dti", "purpose"]).fit(loans)
    >>> result = check.evaluate(loans[loans["dti"] > loans["dti"].median()])
    >>> result.table.loc[0, "feature"]
    'dti'
    """

    requests = "own rows"
    spec = Spec(
        title="Drift impact",
        formula="The change in the mean prediction. Per feature, Σ (current − reference share) × "
        "the bin's effect in an additive model of the prediction",
        reading="Each bar is how far one feature's shift has moved the mean prediction. A feature "
        "can shift a lot and have a short bar, if the model hardly depends on it.",
        needs=("prediction", "features"),
        reference="required",
    )

    def features_of(self, sample: Sample) -> list[Hashable]:
        if self.learned is None:
            return sample.features
        return sample.reference_features(self.learned.features)

    def learn(self, sample: Sample) -> Drivers:
        prediction = _prediction(sample)
        (values,) = sample.rows(prediction)
        bins, left_out = usable(
            sample, self.features_of(sample), lambda feature: bins_of(sample, feature, _N_BINS)
        )
        drawn = self.draw(sample, [values], bins)
        (p,), rows = drawn.values, drawn.whole
        codes = dict(zip(bins, drawn.codes(bins), strict=True))

        def strength(feature: Hashable) -> float:
            at = codes[feature]
            means = np.bincount(at, rows.mass * p)[at] / np.bincount(at, rows.mass)[at]
            return float(np.cov(means, aweights=rows.mass, ddof=0))

        if sum(map(len, bins.values())) > _MOST_BINS:
            ranked = sorted(bins, key=strength, reverse=True)
            totals = np.cumsum([len(bins[feature]) for feature in ranked])
            for feature in ranked[int(np.searchsorted(totals, _MOST_BINS, "right")) :]:
                left_out[feature] = "there are too many features, and others explain more"
                del bins[feature], codes[feature]
        # As in a suite, so that the last digits are the same.
        with without_blas_threads():
            fit = AdditiveFit.of(list(codes.values()), list(map(len, bins.values())), p, rows)
        counted = rows.copies if sample.weight and sample.weight.sampling else rows.mass
        counted = counted if sample.client is None else rows.persons
        features = {
            name: _effects(sample, name, bins[name], codes[name], counted, *fitted)
            for name, *fitted in zip(bins, fit.effects, fit.covariances, strict=True)
        }
        mean, variance, _ = _mean(sample)
        low, high = sample.summary(ask.Extent(prediction.column))
        deviation = math.sqrt(np.cov(p, aweights=rows.mass, ddof=0))
        is_share = low >= 0 and high <= 1
        return Drivers(mean, variance, deviation, is_share, features, left_out, fit.r2, drawn.share)

    def measure(self, sample: Sample) -> Measurement:
        before: Drivers = self.learned
        mean, variance, n_rows = _mean(sample)
        change = normal(mean - before.mean, variance + before.variance)

        def impact(feature: Hashable) -> dict[str, float]:
            learnt = before.features[feature]
            return learnt.impact(_scored_counts(sample, feature, learnt.bins))

        impacts, left_out = usable(sample, self.features_of(sample), impact)
        left_out = before.left_out | left_out
        features = sorted(impacts, key=lambda name: -float(f"{abs(impacts[name]['value']):.9g}"))
        table: dict[str, list[Any]] = {"feature": features}
        table |= {key: [impacts[name][key] for name in features] for key in impacts[features[0]]}
        unexplained = change.value - sum(table["value"])
        unit = PERCENT if before.is_share else ""

        def amount(value: float) -> str:
            return signed_amount(value, is_share=before.is_share)

        means = from_to(before.mean, mean, is_share=before.is_share)
        ends = change.interval()
        scaled = ends and before.is_share and (100 * ends[0], 100 * ends[1])
        interval = f" (95% interval {format_interval(scaled or ends)})" if ends else ""
        largest = [f"{name} ({amount(impacts[name]['value'])})" for name in features[:3]]
        unseen = [str(name) for name in features if impacts[name]["unseen"] >= NOTABLE_UNSEEN]
        scale, points = (100, ", in percentage points") if before.is_share else (1, "")
        drawn = {name: np.multiply(scale, table[name]) for name in ("value", "low", "high")}
        axis = Axis(f"Impact on the mean prediction{points}")
        return Measurement(
            value=change,
            n_rows=n_rows,
            statement=f"The mean prediction went {means}, a change of "
            f"{amount(change.value)}{interval}",
            remarks=[
                f"the largest impact is that of {largest[0]}"
                + (f", followed by {list_some(largest[1:])}" if largest[1:] else ""),
                f"the features leave {amount(unexplained)} unexplained",
                f"that includes the effect of values of {list_some(unseen)} which the reference "
                "lacked"
                if unseen
                else "",
                left_out_clause(left_out),
                f"the impacts come from an additive model that explains "
                f"{percent(before.r2, digits=2)} of the prediction's variance on "
                f"{self.drawn_from(before.share_drawn, 'rows of the reference')}",
            ],
            table=table,
            percent=("unseen", "value", "low", "high") if unit else ("unseen",),
            details={
                "reference": before.mean,
                "current": mean,
                "unexplained": unexplained,
                "reference_deviation": before.deviation,
                "r2": before.r2,
                "share_drawn": before.share_drawn,
                "features_left_out": left_out,
            },
            chart=level_plot(table, axis, bars={"Impact": drawn}, horizontal=True),
        )


def from_to(before: float, now: float, *, is_share: bool) -> str:
    """Show two means with enough digits for their difference, if up to six are enough."""
    size, change = max(abs(before), abs(now)), abs(now - before)
    needed = math.floor(math.log10(size)) - math.floor(math.log10(change)) + 1 if change else 0
    digits = needed if 3 < needed <= 6 else 3
    first, last = (
        format_value(mean, PERCENT if is_share else "", digits) for mean in (before, now)
    )
    return f"from {first} to {last}"


def signed_amount(change: float, *, is_share: bool) -> str:
    """Show a change of the prediction with its sign, in percentage points if it is a share."""
    size = format_value(round(change * (100 if is_share else 1), 12), digits=2)
    if is_share and abs(change) < 1e-5:
        size = "0"
    size += ".0" if size.lstrip("-") == "1" else ""
    sign = "+" if change > 0 and size != "0" else ""
    return f"{sign}{size} points" if is_share else f"{sign}{size}"


def _prediction(sample: Sample) -> ask.Number:
    if sample.predicts_classes:
        raise NotApplicable("It needs a numeric prediction, since classes have no mean.")
    return sample.prediction


def _mean(sample: Sample) -> tuple[float, float, int]:
    """Give the mean prediction, its variance and its rows."""
    sums = sample.totals(terms.first, of=[_prediction(sample)])
    return float(sums.means[0, 0]), float(sums.mean_variance()[0]), sums.n_rows


def _scored_counts(sample: Sample, feature: Hashable, bins: Bins) -> BinCounts:
    """Count the rows in each bin that have a prediction, as the mean prediction does."""
    if sample.totals(terms.first, of=[_prediction(sample)]).n_rows == sample.sums().n_rows:
        # These are the counts that FeaturePSI asks for too.
        return sample.bin_counts(feature, bins)
    key = sample.binned(feature, bins)
    return BinCounts.of(sample.sums(of=[_prediction(sample)], by=[key]), bins)


def _effects(
    sample: Sample,
    feature: Hashable,
    bins: Bins,
    codes: Ints,
    counted: Floats,
    effects: Floats,
    covariance: Floats,
) -> FeatureEffects:
    """Centre the effects, and drop those of bins so small that they would describe a person."""
    counts, rows = _scored_counts(sample, feature, bins), np.bincount(codes, counted, len(bins))
    if not (known := rows >= MIN_CLIENTS - 1e-9).any():
        raise Undefined(f"no bin of {feature} has {MIN_CLIENTS} clients")
    centred = effects - np.average(effects, weights=counts.weight * known)
    return FeatureEffects(bins, counts, centred * known, covariance * np.outer(known, known), known)
