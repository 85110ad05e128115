"""Answer any number of probes with few and narrow queries.

Aggregates without groups sit side by side in one query. Probes with groups share a query that
groups by all their keys at once, while that gives few groups. Each probe's own groups are then
added up from that *cube*, in NumPy.
"""

import copy
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals as nw
import numpy as np

from skvalid.data.engines.lazy.dialects import Eager, Engine, Lazy
from skvalid.data.engines.lazy.formulas import constant, name_of
from skvalid.data.engines.lazy.groups import Array, Groups
from skvalid.data.engines.lazy.keys import Cut, GroupKey, Label
from skvalid.data.engines.lazy.probes import Aggregates, Grouped, Overall, Probe, Variety
from skvalid.data.engines.lazy.stage import LazyColumn, Stage

# The latest cubes are kept up to this many values in all, since later probes often ask for less.
_MAX_KEPT_VALUES = 4_000_000
_MAX_PACKED = 2.0**52
_PACKED = "packed"


@dataclass(eq=False)
class _Cube:
    """One query's keys and aggregates, and then its answer."""

    stage: Stage
    keys: list[GroupKey] = field(default_factory=list)
    aggregates: dict[str, nw.Expr] = field(default_factory=dict)
    found: Groups = field(default_factory=lambda: Groups([], {}))

    def size(self, more: Iterable[GroupKey] = ()) -> float:
        """Estimate the number of groups, with some more keys."""
        # The keys of one column, such as its months and its quarters, do not multiply.
        sizes: dict[Hashable, float] = defaultdict(float)
        for key in (*self.keys, *more):
            sizes[key.column] = max(sizes[key.column], key.size(self.stage.columns[key.column]))
        return math.prod(sizes.values())

    def has_room(self, keys: Sequence[GroupKey]) -> bool:
        """Tell whether the groups stay few with some more keys."""
        fine = any(key.fine for key in (*self.keys, *keys))
        return not fine and self.size(keys) <= self.stage.engine.max_shared_groups

    def has(self, keys: Sequence[GroupKey]) -> bool:
        """Tell whether groups by some keys can be added up from these."""
        return all(key in self.keys for key in keys) and all(
            key in keys for key in self.keys if key.fine
        )

    def add(self, keys: Sequence[GroupKey], aggregates: Aggregates) -> dict[Hashable, str]:
        """Ask for more, and name the column of each aggregate."""
        self.keys = list(dict.fromkeys([*self.keys, *keys]))
        names = {name: name_of(expression) for name, expression in aggregates.items()}
        self.aggregates |= {column: aggregates[name] for name, column in names.items()}
        return names

    def part(self, keys: Sequence[GroupKey], names: dict[Hashable, str]) -> Groups:
        """Give some of the aggregates by some of the keys."""
        groups = Groups(
            [self.found.keys[self.keys.index(key)] for key in keys],
            {name: self.found[column] for name, column in names.items()},
        )
        if self.keys and "rows" in names:
            groups = groups.take(np.flatnonzero(groups["rows"]))
        return groups.merged() if len(set(keys)) < len(self.keys) else groups


class Table:
    """A lazy table under names that are safe in any query.

    Attributes
    ----------
    names : list
        The user's column names, in order.
    frame : LazyFrame
        The table under its safe names.
    columns : dict
        Each name's column.
    """

    def __init__(self, native: Any, engine: Engine) -> None:
        self.engine = engine
        self.names: list[Hashable] = list(engine.columns(native))
        self.frame = engine.renamed(native, [f"c{place}" for place in range(len(self.names))])
        schema = self.frame.collect_schema().items()
        self.columns = {
            name: LazyColumn(name, alias, dtype)
            for name, (alias, dtype) in zip(self.names, schema, strict=True)
        }
        self._kept: list[_Cube] = []

    def stage(self) -> Stage:
        """Start a query."""
        return Stage(self.engine, self.frame, self.columns)

    def without(self, rows: Callable[[Stage], nw.Expr]) -> "Table":
        """Leave out the rows that an expression flags. Where it is null, a row stays."""
        stage, narrowed = self.stage(), copy.copy(self)
        flagged = rows(stage).fill_null(False)
        narrowed.frame = stage.frame().filter(~flagged).select(self.frame.columns)
        narrowed.columns, narrowed._kept = dict(self.columns), []
        return narrowed

    def only(self, names: Sequence[Hashable]) -> "Table":
        """Keep some columns, so that a hash of the rows reads no others."""
        narrowed = copy.copy(self)
        narrowed.columns = {name: self.columns[name] for name in names}
        return narrowed

    def with_numbers(self, name: Hashable, numbers: Callable[[Stage], nw.Expr]) -> "Table":
        """Add a column of floats, which is not among ``names``."""
        stage, widened, alias = self.stage(), copy.copy(self), f"c{len(self.columns)}"
        added = numbers(stage).alias(alias)
        widened.frame = stage.frame().select(*self.frame.columns, added)
        widened.columns = {**self.columns, name: LazyColumn(name, alias, nw.Float64())}
        widened._kept = []
        return widened

    def run(self, probes: Iterable[Probe]) -> dict[Probe, Groups]:
        """Answer the probes."""
        asked = list(dict.fromkeys(probes))
        answers: dict[Probe, Groups] = {}
        varieties = [probe for probe in asked if isinstance(probe, Variety)]
        for head in dict.fromkeys(probe.head for probe in varieties):
            answers |= self._varieties([probe for probe in varieties if probe.head == head], head)
        keys = _keys_of([probe for probe in asked if probe not in answers])
        shared = {}
        for probe, own in keys.items():
            if isinstance(probe, Grouped) and (probe.counted or probe.heaviest):
                answers[probe] = self._of_many_levels(probe, own)
            else:
                shared[probe] = own
        answers |= self._from_cubes(shared)
        return {probe: self._with_segments(probe, groups) for probe, groups in answers.items()}

    def _varieties(self, probes: Sequence[Variety], head: int | None) -> dict[Probe, Groups]:
        stage, columns = self.stage(), [self.columns[probe.column] for probe in probes]
        # Dates count by their full value and huge numbers by all their digits, as labels do.
        names = [one.alias if one.readable else stage.value_name(one.name) for one in columns]
        frame = stage.frame() if head is None else stage.frame().select(names).head(head)
        found = self.engine.collect(self.engine.distinct_estimates(frame, names))
        return {
            probe: Groups([], {"estimate": fetched(found, name)})
            for probe, name in zip(probes, names, strict=True)
        }

    def _from_cubes(self, keys: dict[Probe, list[GroupKey]]) -> dict[Probe, Groups]:
        places, blank, waiting = {}, _Cube(self.stage()), []
        # Sums without keys would cost more in each group than in a query of their own.
        plain: dict[Hashable, _Cube] = defaultdict(lambda: _Cube(self.stage()))
        for probe, own in keys.items():
            assert isinstance(probe, Overall | Grouped)
            if isinstance(probe, Overall) or not probe.keys or probe.hashes_rows:
                # A sketch has few rows outside its one large group, so all can share a scan.
                cube = plain[probe.split, probe.hashes_rows]
                places[probe] = cube, cube.add(own, probe.aggregates(cube.stage))
                continue
            names = {name: name_of(one) for name, one in probe.aggregates(blank.stage).items()}
            kept = (cube for cube in self._kept if cube.aggregates.keys() >= set(names.values()))
            if done := next((cube for cube in kept if cube.has(own)), None):
                places[probe] = done, names
            else:
                waiting.append(probe)

        cubes: list[_Cube] = []
        for wanted, members in _families(waiting, keys, blank):
            cube = _best_fit(cubes, wanted) or _Cube(self.stage())
            cubes += [] if cube in cubes else [cube]
            for probe in members:
                places[probe] = cube, cube.add(wanted, probe.aggregates(cube.stage))
        for cube in (*plain.values(), *cubes):
            cube.found = self._grouped(cube) if cube.keys else self._overall(cube)
        self._kept += cubes
        sizes = [len(cube.found) * len([*cube.keys, *cube.aggregates]) for cube in self._kept]
        self._kept = self._kept[np.count_nonzero(np.cumsum(sizes[::-1]) > _MAX_KEPT_VALUES) :]
        return {probe: cube.part(keys[probe], names) for probe, (cube, names) in places.items()}

    def _overall(self, cube: _Cube) -> Groups:
        """Run aggregates without groups, in as few queries of equal length as the engine allows."""
        frame, names = cube.stage.frame(*cube.aggregates.values()), list(cube.aggregates)
        count = math.ceil(len(names) / (self.engine.max_aggregates or len(names)))
        columns: dict[Hashable, Array] = {}
        for some in np.array_split(names, count):
            found = self.engine.collect(
                frame.select(**{n: cube.aggregates[n] for n in some.tolist()})
            )
            columns |= {name: fetched(found, name) for name in found.columns}
        return Groups([], columns)

    def _grouped(self, cube: _Cube) -> Groups:
        """Run a query. Whole-number keys become the digits of one, which halves its time."""
        stage, digits = cube.stage, _digits(cube.keys, self.columns)
        keys = {f"key{n}": k.expression(stage) for n, k in enumerate(cube.keys) if k not in digits}
        for key, (low, count, stride) in digits.items():
            digit = key.expression(stage)
            if not self.columns[key.column].full:
                digit = nw.coalesce(digit, constant(low + count - 1))
            digit = digit - low if low else digit
            keys[_PACKED] = keys[_PACKED] + digit * stride if stride > 1 else digit
        if digits:
            keys[_PACKED] = self.engine.whole_key(keys[_PACKED])
        found = self.engine.collect(_aggregated(stage, keys, cube.aggregates))

        # Only the rows that are left out can lie beyond the digits.
        with np.errstate(invalid="ignore"):
            packed = fetched(found, _PACKED).astype(np.int64) if digits else np.empty(0)

        def read(place: int, key: GroupKey) -> Array:
            if key not in digits:
                return key.read(fetched(found, f"key{place}"))
            low, count, stride = digits[key]
            digit = packed // int(stride) % int(count)
            return key.read(np.where(digit == count - 1, np.nan, digit + low))

        columns: dict[Hashable, Array] = {name: fetched(found, name) for name in cube.aggregates}
        return Groups([read(*pair) for pair in enumerate(cube.keys)], columns)

    def _of_many_levels(self, probe: Grouped, own: list[GroupKey]) -> Groups:
        """Have the engine count the levels of the first key, or pick the heaviest."""
        stage = self.stage()
        keys = {f"key{place}": key for place, key in enumerate(own)}
        sums = {str(name): total for name, total in probe.aggregates(stage).items()}
        frame = _aggregated(
            stage, {name: key.expression(stage) for name, key in keys.items()}, sums
        )
        frame, others = frame.filter(nw.col("rows") > 0), list(keys)[1:]
        if probe.heaviest:
            lightness = nw.col("weight" if probe.weight else "rows") * -1.0
            frame = frame.with_columns(lightness=lightness)
            frame = self.engine.first_rows(frame, others, ["lightness", "key0"], probe.heaviest)
        else:
            del keys["key0"]
            sums = {name: nw.col(name).sum().cast(nw.Float64) for name in sums}
            sums["levels"] = nw.len()
            frame = frame.group_by(others).agg(**sums) if others else frame.select(**sums)
        found = self.engine.collect(frame)
        return Groups(
            [key.read(fetched(found, name)) for name, key in keys.items()],
            {name: fetched(found, name) for name in sums},
        )

    def _with_segments(self, probe: Probe, groups: Groups) -> Groups:
        if probe.split is None:
            return groups
        *keys, segments = groups.keys
        return Groups(keys, groups.aggregates, segments, self.columns[probe.split].decoded)


def _keys_of(probes: Sequence[Probe]) -> dict[Probe, list[GroupKey]]:
    """List each probe's keys and then its segments. All the cuts of a column become one key."""
    keys = {probe: list(getattr(probe, "keys", ())) for probe in probes}
    cuts: dict[Hashable, set[float]] = defaultdict(set)
    for key in (key for own in keys.values() for key in own if isinstance(key, Cut)):
        cuts[key.column].update(key.cuts)
    joint = {column: tuple(sorted(found)) for column, found in cuts.items()}
    return {
        probe: [replace(k, cuts=joint[k.column]) if isinstance(k, Cut) else k for k in own]
        + ([] if probe.split is None else [Label(probe.split)])
        for probe, own in keys.items()
    }


def _families(
    probes: Sequence[Grouped], keys: dict[Probe, list[GroupKey]], blank: _Cube
) -> list[tuple[list[GroupKey], list[Grouped]]]:
    """Join the probes with the same first key, so that it is computed once. The largest lead."""
    by_first: dict[GroupKey, list[Grouped]] = defaultdict(list)
    for probe in probes:
        by_first[keys[probe][0]].append(probe)
    families = []
    for members in by_first.values():
        joint = list(dict.fromkeys(key for probe in members for key in keys[probe]))
        together = blank.has_room(joint)
        families += [(joint, members)] if together else [(keys[one], [one]) for one in members]
    return sorted(families, key=lambda family: -blank.size(family[0]))


def _best_fit(cubes: Sequence[_Cube], keys: Sequence[GroupKey]) -> _Cube | None:
    """Find the query that some keys add the least to, if any has room."""
    fitting = [cube for cube in cubes if cube.has(keys) or cube.has_room(keys)]
    return min(fitting, key=lambda cube: (cube.size(keys) / cube.size(), cube.size()), default=None)


def _digits(
    keys: Sequence[GroupKey], columns: dict[Hashable, LazyColumn]
) -> dict[GroupKey, tuple[float, float, float]]:
    """Give each key that can be a digit its least value, its base and its place value."""
    digits, stride = {}, 1.0
    # A grid does not cover the rows that are left out, so its digit must have none above it.
    for key in sorted(keys, key=lambda key: key.fine):
        if ends := key.ends(columns[key.column]):
            # The last value of a digit stands for null.
            count = ends[1] - ends[0] + 2
            if stride * count <= _MAX_PACKED:
                digits[key] = ends[0], count, stride
                stride *= count
    return digits


def _aggregated(stage: Stage, keys: dict[str, nw.Expr], aggregates: dict[str, nw.Expr]) -> Lazy:
    frame = stage.frame(*keys.values(), *aggregates.values())
    return frame.with_columns(**keys).group_by(*keys).agg(**aggregates)


def fetched(found: Eager, name: str) -> Array:
    """Read a column of a query's result as text or as floats."""
    column = found.get_column(name)
    if column.dtype == nw.String:
        return np.asarray(column.to_numpy(), dtype=object)
    return np.asarray(column.cast(nw.Float64).to_numpy(), dtype=float)
