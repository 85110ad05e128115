"""Checks that read single rows get a bounded sample of a lazy table."""

import numpy as np
import pandas as pd
import pytest

from skvalid import Sample, Suite, checks, compare
from skvalid.data import requests as ask
from skvalid.data.engines.lazy import drawing, source
from skvalid.exceptions import NeedsRows

ROWS, DRAWN = 20_000, 2_000
RNG = np.random.default_rng(0)
PLACE = np.arange(ROWS)
BOOK = pd.DataFrame(
    {
        "place": PLACE,
        "twice": 2 * PLACE,
        "loan": 2**60 + PLACE // 10,
        "kind": np.where(PLACE % 20, "common", "it's rare"),
        "p": RNG.random(ROWS),
        "w": PLACE % 4,
        "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(31 * (PLACE % 10), "D"),
    }
).assign(y=lambda book: book["p"] + RNG.normal(size=ROWS))
MODEL = {"target": "y", "prediction": "p"}


@pytest.fixture(autouse=True)
def small_draws(monkeypatch):
    monkeypatch.setattr(drawing, "DRAWN_ROWS", DRAWN)
    monkeypatch.setattr(source, "DRAWN_ROWS", DRAWN)
    monkeypatch.setattr(source, "_MANY_LEVELS", 200)


def places(sample):
    return sample.rows(ask.Number("place"), ask.Filled("place"))[0].astype(int)


def test_separate_calls_line_up_whatever_the_order_of_the_rows(engine):
    sample = Sample.of(engine(BOOK))
    drawn = places(sample)
    assert len(set(drawn)) == len(drawn) == pytest.approx(DRAWN, abs=200)
    assert drawn.mean() == pytest.approx(ROWS / 2, abs=600)
    assert (sample.rows(ask.Number("twice"))[0] == 2 * drawn).all()
    assert (sample.rows(ask.Outcome("kind", "it's rare"))[0] == (drawn % 20 == 0)).all()
    assert sample.source.values("loan").tolist() == BOOK["loan"][drawn].tolist()
    assert places(Sample.of(engine(BOOK[::-1]), **MODEL)).tolist() == drawn.tolist()


def test_whole_clients_are_drawn(engine):
    sample = Sample.of(engine(BOOK), client="loan")
    drawn, clients = places(sample), sample.row_clients()
    assert set(np.unique(drawn // 10, return_counts=True)[1]) == {10}
    assert len(set(zip(clients, drawn // 10, strict=True))) == len(set(clients)) == len(drawn) / 10
    assert sample.remarks == [
        f"it read a random sample of {len(drawn):,} of the table's 20,000 rows, drawn as whole "
        "clients"
    ]


@pytest.mark.parametrize("loans", [PLACE // 2_000, np.where(PLACE % 3, -1, PLACE)])
def test_clients_too_large_to_draw_are_refused(engine, loans):
    with pytest.raises(NeedsRows, match="some clients have too many rows"):
        places(Sample.of(engine(BOOK.assign(loan=loans)), client="loan"))


@pytest.mark.parametrize(
    "values", [np.where(PLACE % 2, PLACE, 0), PLACE % 2], ids=["one heavy row", "two rows"]
)
def test_equal_rows_are_drawn_one_by_one(engine, values):
    drawn = places(Sample.of(engine(pd.DataFrame({"place": values}))))
    assert len(drawn) == pytest.approx(DRAWN, abs=200)
    assert (drawn == 0).mean() == pytest.approx(0.5, abs=0.05)


def test_a_result_counts_its_rows_within_the_sample(engine):
    book = BOOK.assign(y=BOOK["y"].mask(PLACE % 5 == 0))
    drawn = places(Sample.of(engine(book)))
    drawn = drawn[drawn % 4 > 0]
    result = checks.Residuals(**MODEL, weight="w").evaluate(engine(book))
    lacking = int((drawn % 5 == 0).sum())
    assert (result.n_rows, result.n_dropped) == (len(drawn) - lacking, lacking)
    assert result.details["row_sample"] == {"rows": len(drawn), "of": 15_000}
    assert result.message.endswith(
        f"; it read a random sample of {len(drawn):,} of the table's 15,000 rows."
    )
    kept = book.iloc[drawn].dropna()
    mean = np.average(kept["y"] - kept["p"], weights=kept["w"])
    assert result.table["mean_error"][0] == pytest.approx(mean)


def test_a_sample_of_the_reference_is_named(engine):
    result = checks.ResidualComparison(**MODEL).fit(engine(BOOK)).evaluate(BOOK)
    count = len(places(Sample.of(engine(BOOK))))
    assert result.details["reference_row_sample"] == {"rows": count, "of": ROWS}
    assert result.message.endswith(
        f"; it read a random sample of {count:,} of the reference's 20,000 rows."
    )


def test_a_small_segment_is_fetched_whole_and_other_checks_read_every_row(engine):
    suite = Suite([checks.Residuals(), checks.MAE()], **MODEL, by="kind", client=False)
    report, exact = suite.evaluate(engine(BOOK)), suite.evaluate(BOOK)
    rare, common = (report.segments[level]["residuals"] for level in ("it's rare", "common"))
    assert rare.message == exact.segments["it's rare"]["residuals"].message
    assert (rare.n_rows, common.details["row_sample"]["of"]) == (1_000, 19_000)
    assert (report["mae"].n_rows, report["mae"].message) == (ROWS, exact["mae"].message)


def test_frequency_weights_are_not_sampled(engine):
    suite = Suite([checks.Residuals(), checks.MAE()], **MODEL, weight="w", weight_kind="frequency")
    assert "frequency weights" in suite.evaluate(engine(BOOK)).skipped["residuals"]


@pytest.mark.parametrize(("date", "run"), [(None, []), ("date", ["adwin", "page_hinkley"])])
def test_a_series_is_drawn_only_if_its_dates_give_the_order(engine, date, run):
    members = [checks.ADWIN(), checks.PageHinkley(), checks.MASE(), checks.MAE()]
    report = Suite(members, **MODEL, date=date).evaluate(engine(BOOK[:500]))
    assert list(report) == [*run, "mae"]
    assert all("in their order" in reason for reason in report.skipped.values())


@pytest.mark.slow
@pytest.mark.parametrize("detector", [checks.ADWIN, checks.PageHinkley])
@pytest.mark.parametrize("write", [lambda days: days, lambda days: days.dt.strftime("%Y-%m-%d")])
def test_a_detector_dates_a_shift_in_the_drawn_rows(engine, detector, write):
    steady = BOOK.assign(x=np.random.default_rng(1).normal(size=ROWS), date=write(BOOK["date"]))
    shifted = steady.assign(x=steady["x"] + 2 * (BOOK["date"] >= "2024-06-01"))
    check = detector(column="x", date="date").fit(engine(steady))
    assert check.evaluate(engine(steady)).light == "green"
    result = check.evaluate(engine(shifted))
    assert (result.light, result.value) == ("red", pytest.approx(2, abs=0.2))
    assert "a rise in x from 2024-06-04" in result.message
    assert f"a random sample of {result.n_rows:,} of the table's 20,000 rows" in result.message


def test_the_client_is_found_from_a_sample_of_its_levels(engine):
    book = BOOK.assign(amount=RNG.integers(2_000, size=ROWS))
    suite = Suite([checks.MAE()], **MODEL, date="date")
    assert suite.evaluate(engine(book))["mae"].params["client"] == "loan"
    assert suite.evaluate(engine(book.drop(columns="loan")))["mae"].params["client"] is None


def test_a_segment_of_placeholder_dates_is_no_series(engine):
    book = BOOK[:1_500].assign(part=PLACE[:1_500] < 60)
    book.loc[book["part"], "date"] = pd.Timestamp("1900-01-01")
    suite = Suite([checks.ADWIN(column="p")], date="date", by="part", client=False)
    segments = suite.evaluate(engine(book)).segments
    assert (segments[False]["adwin"].light, segments[False]["adwin"].n_rows) == ("green", 1_440)
    assert segments[True]["adwin"].message == "ADWIN could not be judged: it has no finite values."


@pytest.mark.parametrize("weights", [{}, {"weight": "one", "weight_kind": "frequency"}])
def test_a_draw_with_few_defaults_does_not_decide_a_comparison(engine, weights):
    book = BOOK[["p", "twice"]].assign(y=(BOOK["y"] > 3) * 1, twice=BOOK["twice"] / ROWS / 2, one=1)
    models = compare(
        {"old": "twice", "new": "p"}, engine(book), target="y", client=False, **weights
    )
    errors = [np.ptp(models[name]["gini"].interval) / 2 for name in ("old", "new")]
    found = models.differences["new"]["gini"]
    assert found.interval == pytest.approx(found.value + np.hypot(*errors) * np.array([-1, 1]))
    assert "the models count as independent" in models.notes[-1]
