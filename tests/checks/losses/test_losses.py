"""Figures by exposure: their values, their intervals, and what the verdict says of them."""

import json
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics as sk
from sklearn.exceptions import UndefinedMetricWarning

import skvalid
from skvalid import InputError, Suite, checks, presets, validate
from skvalid.checks.losses import capture
from skvalid.metrics.losses import loss_capture_ratio, loss_shortfall
from tests import books
from tests.checks.every_check import assert_same, book, build, close

LGD = {"target": "loss", "prediction": "estimate", "exposure": "amount"}
PD = {"target": "y", "prediction": "p", "exposure": "amount"}
BOOK = book(0)
BESIDE = [
    checks.RelativeBias,
    checks.MeanError,
    checks.MAE,
    checks.RMSE,
    checks.WAPE,
    checks.R2,
    checks.ObservedToExpected,
    checks.HHI,
]
OWN = [checks.LossShortfall, checks.LossCapture, checks.ObservedToExpectedByExposure]


def by_exposure(check, frame, **roles):
    """Give the value by exposure and the ends of its interval."""
    result = build(check, exposure="amount", **roles).evaluate(frame)
    if check in OWN:
        return [result.value, *result.interval]
    return [result.details[f"by_exposure{end}"] for end in ("", "_low", "_high")]


def capture_by_pairs(y, p, weight):
    """An area is half the mean of sign(order) × gap in LGD over all pairs of currency units."""
    gaps = np.outer(weight, weight) * np.subtract.outer(y, y)
    return (gaps * np.sign(np.subtract.outer(p, p))).sum() / np.abs(gaps).sum()


def expected_values(frame, w):
    y, p = frame["loss"].to_numpy(), frame["estimate"].to_numpy()
    excess = w @ frame["y"] / (w @ frame["p"]) - 1
    return {
        "relative_bias": w @ y / (w @ p) - 1,
        "loss_shortfall": w @ y / (w @ p) - 1,
        "mean_error": np.average(y - p, weights=w),
        "mae": sk.mean_absolute_error(y, p, sample_weight=w),
        "rmse": sk.root_mean_squared_error(y, p, sample_weight=w),
        "wape": w @ abs(y - p) / (w @ y),
        "r2": sk.r2_score(y, p, sample_weight=w),
        "loss_capture": capture_by_pairs(y, p, w),
        "observed_to_expected": excess,
        "observed_to_expected_by_exposure": excess,
        "hhi": ((pd.Series(w).groupby(frame["grade"]).sum() / w.sum()) ** 2).sum(),
    }


@pytest.mark.parametrize("check", BESIDE + OWN)
def test_exposure_multiplies_the_weights(check):
    expected = expected_values(BOOK, (BOOK["amount"] * BOOK["w"]).to_numpy())[check.key]
    assert by_exposure(check, BOOK, weight="w")[0] == pytest.approx(expected)


@pytest.mark.parametrize("check", [*BESIDE, checks.MeanErrorTest])
def test_the_value_and_the_light_stay_those_by_count(check):
    frame = BOOK.assign(amount=BOOK["amount"].mask(BOOK["count"] == 0))
    plain, both = build(check).evaluate(frame), build(check, exposure="amount").evaluate(frame)
    for name in ("value", "interval", "light", "conclusive", "n_rows"):
        assert getattr(both, name) == getattr(plain, name)
    assert "exposure" not in plain.message
    assert both.message.endswith(f"the exposure is missing in {(BOOK['count'] == 0).sum()} rows.")


@pytest.mark.parametrize("check", BESIDE + OWN)
def test_currency_and_frequency_weights_change_no_interval(check):
    repeated = BOOK.loc[BOOK.index.repeat(BOOK["w"])].eval("amount = amount * 1e7")
    counted = by_exposure(check, BOOK, weight="w", weight_kind="frequency")
    assert close(counted, by_exposure(check, repeated))


@pytest.mark.parametrize("check", BESIDE + OWN)
def test_copies_of_a_clients_row_add_no_certainty(check):
    frame = BOOK.assign(id=BOOK.index)
    copies = frame.loc[frame.index.repeat(4)]
    once, together = by_exposure(check, frame), by_exposure(check, copies, client="id")
    assert together[2] - together[1] == pytest.approx(once[2] - once[1], rel=0.1)


def test_equal_exposures_and_symmetric_errors_give_students_interval():
    errors = 0.05 + np.linspace(-0.2, 0.2, 12)
    frame = pd.DataFrame({"loss": 0.4 + errors, "estimate": 0.4, "amount": 7.0})
    ends = stats.ttest_1samp(errors / 0.4, 0).confidence_interval()
    assert checks.LossShortfall(**LGD).evaluate(frame).interval == pytest.approx(tuple(ends))


def test_a_large_loan_that_is_predicted_well_does_not_shrink_the_interval():
    # Ten loans of 100 are exact, and 990 loans of 1 miss by 0.3. In effect there are 39 loans.
    frame = pd.DataFrame({"loss": [0.4] * 10 + [0.1, 0.7] * 495, "amount": [100] * 10 + [1] * 990})
    result = checks.LossShortfall(**LGD).evaluate(frame.assign(estimate=0.4))
    size = 1990**2 / (10 * 100**2 + 990)
    assert result.details["effective_rows"] == pytest.approx(size)
    assert result.interval[1] == pytest.approx(
        stats.t.isf(0.025, size - 1) * 0.75 / size**0.5, 0.02
    )


def test_tiny_exposures_with_wild_values_do_not_hide_a_shortfall():
    frame = pd.DataFrame({"loss": [0.5, 0.7] * 100 + [-90, 90] * 5, "estimate": 0.5})
    result = checks.LossShortfall(**LGD).evaluate(frame.assign(amount=[1e6] * 200 + [1] * 10))
    assert (result.light, result.conclusive) == ("yellow", True)


def test_equal_exposures_give_the_exact_interval_of_a_default_rate():
    frame = pd.DataFrame({"y": [1] * 30 + [0] * 970, "p": 0.02, "amount": 5.0})
    ends = np.divide(stats.binomtest(30, 1000).proportion_ci(), 0.02) - 1
    check = checks.ObservedToExpectedByExposure(**PD)
    assert check.evaluate(frame).interval == pytest.approx(ends, abs=0.002)
    assert check.set_params(asset_correlation=0.12).evaluate(frame).interval[1] > 2 * ends[1]


def test_one_huge_default_proves_nothing():
    frame = pd.DataFrame({"y": [1] * 20 + [0] * 980, "p": 0.02, "amount": [100] + [1] * 999})
    result = checks.ObservedToExpectedByExposure(**PD).evaluate(frame)
    assert (result.light, result.conclusive) == ("red", False)


def test_the_figure_by_exposure_follows_the_value_that_it_belongs_to():
    frame = pd.DataFrame({"grade": ["A", "B"] * 500, "amount": [9, 1] * 500})
    clauses = checks.HHI(grade="grade", exposure="amount").evaluate(frame).message.split("; ")
    assert clauses[1].startswith("by exposure it is 82% (95% interval ")
    assert clauses[2] == "grade A holds 50%."


def test_array_functions():
    y, p, amounts = [0.5, 0.2, 0.8, 0.1], [0.6, 0.4, 0.3, 0.1], [100, 200, 50, 150]
    assert loss_capture_ratio(y, p, exposure=amounts) == pytest.approx(0.459459, abs=1e-6)
    assert loss_capture_ratio(y, [0.3] * 4, exposure=amounts) == pytest.approx(0)
    assert loss_shortfall(y, p, exposure=amounts) == pytest.approx(145 / 170 - 1)
    assert loss_shortfall(y, p, exposure=amounts, sample_weight=[2, 0, 1, 0]) == pytest.approx(
        5 / 135
    )
    with pytest.raises(InputError, match="exposure contains NaN"):
        loss_shortfall(y, p, exposure=[1, 2, 3, math.nan])
    with pytest.warns(UndefinedMetricWarning, match="the realised values are all the same"):
        assert math.isnan(loss_capture_ratio([0.3] * 4, p, exposure=amounts))


def test_a_column_of_very_many_values_is_pooled_and_the_message_says_so(monkeypatch):
    frame = book(0, n=2_000, digits=9)
    monkeypatch.setattr(capture, "MOST_STEPS", 1_000)
    result = checks.LossCapture(**LGD).evaluate(frame)
    exact = capture_by_pairs(*frame[["loss", "estimate", "amount"]].to_numpy().T)
    assert result.value == pytest.approx(exact, abs=1e-4)
    assert result.message.endswith("it is approximate, since values are pooled in 1,000 bins.")


def short_book():
    """Right by count, and 19% short in amount: (0.48 × 39 + 0.32) / (0.4 × 40) = 1.19."""
    frame = pd.DataFrame({"estimate": [0.3, 0.5] * 1000, "amount": np.repeat([3_900.0, 100], 1000)})
    return frame.assign(loss=frame["estimate"] + np.repeat([0.08, -0.08], 1000))


def calibration(frame, preset="lgd_model", **roles):
    answer = skvalid.validate(frame, preset=preset, **roles).answers["calibration"]
    return answer.light, str(answer)


def test_a_book_that_is_right_by_count_and_short_in_amount_is_caught():
    assert calibration(short_book(), target="loss", prediction="estimate") == (
        "green",
        "The predictions are at the right level: the outcome averages 0.4 against 0.4 predicted.",
    )
    assert calibration(short_book(), **LGD) == (
        "yellow",
        "By exposure the losses of 1,904,000 are 19% above the 1,600,000 estimated.",
    )


def test_the_shortfalls_table_shows_which_loans_are_short():
    table = checks.LossShortfall(**LGD).evaluate(short_book()).table
    assert close(
        table[["n", "exposure", "realised", "estimated", "value"]],
        [[1000, 100_000, 0.32, 0.4, -0.2], [1000, 3_900_000, 0.48, 0.4, 0.2]],
    )
    # Of the smallest fifth of the loans, only two have an estimate.
    few = BOOK.assign(estimate=BOOK["estimate"].mask(BOOK["amount"].rank(method="first") <= 58))
    assert checks.LossShortfall(**LGD).evaluate(few).table["n"].tolist() == [242]


@pytest.mark.parametrize(("rows", "light"), [(10, "green"), (40, "yellow")])
def test_an_overstated_loss_is_yellow_at_most_and_needs_twenty_loans(rows, light):
    frame = pd.DataFrame({"loss": np.linspace(0.1, 0.2, rows), "estimate": 0.5, "amount": 1})
    report = skvalid.validate(frame, preset="lgd_model", **LGD)
    assert (report["loss_shortfall"].light, report.counts_as("loss_shortfall")) == ("red", light)


def test_large_exposures_that_default_far_more_than_predicted_are_a_warning():
    defaults = np.r_[np.arange(2000) < 180, np.arange(2000) < 20].astype(int)
    frame = pd.DataFrame({"y": defaults, "p": 0.05, "amount": np.repeat([900, 100], 2000)})
    assert calibration(frame, "pd_model", **PD) == (
        "yellow",
        "By exposure the defaulted amounts of 164,000 are 64% above the 100,000 expected.",
    )
    assert calibration(frame.assign(amount=1000 - frame["amount"]), "pd_model", **PD)[0] == "green"


def test_estimates_that_order_the_large_loans_backwards_are_a_warning():
    frame = BOOK.assign(amount=1.0)
    large = frame[:60].assign(amount=100.0, loss=1 - frame["estimate"][:60])
    answer = skvalid.validate(pd.concat([frame, large]), preset="lgd_model", **LGD).answers[
        "ranking"
    ]
    assert answer.light == "yellow"
    assert "By exposure the estimates order the losses backwards, with a loss" in str(answer)


def test_the_answer_says_which_rows_have_no_exposure():
    frame = short_book()
    frame.loc[[0, 1, 2], "amount"] = [0, np.nan, np.nan]
    assert calibration(frame, **LGD)[1].endswith(
        "estimated (the exposure is missing in 2 rows and zero in 1 row)."
    )


def test_the_answer_says_that_nothing_is_known_by_exposure():
    frame = short_book().assign(amount=np.nan)
    frame.loc[0, ["loss", "amount"]] = [np.nan, 5]
    assert calibration(frame, **LGD)[1].endswith(
        "Loss shortfall could not be judged: no row that has the other values has an exposure "
        "above zero."
    )


def test_a_negative_exposure_makes_the_answer_grey_and_is_named():
    frame = short_book()
    frame.loc[3, "amount"] = -40
    light, message = calibration(frame, **LGD)
    assert light == "grey"
    assert "exposure cannot be negative, but column 'amount' holds -40" in message


@pytest.mark.parametrize(("preset", "roles"), [(presets.lgd_model, LGD), (presets.pd_model, PD)])
def test_presets_run_these_checks_only_with_exposure_and_survive_a_config(preset, roles):
    ours = {check.key for check in OWN}
    assert not ours & {check.key for check in preset(**roles | {"exposure": None}).checks}
    restored = Suite.from_config(json.loads(json.dumps(preset(**roles).to_config())))
    assert restored.exposure == "amount"
    assert ours & {check.key for check in restored.checks}


@pytest.mark.parametrize("check", [*OWN, checks.HHI, checks.R2, checks.MeanErrorTest])
def test_a_lazy_table_gives_the_same(check):
    frame = BOOK.assign(id=BOOK.index // 2, amount=BOOK["amount"].mask(BOOK["count"] == 3, 0))
    frame["amount"] = frame["amount"].astype(int) * 10**6
    made = build(check, exposure="amount", weight="w", client="id")
    lazy, expected = made.evaluate(pl.from_pandas(frame).lazy()), made.evaluate(frame)
    assert_same(lazy, expected)
    assert lazy.message == expected.message


def t_test(frame, **roles):
    return checks.MeanErrorTest(target="loss", prediction="estimate", **roles).evaluate(frame)


def test_without_pools_the_t_test_runs_on_the_ecbs_segments():
    edges = [0, 0.05, *np.arange(1, 11) / 10]
    frame = pd.DataFrame({"estimate": np.repeat(edges, 25), "amount": BOOK["amount"]})
    frame["loss"] = frame["estimate"] + BOOK["x"] / 10
    table, parts = t_test(frame, exposure="amount").table, frame.groupby("estimate")
    assert table["segment"][[0, 1, 11]].tolist() == ["< 0.05", "[0.05, 0.1)", "≥ 1"]
    for (_, part), row in zip(parts, table.itertuples(), strict=True):
        test = stats.ttest_rel(part["loss"], part["estimate"], alternative="greater")
        weighted = np.average(part["loss"], weights=part["amount"])
        assert close([row.t, row.p_value, row.realised_by_exposure], [*test, weighted])


def two_segments(gap):
    errors = np.tile([-0.1, 0.1], 50) + np.repeat([gap, -gap], 50)
    frame = pd.DataFrame({"estimate": np.repeat([0.25, 0.65], 50)})
    return frame.assign(loss=frame["estimate"] + errors)


def test_a_segment_changes_the_light_only_if_it_is_conclusive():
    by_chance = t_test(two_segments(0.03))
    assert (by_chance.light, by_chance.table["light"][0]) == ("green", "yellow")
    proven = t_test(two_segments(0.1))
    assert (proven.light, proven.conclusive, round(proven.value, 9)) == ("red", True, 0.5)
    assert proven.message.endswith(
        "segment [0.2, 0.3) realised 0.35 against 0.25 estimated, which is red at a p-value of "
        "<0.0001, and sampling noise does not explain it."
    )


def test_a_tiny_segment_shows_only_its_count_and_amounts_have_no_segments():
    frame = pd.concat([two_segments(0), pd.DataFrame({"estimate": [0.95], "loss": [0.123]})])
    result = t_test(frame)
    assert (result.light, result.table["n"][2]) == ("green", 1)
    assert "0.123" not in skvalid.Report([result]).to_json()
    assert t_test(frame * 1000).table.empty


def test_one_loan_with_nearly_all_the_exposure_gives_no_interval():
    frame = books.with_every_column()
    frame.loc[0, "ead"] = 1e9
    report = validate(
        frame, preset="lgd_model", target="loss", prediction="estimate", exposure="ead"
    )
    assert report["loss_shortfall"].interval is None
    assert report["loss_shortfall"].table[["low", "high"]].iloc[-1].isna().all()
    for name in ("loss_shortfall", "mae"):
        assert "one client holds most of the exposure" in report[name].message
