"""How classes are coded, named or sampled must not decide a verdict, and a mix-up must show."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score

from skvalid import Monitor, checks, compare, presets, validate

FEATURES = ["a", "b", "c", "d"]
TOPICS = np.array(["bill", "tech", "sales", "fraud"])
MODEL = {"target": "y", "prediction": "p"}


def payments(seed, n_rows=20_000, intercept=-5.5):
    """The prediction is the true chance of a rare event."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=FEATURES)
    chance = special.expit(intercept + 1.5 * rows.a + rows.b)
    return rows.assign(p=chance, y=1 * (rng.random(n_rows) < chance))


def tickets(seed, n_rows=6_000):
    """The prediction is the likeliest topic."""
    rng, shares = np.random.default_rng(seed), [0.6, 0.25, 0.13, 0.02]
    topic = rng.choice(4, n_rows, p=shares)
    signs = rng.normal(size=(n_rows, 4)) + 2 * np.eye(4)[topic]
    likeliest = (2 * signs + np.log(shares)).argmax(axis=1)
    return pd.DataFrame(signs, columns=FEATURES).assign(y=TOPICS[topic], p=TOPICS[likeliest])


def paid(seed, understated=1):
    rows = payments(seed)
    return pd.DataFrame({"y": 1 - rows.y, "p": 1 - rows.p / understated})


def test_the_level_of_a_rare_negative_class_counts():
    rows = paid(0, understated=3)
    observed, expected = (1 - rows.y).sum(), (1 - rows.p).sum()
    answer = validate(rows, **MODEL).answers["calibration"]
    assert (answer.light, answer.message) == (
        "red",
        f"The model understates the chance of a negative outcome: there were {observed} "
        "negatives where "
        f"{expected:.0f} were expected, which is {observed / expected:.1f} times as many.",
    )
    assert validate(paid(0), **MODEL).answers["calibration"].light == "green"
    assert validate(rows, positives="defaults", **MODEL).answers["calibration"].light == "green"


def test_negatives_stay_the_risk_however_many_come():
    rows = paid(0).assign(y=lambda rows: rows.y.mask(rows.index % 3 == 0, 0))
    answer = validate(rows, **MODEL).answers["calibration"]
    assert answer.light == "red"
    assert "overstates" not in answer.message


def test_a_segment_is_named_for_its_negatives():
    rows = paid(0).assign(channel=lambda rows: np.where(rows.index % 12, "shop", "web"))
    rows.loc[::12, "p"] = 1 - (1 - rows.p) / 3
    answer = validate(rows, by="channel", **MODEL).answers["calibration"]
    assert answer.message.startswith("Where channel is web, the model understates the chance of a")


def test_a_monitor_sees_the_level_of_a_rare_negative_class():
    monitor = Monitor(presets.monitoring(**MODEL)).fit(paid(0))
    assert monitor.update(paid(1), label="1").answers["calibration"].light == "green"
    rows = paid(2, understated=1.8)
    answer = monitor.update(rows, label="2").answers["calibration"]
    excess = (1 - rows.y).sum() / (1 - rows.p).sum() - 1
    assert answer.light == "red"
    assert f"in 2 the negatives are {excess:.0%} above the expected number" in answer.message


@pytest.mark.parametrize(("flag", "usual"), [(1, 0), (-1, 1), (2, 1), ("odd", "usual")])
def test_a_flag_rate_that_falls_is_found_in_any_coding(flag, usual):
    before, now = payments(0).p > 0.1, payments(1).p > 0.3
    reference, current = ({"p": np.where(flags, flag, usual)} for flags in (before, now))
    answer = validate(current, reference, prediction="p").answers["stability"]
    assert answer.light == "red"
    assert answer.message.startswith(f"The share of the rows predicted as {flag} went from")


def test_a_predicted_label_that_is_new_is_found():
    reference, current = tickets(0)[["p"]], tickets(1)[["p"]]
    assert "is new" not in str(validate(current, reference, prediction="p")["prediction_shift"])
    current.loc[::100, "p"] = "spam"
    answer = validate(current, reference, prediction="p").answers["stability"]
    assert answer.message == "The share of the rows with a label that is new went from 0% to 1%."


def test_a_moved_share_is_not_denied_where_outcomes_judge_it():
    reference, current = payments(0), payments(1)
    reference, current = reference.assign(p=reference.p > 0.1), current.assign(p=current.p > 0.25)
    answer = validate(current, reference, **MODEL).answers["stability"]
    assert answer.light == "green"
    assert re.match(r"Most of the model's output is as it was .*, though the share", answer.message)


@pytest.mark.parametrize(
    ("mix_up", "light"),
    [
        ({"tech": "sales", "sales": "tech"}, "red"),
        ({"tech": "technical"}, "red"),
        ({"sales": "offers"}, "yellow"),
    ],
)
def test_labels_that_are_swapped_or_renamed_are_named(mix_up, light):
    rows = tickets(0)
    mixed = rows.assign(p=rows.p.replace(mix_up))
    right, now = (accuracy_score(one.y, one.p) for one in (rows, mixed))
    answer = validate(mixed, **MODEL).answers["accuracy"]
    label, said = next(iter(mix_up.items()))
    assert (answer.light, answer.message) == (
        light,
        f"The labels look swapped or renamed: the model says {said} for the class {label}. With "
        f"its labels matched to the classes, it would be right for {right:.0%} of the rows instead "
        f"of {now:.0%}.",
    )


def test_sound_or_weak_labels_are_no_mix_up():
    rng, rare = np.random.default_rng(0), payments(0)
    classes = rng.integers(60, size=600)
    guesses = np.where(rng.random(600) < 0.1, classes, rng.integers(60, size=600))
    # A cut-off this low is wrong for most rows, on purpose.
    for rows in (tickets(0), rare.assign(p=rare.p > 0.002), {"y": classes, "p": guesses}):
        assert "mixed_up" not in validate(rows, preset="classifier", **MODEL)["skill"].details


def test_a_new_class_is_named_and_no_feature_is_blamed():
    current = tickets(1)
    current.loc[::25, "y"] = "refund"
    report = validate(current, tickets(0), features=FEATURES, **MODEL)
    assert (
        "4% of the outcomes are of the class refund, which the model never predicts and which was "
        "rare or absent in the reference."
    ) in str(report.answers["accuracy"])
    assert report.answers["accuracy"].light.is_alarm
    assert report["performance_change"].details.keys().isdisjoint({"weakened_bin", "faded_link"})


def test_a_new_class_is_named_in_a_table_of_counts_and_in_a_monitor():
    reference, current = tickets(0)[["y", "p"]], tickets(1)[["y", "p"]]
    current.loc[::50, "y"] = "refund"
    counts = (one.value_counts().reset_index() for one in (current, reference))
    for report in (
        validate(*counts, weight="count", weight_kind="frequency", **MODEL),
        Monitor(presets.classifier(**MODEL)).fit(reference).update(current, label=1),
    ):
        assert report.light == "yellow"
        assert "2% of the outcomes are of the class refund" in str(report.answers["accuracy"])


def test_a_large_class_that_weights_give_up_is_no_mix_up():
    cells = [("usual", "rare", 550), ("usual", "usual", 300), ("usual", "other", 20)]
    cells += [("rare", "usual", 4), ("rare", "rare", 2), ("other", "other", 70)]
    rows = pd.DataFrame([cell[:2] for cell in cells for _ in range(cell[2])], columns=["y", "p"])
    assert "mixed_up" not in validate(rows, **MODEL)["skill"].details


def test_whole_amounts_are_no_labels():
    rng = np.random.default_rng(0)
    rows = {"p": rng.integers(1, 9, 2_000), "y": rng.normal(4, 3, 2_000)}
    table = validate(rows, rows, preset="regressor", **MODEL)["prediction_shift"].table
    assert table["measure"][0] == "mean prediction"


def test_mild_class_weights_do_no_worse_than_strong_ones():
    rows = payments(0, 3_000, -4)
    for shift in np.arange(0, 4, 0.25):
        shifted = rows.assign(p=special.expit(special.logit(rows.p) + shift))
        report = validate(shifted, preset="classifier", **MODEL)
        is_worse = ((shifted.p - rows.y) ** 2).mean() > rows.y.var(ddof=0)
        assert report.light == "green"
        assert "its classes were judged" in str(report.answers["accuracy"]).lower() or not is_worse


def test_class_weights_do_not_fail_a_classifier():
    train, test = payments(0), payments(1)
    model = LogisticRegression(class_weight="balanced").fit(train[FEATURES], train.y)
    report = validate(test, target="y", estimator=model, preset="classifier")
    assert (report.light, report["skill"].details["kind"]) == ("green", "classes")


def test_weak_segments_count_the_errors_at_the_cut_off():
    rows = payments(0)
    cut = rows.assign(p=1 * (rows.p >= 0.1))
    given = {"features": FEATURES, "preset": "classifier", **MODEL}
    found, expected = validate(rows, cutoff=0.1, **given), validate(cut, **given)
    pd.testing.assert_frame_equal(found["weak_segments"].table, expected["weak_segments"].table)


def test_a_slice_with_few_errors_is_not_simply_the_least_accurate():
    rows = tickets(0)
    rows["p"] = rows.p.replace({"tech": "sales", "sales": "tech"})
    report = validate(rows, features=FEATURES, **MODEL)
    assert report["weak_segments"].table["observed"][0] < 1 - accuracy_score(rows.y, rows.p)
    assert "Among rows with like predictions, the model is least" in str(report.answers["accuracy"])


@pytest.mark.parametrize("step", [2, 20])
@pytest.mark.parametrize("rare", [1, 0])
def test_an_undersampled_reference_is_no_yardstick_for_the_brier_score(step, rare):
    reference, current = (payments(seed, 100_000, -6.5) for seed in (1, 0))
    drawn = reference[(reference.y == 1) | (reference.index % step == 0)]
    tables = (one[["y", "p"]] if rare else 1 - one[["y", "p"]] for one in (current, drawn))
    report = validate(*tables, **MODEL)
    assert list(report["performance_change"].table["measure"]) == ["Gini"]
    assert report.answers["ranking"].light == "green"


def test_a_comparison_of_labels_gives_the_true_reason():
    rows = payments(0).eval("old = p > 0.1").eval("new = c > 2")
    said = " ".join(str(compare({"old": "old", "new": "new"}, rows, target="y")).split())
    assert "new was not compared with old. Gini could not be judged: the predictions are" in said


def test_a_feature_that_changed_its_sign_is_a_broken_feed():
    reference, current = ({"amount": np.exp(payments(seed).c)} for seed in (0, 1))
    turned = validate({"amount": -current["amount"]}, reference, features="all")
    assert turned.answers["data"].message == (
        "The feed of amount looks broken or recoded: its values have their usual size, but the "
        "opposite sign."
    )
    assert validate(current, reference, features="all").light == "green"


@pytest.mark.parametrize(
    ("ratio", "words"), [(1.04, "1.04 times the expected one"), (1.001, "as expected")]
)
def test_a_small_weighted_gap_can_be_read(ratio, words):
    rows = payments(0).assign(w=lambda rows: 1 + (rows.c > 0))
    rows["p"] *= np.average(rows.y, weights=rows.w) / np.average(rows.p, weights=rows.w) / ratio
    answer = validate(rows.assign(p=rows.p.clip(upper=1)), weight="w", **MODEL).answers
    assert answer["calibration"].message.endswith(f"the weighted rate of positives was {words}.")


def test_a_reference_that_is_as_miscalibrated_still_shows_a_fall_in_precision():
    reference, current = (payments(seed, 100_000, -6.5) for seed in (1, 0))
    tables = (one.assign(p=one.p * 0.6) for one in (current, reference))
    assert "average precision" in list(
        validate(*tables, **MODEL)["performance_change"].table.measure
    )


def test_a_swap_in_a_weak_model_is_found():
    cells = {"aa": 300, "ab": 500, "ac": 200, "ba": 250, "bb": 150, "bc": 100, "cc": 400, "ca": 200}
    cells |= {"de": 1, "ed": 1}
    rows = pd.DataFrame(
        [[*cell] for cell, n in cells.items() for _ in range(n)], columns=["y", "p"]
    )
    assert "the model says b for the class a" in validate(rows, **MODEL).answers["accuracy"].message


def test_a_column_that_was_empty_is_a_fault_of_the_data():
    reference = payments(0, 2_000).assign(c=np.nan)
    answers = validate(payments(1, 2_000), reference, features=FEATURES, **MODEL).answers
    assert answers["data"].message == "The share of missing values in c went from 100% to 0%."
    assert answers["stability"].light == "green"


def test_numeric_codes_that_were_replaced_are_a_broken_feed_and_new_years_are_not():
    def rows(seed, codes, shares):
        return {"code": np.random.default_rng(seed).choice(codes, 3_000, p=shares)}

    def data(before, now, shares):
        report = validate(rows(1, now, shares), rows(0, before, shares), features=["code"])
        return report.answers["data"]

    assert data([10, 15], [11, 16], [0.8, 0.2]).message == (
        "The feed of code looks broken or recoded: its codes have changed and kept their "
        "shares, as 10 became 11."
    )
    assert data([10, 15], [11, 16], [0.8, 0.2]).light == "yellow"
    assert data([2020, 2021], [2021, 2022], [0.75, 0.25]).light == "green"
    assert data([9.99, 14.99], [9.99, 15.49], [0.75, 0.25]).light == "green"


def test_digits_as_text_are_classes():
    codes = dict(zip(TOPICS, "1234", strict=True))
    reference, current = (tickets(seed)[["y", "p"]].replace(codes) for seed in (0, 1))
    assert validate(current, reference, **MODEL).light == "green"


def test_the_levels_of_a_few_positives_are_no_leak():
    rows = payments(0, 10_000, -7.5)
    rows["zip"] = np.random.default_rng(0).integers(1_000, size=10_000).astype(str)
    assert validate(rows, features=["zip"], **MODEL)["leakage"].value == 0
    rows = payments(0, 10_000)
    agent = np.random.default_rng(0).integers(25, size=10_000).astype(str)
    rows["agent"] = np.where((rows.y == 1) | (rows.index % 100 == 0), agent, "none")
    assert validate(rows, features=["agent"], **MODEL)["leakage"].value > 0.9


def test_rows_that_a_frozen_feature_made_equal_are_no_copies():
    def rows(seed):
        rng = np.random.default_rng(seed)
        return pd.DataFrame({"a": rng.normal(size=3_000), "b": rng.integers(9_000, size=3_000) / 7})

    answer = validate(rows(1).assign(a=0.5), rows(0), features=["a", "b"]).answers["data"]
    assert "The feed of a looks broken" in answer.message
    assert "repeat" not in str(answer)


def test_a_segment_of_high_risk_is_judged_on_its_positives():
    cells = [("low", 0.1, 1, 2_000), ("low", 0.1, 0, 18_000)]
    cells += [("high", 0.9, 1, 1_700), ("high", 0.9, 0, 300)]
    rows = pd.DataFrame(cells, columns=["risk", "p", "y", "n"])
    report = validate(rows.loc[rows.index.repeat(rows.n)], by="risk", **MODEL)
    assert report.segments["high"].counts_as("observed_to_expected") == "green"


def test_a_few_new_gaps_do_not_excuse_a_table_that_was_loaded_twice():
    current = payments(1, 3_000).assign(a=lambda rows: rows.a.mask(rows.index % 12 == 0))
    twice = pd.concat([current, current])
    answer = validate(twice, payments(0, 6_000), features=FEATURES, **MODEL).answers["data"]
    assert (answer.light, answer.message) == ("red", "About 50% of the rows repeat another row.")


def test_compare_judges_rare_negatives_as_validate_does():
    rows = payments(0, intercept=-3)
    rows = rows.assign(y=1 - rows.y, p=1 - rows.p / 1.8, q=1 - rows.p)
    both = compare({"wrong": "p", "right": "q"}, rows, target="y")
    assert (both["wrong"].light, both["right"].light) == ("red", "green")
    assert str(both["wrong"].answers["calibration"]).startswith(
        f"The model understates the chance of a negative outcome: there were {sum(1 - rows.y):,} "
    )


def test_the_reference_tells_the_kind_of_model_while_no_outcome_is_known():
    rows = pd.DataFrame({"y": np.resize(TOPICS, 400), "p": np.resize(TOPICS, 400)})
    answers = validate(rows.assign(y=None), rows, **MODEL).answers
    assert "ranking" not in answers
    assert repr(answers["accuracy"]).startswith(
        "grey: Skill could not be judged: no row has both an outcome and a prediction."
    )


def test_numbered_classes_without_any_prediction_are_grey():
    result = checks.Accuracy(**MODEL).evaluate({"y": [0, 1, 2] * 30, "p": [np.nan] * 90})
    assert (result.light, result.message) == (
        "grey",
        "Accuracy could not be judged: no row has both an outcome and a prediction.",
    )
