"""The same question has one interval in every check that asks it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from skvalid import InputError, Sample, checks, compare, measures
from skvalid.exceptions import Undefined
from skvalid.measures import Mean
from tests.books import PD, loans, with_every_column


def excess_intervals(frame):
    frame = frame.assign(grade="A", date="2024-01-15", ead=250.0, months=12, event=frame.y)
    by_exposure = checks.ObservedToExpected(**PD, exposure="ead").evaluate(frame).details
    lifetime = {"duration": "months", "event": "event", "predictions": {12: "pd"}}
    every = [
        checks.ObservedToExpected(**PD),
        checks.ObservedToExpectedByGrade(**PD, grade="grade"),
        checks.ObservedToExpectedByPeriod(**PD, date="date"),
        checks.ObservedToExpectedByExposure(**PD, exposure="ead"),
        checks.GradeBacktest(**PD, grade="grade", date="date"),
        checks.CalibrationByClass(**PD),
        checks.TermStructure(**lifetime),
        checks.MarginalPd(**lifetime),
        checks.Vintages(**lifetime, date="date"),
    ]
    found = {check.key: check.evaluate(frame).interval for check in every}
    return found | {"beside": (by_exposure["by_exposure_low"], by_exposure["by_exposure_high"])}


@pytest.mark.parametrize("defaults", [0, 5, 31])
def test_defaults_over_expected_at_one_pd_is_clopper_and_pearsons(defaults):
    frame = pd.DataFrame({"y": (np.arange(600) < defaults).astype(int), "pd": 0.05})
    exact = np.array(stats.binomtest(defaults, 600).proportion_ci()) / 0.05 - 1
    for key, interval in excess_intervals(frame).items():
        assert interval == pytest.approx(tuple(exact), rel=1e-9), key


def test_defaults_over_expected_has_one_interval_where_the_pds_differ():
    found = excess_intervals(loans(600))
    for key, interval in found.items():
        assert interval == pytest.approx(found["observed_to_expected"], rel=1e-9), key


@pytest.mark.parametrize("roles", [{"client": False}, {"client": "client", "weight": "w"}])
@pytest.mark.parametrize("size", [300, 2_000])
def test_the_paired_gini_has_one_interval(size, roles):
    frame, roles = with_every_column(size), {"target": "y", **roles}
    overrides = checks.Overrides(grade="grade", model_grade="unchanged", **roles).evaluate(frame)
    expected = overrides.details["gini_change_low"], overrides.details["gini_change_high"]
    rival = checks.ModelComparison(prediction="unchanged", challenger="grade", **roles)
    assert 2 * np.array(rival.evaluate(frame).interval) == pytest.approx(expected)
    models = compare({"old": "unchanged", "new": "grade"}, frame, **roles)
    assert models.differences["new"]["gini"].interval == pytest.approx(expected)


def test_equal_exposures_change_no_bias():
    frame, roles = with_every_column().assign(ead=7.0), {"target": "loss", "prediction": "estimate"}
    bias = checks.RelativeBias(**roles).evaluate(frame)
    shortfall = checks.LossShortfall(**roles, exposure="ead").evaluate(frame)
    assert shortfall.interval == pytest.approx(bias.interval, abs=1e-5)
    skill, r2 = (check(**roles).evaluate(frame) for check in (checks.Skill, checks.R2))
    assert skill.interval == r2.interval


def test_a_measure_gives_each_group_what_the_group_alone_has():
    frame = with_every_column()
    wape = measures.Mean(lambda xp, y, p: xp.abs(y - p)) / measures.Mean(lambda xp, y, p: y)
    roles = {"target": "loss", "prediction": "estimate", "client": "client", "weight": "w"}
    sample = Sample.of(frame, **roles, grade="sex")
    found = wape(sample, by=[sample.grade])
    for (sex,), estimate in zip(found.levels, found, strict=True):
        alone = checks.WAPE(**roles).evaluate(frame[frame.sex == sex])
        assert (estimate.value, *estimate.interval()) == pytest.approx(
            (alone.value, *alone.interval)
        )


def test_two_samples_differ_as_in_welchs_test():
    frames = [with_every_column(2_000, seed) for seed in (0, 1)]
    square = measures.Mean(lambda xp, y, p: (y - p) ** 2)
    one, two = (square(Sample.of(one, target="loss", prediction="estimate")) for one in frames)
    test = stats.ttest_ind(*((one.loss - one.estimate) ** 2 for one in frames), equal_var=False)
    assert (one - two).interval() == pytest.approx(tuple(test.confidence_interval()), abs=1e-5)


def test_a_ratio_keeps_the_roots_of_its_means_or_is_refused():
    sample = Sample.of({"y": [10, 10], "p": [7, 13]}, target="y", prediction="p")
    error = Mean(lambda xp, y, p: (y - p) ** 2) ** 0.5
    size = Mean(lambda xp, y, p: y * y) ** 0.5
    assert [(error / size)(sample).value, (error / 2)(sample).value] == pytest.approx([0.3, 1.5])
    with pytest.raises(InputError, match="same inputs and power"):
        error / Mean(lambda xp, y, p: y)


def test_arithmetic_on_a_negative_mean():
    frame = pd.DataFrame({"y": 0.0, "p": np.linspace(1, 3, 30)})
    sample, error = Sample.of(frame, target="y", prediction="p"), Mean(lambda xp, y, p: y - p)
    low, high = stats.ttest_1samp(-frame.p, 0).confidence_interval()
    for measure, value, ends in [
        (error**2, 4, (high**2, low**2)),
        (error * 100 + 1, -199, (100 * low + 1, 100 * high + 1)),
        (-error, 2, (-high, -low)),
    ]:
        found = measure(sample)[0]
        assert (found.value, *found.interval(0.05)) == pytest.approx((value, *ends))
    with pytest.raises(Undefined, match="root of a mean that is below zero"):
        (error**0.5)(sample)
    with pytest.raises(InputError, match="not after a shift"):
        (error + 1) ** 2
