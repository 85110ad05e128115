"""Choose the words for a sample's positive class."""

import contextlib
import re
from collections.abc import Hashable, Iterable
from functools import partial

from skvalid.data import Roles, Sample
from skvalid.data import requests as ask
from skvalid.data.roles import Attached
from skvalid.exceptions import InputError
from skvalid.results.vocabulary import CREDIT, NEUTRAL, Vocabulary, has_credit_words

_CREDIT_ROLES = (
    "grade",
    "previous_grade",
    "model_grade",
    "master_scale",
    "exposure",
    "duration",
    "asset_correlation",
    "higher_is_safer",
)
_CREDIT_COLUMN = re.compile(r"(?<![a-z])(?:default(?:s|ed)?|bads?|pds?)(?![a-z])")


def positives_of(roles: Roles) -> str:
    """Give the noun that the user chose, or else the one that the roles point to."""
    if roles.positives is not None:
        return roles.positives
    columns = (c.origin if isinstance(c, Attached) else c for c in (roles.target, roles.prediction))
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", " ".join(c for c in columns if isinstance(c, str)))
    given = (getattr(roles, name) for name in _CREDIT_ROLES)
    is_credit = any(role is not None and role is not False for role in given)
    return CREDIT if is_credit or _CREDIT_COLUMN.search(words.lower()) else NEUTRAL


def vocabulary_of(sample: Sample, columns: Iterable[Hashable] = ()) -> Vocabulary:
    """Give a sample's words, with the names to be kept: its columns, and the levels of some."""
    if (positives := positives_of(sample.roles)) == CREDIT:
        return Vocabulary(CREDIT)
    whole = sample.source.whole

    def levels(column: Hashable) -> list[str]:
        is_text = whole.has(column) and whole.kind(column) == "category"
        labels = whole.summary(ask.Frequent(column)).labels if is_text else ()
        return [label for label in map(str, labels) if has_credit_words(label)]

    names = [name for name in map(str, whole.columns) if has_credit_words(name)]
    for column in set(columns) - {sample.roles.client, sample.roles.date}:
        with contextlib.suppress(InputError):
            names += whole.remember((vocabulary_of, column), partial(levels, column))
    return Vocabulary(positives, frozenset(names))
