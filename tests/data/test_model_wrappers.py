"""A model gives the same result bare, inside a pipeline or a search, and as an MLflow pyfunc."""

import importlib
import logging

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.feature_selection import RFE
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from skvalid import InputError, checks, get_scorer, validate
from skvalid.suite.preset_checks import PRESETS
from tests.books import loans

LOANS = loans(1_000).assign(
    claims=lambda rows: np.random.default_rng(0).poisson(np.exp(rows.x1 / 2))
)
X = LOANS[["x1", "x2"]]
QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1, "iterations": 20}


def library(name):
    return pytest.importorskip(name)


MODELS = {
    "logistic": ("sklearn", "y", LogisticRegression),
    "linear": ("sklearn", "claims", LinearRegression),
    "lightgbm": (
        "lightgbm",
        "y",
        lambda: library("lightgbm").LGBMClassifier(n_estimators=10, verbose=-1),
    ),
    "lightgbm_poisson": (
        "lightgbm",
        "claims",
        lambda: library("lightgbm").LGBMRegressor(n_estimators=10, objective="poisson", verbose=-1),
    ),
    "xgboost": ("xgboost", "y", lambda: library("xgboost").XGBClassifier(n_estimators=10)),
    "catboost": ("catboost", "y", lambda: library("catboost").CatBoostClassifier(**QUIET)),
    "catboost_poisson": (
        "catboost",
        "claims",
        lambda: library("catboost").CatBoostRegressor(loss_function="Poisson", **QUIET),
    ),
}


def as_pyfunc(flavor, model, path):
    mlflow = importlib.import_module("mlflow")
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    options = {"serialization_format": "cloudpickle"} if flavor in ("sklearn", "lightgbm") else {}
    getattr(mlflow, flavor).save_model(model, str(path / "model"), pip_requirements=[], **options)
    return mlflow.pyfunc.load_model(str(path / "model"))


def outcome(model, target, preset):
    reordered = LOANS[["x2", target, "x1"]]
    try:
        report = validate(
            reordered[500:], reordered[:500], target=target, estimator=model, preset=preset
        )
    except InputError as error:
        return type(error)
    return {name: (result.light, f"{result.value:.6g}") for name, result in report.items()}


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_every_wrapper_gives_the_bare_models_report_in_every_preset(name, tmp_path):
    flavor, target, make = MODELS[name]
    y = LOANS[target]
    bare = make().fit(X, y)
    wrapped = {
        "pipeline": make_pipeline(make()).fit(X, y),
        "search": GridSearchCV(make(), {}, cv=2).fit(X, y),
        "pyfunc": as_pyfunc(flavor, bare, tmp_path),
    }
    own = (
        ("gini", "pd_model", 2 * roc_auc_score(y[500:], bare.predict_proba(X[500:])[:, 1]) - 1)
        if target == "y"
        else ("r2", "regressor", r2_score(y[500:], bare.predict(X[500:])))
    )
    assert float(outcome(bare, target, own[1])[own[0]][1]) == pytest.approx(own[2], rel=1e-5)
    for preset in [None, *PRESETS]:
        expected = outcome(bare, target, preset)
        for how, model in wrapped.items():
            assert outcome(model, target, preset) == expected, (how, preset)


@pytest.mark.slow
def test_a_glm_on_booleans_and_one_with_an_offset_as_pyfuncs(tmp_path):
    frame = LOANS.astype({"y": bool})
    glm = smf.glm("y ~ x1 + x2", frame, family=sm.families.Binomial()).fit()
    result = checks.Gini(
        target="y", estimator=as_pyfunc("statsmodels", glm, tmp_path / "a")
    ).evaluate(frame)
    assert result.value == pytest.approx(2 * roc_auc_score(frame.y, 1 - glm.predict(frame)) - 1)
    offset = smf.glm("claims ~ x1", frame, family=sm.families.Poisson(), offset=frame.x2).fit()
    with pytest.raises(InputError, match="fitted with an offset"):
        checks.R2(
            target="claims", estimator=as_pyfunc("statsmodels", offset, tmp_path / "b")
        ).evaluate(frame)


@pytest.mark.slow
def test_a_pyfunc_that_rejects_a_type_gives_the_cause_alone(tmp_path):
    mlflow = importlib.import_module("mlflow")
    frame = LOANS.assign(income=LOANS.index + 51_234.5)
    signature = mlflow.models.infer_signature(frame[["income", "purpose"]])
    mlflow.pyfunc.save_model(
        str(tmp_path / "model"),
        python_model=lambda model_input: np.zeros(len(model_input)),
        signature=signature,
        pip_requirements=[],
    )
    model = mlflow.pyfunc.load_model(str(tmp_path / "model"))
    with pytest.raises(
        InputError, match=r"MlflowException: Incompatible input types for column purpose\."
    ) as caught:
        validate(frame.astype({"purpose": "category"}), target="y", estimator=model)
    assert "51234" not in str(caught.getrepr(style="native", chain=True))


@pytest.mark.parametrize(
    "wrap",
    [
        make_pipeline,
        lambda model: GridSearchCV(model, {}, cv=2),
        lambda model: CalibratedClassifierCV(model, cv=2),
    ],
)
def test_a_scorer_gives_a_wrapped_lightgbm_its_columns_by_name(wrap):
    model = wrap(MODELS["lightgbm"][2]()).fit(X, LOANS.y)
    expected = 2 * roc_auc_score(LOANS.y, model.predict_proba(X)[:, 1]) - 1
    assert get_scorer("gini")(model, X[["x2", "x1"]], LOANS.y) == pytest.approx(expected)


def test_pos_label_turns_margins_and_a_regressors_scores():
    lightgbm = library("lightgbm")
    booster = lightgbm.train(
        {"objective": "cross_entropy_lambda", "verbose": -1}, lightgbm.Dataset(X, LOANS.y), 5
    )
    for model in (booster, LinearRegression().fit(X, LOANS.y)):
        expected = pytest.approx(2 * roc_auc_score(LOANS.y, model.predict(X)) - 1)
        for said in ({}, {"higher_is_safer": True}):
            assert (
                checks.Gini(target="y", estimator=model, pos_label=0, **said).evaluate(LOANS).value
                == expected
            )


@pytest.mark.parametrize(
    ("formula", "kind"), [("C(y) ~ x1 + x2", int), ("y ~ x1 + x2", "category")]
)
def test_the_coefficients_of_a_glm_on_a_categorical_target(formula, kind):
    frame = LOANS.astype({"y": kind})
    glm = smf.glm(formula, frame, family=sm.families.Binomial()).fit()
    result = checks.Coefficients(target="y", estimator=glm).evaluate(frame)
    assert (result.light, list(result.details["reversed"])) == ("green", [])
    assert result.table.coefficient.tolist() == pytest.approx(-glm.params[1:].to_numpy())


def test_a_formula_on_another_scale_is_refused():
    frame = LOANS.assign(logged=np.log(LOANS.ead))
    model = smf.ols("np.log(ead) ~ x1", frame).fit()
    with pytest.raises(InputError, match=r"models np\.log\(ead\), so its predictions are not on"):
        checks.MAE(target="ead", estimator=model).evaluate(frame)
    with pytest.raises(InputError, match="not on the scale of the target"):
        get_scorer("neg_mae")(model, frame, frame.ead.to_numpy())
    result = checks.MAE(target="logged", estimator=model).evaluate(frame)
    assert result.value == pytest.approx(model.resid.abs().mean())


@pytest.mark.filterwarnings("ignore")
def test_models_of_several_parts_are_refused():
    inflated = sm.ZeroInflatedPoisson(LOANS.claims, sm.add_constant(X)).fit(disp=0)
    mixed = smf.mixedlm("claims ~ x1", LOANS, groups="purpose").fit()
    for model, cause in ((inflated, "a second equation"), (mixed, "random effects")):
        with pytest.raises(InputError, match=cause):
            checks.MAE(target="claims", estimator=model).evaluate(LOANS)


def test_a_sample_without_one_of_three_classes_is_judged():
    frame = LOANS.assign(stage=pd.qcut(LOANS.x1 + LOANS.ead / 2e4, 3, labels=False) + 1)
    model = LogisticRegression().fit(X, frame.stage)
    report = validate(frame[frame.stage < 3], target="stage", estimator=model)
    assert not report["leakage"].failed
    assert "pos_label" not in str(report)


def boosted():
    return importlib.import_module("lightgbm").LGBMClassifier(n_estimators=10, verbose=-1)


AROUND_LIGHTGBM = {
    "chosen": lambda y: GridSearchCV(
        Pipeline([("m", None)]), {"m": [boosted()]}, cv=2, scoring="accuracy"
    ).fit(X, y),
    "threshold": lambda y: FixedThresholdClassifier(boosted().fit(X, y)),
    "passthrough": lambda y: Pipeline([("p", "passthrough"), ("m", boosted())]).fit(X, y),
    "method": lambda y: make_pipeline(boosted()).fit(X, y).predict_proba,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", AROUND_LIGHTGBM)
def test_lightgbm_gets_its_columns_by_name_in_any_wrapper(name):
    expected = roc_auc_score(LOANS.y, boosted().fit(X, LOANS.y).predict_proba(X)[:, 1])
    model = AROUND_LIGHTGBM[name](LOANS.y)
    assert get_scorer("roc_auc")(model, X.iloc[:, ::-1], LOANS.y) == pytest.approx(expected)


def test_a_formulas_scale_is_told_by_the_values_and_not_by_the_name():
    model = smf.ols("np.log(ead) ~ x1", LOANS).fit()
    with pytest.raises(InputError, match="not on the scale of the target"):
        checks.R2(target="owed", estimator=model).evaluate(LOANS.rename(columns={"ead": "owed"}))
    assert get_scorer("r2")(model, X, np.log(LOANS.ead)) == pytest.approx(model.rsquared)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: VotingRegressor([("a", model), ("b", "drop")]),
        lambda model: StackingRegressor([("a", model)], final_estimator=LinearRegression()),
        lambda model: RFE(model, n_features_to_select=1),
        lambda model: TransformedTargetRegressor(make_pipeline(StandardScaler(), model)),
    ],
)
def test_a_wrapper_that_hands_weights_on_is_fitted_with_them(wrap):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(500, 3)), columns=["a", "b", "y"])
    rows["w"] = np.where(rows["y"] > 0, 9.0, 1.0)
    model = wrap(LinearRegression())
    check = checks.MeanError(target="y", weight="w", estimator=model, estimator_features=["a", "b"])
    # Least squares leave no mean error under their own weights.
    assert check.fit(rows).evaluate(rows).value == pytest.approx(0, abs=0.02)
