"""The change in any metric since the reference, and the deviance."""

import re

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from skvalid import InputError, checks, get_scorer, presets
from skvalid.render.one_light import one_light

MODEL = {"target": "y", "prediction": "p"}


def scores(seed, signal, n=2_000):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    y = rng.random(n) < special.expit(signal * x - 1)
    return pd.DataFrame({"x": x, "p": special.expit(2 * x - 1), "y": y * 1})


def amounts(seed, noise, n=1_000):
    rng = np.random.default_rng(seed)
    p = rng.uniform(5, 10, n)
    return pd.DataFrame({"p": p, "y": p * rng.lognormal(0, noise, n)})


def f1_at_half(y, p):
    return metrics.f1_score(y, p >= 0.5)


SCORES, AMOUNTS = (scores(0, 2), scores(1, 1)), (amounts(0, 0.1), amounts(1, 0.2))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("samples", "metric", "function", "sign"),
    [
        (SCORES, "roc_auc", metrics.roc_auc_score, -1),
        (SCORES, "brier", metrics.brier_score_loss, 1),
        (SCORES, "average_precision", metrics.average_precision_score, -1),
        (SCORES, "neg_log_loss", metrics.log_loss, 1),
        (SCORES, "f1", f1_at_half, -1),
        (SCORES, "f1_macro", lambda y, p: metrics.f1_score(y, p >= 0.5, average="macro"), -1),
        (SCORES, f1_at_half, f1_at_half, -1),
        (AMOUNTS, "mae", metrics.mean_absolute_error, 1),
        (AMOUNTS, "neg_median_absolute_error", metrics.median_absolute_error, 1),
        (AMOUNTS, metrics.mean_pinball_loss, metrics.mean_pinball_loss, 1),
        (AMOUNTS, metrics.r2_score, metrics.r2_score, -1),
    ],
)
def test_any_metric_gives_its_relative_worsening(samples, metric, function, sign):
    was, has = (function(one.y, one.p) for one in samples)
    result = checks.PerformanceChange(metric=metric, **MODEL).fit(samples[0]).evaluate(samples[1])
    assert result.value == pytest.approx(sign * (has - was) / was)
    assert 0 < result.interval[0] < result.value < result.interval[1]


def test_the_bootstrap_agrees_with_our_own_interval_and_keeps_clients_together():
    def width(metric, copies=1, **roles):
        before, now = (pd.concat([one.assign(id=one.index)] * copies) for one in AMOUNTS)
        check = checks.PerformanceChange(metric=metric, **MODEL, **roles)
        return np.ptp(check.fit(before).evaluate(now).interval)

    ours = width("mae")
    assert width(metrics.mean_absolute_error) == pytest.approx(ours, rel=0.15)
    assert width(metrics.mean_absolute_error, 4, client="id") == pytest.approx(ours, rel=0.15)
    assert width(metrics.mean_absolute_error, 4) == pytest.approx(ours / 2, rel=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["balanced_accuracy", "roc_auc_ovr", "neg_log_loss"])
def test_a_scorer_on_a_model_of_several_classes(metric):
    before, now = (
        one.assign(y=np.where(one.x > 1, "c", one.y.map({0: "a", 1: "b"}))) for one in SCORES
    )
    model = LogisticRegression().fit(before[["x"]], before.y)
    was, has = (metrics.get_scorer(metric)(model, one[["x"]], one.y) for one in (before, now))
    check = checks.PerformanceChange(metric=metric, target="y", estimator=model)
    assert check.fit(before).evaluate(now).value == pytest.approx((was - has) / abs(was))


def test_the_default_measures_are_those_that_the_table_names():
    table = checks.PerformanceChange(**MODEL).fit(SCORES[0]).evaluate(SCORES[1]).table
    now = SCORES[1]
    expected = [2 * metrics.roc_auc_score(now.y, now.p) - 1, 1 - now.y.corr(now.p) ** 2]
    assert table["current"].tolist() == pytest.approx(expected)


def test_an_unknown_metric_is_refused():
    with pytest.raises(InputError, match="Did you mean 'rmse'"):
        checks.PerformanceChange(metric="rmsee", **MODEL).fit(AMOUNTS[0])


@pytest.mark.parametrize("power", [0, 1, 1.5, 2, 3])
def test_the_deviance_is_scikit_learns(power):
    frame = AMOUNTS[1].assign(w=lambda rows: rows.index % 3)
    frame["y"] *= (frame.index % 4 > 0) | (power >= 2)
    expected = metrics.mean_tweedie_deviance(frame.y, frame.p, sample_weight=frame.w, power=power)
    check = checks.Deviance(power=power, weight="w", weight_kind="sampling", **MODEL)
    assert check.evaluate(frame).value == pytest.approx(expected)
    scorer = get_scorer("neg_deviance", power=power)
    assert scorer(lambda X: X.p, frame, frame.y, sample_weight=frame.w) == pytest.approx(-expected)


def test_the_deviance_on_duckdb_and_outside_its_range():
    frame = AMOUNTS[0].assign(y=lambda rows: (rows.y - 6).clip(0).round())
    expected = metrics.mean_poisson_deviance(frame.y, frame.p)
    assert checks.Deviance(**MODEL).evaluate(duckdb.from_df(frame)).value == pytest.approx(expected)
    with pytest.raises(InputError, match="targets above zero"):
        checks.Deviance(power=2, **MODEL).evaluate(frame)


@pytest.mark.slow
@pytest.mark.parametrize(
    "metric",
    [metrics.recall_score, "recall", metrics.make_scorer(metrics.recall_score, pos_label="no")],
)
def test_the_positive_label_reaches_any_metric(metric):
    words = {0: "no", 1: "yes"}
    before, now = (
        one.assign(y=one.y.map(words), p=(one.p > 0.5).astype(int).map(words)) for one in SCORES
    )
    was, has = (metrics.recall_score(one.y, one.p, pos_label="no") for one in (before, now))
    check = checks.PerformanceChange(metric=metric, pos_label="no", **MODEL)
    assert check.fit(before).evaluate(now).value == pytest.approx(1 - has / was)


def test_a_measure_that_is_best_at_zero_gives_the_rise_of_its_magnitude():
    was, has = (abs(one.y.sum() / one.p.sum() - 1) for one in AMOUNTS)
    check = checks.PerformanceChange(metric="relative_bias", **MODEL).fit(AMOUNTS[0])
    assert check.evaluate(AMOUNTS[1]).value == pytest.approx(has - was)


def test_a_metric_without_a_value_is_grey():
    check = checks.PerformanceChange(metric=lambda y, p: np.nan, **MODEL)
    assert check.fit(AMOUNTS[0]).evaluate(AMOUNTS[1]).light == "grey"


def test_a_share_of_zero_is_shown_as_zero():
    before = {"p": np.linspace(0, 0.8, 2_000)}
    check = checks.PredictionShift(prediction="p", cutoff=0.6).fit(before)
    result = check.evaluate({"p": before["p"] / 2})
    assert result.table["current"].tolist() == pytest.approx([0.2, 0, 0])
    assert result.message.endswith(" to 0%.")


def test_a_tail_that_is_empty_in_both_samples_is_not_mentioned():
    before = {"p": np.repeat([0.2, 0.6], 1_000)}
    result = checks.PredictionShift(prediction="p").fit(before).evaluate({"p": before["p"] / 2})
    assert result.message == "Since the reference, the mean prediction went from 40% to 20%."


def test_a_page_shows_the_measure_that_has_the_alarm():
    actual = np.tile([10.0, 50.0, 90.0, 130.0], 2_000)
    errors = np.tile(np.repeat([1.0, -1.0], 4), 1_000)
    before = {"y": actual, "p": actual + errors}
    # The MAE stays 1, and the RMSE doubles.
    now = {"y": actual, "p": actual + 4 * errors * (np.arange(8_000) % 32 < 8)}
    report = presets.regressor(target="y", prediction="p").fit(before).evaluate(now)
    shown = one_light(report)["performance_change"]
    assert report["performance_change"].value == pytest.approx(0, abs=1e-3)
    assert shown.title == "Change in performance, for the root mean squared error"
    assert shown.light == "red"
    assert shown.value == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("in_tail", [0, 20])
def test_an_empty_tail_in_a_small_sample_is_no_rise(in_tail):
    before = {"p": np.repeat([0.2, 0.4, 0.9], [10_000, 10_000, in_tail])}
    check = checks.PredictionShift(prediction="p", cutoff=0.6).fit(before)
    result = check.evaluate({"p": np.repeat([0.2, 0.4], 50)})
    assert (result.light, result.table["value"][1]) == ("green", 0)


def prices(seed, noise=0.1):
    rng = np.random.default_rng(seed)
    p = rng.lognormal(5, 0.8, 20_000)
    return pd.DataFrame({"p": p, "y": p * rng.normal(1, noise, len(p))})


@pytest.mark.parametrize(("noise", "light"), [(0.1, "green"), (0.13, "red")])
def test_errors_that_grow_with_the_amount_are_the_populations(noise, light):
    dearer = prices(1, noise).query("p > 100")
    result = checks.PerformanceChange(**MODEL).fit(prices(0)).evaluate(dearer)
    assert result.table["plain"][0] > 0.25
    assert (result.light, result.value) == (light, pytest.approx(noise / 0.1 - 1, abs=0.04))


def test_larger_predictions_do_not_excuse_their_own_errors():
    before, now = amounts(0, 1.0, 20_000), amounts(1, 1.0, 20_000)
    result = checks.PerformanceChange(**MODEL).fit(before).evaluate(now.assign(p=3 * now["p"]))
    assert result.light == "red"


def test_a_class_whose_share_falls_shows_its_plain_change():
    before, now = ({"p": np.repeat(list("abc"), n)} for n in ([450, 300, 250], [90, 500, 410]))
    result = checks.PredictionShift(prediction="p").fit(before).evaluate(now)
    assert (result.value, result.light) == (pytest.approx(-0.8), "red")
    assert -1 < result.interval[0] < -0.8 < result.interval[1] < -0.7
    assert result.message.endswith("limits are a rise or a fall by factors of 1.5 and 3.")


def regressor_report(now, before, **settings):
    suite = presets.regressor(**MODEL, reference_is_training=False, client=False, **settings)
    return suite.fit(before).evaluate(now)


def test_cheaper_cases_do_not_hide_a_decay():
    answers = [
        regressor_report(prices(1, noise).query("p < 150"), prices(0)).answers["accuracy"]
        for noise in (0.1, 0.22)
    ]
    assert [answer.light for answer in answers] == ["green", "red"]
    assert "easier" not in answers[0].message
    excess = re.search(r"which is (\d+)% too high for these easier cases", answers[1].message)
    assert int(excess[1]) == pytest.approx(120, abs=12)


def signed(seed, noise=1.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=20_000)
    return pd.DataFrame({"x": x, "p": x, "y": x + noise * rng.normal(0, 3 * np.exp(x / 2))})


def test_errors_that_grow_with_the_prediction_are_the_populations():
    result = checks.PerformanceChange(**MODEL).fit(signed(0)).evaluate(signed(1).query("x > 0.8"))
    assert result.table["plain"][0] > 0.6
    assert result.light == "green"


def test_harder_cases_explain_nothing_if_the_features_and_predictions_are_the_same():
    report = regressor_report(signed(0, 1.5), signed(0), features=["x"])
    assert "though no feature has moved" in report.answers["accuracy"].message
    assert (report.answers["accuracy"].light, report.answers["stability"].light) == (
        "yellow",
        "green",
    )


def test_a_class_that_is_cut_down_to_its_border_is_not_held_against_the_model():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=20_000)})
    noisy = np.digitize(rows["x"] + rng.normal(0, 0.3, len(rows)), [-0.5, 0.8])
    model = LogisticRegression().fit(rows, noisy)
    drawn = (model.predict_proba(rows).cumsum(axis=1) < rng.random((len(rows), 1))).sum(axis=1)
    rows["y"] = drawn
    check = checks.PerformanceChange(target="y", estimator=model).fit(rows[:10_000])
    table = check.evaluate(rows[10_000:].query("x < 0.8")).table.set_index("measure")
    row = table.loc["mean error rate of the classes"]
    assert (row["plain"] > 1, row["light"]) == (True, "green")


def test_a_bin_that_holds_other_cases_is_not_held_against_the_model():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(40_000, 2)), columns=["a", "b"])
    noisy = np.digitize(rows.sum(axis=1) + rng.normal(0, 0.3, len(rows)), [-2, 0])
    model = LogisticRegression().fit(rows, noisy)
    rows["y"] = (model.predict_proba(rows).cumsum(axis=1) < rng.random((len(rows), 1))).sum(axis=1)
    suite = presets.classifier(target="y", estimator=model, reference_is_training=False)
    report = suite.fit(rows[:20_000]).evaluate(rows[20_000:].query("0.5 < a < 1"))
    assert "weakened_bin" in report["performance_change"].details
    assert report.answers["accuracy"].light == "green"
