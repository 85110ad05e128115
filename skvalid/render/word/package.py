"""Open a blank document or a template, and save it with the same bytes each time."""

import datetime
import io
import re
import zipfile
from collections.abc import Mapping

import docx
from docx.document import Document
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Mm

from skvalid.exceptions import InputError
from skvalid.render.word.markup import printable
from skvalid.results.files import FilePath

FONT = "Arial"
LONGEST_PROPERTY = 255
# The time of writing would make two files of one report differ.
_TIME = datetime.datetime(2000, 1, 1)
_TYPES = "[Content_Types].xml"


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
