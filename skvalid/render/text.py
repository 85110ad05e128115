"""Results, reports and comparisons as plain text, for a terminal."""

import re
import textwrap
from collections.abc import Sequence

from skvalid.render import tables
from skvalid.render.comparison import SideBySide
from skvalid.render.labels import shorten_apart, text_width
from skvalid.render.one_light import one_light
from skvalid.render.outline import Outline, title_of
from skvalid.render.tables import Column
from skvalid.render.wording import action_text, signature_text
from skvalid.results import Comparison, Report, Result
from skvalid.results.formatting import count_of, list_some

WIDTH = 100
WIDEST_CELL = 32
# A terminal would obey an escape sequence in a user's label.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
MOST_ROWS = 10


def grid(columns: Sequence[Column], space: int = 2) -> list[str]:
    """Lay columns out as aligned lines, under their headings."""
    padded = []
    for heading, kind, cells in columns:
        texts = [printable(str(cell or "")) for cell in (heading, *cells)]
        distinct = list(dict.fromkeys(texts))
        short = dict(zip(distinct, shorten_apart(distinct, WIDEST_CELL), strict=True))
        width = max(map(text_width, short.values()))
        gaps = [(short[text], " " * (width - text_width(short[text]))) for text in texts]
        padded.append([gap + text if kind == "number" else text + gap for text, gap in gaps])
    return [(" " * space).join(row).rstrip() for row in zip(*padded, strict=True)]


def fits(columns: Sequence[Column]) -> bool:
    """Tell whether a table fits the width of the text."""
    return max(map(text_width, grid(columns))) <= WIDTH


def bulleted(heading: str, entries: list[str]) -> list[str]:
    """Give a heading and its entries, or nothing if there are none."""
    lines = [line for entry in entries for line in wrapped(entry, "- ", "  ")]
    return ["", *wrapped(heading), *lines] if lines else []


def wrapped(text: str, first: str = "", later: str = "") -> list[str]:
    """Break text into lines, with an indent for the first and one for the later lines."""
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=later,
        break_on_hyphens=False,
    )


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def result_text(result: Result) -> str:
    """Show a result's light, its message and the start of its table."""
    heading = title_of(result)
    if badge := tables.result_badge(result):
        notes = [badge.light] + (["not conclusive"] if badge.is_inconclusive else [])
        heading += ": " + ", ".join(notes + (["advisory"] if result.advisory else []))
    lines = [*wrapped(heading), *wrapped(result.message)]
    lines += wrapped(" ".join(f"{fact}." for fact in tables.result_facts(result)))
    if columns := tables.result_columns(result):
        count = len(columns[0].cells)
        head = [column._replace(cells=column.cells[:MOST_ROWS]) for column in columns]
        shown = next(n for n in range(len(head), 0, -1) if n == 1 or fits(head[:n]))
        lines += ["", *grid(head[:shown])]
        if count > MOST_ROWS or shown < len(head):
            lines.append(f"(.table has all {count_of(count, 'row')} and every column)")
    return "\n".join(lines)


def report_text(report: Report) -> str:
    """Show the verdict, a line for each check, the findings, and what was left out."""
    outline = Outline(report := one_light(report))
    lines = wrapped(f"{report.title}: {str(report.light or 'no light').upper()}")
    lines += wrapped(outline.sentence)
    if outline.calls_for:
        lines += ["", *wrapped(outline.calls_for)]
    answers = [f"{name} ({one.light}): {one}" for name, one in report.answers.items()]
    lines += bulleted("Answers", answers)
    lines += bulleted("Terms", [f"{term}: {meaning}" for term, meaning in outline.glossary.items()])
    if outline.basis:
        lines += ["", *wrapped(" ".join(outline.basis))]
    lines += _review(outline)
    lines += _overview(report)
    lines += bulleted("Findings", [f"{one.name}: {one.message}" for one in outline.alarms])
    lines += bulleted("Could not be judged", [f"{r.name}: {why}" for r, _, why in outline.unjudged])
    segments = [f"{level}: {part.brief}" for level, part in outline.segments]
    lines += bulleted("Skipped", outline.skipped_sentences)
    return "\n".join(lines + bulleted(f"Segments by {report.by}", segments))


def _review(outline: Outline) -> list[str]:
    review = outline.report.review
    if review is None:
        return []
    texts = ({"Opinion": review.opinion} if review.opinion else {}) | outline.review_texts
    entries = [f"{heading}: {text}" for heading, text in texts.items()]
    for remark in outline.report.remarks:
        if remark.override:
            entries.append(
                f"{remark.title} (computed: {remark.computed or 'no light'}; "
                f"validator: {remark.override.light}): {remark.override.reason}"
            )
        if remark.comment:
            entries.append(f"{remark.title} (comment): {remark.comment}")
    entries += map(action_text, review.actions)
    entries += map(signature_text, review.sign_off)
    heading = ", ".join(filter(None, ["The validator's review", outline.byline]))
    # A line break in the validator's text starts a new line, and is not shown as an escape.
    lines = [
        line
        for entry in entries
        for number, paragraph in enumerate(entry.splitlines())
        for line in wrapped(paragraph, "  " if number else "- ", "  ")
    ]
    return ["", *wrapped(heading), *lines]


def _overview(report: Report) -> list[str]:
    def measured(one: Result) -> tuple[str, ...]:
        return one.name, tables.value_text(one), tables.interval_text(one)

    kinds = {"value": "number", "95% interval": "number"}
    counted = tables.columns_of(
        {"check": "text", **kinds, "yellow": "number", "red": "number", "light": "text"},
        [(*measured(one), *tables.limit_texts(one), one.light) for one in report.counted],
    )
    further = tables.columns_of(
        {"further measure": "text", **kinds, "usually": "text"},
        [(*measured(one), tables.usual_text(one)) for one in report.values() if not one.light],
    )
    lines = [line for one in (counted, further) if one for line in ("", *_fitted_grid(one))]
    if report.default_limits:
        own = [name for name in report if report.limits_of(name) == "user"]
        lines += wrapped(
            f"The limits of {list_some(own, 12)} are custom, and the others are defaults."
            if own
            else "All limits are defaults."
        )
    return lines


def _fitted_grid(columns: list[Column]) -> list[str]:
    """Fit the overview to the width, by narrower gaps and then without the limits."""
    fewer = [column for column in columns if column.heading not in ("yellow", "red", "usually")]
    for shown, gap in ((columns, 2), (columns, 1), (fewer, 2)):
        lines = grid(shown, gap)
        if max(map(text_width, lines)) <= WIDTH:
            return lines
    return grid([column for column in fewer if column.heading != "95% interval"])


def comparison_text(comparison: Comparison) -> str:
    """Show the verdicts and answers, the differences from a champion, and each check."""
    parts = SideBySide(comparison, keeps_hints=True)
    lights = {key: [str(one or "") for one in badges] for key, badges in parts.lights.items()}
    lines = [
        *wrapped(comparison.title),
        *wrapped(" ".join(parts.headline)),
        *_table("", list(lights), list(lights.values()), comparison),
    ]
    for name in list(comparison)[-1:] if comparison.series else comparison:
        report = comparison[name]
        answers = [f"{key} ({one.light}): {one}" for key, one in report.answers.items()]
        lines += bulleted(f"{name}: {str(report.light or 'no light').upper()}", answers)
    if parts.basis:
        lines += ["", *wrapped(" ".join(parts.basis))]
    if differences := parts.differences:
        lines += ["", *wrapped(f"Against the champion, {comparison.champion}")]
        # The two values are in the table of checks below.
        lines += grid([*differences[:2], *differences[4:]]) + wrapped(parts.differences_reading)
    rows = parts.rows
    cells = [list(map(_cell, row.results)) for row in rows]
    lines += _table("check", [row.present[-1].name for row in rows], cells, comparison)
    return "\n".join(lines)


def _cell(result: Result | None) -> str:
    if result is None:
        return "–"
    return f"{tables.value_text(result)} {tables.result_badge(result) or ''}".strip()


def _table(
    heading: str, labels: list[str], rows: list[list[str]], comparison: Comparison
) -> list[str]:
    """Give each report a column, and go on in a further table where the width runs out."""
    first = Column(heading, "text", labels)
    blocks: list[list[Column]] = []
    for name, cells in zip(comparison, zip(*rows, strict=True), strict=False):
        column = Column(name, "text", list(cells))
        if blocks and fits([*blocks[-1], column]):
            blocks[-1].append(column)
        else:
            blocks.append([first, column])
    return [line for block in blocks for line in ("", *grid(block))]
