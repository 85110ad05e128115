"""The shortcuts that only a large table takes give what the plain methods give."""

import gc
import threading
import weakref
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from river import drift
from sklearn.linear_model import LinearRegression, LogisticRegression
from threadpoolctl import threadpool_info, threadpool_limits

from skvalid import Sample, Suite, checks, validate
from skvalid.data.engines.memory import source
from skvalid.stats.arrays import search_ascending
from skvalid.stats.summaries.distribution import RunningSum, sorted_with_order
from tests.checks.every_check import CHECKS, assert_same, book, build
from tests.engines.harness import PRESET_SETTINGS, differences, portfolio

ROWS = 70_000


def test_the_order_of_many_values_is_numpys_stable_one():
    rng = np.random.default_rng(0)
    awkward = [np.nan, -np.nan, np.inf, -np.inf, 5e-324, -5e-324, 1.0, np.nextafter(1, 2), -3.0]
    values = np.r_[rng.choice(awkward, ROWS), rng.normal(size=ROWS), 2.0**52 + rng.permutation(99)]
    rng.shuffle(values)
    expected = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    ascending, order = sorted_with_order(values)
    assert np.array_equal(order, expected)
    assert np.array_equal(ascending, values[expected])


def test_sorted_points_are_found_where_numpy_finds_them():
    rng = np.random.default_rng(0)
    values, points = (np.sort(rng.normal(size=ROWS).round(digits)) for digits in (2, 3))
    for some in (points, 3 * points, np.r_[-np.inf, points[:9_000], np.inf]):
        assert np.array_equal(search_ascending(values, some), np.searchsorted(values, some))


@pytest.mark.parametrize("length", [65_536, ROWS])
def test_a_few_running_sums_are_those_of_cumsum(length):
    rng = np.random.default_rng(0)
    weights = rng.integers(0, 4, length).astype(float)[::-1]
    totals = np.r_[0, np.cumsum(weights)]
    positions = np.r_[0, 1, 127, 128, 129, length - 1, length, rng.integers(length, size=9)]
    assert np.array_equal(
        RunningSum(weights).before(positions.reshape(2, 8)).ravel(), totals[positions]
    )
    goals = np.r_[totals[positions], totals[positions] - 0.5]
    expected = np.searchsorted(totals, goals) - 1
    assert np.array_equal(RunningSum(weights).reaching(goals), expected)


def large_book(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=ROWS)
    return pd.DataFrame(
        {
            "y": pd.Series(rng.random(ROWS) < 0.1 + 0.05 * (x > 0)).mask(rng.random(ROWS) < 0.01),
            "x": x,
            "tied": x.round(1),
            "gappy": np.where(rng.random(ROWS) < 0.1, np.nan, np.where(x > 3, np.inf, x)),
            "w": rng.integers(0, 4, ROWS) / 3,
        }
    )


@pytest.mark.parametrize("weight", [None, "w"])
def test_checks_that_share_a_sort_give_what_each_gives_alone(weight):
    reference, current = large_book(0), large_book(1)
    kinds = "UnusualValues FeaturePSI Leakage FeatureGiniDifference FeatureInformationValue"
    members = [getattr(checks, kind)(features=["x", "tied", "gappy"]) for kind in kinds.split()]
    for check in members:
        check.set_params(weight=weight, **({"target": "y"} if hasattr(check, "target") else {}))
    report = Suite(members, client=False).fit(reference).evaluate(current)
    for check in members:
        assert_same(report[check.key], check.fit(reference).evaluate(current))


@pytest.mark.slow
def test_adwin_finds_in_blocks_what_river_finds_row_by_row():
    values = np.random.default_rng(0).normal(size=300_000)
    values[200_000:202_000] += 1
    detector, alarms = drift.ADWIN(), []
    for position, value in enumerate(values.tolist()):
        detector.update(value)
        alarms += [position] if detector.drift_detected else []
    result = checks.ADWIN(column="x").evaluate(pd.DataFrame({"x": values}))
    assert result.table["position"].tolist() == pytest.approx(alarms, abs=100)
    assert (len(alarms), result.value) == (2, pytest.approx(1, abs=0.1))


@pytest.mark.slow
def test_merged_clients_give_the_interval_of_one_row_each():
    single = large_book(0).assign(id=range(ROWS))
    repeated = pd.concat([single] * 3)
    widths = [
        np.diff(checks.Gini(target="y", prediction="x", client=client).evaluate(rows).interval)[0]
        for rows, client in ((single, None), (repeated, "id"), (repeated[::-1], "id"))
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.04)
    assert widths[2] == pytest.approx(widths[1], rel=1e-9)


def test_a_shared_sort_keeps_special_codes_in_bins_of_their_own():
    reference, current = (large_book(seed)[["y", "tied"]] for seed in (0, 1))
    edges = {"tied": {"cuts": [-1, 1], "special": [0.5]}}
    suite = Suite([checks.UnusualValues(), checks.FeaturePSI()], features=["tied"], edges=edges)
    bins = suite.fit(reference).evaluate(current)["feature_psi"].details["bins"]["tied"]
    values = current["tied"]
    ordinary = pd.cut(values[values != 0.5], [-np.inf, -1, 1, np.inf]).value_counts()
    expected = np.array([*ordinary, values.eq(0.5).sum()]) / ROWS
    assert sorted(bins["current"]) == pytest.approx(sorted(expected))


def with_and_without_shortcuts(monkeypatch, report):
    found = []
    for least in (0, np.inf):
        monkeypatch.setattr(source, "_THREADED_ROWS", least)
        found.append({name: result.to_dict() for name, result in report().items()})
    assert not [one["message"] for one in found[0].values() if "failed with" in one["message"]]
    return found


@pytest.mark.slow
@pytest.mark.parametrize("roles", [{"weight": "w"}, {"client": "months"}])
def test_every_check_gives_the_same_with_the_shortcuts(monkeypatch, roles):
    suite = Suite([build(check) for check in CHECKS], **roles)
    reference, current = book(0, gaps=0.05), book(1)
    reports = with_and_without_shortcuts(
        monkeypatch, lambda: suite.fit(reference).evaluate(current)
    )
    assert not differences(*reports)


@pytest.mark.slow
@pytest.mark.parametrize("preset", [name for name in PRESET_SETTINGS if name != "lifetime_pd"])
def test_a_preset_gives_the_same_with_the_shortcuts(monkeypatch, preset):
    reference, current = (portfolio(ROWS, seed) for seed in (0, 1))
    settings = PRESET_SETTINGS[preset] | {"preset": preset}
    settings["features"] = [*settings["features"], "utilisation"]
    reports = with_and_without_shortcuts(
        monkeypatch, lambda: validate(current, reference, **settings)
    )
    assert not differences(*reports)


@pytest.fixture
def always_large(monkeypatch):
    monkeypatch.setattr(source, "_THREADED_ROWS", 0)


@pytest.mark.usefixtures("always_large")
def test_a_users_check_and_model_stay_in_the_calling_thread():
    seen = set()

    @dataclass(kw_only=True, eq=False, repr=False)
    class WatchedVif(checks.VIF):
        def measure(self, sample):
            seen.add(threading.current_thread())
            return super().measure(sample)

    class Model(LinearRegression):
        def predict(self, X):
            seen.add(threading.current_thread())
            return super().predict(X)

    loans, features = book(), ["x", "count"]
    model = Model().fit(loans[features], loans["loss"])
    own = Suite([WatchedVif(), checks.SampleOverlap()], features=features, n_jobs=2)
    fitted = Suite(
        [checks.WeakSegments(), checks.ADWIN()], target="loss", estimator=model, n_jobs=2
    )
    for suite in (own, fitted):
        seen.clear()
        suite.evaluate(loans[[*features, "loss"]])
        assert seen == {threading.current_thread()}


@pytest.mark.usefixtures("always_large")
def test_one_job_starts_no_thread_and_changes_no_digit(monkeypatch):
    settings = PRESET_SETTINGS["pd_model"] | {"by": "housing"}
    threaded = validate(portfolio(seed=1), portfolio(), **settings, n_jobs=3)
    monkeypatch.setattr(source, "ThreadPoolExecutor", None)
    alone = validate(portfolio(seed=1), portfolio(), **settings, n_jobs=1)
    assert [(r.message, r.table.to_json()) for r in alone.values()] == [
        (r.message, r.table.to_json()) for r in threaded.values()
    ]


def test_a_tables_arrays_go_when_its_sample_goes():
    sample = Sample.of(book(), target="y", prediction="p")
    sample.ranking()
    held = weakref.ref(sample.source)
    gc.disable()
    try:
        del sample
        assert held() is None
    finally:
        gc.enable()


def test_work_within_a_thread_starts_no_further_threads():
    def inner(_):
        found = source.in_threads(lambda _: threading.current_thread(), range(5), 2, None)
        return set(found) == {threading.current_thread()} != {threading.main_thread()}

    assert all(source.in_threads(inner, range(5), 2, None))


def counts():
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}


def test_a_model_has_the_threads_of_blas_and_the_checks_do_not(books):
    seen = {}

    class Model(LogisticRegression):
        def fit(self, X, y):
            seen["fit"] = counts()
            return super().fit(X, y)

        def predict_proba(self, X):
            seen["predict"] = counts()
            return super().predict_proba(X)

    class Watching(checks.Gini):
        def measure(self, sample):
            found = super().measure(sample)
            seen["check"] = counts()
            return found

    suite = Suite([Watching(estimator=Model(), estimator_features=["dti"])], target="default")
    with threadpool_limits(2, "blas"):
        before = counts()
        suite.fit(books.train).evaluate(books.test)
        assert seen["fit"] == seen["predict"] == before
        assert seen["check"] <= {1}
        assert counts() == before


def test_blas_gets_its_threads_back_when_two_reports_overlap():
    with threadpool_limits(2, "blas"):
        before, first, second = counts(), *(source.without_blas_threads() for _ in range(2))
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert counts() <= {1}
        second.__exit__(None, None, None)
        assert counts() == before
