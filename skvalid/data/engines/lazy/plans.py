"""How each request is answered from probes, for all the segments of a table at once."""

import hashlib
import heapq
import json
import math
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import singledispatch
from typing import Any, TypeAlias, TypeVar

import numpy as np

from skvalid.data import requests as ask
from skvalid.data.engines.lazy import probes
from skvalid.data.engines.lazy.facts import (
    FEW_LEVELS,
    Days,
    Grouping,
    as_days,
    bulk_months,
    distinct_days,
    first_pass,
    grouping,
)
from skvalid.data.engines.lazy.groups import Groups, coded, summed
from skvalid.data.engines.lazy.keys import Hashed, Label, Sketched
from skvalid.data.engines.lazy.passes import Table
from skvalid.data.engines.lazy.probes import Grouped
from skvalid.data.engines.lazy.rounds import Plan
from skvalid.data.engines.lazy.tallies import tally
from skvalid.stats.arrays import Floats, ratio
from skvalid.stats.summaries.clusters import ClientSums
from skvalid.stats.summaries.groups import GroupSums, LevelCounts
from skvalid.stats.summaries.moments import ColumnMoments
from skvalid.stats.summaries.sketches import HASH_RANGE, RowSketch

# Up to about this many clients are kept apart. More are merged into so many groups, which adds
# about 2% of noise to a standard error and bounds what is fetched.
EXACT_CLIENTS, CLIENT_GROUPS = 10_000, 1_024

Answer = TypeVar("Answer")
# A plan that ends in a look-up of each segment's answer. The whole table's is at `None`.
BySegment: TypeAlias = Plan[Callable[[Hashable], Answer]]


def columns_of(request: object) -> tuple[list[Hashable], list[Hashable]]:
    """List the columns whose values a request reads, and those of them that must be numbers."""
    if isinstance(request, ask.ByClient):
        columns, among_them = columns_of(request.sums)
        return [*columns, request.client], among_them
    numbers: list[Hashable] = []
    others: list[Hashable] = list(getattr(request, "present", ()))
    if weight := getattr(request, "weight", None):
        numbers.append(weight.column)
    by = getattr(request, "by", ())
    for part in (*getattr(request, "inputs", ()), *(by if isinstance(by, tuple) else [by])):
        numeric = isinstance(part, ask.Number) or hasattr(getattr(part, "bins", None), "cuts")
        (numbers if numeric else others).append(part.column)
    if isinstance(request, ask.Moments | ask.Influences):
        numbers += request.columns
    elif hasattr(request, "column"):
        (numbers if isinstance(request, ask.Extent | ask.Tally) else others).append(request.column)
    return [*numbers, *others], numbers


def values_read(request: object) -> set[Hashable]:
    """Name the columns of which a request reads more than the gaps."""
    sums = request.sums if isinstance(request, ask.ByClient) else request
    filled = (one.column for one in getattr(sums, "inputs", ()) if isinstance(one, ask.Filled))
    return set(Counter(columns_of(request)[0]) - Counter(filled))


def plan_for(request: object, table: Table, split: Hashable) -> BySegment[Any]:
    """Plan a request, or an ``Overall`` probe whose own answer is wanted."""
    yield from first_pass(table, [*columns_of(request)[0], split])
    return (yield from _plan(request, table, split))


@singledispatch
def _plan(request: Any, table: Table, split: Hashable) -> BySegment[Any]:
    (found,) = yield [replace(request, split=split)]
    return found.at


_plan.register(ask.Tally, tally)


@_plan.register(probes.Profile)
def _profile(request: probes.Profile, table: Table, split: Hashable) -> BySegment[Groups]:
    if split is None:
        return table.columns[request.column].profile.at
    (found,) = yield [replace(request, split=split)]
    return found.at


@_plan.register(ask.Extent)
def _extent(request: ask.Extent, table: Table, split: Hashable) -> BySegment[tuple[float, float]]:
    at = yield from _profile(probes.Profile(request.column), table, split)
    return lambda segment: (at(segment).only("low"), at(segment).only("high"))


@_plan.register(ask.DateRange)
def _date_range(
    request: ask.DateRange, table: Table, split: Hashable
) -> BySegment[tuple[str, str] | None]:
    name = request.column
    real = yield from bulk_months(table, name, request.date_format)
    if table.columns[name].kind == "date" and real is None:
        at = yield from _profile(probes.Profile(name), table, split)

        def span(segment: Hashable) -> tuple[str, str] | None:
            if not (part := at(segment)).only("filled"):
                return None
            first, last = as_days(np.array([part.only("low"), part.only("high")]))
            return str(first), str(last)

        return span
    read = yield from distinct_days(table, name, request.date_format, split)
    dates = {segment: days.within(real).dates for segment, days in read.items()}
    return {
        segment: (str(days.min()), str(days.max()))
        for segment in dates
        if len(days := dates[segment].astype("datetime64[D]"))
    }.get


@_plan.register(ask.Placeholders)
def _placeholders(request: ask.Placeholders, table: Table, split: Hashable) -> BySegment[int]:
    real = yield from bulk_months(table, request.column, request.date_format)
    if real is None:
        return lambda segment: 0
    read = yield from distinct_days(table, request.column, request.date_format, split)
    counts = {part: days.rows.sum() - days.within(real).rows.sum() for part, days in read.items()}
    return lambda segment: int(counts.get(segment, 0))


@_plan.register(ask.Frequent)
def _frequent(request: ask.Frequent, table: Table, split: Hashable) -> BySegment[LevelCounts]:
    name = request.column
    present = (name, *request.present)
    probe = Grouped(keys=(Label(name),), weight=request.weight, present=present, split=split)
    if table.columns[name].variety <= FEW_LEVELS:
        (top,) = (totals,) = yield [probe]
    else:
        top, totals = yield [replace(probe, heaviest=request.limit), replace(probe, counted=True)]

    def answer(segment: Hashable) -> LevelCounts:
        found, whole = top.at(segment), totals.at(segment)
        labels: list[Any] = list(map(table.columns[name].decoded, found.keys[0].tolist()))
        ranked = zip((-found["weight"]).tolist(), labels, strict=True)
        heaviest = heapq.nsmallest(request.limit, ranked)
        return LevelCounts(
            [label for _, label in heaviest],
            np.array([-negated for negated, _ in heaviest]),
            len(found) if totals is top else int(whole["levels"].sum()),
            int(whole["rows"].sum()),
            float(whole["weight"].sum()),
        )

    return answer


@_plan.register(ask.Distinct)
def _distinct(
    request: ask.Distinct, table: Table, split: Hashable
) -> BySegment[dict[Hashable, int]]:
    by = yield from grouping(table, [request.by])
    probe = Grouped(
        keys=(Label(request.column), *by.keys),
        weight=request.weight,
        present=(request.column, *by.present),
        counted=True,
        split=split,
    )
    (found,) = yield [probe]

    def answer(segment: Hashable) -> dict[Hashable, int]:
        part = found.at(segment)
        codes, levels = coded(part.keys, by.decoders, len(part))
        counts = summed(codes, part["levels"])
        return {level: int(count) for (level,), count in zip(levels, counts, strict=True)}

    return answer


def _sums_probe(request: ask.Sums, table: Table, split: Hashable) -> Plan[tuple[Grouped, Grouping]]:
    for spec in request.inputs:
        if isinstance(spec, ask.Outcome):
            table.columns[spec.column].encoded([spec.positive])
    by = yield from grouping(table, request.by)
    probe = Grouped(
        keys=by.keys,
        weight=request.weight,
        present=by.present,
        terms=request.terms,
        inputs=request.inputs,
        split=split,
    )
    return probe, by


@_plan.register(ask.ByClient)
def _by_client(request: ask.ByClient, table: Table, split: Hashable) -> BySegment[ClientSums]:
    name = request.client
    column = table.columns[name]
    probe, by = yield from _sums_probe(request.sums, table, split)
    (size,) = yield [probes.Size()]
    unknown = size.only("rows") - column.profile.only("filled")
    modulus = HASH_RANGE if column.variety + unknown <= EXACT_CLIENTS else CLIENT_GROUPS
    client = Hashed(name, (name,), modulus, fallback=tuple(table.columns) if unknown else ())
    (found,) = yield [replace(probe, keys=(client, *probe.keys))]

    def answer(segment: Hashable) -> ClientSums:
        part = found.at(segment)
        groups, levels = coded(part.keys[1:], by.decoders, len(part))
        totals = (part["total", term] for term in range(len(probe.terms)))
        clients = np.unique(part.keys[0], return_inverse=True)[1]
        sums = ClientSums.of(levels, clients, groups, part["weight"], *totals)
        return replace(sums, n_clients=modulus, merged=True) if modulus == CLIENT_GROUPS else sums

    return answer


@_plan.register(ask.Sketch)
def _sketch(request: ask.Sketch, table: Table, split: Hashable) -> BySegment[RowSketch]:
    yield from first_pass(table, request.columns)
    key = Sketched(table.names[0], request.columns, HASH_RANGE, limit=request.share * HASH_RANGE)
    (found,) = yield [Grouped(keys=(key,), split=split)]

    def answer(segment: Hashable) -> RowSketch:
        part = found.at(segment)
        order = np.argsort(part.keys[0])[: np.count_nonzero(~np.isnan(part.keys[0]))]
        hashes, counts = (cells[order].astype(np.int64) for cells in (part.keys[0], part["rows"]))
        types = " ".join(str(table.columns[name].dtype) for name in request.columns)
        return RowSketch(f"{table.engine.hash_name} of {types}", request.share, hashes, counts)

    return answer


@_plan.register(ask.NotAfter)
def _kept_days(request: ask.NotAfter, table: Table, split: Hashable) -> BySegment[Days]:
    real = yield from bulk_months(table, request.column, request.date_format)
    read = yield from distinct_days(table, request.column, request.date_format, None)
    days = read[None].within(real)
    kept = np.flatnonzero(request.keeps(days.dates))
    return lambda _: Days([days.labels[place] for place in kept], days.dates[kept], days.rows[kept])


@_plan.register(ask.Sums)
def _sums(request: ask.Sums, table: Table, split: Hashable) -> BySegment[GroupSums]:
    probe, by = yield from _sums_probe(request, table, split)
    (found,) = yield [probe]

    def answer(segment: Hashable) -> GroupSums:
        part = found.at(segment)
        part = part.take(np.flatnonzero(part["rows"]))
        codes, levels = coded(part.keys, by.decoders, len(part))
        terms, shape = range(len(request.terms)), (len(request.terms), len(levels))

        def total(*name: Hashable) -> Floats:
            return summed(codes, part[name if len(name) > 1 else name[0]])

        products = [[total("product", min(i, j), max(i, j)) for j in terms] for i in terms]
        return GroupSums(
            levels,
            total("rows"),
            total("weight"),
            total("squares"),
            np.array([total("total", i) for i in terms]).reshape(shape),
            np.array([total("cross", i) for i in terms]).reshape(shape),
            np.array(products).reshape(len(terms), *shape),
        )

    return answer


@_plan.register(ask.Moments)
def _moments(request: ask.Moments, table: Table, split: Hashable) -> BySegment[ColumnMoments]:
    columns = [table.columns[name] for name in request.columns]
    places = range(len(columns))
    gapped = tuple(column.name for column in columns if not (column.full and column.finite))
    # The means of the whole table nearly always serve as centres, which saves a query.
    means = (ratio(one.profile.only("sum"), one.profile.only("filled")) for one in columns)
    guess = tuple(
        float(np.nan_to_num(np.clip(mean, *one.ends)))
        for mean, one in zip(means, columns, strict=True)
    )
    probe = probes.Products(request, gapped, ((None, guess),), split=split)
    (found,) = yield [probe]

    def sums(segment: Hashable) -> list[Floats]:
        part = found.at(segment)

        def matrix(name: str, which: Callable[[int, int], Any] = lambda i, j: ()) -> Floats:
            return np.array(
                [
                    [part.only((name, probe.needed(i, j), *which(i, j))) for j in places]
                    for i in places
                ]
            )

        return [
            *map(matrix, ("rows", "weight", "squares")),
            matrix("sum", lambda i, j: (i,)),
            matrix("product", lambda i, j: (i, i)),
            matrix("product", lambda i, j: sorted((i, j))),
        ]

    centre_of = dict.fromkeys(found.members, guess)
    if not all(_keeps_digits(*sums(segment)) for segment in found.members):
        (middles,) = yield [probes.Middles(request, split=split)]
        centres = []
        for segment in middles.members:
            part = middles.at(segment)
            label = None if segment is None or part.segments is None else part.segments.tolist()[0]
            centre_of[segment] = tuple(_centre(part, place) for place in places)
            centres.append((label, centre_of[segment]))
        (found,) = yield [replace(probe, centres=tuple(centres))]
    return lambda segment: ColumnMoments.of(np.array(centre_of.get(segment, guess)), *sums(segment))


@_plan.register(ask.Influences)
def _influences(request: ask.Influences, table: Table, split: Hashable) -> BySegment[Floats]:
    (found,) = yield [probes.Powers(request, split=split)]

    def answer(segment: Hashable) -> Floats:
        part, forms = found.at(segment), range(len(request.forms))
        sums = [[part.only((power, form)) for form in forms] for power in request.powers]
        return ratio(sums, part.only("squares"))

    return answer


def _keeps_digits(*matrices: Floats) -> bool:
    """Tell whether the centres are so near the means that a variance loses two digits at most."""
    _, weight, _, sums, seconds, _ = matrices
    with np.errstate(all="ignore"):
        return bool(np.isfinite(seconds).all() and (sums**2 <= 0.99 * seconds * weight).all())


def _centre(middles: Groups, place: int) -> float:
    """Pick a number around which sums lose no digits, and are exactly zero for a constant."""
    low, high, log = (middles.only((name, place)) for name in ("low", "high", "log"))
    if math.isnan(low):
        return 0.0
    return min(max(math.copysign(math.expm1(min(abs(log), 709)), log), low), high)


@_plan.register(ask.Digest)
def _digest(request: ask.Digest, table: Table, split: Hashable) -> BySegment[str]:
    yield from first_pass(table, request.columns)
    (found,) = yield [probes.Fingerprint(request.columns, split=split)]

    def answer(segment: Hashable) -> str:
        part = found.at(segment)
        content = [list(map(str, request.columns)), [part.only(name) for name in part.aggregates]]
        digest = hashlib.sha256(json.dumps(content).encode()).hexdigest()
        return f"{table.engine.hash_name}-sum:{digest}"

    return answer
