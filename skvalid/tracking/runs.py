"""Find, open and end runs, without touching MLflow's active run, model or experiment."""

import contextlib
import getpass
import json
import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from skvalid.exceptions import TrackingError
from skvalid.results import Report

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment, Run

_OPENED_BY = ("mlflow.source.name", "skvalid")


def active_run(client: "MlflowClient") -> "Run | None":
    """Fetch the run that MLflow would log to, unless there is none or it is in another store."""
    import mlflow

    active = mlflow.active_run()
    # `mlflow run` and job schedulers hand a run to their process in this variable.
    run_id = active.info.run_id if active else os.environ.get("MLFLOW_RUN_ID")
    try:
        return client.get_run(run_id) if run_id else None
    except mlflow.MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST" or _is_global_store(client):
            raise
        return None


def find_model(client: "MlflowClient", model_id: str | None) -> str | None:
    """Give the id of the named model or else of MLflow's active one, which the store must hold.

    MLflow ties every metric to the active model, even in a store that does not know that model.
    """
    import mlflow

    if not hasattr(mlflow, "get_active_model_id"):
        if model_id is None:
            return None
        raise TrackingError("model_id= needs MLflow 3. Pass model_version=, or upgrade MLflow.")
    chosen = model_id or mlflow.get_active_model_id()
    try:
        return str(client.get_logged_model(chosen).model_id) if chosen else None
    except mlflow.MlflowException as error:
        if model_id is None and error.error_code == "RESOURCE_DOES_NOT_EXIST":
            error.add_note(
                "It is MLflow's active model. Call mlflow.clear_active_model(), or pass the "
                "model_id of a model in this store."
            )
        raise


def find_experiment(client: "MlflowClient", name: str | None) -> str | None:
    """Give the id of the named experiment or else of MLflow's current one, if it exists."""
    # mlflow.set_experiment leaves its choice here. An id means nothing in another store.
    chosen = os.environ.get("MLFLOW_EXPERIMENT_ID") if _is_global_store(client) else None
    experiment: Experiment | None
    if name is None and chosen:
        experiment = client.get_experiment(chosen)
    elif name := name or os.environ.get("MLFLOW_EXPERIMENT_NAME"):
        experiment = client.get_experiment_by_name(name)
    else:
        return _default_experiment(client)
    if experiment is not None and experiment.lifecycle_stage == "deleted":
        raise TrackingError(
            f"The experiment {experiment.name!r} is deleted. Restore it with "
            f"MlflowClient().restore_experiment({experiment.experiment_id!r}), or use another."
        )
    return None if experiment is None else str(experiment.experiment_id)


def require_not_deleted(run: "Run") -> None:
    """Refuse a run that MLflow still shows to a reader, but lets nobody write to."""
    if run.info.lifecycle_stage == "deleted":
        raise TrackingError(
            f"Run {run.info.run_id} is deleted. Restore it with "
            f"MlflowClient().restore_run({run.info.run_id!r}), or log to another run."
        )


def run_to_log_to(
    client: "MlflowClient", run_id: str | None, experiment: str | None, name: str
) -> "Run":
    """Fetch the given run, or else the active one, or else open one with this name."""
    run = client.get_run(run_id) if run_id else active_run(client)
    run = run or open_run(client, _ensure_experiment(client, experiment), name)
    require_not_deleted(run)
    return run


def open_run(
    client: "MlflowClient", experiment_id: str, name: str, tags: Mapping[str, str] | None = None
) -> "Run":
    """Create a run that reads as failed until ``finish_run``.

    A server that dies midway cannot be told to end the run, so it is ended beforehand.
    """
    tags = dict([_OPENED_BY], **tags or {})
    with contextlib.suppress(KeyError, OSError):
        tags["mlflow.user"] = getpass.getuser()
    run = client.create_run(experiment_id, tags=tags, run_name=name[:250])
    try:
        client.set_terminated(run.info.run_id, "FAILED")
    except Exception as error:
        error.add_note(f"The empty run {run.info.run_id} could not be ended.")
        raise
    return client.get_run(run.info.run_id)


def finish_run(client: "MlflowClient", run: "Run") -> None:
    """Mark a run that ``open_run`` made as finished. Any other keeps its status."""
    if run.info.status == "FAILED" and _OPENED_BY in run.data.tags.items():
        client.set_terminated(run.info.run_id, "FINISHED")


def log_batch(
    client: "MlflowClient",
    run_id: str,
    *,
    metrics: Mapping[str, float] | None = None,
    params: Mapping[str, str] | None = None,
    tags: Mapping[str, str] | None = None,
    **point: Any,
) -> None:
    """Send entries at once. ``point`` is the metrics' ``timestamp``, ``step`` and ``model_id``."""
    from mlflow.entities import Metric, Param, RunTag

    client.log_batch(
        run_id,
        [Metric(key, value, **point) for key, value in (metrics or {}).items()],
        [Param(*item) for item in (params or {}).items()],
        [RunTag(*item) for item in (tags or {}).items()],
        synchronous=True,
    )


def log_samples(client: "MlflowClient", run: "Run", report: Report, prefix: str) -> None:
    """Record a report's samples as the run's datasets: their digests and sizes, and no rows."""
    from mlflow.entities import Dataset, DatasetInput, InputTag

    inputs = []
    for name, record in report.samples.items():
        profile = json.dumps({"num_rows": record.n_rows, "columns": record.columns})
        # MLflow takes 36 characters of a digest, and reads a source only of a kind that it knows.
        digest = record.digest.rpartition(":")[2][:32]
        dataset = Dataset(name, digest, "code", '{"tags": {}}', profile=profile)
        inputs.append(DatasetInput(dataset, [InputTag("mlflow.data.context", prefix)]))
    try:
        if inputs:
            client.log_inputs(run.info.run_id, inputs)
    except Exception as error:
        if "IntegrityError" not in str(error):
            raise
        # Another job added the same reference to the experiment at the same moment.
        client.log_inputs(run.info.run_id, inputs)


def runs_of(client: "MlflowClient", experiment_id: str) -> Iterator["Run"]:
    """List an experiment's runs that are not deleted, oldest first."""
    token = None
    while True:
        page = client.search_runs([experiment_id], order_by=["start_time ASC"], page_token=token)
        yield from page
        if not (token := page.token):
            return


def _default_experiment(client: "MlflowClient") -> str:
    """Ask MLflow's providers, such as that of a Databricks notebook's own experiment."""
    from mlflow.tracking.default_experiment import DEFAULT_EXPERIMENT_ID, registry

    found = registry.get_experiment_id() if _is_global_store(client) else DEFAULT_EXPERIMENT_ID
    if found is None:
        raise TrackingError("This store has no default experiment. Name one in experiment=.")
    return str(found)


def _ensure_experiment(client: "MlflowClient", name: str | None) -> str:
    from mlflow import MlflowException

    if found := find_experiment(client, name):
        return found
    try:
        return client.create_experiment(name or os.environ["MLFLOW_EXPERIMENT_NAME"])
    except MlflowException as error:
        # Another job may have created it in the meantime.
        if error.error_code == "RESOURCE_ALREADY_EXISTS" and (
            found := find_experiment(client, name)
        ):
            return found
        raise


def _is_global_store(client: "MlflowClient") -> bool:
    import mlflow

    return bool(client.tracking_uri.rstrip("/") == mlflow.get_tracking_uri().rstrip("/"))
