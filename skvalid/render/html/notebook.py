"""Results and reports in a notebook: no scripts, and no colour that a dark theme would hide."""

import base64

from skvalid.render.comparison import SideBySide
from skvalid.render.html.templating import fill
from skvalid.render.one_light import for_pages
from skvalid.render.outline import Outline
from skvalid.render.static import png
from skvalid.results import Comparison, Report, Result

MOST_ROWS = 12


def result_html(result: Result) -> str:
    """Show a result's light, its message, its figure and the start of its table."""
    return fill("notebook_result.html", result=result, most_rows=MOST_ROWS, picture=_picture)


def report_html(report: Report) -> str:
    """Show the verdict, each answer with its figure, the review, and a row for each check."""
    report = for_pages(report, keeps_hints=True)
    return fill("notebook_report.html", report=report, outline=Outline(report), picture=_picture)


def comparison_html(comparison: Comparison) -> str:
    """Show the outcome, a row for each report, and the values side by side."""
    side = SideBySide(comparison, keeps_hints=True)
    return fill("notebook_comparison.html", comparison=comparison, side=side)


def _picture(result: Result) -> str:
    """Give a result's figure as the address of an image, or nothing if it has none."""
    image = png(result, titled=False)
    return f"data:image/png;base64,{base64.b64encode(image).decode()}" if image else ""
