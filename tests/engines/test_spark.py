"""The same results on a real Spark. Each query takes it a second, so the tests share many."""

import contextlib
import io
import os
import shutil
from unittest import mock

import pytest

from skvalid import Suite, checks, validate
from skvalid.data.lazy.engines import Engine
from tests.benchmarks.larger_than_memory import local_spark
from tests.engines import harness
from tests.engines.awkward import REFUSED, REQUESTS, assert_same_answers
from tests.engines.harness import assert_same_report, portfolio

pytest.importorskip("pyspark")
pytestmark = [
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
def on_spark(tmp_path_factory):
    settings = {"spark.sql.session.timeZone": harness.ZONE, "spark.sql.ansi.enabled": "true"}
    session = local_spark(tmp_path_factory.mktemp("spark"), cores=2, **QUICK, **settings)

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

    yield load
    session.stop()


@contextlib.contextmanager
def counting_scans():
    """Count the scans in the physical plan of every query that runs."""
    scans, collect = [], Engine.collect

    def counting(self, query):
        with contextlib.redirect_stdout(io.StringIO()) as plan:
            query.to_native().explain()
        scans.append(plan.getvalue().count("Scan ExistingRDD"))
        return collect(self, query)

    with mock.patch.object(Engine, "collect", counting):
        yield scans


def test_answers_and_errors_are_those_of_memory(on_spark):
    assert_same_answers(on_spark, REQUESTS + REFUSED)


def test_every_check_against_a_reference_in_memory(on_spark):
    settings = {"weight": "w", "weight_kind": "frequency"}
    report = harness.every_check_report(harness.in_memory, on_spark, **settings)
    expected = harness.every_check_report(harness.in_memory, harness.in_memory, **settings)
    assert_same_report(report, expected)


def test_weighted_segments_under_hostile_names_as_the_reference(on_spark):
    reference, current = (harness.hostile(portfolio(seed=seed)) for seed in (0, 1))
    report = validate(current, on_spark(reference), **harness.hostile_roles())
    assert_same_report(report, validate(current, reference, **harness.hostile_roles()))


def test_auc_and_ks_keep_their_bounds(on_spark):
    harness.assert_within_bounds(on_spark, harness.scores("outliers"))


def test_more_features_and_checks_take_no_more_scans(on_spark):
    table, counts = on_spark(portfolio()), []
    more = [checks.FeatureInformationValue(n_bins=n, name=f"iv{n}") for n in (2, 3)]
    for members, features in ((more[:1], ["dti"]), (more, ["dti", "age", "housing"])):
        with counting_scans() as scans:
            Suite(members, target="default", features=features).evaluate(table)
        assert set(scans) == {1}
        counts.append(len(scans))
    assert counts[0] == counts[1]
