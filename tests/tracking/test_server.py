import math
import time
import uuid

import mlflow
import pandas as pd
import pytest

from skvalid import TrackingError
from skvalid.tracking import MlflowLogger

pytestmark = pytest.mark.slow


@pytest.fixture
def direct(server):
    return mlflow.MlflowClient(f"http://127.0.0.1:{server}")


def test_steps_go_through_a_server_in_batches(proxy, direct, report, report_of, capsys):
    logger = MlflowLogger("batches", proxy.uri.replace("//", "//ann:hunter2@"), detail="full")
    table = pd.DataFrame({"feature": [f"x{i}" for i in range(1_500)], "value": range(1_500)})
    wide = report_of({"feature_psi": {"value": 1, "table": table}})
    run_id = logger.log(report)
    proxy.mend()
    logger.log(wide, run_id)
    assert len(proxy.requests) < 30
    assert direct.get_run(run_id).data.metrics["validation/feature_psi/by/x1499"] == 1_499
    assert len(direct.list_artifacts(run_id, "validation/figures")) == 4
    assert (logger.load(run_id, step=0), logger.load(run_id)) == (report, wide)
    assert logger.history()["step"].tolist() == [0, 0, 1]
    assert "hunter2" not in "".join(capsys.readouterr()) + repr(logger)


@pytest.mark.parametrize(
    ("request_part", "loses_answer"),
    [
        ("sha256", True),
        ("steps/0/report.json", False),
        ('"metrics"', False),
        ('"metrics"', True),
        ("figures/gini.json", False),
        ('"complete"', False),
    ],
)
def test_a_step_that_failed_midway_is_completed(proxy, direct, report, request_part, loses_answer):
    name = uuid.uuid4().hex
    logger = MlflowLogger(name, proxy.uri)
    proxy.break_at(lambda request: request_part in request, loses_answer)
    with pytest.raises(TrackingError, match=r"Could not log to MLflow .* Step 0 is unfin") as error:
        logger.log(report)
    assert proxy.failures == 3
    (run,) = direct.search_runs([direct.get_experiment_by_name(name).experiment_id])
    run_id = run.info.run_id
    assert run.info.status == "FAILED"
    assert f"run_id={run_id!r}" in str(error.value)

    proxy.mend()
    with pytest.raises(TrackingError, match="unfinished"):
        logger.load(run_id)
    with pytest.warns(UserWarning, match="unfinished"):
        assert logger.history().empty

    logger.log(report, run_id)
    assert direct.get_run(run_id).info.status == "FINISHED"
    points = direct.get_metric_history(run_id, "validation/gini")
    assert [(point.step, point.value) for point in points] == [(0, 0.5)]
    assert logger.load(run_id) == report


def test_two_writers_cannot_share_a_step(proxy, direct, report, report_of):
    rival, theirs = MlflowLogger("race", direct.tracking_uri), report_of({"gini": 0.9})
    run_id = rival.log(report_of({"gini": 0.1}))

    def let_the_rival_in_first(request):
        if "sha256" in request:
            claim = '{"format": 1, "sha256": "theirs", "timestamp": 1}'
            direct.log_param(run_id, "validation/steps/1", claim)

    proxy.break_at(let_the_rival_in_first)
    with pytest.raises(TrackingError, match="Changing param values is not allowed"):
        MlflowLogger("race", proxy.uri).log(report, run_id, step=1)
    rival.log(theirs, run_id)
    points = direct.get_metric_history(run_id, "validation/gini")
    assert sorted((point.step, point.value) for point in points) == [(0, 0.1), (2, 0.9)]


def test_a_failing_server_is_not_read_as_an_empty_history(proxy, report):
    logger = MlflowLogger("reading", proxy.uri.replace("//", "//ann:hunter2@"))
    logger.log(report)
    for request_part in ("get-by-name", "runs/search", "report.json"):
        proxy.break_at(lambda request, part=request_part: part in request)
        with pytest.raises(TrackingError, match="Could not read from MLflow") as error:
            logger.history()
        assert "hunter2" not in str(error.value)


def test_a_throttled_request_is_repeated_after_the_time_asked_for(proxy, report):
    waiting, times = ["get-by-name", "steps/0/report.json", '"metrics"'], []

    def throttle_each_once(request):
        times.append(time.monotonic())
        return bool(waiting) and waiting[0] in request and waiting.pop(0)

    proxy.throttles = throttle_each_once
    logger = MlflowLogger("throttled", proxy.uri)
    assert logger.load(logger.log(report)) == report
    assert not waiting
    assert proxy.requests[0] == proxy.requests[1]
    assert times[1] - times[0] >= 1


def test_a_server_that_keeps_throttling_is_named(proxy, report):
    proxy.throttles = lambda request: True
    with pytest.raises(TrackingError, match="error code 429"):
        MlflowLogger("throttled", proxy.uri).log(report)


def test_a_run_that_is_deleted_midway_gets_no_advice_to_repeat(proxy, direct, report, report_of):
    logger = MlflowLogger("deleted", proxy.uri)
    run_id = logger.log(report)
    proxy.break_at(lambda request: '"metrics"' in request and direct.delete_run(run_id))
    with pytest.raises(TrackingError, match="state is deleted") as error:
        logger.log(report_of({"gini": 0.1}), run_id)
    assert "again" not in str(error.value)


def test_a_vanished_check_is_nan_through_a_server(direct, report_of):
    logger = MlflowLogger("vanished", direct.tracking_uri)
    run_id = logger.log(report_of({"ks": 0.3}), logger.log(report_of({"gini": 0.5})))
    assert math.isnan(direct.get_run(run_id).data.metrics["validation/gini"])
