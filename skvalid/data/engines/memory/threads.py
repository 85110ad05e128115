"""Share out work among a bounded number of threads."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from skvalid.caching import SharedContext
from skvalid.progress import with_progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Each thread works on a few copies of one column, so this also bounds the memory.
_DEFAULT_THREADS = 8
_THIS_THREAD = threading.local()


def in_threads(
    function: Callable[[Item], Outcome],
    items: Sequence[Item],
    n_jobs: int | None,
    label: str | None,
) -> list[Outcome]:
    """Apply a function to each item. Work that is in a thread already starts no further ones."""
    if n_jobs == 1 or len(items) < 2 or getattr(_THIS_THREAD, "is_worker", False):
        return list(with_progress(map(function, items), len(items), label))
    count = joblib.effective_n_jobs(n_jobs or min(joblib.cpu_count(), _DEFAULT_THREADS))
    mark = partial(setattr, _THIS_THREAD, "is_worker", True)
    with ThreadPoolExecutor(count, initializer=mark) as pool:
        return list(with_progress(pool.map(function, items), len(items), label))


# Finding the loaded libraries takes several milliseconds, and NumPy's and SciPy's stay the same.
_thread_pools = cache(ThreadpoolController)
# The threads of BLAS spin while they wait for the next small product, and take the cores from ours.
without_blas_threads = SharedContext(lambda: _thread_pools().limit(limits=1, user_api="blas"))
