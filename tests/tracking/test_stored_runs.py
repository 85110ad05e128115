"""A run in format 1 must open for good.

skvalid 0.1.0 wrote the run in ``stored_run_v1/run.json``, and read ``history.csv`` from it. Never
write them again with a later release. The run's pages and figures are left out for their size.
"""

import json
import math
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from mlflow.entities import Metric, Param, RunTag

from skvalid import Review

FOLDER = Path(__file__).parent / "stored_run_v1"
STORED = json.loads((FOLDER / "run.json").read_text(encoding="utf-8"))


@pytest.fixture
def run_id(client):
    run = client.create_run(client.create_experiment("pd-model"), run_name=STORED["name"])
    client.log_batch(
        run.info.run_id,
        metrics=[Metric(*point) for point in STORED["metrics"]],
        params=[Param(*item) for item in STORED["params"].items()],
        tags=[RunTag(*item) for item in STORED["tags"].items()],
    )
    for path, text in STORED["artifacts"].items():
        client.log_text(run.info.run_id, text, path)
    return run.info.run_id


@pytest.mark.slow
def test_its_history_is_what_the_release_that_wrote_it_read(logger, run_id):
    history = logger.history(segments=True)
    expected = pd.read_csv(FOLDER / "history.csv", dtype=str, keep_default_na=False)
    # Versions of pandas write times with different digits.
    assert history["logged_at"].tolist() == pd.to_datetime(expected.pop("logged_at")).tolist()
    history[expected.columns].to_csv("now.csv", index=False)
    pd.testing.assert_frame_equal(
        pd.read_csv("now.csv", dtype=str, keep_default_na=False), expected
    )


def test_its_reports_load_with_their_tables_and_segments(logger, run_id):
    first, last = logger.load(run_id, step=0), logger.load(run_id)
    logged = {key: value for key, value, _, _ in STORED["metrics"]}
    assert first["feature_psi"].table["value"].tolist() == [logged["validation/feature_psi/by/dti"]]
    assert first["feature_psi"].figure().data
    assert (
        first.samples["reference"].digest == STORED["params"]["validation/steps/0/digest/reference"]
    )
    for city in ("Malmo", "Malmö"):
        value = last.segments[city]["observed_to_expected"].value
        assert value == logged[f"validation/segment/{city}/observed_to_expected"]
        assert city in last.to_html()


@pytest.mark.parametrize("step", [0, 1])
def test_its_steps_take_a_review_and_keep_their_numbers(logger, client, run_id, step):
    before, path = logger.history(segments=True), f"validation/steps/{step}/report.json"
    reviewed = logger.load(run_id, step).reviewed(Review("Fit for use."))
    logger.log(reviewed, run_id)
    assert logger.load(run_id, step) == reviewed
    pd.testing.assert_frame_equal(logger.history(segments=True), before)
    assert Path(client.download_artifacts(run_id, path)).read_text() == STORED["artifacts"][path]
    for key, *_ in STORED["metrics"]:
        steps = [point.step for point in client.get_metric_history(run_id, key)]
        assert len(steps) == len(set(steps))


def test_a_further_step_continues_its_series_and_clears_what_is_stale(
    logger, client, run_id, report_of
):
    values = {"Malmö": 1, "Malmo": 2}
    segments = {city: report_of({"observed_to_expected": value}) for city, value in values.items()}
    replace(logger, detail="full").log(
        report_of({"gini": 0.5}, segments=segments, by="city"), run_id
    )
    data = client.get_run(run_id).data
    for city, value in values.items():
        assert data.metrics[f"validation/segment/{city}/observed_to_expected"] == value
    assert math.isnan(data.metrics["validation/brier"])
    assert "validation/segment/Malmo/light/observed_to_expected" not in data.tags
    assert logger.history(run_id)["step"].tolist() == [0, 0, 1, 2]
