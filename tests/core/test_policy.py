"""Lights, and when they are conclusive."""

import math

import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from skvalid import Estimate, InputError, Significance, checks
from skvalid.core import Policy
from skvalid.results import worst_light
from skvalid.stats.intervals import normal


@pytest.mark.parametrize(
    ("direction", "thresholds", "values"),
    [
        ("higher", (0.6, 0.4), [0.61, 2 * 0.8 - 1, 0.41, 0.4, -1]),
        ("lower", (0.1, 0.25), [0.09, 0.1, 0.2, 0.25, math.inf]),
        ("zero", (0.1, 0.2), [-0.09, -0.1, 0.15, 0.2, -0.3]),
    ],
)
def test_a_value_on_a_threshold_takes_the_worse_colour(direction, thresholds, values):
    lights = [Policy(direction, thresholds).light(value) for value in [*values, math.nan]]
    assert lights == ["green", "yellow", "yellow", "red", "red", "grey"]


def test_lights_combine_to_the_worst():
    order = [None, "green", "grey", "yellow", "red"]
    assert [worst_light(order[: end + 1][::-1]) for end in range(5)] == order


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        (checks.Gini(thresholds=(60, 40)), "fractions"),
        (checks.Gini(thresholds=(0.4, 0.6)), "wrong order"),
        (checks.PSI(thresholds=(0.25, 0.1)), "wrong order"),
        (checks.PSI(thresholds=0.1), "yellow, red"),
        (checks.PSI(thresholds=(math.nan, 1)), "outside"),
        (checks.ObservedToExpected(thresholds=(-0.1, -0.2)), "outside"),
        (checks.ScoreBands(thresholds=(1, 2)), "no good direction"),
        (checks.Mean(thresholds=(1, 2)), "higher_is_better"),
    ],
)
def test_thresholds_that_cannot_be_meant(check, cause):
    with pytest.raises(InputError, match=cause):
        check.fit([1, 2, 3])


@pytest.mark.parametrize(
    ("evidence", "light", "conclusive"),
    [
        (normal(0.05, 0.02**2), "green", True),
        (normal(0.08, 0.02**2), "green", False),
        (normal(0.12, 0.02**2), "yellow", False),
        (normal(0.26, 0.05**2), "red", True),
        (Estimate(0.9), "red", False),
        (0.11, "yellow", True),
        (math.nan, "grey", False),
    ],
)
def test_an_estimate_is_conclusive_if_its_interval_is_on_one_side_of_green(
    evidence, light, conclusive
):
    (verdict,) = Policy("lower", (0.1, 0.25)).verdicts([evidence])
    assert (verdict.light, verdict.conclusive) == (light, conclusive)


def test_an_interval_across_zero_is_not_outside_green():
    assert not Policy("zero", (0.1, 0.2)).verdicts([normal(0.3, 1.0)])[0].conclusive


def test_rows_are_corrected_by_holm():
    p_values = np.array([0.0001, 0.0009, 0.0012, 0.004, 0.0045, 0.3])
    verdicts = Policy("higher", (0.05, 0.01)).verdicts([Significance(p) for p in p_values])
    assert [v.conclusive for v in verdicts] == multipletests(p_values, 0.005, "holm")[0].tolist()

    from_threshold = [4.0, 2.7, 2.45, 2.1, -9, -9]
    verdicts = Policy("lower", (0.1, 0.25)).verdicts(
        [normal(0.1 + z / 100, 1e-4) for z in from_threshold]
    )
    assert [v.conclusive for v in verdicts] == [True, True, False, False, True, True]


def test_an_exact_p_value_decides_in_place_of_the_shown_one():
    (verdict,) = Policy("higher", (0.05, 0.01)).verdicts([Significance(0.001, exact_p=0.02)])
    assert (verdict.light, verdict.conclusive) == ("red", False)


def test_a_small_sample_turns_psi_red_but_not_conclusively():
    rng = np.random.default_rng(0)
    check = checks.PSI().fit(rng.normal(size=10_000))
    results = [check.evaluate(rng.normal(size=100)) for _ in range(40)]
    assert np.mean([result.light == "red" for result in results]) > 0.6
    assert not any(result.conclusive for result in results)


def test_a_comparison_of_ginis_needs_twenty_defaults():
    def gap(defaults):
        y = np.arange(500) < defaults
        scores = y + np.linspace(0, 1.05, 500) % 0.01 * 110
        return checks.GiniDifference().fit(scores, y).evaluate(-scores, y)

    assert (gap(19).light, gap(19).conclusive, gap(20).conclusive) == ("red", False, True)


def test_undersampled_goods_do_not_inflate_the_error_of_auc():
    rng = np.random.default_rng(0)
    y = np.arange(2_000) < 1_000
    scores = rng.normal(y)
    plain, weighted = (
        checks.RocAuc().evaluate(scores, y, sample_weight=w) for w in (None, np.where(y, 1, 40))
    )
    assert weighted.interval == pytest.approx(plain.interval)
