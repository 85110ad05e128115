"""Run a streaming change detector over a series, and size the changes that it finds."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skvalid.exceptions import Undefined
from skvalid.stats.arrays import Floats, Ints
from skvalid.stats.intervals import Estimate, normal
from skvalid.stats.summaries.distribution import sorted_with_order
from skvalid.storable import storable

# Skewed data sets off false alarms unless its tails are cut at this many standard deviations.
CLIP = 3.0
# A stretch shorter than this cannot show that a shift has lasted.
MIN_STRETCH = 30


@storable("series_level")
@dataclass(frozen=True)
class Level:
    """The mean, the standard deviation, the length and the shape of a stretch."""

    mean: float
    deviation: float
    count: int
    skewness: float = 0.0
    kurtosis: float = 3.0

    @classmethod
    def of(cls, values: Floats) -> "Level":
        """Summarise a stretch."""
        if not len(values):
            raise Undefined("it has no finite values")
        if values.min() == values.max():
            return cls(float(values[0]), 0.0, len(values))
        with np.errstate(over="ignore", invalid="ignore"):
            mean = float(values.mean())
            offsets = values - mean
            deviation = math.sqrt((squares := offsets * offsets).mean())
        if not math.isfinite(deviation):
            raise Undefined("its values are too large to average")
        offsets /= deviation or 1.0
        squares, count = np.square(offsets, out=squares), len(values)
        return cls(
            mean,
            deviation,
            count,
            float(squares @ offsets) / count,
            float(squares @ squares) / count,
        )

    def standardise(self, values: Floats) -> Floats:
        """Centre, scale and clip. Off a constant level, any other value is an extreme."""
        if self.deviation == 0:
            return CLIP * np.sign(values - self.mean)
        with np.errstate(over="ignore"):
            return ((values - self.mean) / self.deviation).clip(-CLIP, CLIP)

    def shift_to(self, later: "Level", fallback: float) -> Estimate:
        """Measure a later stretch's mean from this one, in this one's deviations if it has any."""
        unit = self.deviation or fallback
        if unit == 0:
            change = later.mean - self.mean
            shift = math.copysign(math.inf, change) if change else 0.0
            estimate = Estimate(shift, lambda _: (shift, shift))
        else:
            shift = (later.mean - self.mean) / unit
            spread = max(later.deviation / unit, 1.0)
            # The unit is an estimate too, and on skewed data it errs together with the mean.
            of_baseline = 1 + shift * (self.skewness + shift * (self.kurtosis - 1) / 4)
            # A short baseline shows too little of its tails, so normal theory is the floor.
            of_baseline = max(of_baseline, 1 + shift * shift / 2)
            estimate = normal(shift, spread * spread / later.count + of_baseline / self.count)
        return replace(estimate, decisive=min(self.count, later.count) >= MIN_STRETCH)


def in_time_order(values: Floats, instants: Floats, random_state: int) -> tuple[Floats, Floats]:
    """Order a series by date, shuffling within each so that a sorted file shows no false trend."""
    shuffled = np.random.default_rng(random_state).permutation(len(instants))
    ascending, order = sorted_with_order(instants.take(shuffled), stable=True)
    return values.take(shuffled.take(order)), ascending


def run_detector(detector: Any, values: Floats, block: int = 1) -> list[int]:
    """Feed a river detector, and give the positions of its alarms.

    It reads the sum of each ``block`` of values, scaled so that its variance is that of one value.
    """
    if block > 1:
        sums = values[: len(values) // block * block].reshape(-1, block).sum(axis=1)
        return [(at + 1) * block - 1 for at in run_detector(detector, sums / math.sqrt(block))]
    alarms = []
    update = detector.update
    # river takes one value at a time. Blocks keep the Python floats from piling up in memory.
    for start in range(0, len(values), 65_536):
        for position, value in enumerate(values[start : start + 65_536].tolist(), start):
            update(value)
            if detector.drift_detected:
                alarms.append(position)
    return alarms


def block_means(values: Floats, limit: int) -> tuple[Ints, Floats]:
    """Shorten a series to the starts and means of at most ``limit`` blocks."""
    starts = np.unique(np.linspace(0, len(values), limit, endpoint=False).astype(np.intp))
    return starts, np.add.reduceat(values, starts) / np.diff(np.append(starts, len(values)))
