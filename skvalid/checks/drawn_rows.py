"""The binned features and the seeded sample of rows on which a check searches or fits."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Annotated, TypeVar

import numpy as np

from skvalid.core import UsesFeatures
from skvalid.core.features import attempted
from skvalid.core.fitted import Setback
from skvalid.core.membership import Settings, given
from skvalid.core.parameters import counting
from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.exceptions import Undefined
from skvalid.results.formatting import list_some, percent
from skvalid.stats.arrays import Floats, Ints
from skvalid.stats.bins.binning import Bins, CategoryBins, NumericBins
from skvalid.stats.halves import Half, draw_rows, repeats_are_copies, unspelt
from skvalid.stats.summaries.distribution import Distribution

Value = TypeVar("Value")

_ROWS_FOR_BINS = 8_000


@dataclass(frozen=True, eq=False)
class DrawnRows:
    """Some rows of a sample.

    Parameters
    ----------
    positions : ndarray
        Their places among the sample's ``rows``.
    values : list of ndarray
        The columns that were asked for, none with a missing value.
    features : dict
        Each feature's numbers or, for text, the numbers of its bins.
    whole : Half
        Their weights and clients.
    first : ndarray
        How many copies of each are in the first half.
    share : float
        The share of the table that they are.
    """

    positions: Ints
    values: list[Floats]
    features: dict[Hashable, Floats]
    whole: Half
    first: Floats
    share: float

    def halves(self) -> tuple[Half, Half]:
        """Split the rows in two, with each client on one side."""
        first, second = map(self.whole.with_copies, (self.first, self.whole.copies - self.first))
        if not (len(first.rows) and len(second.rows)):
            raise Undefined("there are too few rows or clients to hold some out")
        return first, second

    def codes(self, bins: Mapping[Hashable, Bins]) -> list[Ints]:
        """Find each row's bin of each feature."""
        return [
            cuts.assign(self.features[feature])
            if isinstance(cuts, NumericBins)
            else self.features[feature].astype(np.int16)
            for feature, cuts in bins.items()
        ]

    def numeric_bins(self, sample: Sample, feature: Hashable, n_bins: int) -> NumericBins:
        """Cut a feature at the quantiles of these rows, which saves sorting all the others."""
        values, whole = self.features[feature], self.whole
        if whole.mass.min() == whole.mass.max() == whole.copies.max() == 1:
            # The rows are in random order.
            column = Distribution.of(values[:: max(len(values) // _ROWS_FOR_BINS, 1)])
        else:
            order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
            mass, sampling = whole.mass[order], sample.weight and sample.weight.sampling
            rows = round((whole.copies[order] if sampling else mass).sum())
            squares = mass * whole.weight[order] if sampling else None
            column = Distribution(values[order], rows, mass, squares)
        return NumericBins.fit(column, n_bins, min_rows=sample.min_named_rows(feature))


@dataclass(kw_only=True, eq=False, repr=False)
class DrawsRows(UsesFeatures):
    """A check that works on a bounded sample of single rows.

    Parameters
    ----------
    max_rows : int, default 20000
        Of more distinct rows, about this many are drawn at random, with each client's together.
    random_state : int, default 0
        The seed of the draw and of its split into halves.
    """

    max_rows: Annotated[int, counting(1_000)] = 20_000
    random_state: Annotated[int, counting(0, 2**32 - 1)] = 0

    def for_segments(self, *, full: bool) -> None:
        """Leave the costly search to the whole sample."""

    def draw(
        self, sample: Sample, values: Sequence[Floats], bins: Mapping[Hashable, Bins | None]
    ) -> DrawnRows:
        """Draw from the rows that have all of ``values``. Only text features need their bins."""
        inputs = (
            ask.Binned(name, cuts) if isinstance(cuts, CategoryBins) else ask.Number(name)
            for name, cuts in bins.items()
        )
        features = dict(zip(bins, sample.rows(*inputs), strict=True))
        weights = sample.row_weights()
        weights = (
            np.ones(len(next(chain(values, features.values())))) if weights is None else weights
        )
        for column in values:
            weights = np.where(np.isfinite(column), weights, 0.0)
        if not weights.any():
            raise Undefined("no row has all the values that it needs")
        counts = weights > 0
        texts = [features[name] for name, cuts in bins.items() if isinstance(cuts, CategoryBins)]
        numbers = [column for column in features.values() if all(column is not t for t in texts)]
        marked = [*numbers, *(unspelt(column, [*values, *numbers], counts) for column in texts)]
        whole, first, share = draw_rows(
            [*values, *marked],
            weights,
            sample.row_clients(),
            counted=sample.weight is None or not sample.weight.sampling,
            max_rows=self.max_rows,
            seed=self.random_state,
            are_copies=repeats_are_copies(marked, counts),
        )
        if not len(at := whole.rows):
            raise Undefined("there are too few clients to draw from")
        return DrawnRows(
            at,
            [column[at] for column in values],
            {name: column.take(at) for name, column in features.items()},
            replace(whole, rows=np.arange(len(at))),
            first,
            share * len(weights) / sample.source.n_rows,
        )

    def drawn_from(self, share: float, rows: str) -> str:
        """Say which rows were used."""
        part = "all" if share == 1 else f"a random {percent(share)} of the"
        return f"{part} {rows} (seed {self.random_state})"


def usable(
    sample: Sample, features: Sequence[Hashable], prepare: Callable[[Hashable], Value]
) -> tuple[dict[Hashable, Value], dict[Hashable, str]]:
    """Prepare each feature, and give the reasons apart for those that cannot be used."""
    found = attempted(sample, features, prepare)
    ready = {name: one for name, one in found.items() if not isinstance(one, Setback)}
    left_out = {name: one.reason for name, one in found.items() if name not in ready}
    if not ready:
        raise Undefined(f"no feature can be used: {next(iter(left_out.values()))}")
    return ready, left_out


def bins_of(sample: Sample, feature: Hashable, n_bins: int) -> Bins:
    """Bin a feature, with any pooled levels, each under 1% of the rows, among the rare ones."""
    bins = sample.bins(feature, n_bins)
    if isinstance(bins, CategoryBins) and bins.pool:
        return CategoryBins(bins.levels, has_rare=True)
    return bins


def left_out_clause(left_out: Mapping[Hashable, str]) -> str:
    """Name the features that could not be used."""
    names = list_some(left_out)
    return f"it could not use {names}" if left_out else ""


def level_numbers(sample: Sample, column: Hashable, bins: CategoryBins) -> Floats:
    """Give each of the sample's ``rows`` the number of its level's bin."""
    return sample.rows(ask.Binned(column, bins))[0]


def can_be_explained(settings: Settings) -> bool:
    """Tell whether a preset has both a model's output and its features."""
    has_features = given("features", "edges")(settings) and "prediction" in settings
    return has_features or "estimator" in settings
