"""The bootstrap, for a measure whose influence is not known."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.data.engines.memory.source import MemorySource
from skvalid.stats.arrays import Ints

# The variance of more rows follows from that of this many.
_MOST_ROWS = 50_000


def resampled_rows(
    sample: Sample, column: Hashable, count: int, seed: int = 0
) -> tuple[Iterator[Ints], float]:
    """Give the positions of the rows in each resample of a table, whose clients stay together.

    The resamples hold a share of the table, which comes second. It scales their variance. A row is
    repeated as often as a frequency weight says.
    """
    generator, size = np.random.default_rng(seed), len(sample.rows(ask.Filled(column))[0])
    weights, clients = sample.row_weights(), sample.row_clients()
    are_counts = sample.weight and not sample.weight.sampling
    copies = weights if weights is not None and are_counts else np.ones(size)
    share = min(_MOST_ROWS / copies.sum(), 1.0)

    def draw() -> Ints:
        if clients is None:
            counts = generator.poisson(copies * share)
        else:
            counts = generator.poisson(share, clients.max() + 1)[clients] * copies.astype(int)
        return np.repeat(np.arange(size), counts)

    return (draw() for _ in range(count)), share * size / sample.source.n_rows


def resamples(
    samples: Sequence[Sample], columns: Sequence[Hashable], count: int
) -> tuple[Iterator[list[Sample]], float]:
    """Give each of the ``resampled_rows`` as a table, in the roles of each sample."""
    first, source = samples[0], samples[0].source
    drawn, share = resampled_rows(first, columns[0], count)
    if not isinstance(source, MemorySource):
        source = MemorySource(pd.DataFrame({name: source.values(name) for name in columns}))
    roles: dict[str, Any] = {"client": None}
    roles |= {"weight": None} if first.weight and not first.weight.sampling else {}
    parts = map(source.take, drawn)
    return ([Sample(part, replace(s.roles, **roles)) for s in samples] for part in parts), share
