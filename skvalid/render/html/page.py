"""The HTML of reports and comparisons, as whole pages and in notebooks."""

import base64
import datetime
import zlib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np

from skvalid.render import labels, outline, tables, wording
from skvalid.render.bin_tables import SCORECARD_READING, bins_worst_first, scorecard_columns
from skvalid.render.comparison import SideBySide
from skvalid.render.figures.drawing import fit_as_buttons
from skvalid.render.html.views import frames_of, small_frame
from skvalid.render.one_light import for_pages
from skvalid.render.outline import Outline, title_of
from skvalid.render.shown import chart_with_doubts
from skvalid.render.static import png
from skvalid.render.theme import CONFIG, FONT, LIGHTS, TEMPLATE
from skvalid.results import Comparison, Report, Result, formatting
from skvalid.results.review import Day, read_day

if TYPE_CHECKING:
    from jinja2 import Environment

LONGEST_LABEL = 22
MOST_ROWS = 400
# More columns of values do not fit across the page, so they go on in a further table.
MOST_COLUMNS = 5


def fill(template: str, **context: Any) -> str:
    """Render a template, escaping every value."""
    parts = _environment().get_template(template).generate(context)
    # A lone surrogate, left by a file read in the wrong encoding, cannot be written as UTF-8.
    # Most of a page is plotly's script, which is ASCII and would be slow to recode with the rest.
    return "".join(
        part if part.isascii() else part.encode(errors="backslashreplace").decode()
        for part in parts
    )


def _cell_class(text: str) -> str:
    """Let long text wrap, and break inside a word only if that word would not fit in a column."""
    if labels.text_width(text) <= LONGEST_LABEL:
        return "label"
    is_unbroken = max(map(labels.text_width, text.split()), default=0) > LONGEST_LABEL
    return "text long unbroken" if is_unbroken else "text long"


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("skvalid.render.html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        # Folding constants slows the first page, and gains nothing in these templates.
        optimized=False,
    )
    environment.policies["json.dumps_kwargs"] = {
        "separators": (",", ":"),
        "allow_nan": False,
        "ensure_ascii": False,
    }
    environment.globals.update(
        title_of=outline.title_of,
        action_columns=outline.action_columns,
        LIGHTS_NOTE=outline.LIGHTS_NOTE,
        THRESHOLD_NOTE=outline.THRESHOLD_NOTE,
        tables=tables,
        wording=wording,
        formatting=formatting,
        LIGHTS=LIGHTS,
        FONT=FONT,
        cell_class=_cell_class,
        text_width=labels.text_width,
        zip=zip,
    )
    return environment


def render_page(report: Report, title: str, fields: Mapping[str, Any]) -> str:
    """Render a report as a page that opens offline. The same report gives the same bytes.

    Parameters
    ----------
    report : Report
        What to show.
    title : str
        The heading.
    fields : mapping
        Entries for the header, such as a model id or an owner.
    """
    outline = Outline(report := for_pages(report))
    bins = {name: bins_worst_first(result, MOST_ROWS) for name, result in report.items()}
    compared = next((name for name in bins if any(one.chart for one in bins[name])), "")
    # Names are the user's text, so anchors are numbered instead.
    anchors = {name: f"check-{number}" for number, name in enumerate(report, 1)}
    return fill(
        "page.html",
        report=report,
        title=title,
        fields=fields,
        outline=outline,
        anchors=anchors,
        check_anchors={title_of(result): anchors[name] for name, result in report.items()},
        feature_anchors={
            one.feature: f"feature-{number}" for number, one in enumerate(bins.get(compared, ()), 1)
        },
        compared=compared,
        bins=bins,
        frames_of=frames_of,
        scorecard=scorecard_columns(report),
        scorecard_reading=SCORECARD_READING,
        most_rows=MOST_ROWS,
        **figure_context(list(report.values()), has_others=bool(compared)),
    )


def render_figure_page(result: Result) -> str:
    """Render a result's figure, with its light and message, as a page that opens offline."""
    return fill("figure.html", result=result, title=title_of(result), **figure_context([result]))


def figure_context(results: list[Result], *, has_others: bool = False) -> dict[str, Any]:
    """Give a template the figures of some results, and the code that draws any figure."""
    frames = {result.name: frames_of(chart_with_doubts(result)) for result in results}
    return {
        "frames": frames,
        "fit_as_buttons": fit_as_buttons,
        "plotly_js": _plotly_js() if has_others or any(frames.values()) else "",
        "figure_style": {"template": TEMPLATE, "config": CONFIG},
    }


@cache
def _plotly_js() -> str:
    """Pack plotly's script for ``page.js``: deflated, in base 85 with the letters "#" to "w"."""
    # The default level takes 40% longer, to save less than 1% of the size.
    packed = zlib.compress((files("plotly") / "package_data" / "plotly.min.js").read_bytes(), 5)
    words = np.frombuffer(packed + bytes(-len(packed) % 4), ">u4")
    digits = np.column_stack(
        [(words // 85**power % 85).astype(np.uint8) for power in range(4, -1, -1)]
    )
    # Without "<", nothing in it can end its element.
    letters = (digits + ord("#")).tobytes().replace(b"<", b"~").decode()
    return f"{len(packed)} {letters}"


def render_comparison(comparison: Comparison, title: str, as_of: Day = None) -> str:
    """Render a comparison as a page that opens offline, with one copy of the plotting code."""
    side = SideBySide(comparison)
    frames = {
        topic: [small_frame(side.line(row)) if comparison.series else None for row in rows]
        for topic, rows in side.topics.items()
    }
    return fill(
        "comparison.html",
        comparison=comparison,
        names=list(comparison),
        title=title,
        side=side,
        lines=frames,
        as_of=read_day(as_of, "date as_of") or datetime.date.today(),
        most_columns=MOST_COLUMNS,
        **figure_context([], has_others=any(map(any, frames.values()))),
    )


NOTEBOOK_ROWS = 12


def result_html(result: Result) -> str:
    """Show a result's light, its message, its figure and the start of its table."""
    return fill("notebook_result.html", result=result, most_rows=NOTEBOOK_ROWS, picture=_picture)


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
