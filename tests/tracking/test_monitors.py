from pathlib import Path
from urllib.parse import urlsplit

import pytest
from sklearn.metrics import roc_auc_score

from skvalid import InputError, Monitor, TrackingError, datasets, presets

pytestmark = pytest.mark.slow
GINI = "validation/gini"


def month(number, **fault):
    return datasets.make_credit_portfolio(2_000, random_state=number, **fault)


def gini(rows):
    return pytest.approx(2 * roc_auc_score(rows["default"], rows["pd"]) - 1)


def fitted(seed=0):
    return Monitor(presets.pd_model(target="default", prediction="pd")).fit(month(seed))


def series(client, run_id, key):
    points = sorted(client.get_metric_history(run_id, key), key=lambda point: point.timestamp)
    return {point.step: point.value for point in points}


def test_a_job_needs_no_other_state_than_the_run(logger, client):
    run_id, broken = logger.log(fitted()), month(3, miscalibration=1)
    for label, rows in [("2025-03", broken.drop(columns="default")), ("2025-03", broken)]:
        monitor = logger.load_monitor(run_id)
        monitor.update(rows, label=label)
        logger.log(monitor, run_id)
    assert [one.light for one in logger.load_monitor(run_id).revisions("2025-03")] == [
        "green",
        "red",
    ]
    run = client.get_run(run_id)
    assert (run.info.status, run.data.tags["validation/light"]) == ("FINISHED", "red")
    assert "**Verdict: 🔴 red.**" in run.data.tags["mlflow.note.content"]
    assert "The calibration answer is not green in 2025" in run.data.tags["mlflow.note.content"]
    assert series(client, run_id, GINI) == {0: gini(broken)}

    monitor.update(month(2).drop(columns="default"), label="2025-02")
    logger.log(monitor, run_id)
    assert series(client, run_id, GINI) == {
        0: pytest.approx(float("nan"), nan_ok=True),
        1: gini(broken),
    }


def test_nothing_in_a_run_is_overwritten(logger):
    monitor = fitted()
    run_id = logger.log(monitor)
    stale = logger.load_monitor(run_id)
    report = monitor.update(month(1), label="2025-01")
    logger.log(monitor, run_id)
    with pytest.raises(InputError, match="an update of '2025-01' that this monitor lacks"):
        logger.log(stale, run_id)
    with pytest.raises(InputError, match="holds a different monitor"):
        logger.log(fitted(5), run_id)
    with pytest.raises(InputError, match="holds a monitor"):
        logger.log(report, run_id)
    with pytest.raises(InputError, match="holds reports as steps"):
        logger.log(monitor, steps := logger.log(report))
    with pytest.raises(TrackingError, match="has no monitor under the prefix 'validation'"):
        logger.load_monitor(steps)
    assert dict(logger.load_monitor(run_id)) == {"2025-01": report}


def test_a_year_with_revisions_takes_under_15_mb(logger, client):
    monitor, run_id = fitted(), None
    for number in range(1, 13):
        monitor.update(month(number).drop(columns="default"), label=number)
        monitor.update(month(number), label=number)
        run_id = logger.log(monitor, run_id) if number % 4 == 0 else run_id
    folder = Path(urlsplit(client.get_run(run_id).info.artifact_uri).path)
    sizes = {path.name: path.stat().st_size for path in folder.rglob("*.*")}
    assert set(sizes) == {"monitor.json", "monitor.html"}
    assert sum(sizes.values()) < 15e6
    assert series(client, run_id, GINI) == {k: gini(month(k + 1)) for k in range(12)}


def test_the_last_verdict_is_the_monitors(logger, client):
    monitor, key = fitted(), "validation/verdict"
    monitor.update(month(1, miscalibration=1), label="2025-01")
    monitor.update(month(2).drop(columns="default"), label="2025-02")
    run_id = logger.log(monitor)
    assert (monitor["2025-02"].light, client.get_run(run_id).data.metrics[key]) == ("green", 3)
    assert monitor.summary_sentences()[0] == (
        "The verdict is red, by the outcomes of an earlier period."
    )
    monitor.update(month(3), label="2025-03")
    logger.log(monitor, run_id)
    assert series(client, run_id, key) == {0: 3, 1: 0, 2: 0}
