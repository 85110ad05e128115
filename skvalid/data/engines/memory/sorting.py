"""One sort of a column, from which its distributions by class and its bin counts follow."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from skvalid.data.engines.memory import kernels
from skvalid.data.engines.memory.kernels import Grouping, Weights
from skvalid.stats.arrays import Floats, Ints, search_ascending
from skvalid.stats.bins.binning import NumericBins
from skvalid.stats.summaries.distribution import Distribution, sorting_order
from skvalid.stats.summaries.groups import GroupSums

Parts = dict[tuple[Hashable, ...], Distribution]


@dataclass(frozen=True, eq=False)
class SortedColumn:
    """A column's rows that have a value and a weight, in order.

    Parameters
    ----------
    values : ndarray
        The column as it came.
    whole : Distribution
        The same, sorted.
    order : ndarray, optional
        The row of each entry of ``whole``. Only weights need it, and sorting is quicker without.
    """

    values: Floats
    whole: Distribution
    order: Ints | None = None

    @classmethod
    def of(cls, values: Floats, weights: Weights | None) -> "SortedColumn":
        """Sort a column."""
        if weights is None:
            return cls(values, Distribution.of(values))
        order = sorting_order(values)
        if weights.absent is not None:
            order = order[~weights.absent[order]]
        return cls(
            values,
            Distribution.in_order(values, weights.values, order, sampling=weights.sampling),
            order,
        )

    def split(self, grouping: Grouping) -> Parts:
        """Give the distribution in each of a few groups."""
        groups = grouping.in_order(np.arange(len(grouping.levels)))
        found = (
            self._by_removal(grouping)
            if self.order is None
            else self._by_order(grouping, self.order)
        )
        return {grouping.levels[group]: found[group] for group in groups if found[group].rows}

    def _by_order(self, grouping: Grouping, order: Ints) -> list[Distribution]:
        codes, (largest, _) = grouping.codes.take(order, mode="wrap"), grouping.beside_largest
        masks = (codes == group for group in range(len(grouping.levels)))
        # Positions pick a few entries more quickly than a mask does.
        picks = (m if group == largest else np.flatnonzero(m) for group, m in enumerate(masks))
        return list(map(self.whole.take, picks))

    def _by_removal(self, grouping: Grouping) -> list[Distribution]:
        """Sort the small groups, such as the defaults, and take them out of the whole."""
        largest, others = grouping.beside_largest
        values, codes = self.values[others], grouping.codes[others]
        taken = Distribution.of(values)
        starts = taken.run_starts()
        lower = np.repeat(starts, np.diff(starts, append=taken.rows))
        below = search_ascending(self.whole.values, taken.values) - lower
        # Equal values take neighbouring places.
        rest = np.delete(self.whole.values, below + np.arange(taken.rows))

        def part(group: int) -> Distribution:
            if group == largest:
                return Distribution(rest, len(rest), searched=(taken.values, below))
            own = codes == group
            return taken if own.all() else Distribution.of(values[own], overwrite=True)

        return list(map(part, range(len(grouping.levels))))


def binned_sums(parts: Parts, bins: NumericBins) -> GroupSums:
    """Count each group's sorted values in some bins. The column must lack no value."""
    sizes = np.zeros((3, len(bins), len(parts)))
    for group, part in enumerate(parts.values()):
        starts = np.append(0, np.searchsorted(part.values, bins.cuts, side="right"))
        rows = np.diff(starts, append=part.rows)
        held = np.flatnonzero(rows)
        sizes[:, held, group] = rows[held]
        if part.weights is not None:
            sizes[1:, held, group] = np.add.reduceat(part.weights, starts[held])
        if part.squares is not None:
            sizes[2, held, group] = np.add.reduceat(part.squares, starts[held])
    levels = [(place, *level) for place in range(len(bins)) for level in parts]
    return kernels.counted(levels, sizes.reshape(3, -1))
