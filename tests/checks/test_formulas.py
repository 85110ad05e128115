"""Small worked examples of the supervisory formulas, computed outside this package."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats

from skvalid import InputError, checks, metrics

COUNTED = {"weight": "n", "weight_kind": "frequency"}
MODEL = {"target": "y", "prediction": "p"}


def printed(expected):
    return pytest.approx(expected, abs=5e-7)


def grade_table(bads, goods, **columns):
    """Rows of a table of counts, safest grade first."""
    count = len(bads)
    frame = pd.DataFrame(
        {"y": [1] * count + [0] * count, "n": [*bads, *goods], "g": [*range(count)] * 2}
    )
    frame = frame.assign(**{name: [*cells] * 2 for name, cells in columns.items()})
    return frame.loc[frame.index.repeat(frame["n"])].reset_index(drop=True)


def matrix(cells, row, column):
    rows, columns = np.indices(np.shape(cells))
    return pd.DataFrame({row: rows.ravel(), column: columns.ravel(), "n": np.ravel(cells)})


G = grade_table([2, 5, 13], [48, 25, 7])
H = grade_table([8, 12], [42, 38], p=[0.1, 0.3])


def test_delong_and_auc_against_initial():
    result = checks.RocAuc(target="y", prediction="g").evaluate(G)
    assert [result.value, result.details["standard_error"]] == printed([0.840625, 0.049917])
    assert checks.AucVsInitial(target="y", grade="g", initial=0.9).evaluate(G).value == printed(
        0.117126
    )


def test_the_aucs_behind_a_p_value_are_shown_as_aucs():
    result = checks.AucVsInitial(target="y", grade="g").fit(G).evaluate(G)
    assert result.unit == "p"
    assert list(result.table["value"]) == printed([0.840625, 0.840625])
    assert [result.units[name] for name in ("value", "low", "high")] == ["%"] * 3


def test_a_fitted_reference_adds_its_variance():
    worse = grade_table([5, 5, 10], [40, 25, 15])
    now = checks.RocAuc(target="y", prediction="g").evaluate(worse)
    z = (0.840625 - now.value) / np.hypot(0.049917, now.details["standard_error"])
    result = checks.AucVsInitial(target="y", grade="g").fit(G).evaluate(worse)
    assert result.value == pytest.approx(stats.norm.sf(z), abs=1e-5)


def test_cier():
    assert checks.CIER(target="y", grade="g").evaluate(G).value == printed(0.303301)


@pytest.mark.parametrize("settings", [{"prediction": "e"}, {"grade": "e", "on": "grade"}])
def test_generalized_auc(settings):
    frame = matrix([[20, 8, 2], [10, 15, 5], [3, 9, 28]], "e", "r")
    result = checks.GeneralizedAuc(target="r", edges=[1, 2], **COUNTED, **settings).evaluate(frame)
    assert [result.value, result.details["standard_error"]] == printed([0.789545, 0.033505])


def test_the_ecb_segments_are_closed_on_the_left():
    values = [0, 0.049, 0.05, 0.1, 0.3, 0.7, 0.99, 1.0, 1.2]
    frame = pd.DataFrame({"r": values, "e": values})
    table = checks.GeneralizedAuc(target="r", prediction="e").evaluate(frame).table
    assert table["n"].tolist() == [2, 1, 1, 1, 1, 1, 2]
    assert table["realised"].tolist()[1:4] == ["[0.05, 0.1)", "[0.1, 0.2)", "[0.3, 0.4)"]
    with pytest.raises(InputError, match="percentages"):
        checks.GeneralizedAuc(target="r", prediction="e").evaluate(frame * 100)


def test_jeffreys_and_binomial():
    frame = grade_table([15], [985], p=[0.01])
    assert checks.Jeffreys(**MODEL).evaluate(frame).value == printed(0.063228)
    assert checks.BinomialTest(**MODEL, grade="g").evaluate(frame).p_value == printed(0.082412)
    assert metrics.jeffreys_test(1000, 15, 0.01) == printed(0.063228)


@pytest.mark.parametrize(
    ("n", "defaults", "rho"),
    [(50, 3, 0.001), (1000, 30, 0.12), (10**6, 30_000, 0.2), (20, 20, 0.6)],
)
def test_the_one_factor_tail_against_quadrature(n, defaults, rho):
    def integrand(x):
        pd_given = stats.norm.cdf((stats.norm.ppf(0.01) - rho**0.5 * x) / (1 - rho) ** 0.5)
        return stats.binom.sf(defaults - 1, n, pd_given) * stats.norm.pdf(x)

    expected = integrate.quad(integrand, -9, 9, points=np.arange(-6, 1), limit=200, epsabs=1e-13)[0]
    assert metrics.binomial_test(n, defaults, 0.01, asset_correlation=rho) == pytest.approx(
        expected, rel=1e-6
    )


def test_hosmer_lemeshow_brier_and_spiegelhalter():
    result = checks.HosmerLemeshow(**MODEL, n_bins=10).evaluate(H)
    assert [result.details["statistic"], result.value] == printed([2.857143, 0.239651])
    assert result.details["degrees_of_freedom"] == len(result.table) == 2
    brier = checks.Brier(**MODEL).evaluate(H)
    assert [brier.value, brier.details["skill"]] == printed([0.162, 1 - 0.162 / 0.16])
    result = checks.Spiegelhalter(**MODEL).evaluate(H)
    assert [result.details["z"], result.value] == printed([0.561951, 0.574149])


def test_normal_test():
    bads = np.array([12, 15, 9, 18, 16])
    frame = grade_table(
        bads, 1000 - bads, p=[0.01] * 5, date=[f"202{year}-06-01" for year in range(5)]
    )
    result = checks.NormalTest(**MODEL, date="date", student=False).evaluate(frame)
    assert [result.details["statistic"], result.value] == printed([2.529822, 0.005706])
    by_default = checks.NormalTest(**MODEL, date="date").evaluate(frame).value
    assert by_default == printed(stats.t.sf(2.529822, 4)) == metrics.normal_test(1000, bads, 0.01)


def test_paired_t_test():
    frame = pd.DataFrame({"p": [0.2, 0.3, 0.4, 0.5, 0.6], "y": [0.25, 0.45, 0.35, 0.7, 0.65]})
    result = checks.MeanErrorTest(**MODEL).evaluate(frame)
    assert [result.details["statistic"], result.value] == printed([1.835326, 0.070179])


def test_psi_noise():
    # Ten bins and 1,000 rows a side: the 5% point is 0.033838.
    reference = pd.DataFrame({"x": np.arange(10), "n": 100.0})

    def psi(moved):
        return 0.1 * moved * np.log((1 + moved) / (1 - moved))

    moved = optimize.brentq(lambda share: psi(share) - 0.033838, 0, 0.9)
    current = reference.assign(n=100 * (1 + moved * np.array([1, -1] + [0] * 8)))
    result = checks.PSI(prediction="x", **COUNTED).fit(reference).evaluate(current)
    assert result.p_value == pytest.approx(0.05, abs=1e-5)
    assert result.details["corrected"] == pytest.approx(0.033838 - 9 * 0.002)


def test_concentration():
    before, now = (
        pd.DataFrame({"g": range(4), "n": n}) for n in ([20, 30, 30, 20], [10, 60, 20, 10])
    )
    result = checks.ConcentrationChange(grade="g", **COUNTED).fit(before).evaluate(now)
    assert result.details == printed({"reference": 0.028292, "current": 0.374231})
    assert (result.value, result.light) == (printed(0.113569), None)


def test_migration():
    frame = matrix([[80, 15, 5], [10, 70, 20], [2, 18, 80]], "before", "now")
    check = checks.Migration(grade="now", previous_grade="before", **COUNTED)
    result = check.evaluate(frame)
    assert [result.details["upper_bandwidth"], result.details["lower_bandwidth"]] == printed(
        [0.75, 0.64]
    )
    assert result.table["z"][2] == pytest.approx(2.2942, abs=5e-5)
    # Those who left count in their row's total.
    left = pd.concat([frame, pd.DataFrame({"before": [0], "now": [np.nan], "n": [100]})])
    assert check.evaluate(left).table["share"][:3].tolist() == printed([0.4, 0.075, 0.025])


def test_a_conservative_grade_is_yellow_and_an_optimistic_one_red():
    frame = grade_table([2, 50, 190], [998, 950, 810], p=[0.02, 0.05, 0.1])
    result = checks.BinomialTest(**MODEL, grade="g").evaluate(frame)
    assert result.table["light"].tolist() == ["yellow", "green", "red"]
    assert (result.value, result.light, result.conclusive) == (2, "red", True)
    assert checks.BinomialTest(**MODEL, grade="g", thresholds=None).evaluate(frame).light is None
    assert (
        checks.BinomialTest(**MODEL, grade="g", thresholds=(2, 3)).evaluate(frame).light == "yellow"
    )
    normal = checks.BinomialTest(**MODEL, grade="g", method="normal").evaluate(frame).table
    assert normal["high"][1] == pytest.approx(
        0.05 + stats.norm.isf(0.005) * (0.05 * 0.95 / 1000) ** 0.5
    )


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        ((10, 11, 0.1), "defaults ≤ n"),
        ((100, 0.05, 0.1), "whole"),
        ((100, 5, 5), "percentages"),
        (([1, 2], [0, 0, 0], 0.1), "one length"),
    ],
)
def test_count_functions_name_bad_input(counts, cause):
    with pytest.raises(InputError, match=cause):
        metrics.binomial_test(*counts)


def test_an_empty_grade_has_no_p_value_and_no_degree_of_freedom():
    counts = [50, 0, 50], [8, 0, 12], [0.1, np.nan, 0.3]
    assert np.isnan(metrics.jeffreys_test(*counts)).tolist() == [False, True, False]
    assert metrics.hosmer_lemeshow_test(*counts) == printed(0.239651)
