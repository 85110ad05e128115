"""The one visual style of figures, pages, workbooks and notebooks."""

from typing import Any, NamedTuple, TypeAlias

Json: TypeAlias = dict[str, Any]

INK = "#1c2530"
MUTED = "#5b6675"
GRID = "#e6e9ee"
QUIET = "#8993a1"
BACKDROP = "#d9dfe7"
BAND = "rgba(47,99,163,0.18)"
FONT = 'system-ui, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif'

# No series is green, yellow or red: those colours mean a light.
SERIES = ("#24578f", "#5fb0d9", "#7b52ab", "#c98bc4", "#6b5b4d", "#1c2530", "#a9a2e0", "#b59f87")
DASHES = ("dash", "dot", "dashdot", "longdash")
SEQUENTIAL = [[0, "#f4f8fc"], [0.5, "#7fb0da"], [1, "#173f6e"]]
DENSITY = [[0, "#bcd6ee"], [0.5, "#5f9bd0"], [1, "#122f54"]]
DIVERGING = [[0, "#5e3494"], [0.25, "#bba3d8"], [0.5, "#ffffff"], [0.75, "#8db8de"], [1, "#173f6e"]]


class LightStyle(NamedTuple):
    """How a light looks. Its shape tells it apart where colour cannot."""

    colour: str
    tint: str
    text: str
    glyph: str
    hollow: str
    symbol: str


LIGHTS = {
    "green": LightStyle("#3d9a63", "#dff1e5", "#17603a", "●", "○", "circle"),
    "grey": LightStyle("#939ba6", "#e8eaee", "#48515d", "◆", "◇", "diamond"),
    "yellow": LightStyle("#e8ae1f", "#fdefc3", "#755100", "▲", "△", "triangle-up"),
    "red": LightStyle("#cf4137", "#fadbd8", "#9c1f17", "■", "□", "square"),
}

_AXIS = {
    "automargin": True,
    "gridcolor": GRID,
    "linecolor": QUIET,
    "zerolinecolor": "#c3c9d2",
    "zerolinewidth": 1,
    "ticks": "outside",
    "ticklen": 4,
    "tickcolor": "rgba(0,0,0,0)",
    "title": {"font": {"size": 12, "color": MUTED}, "standoff": 10},
}

TEMPLATE: Json = {
    "layout": {
        "font": {"family": FONT, "size": 12, "color": INK},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 56, "r": 24, "t": 36, "b": 48},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "bordercolor": QUIET, "font": {"color": INK}},
        "bargap": 0.28,
        # A figure shown on its own gets no config, so its layout removes the upload button.
        "modebar": {"remove": ["sendChartToCloud", "select2d", "lasso2d"]},
    }
}

CONFIG: Json = {
    "displaylogo": False,
    "showSendToCloud": False,
    "modeBarButtons": [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
}
