"""Refitted coefficients, against statsmodels' own fits on the plain columns."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import special
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import skvalid
from skvalid import InputError, checks

TRUE = {"intercept": -3.0, "a": 0.8, "b": 0.0001, "c": -0.5}
TERMS = ["a", "b", "c"]


def loans(seed, n=4_000, c=-0.5):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(15_000, 4_000, n)})
    frame["c"] = 0.5 * frame["a"] + rng.normal(size=n)
    odds = -3 + 0.8 * frame["a"] + 0.0001 * frame["b"]
    frame["p"] = special.expit(odds - 0.5 * frame["c"])
    frame["y"] = (rng.random(n) < special.expit(odds + c * frame["c"])).astype(int)
    frame["loss"] = 50 * (odds + c * frame["c"] + rng.normal(size=n))
    frame["kind"] = rng.choice(["car", "home", "card"], n, p=[0.2, 0.5, 0.3])
    return frame.assign(w=rng.integers(1, 4, n), id=np.arange(n))


BEFORE, NOW, CHANGED = loans(0), loans(1), loans(2, c=0.3)


def judge(frame=NOW, coefficients=TRUE, **given):
    return checks.Coefficients(**{"target": "y"} | given, coefficients=coefficients).evaluate(frame)


def test_the_logistic_refit_and_its_standardised_change():
    result = judge(CHANGED)
    theirs = smf.logit("y ~ a + b + c", CHANGED).fit(disp=0, cov_type="HC0")
    table = result.table.set_index("feature")
    assert table["refit"].tolist() == pytest.approx(theirs.params[TERMS].tolist())
    assert table["standard_error"].tolist() == pytest.approx(theirs.bse[TERMS].tolist(), rel=1e-3)
    assert result.details["refitted_intercept"] == pytest.approx(theirs.params["Intercept"])
    own = smf.ols("c ~ a + b", CHANGED).fit().resid.std(ddof=0)
    assert result.value == pytest.approx((theirs.params["c"] + 0.5) * own)
    assert (result.light, result.conclusive) == ("red", True)
    assert result.message.endswith(
        f"the coefficient of c goes from -0.5 to {theirs.params['c']:.3g}; the refit reverses the "
        "sign of c."
    )


def test_the_linear_refit_with_sampling_weights():
    given = {name: 50 * value for name, value in TRUE.items()} | {"id": 0}
    result = judge(NOW, given, target="loss", weight="w")
    theirs = smf.wls("loss ~ a + b + c + id", NOW, weights=NOW["w"]).fit(cov_type="HC1", use_t=True)
    for ours, name in (("refit", "params"), ("standard_error", "bse"), ("p_value", "pvalues")):
        expected = getattr(theirs, name).iloc[1:].tolist()
        assert result.table[ours].tolist() == pytest.approx(expected, rel=1e-3, abs=1e-9)
    assert result.light == "green"
    assert result.details["not_significant"] == ["id"]


def test_clients_give_the_clustered_error():
    copies = pd.concat([NOW] * 3)
    theirs = smf.logit("y ~ a + b + c", copies).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": copies["id"]}
    )
    errors = judge(copies, client="id").table["standard_error"]
    assert errors.tolist() == pytest.approx(theirs.bse[TERMS].tolist(), rel=1e-3)


@pytest.mark.parametrize(
    "fit",
    [
        lambda f: LogisticRegression(C=np.inf, solver="newton-cholesky").fit(f[TERMS], f["y"]),
        lambda f: sm.Logit(f["y"], sm.add_constant(f[TERMS])).fit(disp=0),
        lambda f: smf.glm("y ~ a + b + c", f, family=sm.families.Binomial()).fit(),
        lambda f: smf.glm(
            "y ~ a + b + c", f.astype({"y": bool}), family=sm.families.Binomial()
        ).fit(),
        lambda f: smf.logit("y ~ a + b + c", f).fit(disp=0).params,
    ],
)
def test_a_model_holds_on_the_rows_that_it_was_fitted_on(fit):
    own = NOW.assign(p=smf.logit("y ~ a + b + c", NOW).fit(disp=0).predict())
    check = clone(checks.Coefficients(target="y", prediction="p", coefficients=fit(NOW)))
    result = check.evaluate(own)
    assert result.table["value"].tolist() == pytest.approx([0, 0, 0], abs=1e-3)
    assert result.message.endswith("the coefficients reproduce p.")


def test_the_signs_follow_the_positive_class():
    model = smf.logit("good ~ a + b + c", NOW.assign(good=1 - NOW["y"])).fit(disp=0)
    result = judge(NOW.assign(y=1 - NOW["y"]), model, pos_label=0)
    assert result.table["coefficient"].tolist() == (-model.params[TERMS]).tolist()
    assert result.value == pytest.approx(0, abs=1e-6)


def test_an_unfitted_estimator_is_fitted_on_the_reference():
    check = checks.Coefficients(
        target="loss", estimator=LinearRegression(), estimator_features=TERMS
    )
    table = check.fit(BEFORE).evaluate(CHANGED).table
    expected = smf.ols("loss ~ a + b + c", BEFORE).fit().params[TERMS]
    assert table["coefficient"].tolist() == pytest.approx(expected.tolist())
    assert table["light"].tolist() == ["green", "green", "red"]


def pipeline(frame, strength):
    columns = make_column_transformer(
        (StandardScaler(), TERMS),
        (OneHotEncoder(handle_unknown="ignore"), ["kind"]),
        verbose_feature_names_out=False,
    )
    model = make_pipeline(columns, LogisticRegression(C=strength))
    return model.fit(frame[[*TERMS, "kind"]], frame["y"])


@pytest.mark.parametrize("penalised", [True, False])
def test_the_penalty_is_read_as_this_scikit_learn_spells_it(penalised):
    model = LogisticRegression()
    if not penalised:
        model.set_params(**{"alpha": 0} if hasattr(model, "alpha") else {"C": np.inf})
    model.fit(BEFORE[TERMS], BEFORE["y"])
    message = checks.Coefficients(target="y", estimator=model).evaluate(NOW).message
    assert ("penal" in message) == penalised, message


def test_a_penalty_is_not_taken_for_a_change(tmp_path):
    check = checks.Coefficients(target="y", estimator=pipeline(BEFORE, 0.001))
    alone = check.evaluate(NOW)
    assert alone.value > 0.25
    assert alone.light is None
    assert "but judging it needs a reference, because the model is penalised" in alone.message
    assert check.fit(BEFORE).evaluate(NOW).proven == "green"
    assert check.evaluate(CHANGED).details["reversed"] == ["c"]
    suite = skvalid.Suite([checks.Coefficients()], target="y", estimator=check.estimator)
    suite.fit(BEFORE).save(tmp_path / "suite.json")
    loaded = skvalid.Suite.load(tmp_path / "suite.json", check.estimator)
    assert loaded.evaluate(NOW)["coefficients"].value == check.evaluate(NOW).value


def test_a_full_set_of_dummies_holds_its_commonest_level():
    result = judge(NOW, pipeline(BEFORE, 1), penalised=False)
    table = result.table.set_index("feature")
    theirs = smf.logit("y ~ a + b + c + C(kind, Treatment('home'))", NOW).fit(disp=0).params
    contrasts = table["refit"][["kind_car", "kind_card"]] - table["coefficient"]["kind_home"]
    assert contrasts.tolist() == pytest.approx(theirs.filter(like="kind").tolist())
    assert table["note"]["kind_home"].startswith("it is constant or follows from other terms")
    assert result.light != "grey"


def test_nearly_equal_terms_raise_no_alarm():
    twins = [f.assign(twin=f["a"] + 0.001 * np.sin(f["id"])) for f in (BEFORE, NOW)]
    result = judge(twins[1], smf.logit("y ~ a + twin + b + c", twins[0]).fit(disp=0))
    assert abs(result.table["refit"] - result.table["coefficient"]).max() > 5
    assert result.proven == "green"


def test_no_rare_level_is_named():
    frame = NOW.assign(kind=NOW["kind"].mask(NOW["id"] < 4, "Quixote"))
    check = checks.Coefficients(target="y", coefficients=pipeline(frame, 1)).fit(frame)
    result = check.evaluate(frame)
    assert "Quixote" not in skvalid.Report([result]).to_json()
    assert b"Quixote" not in pickle.dumps(check.fitted_)
    assert "it leaves out 1 term, varying in under five rows" in result.message


def test_separation():
    frame = NOW.assign(staff=((NOW["y"] == 0) & (NOW["id"] < 60)).astype(int))
    result = judge(frame, TRUE | {"staff": 0.5})
    theirs = smf.logit("y ~ a + b + c", frame[frame["staff"] == 0]).fit(disp=0).params[TERMS]
    assert result.table["refit"].tolist() == pytest.approx([*theirs, np.nan], nan_ok=True)
    assert result.details["reversed"] == []
    assert "separation leaves no finite estimate for staff" in result.message
    complete = judge(NOW.assign(y=NOW["a"] > 1))
    assert complete.message.endswith("the terms separate the outcomes completely.")


def test_an_unexpected_sign_is_yellow():
    result = judge(signs={"a": 1, "c": 1}, thresholds=(0.3, 0.5))
    assert (result.light, result.conclusive) == ("yellow", True)
    assert result.message.startswith("The model has an unexpected sign for c; ")


POINTS = (600 - 20 / np.log(2) * special.logit(NOW["p"])).round()


@pytest.mark.parametrize(
    ("column", "given", "ending"),
    [
        (NOW["p"].round(3), {}, "reproduce p."),
        (NOW["p"].astype("float32"), {}, "reproduce p."),
        (NOW["p"], {"coefficients": {t: TRUE[t] for t in TERMS}}, "p, up to an intercept."),
        (POINTS, {"higher_is_safer": True}, "p, up to a scaling into points."),
    ],
)
def test_predictions_that_are_reproduced(column, given, ending):
    result = judge(NOW.assign(p=column), prediction="p", **given)
    assert result.details["not_reproduced"] == 0
    assert result.message.endswith(ending)


def test_predictions_that_are_not():
    wrong = NOW.assign(p=NOW["p"].mask(NOW["id"] < 40, 0.99))
    result = judge(wrong, prediction="p")
    assert (result.light, result.conclusive) == ("red", True)
    assert result.message.startswith(
        "The coefficients do not reproduce p in 1% of the rows, where it differs by up to "
        f"{0.99 - NOW['p'][:40].min():.3g};"
    )
    assert judge(NOW, TRUE | {"intercept": -3.05}, prediction="p").light == "red"
    assert judge(NOW.assign(p=POINTS), prediction="p").light == "red"
    assert judge(wrong.assign(y=0), prediction="p").light == "red"


def test_without_coefficients_the_predictions_imply_them():
    result = judge(CHANGED, None, prediction="p", features=[*TERMS, "kind"])
    assert result.table["coefficient"].tolist() == pytest.approx([TRUE[t] for t in TERMS])
    assert result.value == pytest.approx(judge(CHANGED).value)
    assert result.message.endswith("it takes only numbers, and so leaves out kind.")


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"coefficients": {"aa": 1}}, "no column 'aa'"),
        ({"coefficients": {"a": "1"}}, "The coefficient of 'a' must be a finite number"),
        ({"coefficients": {"kind": 1}}, "multiplies a number, but column 'kind' holds none"),
        ({"coefficients": RandomForestClassifier()}, "this RandomForestClassifier is neither"),
        ({"coefficients": LogisticRegression()}, "LogisticRegression is not fitted"),
        ({"signs": {"d": 1}}, "signs names 'd', which is not a term"),
        ({"signs": {"a": "+"}}, "The sign of 'a' must be one of 1, -1"),
        ({"target": "loss", "link": "logit"}, "needs a target of two classes, or from 0 to 1"),
    ],
)
def test_bad_input_is_named(given, words):
    with pytest.raises(InputError, match=words):
        judge(**given)
