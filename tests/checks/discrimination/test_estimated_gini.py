"""The interval of the estimated Gini, and how its fall counts in monitoring."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from skvalid import Suite, checks, presets, validate

ROLES = {"target": "y", "prediction": "p"}


def loans(seed, n, spread=1.2, repeats=1):
    rng = np.random.default_rng(seed)
    p = expit(rng.normal(-2.2, spread, n))
    frame = pd.DataFrame({"p": p, "y": (rng.random(n) < p).astype(int), "id": range(n)})
    return frame.loc[frame.index.repeat(repeats)]


def true_gini(spread):
    p = loans(0, 400_000, spread)["p"]
    both = np.r_[np.ones(len(p)), np.zeros(len(p))]
    return 2 * roc_auc_score(both, np.r_[p, p], sample_weight=np.r_[p, 1 - p]) - 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "now", "repeats"), [(800, 5_000, 1), (20_000, 300, 1), (1_500, 300, 4)]
)
def test_the_interval_holds_the_true_gini(before, now, repeats):
    truth, held = true_gini(0.8), []
    for seed in range(0, 600, 2):
        check = checks.EstimatedGini(**ROLES, client="id" if repeats > 1 else None)
        check.fit(loans(seed, before, repeats=repeats))
        low, high = check.evaluate(loans(seed + 1, now, 0.8, repeats)).interval
        held.append(low <= truth <= high)
    assert 0.92 <= np.mean(held) <= 0.985


def test_a_fall_counts_in_monitoring_and_gives_no_answer_on_ranking(tmp_path):
    presets.monitoring(**ROLES).fit(loans(0, 50_000)).save(tmp_path / "suite.json")
    suite = Suite.load(tmp_path / "suite.json")
    same, narrower, wider = (
        suite.evaluate(loans(1, 20_000, spread).drop(columns="y")) for spread in (1.2, 1.0, 1.4)
    )
    assert [one.counts_as("estimated_gini") for one in (same, wider)] == ["green", "green"]
    assert (same.light, wider.counts_as("estimated_gini")) == ("green", "green")
    assert (narrower["psi"].light, narrower.counts_as("estimated_gini")) == ("green", "yellow")
    assert "ranking" not in {*same.answers, *narrower.answers}
    result = narrower["estimated_gini"]
    assert result.details["change"] == pytest.approx(true_gini(1.0) - true_gini(1.2), abs=0.006)
    said = re.search(
        r"The shift of the scores is expected to lower Gini from (\d+)% to (\d+)%\.",
        str(narrower.answers["stability"]),
    )
    truths = [100 * true_gini(spread) for spread in (1.2, 1.0)]
    assert list(map(int, said.groups())) == pytest.approx(truths, abs=1.5)


def test_a_fall_that_few_rows_cannot_prove_does_not_count():
    report = validate(
        loans(5, 40, 1.0).drop(columns="y"), loans(0, 5_000), preset="monitoring", **ROLES
    )
    assert report["estimated_gini"].light.is_alarm
    assert report.counts_as("estimated_gini") == "green"
