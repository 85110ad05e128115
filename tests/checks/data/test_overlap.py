"""Rows of the reference are found again, whatever engine and types hold them."""

import duckdb
import numpy as np
import pandas as pd
import pytest

from skvalid import checks, validate
from tests.books import ENGINES, PD, loans

LOANS = loans(2_000).assign(id=lambda rows: rows.index + 10**9)
CHANGES = {
    "none": lambda rows: rows,
    "float32": lambda rows: rows.astype({"x1": "float32", "ead": "float32"}),
    "seconds": lambda rows: rows.astype({"date": "datetime64[ms]"}),
    "iso_text": lambda rows: rows.astype({"date": str}),
    "iso_times": lambda rows: rows.assign(date=rows.date.dt.strftime(" %Y-%m-%dT09:30:15+02:00")),
    "arrow": lambda rows: rows.astype({"date": "date32[pyarrow]"}),
    "days": lambda rows: rows.assign(date=rows.date.dt.date),
    "categories": lambda rows: rows.astype({"purpose": "category", "id": float}),
}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("now", ENGINES)
@pytest.mark.parametrize("before", ENGINES[:2])
def test_half_the_rows_are_the_references(before, now, change):
    check = checks.SampleOverlap(target="y").fit(before(LOANS[:1_000]))
    result = check.evaluate(now(CHANGES[change](LOANS)))
    assert (result.light, result.details["shared_share"]) == ("red", 0.5)


def test_rows_that_differ_in_the_last_digit_of_an_id_are_no_copies():
    result = checks.SampleOverlap().fit(LOANS).evaluate(LOANS.assign(id=LOANS.id + 1))
    assert (result.light, result.details["shared_share"]) == ("green", 0)


def test_a_reference_that_was_drawn_from_is_scaled_up(monkeypatch):
    for module in ("source", "drawing"):
        monkeypatch.setattr(f"skvalid.data.engines.lazy.{module}.DRAWN_ROWS", 2_000)
    frame = loans(16_000)
    result = checks.SampleOverlap().fit(duckdb.from_df(frame[:8_000])).evaluate(frame)
    assert result.value == pytest.approx(0.5, abs=0.08)


def test_rows_that_cannot_be_compared_get_no_green():
    reference = LOANS[["y", "pd", "x1"]].rename(columns={"pd": "old"})
    result = checks.SampleOverlap(target="y").fit(reference).evaluate(LOANS)
    assert result.light is None
    assert result.message == "Rows were not compared with the reference, which has other columns."
    coarse = LOANS.assign(pd=LOANS.pd.round(1))[["y", "pd"]]
    assert "Rows were not compared with the reference" in str(
        validate(coarse, coarse, **PD).answers["data"]
    )


def test_dates_in_duckdbs_own_time_zone_get_no_green():
    frame = LOANS.assign(date=LOANS.date.dt.tz_localize("Asia/Tokyo"))
    assert checks.SampleOverlap().fit(frame).evaluate(duckdb.from_df(frame)).light != "green"


def test_rows_that_are_mostly_equal_by_chance_are_not_called_shared():
    rng = np.random.default_rng(0)
    before, now = ({"a": np.r_[rng.random(7_000), rng.integers(30, size=3_000)]} for _ in range(2))
    now["a"][:1_000] = before["a"][:1_000]
    answer = validate(now, before, preset="data_profile", features=["a"]).answers["data"]
    assert answer.message.endswith("chance would explain, so the test may not be independent.")


@pytest.mark.parametrize("dormant", range(4))
def test_one_row_with_many_copies_is_seen_in_the_reference_too(dormant):
    rng = np.random.default_rng(0)
    before, now = ({"a": np.r_[rng.random(9_000), [dormant] * 1_000]} for _ in range(2))
    result = checks.SampleOverlap().fit(before).evaluate(now)
    assert result.details["reference_duplicate_share"] > 0.099
    assert result.light == "green"


def test_repeats_are_compared_in_the_same_columns():
    def rows(seed):
        rng = np.random.default_rng(seed)
        return pd.DataFrame(
            {"pd": rng.integers(900, size=2_500), "y": rng.integers(12, size=2_500)}
        )

    before, now = rows(0), rows(1)
    result = checks.SampleOverlap(target="y").fit(before).evaluate(now)
    assert result.details["reference_duplicate_share"] == pytest.approx(before.duplicated().mean())
    assert result.value < 0.02
