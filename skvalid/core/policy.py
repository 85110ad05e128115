"""From evidence to lights: the thresholds, and whether noise could be the cause."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Literal, TypeAlias

from skvalid.caching import cached_property
from skvalid.exceptions import InputError
from skvalid.results import Direction, Light, worst_light
from skvalid.results.formatting import HUNDREDTHS
from skvalid.stats.intervals import ALPHA, Estimate, Significance, extreme

# "auto" is for the few checks whose default light is not one fixed pair.
Thresholds: TypeAlias = tuple[float, float] | Literal["auto"] | None

# A bare float is a plain fact about the data, which no sampling noise can have caused.
Evidence: TypeAlias = float | Estimate | Significance

# Low enough to keep the false alarms of a whole report under 5%.
CONCLUSIVE_P = 0.005

P_VALUE_THRESHOLDS = (0.05, 0.01)

# Nobody means a limit of 500% or more, even on a measure that has no upper bound.
_LIKELY_PERCENT = 5
_UNCERTAIN = Estimate, Significance


def value_of(evidence: Evidence) -> float:
    """Give the number that evidence stands for."""
    return float(evidence.value if isinstance(evidence, _UNCERTAIN) else evidence)


def p_value_of(evidence: Evidence) -> float | None:
    """Give the p-value that comes with evidence, if one does."""
    return evidence.p_value if isinstance(evidence, _UNCERTAIN) else None


@dataclass(frozen=True)
class Verdict:
    """A light, and how far sampling noise is ruled out as its cause.

    Parameters
    ----------
    light : Light, optional
        Where the value lies against the thresholds.
    conclusive : bool, optional
        Whether the whole interval is green, for a green, or past the yellow limit, for an alarm.
    proven : Light, optional
        The best colour that the interval reaches. By default an alarm that is conclusive proves
        its own colour, and any other light proves nothing worse than green.
    alarm : Light, optional
        The light of a gap that is both material and real. By default ``proven``.
    """

    light: Light | None = None
    conclusive: bool | None = None
    proven: Light | None = field(default=None, compare=False)
    alarm: Light | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.light and self.proven is None:
            own = self.light if self.conclusive and self.light.is_alarm else Light.GREEN
            object.__setattr__(self, "proven", own)
        object.__setattr__(self, "alarm", self.alarm or self.proven)

    @classmethod
    def combine(cls, verdicts: Sequence["Verdict"]) -> "Verdict":
        """Take the worst light. An alarm needs one conclusive row, a green needs them all."""
        light = worst_light(verdict.light for verdict in verdicts)
        if light is None:
            return cls()
        settled = [bool(verdict.conclusive) for verdict in verdicts if verdict.light == light]
        proven = worst_light(verdict.proven for verdict in verdicts)
        alarm = worst_light(verdict.alarm for verdict in verdicts)
        return cls(light, any(settled) if light.is_alarm else all(settled), proven, alarm)


UNJUDGED = Verdict(Light.GREY, False)


def holm(count: int, rejects: Callable[[int, float], bool]) -> set[int]:
    """Run Holm's step-down procedure. ``rejects(row, share)`` tests at that share of the level."""
    rejected: set[int] = set()
    while len(rejected) < count:
        share = 1 / (count - len(rejected))
        further = {row for row in range(count) if row not in rejected and rejects(row, share)}
        if not further:
            break
        rejected |= further
    return rejected


@dataclass(frozen=True)
class Policy:
    """A direction and the ``(yellow, red)`` thresholds, or ``None`` for no light.

    An alarm must differ from a faultless model's value. That is zero for a gap, and the yellow
    limit for a floor or with ``beyond_limit``. A main measure far past its limit needs less proof.
    With several ``looks``, as in monitoring, they share the chance of a false alarm.
    """

    direction: Direction | None
    thresholds: tuple[float, float] | None
    passes_on_limit: bool = False
    is_main: bool = False
    beyond_limit: bool = False
    looks: int = 1

    def badness(self, value: float) -> float:
        """Turn a value so that more is worse."""
        if self.direction == "zero":
            return abs(value)
        return -value if self.direction == "higher" else value

    def light(self, value: float) -> Light | None:
        """Colour a value. One on a threshold, rounding aside, by default takes the worse colour."""
        if self.thresholds is None:
            return None
        if math.isnan(value):
            return Light.GREY
        badness = self.badness(value)
        for light, limit in self._worst_first:
            is_on = math.isclose(badness, limit, rel_tol=1e-12)
            if not self.passes_on_limit if is_on else badness > limit:
                return light
        return Light.GREEN

    @cached_property
    def _worst_first(self) -> list[tuple[Light, float]]:
        limits = map(self.badness, self.thresholds or ())
        return list(zip((Light.YELLOW, Light.RED), limits, strict=True))[::-1]

    def verdicts(self, rows: Sequence[Evidence]) -> list[Verdict]:
        """Judge the rows of a table, correcting ``conclusive`` for their number."""
        if self.thresholds is None:
            return [Verdict() for _ in rows]
        # Two families, so that many clearly green rows do not lower the bar for an alarm.
        lights = [self.light(value_of(row)) for row in rows]
        alarms, greens = (self._settled(rows, lights, alarm=alarm) for alarm in (True, False))
        reds = set()
        if alarms:
            only_red = replace(self, thresholds=(self.thresholds[1],) * 2)
            reds = only_red._settled(rows, [only_red.light(value_of(r)) for r in rows], alarm=True)
        real = self.alarms(rows)
        return [
            Verdict(
                light,
                place in alarms or place in greens,
                Light.YELLOW if place in alarms and place not in reds else None,
                real[place],
            )
            for place, light in enumerate(lights)
        ]

    def alarms(self, rows: Sequence[Evidence]) -> list[Light]:
        """Light the rows whose gap is material and real, correcting for their number."""
        sizes = [self.light(value_of(row) - getattr(row, "bias", 0.0)) for row in rows]
        judged = [place for place, size in enumerate(sizes) if size != Light.GREY]
        lights = [Light.GREEN] * len(rows)
        if not any(size and size.is_alarm for size in sizes):
            return lights

        def passing(alpha: float, *, limit: bool, among: Sequence[Light]) -> set[int]:
            def rejects(index: int, share: float) -> bool:
                place = judged[index]
                return sizes[place] in among and self.differs(
                    rows[place], alpha * share, limit=limit
                )

            return {judged[index] for index in holm(len(judged), rejects)}

        alarming = Light.YELLOW, Light.RED
        real = passing(2 * CONCLUSIVE_P / self.looks, limit=False, among=alarming)
        is_lenient = self.is_main and self.looks == 1
        likely = passing(ALPHA, limit=False, among=[Light.RED]) if is_lenient else set()
        past = passing(ALPHA, limit=True, among=alarming) if real else set()
        for place in real | likely:
            is_red = sizes[place] == Light.RED and place in real & past
            lights[place] = Light.RED if is_red else Light.YELLOW
        return lights

    def differs(self, evidence: Evidence, alpha: float, *, limit: bool = False) -> bool:
        """Tell whether an interval excludes a faultless value or, with ``limit``, all green."""
        if isinstance(evidence, Significance):
            return evidence.deciding_p <= min(alpha / 2, CONCLUSIVE_P)
        if not isinstance(evidence, Estimate):
            return True
        if not evidence.decisive or (ends := evidence.interval(alpha)) is None:
            return False
        low, high = ends
        best = {"higher": high, "lower": low}.get(str(self.direction), max(low, -high, 0.0))
        if limit or self.beyond_limit or self.direction == "higher":
            return self.light(best) != Light.GREEN
        return best > 0

    def _settled(
        self, rows: Sequence[Evidence], lights: Sequence[Light | None], *, alarm: bool
    ) -> set[int]:
        """Find the alarms, or else the greens, that noise does not explain, by Holm's method."""
        judged = [place for place, light in enumerate(lights) if light != Light.GREY]

        def rejects(index: int, share: float) -> bool:
            green = lights[place := judged[index]] == Light.GREEN
            return green != alarm and self._settles(rows[place], share, green=green)

        return {judged[index] for index in holm(len(judged), rejects)}

    def worst(self, rows: Sequence[Evidence]) -> tuple[int, Evidence] | None:
        """Find the worst row, and give it an interval that allows for the search."""
        judged = [place for place, row in enumerate(rows) if not math.isnan(value_of(row))]
        if not judged:
            return None
        # Rounded, so that the first of equal rows is named whatever the last digits say.
        place = max(judged, key=lambda row: float(f"{self.badness(value_of(rows[row])):.12g}"))
        chosen = rows[place]
        if not isinstance(chosen, Estimate) or len(judged) == 1:
            return place, chosen
        if self.direction == "zero":
            return place, Estimate(
                chosen.value, lambda alpha: chosen.bounds(alpha / len(judged)), chosen.p_value
            )
        estimates = [row for index in judged if isinstance(row := rows[index], Estimate)]
        return place, extreme(estimates, largest=self.direction != "higher")

    def _settles(self, evidence: Evidence, share: float, *, green: bool) -> bool:
        if isinstance(evidence, Significance):
            return not green and evidence.deciding_p <= CONCLUSIVE_P * share
        if not isinstance(evidence, Estimate):
            return True
        estimate = evidence.magnitude() if self.direction == "zero" else evidence
        interval = estimate.interval(ALPHA * share) if estimate.decisive else None
        return interval is not None and all(
            (self.light(end) == Light.GREEN) == green for end in interval
        )


def checked_limits(
    thresholds: Any, direction: Direction | None, span: tuple[float, float], unit: str
) -> tuple[float, float] | None:
    """Refuse thresholds that cannot be meant."""
    if thresholds is None:
        return None
    if direction is None:
        raise InputError("This check has no good direction, so it takes no thresholds.")
    pair = list(thresholds) if hasattr(thresholds, "__len__") else []
    if len(pair) != 2 or not all(isinstance(limit, (float, Real)) for limit in pair):
        raise InputError(f"thresholds must be (yellow, red) or None, not {thresholds!r}.")
    yellow, red = map(float, pair)
    low, high = (0.0, max(-span[0], span[1])) if direction == "zero" else span
    hint = " Thresholds are fractions: 60% is 0.6." if unit in HUNDREDTHS else ""
    if unit in HUNDREDTHS and (
        _LIKELY_PERCENT <= yellow < math.inf or _LIKELY_PERCENT <= red < math.inf
    ):
        raise InputError(f"thresholds={thresholds!r} look like percentages.{hint}")
    if not (low <= yellow <= high and low <= red <= high):
        raise InputError(f"thresholds={thresholds!r} lie outside [{low:g}, {high:g}].{hint}")
    if (red > yellow) if direction == "higher" else (red < yellow):
        raise InputError(
            f"thresholds={thresholds!r} are in the wrong order. They are (yellow, red), so "
            f"here the first must be the {'larger' if direction == 'higher' else 'smaller'}."
        )
    return yellow, red
