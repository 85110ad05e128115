"""Speak of a cell in a message, which is stored, without giving away what the cell holds."""

import re
from collections.abc import Callable

_LONGEST_FORM = 40
_QUOTED_OR_LONG = re.compile(r"""(?<!\w)(['"]).*?\1(?!\w)|\d[\d.,]{4,}""")
# These name nobody, and the user needs their spelling for `na_values=`.
_GAP_MARKS = {"na", "n/a", "n.a.", "#n/a", "nan", "nat", "null", "none", "missing", "unknown"}


def form_of(text: str) -> str:
    """Write 9 for each digit, A for each capital and a for each other letter."""
    form = "".join(
        "9" if char.isnumeric() else "A" if char.isupper() else "a" if char.isalpha() else char
        for char in text[:_LONGEST_FORM]
    )
    return form if len(text) <= _LONGEST_FORM else f"{form}..."


def show_cell(text: str) -> str:
    """Give a cell's form, or the cell if it cannot be a name or an id, as "-" or "0,12" cannot."""
    short = len(text) <= 4 and not text.isalnum() and not any(map(str.isalpha, text))
    if short or text.strip().lower() in _GAP_MARKS:
        return f"such as {text!r}"
    return f"of the form {form_of(text)!r}"


def without_cells(message: str, is_cell: Callable[[str], bool] = bool) -> str:
    """Replace what another library's error quotes, which may be a cell, by its form."""

    def masked(found: re.Match[str]) -> str:
        return form_of(found[0]) if not found[1] or is_cell(found[0][1:-1]) else found[0]

    return _QUOTED_OR_LONG.sub(masked, message)
