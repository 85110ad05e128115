"""Cells along the number line, fitted so that none holds much of a column's weight."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from skvalid.stats.arrays import Floats, ratio
from skvalid.stats.bins.binning import NumericBins

# The share of the weight that a first fit gives a cell.
_CELL_SHARE = 6e-5
# One even piece may have this many times the cells that its weight calls for, and so many more.
# An engine's time grows with the pieces far more than with the cells.
_WASTE, _SPARE_CELLS = 1.6, 1_200
_FEWEST_PARTS = 8
_TAIL = 0.01
# A piece with more crowded cells than this is too coarse as a whole.
_FEW_CROWDED = 4
_MAX_GROWTH = 32
_MAX_PARTS = 2.0**30
# The cells that one refinement hands out, so that a lone heavy tie is isolated in a step or two.
_NEW_CELLS = 16_384


@dataclass(frozen=True, eq=False)
class Cells:
    """The occupied cells in order: each one's smallest and largest value, and share of weight."""

    low: Floats
    high: Floats
    share: Floats


@dataclass(frozen=True)
class Grid:
    """Pieces of the line, each cut evenly into cells.

    An engine finds the piece by a short binary search and the cell by arithmetic, which is several
    times quicker than a search among all the cells.

    Parameters
    ----------
    cuts : tuple of float
        The largest number of each piece but the last, ascending.
    starts, spans, parts : tuple of float
        Each piece has ``parts`` cells in the ``span`` after its ``start``. Without them, or with no
        parts, a piece is one cell.
    """

    cuts: tuple[float, ...]
    starts: tuple[float, ...] = ()
    spans: tuple[float, ...] = ()
    parts: tuple[float, ...] = ()

    @classmethod
    def fit(cls, survey: Cells) -> "Grid":
        """Follow the density of a coarse count. Both extremes and infinities get their own cell."""
        finite = np.isfinite(survey.low)
        low, high, share = survey.low[finite], survey.high[finite], survey.share[finite]
        if not len(low):
            return cls((-np.inf,))
        first, last, parts = map(np.array, zip(*_even_runs(low, high, share), strict=True))
        grid = cls(
            (-np.inf, *high[last].tolist()),
            (0.0, *low[first].tolist(), 0.0),
            (0.0, *(high[last] - low[first]).tolist(), 0.0),
            (0.0, *parts.tolist(), 0.0),
        )
        ends = np.unique([low[0], high[-1]])
        return grid._carved(ends, ends, np.zeros(len(ends)))

    @property
    def scales(self) -> Floats:
        """Each piece's cells per unit."""
        scales = ratio(self.parts, self.spans)
        return np.where(np.isfinite(scales), scales, 0.0)

    @property
    def offsets(self) -> Floats:
        """The number of each piece's first cell, and then the number of cells."""
        return np.append(0.0, np.cumsum(np.floor(self.parts) + 2))

    def locate(self, values: Floats) -> Floats:
        """Find the number of each value's cell, or of its piece if the pieces are not divided."""
        pieces = NumericBins(tuple((cut, True) for cut in self.cuts)).assign(values)
        if self.parts:
            # Missing values have a bin beyond the last piece, hence the clipping.
            of_piece = partial(np.take, indices=pieces.astype(np.intp), mode="clip")
            scales = of_piece(self.scales)
            with np.errstate(invalid="ignore", over="ignore"):
                cells: Floats = values - of_piece(self.starts)
                cells *= scales
            np.floor(cells, out=cells)
            cells[scales == 0] = 0.0
            cells += of_piece(self.offsets)
        else:
            cells = pieces.astype(float)
        cells[np.isnan(values)] = np.nan
        return cells

    def refined(self, cells: Cells, excess: Floats) -> "Grid":
        """Divide the cells that are too coarse, which is where ``excess`` is above 1."""
        crowded = np.flatnonzero(excess > 1)
        pieces = np.searchsorted(self.cuts, cells.low[crowded])
        growth = np.ones(len(self.parts))
        for piece in np.flatnonzero(np.bincount(pieces) > _FEW_CROWDED):
            typical = float(np.median(excess[crowded[pieces == piece]]))
            growth[piece] = min(max(1.5 * typical, 2), _MAX_GROWTH)
        parts = np.minimum(growth * self.parts, _MAX_PARTS)
        grown = Grid(self.cuts, self.starts, self.spans, tuple(parts.tolist()))
        left = crowded[excess[crowded] > growth[pieces]]
        even = np.clip(_NEW_CELLS // max(len(left), 1), _FEWEST_PARTS, _NEW_CELLS // 16)
        wanted = np.maximum(2 * cells.share[left] / _CELL_SHARE, even)
        return grown._carved(cells.low[left], cells.high[left], wanted)

    def _carved(self, low: Floats, high: Floats, parts: Floats) -> "Grid":
        """Make a piece of each range. What remains of the old pieces keeps its cells."""
        with np.errstate(over="ignore"):
            cuts = np.unique([*self.cuts, *np.nextafter(low, -np.inf), *high])
        old = np.searchsorted(self.cuts, np.append(cuts, np.inf))
        table = np.array([self.starts, self.spans, self.parts])[:, old]
        table[:, np.searchsorted(cuts, high)] = low, high - low, parts
        return Grid(tuple(cuts.tolist()), *(tuple(row) for row in table.tolist()))


def _even_runs(low: Floats, high: Floats, share: Floats) -> Iterator[tuple[int, int, float]]:
    """Join neighbours of similar density: give each run's first and last cell, and its parts."""
    wanted = share / _CELL_SHARE
    divisible = (high > low) & (wanted > 1)
    # The tails keep the survey's detail however light they are, since they decide the variance.
    in_tail = np.abs(np.cumsum(share) - share / 2 - share.sum() / 2) > (0.5 - _TAIL) * share.sum()
    wanted = np.where(divisible, wanted, np.where(in_tail, 1, np.minimum(wanted, 1)))
    # The few values of a light cell say nothing about density, but the room around them does.
    room = np.append(low[1:], high[-1]) / 2 - np.append(low[0], high[:-1]) / 2
    density = ratio(wanted, np.where(divisible, high - low, room))
    runs = [(0, len(low))]
    while runs:
        start, stop = runs.pop()
        total = float(wanted[start:stop].sum())
        parts = float(density[start:stop].max()) * (float(high[stop - 1]) - float(low[start]))
        if stop - start == 1:
            yield start, start, max(total, 1.0)
        elif parts <= _WASTE * total + _SPARE_CELLS:
            yield start, stop - 1, max(parts, 1.0)
        else:
            middle = (start + stop) // 2
            runs += [(middle, stop), (start, middle)]
