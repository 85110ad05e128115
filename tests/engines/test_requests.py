"""Single requests on awkward columns, and what a lazy table refuses."""

from dataclasses import dataclass
from unittest import mock

import duckdb
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

from skvalid import InputError, Suite, checks, validate
from skvalid.core import Measurement
from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.data.engines.lazy.dialects import Engine
from tests.engines.awkward import REFUSED, REQUESTS, assert_same_answers
from tests.engines.harness import on_polars, portfolio

BOOK = portfolio()
ROLES = {"target": "default", "prediction": "pd"}


@pytest.mark.slow
@pytest.mark.parametrize("segment", [None, ("flag", None)], ids=["whole", "segment"])
def test_answers_and_errors_are_those_of_memory(engine, segment):
    assert_same_answers(engine, REQUESTS + REFUSED, segment)


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda X: checks.Gini(prediction="pd").evaluate(X, BOOK["default"]), "target="),
        (lambda X: checks.Gini(**ROLES).evaluate(X, sample_weight=BOOK["w"]), "weight="),
        (lambda X: validate(X, target="default", estimator=LogisticRegression()), "prediction="),
        (
            lambda X: Suite([checks.Gini(estimator=LogisticRegression())], target="default").fit(X),
            "prediction=",
        ),
    ],
)
def test_values_beside_the_table_are_refused_before_any_work(engine, call, remedy):
    table = engine(BOOK)
    with mock.patch.object(Engine, "collect") as collect, pytest.raises(InputError, match=remedy):
        call(table)
    collect.assert_not_called()


def test_rows_needed_in_the_reference_skip_the_check(engine):
    suite = Suite([checks.ADWIN(), checks.Gini()], **ROLES).fit(engine(BOOK))
    report = suite.evaluate(BOOK)
    assert list(report) == ["gini"]
    assert "single rows" in report.skipped["adwin"]


def test_digest_follows_the_values_and_not_their_order(engine):
    def digest(frame):
        return Sample.of(engine(frame)).summary(ask.Digest(("pd", "grade", "date")))

    swapped = BOOK.assign(pd=BOOK["pd"].to_numpy()[::-1])
    later = BOOK.assign(date=BOOK["date"] + pd.Timedelta(hours=1))
    assert digest(BOOK) == digest(BOOK[::-1]) == digest(BOOK.assign(age=0))
    assert len({digest(frame) for frame in (BOOK, swapped, later, BOOK[1:])}) == 4
    assert digest(BOOK).startswith(("duckdb-", "polars-"))


def test_no_rows(engine):
    assert checks.Gini(**ROLES).evaluate(engine(BOOK[:0])).light == "grey"
    with pytest.raises(InputError, match="empty"):
        validate(engine(BOOK[:0]), **ROLES)


def test_a_faulty_term_fails_its_own_check_alone(engine):
    @dataclass(kw_only=True, eq=False, repr=False)
    class Branching(checks.Gini):
        def measure(self, sample):
            sums = sample.totals(lambda xp, p: 1 if p > 0.5 else 0, of=[sample.prediction])
            return Measurement(value=sums.means[0, 0])

    report = Suite([Branching(), checks.Gini()], **ROLES).evaluate(engine(BOOK))
    assert "xp.where" in report["branching"].message
    assert report["gini"].value == pytest.approx(checks.Gini(**ROLES).evaluate(BOOK).value)


def test_a_list_column_is_grey_and_the_rest_are_judged(engine):
    frame = BOOK[["age"]].assign(tags=[[1, 2]] * len(BOOK))
    result = checks.FeaturePSI().fit(engine(frame)).evaluate(engine(frame))
    assert result.table["value"][0] == 0
    assert "neither numbers, text nor dates" in result.not_judged["tags"]
    assert checks.Describe().evaluate(engine(frame)).table["count"].tolist() == [len(BOOK)] * 2


def test_only_a_polars_enum_declares_an_order():
    order = ["low", "high"]
    frame = pl.LazyFrame({"g": order, "c": order}, {"g": pl.Enum(order), "c": pl.Categorical})
    relation = duckdb.connect().sql("SELECT 'low'::ENUM('high', 'low') AS g")
    assert Sample.of(frame, grade="g").scale.labels == ("low", "high")
    assert not Sample.of(frame, grade="c").scale.ordered
    assert not Sample.of(relation, grade="g").scale.ordered


def test_repeated_names_are_refused():
    relation = duckdb.connect().sql("SELECT 1 AS a, 2 AS a")
    with pytest.raises(InputError, match="Several columns"):
        checks.Mean(column="a").evaluate(relation)


def test_too_many_spelt_dates_ask_for_a_date_type(engine):
    stamps = pd.date_range("2024-01-01", periods=60_000, freq="min")
    frame = pd.DataFrame({"at": np.datetime_as_string(stamps.to_numpy(), "m")})
    sample = Sample.of(engine(frame))
    assert sample.summary(ask.DateRange("at", None)) == ("2024-01-01", "2024-02-11")
    with pytest.raises(InputError, match="Convert it to a date"):
        sample.summary(ask.DateRange("at", "%Y-%m-%dT%H:%M"))


def test_a_narwhals_frame_stays_lazy():
    assert checks.Mean(column="age").evaluate(nw.from_native(on_polars(BOOK))).n_rows == len(BOOK)


@pytest.mark.parametrize("scan", [duckdb.connect().read_csv, pl.scan_csv], ids=["duckdb", "polars"])
def test_an_error_of_the_engine_quotes_no_cell(scan, tmp_path):
    path = tmp_path / "loans.csv"
    path.write_text("default,pd\n" + "0,0.1\n" * 50_000 + "1,Lindqvist\n")
    with pytest.raises(InputError, match="could not read the table") as refusal:
        checks.Gini(**ROLES).evaluate(scan(str(path)))
    assert "Lindqvist" not in str(refusal.value)
    assert "Lindqvist" in str(refusal.value.__cause__)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("start", [0.5, 0, 2**60])
def test_the_heaviest_of_many_numbers_are_those_of_pandas(start, weighted):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": start + rng.integers(3_000, size=4_000)})
    table["w"] = rng.integers(3, size=4_000) if weighted else 1
    table["other"] = np.where(rng.random(4_000) < 0.1, np.nan, 1.0)
    sample = Sample.of(table, weight="w", weight_kind="frequency") if weighted else Sample.of(table)
    found = sample.summary(ask.Frequent("x", sample.weight, ("other",), limit=50))

    used = table.dropna().query("w > 0")
    sums = used.groupby("x")["w"].sum().sort_values(ascending=False, kind="stable")
    assert (found.labels, list(found.weight)) == (list(sums.index[:50]), list(sums[:50].values))
    assert (found.n_levels, found.rows, found.total) == (len(sums), len(used), used["w"].sum())
