"""The bootstrap, for a measure whose influence is not known."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.data.engines.memory.source import MemorySource

# The variance of more rows follows from that of this many.
_MOST_ROWS = 50_000


def resamples(
    samples: Sequence[Sample], columns: Sequence[Hashable], count: int, seed: int = 0
) -> tuple[Iterator[list[Sample]], float]:
    """Resample one table, whose clients stay together, and give each resample in several roles.

    The resamples hold a share of the table, which comes second. It scales their variance.
    """
    first, generator = samples[0], np.random.default_rng(seed)
    size = len(first.rows(ask.Filled(columns[0]))[0])
    source, weights, clients = first.source, first.row_weights(), first.row_clients()
    if not isinstance(source, MemorySource):
        source = MemorySource(pd.DataFrame({name: source.values(name) for name in columns}))
    copies, roles = np.ones(size), {"client": None}
    if weights is not None and first.weight and not first.weight.sampling:
        copies, roles = weights, {"client": None, "weight": None}
    share = min(_MOST_ROWS / copies.sum(), 1.0)

    def draw() -> list[Sample]:
        if clients is None:
            counts = generator.poisson(copies * share)
        else:
            counts = generator.poisson(share, clients.max() + 1)[clients] * copies.astype(int)
        part = source.take(np.repeat(np.arange(size), counts))
        return [Sample(part, replace(one.roles, **roles)) for one in samples]  # type: ignore[arg-type]

    return (draw() for _ in range(count)), share * size / first.source.n_rows
