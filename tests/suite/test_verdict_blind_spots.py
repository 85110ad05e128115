"""Faults that totals hide, sound models that look bad, and sentences that fit their light."""

import datetime
import json

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from skvalid import InputError, Suite, ValidationError, checks, presets, validate
from skvalid.datasets import make_credit_portfolio

COUNTS = {
    "positives": "defaults",
    "target": "y",
    "prediction": "p",
    "weight": "n",
    "weight_kind": "frequency",
}
MODEL = {"target": "default", "prediction": "pd"}
TRAIN = make_credit_portfolio(10_000)
TEST = make_credit_portfolio(10_000, start="2025-01-01", random_state=1)


def quarters(*defaults):
    """Quarters of 10,000 loans at a PD of 5%."""
    rows = [
        (f"2025-{3 * place + 1:02}-15", y, 0.05, n)
        for place, count in enumerate(defaults)
        for y, n in ((1, count), (0, 10_000 - count))
    ]
    return pd.DataFrame(rows, columns=["date", "y", "p", "n"])


def test_each_period_has_its_exact_interval():
    check = checks.ObservedToExpectedByPeriod(date="date", **COUNTS)
    table = check.evaluate(quarters(400, 1_000)).table
    assert table["value"].tolist() == pytest.approx([-0.2, 1])
    ends = np.divide(stats.binomtest(400, 10_000).proportion_ci(), 0.05) - 1
    assert table.loc[0, ["low", "high"]].tolist() == pytest.approx(ends)


def test_a_bad_period_shows_through_a_right_total():
    answer = validate(quarters(300, 300, 400, 1_000), date="date", **COUNTS).answers["calibration"]
    assert (answer.light, str(answer)) == (
        "yellow",
        "In 2025Q4 there were 1,000 defaults where 500 were expected.",
    )


@pytest.mark.parametrize(("two_sided", "light"), [(False, "green"), (True, "yellow")])
def test_a_good_period_is_no_fault_of_a_prudent_pd(two_sided, light):
    report = validate(quarters(540, 540, 540, 300), date="date", two_sided=two_sided, **COUNTS)
    assert report.answers["calibration"].light == light
    if not two_sided:
        said = "It counts as green, because only understated risk counts."
        assert said in report.to_html()


@pytest.mark.parametrize("roles", [{"target": "default"}, {}], ids=["outcomes", "none"])
def test_grades_without_a_prediction_are_compared_with_the_reference(roles):
    report = validate(TEST[TEST["grade"].isin(["A", "B", "G"])], TRAIN, grade="grade", **roles)
    assert str(report.answers["stability"]).startswith("The grades have moved")


@pytest.mark.parametrize("weight", [1e-4, 1e6])
def test_the_scale_of_sampling_weights_changes_no_answer(weight):
    def answer(frame):
        report = validate(frame.assign(w=weight), weight="w", weight_kind="sampling", **MODEL)
        return report.answers["calibration"]

    doubled = answer(TEST.assign(pd=TEST["pd"].clip(upper=0.4) * 2))
    ratio = TEST["default"].sum() / (TEST["pd"].clip(upper=0.4) * 2).sum()
    assert doubled.light == "yellow"
    assert f"the weighted default rate was {ratio:.2f} times the expected one" in doubled.message
    assert answer(TEST[:300].assign(default=0)).light == "green"


def test_defaults_without_a_prediction_are_named():
    defaults = TEST.index[TEST["default"] == 1]
    report = validate(TEST.assign(pd=TEST["pd"].mask(TEST.index.isin(defaults[:90]))), **MODEL)
    assert report["excluded_rows"].value == pytest.approx(0.009)
    assert (report.answers["data"].light, str(report.answers["data"])) == (
        "red",
        f"{90 / len(defaults):.0%} of the rows with a positive outcome, such as a default, lack a "
        "prediction and were left out.",
    )
    by_chance = TEST.assign(pd=TEST["pd"].mask(TEST.index < 90))
    assert validate(by_chance, **MODEL).answers["data"].light == "green"


def test_a_classifier_whose_output_moved_is_not_called_stable():
    now, before = TEST.assign(pd=TEST["pd"] > 0.1), TRAIN.assign(pd=TRAIN["pd"] > 0.3)
    report = validate(now.astype({"pd": int}), before.astype({"pd": int}), **MODEL)
    assert "The model's output has moved" in str(report.answers["stability"])


def test_a_classifier_with_a_low_cutoff_is_better_than_guessing():
    flagged = (TEST["pd"] > 0.03).astype(int)
    right = (flagged == TEST["default"]).groupby(TEST["default"]).mean().mean()
    answer = validate(TEST.assign(pd=flagged), **MODEL).answers["accuracy"]
    assert (answer.light, str(answer)) == (
        "green",
        "The model is less accurate than always choosing the largest class, at "
        f"{(flagged == TEST['default']).mean():.1%} against {1 - TEST['default'].mean():.1%}. "
        "It still tells the "
        f"classes apart, getting {right:.0%} of each right on average.",
    )


def test_grades_that_ignore_a_good_pd_are_yellow():
    shuffled = TEST.assign(grade=np.random.default_rng(0).permutation(TEST["grade"]))
    answer = validate(shuffled, grade="grade", **MODEL).answers["ranking"]
    assert answer.light == "yellow"
    assert "The grades rank hardly at all" in str(answer)
    assert "grades" not in str(validate(TEST, grade="grade", **MODEL).answers["ranking"])


def test_one_default_does_not_show_that_a_model_ranks():
    frame = pd.DataFrame({"default": [0] * 199 + [1], "pd": np.linspace(0.001, 0.01, 200)})
    answers = validate(frame, **MODEL).answers
    assert answers["ranking"].light == "grey"
    assert "there was one default" in str(answers["calibration"]).lower()


def test_an_outcome_given_as_the_prediction_is_named():
    answer = validate(TEST.assign(pd=TEST["default"] * 0.998 + 0.001), **MODEL).answers["data"]
    assert answer.light == "yellow"
    assert "The prediction separates the outcomes perfectly" in str(answer)


def test_a_default_grade_without_a_pd_is_named():
    frame = pd.concat([TEST, TEST[:500].assign(grade="Z", default=1, dti=0)], ignore_index=True)
    answer = validate(frame, target="default", grade="grade").answers["data"]
    assert "every row of grade Z defaulted" in str(answer).replace("Every", "every")


@pytest.mark.parametrize("by", ["band", "grade"])
def test_a_low_gini_within_a_band_of_risk_is_no_fault(by):
    report = validate(TEST.assign(band=TEST["pd"] > 0.05), by=by, **MODEL)
    assert any(part["gini"].value < report["gini"].value - 0.2 for part in report.segments.values())
    assert report.answers["ranking"].light == "green"


def test_a_prudent_pd_is_never_red():
    report = validate(TEST.assign(pd=(TEST["pd"] * 5).clip(upper=0.99)), **MODEL)
    assert report["calibration_line"].proven == "red"
    assert report.answers["calibration"].light == "yellow"


def test_a_custom_limit_leads_its_answer():
    limits = {"feature_psi": (0.1, 0.25), "gini": (0.5, 0.35)}
    older = TEST.assign(age=TEST["age"] + 10)
    answers = validate(older, TRAIN, features=["age"], thresholds=limits, **MODEL).answers
    assert str(answers["stability"]).startswith("The PSI of age is ")
    assert "not moved" not in str(answers["stability"])
    assert "is within its limits. Since the reference, Gini went" in str(answers["ranking"])


@pytest.mark.parametrize(
    "day", [pd.Timestamp("2026-06-30"), datetime.date(2026, 6, 30), np.datetime64("2026-06-30")]
)
def test_as_of_goes_into_a_json_config(day):
    config = presets.pd_model(date="date", horizon=3, as_of=day, **MODEL).to_config()
    assert Suite.from_config(json.loads(json.dumps(config))).as_of == "2026-06-30"


def test_an_error_says_that_it_is_about_the_reference():
    with pytest.raises(InputError, match="about the reference"):
        validate(TEST, TRAIN.drop(columns="dti"), features=["dti"], **MODEL)


def test_a_score_that_ranks_backwards_names_the_roles_to_check():
    answer = validate(TEST.assign(pd=1 - TEST["pd"]), **MODEL).answers["ranking"]
    assert str(answer).startswith("The model ranks backwards")
    assert str(answer).endswith("; check higher_is_safer= and pos_label=.")


@pytest.mark.parametrize(("bias", "light"), [(0.3, "yellow"), (0.05, "green")])
def test_the_bias_of_a_logarithm_is_held_against_its_spread(bias, light):
    rng = np.random.default_rng(0)
    predicted = rng.normal(12, 0.4, 4_000)
    actual = predicted + bias + rng.normal(0, 0.2, 4_000)
    report = validate({"y": actual, "p": predicted}, target="y", prediction="p")
    assert (report["relative_bias"].light, report.light) == ("green", light)
    if light == "yellow":
        said = f"a gap of {(actual - predicted).mean() / actual.std():.2f} standard deviations"
        assert "It counts as yellow, because the predictions are too low" in report.to_html()
        with pytest.raises(ValidationError, match=f"relative_bias counts as yellow: .*{said}"):
            report.raise_on("yellow")


def test_a_profile_that_compares_nothing_with_its_reference_is_grey():
    now, before = TEST[["age"]], TRAIN[["age"]]
    assert validate(now, before, preset="data_profile").light == "grey"
    assert validate(now, before, preset="data_profile", features=["age"]).light == "green"


def test_one_cause_of_several_failed_checks_is_given_once():
    points = TEST.assign(pd=600 + 1_000 * TEST["pd"])
    said = str(validate(points, preset="pd_model", **MODEL).answers["calibration"])
    assert said.count("could not be judged") == 1
    assert "pass higher_is_safer=True" in said


def test_dates_that_are_years_give_yearly_periods():
    years = TEST.assign(year=2020 + TEST.index % 2)
    check = checks.ObservedToExpectedByPeriod(date="year", date_format="%Y", **MODEL)
    assert check.evaluate(years).table["period"].tolist() == ["2020", "2021"]


def test_a_feed_is_not_blamed_for_a_shift_that_another_feature_made():
    def scored(frame):
        return frame.assign(pd=special.expit(frame["age"] / 15 - 6))

    before = scored(TRAIN.assign(code=TRAIN.index % 7 + 0.5))
    now = scored(TEST.assign(age=TEST["age"] + 10, code=(TEST.index % 7 + 0.5)))
    now.loc[now.index % 5 == 0, "code"] = -999
    said = str(
        validate(now, before, prediction="pd", features=["age", "code"]).answers["stability"]
    )
    assert "mean was moved most by age" in said
    assert "likely cause" not in said


def test_one_features_reason_is_not_given_for_another():
    before, now = (
        {"id": [f"{side}{n}" for n in range(500)], "note": [None] * 500, "x": np.arange(500) % 7}
        for side in "ab"
    )
    report = validate(now, before, preset="data_profile", features=["id", "note", "x"])
    assert "of id and note: for id, " in str(report.answers["stability"])


def test_a_feature_that_broke_in_one_quarter_is_not_called_steady():
    is_broken = (TEST["date"] >= "2025-10-01") & (TEST.index % 3 == 0)
    current = TEST.assign(income=TEST["income"].mask(is_broken, 0))
    report = validate(current, TRAIN, features=["income"], date="date", **MODEL)
    assert str(report.answers["stability"]).endswith("apart from the faults in the data.")
    assert "a broken feed counts as a fault in the data." in report.to_html()
