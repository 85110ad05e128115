"""Repeat a seeded trial, and count how often each of its events happens.

A trial takes a generator and a cell, and yields pairs of a name and whether that event happened.
It yields ``None`` where a check gave no interval or no p-value.
"""

import math
import zlib
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Cell:
    """A sample's rows and default rate, and the share of its goods that was kept."""

    rows: int
    rate: float = 0.05
    goods_kept: float = 1.0

    @property
    def defaults(self):
        return self.rows * self.rate / (self.rate + self.goods_kept * (1 - self.rate))


@dataclass
class Tally:
    hits: int = 0
    judged: int = 0
    unjudged: int = 0

    def __add__(self, other):
        return Tally(
            self.hits + other.hits, self.judged + other.judged, self.unjudged + other.unjudged
        )

    @property
    def rate(self):
        return self.hits / self.judged if self.judged else math.nan


def repeat(trial, cell, repetitions, seed=0):
    """Tally a trial's events. More repetitions extend the same sequence of draws."""
    generator = np.random.default_rng([seed, zlib.crc32(f"{trial.__name__} {cell}".encode())])
    tallies = defaultdict(Tally)
    for _ in range(repetitions):
        for name, happened in trial(generator, cell):
            tallies[name] += Tally(unjudged=1) if happened is None else Tally(int(happened), 1)
    return dict(tallies)


def covers(value, low, high, truth):
    """Tell whether an interval holds the truth. One that misses its own value is a fault."""
    if math.isnan(low):
        return None
    assert low - _ROUNDING <= value <= high + _ROUNDING, f"{value} is outside [{low}, {high}]"
    return low - _ROUNDING <= truth <= high + _ROUNDING


def result_covers(result, truth):
    require_no_failure(result)
    return covers(result.value, *(result.interval or (math.nan, math.nan)), truth)


def rows_cover(result, truths):
    """Yield each feature that ``truths`` names, and whether its row's interval covers."""
    table = result.table
    if "low" in table:
        columns = (table[name].tolist() for name in ("feature", "value", "low", "high"))
        for feature, *estimate in zip(*columns, strict=True):
            if feature in truths:
                yield feature, covers(*estimate, truths[feature])


def require_no_failure(result):
    """A suite turns a crash into a grey result, which must not pass for a small sample."""
    assert "it failed with" not in result.message, result.message
