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


def test_one_row_with_a_large_weight_is_no_code():
    rng = np.random.default_rng(0)
    before, now = (pd.DataFrame({"x": rng.normal(size=500), "w": 1.0}) for _ in "ab")
    now.loc[0, "w"] = 100
    result = checks.UnusualValues(features=["x"], weight="w").fit(before).evaluate(now)
    assert (result.value, result.light) == (0, "green")
