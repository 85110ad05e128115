"""A report, or one figure, as a self-contained HTML page."""

import zlib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from skvalid.render import scorecard
from skvalid.render.bins import bins_worst_first
from skvalid.render.figures.doubts import chart_with_doubts
from skvalid.render.figures.drawing import fit_as_buttons
from skvalid.render.html.templating import fill
from skvalid.render.html.views import frames_of
from skvalid.render.one_light import for_pages
from skvalid.render.outline import Outline, title_of
from skvalid.render.theme import CONFIG, TEMPLATE
from skvalid.results import Report, Result

MOST_ROWS = 400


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
        scorecard=scorecard.scorecard_columns(report),
        scorecard_reading=scorecard.READING,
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
    packed = zlib.compress((files("plotly") / "package_data" / "plotly.min.js").read_bytes())
    words = np.frombuffer(packed + bytes(-len(packed) % 4), ">u4")
    digits = words[:, np.newaxis] // 85 ** np.arange(4, -1, -1, dtype=np.uint32) % 85
    # Without "<", nothing in it can end its element.
    letters = (digits + ord("#")).astype(np.uint8).tobytes().replace(b"<", b"~").decode()
    return f"{len(packed)} {letters}"
