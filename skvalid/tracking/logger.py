"""Log reports to MLflow, and read them back."""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import pandas as pd

from skvalid.data.limits import require_choice
from skvalid.exceptions import InputError, TrackingError
from skvalid.monitoring.monitor import DEFAULT_TITLE, Monitor
from skvalid.results import Comparison, FoldReports, Report, Result
from skvalid.results.folds import report_of_folds
from skvalid.results.formatting import list_some
from skvalid.suite import Suite
from skvalid.tracking import runs
from skvalid.tracking.artifacts import Artifacts, FigureFormat, rendered
from skvalid.tracking.comparisons import read_comparison, write_comparison
from skvalid.tracking.connection import connect, public_uri
from skvalid.tracking.description import DEFAULT_PREFIX
from skvalid.tracking.keys import require_prefix
from skvalid.tracking.models import named_models
from skvalid.tracking.steps import (
    Step,
    named_steps,
    read_report,
    steps_of,
    tabulate,
    unfinished,
)
from skvalid.tracking.writing import MONITOR_FILE, StepWriter, place_in, write_monitor

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run
    from mlflow.entities.model_registry import ModelVersion

# MLflow's UI holds a step in a double.
_MAX_STEP = 2**53
_MAX_LABEL = 80
_SUITE_FILE = "suite.json"


@dataclass(frozen=True, repr=False)
class MlflowLogger:
    """Keep reports in MLflow: values as metrics, lights as tags, pages and figures as artifacts.

    It sends none of MLflow's telemetry. It does not change MLflow's tracking URI, or its active
    experiment, run and model.

    Parameters
    ----------
    experiment : str, optional
        The experiment in which new runs are opened, and which ``history`` reads. It is created if
        it does not exist. By default it is MLflow's current experiment.
    tracking_uri : str, optional
        The address of the tracking store. By default it is MLflow's current one, which without any
        set-up is ``mlflow.db`` in the working directory.
    prefix : str, default "validation"
        The start of every key and artifact path. Two prefixes keep two series apart in one run.
    detail : {"summary", "full"}, default "summary"
        "summary" logs each check's value and light, each feature's PSI, and the intervals and
        figures of what counts in the verdict. "full" logs every number and figure, and a page for
        each step. ``load`` gives the whole report in both cases.
    figure_format : {"json", "html"}, default "json"
        Each figure as plotly's JSON, or as a self-contained page of about 2 MB.
    png : bool, default True
        Also log pictures, which MLflow's UI shows: one for each answer or, with ``detail="full"``,
        one for each figure. Each takes about 0.1 seconds.

    Examples
    --------
    >>> from skvalid import MlflowLogger, datasets, validate
    >>> loans = datasets.make_credit_portfolio()  # doctest: +SKIP
    >>> report = validate(loans, target="default", prediction="pd")  # doctest: +SKIP
    >>> logger = MlflowLogger("retail-pd")
    >>> run_id = logger.log(report, label="2025-03")  # doctest: +SKIP
    >>> logger.load(run_id) == report  # doctest: +SKIP
    True
    """

    experiment: str | None = None
    tracking_uri: str | None = None
    prefix: str = DEFAULT_PREFIX
    _: KW_ONLY
    detail: Literal["summary", "full"] = "summary"
    figure_format: FigureFormat = "json"
    png: bool = True

    def __post_init__(self) -> None:
        _require_text(experiment=self.experiment, tracking_uri=self.tracking_uri)
        require_prefix(self.prefix)
        require_choice("detail", self.detail, ("summary", "full"))
        if self.figure_format not in get_args(FigureFormat):
            raise InputError(
                f"figure_format is 'json' or 'html', not {self.figure_format!r}. PNG pictures are "
                "logged as well, unless png=False."
            )

    @property
    def _full(self) -> bool:
        return self.detail == "full"

    def log(
        self,
        report_or_result: Report | Result | FoldReports | Comparison | Monitor,
        run_id: str | None = None,
        step: int | None = None,
        model_id: str | None = None,
        *,
        label: str | None = None,
        model_version: "ModelVersion | tuple[str, int | str] | None" = None,
    ) -> str:
        """Log a report as one step of a run.

        Logging the same report again is safe: it adds only what is missing. To add a
        review to a logged step, log ``load(run_id, step).reviewed(review)`` to the same run.

        Parameters
        ----------
        report_or_result : Report, Result, FoldReports, Comparison or Monitor
            A result is logged as a report of one check. Folds are logged as a report of each
            check's mean, with the pooled verdict and the segments ``fold_0``, ``fold_1`` and so
            on. A comparison puts its differences in the run and each report in a child run. A
            monitor brings one run up to date, with a step for each period. These two take no other
            argument than ``run_id``.
        run_id : str, optional
            The run to log to. By default it is the active run, or else the run in
            ``MLFLOW_RUN_ID``. If there is neither, a new run is started and ended.
        step : int, optional
            The step's number. By default it is the step that already has this label or holds this
            report, or else the next step.
        model_id : str, optional
            A logged model, which gets the metrics, and the verdict as the tag ``<prefix>_light``.
            By default MLflow's active model, if any, gets the metrics and no verdict.
        label : str, optional
            The step's name, such as ``"2025-03"``. It is unique in the run, and never changes.
        model_version : ModelVersion or (str, int), optional
            A version of a registered model, or its name and number, which gets the same tag.

        Returns
        -------
        str
            The run's id.

        Raises
        ------
        InputError
            If the step holds a different report, or has a different label.
        TrackingError
            If MLflow fails, the run is deleted or a disk is full. The message says how to complete
            a step that was begun.
        """
        _require_text(run_id=run_id, model_id=model_id, label=label)
        if isinstance(report_or_result, Comparison | Monitor):
            if any(given is not None for given in (step, model_id, label, model_version)):
                raise InputError(
                    "A comparison or a monitor takes no step, label or model. To give a model its "
                    "verdict, log one report: log(reports[name], model_version=...)."
                )
            if isinstance(report_or_result, Monitor):
                return self._log_monitor(report_or_result, run_id)
            return self._log_comparison(report_or_result, run_id)
        report, step = _as_report(report_or_result), _as_step(step)
        if label and len(label) > _MAX_LABEL:
            raise InputError(f"label must have at most {_MAX_LABEL} characters, not {len(label)}.")
        models = named_models(model_id, model_version)

        def render(one: Report) -> AbstractContextManager[Artifacts]:
            return rendered(one, self.figure_format, self.png, self._full)

        with render(report) as artifacts, connect(self.tracking_uri, "log to") as client:
            model_id = runs.find_model(client, model_id)
            for model in models:
                model.require(client)
            run = runs.run_to_log_to(client, run_id, self.experiment, report.title)
            if f"{self.prefix}/monitor" in run.data.tags:
                raise InputError(
                    f"Run {run.info.run_id} holds a monitor. Use another run or prefix."
                )
            step_of_run, shown = place_in(client, run, self.prefix, report, artifacts, step, label)
            writer = StepWriter(client, run, step_of_run, shown, self._full)
            writer.log(artifacts, render, model_id, models)
        return writer.run_id

    def _log_comparison(self, comparison: Comparison, run_id: str | None) -> str:
        with connect(self.tracking_uri, "log to") as client:
            if runs.find_model(client, None):
                raise InputError(
                    "MLflow would tie every candidate's metrics to its active model. Call "
                    "mlflow.clear_active_model() before you log a comparison."
                )
            run = runs.run_to_log_to(client, run_id, self.experiment, comparison.title)
            try:
                write_comparison(client, run, self.prefix, comparison, self.log)
            except Exception as error:
                again = f"Log the comparison again with run_id={run.info.run_id!r}."
                if isinstance(error, TrackingError):
                    raise TrackingError(f"{error} {again}") from None
                if not isinstance(error, InputError):
                    error.add_note(again)
                raise
        return str(run.info.run_id)

    def _log_monitor(self, monitor: Monitor, run_id: str | None) -> str:
        with self._storing(monitor, MONITOR_FILE, run_id) as (client, run, path, kept):
            write_monitor(client, run, self.prefix, monitor, path, kept)
        return str(run.info.run_id)

    @contextmanager
    def _storing(
        self, saved: Monitor | Suite, file: str, run_id: str | None
    ) -> Iterator[tuple["MlflowClient", "Run", Path, Path | None]]:
        """Open the run, and give the newly saved file and the one that the run holds, if any."""
        title = (saved.suite if isinstance(saved, Monitor) else saved).title or DEFAULT_TITLE
        with tempfile.TemporaryDirectory() as folder:
            saved.save(path := Path(folder, file))
            with connect(self.tracking_uri, "log to") as client:
                run = runs.run_to_log_to(client, run_id, self.experiment, title)
                yield client, run, path, self._fetch(client, run.info.run_id, file, folder)

    def load(self, run_id: str, step: int | None = None) -> Report:
        """Read a logged report back. It equals the one that was logged, with its latest review.

        Parameters
        ----------
        run_id : str
            The run's id, which ``log`` returned.
        step : int, optional
            The step's number. By default it is the highest step.

        Returns
        -------
        Report

        Raises
        ------
        TrackingError
            If there is no such step, it is unfinished, or its file has changed since.
        """
        step = _as_step(step)
        _require_text(run_id=run_id)
        with connect(self.tracking_uri, "read from") as client:
            steps = steps_of(client.get_run(run_id), self.prefix)
            if not steps:
                raise TrackingError(f"Run {run_id} has no report under the prefix {self.prefix!r}.")
            if step is not None and step not in steps:
                known = list_some([str(number) for number in reversed(steps)], limit=12)
                raise TrackingError(f"Run {run_id} has no step {step}. It has {known}.")
            return read_report(client, run_id, steps[max(steps) if step is None else step])

    def log_suite(self, suite: Suite, run_id: str | None = None) -> str:
        """Keep a fitted suite in a run, as the file ``<prefix>/suite.json`` of ``Suite.save``.

        Parameters
        ----------
        suite : Suite
            It must be fitted. A run holds one suite under each prefix.
        run_id : str, optional
            The run to log to. By default it is the active run, or else the run in
            ``MLFLOW_RUN_ID``. If there is neither, a new run is started and ended.

        Returns
        -------
        str
            The run's id.

        Raises
        ------
        InputError
            If the run holds a different suite, on which its reports may depend.
        """
        _require_text(run_id=run_id)
        with self._storing(suite, _SUITE_FILE, run_id) as (client, run, path, kept):
            if kept is None:
                client.log_artifact(run.info.run_id, str(path), self.prefix)
            elif kept.read_bytes() != path.read_bytes():
                raise InputError(
                    f"Run {run.info.run_id} already holds a different suite under the prefix "
                    f"{self.prefix!r}. Use a new run or another prefix."
                )
            runs.finish_run(client, run)
        return str(run.info.run_id)

    def load_suite(self, run_id: str, estimator: Any = None) -> Suite:
        """Read back the suite that ``log_suite`` kept in a run.

        Parameters
        ----------
        run_id : str
            The run's id, which ``log_suite`` returned.
        estimator : object, optional
            The fitted model, if the suite had one.

        Returns
        -------
        Suite
        """
        with self._stored(run_id, _SUITE_FILE) as path:
            return Suite.load(path, estimator)

    def load_monitor(self, run_id: str, estimator: Any = None) -> Monitor:
        """Read back the monitor that a run holds, with all its periods and revisions.

        Parameters
        ----------
        run_id : str
            The run's id, which ``log`` returned.
        estimator : object, optional
            The fitted model, if the monitor's suite had one.

        Returns
        -------
        Monitor
        """
        with self._stored(run_id, MONITOR_FILE) as path:
            return Monitor.load(path, estimator)

    @contextmanager
    def _stored(self, run_id: str, file: str) -> Iterator[Path]:
        _require_text(run_id=run_id)
        with tempfile.TemporaryDirectory() as folder:
            with connect(self.tracking_uri, "read from") as client:
                path = self._fetch(client, run_id, file, folder)
            if path is None:
                raise TrackingError(
                    f"Run {run_id} has no {Path(file).stem} under the prefix {self.prefix!r}."
                )
            yield path

    def _fetch(self, client: "MlflowClient", run_id: str, file: str, folder: str) -> Path | None:
        name = f"{self.prefix}/{file}"
        if name not in [entry.path for entry in client.list_artifacts(run_id, self.prefix)]:
            return None
        return Path(client.download_artifacts(run_id, name, tempfile.mkdtemp(dir=folder)))

    def history(self, run_id: str | None = None, *, segments: bool = False) -> pd.DataFrame:
        """Tabulate the values and lights over the experiment's runs and steps.

        They are read from each step's own report. An unfinished step is left out with a warning.

        Parameters
        ----------
        run_id : str, optional
            Read only this run. It may belong to any experiment.
        segments : bool, default False
            Add the segments' rows, and a column ``segment`` that is ``None`` for the whole sample.

        Returns
        -------
        DataFrame
            A row for each run, step and check, oldest run and lowest step first: ``run_id``,
            ``run_name``, ``step``, ``label``, ``logged_at``, ``check`` and the columns of
            ``Report.summary``.
        """
        _require_text(run_id=run_id)
        left_out: list[str] = []

        def read(client: "MlflowClient") -> Iterator[tuple["Run", Step, Report]]:
            for run in [client.get_run(run_id)] if run_id else self._runs(client):
                for step in steps_of(run, self.prefix).values():
                    if step.is_complete:
                        yield run, step, read_report(client, run.info.run_id, step)
                    else:
                        left_out.append(unfinished(run.info.run_id, step))

        with connect(self.tracking_uri, "read from") as client:
            table = tabulate(read(client), segments)
        for reason in left_out:
            warnings.warn(f"The history lacks a step. {reason}", stacklevel=2)
        return table

    def comparison(self, run_id: str) -> Comparison:
        """Read back the comparison that a run holds, or else its steps as a series.

        In a series, each report is under its step's label, or under "step 3" if step 3 has none.
        An unfinished step is left out with a warning, and the page says so too.

        Parameters
        ----------
        run_id : str
            The run's id, which ``log`` returned.

        Returns
        -------
        Comparison

        Raises
        ------
        TrackingError
            If the run has no complete step, or a step's file has changed since.
        """
        _require_text(run_id=run_id)
        with connect(self.tracking_uri, "read from") as client:
            if f"{self.prefix}/comparison" in (run := client.get_run(run_id)).data.params:
                return read_comparison(client, run, self.prefix)
            steps = steps_of(run, self.prefix).values()
            reports = {
                name: read_report(client, run_id, step)
                for name, step in named_steps(steps).items()
                if step.is_complete
            }
        left_out = [step for step in steps if not step.is_complete]
        for step in left_out:
            warnings.warn(f"The comparison lacks a step. {unfinished(run_id, step)}", stacklevel=2)
        if not reports:
            raise TrackingError(f"Run {run_id} has no report under the prefix {self.prefix!r}.")
        notes = [f"Step {step.number} is unfinished, and is left out." for step in left_out]
        title = list(reports.values())[-1].title
        return Comparison(reports, series=True, title=title, notes=notes)

    def _runs(self, client: "MlflowClient") -> list["Run"]:
        active = None if self.experiment else runs.active_run(client)
        found = (
            active.info.experiment_id if active else runs.find_experiment(client, self.experiment)
        )
        return list(runs.runs_of(client, found)) if found else []

    def __repr__(self) -> str:
        shown = vars(self) | {"tracking_uri": self.tracking_uri and public_uri(self.tracking_uri)}
        return f"MlflowLogger({', '.join(f'{name}={value!r}' for name, value in shown.items())})"


def _as_report(given: object) -> Report:
    if isinstance(given, Report):
        return given
    if isinstance(given, Result):
        return Report([given])
    if isinstance(given, FoldReports):
        return report_of_folds(given)
    raise InputError(
        f"log takes a Report, a Result, a Comparison, a Monitor or what cross_evaluate returns, "
        f"not a {type(given).__name__}. Call evaluate first."
    )


def _as_step(step: object) -> int | None:
    if step is None:
        return None
    if isinstance(step, bool) or not isinstance(step, Integral) or not 0 <= int(step) <= _MAX_STEP:
        raise InputError(f"step must be a whole number from 0, not {step!r}.")
    return int(step)


def _require_text(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None and not (isinstance(value, str) and value):
            found = "empty" if isinstance(value, str) else f"of type {type(value).__name__}"
            raise InputError(f"{name} must be text, but it is {found}.")
