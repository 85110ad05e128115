"""The same results on a real Spark. Each query takes it a second, so the tests share many."""

import datetime
import os
import shutil
import socket

import pytest

from skvalid import InputError, Sample, Suite, checks
from skvalid.data import requests as ask
from skvalid.data.engines.lazy import drawing
from tests.benchmarks.larger_than_memory import local_spark
from tests.engines import harness
from tests.engines.awkward import REFUSED, REQUESTS, assert_same_answers
from tests.engines.harness import assert_same_report, portfolio

pytest.importorskip("pyspark")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which("java") or os.environ.get("JAVA_HOME")), reason="Spark needs Java"
    ),
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
]

# On small tables, compiling and planning take longer than the work.
QUICK = {
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    """One Spark, reached directly and through its Connect server on loopback."""
    from pyspark.sql.connect.session import SparkSession

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "spark.sql.session.timeZone": harness.ZONE,
        "spark.sql.ansi.enabled": "true",
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
    }
    classic = local_spark(tmp_path_factory.mktemp("spark"), cores=2, **QUICK, **settings)
    client = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").create()
    yield {"classic": classic, "connect": client}
    client.stop()
    classic.stop()


@pytest.fixture
def session(request, sessions):
    return sessions[getattr(request, "param", "classic")]


on_both = pytest.mark.parametrize("session", ["classic", "connect"], indirect=True)


@pytest.fixture
def on_spark(session):
    def load(table):
        table = harness.as_arrow(table)
        plain = table.rename_columns([f"p{place}" for place in range(table.num_columns)])
        # Spark would take a time without a zone for one in the session's.
        with_zone = session.createDataFrame(plain)
        columns = [
            f"CAST({field.name} AS TIMESTAMP_NTZ)"
            if getattr(field.type, "tz", "") is None
            else field.name
            for field in plain.schema
        ]
        return with_zone.selectExpr(*columns).toDF(*table.column_names).localCheckpoint()

    return load


@on_both
def test_answers_and_errors_are_those_of_memory(on_spark):
    assert_same_answers(on_spark, REQUESTS + REFUSED)


@on_both
@pytest.mark.usefixtures("fetching")
def test_a_short_table_gives_the_same_from_its_rows(on_spark):
    assert_same_answers(on_spark, REQUESTS + REFUSED)


@pytest.mark.parametrize("preset", harness.PRESET_SETTINGS)
def test_preset_against_a_reference_in_memory(on_spark, preset):
    report = harness.preset_report(preset, harness.in_memory, on_spark)
    expected = harness.preset_report(preset, harness.in_memory, harness.in_memory)
    assert_same_report(report, expected, but={"sample_overlap"})


@on_both
def test_drawn_rows_line_up_whatever_the_partitions(session, monkeypatch):
    monkeypatch.setattr(drawing, "DRAWN_ROWS", 1_000)
    table, drawn = session.sql("SELECT id, -id AS other, id DIV 5 AS loan FROM range(9000)"), []
    for parts in (1, 3):
        sample = Sample.of(table.repartition(parts), client="loan")
        drawn.append(sample.rows(ask.Number("id"), ask.Filled("id"))[0].tolist())
    assert drawn[0] == drawn[1] == (-sample.rows(ask.Number("other"))[0]).tolist()
    assert len(drawn[0]) == 5 * len(set(sample.row_clients())) == pytest.approx(1_000, abs=250)


def test_weighted_segments_under_hostile_names(on_spark):
    loans = harness.hostile(portfolio())
    members = [checks.Gini(), checks.PSI(), checks.FeaturePSI(), checks.VIF()]
    found, expected = (
        Suite(members, **harness.hostile_roles(), client=False).fit(table).evaluate(table)
        for table in (on_spark(loans), loans)
    )
    assert_same_report(found, expected)


def test_auc_and_ks_keep_their_bounds(on_spark):
    harness.assert_within_bounds(on_spark, harness.scores("outliers"))


def test_a_map_column_enters_the_digest(session):
    def digest(value):
        query = f"SELECT id, map('a', {value}) AS m, array(map(id, 1)) AS deep FROM range(20)"
        suite = Suite([checks.FillRate()], features=["id", "m", "deep"])
        record = suite.evaluate(session.sql(query)).samples["current"]
        assert record.columns == ["deep", "id", "m"]
        return record.digest

    assert digest("id") == digest("id + 0") != digest("id + 1")


@on_both
def test_a_result_names_the_zone_that_the_session_has_now(session):
    query = "SELECT TIMESTAMP '2024-01-31 23:30:00Z' AS date, id % 2 AS y FROM range(20)"
    check = checks.DefaultRateByPeriod(target="y", date="date", period="month")
    for zone, month in (("UTC", "2024-01"), (harness.ZONE, "2024-02")):
        session.conf.set("spark.sql.session.timeZone", zone)
        result = check.evaluate(session.sql(query))
        assert list(result.table["period"]) == [month]
        assert f"time zone, {zone}" in result.message


def test_placeholder_dates_are_missing(on_spark):
    check = checks.DefaultRateByPeriod(target="default", date="date")
    for write in (lambda day: day, datetime.date.isoformat):
        _, gapped, marked = harness.with_placeholders(write)
        result = check.evaluate(on_spark(marked[["date", "default"]]))
        assert result.table.equals(check.evaluate(gapped).table)
        assert result.details["placeholder_dates"] == 61


def test_an_impossible_time_of_day_is_refused(session):
    query = "SELECT '2024-01-31 ' || (id + 10) || ':00' AS date, id % 2 AS y FROM range({})"
    check = checks.DefaultRateByPeriod(target="y", date="date")
    assert check.evaluate(session.sql(query.format(14))).n_rows == 14
    with pytest.raises(InputError, match="time is not valid"):
        check.evaluate(session.sql(query.format(15)))
