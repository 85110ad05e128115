"""Judge a period together with those before it, beyond what the reference's own months show."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeAlias, cast

import numpy as np
from scipy import special

from skvalid.caching import cached_property
from skvalid.checks.regression.accuracy import DEVIATION_LIMITS
from skvalid.checks.stability.decay_answers import measure_moved
from skvalid.checks.stability.performance import GINI, Performance
from skvalid.checks.stability.readings import Reading
from skvalid.core.counting import GREEN, RED, YELLOW, milder, rough, signed
from skvalid.core.fitted import Fitted
from skvalid.core.policy import CONCLUSIVE_P, Policy
from skvalid.core.spec import GINI_FLOORS
from skvalid.monitoring.evidence import (
    NEGLIGIBLE,
    Evidence,
    Level,
    PeriodEvidence,
    Yardstick,
    pooled,
    seasons_of,
)
from skvalid.results import Direction, Ground, Light, Result, worst_light
from skvalid.results.answers import Answer
from skvalid.results.formatting import PERCENT
from skvalid.stats.intervals import ALPHA, Estimate, Interval, critical_value, difference, normal
from skvalid.suite.suite import Suite

LOOKS = 12
LEVEL, PERFORMANCE = "level_over_periods", "performance_over_periods"
OVER_PERIODS = (LEVEL, PERFORMANCE, "gini_floor")
_WINDOWS = (1, 3, 6, 12)
_LEVEL_LIMITS = (0.1, 0.25)
# The reference's months differ by more than chance if that is this unlikely.
_SEASONAL_P = 0.01

Read: TypeAlias = Callable[[Evidence], Estimate | None]


class Found(NamedTuple):
    """What the latest periods show of one measure."""

    light: Light
    since: int
    whole: Evidence
    own: Estimate | None
    usual: float


def _error(estimate: Estimate) -> float:
    return math.sqrt(Reading.of(estimate).variance)


@dataclass(frozen=True)
class Series:
    """One measure, which is zero for a faultless model and worse above zero.

    Parameters
    ----------
    read : callable
        Estimates it from some evidence.
    policy : Policy
        Its limits.
    months : sequence of Evidence
        The reference's months of the calendar.
    centre : float
        Its value on the whole reference.
    """

    read: Read
    policy: Policy
    months: Sequence[Evidence]
    centre: float = 0.0

    def _known(self, parts: Sequence[Evidence]) -> Estimate | None:
        estimate = self.read(pooled(parts))
        return estimate if estimate and math.isfinite(estimate.value + _error(estimate)) else None

    @cached_property
    def _is_seasonal(self) -> bool:
        found = [one for month in self.months if (one := self._known([month])) and _error(one)]
        if len(found) < 2:
            return False
        values, weights = np.transpose([(one.value, _error(one) ** -2) for one in found])
        scatter = weights @ (values - np.average(values, weights=weights)) ** 2
        return bool(special.chdtrc(len(found) - 1, scatter) < _SEASONAL_P)

    @cached_property
    def _worst_runs(self) -> dict[int, Estimate | None]:
        return {}

    def usual(self, count: int) -> Estimate | None:
        """Give the worst run of so many months in the reference, whose year is a circle."""
        if not self._is_seasonal or count >= len(self.months):
            return None
        if count not in self._worst_runs:
            twice = [*self.months, *self.months]
            runs = (self._known(twice[start : start + count]) for start in range(len(self.months)))
            worst = max(filter(None, runs), key=lambda one: one.value, default=None)
            self._worst_runs[count] = worst and worst.map(lambda value: value - self.centre)
        return self._worst_runs[count]

    def excess(self, parts: Sequence[Evidence]) -> Estimate | None:
        """Estimate how far some periods lie beyond what is usual for so many."""
        whole = pooled(parts)
        estimate, usual = self.read(whole), self.usual(len(whole.months) or len(parts))
        # The worst of many runs already has luck on its side, so its own noise is not added.
        band = max(usual.value, 0.0) if usual else 0.0
        return estimate and estimate.map(lambda value: value - band)

    def judge(self, periods: Sequence[Evidence]) -> Found:
        """Judge the last period, alone and with those before it."""
        lights = [GREEN]
        for count in {min(window, len(periods)) for window in _WINDOWS}:
            if (excess := self.excess(parts := periods[-count:])) is None:
                continue
            light = self.policy.alarms([excess])[0]
            if light.is_alarm and count > 1:
                # One bad period was reported in its time, and must not alarm for a year after.
                without = ([*parts[:at], *parts[at + 1 :]] for at in range(count - 1))
                rests = (one.value if (one := self.excess(rest)) else 0.0 for rest in without)
                light = milder(light, self.policy.light(min(rests)) or GREEN)
            lights.append(light)
        light, since = worst_light(lights) or GREEN, 1
        if light.is_alarm:
            start = self._recovery(periods)
            if start and (later := self.judge(periods[start:])).light.severity < light.severity:
                return later
            counts = range(1, len(periods) + 1)
            since = max(counts, key=lambda n: _strength(self.excess(periods[-n:])))
        usual = self.usual(len(periods[-1].months) or 1)
        own, band = self.read(periods[-1]), max(usual.value, 0.0) if usual else 0.0
        return Found(light, since, pooled(periods[-since:]), own, band)

    def _recovery(self, periods: Sequence[Evidence]) -> int:
        """Find from where on the periods are really better than before, and surely not red."""
        gains = {0: critical_value(2 * CONCLUSIVE_P) / critical_value(ALPHA)}
        # A low season would pass for a recovery, and so would defaults that are reported late.
        for start in () if self._is_seasonal or periods[-1].is_bound else range(1, len(periods)):
            was, has = self.excess(periods[:start]), self.excess(periods[start:])
            if was and has and self.policy.light(has.bounds(ALPHA)[1]) in (GREEN, YELLOW):
                gains[start] = _strength(difference(was, has))
        return max(gains, key=gains.__getitem__)


def _strength(excess: Estimate | None) -> float:
    """Give an estimate over the reach of its interval below it."""
    if excess is None:
        return -math.inf
    reach = excess.value - excess.bounds(ALPHA)[0]
    return excess.value / reach if reach > 0 else math.copysign(math.inf, excess.value - 1e-12)


def _level_limits(yardstick: Yardstick | None) -> Interval:
    """Lower the yellow limit for a target that lies far from zero, as a temperature does."""
    spread = yardstick and yardstick.level and yardstick.level.spread
    yellow = DEVIATION_LIMITS[0] * spread if spread and spread > 1e-9 else math.inf
    return min(float(f"{yellow:.2g}"), _LEVEL_LIMITS[0]), _LEVEL_LIMITS[1]


class Judge:
    """Gives each period its results and answers on the level and on the performance.

    The user's limits for the checks that these stand for carry over to them.
    """

    def __init__(self, suite: Suite) -> None:
        ours, present = suite._at_default(), {check.label: check for check in suite.checks}
        own = {name: check.thresholds for name, check in present.items() if name not in ours}
        fit = suite.fitted_.whole.fits.get(PeriodEvidence.key, Fitted())
        self.check = PeriodEvidence(thresholds=own.get("performance_change", "auto")).with_fit(fit)
        self.two_sided, self.training = suite.two_sided, suite._training()
        levels = (own[name] for name in ("observed_to_expected", "relative_bias") if name in own)
        self.has_floor = not {"gini", "grade_gini"}.isdisjoint(present)
        yardstick: Yardstick | None = fit.learned
        self.limits = cast("Interval | None", next(levels, _level_limits(yardstick)))
        months = seasons_of(yardstick.months) if yardstick else []
        centre = yardstick.level.of_the_risk.value if yardstick and yardstick.level else 0.0

        def level(sign: int, found: Evidence) -> Estimate | None:
            if found.level is None:
                return None
            estimate = found.level.of_the_risk.estimate(suite.asset_correlation or 0.0)
            return estimate.map(lambda x: sign * x)

        policy = Policy("lower", self.limits, looks=LOOKS)
        self.sides = {s: Series(partial(level, s), policy, months, s * centre) for s in (1, -1)}
        self.measures: dict[str, Series] = {}
        if yardstick and self.check.thresholds:
            changes = self.check.changes_to(yardstick)
            for name, limits in zip(changes.own, changes.policies, strict=True):
                policy = replace(limits, looks=LOOKS * len(changes.own) * 2)
                self.measures[name] = Series(partial(self._change, name), policy, months)

    def _change(self, name: str, found: Evidence) -> Estimate | None:
        return self.check.changes_to(found.performance).own.get(name) if found.performance else None

    def __call__(
        self, labels: Sequence[str], periods: Sequence[Evidence], predicts: str, awaited: float
    ) -> Iterator[tuple[str, Result, Answer]]:
        """Yield each question with its result and answer, for the last of some periods."""
        labels, periods = labels[-_WINDOWS[-1] :], periods[-_WINDOWS[-1] :]
        if periods[-1].level and self.limits:
            yield "calibration", *self._level(labels, periods, awaited)
        if not self.has_floor and (floor := _under_the_floor(periods[-1], labels)):
            yield "ranking", *floor
        found = {name: series.judge(periods) for name, series in self.measures.items()}
        if found := {name: one for name, one in found.items() if one.own and one.own.interval()}:
            question = "ranking" if predicts == "probabilities" else "accuracy"
            yield question, *self._performance(labels, found, awaited)

    def _level(
        self, labels: Sequence[str], periods: Sequence[Evidence], awaited: float
    ) -> tuple[Result, Answer]:
        limits = cast("Interval", self.limits)
        under, over = (series.judge(periods) for series in self.sides.values())
        over = over._replace(light=over.light if self.two_sided else milder(over.light, YELLOW))
        found = over if over.light.severity > under.light.severity else under
        level = cast("Level", found.whole.level).of_the_risk
        noun = "defaults" if level is found.whole.level else "negatives"
        size = f"{'at least ' * (awaited > NEGLIGIBLE)}{rough(level.value)}"
        side = "above" if level.value > 0 else "below"
        gap = f"{noun} are {size} {side} the expected number"
        gap += ", by the master scale" if level.by_scale else ""
        if level.chance is None:
            # Predictions may have both signs, so the share is of their size and not of their sum.
            gap = f"outcomes are {side} the predictions by {size} of their size"
        text = f"{_when(labels, found)} the {gap}"
        if found.light.is_alarm:
            how = "understates" if found is under else "overstates"
            text = f"the model {how} the {'outcome' if level.chance is None else 'risk'}: {text}"
        elif awaited > NEGLIGIBLE or (awaited and not level.value):
            text = "no error in the level can be shown while outcomes are awaited"
        elif abs(level.value) >= limits[0]:
            is_usual = abs(level.value) < max(under.usual, over.usual) + limits[0]
            reason = "the reference's own months" if is_usual else "chance"
            text += f", which {reason} could explain"
        own = cast("Estimate", under.own)
        found = found._replace(own=own, usual=(under if own.value > 0 else over).usual)
        return _reported(
            LEVEL,
            "Outcomes over predictions",
            "calibration",
            "zero",
            found,
            limits,
            text,
            labels,
        )

    def _performance(
        self, labels: Sequence[str], measures: dict[str, Found], awaited: float
    ) -> tuple[Result, Answer]:
        first = next(iter(measures))
        limits = cast("Interval", self.measures[first].policy.thresholds)
        name = max(measures, key=lambda one: measures[one].light.severity)
        most = {"known": GREEN, "suspected": YELLOW, None: RED}[self.training]
        found = measures[name]._replace(light=milder(measures[name].light, most))
        changes = self.check.changes_to(cast("Performance", found.whole.performance))
        sides = {
            "reference": changes.before.plain[name].seen,
            "current": changes.now.plain[name].seen,
            "plain": changes.plain[list(changes.own).index(name)].value,
            "value": changes.own[name].value,
        }
        bound = " or more, once all outcomes are in" if awaited > NEGLIGIBLE else ""
        moved = measure_moved({"measure": name, **sides}, bound)
        text = f"from the reference to {labels[-1]}, {moved}"
        if found.light.is_alarm:
            text = f"the model does worse than on the reference {_when(labels, found)}: {moved}"
            if self.training:
                text += ". That is decay, or overfitting if the reference is the training rows"
        elif self.training == "known":
            text = f"decay was not judged against training rows: {moved}"
        elif bound and name != GINI and sides["plain"] < -limits[0]:
            text = "too many outcomes are awaited to tell whether the model does worse"
        own = cast("Estimate", measures[first].own)
        # A loss that takes every awaited prediction for right shows no improvement.
        own = own.map(lambda change: max(change, 0.0)) if bound and first != GINI else own
        found = found._replace(own=own, usual=measures[first].usual)
        return _reported(
            PERFORMANCE,
            f"Worsening of the {first}",
            "stability",
            "lower",
            found,
            limits,
            text,
            labels,
        )


def _when(labels: Sequence[str], found: Found) -> str:
    return f"since {labels[-found.since]}" if found.since > 1 else f"in {labels[-1]}"


def _under_the_floor(period: Evidence, labels: Sequence[str]) -> tuple[Result, Answer] | None:
    """Hold Gini against its floor, for a suite that has no check which does."""
    if period.performance is None or (gini := period.performance.plain.get(GINI)) is None:
        return None
    estimate = normal(gini.value, gini.variance, degrees=gini.size - 1)
    if not (light := Policy("higher", GINI_FLOORS, looks=LOOKS).alarms([estimate])[0]).is_alarm:
        return None
    found, text = Found(light, 1, period, estimate, 0.0), f"Gini is only {signed(gini.value)}"
    return _reported(
        OVER_PERIODS[-1], "Gini", "discrimination", "higher", found, GINI_FLOORS, text, labels
    )


def _reported(
    name: str,
    title: str,
    topic: str,
    direction: Direction,
    found: Found,
    limits: Interval,
    text: str,
    labels: Sequence[str],
) -> tuple[Result, Answer]:
    """Show the period's own value, within limits that the reference's months have widened."""
    own, message = cast("Estimate", found.own), f"{text[0].upper()}{text[1:]}."
    yellow, red = (float(f"{limit + found.usual:.3g}") for limit in limits)
    result = Result(
        name=name,
        key=name,
        title=title,
        topic=topic,
        reading="The value is this period's own. The light also rests on the periods before it, "
        "and the limits include what is usual between the reference's own months.",
        unit=PERCENT,
        direction=direction,
        value=own.value,
        interval=own.interval(),
        thresholds=(yellow, red),
        light=found.light,
        conclusive=True if found.light.is_alarm else None,
        proven=found.light,
        alarm=found.light,
        message=message,
        details={"since": labels[-found.since]} if found.light.is_alarm else {},
    )
    return result, Answer(message, (Ground(name, found.light, found.light),))
