"""A report as a Word document."""

from skvalid.render.comparison import SideBySide
from skvalid.render.one_light import for_pages
from skvalid.render.outline import Outline
from skvalid.render.word.evidence import write_annex, write_counted, write_sections
from skvalid.render.word.package import blank_document, open_template, saved
from skvalid.render.word.record import write_beside, write_record, write_segments
from skvalid.render.word.summary import write_findings, write_opening
from skvalid.render.word.writer import Writer
from skvalid.results import Comparison, Report
from skvalid.results.files import FilePath


def render_document(
    report: Report,
    template: FilePath | None = None,
    *,
    annex: bool = False,
    among: tuple[Comparison, str] | None = None,
) -> bytes:
    """Render what a committee reads. ``among`` is a comparison, and the report's name in it."""
    document = blank_document() if template is None else open_template(template)
    side = SideBySide(among[0]) if among else None
    if among and among[0].title != "Comparison":
        report = report.with_header(title=among[0].title)
    writer, outline = Writer(document), Outline(for_pages(report))
    outcome = side.headline if side and side.differences else ()
    write_opening(writer, outline, among[1] if among else "", outcome)
    writer.new_page()
    write_findings(writer, outline)
    write_counted(writer, outline)
    if side:
        write_beside(writer, side)
    write_sections(writer, outline)
    write_segments(writer, outline, in_full=annex)
    write_record(writer, outline, in_full=annex)
    if annex:
        write_annex(writer, outline)
    writer.finish()
    return saved(document, report.title, report.review.author if report.review else "")
