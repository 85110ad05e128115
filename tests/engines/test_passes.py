"""Probes that share a query, and how much comes back from the engine."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest

from skvalid import InputError, Sample, Suite, checks
from skvalid.data import requests as ask
from skvalid.data.engines.lazy import facts
from skvalid.data.engines.lazy.dialects import Engine
from skvalid.data.engines.lazy.stage import Stage
from tests.engines.harness import results_of_queries


def test_an_identifier_is_not_fetched(engine):
    count, found = 30_000, []
    frame = pd.DataFrame(
        {"id": [f"{n}@bank.test" for n in range(count)], "y": np.arange(count) % 2}
    )
    members = [checks.FeatureGini(), checks.HHI(), checks.Mode(column="id")]
    suite = Suite(members, target="y", grade="id", features=["id"])
    fetched = map(len, results_of_queries(lambda: found.append(suite.evaluate(engine(frame)))))
    (report,) = found
    assert all(r.light == "grey" and "30,000" in r.message for r in report.values())
    assert max(fetched) <= 1_000


def test_shared_keys_keep_their_gaps_and_signs(engine):
    rng = np.random.default_rng(0)
    ends = {"a": (-3, 2), "b": (10**9, 10**9 + 4), "c": (0, 2)}
    frame = pd.DataFrame({name: rng.integers(*span, 500) for name, span in ends.items()})
    frame = frame.astype("Int64").mask(rng.random(frame.shape) < 0.1)
    sample = Sample.of(engine(frame))
    found = sample.each(lambda name: sample.sums(by=[ask.Level(name, keep_missing=True)]), ends)
    for name, sums in zip(ends, found, strict=True):
        expected = frame[name].value_counts().to_dict() | {None: frame[name].isna().sum()}
        assert dict(zip(sums.labels, sums.rows, strict=True)) == expected


def test_what_holds_in_a_filtered_table_is_not_assumed_of_the_whole(engine):
    frame = pd.DataFrame({"late": [0, 0, 1, 1], "x": [1.0, 2.0, np.nan, np.inf]})
    whole = Sample.of(engine(frame)).source
    request = ask.Sums((), (ask.Number("x"),))
    tables = whole, whole.where(ask.InRange("late", 1))
    assert whole.map(lambda table: table.summary(request).n_rows, tables) == [2, 2]


def test_correlations_keep_their_digits_in_a_segment_far_from_the_mean(engine):
    x, noise = np.random.default_rng(0).normal(size=(2, 400))
    far = np.arange(400) % 2
    frame = pd.DataFrame({"x": x + 1e7 * far, "y": x + noise, "far": far})
    part = Sample.of(engine(frame)).source.segment("far", 0)
    expected = np.corrcoef(x[::2], (x + noise)[::2])
    assert part.summary(ask.Moments(("x", "y"))).matrix == pytest.approx(expected, rel=1e-9)


def test_the_sketches_and_the_digest_share_a_scan(engine, monkeypatch):
    for module in ("drawing", "source"):
        monkeypatch.setattr(f"skvalid.data.engines.lazy.{module}.DRAWN_ROWS", 1_000)
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(3_000, 3)), columns=["x", "z", "y"])
    reference, current = engine(rows[:2_000]), engine(rows[1_500:])
    suite = Suite([checks.SampleOverlap(), checks.FillRate()], target="y", features=["x"])
    scans, frame = [], Stage.frame

    def counting(stage, *wanted):
        scans.append(len(stage._hashes))
        return frame(stage, *wanted)

    with mock.patch.object(Stage, "frame", counting):
        suite.fit(reference)
        # The rows that another engine can compare with are drawn by a single hash.
        assert [count for count in scans if count > 1] == [4]
        scans.clear()
        report = suite.evaluate(current)
    assert [count for count in scans if count] == [3]
    assert report["sample_overlap"].details["shared_share"] == pytest.approx(1 / 3, abs=0.06)
    alone = Sample.of(current).summary(ask.Digest(("x", "y")))
    assert report.samples["current"].digest == alone


def test_aggregates_that_are_spread_over_several_queries_all_come_back(engine, monkeypatch):
    monkeypatch.setattr(Engine, "max_aggregates", 4)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 4)), columns=list("abcd"))
    found = Sample.of(engine(frame)).correlations(list(frame), pairwise=True)
    assert found.matrix == pytest.approx(frame.corr().to_numpy())
    assert np.diag(found.means) == pytest.approx(frame.mean().to_numpy())
    assert np.diag(found.deviations) == pytest.approx(frame.std(ddof=0).to_numpy())


def test_the_head_of_a_long_table_settles_only_columns_that_are_varied_there(engine, monkeypatch):
    monkeypatch.setattr(facts, "_HEAD_ROWS", 200)
    monkeypatch.setattr(facts, "_MAX_GROUPS", 80)
    place = np.arange(5_000.0)
    frame = pd.DataFrame({"early": place, "late": place.clip(4_000), "few": place % 7})
    frame = frame.assign(codes=frame["few"].astype(int), late_codes=frame["late"].astype(int))
    sample = Sample.of(engine(frame))
    assert [len(sample.sums(by=[ask.Level(name)])) for name in ("few", "codes")] == [7, 7]
    for name in ("early", "late", "late_codes"):
        with pytest.raises(InputError, match=f"{name}', which has over 80 distinct values"):
            sample.sums(by=[ask.Level(name)])


def test_a_short_table_has_the_overlap_that_it_has_in_memory(engine):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(9_000, 3)), columns=["x", "y", "z"])
    values = [
        checks.SampleOverlap().fit(table(rows[:5_000])).evaluate(table(rows[4_000:])).value
        for table in (engine, pd.DataFrame)
    ]
    assert values[0] == values[1] == pytest.approx(0.2, abs=0.04)
