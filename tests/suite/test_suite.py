import pickle
import tomllib

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import TimeSeriesSplit, cross_val_score

import skvalid
from skvalid import InputError, Report, Suite, checks, presets, validate
from skvalid.stats.summaries.distribution import Distribution
from tests.checks.every_check import CHECKS, assert_same, book, build

TRAIN, TEST = book(0, n=900), book(1, n=900)
MODEL = {"target": "y", "prediction": "p"}
EVERY_ROLE = {**MODEL, "grade": "grade", "date": "date", "features": ["x", "count", "kind"]}


@pytest.mark.slow
def test_a_suite_of_every_check_equals_each_alone():
    alone = [build(check) for check in CHECKS]
    report = Suite(alone).fit(TRAIN).evaluate(TEST)
    assert not any(hasattr(check, "fitted_") for check in alone)
    for check in alone:
        assert report[check.key] == check.fit(TRAIN).evaluate(TEST)


def test_an_explicit_role_wins_and_a_model_is_inherited_as_one():
    model = LogisticRegression().fit(TRAIN[["count"]], TRAIN["y"])
    members = [
        checks.Gini(),
        checks.Gini(name="x", prediction="x"),
        checks.Gini(name="model", estimator=model),
    ]
    report = Suite(members, **MODEL).evaluate(TEST)
    expected = [
        skvalid.metrics.gini_score(TEST["y"], TEST[column]) for column in ("p", "x", "count")
    ]
    assert [result.value for result in report.values()] == pytest.approx(expected)
    assert report["gini"].params["prediction"] == "p"


def test_all_features_leave_out_roles_and_dates():
    frame = TRAIN[["y", "p", "grade", "date", "x", "kind"]].assign(opened="2020-01-31")
    report = Suite([checks.FillRate(), checks.HHI(grade="grade")], **MODEL).evaluate(frame)
    assert report["fill_rate"].table["feature"].tolist() == ["x", "kind"]


def test_one_sort_of_the_prediction_serves_all_ranking_checks(monkeypatch):
    sorted_rows, sort = [], Distribution.of.__func__

    def counting(cls, values, *rest, **settings):
        sorted_rows.append(len(values))
        return sort(cls, values, *rest, **settings)

    monkeypatch.setattr(Distribution, "of", classmethod(counting))
    members = [
        checks.Gini,
        checks.RocAuc,
        checks.KS,
        checks.Lift,
        checks.PrAuc,
        checks.BootstrapGini,
    ]
    Suite([check() for check in members], **MODEL, client=False).evaluate(TEST)
    assert sum(sorted_rows) == len(TEST)


@pytest.mark.parametrize(
    ("suite", "error", "cause"),
    [
        (
            Suite([checks.Gini()], target="Y", prediction="p"),
            InputError,
            "no column 'Y'.*Did you mean 'y'",
        ),
        (Suite([checks.Gini(), checks.HHI()], **MODEL), InputError, "hhi cannot run.*grade="),
        (Suite([checks.Gini(), checks.Gini()], **MODEL), InputError, "name="),
        (Suite([checks.Gini], **MODEL), InputError, "instances"),
        (Suite([checks.Gini()], target=TEST["y"], prediction="p"), InputError, "name of a column"),
        (Suite([checks.Gini()], **MODEL, period="week"), InputError, "period"),
        (Suite([checks.PSI()], **MODEL), NotFittedError, "reference"),
    ],
)
def test_roles_are_checked_before_any_work(suite, error, cause):
    with pytest.raises(error, match=cause):
        suite.evaluate(TEST)


@pytest.mark.slow
def test_a_fitted_suite_pickles_small_and_clones_unfitted():
    suite = presets.pd_model(**EVERY_ROLE).fit(book(0, n=60_000, digits=9))
    stored = pickle.dumps(suite)
    assert len(stored) < 50_000
    assert pickle.loads(stored).evaluate(TEST) == suite.evaluate(TEST)
    assert "reference" in clone(suite).evaluate(TEST).skipped["psi"]


def test_results_do_not_depend_on_threads():
    train, test = book(0, n=60_000, digits=9), book(1, n=60_000, digits=9)
    members = [
        checks.FeaturePSI(),
        checks.FeatureGini(),
        checks.BootstrapGini(n_resamples=60),
        checks.VIF(),
    ]
    one, two = (Suite(members, **EVERY_ROLE, n_jobs=n).fit(train).evaluate(test) for n in (1, 2))
    assert one == two


@pytest.mark.parametrize(
    ("roles", "telltale"),
    [
        (MODEL, "gini"),
        ({"target": "y", "prediction": "flag"}, "f1"),
        ({"target": "grade", "prediction": "previous"}, "confusion_matrix"),
        ({"target": "loss", "prediction": "estimate"}, "mape"),
        (
            {"target": "count", "estimator": LinearRegression().fit(TRAIN[["x"]], TRAIN["count"])},
            "mape",
        ),
        (
            {
                "target": "count",
                "estimator": LogisticRegression().fit(TRAIN[["x"]], TRAIN["count"]),
            },
            "f1",
        ),
        ({"prediction": "p"}, "psi"),
        ({}, "describe"),
    ],
)
def test_validate_picks_the_preset(roles, telltale):
    train, test = (frame.assign(flag=frame["p"] > 0.3) for frame in (TRAIN, TEST))
    report = validate(test, train, **roles)
    assert telltale in report
    assert [result.message for result in report.values() if result.light == "grey"] == []


@pytest.mark.parametrize(
    ("current", "settings", "cause"),
    [
        (TEST, {"target": "count", "prediction": "p"}, "ambiguous.*preset="),
        (TEST, {"target": "y", "prediction": "pd"}, "no column 'pd'"),
        (TEST, {**MODEL, "feature": ["x"]}, "Did you mean 'features'"),
        (TEST, {**MODEL, "preset": "pd"}, "preset must be one of"),
        (TEST, {**MODEL, "thresholds": {"ginni": (0.5, 0.4)}}, "Did you mean 'gini'"),
        (TEST, {**MODEL, "thresholds": {"gini": (50, 35)}}, "gini: .*fractions"),
        (TEST.assign(y=TEST["y"].map({0: "good", 1: "bad"})), MODEL, "pos_label"),
        (TEST.iloc[:0], MODEL, "empty"),
        ("book.csv", MODEL, "read_csv"),
    ],
)
def test_validate_names_bad_input(current, settings, cause):
    with pytest.raises(InputError, match=cause):
        validate(current, **settings)


def test_what_cannot_run_is_listed_with_its_remedy():
    report = validate(
        TEST.assign(id=range(900)), **MODEL, thresholds={"r_2_1_Gini_model": (0.2, 0.1), "ks": None}
    )
    remedies = {
        "feature_gini": "features=",
        "binomial_test": "grade=",
        "gini_by_period": "date=",
        "adwin": "date=",
        "psi": "reference=",
    }
    assert all(remedy in report.skipped[name] for name, remedy in remedies.items())
    assert (report["gini"].light, report["ks"].light) == ("green", None)
    with pytest.raises(KeyError, match="was skipped"):
        report["psi"]


def test_monitoring_reads_the_target_in_the_reference_alone():
    report = validate(TEST.drop(columns="y"), TRAIN, preset="monitoring", **EVERY_ROLE)
    assert list(report.skipped) == ["performance_change"]
    assert report["estimated_gini"].value == pytest.approx(
        report["estimated_gini"].details["reference"], abs=0.06
    )


@pytest.mark.parametrize(
    "roles", [EVERY_ROLE, {"target": "loss", "prediction": "estimate", "weight": "w"}]
)
def test_the_registry_preset_runs_or_explains_all_69(roles):
    report = validate(TEST, TRAIN, preset="registry", **roles)
    assert len(report) + len(report.skipped) == 69
    assert [result.message for result in report.values() if result.light == "grey"] == []


@pytest.mark.slow
def test_each_segment_is_judged_against_its_own_reference():
    report = validate(
        TEST, TRAIN, by="kind", full_segments=True, **EVERY_ROLE | {"features": ["x"]}
    )
    assert list(report.segments) == ["car", "card", "home"]
    for level, part in report.segments.items():
        alone = validate(
            TEST[TEST["kind"] == level],
            TRAIN[TRAIN["kind"] == level],
            **EVERY_ROLE | {"features": ["x"]},
        )
        assert alone.keys() - part.keys() == {"weak_segments", "drift_impact"}
        for name in part:
            assert_same(part[name], alone[name])
    assert report.segment_lights().loc["gini"].to_dict() == {
        level: part["gini"].light for level, part in report.segments.items()
    }
    assert Report.from_json(report.to_json()) == report


def test_small_new_and_unlabelled_segments():
    current = TEST.assign(kind=np.repeat(["car", "new", "home", None], [400, 400, 10, 90]))
    suite = Suite([checks.Gini(thresholds=(0.2, 0.1)), checks.PSI(thresholds=(1, 2))], **MODEL)
    report = suite.fit(TRAIN, by="kind").evaluate(current)
    assert report.segment_lights().to_dict("list") == {
        "car": ["green", "green"],
        "home": ["grey", "grey"],
        "new": ["green", "grey"],
        "(missing)": ["green", "grey"],
        "card": ["grey", "grey"],
    }
    assert "too small" in report.segments["home"]["gini"].message
    assert "is new" in report.segments["new"]["psi"].message
    with pytest.raises(InputError, match=r"fit\(reference, by='grade'\)"):
        suite.evaluate(current, by="grade")
    with pytest.raises(InputError, match="the limit is 100"):
        suite.fit(TRAIN.astype({"x": str}).assign(x=lambda rows: "id " + rows["x"]), by="x")
    assert len(Suite([checks.Gini()], **MODEL).evaluate(current, by="grade").segments) == 4


POLICY = """
target = "y"
prediction = "p"

[[checks]]
check = "r_2_1_Gini_model"
thresholds = [0.5, 0.35]

[[checks]]
check = "psi"
n_bins = 10
thresholds = "off"
"""


def test_a_policy_from_toml_or_yaml():
    expected = Suite(
        [checks.Gini(thresholds=(0.5, 0.35)), checks.PSI(n_bins=10, thresholds=None)], **MODEL
    )
    written = yaml.safe_dump(expected.to_config()).replace("'off'", "off")
    for content in (tomllib.loads(POLICY), yaml.safe_load(written)):
        assert Suite.from_config(content).fit(TRAIN).evaluate(TEST) == expected.fit(TRAIN).evaluate(
            TEST
        )


def test_every_check_survives_a_config():
    suite = Suite([build(check) for check in CHECKS], fields={"owner": "Risk"})
    text = yaml.safe_dump(suite.to_config())
    assert "null" not in text
    restored = Suite.from_config(yaml.safe_load(text))
    assert [check.get_params() for check in restored.checks] == [
        check.get_params() for check in suite.checks
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"checks": ["ginny"]}, "Did you mean 'gini'"),
        ({"checks": ["os.system"]}, "no check"),
        ({"checks": [{"check": "psi", "nbins": 5}]}, "Did you mean 'n_bins'"),
        ({"checks": ["gini"], "targte": "y"}, "Did you mean 'target'"),
        ({"checks": ["gini"], "estimator": "sklearn.svm.SVC"}, "cannot name an estimator"),
        ({"checks": [{"check": "gini", "thresholds": [60, 40]}]}, "fractions"),
        ({"checks": ["gini"], "format_version": 3}, "Upgrade"),
        ({}, "needs 'checks'"),
    ],
)
def test_a_bad_config_is_explained(content, cause):
    with pytest.raises(InputError, match=cause):
        Suite.from_config(content)


def test_an_estimator_is_not_dropped_from_a_config_unseen():
    with pytest.raises(InputError, match="pass it to from_config"):
        Suite([checks.Gini()], estimator=LogisticRegression()).to_config()


@pytest.mark.parametrize("cv", [3, TimeSeriesSplit(3)])
def test_cross_evaluate_uses_scikit_learns_folds(cv):
    X, y, model = TRAIN[["x", "count"]], TRAIN["y"], LogisticRegression()
    suite = Suite([checks.RocAuc(), checks.GiniDifference(), checks.FeaturePSI()], estimator=model)
    folds = skvalid.cross_evaluate(suite, X, y, cv=cv, n_jobs=2)
    expected = cross_val_score(model, X, y, cv=cv, scoring="roc_auc")
    assert [report["roc_auc"].value for report in folds] == pytest.approx(expected)
    summary = folds.summary().loc["roc_auc"]
    assert [summary["mean"], summary["std"], summary["n_folds"]] == pytest.approx(
        [expected.mean(), expected.std(ddof=1), 3]
    )


def test_cross_evaluate_stratifies_a_target_column_and_not_amounts():
    ordered = TRAIN.sort_values("y")
    folds = skvalid.cross_evaluate(Suite([checks.Gini()], **MODEL), ordered)
    assert np.ptp([report.samples["current"].defaults for report in folds]) <= 1
    folds = skvalid.cross_evaluate(
        Suite([checks.MAE()], target="loss", prediction="estimate"), ordered, cv=3
    )
    assert folds[0]["mae"].value == pytest.approx(
        (ordered["loss"] - ordered["estimate"]).abs()[:300].mean()
    )


def test_the_digest_follows_the_values_and_not_the_container():
    def digest(frame):
        return validate(frame, **EVERY_ROLE).samples["current"].digest

    edited = TEST.copy()
    edited.loc[899, "x"] += 1e-9
    assert (
        digest(TEST)
        == digest(TEST.convert_dtypes().set_axis(pd.RangeIndex(5, 905)))
        != digest(edited)
    )


def test_cross_evaluate_says_what_to_do_with_a_model():
    with pytest.raises(InputError, match="takes a suite first, not a LogisticRegression"):
        skvalid.cross_evaluate(LogisticRegression(), [[0], [1]], [0, 1])
