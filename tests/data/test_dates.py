"""Dates that are placeholders, ids, period numbers or an index, and other cells that mislead."""

import datetime
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skvalid import Suite, checks, validate
from skvalid.data import Sample
from skvalid.data.requests import DateRange
from skvalid.datasets import make_credit_portfolio
from skvalid.exceptions import InputError
from tests.engines import harness

ROLES = {"target": "default", "prediction": "pd", "date": "date"}
SPELLINGS = {
    "dates": (lambda day: day, None),
    "iso": (datetime.date.isoformat, None),
    "numbers": (lambda day: day.year * 10_000 + day.month * 100 + day.day, "%Y%m%d"),
}


@pytest.fixture(params=["in_memory", "on_duckdb", "on_polars"])
def engine(request):
    return getattr(harness, request.param)


def rates(table, **roles):
    return checks.DefaultRateByPeriod(target="default", date="date", **roles).evaluate(table)


@pytest.mark.slow
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_placeholders_give_the_results_of_missing_dates_and_are_counted(engine, spelling):
    write, date_format = SPELLINGS[spelling]
    reference, gapped, marked = harness.with_placeholders(write)
    members = [checks.PSIByPeriod(features=["dti"]), checks.AucByPeriod()]
    suite = Suite(members, by="product", date_format=date_format, **ROLES).fit(reference)
    found, expected = suite.evaluate(engine(marked)), suite.evaluate(gapped)
    for level in (None, *expected.segments):
        one, other = (r if level is None else r.segments[level] for r in (found, expected))
        rows = gapped if level is None else gapped[gapped["product"] == level]
        count = rows["date"].isna().sum()
        for name in other:
            pd.testing.assert_frame_equal(one[name].table, other[name].table)
            assert one[name].details["placeholder_dates"] == count
            assert f"count as missing ({count} rows)" in one[name].message
        assert harness.without_digest(one.samples["current"]) == harness.without_digest(
            other.samples["current"]
        )


def test_placeholders_do_not_order_a_series():
    reference, gapped, marked = harness.with_placeholders(lambda day: day)
    check = checks.PageHinkley(prediction="pd", date="date").fit(reference)
    found, expected = check.evaluate(marked), check.evaluate(gapped)
    assert found.n_rows == expected.n_rows == gapped["date"].count()
    assert "count as missing (61 rows)" in found.message


@pytest.mark.parametrize(
    ("rows", "years"),
    [
        ({"2024-12-31": 10, "9999-12-31": 90}, ["2024"]),
        ({"2024-12-31": 10, "1970-01-01": 90, "1899-12-30": 5, "2099-12-31": 50}, ["2024"]),
        ({"2024-01-31": 99, "2024-02-29": 99, "2204-01-31": 1}, ["2024"]),
        ({"1995-12-31": 50, "2024-12-31": 50}, ["1995", "2024"]),
        ({"2010-06-30": 1, "2024-12-31": 999}, ["2010", "2024"]),
        ({"2024-12-31": 95} | {f"1990-0{month}-01": 1 for month in range(1, 6)}, ["1990", "2024"]),
    ],
)
def test_which_dates_are_real(engine, rows, years):
    frame = pd.DataFrame({"date": np.repeat(list(rows), list(rows.values()))})
    frame["default"] = np.arange(len(frame)) % 2
    assert list(rates(engine(frame), period="year").table["period"]) == years


@pytest.mark.slow
@pytest.mark.parametrize("role", ["date", "prediction"])
@pytest.mark.parametrize(
    ("pattern", "form"),
    [("KX-7{:05}", "AA-999999"), ("Li{:03}", "Aa999"), ("7-{:05}", "9-99999")],
)
def test_a_message_shows_the_form_of_an_id(engine, role, pattern, form):
    frame = make_credit_portfolio(300)
    frame["id"] = [pattern.format(row) for row in range(300)]
    report = Suite([checks.AucByPeriod()], **ROLES | {role: "id"}).evaluate(engine(frame))
    assert f"of the form {form!r}" in report["auc_by_period"].message
    stored = report.to_json()
    assert not [name for name in frame["id"] if name in stored]


def test_the_advice_on_period_numbers_works(engine):
    frame = pd.DataFrame({"date": np.arange(120) // 2 + 1, "default": np.arange(120) % 2})
    with pytest.raises(InputError, match="period='month'") as refusal:
        rates(engine(frame))
    advice = re.search(r"as in (.*) for a month 1", str(refusal.value))[1]
    frame["date"] = eval(advice, {"numpy": np, "numbers": frame["date"]})
    periods = rates(engine(frame), period="month").table["period"]
    assert list(periods) == list(pd.period_range("2020-01", periods=60, freq="M").astype(str))


@pytest.mark.parametrize("index", ["date", "pd", ["grade", "default"]])
def test_a_column_in_the_index_is_named_as_such(index):
    with pytest.raises(InputError, match=r"in the frame's index.*reset_index\(\)"):
        validate(make_credit_portfolio(300).set_index(index), **ROLES)


def test_an_unnamed_index_of_dates_is_named_as_such():
    frame = make_credit_portfolio(300).set_index("date").rename_axis(None)
    with pytest.raises(InputError, match=r"reset_index\(names='date'\)"):
        rates(frame)
    assert rates(frame.reset_index(names="date")).n_rows == 300


def test_a_row_of_units_is_named_as_the_cause(engine):
    frame = make_credit_portfolio(600)[["default", "pd"]].astype(str)
    frame.loc[0] = "-"
    report = validate(engine(frame), target="default", prediction="pd")
    messages = [result.message for result in report.values() if result.light == "grey"]
    assert all("such as '-', among its numbers" in message for message in messages), messages
    assert report.light == "grey"


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, dict])
def test_a_segment_hands_out_its_own_rows(container):
    table = container({"x": [1, 2, 3, 4], "by": ["a", "b", "a", "b"], "half": [0, 0, 1, 1]})
    segment = Sample.of(table).source.segment("by", "b")
    assert list(segment.native(["x"])["x"]) == list(segment.native(None)["x"]) == [2, 4]
    assert list(segment.segment("half", 1).native(None)["x"]) == [4]


@pytest.mark.parametrize("time", ["25:00", "24:00:00", "10:61", "10:00:60", "1", "10:00 Smith"])
def test_an_impossible_time_of_day_is_refused(engine, time):
    frame = pd.DataFrame({"date": ["2024-01-31 09:00", f"2024-01-31 {time}"], "default": [0, 1]})
    with pytest.raises(InputError, match="time is not valid"):
        rates(engine(frame))


def test_every_spelling_of_a_time_stays_on_its_day(engine):
    times = ["23", "2330", "233015.5Z", "9:5:3", "23:30:15.123456789", "23:30 UTC", "23-05"]
    times += ["23:59:59-08:00", "2330-0800", "00:00 +14"]
    frame = pd.DataFrame({"date": [f"2024-01-31T{time}" for time in times], "default": [0, 1] * 5})
    table = rates(engine(frame), period="month").table
    assert (list(table["period"]), list(table["n"])) == (["2024-01"], [10])


def test_a_segment_has_the_range_of_its_own_dates():
    days = ["2024-01-05", "2024-03-01", "2024-02-10", None, "2024-04-30"]
    source = Sample.of(pd.DataFrame({"day": days, "by": list("abbba")})).source
    assert source.segment("by", "b").summary(DateRange("day", None)) == ("2024-02-10", "2024-03-01")


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["2024-01-02", "2024-01-02 10:30:00", None], ["2024-01-02", "2024-01-02T10:30:00"]),
        (["2024-01-02 10:30:00.25"], ["2024-01-02T10:30:00.250000"]),
        # The clocks went back, so these two instants are one local time.
        (["2024-10-27 00:30Z", "2024-10-27 01:30Z"], ["2024-10-27T02:30:00"]),
    ],
)
def test_a_time_is_labelled_as_it_was_written_down(cells, labels):
    times = pd.to_datetime(cells, format="ISO8601")
    times = times.tz_convert("Europe/Warsaw") if times.tz else times
    assert Sample.of({"when": times}).levels("when").labels == labels
