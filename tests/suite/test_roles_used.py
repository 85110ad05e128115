"""A role that is given is used, refused or named."""

import json

import pytest
from sklearn.linear_model import LinearRegression

from skvalid import InputError, Suite, checks, presets, validate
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
