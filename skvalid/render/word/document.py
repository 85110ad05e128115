"""A report as a Word document."""

from skvalid.render.outline import Outline
from skvalid.render.word.evidence import write_overview, write_questions, write_topics
from skvalid.render.word.package import blank_document, open_template, saved
from skvalid.render.word.record import write_record, write_segments
from skvalid.render.word.summary import write_summary
from skvalid.render.word.writer import Writer
from skvalid.results import Report
from skvalid.results.files import FilePath
from skvalid.results.rewording import for_readers


def render_document(report: Report, template: FilePath | None = None) -> bytes:
    """Render a summary of at most two pages, and then the evidence."""
    document = blank_document() if template is None else open_template(template)
    writer, outline = Writer(document), Outline(for_readers(report))
    write_summary(writer, outline)
    for heading, text in outline.review_texts.items():
        writer.heading(heading, 1)
        writer.prose(text)
    for write in (write_questions, write_overview, write_topics, write_segments, write_record):
        write(writer, outline)
    writer.finish()
    return saved(document, report.title, report.review.author if report.review else "")
