import io
import re
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import docx
import pytest
from docx.enum.section import WD_SECTION
from docx.oxml.ns import qn
from docx.shared import Mm, Pt

from skvalid import InputError, Report, Review
from skvalid.render.word.document import render_document
from skvalid.results import Axis, Layer, Plot
from tests.render.gallery import NAMES, many_features, result

REVIEW = Review(
    opinion="Fit for use.\n\nWith conditions.",
    author="Validation unit",
    date="2026-03-31",
    limitations="Refused applications have no outcome.",
    comments={"bias": "Known since May.", "calibration": "See the memo.", "ece": "Not needed."},
    overrides={"calibration": ("yellow", "It is prudent."), "bias": ("green", "It is small.")},
    actions=[
        {"title": "Monitor", "severity": "low"},
        {
            "title": "Refit",
            "severity": "high",
            "owner": "Modelling",
            "due": "2026-06-30",
            "id": "A-1",
            "finding": "bias",
        },
    ],
    sign_off=[{"role": "Head of validation", "name": "A. Novak"}],
)
LONG_REVIEW = Review(
    opinion="\n\n".join(f"Paragraph {n}. {'The MODEL is sound. ' * 30}End {n}." for n in range(20)),
    overrides={"verdict": ("green", "A reason. " * 600 + "The last reason.")},
    actions=[{"title": f"Action {n}. {'Do it. ' * n}", "severity": "low"} for n in range(40)],
    sign_off=[{"role": f"Signer {n}"} for n in range(4)],
)


def small(chart=None, **header):
    bias = result(
        "bias",
        chart,
        title="Bias",
        topic="calibration",
        value=0.25,
        unit="%",
        interval=(0.2, 0.3),
        light="red",
        conclusive=True,
        registry_ids=("r_1",),
        table={"grade": ["A", "B"], "n": [1200, 30]},
    )
    skipped = {"skipped": {"ece": "It needs a PD."}, "skipped_titles": {"ece": "ECE"}}
    return Report([bias], **skipped, **header)


def read(report, template=None, annex=False):
    return docx.Document(io.BytesIO(render_document(report, template, annex=annex)))


def text_of(element):
    return "".join(one.text or "" for one in element.iter(qn("w:t"))).replace("\xa0", " ")


def lines(document, style=None):
    return [text_of(one._p) for one in document.paragraphs if style in (None, one.style.name)]


def table_under(document, heading):
    table = next(one for one in document.tables if one.cell(0, 0).text == heading)
    return [[cell.text.replace("\xa0", " ") for cell in row.cells] for row in table.rows[1:]]


def fields(element):
    return [
        (one.get(qn("w:instr")).strip(), text_of(one)) for one in element.iter(qn("w:fldSimple"))
    ]


def saved(document, folder):
    document.save(folder / "template.docx")
    return folder / "template.docx"


def test_the_summary_has_the_verdict_and_the_review():
    document = read(small().reviewed(REVIEW))
    first = ["Answers", "The validator's opinion", "Findings and actions", "The checks that count"]
    assert lines(document, "Heading 1")[:4] == first
    assert lines(document, "Heading 2")[:2] == ["Finding 1: calibration  ■ red", "Other actions"]
    assert lines(document, "Report Verdict") == ["Verdict: ■ red"]
    question = "Are the predictions at the right level?"
    assert table_under(document, "Question") == [
        [question, "■ red\nValidator: ▲ yellow", "About bias."]
    ]
    assert table_under(document, "Id") == [
        ["A-1", "Refit", "high", "Modelling", "2026-06-30", "open"]
    ]
    assert table_under(document, "Action") == [["Monitor", "low", "open"]]
    assert table_under(document, "Role") == [["Head of validation", "A. Novak", "", ""]]
    assert "Red usually calls for action" in lines(document, "Body Text")[0]
    assert {"Validation unit, 2026-03-31", "Fit for use.", "With conditions."} < {*lines(document)}
    assert "Contents" not in lines(document)


def test_the_evidence_has_each_check_and_each_comment():
    document = read(small().reviewed(REVIEW), annex=True)
    assert table_under(document, "Check") == [
        ["Bias", "25%", "20% to 30%", "custom", "■ red", "● green"]
    ]
    assert table_under(document, "Grade") == [["A", "1,200"], ["B", "30"]]
    assert lines(document, "Report Comment") == [
        "Why the validator says yellow. It is prudent.",
        "Validator's comment. See the memo.",
        "Why the validator says green on Bias. It is small.",
        "Validator's comment on Bias. Known since May.",
        "Validator's comment on ECE. Not needed.",
    ]
    assert {REVIEW.limitations, "ECE was skipped. It needs a PD."} < {*lines(document)}
    assert "Registry: r_1" in text_of(document.element)


def test_captions_links_header_rows_and_page_numbers_are_words_own():
    document = read(
        small(Plot(Axis("x"), Axis("y"), [Layer("line", "a", [1, 2], [3, 4])])), annex=True
    )
    table, figure = r"SEQ Table \* ARABIC", r"SEQ Figure \* ARABIC"
    assert fields(document.element) == [(table, "1"), (figure, "1"), (table, "2")]
    assert lines(document, "Caption")[-2:] == ["Figure 1. Bias", "Table 2. Bias"]
    assert fields(document.sections[0].footer.part.element) == [("PAGE", "1")]
    assert document.element.xpath("//wp:docPr/@descr") == ["About bias."]
    links = document.element.xpath("//w:hyperlink")
    assert text_of(links[-1]) == "1.1 Bias"
    for link in links:
        (target,) = document.element.xpath(f"//w:p[w:bookmarkStart/@w:name='{link.anchor}']")
        assert text_of(target) == text_of(link)
    assert document.element.xpath("//w:instrText/text()") == [r'TOC \o "1-2" \h']
    for one in document.tables:
        assert one.style.name == "Report Table"
        assert len(one._tbl.xpath("w:tr[1]/w:trPr/w:tblHeader")) == 1


def test_text_stays_text():
    typed = [*map(str, NAMES), "</w:t>&", "{{report}}", "{ PAGE }", "a\tb\nc", " lead"]
    names = result("names", table={"note": [*typed, "a\x00b\x0b\uffff"]})
    review = Review("<w:br/>\x1b\ud800", author="A\x07" * 200)
    document = read(Report([names], title="PD\x00 & <b>", review=review), annex=True)
    assert [text for (text,) in table_under(document, "Note")] == [
        *typed,
        r"a\x00b\x0b\uffff",
    ]
    assert document.core_properties.title == lines(document)[0] == r"PD\x00 & <b>"
    assert r"<w:br/>\x1b\ud800" in lines(document)


def test_the_same_report_gives_the_same_bytes(tmp_path):
    report = small().reviewed(REVIEW)
    report.to_docx(tmp_path / "report.docx")
    assert (tmp_path / "report.docx").read_bytes() == render_document(
        Report.from_json(report.to_json())
    )
    with zipfile.ZipFile(tmp_path / "report.docx") as archive:
        assert {entry.date_time[0] for entry in archive.infolist()} == {2000}
    assert docx.Document(tmp_path / "report.docx").core_properties.modified.year == 2000


def test_a_long_review_is_never_shortened():
    text = text_of(read(small().reviewed(LONG_REVIEW)).element)
    said = [*LONG_REVIEW.opinion.split("\n\n"), *(one.title for one in LONG_REVIEW.actions)]
    assert all(one in text for one in (*said, LONG_REVIEW.overrides["verdict"].reason))


def test_a_long_table_keeps_its_worst_rows_and_a_wide_one_its_keys():
    table = {"feature": [f"f{n}" for n in range(2000)], "light": ["green"] * 1999 + ["red"]}
    wide = {"grade": ["A"], **{f"Column {n}": [1_000_000 + n] for n in range(100)}}
    document = read(
        Report([result("long", table=table, light="red"), result("wide", table=wide)]), annex=True
    )
    assert table_under(document, "Feature")[:2] == [["f1999", "■ red"], ["f0", "● green"]]
    assert "The table shows 40 of 2,000 rows, worst lights first." in text_of(document.element)
    parts = [one.rows[1].cells for one in document.tables if one.cell(0, 0).text == "Grade"]
    assert len(parts) > 1
    assert [cell.text for part in parts for cell in part[1:]] == [
        f"1,000,{n:03}" for n in range(24)
    ]
    assert "The table shows 25 of 101 columns." in text_of(document.element)


def test_a_series_keeps_its_latest_periods():
    series = result("series", table={"period": [f"{1950 + n}" for n in range(70)]})
    assert table_under(read(Report([series]), annex=True), "Period")[-1] == ["2019"]


def test_segments_come_worst_first():
    fine = Report([result("bias", light="green", conclusive=True, value=1)])
    document = read(small(by="region", segments={"north": fine, None: small()}), annex=True)
    assert [row[:2] for row in table_under(document, "region")] == [
        ["(missing)", "■ red"],
        ["north", "● green"],
    ]
    assert "■ red 25%20% to 30%" in text_of(document.element)


def test_a_template_keeps_its_content_and_its_styles(tmp_path):
    template = docx.Document()
    template.styles["Heading 1"].font.size = Pt(33)
    # Word gives its styles other ids in other languages.
    template.styles["Heading 1"].element.styleId = "berschrift1"
    template.sections[0].footer.paragraphs[0].text = "Confidential"
    template.add_paragraph("Cover")
    template.add_paragraph()
    document = read(small(), saved(template, tmp_path))
    assert lines(document)[:2] == ["Cover", "Model validation report"]
    assert document.paragraphs[1].paragraph_format.page_break_before
    summary = next(one for one in document.paragraphs if one.text == "Answers")
    assert summary.style.font.size == Pt(33)
    assert text_of(document.sections[0].footer.part.element) == "ConfidentialPage 1"


def test_the_report_takes_the_place_of_the_mark_and_fits_that_page(tmp_path):
    template = read(small())
    template.add_section(WD_SECTION.NEW_PAGE).page_width = Mm(140)
    mark = template.add_paragraph("{{rep")
    mark.add_run("ort}}")
    template.add_section(WD_SECTION.NEW_PAGE).page_width = Mm(300)
    template.add_paragraph("Annex")
    document = read(small(title="Ours"), saved(template, tmp_path))
    assert (lines(document, "Title")[1], lines(document)[-1]) == ("Ours", "Annex")
    assert "{{" not in text_of(document.element)
    assert [number for _, number in fields(document.element)] == ["1", "2"]
    assert sum(one.width for one in document.tables[-1].columns) == pytest.approx(Mm(100), rel=0.01)
    marks = document.element.xpath("//w:bookmarkStart/@w:name")
    assert len(set(marks)) == len(marks)
    assert len(fields(document.sections[1].footer.part.element)) == 1


def test_a_dotx_without_any_of_our_styles(tmp_path):
    template = docx.Document()
    for style in list(template.styles):
        style.delete()
    with (
        zipfile.ZipFile(saved(template, tmp_path)) as source,
        zipfile.ZipFile(tmp_path / "bank.dotx", "w") as dotx,
    ):
        for name in source.namelist():
            dotx.writestr(name, source.read(name).replace(b"document.main", b"template.main"))
    document = read(small().reviewed(REVIEW), tmp_path / "bank.dotx")
    used = document.element.xpath("(//w:pStyle | //w:rStyle | //w:tblStyle)/@w:val")
    assert {"Heading1", "ReportTable"} < set(used) <= {one.style_id for one in document.styles}
    assert not document.paragraphs[0].paragraph_format.page_break_before


def test_a_bad_template_is_refused(tmp_path):
    (tmp_path / "old.doc").write_text("text")
    with pytest.raises(InputError, match=r"old\.doc' is not a \.docx or \.dotx file"):
        small().to_docx(tmp_path / "report.docx", tmp_path / "old.doc")
    template = docx.Document()
    template.add_table(1, 1).cell(0, 0).text = "{{report}}"
    path = saved(template, tmp_path)
    with pytest.raises(InputError, match="as a paragraph of its own"):
        small().to_docx(tmp_path / "report.docx", path)
    with pytest.raises(InputError, match="would overwrite its template"):
        small().to_docx(path, path)
    assert not (tmp_path / "report.docx").exists()


def test_without_python_docx_the_error_names_the_package(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "docx", None)
    with pytest.raises(ImportError, match="pip install python-docx"):
        small().to_docx(tmp_path / "report.docx")


@pytest.mark.slow
def test_the_size_does_not_grow_with_the_features():
    few, many = (len(render_document(Report([many_features(n)]), annex=True)) for n in (100, 2000))
    assert many < 1.2 * few


def printed_pages(report, folder, annex=False):
    report.to_docx(folder / "report.docx", annex=annex)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", "pdf", "report.docx"]
    subprocess.run(convert, cwd=folder, check=True)
    extract = ["pdftotext", "-layout", "report.pdf", "-"]
    return subprocess.check_output(extract, cwd=folder, text=True).split("\f")[:-1]


needs_libreoffice = pytest.mark.skipif(
    not (shutil.which("soffice") and shutil.which("pdftotext")), reason="needs LibreOffice, Poppler"
)


@pytest.mark.slow
@needs_libreoffice
def test_every_role_fits_in_twelve_pages(tmp_path, monkeypatch):
    example = Path(__file__).parents[2] / "examples" / "annual_validation.py"
    monkeypatch.chdir(tmp_path)
    pages = printed_pages(runpy.run_path(str(example))["side_by_side"], tmp_path)
    assert len(pages) <= 12
    assert all(part in pages[0] for part in ("Verdict:", "Are groups treated", "Fit for use"))
    assert pages[1].lstrip().startswith("Findings and actions")
    assert [page.split()[-2:] for page in pages] == [
        ["Page", str(n + 1)] for n in range(len(pages))
    ]


@pytest.mark.slow
@needs_libreoffice
def test_every_kind_of_chart_and_label_prints(awkward, tmp_path):
    printed = "".join(printed_pages(awkward, tmp_path, annex=True))
    numbers = re.findall(r"Figure (\d+)\.", printed)
    assert len(numbers) >= sum(one.chart is not None for one in awkward.values())
    assert numbers == [str(n + 1) for n in range(len(numbers))]
    assert "<a href=x>y</a>" in printed


def test_a_minus_stays_with_its_number():
    review = Review(opinion="It fell to -5.1% in 2024-03.")
    document = read(small().reviewed(review))
    (paragraph,) = (one for one in document.paragraphs if one.text == review.opinion)
    assert paragraph._p.xml.count("noBreakHyphen") == 1
