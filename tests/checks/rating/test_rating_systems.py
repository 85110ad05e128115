"""Back-tests over the years, migration, overrides and low-default portfolios."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats

import skvalid
from skvalid import InputError, checks
from tests.checks.every_check import assert_same, book, build

COUNTED = {"weight": "n", "weight_kind": "frequency"}
SCALE = {"A": (0, 0.01, 0.02), "B": (0.02, 0.05, 1)}


def outcomes(rows, *keys):
    """Turn rows that end in a size and a number of defaults into a table of counts."""
    both = [(*key, y, d if y else n - d) for *key, n, d in rows for y in (0, 1)]
    return pd.DataFrame(both, columns=[*keys, "y", "n"])


def history(defaults, sizes=(1_000, 2_000, 4_000, 1_000)):
    years = [f"{2020 + place}-06-30" for place in range(len(sizes))]
    rows = [("A", *row) for row in zip(years, sizes, defaults, strict=True)]
    return outcomes([*rows, *(("B", year, 1_000, 50) for year in years)], "g", "date")


BACKTEST = {"target": "y", "grade": "g", "date": "date", "master_scale": SCALE, **COUNTED}


def test_the_long_run_rate_is_the_mean_of_the_yearly_rates():
    result = checks.GradeBacktest(**BACKTEST).evaluate(history([30, 20, 40, 10]))
    table = result.table[result.table["grade"] == "A"]
    assert table["period"].tolist() == ["2020", "2021", "2022", "2023", "long run"]
    assert table["default_rate"].tolist() == pytest.approx([0.03, 0.01, 0.01, 0.01, 0.015])
    assert table["p_value"].iloc[0] == pytest.approx(stats.binom.sf(29, 1_000, 0.01))
    assert result.value == pytest.approx(0.5)
    assert result.chart.charts[0].values[0] == pytest.approx([0.03, 0.01, 0.01, 0.01, 0.015, 0.01])
    assert "; over 4 years its default rate averages 1.5% against a PD of 1%;" in result.message
    # One bad year is no proof, though 100 defaults against 80 would nearly be.
    assert not result.conclusive


def test_the_long_run_interval_is_exact_or_students_whichever_is_wider():
    def interval(defaults):
        frame = history(defaults, [10_000] * 4).query("g == 'A'")
        return (1 + np.array(checks.GradeBacktest(**BACKTEST).evaluate(frame).interval)) / 100

    assert interval([200] * 4) == pytest.approx(stats.binomtest(800, 40_000).proportion_ci())
    student = stats.ttest_1samp([0.01, 0.02, 0.025, 0.03], 0).confidence_interval()
    # The same margin as Student's, but on the log scale.
    mean = (student.low + student.high) / 2
    ends = mean * np.exp(np.array(student) / mean - 1)
    assert interval([100, 200, 250, 300]) == pytest.approx(ends)


def test_a_stray_year_does_not_count():
    frame = pd.concat(
        [history([10, 20, 40, 10]), outcomes([("A", "2019-12-31", 2, 1)], "g", "date")]
    )
    result = checks.GradeBacktest(**BACKTEST).evaluate(frame)
    assert result.value == pytest.approx(0, abs=1e-12)
    assert "; there are too few rows to count 2019;" in result.message


def test_an_understated_long_run_counts_in_the_calibration_answer():
    report = skvalid.validate(history([30, 62, 118, 29]), **BACKTEST)
    assert report.counts_as("grade_backtest") == "yellow"
    assert "The long-run default rate of grade A is 2.99% against a PD of 1%." in str(
        report.answers["calibration"]
    )
    prudent = skvalid.validate(history([2, 4, 8, 2]), **BACKTEST)
    assert prudent["grade_backtest"].finding
    assert prudent.counts_as("grade_backtest") == "green"


def moves(default="D"):
    counts = {1: [80, 15, 5, 20, 80], 2: [10, 70, 20, 0, 0], 3: [2, 18, 80, 25, 0]}
    rows = [
        (before, now, n)
        for before, row in counts.items()
        for now, n in zip([1, 2, 3, default, None], row, strict=True)
    ]
    return pd.DataFrame([*rows, (default, default, 30)], columns=["before", "now", "n"])


@pytest.mark.parametrize(
    ("default", "given"),
    [
        (99, {"default_grade": 99}),
        (4, {"default_grade": 4, "grade_order": [1, 2, 3, 4]}),
        (
            "D",
            {"master_scale": {1: (0, 0, 0.1), 2: (0.1, 0.1, 0.2), 3: (0.2, 0.3, 1), "D": [1] * 3}},
        ),
    ],
)
def test_migration_has_columns_for_default_and_exit(default, given):
    check = checks.Migration(grade="now", previous_grade="before", **given, **COUNTED)
    result = check.evaluate(moves(default))
    assert result.chart.columns[3:] == ("Defaulted", "Left")
    assert result.chart.values[0] == pytest.approx([0.4, 0.075, 0.025, 0.1, 0.4])
    assert result.table["defaulted"][::3].tolist() == pytest.approx([0.1, 0, 0.2])
    assert result.light is None
    assert result.message == (
        "54.1% of the clients kept their grade, and the bandwidth is 0.75 for downgrades and 0.64 "
        "for upgrades; 10.6% defaulted; 18.8% left the scale; 1 row was left out for lack of a "
        "previous grade or as already in default."
    )


def test_migration_has_a_light_once_it_has_limits():
    check = checks.Migration(grade="now", previous_grade="before", default_grade=9, **COUNTED)
    result = check.set_params(thresholds=(0.005, 0.1)).evaluate(moves(9))
    assert result.interval == pytest.approx(stats.binomtest(7, 425).proportion_ci(method="wilson"))
    assert result.message.startswith(
        "The share of clients who moved by 2 grades or more is 1.65% (95% interval 0.8% to 3.36%), "
        "at or above the yellow limit of 0.5%, and sampling noise does not explain it; 54.1% of"
    )
    assert check.set_params(jump=1).evaluate(moves(9)).value == pytest.approx(70 / 425)


def overridden(skill, n=3_000):
    rng = np.random.default_rng(0)
    model, insight = rng.integers(1, 6, n), rng.choice([-1, 0, 1], n, p=[0.2, 0.7, 0.1])
    y = rng.random(n) < 1 / (1 + np.exp(4.5 - 0.8 * (model + skill * insight)))
    return pd.DataFrame({"model": model, "final": (model + insight).clip(1, 5), "y": y.astype(int)})


OVERRIDES = {"target": "y", "grade": "final", "model_grade": "model"}


def test_overrides_are_counted_by_direction_and_compared_by_delong():
    frame = overridden(2)
    result = checks.Overrides(**OVERRIDES).evaluate(frame)
    step = frame["final"] - frame["model"]
    assert result.value == pytest.approx((step != 0).mean())
    assert result.table["upgraded"].tolist() == (step < 0).groupby(frame["model"]).sum().tolist()
    assert result.details["downgraded"] == pytest.approx((step > 0).mean())
    for name, column in (("gini_before", "model"), ("gini_after", "final")):
        assert result.details[name] == pytest.approx(
            stats.somersd(frame["y"], frame[column]).statistic
        )
    # That check works on single rows, and is tested against pROC.
    paired = checks.ModelComparison(target="y", prediction="model", challenger="final")
    ends = [result.details[f"gini_change_{end}"] for end in ("low", "high")]
    assert ends == pytest.approx(2 * np.array(paired.evaluate(frame).interval), abs=3e-4)


@pytest.mark.parametrize(
    ("skill", "words"),
    [
        (2, "the overrides improved the ranking, with a rise in Gini from"),
        (-1, "the overrides made the ranking worse, with a fall in Gini from"),
        (0.5, ", which sampling noise could explain."),
    ],
)
def test_the_ranking_answer_says_whether_overrides_helped(skill, words):
    frame = overridden(skill)
    message = str(skvalid.validate(frame, **OVERRIDES).answers["ranking"])
    assert (
        f". {(frame['final'] != frame['model']).mean():.0%} of the grades were overridden"
        in message
    )
    assert words in message


def test_overrides_may_empty_a_numbered_grade_but_not_a_named_one():
    frame = pd.DataFrame({"model": [1, 2, 3, 3], "final": [1, 1, 3, 3]})
    check = checks.Overrides(grade="final", model_grade="model")
    assert check.evaluate(frame).table["upgraded"].tolist() == [0, 1, 0]
    with pytest.raises(InputError, match="The order of the grades lacks 'B', which column 'model'"):
        check.evaluate(frame.replace({1: "A", 2: "B", 3: "C"}))


def test_the_effect_of_overrides_leaves_out_open_windows():
    frame = overridden(2).assign(date=np.resize(["2023-01-01", "2024-06-01"], 3_000))
    result = checks.Overrides(**OVERRIDES, date="date", horizon=12).evaluate(frame)
    closed = frame[::2]
    assert result.details["gini_after"] == pytest.approx(
        stats.somersd(closed["y"], closed["final"]).statistic
    )
    assert result.n_rows == 3_000


PLUTO_TASCHE = outcomes([("A", 100, 0), ("B", 400, 2), ("C", 300, 1)], "g")
PRUDENT = {"target": "y", "grade": "g", **COUNTED}


def test_the_bounds_are_those_that_pluto_and_tasche_print():
    check = checks.PrudentPd(**PRUDENT, grade_order=list("ABC"))
    result = check.evaluate(PLUTO_TASCHE)
    assert result.table["value"].tolist() == pytest.approx([0.0083, 0.0095, 0.0129], abs=5e-5)
    correlated = check.set_params(asset_correlation=0.12).evaluate(PLUTO_TASCHE).table["value"]
    assert correlated.tolist() == pytest.approx([0.0250, 0.0277, 0.0319], abs=1.1e-4)
    assert result.table["correlated"].tolist() == correlated.tolist()
    assert result.message == (
        "At 90% confidence the PD of grade A is at most 0.833% if defaults are independent, and at "
        "most 2.49% with an asset correlation of 12%."
    )

    def at_most_three(x):
        chance = stats.norm.cdf((stats.norm.ppf(correlated[0]) - 0.12**0.5 * x) / 0.88**0.5)
        return stats.binom.cdf(3, 800, chance) * stats.norm.pdf(x)

    assert integrate.quad(at_most_three, -8, 8)[0] == pytest.approx(0.1, abs=1e-5)


def test_an_empty_grade_has_a_bound_and_the_default_grade_has_no_part_in_any():
    scale = {"A": (0, 0.01, 0.02), "E": (0.02, 0.02, 0.03), "B": (0.03, 0.05, 1), "D": (1, 1, 1)}
    frame = outcomes([("A", 100, 0), ("B", 400, 2), ("D", 9, 9)], "g")
    table = checks.PrudentPd(**PRUDENT, master_scale=scale, confidence=0.5).evaluate(frame).table
    assert table["value"].tolist() == pytest.approx(stats.beta.ppf(0.5, 3, [498, 398, 398]))


def test_without_an_order_only_the_portfolio_has_a_bound():
    frame = PLUTO_TASCHE.replace({"A": "oak", "B": "elm", "C": "ash"})
    result = skvalid.validate(frame, **PRUDENT)["prudent_pd"]
    assert result.table["value"].tolist() == pytest.approx([stats.beta.ppf(0.9, 4, 797)])
    assert result.message.endswith("; for a bound per grade, pass grade_order=.")


def test_copies_of_a_client_do_not_lower_the_bound():
    once = PLUTO_TASCHE.loc[PLUTO_TASCHE.index.repeat(PLUTO_TASCHE["n"])].assign(id=range(800))
    check = checks.PrudentPd(target="y", grade="g", client="id")
    bounds = check.evaluate(pd.concat([once] * 6)).table["value"]
    assert bounds.tolist() == pytest.approx([0.0083, 0.0095, 0.0129], rel=0.02)


def test_a_low_default_report_says_how_large_an_error_it_could_have_shown():
    def answer(n, defaults):
        frame = outcomes([(0.002, n, defaults), (0.002, n, 0)], "p")
        return skvalid.validate(frame, target="y", prediction="p", **COUNTED)

    allowed = stats.binom.ppf(0.975, 2_000, 0.002)
    rate = optimize.brentq(lambda p: stats.binom.sf(allowed, 2_000, p) - 0.8, 0, 1)
    report = answer(1_000, 4)
    assert report["observed_to_expected"].details["detectable_ratio"] == pytest.approx(rate / 0.002)
    assert str(report.answers["calibration"]).endswith(
        "With so few positives expected, an error would show reliably only if the true risk were "
        f"at least {rate / 0.002:.1f} times the prediction."
    )
    for ample_or_shown in (answer(10_000, 40), answer(1_000, 25)):
        assert "so few" not in str(ample_or_shown.answers["calibration"])


def test_a_preset_lists_no_rating_check_whose_roles_are_absent():
    ours = {"master_scale", "grade_backtest", "prudent_pd", "overrides", "migration"}
    bare = skvalid.presets.pd_model(target="y", prediction="p", date="date")
    assert not ours & {check.label for check in bare.checks}
    roles = {"grade": "g", "model_grade": "m", "previous_grade": "b", "master_scale": SCALE}
    full = skvalid.presets.pd_model(target="y", prediction="p", date="date", **roles)
    assert ours <= {check.label for check in full.checks}


@pytest.mark.slow
@pytest.mark.parametrize(
    "check",
    [checks.GradeBacktest, checks.Migration, checks.Overrides, checks.PrudentPd],
    ids=lambda check: check.key,
)
def test_duckdb_gives_the_same_result(check):
    frame = book(gaps=0.05).assign(id=np.arange(300) // 3)
    made = build(check, weight="w", client="id")
    in_memory, lazy = made.evaluate(frame), made.evaluate(duckdb.from_df(frame))
    assert_same(in_memory, lazy)
    assert in_memory.message == lazy.message


def test_a_preset_leaves_out_what_is_not_relevant_unless_it_is_asked_for():
    one_year = history([30], [1_000])
    report = skvalid.validate(one_year, **BACKTEST)
    assert not {"prudent_pd", "grade_backtest"} & {*report, *report.skipped}
    assert "prudent_pd" in skvalid.validate(one_year, **BACKTEST, checks=[checks.PrudentPd()])
