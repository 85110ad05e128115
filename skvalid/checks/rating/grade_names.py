"""The order that the names of rating grades suggest."""

import re
from collections.abc import Hashable, Sequence

from skvalid.stats.labels import natural_key

# A letter, then the same again (AAA, BB) or Moody's a's (Baa), a number and a sign.
_LETTER_GRADE = re.compile(r"([a-z])(\1{0,2}|a{1,2})[ _]?(\d*)([+−-]?)")
_NUMBERED_GRADE = re.compile(r"(\D*)\d+[a-z]?")


def order_by_name(labels: Sequence[Hashable]) -> list[Hashable] | None:
    """Sort grades such as A to G, AAA to C, Aaa to C or R1 to R9. Other names have no order."""
    names = {label: str(label).strip().lower() for label in labels}
    letters = {label: m for label, name in names.items() if (m := _LETTER_GRADE.fullmatch(name))}
    if len(letters) == len(names):

        def place(label: Hashable) -> tuple[str, int, int, int]:
            letter, repeats, number, sign = letters[label].groups()
            return letter, -len(repeats), int(number or 0), {"+": 0, "": 1}.get(sign, 2)

        return sorted(labels, key=place)
    stems = {match and match[1] for match in map(_NUMBERED_GRADE.fullmatch, names.values())}
    return sorted(labels, key=natural_key) if len(stems) == 1 and None not in stems else None
