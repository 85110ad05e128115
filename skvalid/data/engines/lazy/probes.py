"""The aggregations that an engine runs. Many share one query."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import narwhals as nw

from skvalid.data import requests as ask
from skvalid.data.engines.lazy.formulas import constant, evaluate
from skvalid.data.engines.lazy.keys import GroupKey, Label, Sketched
from skvalid.data.engines.lazy.stage import SPACES, Stage, day_number

Aggregates: TypeAlias = dict[Hashable, nw.Expr]

# Sums of remainders this small stay exact in a float, whatever the order of the rows.
_MODULI = (65_521, 65_519, 65_497, 65_479)


@dataclass(frozen=True, kw_only=True)
class Probe:
    """An aggregation of the whole table, or of each level of the column ``split``."""

    split: Hashable = None

    @property
    def hashes_rows(self) -> bool:
        """Whether it hashes whole rows, so that reading the columns is most of its cost."""
        return False


@dataclass(frozen=True)
class Variety(Probe):
    """An estimate of a column's number of distinct values, in all rows or in the ``head``."""

    column: Hashable
    head: int | None = None


@dataclass(frozen=True, kw_only=True)
class Grouped(Probe):
    """The rows, weights and sums of terms in each group.

    Parameters
    ----------
    keys : tuple of GroupKey
        What to group by. A null key is a group too.
    weight : Weight, optional
        Rows without weight are left out.
    present : tuple
        So are rows that lack a value in any of these columns.
    terms, inputs : tuple
        As in ``Sums``.
    spread : hashable, optional
        A column whose smallest and largest value are wanted too.
    with_moment : bool, default False
        Also that column's weighted sum.
    flag : GroupKey, optional
        A key of zeros and ones whose weighted sum is wanted, as "flagged".
    heaviest : int, optional
        Keep only this many groups.
    counted : bool, default False
        Merge the groups that differ only in the first key, and count them.
    """

    keys: tuple[GroupKey, ...] = ()
    weight: ask.Weight | None = None
    present: tuple[Hashable, ...] = ()
    terms: tuple[ask.Term, ...] = ()
    inputs: tuple[ask.Input, ...] = ()
    spread: Hashable = None
    with_moment: bool = False
    flag: GroupKey | None = None
    heaviest: int | None = None
    counted: bool = False

    @property
    def hashes_rows(self) -> bool:
        """Whether it is a sketch."""
        return len(self.keys) == 1 and isinstance(self.keys[0], Sketched)

    def aggregates(self, stage: Stage) -> Aggregates:
        """Write what ``GroupSums`` holds. Without weights, leave out what equals another sum."""
        outcomes = [spec.column for spec in self.inputs if isinstance(spec, ask.Outcome)]
        finite = [spec.column for spec in self.inputs if isinstance(spec, ask.Number)]
        kept = [flag for key in self.keys if (flag := key.keeps(stage)) is not None]
        w, v = _row_weights(stage, self.weight, (*self.present, *outcomes), finite, kept)
        inputs = list(map(stage.input, self.inputs))
        terms = [stage.derived(evaluate(term, inputs, stage.derived)) for term in self.terms]
        sums: Aggregates = {"rows": _count(w)}
        if self.weight:
            sums |= {"weight": _total(w), "squares": _total(v)}
        for i, term in enumerate(terms):
            sums["total", i] = _total(w, term)
            if self.weight:
                sums["cross", i] = _total(v, term)
        for i, j in itertools.combinations_with_replacement(range(len(terms)), 2):
            sums["product", i, j] = _total(v, terms[i] * terms[j])
        if self.spread is not None:
            value = stage.number(self.spread)
            counted = value if w is None else nw.when(~w.is_null()).then(value)
            sums |= {"low": counted.min(), "high": counted.max()}
            if self.with_moment:
                sums["moment"] = _total(w, value)
        if self.flag is not None:
            sums["flagged"] = _total(w, self.flag.expression(stage))
        return sums


@dataclass(frozen=True)
class Overall(Probe, ABC):
    """Aggregates without groups."""

    @abstractmethod
    def aggregates(self, stage: Stage) -> Aggregates:
        """Write them. Those whose name is "text" are text, and the others numbers."""


@dataclass(frozen=True)
class Size(Overall):
    """The number of rows."""

    def aggregates(self, stage: Stage) -> Aggregates:
        """Write the aggregates."""
        return {"rows": nw.len()}


@dataclass(frozen=True)
class Glance(Overall):
    """A quicker ``Profile`` of numbers or dates, which holds only if it is all finite."""

    column: Hashable

    def aggregates(self, stage: Stage) -> Aggregates:
        """Write the aggregates."""
        column = stage.columns[self.column]
        raw = nw.col(column.alias)
        if column.kind == "date":
            low, high, found = day_number(raw.min()), day_number(raw.max()), Aggregates()
        else:
            # A NaN anywhere shows in the sum.
            number = raw.cast(nw.Float64)
            low, high, found = number.min(), number.max(), {"sum": number.sum()}
        found |= {"filled": raw.count(), "not_null": raw.count(), "low": low, "high": high}
        return found | {"finite_low": low, "finite_high": high}


@dataclass(frozen=True)
class Profile(Overall):
    """How many values a column has and, for numbers and dates, where they end."""

    column: Hashable

    def aggregates(self, stage: Stage) -> Aggregates:
        """Write the aggregates."""
        column, value = stage.columns[self.column], stage.value(self.column)
        found: Aggregates = {"filled": value.count(), "not_null": nw.col(column.alias).count()}
        if column.kind != "category":
            finite = nw.when(value.is_finite()).then(value)
            found |= {"low": value.min(), "high": value.max()}
            found |= {"finite_low": finite.min(), "finite_high": finite.max()}
        return found


@dataclass(frozen=True)
class NotIso(Overall):
    """A column's first text in sorted order that does not look like an ISO date.

    The pattern ``time`` is for what may follow the day. By default it is that of ``ISO_DATE``.
    """

    column: Hashable
    time: str = "[0-9].*"

    def aggregates(self, stage: Stage) -> Aggregates:
        """Write the aggregates."""
        text = stage.value(self.column)
        iso = f"^[{SPACES}]*[0-9]{{4}}-[0-9]{{2}}(-[0-9]{{2}}([T ]{self.time})?)?[{SPACES}]*$"
        return {"text": nw.when(~text.str.contains(iso)).then(text).min()}


@dataclass(frozen=True)
class Fingerprint(Overall):
    """Sums of the rows' hashes."""

    columns: tuple[Hashable, ...]

    @property
    def hashes_rows(self) -> bool:
        """Whether it hashes whole rows, which it does."""
        return True

    def aggregates(self, stage: Stage) -> Aggregates:
        """Write the aggregates."""
        moduli = _MODULI if self.columns else ()
        sums: Aggregates = {m: (stage.hashed(self.columns) % m).sum() for m in moduli}
        return sums | {"rows": nw.len()}


@dataclass(frozen=True)
class Middles(Overall):
    """The ends of each column, and its mean on a logarithmic scale, which outliers barely move."""

    request: ask.Moments

    def aggregates(self, stage: Stage) -> Aggregates:
        """Write the aggregates."""
        request, found = self.request, Aggregates()
        for place, column in enumerate(request.columns):
            needed = (column,) if request.pairwise else request.columns
            w, _ = _row_weights(stage, request.weight, (), needed)
            value = stage.number(column)
            value = value if w is None else nw.when(~w.is_null()).then(value)
            size = (value.abs() + 1.0).log()
            found["low", place], found["high", place] = value.min(), value.max()
            found["log", place] = nw.when(value < 0.0).then(size * -1.0).otherwise(size).mean()
        return found


@dataclass(frozen=True)
class Products(Overall):
    """The sums that ``ColumnMoments.of`` takes.

    Parameters
    ----------
    request : Moments
        The columns and weights.
    gapped : tuple
        The columns that have a missing or infinite value.
    centres : tuple
        Each level of ``split``, with the number to take from each column there.
    """

    request: ask.Moments
    gapped: tuple[Hashable, ...]
    centres: tuple[tuple[Any, tuple[float, ...]], ...]

    def needed(self, i: int, j: int) -> tuple[Hashable, ...]:
        """List the columns whose gaps leave a row out of a pair. Many pairs share their rows."""
        pair = (self.request.columns[i], self.request.columns[j])
        return tuple(c for c in self.gapped if c in pair or not self.request.pairwise)

    def aggregates(self, stage: Stage) -> Aggregates:
        """Write the aggregates."""
        places = range(len(self.request.columns))
        centred, found = [self._centred(stage, place) for place in places], Aggregates()
        for i, j in itertools.product(places, places):
            rows, x = self.needed(i, j), centred[i]
            w, v = _row_weights(stage, self.request.weight, (), rows)
            found["rows", rows], found["weight", rows] = _count(w), _total(w)
            found["squares", rows] = _total(v)
            weighted = x if w is None else x * w
            found["sum", rows, i] = weighted.sum()
            found["product", rows, i, i] = (weighted * x).sum()
            if i < j:
                found["product", rows, i, j] = (weighted * centred[j]).sum()
        return found

    def _centred(self, stage: Stage, place: int) -> nw.Expr:
        options = [
            constant(centres[place])
            if level is None
            else nw.when(Label(self.split).expression(stage) == nw.lit(level)).then(
                constant(centres[place])
            )
            # The missing level, or the whole table, takes the rows that no other level has.
            for level, centres in sorted(self.centres, key=lambda entry: entry[0] is None)
        ]
        centre = nw.coalesce(*options, constant(0.0))
        return stage.derived(stage.number(self.request.columns[place]) - centre)


@dataclass(frozen=True)
class Powers(Overall):
    """The sums whose means ``Influences`` asks for."""

    request: ask.Influences

    def aggregates(self, stage: Stage) -> Aggregates:
        """Write the aggregates."""
        request = self.request
        _, v = _row_weights(stage, request.weight, (), request.columns)

        def squared(expression: nw.Expr) -> nw.Expr:
            kept = stage.derived(expression)
            return kept * kept

        def square_of(slopes: Sequence[float]) -> nw.Expr:
            parts = [
                stage.derived(stage.number(column) - constant(centre)) * constant(slope)
                for column, centre, slope in zip(
                    request.columns, request.centres, slopes, strict=True
                )
                if slope
            ]
            return squared(_sum_by_halves(parts))

        found: Aggregates = {"squares": _total(v)}
        for form, (a, b) in enumerate(request.forms):
            second = stage.derived(squared(square_of(a) - square_of(b) if any(b) else square_of(a)))
            found[2, form] = _total(v, second)
            if 4 in request.powers:
                found[4, form] = _total(v, second * second)
        return found


def _sum_by_halves(parts: Sequence[nw.Expr]) -> nw.Expr:
    # The engines limit the depth of an expression.
    half = len(parts) // 2
    return _sum_by_halves(parts[:half]) + _sum_by_halves(parts[half:]) if half else parts[0]


def _row_weights(
    stage: Stage,
    weight: ask.Weight | None,
    present: Sequence[Hashable],
    finite: Sequence[Hashable],
    kept: Sequence[nw.Expr] = (),
) -> tuple[nw.Expr | None, nw.Expr | None]:
    """Give each row's weight, null if it is left out, and its variance weight. ``None`` is 1."""
    conditions = [*stage.usable(weight, present, finite), *kept]
    if not conditions:
        return None, None
    size = constant(1.0) if weight is None else stage.number(weight.column)
    if weight is not None and weight.unit != 1:
        size = size / constant(weight.unit)
    w = stage.derived(nw.when(*conditions).then(size))
    return w, (w * w if weight is not None and weight.sampling else w)


def _count(w: nw.Expr | None) -> nw.Expr:
    return nw.len() if w is None else w.count()


def _total(w: nw.Expr | None, values: nw.Expr | None = None) -> nw.Expr:
    if values is None:
        return nw.len() if w is None else w.sum()
    return (values if w is None else values * w).sum()
