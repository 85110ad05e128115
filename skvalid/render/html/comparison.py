"""A comparison as a self-contained HTML page."""

import datetime

from skvalid.render.comparison import SideBySide
from skvalid.render.html.page import figure_context
from skvalid.render.html.templating import fill
from skvalid.render.html.views import small_frame
from skvalid.results import Comparison
from skvalid.results.review import Day, read_day

# More columns of values do not fit across the page, so they go on in a further table.
MOST_COLUMNS = 5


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
