"""What must hold for every check on any data."""

import datetime
import json
import math
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import skvalid
from skvalid import InputError, Light, Report, checks, metrics
from tests.checks.every_check import (
    SERIES,
    assert_same,
    assert_same_table,
    assert_same_verdict,
    book,
    book_pairs,
    build,
    close,
    each_check,
    examples,
    parameters,
    run,
)

RANKING = {
    "gini",
    "roc_auc",
    "ks",
    "accuracy_ratio",
    "lift",
    "pr_auc",
    "gain_curve",
    "bootstrap_gini",
    "information_value",
    "gini_difference",
    "relative_gini_change",
    "relative_pr_auc_change",
    "gini_by_period",
    "gini_trend",
    "auc_by_period",
    "lift_by_period",
    "model_comparison",
    "psi",
}
# Their value is a sum of weights.
SUMS = {"weighted_prediction", "missing_count"}


@pytest.mark.slow
@each_check(lambda check: check.key not in SERIES)
@examples(2)
@given(book_pairs())
def test_row_order_changes_nothing(check, books):
    shuffled = [frame.sample(frac=1, random_state=0) for frame in books]
    first, second = run(check, *books), run(check, *shuffled)
    assert_same(first, second)
    assert first.message == second.message


@each_check(lambda check: check.key in RANKING)
@examples(3)
@given(book_pairs(), st.sampled_from([np.log, np.sqrt, lambda p: 1e9 * p - 5, lambda p: p**7]))
def test_ranking_measures_survive_an_increasing_transform(check, books, transform):
    moved = [frame.assign(p=transform(frame["p"])) for frame in books]
    first, second = run(check, *books), run(check, *moved)
    assert_same_verdict(first, second)
    assert_same_table(first, second, only={"value", "n", "defaults", "contribution"})


@each_check(
    lambda check: (
        "higher_is_safer" in parameters(check)
        and check.spec.response != "probability"
        and check.key not in ("weighted_prediction", "score_density", "estimated_gini")
        and check.key not in ("drift_impact", "performance_change", "prediction_shift")
    )
)
@examples(2)
@given(book_pairs())
def test_reversing_the_score_with_higher_is_safer_changes_nothing(check, books):
    mirrored = [
        frame.assign(
            p=-frame["p"], x=-frame["x"] if "challenger" in check.spec.needs else frame["x"]
        )
        for frame in books
    ]
    labels = check.spec.response == "predict" and "cutoff" in parameters(check)
    labels |= "cutoff" in check.spec.needs
    first = run(check, *books, **{"cutoff": 0.3} if labels else {})
    second = run(check, *mirrored, higher_is_safer=True, **{"cutoff": -0.3} if labels else {})
    assert_same_verdict(first, second)
    if check.key not in ("psi", "information_value", "cutoff_table"):
        assert_same_table(first, second, only={"value", "n", "defaults", "x", "y"})


@pytest.mark.slow
@each_check(lambda check: check.spec.weighted and check.key not in SERIES)
@examples(2)
@given(book_pairs())
def test_frequency_weights_equal_repeated_rows(check, books):
    books = [frame.assign(w=frame["w"] * (np.arange(len(frame)) % 9 > 0)) for frame in books]
    repeated = [frame.loc[frame.index.repeat(frame["w"])].assign(w=1) for frame in books]
    weighted = run(check, *books, weight="w", weight_kind="frequency")
    plain = run(check, *repeated)
    assert_same_verdict(weighted, plain)
    assert_same_table(weighted, plain, only=set(plain.table) - {"n_dropped", "n_rows"})


def is_test(check):
    return check.spec.range == (0, 1) and "p-value" in check.spec.formula + check.spec.reading


@pytest.mark.slow
@each_check(
    lambda check: (
        check.spec.weighted
        and not is_test(check)
        and check.key not in SERIES | {"binomial_test", "bootstrap_gini", "feature_bootstrap_gini"}
        # Their values are from held-out rows, and repeated rows are dealt to both halves.
        and check.key not in ("weak_segments", "joint_drift")
        # An empty bin counts as half a row, and repeating the rows makes that share smaller.
        and not check.key.startswith("psi")
    )
)
@examples(1)
@given(book_pairs())
def test_whole_sampling_weights_give_the_point_estimate_of_repeated_rows(check, books):
    # Categories are cross-fitted in folds of independent rows, which repeated rows are not.
    numeric = {"features": ["x", "count"]} if "gini" in check.key and "feature" in check.key else {}
    repeated = [frame.loc[frame.index.repeat(frame["w"])].assign(w=1) for frame in books]
    weighted, plain = run(check, *books, weight="w", **numeric), run(check, *repeated, **numeric)
    assert close(weighted.value, plain.value)


@pytest.mark.slow
@each_check(lambda check: check.spec.weighted and check.key not in SUMS)
@examples(1)
@given(st.integers(0, 99))
def test_scaling_sampling_weights_changes_no_test_or_interval(check, seed):
    # Enough rows that no bin is empty, since half a row does depend on the weights' sum.
    books = book(seed, n=4_000, digits=2), book(seed + 1, n=4_000, digits=2)
    scaled = [frame.assign(w=frame["w"] * 1234.5) for frame in books]
    assert_same_verdict(run(check, *books, weight="w"), run(check, *scaled, weight="w"))


@each_check()
@examples(1)
@given(book_pairs())
@pytest.mark.slow
def test_containers_agree_and_are_not_changed(check, books):
    copies = [frame.copy(deep=True) for frame in books]
    expected = run(check, *books)
    for frame, copy in zip(books, copies, strict=True):
        pd.testing.assert_frame_equal(frame, copy)
    for convert in (
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda frame: frame.to_records(index=False),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype(object),
        lambda frame: frame.astype("category"),
    ):
        result = run(check, *map(convert, books))
        assert_same(result, expected)
        assert result.message == expected.message


@pytest.mark.slow
@each_check()
@examples(2)
@given(book_pairs())
def test_results_are_in_range_and_survive_json(check, books):
    result = run(check, *books)
    assert_well_formed(check, result)
    text = Report([result]).to_json()
    json.loads(text, parse_constant=pytest.fail)
    restored = Report.from_json(text)[result.name]
    assert restored == result
    assert restored.chart == result.chart or "nan" in text
    pd.testing.assert_frame_equal(restored.table, result.table)


def assert_well_formed(check, result):
    low, high = check.spec.range
    assert math.isnan(result.value) or low <= result.value <= high
    assert result.p_value is None or not (result.p_value < 0 or result.p_value > 1)
    assert not (math.isnan(result.value) and result.light == "green")
    if result.interval:
        slack = 1e-9 * max(abs(result.value), 1) if math.isfinite(result.value) else 0
        assert result.interval[0] - slack <= result.value <= result.interval[1] + slack
    assert result.message.endswith(".")


@each_check(lambda check: build(check).direction)
@examples(5)
@given(st.lists(st.floats(0, 1), min_size=4, max_size=4))
def test_lights_are_monotone_in_the_value(check, numbers):
    start = 1 if check.key == "vif" else 0
    *limits, one, two = (start + number for number in numbers)
    direction = build(check).direction
    policy = build(check, thresholds=tuple(sorted(limits, reverse=direction == "higher"))).policy
    better, worse = sorted([one, two], reverse=direction == "higher")
    assert policy.light(better).severity <= policy.light(worse).severity
    on_yellow, on_red = map(policy.light, policy.thresholds)
    if check.spec.passes_on_limit:
        assert on_yellow == Light.GREEN
        assert on_red != Light.RED
    else:
        assert on_yellow in (Light.YELLOW, Light.RED)
        assert on_red == Light.RED


@examples(20)
@given(book_pairs())
def test_accuracy_ratio_is_gini_is_twice_auc_less_one(books):
    frame = books[0]
    gini, auc, ratio = (
        build(c).evaluate(frame) for c in (checks.Gini, checks.RocAuc, checks.AccuracyRatio)
    )
    assert gini.value == pytest.approx(2 * auc.value - 1) == ratio.value
    # The same from the CAP curve's own trapezoids, over every distinct score.
    table = build(checks.CapTable, cutoffs=frame["p"].dropna().unique().tolist()).evaluate(frame)
    assert table.value == pytest.approx(gini.value)


values = st.lists(st.floats() | st.sampled_from([0.0, 1.0]), min_size=1, max_size=40)


@examples(100)
@given(values, values, st.integers(2, 12))
def test_psi_is_never_negative_and_zero_against_itself(reference, current, n_bins):
    assert metrics.population_stability_index(reference, current, n_bins=n_bins) >= 0
    assert metrics.population_stability_index(reference, reference, n_bins=n_bins) == 0


@examples(50)
@given(st.floats(1e-4, 1e4), st.floats(1, 100), st.floats(0.1, 100))
def test_doubling_the_odds_adds_pdo_points(odds, pdo, base_odds):
    scaler = skvalid.ScorecardScaler(pdo=pdo, base_odds=base_odds, rounding=None)
    probabilities = [1 / (1 + odds), 1 / (1 + 2 * odds)]
    points = scaler.transform(probabilities)
    assert points[1] - points[0] == pytest.approx(pdo)
    assert scaler.inverse_transform(points) == pytest.approx(probabilities)


ODD_COLUMNS = [
    lambda good: good.iloc[:1].repeat(len(good)).to_numpy(),
    lambda good: np.full(len(good), np.nan),
    lambda good: [None] * len(good),
    lambda good: good.mask(np.arange(len(good)) % 2 == 0),
    lambda good: good.astype(str),
    lambda good: np.arange(len(good)),
    lambda good: np.arange(len(good)) % 2 == 0,
    lambda good: pd.array([True, None, False] * len(good), dtype="boolean")[: len(good)],
    lambda good: np.resize([0.0, 1.0], len(good)),
    lambda good: np.resize([0.0, np.inf, 0.5, -np.inf], len(good)),
    lambda good: np.resize([1e-12, 1e12, 0.0, -3.0], len(good)),
    lambda good: np.resize(np.array([1, "a", 2.5, None], dtype=object), len(good)),
    lambda good: np.resize(np.array([Decimal("0.1"), Decimal(1), None]), len(good)),
    lambda good: np.resize(np.array([datetime.date(2024, 1, 5), None]), len(good)),
    lambda good: pd.date_range("2024-03-30", periods=len(good), freq="11D", tz="Europe/Berlin"),
    lambda good: pd.to_timedelta(np.arange(len(good)), "D"),
    lambda good: pd.Categorical(np.resize(["b", "a"], len(good)), ["b", "a", "z"], ordered=True),
    lambda good: np.resize(["", " ", "Ж", "<b>"], len(good)),
]


@st.composite
def odd_frames(draw):
    frame = book(draw(st.integers(0, 5)), n=60, digits=1).iloc[
        : draw(st.sampled_from([60, 1, 2, 3, 8]))
    ]
    spoilt = draw(
        st.dictionaries(st.sampled_from(list(frame)), st.sampled_from(ODD_COLUMNS), max_size=4)
    )
    return frame.assign(**{column: spoil(frame[column]) for column, spoil in spoilt.items()})


@each_check()
@examples(15)
@given(odd_frames(), odd_frames(), st.booleans(), st.sampled_from([None, "w"]))
@pytest.mark.slow
def test_any_frame_gives_a_result_or_an_input_error(check, reference, current, same, weight):
    try:
        result = run(
            check, current if same else reference, current, **{"weight": weight} if weight else {}
        )
    except InputError:
        return
    assert_well_formed(check, result)
    assert Report.from_json(Report([result]).to_json())[result.name] == result
