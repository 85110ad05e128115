"""A progress bar for people, and none for log files."""

import sys
import threading
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")

# Work that is over sooner than this shows nothing.
DELAY_SECONDS = 1.0


def with_progress(
    items: Iterable[Item], total: int | None, description: str | None
) -> Iterable[Item]:
    """Show a bar while iterating, on a terminal or in a notebook."""
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    watched = on_terminal or "ipykernel" in sys.modules
    # Bars from worker threads would write over each other.
    if not (description and watched and threading.current_thread() is threading.main_thread()):
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, desc=description, delay=DELAY_SECONDS, leave=False)
