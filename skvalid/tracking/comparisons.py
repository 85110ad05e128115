"""A comparison as a parent run with the differences, and a child run for each report.

The param ``<prefix>/comparison`` is written first, and reserves the run as a step's param does. The
artifact ``<prefix>/comparison.json`` has the SHA-256 that it names, and holds all but the reports.
The tag ``<prefix>/comparison`` is written last, and lists the child runs' ids in order.
"""

import hashlib
import json
import math
import time
from collections.abc import Callable
from dataclasses import astuple
from functools import partial
from typing import TYPE_CHECKING

from skvalid.exceptions import InputError, TrackingError
from skvalid.results import Comparison, Report
from skvalid.results.comparison import Difference
from skvalid.results.plain import from_strict, to_strict
from skvalid.tracking import runs
from skvalid.tracking.description import DESCRIPTION, comparison_section, with_section
from skvalid.tracking.entries import check_part
from skvalid.tracking.keys import RunKeys, key_part
from skvalid.tracking.steps import FORMAT, numbers_of, read_report, steps_of, verified

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

_PARENT = "mlflow.parentRunId"
_HEADER = ("title", "series", "champion", "notes")


def write_comparison(
    client: "MlflowClient",
    run: "Run",
    prefix: str,
    comparison: Comparison,
    log: Callable[[Report, str], object],
) -> None:
    """Fill a parent run, and ``log`` each report to a child. A second attempt completes it."""
    run_id, key, text = run.info.run_id, f"{prefix}/comparison", _content(comparison)
    sha256, now = hashlib.sha256(text.encode()).hexdigest(), time.time_ns() // 1_000_000
    new = json.dumps({"format": FORMAT, "sha256": sha256, "timestamp": now})
    claim = json.loads(run.data.params.get(key, new))
    if claim["sha256"] != sha256:
        raise InputError(f"Run {run_id} holds a different comparison. Use another run or prefix.")
    runs.log_batch(client, run_id, params={key: json.dumps(claim)})
    client.log_text(run_id, text, f"{key}.json")
    client.log_text(run_id, comparison.to_html(), f"{key}.html")
    runs.log_samples(client, run, next(iter(comparison.values())), prefix)

    experiment, name_key = run.info.experiment_id, f"{prefix}/candidate"
    found = client.search_runs([experiment], f"tags.`{_PARENT}` = '{run_id}'")
    known, children = {one.data.tags.get(name_key): one for one in found}, []
    keys, tags = RunKeys(prefix), {}
    metrics: dict[str, float] = {}
    for name, report in comparison.items():
        own = {_PARENT: run_id, name_key: name}
        child = known.get(name) or runs.open_run(client, experiment, name, own)
        children.append(child.info.run_id)
        log(report, child.info.run_id)
        tags[keys.spell(f"verdict/{key_part(name)}")] = str(report.light or "none")
        for check, gap in comparison.differences.get(name, {}).items():
            path = f"difference/{key_part(name)}/{check_part(check)}"
            numbers = zip(("", "/low", "/high"), (gap.value, *(gap.interval or ())), strict=False)
            metrics |= {keys.spell(path + end): x for end, x in numbers if math.isfinite(x)}
    if comparison.champion is not None:
        tags[f"{prefix}/champion"] = comparison.champion
    section = partial(comparison_section, comparison, prefix)
    tags[DESCRIPTION] = with_section(
        run.data.tags.get(DESCRIPTION, ""), f"{prefix}: models", section
    )
    runs.log_batch(client, run_id, metrics=metrics, tags=tags, timestamp=claim["timestamp"], step=0)
    runs.log_batch(client, run_id, tags={key: " ".join(children)})
    runs.finish_run(client, run)


def _content(comparison: Comparison) -> str:
    content = {name: getattr(comparison, name) for name in _HEADER}
    content["reports"] = {
        name: hashlib.sha256(numbers_of(report)).hexdigest() for name, report in comparison.items()
    }
    content["differences"] = {
        name: {check: astuple(gap) for check, gap in gaps.items()}
        for name, gaps in comparison.differences.items()
    }
    return json.dumps(to_strict(content), allow_nan=False)


def read_comparison(client: "MlflowClient", run: "Run", prefix: str) -> Comparison:
    """Undo ``write_comparison``."""
    run_id, key = run.info.run_id, f"{prefix}/comparison"
    if key not in run.data.tags:
        raise TrackingError(f"The comparison is unfinished: log it again with run_id={run_id!r}.")
    text = verified(client, run_id, f"{key}.json", json.loads(run.data.params[key])["sha256"], key)
    content, reports = json.loads(text, object_hook=from_strict), {}
    children = run.data.tags[key].split()
    for child, (name, sha256) in zip(children, content.pop("reports").items(), strict=True):
        steps = {step.sha256: step for step in steps_of(client.get_run(child), prefix).values()}
        if sha256 not in steps:
            raise TrackingError(f"Run {child} does not hold the report of {name!r}.")
        reports[name] = read_report(client, child, steps[sha256])
    for gaps in content["differences"].values():
        for check, (value, error, *intervals) in gaps.items():
            gaps[check] = Difference(value, error, *(ends and tuple(ends) for ends in intervals))
    return Comparison(reports, **content)
