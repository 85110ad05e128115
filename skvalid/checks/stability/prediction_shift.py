"""Has the level or the tail of the predictions moved?"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skvalid.checks.explanation.drift_impact import from_to
from skvalid.checks.stability.psi_by_period import by_span, months_of, usual_for
from skvalid.checks.stability.readings import Reading, grown, judged_apart
from skvalid.core import Measurement, Spec, Thresholds, UsesDate, UsesModel
from skvalid.core.charts import charted
from skvalid.core.measurement import evidence_columns
from skvalid.core.parameters import role
from skvalid.core.spec import OF_MODELS, in_presets, kind_predicted
from skvalid.data import Roles, Sample, terms
from skvalid.data import requests as ask
from skvalid.data.adapters import regresses
from skvalid.data.predictions import Predicts, class_codes
from skvalid.exceptions import Undefined
from skvalid.results import Axis
from skvalid.results.formatting import PERCENT, format_value
from skvalid.stats.arrays import Floats
from skvalid.stats.bins.binning import Bins, CategoryBins, NumericBins
from skvalid.stats.labels import natural_key
from skvalid.storable import storable

MEAN, _NEW_LABELS = "mean prediction", "share of the rows with a label that is new"
_TAIL, _FEWEST_ROWS = 0.01, 50
# The limits of a share's growth, as multiples of those of the mean: by default 1.5 and 3 times.
_TAIL_LIMITS = (2, 4)


def _magnitude(xp: Any, value: Any) -> Any:
    return xp.abs(value)


@storable("watched_share")
@dataclass(frozen=True)
class _Watched:
    """The mean prediction, or the share of the rows in one bin, in the reference.

    The bin is one of those that all figures share, unless it has ``bins`` of its own.
    """

    name: str
    place: int | None
    reading: Reading
    by_span: Sequence[float]
    bins: Bins | None = None


@storable("usual_predictions")
@dataclass(frozen=True, eq=False)
class _Usual:
    bins: Bins
    watched: list[_Watched]
    magnitude: float = math.nan
    is_share: bool = False
    varies: bool = False


@in_presets(*OF_MODELS, "monitoring", predicts=kind_predicted)
@dataclass(kw_only=True, eq=False, repr=False)
class PredictionShift(UsesModel, UsesDate):
    """The change in the mean prediction and in the share of extreme predictions.

    The bins of ``PSI`` miss a tail, such as 1% of fraud scores that jump. The value is the change
    in the mean, over the mean magnitude in the reference. The table also has the share of the rows
    past the ``cutoff``, past the reference's top percentile, and for amounts under its lowest.
    For predicted classes, as text or as a few neighbouring whole numbers, it has the share of each.
    A share's value is its relative change.

    Parameters
    ----------
    thresholds : tuple of float or None, default (0.25, 0.5)
        The limits for the mean. A share may grow by twice and four times these, or shrink by the
        same factors, which are 1.5 and 3 by default.
    predicts : {"probabilities", "amounts", "classes"}, optional
        The kind of model, which says whether whole numbers are classes.

    Examples
    --------
    >>> from skvalid import checks
    >>> before = {"score": [0.001, 0.002, 0.003, 0.004] * 500}
    >>> now = {"score": before["score"][:-20] + [0.9] * 20}
    >>> result = checks.PredictionShift(prediction="score").fit(before).evaluate(now)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Shift of the predictions",
        formula="Change in the mean prediction over its mean magnitude in the reference",
        reading="A bar far from zero means that the model's output is higher or lower than in the "
        "reference, on average or in its tail.",
        direction="zero",
        unit=PERCENT,
        needs=("prediction",),
        reference="required",
    )

    thresholds: Thresholds = (0.25, 0.5)
    predicts: Predicts | None = None
    cutoff: float | None = role()

    def roles_used(self, roles: Roles) -> set[str]:
        """Count the cut-off, which other checks use only with outcomes or groups."""
        return super().roles_used(roles) | {"cutoff"}

    def learn(self, sample: Sample) -> _Usual:
        column, months = sample.output, months_of(sample)
        bins, names = _watched_bins(sample, column, self.predicts)
        usual = _Usual(bins, [])
        if isinstance(bins, NumericBins):
            magnitude = float(sample.totals(_magnitude, of=[sample.prediction]).means[0, 0])
            low, high = sample.summary(ask.Extent(column))
            usual = _Usual(bins, [], magnitude, low >= 0 and high <= 1, low < high)
        figures: list[tuple[int | None, str, Bins | None]] = [(*one, None) for one in names.items()]
        if isinstance(bins, NumericBins) and sample.roles.cutoff is not None:
            safer = sample.higher_is_safer
            past = NumericBins(((float(sample.roles.cutoff), safer),))
            figures.insert(1, (int(not safer), "share of the rows past the cut-off", past))
        for place, name, own in figures:
            reading = _reading(sample, own or bins, place)
            spans = (
                _spans(sample, own or bins, usual.magnitude, place, reading, *months)
                if months
                else []
            )
            usual.watched.append(_Watched(name, place, reading, spans, own))
        return usual

    def measure(self, sample: Sample) -> Measurement:
        usual: _Usual = self.learned
        now = [_reading(sample, one.bins or usual.bins, one.place) for one in usual.watched]
        if usual.watched[-1].name == _NEW_LABELS and not now[-1].seen:
            usual, now = replace(usual, watched=usual.watched[:-1]), now[:-1]
        rows, policies = [], []
        for one, reading in zip(usual.watched, now, strict=True):
            policy = self.policy
            if one.place is None:
                rows.append(reading.less(one.reading).map(lambda gap: gap / (usual.magnitude or 1)))
            else:
                rows.append(reading.log_ratio(one.reading).map(_factor))
                if limits := policy.thresholds:
                    wider = limits[0] * _TAIL_LIMITS[0], limits[1] * _TAIL_LIMITS[1]
                    policy = replace(policy, thresholds=wider)
            policies.append(policy)
        names = [one.name for one in usual.watched]
        judged = judged_apart(names, rows, policies)
        has_mean = names[0] == MEAN
        largest = has_mean + int(np.argmax([abs(row.value) for row in rows[has_mean:]]))
        lead = 0 if has_mean else largest
        rows[has_mean:] = [row.map(_change) for row in rows[has_mean:]]
        table: dict[str, Any] = {
            "measure": names,
            "reference": [one.reading.seen for one in usual.watched],
            "current": [reading.seen for reading in now],
            **evidence_columns(rows),
            **judged.light_columns,
        }
        if any(seasonal := [usual_for(sample, one.by_span) for one in usual.watched]):
            table["usual"] = seasonal
        moves = [
            f"the {name} went {from_to(was, has, is_share=usual.is_share or name != MEAN)}"
            for name, was, has in zip(names, table["reference"], table["current"], strict=True)
        ]
        ends = sample.summary(ask.Extent(sample.output)) if usual.varies else (0, 1)
        is_frozen = ends[0] == ends[1] and sample.n_rows >= _FEWEST_ROWS
        limits = None if has_mean else policies[lead].thresholds
        factors = " and ".join(f"{1 + limit:g}" for limit in limits or ())
        has_tail = has_mean and (table["reference"][largest] or table["current"][largest])
        said = [moves[lead], moves[largest]] if has_tail else [moves[lead]]
        return Measurement(
            value=rows[lead],
            verdict=judged.verdict,
            n_rows=sample.n_rows,
            statement="Since the reference, " + ", and ".join(said),
            remarks=[factors and f"a share's limits are a rise or a fall by factors of {factors}"],
            keys=("measure",),
            percent=("value", "low", "high", "usual"),
            details={"is_share": usual.is_share} | ({"frozen": True} if is_frozen else {}),
            **charted(table, Axis("Change", PERCENT)),
        )


def _factor(log_ratio: float) -> float:
    """Give the factor by which a share grew or, with a minus, shrank, less 1."""
    return math.copysign(grown(abs(log_ratio)), log_ratio)


def _change(factor: float) -> float:
    return factor if factor >= 0 else 1 / (1 - factor) - 1


def _watched_bins(
    sample: Sample, column: Hashable, predicts: Predicts | None
) -> tuple[Bins, dict[int | None, str]]:
    """Choose the bins whose shares are watched, and name them. ``None`` stands for the mean."""
    if sample.predicts_classes or _are_classes(sample, class_codes(sample, column), predicts):
        labels = sorted(sample.levels(column).labels, key=natural_key)
        names = [f"share of the rows predicted as {label}" for label in labels]
        return CategoryBins(tuple(labels)), dict(enumerate([*names, _NEW_LABELS]))
    if not (values := sample.distribution(column)).rows:
        raise Undefined("no row has a prediction")
    safer = sample.higher_is_safer
    low, high = sample.inner_range(values, _TAIL)
    edge = low if safer else high
    name = f"share of the predictions {'below' if safer else 'above'} {format_value(edge)}"
    bins = NumericBins(((edge, not safer),))
    # Amounts matter at both ends.
    if not safer and low < high and max(map(abs, sample.summary(ask.Extent(column)))) > 1:
        lowest = f"share of the predictions below {format_value(low)}"
        return NumericBins(((low, False), (high, True))), {None: MEAN, 2: name, 0: lowest}
    return bins, {None: MEAN, int(not safer): name}


def _are_classes(sample: Sample, codes: set[int], predicts: Predicts | None) -> bool:
    """Tell classes, whose numbers are neighbours, from the few steps of a scale."""
    if len(codes) < 2:
        return False
    is_scale = predicts != "classes"
    if predicts is None:
        is_scale = regresses(sample.roles.estimator) or max(codes) - min(codes) > 2 * len(codes)
    is_scale |= sample.higher_is_safer or sample.roles.cutoff is not None
    return codes == {0, 1} or not is_scale


def _reading(sample: Sample, bins: Bins, place: int | None) -> Reading:
    if place is None:
        return Reading.of(sample.totals(terms.first, of=[sample.prediction]).mean_estimates()[0])
    sums = sample.sums(by=[sample.binned(sample.output, bins)])
    places = np.array(sums.labels)
    share = sums.share(places == place, places != len(bins) - 1)
    if math.isnan(share.value):
        raise Undefined("no row has a prediction")
    return Reading.of_share(share)


def _spans(
    sample: Sample,
    bins: Bins,
    magnitude: float,
    place: int | None,
    whole: Reading,
    key: ask.Period,
    months: list[Hashable],
) -> list[float]:
    """Give the largest shift of each length of the reference's own periods, less its noise."""
    if place is None:
        sums = sample.sums(terms.first, of=[sample.prediction], by=[key])
        tops = sums.totals[0]
    else:
        sums = sample.sums(by=[key, sample.binned(sample.output, bins)])
        tops = sums.weight * [level[1] == place for level in sums.levels]

    def shift(runs: Floats) -> Floats:
        errors = np.sqrt(whole.variance * sums.weight.sum() / runs[:, 1])
        means = runs[:, 0] / runs[:, 1]
        if place is None:
            return np.asarray((np.abs(means - whole.value) - 2 * errors) / magnitude)
        # The root of a count has the same noise however small the count is.
        gap = np.sqrt(means / whole.value) - 1
        root = 1 + np.sign(gap) * np.maximum(np.abs(gap) - errors / whole.value / 2, 0)
        return np.asarray(np.expm1(2 * np.abs(np.log(root))))

    return by_span(np.transpose([sums.spread(one, months) for one in (tops, sums.weight)]), shift)
