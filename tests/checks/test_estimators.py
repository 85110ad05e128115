"""Checks that take a model, and guards in a pipeline."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import skvalid
from skvalid import DriftWarning, InputError, ValidationError, checks
from tests.checks.every_check import book

TRAIN, TEST = book(0, n=1_500), book(1, n=1_500)
INPUTS = ["x", "count"]
X, Y = TRAIN[INPUTS], TRAIN["y"]
MODEL = LogisticRegression().fit(X, Y)
TEST_GINI = pytest.approx(2 * roc_auc_score(TEST["y"], MODEL.predict_proba(TEST[INPUTS])[:, 1]) - 1)
GUARDS = [checks.FeaturePSI, checks.ADWIN, checks.PageHinkley]


class Recorder:
    """A model without `fit` that notes what it is given."""

    feature_names_in_ = np.array(INPUTS)

    def __init__(self):
        self.seen = []

    def predict_proba(self, frame):
        self.seen.append(frame)
        return MODEL.predict_proba(frame)


@pytest.mark.slow
def test_overfitting_in_each_fold():
    tree, folds = DecisionTreeClassifier(max_depth=8, random_state=0), StratifiedKFold(3)
    scores = cross_validate(tree, X, Y, cv=folds, scoring="roc_auc", return_train_score=True)
    gaps = cross_val_score(checks.GiniDifference(estimator=tree), X, Y, cv=folds, n_jobs=2)
    assert gaps == pytest.approx(-2 * (scores["train_score"] - scores["test_score"]))


def test_a_frozen_model_is_not_refitted():
    folds = [(np.arange(50), np.arange(len(TEST)))]
    frozen, refitted = (
        cross_val_score(checks.Gini(estimator=model), TEST[INPUTS], TEST["y"], cv=folds)[0]
        for model in (FrozenEstimator(MODEL), MODEL)
    )
    assert frozen == TEST_GINI
    assert refitted != TEST_GINI


def test_weights_are_routed_by_default_and_missed_ones_are_warned_of():
    weights, folds = TRAIN["w"].to_numpy(), [(np.arange(700), np.arange(700, 1_500))]
    check, settings = (
        checks.Gini(prediction="p"),
        {"cv": folds, "params": {"sample_weight": weights}},
    )
    with sklearn.config_context(enable_metadata_routing=True):
        (routed,) = cross_val_score(check, TRAIN, Y, **settings)
    assert routed == pytest.approx(
        2 * roc_auc_score(Y[700:], TRAIN["p"][700:], sample_weight=weights[700:]) - 1
    )
    with pytest.warns(UserWarning, match="fitted with sample_weight"):
        cross_val_score(check, TRAIN, Y, **settings)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
def test_a_suite_predicts_once_per_sample_in_the_callers_container(container):
    model = Recorder()
    report = skvalid.validate(
        container(TEST), container(TRAIN), target="y", estimator=model, by="kind", date="date"
    )
    assert [type(frame) for frame in model.seen] == [type(container(TEST))] * 2
    assert list(model.seen[0].columns) == INPUTS
    assert report["gini"].value == TEST_GINI
    assert report["feature_psi"].table["feature"].tolist() == INPUTS
    assert "in-sample" not in report["gini"].message


def test_an_unfitted_model_is_fitted_on_the_reference_and_says_so():
    model, roles = LogisticRegression(), {"target": "y", "estimator_features": INPUTS}
    report = skvalid.validate(TEST, TRAIN, estimator=model, by="kind", **roles)
    assert report["gini"].value == TEST_GINI
    assert "in-sample" in report["gini_difference"].message
    assert not hasattr(model, "coef_")
    cars = TEST[TEST["kind"] == "car"]
    assert report.segments["car"]["gini"].value == pytest.approx(
        checks.Gini(estimator=MODEL, target="y").score(cars)
    )
    with pytest.raises(NotFittedError):
        skvalid.validate(TEST, estimator=model, **roles)


def test_a_models_inputs_are_never_guessed():
    with pytest.raises(InputError, match="estimator_features"):
        skvalid.validate(TEST, TRAIN, target="y", estimator=LogisticRegression(), features=INPUTS)
    with pytest.raises(InputError, match="estimator_features"):
        checks.Gini(estimator=LogisticRegression()).fit(TRAIN[[*INPUTS, "y"]], Y)
    leaky = LogisticRegression().fit(TRAIN[["x", "y"]], Y)
    with pytest.raises(InputError, match="sees the answer"):
        checks.Gini(estimator=leaky, target="y").evaluate(TEST)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_arrays_go_to_the_model_whole(container):
    check = checks.Gini(estimator=LogisticRegression()).fit(container(X.to_numpy()), Y.to_numpy())
    assert check.score(container(TEST[INPUTS].to_numpy()), TEST["y"].to_numpy()) == TEST_GINI


@pytest.mark.parametrize("guard", GUARDS)
def test_a_guard_warns_of_drift_and_changes_no_prediction(guard):
    pipeline = make_pipeline(guard(), LogisticRegression()).fit(X, Y)
    calm, drifted = TEST[INPUTS], TEST[INPUTS].assign(x=TEST["x"] + 1.5)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert np.array_equal(pipeline.predict_proba(calm), MODEL.predict_proba(calm))
        assert pipeline[0].transform(calm) is calm
        pipeline.predict(drifted.head(1) * 100)
        pipeline.predict(drifted.head(5))
    with pytest.warns(DriftWarning, match=r"\bx\b"):
        pipeline.predict(drifted)
    with pytest.raises(ValidationError, match="NaN"):
        pipeline[0].set_params(on_red="raise").transform(drifted)
    assert pipeline[0].set_params(on_red="ignore").transform(drifted) is drifted


def test_a_guard_that_stops_a_pipeline_under_validation_keeps_its_figures():
    pipeline = make_pipeline(checks.FeaturePSI(on_red="raise"), LogisticRegression()).fit(X, Y)
    drifted = TEST.assign(x=TEST["x"] + 1.5)
    with pytest.raises(InputError, match=r"at or above the red limit of 0\.25"):
        checks.Gini(estimator=pipeline, target="y").evaluate(drifted)


@pytest.mark.parametrize("guard", GUARDS)
def test_a_guard_passes_mixed_frames_through(guard):
    fitted = guard().fit(TRAIN)
    reordered = pl.from_pandas(TEST[TEST.columns[::-1]])
    assert fitted.transform(reordered) is reordered
    assert fitted.get_feature_names_out().tolist() == list(TRAIN)
