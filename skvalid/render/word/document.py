"""The Word document: its order, and its closing parts on segments and on what was validated."""

from skvalid.render import tables
from skvalid.render.comparison import SideBySide
from skvalid.render.one_light import for_pages
from skvalid.render.outline import Outline, title_of
from skvalid.render.tables import Column, badge_of, heading_of, plain_text
from skvalid.render.word.evidence import (
    ELSEWHERE,
    MOST_ROWS,
    write_annex,
    write_counted,
    write_sections,
)
from skvalid.render.word.markup import Span, Text, clipped
from skvalid.render.word.package import blank_document, open_template, saved
from skvalid.render.word.summary import write_findings, write_opening
from skvalid.render.word.writer import Writer
from skvalid.results import Comparison, Light, Report, Result, SampleRecord
from skvalid.results.plain import FilePath

MOST_LISTED = 30
MOST_SEGMENTS = 12
LONGEST_SETTING = 800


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


def write_beside(writer: Writer, side: SideBySide) -> None:
    """Add the lights and the values of all the reports of a comparison."""
    writer.heading("Side by side", 1)
    if side.differences:
        writer.table(side.gaps, f"Against the champion, {side.comparison.champion}")
        writer.note(side.differences_reading)
    columns = side.values([row for row in side.rows if row.is_key], with_answers=True)
    writer.table(columns, "The answers and the main measures of each report")
    writer.note("A dash means that a report has no such result. " + " ".join(side.comparison_notes))


def write_segments(writer: Writer, outline: Outline, *, in_full: bool) -> None:
    """Add the verdict of each segment, the worst first, and ``in_full`` also its checks."""
    report = outline.report
    if not report.segments:
        return
    writer.heading(f"Segments by {report.by}", 1)
    writer.paragraph(
        "Each segment is validated on its own rows, and has a verdict of its own. In a preset, a "
        "segment whose main measures are bad beyond chance counts as yellow in the verdict.",
        keeps_next=True,
    )
    ranked = sorted(outline.segments, key=lambda one: -(one[1].report.light or Light.GREY).severity)
    levels, parts = zip(*ranked[: MOST_ROWS if in_full else MOST_SEGMENTS], strict=True)
    columns = [
        Column(str(report.by), "text", list(levels)),
        Column("Verdict", "light", [badge_of(part.report.light) for part in parts]),
        Column("What it rests on", "text", [part.sentence for part in parts]),
    ]
    writer.table(columns, "The verdict of each segment")
    if len(parts) < len(ranked):
        writer.note(f"These are the worst {len(parts)} of {len(ranked):,} segments. {ELSEWHERE}")
    names = [name for name in report if any(part.report.counts_as(name) for part in parts)]
    if names and in_full:
        columns = [
            Column(level, "text", [_standing(part.report.get(name)) for name in names])
            for level, part in zip(levels, parts, strict=True)
        ]
        checks = Column("Check", "text", [title_of(report[name]) for name in names])
        caption = "The checks that count, by segment: light, value and 95% interval"
        writer.table([checks, *columns], caption)


def _standing(result: Result | None) -> Text:
    if result is None:
        return ""
    interval = tables.interval_text(result)
    value = f" {tables.value_text(result)}"
    return [tables.result_badge(result), value, interval and f"\n{interval}"]


def write_record(writer: Writer, outline: Outline, *, in_full: bool) -> None:
    """Add the samples, roles, software and terms, and ``in_full`` also the parameters."""
    report = outline.report
    writer.heading("What was validated", 1)
    if outline.basis:
        writer.paragraph(" ".join(outline.basis), keeps_next=True)
    if samples := {
        name: _facts(sample, report.positives) for name, sample in report.samples.items()
    }:
        facts = list(dict.fromkeys(fact for sample in samples.values() for fact in sample))
        columns = [
            Column(name.capitalize(), "text", [sample.get(fact, "") for fact in facts])
            for name, sample in samples.items()
        ]
        writer.table([Column("Sample", "text", facts), *columns], "Samples")
    # The scorecard and the table by grade show what the mappings say.
    given = {name: role for name, role in outline.roles.items() if role is not False and role != []}
    if roles := {k: v for k, v in given.items() if in_full or not isinstance(v, dict)}:
        columns = [
            Column("Role", "text", list(map(heading_of, roles))),
            Column("Given as", "text", list(map(_setting, roles.values()))),
        ]
        writer.table(columns, "Roles")
    if parameters := {
        name: given for name, given in outline.parameters.items() if given and in_full
    }:
        texts = [
            "; ".join(f"{name}: {_setting(value)}" for name, value in given.items())
            for given in parameters.values()
        ]
        columns = [Column("Check", "text", list(parameters)), Column("Parameters", "text", texts)]
        writer.table(columns, "Parameters that are set, other than the roles")
    if versions := ", ".join(f"{name} {version}" for name, version in report.versions.items()):
        writer.note(f"Software: {versions}.")
    if outline.glossary:
        writer.heading("Terms", 2)
    for term, meaning in outline.glossary.items():
        writer.note([Span(f"{term}: ", "Strong"), meaning])


def _facts(sample: SampleRecord, positives: str) -> dict[str, str]:
    facts = {
        "Rows": f"{sample.n_rows:,}",
        positives.capitalize(): "" if sample.defaults is None else f"{sample.defaults:,}",
        "Dates": f"{sample.first_date} to {sample.last_date}" if sample.first_date else "",
        "Content digest": sample.digest,
        "Columns in the digest": _setting(sample.columns),
    }
    return {fact: text for fact, text in facts.items() if text}


def _setting(value: object) -> str:
    if isinstance(value, list) and len(value) > MOST_LISTED:
        return f"{_setting(value[:MOST_LISTED])} and {len(value) - MOST_LISTED:,} more"
    return clipped(plain_text(value), LONGEST_SETTING)
