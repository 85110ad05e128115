"""Small-sample corrections, each against a formula written out here or another library.

A p-value that only decides ``conclusive`` is not shown, so it is pinned by samples on either side
of the level at which it decides.
"""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, special, stats
from sklearn.metrics import average_precision_score, roc_curve
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from skvalid import checks

CONCLUSIVE_P = 0.005
Z = stats.norm.ppf(0.975)


def close(expected):
    return pytest.approx(expected, rel=1e-6, abs=1e-10)


def verdict(result):
    return result.light, result.conclusive


def midpoints(n):
    return (np.arange(n) + 0.5) / n


def binormal(bads, goods, gap):
    """Scores at the normal quantiles, the defaults' higher by ``gap``, and the outcomes."""
    scores = np.append(stats.norm.ppf(midpoints(bads)) + gap, stats.norm.ppf(midpoints(goods)))
    return scores, np.repeat([1, 0], [bads, goods])


def graded(*grades):
    """A row for each loan, from the (loans, defaults, PD) of grades 1, 2, ..."""
    rows = [
        (grade, int(loan < defaults), p)
        for grade, (loans, defaults, p) in enumerate(grades, 1)
        for loan in range(loans)
    ]
    return pd.DataFrame(rows, columns=["grade", "y", "p"])


ROLES = {"target": "y", "prediction": "p"}
BY_GRADE = {**ROLES, "grade": "grade"}


def wilson(share, size, alpha=0.05):
    return np.array(proportion_confint(share * size, size, alpha, "wilson"))


def newcombe(first, n_first, second, n_second, alpha=0.05):
    return confint_proportions_2indep(
        first, n_first, second, n_second, method="newcomb", alpha=alpha
    )


def student(mean, error, degrees):
    return np.array(stats.t.interval(0.95, degrees, mean, error))


def wins(scores, y):
    """Whether each default (row) outranks each survivor (column), a tie counting a half."""
    return (np.sign(scores[y == 1, None] - scores[y == 0]) + 1) / 2


def delong(pairs):
    variance = sum(side.var(ddof=1) / len(side) for side in (pairs.mean(0), pairs.mean(1)))
    return pairs.mean(), variance


def auc_interval(scores, y, alpha=0.05):
    auc, variance = delong(wins(scores, y))
    return np.array(stats.norm.interval(1 - alpha, auc, variance**0.5))


# Means and other errors of a regression.

ACTUAL = np.array([12.0, 15, 9, 20, 31, 18, 25, 11])
PREDICTED = np.array([10.0, 18, 11, 16, 26, 21, 23, 15])
ERRORS = ACTUAL - PREDICTED


def edgeworth_margins(terms):
    """Give Student's margins, with Edgeworth's term added on the side of the long tail."""
    shift = stats.skew(terms) / len(terms) ** 0.5 * (2 * stats.norm.ppf(0.975) ** 2 + 1) / 6
    quantiles = np.array(stats.t.interval(0.95, len(terms) - 1))
    return (quantiles + np.array([min(shift, 0), max(shift, 0)])) * stats.sem(terms)


def test_a_mean_error_has_students_interval_with_a_longer_side():
    expected = ERRORS.mean() + edgeworth_margins(ERRORS)
    assert checks.MeanError().evaluate(PREDICTED, ACTUAL).interval == close(expected)


@pytest.mark.parametrize(("check", "power"), [(checks.MAE(), 1), (checks.RMSE(), 2)])
def test_a_loss_has_that_interval_for_its_logarithm(check, power):
    terms = abs(ERRORS) ** power
    expected = (terms.mean() * np.exp(edgeworth_margins(terms) / terms.mean())) ** (1 / power)
    assert check.evaluate(PREDICTED, ACTUAL).interval == close(expected)


def test_a_ratio_of_errors_has_the_delta_methods_interval():
    wape = abs(ERRORS).sum() / ACTUAL.sum()
    margin = (
        stats.t.isf(0.025, len(ERRORS) - 1) * stats.sem(abs(ERRORS) - wape * ACTUAL) / ACTUAL.mean()
    )
    interval = checks.WAPE().evaluate(PREDICTED, ACTUAL).interval
    assert interval == close((wape - margin, wape + margin))


def test_r2_has_the_delta_methods_interval_on_the_log_scale():
    spread = (ACTUAL - ACTUAL.mean()) ** 2
    left = ERRORS @ ERRORS / spread.sum()
    error = stats.sem(ERRORS**2 - left * spread) / spread.mean()
    factor = np.exp(stats.t.isf(0.025, len(ERRORS) - 1) * error / left)
    interval = checks.R2().evaluate(PREDICTED, ACTUAL).interval
    assert interval == close((1 - left * factor, 1 - left / factor))


def test_sampling_weights_leave_a_mean_kishs_effective_rows():
    w = np.array([1.0, 1, 5, 2, 1, 8, 1, 3])
    size, mean = w.sum() ** 2 / (w @ w), np.average(ACTUAL, weights=w)
    variance = ((w * (ACTUAL - mean)) ** 2).sum() / w.sum() ** 2 * size / (size - 1)
    interval = checks.Mean().evaluate(ACTUAL, sample_weight=w).interval
    assert interval == close(student(mean, variance**0.5, size - 1))


def test_the_median_of_a_hundred_lies_between_the_40th_and_the_61st():
    ranks = stats.quantile_test(np.arange(1.0, 101)).confidence_interval()
    assert checks.Median().evaluate(np.arange(1.0, 101)).interval == tuple(ranks) == (40, 61)


def plain_p(errors):
    return stats.ttest_1samp(errors, 0, alternative="greater").pvalue


def halls_p(errors):
    """Hall (1992): g(t) = t + γt²/(3√n) + γ²t³/(27n) + γ/(6√n)."""
    n, t, skew = len(errors), stats.ttest_1samp(errors, 0).statistic, stats.skew(errors)
    g = t + skew * t**2 / (3 * n**0.5) + skew**2 * t**3 / (27 * n) + skew / (6 * n**0.5)
    return stats.t.sf(g, n - 1)


def shifted_to(p_value, test, errors):
    errors = errors - errors.mean()
    return errors + optimize.brentq(lambda shift: test(errors + shift) - p_value, 0, 3)


def mean_error_test(errors):
    return checks.MeanErrorTest().evaluate(np.zeros(len(errors)), errors)


@pytest.mark.parametrize(("p_value", "conclusive"), [(0.00499, True), (0.00501, False)])
def test_halls_transformation_decides_a_t_test_of_left_skewed_errors(p_value, conclusive):
    errors = shifted_to(p_value, halls_p, -stats.expon.ppf(midpoints(30)))
    result = mean_error_test(errors)
    assert result.value == close(plain_p(errors))
    assert result.value < CONCLUSIVE_P / 10
    assert verdict(result) == ("red", conclusive)


def test_halls_transformation_never_strengthens_a_t_test():
    errors = shifted_to(0.006, plain_p, stats.expon.ppf(midpoints(30)))
    assert halls_p(errors) < CONCLUSIVE_P
    assert verdict(mean_error_test(errors)) == ("red", False)


@pytest.mark.parametrize(("rows", "conclusive"), [(19, False), (20, True)])
def test_a_t_test_needs_twenty_rows(rows, conclusive):
    assert verdict(mean_error_test(5 + midpoints(rows))) == ("red", conclusive)


# Ranking.


def test_auc_has_the_normal_interval_from_fifty_defaults():
    sample = binormal(50, 120, 1)
    assert checks.RocAuc().evaluate(*sample).interval == close(auc_interval(*sample))


def logit_interval(scores, y):
    auc, variance = delong(wins(scores, y))
    error = (variance + auc * (1 - auc) / (3 * y.sum() ** 2)) ** 0.5 / (auc * (1 - auc))
    return special.expit(student(special.logit(auc), error, y.sum() - 1))


@pytest.mark.parametrize("bads", [6, 49])
def test_auc_on_fewer_has_students_interval_of_its_logit_with_one_row_imagined(bads):
    sample = binormal(bads, 120, 1)
    expected = logit_interval(*sample)
    assert checks.RocAuc().evaluate(*sample).interval == close(expected)
    assert checks.Gini().evaluate(*sample).interval == close(2 * expected - 1)


def test_a_perfect_auc_has_newcombes_score_interval():
    low, high = checks.RocAuc().evaluate(*binormal(5, 15, 20)).interval
    # Hanley and McNeil's variance at the limit, with both classes' sizes replaced by their mean.
    q1, q2 = low / (2 - low), 2 * low**2 / (1 + low)
    variance = (low * (1 - low) + 9 * (q1 - low**2) + 9 * (q2 - low**2)) / (5 * 15)
    assert low < high == 1
    assert 1 - low == close(Z * variance**0.5)


def test_the_interval_of_ks_reaches_down_by_the_bias_of_a_maximum():
    scores, y = binormal(20, 61, 1.5)
    passed, caught, _ = roc_curve(y, scores)
    cut = (caught - passed).argmax()
    low, high = newcombe(20 * caught[cut], 20, 61 * passed[cut], 61)
    bias = (1 / 20 + 1 / 61) ** (2 / 3) / 2
    result = checks.KS().evaluate(scores, y)
    assert result.interval == close((low - bias, high))
    assert result.p_value == close(stats.ks_2samp(scores[:20], scores[20:], method="exact").pvalue)


def test_the_p_value_of_a_weighted_ks_counts_effective_rows():
    scores, y = binormal(20, 60, 1)
    result = checks.KS().evaluate(scores, y, sample_weight=np.where(y, 1, 30))
    assert result.p_value == close(stats.ks_2samp(scores[:20], scores[20:], method="asymp").pvalue)


def test_average_precision_allows_for_few_positives_and_for_its_bias():
    scores, y = binormal(8, 30, 1.3)
    value = average_precision_score(y, scores)
    nudged = [average_precision_score(y, scores, sample_weight=1 + row) for row in np.eye(38) / 1e6]
    variance = (((np.array(nudged) - value) * 1e6) ** 2).sum()
    flagged = (scores >= scores[:8, None]).sum(axis=1)
    precision = (scores[:8] >= scores[:8, None]).sum(axis=1) / flagged
    # Half of what one more negative, at the very top, would take off.
    variance += (precision / (flagged + 1)).mean() ** 2 / 2
    low, high = wilson(value, 1 / (variance / (value * (1 - value)) + 3 / 8**2))
    bias = ((1 - precision) / flagged).mean()
    interval = checks.PrAuc().evaluate(scores, y).interval
    assert interval == pytest.approx((low - bias, high), rel=1e-4)


def test_the_interval_of_lift_allows_for_the_cut_being_estimated():
    # The riskiest 20 of 100 rows hold 10 of the 20 defaults, and rows 11 to 30 default at 25%.
    y = np.concatenate([np.arange(10) < defaults for defaults in (7, 3, 2, 2, 2, 1, 1, 1, 1, 0)])
    caught, passed, at_cut = 10 / 20, 10 / 80, 0.25
    variance = (1 - at_cut) ** 2 * caught * (1 - caught) / 20
    variance += (at_cut * 80 / 20) ** 2 * passed * (1 - passed) / 80
    variance += (at_cut * (caught - passed) / 0.2) ** 2 * 0.2 * 0.8 / 100
    interval = checks.Lift(top=0.2).evaluate(-np.arange(100.0), y).interval
    assert interval == close(wilson(caught, caught * (1 - caught) / variance) / 0.2)


def test_divergence_has_the_delta_methods_interval():
    scores, y = binormal(30, 50, 2)
    bads, goods = scores[:30], scores[30:]
    gap, spread = bads.mean() - goods.mean(), (bads.var() + goods.var()) / 2
    value, variance = gap**2 / spread, 0
    for offsets in (bads - bads.mean(), goods.mean() - goods):
        variance += stats.sem((2 * gap * offsets - value * offsets**2 / 2) / spread) ** 2
    interval = checks.Divergence().evaluate(scores, y).interval
    assert interval == close(stats.norm.interval(0.95, value, variance**0.5))


@pytest.mark.parametrize("check", [checks.BootstrapGini(), checks.FeatureBootstrapGini()])
def test_a_small_bootstrap_reaches_as_low_as_ginis_own_interval(check):
    scores, y = binormal(6, 60, 1.5)
    resampled = check.evaluate(scores[:, None], y)
    assert resampled.interval[0] == close(2 * logit_interval(scores, y)[0] - 1)
    assert resampled.interval[0] < resampled.value


@pytest.mark.parametrize("check", [checks.BootstrapGini(), checks.FeatureBootstrapGini()])
@pytest.mark.parametrize(("bads", "conclusive"), [(19, False), (20, True)])
def test_a_bootstrap_needs_twenty_defaults(check, bads, conclusive):
    scores, y = binormal(bads, 60, 3)
    assert verdict(check.evaluate(scores[:, None], y)) == ("green", conclusive)


def test_fifty_levels_of_noise_earn_no_gini():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": [f"s{i % 50}" for i in range(2_000)]})
    y = rng.random(2_000) < 0.05
    flattered = 2 * wins(pd.Series(y).groupby(frame["shop"]).transform("mean").to_numpy(), y) - 1
    result = checks.FeatureGini().evaluate(frame, y)
    assert flattered.mean() > 0.35
    assert result.value < 0.15
    assert result.interval[0] == 0


def test_a_cross_fitted_gini_allows_for_the_noise_in_its_order_and_for_its_shortfall():
    defaults = np.array([14, 18, 21, 25, 28, 32, 50, 70])
    frame = graded(*((200, count, count / 200) for count in defaults))
    own, variance = delong(wins(frame["p"].to_numpy(), frame["y"].to_numpy()))
    table = stats.chi2_contingency([defaults, 200 - defaults])
    variance += 2 * table.dof / table.statistic * (1 / 258 + 1 / 1_342) / 12
    result = checks.FeatureGini().evaluate("shop " + frame[["grade"]].astype(str), frame["y"])
    margin, shortfall = 2 * Z * variance**0.5, (2 * own - 1 - result.value) / 2
    assert shortfall > 0
    assert result.interval == close((result.value - margin, result.value + margin + shortfall))


# Comparisons of two rankings.


@pytest.mark.parametrize(("bads", "degrees"), [(12, 11), (49, 48), (50, np.inf)])
def test_a_challengers_gain_has_students_interval_under_fifty_defaults(bads, degrees):
    scores, y = binormal(bads, 80, 1.2)
    frame = pd.DataFrame({"y": y, "p": scores + np.sin(np.arange(len(y))), "new": scores})
    gain, variance = delong(wins(scores, y) - wins(frame["p"].to_numpy(), y))
    result = checks.ModelComparison(challenger="new", **ROLES).evaluate(frame)
    assert result.interval == close(student(gain, variance**0.5, degrees))
    assert result.p_value == close(2 * stats.norm.sf(abs(gain) / variance**0.5))


def scored(scores, y):
    return pd.DataFrame({"p": scores, "y": y})


def fall_in_auc(before, now):
    return checks.AucVsInitial(**ROLES).fit(scored(*before)).evaluate(scored(*now))


def p_values_of_a_fall(*samples):
    """With each sample's own variance, and with one variance per row that both share."""
    aucs, variances = np.transpose([delong(wins(*sample)) for sample in samples])
    sizes = np.array([y.sum() * (1 - y.mean()) for _, y in samples])
    pooled = np.average(variances * sizes, weights=sizes) * (1 / sizes).sum()
    return stats.norm.sf((aucs[0] - aucs[1]) / np.sqrt([variances.sum(), pooled]))


@pytest.mark.parametrize(("side", "conclusive"), [(-0.01, True), (0.01, False)])
def test_the_pooled_variance_decides_a_fall_from_a_small_reference(side, conclusive):
    before = binormal(20, 60, 2.2)
    edge = optimize.brentq(
        lambda gap: p_values_of_a_fall(before, binormal(100, 300, gap))[1] - CONCLUSIVE_P,
        0,
        2,
        xtol=1e-3,
    )
    now = binormal(100, 300, edge + side)
    result = fall_in_auc(before, now)
    assert result.value == close(p_values_of_a_fall(before, now)[0])
    assert result.value < CONCLUSIVE_P / 10
    assert verdict(result) == ("red", conclusive)


def test_the_pooled_variance_never_strengthens_a_fall():
    before, now = binormal(200, 300, 2.2), binormal(20, 60, 1.25)
    own, pooled = p_values_of_a_fall(before, now)
    assert pooled < CONCLUSIVE_P < own < 0.05
    assert not fall_in_auc(before, now).conclusive


@pytest.mark.parametrize(("bads", "conclusive"), [(19, False), (20, True)])
def test_a_fall_in_auc_needs_twenty_defaults(bads, conclusive):
    result = checks.AucVsInitial(initial=0.9, **ROLES).evaluate(scored(*binormal(bads, 60, 0)))
    assert verdict(result) == ("red", conclusive)


def test_a_change_in_gini_adds_the_variances_and_a_relative_one_is_fiellers():
    before, now = binormal(60, 100, 1.8), binormal(50, 100, 0.6)
    (was, of_was), (has, of_has) = (
        (2 * auc - 1, 4 * variance) for auc, variance in (delong(wins(*s)) for s in (before, now))
    )
    gap = checks.GiniDifference().fit(*before).evaluate(*now)
    assert gap.interval == close(stats.norm.interval(0.95, was - has, (of_was + of_has) ** 0.5))
    # The ratios R at which (has − R·was)² = z²·(of_has + R²·of_was).
    ratios = np.roots([was**2 - Z**2 * of_was, -2 * was * has, has**2 - Z**2 * of_has])
    relative = checks.RelativeGiniChange().fit(*before).evaluate(*now)
    assert relative.interval == close(np.sort(ratios) - 1)


# Many rows in one table.


def fill_rate_change(*missing):
    """Features that were each missing in 20 of 400 rows, and now are in so many."""

    def frame(counts):
        return pd.DataFrame(np.where(np.arange(400)[:, None] < counts, np.nan, 1.0))

    return checks.FillRateChange().fit(frame([20] * len(missing))).evaluate(frame(missing))


def test_the_largest_change_has_bonferronis_interval_and_the_other_rows_their_own():
    result = fill_rate_change(20, 90, 30)
    assert result.interval == close(newcombe(310, 400, 380, 400, 0.05 / 3))
    assert result.table.loc[1, ["low", "high"]].tolist() == list(result.interval)
    assert result.table.loc[2, ["low", "high"]].tolist() == close(newcombe(370, 400, 380, 400))


def test_the_weakest_feature_has_the_lowest_ends_of_bonferronis_intervals():
    samples = [binormal(60, 90, gap) for gap in (1.5, 0.8, 1.2)]
    ends = [2 * auc_interval(*sample, 0.05 / 3) - 1 for sample in samples]
    result = checks.FeatureGini().evaluate(np.transpose([x for x, _ in samples]), samples[0][1])
    assert result.interval == close(np.min(ends, axis=0))


def test_an_interval_must_clear_the_limit_at_holms_level():
    assert newcombe(343, 400, 380, 400)[1] < -0.05 < newcombe(343, 400, 380, 400, 0.05 / 2)[1]
    assert verdict(fill_rate_change(57)) == ("yellow", True)
    # A clearly green neighbour takes a share of the level, and a clearly red one hands it back.
    assert fill_rate_change(57, 20).table["conclusive"].tolist() == [False, True]
    assert fill_rate_change(57, 200).table["conclusive"].tolist() == [True, True]


def test_the_largest_change_between_periods_has_bonferronis_interval():
    samples = [binormal(60, 90, gap) for gap in (1.7, 1.6, 0.3)]
    frame = pd.concat(scored(*s).assign(date=f"202{i}-06-30") for i, s in enumerate(samples))
    (was, of_was), (has, of_has) = (delong(wins(*sample)) for sample in samples[1:])
    expected = stats.norm.interval(1 - 0.05 / 2, 2 * (was - has), 2 * (of_was + of_has) ** 0.5)
    assert checks.GiniByPeriod(date="date", **ROLES).evaluate(frame).interval == close(expected)


def test_grades_and_their_portfolio_are_one_family_for_holm():
    defaults = np.array([30, 22, 20, 10])
    tails = stats.binom.sf(np.append(defaults, 82) - 1, [200] * 4 + [800], 0.05)
    expected = multipletests(tails, CONCLUSIVE_P, "holm")[0][:4].tolist()
    assert expected == [True, True, False, False]
    assert tails[2] < CONCLUSIVE_P
    result = checks.Jeffreys(**BY_GRADE).evaluate(graded(*((200, k, 0.05) for k in defaults)))
    assert result.table["conclusive"].tolist() == expected


@pytest.mark.parametrize(
    ("defaults", "conclusive"), [((21,), True), ((21, 10, 10), False), ((21, 40, 40), True)]
)
def test_a_binomial_test_is_decided_by_both_tails_and_holm(defaults, conclusive):
    assert CONCLUSIVE_P / 3 < 2 * stats.binom.sf(20, 200, 0.05) < CONCLUSIVE_P
    result = checks.BinomialTest(**BY_GRADE).evaluate(graded(*((200, k, 0.05) for k in defaults)))
    assert result.table.loc[0, ["light", "conclusive"]].tolist() == ["red", conclusive]


def test_reversals_of_grades_are_fishers_tests_adjusted_by_holm():
    defaults = [12, 3, 15, 5, 20]
    plain = [
        stats.fisher_exact([[one, 60 - one], [two, 60 - two]], "greater").pvalue
        for one, two in pairwise(defaults)
    ]
    result = checks.GradeOrdering(**BY_GRADE).evaluate(graded(*((60, k, 0.1) for k in defaults)))
    assert result.table["p_value"][:4].tolist() == close(plain)
    assert result.table["value"][:4].tolist() == close(multipletests(plain, method="holm")[1])


def test_a_broken_step_is_counted_by_bonferronis_intervals():
    assert newcombe(9, 100, 20, 100)[1] < 0 < newcombe(9, 100, 20, 100, 0.05 / 3)[1]
    before, now = (graded(*((100, k, 0) for k in ks)) for ks in ([5, 10, 20, 40], [2, 20, 9, 60]))
    result = checks.Monotonicity(target="y", column="grade").fit(before).evaluate(now)
    assert (result.value, result.interval) == (1, (0, 1))


def test_a_rank_correlation_has_bonett_and_wrights_variance():
    frame = pd.DataFrame({"a": np.arange(25.0), "b": np.arange(25) + 9 * np.sin(np.arange(25))})
    r = stats.spearmanr(frame).statistic
    ends = stats.norm.interval(0.95, np.arctanh(r), ((1 + r**2 / 2) / 22) ** 0.5)
    assert checks.SpearmanCorrelation().evaluate(frame).interval == close(np.tanh(ends))


def test_the_strongest_pair_is_corrected_for_all_pairs_and_not_only_those_listed():
    values = np.random.default_rng(0).normal(size=(100, 16))
    values[:, 1] += 3 * values[:, 0]
    r = stats.spearmanr(values[:, :2]).statistic
    ends = stats.norm.interval(1 - 0.05 / 120, np.arctanh(r), ((1 + r**2 / 2) / 97) ** 0.5)
    assert checks.SpearmanCorrelation().evaluate(values).interval == close(np.tanh(ends))


def test_a_bootstrap_interval_is_stretched_to_bonferronis_level():
    scores, y = binormal(50, 60, 1)
    check = checks.FeatureBootstrapGini(percentile=50)
    result = check.evaluate(np.transpose([scores, 3 * y + scores]), y)
    distances = np.subtract(check.evaluate(scores[:, None], y).interval, result.value)
    assert result.interval == close(result.value + distances * stats.norm.isf(0.05 / 4) / Z)


# Calibration and counts.


def test_the_calibration_slope_has_a_sandwich_error_and_the_rarer_classes_degrees():
    scores, y = binormal(12, 90, 1)
    fit = sm.Logit(y, sm.add_constant(scores - 2)).fit(disp=False, cov_type="HC0")
    interval = checks.CalibrationLine().evaluate(special.expit(scores - 2), y).interval
    assert interval == pytest.approx(student(fit.params[1] - 1, fit.bse[1], 11), rel=1e-5)


def test_undersampled_goods_count_as_the_rows_that_were_drawn():
    frame = graded((60, 10, 0.02))
    w = np.where(frame["y"], 1, 10)
    rate = 10 / 510
    size = rate * (1 - rate) * 510**2 / ((w * (frame["y"] - rate)) ** 2).sum()
    table = checks.CalibrationByGrade(**BY_GRADE).evaluate(frame, sample_weight=w).table
    assert table.loc[0, ["low", "high"]].tolist() == close(wilson(rate, size))
    precision = checks.Precision(cutoff=0, **ROLES).evaluate(frame, sample_weight=w)
    assert precision.interval == close(wilson(rate, size))


def test_the_noise_of_a_weighted_grade_comes_from_its_riskier_rows():
    frame = graded((100, 10, 0.01), (100, 60, 0.2)).assign(grade=1)
    p, w = frame["p"].to_numpy(), np.where(frame["y"], 1, 10)
    mean, noisy = np.average(p, weights=w), np.average(p, weights=w**2 * p)
    size = w.sum() / ((1 - noisy) * 1 + noisy * 10)
    check = checks.BinomialTest(method="normal", confidence=0.95, **BY_GRADE)
    ends = check.evaluate(frame, sample_weight=w).table.loc[0, ["low", "high"]].tolist()
    assert ends == close(stats.norm.interval(0.95, mean, (mean * (1 - mean) / size) ** 0.5))


def test_weights_that_correct_for_sampling_add_no_certainty():
    frame = graded((100, 9, 0.03), (100, 4, 0.05)).assign(x=np.arange(200) % 7)
    for check in (
        checks.Jeffreys(**BY_GRADE),
        checks.Spiegelhalter(**ROLES),
        checks.GradeOrdering(**BY_GRADE),
        checks.ChiSquareClasses(cutoff=0.04, **ROLES),
        checks.ChiSquareColumns(column="y", other="grade"),
        checks.InformationValue(edges=[0.04], **ROLES),
        checks.ModelComparison(challenger="x", **ROLES),
        checks.Median(column="x"),
    ):
        plain, weighted = (check.evaluate(frame, sample_weight=w) for w in (None, [50] * 200))
        assert weighted.message == plain.message
        assert np.log(weighted.p_value or 1) == close(np.log(plain.p_value or 1))


def test_f1_has_wilsons_interval_of_the_jaccard_index():
    y, flagged = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [6, 3, 4, 20], axis=1)
    jaccard = wilson(6 / 13, 13)
    assert checks.F1().evaluate(flagged, y).interval == close(2 * jaccard / (1 + jaccard))


@pytest.mark.parametrize(("defaults", "conclusive"), [(4, False), (5, True)])
def test_the_exact_tail_decides_jeffreys_test(defaults, conclusive):
    result = checks.Jeffreys(**ROLES).evaluate(graded((100, defaults, 0.008)))
    assert result.value == close(stats.beta.cdf(0.008, defaults + 0.5, 100.5 - defaults))
    assert result.value < CONCLUSIVE_P
    assert (stats.binom.sf(defaults - 1, 100, 0.008) < CONCLUSIVE_P) == conclusive
    assert verdict(result) == ("red", conclusive)


@pytest.mark.parametrize("check", [checks.HosmerLemeshow, checks.Spiegelhalter])
@pytest.mark.parametrize(("defaults", "conclusive"), [(2, False), (4, True)])
def test_a_simulation_decides_a_test_on_few_defaults(check, defaults, conclusive):
    result = check(**ROLES).evaluate(graded((100, defaults, 0.002)))
    assert result.value == close(2 * stats.norm.sf((defaults - 0.2) / (0.2 * 0.998) ** 0.5))
    assert result.value < CONCLUSIVE_P / 10
    exact = stats.binom.sf(defaults - 1, 100, 0.002)
    assert result.details["monte_carlo_p"] == pytest.approx(exact, abs=0.003)
    assert verdict(result) == ("red", conclusive)


def test_a_simulated_p_value_counts_the_observed_sample():
    result = checks.HosmerLemeshow(**ROLES).evaluate(graded((100, 30, 0.002)))
    assert result.details["monte_carlo_p"] == close(1 / 20_001)


@pytest.mark.parametrize(("in_sample", "degrees"), [(False, 4), (True, 2)])
def test_hosmer_lemeshow_loses_two_degrees_only_in_sample(in_sample, degrees):
    defaults, p = np.array([7, 8, 23, 28]), np.array([0.05, 0.1, 0.2, 0.3])
    frame = graded(*zip([100] * 4, defaults, p, strict=True))
    statistic = ((defaults - 100 * p) ** 2 / (100 * p * (1 - p))).sum()
    result = checks.HosmerLemeshow(in_sample=in_sample, **BY_GRADE).evaluate(frame)
    assert result.value == close(stats.chi2.sf(statistic, degrees))


def test_students_t_decides_the_normal_test_in_either_form():
    frame = graded(*((2_000, defaults, 0.1) for defaults in (220, 260, 290, 240)))
    frame["date"] = pd.to_datetime((2020 + frame["grade"]).astype(str))
    test = stats.ttest_1samp([0.11, 0.13, 0.145, 0.12], 0.1, alternative="greater")
    assert checks.NormalTest(date="date", **ROLES).evaluate(frame).value == close(test.pvalue)
    published = checks.NormalTest(date="date", student=False, **ROLES).evaluate(frame)
    assert published.value == close(stats.norm.sf(test.statistic))
    assert published.value < CONCLUSIVE_P < test.pvalue
    assert verdict(published) == ("red", False)


@pytest.mark.parametrize(("rare", "conclusive"), [(2, False), (4, True)])
def test_a_sparse_chi_square_is_shown_uncorrected_and_decided_exactly(rare, conclusive):
    counts = [[rare, 20 - rare], [0, 100]]
    frame = pd.DataFrame(
        {"a": pd.Series(np.repeat([1.0, 0.0], counts[0])), "b": pd.Series([0] * 100)}
    )
    result = checks.ChiSquareColumns(column="a", other="b").evaluate(frame)
    assert result.value == close(stats.chi2_contingency(counts, correction=False).pvalue)
    assert result.value < CONCLUSIVE_P
    assert (stats.fisher_exact(counts).pvalue < CONCLUSIVE_P) == conclusive
    assert verdict(result) == ("red", conclusive)


def test_the_interval_of_hhi_is_centred_on_simpsons_unbiased_index():
    n = np.array([30, 15, 10, 5])
    second, third = ((n / 60) ** 2).sum(), ((n / 60) ** 3).sum()
    error = (4 * (third - second**2) / 60 + 2 * second * (1 - second) / 60**2) ** 0.5
    result = checks.HHI(grade="grade").evaluate(graded(*((rows, 0, 0.1) for rows in n)))
    assert result.interval == close(stats.norm.interval(0.95, n @ (n - 1) / (60 * 59), error))


# PSI, and with it the information value.


def psi(before, now):
    """Of the grades, whose bins are given."""
    first, second = (pd.DataFrame({"g": np.repeat([1, 2, 3], rows)}) for rows in (before, now))
    return checks.PSI(on="grade", grade="g").fit(first).evaluate(second)


def psi_limits(a, n, b, m):
    """Invert the non-central χ², in a unit widened to the delta method's variance."""
    value, unit = (b - a) @ np.log(b / a), 1 / n + 1 / m
    variance = sum(
        np.cov(np.log(own / other) - other / own, aweights=own, ddof=0) / rows
        for own, other, rows in ((a, b, n), (b, a, m))
    )
    unit = max(unit, variance / (4 * value))

    def limit(level):
        return optimize.brentq(lambda nc: stats.ncx2.cdf(value / unit, 2, nc) - level, 1e-9, 1e3)

    return unit * limit(0.975), unit * limit(0.025)


def test_psi_is_corrected_for_noise_and_has_the_non_central_interval():
    a, b, unit = np.array([0.6, 0.3, 0.1]), np.array([0.1, 0.3, 0.6]), 1 / 200 + 1 / 50
    result = psi([120, 60, 20], [5, 15, 30])
    assert result.details["corrected"] == close(np.log(6) - 2 * unit)
    assert result.p_value == pytest.approx(stats.chi2.sf(np.log(6) / unit, 2), rel=1e-6, abs=0)
    assert result.interval == close(psi_limits(a, 200, b, 50))


def test_an_empty_bin_holds_half_a_row_and_stretches_the_interval_upward():
    a, b = np.array([0.3, 0.3, 0.4]), np.array([0.5, 0.5, 0.5 / 50])
    result = psi([60, 60, 80], [25, 25, 0])
    assert result.value == close((b - a) @ np.log(b / a))
    low, high = psi_limits(a, 200, b, 50)
    # The stand-in makes the shares sum to 1.01, which leaves the variance open by about as much.
    assert result.interval == pytest.approx((low, high + Z * 0.39), rel=0.03)


def test_psi_has_an_interval_from_five_rows_a_bin():
    assert psi([60, 60, 80], [9, 3, 2]).interval is None
    assert psi([60, 60, 80], [10, 3, 2]).interval is not None
