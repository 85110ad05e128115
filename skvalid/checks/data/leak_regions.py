"""How many of the events lie in a region of a feature that holds next to nothing else."""

from dataclasses import dataclass

import numpy as np

from skvalid.stats.arrays import Floats
from skvalid.stats.summaries.distribution import Distribution

# A region is pure if it holds this many times the share of the events as of the other rows, and
# if this share of its rows are events. A score with a Gini of 75% has no large region like that.
_LIKELIHOOD_RATIO = 100
_PRECISION = 0.9
# A region that is not pure also counts if it holds this much more of the events than of the rest.
_SEPARATION = 0.9
_CUTS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Side:
    """The weight of the events, or of the other rows, and how many independent rows they are."""

    total: float
    size: float

    @property
    def unit(self) -> float:
        """The weight of one independent row."""
        return self.total / self.size


@dataclass(frozen=True, eq=False)
class Regions:
    """Some regions of one kind: the weight of the events and of the other rows in each.

    ``choices`` is the number of pieces that were picked for each by looking at the outcomes.
    """

    name: str
    events: Floats
    others: Floats
    choices: Floats | float = 1.0
    is_tail: bool = False

    def giveaway(self, events: Side, others: Side, *, pure: bool) -> tuple[float, float]:
        """Give the shares of both sides in the largest telling region, or zeros if there is none.

        Each choice is charged one imagined row, so that a small sample shows no region by chance.
        """
        charged = self.others + self.choices * others.unit
        share, stray = self.events / events.total, charged / others.total
        telling = self.events / (events.total + events.unit) - stray >= _SEPARATION
        if pure:
            precise = self.events >= _PRECISION * (self.events + charged) * (1 - 1e-9)
            telling |= precise & (share >= _LIKELIHOOD_RATIO * stray * (1 - 1e-9))
        if not telling.any():
            return 0.0, 0.0
        best = int(np.where(telling, share - stray, -np.inf).round(12).argmax())
        return min(float(share[best]), 1.0), max(float(self.others[best]) / others.total, 0.0)


def least_visible(events: Side, others: Side) -> float:
    """Give the smallest share of the events that a pure region needs in a sample of this size."""
    for_precision = _PRECISION / (1 - _PRECISION) * others.unit / events.total
    return min(max(_LIKELIHOOD_RATIO / others.size, for_precision), 1.0)


def gap_regions(filled: tuple[float, float], events: Side, others: Side) -> list[Regions]:
    """Give the rows with a value and those without, from the weight with a value on each side."""
    have = np.array(filled)[:, None]
    return [
        Regions("is filled", have[0], have[1]),
        Regions("is missing", events.total - have[0], others.total - have[1]),
    ]


def number_regions(of_events: Distribution, of_others: Distribution) -> list[Regions]:
    """Give both tails of a numeric feature, its single values, and all but the usual value."""
    if not (of_events.rows and of_others.rows):
        return []
    cuts, sides = np.unique(of_events.quantiles(_CUTS)), (of_events, of_others)
    usual = of_others.quantiles([0.5])

    low = [side.weight_up_to(cuts) for side in sides]
    high = [side.total - side.weight_up_to(cuts, "left") for side in sides]
    return [
        Regions("is high", high[0], high[1], is_tail=True),
        Regions("is low", low[0], low[1], is_tail=True),
        Regions("has one particular value", of_events.weight_at(cuts), of_others.weight_at(cuts)),
        Regions(
            "differs from its usual value",
            of_events.total - of_events.weight_at(usual),
            of_others.total - of_others.weight_at(usual),
        ),
    ]


def level_regions(of_events: Floats, of_others: Floats, others: Side) -> Regions:
    """Give the purest level, the two purest and so on, from the weights at each level."""
    order = np.argsort(-(of_events / (of_others + others.unit)).round(12), kind="stable")
    counts = np.arange(1.0, len(order) + 1)
    return Regions(
        "has certain levels", of_events[order].cumsum(), of_others[order].cumsum(), counts
    )
