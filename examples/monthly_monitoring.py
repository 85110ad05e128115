"""Monitor a PD model month by month, with one MLflow run as the job's only state.

It writes ``months.html``, ``mlflow.db`` and ``mlruns`` to the working directory.
"""

import pandas as pd

import skvalid
from skvalid.datasets import FEATURES, make_credit_portfolio

MONTHS = ["2025-01", "2025-02", "2025-03", "2025-04", "2025-05"]
logger = skvalid.MlflowLogger(experiment="pd-model-monitoring")


def loans_of(month: str) -> pd.DataFrame:
    """Stand in for a query. From February on, the risk is 40% above the PD."""
    number = MONTHS.index(month)
    return make_credit_portfolio(
        2_000,
        miscalibration=0.4 * (number > 0),
        start=f"{month}-01",
        months=1,
        random_state=number + 1,
    )


def approve_model() -> str:
    """Learn a held-out reference once, and open the run."""
    suite = skvalid.presets.pd_model(
        target="default", prediction="pd", date="date", features=list(FEATURES), title="Retail PD"
    )
    return logger.log(skvalid.Monitor(suite).fit(make_credit_portfolio()))


def monthly_job(month: str, run_id: str) -> None:
    """Add the new month without outcomes, and revise the month before with its own."""
    monitor = logger.load_monitor(run_id)
    monitor.update(loans_of(month).drop(columns="default"), label=month)
    for earlier in MONTHS[: MONTHS.index(month)][-1:]:
        monitor.update(loans_of(earlier), label=earlier)
    logger.log(monitor, run_id)
    monitor.to_html("months.html")
    print(f"{month}: {monitor.light}", *monitor.summary_sentences(), sep="\n  ")


if __name__ == "__main__":
    run_id = approve_model()
    for month in MONTHS:
        monthly_job(month, run_id)
