"""WeakSegments finds what was planted, and nothing in a sound model."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from skvalid import checks, validate
from skvalid.checks.explanation import slices
from skvalid.checks.explanation.drawn_rows import draw_rows
from tests.benchmarks.weak_segments import CASES, alarm_rate, amounts, labels, loans


def judge(frame, **settings):
    settings = {"features": ["channel"]} | settings
    return checks.WeakSegments(target="y", prediction="p", **settings).evaluate(frame)


def counts(broker=0.2, others=0.1):
    """Give a million loans with a PD of 10% as a table of counts."""
    cells = {"broker": (1e5, broker), "web": (4e5, others), "branch": (5e5, others)}
    rows = [
        (channel, y, round(n * (rate if y else 1 - rate)))
        for channel, (n, rate) in cells.items()
        for y in (0, 1)
    ]
    return pd.DataFrame(rows, columns=["channel", "y", "n"]).assign(p=0.1)


COUNTED = {"weight": "n", "weight_kind": "frequency"}


@pytest.mark.parametrize(
    ("rate", "fault", "gap"), [(0.2, "prediction too low", 1), (0.04, "prediction too high", 0.6)]
)
def test_a_segment_is_named_with_its_size_and_gap(rate, fault, gap):
    result = judge(counts(rate), **COUNTED)
    row = result.table.iloc[0]
    assert (row["segment"], row["fault"]) == ("channel is broker", fault)
    assert [row["share"], row["predicted"]] == pytest.approx([0.1, 0.1])
    assert row["value"] == pytest.approx(gap, abs=0.05)
    assert (result.value, result.light, result.conclusive) == (row["value"], "red", True)
    assert result.message.startswith(
        "The model is weakest where channel is broker (10% of the rows): the rate of positives is "
    )
    assert result.message.endswith(
        "at or above the red limit of 50%; slices were found on one half "
        "of all rows (seed 0) and measured on the other."
    )


def test_a_miss_in_all_rows_is_no_segment():
    result = judge(counts(0.2, 0.2), **COUNTED)
    assert (result.value, result.light, result.conclusive) == (0, "green", False)
    assert result.message.startswith("No weak segment was confirmed; the main suspect was ")


def test_a_certain_but_small_gap_is_green():
    result = judge(counts(0.12), **COUNTED)
    assert result.interval[0] > 0.1
    assert result.light == "green"
    assert result.message.startswith(
        "No confirmed gap reaches the yellow limit of 25%; the largest is where channel is broker"
    )


@pytest.mark.parametrize(
    ("rate", "settings", "light", "ending"),
    [
        (
            0.2,
            {},
            "yellow",
            r"Where channel is broker \(10% of the rows\), .* against 10% predicted",
        ),
        (0.04, {}, "green", r"where 100,000 were expected"),
        (0.04, {"two_sided": True}, "yellow", r"Where .* against 10% predicted"),
    ],
)
def test_a_preset_counts_yellow_at_most_and_not_prudence(rate, settings, light, ending):
    frame = counts(rate, (1 - rate) / 9)
    report = validate(
        frame, target="y", prediction="p", features=["channel"], **COUNTED, **settings
    )
    assert report["weak_segments"].light == "red"
    assert report.answers["calibration"].light == light
    assert re.search(ending + r"\.$", str(report.answers["calibration"]))


def test_all_rows_confirm_what_half_of_them_cannot_find():
    found = (judge(loans(seed, fault="pair"), features=["c", "d", "channel"]) for seed in range(40))
    result = next(one for one in found if one.table.loc[0, "measured_on"] == "all rows")
    assert re.fullmatch(r"channel is broker and c > 0\.\d+", result.table.loc[0, "segment"])
    assert result.message.endswith(
        "this slice was both found and measured on all rows (seed 0), so its gap may be "
        "overstated, but its interval allows for the search."
    )


@pytest.mark.parametrize(
    ("frame", "fault", "gap", "question", "light", "words"),
    [
        (amounts(0, fault="bias"), "prediction too low", 0.5, "calibration", "yellow", "Where"),
        (amounts(0, fault="errors"), "large errors", 0.9, "accuracy", "green", "accurate where"),
        (labels(0, fault="wrong"), "wrong labels", 1.7, "accuracy", "green", "accurate where"),
    ],
)
def test_amounts_and_classes(frame, fault, gap, question, light, words):
    features = ["c", "channel"]
    row = judge(frame, features=features).table.query("fault == @fault").iloc[0]
    assert 0 < row["low"] < gap < row["high"]
    report = validate(frame, target="y", prediction="p", features=features)
    assert report.light == report.answers[question].light == light
    assert re.search(rf"{words} channel is broker and c > -?0\.\d+", str(report.answers[question]))


def test_errors_that_grow_with_the_prediction_are_no_segment():
    assert judge(amounts(0, skewed=True), features=["a", "b"]).value == 0


def test_the_figure_refers_to_the_table_by_number():
    result = judge(counts(), **COUNTED)
    assert result.chart.layers[0].x[0] == "1. too low: channel is broker"
    assert result.table.loc[0, "number"] == 1


def test_a_segment_without_ranking_has_lost_all_its_power():
    frame = loans(0, intercept=-2)
    web = frame["channel"] == "web"
    frame.loc[web, "y"] = np.random.default_rng(0).permutation(frame.loc[web, "y"])
    row = judge(frame).table.iloc[0]
    assert (row["segment"], row["fault"], row["light"]) == ("channel is web", "poor ranking", "red")
    assert row["low"] < 1 < row["high"]


def test_a_rare_level_and_a_rows_value_are_not_named():
    frame = loans(0, 4_000, intercept=-2).assign(w=1.0)
    frame.loc[:3, ["channel", "y", "w"]] = "Ada", 1, 100.0
    result = judge(frame, features=["channel", "c"], weight="w", weight_kind="sampling")
    text = " ".join([result.message, *result.table["segment"]])
    assert "Ada" not in text
    assert not any(f"{value:.6f}" in text for value in frame["c"])


def test_the_draw_is_bounded_and_keeps_clients_together():
    clients = np.arange(20_000) // 4
    values = np.random.default_rng(0).random(20_000)
    whole, copies, share = draw_rows(
        [values], np.ones(20_000), clients, counted=True, max_rows=4_000, seed=0, are_copies=False
    )
    first, second = whole.with_copies(copies), whole.with_copies(whole.copies - copies)
    assert share == 0.2
    assert not set(clients[first.rows]) & set(clients[second.rows])
    for half in (first, second):
        assert len(half.rows) == pytest.approx(2_000, rel=0.15)
        assert set(np.bincount(clients[half.rows])) == {0, 4}


def test_the_message_says_what_was_drawn():
    result = judge(loans(0, 4_000, intercept=-1), max_rows=1_000, random_state=3, client="who")
    assert (
        "slices were found on one half of a random 25% of the rows (seed 3) and measured on the "
        "other, split by case"
    ) in result.message


@pytest.mark.slow
@pytest.mark.parametrize("case", ["sound, 2,000 rows", "sound, weights", "sound, panel"])
def test_sound_models_seldom_get_an_alarm(case):
    assert alarm_rate(60, **CASES[case]) <= 0.05


@pytest.mark.parametrize("defaults", [0, 1, 2, 3])
def test_no_slice_is_blamed_where_all_rows_have_too_few_defaults(defaults):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        book = pd.DataFrame({"x": rng.normal(size=5_000), "channel": rng.choice([*"abc"], 5_000)})
        book = book.assign(p=rng.uniform(0.01, 0.03, 5_000), y=np.arange(5_000) < defaults)
        assert judge(book, features=["x", "channel"]).light in ("green", "grey"), seed


@pytest.mark.parametrize("fault", ["excess", "shortfall", "ranking"])
@pytest.mark.parametrize("events", [True, False])
def test_the_bound_that_prunes_the_search_is_never_below_a_slices_score(fault, events):
    rng = np.random.default_rng(0)
    p, rank = np.sort(rng.beta(2, 8, 2_000)), np.linspace(0, 1, 2_000)
    y = rng.random(2_000) < np.where(rank > 0.5, p / 2, 3 * p)
    terms = np.array([p**0, p**0, y, p, rank, y * rank, p * rank, p * rank**2])
    starts, lengths = rng.integers(1_500, size=300), rng.integers(100, 1_500, 300)
    sums = np.array(
        [terms[:, a : a + n].sum(axis=1) for a, n in zip(starts, lengths, strict=True)]
    ).T
    scores = slices._z_scores(sums, terms.sum(axis=1), fault, events)
    assert (scores > 0).sum() > 20
    assert (slices._plain_z(sums, fault, events) >= scores - 1e-9)[scores > 0].all()


@pytest.mark.slow
def test_a_planted_slice_is_found():
    assert alarm_rate(30, **CASES["two features, PD 10%"]) >= 0.9


def test_a_weak_segment_does_not_keep_a_shift_red():
    now = loans(0, intercept=-2.5, fault="pair")
    before = now.assign(d=now["d"] + 1)
    report = validate(now, before, target="y", prediction="p", features=["c", "d", "channel"])
    assert report["feature_psi"].light == "red"
    assert report.answers["calibration"].light == report.answers["stability"].light == "yellow"


def test_the_lost_power_to_rank_is_that_of_the_gini():
    rng = np.random.default_rng(0)
    p, channel = rng.beta(0.7, 2.5, 40_000), rng.choice(["broker", "web"], 40_000)
    is_struck = (channel == "broker") & (rng.random(40_000) < 0.25)
    frame = pd.DataFrame({"p": p, "channel": channel, "y": is_struck | (rng.random(40_000) < p)})
    y, p = (frame[name][channel == "broker"] for name in "yp")
    implied = roc_auc_score(np.repeat([1, 0], len(p)), np.r_[p, p], sample_weight=np.r_[p, 1 - p])
    table = judge(frame).table.set_index(["segment", "fault"])
    assert table["value"]["channel is broker", "poor ranking"] == pytest.approx(
        1 - (roc_auc_score(y, p) - 0.5) / (implied - 0.5), abs=0.04
    )
