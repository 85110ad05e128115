"""The order and the threads in which a suite's checks work on a table. They change no result."""

import contextlib
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias, TypeVar, cast

from skvalid.core import Check, UsesFeatures
from skvalid.data import Sample
from skvalid.data.engines.memory.keeping import keeping_columns
from skvalid.data.engines.memory.source import MemorySource
from skvalid.data.engines.memory.threads import without_blas_threads
from skvalid.data.source import Source

Task: TypeAlias = tuple[Check, Sample]
# A table of fewer cells keeps all its sorted and binned columns while the checks run.
_KEPT_CELLS = 2_000_000
Outcome = TypeVar("Outcome")


def run_checks(
    run: Callable[[Check, Sample], Outcome],
    source: Source,
    tasks: Sequence[Task],
    n_jobs: int | None,
    *,
    fitting: bool,
) -> list[Outcome]:
    """Fit or evaluate each check, as is quickest on the table's engine and at its size."""
    progress = "Reference" if fitting else "Checks"

    def run_task(task: Task) -> Outcome:
        return run(*task)

    # A user's model may need the threads of BLAS. The checks' own products are too small.
    predicts = any(sample.roles.estimator is not None for _, sample in tasks)
    threads = contextlib.nullcontext if predicts else without_blas_threads
    if not _is_large_in_memory(source):
        is_small = (
            isinstance(source, MemorySource) and source.n_rows * len(source.columns) < _KEPT_CELLS
        )
        with threads(), keeping_columns() if is_small else contextlib.nullcontext():
            return source.map(run_task, tasks, progress=progress)
    with without_blas_threads():
        _visit_features(source, tasks, n_jobs, fitting=fitting)
    # Neither a user's own check nor a user's model is known to be safe in a thread.
    # The slowest of these checks stand last in a preset, and should start first.
    last = [
        (check, sample)
        for check, sample in tasks[::-1]
        if _requests(check) == "own rows" and sample.roles.estimator is None
    ]
    first = [task for task in tasks if task not in last]
    with threads():
        done = source.map(run_task, first, progress=progress)
    if last:
        with without_blas_threads():
            done += source.map(run_task, last, n_jobs, progress)
    outcomes = dict(zip([*first, *last], done, strict=True))
    return [outcomes[task] for task in tasks]


def run_segments(
    run: Callable[[Hashable], Outcome], source: Source, levels: Sequence[Hashable]
) -> dict[Hashable, Outcome]:
    """Fit or judge each segment of a table."""
    is_long = levels and _is_large_in_memory(source)
    with without_blas_threads() if is_long else contextlib.nullcontext():
        return dict(zip(levels, source.map(run, levels), strict=True))


def _requests(check: Check) -> str | None:
    return check.requests if "requests" in vars(type(check)) else None


def _is_large_in_memory(source: Source) -> bool:
    return isinstance(source, MemorySource) and source.is_large


def _visit_features(
    source: Source, tasks: Sequence[Task], n_jobs: int | None, *, fitting: bool
) -> None:
    """Work through the features one by one, so that each is sorted only once.

    The checks' answers and faults are dropped. The table remembers the small summaries behind them,
    so that the checks themselves then find their work done.
    """
    visitors: dict[Hashable, list[tuple[Any, Sample]]] = {}

    # Binned features are read in the current sample only once a fall has been found.
    kinds = ("sorted features", "binned features") if fitting else ("sorted features",)
    # Those that sort the whole feature come first, because its classes then follow without a sort.
    for check, sample in sorted(tasks, key=lambda task: "target" in task[0].needs):
        if _requests(check) in kinds and (check.reference or not fitting):
            with contextlib.suppress(Exception):
                # A sample of its own, so that no note of this visit reaches a result.
                own = Sample(source, sample.roles)
                own = check.in_scope(check.as_reference(own) if fitting else own)
                for feature in cast("UsesFeatures", check).features_of(own):
                    visitors.setdefault(feature, []).append((check, own))

    def visit(feature: Hashable) -> None:
        with keeping_columns():
            for check, sample in visitors[feature]:
                with contextlib.suppress(Exception):
                    if fitting:
                        check.learn_feature(sample, feature)
                    else:
                        learned = check.learned and check.learned[feature]
                        check.measure_feature(sample, feature, learned)

    source.map(
        visit, [name for name, some in visitors.items() if len(some) > 1], n_jobs, "Features"
    )
