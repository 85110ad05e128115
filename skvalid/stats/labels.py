"""The order and spelling of category labels."""

import re
from collections.abc import Collection, Hashable, Iterable
from decimal import Decimal
from functools import lru_cache

_NUMBER = re.compile(r"[+-]?[0-9]+([.,][0-9]*)?")
_DIGITS = re.compile(r"([0-9]{1,18})")


@lru_cache(maxsize=8_192, typed=True)
def natural_key(label: Hashable) -> tuple[int, float, tuple[str | int, ...], str]:
    """Sort numbers by value, then text with its digits read as numbers, then the missing level."""
    if label is None:
        return 2, 0, (), ""
    if isinstance(label, int | float):
        return 0, label, (), ""
    parts = _DIGITS.split(str(label).casefold())
    read = tuple(int(part) if index % 2 else part for index, part in enumerate(parts))
    return 1, 0, read, str(label)


def apart_from(label: str, taken: Collection[object]) -> str:
    """Mark a label of ours, such as "(missing)", until it is none of the user's."""
    while label in taken:
        label += "*"
    return label


def respellings(labels: Iterable[Hashable]) -> tuple[str, str] | None:
    """Find two labels that differ only in letter case or surrounding space."""
    seen: dict[str, str] = {}
    for label in labels:
        if isinstance(label, str):
            first = seen.setdefault(label.strip().casefold(), label)
            if first != label:
                return first, label
    return None


def spelling_key(label: Hashable) -> Hashable:
    """Reduce a label to what it shares with its other spellings, such as "1" with "1.0"."""
    text = str(label).strip().casefold()
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else text
