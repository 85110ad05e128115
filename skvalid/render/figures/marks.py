"""A layer of a chart as plotly traces."""

from dataclasses import dataclass
from typing import Any, cast

from skvalid.render.figures.layout import (
    MOST_LARGE_POINTS,
    caption_anchor,
    captions,
    coloured,
    fills_of,
    is_lit,
)
from skvalid.render.figures.scales import CategoryScale, NumberScale, Scale
from skvalid.render.labels import is_missing, literal, shorten
from skvalid.render.theme import (
    BAND,
    DASHES,
    INK,
    LIGHTS,
    MUTED,
    QUIET,
    SERIES,
    SIGNALS,
    Json,
)
from skvalid.results import Layer
from skvalid.results.charts import RANGES

LINES = ("line", "step", "connected")
_CAPTION = {
    "type": "scatter",
    "mode": "text",
    "textfont": {"size": 11},
    "cliponaxis": False,
    "hoverinfo": "skip",
    "showlegend": False,
}


@dataclass(frozen=True)
class Canvas:
    """The scales that layers are drawn against, and which way round they lie."""

    x: Scale
    y: Scale
    horizontal: bool = False

    @property
    def letters(self) -> tuple[str, str]:
        """Plotly's names for the chart's x and y."""
        return ("y", "x") if self.horizontal else ("x", "y")

    def points(self, x: Any, y: Any) -> Json:
        """Give a trace its coordinates."""
        return dict(zip(self.letters, (self.x.place(x), self.y.place(y)), strict=True))


def draw_layers(
    layers: list[Layer],
    canvas: Canvas,
    palette: tuple[str, ...] = SERIES,
    guide_colour: str = QUIET,
) -> list[Json]:
    """Draw layers, with bands and guides behind the data."""
    guides = [layer for layer in layers if layer.mark == "guide"]
    traces = [trace for layer in layers if layer.mark in RANGES for trace in _band(layer, canvas)]
    for rank, layer in enumerate(guides):
        line = {"color": guide_colour, "width": 1.3, "dash": DASHES[rank % len(DASHES)]}
        traces.append({**_trace(layer, canvas), "mode": "lines", "line": line, "legendrank": 1001})
    keys = []
    for layer, colour in coloured(layers, palette):
        traces.append((_bars if layer.mark == "bars" else _scatter)(layer, canvas, colour))
        if len(layers) > 1 and layer.name and layer.mark in LINES and is_lit(layer):
            keys.append(_line_key(traces[-1]))
    return traces + keys


def _line_key(trace: Json) -> Json:
    """Name a line in the legend without its markers, which would show the first point's light."""
    key = {"type": "scatter", "mode": "lines", "x": [None], "y": [None], "legendrank": 0}
    return {**key, "name": trace["name"], "line": trace["line"]}


def _trace(layer: Layer, canvas: Canvas) -> Json:
    trace = {"type": "scatter", "name": literal(shorten(layer.name, 60))}
    return {**trace, **canvas.points(layer.x, layer.y), **_hover(layer, canvas)}


def _hover(layer: Layer, canvas: Canvas) -> Json:
    """Describe each point in words where plotly's own coordinates would not tell all."""
    x, y = canvas.letters
    heading = f"{literal(canvas.x.axis.title)}: %{{{x}{canvas.x.hover_format}}}"
    hover: Json = {}
    # An axis with shortened labels would shorten them in the hover too.
    if isinstance(canvas.x, CategoryScale) and canvas.x.has_long_names():
        heading, hover = "%{hovertext}", {"hovertext": canvas.x.place(layer.x)}
    value = f"%{{{y}{canvas.y.hover_format}}}"
    if layer.low or layer.lights or any(canvas.y.is_off_scale(point) for point in layer.y):
        hover["customdata"] = [_describe(layer, row, canvas.y) for row in range(len(layer.y))]
        value = "%{customdata}"
    name = literal(layer.name or canvas.y.axis.title)
    return {**hover, "hovertemplate": f"{heading}<br>{name}: {value}<extra></extra>"}


def _describe(layer: Layer, row: int, scale: Scale) -> str:
    words = scale.show(layer.y[row])
    if layer.low and layer.high and not is_missing(layer.low[row]):
        words += f" ({scale.show(layer.low[row])} to {scale.show(layer.high[row])})"
    if layer.lights and layer.lights[row] in SIGNALS:
        words += f", {layer.lights[row]}"
    return words


def _bars(layer: Layer, canvas: Canvas, colour: str) -> Json:
    marker: Json = {"color": fills_of(layer, colour) if is_lit(layer) else colour}
    # Hatching warns that a bar's length is not its value.
    hatching = ["/" if canvas.y.is_off_scale(value) else "" for value in layer.y]
    if any(hatching):
        marker["pattern"] = {"shape": hatching, "fillmode": "overlay", "fgcolor": "white"}
    return {
        **_trace(layer, canvas),
        **_whiskers(layer, canvas, INK),
        "type": "bar",
        "orientation": "h" if canvas.horizontal else "v",
        "marker": marker,
        # The legend would show the first bar's light as the colour of them all.
        "showlegend": not is_lit(layer),
    }


def _scatter(layer: Layer, canvas: Canvas, colour: str) -> Json:
    mode = {"points": "markers", "connected": "lines+markers"}.get(layer.mark, "lines")
    marker: Json = {"color": colour, "size": 7 if len(layer.y) <= MOST_LARGE_POINTS else 4}
    if is_lit(layer):
        symbols = [
            SIGNALS[light].symbol if light in SIGNALS else "circle" for light in layer.lights
        ]
        marker.update(symbol=symbols, size=marker["size"] + 3)
        # A hollow symbol is pale enough in its light's full colour.
        marker["color"] = [_full_colour(light, colour) for light in layer.lights]
        marker["line"] = {"width": 1.8, "color": marker["color"]}
    if mode == "lines" and (is_lit(layer) or len(layer.y) == 1):
        mode = "lines+markers"
    line: Json = {"color": colour, "width": 2}
    if layer.mark == "step":
        line["shape"] = "vh" if canvas.horizontal else "hv"
    trace = {**_trace(layer, canvas), **_whiskers(layer, canvas, MUTED if layer.lights else colour)}
    trace.update(mode=mode, line=line)
    if mode != "lines":
        trace.update(marker=marker, cliponaxis=False, showlegend=not is_lit(layer))
    return trace


def _band(layer: Layer, canvas: Canvas) -> list[Json]:
    middle = {**_trace(layer, canvas), "showlegend": False}
    if not (layer.low and layer.high):
        return [{**middle, "mode": "lines", "line": {"color": QUIET}}]
    shade = {"name": middle["name"], "hoverinfo": "skip", "legendrank": 1001}
    if isinstance(canvas.x, CategoryScale) and layer.mark == "band":
        # Categories have nothing between them, so each gets a box of its own.
        low, high = canvas.y.place(layer.low), canvas.y.place(layer.high)
        shade.update(zip(canvas.letters, (canvas.x.place(layer.x), _gaps(high, low)), strict=True))
        shade.update(type="bar", base=low, width=0.6, offset=-0.3, marker={"color": BAND})
        shade["orientation"] = "h" if canvas.horizontal else "v"
        tick = {"symbol": "line-ns" if canvas.horizontal else "line-ew", "size": 14}
        middle.update(mode="markers", marker={**tick, "line": {"color": SERIES[0], "width": 1.5}})
    else:
        rows = zip(layer.x, layer.low, layer.high, strict=True)
        known = [row for row in rows if not any(map(is_missing, row))]
        outline = [(x, low) for x, low, _ in known] + [(x, high) for x, _, high in known[::-1]]
        shade.update(canvas.points([x for x, _ in outline], [y for _, y in outline]))
        shade.update(type="scatter", mode="none", fill="toself", fillcolor=BAND)
        middle.update(mode="lines", line={"color": QUIET, "width": 1.3})
    return [shade, middle]


def _whiskers(layer: Layer, canvas: Canvas, colour: str) -> Json:
    if not (layer.low and layer.high):
        return {}
    low, middle, high = map(canvas.y.place, (layer.low, layer.y, layer.high))
    reach = {"array": _gaps(high, middle), "arrayminus": _gaps(middle, low)}
    style = {
        "color": colour,
        "thickness": 1.1,
        "width": 3 if len(middle) <= MOST_LARGE_POINTS else 0,
    }
    return {f"error_{canvas.letters[1]}": {"type": "data", "symmetric": False, **reach, **style}}


def _gaps(upper: list[Any], lower: list[Any]) -> list[float | None]:
    pairs = zip(upper, lower, strict=True)
    return [None if top is None or bottom is None else top - bottom for top, bottom in pairs]


def _full_colour(light: Any, otherwise: str) -> str:
    return LIGHTS[light.rstrip("?")].colour if light in SIGNALS else otherwise


def draw_captions(layer: Layer, canvas: Canvas, *, with_values: bool) -> list[Json]:
    """Write beside points what their marks cannot show: the value, infinity, a light's shape."""
    texts = captions(layer, canvas.y, with_values=with_values)
    if not texts:
        return []
    ends = [caption_anchor(layer, row, cast("NumberScale", canvas.y)) for row in texts]
    outward, inward = ("middle right", "middle left")
    if not canvas.horizontal:
        outward, inward = ("top center", "bottom center")
    sides = [inward if layer.mark == "bars" and end < 0 else outward for end in ends]
    place = canvas.points([layer.x[row] for row in texts], ends)
    # Plotly sets text clear of its marker, so one that cannot be seen keeps it off the error bar.
    gap = {"mode": "markers+text", "marker": {"size": 8, "opacity": 0}}
    return [
        {
            **_CAPTION,
            **gap,
            **place,
            "text": list(map(literal, texts.values())),
            "textposition": sides,
        }
    ]


def draw_value_column(layer: Layer, canvas: Canvas, edge: float) -> Json:
    """Write the values of horizontal bars in a column at ``edge``, clear of rules and intervals."""
    texts = [f"  {literal(one)}" for one in captions(layer, canvas.y, with_values=True).values()]
    place = {"x": [edge] * len(texts), "y": canvas.x.place(layer.x)}
    return {**_CAPTION, **place, "text": texts, "textposition": "middle right"}


def draw_light_key(lights: list[str]) -> list[Json]:
    """Name the lights in the legend."""
    return [
        {
            "type": "scatter",
            "mode": "markers",
            "name": light,
            "legendrank": 1,
            "x": [None],
            "y": [None],
            "marker": {
                "color": _full_colour(light, INK),
                "symbol": SIGNALS[light].symbol,
                "size": 9,
            },
        }
        for light in lights
    ]
