"""Did the mean of a series change over time?"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

from skvalid.checks.drift.series import Level, block_means, in_time_order, run_detector
from skvalid.core import (
    Guard,
    JudgedTable,
    Measurement,
    Spec,
    Thresholds,
    UsesDate,
    UsesModel,
    Verdict,
)
from skvalid.core.parameters import counting, lying
from skvalid.core.spec import DISTANCE_SCALE, OF_AMOUNTS, in_presets
from skvalid.data import Sample
from skvalid.data.requests import Number
from skvalid.exceptions import InputError, NotApplicable, Undefined
from skvalid.results import Axis, Layer, Light, Panels, Plot, Rule
from skvalid.results.formatting import as_clause, count_of, format_value
from skvalid.stats.arrays import Floats
from skvalid.stats.disclosure import rounded
from skvalid.stats.intervals import ALPHA, Estimate, extreme
from skvalid.storable import storable

# An autocorrelated series can alarm without end. The largest shifts are the ones listed.
MAX_ALARMS = 100
MAX_PANELS = 12
_SERIES_POINTS = 300
# A longer lead-in takes time and hardly changes when a detector alarms.
_LONGEST_LEAD_IN = 50_000
_LONG_SERIES = 100_000
_Rows: TypeAlias = Annotated[int, counting(1, 1_000_000)]
# The name under which the prediction's series is learnt and shown.
_PREDICTION = "prediction"


@storable("series_baseline")
@dataclass(frozen=True)
class Baseline:
    """What a detector keeps of a reference series.

    Parameters
    ----------
    level : Level
        The moments of the series.
    scaled : Level
        The moments of the values that the detector reads, after scaling and clipping.
    """

    level: Level
    scaled: Level


@dataclass(frozen=True, eq=False)
class _Run:
    """What a detector found in one series."""

    name: Hashable
    n_rows: int
    n_alarms: int
    positions: list[int]
    dates: list[str]
    shifts: list[Estimate]
    overall: Estimate
    plot: Plot


@dataclass(kw_only=True, eq=False, repr=False)
class DriftDetector(Guard, UsesModel, UsesDate):
    """Runs one of river's change detectors over a series, and reports the largest shift.

    If there is a ``date``, the series is sorted by it and shuffled within each date. Otherwise it
    is read in row order. Missing and infinite values are left out. A fitted detector first reads a
    stationary series at the level of the reference, so it can detect a shift at the first row.

    A shift is the mean between one alarm and the next, minus the mean of the baseline, in standard
    deviations of the baseline. The baseline is the reference or, without one, the part of the
    series before the first alarm. Strong autocorrelation causes false alarms.

    Parameters
    ----------
    column : hashable, optional
        The column that holds the series. By default it is the prediction or, without a prediction,
        every numeric column.
    standardize : bool, default True
        Standardise the series by the reference (or, without one, by the series itself) and clip it
        at ±3, so that the unit does not matter. False passes the raw values to river.
    thresholds : tuple of float or None, default (0.25, 0.5)
        The yellow and red limits, in standard deviations.
    random_state : int, default 0
        The seed of the shuffle within each date.
    """

    column: Hashable = None
    standardize: bool = True
    thresholds: Thresholds = (0.25, 0.5)
    random_state: int = 0

    def new_detector(self, block: int) -> Any:
        """Build river's detector, to read one value for each ``block`` of rows."""
        raise NotImplementedError

    def block_for(self, n_rows: int) -> int:
        """Give the rows that the detector reads as one value."""
        return 1

    def lead_in(self, level: Level, block: int) -> Floats:
        """Make a steady series of blocks, with the mean and the deviation of a reference.

        The reference itself would not do: river forgets all that it has read at each alarm.
        """
        signs = 1 - 2 * (np.arange(min(level.count, _LONGEST_LEAD_IN) // block) % 2)
        return np.asarray(level.mean * math.sqrt(block) + level.deviation * signs)

    @property
    def watched_change(self) -> str:
        """The change that the detector looks for, in words."""
        return "change of level"

    def size_of(self, shift: Estimate) -> Estimate:
        """Give the part of a shift that the light follows."""
        return shift.magnitude()

    def screen(self, sample: Sample) -> None:
        if sample.roles.date is None:
            raise NotApplicable("It reads a series in time order, so it needs dates: pass date=.")
        if self.column is None and not sample.roles.has_model:
            raise NotApplicable("It needs a series: pass prediction= or estimator=.")
        if self.column is None and sample.predicts_classes:
            raise NotApplicable("It reads a series of numbers, and the model predicts classes.")

    def learn(self, sample: Sample) -> dict[Hashable, Baseline | str]:
        starts: dict[Hashable, Baseline | str] = {}
        for name, column in self._series_columns(sample).items():
            try:
                values, _ = self._rows(sample, column)
                level = Level.of(values)
                starts[name] = Baseline(level, Level.of(self._scaled(values, level)))
            except Undefined as reason:
                starts[name] = f"in the reference, {reason}"
        return starts

    def measure(self, sample: Sample) -> Measurement:
        runs, unjudged = [], {}
        columns = self._series_columns(sample)
        for name, column in columns.items():
            try:
                runs.append(self._run(sample, name, column))
            except NotApplicable:
                raise
            except (Undefined, InputError) as reason:
                if len(columns) == 1:
                    raise
                unjudged[name] = as_clause(reason)
        if not runs:
            raise Undefined(next(iter(unjudged.values()), "no column holds numbers"))
        measurement = self._judge(runs, unjudged)
        if unjudged:
            name, reason_text = next(iter(unjudged.items()))
            measurement.remarks = [*measurement.remarks, f"{name} was not judged: {reason_text}"]
        return measurement

    def _judge(self, runs: list[_Run], unjudged: dict[Hashable, str]) -> Measurement:
        alarms = [(run, place) for run in runs for place in range(len(run.shifts))]
        sizes = [self.size_of(run.shifts[place]) for run, place in alarms]
        table: dict[str, Any] = {"feature": [run.name for run, _ in alarms]}
        judged = JudgedTable.of(self.policy, dict(table), sizes, unjudged)
        table["position"] = [run.positions[place] for run, place in alarms]
        if any(run.dates for run in runs):
            table["date"] = [run.dates[place] for run, place in alarms]
        table["shift"] = [run.shifts[place].value for run, place in alarms]
        runs = sorted(runs, key=lambda run: -max((abs(s.value) for s in run.shifts), default=0))
        shown, n_alarms = runs[:MAX_PANELS], sum(run.n_alarms for run in runs)
        panels = Panels(
            tuple(str(run.name) for run in shown), tuple(run.plot for run in shown), True
        )
        measurement = judged.measurement(
            n_rows=min(run.n_rows for run in runs),
            dropped_because="for lack of a finite value or a date",
            table=table | judged.columns,
            details={"n_alarms": n_alarms},
            chart=panels if len(runs) > 1 else runs[0].plot,
        )
        if judged.worst and sizes[judged.worst.place].value > 0:
            run, place = alarms[judged.worst.place]
            way = "rise" if run.shifts[place].value > 0 else "fall"
            when = run.dates[place] if run.dates else f"position {run.positions[place]:,}"
            measurement.subject = (
                f"The largest shift in standard deviations, a {way} in {run.name} from {when},"
            )
            measurement.remarks = [f"the detector raised {count_of(n_alarms, 'alarm')}"]
            return measurement
        # Silence proves little in a short series, so the interval says what could have been missed.
        missed = extreme([self.size_of(run.overall) for run in runs])
        if self.policy.light(missed.bounds(ALPHA)[0]) in (Light.YELLOW, Light.RED):
            raise Undefined(
                f"the mean has moved by {format_value(missed.value)} standard deviations, but the "
                "series is too short for the detector to raise an alarm"
            )
        measurement.value = Estimate(0.0, lambda alpha: (0.0, missed.bounds(alpha)[1]))
        silence = JudgedTable.of(self.policy, {}, [measurement.value], unjudged)
        measurement.verdict = silence.verdict
        subject = runs[0].name if len(runs) == 1 else f"any of {len(runs)} features"
        measurement.statement = f"{self.spec.title} found no {self.watched_change} in {subject}"
        if silence.verdicts[0] == Verdict(Light.GREEN, False):
            measurement.statement += ", though the series is short enough to hide one"
        return measurement

    def _run(self, sample: Sample, name: Hashable, column: Hashable) -> _Run:
        start = (
            None if self.learned is None else self.learned.get(name, "it was not among the columns")
        )
        if isinstance(start, str):
            raise Undefined(start)
        values, instants = self._series(sample, column)
        whole = Level.of(values)
        block = self.block_for(len(values))
        detector = self.new_detector(block)
        if start:
            run_detector(detector, self.lead_in(start.scaled, block))
        scaled = self._scaled(values, start.level if start else whole)
        positions = run_detector(detector, scaled, block)
        first_stretch = values[: positions[0] if positions else len(values) // 2 + 1]
        baseline = (
            start.level if start else Level.of(first_stretch if len(first_stretch) else values)
        )
        shifts = {
            position: baseline.shift_to(Level.of(values[position:end]), whole.deviation)
            for position, end in pairwise([*positions, len(values)])
        }
        kept = sorted(sorted(shifts, key=lambda at: -self.size_of(shifts[at]).value)[:MAX_ALARMS])
        days: Any = (
            [] if instants is None else instants[kept].astype("datetime64[us]").astype("<M8[D]")
        )
        dates = [str(day) for day in days]
        later = whole if start else Level.of(values[len(values) // 2 :])
        starts, means = block_means(
            values, min(len(values) // sample.fewest_rows or 1, _SERIES_POINTS)
        )
        # A block may hold the rows of one client alone.
        means = rounded(means, 3)
        per_block = round(len(values) / len(starts))
        layers = (
            Layer("line", f"Mean of {count_of(per_block, 'row')}", starts, means),
            Layer("guide", "Baseline", [0, len(values) - 1], [baseline.mean] * 2),
        )
        labels = dates if 0 < len(dates) <= 4 else [""] * len(kept)
        plot = Plot(
            Axis("Position in row order" if instants is None else "Position in date order"),
            Axis("Prediction" if name == _PREDICTION else str(name)),
            layers,
            tuple(Rule("x", at, label) for at, label in zip(kept, labels, strict=True)),
        )
        overall = baseline.shift_to(later, whole.deviation)
        return _Run(
            name,
            len(values),
            len(positions),
            kept,
            dates,
            [shifts[at] for at in kept],
            overall,
            plot,
        )

    def _series_columns(self, sample: Sample) -> dict[Hashable, Hashable]:
        if self.column is not None:
            return {self.column: self.column}
        if sample.roles.has_model:
            return {_PREDICTION: sample.prediction.column}
        names = (
            sample.numeric_features
            if self.learned is None
            else sample.reference_features(self.learned)
        )
        return dict(zip(names, names, strict=True))

    def _rows(self, sample: Sample, column: Hashable) -> tuple[Floats, Floats | None]:
        """Fetch the values that are finite and have a date, if there are dates, with those."""
        read = sample.series if sample.roles.date is None else sample.dated_rows
        values, *dates = columns = read(Number(column))
        known = np.logical_and.reduce([np.isfinite(one) for one in columns])
        return values[known], dates[0][known] if dates else None

    def _series(self, sample: Sample, column: Hashable) -> tuple[Floats, Floats | None]:
        values, instants = self._rows(sample, column)
        if instants is None:
            return values, None
        return in_time_order(values, instants, self.random_state)

    def _scaled(self, values: Floats, level: Level) -> Floats:
        return level.standardise(values) if self.standardize else values


def _detector_spec(title: str, registry_id: str) -> Spec:
    return Spec(
        title=title,
        formula="The largest shift of the mean after an alarm, in standard deviations",
        reading="Each vertical line marks where the detector found a change in the mean. The light "
        "depends on the size of the largest change, not on the number of alarms.",
        registry_ids=(registry_id,),
        needs=(),
        columns=("column",),
        reference="optional",
        weighted=False,
        **DISTANCE_SCALE,
    )


@in_presets("pd_model", *OF_AMOUNTS, "monitoring")
@dataclass(kw_only=True, eq=False, repr=False)
class ADWIN(DriftDetector):
    """Adaptive windowing (ADWIN), which detects a change in the mean of a series.

    It raises an alarm when an older and a newer part of a window have different means. The value is
    the largest shift of the mean after an alarm, in standard deviations of the baseline. The
    baseline is the reference or, without one, the part of the series before the first alarm. The
    series is read in ``date`` order, or else in row order. Strong autocorrelation causes false
    alarms. On a lazy table it needs ``date``, and reads a bounded sample of the rows.

    A standardised series of over 100,000 rows is read in blocks of up to ``clock`` rows, which is
    much faster.

    Parameters
    ----------
    delta : float, default 0.002
        The significance level of the test for a change.
    clock : int, default 32
        The number of values between two tests for a change.
    max_buckets : int, default 5
        The number of buckets of each size that the window keeps, at least 2.
    min_window_length : int, default 5
        The minimum length of each part of the window.
    grace_period : int, default 10
        The number of values to read before the first test.

    References
    ----------
    river, documentation of ``river.drift.ADWIN``. https://github.com/online-ml/river

    Examples
    --------
    In July, the debt-to-income ratio rises by almost one standard deviation.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(2_000)
    >>> loans.loc[loans["date"] >= "2024-07-01", "dti"] += 0.1
    >>> result = checks.ADWIN(column="dti", date="date").evaluate(loans)
    >>> print(result.light)
    red
    """

    requests = "own rows"
    spec = _detector_spec("ADWIN", "dd_1_ADWIN")
    delta: Annotated[float, lying(0, 1)] = 0.002
    clock: _Rows = 32
    max_buckets: Annotated[int, counting(2, 1_000_000)] = 5
    min_window_length: _Rows = 5
    grace_period: _Rows = 10

    def block_for(self, n_rows: int) -> int:
        is_long = self.standardize and n_rows > _LONG_SERIES
        return min(2 * n_rows // _LONG_SERIES, self.clock) if is_long else 1

    def new_detector(self, block: int) -> Any:
        from river.drift import ADWIN as Detector

        clock, window, grace = (
            math.ceil(rows / block)
            for rows in (self.clock, self.min_window_length, self.grace_period)
        )
        return Detector(self.delta, clock, self.max_buckets, window, grace)


@dataclass(kw_only=True, eq=False, repr=False)
class PageHinkley(DriftDetector):
    """The Page-Hinkley test, which detects a change in the mean of a series.

    It raises an alarm when the cumulative sum of deviations from the running mean becomes large.
    The series is read, and the shift is measured, as in ``ADWIN``. The defaults suit standardised
    values. The defaults of river give about 60 false alarms per 100,000 rows.

    Parameters
    ----------
    delta : float, default 0.25
        The deviation that is tolerated at each step.
    threshold : float, default 30
        The cumulative sum at which an alarm is raised.
    alpha : float, default 1
        The forgetting factor: the share of the sum that is kept at each step.
    min_instances : int, default 30
        The number of values to read before an alarm can be raised.
    mode : {"both", "up", "down"}, default "both"
        The directions of change to detect. A shift in the other direction counts as zero.

    References
    ----------
    river, documentation of ``river.drift.PageHinkley``. https://github.com/online-ml/river

    Examples
    --------
    In July, the debt-to-income ratio rises by almost one standard deviation.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(2_000)
    >>> loans.loc[loans["date"] >= "2024-07-01", "dti"] += 0.1
    >>> result = checks.PageHinkley(column="dti", date="date").evaluate(loans)
    >>> print(result.light)
    red
    """

    spec = _detector_spec("Page-Hinkley test", "dd_2_PageHinkleyTest")
    delta: Annotated[float, lying(0, math.inf, "[)")] = 0.25
    threshold: Annotated[float, lying(0, math.inf)] = 30.0
    alpha: Annotated[float, lying(0, 1, "(]")] = 1.0
    min_instances: Annotated[int, counting(1)] = 30
    mode: Literal["both", "up", "down"] = "both"

    def lead_in(self, level: Level, block: int) -> Floats:
        # The test keeps only a mean, and the swings of an unscaled series would set it off.
        return super().lead_in(replace(level, deviation=0.0), block)

    @property
    def watched_change(self) -> str:
        return {"up": "rise", "down": "fall"}.get(self.mode, super().watched_change)

    def size_of(self, shift: Estimate) -> Estimate:
        if self.mode == "both":
            return super().size_of(shift)
        sign = 1 if self.mode == "up" else -1
        return shift.map(lambda value: max(0.0, sign * value))

    def new_detector(self, block: int) -> Any:
        from river.drift import PageHinkley as Detector

        return Detector(self.min_instances, self.delta, self.threshold, self.alpha, self.mode)
