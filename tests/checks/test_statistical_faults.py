"""Inputs on which a textbook formula, applied as it stands, gives a wrong answer."""

import dataclasses
import json
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from skvalid import Suite, checks, metrics
from skvalid.exceptions import InputError, NotApplicable

MODEL = {"target": "y", "prediction": "p"}
DETECTORS = [checks.ADWIN, checks.PageHinkley]


def lognormal(generator, rows, count):
    """Draw features whose logarithms are standard normal, with a correlation of 0.6."""
    common, *own = generator.standard_normal((count + 1, rows))
    return pd.DataFrame(np.exp(0.6**0.5 * common + 0.4**0.5 * np.array(own)).T).add_prefix("x")


def book(counts, label="grade"):
    """Spell out rows from tuples of a label, the rows, the defaults and the PD."""
    return pd.concat(
        pd.DataFrame({label: name, "y": (np.arange(n) < bad).astype(int), "p": pd_})
        for name, n, bad, pd_ in counts
    )


@pytest.mark.slow
def test_intervals_cover_on_lognormal_features():
    generator, r = np.random.default_rng(0), np.expm1(0.6) / np.expm1(1)
    factor = np.linalg.inv(r + (1 - r) * np.eye(3))[0, 0]
    covered = []
    for _ in range(400):
        frame = lognormal(generator, 2_000, 3)
        low, high = checks.PearsonCorrelation(features=["x0", "x1"]).evaluate(frame).interval
        row = checks.VIF().evaluate(frame).table.set_index("feature").loc["x0"]
        covered.append([low <= r <= high, row["low"] <= factor <= row["high"]])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.02)


def test_intervals_match_the_jackknife_on_each_checks_own_rows():
    generator = np.random.default_rng(1)
    frame = lognormal(generator, 3_000, 3).clip(upper=8) + 1e6
    # Gaps that depend on another column give the complete rows another mean and spread.
    frame.loc[frame["x0"] < 1e6 + 0.6, "x1"] = np.nan
    rows = frame.dropna().to_numpy()
    matrices = [np.corrcoef(np.delete(rows, row, axis=0).T) for row in range(len(rows))]
    pair = np.arctanh([matrix[0, 1] for matrix in matrices])
    multiple = np.arccosh(np.sqrt([np.linalg.inv(matrix)[0, 0] for matrix in matrices]))
    widths = [2 * 1.96 * np.sqrt((len(rows) - 1) * z.var()) for z in (pair, multiple)]

    ends = np.arctanh(checks.PearsonCorrelation(features=["x0", "x1"]).evaluate(frame).interval)
    assert np.ptp(ends) == pytest.approx(widths[0], rel=0.02)
    row = checks.VIF().evaluate(frame).table.set_index("feature").loc["x0"]
    assert np.ptp(np.arccosh(np.sqrt([row["low"], row["high"]]))) == pytest.approx(
        widths[1], rel=0.02
    )


@pytest.mark.parametrize("check", [checks.PearsonCorrelation, checks.VIF])
def test_skewed_intervals_take_frequency_weights_as_repeated_rows(check):
    frame = lognormal(np.random.default_rng(2), 300, 3)
    counts = np.arange(300) % 4
    weighted = check(weight="w", weight_kind="frequency").evaluate(frame.assign(w=counts))
    repeated = check().evaluate(frame.loc[frame.index.repeat(counts)])
    assert weighted.interval == pytest.approx(repeated.interval)


def test_skewed_intervals_are_the_same_on_a_lazy_engine():
    duckdb = pytest.importorskip("duckdb")
    frame = lognormal(np.random.default_rng(4), 1_000, 4).assign(w=np.arange(1_000) % 3, flat=1.0)
    frame.loc[::7, "x1"] = frame.loc[::11, "flat"] = np.nan
    suite = Suite([checks.VIF(), checks.PearsonCorrelation()], weight="w")
    expected, found = suite.evaluate(frame), suite.evaluate(duckdb.from_df(frame))
    for name in ("vif", "pearson_correlation"):
        ends = [report[name].table[["low", "high"]].dropna() for report in (expected, found)]
        assert len(ends[0]) >= 4
        pd.testing.assert_frame_equal(*ends)


def test_a_wide_table_gives_intervals_to_its_highest_factors_and_still_settles_the_rest():
    frame = pd.DataFrame(np.random.default_rng(3).normal(size=(5_000, 60))).add_prefix("x")
    result = checks.VIF().evaluate(frame)
    table = result.table.sort_values("value", ascending=False)
    assert table["low"].notna().tolist() == [True] * 41 + [False] * 19
    assert (result.light, result.conclusive) == ("green", True)
    assert result.message.endswith(
        "; to save time, the table gives no interval for the 19 lowest factors."
    )


def pooled_losses(estimates):
    generator = np.random.default_rng(0)
    pool = generator.integers(len(estimates), size=900)
    estimate = np.asarray(estimates)[pool]
    # Rounded, so that many losses lie exactly on an estimate.
    loss = (estimate * generator.exponential(size=900)).round(2)
    return pd.DataFrame({"pool": pool, "p": estimate, "y": loss})


def test_generalized_auc_cuts_at_the_pools_estimates_and_tests_against_initial():
    estimates = [0.02, 0.04, 0.06, 0.08]
    frame = pooled_losses(estimates)
    somers = stats.somersd(frame["pool"], np.searchsorted(estimates, frame["y"])).statistic
    result = checks.GeneralizedAuc(**MODEL, grade="pool", on="grade").evaluate(frame)
    assert result.value == pytest.approx((somers + 1) / 2)
    classes = {"≤ 0.02", "(0.02, 0.04]", "(0.04, 0.06]", "(0.06, 0.08]", "> 0.08"}
    assert set(result.table["realised"]) == classes
    assert "segments" not in result.message


def test_generalized_auc_takes_initial_as_a_constant():
    cells = np.array([[20, 8, 2], [10, 15, 5], [3, 9, 28]])
    pool, realised = (np.repeat(axis.ravel(), cells.ravel()) for axis in np.indices(cells.shape))
    estimates = np.array([0.02, 0.04, 0.06])
    frame = pd.DataFrame({"pool": pool, "p": estimates[pool], "y": estimates[realised]})
    check = checks.GeneralizedAuc(**MODEL, grade="pool", on="grade", initial=0.85)
    for result in (check.evaluate(frame), check.fit(frame).evaluate(frame)):
        assert result.p_value == pytest.approx(
            stats.norm.sf((0.85 - 0.789545) / 0.033505), rel=1e-3
        )
        assert result.message.endswith(
            "; it was 0.85 initially, and the one-sided p-value of a fall is 0.0356."
        )
    with pytest.raises(InputError, match="initial"):
        checks.GeneralizedAuc(**MODEL, initial=85).evaluate(frame)


@pytest.mark.parametrize(
    ("count", "roles", "reason"),
    [
        (20, MODEL, None),
        (21, MODEL, "there are more than 20 pools"),
        (4, {"target": "y"}, "the pools' estimates are unknown without prediction="),
    ],
)
def test_generalized_auc_says_when_it_falls_back_on_the_segments(count, roles, reason):
    frame = pooled_losses(np.linspace(0.1, 0.5, count))
    result = checks.GeneralizedAuc(**roles, grade="pool", on="grade").evaluate(frame)
    assert result.table["realised"].nunique() == (12 if reason else 21)
    remark = f"; realised values are cut at the 12 segments, because {reason}."
    assert result.message.endswith(remark) == bool(reason)


def series(*stretches, seed=0):
    generator = np.random.default_rng(seed)
    return pd.DataFrame({"x": np.concatenate([generator.normal(m, 1, n) for m, n in stretches])})


@pytest.mark.parametrize("detector", DETECTORS)
@pytest.mark.parametrize("tail", [0, 40, 100, 300])
def test_a_reference_that_ends_in_an_alarm_still_shows_a_shift_at_the_first_row(detector, tail):
    check = detector(column="x").fit(series((0, 10_000), (1, tail)))
    result = check.evaluate(series((1, 2_000), seed=1))
    assert (result.light, result.conclusive) == ("red", True)
    assert result.value == pytest.approx(1, abs=0.15)
    assert result.table["position"].iloc[0] < 100
    steady = check.evaluate(series((0, 2_000), seed=2))
    assert steady.message.endswith("found no change of level in x.")


@pytest.mark.parametrize("detector", DETECTORS)
def test_a_detector_learns_only_a_few_numbers(detector):
    learned = detector(column="x").fit(series((0, 5_000))).learned["x"]
    assert len(json.dumps(dataclasses.asdict(learned))) < 400


@pytest.mark.parametrize(("mode", "sign", "word"), [("up", 1, "rise"), ("down", -1, "fall")])
@pytest.mark.parametrize("fitted", [False, True])
def test_a_one_sided_detector_passes_a_shift_the_other_way(mode, sign, word, fitted):
    check = checks.PageHinkley(column="x", mode=mode)
    if fitted:
        check.fit(series((0, 2_000), seed=1))
    result = check.evaluate(series((0, 2_000), (-sign, 2_000)))
    assert (result.light, result.message) == ("green", f"Page-Hinkley test found no {word} in x.")
    assert check.evaluate(series((0, 2_000), (sign, 2_000))).light == "red"


def test_a_partial_recovery_from_a_fall_is_no_rise():
    check = checks.PageHinkley(column="x", mode="up").fit(series((0, 2_000), seed=1))
    result = check.evaluate(series((-3, 20_000), (-1, 500)))
    assert result.details["n_alarms"] == 1
    assert (result.light, result.message) == ("green", "Page-Hinkley test found no rise in x.")


def test_adwin_needs_two_buckets():
    with pytest.raises(InputError, match="max_buckets"):
        checks.ADWIN(column="x", max_buckets=1).evaluate(series((0, 500)))
    assert checks.ADWIN(column="x", max_buckets=2).evaluate(series((0, 500), (2, 500))).value > 1


def moves(code):
    cells = np.array([[80, 15, 5, 4], [10, 70, 20, 6], [2, 18, 80, 9]])
    before, now = (np.repeat(axis.ravel(), cells.ravel()) + 1 for axis in np.indices(cells.shape))
    return pd.DataFrame({"before": before, "now": np.where(now == 4, code, now)})


@pytest.mark.parametrize("code", [99, 4, 0, -1])
def test_migration_asks_about_a_code_that_no_client_started_with(code):
    roles = {"grade": "now", "previous_grade": "before"}
    with pytest.raises(NotApplicable) as refusal:
        checks.Migration(**roles).evaluate(moves(code))
    assert str(refusal.value) == (
        f"It is unclear whether {code} is a grade or a code for default or exit. Pass "
        "grade_order= with the grades alone, from safest to riskiest."
    )
    details = checks.Migration(**roles, grade_order=[1, 2, 3]).evaluate(moves(code)).details
    assert (details["upper_bandwidth"], details["lower_bandwidth"]) == pytest.approx((0.75, 0.64))


def test_migration_asks_about_a_far_code_that_clients_also_started_with():
    check = checks.Migration(grade="now", previous_grade="before")
    near, far = (
        pd.concat([moves(code), pd.DataFrame({"before": [code], "now": [code]})])
        for code in (5, 99)
    )
    with pytest.raises(NotApplicable, match=r"99 is a grade .* who started with such a code"):
        check.evaluate(far)
    assert set(check.evaluate(near).table["from"]) == {1, 2, 3, 5}


def scores(shift):
    """Give two classes the same even scores, and move the defaults' by ``shift``."""
    even = np.linspace(0.2, 0.8, 200)
    return pd.DataFrame({"y": [0] * 200 + [1] * 200, "p": np.append(even, even + shift)})


@pytest.mark.parametrize(
    "check",
    [checks.Gini, checks.RocAuc, checks.KS, checks.Lift, checks.PrAuc, checks.BootstrapGini],
)
def test_a_score_ranks_backwards_only_if_it_conclusively_does(check):
    assert "higher_is_safer" not in check(**MODEL).evaluate(scores(-0.004)).message
    assert (
        "; the score ranks backwards: check pos_label, or pass higher_is_safer=True if higher "
        "means safer"
    ) in check(**MODEL).evaluate(scores(-0.1)).message


def test_a_tiny_sample_that_looks_reversed_gets_a_hint_and_no_claim():
    assert (
        checks.Gini()
        .evaluate([700, 650, 600, 550, 400], [0, 0, 1, 0, 1])
        .message.endswith(
            "; the score may be reversed, though the sample is too small to tell: check "
            "pos_label, or pass higher_is_safer=True if higher means safer."
        )
    )


def test_comparisons_call_a_ranking_backwards_only_if_it_conclusively_is():
    frame = scores(-0.004).assign(other=scores(-0.1)["p"])
    message = checks.ModelComparison(**MODEL, challenger="other").evaluate(frame).message
    assert message.endswith("1; the challenger ranks backwards: check challenger_higher_is_safer.")
    for shift, flaw in ((-0.004, "no better than chance"), (-0.1, "backwards")):
        report = Suite([checks.AucVsInitial()], **MODEL).fit(scores(shift)).evaluate(scores(0.1))
        assert f"the ranking is {flaw} (AUC" in report["auc_vs_initial"].message


@pytest.mark.parametrize(("shift", "backwards"), [(-0.004, False), (-0.1, True)])
def test_grades_and_cap_tables_rank_backwards_only_if_they_conclusively_do(shift, backwards):
    frame = scores(shift).assign(grade=lambda rows: (rows["p"] * 20).astype(int))
    for check in (checks.GradeKS(target="y", grade="grade"), checks.CapTable(**MODEL)):
        assert ("ranks backwards: check" in check.evaluate(frame).message) == backwards


def test_ks_in_threads_leaves_the_warning_filters_alone():
    frame = scores(0.05).iloc[1:]
    checks.KS(**MODEL).evaluate(frame)
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: checks.KS(**MODEL).evaluate(frame), range(200)))
    assert warnings.filters == before


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [5, 7, 60, 1_000])
def test_ks_on_classes_of_one_size_is_exact_and_silent(size):
    def p_value(shift):
        score = np.append(np.arange(size), np.arange(size) + shift)
        return checks.KS().evaluate(score, [0] * size + [1] * size).p_value

    assert p_value(0.5) == pytest.approx(1)
    shift = size**0.5 * 1.5
    expected = stats.ks_2samp(np.arange(size), np.arange(size) + shift).pvalue
    assert p_value(shift) == pytest.approx(expected)


def test_a_large_ks_without_a_direction_is_not_called_the_wrong_way():
    frame = pd.DataFrame({"y": [0] * 100 + [1] * 100, "p": [0.5] * 100 + [0.1] * 51 + [0.9] * 49})
    result = checks.KS(**MODEL).evaluate(frame)
    assert (result.light, result.conclusive) == ("red", False)
    assert result.message == "KS is 51%, but the ranking is no better than chance (Gini -2%)."


@pytest.mark.parametrize("stray_defaults", [0, 1])
def test_a_period_of_a_few_rows_does_not_count_in_the_normal_test(stray_defaults):
    bads = [12, 15, 9, 18, 16]
    years = [(f"{2015 + year}-06-30", 1_000, bad, 0.01) for year, bad in enumerate(bads)]
    frame = book([*years, ("2020-01-01", 3, stray_defaults, 0.01)], "date")
    frame["date"] = pd.to_datetime(frame["date"])
    result = checks.NormalTest(**MODEL, date="date", student=False).evaluate(frame)
    assert result.value == pytest.approx(0.005706, abs=1e-6)
    assert result.message.endswith(
        "; over 5 periods, rate of positives less prediction averages 0.4%; there are too few "
        "rows to count "
        "2020; 3 rows were left out for lack of a value or in a period of too few rows."
    )
    counts = [1_000] * 5 + [3], [*bads, stray_defaults], 0.01
    assert metrics.normal_test(*counts, student=False) == pytest.approx(result.value)


@pytest.mark.parametrize("n", [[200, 1_000, 1_500], [1_000, 20_000, 50_000]])
def test_unequal_periods_that_are_not_thin_keep_the_published_normal_test(n):
    rates = np.array([0.02, 0.012, 0.016])
    expected = stats.ttest_1samp(rates, 0.01, alternative="greater").pvalue
    assert metrics.normal_test(n, (rates * n).round(), 0.01) == pytest.approx(expected)


@pytest.mark.parametrize(("n", "pd_"), [(200, 0.0), (5, 0.0003)])
def test_no_defaults_are_no_evidence_that_a_pd_is_too_low(n, pd_):
    frame = book([("A", n, 0, pd_), ("B", 1_000, 10, 0.01)])
    result = checks.Jeffreys(**MODEL, grade="grade").evaluate(frame)
    assert result.light == "green"
    assert result.table["value"].tolist() == pytest.approx([1, stats.beta.cdf(0.01, 10.5, 990.5)])
    assert result.table["ecb_p_value"][0] == pytest.approx(stats.beta.cdf(pd_, 0.5, n + 0.5))
    assert result.message.endswith("; with no defaults, the p-value of grade A is taken as 1.")
    alone = checks.Jeffreys(**MODEL, pos_label=1).evaluate(frame.head(n))
    assert (alone.light, alone.value) == ("green", 1)
    assert alone.details["ecb_p_value"] == pytest.approx(stats.beta.cdf(pd_, 0.5, n + 0.5))
    for test in (metrics.jeffreys_test, metrics.binomial_test, metrics.z_score_test):
        assert test(n, 0, pd_) >= 0.5
    for sibling in (
        checks.HosmerLemeshow(),
        checks.BinomialTest(),
        checks.BinomialTest(method="normal"),
        checks.BinomialTest(asset_correlation=0.12),
    ):
        assert sibling.set_params(**MODEL, grade="grade").evaluate(frame).light == "green"


def test_jeffreys_keeps_its_formula_elsewhere():
    assert metrics.jeffreys_test(500, 0, 0.01) == pytest.approx(stats.beta.cdf(0.01, 0.5, 500.5))
    assert metrics.jeffreys_test(200, 1, 0.0) == 0


def test_mape_names_a_floor_of_tiny_targets_and_wape():
    frame = pd.DataFrame({"y": [1e-5] * 29 + [0.5] * 71, "p": [0.1] * 29 + [0.4] * 71})
    # WAPE is 10 / 35.5, and the mean target 0.355.
    assert (
        checks.MAPE(**MODEL)
        .evaluate(frame)
        .message.endswith(
            "; targets near zero dominate it: 29% of the targets lie within 0.00355 of zero and "
            "cause 100% of it, so prefer WAPE, which is 28.2%."
        )
    )
    assert "WAPE" not in checks.MAPE(**MODEL).evaluate(frame.tail(71)).message
