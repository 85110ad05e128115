"""Slips that could end in a plausible number or a green light, and must not."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, StratifiedKFold, cross_val_score, cross_validate

import skvalid
from skvalid import DriftWarning, InputError, Suite, ValidationError, checks, validate
from tests.checks.every_check import book

TRAIN, TEST = book(0, n=2_000), book(1, n=2_000)
MODEL = {"target": "y", "prediction": "p"}


def test_a_stray_target_value_or_swapped_roles_do_not_make_a_regression():
    undetermined = TEST.assign(y=TEST["y"].where(TEST.index > 0, 0.5))
    with pytest.raises(InputError, match="ambiguous"):
        validate(undetermined, **MODEL)
    with pytest.raises(InputError, match="binary target"):
        validate(TEST, target="loss", prediction="p", pos_label=1)
    with pytest.raises(InputError, match="swapped"):
        validate(TEST, target="p", prediction="y")


def test_a_verdict_says_what_it_does_not_cover():
    unlit = Suite([checks.ExcludedRows(), checks.MAE()], target="loss", prediction="x")
    assert "does not cover accuracy" in " ".join(repr(unlit.evaluate(TEST)).split())
    assert validate(TEST, TRAIN, target="y", features=["x"]).title == "Data profile"
    with pytest.raises(ValidationError, match="othing was compared with a reference"):
        validate(TEST, preset="monitoring").raise_on("red")
    with pytest.raises(InputError, match="no column 'nope'"):
        validate(TEST, target="loss", prediction="estimate", grade="nope")


def test_grades_numbered_from_the_riskiest():
    train, test = (f.assign(grade=30 - pd.qcut(f["x"], 30, labels=False)) for f in (TRAIN, TEST))
    report = validate(test, train, **MODEL, grade="grade")
    assert (report["auc_vs_initial"].light, report["grade_ordering"].light) == ("grey", "red")
    assert "grade_order" in report["auc_vs_initial"].message
    assert "grade_order" in report["grade_ordering"].message


def months(dates, date_format):
    check = checks.DefaultRateByPeriod(
        target="y", date="d", date_format=date_format, period="month"
    )
    return check.evaluate(pd.DataFrame({"y": 1, "d": dates})).table["period"].tolist()


def test_integer_dates_that_lost_a_leading_zero():
    assert months([1152025, 12152025], "%m%d%Y") == ["2025-01", "2025-12"]
    assert months([801, 912], "%y%m") == ["2008-01", "2009-12"]
    assert months([1112025], "%d%m%Y") == ["2025-11"]
    for dates, date_format in ((["1152025"], "%m%d%Y"), ([201012], "%Y%m%d")):
        with pytest.raises(InputError, match="does not match"):
            months(dates, date_format)


@pytest.mark.parametrize("date_format", ["%Y-%M-%d", "mixed", "%Y%Q", "%Y%Y"])
def test_a_format_without_a_year_and_a_month(date_format):
    with pytest.raises(InputError, match="date_format"):
        months(["2024-05-06"], date_format)


def test_changes_after_fit_act_or_raise():
    psi = checks.FeaturePSI(features=["x"]).fit(TRAIN)
    assert psi.set_params(thresholds=(0, 0)).evaluate(TEST).light == "red"
    with pytest.raises(InputError, match="n_bins of this FeaturePSI changed"):
        psi.set_params(n_bins=3).evaluate(TEST)
    first, second = (LogisticRegression().fit(TRAIN[[name]], TRAIN["y"]) for name in ("x", "count"))
    with pytest.raises(InputError, match="estimator of this Gini changed"):
        checks.Gini(estimator=first, target="y").fit(TRAIN).set_params(estimator=second).evaluate(
            TEST
        )

    suite = Suite([checks.PSI()], **MODEL, by="kind").fit(TRAIN)
    suite.checks[0].thresholds = (0, 0)
    report = suite.evaluate(TEST)
    assert report.light == report.segments["car"].light == "red"
    suite.checks.append(checks.Gini())
    with pytest.raises(InputError, match="checks changed"):
        suite.evaluate(TEST)
    with pytest.raises(InputError, match="prediction of this Suite changed"):
        suite.fit(TRAIN).set_params(prediction="x").evaluate(TEST)


def test_cross_validation_refits_a_model_on_its_own_columns():
    model, wide, folds = (
        LogisticRegression().fit(TRAIN[["count"]], TRAIN["y"]),
        TRAIN[["count", "x"]],
        StratifiedKFold(3),
    )
    expected = pytest.approx(
        cross_val_score(model, wide[["count"]], TRAIN["y"], cv=folds, scoring="roc_auc")
    )
    for X in (wide, wide[["count"]].to_numpy()):
        assert cross_val_score(checks.RocAuc(estimator=model), X, TRAIN["y"], cv=folds) == expected
    reports = skvalid.cross_evaluate(
        Suite([checks.RocAuc()], estimator=model, target="y"), TRAIN, cv=3
    )
    assert [report["roc_auc"].value for report in reports] == expected


def test_cross_evaluate_takes_a_dict_and_a_column_of_groups():
    columns = {name: TRAIN[name].to_numpy() for name in ("y", "p", "kind")}
    folds = skvalid.cross_evaluate(
        Suite([checks.Gini()], **MODEL), columns, cv=GroupKFold(3), groups="kind"
    )
    assert sorted(report["gini"].n_rows for report in folds) == sorted(TRAIN["kind"].value_counts())


@pytest.mark.parametrize("n_bins", [2, 30])
@pytest.mark.parametrize("safer", [False, True])
def test_a_master_scale_keeps_its_bins_as_float32(n_bins, safer):
    scale = TRAIN.groupby("grade")["p"].transform("mean").round(4)
    check = checks.PSI(n_bins=n_bins, higher_is_safer=safer).fit(scale)
    assert check.evaluate(scale.astype("float32")).value == 0
    assert check.evaluate((scale * 100).round(2) / 100).value == 0
    assert n_bins == 2 or sorted(map(float, check.evaluate(scale).table["bin"])) == sorted(
        scale.unique()
    )


def test_a_fitted_feature_gini_does_not_reward_noise_on_its_own_reference():
    rng = np.random.default_rng(0)
    noise, y = (
        pd.DataFrame({"x": rng.integers(50, size=1_000).astype(str)}),
        rng.random(1_000) < 0.05,
    )
    assert checks.FeatureGini().fit(noise, y).evaluate(noise, y).value < 0.25


@pytest.mark.parametrize(
    "check", [checks.RelativeGiniChange, checks.ObservedToExpected, checks.MAPE]
)
def test_percent_limits_on_an_unbounded_measure(check):
    with pytest.raises(InputError, match="fractions"):
        check(thresholds=(10, 20)).fit(TRAIN)


def test_arrays_of_another_width_are_not_paired():
    suite = Suite([checks.FeaturePSI()]).fit(TRAIN[["x", "p"]].to_numpy())
    with pytest.raises(InputError, match="cannot be paired"):
        suite.evaluate(TEST[["count", "x", "p"]].to_numpy())


def test_rows_that_drop_out_show():
    most = np.arange(2_000) % 4 > 0
    assert (
        checks.ExcludedRows(**MODEL, weight="w").evaluate(TEST.assign(w=TEST["w"].mask(most))).value
        == 0.75
    )
    assert (
        checks.Jeffreys(**MODEL, grade="grade")
        .evaluate(TEST.assign(grade=TEST["grade"].mask(most)))
        .n_dropped
        == 1_500
    )
    result = (
        checks.GiniDifference(**MODEL).fit(TRAIN.assign(y=TRAIN["y"].mask(most))).evaluate(TEST)
    )
    assert "75% of the reference has no target" in result.message
    assert "kind is not numeric" in checks.VIF(features=["x", "p", "kind"]).evaluate(TEST).message


def test_a_series_too_short_to_alarm_is_not_green():
    result = checks.PageHinkley(prediction="p").fit(TRAIN).evaluate(TEST.head(8).assign(p=0.99))
    assert result.light == "grey"
    assert "too short" in result.message


def test_a_short_series_is_not_stored_row_by_row():
    assert len(checks.ADWIN(column="x").evaluate(TEST.head(250)).chart.layers[0].y) == 50


def test_an_empty_column_is_not_stable():
    train, test = (frame.assign(x=np.nan) for frame in (TRAIN, TEST))
    assert (
        checks.PSIByPeriod(features=["x", "count"], date="date").fit(train).evaluate(test).light
        == "grey"
    )


def test_a_segment_that_vanished_is_grey():
    report = validate(TEST[TEST["kind"] != "card"], TRAIN, **MODEL, by="kind")
    assert report.segments["card"].light == "grey"
    assert "no row of it" in report.segments["card"]["gini"].message


def test_normalised_weights_are_not_counts():
    with pytest.raises(InputError, match="Frequency weights count rows"):
        checks.HosmerLemeshow(**MODEL, weight_kind="frequency").evaluate(
            TEST, sample_weight=np.full(2_000, 5e-4)
        )


@pytest.mark.parametrize("guard", [checks.FeaturePSI, checks.ADWIN])
def test_a_guard_warns_of_numbers_that_arrive_as_text(guard):
    with pytest.warns(DriftWarning, match="text"):
        guard().fit(TRAIN[["x", "p"]]).transform(TEST[["x", "p"]].astype({"x": str}))


def test_grades_are_routed_only_to_scorers_that_read_them():
    scoring = skvalid.get_scorers(["jeffreys", "neg_binomial_test"])
    with sklearn.config_context(enable_metadata_routing=True):
        scores = cross_validate(
            LogisticRegression(),
            TRAIN[["x"]],
            TRAIN["y"],
            scoring=scoring,
            params={"grade": TRAIN["grade"]},
            error_score="raise",
        )
    assert np.isfinite(scores["test_jeffreys"]).all()


def test_a_bare_model_fed_the_whole_frame():
    class Bare:
        feature_names_in_ = np.array(["p", "x", "grade", "date"])

        def predict_proba(self, frame):
            return frame[["p"]].to_numpy()

    report = validate(TEST, TRAIN, target="y", estimator=Bare(), grade="grade")
    assert report["excluded_rows"].light == "green"
    assert report["feature_psi"].table["feature"].tolist() == ["p", "x"]
    assert report["gini"].value == skvalid.metrics.gini_score(TEST["y"], TEST["p"])


def test_blank_cells_among_numbers_are_missing():
    frame = pd.DataFrame({"y": [0, 0, 1, 0, 1, "", 1], "p": [0.1, 0.2, 0.3, 0.4, 0.9, 0.5, " "]})
    result = checks.Gini(**MODEL).evaluate(frame)
    assert (result.value, result.n_dropped) == (pytest.approx(2 / 3), 2)


def test_a_few_addresses_or_a_wrong_date_column_stay_out_of_the_report():
    frame = TEST.head(46).assign(mail=[f"user{row % 45}@bank.example" for row in range(46)])
    assert (
        "bank.example"
        not in validate(frame, frame, **MODEL, features=["mail"], date="mail").to_json()
    )


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda: validate(TEST, **MODEL, thresholds=(0.5, 0.3)), "maps a check's name"),
        (lambda: validate(TEST, **MODEL, by=TEST["kind"]), "the name of a column"),
        (lambda: validate(TEST, **MODEL, grade="grade", grade_order={"A", "B"}), "a list"),
        (lambda: Suite(checks.Gini()).evaluate(TEST), "a list of checks"),
        (lambda: checks.HosmerLemeshow(in_sample="no").fit(TEST), "in_sample"),
    ],
)
def test_slips_of_form_are_named(slip, cause):
    with pytest.raises(InputError, match=cause):
        slip()


def test_a_level_spelt_like_our_label_for_missing_stays_apart():
    frame = TEST.assign(kind=np.repeat(["(missing)", None, "(all)"], [1_000, 600, 400]), one=1)
    pivot = checks.PivotTable(index="one", values="one", filter_by="kind")
    report = Suite([checks.Gini(), pivot], **MODEL, by="kind").evaluate(frame)
    rows = {level: part["gini"].n_rows for level, part in report.segments.items()}
    assert rows == {"(all)": 400, "(missing)": 1_000, "(missing)*": 600}
    assert report["pivot_table"].table["one_sum"].tolist() == [2_000, 400, 1_000, 600]


def test_the_workbook_has_the_details_as_numbers(tmp_path):
    report = Suite([checks.CalibrationLine()], **MODEL).evaluate(TEST)
    report.to_excel(tmp_path / "report.xlsx")
    rows = pd.read_excel(tmp_path / "report.xlsx", "Details", header=None).dropna().to_numpy()
    assert dict(rows[1:, 1:]) == pytest.approx(report["calibration_line"].details)


def test_empty_rows_change_no_measure_of_the_model_and_are_named():
    clean, padded = (
        validate(frame, TRAIN, **MODEL, grade="grade", date="date", features=["x", "kind"])
        for frame in (TEST, TEST.reindex(range(2_050)))
    )
    assert padded["excluded_rows"].message.endswith("; 50 wholly empty rows did not count.")
    for name in clean:
        assert padded[name].value == pytest.approx(clean[name].value, nan_ok=True)
        assert padded[name].n_dropped == 0
