"""The Word file around the text: a blank document or a template, its styles, and saving."""

import datetime
import io
import re
import zipfile
from collections.abc import Mapping
from typing import NamedTuple

import docx
from docx.document import Document
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Mm

from skvalid.exceptions import InputError
from skvalid.render.theme import BACKDROPS, INK, LIGHTS, MUTED, SERIES
from skvalid.results.plain import FilePath

CELL_MARGIN = 4
CELL_SPACING = 1.5
FONT = "Arial"
LONGEST_PROPERTY = 255
# The time of writing would make two files of one report differ.
_TIME = datetime.datetime(2000, 1, 1)
# XML cannot hold these characters.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_TYPES = "[Content_Types].xml"


class Look(NamedTuple):
    """A paragraph style, with sizes in points."""

    size: float
    before: float = 0
    after: float = 0
    colour: str = ""
    is_bold: bool = False
    keeps_next: bool = False
    further: str = ""


def _heading(level: int, size: float, before: float) -> Look:
    return Look(size, before, 4, SERIES[0], True, True, f'<w:outlineLvl w:val="{level - 1}"/>')


_CENTRED = '<w:jc w:val="center"/>'
_RIGHT = '<w:jc w:val="right"/>'
# Word's own names, such as "heading 1", are the same inside a file in every language.
PARAGRAPHS = {
    "Title": Look(20, 0, 6, INK, True),
    "heading 1": _heading(1, 15, 16),
    "heading 2": _heading(2, 11.5, 12),
    "Body Text": Look(10, 3, 3),
    "toc 1": Look(10, 4, 0, is_bold=True),
    "toc 2": Look(9, 0, 0, further='<w:ind w:left="284"/>'),
    "caption": Look(9, 7, 4, MUTED, True),
    "footer": Look(8, colour=MUTED, further=_RIGHT),
    "Report Verdict": Look(13, 14, 4, is_bold=True, keeps_next=True),
    "Report Note": Look(8.5, 3, 2, MUTED),
    "Report Comment": Look(10, 3, 3, further='<w:ind w:left="284"/>'),
    "Report Figure": Look(10, 6, 0, keeps_next=True, further=_CENTRED),
    "Report Table Text": Look(8.5, CELL_SPACING, CELL_SPACING),
    "Report Table Light": Look(8.5, CELL_SPACING, CELL_SPACING, further=_CENTRED),
    "Report Table Number": Look(8.5, CELL_SPACING, CELL_SPACING, further=_RIGHT),
}
_BUILT_IN = ("Title", "heading", "Body", "toc", "caption", "footer", "Strong")


def add_styles(document: Document) -> dict[str, str]:
    """Add the styles that a document lacks, and give the id of each style by its name."""
    root = document.styles.element
    own = {(one.name_val or "").lower(): one.styleId for one in root.style_lst}
    taken = {one.styleId for one in root.style_lst}
    normal = root.xpath("w:style[@w:type='paragraph'][@w:default='1']/@w:styleId")
    ids = {}
    for name, (kind, content) in _definitions().items():
        ids[name] = own.get(name.lower()) or name.title().replace(" ", "")
        if name.lower() in own:
            continue
        while ids[name] in taken:
            ids[name] += "0"
        custom = "" if name.startswith(_BUILT_IN) else ' w:customStyle="1"'
        style = parse_xml(
            f'<w:style {nsdecls("w")} w:type="{kind}" w:styleId="{ids[name]}"{custom}>'
            f'<w:name w:val="{name}"/><w:qFormat/>{content}</w:style>'
        )
        if kind == "paragraph" and normal:
            for tag in ("w:next", "w:basedOn") if "heading" in name else ("w:basedOn",):
                style.insert(1, style.makeelement(qn(tag), {qn("w:val"): normal[0]}))
        root.append(style)
    return ids


def _definitions() -> dict[str, tuple[str, str]]:
    lights = {
        f"Light {name.capitalize()}": f"<w:rPr><w:b/>{_colour(look.text)}{_fill(look.tint)}</w:rPr>"
        for name, look in LIGHTS.items()
    }
    return {
        **{name: ("paragraph", _paragraph(look)) for name, look in PARAGRAPHS.items()},
        **{name: ("character", content) for name, content in lights.items()},
        "Strong": ("character", "<w:rPr><w:b/></w:rPr>"),
        "Report Table": ("table", _table()),
    }


def _colour(colour: str) -> str:
    return f'<w:color w:val="{colour[1:]}"/>' if colour else ""


def _fill(colour: str) -> str:
    return f'<w:shd w:val="clear" w:color="auto" w:fill="{colour[1:]}"/>'


def _paragraph(look: Look) -> str:
    keep = "<w:keepNext/>" if look.keeps_next else ""
    bold = "<w:b/>" if look.is_bold else ""
    return (
        f'<w:pPr>{keep}<w:widowControl/><w:spacing w:before="{look.before * 20:.0f}" '
        f'w:after="{look.after * 20:.0f}" w:line="240" w:lineRule="auto"/>{look.further}</w:pPr>'
        f'<w:rPr>{bold}{_colour(look.colour)}<w:sz w:val="{look.size * 2:.0f}"/></w:rPr>'
    )


def _table() -> str:
    rules = "".join(
        f'<w:{side} w:val="single" w:sz="4" w:space="0" w:color="{BACKDROPS[1][1:]}"/>'
        for side in ("top", "bottom", "insideH")
    )
    margins = "".join(
        f'<w:{side} w:w="{CELL_MARGIN * 20}" w:type="dxa"/>' for side in ("left", "right")
    )
    return (
        f"<w:tblPr><w:tblBorders>{rules}</w:tblBorders><w:tblCellMar>{margins}</w:tblCellMar>"
        '</w:tblPr><w:tblStylePr w:type="firstRow"><w:rPr><w:b/></w:rPr>'
        f"<w:tcPr>{_fill(BACKDROPS[0])}</w:tcPr></w:tblStylePr>"
    )


def blank_document() -> Document:
    """Make an A4 document without the styles and properties of python-docx's sample."""
    document = docx.Document()
    for rels in (document.part.rels, document.part.package.rels):
        for key, relation in list(rels.items()):
            if not relation.reltype.endswith(("/officeDocument", "/styles", "/settings", "/theme")):
                del rels[key]
    document.styles.element[:] = parse_xml(
        f"<w:styles {nsdecls('w')}><w:docDefaults><w:rPrDefault><w:rPr>"
        f'<w:rFonts w:ascii="{FONT}" w:hAnsi="{FONT}" w:cs="{FONT}"/><w:sz w:val="20"/>'
        '<w:lang w:val="en-GB"/></w:rPr></w:rPrDefault></w:docDefaults>'
        '<w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/>'
        "<w:qFormat/></w:style></w:styles>"
    )
    # An older number opens Word in its compatibility mode.
    for mode in document.settings.element.xpath("//*[@w:name='compatibilityMode']"):
        mode.set(qn("w:val"), "15")
    page = document.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(20)
    page.header_distance = page.footer_distance = Mm(10)
    return document


def open_template(path: FilePath) -> Document:
    """Open a .docx or .dotx file."""
    try:
        parts = _unzipped(path)
        # python-docx refuses a .dotx, which differs from a .docx in this word alone.
        parts[_TYPES] = parts[_TYPES].replace(b".template.main+xml", b".document.main+xml")
        document = docx.Document(io.BytesIO(_zipped(parts)))
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(
            f"The template {str(path)!r} is not a .docx or .dotx file. "
            "Save it from Word as one of these, without macros or a password."
        ) from error
    # Some programs write fractions of a twip, which python-docx cannot read.
    for page in document.element.xpath("//w:pgMar | //w:pgSz"):
        for name, size in page.attrib.items():
            if re.fullmatch(r"-?\d+\.\d+", size):
                page.set(name, str(round(float(size))))
    return document


def saved(document: Document, title: str, author: str) -> bytes:
    """Give the bytes of a document's file."""
    about = document.core_properties
    about.title = printable(title)[:LONGEST_PROPERTY]
    about.author = about.last_modified_by = printable(author)[:LONGEST_PROPERTY]
    about.created = about.modified = _TIME
    content = io.BytesIO()
    document.save(content)
    return _zipped(_unzipped(content))


def _unzipped(file: FilePath | io.BytesIO) -> dict[str, bytes]:
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _zipped(parts: Mapping[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, part in parts.items():
            entry = zipfile.ZipInfo(name, _TIME.timetuple()[:6])
            archive.writestr(entry, part, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def printable(text: str) -> str:
    r"""Spell out control characters.

    Examples
    --------
    >>> print(printable("a\x00b"))
    a\x00b
    """
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
