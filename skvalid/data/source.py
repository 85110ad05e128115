"""The seam between checks and engines."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypeVar

from skvalid.caching import remembered
from skvalid.data.requests import Answer, Binned, Level, Request, RowFilter
from skvalid.data.roles import Attached, Roles
from skvalid.exceptions import InputError, did_you_mean

# "empty" is a column with no value and no type of its own, which can stand for any kind.
Kind: TypeAlias = Literal["number", "category", "date", "empty"]

Item = TypeVar("Item")

# How far AUC and KS may be from the exact values, on an engine that counts on a grid.
GRID_TOLERANCE = 1e-4


class Source(ABC):
    """One table on some engine. It answers requests for summaries, each once."""

    # How many wholly empty rows were taken out when the table was opened.
    n_empty_rows = 0
    # Whether the caller brought one bare column, as a model of texts takes it.
    is_series = False

    def __init__(self, columns: Sequence[Hashable]) -> None:
        self.columns = list(columns)
        self._known = set(self.columns)
        self._memory: dict[Hashable, Any] = {}

    def has(self, column: Hashable) -> bool:
        """Tell whether the table has a column."""
        return isinstance(column, Attached) or column in self._known

    def require(self, column: Hashable, role: str = "") -> None:
        """Refuse a column that the table lacks."""
        if not self.has(column):
            given = f", given as {role}" if role else ""
            raise InputError(f"The data has no column {column!r}{given}.{self._hint(column, role)}")

    def _hint(self, column: Hashable, role: str) -> str:
        """Say where a column that the table lacks may be."""
        return did_you_mean(column, self.columns) or (
            f" Its columns are {', '.join(map(repr, self.columns[:12]))}"
            + (", ..." if len(self.columns) > 12 else ".")
        )

    def remember(self, key: Hashable, compute: Callable[[], Answer]) -> Answer:
        """Compute something once for this table."""
        return remembered(self._memory, key, compute)

    def expect(self, roles: Roles) -> None:  # noqa: B027
        """Hear which roles will be asked about, to fetch them together or to refuse them early."""

    def expect_request(self, request: Request[Any]) -> None:  # noqa: B027
        """Hear of a request that will come, so that it can share a query with earlier ones."""

    def error_bounds(self, request: Request[Any]) -> Mapping[str, float] | None:
        """Bound the error of a request that was answered on a grid. Exact answers have none."""
        return None

    def session_zone(self, column: Hashable) -> str | None:
        """Name the time zone in which a column is read, if it is the engine's and not its own."""
        return None

    def with_some_levels(self, column: Hashable, other: Hashable) -> "Source":
        """Give two columns in all the rows of enough of the first one's levels to judge it by."""
        return self

    @property
    def whole(self) -> "Source":
        """The table that this one is a segment of, or itself."""
        return self

    @property
    def drawn_share(self) -> float:
        """The share of the rows that is handed out to a check that reads single rows."""
        return 1.0

    @property
    @abstractmethod
    def n_rows(self) -> int:
        """The number of rows."""

    @abstractmethod
    def kind(self, column: Hashable) -> Kind:
        """Tell what a column holds. Booleans and decimals are numbers, whatever the dtype."""

    @abstractmethod
    def has_missing(self, column: Hashable) -> bool:
        """Tell whether a column lacks any value."""

    @abstractmethod
    def holds_dates(self, column: Hashable) -> bool:
        """Tell whether a column holds dates, as date values or as ISO text."""

    @abstractmethod
    def declared_order(self, column: Hashable) -> list[Hashable] | None:
        """Give the levels of an ordered categorical."""

    @abstractmethod
    def summary(self, request: Request[Answer]) -> Answer:
        """Answer a request."""

    @abstractmethod
    def map(
        self,
        function: Callable[[Item], Answer],
        items: Sequence[Item],
        n_jobs: int | None = 1,
        progress: str | None = None,
    ) -> list[Answer]:
        """Run independent pieces of work as suits the engine. ``progress`` labels a bar."""

    @abstractmethod
    def attach(self, name: Attached, values: Callable[[], Any]) -> None:
        """Add a column that pairs with the whole table's rows by position, unless it is there."""

    @abstractmethod
    def native(self, columns: Sequence[Hashable] | None) -> Any:
        """Give some columns, or all, in the caller's own container and dtypes."""

    @abstractmethod
    def values(self, column: Hashable) -> Any:
        """Give one column's values as a pandas Series, in the rows that ``Rows`` last gave."""

    @abstractmethod
    def segment(self, column: Hashable, level: Hashable) -> "Source":
        """Narrow the table to the rows at one level of a column. ``None`` is the missing level."""

    @abstractmethod
    def split(
        self, keys: Sequence[Level | Binned], cells: Sequence[tuple[Hashable, ...]]
    ) -> list["Source"]:
        """Narrow the table to each of some combinations of the keys' levels."""

    @abstractmethod
    def where(self, kept: RowFilter) -> "Source":
        """Narrow the table by a filter. ``NotEmpty`` makes a new whole table."""

    @abstractmethod
    def could_be_id(self, column: Hashable) -> bool:
        """Tell at a glance whether a column may hold ids: text, or whole numbers."""
