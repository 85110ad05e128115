"""Histograms and density lines of bounded size."""

import numpy as np
from scipy import ndimage

from skvalid.exceptions import Undefined
from skvalid.stats.arrays import Floats
from skvalid.stats.summaries.distribution import Distribution

DENSITY_POINTS = 120


def even_edges(low: float, high: float, count: int) -> Floats:
    """Cut a range into equal steps. A single value gets one step around it."""
    if not np.isfinite(high - low):
        raise Undefined("its values are too large to plot")
    edges = np.unique(np.linspace(low, high, count + 1))
    if len(edges) > 1:
        return edges
    margin = max(abs(low) * 1e-3, 0.5)
    return np.array([low - margin, low + margin])


def density_line(values: Distribution, low: float, high: float) -> tuple[Floats, Floats]:
    """Smooth the finite values in a range with a Gaussian kernel of Silverman's width."""
    quartile_1, quartile_3 = values.quantiles([0.25, 0.75]).tolist()
    edges = even_edges(low, high, DENSITY_POINTS)
    below = values.weight_up_to(edges)
    below[0] = values.weight_up_to(edges[:1], "left")[0]
    step = (edges[-1] - edges[0]) / (len(edges) - 1)
    width = 0.9 * ((quartile_3 - quartile_1) / 1.34 or (high - low) / 4) * values.size**-0.2
    shares = ndimage.gaussian_filter1d(np.diff(below) / values.total, max(width / step, 0.5))
    with np.errstate(over="ignore"):
        return edges[:-1] + step / 2, shares / step
