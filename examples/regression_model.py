"""Validate a regression against limits of your own."""

from sklearn.datasets import load_diabetes
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import train_test_split

import skvalid

data = load_diabetes(as_frame=True).frame
train, test = train_test_split(data, test_size=0.4, random_state=0)
model = RidgeCV().fit(train.drop(columns="target"), train["target"])

# Errors are in the target's unit, so they have no light until you say what is acceptable.
limits = {"mae": (50, 60), "mean_error": (10, 20), "r2": (0.35, 0.2)}
report = skvalid.validate(
    test, reference=train, target="target", estimator=model, thresholds=limits
)

print(report)
# With so few rows, noise alone turns PSI red. The gate can let such alarms pass.
report.raise_on("red", conclusive_only=True)
report.to_html("report.html")
