"""What must not change a result: the scale of weights, a level's spelling, or repeated rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from skvalid import checks, validate
from tests.books import PD, loans


def test_the_scale_of_sampling_weights_changes_nothing():
    reference, current = loans(1_000, 1), loans(1_000, 2)
    current.loc[:19, "purpose"] = "new"
    members = [checks.Median(column="x1"), checks.Percentiles(column="x1"), checks.Describe()]

    def figures(scale):
        weighted = (one.assign(w=scale * (1 + one.index % 3)) for one in (current, reference))
        report = validate(*weighted, **PD, features=["purpose", "x1"], weight="w", checks=members)
        tables = report["percentiles"].table.value, report["describe"].table["std"]
        return np.hstack(
            [*([one.value, *(one.interval or ())] for one in report.values()), *tables]
        )

    for scale in (1e-3, 1e3):
        assert figures(scale) == pytest.approx(figures(1), rel=1e-6, nan_ok=True)


def test_an_empty_bin_gets_half_a_row():
    reference, current = (
        pd.DataFrame({"k": ["a"] * 100}),
        pd.DataFrame({"k": ["a"] * 90 + ["b"] * 10}),
    )
    check = checks.FeaturePSI(features=["k"], weight="w").fit(reference.assign(w=1_000))
    expected = -0.1 * np.log(0.9) + (0.1 - 0.005) * np.log(0.1 / 0.005)
    assert check.evaluate(current.assign(w=1_000)).value == pytest.approx(expected)


def test_respelling_another_feature_does_not_move_the_weak_segment():
    frame = loans(6_000).assign(pd=lambda rows: rows.pd / np.where(rows.x2 > 1, 2, 1))
    check = checks.WeakSegments(**PD, features=["x1", "x2", "purpose"])
    result, respelt = map(check.evaluate, (frame, frame.assign(purpose=frame.purpose.str[::-1])))
    assert result.value > 0.25
    assert (respelt.value, respelt.interval) == (result.value, result.interval)


def test_repeated_rows_are_no_drift():
    first, second = (pd.concat([loans(400, seed)[["x1", "x2", "ead"]]] * 5) for seed in (0, 1))
    result = checks.JointDrift().fit(first).evaluate(second)
    assert result.interval[0] < 0 < result.interval[1]


def test_pds_of_zero_do_not_bend_the_recalibration():
    reference, current = (loans(40_000, seed, slope=1.3) for seed in (0, 1))
    rounded = [one.assign(pd=one.pd.round(2)) for one in (reference, current)]
    assert (rounded[0].pd == 0).mean() > 0.05
    outcomes, weights = np.repeat([1, 0], len(current)), np.r_[current.pd, 1 - current.pd]
    truth = 2 * roc_auc_score(outcomes, np.tile(rounded[1].pd, 2), sample_weight=weights) - 1
    result = checks.EstimatedGini(**PD).fit(rounded[0]).evaluate(rounded[1])
    assert result.value == pytest.approx(truth, abs=0.02)
    assert checks.CalibrationLine(**PD).evaluate(rounded[0]).value == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize("tiny", [1e-30, 1e-160, 1e-310])
def test_pds_of_next_to_zero_give_a_weak_segment(tiny):
    frame = loans().assign(pd=lambda rows: rows.pd.mask(rows.purpose == "car", tiny))
    result = checks.WeakSegments(**PD, features=["purpose", "x2"]).evaluate(frame)
    assert (result.light, result.table.segment[0][:14]) == ("red", "purpose is car")
