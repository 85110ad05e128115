"""What threads share without waiting for each other: cached properties and settings."""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar, cast

__all__ = ["SharedContext", "cached_property", "remembered", "without_autologging"]

Value = TypeVar("Value")
_UNKNOWN = object()

if TYPE_CHECKING:
    from functools import cached_property  # noqa: TID251
else:

    class cached_property(functools.cached_property):  # noqa: TID251
        """What Python has from 3.12 on. In 3.11, all objects of a class share one lock."""

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            value = instance.__dict__[self.attrname] = self.func(instance)
            return value


def remembered(memory: dict[Hashable, Any], key: Hashable, compute: Callable[[], Value]) -> Value:
    """Compute something unless ``memory`` has it. A long key is hashed as seldom as can be."""
    if (value := memory.get(key, _UNKNOWN)) is _UNKNOWN:
        value = memory[key] = compute()
    return cast("Value", value)


class SharedContext:
    """A setting of the whole process. The first of its users makes it, and the last lifts it."""

    def __init__(self, enter: Callable[[], contextlib.AbstractContextManager[Any]]) -> None:
        self._enter = enter
        self._lock = threading.Lock()
        self._users = self._lifters = 0
        self._setting: contextlib.ExitStack | None = None

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        """Hold the setting while a block runs."""
        self._change(users=1)
        try:
            yield
        finally:
            self._change(users=-1)

    @contextlib.contextmanager
    def lifted(self) -> Iterator[None]:
        """Do without the setting while a block runs, whoever holds it."""
        self._change(lifters=1)
        try:
            yield
        finally:
            self._change(lifters=-1)

    def _change(self, users: int = 0, lifters: int = 0) -> None:
        with self._lock:
            self._users += users
            self._lifters += lifters
            is_wanted = self._users and not self._lifters
            if is_wanted and self._setting is None:
                self._setting = contextlib.ExitStack()
                self._setting.enter_context(self._enter())
            elif not is_wanted and self._setting is not None:
                setting, self._setting = self._setting, None
                setting.close()


def _autologging_off() -> contextlib.AbstractContextManager[Any]:
    # Autologging is on only if MLflow has been imported.
    tools = sys.modules.get("mlflow.utils.autologging_utils")
    return tools.disable_autologging() if tools else contextlib.nullcontext()


# Autologging would put our own fits into the user's MLflow runs.
without_autologging = SharedContext(_autologging_off)
