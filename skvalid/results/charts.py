"""What a figure shows, as plain data. ``skvalid.render`` decides how it looks."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, Literal, TypeAlias

from skvalid.results.plain import plain
from skvalid.storable import storable

Mark: TypeAlias = Literal["line", "step", "points", "connected", "bars", "guide", "band", "ribbon"]
# The marks that shade a range behind the data.
RANGES = ("band", "ribbon")

_POINTS = ("x", "y", "low", "high", "lights")


def _frozen(values: Any) -> Any:
    """Turn lists into tuples, so that a result's chart cannot be edited."""
    if not isinstance(values, list):
        return values
    return tuple(map(_frozen, values)) if values and isinstance(values[0], list) else tuple(values)


def _freeze(part: object, *names: str) -> None:
    for name in names:
        object.__setattr__(part, name, tuple(getattr(part, name)))


def _taken(part: object, names: Sequence[str], rows: Sequence[int]) -> dict[str, Any]:
    columns = {name: getattr(part, name) for name in names}
    return {name: cells and [cells[row] for row in rows] for name, cells in columns.items()}


@dataclass(frozen=True)
class Axis:
    """An axis.

    Parameters
    ----------
    title : str
        What it measures.
    unit : str
        ``"%"`` shows fractions as percentages.
    scale : {"linear", "log", "category", "date"}
        A category axis keeps its labels as text, in the order given.
    """

    title: str
    unit: str = ""
    scale: Literal["linear", "log", "category", "date"] = "linear"


@storable("layer")
@dataclass(frozen=True)
class Layer:
    """One series.

    Parameters
    ----------
    mark : {"line", "step", "points", "connected", "bars", "guide", "band", "ribbon"}
        ``"connected"`` is points joined by a line. A ``"guide"`` is a quiet line to compare with,
        such as the diagonal. A ``"band"`` is the range from ``low`` to ``high`` around ``y``. On a
        category axis it is a box for each category, and a ``"ribbon"`` joins them.
    name : str
        For the legend.
    x, y : array-like
        The points. They are kept as tuples.
    low, high : array-like, optional
        The interval around each ``y``.
    lights : array-like, optional
        Each point's light.
    secondary : bool
        Draw against ``Plot.y2``, in the background.
    """

    mark: Mark
    name: str
    x: Any
    y: Any
    low: Any = None
    high: Any = None
    lights: Any = None
    _: KW_ONLY
    secondary: bool = False

    def __post_init__(self) -> None:
        for name in _POINTS:
            object.__setattr__(self, name, _frozen(plain(getattr(self, name))))

    def take(self, rows: Sequence[int]) -> "Layer":
        """Keep some of the points.

        Parameters
        ----------
        rows : sequence of int
            Their positions, in the order wanted.
        """
        return replace(self, **_taken(self, _POINTS, rows))


@dataclass(frozen=True)
class Rule:
    """A straight line across a plot at one ``x`` or ``y``, such as a threshold or a cut-off."""

    axis: Literal["x", "y"]
    at: Any
    label: str = ""
    light: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "at", plain(self.at))


@dataclass(frozen=True)
class Plot:
    """Layers on shared axes.

    With ``horizontal``, ``x`` runs down the page and the figure grows with its categories, which
    suits long names and many features.
    """

    x: Axis
    y: Axis
    layers: tuple[Layer, ...]
    rules: tuple[Rule, ...] = ()
    y2: Axis | None = None
    horizontal: bool = False

    def __post_init__(self) -> None:
        _freeze(self, "layers", "rules")


@dataclass(frozen=True)
class Heatmap:
    """A grid of ``values``, a row for each of ``rows`` (top first on a category axis).

    Parameters
    ----------
    x, y, z : Axis
        The axes of the columns, the rows and the values.
    columns, rows, values : array-like
        The labels or cell centres, and the cells. NaN leaves a cell blank.
    colours : {"sequential", "diverging", "density", "none"}
        ``"diverging"`` is centred on zero. ``"density"`` is logarithmic, so that a single outlier
        stays visible, and its cells carry no numbers. ``"none"`` makes a plain table, for cells
        in different units.
    lights : array-like, optional
        Each cell's light, which then gives its colour.
    layers : tuple of Layer
        Drawn on top.
    """

    x: Axis
    y: Axis
    z: Axis
    columns: Any
    rows: Any
    values: Any
    colours: Literal["sequential", "diverging", "density", "none"] = "sequential"
    lights: Any = None
    layers: tuple[Layer, ...] = ()

    def __post_init__(self) -> None:
        _freeze(self, "layers")
        for name in ("columns", "rows", "values", "lights"):
            object.__setattr__(self, name, _frozen(plain(getattr(self, name))))

    def take(self, rows: Sequence[int]) -> "Heatmap":
        """Keep some of the rows.

        Parameters
        ----------
        rows : sequence of int
            Their positions, in the order wanted.
        """
        return replace(self, **_taken(self, ("rows", "values", "lights"), rows))


@dataclass(frozen=True)
class Panels:
    """Several titled charts, side by side or, with ``switch``, one at a time behind buttons."""

    titles: tuple[str, ...]
    charts: tuple[Plot | Heatmap, ...]
    switch: bool = False

    def __post_init__(self) -> None:
        _freeze(self, "titles", "charts")


Chart: TypeAlias = Plot | Heatmap | Panels

_PARTS = {part.__name__: part for part in (Axis, Layer, Rule, Plot, Heatmap, Panels)}


def chart_to_plain(part: Any) -> Any:
    """Write a chart as nested dicts, each naming its ``kind``."""
    if isinstance(part, tuple):
        return [chart_to_plain(item) for item in part]
    if type(part) not in _PARTS.values():
        return plain(part)
    content = {field.name: chart_to_plain(getattr(part, field.name)) for field in fields(part)}
    return {"kind": type(part).__name__, **content}


def chart_from_plain(data: Any) -> Any:
    """Undo ``chart_to_plain``."""
    if isinstance(data, list):
        return tuple(map(chart_from_plain, data))
    if not isinstance(data, dict):
        return data
    content = {name: chart_from_plain(item) for name, item in data.items() if name != "kind"}
    return _PARTS[data["kind"]](**content)
