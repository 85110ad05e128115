"""Decide which class is the positive one, without guessing."""

from collections.abc import Hashable, Sequence

from skvalid.data.cells import show_cell
from skvalid.data.columns import as_label
from skvalid.data.limits import MAX_NUMBERED_CLASSES
from skvalid.exceptions import InputError
from skvalid.stats.disclosure import roughly
from skvalid.stats.labels import natural_key, respellings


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
