"""A result's chart as a PNG picture, drawn with matplotlib."""

from skvalid.render.shown import chart_with_doubts
from skvalid.results import Panels, Result

__all__ = ["notice_png", "png"]


def png(result: Result, *, titled: bool = True) -> bytes | None:
    """Draw a result as a picture that fits a printed page. The same result gives the same bytes.

    The picture is 6.3 inches (16 cm) wide and at most 8.5 inches high, and records its resolution.
    Of more rows or panels than fit, it shows the worst and says so.

    Parameters
    ----------
    result : Result
        What to draw.
    titled : bool
        Write the result's title above the chart. Leave it out where a caption names the figure.

    Returns
    -------
    bytes or None
        ``None`` if the result has no chart.
    """
    chart = chart_with_doubts(result)
    if chart is None or (isinstance(chart, Panels) and not chart.charts):
        return None
    from skvalid.render.static.picture import picture

    return picture(chart, (result.title or result.name) if titled else "")


def notice_png(text: str) -> bytes:
    """Draw one line of text, to stand in for a figure."""
    from skvalid.render.static.picture import picture

    return picture(Panels((), ()), text)
