"""Running sums of weights, which for a few positions need not be taken in full."""

import numpy as np

from skvalid.caching import cached_property
from skvalid.stats.arrays import Floats, Ints, running_total

# NumPy adds up blocks of this length seven times faster than it takes a running sum.
_BLOCK = 128
_FEWEST_BLOCKS = 256


class RunningSum:
    """The sums of some weights, none negative, up to each position."""

    def __init__(self, weights: Floats) -> None:
        self._weights = weights
        self._n_blocks = -(-len(weights) // _BLOCK)

    def before(self, positions: Ints) -> Floats:
        """Sum the weights before each position."""
        if not self._saves_work(np.size(positions)):
            return self._in_full[positions]
        blocks, within = np.divmod(positions, _BLOCK)
        return np.take_along_axis(self._through(blocks), within[..., np.newaxis], -1)[..., 0]

    def reaching(self, goals: Floats) -> Ints:
        """Find the first position whose weight brings the sum to each goal, or -1 for no weight."""
        if not self._saves_work(np.size(goals)):
            return np.searchsorted(self._in_full, goals) - 1
        blocks = np.maximum(np.searchsorted(self._by_block, goals) - 1, 0)
        short = self._through(blocks) < goals[..., np.newaxis]
        return np.asarray(blocks * _BLOCK + short.sum(axis=-1) - 1)

    def _saves_work(self, count: int) -> bool:
        return self._n_blocks >= max(_FEWEST_BLOCKS, 8 * count)

    def _through(self, blocks: Ints) -> Floats:
        """Give the sum before each position of some blocks."""
        positions = blocks[..., np.newaxis] * _BLOCK + np.arange(-1, _BLOCK - 1)
        last = len(self._weights) - 1
        weights = self._weights[np.minimum(positions, last)] * (positions <= last)
        weights[..., 0] = self._by_block[blocks]
        return np.asarray(weights.cumsum(axis=-1))

    @cached_property
    def _by_block(self) -> Floats:
        starts = np.arange(0, len(self._weights), _BLOCK)
        return running_total(np.add.reduceat(self._weights, starts))

    @cached_property
    def _in_full(self) -> Floats:
        return running_total(self._weights)
