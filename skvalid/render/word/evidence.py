"""The checks that count, a section for each question, and the annex with every check."""

from collections.abc import Sequence

from skvalid.render import tables
from skvalid.render.bin_tables import SCORECARD_READING, scorecard_columns
from skvalid.render.one_light import COUNTS_AS
from skvalid.render.outline import LIGHTS_NOTE, THRESHOLD_NOTE, Outline, Section, title_of
from skvalid.render.static import png
from skvalid.render.tables import Column, badge_of
from skvalid.render.word.markup import Span, clipped
from skvalid.render.word.summary import write_remark
from skvalid.render.word.writer import Writer
from skvalid.results import Light, Result
from skvalid.results.formatting import count_of

# These keep the document's size the same for 20 features and for 2,000.
MOST_ROWS = 40
MOST_COLUMNS = 25
# A series is cut much later, because the cut would take its latest periods.
MOST_PERIODS = 120
LONGEST_CELL = 200
MOST_ILLUSTRATED = 60
MOST_BINS = 70
# A number from these topics and checks means little without its sentence.
_IN_WORDS = {"data", "decisions", "explanation", "losses", "fairness", "lifetime", "drift"}
_IN_WORDS |= {"binomial_test", "model_comparison", "migration", "overrides"}
ELSEWHERE = "The workbook and the JSON have them all."


def write_counted(writer: Writer, outline: Outline) -> None:
    """Add a row for each check that counts."""
    if columns := outline.counted_columns:
        writer.heading("The checks that count", 1)
        writer.table(columns, "The checks that count in the verdict, with their limits")
        writer.note(f"{LIGHTS_NOTE} {THRESHOLD_NOTE}")


def write_sections(writer: Writer, outline: Outline) -> None:
    """Add a section for each question, the other measures, the scorecard and the gaps."""
    asked = [section for section in outline.sections if section.question]
    for section in asked:
        _question(writer, outline, section)
    if others := [r for one in outline.sections if not one.question for r in one.further]:
        writer.heading("Other measures", 1)
        _further(writer, outline, others)
    if columns := scorecard_columns(outline.report):
        writer.heading("The scorecard", 1)
        _scorecard(writer, columns, MOST_BINS)
    if outline.unjudged or outline.report.skipped:
        writer.heading("What was not judged", 1)
    for result, _, text in outline.unjudged:
        writer.paragraph([Span(f"{title_of(result)}. ", "Strong"), text])
    for sentence in outline.skipped_sentences:
        writer.paragraph(sentence)
    for remark in outline.report.remarks:
        if remark.kind == "skipped":
            write_remark(writer, remark)


def _question(writer: Writer, outline: Outline, section: Section) -> None:
    question, grades = section.question, outline.grade_table
    if question is None:
        return
    writer.heading([f"{question.text}  ", badge_of(question.light)], 1)
    if notes := " ".join(question.answer.notes):
        writer.paragraph(notes, keeps_next=bool(question.figures))
    write_remark(writer, outline.remark("answer", question.key))
    for result in section.counted:
        # In the table, such a value would seem to contradict its light.
        if result.light == Light.GREEN and COUNTS_AS in result.message:
            writer.note(f"{title_of(result)}: {result.message}", keeps_next=True)
        write_remark(writer, outline.remark("check", result.name))
    for result, caption in question.figures:
        if picture := png(result, titled=False):
            writer.figure(picture, caption, result.message, keeps_next=bool(result.reading))
            writer.note(result.reading)
    names = [one.name for one in (*section.counted, *section.further)]
    if grades and grades.names[0] in names:
        _table(writer, grades.columns, "Results by grade", 1)
    if not (notes or question.figures or section.further):
        writer.paragraph("The table of the checks that count has the numbers for this answer.")
    _further(writer, outline, section.further)


def _further(writer: Writer, outline: Outline, results: Sequence[Result]) -> None:
    for result in (one for one in results if _IN_WORDS & {one.topic, one.key}):
        writer.paragraph([Span(f"{title_of(result)}. ", "Strong"), result.message])
    tabulated = (one for one in results if _IN_WORDS.isdisjoint((one.topic, one.key)))
    if columns := outline.further_columns(tabulated):
        writer.table(columns, "Further measures, which do not count in the verdict")
    for result in results:
        write_remark(writer, outline.remark("check", result.name))


def _scorecard(writer: Writer, columns: Sequence[Column], most: int) -> None:
    """Add whole variables, up to about so many bins."""
    names = [*columns[0].cells, "the end"]
    stop = next(row for row in range(min(most, len(names) - 1), len(names)) if names[row])
    writer.note(SCORECARD_READING, keeps_next=True)
    shown = [one._replace(cells=one.cells[:stop]) for one in columns]
    _table(writer, shown, "The bins of each variable", 3)
    if rest := sum(map(bool, names[stop:-1])):
        writer.note(
            f"The annex and the HTML page also have the other {count_of(rest, 'variable')}."
        )


def write_annex(writer: Writer, outline: Outline) -> None:
    """Add a table of contents, and then what each check has beyond the pages before."""
    report, grades = outline.report, outline.grade_table
    by_light = sorted(report, key=lambda name: -(report[name].light or Light.GREEN).severity)
    illustrated = by_light[:MOST_ILLUSTRATED]
    drawn = [figure.result for question in outline.questions for figure in question.figures]
    writer.new_page()
    writer.heading("Contents", 1)
    writer.contents()
    for number, section in enumerate(outline.sections, 1):
        writer.heading(f"Annex {number}. {section.title}", 1)
        for place, result in enumerate([*section.counted, *section.further], 1):
            writer.heading(f"{number}.{place} {title_of(result)}", 2)
            _lead(writer, result)
            if result.name not in illustrated:
                if result.chart or len(result.table):
                    writer.note("The HTML page and the workbook have this check's details.")
                continue
            if all(result is not one for one in drawn) and (picture := png(result, titled=False)):
                writer.figure(picture, title_of(result), result.message)
            if grades and result.name in grades.names:
                writer.note("The table “Results by grade” has the counts for this check.")
            elif columns := tables.result_columns(result, _most_rows(result)):
                _table(writer, columns, title_of(result), len(result.keys) or 1)
                _note_cut_rows(writer, result)
    columns = scorecard_columns(report)
    if columns and any(columns[0].cells[MOST_BINS:]):
        writer.heading("The whole scorecard", 1)
        _scorecard(writer, columns, len(columns[0].cells))


def _lead(writer: Writer, result: Result) -> None:
    badge, usual = badge_of(result.light), tables.usual_text(result)
    writer.paragraph([badge, badge and "  ", result.message], keeps_next=True)
    facts = [
        "" if badge or not usual else f"Usually {usual}",
        count_of(result.n_rows, "row") if result.n_rows else "",
        f"{count_of(result.n_dropped, 'row')} left out" if result.n_dropped else "",
        *tables.detail_texts(result)[:MOST_ROWS],
        f"Name: {result.name}",
        *tables.result_facts(result),
    ]
    has_figure = result.chart is not None
    writer.note(" · ".join(filter(None, facts)), keeps_next=has_figure)
    if result.reading and (has_figure or len(result.table)):
        writer.note([Span("How to read it. ", "Strong"), result.reading], keeps_next=has_figure)


def _table(writer: Writer, columns: Sequence[Column], caption: str, n_keys: int) -> None:
    shown = [
        one._replace(
            cells=[clipped(c, LONGEST_CELL) if isinstance(c, str) else c for c in one.cells]
        )
        for one in columns[:MOST_COLUMNS]
    ]
    writer.table(shown, caption, n_keys)
    if len(shown) < len(columns):
        writer.note(f"The table shows {len(shown)} of {len(columns):,} columns. {ELSEWHERE}")


def _most_rows(result: Result) -> int:
    return MOST_PERIODS if result.keys == ("period",) else MOST_ROWS


def _note_cut_rows(writer: Writer, result: Result) -> None:
    table, most = result.table, _most_rows(result)
    if len(table) > most:
        order = ", worst lights first" if "light" in table else ""
        writer.note(f"The table shows {most} of {len(table):,} rows{order}. {ELSEWHERE}")
