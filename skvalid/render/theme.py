"""The one visual style of figures, pages, workbooks and notebooks."""

from typing import Any, NamedTuple, TypeAlias

Json: TypeAlias = dict[str, Any]

INK = "#1c2530"
MUTED = "#5b6675"
GRID = "#e3e7ec"
QUIET = "#8993a1"
BACKDROPS = ("#e6e9ee", "#c4ccd6")
BAND = "rgba(47,99,163,0.22)"
FONT = 'system-ui, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif'

# No series is green, yellow or red: those colours mean a light.
BAR = "#4f81b9"
SERIES = ("#24578f", "#5fb0d9", "#7b52ab", "#c98bc4", "#6b5b4d", "#1c2530", "#a9a2e0", "#b59f87")
OVERLAYS = ("#8a1f7a", "#1c2530", "#6b5b4d")
DASHES = ("dash", "dot", "dashdot", "longdash")
SEQUENTIAL = [[0, "#f4f8fc"], [0.5, "#7fb0da"], [1, "#173f6e"]]
DENSITY = [[0, "#c3daf0"], [0.5, "#7fb0da"], [1, "#3573b5"]]
DIVERGING = [[0, "#5e3494"], [0.25, "#bba3d8"], [0.5, "#ffffff"], [0.75, "#8db8de"], [1, "#173f6e"]]


class LightStyle(NamedTuple):
    """How a light looks. Its shape tells it apart where colour cannot."""

    colour: str
    tint: str
    text: str
    glyph: str
    symbol: str


LIGHTS = {
    "green": LightStyle("#3d9a63", "#dff1e5", "#17603a", "●", "circle"),
    "grey": LightStyle("#939ba6", "#e8eaee", "#48515d", "◆", "diamond"),
    "yellow": LightStyle("#e8ae1f", "#fdefc3", "#755100", "▲", "triangle-up"),
    "red": LightStyle("#cf4137", "#fadbd8", "#9c1f17", "■", "square"),
}
# A light that is not conclusive has a question mark, a hollow shape and a paler colour.
SIGNALS = {
    **LIGHTS,
    "green?": LightStyle("#9ccdb0", "#f0f8f3", "#17603a", "○", "circle-open"),
    "yellow?": LightStyle("#f3d587", "#fef8e4", "#755100", "△", "triangle-up-open"),
    "red?": LightStyle("#e8a09b", "#fdefed", "#9c1f17", "□", "square-open"),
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
        "legend": {
            **{"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
            # The entries of lights have no trace to hide, so a click would only dim them.
            **{"itemclick": False, "itemdoubleclick": False},
        },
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
