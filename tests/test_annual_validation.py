"""The roles of an annual validation together, on data as a bank holds it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from skvalid import checks, validate
from skvalid.datasets import make_credit_portfolio, make_lifetime_loans

SCALE = {1: (0, 0.012, 0.025), 2: (0.025, 0.038, 0.06), 3: (0.06, 0.16, 1)}
MODEL = {"target": "default", "prediction": "pd"}
BOOK = make_credit_portfolio(6_000, default_rate=0.08)
BOOK["model"] = np.searchsorted([0, 0.025, 0.06], BOOK["pd"], side="right")
BOOK["final"] = (BOOK["model"] - (BOOK.index % 10 == 0)).clip(1)
APPROVED = BOOK.assign(default=BOOK["default"].where(BOOK["pd"] < 0.1))
OVERRIDES = {"target": "default", "grade": "final", "model_grade": "model"}


def test_refused_applicants_need_no_outcome():
    answer = validate(APPROVED, **MODEL, cutoff=0.1).answers["data"]
    refused = round(100 * BOOK["pd"].ge(0.1).mean())
    assert (answer.light, str(answer)) == (
        "green",
        f"{refused}% of the applicants were refused and have no outcome, so the model is judged "
        "on the others.",
    )
    assert validate(APPROVED, **MODEL, cutoff=0.2).answers["data"].light == "red"


def test_a_cutoff_that_is_looser_than_the_outcomes_is_not_judged():
    old, new = (
        checks.CutoffTable(**MODEL, cutoff=cutoff, thresholds=(0.2, 0.3)).evaluate(APPROVED)
        for cutoff in (0.1, 0.3)
    )
    assert old.value == pytest.approx(APPROVED["default"].mean())
    assert (old.light, new.light) == ("green", "grey")
    assert new.message.startswith(
        "At the cut-off of 0.3, too few of the riskiest applicants whom it approves have an outcome"
    )


def test_a_pd_on_the_cutoff_is_refused_in_float32_too():
    pds = np.repeat([0.005, 0.01, 0.02, 0.06], 50).astype("float32")
    frame = pd.DataFrame({"pd": pds, "default": np.arange(200) % 25 == 0})
    assert checks.CutoffTable(**MODEL, cutoff=0.02).evaluate(frame).details["approval_rate"] == 0.5


def test_a_default_is_no_override():
    defaulted = BOOK.head(200).assign(final=9, default=1)
    scale = {**SCALE, 3: (0.06, 0.16, 1), 9: (1, 1, 1)}
    result = checks.Overrides(**OVERRIDES, master_scale=scale).evaluate(
        pd.concat([BOOK, defaulted])
    )
    assert result.value == pytest.approx(BOOK["final"].ne(BOOK["model"]).mean())
    after = 2 * roc_auc_score(BOOK["default"], BOOK["final"]) - 1
    assert result.details["gini_after"] == pytest.approx(after)


def test_overrides_on_a_scale_that_runs_backwards_are_not_called_better():
    turned = BOOK.assign(final=4 - BOOK["final"], model=4 - BOOK["model"])
    message = checks.Overrides(**OVERRIDES).evaluate(turned).message
    assert "the effect and the direction of the overrides are unknown until grade_order=" in message


def test_years_that_are_all_far_above_the_pd_are_conclusive():
    years = pd.DataFrame({"date": pd.date_range("2020", periods=4, freq="YS"), "grade": 1})
    defaults = np.array([300, 400, 1_000, 300])
    table = pd.concat(
        [years.assign(default=1, n=defaults), years.assign(default=0, n=10_000 - defaults)]
    )
    roles = {"grade": "grade", "date": "date", "weight": "n", "weight_kind": "frequency"}
    result = checks.GradeBacktest(**MODEL, **roles).evaluate(table.assign(pd=0.01))
    assert (result.value, result.finding) == (pytest.approx(4), "red")


def test_a_scale_that_is_too_low_is_given_its_own_total():
    low = {grade: (band[0], band[1] * 0.7, band[2]) for grade, band in SCALE.items()}
    ratio = BOOK["default"].sum() / BOOK["model"].map(lambda grade: low[grade][1]).sum()
    message = str(validate(BOOK, **MODEL, master_scale=low).answers["calibration"])
    assert f"in all, the defaults are {ratio:.2f} times what the scale expects" in message


def test_coefficients_are_compared_with_an_estimator_but_not_with_a_scale():
    model = LogisticRegression(C=np.inf).fit(BOOK[["dti"]], BOOK["default"])
    right = {"intercept": model.intercept_[0], "dti": model.coef_[0, 0]}
    lights = [
        checks.Coefficients(target="default", estimator=model, coefficients=given)
        .evaluate(BOOK)
        .finding
        for given in (right, right | {"intercept": 3})
    ]
    assert lights == [None, "red"]
    report = validate(BOOK, target="default", grade="model", master_scale=SCALE, coefficients=right)
    assert "not_reproduced" not in report["coefficients"].details


def test_a_challenger_with_gaps_is_compared_on_the_rows_that_both_score():
    both = BOOK[BOOK["pd"] > 0.04]
    own, other = (round(200 * roc_auc_score(both["default"], both[c]) - 100) for c in ("pd", "dti"))
    report = validate(BOOK.assign(new=both["dti"]), **MODEL, challenger="new")
    assert (
        f"of the rows that both score, the challenger ranks worse, with a Gini of {other}% against "
        f"the model's {own}%"
    ) in str(report.answers["ranking"])


def test_migration_alone_says_nothing_of_the_population():
    roles = {"grade": "final", "previous_grade": "model", "thresholds": {"migration": (0.05, 0.1)}}
    assert str(validate(BOOK, **MODEL, **roles).answers["stability"]) == "No limit is passed."


def test_losses_by_exposure_count_without_naming_the_preset():
    rng = np.random.default_rng(0)
    ead, estimate = rng.lognormal(10, 1, 3_000), rng.uniform(0.3, 0.5, 3_000)
    lgd = estimate + 0.1 * (np.log(ead) - 10) + rng.normal(0, 0.05, 3_000)
    frame = pd.DataFrame({"lgd": lgd, "estimate": estimate, "ead": ead})
    roles = {"target": "lgd", "prediction": "estimate"}
    assert validate(frame, **roles).answers["calibration"].light == "green"
    assert validate(frame, **roles, exposure="ead").answers["calibration"].light.is_alarm


def test_a_role_that_the_preset_cannot_use_is_not_passed_over():
    loans = make_lifetime_loans(1_000).assign(sex=["f", "m"] * 500, amount=1.0)
    roles = {"event": "event", "predictions": {12: "pd_12"}}
    assert validate(loans, **roles).light == "grey"
    report = validate(loans, **roles, duration="duration", group="sex", exposure="amount")
    assert report.answers["fairness"].light == "grey"
    assert "No check of this preset uses exposure and group." in report.assumptions
