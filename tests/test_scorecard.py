import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from skvalid import InputError, ScorecardScaler, cap_records, checks

POINTS = pd.DataFrame(
    {"y": [1, 0, 1, 0, 0], "old": [400, 550, 600, 650, 700], "new": [500, 640, 510, 650, 700]}
)
ROLES = {"target": "y", "higher_is_safer": True}


def test_points_match_the_real_scores(lendingclub):
    points = ScorecardScaler(rounding="nearest").transform(lendingclub.all["pd"])
    assert np.array_equal(points, lendingclub.all["score"])


def test_rounding_and_extremes():
    assert ScorecardScaler().transform([0.1]).tolist() == [663]
    assert ScorecardScaler(rounding="nearest").transform([0.12]).tolist() == [657]
    assert ScorecardScaler(base_points=500, pdo=40, base_odds=50).transform([1 / 101]).tolist() == [
        540
    ]
    assert np.isfinite(ScorecardScaler().transform([0, 1])).all()
    assert np.isnan(ScorecardScaler().transform(pd.array([0.5, None]))).tolist() == [False, True]
    with pytest.raises(InputError, match="percentages"):
        ScorecardScaler().transform([12.0])


def test_in_a_pipeline():
    frame = pd.DataFrame({"pd": [0.5, 0.2]}, index=[7, 3])
    points = (
        clone(make_pipeline(ScorecardScaler())).set_output(transform="pandas").fit_transform(frame)
    )
    assert points["pd"].to_dict() == {7: 600, 3: 640}


def test_cap_table_of_two_models_in_a_database():
    check = checks.CapTable(
        models={"m1": "old", "m2": "new"}, model_names={"m2": "Новая"}, cutoffs=[600, 500], **ROLES
    )
    result = check.evaluate(POINTS)
    # The trapezoids under (0.2, 0.5), (0.6, 1) and under (0.2, 0.5), (0.4, 1), against 0.8 at best.
    assert result.details["accuracy_ratio"] == pytest.approx({"m1": 0.25 / 0.3, "m2": 1})
    with closing(sqlite3.connect(":memory:")) as store:
        cap_records(result).to_sql("cap", store, index=False)
        assert store.execute("select * from cap").fetchall() == [
            ("m1", "m1", 500, 1, 5, 1, 2, 0.5, 0.2),
            ("m1", "m1", 600, 3, 5, 2, 2, 1.0, 0.6),
            ("m2", "Новая", 500, 1, 5, 1, 2, 0.5, 0.2),
            ("m2", "Новая", 600, 2, 5, 2, 2, 1.0, 0.4),
        ]


def test_counted_cutoffs_are_whole_and_distinct():
    assert checks.CapTable(prediction="old", cutoffs=3, **ROLES).evaluate(POINTS).table[
        "cutoff"
    ].tolist() == [500, 600, 700]
    table = checks.CapTable(prediction="old", **ROLES).evaluate(POINTS // [1, 50, 1]).table
    assert table["cutoff"].tolist() == list(range(8, 15))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"models": {"m" * 33: "old"}}, "FD_MODEL_ID"),
        ({"models": {"m": "old"}, "model_names": {"m": "n" * 101}}, "FD_MODEL_NAME"),
        ({"prediction": "old", "cutoffs": [500.5]}, "FD_SCORE_CUT_OFF_POINT"),
    ],
)
def test_what_does_not_fit_is_not_truncated(settings, cause):
    with pytest.raises(InputError, match=cause):
        cap_records(checks.CapTable(**settings, **ROLES).evaluate(POINTS))
