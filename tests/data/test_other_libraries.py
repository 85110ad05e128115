"""Other libraries' models give the numbers that their own predictions give."""

import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import (
    accuracy_score,
    brier_score_loss,
    mean_absolute_error,
    recall_score,
    roc_auc_score,
)
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import skvalid
from skvalid import InputError, Suite, checks, validate

pytestmark = pytest.mark.slow


def loans(seed, n=800):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"debt ratio": rng.normal(size=n), "age": rng.normal(size=n)})
    frame["kind"] = pd.Categorical(rng.choice(["car", "home", "other"], n))
    risk = 1.5 * frame["debt ratio"] - 0.4 * frame["age"] + (frame["kind"] == "car") - 1
    noisy = risk + rng.logistic(size=n)
    return frame.assign(y=(noisy > 0).astype(int), three=np.digitize(noisy, [-2, 0]), loss=noisy)


TRAIN, TEST = loans(0), loans(1)
NUMBERS = ["debt ratio", "age"]
INPUTS = [*NUMBERS, "kind"]
# The same rows, with the columns and the categories in another order and an index of repeats.
SHUFFLED = TEST.assign(kind=TEST["kind"].cat.reorder_categories(["other", "car", "home"]))
SHUFFLED = SHUFFLED[SHUFFLED.columns[::-1]].set_axis(np.arange(len(TEST)) // 2)
LIGHT = {"verbose": -1, "num_threads": 1}
CAT = {"iterations": 15, "verbose": False, "thread_count": 1, "allow_writing_files": False}


@pytest.fixture
def lgb():
    return pytest.importorskip("lightgbm")


@pytest.fixture
def xgb():
    return pytest.importorskip("xgboost")


@pytest.fixture
def cb():
    return pytest.importorskip("catboost")


@pytest.fixture
def sm():
    return pytest.importorskip("statsmodels.api")


def assert_probabilities(model, expected, frame=SHUFFLED, **roles):
    suite = Suite([checks.RocAuc(), checks.Brier()], estimator=model, target="y", **roles)
    report = suite.evaluate(frame)
    assert report["roc_auc"].value == pytest.approx(roc_auc_score(TEST["y"], expected))
    assert report["brier"].value == pytest.approx(brier_score_loss(TEST["y"], expected))


def assert_classes(model, expected):
    report = validate(SHUFFLED, TRAIN, target="three", estimator=model)
    assert report["accuracy"].value == pytest.approx(accuracy_score(TEST["three"], expected))
    assert not [result.message for result in report.values() if result.failed]


def assert_amounts(model, expected):
    report = validate(SHUFFLED, target="loss", estimator=model)
    assert report["mae"].value == pytest.approx(mean_absolute_error(TEST["loss"], expected))
    assert not [result.message for result in report.values() if result.failed]


def assert_scores_only(model, margins, objective):
    roles = {"estimator": model, "target": "y"}
    auc = checks.RocAuc(**roles).evaluate(SHUFFLED)
    assert auc.value == pytest.approx(roc_auc_score(TEST["y"], margins))
    with pytest.raises(InputError, match=f"the objective '{objective}' gives scores"):
        checks.Brier(**roles).evaluate(SHUFFLED)


def light_booster(lgb, objective, target="y", rounds=10, **params):
    data = lgb.Dataset(TRAIN[INPUTS], TRAIN[target])
    return lgb.train({"objective": objective, **LIGHT, **params}, data, rounds)


def matrix(xgb, frame, target="y"):
    return xgb.DMatrix(frame[INPUTS], frame[target], enable_categorical=True)


@pytest.mark.parametrize("listed", [None, INPUTS, INPUTS[::-1]])
def test_lightgbm_with_a_space_in_a_name(lgb, listed):
    model = lgb.LGBMClassifier(n_estimators=10, **LIGHT).fit(TRAIN[INPUTS], TRAIN["y"])
    expected = model.predict_proba(TEST[INPUTS])[:, 1]
    for form in (model, model.booster_, make_pipeline(model), FrozenEstimator(model.booster_)):
        assert_probabilities(form, expected, estimator_features=listed)
    report = validate(SHUFFLED, TRAIN, target="y", estimator=model, estimator_features=listed)
    assert set(report["feature_psi"].table["feature"]) == set(INPUTS)
    assert not [result.message for result in report.values() if result.failed]


def test_lightgbm_is_refitted_on_columns_with_spaces(lgb):
    model = lgb.LGBMClassifier(n_estimators=10, **LIGHT).fit(TRAIN[INPUTS], TRAIN["y"])
    found = cross_val_score(checks.RocAuc(estimator=model), TEST, TEST["y"], cv=2)
    folds = [(np.arange(400, 800), np.arange(400)), (np.arange(400), np.arange(400, 800))]
    expected = cross_val_score(model, TEST[INPUTS], TEST["y"], cv=folds, scoring="roc_auc")
    assert found == pytest.approx(expected)


def test_two_columns_that_lightgbm_spells_alike_must_be_told_apart(lgb):
    booster, frame = light_booster(lgb, "binary"), SHUFFLED.assign(debt_ratio=0.0)
    with pytest.raises(InputError, match="calls both 'debt ratio' and 'debt_ratio'"):
        validate(frame, target="y", estimator=booster)
    assert_probabilities(booster, booster.predict(TEST[INPUTS]), frame, estimator_features=INPUTS)


def test_a_lightgbm_booster(lgb):
    booster = light_booster(lgb, "binary")
    expected = booster.predict(TEST[INPUTS])
    assert_probabilities(lgb.Booster(model_str=booster.model_to_string()), expected)
    scorer = skvalid.get_scorer("roc_auc")
    assert scorer(booster, SHUFFLED, TEST["y"]) == pytest.approx(roc_auc_score(TEST["y"], expected))
    zeros = checks.Brier(estimator=booster, target="y", pos_label=0).evaluate(TEST)
    assert zeros.value == pytest.approx(brier_score_loss(TEST["y"], 1 - expected, pos_label=0))
    recall = checks.Recall(estimator=booster, target="y").evaluate(TEST)
    assert recall.value == pytest.approx(recall_score(TEST["y"], expected >= 0.5))
    booster = light_booster(lgb, "multiclass", "three", num_class=3)
    assert_classes(booster, booster.predict(TEST[INPUTS]).argmax(axis=1))
    booster = light_booster(lgb, "l2", "loss")
    assert_amounts(booster, booster.predict(TEST[INPUTS]))


def test_margins_between_zero_and_one_are_no_probabilities(lgb, xgb):
    def squares(margin, data):
        return margin - data.get_label() - 1, np.ones(len(margin))

    booster = light_booster(lgb, squares, rounds=3)
    margins = booster.predict(TEST[INPUTS])
    assert 0 <= margins.min() < margins.max() <= 1
    assert_scores_only(booster, margins, "custom")
    model = xgb.XGBClassifier(
        objective="binary:logitraw", n_estimators=3, enable_categorical=True, n_jobs=1
    ).fit(TRAIN[INPUTS], TRAIN["y"])
    for form in (model, model.get_booster(), make_pipeline(model)):
        assert_scores_only(form, model.predict(TEST[INPUTS], output_margin=True), "binary:logitraw")


def test_least_squares_on_the_outcome_gives_probabilities(lgb, xgb):
    booster = light_booster(lgb, "l2", rounds=3)
    assert_probabilities(booster, booster.predict(TEST[INPUTS]))
    model = xgb.XGBRegressor(n_estimators=2, max_depth=2).fit(TRAIN[NUMBERS], TRAIN["y"])
    assert_probabilities(model, model.predict(TEST[NUMBERS]))


def test_a_booster_that_stopped_early_is_validated_as_it_predicts(lgb, xgb):
    model = xgb.XGBClassifier(early_stopping_rounds=10, enable_categorical=True, n_jobs=1)
    model.fit(TRAIN[INPUTS], TRAIN["y"], eval_set=[(TEST[INPUTS], TEST["y"])], verbose=False)
    expected = model.predict_proba(TEST[INPUTS])[:, 1]
    assert np.abs(model.get_booster().predict(matrix(xgb, TEST)) - expected).max() > 0.05
    assert_probabilities(model, expected)
    assert_probabilities(model.get_booster(), model.get_booster().predict(matrix(xgb, TEST)))
    booster = lgb.train(
        {"objective": "binary", "early_stopping_round": 10, **LIGHT},
        lgb.Dataset(TRAIN[INPUTS], TRAIN["y"]),
        valid_sets=[lgb.Dataset(TEST[INPUTS], TEST["y"])],
        keep_training_booster=True,
    )
    assert booster.best_iteration < booster.current_iteration()
    assert_probabilities(booster, booster.predict(TEST[INPUTS], 0, booster.best_iteration))


def test_an_xgboost_booster(xgb):
    params = {"objective": "multi:softprob", "num_class": 3, "nthread": 1}
    booster = xgb.train(params, matrix(xgb, TRAIN, "three"), 5)
    assert_classes(booster, booster.predict(matrix(xgb, TEST)).argmax(axis=1))
    with pytest.raises(InputError, match="columns 0, 1, 2, but the target's classes are 1, 2, 3"):
        validate(TEST.assign(three=TEST["three"] + 1), target="three", estimator=booster)
    booster = xgb.train({"nthread": 1}, matrix(xgb, TRAIN, "loss"), 5)
    assert_amounts(booster, booster.predict(matrix(xgb, TEST)))


def test_xgboost_is_given_no_codes_for_categories(xgb):
    params = {"objective": "binary:logistic", "nthread": 1}
    booster = xgb.train(params, matrix(xgb, TRAIN), 5)
    with pytest.raises(InputError, match="fitted on 'kind' as a category"):
        validate(TEST.assign(kind=TEST["kind"].cat.codes + 1), target="y", estimator=booster)
    codes = TRAIN[INPUTS].assign(kind=TRAIN["kind"].cat.codes).to_numpy()
    data = xgb.DMatrix(codes, TRAIN["y"], feature_names=INPUTS, feature_types=["q", "q", "c"])
    with pytest.raises(InputError, match="does not know the categories of 'kind'"):
        validate(SHUFFLED, target="y", estimator=xgb.train(params, data, 5))


def test_models_that_were_fitted_on_arrays_need_their_columns_listed(lgb, xgb, cb, sm):
    X, y, new = TRAIN[NUMBERS].to_numpy(), TRAIN["y"].to_numpy(), TEST[NUMBERS].to_numpy()
    light = lgb.train({"objective": "binary", **LIGHT}, lgb.Dataset(X, y), 5)
    extreme = xgb.train({"objective": "binary:logistic", "nthread": 1}, xgb.DMatrix(X, y), 5)
    cat, logit = cb.CatBoostClassifier(**CAT).fit(X, y), sm.Logit(y, sm.add_constant(X)).fit(disp=0)
    for model, expected in [
        (light, light.predict(new)),
        (extreme, extreme.predict(xgb.DMatrix(new))),
        (cat, cat.predict_proba(new)[:, 1]),
        (logit, logit.predict(sm.add_constant(new))),
    ]:
        with pytest.raises(InputError, match="does not name its inputs"):
            validate(TEST, target="y", estimator=model)
        assert_probabilities(model, expected, estimator_features=NUMBERS)
        assert_probabilities(model, expected, pl.from_pandas(TEST), estimator_features=NUMBERS)
        for wrong in (["age"], [*NUMBERS, "loss", "three"]):
            with pytest.raises(InputError, match=r"fitted on 2 columns|could not predict"):
                validate(TEST, target="y", estimator=model, estimator_features=wrong)
        on_array = checks.RocAuc(estimator=model).evaluate(new, TEST["y"])
        assert on_array.value == pytest.approx(roc_auc_score(TEST["y"], expected))


def test_catboost(cb):
    settings = {"cat_features": ("kind",), **CAT}
    model = cb.CatBoostClassifier(**settings).fit(TRAIN[INPUTS], TRAIN["y"])
    expected = model.predict_proba(TEST[INPUTS])[:, 1]
    assert_probabilities(model, expected)
    assert_probabilities(model, expected, pl.from_pandas(TEST))
    unfitted = checks.RocAuc(
        estimator=cb.CatBoostClassifier(**settings), estimator_features=INPUTS, target="y"
    )
    assert unfitted.fit(TRAIN).score(SHUFFLED) == pytest.approx(roc_auc_score(TEST["y"], expected))
    for loss in ("Logloss", "CrossEntropy"):
        pool = cb.Pool(TRAIN[INPUTS], TRAIN["y"], cat_features=["kind"])
        booster = cb.train(pool, {"loss_function": loss, **CAT})
        assert_probabilities(booster, 1 / (1 + np.exp(-booster.predict(TEST[INPUTS]))))
    model = cb.CatBoostClassifier(**settings).fit(TRAIN[INPUTS], TRAIN["three"])
    assert_classes(model, model.predict(TEST[INPUTS]).ravel())
    model = cb.CatBoostRegressor(**settings).fit(TRAIN[INPUTS], TRAIN["loss"])
    assert_amounts(model, model.predict(TEST[INPUTS]))


def test_boosters_that_were_loaded_from_a_file(xgb, cb, tmp_path):
    model = xgb.XGBClassifier(early_stopping_rounds=3, enable_categorical=True, n_jobs=1)
    model.fit(TRAIN[INPUTS], TRAIN["y"], eval_set=[(TEST[INPUTS], TEST["y"])], verbose=False)
    model.get_booster().save_model(tmp_path / "model.json")
    loaded = xgb.Booster(model_file=tmp_path / "model.json")
    assert_probabilities(loaded, model.get_booster().predict(matrix(xgb, TEST)))
    model = cb.CatBoostClassifier(**CAT).fit(TRAIN[NUMBERS], TRAIN["y"])
    model.save_model(tmp_path / "model.cbm")
    loaded = cb.CatBoost().load_model(tmp_path / "model.cbm")
    assert_probabilities(loaded, model.predict_proba(TEST[NUMBERS])[:, 1])


def test_catboost_on_a_log_scale(cb):
    counts = cb.train(cb.Pool(TRAIN[NUMBERS], TRAIN["three"]), {"loss_function": "Poisson", **CAT})
    result = checks.MAE(estimator=counts, target="three").evaluate(SHUFFLED)
    expected = mean_absolute_error(TEST["three"], np.exp(counts.predict(TEST[NUMBERS])))
    assert result.value == pytest.approx(expected)


def test_statsmodels_from_a_formula(sm):
    terms = "Q('debt ratio') + np.abs(age) + C(kind, Treatment('home'))"
    for model in (
        sm.Logit.from_formula(f"y ~ {terms}", TRAIN).fit(disp=0),
        sm.GLM.from_formula(f"y ~ {terms}", TRAIN, family=sm.families.Binomial()).fit(),
    ):
        plain = SHUFFLED.assign(kind=SHUFFLED["kind"].astype(str))
        assert_probabilities(model, model.predict(TEST), plain)
        assert_probabilities(model, model.predict(TEST), pl.from_pandas(TEST))
    gaps = plain.assign(age=plain["age"].mask(np.arange(len(TEST)) < 100))
    result = checks.RocAuc(estimator=model, target="y").evaluate(gaps)
    assert result.value == pytest.approx(roc_auc_score(TEST["y"][100:], model.predict(TEST)[100:]))
    model = sm.OLS.from_formula("loss ~ Q('debt ratio') * age", TRAIN).fit()
    assert_amounts(model, model.predict(TEST))


@pytest.mark.parametrize(("labels", "positive"), [((False, True), None), (("good", "bad"), "bad")])
def test_a_binomial_glm_predicts_the_first_level_of_its_target(sm, labels, positive):
    family = sm.families.Binomial()
    expected = sm.GLM.from_formula("y ~ age", TRAIN, family=family).fit().predict(TEST)
    train, test = (part.assign(y=np.take(labels, part["y"])) for part in (TRAIN, TEST))
    model = sm.GLM.from_formula("y ~ age", train, family=family).fit()
    assert_probabilities(model, expected, test, pos_label=positive)


@pytest.mark.parametrize("prepend", [True, False])
def test_statsmodels_from_a_frame(sm, prepend):
    X, new = (sm.add_constant(part[NUMBERS], prepend=prepend) for part in (TRAIN, TEST))
    for model in (
        sm.Logit(TRAIN["y"], X).fit(disp=0),
        sm.GLM(TRAIN["y"], X, family=sm.families.Binomial()).fit(),
    ):
        assert_probabilities(model, model.predict(new))
        with_ones = SHUFFLED.assign(const=1.0)
        assert_probabilities(model, model.predict(new), with_ones, estimator_features=list(X))
    model = sm.OLS(TRAIN["loss"], X).fit()
    assert_amounts(model, model.predict(new))
    model = sm.OLS(TRAIN["loss"], TRAIN[NUMBERS]).fit()
    assert_amounts(model, model.predict(TEST[NUMBERS]))
    model = sm.MNLogit(TRAIN["three"], X).fit(disp=0)
    assert_classes(model, model.predict(new).to_numpy().argmax(axis=1))


def test_statsmodels_without_its_data_or_with_named_classes(sm):
    X, new = (sm.add_constant(part[NUMBERS]) for part in (TRAIN, TEST))
    model = sm.Logit(TRAIN["y"], X).fit(disp=0)
    expected = brier_score_loss(TEST["y"], model.predict(new))
    model.remove_data()
    check = checks.Brier(target="y", estimator=model, estimator_features=NUMBERS)
    assert check.evaluate(TEST).value == pytest.approx(expected)
    for labels in (np.array([3, 5, 7]), np.array(["high", "low", "mid"])):
        model = sm.MNLogit(pd.Series(labels[TRAIN["three"]]), X).fit(disp=0)
        truth, chosen = labels[TEST["three"]], labels[model.predict(new).to_numpy().argmax(axis=1)]
        result = checks.Accuracy(estimator=model).evaluate(TEST, truth)
        assert result.value == pytest.approx(accuracy_score(truth, chosen))


def test_statsmodels_that_cannot_predict_from_columns(sm):
    model = sm.GLM.from_formula("y ~ age", TRAIN, offset=TRAIN["debt ratio"])
    with pytest.raises(InputError, match=r"is not fitted\. Pass the results"):
        validate(TEST, target="y", estimator=model)
    with pytest.raises(InputError, match="fitted with an offset"):
        validate(TEST, target="y", estimator=model.fit())


def test_a_pyfunc(tmp_path):
    mlflow = pytest.importorskip("mlflow")

    def saved(model, method):
        output = getattr(model, method)(TRAIN[NUMBERS])
        mlflow.sklearn.save_model(
            model,
            tmp_path / method,
            signature=mlflow.models.infer_signature(TRAIN[NUMBERS], output),
            pyfunc_predict_fn=method,
            pip_requirements=[],
        )
        return mlflow.pyfunc.load_model(str(tmp_path / method))

    train, test = (part.assign(y=np.take(["good", "bad"], part["y"])) for part in (TRAIN, SHUFFLED))
    # Fitted on an array, so that only the signature names the columns.
    model = LogisticRegression().fit(train[NUMBERS].to_numpy(), train["y"])
    expected = model.predict_proba(TEST[NUMBERS].to_numpy())[:, 0]
    pyfunc = saved(model, "predict_proba")
    assert_probabilities(pyfunc, expected, test, pos_label="bad")
    with pytest.raises(InputError, match=r"PyFuncModel, could not predict\. ValueError.*'aaa'"):
        validate(test.assign(age="old"), target="y", pos_label="bad", estimator=pyfunc)
    assert_probabilities(labels := saved(model, "predict"), expected, test, pos_label="bad")
    report = validate(test, target="y", pos_label="bad", estimator=labels, preset="classifier")
    assert report["accuracy"].value == pytest.approx(accuracy_score(TEST["y"], expected > 0.5))


def test_a_pyfunc_that_is_written_in_python(tmp_path):
    mlflow = pytest.importorskip("mlflow")

    class Rule(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return pd.DataFrame({"pd": 1 / (1 + np.exp(model_input["age"]))})

    signature = mlflow.models.infer_signature(TRAIN[["age"]])
    path = str(tmp_path / "rule")
    mlflow.pyfunc.save_model(path, python_model=Rule(), signature=signature, pip_requirements=[])
    assert_probabilities(mlflow.pyfunc.load_model(path), 1 / (1 + np.exp(TEST["age"])))


def test_the_scorers_guide(lgb, xgb, cb, tmp_path, monkeypatch):
    """Its blocks that are marked `py` need these libraries, so the test of all pages skips them."""
    page = (Path(__file__).parents[2] / "docs" / "scorers.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    Path("page.py").write_text("\n".join(re.findall(r"^```py\n(.*?)^```", page, re.M | re.S)))
    made = runpy.run_path("page.py")
    X, y = made["X_valid"], made["y_valid"]
    light, extreme, cat = made["light"], made["extreme"], made["cat"]
    for model, best, history in [
        (light, light.best_iteration_ - 1, light.evals_result_["valid_0"]["gini"]),
        (
            extreme,
            extreme.best_iteration,
            -np.array(extreme.evals_result_["validation_0"]["neg_gini"]),
        ),
        (cat, cat.best_iteration_, 2 * np.array(cat.evals_result_["validation"]["AUC"]) - 1),
    ]:
        assert 0 < best == np.argmax(history) < len(history) - 1
        gini = 2 * roc_auc_score(y, model.predict_proba(X)[:, 1]) - 1
        assert gini == pytest.approx(max(history), abs=1e-5)
    assert made["served"].predict(X) == pytest.approx(made["pipeline"].predict_proba(X))
    with pytest.warns(skvalid.DriftWarning, match="dti"):
        made["served"].predict(X.assign(dti=X["dti"] * 3))


def test_a_scorer_puts_columns_in_the_order_of_a_lightgbm_classifier(lgb):
    model = lgb.LGBMClassifier(n_estimators=10, **LIGHT).fit(TRAIN[INPUTS], TRAIN["y"])
    expected = roc_auc_score(TEST["y"], model.predict_proba(TEST[INPUTS])[:, 1])
    found = skvalid.get_scorer("roc_auc")(model, TEST[["age", "debt ratio", "kind"]], TEST["y"])
    assert found == pytest.approx(expected)


def test_a_lightgbm_boosters_method_and_polars_categories(lgb):
    booster = lgb.train({"objective": "binary", **LIGHT}, lgb.Dataset(TRAIN[INPUTS], TRAIN["y"]), 9)
    expected = booster.predict(TEST[INPUTS])
    assert_probabilities(booster.predict, expected, estimator_features=INPUTS[::-1])
    frame = pl.DataFrame(TEST.to_dict("list")).cast({"kind": pl.Categorical})
    assert_probabilities(booster, expected, frame)


def test_integer_categories_from_polars_are_not_taken_for_lightgbms_codes(lgb):
    def coded(frame):
        return frame.assign(kind=10 * (frame["kind"].cat.codes + 1))

    inputs = coded(TRAIN)[INPUTS].astype({"kind": "category"})
    model = lgb.LGBMClassifier(n_estimators=5, **LIGHT).fit(inputs, TRAIN["y"])
    with pytest.raises(InputError, match="categorical"):
        validate(pl.DataFrame(coded(TEST).to_dict("list")), target="y", estimator=model)


def test_catboost_with_categories_is_fitted_on_the_reference(cb):
    def model():
        return cb.CatBoostClassifier(cat_features=["kind"], **CAT)

    suite = Suite([checks.RocAuc()], estimator=model(), estimator_features=INPUTS, target="y")
    expected = model().fit(TRAIN[INPUTS], TRAIN["y"]).predict_proba(TEST[INPUTS])[:, 1]
    found = suite.fit(TRAIN).evaluate(TEST)["roc_auc"].value
    assert found == pytest.approx(roc_auc_score(TEST["y"], expected))


def test_a_formula_takes_categories_in_any_order(sm):
    results = sm.formula.logit("y ~ age + kind", TRAIN).fit(disp=False)
    assert_probabilities(results, results.predict(TEST))


def test_a_model_of_three_classes_stays_a_classifier_when_a_sample_lacks_one():
    model = LogisticRegression().fit(TRAIN[NUMBERS], TRAIN["three"])
    report = validate(TEST[TEST["three"] < 2], target="three", estimator=model)
    assert report["skill"].details["kind"] == "classes"
