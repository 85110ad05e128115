"""Find, open and end runs, without touching MLflow's active run or experiment."""

import contextlib
import getpass
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

DEFAULT_EXPERIMENT_ID = "0"
_OPENED_BY = ("mlflow.source.name", "skvalid")


def active_run(client: "MlflowClient") -> "Run | None":
    """Fetch the user's active run, unless there is none or it lives in another store."""
    import mlflow

    active = mlflow.active_run()
    try:
        return None if active is None else client.get_run(active.info.run_id)
    except mlflow.MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST" or _is_global_store(client):
            raise
        return None


def find_experiment(client: "MlflowClient", name: str | None) -> str | None:
    """Give the id of the named experiment or else of MLflow's current one, if it exists."""
    if name is None:
        # mlflow.set_experiment leaves its choice here. An id means nothing in another store.
        if _is_global_store(client) and (chosen := os.environ.get("MLFLOW_EXPERIMENT_ID")):
            return chosen
        if not (name := os.environ.get("MLFLOW_EXPERIMENT_NAME")):
            return DEFAULT_EXPERIMENT_ID
    experiment = client.get_experiment_by_name(name)
    return None if experiment is None else str(experiment.experiment_id)


def open_run(client: "MlflowClient", experiment: str | None, name: str) -> "Run":
    """Create a run that reads as failed until ``finish_run``.

    A server that dies midway cannot be told to end the run, so it is ended beforehand.
    """
    tags = dict([_OPENED_BY])
    with contextlib.suppress(KeyError, OSError):
        tags["mlflow.user"] = getpass.getuser()
    run = client.create_run(_ensure_experiment(client, experiment), tags=tags, run_name=name[:250])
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


def runs_of(client: "MlflowClient", experiment_id: str) -> Iterator["Run"]:
    """List an experiment's runs that are not deleted, oldest first."""
    token = None
    while True:
        page = client.search_runs([experiment_id], order_by=["start_time ASC"], page_token=token)
        yield from page
        if not (token := page.token):
            return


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
