"""A seeded draw of rows or clients, in two halves, for the checks that search or fit a model."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Annotated, TypeVar

import numpy as np
import pandas as pd
from scipy import stats

from skvalid.caching import cached_property
from skvalid.core import UsesFeatures
from skvalid.core.features import attempted
from skvalid.core.fitted import Setback
from skvalid.core.parameters import counting
from skvalid.core.spec import Settings, given
from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.exceptions import Undefined
from skvalid.results.formatting import list_some, percent
from skvalid.stats.arrays import Floats, Ints, Mask, blocks
from skvalid.stats.bins.binning import Bins, CategoryBins, NumericBins
from skvalid.stats.summaries.distribution import Distribution, sorted_with_order

_ROWS_COMPARED, _FEWEST_DISTINCT = 5_000, 100
_ODD = np.uint64(0x9E3779B97F4A7C15)
Value = TypeVar("Value")

_ROWS_FOR_BINS = 8_000


@dataclass(frozen=True, eq=False)
class Half:
    """Some rows of a table.

    Parameters
    ----------
    rows : ndarray
        Their positions.
    weight : ndarray
        The weight of one copy of each.
    copies : ndarray
        How many independent copies of each are in this half. A client's rows have one.
    client : ndarray
        The number of each row's client. A row that stands alone has a number of its own.
    """

    rows: Ints
    weight: Floats
    copies: Floats
    client: Ints

    @cached_property
    def mass(self) -> Floats:
        """The weight of all copies of each row."""
        return self.weight * self.copies

    @cached_property
    def persons(self) -> Floats:
        """What each row adds to a count of clients."""
        return self.copies / np.bincount(self.client)[self.client]

    def variance(self, influence: Floats) -> float:
        """Give the variance of a weighted sum of centred terms, with clients as the units."""
        totals = np.bincount(self.client, self.weight * influence)
        return float(self.persons @ totals[self.client] ** 2)

    def design_effect(self, values: Floats) -> float:
        """Give the factor by which clients raise the variance of a weighted mean."""
        centred = values - self.mass @ values / self.mass.sum()
        apart = float(self.mass @ (self.weight * centred**2))
        return max(self.variance(centred) / apart, 1.0) if apart else 1.0

    def with_copies(self, copies: Floats) -> "Half":
        """Keep so many copies of each row."""
        kept = copies > 0
        return Half(self.rows[kept], self.weight[kept], copies[kept], self.client[kept])


def draw_rows(
    columns: Sequence[Floats],
    weights: Floats,
    clients: Ints | None,
    *,
    counted: bool,
    max_rows: int,
    seed: int,
    are_copies: bool,
) -> tuple[Half, Floats, float]:
    """Draw the clients of about ``max_rows`` rows, of those that have a weight.

    It gives the rows, how many copies of each go to the first half, and the share that was drawn.
    Each draw is a hash of the seed and of the rows' values. Equal rows are dealt one by one, so
    weights that are ``counted`` give the same halves as repeated rows.
    """
    marks = _row_marks(columns if counted else [*columns, (weights / weights.max()).round(9)], seed)
    single = np.flatnonzero(weights > 0)
    shared = of_shared = single[:0]
    if clients is not None:
        own = clients[single]
        alone = np.bincount(own, weights[single] if counted else None)[own] == 1
        single, shared, of_shared = single[alone], single[~alone], own[~alone]

    # The units that are drawn are the distinct rows that stand alone, and after them the clients.
    rows, mark, copies = _distinct(single, marks, weights if counted else None)
    n_alone, alike = len(rows), copies
    owner, client_mark = _client_marks(marks[shared], of_shared)
    mark = np.append(mark, client_mark)
    copies = np.append(np.ones(n_alone) if are_copies else copies, np.ones(len(client_mark)))
    share = min(max_rows / (n_alone + len(shared)), 1.0)
    drawn = np.concatenate(
        [_binomial(_mix(mark[at], 1), np.floor(copies[at]), share) for at in blocks(len(mark))]
    )

    picks, together = np.flatnonzero(drawn[:n_alone] > 0), drawn[n_alone:][owner] > 0
    rows = np.append(rows[picks], shared[together])
    unit = np.append(picks, n_alone + owner[together])
    weight = weights[rows]
    if counted:
        # What a frequency weight has beyond a whole number is spread over its copies.
        weight[: len(picks)] = copies[picks] / np.floor(copies[picks])
    if are_copies:
        weight[: len(picks)] *= alike[picks]
    order = np.lexsort((marks[rows], mark[unit])) if together.any() else np.argsort(mark[unit])
    rows, unit = rows[order], unit[order]
    first = _binomial(_mix(mark[unit], 2), drawn[unit], 0.5)
    return Half(rows, weight[order], drawn[unit], pd.factorize(unit)[0]), first, share


def unspelt(texts: Sequence[Floats], others: Sequence[Floats], counts: Mask) -> Iterator[Floats]:
    """Renumber each feature's levels by their lowest row mark, so that names decide nothing."""
    if not texts:
        return
    marks = _row_marks(others or [np.zeros(len(counts))], 0)[counts]
    for places in (codes.astype(np.intp) for codes in texts):
        # ``minimum.at`` is quick only if both arrays have the very same type.
        lowest = np.full(places.max() + 1, np.iinfo(np.uint64).max, dtype=marks.dtype)
        np.minimum.at(lowest, places[counts], marks)
        yield np.argsort(np.argsort(lowest, kind="stable")).astype(float)[places]


def repeats_are_copies(features: Sequence[Floats], counts: Mask) -> bool:
    """Tell whether equal rows are one row repeated, and not equal by chance.

    They are if each half of the features alone tells the rows apart, as all of them do.
    """
    if len(features) < 2:
        return False
    rows = np.flatnonzero(counts)[:_ROWS_COMPARED]
    head = [column[rows] for column in features]
    every, *halves = (len(pd.unique(_row_marks(some, 0))) for some in (head, head[::2], head[1::2]))
    return every >= _FEWEST_DISTINCT and min(halves) >= 0.9 * every


def in_first_half(names: Sequence[str], seed: int) -> Floats:
    """Deal clients by their names, so that each is in the same half of every table."""
    marks = pd.util.hash_array(np.array(names, dtype=object))
    return _binomial(_mix(marks, seed), np.ones(len(marks)), 0.5)


def _row_marks(columns: Sequence[Floats], seed: int) -> np.ndarray:
    marks = np.full(len(columns[0]), seed + 1, dtype=np.uint64)
    for rows in blocks(len(marks)):
        block = marks[rows]
        cells = np.empty(len(block))
        bits = cells.view(np.uint64)
        for column in columns:
            # Zero and NaN each have several bit patterns, and must have one.
            np.fmax(column[rows], -np.inf, out=cells)
            cells += 0.0
            block ^= bits
            # A product carries bits only upwards, and a round number differs only in its highest.
            block ^= np.right_shift(block, np.uint64(32), out=bits)
            block *= _ODD
    return marks


def _distinct(
    rows: Ints, marks: np.ndarray, weights: Floats | None
) -> tuple[Ints, np.ndarray, Floats]:
    """Keep one of some rows for each mark, with that mark and the weight of all that have it."""
    marks, copies = marks[rows], np.ones(len(rows)) if weights is None else weights[rows]
    # Most tables repeat no row, which a sort shows sooner.
    ordered = np.sort(marks)
    if (ordered[1:] != ordered[:-1]).all():
        return rows, marks, copies
    place, marks = pd.factorize(marks)
    kept = np.empty(len(marks), dtype=np.intp)
    kept[place] = rows
    return kept, marks, np.bincount(place, copies).astype(float)


def _mix(marks: np.ndarray, more: np.ndarray | int) -> np.ndarray:
    return np.asarray(pd.util.hash_array(pd.util.hash_array(marks) ^ more))


def _client_marks(marks: np.ndarray, clients: Ints) -> tuple[Ints, np.ndarray]:
    """Give each row's client a number, and each client a hash of its distinct rows."""
    owner, names = pd.factorize(clients)
    distinct = ~pd.Index(_mix(marks, owner.astype(np.uint64))).duplicated()
    sums = np.zeros(len(names), dtype=np.uint64)
    np.add.at(sums, owner[distinct], marks[distinct])
    # Clients with equal rows must not all go to the same half.
    twin = pd.Series(sums).groupby(sums).cumcount().to_numpy().astype(np.uint64)
    return owner, sums + twin


def _binomial(marks: np.ndarray, trials: Floats, chance: float) -> Floats:
    if chance == 1:
        return trials
    uniform = ((marks >> 12) + 0.5) / 2.0**52
    count: Floats = trials * (uniform > 1 - chance)
    if (many := trials > 1).any():
        count[many] = stats.binom.ppf(uniform[many], trials[many], chance)
    return count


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
            ascending, order = sorted_with_order(values)
            mass, sampling = whole.mass[order], sample.weight and sample.weight.sampling
            rows = round((whole.copies[order] if sampling else mass).sum())
            squares = mass * whole.weight[order] if sampling else None
            column = Distribution(ascending, rows, mass, squares)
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
        numbers = [features[name] for name in bins if not isinstance(bins[name], CategoryBins)]
        marked = [*numbers, *unspelt(texts, [*values, *numbers], counts)]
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
