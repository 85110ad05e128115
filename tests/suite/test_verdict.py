"""Which lights count, how far, and what the answers and the gate then say."""

import json
import runpy
import tomllib
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from skvalid import InputError, Report, Suite, ValidationError, checks, presets, validate
from skvalid.datasets import make_credit_portfolio

COUNTS = {
    "positives": "defaults",
    "target": "y",
    "prediction": "p",
    "weight": "n",
    "weight_kind": "frequency",
}
MODEL = {"target": "default", "prediction": "pd", "grade": "grade", "date": "date"}
TRAIN = make_credit_portfolio(8_000)
TEST = make_credit_portfolio(8_000, start="2025-01-01", random_state=1)


def table(expected, observed, **columns):
    """Two grades at PDs of 1% and 10%, with a fifth of the expected defaults in the first."""
    sizes, defaults = np.array([20, 8]) * expected, np.array([0.2, 0.8]) * observed
    rows = {"p": [0.01, 0.1] * 2, "y": [1, 1, 0, 0], "n": [*defaults, *(sizes - defaults)]}
    return pd.DataFrame(rows | columns).round({"n": 0})


def gate(report):
    def raises(light, conclusive_only):
        try:
            report.raise_on(light, conclusive_only=conclusive_only)
        except ValidationError:
            return True
        return False

    return [raises(light, only) for light in ("red", "yellow") for only in (False, True)]


@pytest.mark.parametrize(
    ("expected", "observed", "own", "counted", "sentence"),
    [
        (
            1_000,
            1_050,
            "green",
            "green",
            "The predicted risk is at the right level: there were 1,050 defaults where 1,000 "
            "were expected, which is 5% more.",
        ),
        (
            1_000,
            1_500,
            "red",
            "red",
            "The model understates the risk: there were 1,500 defaults where 1,000 were "
            "expected, which is 50% more",
        ),
        # Poisson's interval for 1,260 reaches down to 1,191, which is past the yellow limit.
        (
            1_000,
            1_260,
            "red",
            "red",
            "The model understates the risk: there were 1,260 defaults",
        ),
        (
            1_000,
            1_200,
            "yellow",
            "yellow",
            "The model understates the risk: there were 1,200 defaults",
        ),
        (
            100,
            115,
            "yellow",
            "green",
            "There were 115 defaults where 100 were expected, which is 15% more, but the true "
            "excess of defaults may lie anywhere from -4% to +37%.",
        ),
        (
            25,
            35,
            "red",
            "green",
            "There were 35 defaults where 25 were expected, which is 40% more, but the true",
        ),
        (
            1_000,
            500,
            "red",
            "yellow",
            "The model overstates the risk: there were 500 defaults where 1,000 were expected, "
            "which is 50% fewer",
        ),
        (
            15,
            0,
            "red",
            "green",
            "There was no default where 15 were expected, but so few cannot show that the PD is "
            "too high.",
        ),
    ],
)
def test_our_limits_count_where_a_gap_is_material_and_real(
    expected, observed, own, counted, sentence
):
    report = validate(table(expected, observed), **COUNTS)
    assert report["observed_to_expected"].light == own
    assert report.counts_as("observed_to_expected") == counted
    assert str(report.answers["calibration"]).startswith(sentence)
    assert report.limits_of("observed_to_expected") == "default"


def calibration_only(frame, **settings):
    thresholds = {
        "gini": None,
        "observed_to_expected_by_grade": None,
        **settings.pop("thresholds", {}),
    }
    return validate(frame, **COUNTS, thresholds=thresholds, **settings)


@pytest.mark.parametrize(
    ("expected", "observed", "light", "stops"),
    [
        (1_000, 1_050, "green", [False, False, False, False]),
        (25, 35, "green", [False] * 4),
        (1_000, 1_200, "yellow", [False, False, True, True]),
        (1_000, 1_500, "red", [True, True, True, True]),
    ],
)
def test_the_verdict_the_findings_and_the_gate_agree(expected, observed, light, stops):
    report = calibration_only(table(expected, observed))
    assert (report.light, gate(report)) == (light, stops)
    assert bool(report.findings) == (light in ("yellow", "red"))
    assert Report.from_json(report.to_json()) == report
    assert str(report.answers["calibration"]) in report.to_html()


def test_no_sentence_claims_a_red_that_the_interval_leaves_open():
    report = calibration_only(table(1_000, 1_260))
    assert (
        "but only the breach of the yellow limit is beyond sampling noise;"
        in report["observed_to_expected"].message
    )
    with pytest.raises(ValidationError, match="observed_to_expected is red: The excess"):
        report.raise_on("yellow")


def test_overstated_risk_is_red_where_both_sides_are_equal():
    assert calibration_only(table(1_000, 500), two_sided=True).light == "red"


@pytest.mark.parametrize(("observed", "stops"), [(35, [True, False, True, False]), (5, [True] * 4)])
def test_the_users_limits_count_as_they_stand_even_if_they_equal_ours(observed, stops):
    report = calibration_only(table(25, observed), thresholds={"observed_to_expected": (0.1, 0.25)})
    assert (report.light, gate(report)) == ("red", stops)
    assert report.summary().loc["observed_to_expected", ["limits", "counts_as"]].tolist() == [
        "user",
        "red",
    ]
    assert "custom" in repr(report)


def test_a_test_counts_once_the_user_gives_it_limits():
    frame = table(100_000, 103_000)
    report = calibration_only(frame)
    assert (report["hosmer_lemeshow"].light, report.counts_as("hosmer_lemeshow"), report.light) == (
        "red",
        None,
        "green",
    )
    assert calibration_only(frame, thresholds={"hosmer_lemeshow": (0.05, 0.01)}).light == "red"
    suite = presets.pd_model(**COUNTS)
    next(check for check in suite.checks if check.key == "jeffreys").thresholds = (0.02, 0.01)
    assert suite.evaluate(frame).answers["calibration"].light == "red"


def test_a_limit_on_a_check_that_could_not_run_is_grey():
    report = calibration_only(table(1_000, 1_000), thresholds={"psi": (0.1, 0.2)})
    assert (report.light, gate(report)) == ("grey", [True] * 4)
    assert str(report.answers["stability"]) == (
        "The check psi has custom limits, but was skipped: it needs a reference sample: pass "
        "reference=, or fit the suite."
    )
    # Without dates, a lazy table has no order for ADWIN to read.
    undated = Suite([checks.Gini(thresholds=(0.3, 0.2)), checks.ADWIN()], **MODEL | {"date": None})
    lazy = undated.evaluate(duckdb.from_df(TEST))
    assert (lazy.light, list(lazy.skipped)) == ("grey", ["adwin"])


def test_a_report_that_judged_nothing_does_not_pass():
    report = Suite([checks.RocAuc()], **MODEL).evaluate(TEST)
    assert report.light is None
    with pytest.raises(ValidationError, match="nothing was judged"):
        report.raise_on("red")


def test_no_green_without_the_main_question():
    roles = {"target": "income", "prediction": "age"}
    for report in (
        validate(TEST, **roles, thresholds={"skill": None, "relative_bias": None}),
        validate(TEST, **roles, preset="registry"),
    ):
        assert (
            report.answers["accuracy"].message
            == "No check with limits judges the model against the outcomes."
        )
        assert report.light == "grey"


def test_a_shift_is_yellow_while_the_model_holds_and_red_without_outcomes():
    moved = make_credit_portfolio(8_000, start="2025-01-01", drift=1.0, random_state=1)
    roles = MODEL | {"features": ["dti", "age"]}
    report = validate(moved, TRAIN, **roles)
    assert (report["feature_psi"].light, report.answers["stability"].light) == ("red", "yellow")
    assert "The population has moved in dti, with a stability index (PSI) of 0.9" in str(
        report.answers["stability"]
    )
    assert validate(moved, TRAIN, preset="monitoring", **roles).light == "red"
    assert (
        validate(moved.assign(pd=moved["pd"] / 2), TRAIN, **roles).answers["stability"].light
        == "red"
    )


def test_a_fall_that_the_predictions_imply_is_a_shift_and_a_rise_is_nothing():
    weak = TRAIN.assign(pd=TRAIN["pd"].mask(TRAIN.index % 2 == 0, 0.05))
    rose, fell = validate(TEST, weak, **MODEL), validate(weak, TEST, **MODEL)
    assert rose["gini_difference"].light == fell["gini_difference"].light == "red"
    assert (rose.answers["ranking"].light, fell.answers["ranking"].light) == ("green", "green")
    assert (rose.counts_as("performance_change"), fell.counts_as("performance_change")) == (
        "green",
        "yellow",
    )
    assert "Since the reference, Gini went from" in str(rose.answers["ranking"])


def test_an_earlier_period_makes_a_users_own_suite_yellow():
    current = TEST.assign(dti=TEST["dti"] + 0.3 * (TEST["date"].dt.month == 6))
    report = (
        Suite([checks.PSIByPeriod(period="month")], features=["dti"], date="date")
        .fit(TRAIN)
        .evaluate(current)
    )
    assert (report["psi_by_period"].light, report.light, gate(report)) == (
        "green",
        "yellow",
        [False, False, True, True],
    )


def test_bad_input_to_a_further_measure_is_grey():
    report = validate(TEST.assign(date=TEST["date"].dt.strftime("%d.%m.%Y")), **MODEL)
    assert report.answers["ranking"].light == "grey"
    assert "date_format" in str(report.answers["ranking"])


@pytest.mark.slow
def test_a_default_grade_is_left_out_and_said():
    defaulted = TEST.head(800).assign(pd=1.0, default=1, grade="X", age=17)
    plain, report = (validate(frame, **MODEL) for frame in (TEST, pd.concat([TEST, defaulted])))
    assert report["gini"].value == plain["gini"].value
    assert report.assumptions == (
        "Each row was taken for a different client. If a client has several rows, pass client=.",
        "The checks on outcomes leave out the 800 rows that are already in default, with a PD of "
        "1.",
    )
    survived = validate(pd.concat([TEST, defaulted.assign(default=0)]), **MODEL)
    assert survived["gini"].n_rows == 8_800


@pytest.mark.slow
@pytest.mark.parametrize("coding", [0, np.nan])
def test_immature_outcomes_are_named_with_the_remedy(coding):
    late = (TEST["date"] >= "2025-10-01") & (TEST.index % 10 > 0)
    report = validate(TEST.assign(default=TEST["default"].mask(late, coding)), **MODEL)
    assert str(report.answers["calibration"]).endswith(
        "Outcomes from 2025-10 on look immature, as if their window were still open; pass "
        "horizon= and as_of= to leave them out."
    )
    assert "immature" not in validate(TEST, **MODEL).to_json()


def test_checks_are_added_to_a_preset():
    added = [
        checks.Mean(column="age", higher_is_better=True, thresholds=(60, 50)),
        checks.PSI(n_bins=5),
    ]
    report = validate(TEST, TRAIN, **MODEL, checks=added)
    assert (report.answers["data"].light, len(report["psi"].table)) == ("red", 5)
    assert str(report.answers["data"]).count("The mean of age is") == 1
    with pytest.raises(InputError, match="list of instances"):
        validate(TEST, **MODEL, checks=[checks.Gini])


SHORT = """
preset = "pd_model"
target = "default"
prediction = "pd"
grade = "grade"
date = "date"
checks = ["pr_auc"]

[thresholds]
ks = [0.7, 0.3]
hhi = "off"
"""


@pytest.mark.slow
def test_a_config_gives_the_same_verdict_after_a_round_trip():
    limits = {"ks": (0.7, 0.3), "hhi": None}
    expected = validate(TEST, TRAIN, **MODEL, thresholds=limits, checks=[checks.PrAuc()])
    suite = Suite.from_config(tomllib.loads(SHORT))
    again = Suite.from_config(
        yaml.safe_load(yaml.safe_dump(suite.to_config()).replace("'off'", "off"))
    )
    assert suite.fit(TRAIN).evaluate(TEST) == again.fit(TRAIN).evaluate(TEST) == expected
    assert (expected.counts_as("ks"), expected.counts_as("lift")) == ("yellow", None)


def test_a_stored_config_of_format_version_1_gives_the_verdict_that_it_gave():
    config = json.loads((Path(__file__).parents[1] / "stored" / "config_format_1.json").read_text())
    current = make_credit_portfolio(3_000, miscalibration=0.1, random_state=4)
    report = Suite.from_config(config).fit(make_credit_portfolio(3_000)).evaluate(current)
    alarms = [name for name in report if report.counts_as(name) not in (None, "green")]
    # As the version that wrote the file judged these two samples.
    assert (report.light, report.findings) == ("yellow", [])
    assert alarms == ["observed_to_expected", "spiegelhalter", "gini_by_period"]


@pytest.mark.slow
def test_lending_club_is_yellow_for_its_population_only(lendingclub):
    report = validate(lendingclub.test, lendingclub.train, **MODEL, features=lendingclub.features)
    lights = {question: answer.light for question, answer in report.answers.items()}
    assert lights == {
        "data": "green",
        "ranking": "green",
        "calibration": "green",
        "stability": "yellow",
    }


def test_hmeq_has_no_finding(hmeq):
    roles = {"target": "default", "prediction": "pd", "grade": "grade", "features": hmeq.features}
    assert validate(hmeq.test, hmeq.train, **roles).findings == []


def test_the_mortgage_panel_is_not_miscalibrated(shared_data):
    panel = pd.read_csv(shared_data / "mortgage_panel.csv.gz")
    test, train = (panel[panel["sample"] == name] for name in ("test", "train"))
    report = validate(test, train, **MODEL, client="loan", horizon=12, as_of="2015-04-01")
    assert report.answers["calibration"].light != "red"
    assert report["gini"].details["open_windows"] == (test["period"] > 57).sum()


@pytest.mark.parametrize("preset", ["lgd_model", "regressor"])
def test_the_real_lgd_model_is_red_if_reversed_or_halved(lgd, preset):
    def light(prediction):
        frame = lgd.test.assign(prediction=prediction)
        return validate(frame, preset=preset, target="lgd", prediction="prediction").light

    own = lgd.test["prediction"]
    assert [light(own), light(2 * own.mean() - own), light(own / 2)] == ["green", "red", "red"]


def test_monitoring_without_a_reference_is_grey():
    report = validate(TEST, preset="monitoring", prediction="pd")
    assert (report.light, report.answers["stability"].light) == ("grey", "grey")


@pytest.mark.parametrize("as_column", [True, False])
def test_a_model_of_several_classes_can_be_monitored(as_column):
    def rows(seed, shift=0):
        rng = np.random.default_rng(seed)
        x = rng.normal(shift, size=3_000)
        kind = np.array(["car", "home", "other"])[np.digitize(x, [-0.5, 0.5])]
        return pd.DataFrame({"x": x, "kind": kind, "date": rng.choice(TEST["date"], len(x))})

    before = rows(0)
    model = DecisionTreeClassifier(max_depth=2).fit(before[["x"]], before["kind"])
    roles = {"prediction": "kind"} if as_column else {"estimator": model}
    assert validate(rows(1), before, preset="monitoring", date="date", **roles).light == "green"
    moved = validate(now := rows(1, 1), before, preset="monitoring", date="date", **roles)
    outputs = (one["kind"] if as_column else model.predict(one[["x"]]) for one in (before, now))
    was, has = (pd.Series(output).value_counts(normalize=True) for output in outputs)
    assert moved["psi"].value == pytest.approx(((has - was) * np.log(has / was)).sum())
    assert moved.light == "red"


def test_scores_that_came_as_text_are_not_taken_for_classes():
    frame = pd.DataFrame({"p": ["0,1", "0,2", "n/a"] * 20})
    with pytest.raises(InputError, match="'p'"):
        checks.PSI(prediction="p").fit(frame)


@pytest.mark.parametrize(("in_reference", "light"), [(True, "green"), (False, "yellow")])
def test_a_period_counts_only_for_what_was_steady_within_the_reference(in_reference, light):
    def rows(seed, *, seasonal):
        rng = np.random.default_rng(seed)
        month = rng.integers(1, 13, 24_000)
        # The last month is typical of the year, so only earlier ones stand out.
        x = rng.normal(seasonal * np.where(month == 12, 0, 0.6 * (-1.0) ** month))
        dates = pd.to_datetime({"year": 2024 + seed, "month": month, "day": 1})
        return pd.DataFrame({"x": x, "date": dates})

    current, before = rows(1, seasonal=True), rows(0, seasonal=in_reference)
    report = validate(current, before, preset="monitoring", features=["x"], date="date")
    assert report["psi_by_period"].finding
    assert report.counts_as("psi_by_period") == light


def test_training_rows_are_named_and_a_score_between_0_and_1_is_not():
    rng = np.random.default_rng(0)
    odds = rng.normal(-1, 0.7, 5_000)
    frame = pd.DataFrame({"y": rng.random(5_000) < expit(2.5 * odds + 1.4), "p": expit(odds)})
    report = validate(frame[["p"]], frame, preset="monitoring", target="y", prediction="p")
    assert np.isnan(report["estimated_gini"].value)
    assert report["estimated_gini"].details["training_slope"] == pytest.approx(2.5, abs=0.2)
    assert "looks like the model's training rows" in str(report.answers["stability"])
    scaled = frame.assign(p=expit(odds + 2))
    estimated = checks.EstimatedGini(target="y", prediction="p").fit(scaled).evaluate(scaled)
    assert estimated.value == pytest.approx(2 * roc_auc_score(frame["y"], odds) - 1, abs=0.02)


def test_limits_for_one_psi_are_said_not_to_hold_for_the_others():
    report = validate(TEST, TRAIN, **MODEL, features=["dti"], thresholds={"psi": (0.2, 0.3)})
    assert report.assumptions[0] == (
        "The custom limits of psi do not apply to feature_psi and psi_by_period."
    )


def test_the_manuals_table_of_what_counts_is_current():
    maker = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "make_counting.py"))
    assert maker["PAGE"].read_text(encoding="utf-8") == maker["page"](), "run docs/make_counting.py"


def test_a_stored_preset_of_format_version_2_keeps_its_limits_and_its_comparison():
    config = json.loads((Path(__file__).parents[1] / "stored" / "config_format_2.json").read_text())
    shuffled = TEST.assign(pd=TEST["pd"].mask(TEST.index % 2 == 0, TEST["pd"][::-1].to_numpy()))
    report = Suite.from_config(config).fit(TRAIN).evaluate(shuffled)
    assert (report["gini"].thresholds, report.counts_as("gini_difference")) == ((0.6, 0.4), "red")


@pytest.mark.parametrize(("least", "left_out"), [(0.0, 0), (0.001, 100)])
def test_a_model_that_is_sure_at_both_ends_has_no_default_grade(least, left_out):
    votes = np.resize([1.0, 0.98, 1.0, 0.6], 200)
    rows = pd.concat(
        [TEST, TEST.head(200).assign(pd=votes, default=1), TEST.head(1).assign(pd=least)]
    )
    assert validate(rows, target="default", prediction="pd")["gini"].n_rows == len(rows) - left_out
