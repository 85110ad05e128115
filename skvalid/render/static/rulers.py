"""Axes in matplotlib: where a value is drawn, and how it is labelled."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib import dates, font_manager, textpath, ticker
from matplotlib.axes import Axes
from numpy.typing import NDArray

from skvalid.render.figures.scales import CategoryScale, NumberScale, Scale
from skvalid.render.labels import label_text, shorten_apart
from skvalid.results.formatting import PERCENT

# It comes with matplotlib, so every machine has it.
FONT = "DejaVu Sans"
USUAL_LETTER = 0.56  # its width, as a share of the font's size
_SHORTEST = 6
Places: TypeAlias = NDArray[np.float64]

LETTERS_PER_INCH = 16
WIDEST_TITLE = 56
UPRIGHT_LABELS_PER_INCH = 8.5
WIDEST_LABEL = 20
WIDEST_ROW_LABEL = 32
# This module of matplotlib has no type annotations.
_DATES: Any = dates


@cache
def _known_letters() -> frozenset[str]:
    font = font_manager.get_font(font_manager.findfont(FONT))
    return frozenset(map(chr, font.get_charmap()))


@cache
def _letter_width(letter: str) -> float:
    font = font_manager.FontProperties(family=FONT, size=100)
    width = textpath.text_to_path.get_text_width_height_descent(letter, font, ismath=False)[0]
    return float(width) / 100 / USUAL_LETTER


def width_of(text: str) -> float:
    """Measure drawable text in letters of the usual width. Capitals are wider."""
    return sum(map(_letter_width, text))


def _drawable(text: object) -> str:
    """Put text on one line, with a code for each letter that would be an empty box."""
    line, known = " ".join(str(text).split()), _known_letters()
    return "".join(letter if letter in known else f"‹{ord(letter):X}›" for letter in line)


def lettered(text: object, limit: int) -> str:
    """Give text as it can be drawn, no wider than ``limit`` usual letters.

    Examples
    --------
    >>> lettered("Доход 借", 20)
    'Доход ‹501F›'
    """
    return lettered_apart([str(text)], limit)[0]


def lettered_apart(names: Sequence[str], limit: int) -> list[str]:
    """Give distinct names as they can be drawn, still distinct."""
    drawable = list(map(_drawable, names))
    for letters in range(limit, _SHORTEST, -2):
        short = shorten_apart(drawable, letters)
        if max(map(width_of, short), default=0) <= limit:
            return short
    return shorten_apart(drawable, _SHORTEST)


class Ruler:
    """An axis of dates, and the base of the others."""

    def __init__(self, scale: Scale) -> None:
        self.axis = scale.axis

    def place(self, values: Iterable[Any]) -> Places:
        """Give the coordinates of values, and NaN for a gap."""
        moments = pd.to_datetime(list(values), format="ISO8601", utc=True).tz_localize(None)
        return np.array(_DATES.date2num(moments.to_numpy()), dtype=np.float64)

    def dress(self, axes: Axes, letter: str, inches: float) -> None:
        """Give the axis ``letter``, which is about so many inches long, its title and ticks."""
        side = axes.xaxis if letter == "x" else axes.yaxis
        room = min(round(inches * LETTERS_PER_INCH) + 2, WIDEST_TITLE)
        side.set_label_text(lettered(self.axis.title, room))
        self._tick(axes, letter, inches)

    def _tick(self, axes: Axes, letter: str, inches: float) -> None:
        side = axes.xaxis if letter == "x" else axes.yaxis
        locator = _DATES.AutoDateLocator(minticks=3, maxticks=max(7, round(1.6 * inches)))
        side.set_major_locator(locator)
        side.set_major_formatter(_DATES.ConciseDateFormatter(locator))


class CategoryRuler(Ruler):
    """Labels, kept as text in the order given."""

    def __init__(self, scale: CategoryScale) -> None:
        super().__init__(scale)
        self.names = scale.names
        self._places = {name: place for place, name in enumerate(self.names)}

    def place(self, values: Iterable[Any]) -> Places:
        """Give the positions of labels."""
        return np.array([self._places[label_text(value)] for value in values], dtype=float)

    def label_depth(self, inches: float) -> float:
        """Estimate the inches that labels take below the plot, if they have to be turned."""
        widest = max((width_of(lettered(name, WIDEST_LABEL)) for name in self.names), default=0)
        fits = (widest + 1.5) * len(self.names) <= inches * LETTERS_PER_INCH
        return 0 if fits else 0.7 * widest / LETTERS_PER_INCH

    def _tick(self, axes: Axes, letter: str, inches: float) -> None:
        count = max(len(self.names), 1)
        if letter == "y":
            axes.set_yticks(range(len(self.names)), lettered_apart(self.names, WIDEST_ROW_LABEL))
            axes.set_ylim(count - 0.5, -0.5)
            axes.yaxis.grid(False)
            return
        step = math.ceil(count / (inches * UPRIGHT_LABELS_PER_INCH))
        turn: dict[str, Any] = {}
        if self.label_depth(inches):
            angle = 40 if count <= 4 * inches else 90
            anchor = "top" if angle == 40 else "center"
            turn = {"rotation": angle, "ha": "right", "va": anchor, "rotation_mode": "anchor"}
        labels = lettered_apart(self.names[::step], WIDEST_LABEL)
        axes.set_xticks(range(0, len(self.names), step), labels, **turn)
        axes.set_xlim(-0.5, count - 0.5)
        axes.xaxis.grid(False)


class NumberRuler(Ruler):
    """Numbers. A log axis is drawn as its exponents, so that no range can overflow."""

    def __init__(self, scale: NumberScale) -> None:
        super().__init__(scale)
        self.scale = scale
        self.margins = (0.04, 0.04)

    def place(self, values: Iterable[Any]) -> Places:
        """Give finite coordinates, with infinity just past the others, and NaN for a gap."""
        places = np.array(self.scale.place(values), dtype=float)
        return np.log10(np.maximum(places, math.ulp(0))) if self.scale.is_log else places

    def tick_text(self, value: float) -> str:
        """Give a round number with all its digits."""
        factor, suffix = (100, PERCENT) if self.axis.unit == PERCENT else (1, "")
        return f"{value * factor + 0.0:,.10g}{suffix}"

    def _tick(self, axes: Axes, letter: str, inches: float) -> None:
        low, high = self.scale.padded_range(*self.margins)
        most = max(3, min(8, round(inches * (1.3 if letter == "x" else 3.6))))
        values = [value for value in self._round_values(low, high, most) if math.isfinite(value)]
        places = np.log10(values) if self.scale.is_log else values
        shown = [pair for pair in zip(places, values, strict=True) if low <= pair[0] <= high]
        side = axes.xaxis if letter == "x" else axes.yaxis
        side.set_ticks([at for at, _ in shown], [self.tick_text(value) for _, value in shown])
        axes.set(**{f"{letter}lim": (low, high)})

    def _round_values(self, low: float, high: float, most: int) -> list[float]:
        value_at = self.scale.value_at
        if self.scale.is_log and high - low >= 0.7:
            powers = range(max(math.floor(low), -300), min(math.ceil(high), 300) + 1)
            if high - low <= most / 3:
                return [digit * 10.0**power for power in powers for digit in (1, 2, 5)]
            return [10.0**power for power in powers[:: math.ceil((high - low) / most) or 1]]
        locator = ticker.MaxNLocator(most, steps=[1, 2, 5, 10])
        values = locator.tick_values(value_at(low), value_at(high))
        # Rounding error would otherwise label zero as 1e-17.
        noise = 1e-9 * (values[-1] - values[0])
        values = [0.0 if abs(value) < noise else float(value) for value in values]
        return [value for value in values if value > 0 or not self.scale.is_log]


def make_ruler(scale: Scale) -> Ruler:
    """Choose the ruler that draws a scale."""
    if isinstance(scale, CategoryScale):
        return CategoryRuler(scale)
    return NumberRuler(scale) if isinstance(scale, NumberScale) else Ruler(scale)
