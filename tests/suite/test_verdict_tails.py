"""Outliers and heavy tails must neither hide a decay of predicted amounts nor make one."""

import numpy as np
import pandas as pd
import pytest

from skvalid import validate
from tests.books import ENGINES
from tests.suite.test_data_warnings import conversions


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("column", "typo"), [("ccf", 1e300), ("ccf", -999), ("estimate", 300)])
def test_an_outlier_in_the_reference_hides_no_decay(engine, column, typo):
    before, now = conversions(), conversions(1)
    now["estimate"] += np.random.default_rng(2).normal(0, 0.2, len(now))
    usual = (before.ccf - before.estimate).drop(7).abs().mean()
    before.loc[7, column] = typo
    report = validate(engine(now), engine(before), target="ccf", prediction="estimate")
    assert report.counts_as("performance_change") == "red"
    assert report["performance_change"].table["reference"][0] == pytest.approx(usual)
    assert (
        "The change in the errors leaves out 1 row of the reference with an outlier in the outcome "
        "or the prediction." in report.answers["accuracy"].notes
    )


def linked(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.lognormal(5, 0.3, (2_000, 3)), columns=["area", "plot", "rooms"])
    return frame.assign(p=frame.sum(axis=1), y=frame.sum(axis=1) + rng.normal(0, 20, 2_000))


@pytest.mark.parametrize("fault", ["unit", "typo"])
def test_no_link_is_said_to_fade_that_is_as_strong_as_it_was(fault):
    now = linked(1)
    if fault == "unit":
        now["area"] /= 10
        now["p"] = now[["area", "plot", "rooms"]].sum(axis=1)
    else:
        now.loc[now.area.idxmin(), "y"] = 30_000
    report = validate(now, linked(0), target="y", prediction="p", features=["area", "plot"])
    assert report["performance_change"].light != "green"
    assert "link" not in report["performance_change"].message


def test_a_repeated_code_in_the_reference_is_an_outlier_too():
    before = conversions()
    before.loc[:29, "ccf"] = 999_999
    change = validate(conversions(1), before, target="ccf", prediction="estimate")[
        "performance_change"
    ]
    usual = (before.ccf - before.estimate)[30:].abs().mean()
    assert change.table["reference"][0] == pytest.approx(usual)


def claims(seed, n_rows):
    rng = np.random.default_rng(seed)
    mean = rng.lognormal(0, 0.6, n_rows)
    return pd.DataFrame({"p": mean, "y": mean * rng.lognormal(-2, 2, n_rows)})


@pytest.mark.parametrize("sizes", [(5_000, 500), (500, 5_000)])
def test_the_rare_large_claims_that_a_small_sample_lacks_are_no_finding(sizes):
    """The model is right. Only its level may seem too high, which no sample can rule out."""
    found = []
    for seed in range(20):
        now, before = (claims(2 * seed + side, n) for side, n in enumerate(sizes))
        report = validate(now, before, target="y", prediction="p")
        found += [one.message for one in report.answers.values() if one.light.is_alarm]
        found += [*report.answers["calibration"].points]
    assert len([one for one in found if not one.startswith("The predictions are too high")]) <= 1


def test_a_code_near_the_other_amounts_is_an_outlier_by_its_repeats():
    before = conversions()
    before.loc[:29, "ccf"] = 3
    report = validate(conversions(1), before, target="ccf", prediction="estimate")
    assert "leaves out 30 rows of the reference" in str(report.answers["accuracy"])


def test_a_few_huge_errors_do_not_excuse_themselves():
    rng = np.random.default_rng(0)
    before, now = (pd.DataFrame({"p": rng.normal(500, 100, n)}) for n in (300, 10_000))
    before["y"], now["y"] = (side.p + rng.normal(0, 10, len(side)) for side in (before, now))
    now.loc[:49, "y"] += np.resize([200, -200], 50)
    assert validate(now, before, target="y", prediction="p").answers["accuracy"].light == "red"


def test_a_light_tail_does_not_excuse_a_few_inflated_predictions():
    rng = np.random.default_rng(0)
    mean = np.sort(rng.lognormal(5, 0.5, 2_000))
    frame = {"y": mean * rng.gamma(8, 1 / 8, 2_000), "p": np.r_[mean[:-10], 2 * mean[-10:]]}
    answer = validate(frame, target="y", prediction="p").answers["calibration"]
    assert repr(answer).startswith("yellow: The high and low predictions lie further apart")
