"""The sheet that holds the validator's review."""

from collections.abc import Sequence
from typing import Any

from skvalid.render.excel.sheets import Sheet
from skvalid.results import Remark, Review
from skvalid.results.review import Action

ACTION_HEADINGS = ("action", "severity", "owner", "due", "id", "status", "finding")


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
