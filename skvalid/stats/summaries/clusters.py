"""Sums that keep each client apart, for variances that allow for rows that belong together."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from skvalid.caching import cached_property
from skvalid.stats.arrays import Floats, Ints, Mask, ratio, runs

# Up to this many possible cells for each entry, counting into all of them beats sorting.
_DENSE_CELLS = 6


@dataclass(frozen=True, eq=False)
class ClientSums:
    """Sums with an entry for each client in each group where it holds weight, group by group.

    Parameters
    ----------
    levels : list of tuple
        Each group's level on every key, as in ``GroupSums``.
    starts : ndarray of shape (G + 1,)
        Where each group's entries start.
    clients, weight : ndarray of shape (E,)
        Each entry's client, as a number below ``n_clients``, and its Σw.
    totals : ndarray of shape (T, E)
        Σw·t of each term.
    n_clients : int
        Not every number below it needs to occur.
    merged : bool
        Whether an engine merged the clients at random into ``n_clients`` groups.
    """

    levels: list[tuple[Hashable, ...]]
    starts: Ints
    clients: Ints
    weight: Floats
    totals: Floats
    n_clients: int
    merged: bool = False

    @classmethod
    def of(
        cls,
        levels: list[tuple[Hashable, ...]],
        clients: Ints,
        groups: Ints,
        weight: Floats | None,
        *totals: Floats,
    ) -> "ClientSums":
        """Add up parts, given as their client's and group's numbers, Σw (else 1) and each Σw·t."""
        count = int(clients.max(initial=0)) + 1
        cells = np.multiply(groups, count, dtype=np.intp)
        cells += clients
        if count * len(levels) <= _DENSE_CELLS * len(cells):
            sums = np.bincount(cells, weight)
            held = np.flatnonzero(sums > 0)
            columns = [sums.take(held), *(np.bincount(cells, total).take(held) for total in totals)]
        else:
            held, cells = np.unique(cells, return_inverse=True)
            columns = [np.bincount(cells, column) for column in (weight, *totals)]
        table = np.array(columns, dtype=float)
        starts = np.searchsorted(held, np.arange(len(levels) + 1) * count)
        held -= np.repeat(np.arange(len(levels)) * count, np.diff(starts))
        return cls(levels, starts, held, table[0], table[1:], count)

    def per_group(self, values: Floats) -> Floats:
        """Sum a value of each entry within the groups."""
        return np.add.reduceat(values, self.starts[:-1])

    def per_entry(self, values: Floats) -> Floats:
        """Repeat each group's value for its entries."""
        return np.repeat(values, np.diff(self.starts), axis=-1)

    def per_client(self, values: Floats) -> Floats:
        """Sum a value of each entry within the clients."""
        return np.bincount(self.clients, values, self.n_clients).astype(float)

    def products(self, values: Floats) -> Floats:
        """Multiply each client's values in every pair of groups, and sum over the clients."""
        shape = self.n_clients, len(self.levels)
        matrix = sparse.csc_array((values, self.clients, self.starts), shape)
        if shape[0] * shape[1] <= _DENSE_CELLS * len(values):
            dense = matrix.toarray()
            return np.asarray(dense.T @ dense)
        return np.asarray((matrix.T @ matrix).toarray())

    @cached_property
    def squares(self) -> Floats:
        """Each group's Σ over clients of (Σw)², less what merging the clients added to it."""
        squares, count = self.per_group(self.weight**2), self.n_clients
        if not self.merged:
            return squares
        return (squares * count - self.per_group(self.weight) ** 2) / (count - 1)

    def take(self, groups: Ints) -> "ClientSums":
        """Keep some groups, in the order given."""
        lengths, levels = np.diff(self.starts)[groups], [self.levels[group] for group in groups]
        starts = np.append(0, np.cumsum(lengths))
        if starts[-1] == len(self.clients) and (np.diff(groups) > 0).all():
            return replace(self, levels=levels, starts=starts)
        picks = runs(self.starts[groups], self.starts[groups + 1])
        return replace(
            self,
            levels=levels,
            starts=starts,
            clients=self.clients[picks],
            weight=self.weight[picks],
            totals=self.totals[:, picks],
        )

    def pooled(self) -> "ClientSums":
        """Merge all groups into one."""
        sums = np.array(list(map(self.per_client, (self.weight, *self.totals))))
        held = np.flatnonzero(sums[0] > 0)
        starts, sums = np.array([0, len(held)]), sums[:, held]
        return ClientSums([()], starts, held, sums[0], sums[1:], self.n_clients, self.merged)


@dataclass(frozen=True, eq=False)
class Scatter:
    """How the clients' sums of an influence scatter, in each group. The influence sums to zero.

    Parameters
    ----------
    second, fourth : ndarray
        The sums over clients of their influence's second and fourth power.
    independent : ndarray
        What ``second`` would be if rows were independent.
    clients, rows : ndarray
        The effective numbers of both.
    """

    second: Floats
    fourth: Floats
    independent: Floats
    clients: Floats
    rows: Floats

    @classmethod
    def of(cls, sums: Floats, independent: float, clients: Floats, rows: Floats) -> "Scatter":
        """Take one group, with each client's influence."""
        squared = sums**2
        second, fourth = squared.sum(keepdims=True), (squared**2).sum(keepdims=True)
        return cls(second, fourth, np.array([independent]), clients, rows)

    @property
    def ceiling(self) -> Floats:
        """The design effect if a client's rows were all alike: the rows of a typical client."""
        return self.rows / self.clients

    @property
    def informative(self) -> Mask:
        """Whether there is any scatter between clients to measure."""
        return (self.independent > 0) & np.isfinite(self.second) & (self.clients > 1 + 1e-9)

    @property
    def contributors(self) -> Floats:
        """The clients that carry the variance. For a rare event, they are those who have it."""
        count = np.nan_to_num(ratio(self.second, self.fourth) * self.second, posinf=0.0)
        return np.where(self.informative, count, 0.0)

    @property
    def measured(self) -> Floats:
        """The clustered variance over the independent one, each with its small-sample factor."""
        factors = ratio(1 - 1 / self.rows, 1 - 1 / self.clients)
        with np.errstate(invalid="ignore"):
            return np.where(self.informative, ratio(self.second, self.independent) * factors, 1.0)

    def effect(self, evidence: Floats | None = None) -> Floats:
        """Give the design effect: the factor by which clients multiply a variance, at least 1.

        A measure that rests on few clients is often too low, so it is drawn towards the ceiling.
        ``evidence`` is the number of those clients, by default the contributors.
        """
        evidence = self.contributors if evidence is None else evidence * self.informative
        measured = np.maximum(self.measured, 1.0)
        effect = measured * np.maximum(self.ceiling / measured, 1) ** (1 / np.maximum(evidence, 1))
        return np.where(self.ceiling > 1 + 1e-9, effect, 1.0)
