"""How time and memory grow: ``python -m tests.benchmarks.growth [rows|features|data|spearman]``."""

import sys
import time
import tracemalloc
from functools import partial

import numpy as np

from skvalid import checks
from tests.benchmarks.speed import MILLION, book, features, seconds, validated


def measured(work):
    """Time the work, then run it again under tracemalloc, which slows it, for its peak memory."""
    start = time.perf_counter()
    work()
    elapsed = time.perf_counter() - start
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return elapsed, peak


def show(label, work, frames):
    elapsed, peak = measured(work)
    size = sum(frame.memory_usage(deep=True).sum() for frame in frames)
    cells = label, seconds(elapsed), f"{size / 1e6:,.0f} MB", f"{peak / 1e6:,.0f} MB"
    print(f"| {' | '.join(cells)} |", flush=True)


def suite(label, n_rows, n_features, change=None, **settings):
    frames = [book(n_rows, n_features, seed) for seed in (0, 1)]
    frames = [change(frame) for frame in frames] if change else frames
    show(label, partial(validated, *frames, **settings), frames)


def changed(how):
    def change(frame):
        names = [name for name in frame if name.startswith("x")]
        return frame.assign(**{name: how(frame[name]) for name in names})

    return change


def with_gaps(column):
    return column.mask(np.random.default_rng(int(column.name[1:])).random(len(column)) < 0.1)


def as_text(column):
    levels = np.array([f"level {number}" for number in range(12)], dtype=object)
    return (
        levels[(2 * column + 6).clip(0, 11).astype(int)] if column.name[-1] in "13579" else column
    )


def rows():
    for n_rows in (MILLION, 10 * MILLION):
        suite(f"{n_rows // MILLION}M rows, 10 features", n_rows, 10)


def wide():
    for n_features in (50, 500):
        suite(f"200k rows, {n_features} features", 200_000, n_features)


def data():
    suite("1M rows, 50 features", MILLION, 50)
    weights = np.random.default_rng(0).uniform(0.5, 2, MILLION)
    suite("The same with weights", MILLION, 50, lambda frame: frame.assign(w=weights), weight="w")
    suite("With heavy ties", MILLION, 50, changed(lambda column: column.round()))
    suite("With half the features as text", MILLION, 50, changed(as_text))
    # With gaps in 50 features, VIF still has about 5,000 complete rows.
    suite("With 10% missing", MILLION, 50, changed(with_gaps))


def spearman():
    for label, change in (("complete", None), ("10% missing", changed(with_gaps))):
        frame = features(MILLION, 50)
        frame = change(frame) if change else frame
        work = partial(checks.SpearmanCorrelation().evaluate, frame)
        show(f"Spearman alone, 1M rows, 50 features, {label}", work, [frame])


CASES = {"rows": rows, "features": wide, "data": data, "spearman": spearman}

if __name__ == "__main__":
    print("| Work | Time | Input | Extra memory |\n" + "| --- " * 4 + "|")
    validated(book(5_000, 2), book(5_000, 2, seed=1))
    for name in sys.argv[1:] or CASES:
        CASES[name]()
