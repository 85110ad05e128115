"""Exposures, master scales and margins: what a bank's book brings to a verdict."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from skvalid import InputError, Monitor, checks, datasets, get_scorer, presets, validate
from skvalid.render.questions import question_for
from tests.engines.harness import on_duckdb

MODEL = {"target": "default", "prediction": "pd"}
LOSSES = {"preset": "lgd_model", "target": "lgd", "prediction": "estimate", "exposure": "ead"}
LIFETIME = {
    "duration": "duration",
    "event": "event",
    "predictions": {months: f"pd_{months}" for months in (12, 24, 36, 48)},
}
LOWS = [0, 0.01, 0.025, 0.06, 0.15]
BOOK = datasets.make_credit_portfolio(20_000, default_rate=0.08, random_state=1)
BOOK = BOOK.assign(grade=np.searchsorted(LOWS, BOOK["pd"], "right"), ead=BOOK["income"].fillna(1))
SCALE = {
    grade: (low, mean, high)
    for (grade, mean), low, high in zip(
        BOOK.groupby("grade")["pd"].mean().items(), LOWS, [*LOWS[1:], 1], strict=True
    )
}


@pytest.mark.parametrize("table", [pd.DataFrame, pytest.param(on_duckdb, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("count", "lacking"), [(20, "estimate"), (20, "lgd"), (2, "estimate")])
def test_a_few_incomplete_rows_may_hold_much_of_the_exposure(table, count, lacking):
    loans = datasets.make_loss_portfolio(4_000)
    loans.loc[: count - 1, ["ead", lacking]] = loans["ead"].sum() / count / 2, np.nan
    share = loans["ead"][:count].sum() / loans["ead"].sum()
    size = f"{share:.0%}" if count >= 5 else "much"
    report = validate(table(loans), **LOSSES)
    assert repr(report.answers["data"]) == (
        f"red: The rows without an outcome or a prediction hold {size} of the exposure."
    )
    assert f"hold {size} of the exposure. It counts as red." in report.to_html()


def test_defaults_without_exposure_are_a_fault_and_blocked_lines_are_none():
    roles = {"exposure": "ead", **MODEL}
    written_off = BOOK.assign(ead=BOOK["ead"].mask(BOOK["default"] == 1, 0))
    blocked = BOOK.assign(ead=BOOK["ead"].mask(BOOK["pd"] > 0.15, 0))
    due = BOOK["pd"] @ BOOK["default"] / BOOK["pd"].sum()
    monitor = Monitor(presets.pd_model(**roles)).fit(BOOK.iloc[:100].assign(ead=1))
    for report in (validate(written_off, **roles), monitor.update(written_off, label=1)):
        assert report.answers["data"].light == "red"
        assert report.answers["data"].message == (
            "The exposure is zero or missing for 100% of the defaults, where the PDs imply "
            f"{due:.0%}, so it may have been recorded after the default."
        )
    assert validate(blocked, **roles).answers["data"].light == "green"


def test_a_segments_fault_by_exposure_counts():
    is_card = BOOK["product"] == "card"
    book = BOOK.assign(ead=np.where(is_card, 1 + BOOK["default"], 100))
    answer = validate(book, exposure="ead", by="product", **MODEL).answers["calibration"]
    assert answer.light == "yellow"
    assert answer.message.startswith("Where product is card, by exposure the defaulted amounts")


def test_points_with_a_master_scale_leave_out_the_default_grade():
    book = BOOK.assign(points=600 - 30 * special.logit(BOOK["pd"]))
    book.loc[::25, ["grade", "default", "points"]] = 6, 1, 0
    roles = {"grade": "grade", "master_scale": SCALE | {6: (1, 1, 1)}, "higher_is_safer": True}
    report = validate(book, target="default", prediction="points", **roles)
    alive = book[book["grade"] < 6]
    assert report["roc_auc"].value == pytest.approx(roc_auc_score(alive["default"], alive["pd"]))


def test_a_monitor_judges_the_pds_of_the_master_scale():
    low = {grade: (low, low + 1e-4, high) for grade, (low, _, high) in SCALE.items()}
    for scale, light in ((SCALE, "green"), (low, "red")):
        monitor = Monitor(presets.pd_model(master_scale=scale, **MODEL)).fit(BOOK[::2])
        answer = monitor.update(BOOK[1::2], label=1).answers["calibration"]
        assert answer.light == light
        assert answer.message.endswith("the expected number, by the master scale.")


def test_refusals_are_named_as_the_cause_of_a_lower_gini():
    current = BOOK[1::2].assign(default=lambda rows: rows["default"].where(rows["pd"] < 0.1))
    answer = validate(current, BOOK[::2], cutoff=0.1, **MODEL).answers["stability"]
    assert answer.message.endswith("the refusals may explain, since those rows have no outcome.")


@pytest.mark.parametrize(("margin", "light"), [(0.05, "yellow"), (-0.05, "red")])
def test_a_prudent_margin_is_yellow_at_most(margin, light):
    estimate, noise = np.random.default_rng(0).normal((0.6, 0), (0.02, 0.1), (5_000, 2)).T
    loans = {"lgd": estimate + noise, "estimate": estimate + margin, "ead": np.ones(5_000)}
    assert validate(loans, **LOSSES).answers["accuracy"].light == light


def test_a_horizon_that_no_loan_reached_is_not_judged():
    loans = datasets.make_lifetime_loans(40_000, random_state=2).eval("duration = duration / 12")
    assert validate(loans, date="date", **LIFETIME).answers["calibration"].light == "grey"
    with pytest.raises(InputError, match="never reaches the first horizon, 12, though the PDs"):
        checks.TermStructure(**LIFETIME).evaluate(loans[loans["event"] > 0])


def test_the_whole_books_term_structure_is_always_drawn():
    loans = datasets.make_lifetime_loans(random_state=2)
    pds, factor = list(LIFETIME["predictions"].values()), np.where(loans.date < "2020", 0.65, 1.15)
    loans[pds] = loans[pds].mul(factor, axis=0).clip(upper=1)
    question = question_for(validate(loans, date="date", **LIFETIME), "calibration")
    assert question.light.is_alarm
    assert "term_structure" in [figure.result.name for figure in question.figures]


def test_the_generalized_auc_warns_of_a_classifiers_labels():
    X, y = BOOK[["dti", "utilisation", "delinquencies"]], BOOK["default"]
    with pytest.warns(UserWarning, match="misjudges the model: the predictions are hard"):
        get_scorer("generalized_auc")(LogisticRegression(class_weight="balanced").fit(X, y), X, y)


def test_a_gap_between_groups_names_the_one_that_is_off():
    is_large = BOOK.index % 5 > 1
    raised = special.expit(special.logit(BOOK["pd"]) + 0.7 * is_large)
    book = BOOK.assign(pd=raised, sex=np.where(is_large, "women", "men"))
    answer = validate(book, group="sex", **MODEL).answers["fairness"]
    assert answer.message.startswith("The model overstates the risk of women")
    rates = (book["pd"] < 0.1).groupby(book["sex"]).mean()
    result = checks.AdverseImpact(prediction="pd", group="sex", control="women", cutoff=0.1)
    ratio = result.evaluate(book).details["ratio_to_highest"]
    assert ratio == pytest.approx(rates["women"] / rates["men"])


def test_defaults_without_exposure_are_found_beside_points_and_among_unused_lines():
    is_used = (BOOK["default"] == 0) & (BOOK.index % 4 == 0)
    book = BOOK.assign(ead=BOOK["ead"].where(is_used, 0), points=-special.logit(BOOK["pd"]))
    for roles in (MODEL, {"target": "default", "prediction": "points", "higher_is_safer": True}):
        answer = validate(book, exposure="ead", **roles).answers["data"]
        assert answer.message.startswith("The exposure is zero or missing for 100% of the defaults")


def test_a_monitor_judges_the_models_pds_when_the_grades_are_missing():
    monitor = Monitor(presets.pd_model(master_scale=SCALE, grade="grade", **MODEL)).fit(BOOK[::2])
    month = BOOK[1::2].assign(grade=np.nan, pd=BOOK["pd"] / 1.5)
    excess = month["default"].sum() / month["pd"].sum() - 1
    answer = monitor.update(month, label=1).answers["calibration"]
    assert answer.light == "red"
    assert answer.message.endswith(f"the defaults are {excess:.0%} above the expected number.")
