"""A role that is given is used, refused or named."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from skvalid import InputError, Suite, checks, compare, presets, validate
from skvalid.data.roles import SUITE_ROLES
from skvalid.suite.preset_checks import PRESETS
from tests.books import PD, PRESET_ROLES, SCALE, loans, with_every_column

REFERENCE, CURRENT = (with_every_column(300, seed) for seed in (0, 1))
VALUES = {
    "target": "y",
    "prediction": "rival",
    "estimator": LinearRegression().fit(REFERENCE[["x1"]], REFERENCE.loss),
    "estimator_features": ["x1"],
    "features": ["x1", "x2"],
    "grade": "grade",
    "grade_order": [5, 4, 3, 2, 1],
    "previous_grade": "before",
    "model_grade": "unchanged",
    "master_scale": SCALE,
    "exposure": "ead",
    "cutoff": 0.35,
    "edges": {"x1": [-1, 1]},
    "coefficients": {"x1": 1.8, "x2": 0.5},
    "challenger": "rival",
    "challenger_higher_is_safer": True,
    "group": "sex",
    "control": "f",
    "duration": "duration",
    "event": "event",
    "predictions": {12: "pd"},
    "date": "date",
    "date_format": "%d.%m.%Y",
    "period": "year",
    "horizon": 12,
    "as_of": "2023-06-30",
    "client": "client",
    "asset_correlation": 0.1,
    "weight": "w",
    "weight_kind": "frequency",
    "pos_label": 0,
    "higher_is_safer": True,
}
THAT_CHANGE_SOMETHING = {
    ("period", "lifetime_pd"): "month",
    ("master_scale", "lgd_model"): {6 - grade: band for grade, band in SCALE.items()},
}


def test_every_role_and_preset_is_tried():
    assert {*VALUES, "n_jobs", "positives", "reference_is_training"} == set(SUITE_ROLES)
    assert set(PRESET_ROLES) == set(PRESETS)


def figures(report):
    results = json.loads(report.to_json())["results"]
    return [{key: part for key, part in result.items() if key != "params"} for result in results]


@pytest.mark.slow
@pytest.mark.parametrize("beside", [{}, {"date": "date", "grade": "grade", "features": ["x1"]}])
@pytest.mark.parametrize("preset", PRESETS)
def test_a_role_is_used_refused_or_named(preset, beside):
    given = PRESET_ROLES[preset] | beside
    plain, passed_over = figures(validate(CURRENT, REFERENCE, preset=preset, **given)), []
    for role in VALUES.keys() - given.keys():
        if role == "date_format" and "date" in given:
            continue
        value = THAT_CHANGE_SOMETHING.get((role, preset), VALUES[role])
        try:
            report = validate(CURRENT, REFERENCE, preset=preset, **given, **{role: value})
        except InputError:
            continue
        unused = [text for text in report.assumptions if text.startswith("No check")]
        words = " ".join(unused).replace(",", " ").replace(".", " ").split()
        if role not in words and figures(report) == plain:
            passed_over.append(role)
    assert sorted(passed_over) == []


@pytest.mark.parametrize(
    ("preset", "role"),
    [("regressor", "cutoff"), ("regressor", "pos_label"), ("pd_model", "grade_order")],
)
def test_an_unused_role_is_named(preset, role):
    report = validate(CURRENT, preset=preset, **PRESET_ROLES[preset], **{role: VALUES[role]})
    assert report.assumptions[0] == f"No check of this preset uses {role}."


def test_a_cutoff_on_amounts_is_used_once_there_is_a_reference():
    report = validate(CURRENT, REFERENCE, **PRESET_ROLES["regressor"], cutoff=0.3)
    assert "share of the rows past the cut-off" in list(report["prediction_shift"].table["measure"])
    assert not any("cutoff" in sentence for sentence in report.assumptions)


def test_a_suite_names_an_unused_role_too():
    report = Suite([checks.Gini()], **PD, exposure="ead").evaluate(CURRENT)
    assert report.assumptions[0] == "No check of this suite uses exposure."


@pytest.mark.parametrize("role", ["pos_label", "higher_is_safer"])
def test_a_lifetime_pd_refuses_another_direction(role):
    with pytest.raises(InputError, match="takes neither pos_label= nor higher_is_safer="):
        validate(CURRENT, **PRESET_ROLES["lifetime_pd"], **{role: VALUES[role]})


@pytest.mark.parametrize("features", [None, "all"])
@pytest.mark.parametrize("role", ["exposure", "weight", "by"])
def test_a_variable_of_the_scorecard_stays_a_feature_beside_another_role(role, features):
    reference, current = loans(seed=0), loans(seed=1)
    roles = {"edges": {"x1": [0], "ead": [5_000, 20_000]}, role: "ead", "features": features}
    suite = presets.monitoring(prediction="pd", **roles).fit(reference)
    result = suite.evaluate(current.assign(ead=current.ead * 3))["feature_psi"]
    assert (result.light, result.details["worst_feature"]) == ("red", "ead")


@pytest.mark.parametrize("respell", [str.upper, " {}".format])
def test_a_segment_that_the_reference_spells_differently_is_refused(respell):
    current = loans(600, 1)
    with pytest.raises(InputError, match="They differ only in letter case, spaces or type"):
        validate(
            current.assign(purpose=current.purpose.map(respell)), loans(600), **PD, by="purpose"
        )


def test_the_edges_of_a_column_that_is_no_feature_are_named():
    roles = {"features": ["x1"], "edges": {"x1": [0], "ead": [5_000]}}
    report = validate(CURRENT, REFERENCE, **PD, **roles)
    assert report.assumptions[0] == "No check of this preset uses the edges of ead."


def numbered(seed, start, step=1):
    book = with_every_column(2_000, seed)[["y", "pd", "x1"]]
    amounts = np.random.default_rng(seed).binomial(4_000_000, 0.5, size=2_000) + start // 20
    return book.assign(id=start + step * np.arange(2_000), amount=amounts)


ONLY_NUMBERS = "The column 'id' only numbers the rows, so it is not taken for a feature."


@pytest.mark.parametrize("step", [1, 7])
@pytest.mark.parametrize("table", [pd.DataFrame, lambda frame: pl.from_pandas(frame).lazy()])
def test_a_running_number_is_not_among_all_features_but_an_amount_is(step, table):
    reference, current = numbered(0, 0, step), numbered(1, 20_000, step)
    report = validate(table(current), table(reference), target="y", prediction="pd", features="all")
    assert list(report["feature_psi"].table["feature"]) == ["x1", "amount"]
    assert "has moved in amount, with" in str(report.answers["stability"])
    assert ONLY_NUMBERS in report.assumptions


def test_a_running_number_is_judged_if_it_is_listed_a_models_input_or_alone():
    reference, current = numbered(0, 0), numbered(1, 20_000)
    model = LinearRegression().fit(reference[["id"]], reference.pd)
    for columns, roles in (
        (["id", "x1"], {"features": ["id", "x1"]}),
        (["id", "x1"], {"features": "all", "estimator": model}),
        (["id"], {"features": "all"}),
    ):
        report = validate(current[columns], reference[columns], **roles)
        assert "id" in list(report["feature_psi"].table["feature"])
        assert ONLY_NUMBERS not in report.assumptions


def test_a_comparison_leaves_out_a_running_number_too():
    reference, current = (
        numbered(seed, 20_000 * seed).assign(rival=lambda book: book.pd / 2) for seed in (0, 1)
    )
    report = compare({"a": "pd", "b": "rival"}, current, reference, target="y", features="all")["a"]
    assert list(report["feature_psi"].table["feature"]) == ["x1", "amount"]
    assert ONLY_NUMBERS in report.assumptions


@pytest.mark.parametrize("model", [KNeighborsRegressor(), LinearRegression()])
def test_the_report_says_when_the_weights_could_not_reach_the_fit(model):
    roles = {"target": "loss", "weight": "ead", "estimator_features": ["x1"]}
    said = "The model takes no weights, so it was fitted on the reference without them."
    for report in (
        validate(CURRENT, REFERENCE, estimator=model, preset="regressor", **roles),
        compare({"a": model, "b": "pd"}, CURRENT, REFERENCE, preset="regressor", **roles)["a"],
    ):
        assert (said in report.assumptions) == isinstance(model, KNeighborsRegressor)


def test_a_list_of_probability_columns_is_told_the_way():
    with pytest.raises(InputError, match="list their columns in estimator_features="):
        validate(CURRENT, target="grade", prediction=["pd", "rival"])
