"""Train a PD model, cross-validate it, validate it out of time, and keep the evidence."""

import sys
from pathlib import Path

from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import skvalid
from skvalid.datasets import FEATURES, make_credit_portfolio

train = make_credit_portfolio(30_000, start="2024-01-01")
held_out = make_credit_portfolio(30_000, start="2024-01-01", random_state=2)
# A year later, borrowers carry more debt and default more often than the model expects.
test = make_credit_portfolio(
    30_000, start="2025-01-01", drift=0.4, miscalibration=0.2, random_state=1
)

features = list(FEATURES)
model = make_pipeline(
    make_column_transformer(
        (OneHotEncoder(), ["housing", "purpose"]),
        remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
    ),
    LogisticRegression(),
)

scoring = skvalid.get_scorers(["gini", "ks", "neg_brier"])
scores = cross_validate(model, train[features], train["default"], scoring=scoring)
print("Cross-validation on 2024")
for name in scoring:
    print(f"  {name:10}{scores[f'test_{name}'].mean():7.3f} ± {scores[f'test_{name}'].std():.3f}")

model.fit(train[features], train["default"])
report = skvalid.validate(
    test,
    reference=held_out,
    target="default",
    estimator=model,
    grade="grade",
    date="date",
    title="Retail PD model, out of time",
    fields={"Model": "retail-pd-1", "Data": "synthetic"},
)
print(f"\n{report}\n")

report.to_html("report.html")
print(f"Open the report in a browser: {Path('report.html').resolve().as_uri()}")

run_id = skvalid.MlflowLogger(experiment="quickstart").log(report)
mlflow = Path(sys.executable).with_name("mlflow")
print(f"Logged run {run_id} to MLflow's experiment 'quickstart'. To see it, run in this folder:")
print(f"  {mlflow} ui\nand open http://127.0.0.1:5000")
