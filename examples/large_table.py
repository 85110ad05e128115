"""Validate Parquet files through DuckDB, without loading them."""

import tempfile
from pathlib import Path

import duckdb

import skvalid
from skvalid.datasets import make_credit_portfolio

# The development sample is small, and stays in pandas.
train = make_credit_portfolio()

with tempfile.TemporaryDirectory() as folder, duckdb.connect() as connection:
    # A file for each year stands in for a scoring history too large to load.
    for seed, year in enumerate((2025, 2026), start=1):
        loans = make_credit_portfolio(75_000, drift=0.2 * seed, start=f"{year}", random_state=seed)
        loans.to_parquet(Path(folder) / f"{year}.parquet")

    connection.execute("SET memory_limit = '1GB'")
    history = connection.read_parquet(f"{folder}/*.parquet")
    report = skvalid.validate(
        history,
        reference=train,
        target="default",
        prediction="pd",
        grade="grade",
        date="date",
        features=["dti", "income", "purpose"],
    )

print(report)
# The PD has more than 100,000 distinct values, so it was counted on a grid.
print(f"AUC is off by at most {report['roc_auc'].details['grid']['pd']['auc_error']:.1g}.")
