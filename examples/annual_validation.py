"""Take a synthetic bank's scorecard from three samples to a reviewed Word document.

It writes ``samples.html``, ``validation.html`` and ``validation.docx`` to the working directory,
and needs the extra ``word``. ``docs/annual-validation.md`` explains each step.
"""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

import skvalid
from skvalid.datasets import make_credit_portfolio

# What the bank's model documentation states: the scorecard's bins, the master scale, the cut-off.
EDGES = {
    "dti": [0.2, 0.3, 0.4],
    "utilisation": [0.2, 0.4, 0.6],
    "delinquencies": [0, 1],
    "purpose": [["car"], ["home"], ["refinance"], ["business"]],
}
MASTER_SCALE = {
    1: (0, 0.011, 0.015),
    2: (0.015, 0.021, 0.028),
    3: (0.028, 0.038, 0.05),
    4: (0.05, 0.068, 0.095),
    5: (0.095, 0.13, 0.19),
    6: (0.19, 0.28, 1),
}
CUTOFF = 0.19


def binned(loans):
    cuts = {name: [-np.inf, *edges, np.inf] for name, edges in EDGES.items() if name != "purpose"}
    return loans.assign(**{f"{n}_bin": pd.cut(loans[n], c, labels=False) for n, c in cuts.items()})


def as_the_bank_holds_it(loans, scorecard, seed):
    """Add what the bank's own systems would supply: PDs, grades, amounts and borrowers' sex."""
    rng, lows = np.random.default_rng(seed), [low for low, _, _ in MASTER_SCALE.values()]
    loans = loans.rename(columns={"pd": "challenger_pd"}).drop(columns="score")
    loans["pd"] = scorecard.predict(loans)
    loans["model_grade"] = np.searchsorted(lows, loans["pd"], side="right")
    override, move = (rng.choice([-1, 0, 1], len(loans), p=[p, 1 - 2 * p, p]) for p in (0.02, 0.15))
    loans["grade"] = (loans["model_grade"] + override).clip(1, 6)
    loans["previous_grade"] = (loans["grade"] + move).clip(1, 6)
    loans["ead"] = (loans["income"] * rng.uniform(0.1, 0.5, len(loans))).round()
    loans["sex"] = rng.choice(["female", "male"], len(loans))
    return loans


# In the later years, borrowers carry more debt and default more often than the scorecard expects.
earlier = binned(make_credit_portfolio(40_000, start="2021-01-01", months=24))
later = make_credit_portfolio(
    30_000, start="2023-01-01", months=36, drift=0.4, miscalibration=0.2, random_state=1
)
development = earlier.sample(frac=0.7, random_state=0)
formula = "default ~ C(dti_bin) + C(utilisation_bin) + C(delinquencies_bin) + purpose"
scorecard = smf.logit(formula, development).fit(disp=0)
parts = {
    "Development": development,
    "Out of sample": earlier.drop(development.index),
    "Out of time": binned(later),
}
samples = {
    name: as_the_bank_holds_it(part, scorecard, seed)
    for seed, (name, part) in enumerate(parts.items())
}

# The validation starts here.
roles = {
    "target": "default",
    "prediction": "pd",
    "date": "date",
    "period": "year",
    "edges": EDGES,
    "coefficients": scorecard,
    "master_scale": MASTER_SCALE,
    "grade": "grade",
    "model_grade": "model_grade",
    "previous_grade": "previous_grade",
    "exposure": "ead",
    "cutoff": CUTOFF,
    "challenger": "challenger_pd",
    "group": "sex",
    "control": "male",
}
reference = samples["Development"]
reports = {
    name: skvalid.validate(sample, None if sample is reference else reference, **roles)
    for name, sample in samples.items()
}
review = skvalid.Review(
    opinion="Fit for use, on the condition that the PDs are recalibrated.",
    author="Validation unit",
    scope="This document judges the loans of 2023 to 2025 against the development sample.",
    limitations="The data is synthetic. The refused applicants have outcomes, as real ones do not.",
    comments={"ranking": "The challenger uses more features, and is a candidate for next year."},
    actions=[
        {
            "id": "PD7-3",
            "title": "Recalibrate the PDs",
            "severity": "high",
            "owner": "Modelling",
            "finding": "calibration",
        }
    ],
    sign_off=[{"role": "Validator"}, {"role": "Head of model risk"}],
)
title = "Annual validation of the retail scorecard"
report = reports["Out of time"].with_header(title=title, fields={"Data": "synthetic"})
reviewed = report.reviewed(review)
reviewed.to_html("validation.html")
side_by_side = skvalid.Comparison(reports | {"Out of time": reviewed}, title=title)
side_by_side.to_html("samples.html")
side_by_side.to_docx("validation.docx", main="Out of time")
print(side_by_side.summary().query("check in ['gini', 'observed_to_expected']"))
for question, answer in reviewed.answers.items():
    print(f"\n{question} ({answer.light}): {answer.message}")
