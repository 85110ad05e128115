"""Describe the bands of a score."""

import numpy as np

from skvalid.exceptions import Undefined
from skvalid.stats.arrays import Floats
from skvalid.stats.bins.binning import NumericBins
from skvalid.stats.summaries.distribution import Distribution


def score_bands(
    negatives: Distribution, positives: Distribution, bins: NumericBins, *, highest_first: bool
) -> dict[str, Floats]:
    """Give each occupied band's weight, lowest, highest and mean score, and positives."""
    if not (negatives.rows or positives.rows):
        raise Undefined("no row has both an outcome and a prediction")
    count = len(bins) - 1
    weights, scores = np.zeros((2, count)), np.zeros(count)
    lowest, highest = np.full(count, np.inf), np.full(count, -np.inf)
    for weight, part in zip(weights, (negatives, positives), strict=True):
        ends = np.append(np.searchsorted(part.values, bins.cuts, side="right"), len(part.values))
        starts = np.append(0, ends[:-1])
        held = ends > starts
        if held.any():
            mass = part.masses
            weight[held] = np.add.reduceat(mass, starts[held])
            scores[held] += np.add.reduceat(mass * part.values, starts[held])
            lowest[held] = np.minimum(lowest[held], part.values[starts[held]])
            highest[held] = np.maximum(highest[held], part.values[ends[held] - 1])
    n = weights.sum(axis=0)
    bands = np.flatnonzero(n)[:: -1 if highest_first else 1]
    return {
        "n": n[bands],
        "min_score": lowest[bands],
        "max_score": highest[bands],
        "mean_score": scores[bands] / n[bands],
        "defaults": weights[1, bands],
    }
