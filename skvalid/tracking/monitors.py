"""A monitor in one run: its file and its page, which each call replaces, and a step per period."""

import math
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from skvalid.exceptions import InputError
from skvalid.monitoring.monitor import Monitor, reports_replaced
from skvalid.results import Report
from skvalid.tracking import runs
from skvalid.tracking.description import DESCRIPTION, monitor_section, with_section
from skvalid.tracking.entries import Entries
from skvalid.tracking.keys import RunKeys
from skvalid.tracking.steps import steps_of

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

MONITOR_FILE = "monitor.json"


def write_monitor(
    client: "MlflowClient", run: "Run", prefix: str, monitor: Monitor, file: Path, kept: Path | None
) -> None:
    """Bring a run up to date. ``file`` is the saved monitor, and ``kept`` what the run has now."""
    run_id, now = run.info.run_id, time.time_ns() // 1_000_000
    if steps_of(run, prefix):
        raise InputError(f"Run {run_id} holds reports as steps. Use another run or prefix.")
    before: list[Report] = list(reports_replaced(kept, file).values()) if kept else []
    keys = RunKeys(prefix, run.data.metrics)
    for step, report in enumerate(monitor.values()):
        old = Entries(before[step], keys).metrics if step < len(before) else {}
        # MLflow deletes no point, so NaN takes the place of a value that the step no longer has.
        new = dict.fromkeys(old, math.nan) | Entries(report, keys).metrics
        if changed := {key: value for key, value in new.items() if old.get(key) != value}:
            runs.log_batch(client, run_id, metrics=changed, timestamp=now, step=step)
    tags = {f"{prefix}/monitor": list(monitor)[-1] if monitor else "no period"}
    if monitor:
        client.log_text(run_id, monitor.to_html(), f"{prefix}/monitor.html")
        section = partial(monitor_section, monitor, prefix)
        tags[DESCRIPTION] = with_section(run.data.tags.get(DESCRIPTION, ""), prefix, section)
        tags[f"{prefix}/light"] = str(monitor.light or "none")
    runs.log_batch(client, run_id, tags=tags)
    # The file comes last, so that a call which fails part of the way is repeated in full.
    client.log_artifact(run_id, str(file), prefix)
    runs.finish_run(client, run)
