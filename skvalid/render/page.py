"""A report, or one figure, as a self-contained HTML page."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from skvalid.render.doubts import chart_with_doubts
from skvalid.render.figures import fit_as_buttons
from skvalid.render.outline import by_topic, named_segments, title_of
from skvalid.render.templating import fill
from skvalid.render.theme import CONFIG, TEMPLATE
from skvalid.render.views import frames_of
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
    shared, own = _split_parameters(list(report.values()))
    return fill(
        "page.html",
        report=report,
        title=title,
        fields=fields,
        topics=by_topic(report.values()),
        # Names are the user's text, so anchors are numbered instead.
        anchors={name: f"check-{number}" for number, name in enumerate(report, 1)},
        segments=named_segments(report),
        most_rows=MOST_ROWS,
        shared_parameters=shared,
        own_parameters=own,
        **_figure_context(list(report.values())),
    )


def render_figure_page(result: Result) -> str:
    """Render a result's figure, with its light and message, as a page that opens offline."""
    return fill("figure.html", result=result, title=title_of(result), **_figure_context([result]))


def _figure_context(results: list[Result]) -> dict[str, Any]:
    frames = {result.name: frames_of(chart_with_doubts(result)) for result in results}
    return {
        "frames": frames,
        "fit_as_buttons": fit_as_buttons,
        "plotly_js": _plotly_js() if any(frames.values()) else "",
        "figure_style": {"template": TEMPLATE, "config": CONFIG},
    }


@cache
def _plotly_js() -> str:
    from plotly.offline import get_plotlyjs

    return str(get_plotlyjs())


def _split_parameters(results: list[Result]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Separate the roles on which all checks agree, so that 200 features are listed once."""
    given = {result.name: result.params for result in results}
    shared = {}
    for role in ("target", "prediction", "estimator", "grade", "date", "weight", "features"):
        values = [params[role] for params in given.values() if params.get(role) is not None]
        if values and all(value == values[0] for value in values):
            shared[role] = values[0]
    own = {
        name: {
            parameter: value
            for parameter, value in params.items()
            if value is not None
            and parameter not in (*shared, "name")
            and (parameter, value) != ("advisory", False)
        }
        for name, params in given.items()
    }
    return shared, own
