"""Word's XML for paragraphs and tables, with the widths of the columns."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias
from xml.sax.saxutils import escape, quoteattr

from skvalid.render.labels import text_width
from skvalid.render.tables import Badge, Column
from skvalid.render.word.package import CELL_MARGIN, PARAGRAPHS, printable

_BREAKS = {"\n": "<w:br/>", "\r": "<w:br/>", "\r\n": "<w:br/>", "\t": "<w:tab/>"}
# A line must not end between a minus and its number.
_BREAKS["-"] = "<w:noBreakHyphen/>"
_SPECIAL = re.compile(r"(\r\n|[\r\n\t]|(?<!\w)-(?=\d))")


class Span(NamedTuple):
    """Text with a character style, a link to a bookmark, or the field that Word fills it from."""

    text: str
    style: str = ""
    link: str = ""
    field: str = ""


Text: TypeAlias = str | Span | Badge | list["Text"] | None


def spans_of(text: Text) -> list[Span]:
    """Flatten text, showing a light as its shape and its name."""
    if isinstance(text, list):
        return [span for part in text for span in spans_of(part)]
    if isinstance(text, Badge):
        return [Span(f"{text.glyph}\xa0{text}", f"Light {text.light.capitalize()}")]
    if isinstance(text, Span):
        return [text]
    return [Span(text)] if text else []


def letters_of(text: Text) -> str:
    """Give what a reader sees of some text."""
    return printable("".join(span.text for span in spans_of(text)))


def clipped(text: str, most: int) -> str:
    """Cut text after at most so many characters, between words if possible, and mark the cut."""
    if len(text) <= most:
        return text
    return f"{text[:most].rpartition(' ')[0] or text[:most]} […]"


def paragraphs_of(text: str) -> list[str]:
    """Split prose at its blank lines."""
    return re.split(r"\r?\n\s*\n", text) if text else []


class Markup:
    """Makes XML that refers to one document's styles, whose ids depend on its language."""

    def __init__(self, style_ids: Mapping[str, str]) -> None:
        self._ids = style_ids

    def style(self, tag: str, name: str) -> str:
        """Refer to a style by its name."""
        return f"<w:{tag} w:val={quoteattr(self._ids[name])}/>"

    def paragraph(self, text: Text, style: str, flags: Sequence[str] = ()) -> str:
        """Make a paragraph. ``flags`` are Word's, such as ``keepNext``, in the schema's order."""
        look = self.style("pStyle", style) + "".join(f"<w:{flag}/>" for flag in flags)
        return f"<w:p><w:pPr>{look}</w:pPr>{''.join(map(self._run, spans_of(text)))}</w:p>"

    def _run(self, span: Span) -> str:
        look = f"<w:rPr>{self.style('rStyle', span.style)}</w:rPr>" if span.style else ""
        content = "".join(
            _BREAKS.get(part) or f'<w:t xml:space="preserve">{escape(part)}</w:t>'
            for part in _SPECIAL.split(printable(span.text))
        )
        run = f"<w:r>{look}{content}</w:r>"
        if span.field:
            return f'<w:fldSimple w:instr=" {span.field} ">{run}</w:fldSimple>'
        return f'<w:hyperlink w:anchor="{span.link}">{run}</w:hyperlink>' if span.link else run


TEXT = "Report Table Text"
# A word that is wider than this many points is broken.
WIDEST_WORD = 130
# A column is wide enough to hold a sentence in about so many lines.
MOST_LINES = 3
# A table of up to so many rows stays on one page.
MOST_ROWS_TOGETHER = 12
SIGNING_HEIGHT = 28
# A generous width of a letter, as a share of the font's size, and what bold type adds.
LETTER, BOLD = 0.6, 1.1


class Grid(NamedTuple):
    """Columns with their widths in points, and the least height of a row."""

    columns: Sequence[Column]
    widths: Sequence[float]
    row_height: float = 0

    def xml(self, markup: Markup) -> str:
        """Make a table whose header row is repeated on each page."""
        widths = [round(20 * width) for width in self.widths]
        styles = [f"Report Table {column.kind.capitalize()}" for column in self.columns]
        cells = list(zip(*([one.heading, *one.cells] for one in self.columns), strict=True))
        n_kept = len(cells) - 1 if len(cells) <= MOST_ROWS_TOGETHER + 1 else 2
        rows = []
        for place, row in enumerate(cells):
            flags = ["keepNext"] if place < n_kept else []
            content = "".join(
                f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/></w:tcPr>'
                f"{markup.paragraph(cell, style, flags)}</w:tc>"
                for cell, style, width in zip(row, styles, widths, strict=True)
            )
            rows.append(f"<w:tr><w:trPr>{self._row_look(place, row)}</w:trPr>{content}</w:tr>")
        grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
        return (
            f"<w:tbl><w:tblPr>{markup.style('tblStyle', 'Report Table')}"
            '<w:tblW w:w="5000" w:type="pct"/><w:tblLayout w:type="fixed"/>'
            '<w:tblLook w:val="0620" w:firstRow="1" w:noHBand="1" w:noVBand="1"/></w:tblPr>'
            f"<w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}</w:tbl>"
        )

    def _row_look(self, place: int, row: Sequence[str]) -> str:
        if not place:
            return "<w:cantSplit/><w:tblHeader/>"
        # Word cuts off a row that is taller than the page and may not be split.
        is_short = all(len(text) < 500 and text.count("\n") < 9 for text in map(letters_of, row))
        height = f'<w:trHeight w:val="{20 * self.row_height:.0f}"/>' if self.row_height else ""
        return f"<w:cantSplit/>{height}" if is_short else height


def fitted(columns: Sequence[Column], width: float) -> Grid:
    """Give each column the room for its longest word, and share out the rest."""
    least = list(map(_least_width, columns))
    wishes = [
        max(min(_widest(list(map(letters_of, column.cells))), width) - own, 0) + own / 10
        for column, own in zip(columns, least, strict=True)
    ]
    spare = width - sum(least)
    if spare < 0:
        return Grid(columns, [own * width / sum(least) for own in least])
    if spare > sum(wishes):
        wishes = [wish + (spare - sum(wishes)) / len(wishes) for wish in wishes]
    shares = zip(least, wishes, strict=True)
    return Grid(columns, [own + spare * wish / sum(wishes) for own, wish in shares])


def split(columns: Sequence[Column], width: float, n_keys: int) -> list[Grid]:
    """Cut a table that is too wide into even parts, each of which starts with the key columns."""
    keys, others = list(columns[:n_keys]), columns[n_keys:]
    room, needs = width - sum(map(_least_width, keys)), list(map(_least_width, others))
    for size in range(len(others), 0, -1):
        starts = range(0, len(others), size)
        is_even = size == -(-len(others) // len(starts))
        if size == 1 or (is_even and all(sum(needs[at : at + size]) <= room for at in starts)):
            return [fitted([*keys, *others[at : at + size]], width) for at in starts]
    return [fitted(keys, width)]


def _widest(texts: Sequence[str], factor: float = 1) -> float:
    letters = max((text_width(line) for text in texts for line in text.split("\n")), default=0)
    return factor * letters * LETTER * PARAGRAPHS[TEXT].size + 2 * CELL_MARGIN


def _least_width(column: Column) -> float:
    texts = list(map(letters_of, column.cells))
    words = [word for text in texts for word in re.split("[ \n]", text)]
    own = _widest(words, BOLD if column.kind == "light" else 1)
    heading = _widest(column.heading.split(), BOLD)
    return min(max(own, heading, _widest(texts) / MOST_LINES), WIDEST_WORD)
