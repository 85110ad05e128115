"""A result's numbers and tables as text for people."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from skvalid.render.labels import is_missing
from skvalid.render.shown import (
    is_number,
    is_p_value,
    labelled_chart,
    number_texts,
    p_value_text,
    shown_conclusive,
    shown_table,
    unit_of,
    weighted_headings,
)
from skvalid.render.theme import LIGHTS, SIGNALS
from skvalid.results import Light, Plot, Result
from skvalid.results.formatting import P_VALUE, PERCENT, format_apart, format_interval, format_value
from skvalid.results.plain import is_rectangular
from skvalid.results.result import USUAL_KEYS, held
from skvalid.results.vocabulary import Vocabulary, has_credit_words

HEADINGS = {
    "n_rows": "Rows",
    "n_dropped": "Rows left out",
    "n_alarms": "Alarms",
    "n_columns": "Columns",
    "n_classes": "Classes",
    "monte_carlo_p": "Monte Carlo p-value",
    "somers_d": "Somers' D",
    "p_value": "p-value",
    "t": "t",
    "z": "z",
}
DETAILS = {
    "corrected": "Corrected for sampling noise",
    "noise": "Expected from sampling noise alone",
    "statistic": "Test statistic",
    "z": "Test statistic z",
    "observed": "Observed defaults",
    "expected": "Expected defaults",
    "reference": "In the reference",
    "current": "In the current sample",
    "initial": "At the initial validation",
    "first": "Trend in the first period",
    "last": "Trend in the last period",
    "captured": "Share of defaults captured",
    "perfect": "With a perfect model",
    "constant_forecast": "With a constant prediction",
    "by_exposure_low": "By exposure, lower end of the interval",
    "by_exposure_high": "By exposure, upper end of the interval",
    "naive_error": "Error of the naive prediction",
    "duplicate_share": "Share of duplicate rows",
    "shared_share": "Share of rows also in the reference",
}
ACRONYMS = ("PD", "PSI", "AUC", "PR", "IV", "KS", "LGD", "VIF", "MAE", "RMSE", "HHI", "WoE")
WORDS = {"n": "rows", **{acronym.lower(): acronym for acronym in ACRONYMS}}
BIN_UNITS = dict.fromkeys(("reference", "current", "share", "default_rate"), PERCENT)
BIN_UNITS |= dict.fromkeys(("reference_share", "reference_default_rate"), PERCENT)


class Badge(NamedTuple):
    """A light with what qualifies it."""

    light: str
    is_inconclusive: bool = False

    @property
    def glyph(self) -> str:
        """The light's shape, hollow if sampling noise could explain it."""
        return SIGNALS[str(self)].glyph

    def __str__(self) -> str:
        return f"{self.light}?" if self.is_inconclusive else self.light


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
    return badge_of(result.light, shown_conclusive(result, result.light, result.conclusive))


def value_text(result: Result) -> str:
    """Show a result's value, or nothing if it has none."""
    if math.isnan(result.value):
        return ""
    low, high = result.interval or (0, 0)
    # On the rows that a model was fitted on, a gap is zero but for rounding.
    value = 0 if abs(result.value) < 1e-9 * (high - low) < math.inf else result.value
    text = format_apart(value, result.thresholds, unit_of(result))
    if unit_of(result) != P_VALUE:
        return text
    where = ""
    if "worst_p_value" in (details := held(result, "details")):
        # The light is a grade's, so the value that stands beside it must be that grade's too.
        text = format_apart(details["worst_p_value"], result.thresholds, P_VALUE)
        where = f" in {result.keys[0]} {details['worst_grade']}"
    return (f"p {text}" if text.startswith("<") else f"p = {text}") + where


def interval_text(result: Result) -> str:
    """Show a result's interval, or nothing if it has none."""
    return format_interval(result.interval, unit_of(result))


def in_unit(number: float, result: Result) -> str:
    """Show a limit in the unit of a result's value."""
    return format_value(number, unit_of(result), 6)


def usual_text(result: Result) -> str:
    """Say in words where a value usually lies, such as "above 40%"."""
    if not result.thresholds or not result.direction or not math.isfinite(result.thresholds[0]):
        return ""
    side = {"higher": "above ", "lower": "below ", "zero": "within ±"}[result.direction]
    return side + in_unit(result.thresholds[0], result)


def columns_of(kinds: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> list[Column]:
    """Turn rows into columns of the given headings and kinds, without those that are empty."""
    pairs = zip(kinds.items(), zip(*rows, strict=True), strict=False)
    return [Column(heading, kind, list(cells)) for (heading, kind), cells in pairs if any(cells)]


def p_text(result: Result) -> str:
    """Show a result's p-value with its side, or nothing if it has none."""
    if is_missing(result.p_value):
        return ""
    return f"{_with_side('p-value', result)}: {p_value_text(result.p_value or 0)}"


def result_facts(result: Result) -> list[str]:
    """Show a result's p-value and its registry ids, as far as it has them."""
    ids = f"Registry: {', '.join(result.registry_ids)}" if result.registry_ids else ""
    return [fact for fact in (p_text(result), ids) if fact]


def _with_side(heading: str, result: Result) -> str:
    return f"{heading} ({result.p_side})" if result.p_side else heading


def limit_texts(result: Result) -> tuple[str, str]:
    """Show where yellow and red begin, such as "≤ 60%" and "≤ 40%"."""
    sign = {"higher": "≤ ", "lower": "≥ ", "zero": "± ", None: ""}[result.direction]
    yellow, red = (
        sign + in_unit(limit, result) if math.isfinite(limit) else ""
        for limit in result.thresholds or (math.nan, math.nan)
    )
    return yellow, red


def result_columns(result: Result, most_rows: int | None = None) -> list[Column]:
    """Format a result's table, in the order and the words of its figure.

    A table of more than ``most_rows`` is cut to that many, those with the worst lights first.
    """
    table = shown_table(result)
    labels = list(map(str, next(iter(table.values()), ())))
    order = list(range(len(labels)))
    headings = {name: _with_side(heading_of(name), result) for name in table if is_p_value(name)}
    headings |= weighted_headings(result) | (typed := _users_headings(result, table))
    if isinstance(plot := labelled_chart(result), Plot) and plot.layers:
        places = {str(x): row for row, x in enumerate(plot.layers[0].x)}
        if plot.horizontal and places.keys() >= set(labels):
            order.sort(key=lambda row: places[labels[row]])
        headings.setdefault("value", _value_heading(plot, table.get("value", [])))
    if most_rows and len(order) > most_rows:
        lights = table.get("light", [None] * len(order))
        proven = table.get("conclusive", [False] * len(order))
        order.sort(key=lambda row: proven[row] is not True)
        order.sort(key=lambda row: -Light(lights[row]).severity if lights[row] in LIGHTS else 0)
    if "p_value" in table and str(table.get("value")) == str(table["p_value"]):
        del table["value"]
    units = result.units
    if result.key == "grade_ordering":
        units["value"], headings["value"] = P_VALUE, "Adjusted p-value"
    table = {name: [cells[row] for row in order[:most_rows]] for name, cells in table.items()}
    words = Vocabulary(result.positives, frozenset(filter(has_credit_words, [*labels, *typed])))
    columns = format_columns(table, units, result.thresholds, headings, result.keys)
    return [Column(words(heading), kind, cells) for heading, kind, cells in columns]


def _users_headings(result: Result, headings: Iterable[str]) -> dict[str, str]:
    """Keep as typed the headings that are made from the names of the user's columns."""
    params = held(result, "params")
    given = [params.get(role) for role in ("features", "values", "column")]
    names = {str(name) for one in given for name in (one if isinstance(one, list) else [one])}
    return {name: name for name in headings if {name, name.rpartition("_")[0]} & names}


def _value_heading(plot: Plot, values: list[Any]) -> str:
    """Name the values after the series that draws them."""
    series = [layer for layer in plot.layers if layer.mark != "guide"]
    for layer in series:
        if any(values) and sorted(map(str, layer.y)) == sorted(map(str, values)):
            return plot.y.title if len(series) == 1 else layer.name
    return ""


def detail_texts(result: Result) -> list[str]:
    """Show the single numbers among a result's details, such as a test's statistic."""
    units, headings = result.detail_units, DETAILS | weighted_headings(result)
    words = Vocabulary(result.positives)
    return [
        f"{words(headings.get(name) or heading_of(name))}: "
        + format_value(value, P_VALUE if is_p_value(name) else units.get(name, ""))
        for name, value in held(result, "details").items()
        if is_number(value)
    ]


def count_rows(result: Result) -> int:
    """Count the rows of a result's table."""
    return len(next(iter(held(result, "table").values()), ()))


def feature_bins(result: Result) -> dict[str, dict[str, list[Any]]]:
    """Give the table of bins of each feature, if the result has them."""
    bins = held(result, "details").get("bins")
    tables = bins.items() if isinstance(bins, dict) else ()
    return {
        name: bins
        for name, bins in tables
        if isinstance(bins, dict) and is_rectangular(bins) and any(bins.values())
    }


def format_columns(
    table: Mapping[str, list[Any]],
    units: Mapping[str, str],
    limits: tuple[float, float] | None = None,
    headings: Mapping[str, str] | None = None,
    keys: Sequence[str] = USUAL_KEYS,
) -> list[Column]:
    """Format columns of plain values, folding ``conclusive`` into the light.

    A column that is named like a row, as in a matrix, keeps that name as typed.
    """
    typed = {str(label): str(label) for label in next(iter(table.values()), ())}
    typed = {**typed, **(headings or {})}
    is_lit = all(cell in LIGHTS for cell in table.get("light", ()) if isinstance(cell, str))
    columns = []
    for name, cells in table.items():
        heading = typed.get(name) or heading_of(name)
        if not cells or all(is_missing(cell) or cell == "" for cell in cells):
            continue
        if name == "conclusive" and "light" in table and is_lit:
            continue
        if name == "light" and is_lit:
            pairs = zip(cells, table.get("conclusive", [None] * len(cells)), strict=True)
            columns.append(Column(heading, "light", [badge_of(*pair) for pair in pairs]))
        elif name in keys or not any(map(is_number, cells)):
            columns.append(Column(heading, "text", list(map(plain_text, cells))))
        else:
            columns.append(Column(heading, "number", number_texts(table, name, units, limits)))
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
    text = " ".join(WORDS.get(word, word) for word in name.split("_"))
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
