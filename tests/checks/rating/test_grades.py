"""How grades are read and judged: their spelling, their codes, their order and their long run."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from skvalid import InputError, NotApplicable, checks, presets, validate
from tests.books import ENGINES, PD, loans, with_every_column

MOVES = {"previous_grade": "before", "grade": "grade"}
COUNTS = {"prediction": "pd", "weight": "n", "weight_kind": "frequency"}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("text", ["before", "grade"])
@pytest.mark.parametrize("order", [None, [1, 2, 3, 4, 5]])
def test_a_grade_is_the_same_as_a_number_and_as_text(engine, text, order):
    frame = with_every_column()
    result = checks.Migration(**MOVES, grade_order=order).evaluate(
        engine(frame.astype({text: str}))
    )
    assert result.details["stayed"] == pytest.approx((frame.before == frame.grade).mean())


def test_a_code_for_not_rated_is_asked_about_and_a_grade_0_is_not():
    rng = np.random.default_rng(0)
    before = rng.integers(0, 8, 2_000)
    unrated = {"before": before, "grade": np.where(rng.random(2_000) < 0.08, 0, before)}
    with pytest.raises(NotApplicable, match="unclear whether 0 is a grade or a code"):
        checks.Migration(**MOVES).evaluate(unrated)
    for now in ((before + rng.integers(-2, 3, 2_000)).clip(0, 7), rng.permutation(before)):
        result = checks.Migration(**MOVES).evaluate({"before": before, "grade": now})
        assert result.value == pytest.approx((abs(now - before) >= 2).mean())


def test_bands_may_be_numbered_from_the_lowest_score():
    frame = loans().assign(points=lambda rows: 600 - 50 * rows.x1)
    frame["band"] = pd.qcut(frame.points, 8, labels=False)
    roles = {"target": "y", "grade": "band"}
    report = validate(frame, **roles, prediction="points", higher_is_safer=True)
    assert report["grade_gini"].value == pytest.approx(
        stats.somersd(frame.y, -frame.band).statistic
    )
    assert "; check grade_order=" in str(validate(frame, **roles).answers["ranking"])


def grade_table(rows):
    chances = np.geomspace(0.002, 0.3, rows)
    table = pd.DataFrame({"n": 20_000, "pd": chances, "defaults": (20_000 * chances).round()})
    return table.assign(rate=table.defaults / table.n)


@pytest.mark.parametrize("rows", [11, 22])
@pytest.mark.parametrize("preset", [None, "pd_model"])
def test_counts_of_defaults_are_no_target(rows, preset):
    with pytest.raises(InputError, match="Divide it by column 'n'"):
        validate(grade_table(rows), target="defaults", preset=preset, **COUNTS)


@pytest.mark.parametrize("decimals", [4, 15])
def test_a_long_table_of_rates_needs_no_grade(decimals):
    table = pd.concat([grade_table(8)] * 13).assign(n=np.arange(104) + 20_000)
    table["rate"] = (np.random.default_rng(0).binomial(table.n, table.pd) / table.n).round(decimals)
    assert list(validate(table, target="rate", **COUNTS).answers) == [
        "data",
        "ranking",
        "calibration",
    ]


def test_a_master_scale_in_points_is_named():
    with pytest.raises(InputError, match="bands in points"):
        presets.pd_model(master_scale={1: (700, 0.01, 900), 2: (500, 0.1, 700)})


def years_of_one_grade(defaults, n=100_000):
    rows = [
        {"date": f"{2010 + year}-06-30", "y": outcome, "n": count if outcome else n - count}
        for year, count in enumerate(defaults)
        for outcome in (0, 1)
    ]
    return pd.DataFrame(rows).assign(pd=0.01, grade="A")


def test_the_common_factor_averages_out_over_the_years():
    """Nine years' mean factor has a third of one year's deviation, as in Vasicek's large book."""
    check = checks.GradeBacktest(
        target="y", grade="grade", date="date", asset_correlation=0.09, **COUNTS
    )
    result, rho = check.evaluate(years_of_one_grade([1_000] * 9)), 0.09 / 9
    ends = stats.norm.cdf(
        stats.norm.ppf(0.01) * np.sqrt(1 - rho) + np.sqrt(rho) * np.array([-1.96, 1.96])
    )
    assert result.interval == pytest.approx(ends / 0.01 - 1, abs=0.01)


@pytest.mark.parametrize(("defaults", "light"), [([2_000, 2_000], "yellow"), ([2_000], "green")])
def test_one_year_has_no_long_run(defaults, light):
    stray = years_of_one_grade([0] * 3, n=20)[-2:]
    table = pd.concat([years_of_one_grade(defaults), stray])
    report = validate(table, target="y", grade="grade", date="date", **COUNTS)
    assert (report["grade_backtest"].light, report.counts_as("grade_backtest")) == ("red", light)


def test_the_registry_runs_the_test_of_goodness_of_fit():
    frame = {"y": [1] * 100 + [0] * 900, "pd": [1] * 126 + [0] * 874}
    expected = stats.chisquare([874, 126], [900, 100]).pvalue
    assert presets.registry(**PD).evaluate(frame)["chi_square_classes"].value == pytest.approx(
        expected
    )
    check = checks.ChiSquareColumns(column="y", other="pd", method="goodness_of_fit")
    assert check.evaluate(frame).value == pytest.approx(expected)
