"""The checks for broken feeds, copied rows and leaks: each fault is found, and nothing else."""

import json

import numpy as np
import pandas as pd
import pytest

from skvalid import Suite, checks, presets
from skvalid.datasets import FEATURES, make_credit_panel, make_credit_portfolio
from skvalid.storable import encode

N = 4_000
REFERENCE, CURRENT = (make_credit_portfolio(N, random_state=seed) for seed in (0, 1))
ROW, BAD = np.arange(N), CURRENT["default"].to_numpy()


def rng(seed=0):
    return np.random.default_rng(seed)


def is_proven(result):
    return result.light.is_alarm and result.conclusive


def unusual(before, now):
    return checks.UnusualValues(features=["x"]).fit({"x": before}).evaluate({"x": now})


def coded(frame, column, code, share):
    return frame[column].mask(share * N > ROW, code)


def dealers(numbers):
    return [f"dealer {number}" for number in numbers]


@pytest.mark.parametrize(
    ("before", "now", "share", "clause"),
    [
        (
            REFERENCE["income"],
            coded(CURRENT, "income", -999, 0.1),
            0.1,
            "the value -999 went from 0% to 10% of its values",
        ),
        (
            coded(REFERENCE, "income", -999, 0.06),
            coded(CURRENT, "income", 0, 0.06),
            0.06,
            "the value -999 went from 6% to 0% of its values and the value 0 went from 0% to 6% "
            "of its values",
        ),
        (
            coded(REFERENCE, "delinquencies", -999, 0.06),
            coded(CURRENT, "delinquencies", 0, 0.06),
            0.06,
            "the value -999 went from 6% to 0% of its values",
        ),
        (
            REFERENCE["dti"],
            coded(CURRENT, "dti", 0.312345, 0.2),
            0.2,
            "the value 0.312345 went from 0% to 20% of its values",
        ),
        (
            REFERENCE["dti"],
            CURRENT["dti"] * np.where(ROW < 0.3 * N, 100, 1),
            0.3,
            "30% of its values lie far outside the reference's range",
        ),
        (
            dealers(ROW % 100),
            dealers(ROW % 100 + 100 * (ROW < 0.45 * N)),
            0.45,
            "45% of its values are levels that are new",
        ),
        (
            REFERENCE["income"].dropna(),
            CURRENT["income"].dropna() / 1_000,
            1,
            "its values are about 1,000 times smaller than in the reference",
        ),
    ],
    ids=["new code", "changed code", "vanished code", "imputed", "unit", "levels", "thousands"],
)
def test_a_broken_feed_is_found(before, now, share, clause):
    result = unusual(before, now)
    assert result.value == pytest.approx(share)
    assert is_proven(result)
    assert result.message.endswith(f"; {clause}.")


@pytest.mark.parametrize(
    "draw",
    [
        lambda g, now: g.lognormal(now, 1, N),
        lambda g, now: g.poisson((0.35, 1)[now], N),
        lambda g, now: g.poisson((5, 1)[now], N),
        lambda g, now: g.choice(([0, 4.9, 5.9, 9.9], [2.9, 7.5, 8.5, 11])[now], N),
        lambda g, now: g.choice(([4.9, 5.9], [7.5, 8.5])[now], N),
        lambda g, now: g.choice(np.arange(5, 20, 0.37) + 0.1 * now, N),
        lambda g, now: np.where(g.random(N) < 0.1, -999, g.normal(now, 1, N)),
        lambda g, now: dealers(g.integers(1_200, size=N)),
        lambda g, now: dealers(ROW + N * now),
        lambda g, now: g.lognormal(-2.5 * now, 2, N),
    ],
    ids=[
        "shift",
        "count",
        "zeros",
        "rates",
        "two rates",
        "grid",
        "old code",
        "rare levels",
        "ids",
        "fall",
    ],
)
def test_an_ordinary_change_is_not_unusual(draw):
    assert unusual(draw(rng(0), 0), draw(rng(1), 1)).light == "green"


def test_other_clients_with_their_own_levels_are_not_unusual():
    before, now = (
        pd.DataFrame({"id": ROW // 10, "x": np.repeat(dealers(g.integers(600, size=N // 10)), 10)})
        for g in (rng(0), rng(1))
    )
    assert not is_proven(
        checks.UnusualValues(features=["x"], client="id").fit(before).evaluate(now)
    )


def test_no_rare_value_of_the_reference_is_kept():
    frame = REFERENCE.assign(
        income=REFERENCE["income"].mask(ROW < 4, 7_654_321),
        purpose=REFERENCE["purpose"].mask(ROW < 4, "yacht"),
    )
    kept = json.dumps(encode(checks.UnusualValues(features=FEATURES).fit(frame).learned))
    assert "refinance" in kept
    assert "yacht" not in kept
    assert "7654321" not in kept


def overlap(before, now, **roles):
    return (
        Suite([checks.SampleOverlap()], target="default", **roles)
        .fit(before)
        .evaluate(now)["sample_overlap"]
    )


HALF_COPIED = pd.concat([REFERENCE[::2], CURRENT[::2]])


def test_the_reference_given_twice():
    result = overlap(REFERENCE, REFERENCE, date="date")
    assert result.details == {"duplicate_share": 0, "shared_share": 1, "dates_overlap": True}
    assert (result.light, result.conclusive) == ("red", True)
    assert result.message.endswith(
        "; 100% of the rows are also in the reference; both samples cover 2024-01-01 to 2024-12-31."
    )


@pytest.mark.parametrize("lacking", [[], ["default"], ["default", "score"]])
def test_half_of_the_rows_come_from_the_reference(lacking):
    result = overlap(REFERENCE, HALF_COPIED.drop(columns=lacking), features=FEATURES)
    assert result.interval[0] < 0.5 < result.interval[1] < 0.6
    assert (result.light, result.conclusive) == ("red", True)


@pytest.mark.parametrize(("dropped", "times"), [([], 1), ([], 3), (["date"], 1)])
def test_duplicates_need_no_reference(dropped, times):
    frame = pd.concat([CURRENT, *[CURRENT[:1_000]] * times]).drop(columns=dropped)
    result = checks.SampleOverlap().evaluate(frame)
    assert result.details["duplicate_share"] == pytest.approx(frame.duplicated().mean())
    assert is_proven(result)


@pytest.mark.parametrize(
    ("columns", "light"),
    [
        (list(CURRENT), "green"),
        (["pd", "default"], "green"),
        (["grade", "default"], None),
        (["grade", "date", "default"], None),
        (["score", "age", "housing", "default"], None),
    ],
)
def test_rows_that_are_equal_by_chance_raise_no_alarm(columns, light):
    assert overlap(REFERENCE[columns], CURRENT[columns]).light == light


def test_a_table_of_counts_has_no_light():
    counts = CURRENT.groupby(["score", "default"]).size().reset_index(name="n")
    result = overlap(counts, counts, weight="n", weight_kind="frequency")
    assert result.light is None
    assert result.message.startswith(
        "Copied rows cannot be told from rows that are equal by chance"
    )


@pytest.mark.parametrize(("dated", "light"), [(["date"], "green"), ([], None)])
def test_a_panel_with_fixed_features_raises_no_alarm(dated, light):
    panel = make_credit_panel(500, months=8)
    early, frame = panel["date"] < "2022-05", panel[["income", "dti", "age", "default", *dated]]
    assert overlap(frame[early], frame[~early]).light == light


def leakage(x, y=BAD):
    return checks.Leakage(target="y", features=["x"]).evaluate({"x": x, "y": y})


TOLD = BAD * (ROW % 2) == 1
AMOUNT = rng().lognormal(size=N)


@pytest.mark.parametrize(
    ("feature", "clause"),
    [
        (np.where(TOLD, 1_000 + ROW % 4, AMOUNT.clip(max=5)), "is high"),
        (np.where(TOLD, -1, AMOUNT), "is low"),
        (AMOUNT * TOLD, "differs from its usual value"),
        (np.where(TOLD, 1, AMOUNT), "has one particular value"),
        (np.where(TOLD, AMOUNT, np.nan), "is filled"),
        (np.where(TOLD, np.nan, AMOUNT), "is missing"),
        (CURRENT["date"].where(TOLD), "is filled"),
        (CURRENT["purpose"].mask(TOLD, "collection"), "has certain levels"),
    ],
)
def test_a_feature_that_gives_half_of_the_defaults_away(feature, clause):
    result, share = leakage(feature), TOLD.sum() / BAD.sum()
    assert result.value == pytest.approx(share)
    assert is_proven(result)
    assert result.message.endswith(
        f"; it {clause} for {100 * share:.3g}% of the positive outcomes and for 0% of the others."
    )


def test_a_noisy_copy_of_the_outcome_is_a_leak():
    assert is_proven(leakage(BAD ^ (ROW % 50 == 0)))
    assert is_proven(leakage(AMOUNT * rng(1).lognormal(0, 0.05, N), AMOUNT))
    assert is_proven(leakage(rng(1).lognormal(size=N) * BAD, AMOUNT * BAD))


@pytest.mark.parametrize("rate", [0.02, 0.2, 0.6])
def test_strong_honest_features_are_no_leak(rate):
    y = 1 * (rng(1).random(N) < rate)
    # Normal scores 1.63 apart have a Gini of 75%.
    assert leakage(np.log(AMOUNT) + 1.63 * y, y).light == "green"
    assert leakage(np.where(rng(2).random(N) < 0.1 + 0.55 * y, np.nan, 1), y).light == "green"
    assert leakage(dealers(ROW), y).light == "green"


def test_a_strong_feature_of_a_capped_amount_is_no_leak():
    score = np.log(AMOUNT)
    assert leakage(score, (score + rng(1).normal(0, 0.3, N)).clip(-1, 1)).light == "green"


def test_a_small_sample_cannot_rule_a_leak_out():
    result = leakage(AMOUNT[:100], ROW[:100] % 2)
    assert (result.light, result.conclusive) == ("green", False)


@pytest.mark.parametrize(("feature", "light"), [("paid", "yellow"), ("age", "green")])
def test_a_leak_is_found_in_a_model_of_counts(feature, light):
    rate = rng(0).lognormal(-2, 0.5, N)
    claims = rng(1).poisson(rate)
    rows = {"claims": claims, "rate": rate, "age": np.log(rate), "paid": claims * AMOUNT}
    suite = presets.regressor(target="claims", prediction="rate", features=[feature])
    assert suite.evaluate(rows).counts_as("leakage") == light


def test_leakage_is_skipped_for_several_classes():
    suite = Suite([checks.Leakage()], target="housing", features=["age"], strict=False)
    assert suite.evaluate(CURRENT).skipped == {
        "leakage": "It needs a target of two classes, or amounts with fractions or with more "
        "than 20 values."
    }


def test_what_they_learn_can_be_saved(tmp_path):
    members = [checks.UnusualValues(), checks.SampleOverlap()]
    suite = Suite(members, target="default", date="date", features=FEATURES).fit(REFERENCE)
    suite.save(tmp_path / "suite.json")
    found, expected = (
        s.evaluate(HALF_COPIED) for s in (Suite.load(tmp_path / "suite.json"), suite)
    )
    assert list(found.values()) == list(expected.values())


def test_leakage_judges_a_classifiers_sample_that_holds_two_of_its_classes():
    kinds = np.random.default_rng(0).choice(["car", "home"], 400, p=[0.7, 0.3])
    frame = pd.DataFrame({"kind": kinds, "rooms": (kinds == "home") * 3})
    result = checks.Leakage(target="kind").evaluate(frame)
    assert (result.value, result.light) == (1, "red")
    assert "100% of the rarer class" in result.message
