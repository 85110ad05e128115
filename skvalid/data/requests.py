"""The summaries that an engine can be asked for, as hashable descriptions.

Every request leaves out the rows whose weight is zero or missing, and those that lack a value for
one of its keys or inputs. Null, NaN and blank text are all missing. Labels come back as plain
Python values, with whole floats as integers. ``Period``, ``Instant`` and ``DateRange`` also take
placeholder dates for missing: see ``skvalid.data.dates.real_months``.
"""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeAlias, TypeVar

import numpy as np

from skvalid.data.roles import PeriodName
from skvalid.stats.arrays import Floats, Ints
from skvalid.stats.bins.binning import Bins
from skvalid.stats.summaries.clusters import ClientSums
from skvalid.stats.summaries.distribution import Distribution
from skvalid.stats.summaries.groups import GroupSums, LevelCounts
from skvalid.stats.summaries.moments import ColumnMoments
from skvalid.stats.summaries.sketches import RowSketch

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Weight:
    """The column of weights, whether they are sampling weights, and what to divide them by."""

    column: Hashable
    sampling: bool
    unit: float = 1.0


@dataclass(frozen=True)
class Number:
    """An input: a numeric column. An infinite value counts as missing."""

    column: Hashable


@dataclass(frozen=True)
class Filled:
    """An input: 1 where a column has a value, else 0. As a filter, it keeps the former rows."""

    column: Hashable


@dataclass(frozen=True)
class Outcome:
    """An input or a key: 1 where a column holds the ``positive`` label, else 0."""

    column: Hashable
    positive: Hashable


@dataclass(frozen=True)
class Level:
    """A key: a column's own values. With ``keep_missing``, missing is the level ``None``."""

    column: Hashable
    keep_missing: bool = False


@dataclass(frozen=True)
class Period:
    """A key: "2011", "2011Q1" or "2011-03", cut in the column's own time zone."""

    column: Hashable
    date_format: str | None
    length: PeriodName


@dataclass(frozen=True)
class Binned:
    """A key: the number of the bin that a value falls in. Missing values have the last bin."""

    column: Hashable
    bins: Bins


@dataclass(frozen=True)
class Instant:
    """An input of ``Rows`` alone: a date as microseconds of local time since 1970."""

    column: Hashable
    date_format: str | None


Input: TypeAlias = Number | Filled | Outcome
Key: TypeAlias = Outcome | Level | Period | Binned
Term: TypeAlias = Callable[..., Any]
Powers: TypeAlias = tuple[Literal[2]] | tuple[Literal[2], Literal[4]]


class Request(Generic[Answer]):
    """A summary whose answer has the type ``Answer``."""


@dataclass(frozen=True)
class Extent(Request[tuple[float, float]]):
    """The smallest and the largest number of a column, infinity included. NaN if it has none."""

    column: Hashable


@dataclass(frozen=True)
class DateRange(Request[tuple[str, str] | None]):
    """The first and the last day, in ISO form. Dates that cannot be read are an error."""

    column: Hashable
    date_format: str | None


@dataclass(frozen=True)
class Placeholders(Request[int]):
    """The number of rows whose date is a placeholder, whatever their weight."""

    column: Hashable
    date_format: str | None


@dataclass(frozen=True)
class Frequent(Request[LevelCounts]):
    """The ``limit`` heaviest levels of a column, among rows that have all of ``present``."""

    column: Hashable
    weight: Weight | None = None
    present: tuple[Hashable, ...] = ()
    limit: int = 1_000


@dataclass(frozen=True)
class Distinct(Request[dict[Hashable, int]]):
    """The number of distinct values of a column at each level of a key."""

    column: Hashable
    by: Key
    weight: Weight | None = None


@dataclass(frozen=True)
class Tally(Request[dict[tuple[Hashable, ...], Distribution]]):
    """A numeric column's distribution in each group, among rows that have all of ``present``."""

    column: Hashable
    weight: Weight | None = None
    by: tuple[Key, ...] = ()
    present: tuple[Hashable, ...] = ()


@dataclass(frozen=True)
class Sums(Request[GroupSums]):
    """The sums of ``terms`` over ``inputs`` in each group. See ``skvalid.data.terms``."""

    terms: tuple[Term, ...]
    inputs: tuple[Input, ...]
    weight: Weight | None = None
    by: tuple[Key, ...] = ()


@dataclass(frozen=True)
class ByClient(Request[ClientSums]):
    """Each client's part of some ``sums``. A row without a client is a client of its own.

    A lazy table with very many clients merges them at random into a fixed number of groups, which
    are as independent as the clients are.
    """

    sums: Sums
    client: Hashable


@dataclass(frozen=True)
class Sketch(Request[RowSketch]):
    """Hashes of the rows' values in some columns, for about ``share`` of the distinct rows.

    Equal rows are in the sketch together or not at all, in any table on the same engine.
    A ``portable`` sketch is the same on every engine and for any width of floats or type of dates.
    A lazy table takes it from its sample of rows. ``date`` is a column of dates with its format.
    """

    columns: tuple[Hashable, ...]
    share: float
    portable: bool = False
    date: tuple[Hashable, str | None] = (None, None)


@dataclass(frozen=True)
class Moments(Request[ColumnMoments]):
    """Pearson correlations, on rows that are finite in all columns or, if ``pairwise``, in two."""

    columns: tuple[Hashable, ...]
    weight: Weight | None = None
    pairwise: bool = False


@dataclass(frozen=True)
class Influences(Request[Floats]):
    """The means of the ``powers`` of a² − b², in an array of shape (powers, pairs of forms).

    A row's influence on a correlation, simple or multiple, is such a difference of squares. Each of
    the ``forms`` is the slopes of a and of b, which are linear in the columns less their
    ``centres``. The means take the variance weights, on the rows that are finite in all columns.
    """

    columns: tuple[Hashable, ...]
    centres: tuple[float, ...]
    forms: tuple[tuple[tuple[float, ...], tuple[float, ...]], ...]
    weight: Weight | None = None
    powers: Powers = (2, 4)


@dataclass(frozen=True)
class Rows(Request[list[Floats]]):
    """The rows themselves, in their order: an array for each input, NaN where it is missing.

    Unlike other requests, this one keeps every row and its infinite values. A lazy table has no
    order. It answers only if ``any_order`` will do, and then from a bounded sample in which the
    rows of a ``client`` stay together. Requests with the same client get the same rows.
    """

    inputs: tuple[Input | Instant | Binned, ...]
    any_order: bool = False
    client: Hashable = None


@dataclass(frozen=True)
class RowClients(Request[Ints]):
    """The number of each row's client, in the order of ``Rows`` with that client."""

    client: Hashable


@dataclass(frozen=True)
class Digest(Request[str]):
    """A fingerprint of the values in some columns, with the name of its method in front."""

    columns: tuple[Hashable, ...]


@dataclass(frozen=True)
class NotAfter:
    """A filter: it leaves out the rows that have no date, or one outside some days in ISO form."""

    column: Hashable
    date_format: str | None
    last_day: str
    first_day: str = "0001-01-01"

    def keeps(self, dates: Any) -> Any:
        """Tell which of some NumPy dates pass."""
        days = dates.astype("datetime64[D]")
        return (days >= np.datetime64(self.first_day)) & (days <= np.datetime64(self.last_day))


@dataclass(frozen=True)
class InRange:
    """A filter: it leaves out the rows with a value from ``limit`` on, or under ``least``.

    A row stays in any case if it has a value in the column ``unless``.
    """

    column: Hashable
    limit: float
    least: float = -math.inf
    unless: Hashable = None


@dataclass(frozen=True)
class NotEmpty:
    """A filter: it leaves out the rows that have no value in any column."""


RowFilter: TypeAlias = NotAfter | InRange | Filled | NotEmpty
