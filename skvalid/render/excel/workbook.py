"""A report or a comparison as an Excel workbook."""

import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import Any

from skvalid.render.comparison import SideBySide
from skvalid.render.excel.sheets import Cell, Sheet, opened, sheet_names
from skvalid.render.one_light import one_light
from skvalid.render.outline import LIGHTS_NOTE, THRESHOLD_NOTE, Outline, title_of
from skvalid.render.shown import is_number, is_p_value, unit_of, weighted_headings
from skvalid.render.tables import BIN_UNITS, count_rows, feature_bins, result_facts
from skvalid.results import Comparison, Remark, Report, Result, Review
from skvalid.results.formatting import P_VALUE
from skvalid.results.plain import plain_columns
from skvalid.results.result import held
from skvalid.results.review import Action, Day
from skvalid.results.rewording import for_readers

ACTION_HEADINGS = ("action", "severity", "owner", "due", "id", "status", "finding")
SUMMARY, SEGMENTS, DETAILS, RECORD = "Summary", "Segments", "Details", "What was validated"
REVIEW = "Review"
_SHEETS = OVERVIEW, BESIDE, ANSWERS, ACTIONS = "Overview", "Side by side", "Answers", "Actions"


def action_row(one: Action) -> tuple[Any, ...]:
    """Give an action's cells."""
    return one.title, one.severity, one.owner, one.due, one.id, one.status, one.finding


def write_review(sheet: Sheet, review: Review, remarks: Sequence[Remark]) -> None:
    """Add the review's texts, and then its overrides, comments, actions and sign-off."""
    sheet.heading("The validator's review")
    for name, value in (("Author", review.author), ("Date", review.date)):
        if value:
            sheet.entry(name, value)
    for part in ("opinion", "scope", "method", "limitations"):
        if text := getattr(review, part):
            sheet.heading(part.capitalize())
            sheet.prose(text)
    _table(
        sheet,
        "Overrides",
        ("subject", "computed", "validator", "reason"),
        [(r.title, r.computed, r.override.light, r.override.reason) for r in remarks if r.override],
        lights=(1, 2),
    )
    if comments := [remark for remark in remarks if remark.comment]:
        sheet.heading("Comments")
        for remark in comments:
            sheet.prose(remark.comment, name=remark.title)
    _table(sheet, "Actions", ACTION_HEADINGS, list(map(action_row, review.actions)))
    signatures = [(one.role, one.name, one.date, "") for one in review.sign_off]
    _table(sheet, "Sign-off", ("role", "name", "date", "signature"), signatures)


def _table(
    sheet: Sheet,
    heading: str,
    names: Sequence[str],
    rows: Sequence[Sequence[Any]],
    lights: Sequence[int] = (),
) -> None:
    if rows:
        sheet.heading(heading)
        columns = list(zip(names, zip(*rows, strict=True), strict=True))
        sheet.table(columns, lights=lights, repeats_headings=False)


def render_workbook(report: Report) -> bytes:
    """Render a summary sheet, a sheet for each check with a table, and what was validated."""
    report = one_light(for_readers(report))
    tabulated = [result for result in report.values() if count_rows(result)]
    reserved = (SUMMARY, SEGMENTS, DETAILS, RECORD, *([REVIEW] if report.review else []))
    names = sheet_names((result.name for result in tabulated), reserved)
    content = io.BytesIO()
    with opened(content) as book:
        _summary(Sheet(book, SUMMARY), report, names)
        if report.review:
            write_review(Sheet(book, REVIEW), report.review, report.remarks)
        if report.segments:
            _segments(Sheet(book, SEGMENTS), report)
        for result in tabulated:
            _check(Sheet(book, names[result.name], result.light), result)
        if details := [row for result in report.values() for row in _details(result)]:
            columns = zip(("check", "detail", "value"), zip(*details, strict=True), strict=True)
            Sheet(book, DETAILS).table(list(columns), is_main=True)
        _record(Sheet(book, RECORD), report)
    return content.getvalue()


def _summary(sheet: Sheet, report: Report, sheets: dict[str, str]) -> None:
    sheet.heading(report.title)
    for name, value in report.fields.items():
        sheet.entry(name, Cell(value, "label"))
    _opening(sheet, Outline(report))
    names = [Cell(name, link=sheets.get(name, "")) for name in report]
    light, *figures = _overview(list(report.values()))
    standing: list[tuple[str, list[Any]]] = [
        ("limits", list(map(report.limits_of, report))),
    ]
    overrides = {
        r.name: r.override.light for r in report.remarks if r.kind == "check" and r.override
    }
    if overrides:
        standing.insert(0, ("validator", list(map(overrides.get, report))))
    ids = ("registry_ids", [", ".join(result.registry_ids) for result in report.values()])
    columns = [("check", names), light, *standing, *figures, ids]
    lit = [place for place, (name, _) in enumerate(columns) if name == "validator"]
    sheet.table(columns, lights=lit, is_main=True)
    if report.skipped:
        sheet.heading("Skipped")
        for name, reason in report.skipped.items():
            sheet.entry(name, reason)
    sheet.heading("Notes")
    sheet.line("Low and high are the ends of the 95% interval. Yellow and red are the thresholds.")
    sheet.line(LIGHTS_NOTE.replace("these checks", "the checks that count"))
    sheet.line(THRESHOLD_NOTE)


def _opening(sheet: Sheet, outline: Outline) -> None:
    verdict = f"{outline.sentence} {outline.calls_for}".strip()
    lines = [("verdict", "verdict", "Verdict", outline.report.light or "none", verdict)]
    lines += [("answer", q.key, q.text, q.light, q.message) for q in outline.questions]
    for kind, name, heading, light, text in lines:
        sheet.answer(heading, light, text)
        if (remark := outline.remark(kind, name)) and remark.override:
            sheet.answer(
                "   The validator's override", remark.override.light, remark.override.reason
            )
    for sentence in outline.basis:
        sheet.line(sentence)
    if outline.report.review:
        sheet.line(f"The validator's opinion, comments and actions are on the sheet {REVIEW}.")


def _details(result: Result) -> list[tuple[str, str, Cell]]:
    headings = weighted_headings(result)
    units = result.detail_units | dict.fromkeys(filter(is_p_value, result.details), P_VALUE)
    return [
        (result.name, headings.get(name, name), Cell(value, units.get(name, "")))
        for name, value in result.details.items()
        if is_number(value)
    ]


def _overview(results: list[Result]) -> list[tuple[str, list[Any]]]:
    def in_unit(pick: Callable[[Result], Any]) -> list[Cell]:
        return [Cell(pick(result), unit_of(result)) for result in results]

    def as_is(name: str) -> tuple[str, list[Any]]:
        return name, [getattr(result, name) for result in results]

    return [
        as_is("light"),
        ("value", in_unit(lambda result: result.value)),
        ("low", in_unit(lambda result: result.interval and result.interval[0])),
        ("high", in_unit(lambda result: result.interval and result.interval[1])),
        ("yellow", in_unit(lambda result: result.thresholds and result.thresholds[0])),
        ("red", in_unit(lambda result: result.thresholds and result.thresholds[1])),
        *map(as_is, ("p_value", "p_side", "advisory", "topic", "n_rows", "n_dropped", "message")),
    ]


def _segments(sheet: Sheet, report: Report) -> None:
    sheet.heading(f"Segments by {report.by}")
    sheet.line("Each segment is validated on its own rows.")
    levels, parts = [level for level, _ in Outline(report).segments], report.segments.values()
    lights = report.segment_lights()
    columns = [
        (level, [part.light, *lights.iloc[:, index]])
        for index, (level, part) in enumerate(zip(levels, parts, strict=True))
    ]
    checks = ("check", ["Verdict", *lights.index])
    sheet.table([checks, *columns], lights=range(1, len(columns) + 1))
    results = [result for part in parts for result in part.values()]
    owners = [level for level, part in zip(levels, parts, strict=True) for _ in part]
    names = [result.name for result in results]
    sheet.table([("segment", owners), ("check", names), *_overview(results)], is_main=True)


def _check(sheet: Sheet, result: Result) -> None:
    sheet.heading(title_of(result))
    sheet.line(result.message)
    sheet.line(result.reading)
    if facts := result_facts(result):
        sheet.line(". ".join(facts) + ".")
    table = plain_columns(held(result, "table"))
    units, headings = result.units, weighted_headings(result)
    if "p_value" in table:
        if result.p_side:
            sheet.line(f"The table's p-values are {result.p_side}.")
        if str(table.get("value")) == str(table["p_value"]):
            units["value"] = P_VALUE
    columns = [(headings.get(name, name), cells) for name, cells in table.items()]
    sheet.table(columns, units, is_main=True)
    if bins := feature_bins(result):
        sheet.heading("Bins")
        rows = [
            {"feature": feature, **dict(zip(table, row, strict=True))}
            for feature, table in bins.items()
            for row in zip(*table.values(), strict=True)
        ]
        names = dict.fromkeys(name for row in rows for name in row)
        stacked = [(headings.get(name, name), [row.get(name) for row in rows]) for name in names]
        sheet.table(stacked, {**BIN_UNITS, **result.units})


def _record(sheet: Sheet, report: Report) -> None:
    sheet.heading(RECORD)
    for name, sample in report.samples.items():
        sheet.heading(f"{name.capitalize()} sample")
        for fact, value in asdict(sample).items():
            sheet.entry(fact, value)
    if report.versions:
        sheet.heading("Software")
        for package, version in report.versions.items():
            sheet.entry(package, version)
    rows = [
        (name, parameter, Cell(value, "label"))
        for name, result in report.items()
        for parameter, value in result.params.items()
        if value is not None
    ]
    if rows:
        sheet.heading("Parameters")
        columns = zip(("check", "parameter", "value"), zip(*rows, strict=True), strict=True)
        sheet.table(list(columns), is_main=True)


def render_comparison(comparison: Comparison, as_of: Day) -> bytes:
    """Render the overview, the values side by side, and each check's tables one under another."""
    side, content = SideBySide(comparison), io.BytesIO()
    reports = side.reports.items()
    answers = [(name, q, a.light, str(a)) for name, r in reports for q, a in r.answers.items()]
    actions = [(name, *action_row(a)) for name, r in reports if r.review for a in r.review.actions]
    tabulated: dict[str, dict[str, Result]] = {}
    for name, report in reports:
        for check in (check for check in report if count_rows(report[check])):
            tabulated.setdefault(check, {})[name] = report[check]
    with opened(content) as book:
        sheet = Sheet(book, OVERVIEW)
        sheet.heading(comparison.title)
        for sentence in (*side.headline, *side.basis):
            sheet.line(sentence)
        overview = comparison.overview(as_of).items()
        sheet.table(
            [(str(k), cells.tolist()) for k, cells in overview], lights=(1, 2), is_main=True
        )
        _beside(Sheet(book, BESIDE), side)
        _rows(Sheet(book, ANSWERS), ("name", "question", "light", "answer"), answers)
        if actions:
            _rows(Sheet(book, ACTIONS), ("name", *ACTION_HEADINGS), actions)
        for check, title in sheet_names(tabulated, _SHEETS).items():
            _stacked(Sheet(book, title), tabulated[check])
    return content.getvalue()


def _rows(
    sheet: Sheet, headings: Iterable[str], rows: list[Any], lights: Iterable[int] = ()
) -> None:
    columns = zip(headings, zip(*rows, strict=True), strict=False)
    sheet.table(list(columns), lights=lights, is_main=True)


def _beside(sheet: Sheet, side: SideBySide) -> None:
    def cells(one: Result | None) -> list[Any]:
        if one is None:
            return [None] * 4
        numbers = one.value, *(one.interval or (None, None))
        return [*(Cell(number, unit_of(one)) for number in numbers), one.light]

    sheet.heading(BESIDE)
    sheet.line("Low and high are the ends of the 95% interval. Only what counts has a light.")
    parts = ("value", "low", "high", "light")
    headings = ["check", "limits", *(f"{name}: {part}" for name in side.reports for part in parts)]
    rows = [
        [row.title, row.limits, *(cell for one in row.results for cell in cells(one))]
        for row in side.rows
    ]
    _rows(sheet, headings, rows, range(5, len(headings), 4))
    if side.differences:
        sheet.heading(f"Against the champion, {side.comparison.champion}")
        sheet.table([(one.heading, one.cells) for one in side.differences])


def _stacked(sheet: Sheet, results: dict[str, Result]) -> None:
    last = list(results.values())[-1]
    sheet.heading(last.title or last.name)
    rows = [(name, row) for name, one in results.items() for row in one.table.to_dict("records")]
    headings = dict.fromkeys(heading for _, row in rows for heading in row)
    columns = [(str(heading), [row.get(heading) for _, row in rows]) for heading in headings]
    sheet.table([("name", [name for name, _ in rows]), *columns], last.units, is_main=True)
