import socket
import traceback
import uuid

import mlflow
import pandas as pd
import pytest

from skvalid import TrackingError
from skvalid.tracking import MlflowLogger


@pytest.fixture
def direct(server):
    return mlflow.MlflowClient(f"http://127.0.0.1:{server}")


@pytest.fixture
def report(report_of, chart):
    return report_of({"gini": {"value": 0.5, "chart": chart}, "Доход, %": {"chart": chart}})


def test_steps_go_through_a_server_in_batches(proxy, direct, report, report_of, capsys):
    logger = MlflowLogger("batches", proxy.uri.replace("//", "//ann:hunter2@"))
    table = pd.DataFrame({"feature": [f"x{i}" for i in range(1_500)], "value": range(1_500)})
    wide = report_of({"feature_psi": {"value": 1, "table": table}})
    run_id = logger.log(report)
    proxy.mend()
    logger.log(wide, run_id)
    assert len(proxy.requests) < 30
    assert direct.get_run(run_id).data.metrics["validation/feature_psi/by/x1499"] == 1_499
    assert len(direct.list_artifacts(run_id, "validation/figures")) == 2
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
    assert proxy.failures == 1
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


@pytest.mark.parametrize(
    "template",
    [
        "http://ann:hunter2@127.0.0.1:{}",
        "http://ann:hunter2%2Fx@127.0.0.1:{}",
        "http://127.0.0.1:{}/?token=hunter2",
        "postgresql://ann:hunter2@127.0.0.1:{}/mlflow",
        "unknown://ann:x/hunter2@127.0.0.1:{}",
    ],
)
def test_a_dead_server_gives_one_error_without_credentials(closed_port, report, template):
    with pytest.raises(TrackingError, match=f"MLflow at .*127.0.0.1:{closed_port}") as error:
        MlflowLogger("x", template.format(closed_port)).log(report)
    assert "hunter2" not in "".join(traceback.format_exception(error.value))


def test_a_server_that_never_answers_is_given_up(monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        logger = MlflowLogger("x", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(TrackingError, match="did not answer in time"):
            logger.history()


def test_a_database_that_cannot_be_opened_is_not_retried(tmp_path):
    with pytest.raises(TrackingError, match="unable to open database file"):
        MlflowLogger("x", f"sqlite:///{tmp_path}").history()


def test_a_file_store_is_refused_before_anything_is_written(tmp_path, report, monkeypatch):
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    for uri in ("mlruns", (tmp_path / "mlruns").as_uri()):
        with pytest.raises(TrackingError, match="store of plain files"):
            MlflowLogger("x", uri).log(report)
    assert not list(tmp_path.iterdir())
