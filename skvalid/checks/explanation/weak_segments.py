"""For which kind of client is the model wrong?"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from skvalid.checks.drawn_rows import (
    DrawsRows,
    bins_of,
    can_be_explained,
    left_out_clause,
    level_numbers,
    usable,
)
from skvalid.checks.explanation.suspects import (
    ALL_ROWS,
    TOO_HIGH,
    TOO_LOW,
    in_words,
    is_confirmed,
    suspects_in,
)
from skvalid.core import Measurement, ModelCheck, Spec, Thresholds, Verdict
from skvalid.core.charts import level_plot, threshold_rules
from skvalid.core.membership import OF_MODELS, Settings, in_presets, kind_predicted
from skvalid.data import Sample
from skvalid.data.adapters import adapted, n_classes
from skvalid.data.class_probabilities import chance_of_error
from skvalid.data.limits import MAX_CLASSES
from skvalid.data.predictions import Predicts, holds_hard_labels, what_it_predicts
from skvalid.exceptions import Undefined
from skvalid.results import Axis, Light, Plot
from skvalid.results.formatting import PERCENT, count_of, format_interval, percent
from skvalid.stats.arrays import Floats
from skvalid.stats.bins.binning import Bins, CategoryBins
from skvalid.stats.intervals import Estimate

# From so many rows on: a feature's bins, and the features that are searched in pairs.
_EFFORT = {4_000: (20, 12), 1_000: (10, 8), 0: (5, 4)}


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

    def needs_scores(self, sample: Sample) -> bool:
        return self.predicts == "probabilities" and holds_hard_labels(sample)

    def measure(self, sample: Sample) -> Measurement:
        predicts = self.predicts or what_it_predicts(sample)

        def text_bins(feature: Hashable) -> Bins | None:
            return None if sample.source.kind(feature) == "number" else bins_of(sample, feature, 2)

        values = _outcomes_and_predictions(sample, predicts)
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
            if top["fault"] in (TOO_LOW, TOO_HIGH):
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


def _outcomes_and_predictions(sample: Sample, predicts: Predicts) -> list[Floats]:
    if predicts == "probabilities":
        return sample.rows(sample.outcome, sample.probability)
    if predicts == "amounts":
        return sample.rows(sample.actual, sample.forecast)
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
