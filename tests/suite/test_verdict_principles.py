"""The cases that each principle of the verdict must get right."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from skvalid import ValidationError, checks, cross_evaluate, presets, validate
from skvalid.render.one_light import one_light

MODEL = {"target": "y", "prediction": "p"}
COUNTS = {**MODEL, "grade": "grade", "weight": "n", "weight_kind": "frequency"}


def scores(seed, n=20_000, rate=0.05, spread=1.2, kept=1.0):
    """Right probabilities, of which only the share ``kept`` still belongs to its own row."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    p = special.expit(special.logit(rate) - spread**2 / 2.5 + spread * x)
    truth = np.where(rng.random(n) < kept, p, rng.permutation(p))
    return pd.DataFrame({"x": x, "p": p, "y": (rng.random(n) < truth).astype(int)})


def amounts(seed, n=3_000, noise=10, scale=1):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    frame = pd.DataFrame({"p": 200 + 30 * x, "y": 200 + 30 * x + rng.normal(0, noise, n)})
    return (frame * scale).assign(x=x)


def labels(seed, n, rate, recall, false_alarms):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < rate
    return pd.DataFrame({"y": y * 1, "p": (rng.random(n) < np.where(y, recall, false_alarms)) * 1})


def lights(report):
    return {name: one.light for name, one in report.answers.items() if one.light != "green"}


def graded(defaults):
    sizes, pds = np.array([20_000, 8_000, 3_000, 800]), [0.001, 0.01, 0.05, 0.25]
    rows = {"grade": [*"ABCD"] * 2, "p": pds * 2, "y": [1] * 4 + [0] * 4}
    return pd.DataFrame(rows | {"n": [*defaults, *(sizes - defaults)]})


def test_a_real_gap_counts_though_its_interval_reaches_the_limit():
    report = validate(graded([24, 95, 177, 232]), **COUNTS)
    assert lights(report) == {"calibration": "yellow"}
    assert report.answers["calibration"].message == (
        "The model understates the risk: there were 528 defaults where 450 were expected, which "
        "is 17% more."
    )
    assert "; the gap is real, though" in report["observed_to_expected"].message


def test_one_grade_is_yellow_and_named():
    answer = validate(graded([36, 80, 150, 200]), **COUNTS).answers["calibration"]
    assert repr(answer).startswith(
        "yellow: In grade A there were 36 defaults where 20 were expected."
    )
    assert validate(graded([70, 80, 150, 170]), **COUNTS).light == "yellow"


def test_every_grade_that_is_off_is_named_with_its_direction():
    answer = validate(graded([45, 130, 90, 190]), **COUNTS).answers["calibration"]
    assert "The risk is also understated in grade B, and overstated in grade C." in answer.message


@pytest.mark.parametrize(("defaults", "light"), [(10, "green"), (11, "yellow"), (13, "red")])
def test_a_main_measure_past_its_red_limit_needs_less_proof(defaults, light):
    tail = stats.binom.sf(defaults - 1, 1_000, 0.005)
    assert light == ("red" if tail <= 0.005 else "yellow" if tail <= 0.025 else "green")
    frame = pd.DataFrame({"p": 0.005, "y": np.arange(1_000) < defaults})
    assert validate(frame, **MODEL).counts_as("observed_to_expected") == light


def test_a_low_gini_is_yellow_without_a_reference_and_a_modest_one_is_green():
    weak = scores(3, 4_000, spread=0.24)
    report = validate(weak, **MODEL)
    assert 0.1 < report["gini"].value < 0.2 < report["gini"].interval[1]
    assert lights(report) == {"ranking": "yellow"}
    assert "ranks weakly" in report.answers["ranking"].message
    assert lights(validate(weak, scores(1, 4_000, spread=0.24), **MODEL)) == {}
    assert validate(scores(0, spread=0.7), scores(1, spread=0.62), **MODEL).light == "green"


def test_the_grades_follow_the_users_limits_for_gini():
    report = validate(graded([20, 80, 150, 200]), **COUNTS, thresholds={"gini": (0.9, 0.5)})
    assert report["grade_gini"].thresholds == (0.9, 0.5)


def test_a_fall_in_gini_of_seven_points_is_the_models():
    report = validate(scores(0, 40_000, spread=2, kept=0.9), scores(1, 40_000, spread=2), **MODEL)
    assert report.answers["ranking"].light.is_alarm
    assert report.answers["ranking"].message.startswith(
        "The model does worse than on the reference"
    )


@pytest.mark.parametrize(
    ("current", "reference"),
    [
        (scores(0, rate=0.05), scores(1, rate=0.2)),
        (scores(0).query("x < 1.28"), scores(1)),
        (scores(0, spread=1.5), scores(1, spread=2)),
        (amounts(0).query("-0.7 < x < 0.7"), amounts(1)),
        (amounts(0, scale=1.6), amounts(1)),
    ],
    ids=["rarer", "refused", "closer", "narrower", "larger"],
)
def test_a_right_model_on_other_cases_is_yellow_for_its_population(current, reference):
    assert lights(validate(current, reference, **MODEL)) == {"stability": "yellow"}


def scrambled_top(frame):
    top = frame.p > frame.p.quantile(0.97)
    return frame.assign(
        p=frame.p.mask(top, frame.p[top].sample(frac=1, random_state=0).set_axis(frame.index[top]))
    )


FRAUD = {"n": 100_000, "rate": 0.0012, "spread": 3}


@pytest.mark.parametrize(
    ("current", "reference", "question"),
    [
        (amounts(0, noise=100), amounts(1), "accuracy"),
        (labels(0, 2_000, 0.5, 0.55, 0.45), labels(1, 2_000, 0.5, 0.9, 0.1), "accuracy"),
        (labels(0, 20_000, 0.01, 0.2, 0.001), labels(1, 20_000, 0.01, 0.8, 0.01), "accuracy"),
        (
            scrambled_top(scores(0, **FRAUD | {"rate": 0.002})),
            scores(1, **FRAUD | {"rate": 0.002}),
            "ranking",
        ),
    ],
    ids=["tenfold", "accuracy", "recall", "scrambled"],
)
def test_a_model_that_got_much_worse_is_red(current, reference, question):
    report = validate(current, reference, **MODEL)
    assert report.counts_as("performance_change") == report.answers[question].light == "red"


def test_a_tail_that_psi_misses_is_red_without_outcomes():
    before, now = (scores(seed, 40_000, 0.003)[["p"]] for seed in (0, 1))
    now.loc[:399, "p"] = 0.9
    report = validate(now, before, prediction="p")
    assert (report["psi"].light, report.light) == ("green", "red")
    assert report.answers["stability"].message == (
        f"The mean prediction went from {100 * before.p.mean():.3g}% to {100 * now.p.mean():.3g}%."
    )


def test_a_month_is_held_against_the_references_own_months():
    def year(seed, months):
        rng = np.random.default_rng(seed)
        month = rng.choice(months, 2_000 * len(months))
        x = rng.normal(np.cos(month / 2))
        dates = pd.to_datetime({"year": 2024 + seed, "month": month, "day": 1})
        return pd.DataFrame({"x": x, "p": special.expit(x - 2), "date": dates})

    before, roles = year(0, range(1, 13)), {"prediction": "p", "features": ["x"], "date": "date"}
    june = year(1, [6])
    assert validate(june, before, **roles).light == "green"
    assert validate(june, before.drop(columns="date"), **roles).light == "red"
    assert validate(june.assign(x=june.x + 3.5), before, **roles).light == "red"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("forest", "rows"), [(RandomForestClassifier, scores), (RandomForestRegressor, amounts)]
)
def test_training_rows_are_no_yardstick_for_decay(forest, rows):
    def table(seed):
        frame = rows(seed, 3_000, 0.3) if rows is scores else rows(seed)
        noise = np.random.default_rng(seed + 9).normal(size=(len(frame), 3))
        return frame.drop(columns="p").join(pd.DataFrame(noise, columns=[*"abc"]))

    train, test = table(0), table(1)
    model = forest(60, min_samples_leaf=8, random_state=0).fit(train.drop(columns="y"), train.y)
    roles = {"target": "y", "estimator": model}
    with pytest.warns(UserWarning, match="reference_is_training=True"):
        suspected = validate(test, train, **roles)
    declared = validate(test, train, **roles, reference_is_training=True)
    denied = validate(test, train, **roles, reference_is_training=False)
    counted = [one.counts_as("performance_change") for one in (suspected, declared, denied)]
    assert counted == ["yellow", "green", "red"]
    assert "decay, or overfitting if the reference is the training rows" in repr(suspected.answers)
    assert "Decay was not judged" in repr(declared.answers)


def test_folds_are_judged_on_their_pooled_predictions():
    frame = scores(0, 1_500, 0.1)[["x", "y"]]
    suite = presets.pd_model(target="y", estimator=LogisticRegression(), estimator_features=["x"])
    folds = cross_evaluate(suite, frame)
    chances = cross_val_predict(LogisticRegression(), frame[["x"]], frame.y, method="predict_proba")
    assert folds.pooled["roc_auc"].value == pytest.approx(roc_auc_score(frame.y, chances[:, 1]))
    assert folds.light == "green"
    folds.raise_on("yellow")
    with pytest.raises(ValidationError, match="gini"):
        cross_evaluate(suite, frame.assign(x=frame.x[::-1].to_numpy())).raise_on("yellow")


def test_the_users_limits_on_a_reference_count_by_the_worst_fold():
    frame = scores(0, 1_500, 0.1).sort_values("x")
    suite = presets.pd_model(**MODEL, thresholds={"psi": (0.1, 0.25)})
    assert cross_evaluate(suite, frame).pooled.answers["stability"].light == "red"


def test_a_classifier_that_is_less_accurate_than_the_largest_class_is_said_to_be():
    frame = labels(0, 5_000, 0.2, 0.65, 0.2)
    right, largest = (frame.y == frame.p).mean(), 1 - frame.y.mean()
    assert (
        validate(frame, **MODEL)
        .answers["accuracy"]
        .message.startswith(
            "The model is less accurate than always choosing the largest class, "
            f"at {right:.1%} against {largest:.1%}. It still tells the classes apart"
        )
    )


def policies(seed, n):
    rng = np.random.default_rng(seed)
    years, rate = rng.uniform(0.1, 1, n), np.exp(rng.normal(-2.3, 0.4, n))
    return pd.DataFrame({"y": rng.poisson(years * rate), "p": years * rate, "years": years})


def test_the_true_model_of_counts_is_green_and_an_exposure_points_to_weights():
    with pytest.warns(UserWarning, match="the time as weight="):
        report = validate(policies(0, 60_000), **MODEL, preset="regressor", exposure="years")
    assert report.light == "green"
    assert report.answers["accuracy"].message.endswith("of the deviance.")


@pytest.mark.parametrize("seed", range(6))
def test_a_right_model_of_heavy_tails_is_never_red(seed):
    def claims(seed):
        rng, frame = np.random.default_rng(seed + 99), policies(seed, 2_000)
        return frame.assign(y=frame.y * rng.lognormal(-2, 2, len(frame)))

    assert validate(claims(seed), claims(seed + 50), **MODEL).light != "red"


def test_too_little_evidence_on_a_further_question_is_not_grey():
    def table(seed, n):
        shops = np.random.default_rng(seed + 5).integers(400, size=n).astype(str)
        return scores(seed, n, 0.3).assign(shop=np.char.add("s", shops))

    for n in (200, 2_000):
        assert validate(table(0, n), table(1, n), **MODEL, features=["x", "shop"]).light == "green"


def test_a_model_that_is_not_shown_to_beat_chance_is_grey():
    few = scores(2, 150)
    assert lights(validate(few, **MODEL)) == {"ranking": "grey"}
    assert lights(validate(few, scores(1), **MODEL)) == {}
    assert lights(validate(few, scores(1), **MODEL, reference_is_training=True)) == {
        "ranking": "grey"
    }


def test_a_strong_feature_of_a_regressor_is_no_leak_and_a_copy_of_the_target_is():
    frame = amounts(0, noise=2)
    assert validate(frame, **MODEL, features=["x"]).light == "green"
    assert lights(validate(frame.assign(x=frame.y), **MODEL, features=["x"])) == {"data": "yellow"}


def test_a_join_that_repeats_rows_is_a_fault_in_the_data():
    frame = scores(0, 1_500, 0.2).round(4)
    report = validate(pd.concat([frame, frame[:150]]), scores(1, 1_500, 0.2).round(4), **MODEL)
    assert lights(report) == {"data": "yellow"}


@pytest.mark.parametrize(
    "broken", [lambda x: x * 100, lambda x: x * 0 + 0.5, lambda x: x.mask(x.index % 3 == 0)]
)
def test_a_broken_feed_is_no_move_of_the_population(broken):
    frame = scores(0)
    answers = validate(frame.assign(x=broken(frame.x)), scores(1), **MODEL, features=["x"]).answers
    assert (answers["data"].light, answers["stability"].light) == ("red", "green")
    assert " x " in answers["data"].message


def test_a_stale_feature_is_named():
    def table(seed, stale):
        frame, rng = amounts(seed), np.random.default_rng(seed + 7)
        z = rng.normal(size=len(frame))
        fed = np.where(rng.random(len(z)) < stale, rng.permutation(z), z)
        return frame.assign(z=fed, y=frame.y + 20 * z, p=frame.p + 20 * fed)

    answer = validate(table(0, 0.5), table(1, 0), **MODEL, features=["x", "z"]).answers["accuracy"]
    assert "The link between the outcome and z has weakened most" in str(answer)


def test_a_slice_that_ranks_poorly_belongs_to_the_ranking():
    frame = pd.concat(
        [scores(0, rate=0.2).assign(g="a"), scores(1, 3_000, 0.2, kept=0).assign(g="b")]
    )
    report = validate(frame, **MODEL, features=["g"])
    assert report.answers["ranking"].message.startswith("Where g is b (13% of the rows), the model")
    assert "weak_segments" not in [
        ground.check for ground in report.answers["calibration"].grounds if ground.light != "green"
    ]


def test_a_class_that_is_wrong_in_one_slice_is_found():
    def table(seed, wrong):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"x": rng.normal(size=6_000), "z": rng.integers(8, size=6_000)})
        y = np.digitize(X.x + rng.logistic(0, 0.2, len(X)), [-0.5, 0.5])
        return X.assign(y=np.where(wrong & (X.z == 3), rng.permutation(y), y))

    before, now = table(0, False), table(1, True)
    model = LogisticRegression().fit(before[["x", "z"]], before.y)
    assert validate(table(2, False), target="y", estimator=model).light == "green"
    answer = validate(now, target="y", estimator=model).answers["accuracy"]
    assert re.match(
        r"yellow: Where z\b.*3.* labels are wrong, where the probabilities", repr(answer)
    )
    now, before = (one.assign(p=model.predict(one[["x", "z"]])) for one in (now, before))
    answer = validate(now, before, **MODEL, features=["z"], preset="classifier").answers["accuracy"]
    assert "Where z is 3, the error rate went from" in str(answer)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_the_sentences_of_random_reports_agree_with_their_numbers(seed):
    rng = np.random.default_rng(seed)
    n, kind = int(rng.choice([150, 1_000, 8_000])), seed % 3
    if kind == 0:
        now = scores(
            seed, n, rng.choice([0.03, 0.3]), rng.choice([0.3, 1.2]), rng.choice([0, 0.7, 1])
        )
        now, before = now.assign(p=now.p ** rng.choice([0.7, 1, 1.4])), scores(99, n, 0.1)
    elif kind == 1:
        now, before = amounts(seed, n, rng.choice([5, 11, 80])), amounts(99, n)
        now["p"] *= rng.choice([-1, 0.8, 1, 1.3])
    else:
        now, before = (
            labels(seed, n, 0.3, rng.random(), rng.random() / 2),
            labels(99, n, 0.3, 0.8, 0.2),
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        report = validate(now, before, **MODEL, features=["x"] if kind < 2 else None)
    text = " ".join(map(str, report.answers.values()))
    for answer in report.answers.values():
        assert len(answer.message.split()) <= 40
        assert len(re.findall(r"\.( |$)", answer.message)) <= 2
        assert answer.light.is_alarm or not answer.points
    change = report["performance_change"]
    if "too small to tell" in text:
        assert change.interval[0] <= 0
    if "does worse than on the reference" in text:
        assert (change.table["low"] > 0).any()
    level = report.get("observed_to_expected") or report.get("relative_bias")
    if re.search("The model understates|are too low", text):
        assert level.value > 0
    if re.search("The model overstates|are too high", text):
        assert level.value < 0
    assert not ("output has moved," in text and "output has not" in text)
    for share in re.findall(r"(-?[\d.,]+)% of (?:the rows|its power|its values|each)", text):
        assert 0 <= float(share.replace(",", "")) <= 100
    assert not re.search(r"\bnan\b|n/a|∞|default|\bPD|client|failed with", text)


@pytest.mark.parametrize("training", [None, True])
def test_alerts_that_come_from_nothing_are_red(training):
    before, now = (scores(seed, rate=0.02, spread=0.5)[["p"]] for seed in (0, 1))
    now.loc[:99, "p"] = 0.81
    report = validate(now, before, prediction="p", cutoff=0.8, reference_is_training=training)
    assert repr(report.answers["stability"]).startswith(
        "red: The share of the rows past the cut-off"
    )


def test_a_frozen_output_is_a_fault_in_the_data_even_beside_training_rows():
    before = scores(0)[["p"]]
    report = validate(
        before.assign(p=before.p.mean()), before, prediction="p", reference_is_training=True
    )
    assert "The model gives every row the same prediction." in str(report.answers["data"])
    assert report.light == "red"


def test_a_chosen_metric_adds_to_the_presets_own():
    now, before = labels(0, 20_000, 0.01, 0.2, 0.001), labels(1, 20_000, 0.01, 0.8, 0.01)
    report = validate(now, before, **MODEL, checks=[checks.PerformanceChange(metric="accuracy")])
    assert (report["performance_change"].light, report.answers["accuracy"].light) == (
        "green",
        "red",
    )


def test_a_fall_without_any_shift_in_the_features_is_the_models():
    now, before = scores(0, spread=1), scores(1, spread=1.5)
    answer = validate(now, before, **MODEL, features=["x"]).answers["ranking"]
    assert answer.light == "yellow"
    assert answer.message.endswith(
        "That points to a change in the outcomes, in the scoring step or in an unlisted input."
    )


@pytest.mark.parametrize("seed", [0, 1])
def test_the_scrambled_top_of_a_moderate_fraud_model_is_red(seed):
    now, before = (scores(one, 100_000, 0.0025, 2) for one in (seed, 9))
    assert validate(scrambled_top(now), before, **MODEL).answers["ranking"].light == "red"


def test_a_page_shows_the_value_of_the_grade_that_has_the_alarm():
    # Grade A is furthest off, by 60% of 20 defaults, but only C and D are off beyond chance.
    report = validate(graded([32, 80, 234, 312]), **COUNTS)
    assert report["observed_to_expected_by_grade"].value == pytest.approx(32 / 20 - 1)
    shown = one_light(report)["observed_to_expected_by_grade"]
    assert (shown.title, shown.light) == ("Observed to expected by grade, for grade C", "red")
    assert shown.value == pytest.approx(234 / 150 - 1)


def test_a_gini_that_rounds_to_the_same_figure_is_said_to_stay():
    before = scores(0)
    report = validate(before.iloc[1:], before, **MODEL)
    gini = round(100 * (2 * roc_auc_score(before["y"], before["p"]) - 1))
    assert f"Since the reference, Gini stayed at about {gini}%." in str(report.answers["ranking"])
