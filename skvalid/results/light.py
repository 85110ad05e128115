"""Traffic lights."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal, TypeAlias

Direction: TypeAlias = Literal["higher", "lower", "zero"]


class Light(StrEnum):
    """A traffic light: ``GREEN``, ``GREY``, ``YELLOW`` or ``RED``.

    A light is equal to its lower-case name as a string. Grey means "could not be judged". It ranks
    between green and yellow, so that an undefined value is never reported as green.

    Examples
    --------
    >>> from skvalid import Light
    >>> Light.RED == "red", Light.RED.is_alarm, Light("grey").is_alarm
    (True, True, False)
    """

    GREEN = "green"
    GREY = "grey"
    YELLOW = "yellow"
    RED = "red"

    @property
    def severity(self) -> int:
        """The place in the order green, grey, yellow, red."""
        return _SEVERITIES[self]

    @property
    def is_alarm(self) -> bool:
        """Whether the light is yellow or red."""
        return self in (Light.YELLOW, Light.RED)


_SEVERITIES = {light: place for place, light in enumerate(Light)}


def worst_light(lights: Iterable[str | None]) -> Light | None:
    """Combine lights to the worst, or to ``None`` if there is none.

    Examples
    --------
    >>> print(worst_light(["green", None, "grey"]))
    grey
    """
    lit = map(Light, {light for light in lights if isinstance(light, str)})
    return max(lit, key=lambda light: light.severity, default=None)
