"""What skvalid must not do to the user's own runs, and to a store's limits."""

import json

import mlflow
import pytest
from sklearn.linear_model import LogisticRegression

from skvalid import TrackingError, checks, validate
from tests.books import PD, loans


@pytest.mark.slow
def test_autologging_does_not_see_our_own_fits(client):
    reference, current = loans(1_000), loans(1_000, 1)
    mlflow.set_tracking_uri(client.tracking_uri)
    mlflow.sklearn.autolog(log_models=False)
    mlflow.statsmodels.autolog(log_models=False)
    try:
        checks.JointDrift(features=["x1", "x2"]).fit(reference).evaluate(current)
        checks.Coefficients(target="y", coefficients={"x1": 1.8}).evaluate(current)
        validate(
            current,
            reference,
            target="y",
            estimator=LogisticRegression(),
            estimator_features=["x1"],
        )
        assert client.search_runs(["0"]) == []
        LogisticRegression().fit(reference[["x1"]], reference.y)
        assert len(client.search_runs(["0"])) == 1
    finally:
        mlflow.sklearn.autolog(disable=True)
        mlflow.statsmodels.autolog(disable=True)
        mlflow.set_tracking_uri(None)


@pytest.mark.slow
def test_ten_years_of_months_fit_in_1600_params(client, logger):
    run_id, counts = None, []
    for as_of in ("2025-01-31", "2025-02-28"):
        report = validate(loans(300), loans(300, 1), **PD, date="date", horizon=12, as_of=as_of)
        run_id = logger.log(report, run_id, label=as_of)
        counts.append(len(params := client.get_run(run_id).data.params))
    assert counts[0] + 119 * (counts[1] - counts[0]) <= 1_600
    assert json.loads(params["validation/steps/1/params"])["gini"] == {"as_of": "2025-02-28"}


def test_an_mlflow_too_old_for_sqlalchemy_is_named(logger, report, monkeypatch):
    def as_up_to_3_8(*args):
        from sqlalchemy.pool import NoSuchPoolAnyMore  # noqa: F401

    monkeypatch.setattr(mlflow, "MlflowClient", as_up_to_3_8)
    with pytest.raises(TrackingError, match=r"Install 'mlflow-skinny>=3\.9', or 'sqlalchemy<2\.1'"):
        logger.log(report)
