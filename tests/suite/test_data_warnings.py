"""One value or one client that decides a report is named in its answers."""

import numpy as np
import pandas as pd
import pytest

from skvalid import checks, validate
from tests.books import ENGINES, loans, with_every_column


def conversions(seed=0):
    rng = np.random.default_rng(seed)
    estimate = rng.uniform(0.2, 0.6, 3_000)
    return pd.DataFrame({"estimate": estimate, "ccf": rng.beta(4 * estimate, 4 * (1 - estimate))})


@pytest.mark.parametrize("engine", ENGINES)
def test_an_outlier_is_named_and_leaves_nothing_green_that_it_decides(engine):
    frame = conversions()
    frame.loc[7, "ccf"] = -8_000
    answers = validate(
        engine(frame), target="ccf", prediction="estimate", preset="lgd_model"
    ).answers
    assert answers["data"].light == "yellow"
    assert "ccf has an outlier, -8000, where nearly all values lie between 0" in str(
        answers["data"]
    )
    assert "green" not in (answers["calibration"].light, answers["accuracy"].light)


def test_a_heavy_tail_is_no_outlier():
    rng = np.random.default_rng(0)
    for _ in range(10):
        mean = rng.lognormal(0, 1, 2_000)
        frame = {"y": mean * rng.lognormal(-1.125, 1.5, 2_000), "p": mean}
        assert validate(frame, target="y", prediction="p").answers["data"].light == "green"


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_one_client_with_half_the_rows_is_named(engine):
    frame = loans().assign(id=lambda rows: rows.index.astype(str).where(rows.index % 2 > 0, "NULL"))
    answer = validate(engine(frame), target="y", prediction="pd", client="id").answers["data"]
    assert answer.light == "yellow"
    assert "One client holds 50% of the rows" in str(answer)


def test_an_outlier_in_the_prediction_is_named():
    frame = with_every_column()
    frame.loc[5, "estimate"] = -8_123
    answer = validate(frame, target="loss", prediction="estimate").answers["data"]
    assert answer.light == "yellow"
    assert "has an outlier, about -8,100" in str(answer)


def test_an_outlier_that_a_heavy_tail_could_explain_is_only_named():
    frame = conversions()
    frame.loc[7, "ccf"] = 20
    answer = validate(frame, target="ccf", prediction="estimate").answers["data"]
    assert answer.light == "green"
    assert "The column ccf has an outlier, 20, where nearly all values lie between" in str(answer)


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


def test_one_row_with_a_large_weight_is_no_code():
    rng = np.random.default_rng(0)
    before, now = (pd.DataFrame({"x": rng.normal(size=500), "w": 1.0}) for _ in "ab")
    now.loc[0, "w"] = 100
    result = checks.UnusualValues(features=["x"], weight="w").fit(before).evaluate(now)
    assert (result.value, result.light) == (0, "green")
