"""Builds any check, found by discovery, on one small frame that has a column for every role."""

import inspect
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from skvalid.checks.catalogue import built_in_checks

CHECKS = built_in_checks()
# These read the rows in order, so order and repetition do matter to them.
SERIES = {"adwin", "page_hinkley", "mase"}

ROLES = {
    "target": "y",
    "prediction": "p",
    "grade": "grade",
    "date": "date",
    "period": "quarter",
    "features": ["x", "count", "kind"],
    "other": "count",
    "index": "kind",
    "values": "x",
    "filter_by": "grade",
    "previous_grade": "previous",
    "challenger": "x",
    "n_resamples": 20,
}
# A check gets these only if it cannot run without them.
NEEDED = {
    "model_grade": "previous",
    "master_scale": {
        "AA": [0, 0.07, 0.12],
        "A": [0.12, 0.18, 0.25],
        "BB": [0.25, 0.34, 0.45],
        "B": [0.45, 0.58, 1],
    },
    "exposure": "amount",
    "cutoff": 0.3,
    "group": "kind",
    "duration": "months",
    "event": "exit",
    "predictions": {"6": "p6", "12": "p"},
}
AMOUNTS = {"target": "loss", "prediction": "estimate"}
COLUMNS = {"monotonicity": "count", "target_rate_by_segment": "kind", "mode": "kind"}


def parameters(check):
    return inspect.signature(check).parameters


def each_check(where=lambda check: True):
    chosen = [check for check in CHECKS if where(check)]
    assert chosen
    return pytest.mark.parametrize("check", chosen, ids=lambda check: check.key)


def examples(count):
    """Seeded and quick. SKVALID_EXAMPLES multiplies the count for a deeper search."""
    return settings(
        max_examples=count * int(os.environ.get("SKVALID_EXAMPLES", "1")),
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


def build(check, **overrides):
    given = ROLES | (AMOUNTS if check.target_kind == "amounts" else {})
    given |= {name: value for name, value in NEEDED.items() if name in check.spec.needs}
    if "column" in check.spec.needs or "prediction" not in parameters(check):
        given["column"] = COLUMNS.get(check.key, "x")
    if "weight" in check.spec.needs:
        given["weight"] = "w"
    if check.key == "deviance":
        # Some estimates are rounded to zero, which no Poisson model predicts.
        given["prediction"] = "p"
    if "higher_is_better" in parameters(check):
        given["higher_is_better"] = True
    return check(
        **{name: value for name, value in given.items() if name in parameters(check)} | overrides
    )


def run(check, reference, current, **overrides):
    return build(check, **overrides).fit(reference).evaluate(current)


def book(seed=0, n=300, digits=3, gaps=0.0):
    rng = np.random.default_rng(seed)
    x, count = rng.normal(size=n).round(digits), rng.poisson(1.2, n).clip(0, 3)
    p = (1 / (1 + np.exp(1.6 - x - 0.4 * count))).round(digits).clip(0.01, 0.99)
    grades = np.array(["AA", "A", "BB", "B"])
    rank = np.searchsorted([0.12, 0.25, 0.45], p)
    estimate = rng.beta(2, 3, n).round(digits)
    frame = pd.DataFrame(
        {
            "y": (rng.random(n) < p).astype(int),
            "p": p,
            "grade": grades[rank],
            "previous": grades[(rank + rng.choice([-1, 0, 0, 0, 1], n)).clip(0, 3)],
            "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 270, n), "D"),
            "x": x,
            "count": count,
            "kind": rng.choice(["car", "home", "card"], n),
            "loss": (estimate + rng.normal(0, 0.2, n)).clip(0, 1).round(digits),
            "estimate": estimate,
            "w": rng.integers(1, 4, n),
        }
    )
    # From a stream of their own, so that the gaps below do not depend on them.
    later = np.random.default_rng([seed, 1])
    ends = np.ceil(
        [
            later.exponential(24, n) + 3,
            later.exponential(-12 / np.log1p(-p)),
            later.exponential(90, n),
        ]
    )
    frame["amount"] = later.lognormal(8, 0.6, n).round()
    frame["months"], frame["exit"] = ends.min(axis=0), ends.argmin(axis=0)
    frame["p6"] = 1 - np.sqrt(1 - p)
    for column in ("y", "p", "x", "kind", "loss", "date") if gaps else ():
        frame[column] = frame[column].mask(rng.random(n) < gaps)
    return frame


@st.composite
def book_pairs(draw):
    shape = {
        "n": draw(st.integers(150, 400)),
        "digits": draw(st.sampled_from([2, 1, 6])),
        "gaps": draw(st.sampled_from([0.05, 0.0])),
    }
    seed = draw(st.integers(0, 10_000))
    return book(seed, **shape), book(seed + 1, **shape)


def close(first, second):
    return np.allclose(first, second, rtol=1e-8, atol=1e-10, equal_nan=True)


def assert_same_verdict(first, second):
    assert close(first.value, second.value)
    assert (first.light, first.conclusive) == (second.light, second.conclusive)
    for name in ("interval", "p_value"):
        one, two = getattr(first, name), getattr(second, name)
        assert (one is None) == (two is None)
        assert one is None or close(one, two), name


def assert_same_table(first, second, only=None):
    one, two = first.table, second.table
    assert list(one) == list(two)
    for column in one:
        if only is None or column in only:
            if one[column].dtype.kind in "fi":
                assert close(one[column], two[column]), column
            else:
                assert one[column].tolist() == two[column].tolist(), column


def assert_same(first, second):
    assert_same_verdict(first, second)
    assert_same_table(first, second)
    assert (first.n_rows, first.n_dropped) == (second.n_rows, second.n_dropped)
