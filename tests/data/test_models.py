"""A model is given the right columns, rows and weights, or the call is refused."""

from collections import Counter

import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    cross_val_score,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skvalid
from skvalid import InputError, Suite, checks, metrics, validate
from tests.checks.every_check import book

TRAIN, TEST = book(0, n=2_000), book(1, n=2_000)
INPUTS = ["x", "count"]
MODEL = LogisticRegression().fit(TRAIN[INPUTS], TRAIN["y"])
AUC = roc_auc_score(TEST["y"], MODEL.predict_proba(TEST[INPUTS])[:, 1])


@pytest.mark.parametrize("guard", [checks.FeaturePSI, checks.ADWIN])
def test_a_guard_does_not_relabel_columns(guard):
    pipeline = make_pipeline(guard(), LogisticRegression()).set_output(transform="pandas")
    pipeline.fit(TRAIN[INPUTS], TRAIN["y"])
    assert pipeline.predict_proba(TEST[INPUTS]) == pytest.approx(MODEL.predict_proba(TEST[INPUTS]))
    with pytest.raises(ValueError, match="in the same order"):
        pipeline.predict_proba(TEST[INPUTS[::-1]])


def test_a_guard_does_not_relabel_columns_under_the_global_setting():
    guard, reversed_ = checks.FeaturePSI().fit(TRAIN[INPUTS]), TEST[INPUTS[::-1]]
    assert guard.transform(reversed_) is reversed_
    with sklearn.config_context(transform_output="pandas"), pytest.raises(InputError):
        guard.transform(reversed_)


class Nameless:
    def predict(self, frame):
        return np.asarray(frame) @ MODEL.coef_[0]


def test_a_model_without_names_gets_its_columns_in_the_order_seen_at_fit():
    reversed_ = TEST[INPUTS[::-1]]
    check = checks.RocAuc(estimator=Nameless()).fit(TRAIN[INPUTS], TRAIN["y"])
    assert check.evaluate(reversed_, TEST["y"]).value == pytest.approx(AUC)
    suite = Suite([checks.RocAuc()], estimator=Nameless()).fit(TRAIN[INPUTS], TRAIN["y"])
    assert suite.evaluate(reversed_, TEST["y"])["roc_auc"].value == pytest.approx(AUC)


@pytest.mark.parametrize("judge", [checks.Gini(), Suite([checks.Gini()], prediction="p")])
def test_a_sorted_frame_is_not_paired_with_the_old_order(judge):
    ordered = TEST[["p"]].sort_values("p")
    with pytest.raises(InputError, match=r"y\.loc\[X\.index\].*y\.to_numpy\(\)"):
        judge.evaluate(ordered, TEST["y"])
    with pytest.raises(InputError, match="sample_weight has the same index labels"):
        judge.evaluate(ordered, TEST["y"].loc[ordered.index], sample_weight=TEST["w"])


def test_a_booster_is_not_cross_validated_on_its_own_training_rows():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(600, 3)), columns=[*"abc"]), rng.integers(2, size=600)
    booster = lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(X, y), 20)
    with pytest.raises(InputError, match=r"Booster, cannot be refitted.*FrozenEstimator"):
        skvalid.cross_evaluate(Suite([checks.Gini()], estimator=booster), X, y)
    with pytest.raises(InputError, match="cannot be refitted"):
        cross_val_score(checks.Gini(estimator=booster), X, y)
    frozen = Suite([checks.RocAuc()], estimator=FrozenEstimator(booster))
    first = skvalid.cross_evaluate(frozen, X, y, cv=[(np.arange(300), np.arange(300, 600))])[0]
    assert first["roc_auc"].value == pytest.approx(roc_auc_score(y[300:], booster.predict(X[300:])))


class LabelsOnly:
    """Predicts as an MLflow pyfunc does by default."""

    def predict(self, frame):
        return MODEL.predict(frame[INPUTS])


def test_labels_given_to_a_ranking_function_or_scorer_warn():
    with pytest.warns(UserWarning, match="hard 0/1 labels"):
        metrics.ks_score(TEST["y"], LabelsOnly().predict(TEST))
    with pytest.warns(UserWarning, match="hard 0/1 labels"):
        skvalid.get_scorer("gini")(LabelsOnly(), TEST, TEST["y"])


def test_labels_earn_no_light_for_ranking_or_calibration():
    roles = {"target": "y", "estimator": LabelsOnly(), "estimator_features": INPUTS}
    assert "f1" in validate(TEST, **roles)
    report = validate(TEST, preset="pd_model", grade="grade", **roles)
    topics = [r for r in report.values() if r.topic in ("discrimination", "calibration")]
    assert {result.light for result in topics} == {"grey"}
    assert "hard 0/1 labels" in report["hosmer_lemeshow"].message


def test_a_third_class_is_refused_for_a_two_class_model():
    frame = TEST.assign(y=TEST["y"].where(TEST.index > 50, 2))
    with pytest.raises(InputError, match=r"knows two classes.*\(0, 1, 2\)"):
        validate(frame, target="y", estimator=MODEL)


def weighted_auc(model):
    skewed = TRAIN.assign(w=np.where((TRAIN["count"] > 1) == TRAIN["y"], 50.0, 1.0))
    check = checks.RocAuc(estimator=model, estimator_features=INPUTS, target="y", weight="w")
    result = check.fit(skewed).evaluate(TEST.assign(w=1.0))
    expected = LogisticRegression().fit(skewed[INPUTS], skewed["y"], sample_weight=skewed["w"])
    assert "without weights" not in result.message
    return result.value, roc_auc_score(TEST["y"], expected.predict_proba(TEST[INPUTS])[:, 1])


def test_weights_reach_a_model_inside_a_search_or_a_pipeline():
    pipeline = make_pipeline(StandardScaler(with_mean=False, with_std=False), LogisticRegression())
    for model in (GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2), pipeline):
        found, expected = weighted_auc(model)
        assert found == pytest.approx(expected) != pytest.approx(AUC, abs=0.01)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(LogisticRegression().set_fit_request(sample_weight=True))
        found, expected = weighted_auc(routed)
    assert found == pytest.approx(expected)


def test_a_fixed_threshold_around_a_fitted_model_needs_no_fit():
    model = FixedThresholdClassifier(MODEL, threshold=0.2)
    flagged = MODEL.predict_proba(TEST[INPUTS])[:, 1] >= 0.2
    result = checks.Recall(estimator=model, target="y").evaluate(TEST)
    assert result.value == pytest.approx(flagged[TEST["y"] == 1].mean())


def test_a_scorer_takes_a_score_request():
    with pytest.raises(RuntimeError, match="metadata routing"):
        skvalid.get_scorer("roc_auc").set_score_request(sample_weight=False)
    with sklearn.config_context(enable_metadata_routing=True):
        scores = cross_validate(
            LogisticRegression().set_fit_request(sample_weight=False),
            pd.concat([TRAIN, TEST])[INPUTS],
            np.append(TRAIN["y"], TEST["y"]),
            cv=[(np.arange(2_000), np.arange(2_000, 4_000))],
            scoring=skvalid.get_scorer("roc_auc").set_score_request(sample_weight="exposure"),
            params={"exposure": np.append(TRAIN["w"], TEST["w"])},
        )
    expected = roc_auc_score(
        TEST["y"], MODEL.decision_function(TEST[INPUTS]), sample_weight=TEST["w"]
    )
    assert scores["test_score"] == pytest.approx([expected])


def test_validate_takes_y():
    report = validate(
        TEST[INPUTS],
        TRAIN[INPUTS],
        y=TEST["y"],
        reference_y=TRAIN["y"],
        estimator=LogisticRegression(),
    )
    assert report["roc_auc"].value == pytest.approx(AUC)


def chances(frame):
    return MODEL.predict_proba(frame[INPUTS])


def auc_of(model, frame=TEST, **roles):
    roles = {"estimator_features": INPUTS, "target": "y"} | roles
    return checks.RocAuc(estimator=model, **roles).evaluate(frame).value


@pytest.mark.parametrize(
    "function",
    [
        chances,
        lambda frame: chances(frame)[:, 1],
        lambda frame: chances(frame)[:, 1:],
        lambda frame: chances(frame).tolist(),
        lambda frame: pd.DataFrame(chances(frame)[:, ::-1], columns=[1, 0]),
    ],
)
def test_a_function_returns_one_column_or_several(function):
    assert auc_of(function) == pytest.approx(AUC)
    assert skvalid.get_scorer("roc_auc")(function, TEST, TEST["y"]) == pytest.approx(AUC)


def test_a_function_is_called_once_and_recorded_by_its_name():
    calls = []

    def scorecard(frame):
        calls.append(list(frame))
        return chances(frame)

    report = validate(TEST, target="y", estimator=scorecard, estimator_features=INPUTS)
    assert calls == [INPUTS]
    assert report["roc_auc"].value == pytest.approx(AUC)
    assert report["roc_auc"].params["estimator"] == "scorecard"
    assert Suite([checks.Gini()], estimator=chances).fit(TEST[INPUTS]).estimator_ is chances


@pytest.mark.parametrize(("labels", "positive"), [(["good", "bad"], "bad"), ([2, 1], 1)])
def test_the_class_of_a_column_is_never_guessed(labels, positive):
    frame = TEST.assign(y=np.take(labels, TEST["y"]))
    with pytest.raises(InputError, match="returns the columns 0, 1, but the target's classes are"):
        auc_of(chances, frame, pos_label=positive)
    model = LogisticRegression().fit(TRAIN[INPUTS], np.take(labels, TRAIN["y"]))
    for function in (model.predict_proba, lambda X: pd.DataFrame(chances(X), columns=labels)):
        assert auc_of(function, frame, pos_label=positive) == pytest.approx(AUC, abs=1e-4)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda X: X["income"], r"The estimator, <lambda>, could not predict\. KeyError: 'income'"),
        (lambda X: chances(X)[:5, 1], r"of the shape \(5,\) for 2,000 rows"),
        (lambda X: None, "returned a NoneType"),
        (lambda X: np.log(chances(X)), "2 columns that are not the probabilities of classes"),
        (lambda X: X["x"].sort_values(), "returned the rows in another order"),
        ("model.pkl", "The estimator, a str, has no method to predict with"),
    ],
)
def test_a_model_that_cannot_predict_is_one_error(function, message):
    roles = {"target": "y", "estimator": function, "estimator_features": INPUTS}
    with pytest.raises(InputError, match=message):
        validate(TEST, preset="pd_model", **roles)
    with pytest.raises(InputError, match=message):
        Suite([checks.PSI()], **roles).fit(TEST)


def test_listed_inputs_win_over_the_models_own():
    renamed = TEST.assign(new_x=TEST["x"], x=0.0)
    assert auc_of(MODEL, renamed, estimator_features=["new_x", "count"]) == pytest.approx(AUC)
    assert auc_of(MODEL, estimator_features=INPUTS[::-1]) == pytest.approx(AUC)
    with pytest.raises(InputError, match="has 'count' where the model has 'x'"):
        auc_of(MODEL, renamed, estimator_features=["count", "new_x"])


def test_a_suites_listed_inputs_do_not_reach_a_checks_own_model():
    suite = Suite([checks.RocAuc(estimator=MODEL)], estimator=np.sum, estimator_features=["p", "w"])
    assert suite.evaluate(TEST, TEST["y"])["roc_auc"].value == pytest.approx(AUC)


def test_a_model_of_texts_gets_a_series_in_every_fold():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    words = rng.choice(["late", "paid"], (300, 5), p=[0.3, 0.7])
    texts = pd.Series(
        map(" ".join, np.where(y[:, None] & (rng.random((300, 5)) < 0.4), "late", words)),
        name="text",
    )
    model = make_pipeline(CountVectorizer(), LogisticRegression())
    folds = skvalid.cross_evaluate(Suite([checks.RocAuc()], estimator=model), texts, y, cv=3)
    expected = cross_val_score(model, texts, y, cv=3, scoring="roc_auc")
    assert [fold["roc_auc"].value for fold in folds] == pytest.approx(expected)


def test_a_model_is_described_once_and_predicts_once_for_each_sample(books):
    looks = Counter()

    class Watched(LogisticRegression):
        def __repr__(self):
            looks["repr"] += 1
            return "Watched()"

        def predict_proba(self, X):
            looks["predict_proba"] += 1
            return super().predict_proba(X)

    model = Watched().fit(books.train[["dti", "utilisation"]], books.train["default"])
    report = validate(books.test, books.train, target="default", estimator=model, by="housing")
    assert report["gini"].params["estimator"] == "Watched()"
    assert looks == {"repr": 1, "predict_proba": 2}
    looks.clear()
    skvalid.Monitor(skvalid.presets.pd_model(target="default", estimator=model)).fit(books.train)
    assert looks["predict_proba"] == 1
