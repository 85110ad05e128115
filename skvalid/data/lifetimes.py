"""Check the roles of a lifetime PD: ``duration``, ``event`` and ``predictions``."""

import math
import operator
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

from skvalid.data import requests as ask
from skvalid.data import terms
from skvalid.data.labels import show_labels
from skvalid.data.roles import describe
from skvalid.data.sample import Sample
from skvalid.exceptions import InputError
from skvalid.stats.disclosure import roughly
from skvalid.stats.summaries.censoring import DEFAULT, OPEN, OTHER_EXIT

# How far a cumulative PD may fall, as one computed in float32 can.
_ROUNDING = 1e-6


def horizons_of(predictions: Any) -> dict[float, Hashable]:
    """Put the horizons in ascending order, as numbers. JSON and TOML give them as text."""
    if not isinstance(predictions, Mapping) or not predictions:
        raise InputError("predictions maps each horizon to a column: {12: 'pd_12m'}.")
    columns: dict[float, Hashable] = {}
    for given, column in predictions.items():
        try:
            horizon = float(str(given))
        except ValueError:
            horizon = math.nan
        if not 0 < horizon < math.inf:
            raise InputError(
                f"A horizon in predictions must be a number above 0, in the unit of duration, not "
                f"{given!r}. Write them as in {{12: 'pd_12m'}}."
            )
        if horizon in columns:
            raise InputError(f"predictions has the horizon {horizon:g} twice.")
        if not isinstance(column, Hashable):
            raise InputError(
                f"predictions takes the name of a column for each horizon, not a "
                f"{type(column).__name__}. Put the values in the frame and pass the column's name."
            )
        columns[int(horizon) if horizon.is_integer() else horizon] = column
    return dict(sorted(columns.items(), key=lambda pair: pair[0]))


def require_lifetimes(sample: Sample) -> None:
    """Refuse durations, event codes and cumulative PDs that cannot be meant."""
    # The whole table is read, so that its segments need no passes of their own.
    whole = Sample(sample.source.whole, sample.roles)
    horizons = horizons_of(whole.roles.predictions)
    for horizon, column in horizons.items():
        whole.source.require(column, f"the PD at horizon {horizon:g}")
    if whole.roles.duration == whole.roles.event:
        raise InputError(f"The {describe(whole.roles.event)} is both the duration and the event.")
    if whole.roles.pos_label not in (None, DEFAULT) or whole.higher_is_safer:
        raise InputError(
            "A lifetime PD takes neither pos_label= nor higher_is_safer=. Recode the event so that "
            "1 is a default, and pass cumulative PDs as predictions=."
        )
    demands: list[Callable[[], None]] = [
        partial(_require_durations, whole),
        partial(_require_events, whole),
        *(partial(_require_probabilities, whole, column) for column in horizons.values()),
        *(partial(_require_rise, whole, *pair) for pair in pairwise(horizons.items())),
    ]
    whole.each(operator.call, demands)
    _require_one_unit(whole, horizons)


def _require_durations(sample: Sample) -> None:
    column = sample.finite(sample.column_of("duration"), "duration").column
    if (shortest := sample.summary(ask.Extent(column))[0]) < 0:
        raise InputError(
            f"A duration cannot be negative, but {describe(column)} holds {roughly(shortest)}. "
            "It counts the periods from origination until the loan ended or was last seen."
        )


def _require_events(sample: Sample) -> None:
    column = sample.column_of("event")
    found = sample.summary(ask.Frequent(column)).labels
    if unknown := [label for label in found if label not in (OPEN, DEFAULT, OTHER_EXIT)]:
        raise InputError(
            f"The event, {describe(column)}, holds {show_labels(unknown)}. Its codes must be the "
            "numbers 0 (still open), 1 (default) and 2 (another exit, such as a payoff)."
        )


def _require_probabilities(sample: Sample, column: Hashable) -> None:
    roles = replace(sample.roles, prediction=column, estimator=None, higher_is_safer=None)
    Sample(sample.source, roles).require("probability")


def _falls(xp: Any, earlier: Any, later: Any) -> Any:
    return xp.where(later < earlier - _ROUNDING, 1.0, 0.0)


def _require_rise(
    sample: Sample, earlier: tuple[float, Hashable], later: tuple[float, Hashable]
) -> None:
    inputs = ask.Number(earlier[1]), ask.Number(later[1])
    sums = sample.summary(ask.Sums((_falls, terms.first), inputs))
    if count := int(sums.totals[0].sum()):
        advice = (
            "They look like probabilities of survival, S: pass 1 − S."
            if count > sums.n_rows / 2 and sums.means[1, 0] > 0.5
            else "If these are the PDs of single periods, accumulate them first."
        )
        raise InputError(
            f"A cumulative PD cannot fall with the horizon, but {describe(later[1])} (horizon "
            f"{later[0]:g}) is below {describe(earlier[1])} (horizon {earlier[0]:g}) in {count:,} "
            f"{'row' if count == 1 else 'rows'}. {advice}"
        )


def _require_one_unit(sample: Sample, horizons: Mapping[float, Hashable]) -> None:
    """Refuse durations in days or in years under horizons in months."""
    (first, early), (horizon, column) = ([*horizons.items()][end] for end in (0, -1))
    duration, event = (ask.Number(sample.column_of(name)) for name in ("duration", "event"))
    inputs = duration, event, ask.Number(column)
    sums = sample.summary(ask.Sums((terms.first, _EndedBy(horizon), _third), inputs))
    (periods, ended, expected), rows = sums.totals.sum(axis=1), sums.n_rows
    longest, soon, late = (
        sample.summary(ask.Extent(c))[1] for c in (duration.column, early, column)
    )
    if expected >= 20 and ended < expected / 5 and periods > 10 * horizon * rows:
        sign = (
            f"{'Hardly any' if ended else 'No'} loan ends by the last horizon, {horizon:g}, and "
            f"{describe(duration.column)} averages {periods / rows:,.0f}"
        )
    elif expected >= 20 and ended > rows / 2 and longest < first and late > soon:
        sign = (
            f"Most loans have ended, and {describe(duration.column)} never reaches the first "
            f"horizon, {first:g}, though the PDs rise after it"
        )
    else:
        return
    raise InputError(
        f"{sign}. Horizons are in the unit of the durations, which for time spans is days. Give "
        "both in one unit."
    )


@dataclass(frozen=True)
class _EndedBy:
    horizon: float

    def __call__(self, xp: Any, duration: Any, event: Any, pd: Any) -> Any:
        return xp.where((duration <= self.horizon) & (event != OPEN), 1.0, 0.0)


def _third(xp: Any, duration: Any, event: Any, pd: Any) -> Any:
    return pd
