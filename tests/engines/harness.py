"""Puts one table on each engine, and compares what comes back with the in-memory result."""

import datetime
import functools
import math
from unittest import mock

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from skvalid import Suite, checks, validate
from skvalid.data.engines.lazy.dialects import Engine
from skvalid.datasets import make_credit_portfolio, make_lifetime_loans
from tests.checks.every_check import CHECKS, book, build

# DuckDB and Spark keep the zone in the session, and not in the column.
ZONE = "Europe/Berlin"
PD_ROLES = {
    "target": "default",
    "prediction": "pd",
    "grade": "grade",
    "date": "date",
    "features": ["income", "dti", "purpose"],
}
LGD_ROLES = PD_ROLES | {"target": "loss", "prediction": "estimate"}
LABEL_ROLES = {"target": "housing", "prediction": "guess", "features": ["age", "dti"]}
PRESET_SETTINGS = {
    "pd_model": PD_ROLES,
    "regressor": LGD_ROLES | {"weight": "w"},
    "lgd_model": LGD_ROLES | {"weight": "repeats", "weight_kind": "frequency"},
    "lifetime_pd": {
        "duration": "duration",
        "event": "event",
        "predictions": {12: "pd_12", 48: "pd_48"},
        "date": "date",
    },
    "monitoring": PD_ROLES | {"weight": "w"},
    "classifier": LABEL_ROLES | {"weight": "w"},
    "data_profile": {"features": ["income", "age", "housing", "months_employed"]},
    "registry": PD_ROLES | {"prediction": "score", "higher_is_safer": True},
}
# The checks that read a series, and that a lazy table skips.
NEED_ROWS = {"adwin", "page_hinkley", "mase"}
# With dates these run, but the rows of one date come in another order than in memory.
DETECTORS = {"adwin", "page_hinkley"}
HOSTILE_NAMES = {
    "default": 'bad"; DROP TABLE t; --',
    "pd": "model.pd",
    "grade": "it's `grade`",
    "date": "^as of$",
    "age": "7",
    "income": "Доход",
    "dti": "ratio",
    "utilisation": "RATIO",
    "purpose": "*",
    "product": "c0",
    "w": "slot",
}
HOSTILE_LABELS = {"car": 'o\'brien \\ "x"', "home": "Жильё", "refinance": "1", "business": "NULL"}


def on_duckdb(table):
    table = as_arrow(table)
    # DuckDB would rename a column that differs from another by case alone.
    plain = table.rename_columns([f"p{place}" for place in range(table.num_columns)])
    names = (name.replace('"', '""') for name in table.column_names)
    columns = ", ".join(f'p{place} AS "{name}"' for place, name in enumerate(names))
    connection = duckdb.connect(config={"threads": 1})
    connection.execute(f"SET TimeZone = '{ZONE}'")
    connection.from_arrow(plain).create("loans")
    return connection.table("loans").project(columns)


def on_polars(table):
    return pl.from_arrow(as_arrow(table)).lazy()


def results_of_queries(work):
    fetched, collect = [], Engine.collect

    def keeping(self, query):
        fetched.append(collect(self, query))
        return fetched[-1]

    with mock.patch.object(Engine, "collect", keeping):
        work()
    return fetched


def as_arrow(table):
    """Convert without turning NaN into null, so that the engines meet both."""
    if isinstance(table, pa.Table):
        return table
    arrays = {}
    for name, column in table.items():
        floats = column.dtype == np.float64
        nulls = (column.isna() & (np.arange(len(table)) % 2 == 0)).to_numpy() if floats else None
        arrays[name] = pa.array(column.to_numpy(), mask=nulls) if floats else pa.array(column)
    return pa.table(arrays)


def portfolio(n=800, seed=0):
    """A loan book with amounts, labels and weights beside the PD, and gaps everywhere."""
    frame = make_credit_portfolio(n, default_rate=0.15, drift=0.3 * seed, random_state=seed)
    rng = np.random.default_rng(seed + 100)
    frame["estimate"] = rng.beta(2, 3, n).round(3)
    frame["loss"] = (frame["estimate"] + rng.normal(0, 0.25, n)).clip(0, 1)
    frame["guess"] = frame["housing"].where(rng.random(n) < 0.7, "rent")
    frame["w"] = rng.gamma(2, 1, n) * (rng.random(n) > 0.03)
    frame["repeats"] = rng.integers(0, 4, n)
    for column in ("default", "pd", "grade", "date", "dti", "purpose", "product", "loss", "w"):
        frame[column] = frame[column].mask(rng.random(n) < 0.03)
    frame.loc[::41, "purpose"] = " \t\u00a0"
    frame.loc[::43, "housing"] = ""
    frame.loc[::97, "income"] = np.inf
    frame.loc[5::211, "income"] = -np.inf
    return frame


def with_placeholders(write):
    """A reference, a sample with 61 missing dates, and the same with placeholders for those."""
    reference = make_credit_portfolio(2000, default_rate=0.2)
    current = make_credit_portfolio(2000, start="2025-01-01", default_rate=0.2, random_state=1)
    reference["date"] = [write(day) for day in reference["date"].dt.date]
    marks = dict.fromkeys(range(20, 2000, 33), datetime.date(9999, 12, 31))
    marks[7] = datetime.date(1900, 1, 1)
    days = [write(marks.get(row, day)) for row, day in enumerate(current["date"].dt.date)]
    marked = current.assign(date=days)
    return reference, marked.assign(date=marked["date"].drop(list(marks))), marked


def hostile(frame):
    frame = frame.assign(purpose=frame["purpose"].replace(HOSTILE_LABELS))
    products = {"loan": "a'b", "card": "%_\\", "overdraft": "Кредит"}
    return frame.assign(product=frame["product"].replace(products)).rename(columns=HOSTILE_NAMES)


def hostile_roles():
    roles = {role: HOSTILE_NAMES[PD_ROLES[role]] for role in PD_ROLES if role != "features"}
    features = [HOSTILE_NAMES[name] for name in ("age", "income", "dti", "utilisation", "purpose")]
    return roles | {"features": features, "by": "c0", "weight": "slot"}


def every_check_report(reference, current, **settings):
    suite = Suite([build(check) for check in CHECKS], **settings)
    return suite.fit(reference(book(0, gaps=0.05))).evaluate(current(book(1, gaps=0.05)))


@functools.cache
def preset_report(preset, reference, current):
    if preset == "lifetime_pd":
        before, now = (make_lifetime_loans(800, random_state=seed) for seed in (0, 1))
    else:
        before, now = portfolio(seed=0), portfolio(seed=1)
    return validate(current(now), reference(before), preset=preset, **PRESET_SETTINGS[preset])


def in_memory(table):
    return table


def differences(found, expected, path=""):
    """List where two nests of plain values differ, numbers by more than 1e-9."""
    if isinstance(expected, dict) and isinstance(found, dict) and list(found) == list(expected):
        pairs = [(found[key], expected[key], f"{path}/{key}") for key in expected]
    elif isinstance(expected, list | tuple) and same_length(found, expected):
        pairs = [
            (a, b, f"{path}/{i}") for i, (a, b) in enumerate(zip(found, expected, strict=True))
        ]
    else:
        if isinstance(found, float) and isinstance(expected, float):
            same = math.isclose(found, expected, rel_tol=1e-9, abs_tol=1e-9)
            same |= math.isnan(found) and math.isnan(expected)
        else:
            same = type(found) is type(expected) and found == expected
        return [] if same else [f"{path}: {str(found)[:300]} != {str(expected)[:300]}"]
    return [difference for pair in pairs for difference in differences(*pair)]


def assert_same_report(found, expected, but=()):
    """Every number, message, table and figure is the same, but for checks that need rows."""
    for_rows = {name for name, reason in found.skipped.items() if "single rows" in reason}
    assert for_rows <= NEED_ROWS, for_rows
    assert found.skipped.keys() - for_rows == expected.skipped.keys() - for_rows
    assert set(found) == set(expected) - for_rows
    assert not [result.message for result in found.values() if "failed with" in result.message]
    wrong = [
        difference
        for name in found
        if name not in {*but, *DETECTORS}
        for difference in differences(found[name].to_dict(), expected[name].to_dict(), name)[:3]
    ]
    assert not wrong, "\n".join(wrong)
    for name, record in expected.samples.items():
        assert without_digest(found.samples[name]) == without_digest(record)
    assert list(found.segments) == list(expected.segments)
    for level, segment in expected.segments.items():
        assert_same_report(found.segments[level], segment, but)


def without_digest(record):
    return {name: value for name, value in vars(record).items() if name != "digest"}


def scores(kind, n=130_000):
    """Outcomes, and a score with too many distinct values to count exactly."""
    rng = np.random.default_rng(0)
    risk = rng.normal(size=n)
    y = (rng.random(n) < 1 / (1 + np.exp(2.5 - 1.3 * risk))).astype(int)
    score = {
        "smooth": lambda: risk,
        "skewed": lambda: np.exp(25 * risk),
        "outliers": lambda: np.concatenate([[1.7e308, -1.7e308, 1e12], risk[3:]]),
        "clusters": lambda: np.where(risk > 0.7, 1e6, -3.0) + 1e-4 * risk,
        "ties": lambda: np.where(np.abs(risk - 0.7) < 0.15, 0.7, risk),
        "infinite": lambda: np.where(np.abs(risk) > 2.2, risk * np.inf, risk),
    }[kind]()
    return pd.DataFrame({"y": y, "s": score})


def same_length(found, expected):
    return isinstance(found, list | tuple) and len(found) == len(expected)


def assert_within_bounds(engine, frame, **roles):
    """AUC and KS are within 1e-4 of the exact values, and within the bounds that they state."""
    suite = Suite([checks.RocAuc(), checks.KS()], target="y", prediction="s", **roles)
    found, exact = suite.evaluate(engine(frame)), suite.evaluate(frame)
    for level in (None, *exact.segments):
        one, other = (r if level is None else r.segments[level] for r in (found, exact))
        for name, bound in (("roc_auc", "auc_error"), ("ks", "ks_error")):
            stated = one[name].details["grid"]["s"][bound]
            assert abs(one[name].value - other[name].value) <= stated + 1e-12
            assert stated <= 1e-4
            assert one[name].n_rows == other[name].n_rows
