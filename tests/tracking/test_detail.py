"""What a run holds by default, and with ``detail="full"``."""

import json
from pathlib import Path

import pytest

import skvalid
from skvalid import FoldReports, Review
from skvalid.datasets import FEATURES, make_credit_portfolio
from skvalid.render.static import png
from skvalid.tracking import MlflowLogger

ROLES = {"target": "default", "prediction": "pd", "grade": "grade", "date": "date"}
ROLES |= {"features": [*FEATURES, "debt", "strain"]}


def book(**settings):
    loans = make_credit_portfolio(10_000, **settings)
    return loans.assign(debt=loans["income"] * loans["dti"], strain=loans["dti"] / loans["age"])


def files_of(client, run_id):
    folder = Path(client.download_artifacts(run_id, "validation"))
    return {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}


@pytest.mark.slow
def test_a_pd_report_and_its_folds_stay_small(client):
    logger, current = MlflowLogger("pd"), book(drift=0.4, start="2025-01-01", random_state=1)
    report = skvalid.validate(current, book(), **ROLES)
    run = client.get_run(logger.log(report))
    metrics, files = run.data.metrics, files_of(client, run.info.run_id)
    assert len(metrics) <= 90
    assert {f"validation/feature_psi/by/{name}" for name in ROLES["features"]} <= set(metrics)
    assert {"validation/ks", "validation/gini/low", "validation/answer/data"} <= set(metrics)
    assert "validation/ks/low" not in metrics
    assert sum(path.stat().st_size for name, path in files.items() if name != "report.html") < 1e6
    drawn = {f"figures/{result.name}.json" for result in report.counted if result.chart}
    assert drawn == {name for name in files if name.startswith("figures") and "json" in name}
    assert sum(name.endswith(".png") for name in files) == len(report.answers)
    assert logger.load(run.info.run_id) == report

    folds = skvalid.cross_evaluate(skvalid.presets.pd_model(**ROLES), current)
    run = client.get_run(logger.log(folds))
    assert len(run.data.metrics) <= 150
    assert run.data.tags["validation/light"] == folds.light


def test_samples_are_datasets_without_rows(logger, client, books):
    suite = skvalid.Suite([skvalid.checks.PSI()], prediction="pd").fit(books.train)
    report = suite.evaluate(books.test)
    run_id = logger.log(report, logger.log(report))
    found = {one.dataset.name: one.dataset for one in client.get_run(run_id).inputs.dataset_inputs}
    for name, frame in {"current": books.test, "reference": books.train}.items():
        assert json.loads(found[name].profile) == {"num_rows": len(frame), "columns": ["pd"]}
        assert report.samples[name].digest.startswith(f"sha256:{found[name].digest}")


@pytest.mark.slow
def test_a_full_run_can_be_continued_by_default_and_nothing_goes_stale(client, report_of, chart):
    def report(title):
        return report_of({"a": 1, "extra": {"light": None, "chart": chart, "title": title}})

    run_id = MlflowLogger("pd", detail="full").log(report("March"))
    logger = MlflowLogger("pd")
    logger.log(report("April"), run_id)
    logger.log(report("March").reviewed(Review("Fit for use.")), run_id, 0)
    files = files_of(client, run_id)
    assert files["figures/extra.png"].read_bytes() == png(report("April")["extra"])
    assert "Fit for use." in files["steps/0/report.html"].read_text(encoding="utf-8")
    assert "steps/1/report.html" not in files


def test_folds_show_the_lights_of_their_pooled_verdict(logger, client, report_of):
    reports = [report_of({"gini": {"value": 0.1, "light": "red"}}), report_of({"gini": 0.5})]
    pooled = report_of({"gini": 0.4, "only_pooled": {"value": 1, "light": "yellow"}})
    run_id = logger.log(FoldReports(reports, pooled=pooled))
    data = client.get_run(run_id).data
    assert (data.tags["validation/light"], data.tags["validation/light/gini"]) == (
        "yellow",
        "green",
    )
    assert data.metrics["validation/gini"] == pytest.approx(0.3)
    with pytest.raises(skvalid.ValidationError, match="only_pooled is yellow"):
        logger.load(run_id).raise_on("yellow")
