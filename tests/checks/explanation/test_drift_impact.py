"""DriftImpact gives each feature its part of the change in the mean prediction."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skvalid import Suite, checks, presets, validate
from tests.benchmarks.explanation import CASES, coverage

ROLES = {"prediction": "p", "features": ["note", "term", "channel"]}


def book(web=0.2, long=0.5, blank=0.5, n=20_000):
    """Give exact shares. The PD is 10%, 10 points more on the web, and 4 more for a long term."""
    row = np.arange(n)
    frame = pd.DataFrame(
        {
            "channel": np.where(row % 10 < 10 * web, "web", "branch"),
            "term": np.where(row // 10 % 10 < 10 * long, 60, 36),
            "note": np.where(row // 100 % 10 < 10 * blank, np.nan, 1.0),
        }
    )
    return frame.assign(p=0.1 + 0.1 * (frame["channel"] == "web") + 0.04 * (frame["term"] == 60))


BEFORE, NOW = book(), book(web=0.5, long=0.3, blank=0)


def test_each_impact_is_the_shift_times_the_effect():
    result = checks.DriftImpact(**ROLES).fit(BEFORE).evaluate(NOW)
    assert result.table["feature"].tolist() == ["channel", "term", "note"]
    assert result.table["value"].tolist() == pytest.approx([0.03, -0.008, 0], abs=1e-5)
    assert (result.value, result.light) == (pytest.approx(0.022), None)
    # The means' variances are (0.0016 + 0.0004) / 20,000 and (0.0025 + 0.000336) / 20,000.
    assert result.message == (
        "The mean prediction went from 14% to 16.2%, a change of +2.2 points (95% interval 2.1 to "
        "2.3); the largest impact is that of channel (+3 points), followed by term (-0.8 points) "
        "and note (0 points); the features leave 0 points unexplained; the impacts come from an "
        "additive model that explains 100% of the prediction's variance on all rows of the "
        "reference (seed 0)."
    )


def test_a_feature_that_only_goes_with_the_cause_gets_no_credit():
    before, now = (
        frame.assign(note=(frame["channel"] == "web") | (frame.index % 7 == 0))
        for frame in (BEFORE, NOW)
    )
    impacts = checks.DriftImpact(**ROLES).fit(before).evaluate(now).table.set_index("feature")
    assert impacts.loc["note", "value"] == pytest.approx(0, abs=1e-5)


def test_a_saved_suite_says_which_features_moved_the_mean(tmp_path):
    presets.monitoring(**ROLES).fit(BEFORE).save(tmp_path / "suite.json")
    suite = Suite.load(tmp_path / "suite.json")
    for table in (NOW, pl.from_pandas(NOW).lazy()):
        message = str(suite.evaluate(table).answers["stability"])
        assert "Its mean was moved most by channel (+3 points) and term (-0.8 points)." in message


def test_values_that_the_reference_lacked_are_not_called_harmless():
    now = BEFORE.assign(channel=BEFORE["channel"].mask(BEFORE.index >= 10_000))
    report = validate(now, BEFORE, **ROLES)
    assert report["drift_impact"].table.set_index("feature").loc["channel", "unseen"] == 0.5
    assert report.answers["data"].message.startswith("The share of missing values in channel went")
    assert "population has moved" not in str(report.answers["stability"])


def test_a_change_that_no_feature_explains_is_said_to_be_so():
    report = validate(BEFORE.assign(p=BEFORE["p"] + 0.05), BEFORE, **ROLES)
    assert str(report.answers["stability"]).endswith(
        "The mean prediction went from 14% to 19%. The features' shifts do not explain the change "
        "in the mean prediction, which points to the scoring step or to an input that is not "
        "listed."
    )


def test_a_preset_without_features_does_not_list_it():
    report = validate(NOW, BEFORE, prediction="p")
    assert "drift_impact" not in {*report, *report.skipped}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_intervals_cover(case):
    assert coverage(60, **CASES[case]).min() >= 0.85
