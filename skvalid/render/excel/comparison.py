"""A comparison as an Excel workbook."""

import io
from collections.abc import Iterable
from typing import Any

from skvalid.render.comparison import SideBySide
from skvalid.render.excel.sheets import Cell, Sheet, opened, sheet_names
from skvalid.render.excel.workbook import ACTION_HEADINGS, action_row
from skvalid.render.shown import unit_of
from skvalid.results import Comparison, Result
from skvalid.results.review import Day

_SHEETS = OVERVIEW, BESIDE, ANSWERS, ACTIONS = "Overview", "Side by side", "Answers", "Actions"


def render_comparison(comparison: Comparison, as_of: Day) -> bytes:
    """Render the overview, the values side by side, and each check's tables one under another."""
    side, content = SideBySide(comparison), io.BytesIO()
    reports = side.reports.items()
    answers = [(name, q, a.light, str(a)) for name, r in reports for q, a in r.answers.items()]
    actions = [(name, *action_row(a)) for name, r in reports if r.review for a in r.review.actions]
    tabulated: dict[str, dict[str, Result]] = {}
    for name, report in reports:
        for check in (check for check in report if not report[check].table.empty):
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
