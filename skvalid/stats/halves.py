"""A bounded sample of rows in two independent halves, which the rows' order does not change."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from skvalid.caching import cached_property
from skvalid.stats.arrays import Floats, Ints, Mask, blocks

_ROWS_COMPARED, _FEWEST_DISTINCT = 5_000, 100
_ODD = np.uint64(0x9E3779B97F4A7C15)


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
    used = np.flatnonzero(weights > 0)
    marks = _row_marks(columns if counted else [*columns, (weights / weights.max()).round(9)], seed)
    if clients is None:
        single, shared, clients = used, used[:0], used[:0]
    else:
        alone = np.bincount(clients[used], weights[used] if counted else None)[clients[used]] == 1
        single, shared = used[alone], used[~alone]

    place, mark = _numbered(marks[single])
    copies = np.bincount(place, weights[single] if counted else None).astype(float)
    alike = copies if are_copies else np.ones(len(mark))
    copies = copies / alike
    distinct = np.empty(len(mark), dtype=np.intp)
    distinct[place] = single
    owner, client_mark = _client_marks(marks[shared], clients[shared])

    rows = np.concatenate([distinct, shared])
    unit = np.concatenate([np.arange(len(mark)), len(mark) + owner])
    mark, copies = np.append(mark, client_mark), np.append(copies, np.ones(len(client_mark)))
    share = min(max_rows / len(rows), 1.0)
    drawn = _binomial(_mix(mark, 1), np.floor(copies), share)

    kept = np.flatnonzero(drawn[unit] > 0)
    kept = kept[np.lexsort((marks[rows[kept]], mark[unit[kept]]))]
    rows, unit = rows[kept], unit[kept]
    weight = np.where(counted & (kept < len(distinct)), 1.0, weights[rows])
    # What a frequency weight has beyond a whole number is spread over its copies.
    weight *= copies[unit] / np.floor(copies[unit])
    weight *= np.append(alike, np.ones(len(client_mark)))[unit]
    first = _binomial(_mix(mark[unit], 2), drawn[unit], 0.5)
    return Half(rows, weight, drawn[unit], pd.factorize(unit)[0]), first, share


def unspelt(codes: Floats, others: Sequence[Floats], counts: Mask) -> Floats:
    """Renumber a feature's levels by their lowest row mark, so that their names decide nothing."""
    places, marks = codes.astype(np.intp), _row_marks(others or [np.zeros(len(codes))], 0)
    lowest = np.full(places.max() + 1, np.iinfo(np.uint64).max)
    np.minimum.at(lowest, places[counts], marks[counts])
    return np.argsort(np.argsort(lowest, kind="stable"))[places].astype(float)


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


def _numbered(marks: np.ndarray) -> tuple[Ints, np.ndarray]:
    """Give each distinct mark a code. Most tables repeat none, which a sort shows sooner."""
    ordered = np.sort(marks)
    if (ordered[1:] != ordered[:-1]).all():
        return np.arange(len(marks)), marks
    return pd.factorize(marks)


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
