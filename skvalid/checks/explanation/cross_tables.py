"""How the bins of several features occur together, and two models that need nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import linalg

from skvalid.stats.arrays import Floats, Ints, ratio
from skvalid.stats.halves import Half


def pair_table(first: Ints, second: Ints, shape: tuple[int, int], mass: Floats) -> Floats:
    """Sum the weights in each pair of bins of two features."""
    cells = np.multiply(first, shape[1], dtype=np.intp) + second
    return np.bincount(cells, mass, shape[0] * shape[1]).reshape(shape).astype(float)


@dataclass(frozen=True, eq=False)
class AdditiveFit:
    """A regression on the bins of several features.

    Parameters
    ----------
    effects : list of ndarray
        For each feature, what each bin adds to the value.
    covariances : list of ndarray
        Their covariance within the feature.
    r2 : float
        The share of the values' variance that it explains, less what its size alone would.
    """

    effects: list[Floats]
    covariances: list[Floats]
    r2: float

    @classmethod
    def of(
        cls, codes: Sequence[Ints], sizes: Sequence[int], values: Floats, rows: Half
    ) -> "AdditiveFit":
        """Fit by least squares, with a ridge of a tenth of a row to share out equal features."""
        share = rows.mass / rows.mass.sum()
        size = rows.mass.sum() / (share @ rows.weight)
        centred = values - share @ values
        ends = np.cumsum(sizes)
        blocks = [slice(end - count, end) for end, count in zip(ends, sizes, strict=True)]
        places = [column.astype(np.intp) for column in codes]
        features = list(zip(places, sizes, blocks, strict=True))

        def by_bin(terms: Floats) -> Floats:
            return np.concatenate([np.bincount(at, terms, count) for at, count, _ in features])

        held = by_bin(share)
        gram = np.diag(held)
        for (a, height, down), (b, width, across) in combinations(features, 2):
            gram[down, across] = pair_table(a, b, (height, width), share)
        gram += np.triu(gram, 1).T - np.outer(held, held)
        ridge = max(0.1 / size, 1e-7)
        inverse = linalg.inv(gram + ridge * np.eye(len(gram)))
        effects = inverse @ by_bin(share * centred)

        residual = centred - sum(effects[block][at] for at, _, block in features)
        residual -= share @ residual
        free = max(1 - (len(gram) - ridge * np.trace(inverse) + 1) / size, 1 / size)
        noise, spread = float(share @ residual**2) / free, float(share @ centred**2)
        unit = noise * rows.design_effect(residual) / size
        return cls(
            [effects[block] for block in blocks],
            [unit * inverse[block, block] for block in blocks],
            max(1 - noise / spread, 0.0) if spread else 1.0,
        )


@dataclass(frozen=True, eq=False)
class PairChange:
    """How the dependence between two features differs between two samples.

    ``scores`` is positive in the pairs of bins that occur together more in the second sample,
    beyond what each feature's own shift explains. ``size`` is about a z-score of them all.
    """

    pair: tuple[int, int]
    scores: Floats
    size: float

    @classmethod
    def of(cls, pair: tuple[int, int], before: Floats, now: Floats, rows: float) -> "PairChange":
        """Compare two tables of shares, where the difference rests on so many ``rows``."""
        apart = [np.outer(table.sum(axis=1), table.sum(axis=0)) for table in (before, now)]
        change = ((now - apart[1]) - (before - apart[0])).round(12)
        usual = (apart[0] + apart[1] + before + now) / 4
        scores = np.nan_to_num(ratio(change, usual + 1 / rows))
        free = (np.count_nonzero(usual.sum(axis=0)) - 1) * (np.count_nonzero(usual.sum(axis=1)) - 1)
        size = (rows * float((scores * change).sum()) - free) / np.sqrt(2 * free) if free else -1e9
        return cls(pair, scores.round(9), round(float(size), 6))

    def score(self, codes: Ints) -> Floats:
        """Score rows, given with a column for each feature."""
        return np.asarray(self.scores[codes[:, self.pair[0]], codes[:, self.pair[1]]])
