"""A progress bar for people, and none for log files."""

import sys
import threading
from collections.abc import Iterable
from typing import Any, TypeVar

Item = TypeVar("Item")

# Work that is over sooner than this shows nothing.
DELAY_SECONDS = 1.0


def with_progress(
    items: Iterable[Item], total: int | None, description: str | None
) -> Iterable[Item]:
    """Show a bar while iterating, on a terminal or in a notebook."""
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    in_notebook = "ipykernel" in sys.modules and sys.modules["IPython"].get_ipython() is not None
    watched = on_terminal or in_notebook
    # Bars from worker threads would write over each other.
    if not (description and watched and threading.current_thread() is threading.main_thread()):
        return items
    from tqdm import tqdm

    place: dict[str, Any] = (
        {"file": _Output(), "position": 0, "ascii": False} if in_notebook else {}
    )
    return tqdm(items, total=total, desc=description, delay=DELAY_SECONDS, leave=False, **place)


class _Output:
    """A notebook's output that each write replaces. A stream would keep every state of the bar."""

    handle: Any = None

    def write(self, text: str) -> None:
        shown = {"text/plain": text.strip()}
        if self.handle is not None:
            self.handle.update(shown, raw=True)
        elif text.strip():
            self.handle = sys.modules["IPython"].display.display(shown, raw=True, display_id=True)
