"""A comparison as plain text."""

from skvalid.render import tables
from skvalid.render.comparison import SideBySide
from skvalid.render.tables import Column
from skvalid.render.text_layout import bulleted, fits, grid, wrapped
from skvalid.results import Comparison, Result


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
