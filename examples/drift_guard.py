"""Put a guard in front of a model, so that drifted production data does not pass unseen."""

import warnings

from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline

import skvalid
from skvalid import checks
from skvalid.datasets import make_credit_portfolio

features = ["age", "income", "dti", "utilisation", "months_employed"]
train = make_credit_portfolio()
pipeline = make_pipeline(checks.FeaturePSI(), HistGradientBoostingClassifier(max_iter=20))
pipeline.fit(train[features], train["default"])

calm = make_credit_portfolio(2_000, random_state=1)[features]
# The feed now sends monthly income where the model was trained on yearly.
broken = calm.assign(income=calm["income"] / 12)

for name, batch in {"calm": calm, "broken": broken}.items():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", skvalid.DriftWarning)
        pipeline.predict_proba(batch)
    print(f"{name}: {caught[0].message if caught else 'no warning'}")

# In deployment, refuse to score such a batch.
pipeline.set_params(featurepsi__on_red="raise")
try:
    pipeline.predict_proba(broken)
except skvalid.ValidationError:
    print("With on_red='raise', the broken batch is refused.")
