"""Write headings, paragraphs, tables and figures at one place of a Word document."""

import io
from collections.abc import Sequence
from typing import Any

from docx.document import Document
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.section import Section
from docx.shared import Length, Mm, Pt

from skvalid.exceptions import InputError
from skvalid.render.tables import Column
from skvalid.render.word.markup import Grid, Markup, Span, Text, letters_of, paragraphs_of, split
from skvalid.render.word.package import add_styles, printable

PLACEHOLDER = "{{report}}"
# The most of a page's height that a figure takes, which leaves room for a heading and a caption.
TALLEST_FIGURE = 0.75
_FIELDS = "*[self::w:fldSimple[contains(@w:instr, '{0}')] or self::w:instrText[contains(., '{0}')]]"


class Writer:
    """Fills a document in place of its paragraph ``{{report}}``, or else after its content.

    Attributes
    ----------
    width, height : float
        The room between the page's margins, in points.
    """

    def __init__(self, document: Document) -> None:
        self._document = document
        self._markup = Markup(add_styles(document))
        self._end, self._starts_page = _place_in(document)
        # An id is unique in the whole file, and python-docx looks at the body alone.
        parts = [part for part in document.part.package.parts if hasattr(part, "element")]
        ids = (one for part in parts for one in part.element.iter(qn("wp:docPr")))
        self._last_drawing = max((int(one.get("id", 0)) for one in ids), default=0)
        self._section = document.sections[len(self._end.xpath("preceding::w:sectPr"))]
        self.width, self.height = _room(self._section)
        self._numbers = {
            kind: len(self._end.xpath("preceding::" + _FIELDS.format(f"SEQ {kind}")))
            for kind in ("Table", "Figure")
        }
        taken = document.element.xpath("//w:bookmarkStart/@w:id")
        self._first_bookmark = max(map(int, taken), default=0) + 1
        self._headings: list[tuple[int, Span]] = []
        self._contents: Any = None

    def new_page(self) -> None:
        """Start a page with the next paragraph."""
        self._starts_page = True

    def paragraph(self, text: Text, style: str = "Body Text", *, keeps_next: bool = False) -> Any:
        """Add a paragraph, and give its element."""
        flags = {"keepNext": keeps_next, "pageBreakBefore": self._starts_page}
        self._starts_page = False
        return self._add(self._markup.paragraph(text, style, [f for f in flags if flags[f]]))

    def prose(self, text: str, style: str = "Body Text") -> None:
        """Add text in which blank lines separate the paragraphs."""
        for part in paragraphs_of(text):
            self.paragraph(part, style)

    def note(self, text: Text, *, keeps_next: bool = False) -> None:
        """Add small print, if there is any."""
        if text:
            self.paragraph(text, "Report Note", keeps_next=keeps_next)

    def heading(self, text: Text, level: int) -> None:
        """Add a heading, to which the table of contents leads."""
        paragraph = self.paragraph(text, f"heading {level}")
        number = str(self._first_bookmark + len(self._headings))
        mark = {qn("w:id"): number, qn("w:name"): f"_skvalid{number}"}
        paragraph.insert(1, OxmlElement("w:bookmarkStart", mark))
        paragraph.append(OxmlElement("w:bookmarkEnd", {qn("w:id"): number}))
        self._headings.append((level, Span(letters_of(text), link=f"_skvalid{number}")))

    def contents(self) -> None:
        """Keep the place under the last heading for a table of contents, which ``finish`` fills."""
        self._headings[-1:] = [(0, self._headings[-1][1])]
        self._contents = self.paragraph("")

    def _fill_contents(self) -> None:
        """Write Word's own field with its entries. Only Word knows their pages, once it updates."""
        start, middle, end = (
            _parsed(f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>')
            for kind in ("begin", "separate", "end")
        )
        code = _parsed('<w:r><w:instrText>TOC \\o "1-2" \\h</w:instrText></w:r>')
        lines = [
            _parsed(self._markup.paragraph(link, f"toc {n}")) for n, link in self._headings if n
        ]
        lines[0][1:1] = [start, code, middle]
        self._contents.append(end)
        for line in lines:
            self._contents.addprevious(line)

    def grid(self, grid: Grid) -> None:
        """Add a table that needs no caption, because it stands under its own heading."""
        self._add(grid.xml(self._markup))

    def table(self, columns: Sequence[Column], caption: str, n_keys: int = 1) -> None:
        """Add a table under its caption. A wide one comes in parts."""
        self.paragraph(self._caption("Table", caption), "caption", keeps_next=True)
        for place, grid in enumerate(split(columns, self.width, n_keys)):
            if place:
                self.note("The table continues with further columns.", keeps_next=True)
            self.grid(grid)

    def figure(
        self, png: bytes, caption: str, description: str, *, keeps_next: bool = False
    ) -> None:
        """Add a picture above its caption, with a description for screen readers."""
        picture = self._document.part.new_pic_inline(io.BytesIO(png))
        width, height = picture.extent.cx, picture.extent.cy
        scale = min(1, self.width / width.pt, TALLEST_FIGURE * self.height / height.pt)
        for size in (picture.extent, picture.graphic.graphicData.pic.spPr):
            size.cx, size.cy = Length(round(width * scale)), Length(round(height * scale))
        self._last_drawing += 1
        picture.docPr.set("id", str(self._last_drawing))
        picture.docPr.set("descr", printable(description))
        self.paragraph("", "Report Figure").add_r().add_drawing(picture)
        self.paragraph(self._caption("Figure", caption), "caption", keeps_next=keeps_next)

    def finish(self) -> None:
        """Remove the mark of our place, and number the pages unless the template does."""
        self._end.getparent().remove(self._end)
        if self._contents is not None:
            self._fill_contents()
        header, footer = self._section.header, self._section.footer
        # To look at a header that no section defines would make an empty one.
        has_header = any(not page.header.is_linked_to_previous for page in self._document.sections)
        margins = [footer, header] if has_header else [footer]
        if any(one.part.element.xpath(".//" + _FIELDS.format("PAGE")) for one in margins):
            return
        element = footer.part.element
        if not _has_content(element):
            element[:] = []
        text: Text = ["Page ", Span("1", field="PAGE")]
        element.append(_parsed(self._markup.paragraph(text, "footer")))

    def _add(self, xml: str) -> Any:
        element = _parsed(xml)
        self._end.addprevious(element)
        return element

    def _caption(self, kind: str, text: str) -> Text:
        self._numbers[kind] += 1
        number = Span(str(self._numbers[kind]), field=f"SEQ {kind} \\* ARABIC")
        return [f"{kind} ", number, f". {text}"]


def _parsed(xml: str) -> Any:
    return parse_xml(f"<w:body {nsdecls('w')}>{xml}</w:body>")[0]


def _has_content(element: Any) -> bool:
    kinds = ("w:t", "w:drawing", "w:pict", "w:tbl", "w:sdt", "w:fldChar", "w:pPr/w:sectPr")
    return bool(element.xpath(" | ".join(f".//{kind}" for kind in kinds)))


def _place_in(document: Document) -> tuple[Any, bool]:
    """Insert the empty paragraph before which we write, and tell whether to start a page."""
    body, end = document.element.body, OxmlElement("w:p")
    body.get_or_add_sectPr()
    marks = [one for one in body.iter(qn("w:p")) if PLACEHOLDER in one.text]
    if not marks:
        while body.p_lst and body[-2] is body.p_lst[-1] and not _has_content(body[-2]):
            body.remove(body[-2])
        follows_content = len(body) > 1 and not body[-2].xpath("*/*[local-name()='sectPr']")
        body.sectPr.addprevious(end)
        return end, follows_content
    mark = marks[0]
    if len(marks) > 1 or mark.text.strip() != PLACEHOLDER or mark.getparent() is not body:
        raise InputError(
            f"The template must have {PLACEHOLDER} only once, as a paragraph of its own, "
            "and not inside a table or a box."
        )
    mark.addprevious(end)
    if mark.xpath("w:pPr/w:sectPr"):
        mark.clear_content()
    else:
        body.remove(mark)
    return end, False


def _room(page: Section) -> tuple[float, float]:
    """Measure the page between its margins. Where a file gives no size, Word takes these."""

    def between(whole: int, *margins: int | None) -> float:
        return (whole - sum(Mm(25.4) if one is None else abs(one) for one in margins)) / Pt(1)

    return (
        between(page.page_width or Mm(216), page.left_margin, page.right_margin),
        between(page.page_height or Mm(279), page.top_margin, page.bottom_margin),
    )
