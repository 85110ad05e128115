"""Worksheets that keep numbers as numbers and text as text."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from skvalid.render.labels import text_width
from skvalid.render.scales import is_missing
from skvalid.render.tables import LABEL_COLUMNS, plain_text
from skvalid.render.theme import LIGHTS, SERIES
from skvalid.results.formatting import PERCENT, format_value

LONGEST_NAME = 31
WIDEST_COLUMN = 60


class Cell(NamedTuple):
    """A value with its unit, or with the sheet that it links to."""

    value: Any
    unit: str = ""
    link: str = ""


def sheet_names(names: Iterable[str], reserved: Iterable[str]) -> dict[str, str]:
    """Give each name a sheet name that Excel accepts and that no other has, in any case."""
    taken = {name.lower() for name in (*reserved, "History")}
    chosen = {}
    for name in names:
        stem = re.sub(r"[\[\]:*?/\\'\x00-\x1f\ud800-\U0010ffff]", "_", name).strip() or "_"
        candidate, number = stem[:LONGEST_NAME], 1
        while candidate.lower() in taken:
            number += 1
            candidate = f"{stem[: LONGEST_NAME - len(str(number)) - 1]}~{number}"
        taken.add(candidate.lower())
        chosen[name] = candidate
    return chosen


class Book:
    """An xlsxwriter workbook that makes each format once."""

    def __init__(self, workbook: Any) -> None:
        self.workbook = workbook
        self._formats: dict[tuple[tuple[str, Any], ...], Any] = {}

    def format(self, **properties: Any) -> Any:
        """Give the cell format with these properties."""
        key = tuple(properties.items())
        if key not in self._formats:
            self._formats[key] = self.workbook.add_format({"valign": "top", **properties})
        return self._formats[key]


class Sheet:
    """A worksheet that is filled from the top down."""

    def __init__(self, book: Book, name: str, light: str | None = None) -> None:
        self._book = book
        self._sheet = book.workbook.add_worksheet(name)
        self._sheet.hide_gridlines(2)
        self._sheet.set_landscape()
        self._sheet.fit_to_pages(1, 0)
        if light:
            self._sheet.set_tab_color(LIGHTS[light].colour)
        self._row = 0
        self._widths: dict[int, int] = {}

    def heading(self, text: str) -> None:
        """Add a heading, after a blank row unless it is the first."""
        self._row += self._row > 0
        self._text(0, text, bold=True, font_size=12 if self._row else 15)
        self._row += 1

    def line(self, text: str) -> None:
        """Add a sentence, which runs on over the empty cells to its right."""
        self._text(0, text)
        self._row += 1

    def entry(self, name: str, value: Any, *, is_light: bool = False) -> None:
        """Add a named value."""
        self._text(0, name, bold=True)
        self._widen(0, name)
        self._write(1, value, is_light=is_light, align="left")
        self._row += 1

    def table(
        self,
        columns: Sequence[tuple[str, Sequence[Any]]],
        units: Mapping[str, str] | None = None,
        *,
        lights: Iterable[int] = (),
        is_main: bool = False,
    ) -> None:
        """Add a table after a blank row. The sheet's main one gets filters."""
        top = self._row + 1
        lit = set(lights)
        for index, (name, cells) in enumerate(columns):
            self._row = top
            self._text(index, name, bold=True, font_color="#ffffff", bg_color=SERIES[0])
            self._widen(index, f"{name}   ")
            unit = "label" if name in LABEL_COLUMNS else (units or {}).get(name, "")
            for value in cells:
                self._row += 1
                cell = value if isinstance(value, Cell) else Cell(value, unit)
                self._write(index, cell, is_light=name == "light" or index in lit)
                if isinstance(cell.value, str):
                    self._widen(index, cell.value)
        if is_main and columns:
            self._sheet.autofilter(top, 0, self._row, len(columns) - 1)
        self._row += 1

    def _write(self, column: int, value: Any, *, is_light: bool = False, **look: Any) -> None:
        value, unit, link = value if isinstance(value, Cell) else Cell(value)
        if is_missing(value):
            return
        if link:
            style = self._book.format(font_color=SERIES[0], underline=1)
            self._sheet.write_url(self._row, column, f"internal:'{link}'!A1", style)
            self._text(column, value, font_color=SERIES[0], underline=1)
        elif isinstance(value, bool):
            self._sheet.write_boolean(self._row, column, value, self._book.format(**look))
        elif isinstance(value, int | float) and math.isinf(value):
            # Excel has no infinity, and an error cell would spoil every sum over its column.
            self._text(column, format_value(value), **{"align": "right", **look})
        elif isinstance(value, int | float):
            style = self._book.format(num_format=_number_format(value, unit), **look)
            self._sheet.write_number(self._row, column, value, style)
        elif is_light and isinstance(value, str) and value in LIGHTS:
            colours = LIGHTS[value]
            self._text(column, value, bold=True, font_color=colours.text, bg_color=colours.tint)
        else:
            self._text(column, plain_text(value), **look)

    def _text(self, column: int, text: str, **look: Any) -> None:
        text = str(text).encode(errors="backslashreplace").decode()
        style = self._book.format(**look)
        if text.startswith("<r>") and text.endswith("</r>"):
            # xlsxwriter would take such a string for its own markup, and write it unescaped.
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:], style)
        elif text:
            self._sheet.write_string(self._row, column, text, style)

    def _widen(self, column: int, text: str) -> None:
        width = max(13, min(text_width(text) + 2, WIDEST_COLUMN))
        if width > self._widths.get(column, 0):
            self._widths[column] = width
            self._sheet.set_column(column, column, width)


def _number_format(value: float, unit: str) -> str:
    if unit == "label" or abs(value) >= 1e11:
        return "General"
    if 0 < abs(value) < 1e-4:
        return "0.00E+00"
    if unit == PERCENT:
        return "0.00%"
    if value == round(value):
        return "#,##0"
    return "#,##0.00" if abs(value) >= 100 else "0.0000"
