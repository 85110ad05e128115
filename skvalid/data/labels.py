"""Labels and cells in messages, shown without a client's data, and which class is positive."""

import datetime
import math
import re
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from skvalid.data.limits import MAX_NUMBERED_CLASSES
from skvalid.exceptions import InputError
from skvalid.stats.disclosure import roughly
from skvalid.stats.labels import natural_key, respellings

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


def show_labels(labels: Sequence[Hashable], limit: int = 5) -> str:
    """List the first few labels in natural order."""
    if len(labels) > MAX_NUMBERED_CLASSES:
        # So many are no classes or grades, and may be names or ids.
        return f"{len(labels):,} values {show_cell(str(labels[0]))}"
    ordered = sorted(labels, key=natural_key)
    shown = (roughly(one) if type(one) in (int, float) else repr(one) for one in ordered[:limit])  # type: ignore[arg-type]
    return ", ".join(shown) + (", ..." if len(ordered) > limit else "")


def require_one_spelling(labels: Sequence[Hashable], what: str) -> None:
    """Refuse labels that differ only in case or space: they may be one level or two."""
    if pair := respellings(labels):
        raise InputError(
            f"{pair[0]!r} and {pair[1]!r} in {what} differ only in letter case or spaces. "
            "Spell them alike, for example with .str.strip().str.upper()."
        )


def positive_class(
    labels: Sequence[Hashable], pos_label: Hashable, what: str, n_labels: int | None = None
) -> Hashable:
    """Give the positive label of a binary target. It need not occur among ``labels``."""
    require_one_spelling(labels, what)
    count = len(labels) if n_labels is None else n_labels
    if count > 2:
        shown = f" ({show_labels(labels)})" if count <= 20 else ""
        raise InputError(
            f"A binary target is needed, but {what} has {count:,} distinct values{shown}. "
            "Reduce it to two classes, and set undetermined outcomes to missing."
        )
    if pos_label is None:
        if set(labels) <= {0, 1} or set(labels) <= {-1, 1}:
            return 1
        raise InputError(
            f"The labels of {what} are {show_labels(labels)}. "
            "Say which is the default (bad) class with pos_label=."
        )
    positive = as_label(pos_label)
    # A sample may hold the other class alone, but a near miss of its label is a slip.
    if positive not in labels and (
        count == 2
        or respellings([*labels, positive])
        or any(isinstance(label, str) != isinstance(positive, str) for label in labels)
    ):
        raise InputError(
            f"pos_label={pos_label!r} is not among the labels of {what}: {show_labels(labels)}."
        )
    return positive


def as_label(value: Any) -> Hashable:
    """Reduce a level to bool, int, float or str, or to ``None`` if it is missing."""
    if isinstance(value, str):
        return str(value) if value.strip() else None
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float | Decimal):
        number = float(value)
        if number.is_integer() and abs(number) < 1e18:
            return int(value)
        return None if math.isnan(number) else number
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=None).isoformat().removesuffix("T00:00:00")
    return value if value is None or isinstance(value, int) else str(value)
