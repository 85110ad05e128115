"""Keep results that are as long as a column for a short while. To keep all would double memory."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

Value = TypeVar("Value")

_KEPT: ContextVar[dict[Hashable, Any]] = ContextVar("long results")


@contextmanager
def keeping_columns() -> Iterator[None]:
    """Keep the columns that this thread sorts or bins until the block ends."""
    token = _KEPT.set({})
    try:
        yield
    finally:
        _KEPT.reset(token)


def kept(key: Hashable, compute: Callable[[], Value]) -> Value:
    """Compute something once within ``keeping_columns``, and each time outside it."""
    held = _KEPT.get({})
    if key not in held:
        held[key] = compute()
    return cast("Value", held[key])


def is_kept(key: Hashable) -> bool:
    """Tell whether ``kept`` has something already."""
    return key in _KEPT.get({})
