"""Time `pd_model` with ten features on tables that stay on an engine.

    python -m tests.benchmarks.larger_than_memory 5_000_000 100_000_000
    python -m tests.benchmarks.larger_than_memory 10_000_000 --engines duckdb spark
    python -m tests.benchmarks.larger_than_memory 1_000_000_000 --engines view

The reference has a tenth of the rows. Each engine runs in a process of its own, so that its peak
memory is its own. The Parquet files take about 50 bytes a row in a temporary folder, and are
deleted. With `view`, DuckDB generates the rows again in each query, and nothing is stored.

CPU time is also given as a multiple of one DuckDB query that hashes every column of the current
sample, which is timed before and after the report.
"""

import argparse
import multiprocessing
import os
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

from skvalid import validate
from skvalid.data.engines.lazy.dialects import Engine

CONTINUOUS = ["income", "dti", "utilisation", "balance", "bureau"]
FEATURES = [*CONTINUOUS, "age", "months_employed", "delinquencies", "housing", "purpose"]
ROLES = {"target": "bad", "prediction": "pd", "grade": "grade", "date": "day"}
DUCKDB_MEMORY = "1GB"
SPARK_SETTINGS = {
    "spark.driver.memory": "4g",
    "spark.sql.shuffle.partitions": "8",
    # The JVM does not compile a longer method, so that generated code would be interpreted.
    "spark.sql.codegen.hugeMethodLimit": "8000",
    # PySpark would tell the JVM the line of Python behind each expression.
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}

# `u` is uniform and `z` is a bell curve. Both are hashes of the row number, so the data is seeded.
MACROS = """
CREATE OR REPLACE MACRO u(i, k) AS ((hash(i * 32 + k) >> 12)::DOUBLE + 0.5) / 4503599627370496;
CREATE OR REPLACE MACRO z(i, k) AS 0.55 * ln(1 / u(i, k) - 1);
"""
LOANS = """
WITH draws AS (
    SELECT i, z(i, 1) AS a, z(i, 2) AS b, z(i, 3) AS c, z(i, 4) AS d, z(i, 5) AS e,
        floor(-ln(u(i, 6)) * 0.7)::INT AS delinquencies
    FROM range({start}, {stop}) AS numbers(i)
), risks AS (
    SELECT *, -3.6 - 0.45 * a + 0.65 * b + 0.6 * c - 0.4 * e + 0.5 * delinquencies AS log_odds
    FROM draws
)
SELECT 42000 * exp(0.45 * a) AS income, 1 / (1 + exp(0.9 - 0.55 * b)) AS dti,
    1 / (1 + exp(0.2 - 0.9 * c)) AS utilisation,
    CASE WHEN u(i, 7) > 0.2 THEN 500 * exp(2 * d) ELSE 0 END AS balance, 650 + 60 * e AS bureau,
    (18 + 60 * u(i, 8))::INT AS age, delinquencies,
    CASE WHEN u(i, 9) > 0.1 THEN (400 * u(i, 10))::INT END AS months_employed,
    ['own', 'mortgage', 'rent'][1 + floor(3 * u(i, 11))::INT] AS housing,
    ['car', 'home', 'refinance', 'business'][1 + floor(4 * u(i, 12))::INT] AS purpose,
    DATE '2024-01-01' + floor(366 * u(i, 13))::INT AS day,
    1 / (1 + exp(-log_odds)) AS pd, (u(i, 14) < pd)::INT AS bad,
    chr(65 + least(greatest(floor(1.6 * log_odds + 9), 0), 6)::INT) AS grade
FROM risks
"""


def loans(connection, start, stop, features):
    connection.execute(MACROS)
    return connection.sql(LOANS.format(start=start, stop=stop)).select(*features, *ROLES.values())


def write_loans(path, start, stop, features=FEATURES):
    import duckdb

    with duckdb.connect(config={"preserve_insertion_order": False}) as connection:
        loans(connection, start, stop, features).write_parquet(str(path))


def local_spark(folder, cores="*", **settings):
    """Start a Spark that listens on loopback alone, without its web pages."""
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master(f"local[{cores}]").config(
        map={
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.local.dir": str(folder),
            "spark.sql.warehouse.dir": str(folder / "warehouse"),
            **settings,
        }
    )
    with mock.patch.dict(os.environ, SPARK_LOCAL_IP="127.0.0.1"):
        session = builder.getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    return session


def reader(engine, folder):
    if engine == "polars":
        import polars as pl

        return pl.scan_parquet
    if engine == "spark":
        return local_spark(folder, **SPARK_SETTINGS).read.parquet
    return bounded_duckdb(folder).read_parquet


def bounded_duckdb(folder):
    import duckdb

    settings = {"memory_limit": DUCKDB_MEMORY, "temp_directory": str(folder / "spill")}
    return duckdb.connect(config=settings)


def spans(rows):
    return {"current": (0, rows), "reference": (rows, rows + rows // 10)}


def samples(engine, folder, rows, features):
    if engine == "view":
        connection = bounded_duckdb(folder)
        return [loans(connection, *span, features) for span in spans(rows).values()]
    read = reader(engine, folder)
    return [read(str(folder / f"{name}.parquet")) for name in spans(rows)]


def hashing_seconds(engine, folder, rows, features):
    """The CPU time of one scan that hashes every column: the median of five, if they are short."""
    current, _ = samples("view" if engine == "view" else "duckdb", folder, rows, features)
    times = []
    while len(times) < 5 and sum(times) < 30:
        start = time.process_time()
        current.aggregate(f"sum(hash({', '.join(current.columns)}))").fetchall()
        times.append(time.process_time() - start)
    return statistics.median(times)


def busy_seconds():
    """This process's CPU time, with that of the running processes it started, such as a JVM."""
    seconds = time.process_time()
    for children in Path("/proc/self/task").glob("*/children"):
        for child in children.read_text().split():
            ticks = Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[11:13]
            seconds += sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return seconds


def measure(engine, folder, rows, features):
    (current, reference), fetched = samples(engine, folder, rows, features), []
    collect = Engine.collect

    def counting(self, frame):
        found = collect(self, frame)
        fetched.append(found.estimated_size())
        return found

    wall, busy = time.perf_counter(), busy_seconds()
    with mock.patch.object(Engine, "collect", counting):
        report = validate(current, reference, preset="pd_model", features=features or None, **ROLES)
    wall, busy = time.perf_counter() - wall, busy_seconds() - busy
    if unjudged := [result.message for result in report.values() if result.light == "grey"]:
        raise RuntimeError(unjudged)
    grids = [grid for result in report.values() for grid in result.details.get("grid", {}).values()]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "checks": len(report),
        "wall s": round(wall, 1),
        "CPU s": round(busy, 1),
        "peak MB": round(peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)),
        "queries": len(fetched),
        "fetched MB": round(sum(fetched) / 1e6, 1),
        "Gini": round(report["gini"].value, 5),
        **{
            name: float(f"{max((grid.get(name, 0) for grid in grids), default=0):.2g}")
            for name in ("auc_error", "ks_error")
        },
    }


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", type=int, nargs="+")
    choices = ["duckdb", "polars", "spark", "view"]
    parser.add_argument("--engines", choices=choices, nargs="+", default=choices[:2])
    parser.add_argument("--features", type=int, default=len(FEATURES))
    arguments = parser.parse_args()
    features = FEATURES[: arguments.features]
    for rows in arguments.rows:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            if arguments.engines != ["view"]:
                for sample, span in spans(rows).items():
                    in_new_process(write_loans, folder / f"{sample}.parquet", *span, features)
            for engine in arguments.engines:
                case = engine, folder, rows, features
                before = in_new_process(hashing_seconds, *case)
                figures = in_new_process(measure, *case)
                scan = (before + in_new_process(hashing_seconds, *case)) / 2
                figures |= {"hashing s": round(scan, 2), "times": round(figures["CPU s"] / scan, 1)}
                print(f"{engine}, {rows:,} rows: {figures}", flush=True)


if __name__ == "__main__":
    main()
