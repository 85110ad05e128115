"""Worksheets that keep numbers as numbers and text as text."""

import datetime
import io
import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import Any, NamedTuple

from skvalid.render.labels import is_missing, text_width
from skvalid.render.shown import is_p_value
from skvalid.render.tables import plain_text
from skvalid.render.theme import LIGHTS, SERIES
from skvalid.results.formatting import HUNDREDTHS, P_VALUE, format_value
from skvalid.results.result import USUAL_KEYS

LONGEST_NAME = 31
# Excel's limits on a cell, in UTF-16 units, and on the digits of a number.
LONGEST_TEXT = 32_767
MOST_DIGITS = 15
# Widths are in characters. Longer text wraps.
NARROWEST_COLUMN = 9
WIDEST_COLUMN = 48
# What a landscape page of A4 or Letter holds at full size, and at the 65% that leaves 7-point type.
PAGE_WIDTH = 130
SHRUNK_PAGE_WIDTH = 205
# A sheet that is wider goes on over further pages, at this percentage.
SPLIT_SCALE = 75
_TALLEST_ROW = 409
_LONGEST_LINE = 1200
_KEY_COLUMNS = {"check", *USUAL_KEYS}


class Cell(NamedTuple):
    """A value with its unit, or with the sheet that it links to."""

    value: Any
    unit: str = ""
    link: str = ""


class _Paragraph(NamedTuple):
    """Text that takes the rest of its row. It is laid out once the columns' widths are known."""

    row: int
    column: int
    text: str
    look: Mapping[str, Any]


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
        self.sheets: list[Sheet] = []
        self._formats: dict[tuple[tuple[str, Any], ...], Any] = {}

    def format(self, **properties: Any) -> Any:
        """Give the cell format with these properties."""
        key = tuple(properties.items())
        if key not in self._formats:
            self._formats[key] = self.workbook.add_format({"valign": "top", **properties})
        return self._formats[key]


@contextmanager
def opened(content: io.BytesIO) -> Iterator[Book]:
    """Open a workbook, and fit every sheet to the page once all are filled."""
    from xlsxwriter import Workbook

    with Workbook(content, {"in_memory": True}) as workbook:
        # The time of writing would make two files of one report differ.
        workbook.set_properties({"created": datetime.datetime(2000, 1, 1)})
        yield (book := Book(workbook))
        for sheet in book.sheets:
            sheet.lay_out()


class Sheet:
    """A worksheet that is filled from the top down."""

    def __init__(self, book: Book, name: str, light: str | None = None) -> None:
        self._book = book
        self._sheet = book.workbook.add_worksheet(name)
        self._sheet.hide_gridlines(2)
        self._sheet.set_landscape()
        self._sheet.set_margins(left=0.4, right=0.4, top=0.5, bottom=0.7)
        self._sheet.set_footer("&L&A&RPage &P of &N")
        if light:
            self._sheet.set_tab_color(LIGHTS[light].colour)
        self._row = 0
        self._widths: dict[int, int] = {}
        self._heights: dict[int, int] = {}
        self._paragraphs: list[_Paragraph] = []
        # The row and the number of columns that each printed page repeats.
        self._headings: int | None = None
        self._keys = 1
        book.sheets.append(self)

    def heading(self, text: str) -> None:
        """Add a heading, after a blank row unless it is the first."""
        self._row += self._row > 0
        self._paragraph(0, text, bold=True, font_size=12 if self._row else 15)
        self._row += 1

    def line(self, text: str) -> None:
        """Add a sentence, which wraps at the edge of the page."""
        self._paragraph(0, text)
        self._row += 1

    def prose(self, text: str, name: str = "") -> None:
        """Add text of any length, in as many rows as it takes to show it all."""
        if name:
            self._text(0, name, bold=True)
        for line in text.splitlines():
            is_long = len(line) > _LONGEST_LINE
            for part in textwrap.wrap(line, _LONGEST_LINE) if is_long else [line]:
                self._paragraph(1 if name else 0, part)
                self._row += 1

    def entry(self, name: str, value: Any, *, is_light: bool = False) -> None:
        """Add a named value."""
        self._text(0, name, bold=True)
        content = value.value if isinstance(value, Cell) else value
        if isinstance(content, str | list | dict) and not is_light:
            self._paragraph(1, plain_text(content), align="left", indent=1)
        else:
            self._write(1, value, is_light=is_light, align="left", indent=1)
        self._row += 1

    def answer(self, question: str, light: str, text: str) -> None:
        """Add a light between what it is about and its sentence."""
        self._text(0, question, bold=True)
        self._write(1, light, is_light=True)
        self._paragraph(2, text, align="left", indent=1)
        self._row += 1

    def table(
        self,
        columns: Sequence[tuple[str, Sequence[Any]]],
        units: Mapping[str, str] | None = None,
        *,
        lights: Iterable[int] = (),
        is_main: bool = False,
        repeats_headings: bool = True,
    ) -> None:
        """Add a table after a blank row. The sheet's main one gets filters."""
        top = self._row + 1
        lit = set(lights)
        for index, (name, cells) in enumerate(columns):
            self._row = top
            plain = (cell.value if isinstance(cell, Cell) else cell for cell in cells)
            side = "left" if any(isinstance(value, str | bool) for value in plain) else "right"
            self._text(index, name, bold=True, font_color="#ffffff", bg_color=SERIES[0], align=side)
            self._widen(index, f"{name} ")
            unit = "label" if name in USUAL_KEYS else (units or {}).get(name, "")
            unit = P_VALUE if is_p_value(name) else unit
            for value in cells:
                self._row += 1
                cell = value if isinstance(value, Cell) else Cell(value, unit)
                self._write(index, cell, is_light=name == "light" or index in lit)
        # Only the last table's, because over a later table they would mislabel the columns.
        self._headings = top if repeats_headings else None
        if is_main and columns:
            self._sheet.autofilter(top, 0, self._row, len(columns) - 1)
            self._keys = 2 if {name for name, _ in columns[:2]} <= _KEY_COLUMNS else 1
        self._row += 1

    def lay_out(self) -> None:
        """Set the widths, wrap the paragraphs, and choose a scale at which the print is legible."""
        widths = [self._widths.get(n, NARROWEST_COLUMN) for n in range(max([1, *self._widths]) + 1)]
        if (spare := PAGE_WIDTH - sum(widths)) > NARROWEST_COLUMN:
            # An empty column gives the paragraphs of a narrow table the whole page.
            widths.append(spare)
        for column, width in enumerate(widths):
            self._sheet.set_column(column, column, width)
        if sum(widths) <= SHRUNK_PAGE_WIDTH:
            self._sheet.fit_to_pages(1, 0)
        else:
            self._sheet.set_print_scale(SPLIT_SCALE)
            self._sheet.repeat_columns(0, self._keys - 1)
        if self._headings is not None:
            self._sheet.repeat_rows(self._headings)
        # No wider than a page at full size, so that a paragraph also fits on a screen.
        shared = widths[: max(2, sum(end <= PAGE_WIDTH for end in accumulate(widths)))]
        for paragraph in self._paragraphs:
            self._wrap(paragraph, shared)

    def _paragraph(self, column: int, text: str, **look: Any) -> None:
        self._paragraphs.append(_Paragraph(self._row, column, _storable(text), look))

    def _wrap(self, paragraph: _Paragraph, widths: Sequence[int]) -> None:
        row, column, text, look = paragraph
        style = self._book.format(text_wrap=True, **look)
        if column < len(widths) - 1:
            self._sheet.merge_range(row, column, row, len(widths) - 1, "", style)
        self._put(row, column, text, style)
        self._heighten(row, text, sum(widths[column:]), look.get("font_size", 11))

    def _heighten(self, row: int, text: str, width: int, size: int = 11) -> None:
        """Make room for wrapped text. Excel does not in merged cells, nor LibreOffice in any."""
        room = max(1, width * 11 // size * len(text) // max(1, text_width(text)))
        lines = sum(len(textwrap.wrap(part, room)) or 1 for part in text.split("\n"))
        self._heights[row] = max(lines * (size + 4), self._heights.get(row, 0))
        self._sheet.set_row(row, min(self._heights[row], _TALLEST_ROW))

    def _write(self, column: int, value: Any, *, is_light: bool = False, **look: Any) -> None:
        value, unit, link = value if isinstance(value, Cell) else Cell(value)
        if is_missing(value):
            return
        if link:
            style = self._book.format(font_color=SERIES[0], underline=1)
            self._sheet.write_url(self._row, column, f"internal:'{link}'!A1", style)
            self._text(column, value, font_color=SERIES[0], underline=1)
        elif isinstance(value, bool):
            # In the general format LibreOffice may show 0 and 1.
            style = self._book.format(num_format='"TRUE";"TRUE";"FALSE"', align="left", indent=1)
            self._sheet.write_boolean(self._row, column, value, style)
        elif isinstance(value, int | float) and math.isinf(value):
            # Excel has no infinity, and an error cell would spoil every sum over its column.
            self._text(column, format_value(value), **{"align": "right", **look})
        elif isinstance(value, int | float) and _needs_every_digit(value, unit):
            self._text(column, str(value), **{"align": "right", **look})
        elif isinstance(value, int | float):
            spelling, shown = _number_format(value, unit)
            style = self._book.format(num_format=spelling, **look)
            self._sheet.write_number(self._row, column, value, style)
            self._widen(column, format(value, shown))
        elif isinstance(value, datetime.date):
            style = self._book.format(num_format="yyyy-mm-dd", **look)
            self._sheet.write_datetime(self._row, column, value, style)
            self._widen(column, f"{value}  ")
        elif is_light and isinstance(value, str) and value in LIGHTS:
            colours = LIGHTS[value]
            self._text(column, value, bold=True, font_color=colours.text, bg_color=colours.tint)
        else:
            self._text(column, plain_text(value), **look)

    def _text(self, column: int, text: str, **look: Any) -> None:
        text = _storable(text)
        # The indent keeps text apart from a number that ends at the edge of the cell before it.
        if column and look.get("align", "left") == "left":
            look |= {"align": "left", "indent": 1}
        if text_width(text) + 2 > WIDEST_COLUMN:
            look["text_wrap"] = True
            self._heighten(self._row, text, WIDEST_COLUMN)
        self._put(self._row, column, text, self._book.format(**look))
        self._widen(column, text)

    def _put(self, row: int, column: int, text: str, style: Any) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):
            # xlsxwriter would take such a string for its own markup, and write it unescaped.
            self._sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
        elif text:
            self._sheet.write_string(row, column, text, style)

    def _widen(self, column: int, text: str) -> None:
        width = min(text_width(text) + 2, WIDEST_COLUMN)
        self._widths[column] = max(width, self._widths.get(column, NARROWEST_COLUMN))


def _storable(text: str) -> str:
    """Escape what is not Unicode, and mark the cut in text that a cell cannot hold."""
    text = str(text).encode(errors="backslashreplace").decode()
    units = text.encode("utf-16-le")
    if len(units) <= 2 * LONGEST_TEXT:
        return text
    # In front, because no row is tall enough to show the end.
    mark = f"[Cut from {len(text):,} characters. The JSON report has them all.] "
    return mark + units[: 2 * (LONGEST_TEXT - len(mark))].decode("utf-16-le", errors="ignore")


def _needs_every_digit(value: float, unit: str) -> bool:
    """Tell whether a number is a label that Excel would round, perhaps into another label."""
    if isinstance(value, int):
        return len(str(abs(value))) > MOST_DIGITS
    return unit == "label" and float(f"{value:.{MOST_DIGITS}g}") != value


def _number_format(value: float, unit: str) -> tuple[str, str]:
    """Give Excel's format for a number, and Python's for one as wide."""
    if isinstance(value, int) and (unit == "label" or abs(value) >= 1e11):
        return "0", "d"
    if unit == "label" or abs(value) >= 1e11:
        return "General", ".10g"
    if 0 < abs(value) < 1e-4:
        return "0.00E+00", ".2E"
    if unit == P_VALUE:
        return "0.0000", ".4f"
    if unit in HUNDREDTHS:
        return "0.00%", ".2%"
    if value == round(value):
        return "#,##0", ",.0f"
    return ("#,##0.00", ",.2f") if abs(value) >= 100 else ("0.0000", ".4f")
