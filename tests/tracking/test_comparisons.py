import mlflow
import pytest
from sklearn.metrics import roc_auc_score

import skvalid
from skvalid import Comparison, InputError, TrackingError

pytestmark = pytest.mark.slow
NEW = "$new [*2*]"


@pytest.fixture(scope="module")
def models(books):
    frame = books.test.assign(
        old=books.test["pd"].mean() * (0.5 + books.test["dti"].rank(pct=True))
    )
    return frame, skvalid.compare({"old": "old", NEW: "pd"}, frame, target="default")


def children(client, run):
    found = client.search_runs(
        [run.info.experiment_id], f"tags.`mlflow.parentRunId` = '{run.info.run_id}'"
    )
    return sorted(found, key=lambda child: child.info.start_time)


def test_the_parent_holds_the_differences_and_each_child_a_report(logger, client, models):
    frame, comparison = models
    run_id = logger.log(comparison, logger.log(comparison))
    run = client.get_run(run_id)
    (key,) = [key for key in run.data.metrics if key.endswith("/roc_auc")]
    old, new = (roc_auc_score(frame["default"], frame[name]) for name in ("old", "pd"))
    (point,) = client.get_metric_history(run_id, key)
    assert point.value == pytest.approx(new - old)
    assert run.data.metrics[f"{key}/low"] < point.value < run.data.metrics[f"{key}/high"]
    assert (run.info.status, run.data.tags["validation/champion"]) == ("FINISHED", "old")
    assert "|better&emsp;|" in run.data.tags["mlflow.note.content"]
    assert NEW not in run.data.tags["mlflow.note.content"]
    assert [(child.info.run_name, child.info.status) for child in children(client, run)] == [
        ("old", "FINISHED"),
        (NEW, "FINISHED"),
    ]
    loaded = logger.comparison(run_id)
    assert dict(loaded) == dict(comparison)
    assert repr(loaded.differences) == repr(comparison.differences)
    loaded.raise_unless_better(NEW)


def test_a_broken_call_is_completed_and_another_comparison_refused(
    logger, client, report_of, monkeypatch
):
    years = Comparison({2024: report_of({"gini": 0.5}), 2025: report_of({"gini": 0.4})})
    with monkeypatch.context() as patch:
        patch.setattr(mlflow.MlflowClient, "log_artifacts", None)
        with pytest.raises(TrackingError, match="Log the comparison again") as caught:
            logger.log(years)
    run_id = str(caught.value).split("'")[-2]
    with pytest.raises(TrackingError, match="unfinished"):
        logger.comparison(run_id)
    logger.log(years, run_id)
    assert len(children(client, client.get_run(run_id))) == 2
    assert dict(logger.comparison(run_id)) == dict(years)
    with pytest.raises(InputError, match="different comparison"):
        logger.log(Comparison({2024: years[2025]}), run_id)


@pytest.mark.usefixtures("logged_models")
def test_no_model_gets_the_metrics_of_every_candidate(logger, client, report):
    model_id = client.create_logged_model(client.create_experiment("models")).model_id
    with pytest.raises(InputError, match="log one report"):
        logger.log(Comparison({"a": report}), model_id=model_id)
    with mlflow.set_active_model(model_id=model_id), pytest.raises(InputError, match="active"):
        logger.log(Comparison({"a": report}))
