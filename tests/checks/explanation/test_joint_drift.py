"""JointDrift sees what no PSI sees, and lets no row of the reference leave the process."""

import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from skvalid import InputError, Suite, checks, validate
from skvalid.checks.explanation.drawn_rows import Half
from skvalid.checks.explanation.joint_drift import _gini
from tests.benchmarks.explanation import CASES, FEATURES, clients, joint_rates

BEFORE = clients(0, correlation=0.8)
NOW = BEFORE.assign(b=np.random.default_rng(0).permutation(BEFORE["b"]))


def test_it_sees_a_change_that_leaves_every_psi_at_zero():
    report = validate(NOW, BEFORE, prediction="p", features=FEATURES, checks=[checks.JointDrift()])
    result = report["joint_drift"]
    assert report["feature_psi"].value == 0
    assert (result.light, result.conclusive) == ("red", True)
    assert result.message.endswith(
        "; the dependence changed most between a and b; gradient boosting was trained on one half "
        "of all rows of the reference and of all current rows (seed 0), and judged on the other."
    )
    assert str(report.answers["stability"]).startswith(
        "The Gini of a classifier that tells the sample from the reference is "
    )


def test_a_shift_of_one_feature_is_no_change_in_dependence():
    now = clients(1, correlation=0.8)
    result = checks.JointDrift(features=FEATURES).fit(BEFORE).evaluate(now.assign(c=now["c"] + 2))
    assert result.light == "red"
    assert result.table["value"][1:].abs().max() < 0.06
    assert "dependence" not in result.message


@pytest.mark.slow
def test_a_lazy_table_gives_the_same_results():
    members = [checks.JointDrift(), checks.DriftImpact(), checks.WeakSegments()]
    suite = Suite(members, target="y", prediction="p", features=FEATURES, client="who")
    frames = [frame.assign(y=frame["p"] + frame["c"] / 10) for frame in (BEFORE, NOW)]
    expected = suite.fit(frames[0]).evaluate(frames[1])
    before, now = (pl.from_pandas(frame).lazy() for frame in frames)
    report = suite.fit(before).evaluate(now)
    for name in ("drift_impact", "weak_segments", "joint_drift"):
        assert report[name].value == pytest.approx(expected[name].value)


def test_the_gini_is_scikit_learns():
    rng = np.random.default_rng(0)
    scores, weights = rng.integers(0, 9, (2, 50)) + np.array([[0], [2]]), rng.random((2, 50))
    halves = [Half(np.arange(50), w, np.ones(50), np.arange(50)) for w in weights]
    auc = roc_auc_score(np.repeat([0, 1], 50), scores.ravel(), sample_weight=weights.ravel())
    assert _gini(list(scores), halves).value == pytest.approx(2 * auc - 1)


def test_a_client_of_both_samples_is_on_one_side():
    before = clients(0, 200, panel=True)
    now = before.assign(c=before["c"] + 1e-9).iloc[::-1]
    result = checks.JointDrift(features=FEATURES, client="who").fit(before).evaluate(now)
    assert result.value == pytest.approx(0, abs=1e-9)
    assert result.message.endswith("and judged on the other, split by case.")


def test_neither_a_file_nor_a_pickle_holds_rows(tmp_path):
    suite = Suite([checks.JointDrift(), checks.FillRate()], features=FEATURES).fit(BEFORE)
    suite.save(tmp_path / "suite.json")
    assert '"learned":{"$":"held_rows"}' in (tmp_path / "suite.json").read_text()
    for restored in (Suite.load(tmp_path / "suite.json"), pickle.loads(pickle.dumps(suite))):
        assert restored.evaluate(NOW).skipped == {
            "joint_drift": "It needs rows of the reference, and a suite or a check that was saved "
            "or pickled holds none. Run it with validate(current, reference, "
            "checks=[JointDrift()])."
        }
    assert suite.evaluate(NOW)["joint_drift"].light == "red"


def test_a_pickled_check_is_too_small_to_hold_rows():
    one, other = (pickle.dumps(checks.JointDrift(features=FEATURES).fit(f)) for f in (BEFORE, NOW))
    assert len(one) == len(other) < len(BEFORE)
    with pytest.raises(InputError, match="saved or pickled holds none"):
        pickle.loads(one).evaluate(NOW)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_equal_populations_get_no_alarm(case):
    covered, alarms = joint_rates(40, **CASES[case])
    assert covered >= 0.85
    assert alarms == 0
