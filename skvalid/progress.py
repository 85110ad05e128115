"""A progress bar for people, and none for log files."""

import sys
from collections.abc import Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")

# Work that is over sooner than this shows nothing.
DELAY_SECONDS = 1.0


def with_progress(items: Sequence[Item], description: str) -> Iterable[Item]:
    """Show a bar while iterating, on a terminal or in a notebook."""
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    if not (on_terminal or "ipykernel" in sys.modules):
        return items
    from tqdm import tqdm

    return tqdm(items, desc=description, delay=DELAY_SECONDS, leave=False)
