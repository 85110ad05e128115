"""What the reference or the current sample lacks must neither hide a fault nor make one."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

from skvalid import Monitor, checks, compare, presets, validate
from tests.books import ENGINES

MODEL = {"target": "y", "prediction": "pd"}


def applicants(seed, n_rows=20_000, risk=0.0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["debt", "age"])
    odds = -3.4 + 0.9 * rows.debt + 0.6 * rows.age
    y = 1 * (rng.random(n_rows) < special.expit(odds + risk))
    return rows.assign(pd=special.expit(odds), points=np.floor(600 - 30 * odds), y=y)


def booked(rows):
    return rows.assign(y=rows.y.where(rows.pd < 0.08))


def lights(report):
    return {name: one.light for name, one in report.answers.items() if one.light != "green"}


def test_refusals_are_not_taken_for_a_decay():
    roles = {**MODEL, "cutoff": 0.08, "features": ["debt", "age"]}
    report = validate(booked(applicants(1)), applicants(0), **roles)
    assert lights(report) == {"stability": "yellow"}
    assert "which the refusals may explain" in report.answers["stability"].message
    assert "link" not in report["performance_change"].message


@pytest.mark.parametrize("reference", [applicants(0), booked(applicants(0))])
def test_a_monitor_awaits_no_outcome_of_the_refused(reference):
    monitor = Monitor(presets.pd_model(**MODEL, cutoff=0.08)).fit(reference)
    assert monitor.update(booked(applicants(1, 8_000)), label=1).light == "green"
    month = booked(applicants(2, 8_000, risk=0.6))
    excess = month.y.sum() / month.pd[month.y.notna()].sum() - 1
    assert repr(monitor.update(month, label=2).answers["calibration"]) == (
        f"red: The model understates the risk: in 2 the defaults are {excess:.0%} above the "
        "expected number."
    )
    assert monitor.awaited == {}
    assert monitor[2].answers["data"].message == (
        f"{month.y.isna().mean():.0%} of the applicants were refused and have no outcome, so the "
        "model is judged on the others."
    )


@pytest.mark.parametrize("engine", ENGINES)
def test_a_monitor_counts_the_outcomes_that_some_refused_rows_have(engine):
    month = applicants(1, 8_000, risk=0.6)
    month["y"] = month.y.where((month.pd < 0.08) | (month.index % 3 == 0))
    monitor = Monitor(presets.pd_model(**MODEL, cutoff=0.08)).fit(applicants(0))
    excess = month.y.sum() / month.pd[month.y.notna()].sum() - 1
    assert monitor.update(engine(month), label=1)["level_over_periods"].value == pytest.approx(
        excess
    )


def test_a_monitor_cuts_the_scores_of_the_model_that_it_fitted():
    model = {"estimator": LogisticRegression(), "estimator_features": ["debt", "age"]}
    monitor = Monitor(presets.pd_model(target="y", **model, cutoff=0.08)).fit(applicants(0))
    assert lights(monitor.update(booked(applicants(1, risk=0.7)), label=1)) == {
        "calibration": "red"
    }


def test_a_cut_off_refuses_no_predicted_label():
    rows = applicants(0, 2_000)
    rows = rows.assign(y=np.where(rows.debt > 0, "a", "b"), pd=np.where(rows.debt > 0.2, "a", "b"))
    monitor = Monitor(presets.classifier(**MODEL, cutoff=0.5)).fit(rows)
    monitor.update(rows.assign(y=rows.y[:1_500]), label=1)
    assert monitor.awaited == {"1": 0.25}


def test_a_monitor_keeps_the_row_just_over_a_cut_off_in_points():
    roles = {"target": "y", "prediction": "points", "higher_is_safer": True, "cutoff": 680}
    month = applicants(1, 2_000)
    is_known = (month.points > 681) & (month.index > 0)
    monitor = Monitor(presets.pd_model(**roles)).fit(applicants(0))
    monitor.update(month.assign(y=month.y.where(is_known)), label=1)
    assert monitor.awaited == {"1": pytest.approx(1 - is_known.sum() / (month.points > 680).sum())}


@pytest.mark.parametrize("kind", ["scores", "amounts", "codes", "classes"])
def test_a_reference_that_is_coded_otherwise_is_no_yardstick(kind):
    before, now = applicants(0), applicants(1)
    if kind in ("amounts", "codes"):
        before, now = (
            side.assign(y=side.points + side.age, pd=side.points) for side in (before, now)
        )
    if kind == "classes":
        before, now = (side.assign(y=side.debt > 0, pd=side.pd > 0.03) for side in (before, now))
    y = before.y.mask(before.index % 10 == 0, 999_999) if kind == "codes" else 1 - before.y
    features = None if kind == "classes" else ["debt", "age"]
    report = validate(now, before.assign(y=y), **MODEL, features=features)
    assert report.light == "grey"
    assert report["performance_change"].message == (
        "Change in performance could not be judged: the model fails on the reference alone, whose "
        "outcomes or predictions may be coded in another way or have another unit."
    )


def test_a_cut_off_does_not_take_the_place_of_the_tail():
    now = applicants(1)
    now.loc[::20, "points"] = 0
    report = validate(now, applicants(0), prediction="points", higher_is_safer=True, cutoff=665)
    assert report.light == "red"
    assert report.answers["stability"].message.startswith("The share of the predictions below ")
    assert "the share of the predictions below " in report["prediction_shift"].message
    assert not any("uses cutoff" in said for said in report.assumptions)


def test_outcomes_take_the_place_of_the_tail_in_a_monitor_too():
    month = applicants(1)
    month.loc[month.pd.nlargest(400).index, "pd"] = month.pd.nlargest(150).min()
    monitor = Monitor(presets.pd_model(**MODEL)).fit(applicants(0))
    early = month.assign(y=month.y[:1_000])
    assert monitor.update(early, label=1).counts_as("prediction_shift").is_alarm
    assert monitor.update(month, label=1).counts_as("prediction_shift") == "green"


def test_gaps_in_the_reference_alone_are_no_shift():
    before, now = applicants(0), applicants(1)
    dates = {"date": pd.date_range("2024-01-01", "2024-12-31", 20_000)}
    gappy = before.assign(pd=before.pd.mask(before.index % 25 == 0))
    gappy["age"] = gappy.age.mask(gappy.index % 25 == 1)
    roles = {"prediction": "pd", "features": ["debt", "age"], "date": "date"}
    assert repr(validate(now.assign(**dates), gappy, **roles).answers["stability"]) == (
        "green: The model's output has not moved, though its missing values went from 4% to 0%. "
        "No feature has clearly moved, apart from fewer missing values in age."
    )
    assert validate(gappy.assign(**dates), now, **roles).light == "red"


def test_gaps_in_the_reference_hide_no_shift_of_one_period():
    now = applicants(1).assign(date=pd.date_range("2024-01-01", "2024-12-31", 20_000))
    now.loc[now.date >= "2024-12-01", "age"] += 1.5
    before = applicants(0).assign(age=lambda rows: rows.age.mask(rows.index % 25 == 0))
    report = validate(now, before, prediction="pd", features=["age"], date="date", period="month")
    assert repr(report.answers["stability"]).startswith("yellow: In 2024-12, age differed from ")


def test_many_gaps_that_were_filled_are_not_called_a_move():
    before = applicants(0).assign(age=lambda rows: rows.age.mask(rows.index % 5 < 2))
    report = validate(applicants(1), before, prediction="pd", features=["age"])
    assert repr(report.answers["stability"]) == (
        "yellow: The share of missing values in age went from 40% to 0%."
    )
    assert [ground.reason for ground in report.grounds if ground.check == "feature_psi"] == [
        "fewer missing values than in the reference are no shift"
    ]


def pooled_losses(seed, factors):
    rng = np.random.default_rng(seed)
    pool = np.arange(8_000) % 4
    estimate = np.array([0.15, 0.3, 0.45, 0.6])[pool]
    truth = estimate * np.array(factors)[pool]
    return pd.DataFrame({"pool": pool, "pd": estimate, "y": rng.beta(2 * truth, 2 * (1 - truth))})


@pytest.mark.parametrize(("factor", "light"), [(1.4, "yellow"), (1.12, "green"), (0.7, "green")])
def test_a_pool_counts_if_its_estimate_is_far_too_low(factor, light):
    rows = pooled_losses(0, [1, factor, 1, 1])
    report = validate(rows, **MODEL, grade="pool", preset="lgd_model")
    words = (
        f"In pool 1 the outcome averages {rows.y[rows.pool == 1].mean():.3g} against 0.3 estimated."
    )
    assert report.counts_as("mean_error_test") == light
    assert (words in str(report.answers["calibration"])) == (light == "yellow")


def test_the_same_predictions_are_not_called_harder_cases():
    report = validate(pooled_losses(1, [1.3] * 4), pooled_losses(0, [1] * 4), **MODEL)
    assert report.answers["stability"].light == "green"
    assert report.answers["calibration"].light == "red"


def test_a_challenger_that_ranks_better_is_not_called_better_outright():
    rows = applicants(3)
    rows = rows.assign(old=special.expit(-3.25 + 0.9 * rows.debt), new=rows.pd / 2)
    text = " ".join(str(compare({"old": "old", "new": "new"}, rows, target="y")).split())
    assert "new is proven better than old by about " in text
    assert "points of Gini. It is proven worse in Observed to expected" in text


def test_a_few_rows_that_are_nearly_all_wrong_blame_no_bin():
    def guesses(rng, n_rows):
        rows = pd.DataFrame(rng.normal(size=(n_rows, 5)), columns=list("abcde"))
        y = rng.integers(10, size=n_rows)
        return rows.assign(
            y=y, pd=np.where(rng.random(n_rows) < 0.3, y, (y + rng.integers(1, 10, n_rows)) % 10)
        )

    rng = np.random.default_rng(0)
    check = checks.PerformanceChange(**MODEL, features=list("abcde")).fit(guesses(rng, 10_000))
    assert sum("weakened_bin" in check.evaluate(guesses(rng, 200)).details for _ in range(40)) <= 1
