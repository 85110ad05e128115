"""Tables of counts, placeholder codes and extreme weights."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from skvalid import InputError, checks, metrics, validate
from tests.checks.every_check import assert_same_verdict, book, each_check, run

N, DEFAULTS, PD = np.array([[5_000, 3_000, 700], [80, 200, 140], [0.01, 0.05, 0.15]])
BY_GRADE = pd.DataFrame({"g": [*"ABC"], "n": N, "y": (DEFAULTS / N).round(4), "p": PD})
BY_OUTCOME = pd.concat(
    [BY_GRADE.assign(y=1, n=DEFAULTS), BY_GRADE.assign(y=0, n=N - DEFAULTS)], ignore_index=True
)
ROLES = {"target": "y", "prediction": "p", "grade": "g", "weight": "n"}
HOSMER_LEMESHOW = stats.chi2.sf(((DEFAULTS - N * PD) ** 2 / (N * PD * (1 - PD))).sum(), 3)


@pytest.mark.parametrize("table", [BY_GRADE, BY_OUTCOME], ids=["rates", "outcomes"])
def test_a_table_of_counts_is_a_pd_validation_or_asks(table):
    report = validate(table, table, **ROLES, weight_kind="frequency")
    assert report["hosmer_lemeshow"].value == pytest.approx(HOSMER_LEMESHOW)
    assert report["observed_to_expected"].value == pytest.approx(420 / 305 - 1)
    lone = checks.HosmerLemeshow(**ROLES, weight_kind="frequency").evaluate(table)
    assert lone.value == pytest.approx(HOSMER_LEMESHOW)
    with pytest.raises(InputError, match="weight_kind='frequency' if the weights count"):
        validate(table, **ROLES)


def test_counts_without_a_weight_kind_are_asked_about_everywhere():
    quarters = pd.concat([BY_OUTCOME.assign(n=BY_OUTCOME["n"] + step) for step in range(4)])
    for table in (BY_OUTCOME, quarters, duckdb.from_df(BY_OUTCOME)):
        with pytest.raises(InputError, match="a row for each grade and outcome"):
            checks.HosmerLemeshow(**ROLES).evaluate(table)
    with pytest.raises(InputError, match="a row for each grade and outcome"):
        metrics.hosmer_lemeshow_p_value(
            *BY_OUTCOME[["y", "p"]].T.values, sample_weight=BY_OUTCOME["n"]
        )


def test_exposures_and_undersampling_are_not_taken_for_counts():
    frame = book(0, n=400, digits=1)
    balanced = frame[(frame["y"] == 1) | (frame.index % 4 == 0)]
    for table in (
        frame.assign(w=np.arange(400) * 100 + 100),
        balanced.assign(w=np.where(balanced["y"], 1, 4)),
    ):
        assert "gini" in validate(table, target="y", prediction="p", weight="w")
    assert "mae" in validate(
        book(0), target="loss", prediction="estimate", weight="w", grade="grade"
    )


def test_a_segment_of_counts_is_as_large_as_its_counts():
    table = pd.concat([BY_GRADE.assign(region=region) for region in ("north", "south")])
    report = validate(table, **ROLES, weight_kind="frequency", by="region", full_segments=True)
    assert report.segments["north"]["hosmer_lemeshow"].value == pytest.approx(HOSMER_LEMESHOW)


def test_a_probability_may_be_off_by_rounding():
    frame = book(0, n=600)
    frame.loc[:1, ["p", "y"]] = [[1, 1], [0, 0]]
    rounded = frame.assign(p=frame["p"].replace({1: 1 + 1e-7, 0: -1e-9}))
    exact, found = (validate(table, target="y", prediction="p") for table in (frame, rounded))
    for name in ("brier", "hosmer_lemeshow", "spiegelhalter", "calibration_line", "jeffreys"):
        assert found[name].value == pytest.approx(exact[name].value, rel=1e-4)
    with pytest.raises(InputError, match=r"to 1\.00001\."):
        checks.Brier().evaluate([0.1, 1.00001], [0, 1])


@pytest.mark.parametrize("code", [-999, -1, 99])
def test_a_code_for_a_missing_pd_is_named(code):
    frame = book(0, n=2_000)
    frame.loc[::50, "p"] = code
    report = validate(frame, target="y", prediction="p", grade="grade")
    assert report.findings == []
    for name in ("gini", "binomial_test", "grade_ordering"):
        assert f"holds {code} in 2% of its rows" in report[name].message
        assert "code for a missing" in report[name].message


@each_check(lambda check: check.spec.weighted and check.key != "weighted_prediction")
@pytest.mark.parametrize("weight", [1e-300, 1e160])
@pytest.mark.slow
def test_extreme_weights_equal_weights_of_one(check, weight):
    ones, extreme = ([book(seed).assign(w=w) for seed in (0, 1)] for w in (1.0, weight))
    assert_same_verdict(run(check, *extreme, weight="w"), run(check, *ones, weight="w"))


def test_extreme_weights_on_an_engine_and_in_a_sum():
    frame = book(0).assign(w=1e160)
    check = checks.Gini(target="y", prediction="p")
    expected = check.evaluate(frame)
    assert_same_verdict(check.set_params(weight="w").evaluate(duckdb.from_df(frame)), expected)
    total = checks.WeightedPrediction(prediction="p", weight="w").evaluate(frame).value
    assert total == pytest.approx(frame["p"].sum() * 1e160)


def test_a_row_of_units_in_the_target_is_named():
    frame = book(0).astype({"y": str})
    frame.loc[0, "y"] = "-"
    with pytest.raises(InputError, match="column 'y' holds text, such as '-'"):
        validate(frame, target="y", prediction="p")


def test_a_noisy_period_does_not_borrow_the_certainty_of_another():
    first, second = (book(seed, n=4_000).assign(year=f"202{seed}-01") for seed in (0, 1))
    second["p"] = second["p"].where(second.index % 4 > 0, 0.2)
    tiny = pd.DataFrame({"y": [0, 1, 1, 0], "p": [0.1, 0.2, 0.3, 0.4], "year": "2022-01"})
    check = checks.GiniByPeriod(target="y", prediction="p", date="year", thresholds=(0.01, 0.1))
    result = check.evaluate(pd.concat([first, second, tiny]))
    assert result.table["conclusive"].tolist()[1:] == [True, False]
    assert result.message.endswith("but sampling noise could explain it.")


def test_a_missing_value_does_not_rename_the_intervals_of_a_feature():
    before, now = (pd.cut([1, 2, 3, 7, 8] * 100 + more, [0, 5, 10]) for more in ([], [15]))
    check = checks.FeaturePSI(features=["band"]).fit(pd.DataFrame({"band": before}))
    result = check.evaluate(pd.DataFrame({"band": now}))
    assert result.details["bins"]["band"]["bin"] == ["(0, 5]", "(5, 10]", "(missing)"]
    assert result.light == "green"
