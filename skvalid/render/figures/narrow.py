"""What changes in a figure that has only the width of a phone, or half that of the page."""

import html
import math
import textwrap

from skvalid.render.figures.heatmaps import light_scale
from skvalid.render.labels import literal, shorten_apart, text_width
from skvalid.render.theme import SIGNALS, Json

WIDEST_LABEL = 22
WIDEST_LINE, MOST_LINES, MOST_WRAPPED = 26, 4, 12
MOST_NUMBERED_COLUMNS = 3
MOST_LONG_LABELS = 16
MOST_MARKED_COLUMNS = 18
_DASHES = {"solid": "━━", "dash": "╍╍", "dot": "···", "dashdot": "╍·╍", "longdash": "━ ━"}
_GLYPHS = {style.glyph for style in SIGNALS.values()}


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
        # Only a grid of lights describes its cells. Their shapes stay.
        is_lit = "customdata" in grid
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
