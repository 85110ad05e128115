"""What a committee signs: the verdict, the answers, the opinion, the findings and their actions."""

from collections.abc import Mapping, Sequence

from skvalid.render.outline import Outline, action_columns, title_of
from skvalid.render.tables import Badge, Column, badge_of, plain_text
from skvalid.render.word.markup import SIGNING_HEIGHT, Grid, Span, Text, fitted, paragraphs_of
from skvalid.render.word.writer import Writer
from skvalid.results import Remark, Signature
from skvalid.results.formatting import count_of

# A remark of fewer characters stays on one page with the figure that follows it.
SHORT_REMARK = 600
# Further alarms of one answer wait for its finding, so that the opinion stays on the first page.
MOST_POINTS = 5


def beside(computed: Badge | None, remark: Remark | None, separator: str = "\n") -> Text:
    """Show a computed light, followed by the validator's own if there is one."""
    if not (remark and remark.override):
        return computed
    return [computed or "no light", f"{separator}Validator: ", badge_of(remark.override.light)]


def write_remark(writer: Writer, remark: Remark | None) -> None:
    """Add the reason for an override, and a comment."""
    if remark is None:
        return
    reason = remark.override.reason if remark.override else ""
    subject = f" on {remark.title}" if remark.kind in ("check", "skipped") else ""
    why = f"Why the validator says {remark.override.light if remark.override else ''}{subject}. "
    texts = {why: reason, f"Validator's comment{subject}. ": remark.comment}
    for label, text in texts.items():
        for place, part in enumerate(paragraphs_of(text)):
            lead = None if place else Span(label, "Strong")
            writer.paragraph([lead, part], "Report Comment", keeps_next=len(text) < SHORT_REMARK)


def write_opening(writer: Writer, outline: Outline, name: str, outcome: Sequence[str] = ()) -> None:
    """Add the first page. ``name`` and ``outcome`` place the report among others."""
    report, remark = outline.report, outline.remark("verdict", "verdict")
    writer.paragraph(report.title, "Title")
    for sentence in outcome:
        writer.paragraph([Span(sentence, "Strong")])
    entries = [(field, plain_text(value)) for field, value in report.fields.items()]
    entries += [("The verdict is on", name)] if name else []
    for role, sample in report.samples.items():
        text = count_of(sample.n_rows, "row")
        if sample.first_date and sample.last_date:
            text += f", {sample.first_date[:10]} to {sample.last_date[:10]}"
        entries.append((f"{role.capitalize()} sample", text))
    for field, text in entries:
        writer.note([Span(f"{field}: ", "Strong"), text])
    lights = beside(badge_of(report.light), remark, "    ") or "none"
    writer.paragraph(["Verdict: ", lights], "Report Verdict")
    writer.paragraph(f"{outline.sentence} {outline.calls_for}".strip())
    write_remark(writer, remark)
    rows: list[list[Text]] = [
        [
            Span(one.text, "Strong"),
            beside(badge_of(one.light), outline.remark("answer", one.key)),
            "\n• ".join([one.answer.message, *one.answer.points[:MOST_POINTS]]),
        ]
        for one in outline.questions
    ]
    if rows:
        writer.heading("Answers", 1)
        writer.grid(_grid({"Question": 0.24, "Light": 0.12, "Answer": 0.64}, rows, writer.width))
    if report.review and (report.review.opinion or outline.byline):
        writer.heading("The validator's opinion", 1)
        writer.note(outline.byline, keeps_next=True)
        writer.prose(report.review.opinion)


def write_findings(writer: Writer, outline: Outline) -> None:
    """Add the numbered findings with their actions, and the signatures under them."""
    review = outline.report.review
    day = review.date if review else None
    writer.heading("Findings and actions", 1)
    if not outline.findings:
        writer.paragraph("There are no findings, because no answer is yellow or red.")
    for number, question, alarms, actions in outline.findings:
        writer.heading([f"Finding {number}: {question.key}  ", badge_of(question.light)], 2)
        writer.paragraph(" ".join([question.answer.message, *question.answer.points]))
        if alarms:
            writer.note([Span("Evidence: ", "Strong"), "; ".join(map(title_of, alarms))])
        if actions:
            writer.grid(fitted(action_columns(actions, day), writer.width))
    if outline.other_actions:
        writer.heading("Other actions" if outline.findings else "Actions", 2)
        writer.grid(
            fitted(action_columns(outline.other_actions, day, with_finding=True), writer.width)
        )
    if review is None:
        return
    for heading, text in outline.review_texts.items():
        writer.heading(heading, 2)
        writer.prose(text)
    writer.heading("Sign-off", 2)
    signatures = review.sign_off or [Signature("Validator", review.author)]
    rows = [[one.role, one.name, plain_text(one.date), ""] for one in signatures]
    grid = _grid({"Role": 0.26, "Name": 0.26, "Date": 0.16, "Signature": 0.32}, rows, writer.width)
    writer.grid(grid._replace(row_height=SIGNING_HEIGHT))


def _grid(columns: Mapping[str, float], rows: Sequence[Sequence[Text]], width: float) -> Grid:
    """Lay out rows under headings, each of which has its share of the width."""
    cells = zip(columns, zip(*rows, strict=True), strict=True)
    made = [Column(heading, "text", list(column)) for heading, column in cells]
    return Grid(made, [share * width for share in columns.values()])
