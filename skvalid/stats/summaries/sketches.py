"""A bounded sample of row hashes, from which duplicates and shared rows can be estimated."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from skvalid.stats.arrays import Ints
from skvalid.storable import storable

HASH_RANGE = 2**48


@storable("row_sketch")
@dataclass(frozen=True, eq=False)
class RowSketch:
    """The hashes that lie in the lowest ``share`` of their range.

    Parameters
    ----------
    method : str
        The hash function. Sketches with different ones cannot be compared.
    share : float
        The chance that any one distinct row is in the sketch.
    hashes, counts : ndarray
        The distinct hashes, and the rows that have each.
    """

    method: str
    share: float
    hashes: Ints
    counts: Ints

    @property
    def rows(self) -> int:
        """The rows in the sketch."""
        return int(self.counts.sum())

    @property
    def repeated_share(self) -> float:
        """The share of the rows that repeat another."""
        return 1 - len(self.counts) / self.rows

    def occurring(self, times: int) -> int:
        """Count the distinct rows that occur exactly so many times."""
        return int(np.count_nonzero(self.counts == times))

    def compact(self) -> "RowSketch":
        """Keep 32 bits of each hash, which is enough to look rows up in a small sketch."""
        counts = self.counts.clip(max=np.iinfo(np.uint16).max).astype(np.uint16)
        return RowSketch(self.method, self.share, self.hashes.astype(np.uint32), counts)

    def matches(self, other: "RowSketch") -> tuple[int, int]:
        """Count the rows that are in a compact sketch, and those that are in it just once."""
        short = self.hashes.astype(np.uint32)
        anywhere = np.isin(short, other.hashes)
        once = np.isin(short, other.hashes[other.counts == 1])
        return int(self.counts[anywhere].sum()), int(self.counts[once].sum())

    def pairs_by_chance(self, alpha: float) -> float:
        """Bound the number of rows that occur twice by coincidence.

        However the values are distributed, coincidences that give many pairs also give triples:
        (2·pairs)² ≤ singles · 6·triples in expectation, by the Cauchy-Schwarz inequality. The
        triples are taken at their upper limit for the error rate ``alpha``.
        """
        triples = float(special.gammainccinv(self.occurring(3) + 1, alpha / 2))
        return math.sqrt(1.5 * self.occurring(1) * triples)
