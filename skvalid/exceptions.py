"""The errors and warnings that skvalid raises."""

from collections.abc import Hashable, Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the column or parameter, the cause and the remedy."""


class NotApplicable(InputError):
    """A check cannot run on what it was given, such as a grade test without grades.

    A preset lists such a check in ``Report.skipped``.
    """


class NeedsRows(NotApplicable):
    """A check reads single rows, which a table larger than memory does not hand out."""


class Undefined(Exception):
    """The data is valid but the measure has no value on it, as with one class or no rows.

    Raise it in a check's ``learn`` or ``measure`` to give a grey light. The message is a clause
    that completes "could not be judged: ...".
    """


class ValidationError(Exception):
    """A gate was not passed: ``Report.raise_on``, or a guard with ``on_red="raise"``."""


class TrackingError(RuntimeError):
    """MLflow could not be written to or read from."""


class DriftWarning(UserWarning):
    """A guard in a pipeline found conclusive drift."""


def did_you_mean(name: Hashable, known: Iterable[Hashable]) -> str:
    """Suggest the nearest known name, as a sentence to append, or return an empty string."""
    folded = {str(option).strip().casefold(): option for option in known}
    nearest = get_close_matches(str(name).strip().casefold(), folded, n=1)
    return f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
