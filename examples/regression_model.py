"""Validate a forecast of delivery times against your own limits, and find a broken input."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

import skvalid


def deliveries(seed, n=5_000):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"distance": rng.gamma(4, 1.5, n), "parcels": rng.integers(1, 9, n)})
    return rows.assign(minutes=20 + 3 * rows["distance"] + rows["parcels"] + rng.normal(0, 4, n))


# The reference is held out. On its training rows a model looks better than it is.
train, held_out, may, june = (deliveries(seed) for seed in range(4))
model = HistGradientBoostingRegressor(random_state=0)
model.fit(train[["distance", "parcels"]], train["minutes"])

# The mean absolute error is in minutes, so it has no light until you say what is acceptable.
suite = skvalid.presets.regressor(
    target="minutes", estimator=model, reference_is_training=False, thresholds={"mae": (4, 6)}
).fit(held_out)

report = suite.evaluate(may)
print(f"May is {report.light}. {report['mae'].message}")
report.raise_on("red")  # This gate passes.

# In June, the distances arrive in metres and no longer in kilometres.
report = suite.evaluate(june.assign(distance=1_000 * june["distance"]))
print(f"June is {report.light}.")
for question, answer in report.answers.items():
    print(f"- {question} ({answer.light}): {answer}")
report.to_html("report.html")
