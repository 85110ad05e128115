"""Write one step into a run, in an order that a second attempt can complete."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from skvalid.results import Report
from skvalid.tracking.artifacts import Artifacts
from skvalid.tracking.description import DESCRIPTION, with_lights
from skvalid.tracking.entries import Entries, describes_a_report, params_of
from skvalid.tracking.steps import COMPLETE, Step, steps_of

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run


class StepWriter:
    """Sends a report to a run. Every write can be repeated without effect."""

    def __init__(self, client: "MlflowClient", run: "Run", step: Step, report: Report) -> None:
        self.client, self.run, self.step, self.report = client, run, step, report
        self.run_id: str = run.info.run_id
        self.entries = Entries(report, step.prefix)

    def write(self, artifacts: Artifacts, model_id: str | None) -> None:
        """Claim the step, fill it, and mark it complete."""
        step = self.step
        self._log_params({step.key: step.record})
        self.client.log_artifacts(self.run_id, str(artifacts.reports), step.key)
        self._log_params(params_of(self.report, step.prefix, step.number, self.run.data.params))
        self._log_metrics(model_id)
        earlier = steps_of(self.run, step.prefix)
        if not any(other.is_complete and other.number > step.number for other in earlier.values()):
            self._replace_artifacts(artifacts, has_earlier=bool(earlier))
            self._replace_tags()
        self._log_tags({step.key: COMPLETE})

    def _log_metrics(self, model_id: str | None) -> None:
        from mlflow.entities import LoggedModelInput, Metric

        metrics = [
            Metric(key, value, self.step.timestamp, self.step.number, model_id=model_id)
            for key, value in self.entries.metrics.items()
        ]
        self.client.log_batch(self.run_id, metrics=metrics, synchronous=True)
        inputs = self.run.inputs.model_inputs if self.run.inputs else []
        if model_id is not None and all(model.model_id != model_id for model in inputs):
            self.client.log_inputs(self.run_id, models=[LoggedModelInput(model_id)])

    def _replace_artifacts(self, artifacts: Artifacts, has_earlier: bool) -> None:
        figures = f"{self.step.prefix}/figures"
        if has_earlier:
            logged = self.client.list_artifacts(self.run_id, figures)
            artifacts.blank_out((file.path for file in logged), self.step.number)
        self.client.log_artifacts(self.run_id, str(artifacts.reports), self.step.prefix)
        if any(artifacts.figures.iterdir()):
            self.client.log_artifacts(self.run_id, str(artifacts.figures), figures)

    def _replace_tags(self) -> None:
        prefix, number, logged = self.step.prefix, self.step.number, self.run.data.tags
        for key in logged:
            if describes_a_report(key, prefix) and key not in self.entries.tags:
                self.client.delete_tag(self.run_id, key)
        description = with_lights(logged.get(DESCRIPTION, ""), self.report, prefix, number)
        self._log_tags(
            {**self.entries.tags, DESCRIPTION: description, f"{prefix}/step": str(number)}
        )

    def _log_params(self, params: Mapping[str, str]) -> None:
        from mlflow.entities import Param

        batch = [Param(key, value) for key, value in params.items()]
        self.client.log_batch(self.run_id, params=batch, synchronous=True)

    def _log_tags(self, tags: Mapping[str, str]) -> None:
        from mlflow.entities import RunTag

        batch = [RunTag(key, value) for key, value in tags.items()]
        self.client.log_batch(self.run_id, tags=batch, synchronous=True)
