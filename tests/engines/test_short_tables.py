"""A short lazy table is fetched once, and gives what the engine's queries give."""

import duckdb
import numpy as np
import pandas as pd
import pytest

from skvalid import Sample, Suite, checks, compare, validate
from skvalid.data import requests as ask
from tests.engines.awkward import REFUSED, REQUESTS, assert_same_answers
from tests.engines.harness import (
    PD_ROLES,
    PRESET_SETTINGS,
    assert_same_report,
    every_check_report,
    hostile,
    hostile_roles,
    in_memory,
    portfolio,
    preset_report,
    results_of_queries,
)

pytestmark = pytest.mark.usefixtures("fetching")
REFERENCE, CURRENT = portfolio(seed=0), portfolio(seed=1)


def columns_of_each_draw(work):
    """Count the columns that come with the rows' two hashes."""
    return [len(found.columns) - 2 for found in results_of_queries(work) if "row" in found.columns]


@pytest.mark.parametrize("segment", [None, ("flag", None), ("flag", True), ("text", "it's")])
def test_answers_and_errors_are_those_of_memory(engine, segment):
    assert_same_answers(engine, REQUESTS + REFUSED, segment)


@pytest.mark.slow
@pytest.mark.parametrize("preset", PRESET_SETTINGS)
def test_preset(engine, preset):
    found = preset_report.__wrapped__(preset, engine, engine)
    assert_same_report(found, preset_report(preset, in_memory, in_memory))


@pytest.mark.slow
def test_every_check(engine):
    assert_same_report(every_check_report(engine, engine), every_check_report(in_memory, in_memory))


@pytest.mark.parametrize("by", ["c0", ["c0", "housing"]], ids=["one", "crossed"])
def test_segments_of_which_the_reference_lacks_one(engine, by):
    current, reference = hostile(CURRENT), hostile(REFERENCE[REFERENCE["product"] != "card"])
    roles = hostile_roles() | {"by": by}
    found = validate(engine(current), engine(reference), **roles)
    assert_same_report(found, validate(current, reference, **roles))


def test_a_level_that_the_table_lacks_has_no_rows(engine):
    part = Sample.of(engine(CURRENT), features="all").source.segment("product", "lease")
    assert part.summary(ask.Frequent("grade")).rows == 0


def test_the_queries_do_not_grow_with_the_features(engine):
    def count(width):
        more = {f"x{n}": np.random.default_rng(n).normal(size=len(CURRENT)) for n in range(width)}
        tables = (engine(side.assign(**more)) for side in (CURRENT, REFERENCE))
        roles = PD_ROLES | {"features": list(more), "client": False}
        return len(results_of_queries(lambda: validate(*tables, **roles)))

    assert count(2) == count(12)


@pytest.mark.parametrize(("n_rows", "most"), [(100_000, 100_000), (100_001, 1)])
def test_a_longer_table_stays_on_its_engine(engine, n_rows, most):
    table = engine(pd.DataFrame({"y": np.arange(n_rows) / 2, "p": 1.0}))
    check = checks.MAE(target="y", prediction="p")
    assert max(map(len, results_of_queries(lambda: check.evaluate(table)))) == most


def test_a_column_without_a_role_is_not_read():
    table = duckdb.connect().sql(
        "SELECT i % 2 AS y, i AS p, error('read ' || i)::INT AS other FROM range(40) AS rows(i)"
    )
    # The k-th of the 20 positives outranks k of the 20 negatives.
    auc = sum(range(1, 21)) / 400
    assert checks.RocAuc(target="y", prediction="p").evaluate(table).value == pytest.approx(auc)


def test_dates_beyond_the_iso_years_stay_on_the_engine():
    days = "(DATE '2024-01-01'), (DATE '12024-01-01'), (DATE '0044-03-15 (BC)')"
    table = duckdb.connect().sql(f"SELECT day, 2.0 AS x FROM (VALUES {days}) AS rows(day)")
    assert Sample.of(table, features="all").summary(ask.Extent("x")) == (2, 2)


@pytest.mark.parametrize(
    ("check", "columns"), [(checks.Gini(), 2), (checks.FillRate(), 2), (checks.FeatureGini(), 4)]
)
def test_features_are_fetched_only_to_read_their_values_and_free_text_never(engine, check, columns):
    place = np.arange(5_000)
    frame = pd.DataFrame({"y": place % 2, "p": place % 9 / 9, "x": place % 7, "note": place})
    table = engine(frame.assign(kind=frame["x"].astype(str)).astype({"note": str}))
    suite = Suite([check], target="y", prediction="p", features="all", positives="defaults")
    assert max(columns_of_each_draw(lambda: suite.evaluate(table))) == columns


def test_the_predictions_of_all_compared_models_are_fetched_together(engine):
    frame = CURRENT[["default", "pd", "estimate"]].dropna()
    found = []

    def work():
        found.append(compare({"a": "pd", "b": "estimate"}, engine(frame), target="default"))

    assert set(columns_of_each_draw(work)) == {3}
    expected = compare({"a": "pd", "b": "estimate"}, frame, target="default")
    pd.testing.assert_frame_equal(found[0].summary(), expected.summary())


def test_an_offset_with_seconds_is_cut_off():
    connection = duckdb.connect()
    connection.execute("SET TimeZone = 'Europe/Paris'")
    table = connection.sql("SELECT TIMESTAMPTZ '1900-01-01' AS opened")
    found = Sample.of(table, date="opened").summary(ask.DateRange("opened", None))
    assert found == ("1900-01-01", "1900-01-01")


def test_times_that_differ_by_nanoseconds_stay_apart(engine):
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(300), "ns")
    sample = Sample.of(engine(pd.DataFrame({"at": times})), client="at")
    assert sample.summary(ask.Frequent("at")).n_levels == 300


def test_segments_and_a_client_that_is_found_need_no_queries_for_each_feature(engine):
    def count(width):
        more = {f"x{n}": np.random.default_rng(n).normal(size=len(CURRENT)) for n in range(width)}
        place = np.arange(len(CURRENT))
        days = pd.Timestamp("2024-01-01") + pd.to_timedelta(place % 8 * 31, "D")
        table = engine(CURRENT[["default", "pd"]].assign(**more, date=days, loan=place // 8, s=1))
        roles = {"target": "default", "prediction": "pd", "date": "date", "features": list(more)}

        def work():
            report = validate(table, table, **roles, by="s", full_segments=True)
            assert report["gini"].params["client"] == "loan"

        return len(results_of_queries(work))

    assert count(1) == count(6)


def test_models_are_compared_on_a_master_scale(engine):
    frame = CURRENT[["default", "pd", "estimate"]].dropna()
    scale = {"A": [0, 0.05, 0.1], "B": [0.1, 0.2, 0.3], "C": [0.3, 0.5, 1]}
    found, expected = (
        compare({"a": "pd", "b": "estimate"}, table, target="default", master_scale=scale)
        for table in (engine(frame), frame)
    )
    pd.testing.assert_frame_equal(found.summary(), expected.summary())
