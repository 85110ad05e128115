"""Made-up portfolios that several test modules share."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit

ENGINES = [
    pytest.param(lambda frame: frame, id="memory"),
    pytest.param(duckdb.from_df, id="duckdb"),
    pytest.param(lambda frame: pl.from_pandas(frame).lazy(), id="polars"),
]
PD = {"target": "y", "prediction": "pd", "client": False}


def loans(n=3_000, seed=0, start="2022-01-01", months=36, slope=1.8):
    """Loans whose PDs are right."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x1": rng.normal(size=n), "x2": rng.normal(size=n)})
    frame["purpose"] = rng.choice(["car", "home", "biz", "misc"], n)
    frame["pd"] = expit(-3.3 + slope * frame.x1 + 0.5 * frame.x2)
    frame["y"] = (rng.random(n) < frame.pd).astype(int)
    frame["date"] = pd.date_range(start, periods=months, freq="MS")[rng.integers(0, months, n)]
    frame["ead"] = rng.lognormal(9, 1, n).round(2)
    return frame


def with_every_column(n=600, seed=0):
    """Loans with a column for each role."""
    frame, rng = loans(n, seed, months=30), np.random.default_rng(seed + 100)
    frame["grade"] = np.digitize(frame.pd, [0.01, 0.03, 0.1, 0.3]) + 1
    for name in ("before", "unchanged"):
        frame[name] = (frame.grade + rng.choice([-1, 0, 0, 0, 1], n)).clip(1, 5)
    frame["rival"] = expit(-3 + frame.x1)
    frame["label"] = (frame.pd > 0.2).astype(int)
    frame["estimate"] = rng.uniform(0.2, 0.6, n)
    frame["loss"] = rng.beta(4 * frame.estimate, 4 * (1 - frame.estimate))
    frame["sex"], frame["client"] = rng.choice(["f", "m"], n), np.arange(n) // 2
    frame["w"] = rng.integers(1, 4, n)
    frame["event"] = np.where(frame.y == 1, 1, rng.choice([0, 2], n))
    frame["duration"] = np.where(frame.y == 1, rng.integers(1, 13, n), rng.integers(6, 40, n))
    return frame


PRESET_ROLES = {
    "pd_model": {"target": "y", "prediction": "pd"},
    "classifier": {"target": "y", "prediction": "label"},
    "regressor": {"target": "loss", "prediction": "estimate"},
    "lgd_model": {"target": "loss", "prediction": "estimate"},
    "lifetime_pd": {"duration": "duration", "event": "event", "predictions": {12: "pd"}},
    "monitoring": {"prediction": "pd"},
    "data_profile": {},
    "registry": {"target": "y", "prediction": "pd"},
}
SCALE = {
    1: (0, 0.005, 0.01),
    2: (0.01, 0.02, 0.03),
    3: (0.03, 0.05, 0.1),
    4: (0.1, 0.2, 0.3),
    5: (0.3, 0.5, 1),
}
