"""DuckDB's own types and settings change no result."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import skvalid
from skvalid import Suite, checks
from tests import books
from tests.engines.awkward import REQUESTS, assert_same_answers
from tests.engines.harness import ZONE, as_arrow


@pytest.mark.slow
@pytest.mark.parametrize(
    "value",
    [
        "to_json({'a': range % 2})",
        "[to_json(range)]",
        "map {'a': range}",
        "range::VARIANT",
        "union_value(a := range)",
        "'POINT(1 1)'::GEOMETRY",
        "'101'::BIT",
        "TIMETZ '10:00:00+02'",
    ],
)
def test_a_column_of_any_type_can_be_there_and_be_counted(value):
    table = duckdb.connect().sql(f"SELECT range AS x, {value} AS other FROM range(11)")
    assert checks.Mean(column="x").evaluate(table).value == 5
    assert Suite([checks.FillRate()], features=["other"]).evaluate(table)["fill_rate"].value == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        ["default_order = 'DESC'", "default_null_order = 'NULLS_FIRST'"],
        ["default_collation = 'nocase'", "integer_division = true"],
    ],
    ids=["order", "collation and division"],
)
def test_settings_change_no_answer(settings):
    def load(table):
        connection = duckdb.connect(config={"threads": 1})
        for setting in (f"TimeZone = '{ZONE}'", *settings):
            connection.execute(f"SET {setting}")
        return connection.from_arrow(as_arrow(table))

    assert_same_answers(load, REQUESTS)


def test_the_commonest_of_many_levels_is_kept_under_a_descending_default():
    connection = duckdb.connect()
    connection.execute("SET default_order = 'DESC'")
    table = connection.sql("SELECT CASE WHEN range < 500 THEN -1 ELSE range END x FROM range(9000)")
    assert checks.Mode(column="x").evaluate(table).value == -1


@pytest.mark.parametrize(("zone", "month"), [("UTC", "2024-01"), (ZONE, "2024-02")])
def test_a_result_names_the_zone_of_its_periods(zone, month):
    connection = duckdb.connect()
    connection.execute(f"SET TimeZone = '{zone}'")
    table = connection.sql(
        "SELECT TIMESTAMPTZ '2024-01-31 23:30:00Z' AS zoned, TIMESTAMP '2024-01-31' AS plain, "
        "range % 2 AS y FROM range(20)"
    )
    zoned, plain = (
        checks.DefaultRateByPeriod(target="y", date=date, period="month").evaluate(table)
        for date in ("zoned", "plain")
    )
    assert list(zoned.table["period"]) == [month]
    assert f"time zone, {zone}" in zoned.message
    assert zoned.details["time_zone"] == zone
    assert "zone" not in plain.message


def test_a_default_collation_merges_no_levels_of_an_enum():
    connection = duckdb.connect()
    connection.execute("SET default_collation = 'nocase'")
    level = "(CASE WHEN range < 12 THEN 'a' ELSE 'A' END)::ENUM('a', 'A')"
    result = checks.Mode(column="g").evaluate(connection.sql(f"SELECT {level} g FROM range(20)"))
    assert "is a, in 60% of the rows" in result.message


def test_a_year_of_days_keeps_its_length():
    frame = pd.DataFrame({"span": pd.to_timedelta([30, 360, 400, 1_000], unit="D")})
    assert checks.Mean(column="span").evaluate(duckdb.from_df(frame)).value == pytest.approx(447.5)


@pytest.mark.slow
def test_lossless_conversion_to_arrow_changes_nothing():
    frame, connection = books.loans(500), duckdb.connect(config={"arrow_lossless_conversion": True})
    roles = {**books.PD, "date": "date", "features": ["x1", "purpose"]}
    found, expected = (
        skvalid.validate(one, one, **roles) for one in (connection.from_df(frame), frame)
    )
    assert not any(result.failed for result in found.values())
    assert found["gini"].value == pytest.approx(expected["gini"].value)


def test_nan_is_missing_though_a_parquet_files_statistics_leave_it_out(tmp_path):
    rng = np.random.default_rng(0)
    y, p = rng.integers(2, size=4_000), np.where(np.arange(4_000) % 10, rng.random(4_000), np.nan)
    pl.DataFrame({"y": y, "p": p}).write_parquet(path := str(tmp_path / "gaps.parquet"))
    result = checks.RocAuc(target="y", prediction="p").evaluate(duckdb.read_parquet(path))
    expected = roc_auc_score(y[~np.isnan(p)], p[~np.isnan(p)])
    assert (result.value, result.n_rows) == (pytest.approx(expected), 3_600)
