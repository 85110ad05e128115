"""Axes: where a value is drawn, and how it is labelled."""

import math
from collections.abc import Iterable
from typing import Any

from skvalid.render.labels import (
    is_missing,
    label_text,
    literal,
    shorten,
    shorten_apart,
    text_width,
)
from skvalid.render.theme import Json
from skvalid.results import Axis
from skvalid.results.formatting import PERCENT, format_value

WIDEST_LABEL = 26
WIDEST_ROW_LABEL = 38


class Scale:
    """An axis of dates, and the base of the others."""

    hover_format = ""

    def __init__(self, axis: Axis) -> None:
        self.axis = axis

    def place(self, values: Iterable[Any]) -> list[Any]:
        """Give the coordinates of values."""
        return [None if is_missing(value) else value for value in values]

    def place_rule(self, value: Any) -> Any:
        """Give the coordinate of a line across the axis."""
        return self.place([value])[0]

    def text(self, value: Any) -> str:
        """Write a value."""
        return str(value)

    def show(self, value: Any) -> str:
        """Write a value so that plotly reads no markup in it."""
        return literal(self.text(value))

    def is_off_scale(self, value: Any) -> bool:
        """Tell whether a value has to be drawn at the edge."""
        return False

    def layout(self, *, upright: bool) -> Json:
        """Describe the axis to plotly."""
        title = literal(shorten(self.axis.title, 50 if upright else 90))
        return {"title": {"text": title}, "type": self.axis.scale}


class CategoryScale(Scale):
    """Labels, kept as text in the order given."""

    def __init__(self, axis: Axis, values: Iterable[Any], rows: slice) -> None:
        super().__init__(axis)
        self.all_names = list(dict.fromkeys(map(label_text, values)))
        self.names = self.all_names[rows]
        self._rows = rows

    def place(self, values: Iterable[Any]) -> list[Any]:
        """Give the escaped labels."""
        return [self.show(value) for value in values]

    def place_rule(self, value: Any) -> Any:
        """Give the label's position, since a shape would take the label "7" for position 7."""
        return self.names.index(label_text(value))

    def text(self, value: Any) -> str:
        """Give the escaped label."""
        return label_text(value)

    def holds(self, value: Any) -> bool:
        """Whether a label is on the axis."""
        return label_text(value) in self.names

    def has_long_names(self) -> bool:
        """Whether the axis may shorten a label."""
        return any(text_width(name) > WIDEST_LABEL for name in self.names)

    def label_depth(self) -> int:
        """Estimate the pixels that labels take below the plot, if they have to be turned."""
        widest = min(max(map(text_width, self.names), default=0), WIDEST_LABEL)
        return 5 * widest if widest * len(self.names) > 100 else 0

    def layout(self, *, upright: bool) -> Json:
        """Describe the axis to plotly, with the first label on top or on the left."""
        labels = self.place(self.names)
        limit = WIDEST_ROW_LABEL if upright else WIDEST_LABEL
        short = list(map(literal, shorten_apart(self.all_names, limit)[self._rows]))
        ends = [-0.5, max(len(labels), 1) - 0.5]
        layout = {
            **super().layout(upright=upright),
            "categoryorder": "array",
            "categoryarray": labels,
            "range": ends[::-1] if upright else ends,
            "showgrid": False,
            "showline": not upright,
        }
        if aliases := {full: cut for full, cut in zip(labels, short, strict=True) if full != cut}:
            layout["labelalias"] = aliases
        if upright:
            layout["dtick"] = 1
        else:
            layout["autotickangles"] = [0, -40, -90]
        return layout


class NumberScale(Scale):
    """Numbers. One that has no place, such as infinity, is drawn just past the others."""

    def __init__(self, axis: Axis, values: Iterable[Any]) -> None:
        super().__init__(axis)
        self.is_log = axis.scale == "log"
        self.hover_format = ":.3~%" if axis.unit == PERCENT else ":,.5~r"
        known = [value for value in values if not is_missing(value)]
        self._floor = 0 if self.is_log else -math.inf
        finite = [value for value in known if self._floor < value < math.inf]
        low, high = min(finite, default=1), max(finite, default=1)
        if self.is_log:
            low, high = math.log10(low), math.log10(high)
        beyond = 0.15 * (high - low) or abs(high) or 1
        self.low = low - beyond * any(value <= self._floor for value in known)
        self.high = high + beyond * (math.inf in known)

    def is_off_scale(self, value: Any) -> bool:
        """Whether a value is drawn at the edge, for want of a true place."""
        return not is_missing(value) and not self._floor < value < math.inf

    def place(self, values: Iterable[Any]) -> list[Any]:
        """Give finite coordinates, and ``None`` for a gap."""
        floor, ceiling = self._floor, math.inf
        return [
            value if value is not None and floor < value < ceiling else self._edge(value)
            for value in values
        ]

    def text(self, value: Any) -> str:
        """Give the value in the axis's unit."""
        return format_value(value, self.axis.unit)

    def value_at(self, position: float) -> float:
        """Give the value at a position in the range, which on a log axis is an exponent."""
        return float(10 ** min(position, 308) if self.is_log else position)

    def padded_range(self, below: float, above: float) -> list[float]:
        """Give the range of the values, widened by shares of its length."""
        length = self.high - self.low or abs(self.high) or 1
        return [self.low - below * length, self.high + above * length]

    def layout(self, *, upright: bool) -> Json:
        """Describe the axis to plotly."""
        layout = super().layout(upright=upright)
        if self.is_log:
            decades = self.high - self.low
            layout["dtick"] = math.ceil(decades / 8) if decades > 2.5 else "D2"
            if decades < 0.7:
                del layout["dtick"]
            is_plain = self.low > -6 and self.high < 10
        else:
            size = max(abs(self.low), abs(self.high))
            is_plain = size == 0 or 1e-6 < size < 1e10
        plain_format = ",.6~%" if self.axis.unit == PERCENT else ",.10~r"
        return {**layout, "tickformat": plain_format if is_plain else ".3~e"}

    def _edge(self, value: Any) -> float | None:
        if is_missing(value):
            return None
        return self.value_at(self.high if value > 0 else self.low)


def make_scale(axis: Axis, values: Iterable[Any], rows: slice = slice(None)) -> Scale:
    """Fit an axis to everything that is drawn against it, showing some ``rows`` of categories."""
    if axis.scale == "date":
        return Scale(axis)
    if axis.scale == "category":
        return CategoryScale(axis, values, rows)
    return NumberScale(axis, values)
