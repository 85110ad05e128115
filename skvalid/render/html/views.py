"""A chart cut into the views of a page, each small enough to print on one sheet."""

import html
import math
import textwrap
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from skvalid.render.figures.drawing import draw_chart, is_narrow
from skvalid.render.figures.layout import count_rows, is_matrix, is_square, light_scale, worst_rows
from skvalid.render.labels import literal, shorten_apart, text_width
from skvalid.render.theme import SIGNALS, Json
from skvalid.results import Chart, Heatmap, Panels, Plot

ROWS_PER_VIEW = 25
MOST_ROWS = 200
MOST_MATRIX_ROWS = 60
SMALL_HEIGHT = 230
WIDEST_LABEL = 22
WIDEST_LINE, MOST_LINES, MOST_WRAPPED = 26, 4, 12
MOST_NUMBERED_COLUMNS = 3
MOST_LONG_LABELS = 16
MOST_MARKED_COLUMNS = 18
_DASHES = {"solid": "━━", "dash": "╍╍", "dot": "···", "dashdot": "╍·╍", "longdash": "━ ━"}
_GLYPHS = {style.glyph for style in SIGNALS.values()}


class View(NamedTuple):
    """A plain plotly figure with the label of its button."""

    label: str
    figure: Json


class Frame(NamedTuple):
    """A place on the page that shows one of its views at a time."""

    title: str
    views: list[View]
    size: Literal["full", "half", "small"] = "full"


def frames_of(chart: Chart | None) -> list[Frame]:
    """Lay out a chart: a frame for each panel, or one frame for panels behind a switch."""
    if chart is None:
        return []
    if not isinstance(chart, Panels):
        return [Frame("", _views(chart, ""), "small" if _is_small(chart) else "full")]
    panels = list(zip(map(str, chart.titles), chart.charts, strict=True))
    if chart.switch and panels:
        return [Frame("", [view for title, panel in panels for view in _views(panel, title)])]
    frames = [Frame(title, _views(panel, "")) for title, panel in panels]
    if not all(map(is_narrow, chart.charts)):
        return frames
    # Of an odd number the first stands alone, so that the others pair up at one height.
    alone = len(frames) % 2
    layouts = [view.figure["layout"] for frame in frames[alone:] for view in frame.views]
    height = max((layout["height"] for layout in layouts), default=0)
    for layout in layouts:
        layout["height"] = height
    return frames[:alone] + [frame._replace(size="half") for frame in frames[alone:]]


def small_frame(chart: Chart | None) -> Frame | None:
    """Lay out the figure of a question, at the same height as the others."""
    if not isinstance(chart, Plot | Heatmap):
        return None
    figure = _drawn(chart)
    figure["layout"]["height"] = SMALL_HEIGHT
    return Frame("", [View("", figure)])


def _is_small(chart: Plot | Heatmap) -> bool:
    """Whether the page's whole width would only stretch the chart."""
    if isinstance(chart, Heatmap):
        return len(chart.columns) <= 3
    is_few = chart.x.scale == "category" and all(len(layer.x) <= 3 for layer in chart.layers)
    return is_square(chart) or (is_few and not chart.horizontal)


def _views(chart: Plot | Heatmap, title: str) -> list[View]:
    total = count_rows(chart)
    chart = worst_rows(chart, MOST_MATRIX_ROWS if is_matrix(chart) else MOST_ROWS)
    count = count_rows(chart)
    if count < total:
        title = ", ".join(filter(None, [title, f"The worst {count} of {total:,}"]))
    n_views = 1 if is_matrix(chart) else round(count / ROWS_PER_VIEW)
    if n_views <= 1:
        return [View(title, _drawn(chart))]
    if isinstance(chart, Heatmap) and chart.lights:
        chart = _alarms_first(chart)
    views = []
    for start, end in pairwise(count * view // n_views for view in range(n_views + 1)):
        label = ", ".join(filter(None, [title, f"{start + 1}–{end}"]))
        label += f" of {count}" if count == total else ""
        views.append(View(label, _drawn(chart, slice(start, end))))
    return views


def _drawn(chart: Plot | Heatmap, rows: slice = slice(None)) -> Json:
    figure = _rounded(draw_chart(chart, rows))
    return {**figure, "narrow": narrow_changes(figure)}


def _alarms_first(chart: Heatmap) -> Heatmap:
    """Bring the rows with the most alarms into the first view, which is the one that prints."""

    def alarms(row: int) -> list[int]:
        return [-chart.lights[row].count(light) for light in ("red", "yellow", "red?", "yellow?")]

    return chart.take(sorted(range(len(chart.rows)), key=alarms))


def _rounded(figure: Json) -> Json:
    """Drop the digits that no screen shows, which would be half of the page's data."""
    for trace in figure["data"]:
        if "text" in trace.get("mode", ""):
            continue
        for part in (trace, trace.get("error_x", {}), trace.get("error_y", {})):
            for name in part.keys() & {"x", "y", "base", "array", "arrayminus"}:
                part[name] = _round(part[name])
        if "z" in trace:
            trace["z"] = [_round(row, 4) for row in trace["z"]]
    return figure


def _round(values: list[Any], digits: int = 5) -> list[Any]:
    numbers = [value for value in values if type(value) is float]
    if not numbers:
        return values
    # Values that lie close together far from zero need more digits to stay apart.
    spread, size = max(numbers) - min(numbers), max(map(abs, numbers))
    if 0 < spread < size:
        digits += int(math.log10(size / spread))
    spec = f".{digits}g"
    return [float(format(value, spec)) if type(value) is float else value for value in values]


def narrow_changes(figure: Json) -> Json:
    """Give the legend as text, shorter labels, and cells without numbers that would overlap."""
    changes: Json = {"key": _key(figure)}
    for name in ("xaxis", "yaxis"):
        labels = figure["layout"][name].get("categoryarray", [])
        short = _short(list(map(html.unescape, labels)), wraps=name == "yaxis")
        if aliases := {full: cut for full, cut in zip(labels, short, strict=True) if full != cut}:
            changes[name] = {"labelalias": aliases}
        if lines := max((label.count("<br>") for label in short), default=0):
            changes["height"] = max(figure["layout"]["height"], 70 + 14 * len(short) * (lines + 1))
    across = figure["layout"]["xaxis"].get("categoryarray", [])
    if len(across) > MOST_LONG_LABELS and max(map(len, across)) > 4:
        # So many long labels, as of bins or periods, would take more room than the marks.
        sparse = {"dtick": math.ceil((len(across) - 1) / 4), "tick0": 0, "tickangle": -20}
        changes["xaxis"] = changes.get("xaxis", {}) | sparse
    grid: Json = next(iter(figure["data"]), {})
    if "texttemplate" in grid and len(grid["x"]) > MOST_NUMBERED_COLUMNS:
        # Only a grid of lights has no colour bar. Its shapes stay.
        is_lit = "colorbar" not in grid
        shapes = [[text[:1] if text[:1] in _GLYPHS else "" for text in row] for row in grid["text"]]
        changes["grid"] = {"text": shapes} if is_lit else {"texttemplate": ""}
        if is_lit and len(grid["x"]) > MOST_MARKED_COLUMNS:
            changes["grid"] = {"texttemplate": "", "xgap": 0, "colorscale": light_scale("colour")}
    return changes


def _short(labels: list[str], *, wraps: bool) -> list[str]:
    """Wrap the labels of a few rows between their words, and shorten any others."""
    short = list(map(literal, shorten_apart(labels, WIDEST_LABEL)))
    for row, label in enumerate(labels if wraps and len(labels) <= MOST_WRAPPED else ()):
        lines = textwrap.wrap(label, WIDEST_LINE, break_long_words=False, break_on_hyphens=False)
        if 1 < len(lines) <= MOST_LINES and max(map(text_width, lines)) <= WIDEST_LINE:
            short[row] = "<br>".join(map(literal, lines))
    return short


def _key(figure: Json) -> list[tuple[str, str, str]]:
    """List the legend's entries, each as a glyph, its colour and a name."""
    layout = figure["layout"]
    parts = [*figure["data"], *layout.get("shapes", ())] if layout["showlegend"] else []
    named = [part for part in parts if part.get("name") and part.get("showlegend", True)]
    named.sort(key=lambda part: part.get("legendrank", 1000))
    return [(*_sample(part), html.unescape(part["name"])) for part in named]


def _sample(part: Json) -> tuple[str, str]:
    if "fillcolor" in part:
        return "▇", part["fillcolor"]
    if "marker" not in part:
        return _DASHES[part["line"].get("dash", "solid")], part["line"]["color"]
    if part.get("legendrank") == 1:
        return SIGNALS[part["name"]].glyph, part["marker"]["color"]
    return "▇" if part["type"] == "bar" else "●", part["marker"]["color"]
