import dataclasses
import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import mlflow
import pandas as pd
import plotly.io
import pytest
from mlflow.tracking.default_experiment import registry

import skvalid
from skvalid import InputError, Suite, TrackingError, checks
from skvalid.render.static import notice_png, png
from skvalid.tracking import MlflowLogger
from skvalid.tracking.writing import StepWriter


def points(client, run_id, key):
    return sorted((point.step, point.value) for point in client.get_metric_history(run_id, key))


def artifacts(client, run_id):
    return Path(client.download_artifacts(run_id, "validation"))


@pytest.mark.slow
def test_a_real_model_is_logged_and_read_back(lendingclub, client):
    logger = MlflowLogger("pd-model", detail="full")
    roles = {"target": "default", "prediction": "pd", "grade": "grade", "date": "date"}
    report = skvalid.validate(
        lendingclub.test, reference=lendingclub.train, features=lendingclub.features, **roles
    )
    run_id = logger.log(report)
    assert logger.load(run_id) == report

    run = client.get_run(run_id)
    metrics, tags, params = run.data.metrics, run.data.tags, run.data.params
    assert run.info.status == "FINISHED"
    for name, result in report.items():
        assert metrics.get(f"validation/{name}") == (
            None if pd.isna(result.value) else result.value
        )
        assert tags.get(f"validation/light/{name}") == result.light
        assert f"|{name}&emsp;|" in tags["mlflow.note.content"] or not result.light
    for feature, value in report["feature_psi"].table[["feature", "value"]].to_numpy():
        assert metrics[f"validation/feature_psi/by/{feature}"] == value
    assert metrics["validation/gini/low"] == report["gini"].interval[0]
    assert metrics["validation/n_red"] == (report.summary()["counts_as"] == "red").sum()
    assert tags["validation/light"] == report.light
    assert json.loads(params["validation/params/gini"])["thresholds"] == [0.2, 0.1]
    assert params["validation/steps/0/digest/reference"] == report.samples["reference"].digest

    folder = artifacts(client, run_id)
    assert (folder / "report.html").read_bytes() == report.to_html().encode()
    assert skvalid.Report.from_json(folder / "report.json") == report
    assert plotly.io.read_json(folder / "figures" / "feature_psi.json").data
    pictures = {path.stem for path in folder.glob("figures/*.png")}
    assert pictures == {name for name, result in report.items() if result.chart}
    assert not [key for key in tags if "not_finite" in key]
    assert not [key for key in metrics if "2011" in key]


@pytest.mark.slow
def test_by_default_a_figure_is_also_a_picture_until_a_step_lacks_it(client, report_of, chart):
    logger, report = MlflowLogger("pd-model"), report_of({"gini": {"chart": chart}})
    run_id = logger.log(report)
    figures = artifacts(client, run_id) / "figures"
    assert {path.name for path in figures.iterdir()} == {"gini.json", "gini.png"}
    assert (figures / "gini.png").read_bytes() == png(report["gini"])
    logger.log(report_of({"gini": 0.5}), run_id)
    notice = notice_png("Step 1 has no such figure. Earlier reports are in the folder steps.")
    assert (artifacts(client, run_id) / "figures" / "gini.png").read_bytes() == notice


def test_a_label_names_one_step_for_good(logger, client, report_of):
    march, april = report_of({"gini": 0.3}), report_of({"gini": 0.4})
    run_id = logger.log(march, label="2025-03")
    logger.log(march, run_id)
    assert "2025&#45;03 (step 0)" in client.get_run(run_id).data.tags["mlflow.note.content"]
    with pytest.raises(InputError, match=r"Step 0 .* already holds a different report"):
        logger.log(april, run_id, label="2025-03")
    with pytest.raises(InputError, match="already has the label '2025-03'"):
        logger.log(april, run_id, step=1, label="2025-03")
    with pytest.raises(InputError, match="label '2025-03', which cannot change to '2025-04'"):
        logger.log(march, run_id, label="2025-04")
    logger.log(april, run_id)
    assert logger.history()["label"].tolist() == ["2025-03", None]
    logger.log(april, run_id, label="2025-04")
    assert logger.history()["label"].tolist() == ["2025-03", "2025-04"]


def test_hard_names_and_values_all_arrive(client, report_of, chart):
    logger = MlflowLogger("pd-model", detail="full", png=False)
    names = ["lift@10%", "age [yrs]", "age (yrs)", "Доход", "../x", 7, "7", "", "a//b", "é", "№"]
    names += ["x" * 300, "x" * 301, "/", "a\n", "."]
    table = pd.DataFrame({"feature": names, "value": range(len(names))})
    values = {"c": {"table": table}, "inf": math.inf, "tiny": 3e-300}
    values |= {name: {"value": -1, "chart": chart} for name in ("../x", "A", "a", "y" * 300)}
    segments = {level: report_of({"gini": 0.25}) for level in ("N/A", "<25", 36)}
    report = report_of(values, segments=segments, by="band")
    run_id = logger.log(report)

    data = client.get_run(run_id).data
    by_feature = [
        value for key, value in data.metrics.items() if key.startswith("validation/c/by/")
    ]
    assert sorted(by_feature) == list(range(len(names)))
    assert data.metrics["validation/tiny"] == 3e-300
    assert not {"validation/inf", "validation/c"} & data.metrics.keys()
    assert data.tags["validation/not_finite/inf"] == "inf"
    assert data.tags["validation/not_finite/c"] == "nan"
    assert data.metrics["validation/segment/N/A/gini"] == 0.25
    assert data.tags["validation/segment/36/lights"] == '{"gini": "green"}'
    assert len(list((artifacts(client, run_id) / "figures").iterdir())) == 4
    assert logger.load(run_id) == report
    history = logger.history(segments=True)
    assert history["segment"].tolist()[-4:] == [None, "N/A", "<25", 36]


def test_steps_build_a_history_in_any_order(logger, client, report_of):
    reports = {step: report_of({"gini": step / 100}) for step in (2, 9, 11)}
    reports[10] = report_of({"gini": {"value": 0.1, "light": "red"}})
    run_id = logger.log(reports[2], step=2)
    logger.log(reports[10], run_id, step=10)
    logger.log(reports[9], run_id, step=9)

    tags = client.get_run(run_id).data.tags
    assert (tags["validation/light"], tags["validation/step"]) == ("red", "10")
    assert "🔴 red.** Model validation report, step 10." in tags["mlflow.note.content"]
    assert skvalid.Report.from_json(artifacts(client, run_id) / "report.json") == reports[10]
    assert logger.load(run_id) == reports[10]
    assert logger.load(run_id, step=9) == reports[9]

    logger.log(reports[11], run_id)
    expected = [(2, 0.02), (9, 0.09), (10, 0.1), (11, 0.11)]
    assert points(client, run_id, "validation/gini") == expected
    other = logger.log(reports[2])
    history = logger.history()
    assert list(zip(history["step"], history["value"], strict=True)) == [*expected, (0, 0.02)]
    assert history["run_id"].tolist() == [run_id] * 4 + [other]
    assert history["light"].tolist() == ["green", "green", "red", "green", "green"]
    assert len(logger.history(other)) == 1
    assert MlflowLogger("unused").history().dtypes.equals(history.dtypes)
    with pytest.raises(TrackingError, match=r"no step 3\. It has 11, 10, 9 and 2"):
        logger.load(run_id, step=3)
    with pytest.raises(TrackingError, match="no report under the prefix 'other'"):
        MlflowLogger(prefix="other").load(run_id)


def test_a_step_takes_its_own_report_again_and_no_other(logger, client, report_of):
    report = report_of({"gini": 0.5})
    run_id = logger.log(report)
    before = client.get_run(run_id).data.to_dictionary()
    logger.log(report, run_id)
    logger.log(logger.load(run_id), run_id, step=0)
    with pytest.raises(InputError, match=r"Step 0 .* different report"):
        logger.log(report_of({"gini": 0.6}), run_id, step=0)
    assert client.get_run(run_id).data.to_dictionary() == before
    assert points(client, run_id, "validation/gini") == [(0, 0.5)]


def test_a_changed_file_is_noticed_and_repaired(logger, client, report_of):
    report = report_of({"gini": 0.512})
    run_id = logger.log(report)
    edited = report.to_json().replace("0.512", "0.612")
    client.log_text(run_id, edited, "validation/steps/0/report.json")
    with pytest.raises(TrackingError, match="has changed since it was logged"):
        logger.load(run_id)
    logger.log(report, run_id)
    assert logger.load(run_id) == report


def test_nothing_of_an_earlier_step_passes_for_the_highest(logger, client, report_of, chart):
    first = report_of(
        {"gini": {"params": {"top": 1}}, "gone": {"value": 1, "light": "red", "chart": chart}},
        segments={"old": report_of({"gini": 0.1})},
        skipped={"psi": "No reference."},
    )
    run_id = logger.log(first)
    client.set_tag(run_id, "validation/lighthouse", "mine")
    logger.log(report_of({"gini": {"value": 0.5, "params": {"top": 2}}}), run_id)

    data = client.get_run(run_id).data
    assert {key: value for key, value in data.tags.items() if key.startswith("validation")} == {
        "validation/answer/other": "green",
        "validation/light": "green",
        "validation/light/gini": "green",
        "validation/lighthouse": "mine",
        "validation/step": "1",
        "validation/steps/0": "complete",
        "validation/steps/1": "complete",
    }
    assert "gone" not in data.tags["mlflow.note.content"]
    assert not plotly.io.read_json(artifacts(client, run_id) / "figures" / "gone.json").data
    assert data.params["validation/params/gini"] == '{"top": 1}'
    assert data.params["validation/steps/1/params/gini"] == '{"top": 2}'


def overview(client, run_id):
    """What MLflow shows of each check, with None for NaN."""
    metrics = client.get_run(run_id).data.metrics
    shown = {key.removeprefix("validation/"): value for key, value in metrics.items()}
    lights = re.compile(r"(inner/)?(n_|verdict|answer/)")
    return {k: None if math.isnan(v) else v for k, v in shown.items() if not lights.match(k)}


def test_a_value_that_vanishes_is_nan_in_the_overview(logger, client, report_of):
    first = {"gone": {"value": 1, "interval": (0, 2)}, "grey": 2, "infinite": 3, "kept": 4}
    run_id = logger.log(report_of(first))
    client.log_metric(run_id, "validation/loss", 7)
    MlflowLogger(prefix="validation/inner").log(report_of({"gone": 8}), run_id)
    for kept in (5, 5, 6):
        logger.log(report_of({"grey": math.nan, "infinite": math.inf, "kept": kept}), run_id)

    shown = overview(client, run_id)
    vanished = dict.fromkeys(["gone", "gone/low", "gone/high", "grey", "infinite"])
    assert shown == vanished | {"kept": 6, "loss": 7, "inner/gone": 8}
    assert [step for step, _ in points(client, run_id, "validation/gone")] == [0, 1]
    logger.log(report_of({"gone": -9}), run_id)
    assert overview(client, run_id)["gone"] == -9


def test_a_lower_step_adds_no_value_to_the_overview(logger, client, report_of):
    run_id = logger.log(report_of({"gini": -0.5}), step=5)
    for step in (3, 3, 4):
        logger.log(report_of({"gini": 0.1, "ks": 0.2}), run_id, step)
    assert overview(client, run_id) == {"gini": -0.5, "ks": None}
    assert [step for step, _ in points(client, run_id, "validation/ks")] == [3, 4, 5]


@pytest.mark.parametrize(("slow", "fast"), [(1, 2), (2, 1)])
def test_two_jobs_at_once_leave_the_highest_step_on_show(
    logger, client, report_of, monkeypatch, slow, fast
):
    reports = {1: report_of({"low": {"value": 1, "light": "red"}}), 2: report_of({"high": 2})}
    run_id = logger.log(report_of({"high": 0}))

    def let_the_other_job_in_first(writer, *arguments):
        patch.undo()
        logger.log(reports[fast], run_id, fast)
        writer.write(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(StepWriter, "write", let_the_other_job_in_first)
        logger.log(reports[slow], run_id, slow)
    tags = client.get_run(run_id).data.tags
    assert (tags["validation/step"], tags["validation/light"]) == ("2", "green")
    assert "validation/light/low" not in tags
    assert overview(client, run_id) == {"low": None, "high": 2}
    assert skvalid.Report.from_json(artifacts(client, run_id) / "report.json") == reports[2]


def test_a_prefix_that_folds_like_another_is_refused(logger, client, report):
    run_id = logger.log(report)
    with pytest.raises(InputError, match="cannot tell from 'Validation'"):
        MlflowLogger(prefix="Validation").log(report, run_id)


def test_a_later_format_is_refused(logger, client, report_of):
    run_id = logger.log(report_of({"gini": 0.5}))
    client.log_param(run_id, "validation/steps/1", '{"format": 2}')
    with pytest.raises(TrackingError, match="Upgrade skvalid"):
        logger.load(run_id)


def test_a_result_with_its_figure_as_a_page(client, books):
    result = checks.FeaturePSI(features=["dti"]).fit(books.train).evaluate(books.test)
    logger = MlflowLogger("pd-model", figure_format="html", png=False)
    run_id = logger.log(result)
    (page,) = (artifacts(client, run_id) / "figures").iterdir()
    assert page.name == "feature_psi.html"
    assert 1e6 < page.stat().st_size < 2.5e6
    assert logger.load(run_id)["feature_psi"] == result


def test_folds_are_segments_under_their_mean_and_worst_light(logger, client, books):
    members = [checks.Gini(), checks.Brier(), checks.ScoreBands()]
    folds = skvalid.cross_evaluate(Suite(members, **books.roles), books.train, cv=3)
    run_id = logger.log(folds)
    data, ginis = client.get_run(run_id).data, pd.Series([fold["gini"].value for fold in folds])
    assert data.metrics["validation/gini"] == ginis.mean()
    assert data.metrics["validation/gini/std"] == ginis.std()
    assert data.metrics["validation/segment/fold_2/gini"] == ginis[2]
    assert data.tags["validation/light"] == folds.light
    assert list(logger.load(run_id).segments.values()) == list(folds)


def test_a_grey_fold_is_not_hidden_by_a_yellow_one(logger, report_of):
    folds = [report_of({"gini": {"value": 0.5, "light": "yellow"}})]
    folds += [report_of({"gini": {"light": "grey"}})]
    with pytest.raises(skvalid.ValidationError, match=r"mean of 1 fold is 0\.5"):
        logger.load(logger.log(skvalid.FoldReports(folds))).raise_on("red")


def test_the_active_run_is_used_and_left_as_it_was(logger, client, report_of, other_store):
    report = report_of({"gini": 0.5})
    with mlflow.start_run(experiment_id=client.create_experiment("mine")) as active:
        environment, uri = dict(os.environ), mlflow.get_tracking_uri()
        assert logger.log(report) == active.info.run_id
        assert MlflowLogger("x", other_store).log(report) != active.info.run_id
        assert MlflowLogger().history()["run_id"].tolist() == [active.info.run_id]
        assert mlflow.active_run() is active
        assert client.get_run(active.info.run_id).info.status == "RUNNING"
        assert (dict(os.environ), mlflow.get_tracking_uri()) == (environment, uri)
    assert logger.log(report) != active.info.run_id
    assert mlflow.active_run() is None


def test_mlflows_current_experiment_is_the_default(client, report_of, monkeypatch):
    def experiment_used():
        run = client.get_run(MlflowLogger().log(report_of({"gini": 0.5})))
        return client.get_experiment(run.info.experiment_id).name

    assert experiment_used() == "Default"
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "by name")
    assert experiment_used() == "by name"
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", client.create_experiment("by id"))
    assert experiment_used() == "by id"


def test_a_provider_gives_the_default_experiment(client, report, other_store, monkeypatch):
    notebook = client.create_experiment("the notebook's")
    provider = SimpleNamespace(in_context=lambda: True, get_experiment_id=lambda: notebook)
    monkeypatch.setattr(registry, "_default_experiment_provider_registry", [provider])
    with mlflow.start_run() as mlflows_own:
        pass
    run_id = MlflowLogger().log(report)
    assert client.get_run(run_id).info.experiment_id == mlflows_own.info.experiment_id == notebook
    assert set(MlflowLogger().history()["run_id"]) == {run_id}
    elsewhere = MlflowLogger(tracking_uri=other_store).log(report)
    assert mlflow.MlflowClient(other_store).get_run(elsewhere).info.experiment_id == "0"


def test_the_run_in_the_environment_is_used(logger, client, report, other_store, monkeypatch):
    run_id = client.create_run(client.create_experiment("project")).info.run_id
    monkeypatch.setenv("MLFLOW_RUN_ID", run_id)
    assert logger.log(report) == run_id
    assert set(MlflowLogger().history()["run_id"]) == {run_id}
    assert MlflowLogger("x", other_store).log(report) != run_id
    assert (client.get_run(run_id).info.status, os.environ["MLFLOW_RUN_ID"]) == ("RUNNING", run_id)
    assert mlflow.active_run() is None


@pytest.mark.usefixtures("logged_models")
def test_the_active_model_is_linked_and_checked_first(logger, client, report, other_store):
    model_id = client.create_logged_model(client.create_experiment("models")).model_id
    with mlflow.set_active_model(model_id=model_id):
        run = client.get_run(logger.log(report))
        with pytest.raises(TrackingError, match=rf"{model_id}.*clear_active_model"):
            MlflowLogger("x", other_store).log(report)
    assert [model.model_id for model in run.inputs.model_inputs] == [model_id]
    assert "validation_light" not in client.get_logged_model(model_id).tags
    assert "validation/gini" in {point.key for point in client.get_logged_model(model_id).metrics}
    assert mlflow.MlflowClient(other_store).get_experiment_by_name("x") is None


@pytest.mark.filterwarnings("ignore:.*Add type hints")
@pytest.mark.usefixtures("logged_models")
def test_metrics_are_tied_to_a_model_and_a_later_model_can_be_logged(logger, client, report_of):
    report = report_of({"gini": 0.5})
    with pytest.raises(TrackingError, match="m-unknown"):
        logger.log(report, model_id="m-unknown")
    assert client.get_experiment_by_name("pd-model") is None

    experiment_id = client.create_experiment("pd-model")
    model_id = client.create_logged_model(experiment_id).model_id
    with mlflow.start_run(experiment_id=experiment_id):
        for given in (None, model_id, model_id):
            run_id = logger.log(report, model_id=given)
        logger.log(report_of({"ks": 0.3}), step=1, model_id=model_id)
        logger.log(report_of({"psi": 0.3}), step=2)
        later = mlflow.pyfunc.log_model(
            name="later", python_model=lambda model_input: model_input, pip_requirements=[]
        )
    for model in map(client.get_logged_model, (model_id, later.model_id)):
        assert [m.value for m in model.metrics if (m.key, m.step) == ("validation/gini", 0)] == [
            0.5
        ]
    assert points(client, run_id, "validation/gini")[:-1] == [(0, 0.5)]


@pytest.mark.parametrize(
    "arguments",
    [
        *({"step": step} for step in (-1, 1.0, True, "3")),
        *({"label": label} for label in (202503, "", "x" * 81)),
        *({"model_version": version} for version in (3, "pd/3", ("pd", "latest"), ("pd",))),
        {"run_id": 3},
    ],
)
def test_bad_arguments_are_named(arguments, report_of):
    with pytest.raises(InputError, match=next(iter(arguments))):
        MlflowLogger().log(report_of({"gini": 0.5}), **arguments)


def test_only_results_are_logged():
    with pytest.raises(InputError, match=r"not a Gini\. Call evaluate"):
        MlflowLogger().log(checks.Gini())


# MLflow sends what is handed to its telemetry client. Here that client is absent, or it collects
# into a list, so nothing can be sent even if this test fails.
TELEMETRY_PROBE = """
import os, sys
import skvalid
from skvalid.tracking import MlflowLogger, mlflow_metrics

assert "mlflow" not in sys.modules
mlflow_metrics(["gini"])
import mlflow
from mlflow.telemetry import get_telemetry_client, set_telemetry_client

assert get_telemetry_client() is None
assert not [name for name in os.environ if "MLFLOW" in name]

set_telemetry_client()  # What the user's own `import mlflow` would have done.
telemetry, records = get_telemetry_client(), []
telemetry.add_record = telemetry.add_records = records.append
environment = dict(os.environ)
logger = MlflowLogger("pd-model")
logger.load(logger.log(skvalid.Result(name="gini", key="gini", value=0.5)))
logger.history()
assert not records
assert get_telemetry_client() is telemetry
assert dict(os.environ) == environment

mlflow.MlflowClient().create_experiment("the user's own")
assert records, "The probe would not have seen any telemetry."
"""


@pytest.mark.slow
def test_default_settings_give_no_telemetry_and_no_early_import(client, tmp_path):
    # MLflow also turns telemetry off where it sees the variables of pytest or of a CI service.
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    home = dict.fromkeys(("HOME", "USERPROFILE", "APPDATA"), str(tmp_path))
    probe = subprocess.run(
        [sys.executable, "-c", TELEMETRY_PROBE], env=kept | home, capture_output=True, text=True
    )
    assert probe.returncode == 0, probe.stderr


def test_a_rerun_that_differs_in_the_last_digits_is_the_same_report(logger, client, books):
    report = Suite([checks.Brier()], target="default", prediction="pd").evaluate(books.test)

    def rerun(factor):
        result = dataclasses.replace(report["brier"], value=report["brier"].value * factor)
        return skvalid.Report(
            [result],
            samples=report.samples,
            versions=report.versions,
            assumptions=report.assumptions,
        )

    run_id = logger.log(report)
    for step in (None, 0):
        logger.log(rerun(1 + 1e-14), run_id, step)
    assert points(client, run_id, "validation/brier") == [(0, report["brier"].value)]
    with pytest.raises(InputError, match="different report"):
        logger.log(rerun(1 + 1e-6), run_id, 0)


def test_folds_record_the_sample_that_was_split(logger, books):
    suite = Suite([checks.Gini()], target="default", prediction="pd")
    logged = logger.load(logger.log(skvalid.cross_evaluate(suite, books.test, cv=2)))
    assert logged.samples == suite.evaluate(books.test).samples
