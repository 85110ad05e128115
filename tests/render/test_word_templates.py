"""Templates as other programs write them give a valid document."""

import io
import re
import zipfile

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn

from skvalid import Report, checks
from skvalid.render import static
from tests.books import PD, loans


def parts_under(template, folder):
    template.save(folder / "bank.docx")
    report = Report([checks.Gini(**PD).evaluate(loans(300))])
    report.to_docx(folder / "out.docx", template=folder / "bank.docx")
    with zipfile.ZipFile(folder / "out.docx") as archive:
        names = filter(
            re.compile(r"word/(document|header\d|footer\d)\.xml").match, archive.namelist()
        )
        return "".join(archive.read(name).decode() for name in names)


def test_a_logo_does_not_share_its_id_with_a_figure(tmp_path):
    template = docx.Document()
    template.sections[0].header.paragraphs[0].add_run().add_picture(
        io.BytesIO(static.notice_png("logo"))
    )
    ids = re.findall(r'docPr id="(\d+)"', parts_under(template, tmp_path))
    assert len(set(ids)) == len(ids) > 1


def test_fractional_margins_are_rounded(tmp_path):
    template = docx.Document()
    template.sections[0]._sectPr.pgMar.set(qn("w:left"), "1133.8582677165355")
    assert 'w:left="1134"' in parts_under(template, tmp_path)


def test_an_inherited_header_with_a_page_number_gets_no_second_one(tmp_path):
    template = docx.Document()
    template.add_section()
    template.add_paragraph("{{report}}")
    field = f'<w:fldSimple {nsdecls("w")} w:instr=" PAGE "><w:r><w:t>1</w:t></w:r></w:fldSimple>'
    template.sections[0].header.paragraphs[0]._p.append(parse_xml(field))
    assert parts_under(template, tmp_path).count(" PAGE ") == 1
