"""Number each row of a lazy table by its combination of some keys' levels."""

import itertools
from collections.abc import Hashable, Sequence

import narwhals as nw
import numpy as np

from skvalid.data import requests as ask
from skvalid.data.engines.lazy.formulas import constant
from skvalid.data.engines.lazy.keys import Among, Cut, GroupKey
from skvalid.data.engines.lazy.stage import Stage
from skvalid.stats.bins.binning import NumericBins


def cell_number(
    stage: Stage, keys: Sequence[ask.Level | ask.Binned], cells: Sequence[tuple[Hashable, ...]]
) -> nw.Expr:
    """Give each row's place in ``cells``, or null if it is in none of them."""
    code, levels = constant(0.0), []
    for key, own in zip(keys, zip(*cells, strict=True), strict=True):
        piece, found = _pieces(key, own)
        code = code * float(len(found)) + nw.coalesce(
            piece.expression(stage), constant(len(found) - 1.0)
        )
        levels.append(found)
    codes: dict[tuple[Hashable, ...], list[float]] = {cell: [] for cell in cells}
    for number, cell in enumerate(itertools.product(*levels)):
        codes.get(cell, []).append(float(number))
    code = stage.derived(code)
    return nw.coalesce(
        nw.when(code.is_in(own)).then(constant(float(place)))
        for place, own in enumerate(codes.values())
    )


def _pieces(
    key: ask.Level | ask.Binned, levels: Sequence[Hashable]
) -> tuple[GroupKey, list[Hashable]]:
    """Cut a column into numbered pieces, and give each one's level. Missing values come last."""
    # It stands for every label that is not listed.
    other = object()
    if isinstance(key, ask.Level):
        named = [level for level in dict.fromkeys(levels) if level is not None]
        return Among(key.column, tuple((level,) for level in named)), [*named, other, None]
    if isinstance(key.bins, NumericBins):
        cuts = key.bins.cuts.tolist()
        return Cut(key.column, tuple(cuts)), key.bins.assign(
            np.array([*cuts, np.inf, np.nan])
        ).tolist()
    examples = [*(group[0] for group in key.bins.groups), other, None]
    return Among(key.column, key.bins.groups), key.bins.assign(examples).tolist()
