"""Columns with too many distinct values to count exactly."""

import numpy as np
import pandas as pd
import pytest

from skvalid import Suite, checks
from skvalid.data import Sample
from tests.engines.harness import (
    assert_within_bounds,
    differences,
    on_duckdb,
    on_polars,
    scores,
)

ROLES = {"target": "y", "prediction": "s"}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["skewed", "outliers", "clusters", "ties"])
def test_auc_and_ks_keep_their_bounds(engine, kind):
    assert_within_bounds(engine, scores(kind))


@pytest.mark.slow
def test_bounds_hold_with_weights_in_segments_that_follow_the_score(engine):
    frame = scores("smooth")
    frame["w"] = np.where(
        frame["y"] == 1, 1.0, 1 + 20 * np.random.default_rng(0).random(len(frame))
    )
    frame["band"] = np.searchsorted([0.0, 1.0], frame["s"])
    assert_within_bounds(engine, frame, weight="w", by="band")


def test_cells_keep_the_ends_the_moments_and_the_quantiles(engine):
    frame = scores("infinite").assign(
        s=lambda f: f["s"].where(np.isinf(f["s"]), np.exp(3 * f["s"]))
    )
    found, exact = (Sample.of(table).distribution("s") for table in (engine(frame), frame))
    assert len(found.values) < 50_000
    assert found.values[[0, 1, -2, -1]].tolist() == np.unique(exact.values)[[0, 1, -2, -1]].tolist()
    assert found.moments() == pytest.approx(exact.moments(), rel=1e-6)
    points = exact.quantiles(np.linspace(0, 1, 101))
    assert np.abs(found.weight_up_to(points) - exact.weight_up_to(points)).max() <= 1e-4 * len(
        frame
    )


@pytest.mark.parametrize(("distinct", "exact"), [(100_000, True), (100_001, False)])
def test_the_grid_starts_above_100_000_values(engine, distinct, exact):
    frame = pd.DataFrame({"s": np.arange(120_000) % distinct})
    result = checks.Median(column="s").evaluate(engine(frame))
    assert ("grid" not in result.details) == exact
    assert result.value == pytest.approx(frame["s"].median(), abs=0 if exact else 12)


def test_every_result_that_rests_on_a_grid_says_so():
    frame = scores("smooth").assign(s=lambda f: 1 / (1 + np.exp(-f["s"])))
    members = [
        checks.Gini(),
        checks.RocAuc(),
        checks.Brier(),
        checks.GiniDifference(),
        checks.PSI(),
    ]
    report = Suite(members, **ROLES).fit(on_polars(frame)).evaluate(on_polars(frame))
    notes = {name: {"grid", "reference_grid"} & set(report[name].details) for name in report}
    assert notes == {
        "gini": {"grid"},
        "roc_auc": {"grid"},
        "brier": set(),
        "gini_difference": {"grid", "reference_grid"},
        "psi": {"reference_grid"},
    }
    assert report["roc_auc"].message.count("approximate") == 1
    assert report["psi"].value == 0


def test_neither_the_engine_nor_the_order_of_rows_changes_the_grid():
    frame, check = scores("ties"), checks.KS(**ROLES)
    first, second = check.evaluate(on_duckdb(frame)), check.evaluate(on_polars(frame[::-1]))
    assert not differences(first.to_dict(), second.to_dict())


def test_each_class_keeps_its_rows_and_its_place_on_a_grid(engine):
    frame = scores("infinite").assign(y=lambda f: f["y"].mask(f.index % 50 == 0))
    for found, (_, rows) in zip(
        Sample.of(engine(frame), target="y").classes("s"), frame.groupby("y"), strict=True
    ):
        assert found.rows == found.total == len(rows)
        assert found.infinite_rows == np.isinf(rows["s"]).sum()
        assert found.moments()[0] == pytest.approx(
            rows["s"][np.isfinite(rows["s"])].mean(), abs=1e-5
        )
