"""The checks that hold a model against chance, the mean or its own past."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC
from statsmodels.stats.inter_rater import cohens_kappa

from skvalid import InputError, checks, metrics
from skvalid.datasets import make_credit_panel, make_credit_portfolio
from tests.checks.every_check import book

BOOK = book(0, n=2_000).assign(
    guess=lambda frame: frame["kind"].where(frame["x"] > 0, "car"),
    flag=lambda frame: (frame["p"] >= 0.3).astype(int),
)
LOANS = make_credit_portfolio(60_000, default_rate=0.02, months=24)


def gini(outcomes, scores):
    return 2 * sk.roc_auc_score(outcomes, scores) - 1


def skill(y, p, **settings):
    return checks.Skill(target="y", prediction="p", **settings).evaluate({"y": y, "p": p})


def test_accuracy_and_log_loss_are_scikit_learns():
    frame = BOOK.assign(
        p=np.r_[0.0, 1.0, 0.0, 1.0, BOOK["p"][4:]], y=np.r_[0, 0, 1, 1, BOOK["y"][4:]]
    )
    for check, function, theirs, y, p in (
        (checks.Accuracy, metrics.accuracy_score, sk.accuracy_score, "kind", "guess"),
        (checks.LogLoss, metrics.log_loss, sk.log_loss, "y", "p"),
    ):
        expected = pytest.approx(theirs(frame[y], frame[p], sample_weight=frame["w"]), rel=1e-12)
        assert check(target=y, prediction=p, weight="w").evaluate(frame).value == expected
        assert function(frame[y], frame[p], sample_weight=frame["w"]) == expected


def test_accuracy_and_log_loss_name_the_naive_value():
    outcomes, chances = [0, 0, 0, 1], [0.25, 0.25, 0.75, 0.75]
    assert checks.Accuracy().evaluate(chances, outcomes).message == (
        "Accuracy is 75% (95% interval 30.1% to 95.4%); always predicting the commonest class "
        "gives 75%; scores were cut at 0.5."
    )
    naive = sk.log_loss(outcomes, [0.25] * 4)
    assert (
        checks.LogLoss()
        .evaluate(chances, outcomes)
        .message.endswith(f"; a constant forecast has {naive:.3f}.")
    )


@pytest.mark.parametrize(
    ("y", "p", "kind", "theirs", "limits"),
    [
        ("loss", "estimate", "amounts", sk.r2_score, (0.05, 0)),
        ("count", "x", "amounts", sk.r2_score, (0.05, 0)),
        ("kind", "guess", "classes", sk.cohen_kappa_score, (0.2, 0.15)),
        ("y", "flag", "classes", sk.cohen_kappa_score, (0.2, 0.15)),
        ("y", "p", "probabilities", sk.r2_score, (0.02, 0.01)),
    ],
)
def test_skill_takes_its_form_from_the_data(y, p, kind, theirs, limits):
    result = checks.Skill(target=y, prediction=p, weight="w").evaluate(BOOK)
    assert result.value == pytest.approx(theirs(BOOK[y], BOOK[p], sample_weight=BOOK["w"]))
    assert (result.details["kind"], result.thresholds) == (kind, limits)
    assert result.params["thresholds"] == "auto"


@pytest.mark.parametrize(
    ("model", "kind"),
    [(LogisticRegression, "probabilities"), (LinearSVC, "classes"), (LinearRegression, "amounts")],
)
def test_skill_of_an_estimator(model, kind):
    fitted = model().fit(BOOK[["x"]], BOOK["y"])
    assert checks.Skill(target="y", estimator=fitted).evaluate(BOOK).details["kind"] == kind


def test_skill_follows_what_it_is_told():
    assert skill(BOOK["count"], BOOK["w"], target_holds="amounts").value == pytest.approx(
        sk.r2_score(BOOK["count"], BOOK["w"])
    )
    cut = skill(BOOK["y"], BOOK["p"], cutoff=0.3, thresholds=(0.9, 0.8))
    assert cut.value == pytest.approx(sk.cohen_kappa_score(BOOK["y"], BOOK["flag"]))
    assert (cut.thresholds, cut.light) == ((0.9, 0.8), "red")
    with pytest.raises(InputError, match="cutoff= for a score"):
        skill(BOOK["y"], BOOK["x"])


def test_kappas_interval_is_fleisss_in_a_large_sample():
    theirs = cohens_kappa(pd.crosstab(BOOK["y"], BOOK["flag"]).to_numpy())
    interval = skill(BOOK["y"], BOOK["flag"]).interval
    assert interval == pytest.approx((theirs.kappa_low, theirs.kappa_upp), abs=0.002)


@pytest.mark.parametrize("rate", [0.05, 0.5])
def test_shuffled_and_constant_classes_are_red_with_their_whole_interval(rate):
    rng = np.random.default_rng(0)
    for guessed in (0, *[rate] * 20):
        result = skill(1 * (rng.random(2_000) < rate), 1 * (rng.random(2_000) < guessed))
        assert result.interval[1] < result.thresholds[1]


def test_a_sound_model_of_a_rare_class_is_green():
    loans = make_credit_portfolio(100_000, default_rate=0.003)
    for prediction in (loans["pd"], 1 * (loans["pd"] > 0.025)):
        assert skill(loans["default"], prediction).light == "green"


def test_one_huge_error_leaves_a_regressor_red_with_its_whole_interval():
    result = skill(BOOK["loss"], np.r_[200.0, BOOK["estimate"][1:]])
    assert result.value < -200
    assert result.interval[1] < 0
    assert result.message.startswith("Skill against predicting the mean (R²) is -")


def test_relative_bias_is_a_ratio_with_a_robust_interval():
    halved = BOOK.assign(estimate=BOOK["estimate"] / 2)
    result = checks.RelativeBias(target="loss", prediction="estimate").evaluate(halved)
    # The ratio of two means is the weighted least squares slope through the origin.
    size = halved["estimate"]
    fit = sm.WLS(halved["loss"] - size, size, weights=1 / size).fit(cov_type="HC1", use_t=True)
    low, high = fit.conf_int().iloc[0]
    assert (result.value, result.interval[0]) == pytest.approx((*fit.params, low))
    # The errors lean to the right a little, which lengthens that side alone.
    assert high < result.interval[1] < high + 0.001
    assert result.light == "red"
    slope = np.polyfit(size, BOOK["loss"], 1)[0]
    assert result.details == pytest.approx(
        {"mean_target": BOOK["loss"].mean(), "mean_prediction": size.mean(), "wrong_slope": slope}
    )


@pytest.mark.parametrize(("predicted", "bias"), [([0, 0], 1), ([-2, 2], 1), ([4, 4], -0.5)])
def test_relative_bias_divides_by_a_magnitude(predicted, bias):
    assert metrics.relative_bias([1, 3], predicted) == bias


@pytest.mark.parametrize(
    "names",
    [
        "A B C D E F G",
        "AAA AA A BBB BB B CCC",
        "AA+ AA AA- A+ A- BBB+ D",
        "Aaa Aa1 Aa2 A1 Baa3 Ba1 B1",
        "R1 R2 R3 R9 R10 R11 R20",
    ],
)
def test_grades_are_ordered_by_their_names(names):
    places = LOANS["grade"].map("ABCDEFG".index)
    frame = LOANS.assign(grade=np.array(names.split())[places])
    result = checks.GradeGini(target="default", grade="grade").evaluate(frame)
    assert result.value == pytest.approx(gini(LOANS["default"], places))
    assert result.light == "green"
    assert result.message.endswith(
        "; the order from safest to riskiest was assumed from the grades' names "
        f"({names.replace(' ', ', ')})."
    )


def test_no_order_is_learnt_from_the_outcomes():
    check = checks.GradeGini(target="default", grade="grade")
    random = check.evaluate(LOANS.assign(grade=np.roll(LOANS["grade"], 1)))
    assert (random.light, random.conclusive) == ("red", True)
    turned = check.evaluate(LOANS.replace({"grade": dict(zip("ABCDEFG", "GFEDCBA", strict=True))}))
    assert turned.value < -0.6
    assert "the scale ranks backwards" in turned.message
    worded = LOANS.assign(grade=np.where(LOANS["pd"] > 0.1, "high", "low"))
    with pytest.raises(InputError, match="Pass grade_order="):
        check.evaluate(worded)
    assert "assumed" not in check.set_params(grade_order=["low", "high"]).evaluate(worded).message


def test_the_trend_is_a_weighted_line_through_the_periods():
    rng = np.random.default_rng(0)
    quarter = (LOANS["date"].dt.year - 2024) * 4 + LOANS["date"].dt.quarter - 1
    spoilt = rng.random(len(LOANS)) < 0.05 * quarter
    frame = LOANS.assign(pd=LOANS["pd"].mask(spoilt, rng.permutation(LOANS["pd"])))[quarter != 2]
    result = checks.GiniTrend(target="default", prediction="pd", date="date").evaluate(frame)
    parts = dict(list(frame.groupby(quarter)))
    line = np.polyfit(
        list(parts),
        [gini(part["default"], part["pd"]) for part in parts.values()],
        1,
        w=[np.sqrt(len(part) * part["default"].var(ddof=0)) for part in parts.values()],
    )
    first, last = np.polyval(line, [0, 7])
    assert (result.details["first"], result.details["last"]) == pytest.approx((first, last))
    assert result.value == pytest.approx(first - last)
    assert (result.light, result.conclusive) == ("red", True)
    assert result.message.endswith(
        f"; the line runs from {first:.1%} in 2024Q1 to {last:.1%} in 2025Q4."
    )


def test_a_trend_needs_three_periods():
    check = checks.GiniTrend(target="default", prediction="pd", date="date", period="year")
    assert check.evaluate(LOANS).message == (
        "Downward trend in Gini could not be judged: a trend needs 3 periods that hold both "
        "classes."
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "check",
    [
        checks.GiniTrend(prediction="pd", date="date", period="month"),
        checks.Skill(prediction="pd"),
        checks.Skill(prediction="pd", cutoff=0.15),
        checks.GradeGini(grade="grade"),
    ],
    ids=["trend", "probabilities", "classes", "grades"],
)
def test_intervals_cover_on_a_panel(check):
    panel = make_credit_panel(40_000)[["client", "date", "pd", "grade", "default"]]
    truth = check.set_params(target="default", client="client").evaluate(panel).value
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        chosen = rng.random(40_001) < 0.025
        low, high = check.evaluate(panel[chosen[panel["client"]]]).interval
        covered.append(low <= truth <= high)
    assert 0.91 <= np.mean(covered) <= 0.99
