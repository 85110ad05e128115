import copy
import datetime
import pickle
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from skvalid import InputError, Report, Result, Review, ValidationError

TOML = """
opinion = "Fit for use with conditions."
author = "Validation unit"
date = 2026-03-31
scope = "Consumer loans."

[comments]
psi = "Follows the new broker channel."
brier = "There are no probabilities."

[overrides]
calibration = { light = "yellow", reason = "The miss is on the prudent side." }
verdict = ["green", "Accepted."]

[[actions]]
title = "Recalibrate grade F"
severity = "medium"
owner = "Modelling"
due = 2026-06-30

[[sign_off]]
role = "Head of validation"
"""


@pytest.fixture
def report():
    def result(name, topic, light):
        facts = {"topic": topic, "light": light, "conclusive": True}
        return Result(name=name, key=name, title=name.upper(), **facts)

    results = [
        result("bias", "calibration", "red"),
        result("psi", "stability", "green"),
        result("accuracy", "classification", "yellow"),
    ]
    return Report(results, skipped={"brier": "No PD."}, skipped_titles={"brier": "Brier score"})


def test_toml_and_python_give_the_same_review():
    review = Review(
        opinion="Fit for use with conditions.",
        author="Validation unit",
        date=pd.Timestamp("2026-03-31 12:00"),
        scope="Consumer loans.",
        comments={"psi": "Follows the new broker channel.", "brier": "There are no probabilities."},
        overrides={
            "calibration": ("yellow", "The miss is on the prudent side."),
            "verdict": ("Green", "Accepted."),
        },
        actions=[
            {
                "title": "Recalibrate grade F",
                "severity": "medium",
                "owner": "Modelling",
                "due": "2026-06-30",
            }
        ],
        sign_off=[{"role": "Head of validation"}],
    )
    assert Review.from_dict(tomllib.loads(TOML)) == review
    assert review.actions[0].due == datetime.date(2026, 6, 30)


def test_an_override_changes_no_light_and_no_gate(report):
    reviewed = report.reviewed(tomllib.loads(TOML))
    assert report.review is None
    assert (reviewed.light, reviewed.answers["calibration"].light) == ("red", "red")
    assert [finding.name for finding in reviewed.findings] == ["bias", "accuracy"]
    with pytest.raises(ValidationError, match="bias is red"):
        reviewed.raise_on("red")
    assert [
        (r.kind, r.title, r.computed, r.override and r.override.light) for r in reviewed.remarks
    ] == [
        ("verdict", "The verdict", "red", "green"),
        ("answer", "Are the predictions at the right level?", "red", "yellow"),
        ("check", "PSI", "green", None),
        ("skipped", "Brier score", None, None),
    ]


def test_a_name_that_an_answer_and_a_check_share(report):
    remarks = report.reviewed({"comments": {"check:accuracy": "B", "accuracy": "A"}}).remarks
    assert [(one.kind, one.comment) for one in remarks] == [("answer", "A"), ("check", "B")]


@pytest.mark.parametrize(
    "carry",
    [
        lambda report: Report.from_json(report.to_json()),
        lambda report: report.with_header(title="Another"),
        lambda report: pickle.loads(pickle.dumps(report)),
        copy.deepcopy,
    ],
)
def test_a_review_and_the_skipped_titles_are_kept(report, carry):
    review = Review.from_dict(tomllib.loads(TOML) | {"method": "$float \x00 \ud800 Доход"})
    carried = carry(report.reviewed(review))
    assert carried.review == review
    assert carried.skipped_titles == {"brier": "Brier score"}


def test_a_report_of_format_1_has_neither():
    report = Report.from_json(Path(__file__).parents[1] / "stored" / "report_format_1.json")
    assert (report.review, report.skipped_titles) == (None, {})


def test_a_review_cannot_be_changed():
    comments = {"psi": "Before."}
    review = Review(comments=comments)
    comments["psi"] = "After."
    with pytest.raises(TypeError):
        review.comments["psi"] = "After."
    with pytest.raises(AttributeError):
        review.opinion = "After."
    assert review.comments == {"psi": "Before."}


ACTION = {"title": "Refit", "severity": "low"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"opinon": "x"}, "A review has the unknown key 'opinon'. Did you mean 'opinion'?"),
        ({"opinion": 3}, "The opinion must be text, not 3."),
        (
            {"comments": {"calibraton": "x"}},
            "The review's comment for 'calibraton' names no answer or check of the report. "
            "Did you mean 'calibration'?",
        ),
        ({"comments": {"psi": "x", "check:psi": "y"}}, "two comments for 'psi'. Keep one."),
        ({"overrides": {"psi": "green"}}, "for 'psi' is not valid. It needs a light and a reason"),
        ({"overrides": {"psi": ("green", " ")}}, "The reason must not be empty."),
        ({"overrides": {"psi": {"light": "red"}}}, "It needs a reason."),
        (
            {"overrides": {"psi": ("gray", "x")}},
            "The light must be green, grey, yellow or red, not 'gray'. Did you mean 'grey'?",
        ),
        ({"overrides": {"psi": ("Amber", "x")}}, "Did you mean 'yellow'?"),
        ({"overrides": {"brier": ("red", "x")}}, "'brier' was skipped, so it has no light"),
        (
            {"actions": [ACTION, ACTION | {"severity": "hihg"}]},
            "Entry 2 of actions is not valid. The severity must be low, medium, high or critical, "
            "not 'hihg'. Did you mean 'high'?",
        ),
        (
            {"actions": [ACTION | {"due": "30/06/2026"}]},
            "The due date '30/06/2026' is not a day. Write year, month and day, as in '2026-06-30'",
        ),
        ({"actions": [ACTION | {"due": "2026-02-30"}]}, "'2026-02-30' is not a day."),
        ({"actions": ACTION}, "In TOML, write [[actions]] above each."),
        ({"sign_off": [{"name": "A"}]}, "Entry 1 of sign_off is not valid. It needs a role."),
    ],
)
def test_a_mistake_is_named(report, content, message):
    with pytest.raises(InputError) as caught:
        report.reviewed(content)
    assert message in str(caught.value)


def test_last_years_open_actions_are_carried_unless_this_review_has_them():
    def action(title, **rest):
        return {"title": title, "severity": "low", **rest}

    old = [action("a", id="1"), action("b", id="2"), action("c", status="closed"), action("d")]
    now = Review("Fit.", actions=[action("b, done", id="2", status="closed")])
    carried = now.carry_over(Review(actions=old))
    assert [one.title for one in carried.actions] == ["b, done", "a", "d"]
    assert carried.carry_over(Review(actions=old)) == carried == Review.from_dict(carried.to_dict())
    with pytest.raises(InputError, match="Two actions have the id '1'"):
        Review(actions=[action("a", id="1"), action("b", id="1")])
