"""For which kind of client is the model wrong?"""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skvalid.checks.classification.confusion import cut_of
from skvalid.checks.explanation.drawn_rows import (
    DrawnRows,
    DrawsRows,
    Half,
    bins_of,
    can_be_explained,
    left_out_clause,
    level_numbers,
    usable,
)
from skvalid.checks.explanation.slices import Fault, Feature, Scored, Suspect, conditions_on
from skvalid.core import Measurement, ModelCheck, Spec, Thresholds, Verdict
from skvalid.core.charts import level_plot, threshold_rules
from skvalid.core.parameters import role
from skvalid.core.spec import OF_MODELS, Settings, in_presets, kind_predicted
from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.data.adapters import adapted, n_classes
from skvalid.data.limits import MAX_CLASSES
from skvalid.data.predictions import Predicts, chance_of_error, holds_hard_labels, what_it_predicts
from skvalid.exceptions import Undefined
from skvalid.results import Axis, Light, Plot
from skvalid.results.formatting import PERCENT, count_of, format_interval, format_value, percent
from skvalid.stats.arrays import Floats, Ints
from skvalid.stats.bins.binning import Bins, CategoryBins, NumericBins
from skvalid.stats.intervals import ALPHA, Estimate
from skvalid.stats.summaries.distribution import Distribution

TOO_LOW, TOO_HIGH, POOR_RANKING = "prediction too low", "prediction too high", "poor ranking"
LARGE_ERRORS, WRONG_LABELS, TOO_SURE = "large errors", "wrong labels", "too sure"
HELD_OUT, ALL_ROWS = "held-out rows", "all rows"

# The part of ALPHA for each of up to six held-out slices. Only an interval's lower end confirms, so
# they confirm falsely in 1.05% of samples at most, and the search of all rows in 2.5% at most.
_HELD_OUT_PART = 0.07
_ROUNDING = 1e-9
# From so many rows on: a feature's bins, and the features that are searched in pairs.
_EFFORT = {4_000: (20, 12), 1_000: (10, 8), 0: (5, 4)}


@dataclass(frozen=True, eq=False)
class _Claim:
    """What each row shows against what it should, the same as reported, and the faults' names."""

    compared: tuple[Floats, Floats]
    reported: tuple[Floats, Floats]
    faults: dict[Fault, str]
    events: bool

    def on(self, half: Half) -> Scored:
        return Scored(half, self.compared[0][half.rows], self.compared[1][half.rows], self.events)


def suspects_in(
    drawn: DrawnRows, bins: Mapping[Hashable, Bins], predicts: Predicts, n_paired: int
) -> list[dict[str, Any]]:
    """Search each half and measure on the other. The largest confirmed gap comes first."""
    named, features = [], []
    for (name, cuts), codes in zip(bins.items(), drawn.codes(bins), strict=True):
        words, conditions = conditions_on(name, cuts, codes)
        named.append(words)
        features.append(Feature(codes, conditions))

    def measured(
        claim: _Claim, suspect: Suspect, on: Scored, part: float
    ) -> Iterator[dict[str, Any]]:
        inside, half = suspect.holds(features), on.half
        if (gap := on.gap(inside[half.rows], suspect.fault)) is None:
            return
        low, high = gap.bounds(ALPHA * part)
        if low > 0 and half is not drawn.whole:
            # A lucky split can put most of a slice's defaults in one half.
            together = claim.on(drawn.whole).gap(inside, suspect.fault)
            low = min(low, together.bounds(ALPHA * part)[0] if together else 0.0)
        observed, predicted = (
            float(np.average(column[half.rows], weights=half.mass * inside[half.rows]))
            for column in claim.reported
        )

        def alone(condition: Any) -> float:
            own = on.gap(
                replace(suspect, parts=(condition,)).holds(features)[half.rows], suspect.fault
            )
            return -round(own.bounds(ALPHA)[0], 9) if own else 0.0

        # The condition that shows the fault best by itself is named first.
        parts = sorted(suspect.parts, key=alone) if low > 0 else suspect.parts
        yield {
            "segment": " and ".join(named[f][c] for f, c in parts),
            "fault": claim.faults[suspect.fault],
            "share": float(np.average(inside, weights=drawn.whole.mass)),
            "observed": observed,
            "predicted": predicted,
            "value": gap.value,
            "low": low,
            "high": high,
            "measured_on": ALL_ROWS if half is drawn.whole else HELD_OUT,
        }

    rows: list[dict[str, Any]] = []
    for claim in _claims(drawn, predicts):
        halves = [claim.on(half) for half in drawn.halves()]
        for searched, held_out in (halves, halves[::-1]):
            for suspect in searched.search(features, list(claim.faults), n_paired):
                rows += measured(claim, suspect, held_out, _HELD_OUT_PART)
        # Half the defaults of a small slice are often too few to find it. Counts have known tails,
        # so all rows can be searched instead, at the price of allowing for every possible slice.
        found = any(row["fault"] == TOO_LOW and is_confirmed(row) for row in rows)
        if predicts == "probabilities" and not found:
            whole = claim.on(drawn.whole)
            for suspect in whole.search(features, ["excess"], n_paired):
                rows += filter(is_confirmed, measured(claim, suspect, whole, suspect.prior))

    def order(row: dict[str, Any]) -> float:
        return -round(float(row["value" if is_confirmed(row) else "low"]), 9)

    distinct: dict[tuple[str, str], dict[str, Any]] = {}
    for row in sorted(rows, key=order):
        distinct.setdefault((row["segment"], row["fault"]), row)
    return list(distinct.values())


def is_confirmed(row: Mapping[Any, Any]) -> bool:
    """Tell whether chance is ruled out as the cause of a slice's gap."""
    return bool(row["low"] > _ROUNDING)


def in_words(row: Mapping[Any, Any], predicts: Predicts) -> tuple[str, str]:
    """Name a slice with its size, and say what is wrong in it."""
    unit = "" if predicts == "amounts" else PERCENT
    seen, claimed = (format_value(row[name], unit) for name in ("observed", "predicted"))
    share, gap = (percent(row[name], digits=2) for name in ("share", "value"))
    outcome = "the outcome averages" if predicts == "amounts" else "the default rate is"
    level = f"{outcome} {seen} against {claimed} predicted"
    finding = {
        TOO_LOW: level,
        TOO_HIGH: level,
        POOR_RANKING: f"the model loses {gap} of its power to rank"
        if row["value"] < 1
        else "the model ranks no better than chance",
        TOO_SURE: f"{seen} of the labels are wrong, where the probabilities imply {claimed}",
        LARGE_ERRORS: f"the mean absolute error is {seen} against {claimed} for all rows with "
        f"such predictions, an excess of {gap}",
        WRONG_LABELS: f"{seen} of the labels are wrong against {claimed} for all rows with such "
        f"labels, an excess of {gap}",
    }[row["fault"]]
    return f"where {row['segment']} ({share} of the rows)", finding


def _claims(drawn: DrawnRows, predicts: Predicts) -> list[_Claim]:
    (y, p, *doubt), mass = drawn.values, drawn.whole.mass
    level: dict[Fault, str] = {"excess": TOO_LOW, "shortfall": TOO_HIGH}
    if predicts == "probabilities":
        rates = y, p.clip(0, 1)
        return [_Claim(rates, rates, level | {"ranking": POOR_RANKING}, events=True)]
    if predicts == "classes":
        wrong = (y != p).astype(float)
        if doubt:
            rates = wrong, doubt[0]
            return [_Claim(rates, rates, {"excess": TOO_SURE}, events=True)]
        rates = wrong, _group_means(wrong, p.astype(np.intp), mass)
        return [_Claim(rates, rates, {"excess": WRONG_LABELS}, events=True)]
    error = np.abs(y - p)
    # Any bias is a large share of a prediction near zero, so the usual error is the least size.
    size = np.maximum(np.abs(p), np.average(error, weights=mass))
    bands = NumericBins.fit(Distribution.of(p, mass), 20).assign(p)
    errors = error, _group_means(error, bands, mass)
    bias = _Claim((size + y - p, size), (y, p), level, events=False)
    if error.max() <= _ROUNDING * size.max():
        return [bias]
    return [bias, _Claim(errors, errors, {"excess": LARGE_ERRORS}, events=False)]


def _group_means(values: Floats, groups: Ints, mass: Floats) -> Floats:
    return np.asarray(
        np.bincount(groups, mass * values)[groups] / np.bincount(groups, mass)[groups]
    )


def _limits(settings: Settings) -> Thresholds:
    # A right classifier errs more near its boundary, and only its probabilities say how much.
    claims = settings["preset"] != "classifier" or n_classes(adapted(settings.get("estimator"))) > 2
    return WeakSegments.thresholds if claims else None


@in_presets(*OF_MODELS, when=can_be_explained, predicts=kind_predicted, thresholds=_limits)
@dataclass(kw_only=True, eq=False, repr=False)
class WeakSegments(DrawsRows, ModelCheck):
    """The worst slice of one or two features, where the model is wrong beyond chance.

    The rows are split in halves, by client. Each half is searched, and the other half measures what
    it found. If that confirms no probability as too low, all rows are searched for one, with an
    interval that allows for every possible slice. A gap counts only as far as the slice is worse
    than both the model's claim and the other rows.

    The value is the largest gap whose interval lies above zero, or else zero. So a yellow light
    needs a gap that is both real and large. A green light is never conclusive.

    Parameters
    ----------
    predicts : {"probabilities", "amounts", "classes"}, optional
        Probabilities are searched for miscalibration and poor ranking, amounts for bias and large
        errors, and classes for wrong labels. By default the target and the prediction tell.
    max_rows : int, default 50000
        Of more distinct rows, about this many are drawn at random, with each client's together.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(20_000)
    >>> loans.loc[loans["purpose"] == "car", "pd"] /= 2
    >>> check = checks.WeakSegments(target="default", prediction="pd", features=["purpose", "age"])
    >>> result = check.evaluate(loans)
    >>> result.table.loc[0, ["segment", "fault"]].tolist()
    ['purpose is car', 'prediction too low']
    """

    requests = "own rows"
    spec = Spec(
        title="Weak segments",
        formula="The largest confirmed gap in calibration, ranking or error, relative to what is "
        "expected, in a slice of one or two features",
        reading="Each bar is a suspect slice, under its number in the table. It is weak if the bar "
        "passes the yellow limit and its whole interval lies above zero. A grey bar is neither "
        "shown to be weak nor cleared.",
        unit=PERCENT,
        needs=("target", "prediction", "features"),
        response="probability",
        direction="lower",
        range=(0, math.inf),
    )
    target_kind = None

    thresholds: Thresholds = (0.25, 0.5)
    predicts: Predicts | None = None
    max_rows: int = 50_000
    cutoff: float | None = role()

    def needs_scores(self, sample: Sample) -> bool:
        return self.predicts == "probabilities" and holds_hard_labels(sample)

    def measure(self, sample: Sample) -> Measurement:
        predicts = self.predicts or what_it_predicts(sample)

        def text_bins(feature: Hashable) -> Bins | None:
            return None if sample.source.kind(feature) == "number" else bins_of(sample, feature, 2)

        values = _outcomes_and_predictions(sample, predicts, self.cutoff)
        known, left_out = usable(sample, self.features_of(sample), text_bins)
        drawn = self.draw(sample, values, known)
        size = drawn.whole.copies.sum()
        n_bins, n_paired = next(effort for least, effort in _EFFORT.items() if size >= least)
        bins = {
            name: drawn.numeric_bins(sample, name, n_bins) if cuts is None else cuts
            for name, cuts in known.items()
        }
        if not (rows := suspects_in(drawn, bins, predicts, n_paired)):
            raise Undefined("no slice has enough rows and outcomes to be tested")

        table: dict[str, list[Any]] = {"number": list(range(1, len(rows) + 1))}
        table |= {name: [row[name] for row in rows] for name in rows[0]}
        lights = [self._light(row) for row in rows]
        if self.policy.thresholds:
            table |= {"light": lights, "conclusive": [light is not None for light in lights]}
        further = sum(bool(light and light.is_alarm) for light in lights[1:])
        rates = () if predicts == "amounts" else ("observed", "predicted")
        top = rows[0]
        return Measurement(
            value=Estimate(top["value"], lambda _: (top["low"], top["high"]))
            if is_confirmed(top)
            else 0.0,
            verdict=self._verdict(top),
            n_rows=sample.n_rows - _n_incomplete(sample, values),
            statement=self._statement(top, predicts),
            remarks=[
                f"the table has {count_of(further, 'more weak segment')}" if further else "",
                left_out_clause(left_out),
                self._method(top, drawn.share, by_client=sample.client is not None),
            ],
            table=table,
            keys=("segment", "fault"),
            percent=("share", "value", "low", "high", *rates),
            details={
                "predicts": predicts,
                "share_drawn": drawn.share,
                "features_left_out": left_out,
            },
            chart=self._bars(table),
        )

    def _bars(self, table: dict[str, list[Any]]) -> Plot:
        # A long label is cut at its end, so the fault comes first, and in short.
        labels = [
            f"{number}. {fault.removeprefix('prediction ')}: {segment}"
            for number, fault, segment in zip(
                table["number"], table["fault"], table["segment"], strict=True
            )
        ]
        lights = [light or Light.GREY for light in table["light"]] if "light" in table else None
        drawn, rules = {**table, "number": labels, "light": lights}, threshold_rules(self.policy)
        return level_plot(drawn, Axis("Gap", PERCENT), "Segment", rules=rules, horizontal=True)

    def _light(self, row: dict[str, Any]) -> Light | None:
        """Colour a slice that is shown to be weak or sound. One that is neither has no light."""
        light = self.policy.light(row["value"])
        if light and light.is_alarm and is_confirmed(row):
            return light
        return Light.GREEN if self.policy.light(row["high"]) == Light.GREEN else None

    def _verdict(self, top: dict[str, Any]) -> Verdict | None:
        if self.policy.thresholds is None:
            return None
        if (light := self._light(top)) is None or not light.is_alarm:
            return Verdict(Light.GREEN, False)
        is_red = self.policy.light(top["low"]) == Light.RED
        return Verdict(light, True, Light.RED if is_red else Light.YELLOW)

    def _statement(self, top: dict[str, Any], predicts: Predicts) -> str:
        finding = ": ".join(in_words(top, predicts))
        if math.isinf(top["value"]):
            finding += ", an infinite gap"
        else:
            if top["fault"] in (TOO_LOW, TOO_HIGH, TOO_SURE):
                gap = percent(top["value"], digits=2)
                finding += f", a gap of {gap} beyond any that the other rows share"
            finding += f" (95% interval {format_interval((top['low'], top['high']), PERCENT)})"
        if not is_confirmed(top):
            return f"No weak segment was confirmed; the main suspect was {finding}"
        if self.policy.thresholds is None:
            return f"The model is weakest {finding}"
        light = self.policy.light(top["value"])
        limit = percent(self.policy.thresholds[light == Light.RED])
        if light == Light.GREEN:
            return f"No confirmed gap reaches the yellow limit of {limit}; the largest is {finding}"
        return f"The model is weakest {finding}, at or above the {light} limit of {limit}"

    def _method(self, top: dict[str, Any], share: float, *, by_client: bool) -> str:
        rows = self.drawn_from(share, "rows")
        if top["measured_on"] == ALL_ROWS:
            return (
                f"this slice was both found and measured on {rows}, so its gap may be overstated, "
                "but its interval allows for the search"
            )
        split = ", split by client" if by_client else ""
        return f"slices were found on one half of {rows} and measured on the other{split}"


def _outcomes_and_predictions(
    sample: Sample, predicts: Predicts, cutoff: float | None
) -> list[Floats]:
    if predicts == "probabilities":
        return sample.rows(sample.outcome, sample.probability)
    if predicts == "amounts":
        return sample.rows(sample.actual, sample.forecast)
    if cut := cut_of(sample, cutoff):
        outcomes, scores = sample.rows(sample.outcome, ask.Number(cut.column))
        return [outcomes, np.where(np.isnan(scores), np.nan, cut(np, scores))]
    target, predicted = sample.column_of("target"), sample.predicted("predict")
    sample.level(target, "target", MAX_CLASSES)
    classes = CategoryBins(tuple(sample.levels(target).labels))
    numbers = (level_numbers(sample, column, classes) for column in (target, predicted))
    labels = [np.where(column == len(classes) - 1, np.nan, column) for column in numbers]
    doubt = chance_of_error(sample)
    return labels + (sample.rows(doubt) if doubt else [])


def _n_incomplete(sample: Sample, values: list[Floats]) -> int:
    """Count the rows with a weight that lack an outcome or a prediction."""
    lacking, weights = np.isnan(values[0] + values[1]), sample.row_weights()
    share = np.mean(lacking if weights is None else lacking[weights > 0])
    return round(float(share) * sample.n_rows)
