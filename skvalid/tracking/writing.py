"""Write a step or a monitor into a run, in an order that a second attempt can complete."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from skvalid.exceptions import InputError
from skvalid.monitoring.monitor import Monitor, reports_replaced
from skvalid.results import Light, Report
from skvalid.tracking import runs
from skvalid.tracking.artifacts import Artifacts
from skvalid.tracking.description import DESCRIPTION, monitor_section, with_lights, with_section
from skvalid.tracking.entries import Entries, describes_a_report, params_of
from skvalid.tracking.keys import RunKeys
from skvalid.tracking.models import Model, tag_verdict
from skvalid.tracking.runs import log_batch, log_samples
from skvalid.tracking.steps import (
    COMPLETE,
    Step,
    choose_step,
    labelled_step,
    logged_twin,
    read_report,
    read_review,
    review_content,
    review_param,
    review_path,
    steps_of,
    unfinished,
)

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

MONITOR_FILE = "monitor.json"
Render: TypeAlias = Callable[[Report], AbstractContextManager[Artifacts]]


def place_in(
    client: "MlflowClient",
    run: "Run",
    prefix: str,
    report: Report,
    artifacts: Artifacts,
    number: int | None,
    label: str | None,
) -> tuple[Step, Report]:
    """Choose a report's step. Its numbers stay as logged, and so does its review if none is new."""
    number = labelled_step(run, prefix, label, number)
    shown, sha256 = report, artifacts.sha256
    if twin := logged_twin(client, run, prefix, report, number):
        number, sha256, shown = twin[0].number, twin[0].sha256, twin[1]
    step = choose_step(run, prefix, sha256, number, label)
    review = report.review or read_review(client, run.info.run_id, step)
    if twin or review is not report.review:
        shown = shown.with_header(review=review)
        artifacts.write_reports(shown)
    return step, shown


class StepWriter:
    """Sends a report to a run. Every write can be repeated without effect."""

    def __init__(
        self, client: "MlflowClient", run: "Run", step: Step, report: Report, full: bool
    ) -> None:
        self.client, self.run, self.step, self.report, self.full = client, run, step, report, full
        self.run_id: str = run.info.run_id
        self._log = partial(log_batch, client, self.run_id)
        self.keys = RunKeys(step.prefix, [*run.data.metrics, *run.data.params, *run.data.tags])
        self.entries = Entries(report, self.keys, full=full)
        self.logged_steps = steps_of(run, step.prefix)

    def log(
        self, artifacts: Artifacts, render: Render, model_id: str | None, models: Sequence[Model]
    ) -> None:
        """Write the step and give the models their verdict. An error says what is left to do."""
        try:
            self.write(artifacts, model_id, models)
            self._show_highest_after_a_race(render, model_id)
            runs.finish_run(self.client, self.run)
        except Exception as error:
            if getattr(error, "error_code", None) == "INVALID_PARAMETER_VALUE":
                # Such as a run that was deleted meanwhile, which a second attempt would not cure.
                error.add_note(f"MLflow refused step {self.step.number} of run {self.run_id}.")
            elif not self.step.is_complete:
                error.add_note(unfinished(self.run_id, self.step))
            raise
        for model in models:
            try:
                tag_verdict(self.client, model, self.run_id, self.step, self.report)
            except Exception as error:
                error.add_note(
                    f"The report is logged, but {model.uri} may lack its verdict: repeat the call "
                    f"with run_id={self.run_id!r}."
                )
                raise

    def _show_highest_after_a_race(self, render: Render, model_id: str | None) -> None:
        """Redo the overview if another job wrote to the run meanwhile, as the two may be mixed."""
        client, own = self.client, replace(self.step, is_complete=True)
        expected = self.logged_steps | {own.number: own}
        while (steps := steps_of(run := client.get_run(self.run_id), own.prefix)) != expected:
            expected, highest = steps, steps[max(steps)]
            # The job that completes the highest step will come here itself.
            if highest.is_complete:
                report = read_report(client, self.run_id, highest)
                with render(report) as artifacts:
                    StepWriter(client, run, highest, report, self.full).show(artifacts, model_id)

    def write(self, artifacts: Artifacts, model_id: str | None, models: Sequence[Model]) -> None:
        """Claim the step, fill it, and mark it complete."""
        step = self.step
        self._log(params=step.claim)
        # Otherwise the step holds these numbers in other bytes, which must stay.
        has_same_bytes = artifacts.sha256 == step.sha256
        if has_same_bytes:
            self.client.log_artifact(self.run_id, str(artifacts.numbers), step.key)
        self._add_review()
        if self.full or self._has_own_page():
            self.client.log_artifact(self.run_id, str(artifacts.reports / "report.html"), step.key)
        log_samples(self.client, self.run, self.report, step.prefix)
        params = params_of(self.report, self.keys, step.number, self.run.data.params)
        self._log(params=params | {model.param(step): model.uri for model in models})
        self._log_metrics(self._metrics(has_same_bytes), step, model_id)
        if model_id is not None:
            self._link(model_id)
        higher = [s for s in self.logged_steps.values() if s.is_complete and s.number > step.number]
        if higher:
            self._retire_metrics(higher[-1], model_id)
        else:
            self.show(artifacts, model_id)
        self._log(tags={step.key: COMPLETE})

    def _has_own_page(self) -> bool:
        """Tell whether the step was logged with a page, which must show any new review."""
        key, is_known = self.step.key, self.step.number in self.logged_steps
        files = self.client.list_artifacts(self.run_id, key) if is_known else []
        return any(file.path == f"{key}/report.html" for file in files)

    def _metrics(self, has_same_bytes: bool) -> dict[str, float]:
        """Leave out the counts of lights where an earlier release may have logged others.

        A second value with the same key, step and time would break the user's next ``log_model``.
        """
        if has_same_bytes or not self.step.is_complete:
            return self.entries.metrics
        return {k: v for k, v in self.entries.metrics.items() if k not in self.entries.counts}

    def _add_review(self) -> None:
        step = self.step
        if self.report.review is None:
            return
        text, sha256 = review_content(self.report.review)
        self.client.log_text(self.run_id, text, review_path(step.key, sha256))
        if step.reviews[-1:] != (sha256,):
            self._log(params={review_param(step.key, len(step.reviews)): sha256})
            self.step = replace(step, reviews=(*step.reviews, sha256))

    def show(self, artifacts: Artifacts, model_id: str | None) -> None:
        """Make the run's overview that of this step, with nothing left of another."""
        self._retire_metrics(self.step, model_id)
        self._replace_artifacts(artifacts)
        self._replace_tags()

    def _retire_metrics(self, highest: Step, model_id: str | None) -> None:
        """Log NaN at the highest step for each metric that it lacks.

        MLflow cannot remove a metric, and its overview shows the last value of each.
        """
        prefix = f"{self.step.prefix}/"
        # A step's timestamp tells our points from the user's own, such as "validation/loss".
        ours = {(step.number, step.timestamp) for step in self.logged_steps.values()}
        latest = self.run.data.to_proto().metrics
        last_steps = {
            point.key: point.step
            for point in latest
            if point.key.startswith(prefix)
            and (point.step, point.timestamp) in ours
            and not math.isnan(point.value)
        }
        last_steps |= dict.fromkeys(self.entries.metrics, self.step.number)
        current = {point.key for point in latest if point.step >= highest.number}
        stale = [k for k, last in last_steps.items() if last < highest.number and k not in current]
        self._log_metrics(dict.fromkeys(stale, math.nan), highest, model_id)

    def _log_metrics(self, values: Mapping[str, float], step: Step, model_id: str | None) -> None:
        link: dict[str, Any] = {"model_id": model_id} if model_id else {}
        self._log(metrics=values, timestamp=step.timestamp, step=step.number, **link)

    def _link(self, model_id: str) -> None:
        from mlflow.entities import LoggedModelInput

        inputs = self.run.inputs.model_inputs if self.run.inputs else []
        if all(model.model_id != model_id for model in inputs):
            self.client.log_inputs(self.run_id, models=[LoggedModelInput(model_id)])

    def _replace_artifacts(self, artifacts: Artifacts) -> None:
        figures = f"{self.step.prefix}/figures"
        if self.logged_steps:
            logged = self.client.list_artifacts(self.run_id, figures)
            artifacts.replace_figures((file.path for file in logged), self.step.number)
        self.client.log_artifacts(self.run_id, str(artifacts.reports), self.step.prefix)
        if any(artifacts.figures.iterdir()):
            self.client.log_artifacts(self.run_id, str(artifacts.figures), figures)

    def _replace_tags(self) -> None:
        prefix, number, logged = self.step.prefix, self.step.number, self.run.data.tags
        for key in logged:
            if describes_a_report(key, prefix) and key not in self.entries.tags:
                self.client.delete_tag(self.run_id, key)
        found = logged.get(DESCRIPTION, "")
        description = with_lights(found, self.report, prefix, number, self.step.label)
        self._log(
            tags={**self.entries.tags, DESCRIPTION: description, f"{prefix}/step": str(number)}
        )


def write_monitor(
    client: "MlflowClient", run: "Run", prefix: str, monitor: Monitor, file: Path, kept: Path | None
) -> None:
    """Bring a run up to date. ``file`` is the saved monitor, and ``kept`` what the run has now.

    The monitor's file and its page are replaced, and each period is a step.
    """
    run_id, now = run.info.run_id, time.time_ns() // 1_000_000
    if steps_of(run, prefix):
        raise InputError(f"Run {run_id} holds reports as steps. Use another run or prefix.")
    before: list[Report] = list(reports_replaced(kept, file).values()) if kept else []
    keys = RunKeys(prefix, run.data.metrics)
    verdict, logged = keys.spell("verdict"), run.data.tags.get(f"{prefix}/light")
    for step, report in enumerate(monitor.values()):
        old = Entries(before[step], keys).metrics if step < len(before) else {}
        # MLflow deletes no point, so NaN takes the place of a value that the step no longer has.
        new = dict.fromkeys(old, math.nan) | Entries(report, keys).metrics
        # A search reads a metric's last step, so that has the verdict on the whole monitor.
        if step == len(before) - 1 and logged in tuple(Light):
            old[verdict] = Light(logged).severity
        if step == len(monitor) - 1 and monitor.light:
            new[verdict] = monitor.light.severity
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
