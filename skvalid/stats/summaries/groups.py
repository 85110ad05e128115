"""Weighted sums by group, with what their sandwich variances need."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from skvalid.caching import cached_property
from skvalid.stats.arrays import Floats, Ints, Mask, effective_size, ratio
from skvalid.stats.disclosure import MIN_CLIENTS
from skvalid.stats.intervals import Estimate, Interval, normal, proportion
from skvalid.stats.summaries.clusters import ClientSums, Scatter

Headcount: TypeAlias = Literal["rows", "weight"] | None


@dataclass(frozen=True, eq=False)
class GroupSums:
    """Sums of T terms over G groups. Only groups that hold weight are listed.

    With w a row's weight and v its variance weight (see ``effective_size``):

    Parameters
    ----------
    levels : list of tuple
        Each group's level on every key.
    rows, weight, squares : ndarray of shape (G,)
        The row count, Σw and Σv.
    totals, cross : ndarray of shape (T, G)
        Σw·t and Σv·t.
    products : ndarray of shape (T, T, G)
        Σv·t·t'.
    fetch_clients : callable, optional
        Gives the same sums for each client, where rows belong together. It is called only if a
        size, a variance or a design effect is asked for, all of which then allow for clients.
    headcount : {"rows", "weight"} or None, default "rows"
        What counts the people in a group if there are no clients. ``None`` says that the sums are
        nobody's own, as in a published table.
    """

    levels: list[tuple[Hashable, ...]]
    rows: Floats
    weight: Floats
    squares: Floats
    totals: Floats
    cross: Floats
    products: Floats
    fetch_clients: Callable[[], ClientSums | None] | None = None
    headcount: Headcount = "rows"

    @classmethod
    def of_rows(cls, weight: Floats, squares: Floats, clients: Ints | None, count: int) -> Self:
        """Make each row a group without terms. Its client's number is below ``count``."""
        levels: list[tuple[Hashable, ...]] = [()] * len(weight)
        none, starts = np.empty((0, len(weight))), np.arange(len(weight) + 1)
        parts = (
            None if clients is None else ClientSums(levels, starts, clients, weight, none, count)
        )
        rows = np.ones(len(weight))
        return cls(levels, rows, weight, squares, none, none, none[:, None], lambda: parts)

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def labels(self) -> list[Hashable]:
        """Each group's level on the first key."""
        return [level[0] for level in self.levels]

    def labels_from(self, names: Sequence[Hashable]) -> list[Hashable]:
        """Name each group, whose first key is the number of a bin."""
        return [names[cast("int", place)] for place in self.labels]

    @property
    def n_rows(self) -> int:
        """The rows in all groups."""
        return int(self.rows.sum())

    @cached_property
    def by_client(self) -> ClientSums | None:
        """Each client's part of the sums, or ``None`` if rows are independent."""
        return self.fetch_clients() if self.fetch_clients else None

    @property
    def n_clients(self) -> Floats:
        """The clients in each group. A row with a large sampling weight is still one client."""
        if self.by_client is not None:
            return np.diff(self.by_client.starts).astype(float)
        return self.rows if self.headcount == "rows" else self.weight

    @property
    def shown(self) -> Mask:
        """Which groups hold so many clients that their names and sums may be shown."""
        return (self.n_clients >= MIN_CLIENTS - 1e-9) | (self.headcount is None)

    def shows(self, chosen: Mask) -> bool:
        """Tell whether a sum over some of the groups may be shown. One over none of them may."""
        if self.headcount is None or not chosen.any():
            return True
        if self.by_client is None:
            return bool(self.n_clients[chosen].sum() >= MIN_CLIENTS - 1e-9)
        return bool(self.take(np.flatnonzero(chosen)).pooled().shown[0])

    @property
    def row_size(self) -> Floats:
        """Each group's effective number of rows, whatever client they belong to."""
        return effective_size(self.weight, self.squares)

    @property
    def size(self) -> Floats:
        """Each group's effective number of independent units: clients, or else rows."""
        if self.by_client is None:
            return self.row_size
        return effective_size(self.weight, np.maximum(self.by_client.squares, self.squares))

    @property
    def means(self) -> Floats:
        """The weighted mean of each term in each group, of shape (T, G)."""
        return ratio(self.totals, self.weight)

    def mean_variance(self, coefficients: ArrayLike = (1.0,)) -> Floats:
        """Give each group's variance of a linear combination of the terms' means.

        With the gradient of a smooth function of the means as coefficients, this is the delta
        method. Terms beyond the coefficients given get zero.
        """
        mix, size = self._mix(coefficients), self.size
        with np.errstate(invalid="ignore", over="ignore"):
            if self.by_client is None:
                spread = self.row_spread(mix)[0]
            else:
                spread = self.by_client.per_group(self.influences(mix) ** 2)
            correction = np.where(size > 1 + 1e-9, ratio(size, size - 1), np.nan)
            return ratio(spread, self.weight**2) * correction

    def design_effect(self, coefficients: ArrayLike = (1.0,)) -> Floats:
        """Give the factor by which clients multiply each group's ``mean_variance``, at least 1."""
        if self.by_client is None:
            return np.ones(len(self))
        return self.scatter(self._mix(coefficients)).effect()

    def cell_effect(self, influence: Floats) -> float:
        """Give the design effect of an estimate, from a row's influence on it in each group."""
        if self.by_client is None or not len(self):
            return 1.0
        return float(self.cell_scatter(influence)[0].effect()[0])

    def influences(self, mix: Floats) -> Floats:
        """Centre a combination of the terms, of shape (T, G), in each entry of ``by_client``."""
        parts = cast("ClientSums", self.by_client)
        means = parts.per_entry((mix * self.means).sum(axis=0))
        combined = np.einsum("te,te->e", parts.per_entry(mix), parts.totals)
        return np.asarray(combined - means * parts.weight)

    def scatter(self, mix: Floats) -> Scatter:
        """Compare the clients' ``influences`` with the rows'."""
        parts = cast("ClientSums", self.by_client)
        with np.errstate(invalid="ignore", over="ignore"):
            squared, (spread, raw) = self.influences(mix) ** 2, self.row_spread(mix)
            second, fourth = parts.per_group(squared), parts.per_group(squared**2)
        independent = np.where(spread > 1e-12 * raw, spread, 0.0)
        return Scatter(second, fourth, independent, self.size, self.row_size)

    def cell_scatter(self, influence: Floats) -> tuple[Scatter, Floats]:
        """Do the same for the mean of a value of each group, and give each client's influence."""
        parts, whole = cast("ClientSums", self.by_client), self.pooled()
        centred = (influence - np.average(influence, weights=self.weight)).round(12) / whole.weight
        sums = parts.per_client(parts.per_entry(centred) * parts.weight)
        return Scatter.of(sums, float(self.squares @ centred**2), whole.size, whole.row_size), sums

    def _mix(self, coefficients: ArrayLike) -> Floats:
        given = np.asarray(coefficients, dtype=float)
        mix = np.zeros_like(self.totals, dtype=float)
        mix[: len(given)] = given.reshape(len(given), -1)
        return mix

    def row_spread(self, mix: Floats) -> tuple[Floats, Floats]:
        """Give Σv·x² of a combination of the terms: around its mean, and around zero."""
        mean, cross = ((mix * part).sum(axis=0) for part in (self.means, self.cross))
        second = np.einsum("ig,jg,ijg->g", mix, mix, self.products)
        return np.maximum(second - 2 * mean * cross + mean**2 * self.squares, 0), second

    def mean_estimates(
        self, term: int = 0, *, within: Interval = (-np.inf, np.inf)
    ) -> list[Estimate]:
        """Estimate one term's mean in each group, with Student's interval."""
        variances = self.mean_variance(np.arange(term + 1) == term)
        return [
            normal(mean, variance, within=within, degrees=size - 1)
            for mean, variance, size in zip(self.means[term], variances, self.size, strict=True)
        ]

    def variance_of(self, influence: Floats) -> float:
        """Give the variance of an estimate, from the influence of a unit of weight in each group.

        The influence must sum to zero over the weights.
        """
        variance = float(self.squares @ influence**2)
        if self.by_client is None:
            return variance
        # Scaled, because the design effect rounds away what is tiny.
        return variance * self.cell_effect(influence / (np.abs(influence).max(initial=0) or 1))

    def share(self, flagged: ArrayLike, among: ArrayLike = 1.0) -> Estimate:
        """Estimate the share of some groups that is flagged, with Wilson's interval.

        ``among`` is the part of each group that belongs to them, from 0 to 1.
        """
        member, flags = np.full(len(self), among, dtype=float), np.asarray(flagged, dtype=float)
        if (total := float(self.weight @ member)) <= 0:
            return Estimate(np.nan)
        share = min(float(self.weight @ (member * flags)) / total, 1.0)
        if 1e-12 < share < 1 - 1e-12:
            variance = self.variance_of(member * (flags - share) / total)
            return proportion(share, share * (1 - share) / variance)
        # Without any scatter to measure, a client's rows count as one.
        held = self.take(np.flatnonzero(member > 0)).pooled()
        rows = float(effective_size(total, self.squares @ member**2))
        return proportion(round(share), rows * float(held.size[0] / held.row_size[0]))

    def weighted_by_first(self) -> "GroupSums":
        """Turn sums of e, e·t, ... into sums of t, ... in which e multiplies each row's weight."""

        def fetch() -> ClientSums | None:
            parts = self.by_client
            return parts and replace(parts, weight=parts.totals[0], totals=parts.totals[1:])

        return replace(
            self,
            weight=self.totals[0],
            squares=self.products[0, 0],
            totals=self.totals[1:],
            cross=self.products[0, 1:],
            products=self.products[1:, 1:],
            fetch_clients=fetch if self.fetch_clients else None,
        )

    def with_constant(self, values: Floats) -> "GroupSums":
        """Add to sums of one term a second, which has one public value in all rows of a group."""

        def fetch() -> ClientSums | None:
            if (parts := self.by_client) is None:
                return None
            each = parts.per_entry(values)
            return replace(parts, totals=np.array([parts.totals[0], each * parts.weight]))

        mixed = values * self.cross[0]
        return replace(
            self,
            totals=np.array([self.totals[0], values * self.weight]),
            cross=np.array([self.cross[0], values * self.squares]),
            products=np.array([[self.products[0, 0], mixed], [mixed, values**2 * self.squares]]),
            fetch_clients=fetch if self.fetch_clients else None,
            headcount=None,
        )

    def take(self, groups: Sequence[int] | Ints) -> "GroupSums":
        """Keep some groups, in the order given."""
        picks = np.asarray(groups, dtype=np.intp)
        levels = [self.levels[group] for group in picks.tolist()]
        return self._derived(
            levels, lambda array: array.take(picks, -1), lambda parts: parts.take(picks)
        )

    def arranged(self, labels: Sequence[Hashable]) -> "GroupSums":
        """Put the groups in the order that ``labels`` gives to the first key."""
        place = {label: index for index, label in enumerate(labels)}
        return self.take(np.argsort([place[label] for label in self.labels], kind="stable"))

    def pooled(self) -> "GroupSums":
        """Merge all groups into one."""
        return self._derived([()], lambda array: array.sum(-1, keepdims=True), ClientSums.pooled)

    def split(self, key: int = -1) -> dict[Hashable, "GroupSums"]:
        """Separate the groups by their level on one key."""
        members: dict[Hashable, list[int]] = {}
        for group, level in enumerate(self.levels):
            members.setdefault(level[key], []).append(group)
        return {label: self.take(groups) for label, groups in members.items()}

    def spread(self, values: Floats, *axes: Sequence[Hashable]) -> Floats:
        """Lay per-group ``values`` out on a full grid of the keys' levels, zero where empty."""
        grid = np.zeros([len(axis) for axis in axes])
        np.add.at(grid, self.cells(*axes), values)
        return grid

    def cells(self, *axes: Sequence[Hashable]) -> tuple[Ints, ...]:
        """Locate each group on such a grid."""
        places = [{label: index for index, label in enumerate(axis)} for axis in axes]
        return tuple(
            np.array([place[level[key]] for level in self.levels], dtype=np.intp)
            for key, place in enumerate(places)
        )

    def _derived(
        self,
        levels: list[tuple[Hashable, ...]],
        of_array: Callable[[Floats], Floats],
        of_clients: Callable[[ClientSums], ClientSums],
    ) -> "GroupSums":
        def fetch() -> ClientSums | None:
            return None if self.by_client is None else of_clients(self.by_client)

        arrays = self.rows, self.weight, self.squares, self.totals, self.cross, self.products
        rows, weight, squares, totals, cross, products = map(of_array, arrays)
        clients = fetch if self.fetch_clients else None
        sums = rows, weight, squares, totals, cross, products
        return GroupSums(levels, *sums, clients, self.headcount)


@dataclass(frozen=True, eq=False)
class LevelCounts:
    """The heaviest levels of a column, heaviest first and ascending among equals.

    Parameters
    ----------
    labels : list
        At most as many as were asked for.
    weight : ndarray
        Σw of each.
    n_levels, rows, total
        The distinct levels, the rows and Σw of the whole column, missing values aside.
    """

    labels: list[Hashable]
    weight: Floats
    n_levels: int
    rows: int
    total: float

    @property
    def has_fractions(self) -> bool:
        """Whether a label is a number that is not whole."""
        return any(isinstance(label, float) for label in self.labels)
