"""Judge each segment of a table against the same segment of the reference."""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, TypeAlias, cast

from skvalid.data import Roles, Sample
from skvalid.data import requests as ask
from skvalid.data.edges import read_edges
from skvalid.data.labels import require_one_spelling
from skvalid.data.limits import MAX_SEGMENTS
from skvalid.data.roles import describe
from skvalid.data.source import Source
from skvalid.exceptions import InputError
from skvalid.results import Report
from skvalid.results.formatting import count_of
from skvalid.stats.bins.binning import MISSING, RARE, Bins
from skvalid.stats.disclosure import TOO_FEW
from skvalid.stats.labels import apart_from, spelling_key
from skvalid.storable import storable
from skvalid.suite.runner import Reference, Runner, run_segments

By: TypeAlias = Hashable | Sequence[Hashable]

_BINS = 5
# Beyond this, the combinations are refused before they are counted.
_MOST_CELLS = 100_000
_JOINED = " / "
_TOO_RARE = f"these levels have {TOO_FEW} each, so they are not named"
_LIMITED_LATE = "it got its limits after the segments were fitted without it, so call fit again"
_VANISHED = "the reference has this segment, and the current sample has no row of it"


@storable("fitted_suite")
@dataclass(frozen=True)
class FittedSuite:
    """All that a suite keeps of its reference.

    Parameters
    ----------
    whole : Reference
        What was learnt from all rows.
    by : hashable
        The column or the columns of the segments, or ``None``.
    segments : mapping
        What was learnt from each segment.
    n_unnamed_columns : int
        The width of a reference that was an array, whose columns pair by position. Else zero.
    weighted : bool
        Whether ``sample_weight`` was passed.
    bins : mapping
        The bins of each column of ``by`` that is cut into bins.
    """

    whole: Reference
    by: By
    segments: Mapping[Hashable, Reference]
    n_unnamed_columns: int
    weighted: bool
    bins: Mapping[Hashable, Bins] | None = None


def columns_of(by: By) -> list[Hashable]:
    """Read ``by`` as a list of columns."""
    several = isinstance(by, list | tuple)
    columns = [] if by is None else list(cast("Sequence[Hashable]", by)) if several else [by]
    if not all(isinstance(column, Hashable) for column in columns):
        raise InputError(
            "by= takes the name of a column, or a list of names. Put the values in the frame first."
        )
    return list(dict.fromkeys(columns))


def name_of(by: By) -> str | None:
    """Give the heading of the segments, such as "region / product"."""
    return _JOINED.join(map(str, columns_of(by))) or None


@dataclass(frozen=True)
class Segments:
    """A table split by some columns. The segments that are too rare to be named have no part."""

    source: Source
    roles: Roles
    parts: dict[Hashable, Source]
    has_rare: bool = False
    bins: Mapping[Hashable, Bins] = field(default_factory=dict)

    @classmethod
    def of(
        cls, source: Source, roles: Roles, by: By, bins: Mapping[Hashable, Bins] | None = None
    ) -> "Segments":
        """Split a table, or with ``by=None`` give no segment. ``bins`` are the reference's."""
        if not (columns := columns_of(by)):
            return cls(source, roles, {})
        sample = Sample(source, roles)
        if bins is None:
            bins = {column: cuts for column in columns if (cuts := _bins_for(sample, column))}
        keys = [
            sample.binned(column, bins[column])
            if column in bins
            else sample.level(column, "by", MAX_SEGMENTS, keep_missing=True)
            for column in columns
        ]
        if math.prod(_levels_of(sample, key) for key in keys) > _MOST_CELLS:
            raise _too_many(by)
        sums = sample.sums(by=keys)
        cells = list(compress(sums.levels, sums.shown))
        if len(keys) > 1 and len(cells) > MAX_SEGMENTS:
            raise _too_many(by)
        parts = dict(zip(_labels(keys, cells), source.split(keys, cells), strict=True))
        return cls(source, roles, parts, len(cells) < len(sums), bins)

    def fit(self, runner: Runner) -> dict[Hashable, Reference]:
        """Fit the checks on each segment."""
        return run_segments(
            lambda level: runner.fit(self.parts[level], self.roles), self.source, list(self.parts)
        )

    def evaluate(
        self, runner: Runner, fitted: FittedSuite | None, whole: Report, min_rows: int
    ) -> dict[Hashable, Report]:
        """Judge each segment. One that is small, or that only the reference has, is grey."""

        def judge(level: Hashable) -> Report:
            size, reference = Sample(self.parts[level], self.roles).n_counted, None
            if fitted:
                reference = fitted.segments.get(level)
                if reference is None or reference.size < min_rows:
                    reference = runner.without_reference(fitted.whole, _shortage(reference))
                else:
                    late = runner.without_reference(fitted.whole, _LIMITED_LATE)
                    reference = replace(reference, fits={**late.fits, **reference.fits})
            small = (
                f"the segment is too small, with {count_of(size, 'row')} of the {min_rows} that "
                "min_segment_rows asks for"
            )
            grey = small if size < min_rows else None
            return runner.evaluate(self.parts[level], self.roles, reference, grey=grey)

        def unjudged(reason: str) -> Report:
            sample = Sample(self.source, self.roles)
            results = (c.unjudged(reason, sample) for c in runner.checks if c.label in whole)
            return Report(replace(result, n_rows=0) for result in results)

        _require_spelt_alike(fitted.segments if fitted else (), self.parts, fitted and fitted.by)
        reports = run_segments(judge, self.source, list(self.parts))
        gone = [level for level in (fitted.segments if fitted else ()) if level not in reports]
        if self.has_rare:
            reports[apart_from(RARE, [*reports, *gone])] = unjudged(_TOO_RARE)
        reason = f"{_VANISHED}, or too few to name" if self.has_rare else _VANISHED
        return reports | {level: unjudged(reason) for level in gone}


def _bins_for(sample: Sample, column: Hashable) -> Bins | None:
    """Give a column's bins, if it has edges of its own or too many numbers to be levels."""
    sample.source.require(column, "by")
    edges = sample.roles.edges
    if isinstance(edges, Mapping) and (given := read_edges(edges).get(str(column))):
        return given.on(sample, column, _BINS, labelled=False, from_top=False)
    is_continuous = (
        sample.source.kind(column) == "number"
        and sample.distribution(column).distinct(MAX_SEGMENTS) is None
    )
    return sample.bins(column, _BINS) if is_continuous else None


def _levels_of(sample: Sample, key: ask.Level | ask.Binned) -> int:
    """Count a key's levels, refusing two spellings of one."""
    if isinstance(key, ask.Binned):
        return len(key.bins)
    labels, named = sample.summary(ask.Frequent(key.column)).labels, sample.nameable(key.column)
    # A rare level is named only as another spelling of a common one.
    known = set(map(spelling_key, named))
    require_one_spelling(
        [one for one in labels if spelling_key(one) in known], describe(key.column)
    )
    return len(labels) + 1


def _require_spelt_alike(before: Collection[Hashable], now: Collection[Hashable], by: By) -> None:
    """Refuse a segment that the reference has under another spelling, such as "Card" or "1"."""

    def key(level: Hashable) -> Hashable:
        return tuple(map(spelling_key, str(level).split(_JOINED)))

    gone = {key(level): level for level in before if level not in now}
    for level in now:
        if level not in before and key(level) in gone:
            raise InputError(
                f"The segment {level!r} of {name_of(by)} is {gone[key(level)]!r} in the reference. "
                "They differ only in letter case, spaces or type. Spell them alike in both samples."
            )


def _labels(
    keys: Sequence[ask.Level | ask.Binned], cells: Sequence[tuple[Any, ...]]
) -> list[Hashable]:
    """Name each cell: by its level if there is one column, and else by all its levels as text."""
    names: list[list[Hashable]] = []
    for key, levels in zip(keys, zip(*cells, strict=True), strict=False):
        if isinstance(key, ask.Binned):
            names.append([key.bins.labels[place] for place in levels])
        else:
            names.append([apart_from(MISSING, levels) if one is None else one for one in levels])
    if len(names) == 1:
        return names[0]
    labels: list[Hashable] = []
    for cell in zip(*names, strict=True):
        labels.append(apart_from(_JOINED.join(map(str, cell)), labels))
    return labels


def _too_many(by: By) -> InputError:
    return InputError(
        f"by={by!r} gives more than {MAX_SEGMENTS} segments, which is the limit. Use fewer "
        "columns, or group their levels first."
    )


def _shortage(reference: Reference | None) -> str:
    if reference is None:
        return "the segment is new: the reference lacks it"
    return f"the reference has only {count_of(reference.size, 'row')} of the segment"
