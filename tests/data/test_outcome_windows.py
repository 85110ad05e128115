"""Which rows ``horizon`` and ``as_of`` leave out, and what the report says of them."""

import duckdb
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from skvalid import InputError, Suite, checks, presets, validate
from tests.books import ENGINES, PD, loans

WINDOW = {**PD, "date": "date", "horizon": 12}


def gini(rows):
    return pytest.approx(2 * roc_auc_score(rows.y, rows.pd) - 1)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "typos", [["2034-03-01"], ["2025-12-01"] * 3, ["2025-04-01", "2042-01-01"]]
)
def test_stray_dates_do_not_close_the_windows(engine, typos):
    frame = loans()
    frame.loc[: len(typos) - 1, "date"] = pd.to_datetime(typos)
    closed = frame[frame.date <= "2023-12-01"]
    report = Suite([checks.Gini()], **WINDOW).evaluate(engine(frame))
    assert report["gini"].value == gini(closed)
    assert report.assumptions[-1] == (
        f"The checks on outcomes leave out the {len(frame) - len(closed):,} rows that have an "
        "outcome window of 12 months that is still open on 2024-12-01."
    )


def test_a_small_last_snapshot_is_no_stray():
    frame = loans(months=1).assign(
        date=lambda rows: [f"{2010 + row % 12}-12-31" for row in rows.index]
    )
    frame = frame[(frame.date < "2021") | (frame.index < 240)]
    assert checks.Gini(**WINDOW).evaluate(frame).details["as_of"] == "2021-12-31"


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("blank", [None, "9999-12-31"])
@pytest.mark.parametrize("as_of", [None, "2030-01-01"])
def test_rows_without_a_date_are_excluded(engine, blank, as_of):
    frame = loans()
    closed = frame[(frame.index % 4 > 0) & (frame.date <= ("2029" if as_of else "2023-12-01"))]
    frame["date"] = frame.date.astype(str).mask(frame.index % 4 == 0, blank)
    report = validate(engine(frame), **WINDOW, as_of=as_of)
    assert report["gini"].value == gini(closed)
    assert report["excluded_rows"].value == pytest.approx(0.25)
    assert repr(report.answers["data"]).startswith(
        "red: 25% of the rows lack a date, an outcome or"
    )


@pytest.mark.parametrize("text", ["infinity", "-infinity"])
def test_duckdbs_infinite_dates_are_no_dates(text):
    frame = loans()
    table = duckdb.from_df(frame).project(
        f"* REPLACE (if(x2 > 1, '{text}'::DATE, date::DATE) AS date)"
    )
    closed = frame[(frame.x2 <= 1) & (frame.date <= "2023-12-01")]
    assert checks.Gini(**WINDOW).evaluate(table).value == gini(closed)


def test_as_of_needs_a_horizon():
    for call in (validate, lambda rows, **roles: checks.Gini(**roles).evaluate(rows)):
        with pytest.raises(InputError, match="pass horizon=, in months"):
            call(loans(), **PD, date="date", as_of="2023-06-30")


@pytest.mark.parametrize(
    ("start", "months", "last_kept"),
    [
        ("2019-01-01", 13, "2020-01-01"),
        ("2019-01-01", 6, "2019-06-01"),
        ("2022-01-01", 36, "2023-12-01"),
    ],
)
def test_every_way_to_fit_keeps_the_same_rows_of_the_reference(start, months, last_kept, tmp_path):
    reference, current = loans(2_000, 1, start, months), loans(2_000)
    kept = reference[reference.date <= last_kept]
    presets.pd_model(**WINDOW).fit(reference).save(tmp_path / "suite.json")
    report = Suite.load(tmp_path / "suite.json").evaluate(current)
    for result in (
        report["gini_difference"],
        validate(current, reference, **WINDOW)["gini_difference"],
        checks.GiniDifference(**WINDOW).fit(reference).evaluate(current),
    ):
        assert result.details["reference"] == gini(kept)
    stated = f"the {len(reference) - len(kept):,} rows of the reference that have an outcome window"
    assert (stated in " ".join(report.assumptions)) == (len(kept) < len(reference))


def test_one_row_is_no_further_snapshot():
    frame = loans(4_000).assign(date=pd.to_datetime(["2022-12-31", "2023-12-31"] * 2_000))
    frame.loc[0, "date"] = pd.Timestamp("2024-12-31")
    result = checks.Gini(**PD, date="date", horizon=12).evaluate(frame)
    assert (result.n_rows, result.details["as_of"]) == (1_999, "2023-12-31")
