"""The record of which report a run holds at which step. Later releases must read this format.

``<prefix>/steps/<step>`` names three things:

- a param, written first: ``{"format": 1, "sha256": ..., "timestamp": ...}``. MLflow never lets a
  param change, so not even two writers at once can put two reports into one step;
- a folder of artifacts, with the ``report.json`` that has this SHA-256;
- a tag, written last, with the value ``complete``.

The step's label, if it has one, is the param ``<prefix>/steps/<step>/label``.

That ``report.json`` holds no review. Reviews are kept apart, and are never overwritten.
The param ``<prefix>/steps/<step>/reviews/<n>``, counted from 0, holds a review's SHA-256. The
review itself is the artifact ``<prefix>/steps/<step>/reviews/<SHA-256>.json``, written before it.
"""

import hashlib
import json
import math
import re
import tempfile
import time
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from skvalid.exceptions import InputError, TrackingError
from skvalid.results import Report, Review
from skvalid.tracking.keys import folded

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

FORMAT = 1
COMPLETE = "complete"
_NUMBERS = ["value", "low", "high", "p_value", "yellow", "red"]
_COLUMNS = ["run_id", "run_name", "step", "label", "logged_at", "segment", "check", *_NUMBERS]
_COLUMNS += ["light", "conclusive", "advisory", "message", "limits", "counts_as"]


@dataclass(frozen=True)
class Step:
    """One report's place in a run.

    Every metric of the step carries its ``timestamp``, in milliseconds. A second attempt thus
    sends the very same points, which MLflow stores once.
    """

    prefix: str
    number: int
    sha256: str
    timestamp: int
    is_complete: bool = False
    label: str | None = None
    reviews: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """The name of the step's param, tag and folder."""
        return f"{self.prefix}/steps/{self.number}"

    @property
    def claim(self) -> dict[str, str]:
        """The params that reserve the step."""
        record = json.dumps({"format": FORMAT, "sha256": self.sha256, "timestamp": self.timestamp})
        return {self.key: record} | ({f"{self.key}/label": self.label} if self.label else {})


def steps_of(run: "Run", prefix: str) -> dict[int, Step]:
    """Read a run's steps, lowest first."""
    steps = {}
    for key, text in run.data.params.items():
        if not (match := re.fullmatch(rf"{re.escape(prefix)}/steps/(\d+)", key)):
            continue
        record, number = json.loads(text), int(match[1])
        if record["format"] != FORMAT:
            raise TrackingError(
                f"Run {run.info.run_id} was logged in format {record['format']}, and this skvalid "
                f"knows format {FORMAT}. Upgrade skvalid."
            )
        steps[number] = Step(
            prefix,
            number,
            record["sha256"],
            record["timestamp"],
            is_complete=run.data.tags.get(key) == COMPLETE,
            label=run.data.params.get(f"{key}/label"),
            reviews=reviews_of(run, key),
        )
    return dict(sorted(steps.items()))


def named_steps(steps: Collection[Step]) -> dict[str, Step]:
    """Put steps under their labels, and those without one under their numbers."""
    labels, named = {step.label for step in steps}, {}
    for step in steps:
        name = f"step {step.number}"
        while name in labels:
            name += " (no label)"
        named[step.label or name] = step
    return named


def labelled_step(run: "Run", prefix: str, label: str | None, number: int | None) -> int | None:
    """Give the number of the step that has this label, or else ``number``."""
    for step in steps_of(run, prefix).values():
        if label is not None and step.label == label:
            if number not in (None, step.number):
                raise InputError(
                    f"Step {step.number} of run {run.info.run_id} already has the label "
                    f"{label!r}. Give step {number} a label of its own."
                )
            return step.number
    return number


def choose_step(
    run: "Run", prefix: str, sha256: str, number: int | None, label: str | None
) -> Step:
    """Find the step that already holds the report with this SHA-256, or make a new one."""
    steps = steps_of(run, prefix)
    if not steps:
        _require_distinct_prefix(run, prefix)
    if number is None:
        same = [step for step in steps.values() if step.sha256 == sha256]
        number = max(steps, default=-1) + 1
        if same:
            number = next((step for step in same if not step.is_complete), same[-1]).number
    step = steps.get(number) or Step(prefix, number, sha256, time.time_ns() // 1_000_000)
    if step.sha256 != sha256:
        raise InputError(
            f"Step {number} of run {run.info.run_id} already holds a different report, and a "
            "logged step is never overwritten. Use another step, run or prefix."
        )
    if label and step.label and label != step.label:
        raise InputError(
            f"Step {number} of run {run.info.run_id} holds this report with the label "
            f"{step.label!r}, which cannot change to {label!r}. Is it the report that you meant?"
        )
    return replace(step, label=label or step.label)


def _require_distinct_prefix(run: "Run", prefix: str) -> None:
    for key in run.data.params:
        if (match := re.fullmatch(r"(.+)/steps/\d+", key)) and folded(match[1]) == folded(prefix):
            raise InputError(
                f"Run {run.info.run_id} has reports under the prefix {match[1]!r}, which MySQL "
                f"and some file systems cannot tell from {prefix!r}. Use that prefix, or one that "
                "differs in more than case and accents."
            )


def logged_twin(
    client: "MlflowClient", run: "Run", prefix: str, report: Report, number: int | None
) -> tuple[Step, Report] | None:
    """Find a step that holds this report's numbers in other bytes, and give it with its report.

    An engine that sums in several threads does not repeat the last digits exactly, even on the same
    rows. An earlier release wrote the same report in another format.
    """
    digest = report.samples["current"].digest if "current" in report.samples else None
    if digest is None and number is None and report.review is None:
        # Without a digest, every step of the run would have to be downloaded at each call.
        return None
    candidates = [
        step
        for step in steps_of(run, prefix).values()
        if number in (None, step.number)
        and run.data.params.get(f"{step.key}/digest/current") == digest
        # A step's digests are written after its report, so even an unfinished one has that file.
        and (step.is_complete or digest is not None)
    ]
    if not candidates:
        return None
    content = numbers_of(report)
    if hashlib.sha256(content).hexdigest() in {step.sha256 for step in candidates}:
        return None
    own = json.loads(content)
    for step in reversed(candidates):
        twin = Report.from_json(_download(client, run.info.run_id, step))
        if _alike(json.loads(twin.to_json()), own):
            return step, twin
    return None


def numbers_of(report: Report) -> bytes:
    """Give the content of a step's ``report.json``, which is the report without its review."""
    return report.with_header(review=None).to_json().encode()


def _alike(one: Any, two: Any) -> bool:
    if isinstance(one, dict) and isinstance(two, dict):
        return _alike(list(one.items()), list(two.items()))
    if isinstance(one, list | tuple) and isinstance(two, list | tuple):
        return len(one) == len(two) and all(map(_alike, one, two))
    if isinstance(one, float) and isinstance(two, float):
        return math.isclose(one, two, rel_tol=1e-9, abs_tol=1e-12)
    return bool(one == two)


def read_report(client: "MlflowClient", run_id: str, step: Step) -> Report:
    """Download a step's report with its latest review, and make sure that neither has changed."""
    if not step.is_complete:
        raise TrackingError(unfinished(run_id, step))
    report = Report.from_json(_download(client, run_id, step))
    return report.with_header(review=read_review(client, run_id, step)) if step.reviews else report


def read_review(client: "MlflowClient", run_id: str, step: Step) -> Review | None:
    """Download a step's latest review, if it has one."""
    if not step.reviews:
        return None
    sha256, param = step.reviews[-1], review_param(step.key, len(step.reviews) - 1)
    text = verified(client, run_id, review_path(step.key, sha256), sha256, param)
    return Review.from_dict(json.loads(text))


def _download(client: "MlflowClient", run_id: str, step: Step) -> str:
    return verified(client, run_id, f"{step.key}/report.json", step.sha256, step.key)


def verified(client: "MlflowClient", run_id: str, path: str, sha256: str, param: str) -> str:
    """Download a text, which must have the SHA-256 that a param records."""
    with tempfile.TemporaryDirectory() as folder:
        content = Path(client.download_artifacts(run_id, path, folder)).read_bytes()
    if hashlib.sha256(content).hexdigest() != sha256:
        raise TrackingError(
            f"The artifact {path} of run {run_id} has changed since it was logged: its SHA-256 is "
            f"not the one in the param {param}."
        )
    return content.decode()


def unfinished(run_id: str, step: Step) -> str:
    """Say how to complete a step."""
    return (
        f"Step {step.number} is unfinished: log the same report again with "
        f"run_id={run_id!r}, step={step.number}."
    )


def reviews_of(run: "Run", step_key: str) -> tuple[str, ...]:
    """List the SHA-256 of each review of a step, oldest first."""
    found: list[str] = []
    while sha256 := run.data.params.get(review_param(step_key, len(found))):
        found.append(sha256)
    return tuple(found)


def review_param(step_key: str, number: int) -> str:
    """Name the param of a step's review."""
    return f"{step_key}/reviews/{number}"


def review_path(step_key: str, sha256: str) -> str:
    """Name the artifact of a step's review."""
    return f"{step_key}/reviews/{sha256}.json"


def review_content(review: Review) -> tuple[str, str]:
    """Give the text of a review's artifact, and its SHA-256."""
    # ASCII on one line, so that every system writes the same bytes.
    text = json.dumps(review.to_dict())
    return text, hashlib.sha256(text.encode()).hexdigest()


def tabulate(logged: Iterable[tuple["Run", Step, Report]], segments: bool) -> pd.DataFrame:
    """Make a row for each check of each report and, if asked, of each of its segments."""
    rows = [
        {
            "run_id": run.info.run_id,
            "run_name": run.info.run_name,
            "step": step.number,
            "label": step.label,
            "logged_at": step.timestamp,
            **row,
        }
        for run, step, report in logged
        for row in _rows(report, segments)
    ]
    # Built as objects, so that a segment's level 36 does not become 36.0 beside the gaps.
    table = pd.DataFrame(rows, columns=_COLUMNS, dtype=object)
    table = table.astype({"step": "int64", "advisory": "bool"} | dict.fromkeys(_NUMBERS, "float64"))
    table["logged_at"] = pd.to_datetime(table["logged_at"].astype("int64"), unit="ms", utc=True)
    return table if segments else table.drop(columns="segment")


def _rows(report: Report, segments: bool) -> Iterator[dict[Hashable, Any]]:
    for level, part in [(None, report), *(report.segments.items() if segments else ())]:
        for row in part.summary().reset_index().to_dict("records"):
            yield {"segment": level, **row}
