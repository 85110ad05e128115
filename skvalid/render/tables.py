"""A result's numbers and tables as text for people."""

import math
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from skvalid.render.scales import is_missing
from skvalid.render.theme import LIGHTS
from skvalid.results import Result
from skvalid.results.formatting import PERCENT, format_apart, format_value

LABEL_COLUMNS = {"feature", "period", "grade", "bin", "band", "class", "category", "segment"}
HEADINGS = {"n": "Rows", "n_dropped": "Rows left out", "p_value": "p-value"}
ACRONYMS = {"pd", "psi", "auc", "iv", "ks", "lgd", "vif", "mae", "rmse", "mape", "hhi"}
BIN_UNITS = dict.fromkeys(("reference", "current", "share", "default_rate"), PERCENT)


class Badge(NamedTuple):
    """A light with what qualifies it."""

    light: str
    is_inconclusive: bool = False

    @property
    def glyph(self) -> str:
        """The light's shape, hollow if sampling noise could explain it."""
        style = LIGHTS[self.light]
        return style.hollow if self.is_inconclusive else style.glyph

    def __str__(self) -> str:
        return f"{self.light}{'?' * self.is_inconclusive}"


class Column(NamedTuple):
    """A formatted column. The cells of the kind "light" are badges, and the others are text."""

    heading: str
    kind: str
    cells: list[Any]


def badge_of(light: Any, conclusive: Any = None) -> Badge | None:
    """Make the badge of a light, if it is one."""
    if not isinstance(light, str) or light not in LIGHTS:
        return None
    return Badge(str(light), conclusive is False and light != "grey")


def result_badge(result: Result) -> Badge | None:
    """Make the badge of a result's own light."""
    return badge_of(result.light, result.conclusive)


def value_text(result: Result) -> str:
    """Show a result's value, or nothing if it has none."""
    if math.isnan(result.value):
        return ""
    return format_apart(result.value, result.thresholds, result.unit)


def limit_texts(result: Result) -> tuple[str, str]:
    """Show where yellow and red begin, such as "≤ 60%" and "≤ 40%"."""
    sign = {"higher": "≤ ", "lower": "≥ ", "zero": "± ", None: ""}[result.direction]
    yellow, red = (
        sign + format_value(limit, result.unit, 6) if math.isfinite(limit) else ""
        for limit in result.thresholds or (math.nan, math.nan)
    )
    return yellow, red


def p_value_text(p_value: float) -> str:
    """Show a p-value without the false precision of 1e-135."""
    return "<0.0001" if p_value < 1e-4 else format_value(p_value)


def result_columns(result: Result) -> list[Column]:
    """Format a result's table."""
    table = {str(name): cells.tolist() for name, cells in result.table.items()}
    features = result.params.get("features")
    names = features if isinstance(features, list) else []
    return format_columns(table, result.units, result.thresholds, names)


def feature_bins(result: Result) -> dict[str, dict[str, list[Any]]]:
    """Give the table of bins of each feature, if the result has them."""
    bins = result.details.get("bins")
    tables = bins.items() if isinstance(bins, dict) else ()
    return {name: bins for name, bins in tables if isinstance(bins, dict) and _is_rectangular(bins)}


def bin_columns(result: Result) -> dict[str, list[Column]]:
    """Format the bins of each feature."""
    units = {**BIN_UNITS, **result.units}
    return {name: format_columns(bins, units) for name, bins in feature_bins(result).items()}


def _is_rectangular(table: dict[str, Any]) -> bool:
    lengths = {len(cells) if isinstance(cells, list) else 0 for cells in table.values()}
    return len(lengths) == 1 and 0 not in lengths


def format_columns(
    table: Mapping[str, list[Any]],
    units: Mapping[str, str],
    limits: tuple[float, float] | None = None,
    names: Collection[Any] = (),
) -> list[Column]:
    """Format columns of plain values, folding ``conclusive`` into the light.

    A heading that is among ``names`` or the rows' labels is the user's, and stays as typed.
    """
    typed = {*map(str, names), *map(str, next(iter(table.values()), ()))}
    is_lit = all(cell in LIGHTS for cell in table.get("light", ()) if isinstance(cell, str))
    columns = []
    for name, cells in table.items():
        heading = name if name in typed else heading_of(name)
        if not cells or all(is_missing(cell) or cell == "" for cell in cells):
            continue
        if name == "conclusive" and "light" in table and is_lit:
            continue
        if name == "light" and is_lit:
            pairs = zip(cells, table.get("conclusive", [None] * len(cells)), strict=True)
            columns.append(Column(heading, "light", [badge_of(*pair) for pair in pairs]))
        elif name in LABEL_COLUMNS or not any(type(cell) in (int, float) for cell in cells):
            columns.append(Column(heading, "text", list(map(plain_text, cells))))
        else:
            near = limits if name == "value" else None
            texts = [_number_text(cell, name, units.get(name, ""), near) for cell in cells]
            columns.append(Column(heading, "number", texts))
    return columns


def heading_of(name: str) -> str:
    """Turn a column's name into words.

    Examples
    --------
    >>> heading_of("mean_pd"), heading_of("n"), heading_of("AA+")
    ('Mean PD', 'Rows', 'AA+')
    """
    if name in HEADINGS:
        return HEADINGS[name]
    if not (name.isascii() and name.isidentifier() and name.islower()):
        return name
    name = name.replace("p_value", "p-value")
    text = " ".join(word.upper() if word in ACRONYMS else word for word in name.split("_"))
    return text[0].upper() + text[1:]


def plain_text(value: Any) -> str:
    """Show a plain value that is no measurement, such as a label or a parameter."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(plain_text, value))
    if isinstance(value, dict):
        return "; ".join(f"{key}: {plain_text(item)}" for key, item in value.items())
    return "" if is_missing(value) else str(value)


def _number_text(cell: Any, name: str, unit: str, limits: tuple[float, float] | None) -> str:
    if type(cell) not in (int, float) or is_missing(cell):
        return "–" if is_missing(cell) else plain_text(cell)
    if name.endswith("p_value") and not unit:
        return p_value_text(cell)
    return format_apart(cell, limits, unit) if limits else format_value(cell, unit)
