"""A fitted suite is saved as JSON, and gives the same report when it is loaded."""

import datetime
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from skvalid import InputError, Suite, checks, presets
from tests.checks.every_check import CHECKS, book, build

TRAIN, TEST = book(0, n=900, gaps=0.05), book(1, n=900, gaps=0.05)
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "suite.json"


@pytest.mark.slow
def test_every_check_gives_the_same_report_in_every_segment(path):
    members = [build(check) for check in CHECKS if check.key != "joint_drift"]
    suite = Suite(members, by="flag", fields={"due": datetime.date(2026, 1, 5)})
    train, test = (frame.assign(flag=frame["w"] > 1) for frame in (TRAIN, TEST))
    suite.fit(train).save(path)
    json.loads(path.read_text(), parse_constant=pytest.fail)
    loaded = Suite.load(path)
    assert loaded.evaluate(test) == suite.evaluate(test)
    loaded.save(path.with_name("again.json"))
    assert path.with_name("again.json").read_bytes() == path.read_bytes()


def test_the_file_does_not_grow_with_the_rows(path):
    sizes = []
    for n in (2_000, 40_000):
        roles = {"target": "y", "prediction": "p", "grade": "grade", "date": "date"}
        presets.pd_model(**roles, features=pd.Index(["x", "kind"])).fit(book(0, n, 9)).save(path)
        sizes.append(path.stat().st_size)
    assert sizes[1] < 1.1 * sizes[0]


def test_the_model_is_passed_to_load(path):
    train, test = book(0), book(1)
    suite = Suite([checks.RocAuc(), checks.PSI()], estimator=LogisticRegression())
    suite.fit(train[["x", "count"]], train["y"]).save(path)
    assert "Logistic" not in path.read_text()
    report = Suite.load(path, estimator=suite.estimator_).evaluate(test[["count", "x"]], test["y"])
    assert report == suite.evaluate(test[["count", "x"]], test["y"])
    model = LogisticRegression().fit(train[["x", "count"]], train["y"])
    expected = roc_auc_score(test["y"], model.decision_function(test[["x", "count"]]))
    assert report["roc_auc"].value == pytest.approx(expected)
    for absent in (None, LogisticRegression()):
        with pytest.raises(InputError, match="Pass the same fitted model as estimator="):
            Suite.load(path, estimator=absent)


def test_limits_can_change_after_loading_and_bins_cannot(path):
    Suite([checks.PSI()], prediction="p").fit(TRAIN).save(path)
    loaded = Suite.load(path)
    loaded.checks[0].thresholds = (0, 0)
    assert loaded.evaluate(TEST).light == "red"
    loaded.checks[0].n_bins = 5
    with pytest.raises(InputError, match="n_bins of this PSI changed"):
        loaded.save(path)


@dataclass(kw_only=True, eq=False, repr=False)
class Keeper(checks.Check):
    spec = checks.Spec(title="Keeper", needs=(), reference="required")
    kept = None

    def learn(self, sample):
        return self.kept

    def measure(self, sample):
        return checks.Measurement(statement=repr(self.learned))


def keeping(value):
    check = Keeper(name="mine")
    check.kept = value
    return Suite([check]).fit(TRAIN)


def test_plain_data_of_your_own_comes_back_exactly(path):
    kept = {
        7: (np.float32(0.1), np.arange(6).reshape(2, 3), np.array(["a", "Ж"]), np.empty((0, 2))),
        "7": [float("nan"), -float("inf"), 2**70, None, True, {3}],
        "$": {"$": "tuple", "day": datetime.date(2024, 2, 29)},
    }
    keeping(kept).save(path)
    assert Suite.load(path).evaluate(TEST)["mine"].message == f"{kept!r}."


@pytest.mark.parametrize(
    "value", [TRAIN["x"], LogisticRegression(), len], ids=lambda v: type(v).__name__
)
def test_anything_else_is_refused_by_name(value, path):
    with pytest.raises(
        InputError, match=f"the check 'mine' learns: a {type(value).__name__} is not"
    ):
        keeping({"deep": [value]}).save(path)
    assert not path.exists()


def test_an_unfitted_suite_is_not_saved(path):
    with pytest.raises(NotFittedError, match="to_config"):
        Suite([checks.PSI()]).save(path)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "[]", "not a saved skvalid suite"),
        (lambda text: text.replace('"rows":900', '"rows":901'), "damaged or was edited"),
        (lambda text: text.replace('"format_version":2', '"format_version":3'), "Upgrade skvalid"),
        (
            lambda text: text.replace("skvalid.suite", "skvalid.report"),
            "format is 'skvalid.report'",
        ),
    ],
)
def test_a_damaged_or_later_file_is_named(damage, cause, path):
    Suite([checks.PSI()], prediction="p").fit(TRAIN).save(path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=cause):
        Suite.load(path)


def test_a_stored_suite_of_format_version_1_still_judges():
    """It holds every check that learns, fitted on ``book(0)`` by the column ``kind``."""
    stored, reference, current = Suite.load(STORED / "suite_format_1.json"), book(0), book(1)
    report = stored.evaluate(current)
    assert [result.message for result in report.values() if result.light == "grey"] == []
    assert list(report.segments) == ["car", "card", "home"]
    before, now = (frame["kind"].value_counts(normalize=True) for frame in (reference, current))
    psi = report["feature_psi"].table.set_index("feature")["value"]["kind"]
    assert psi == pytest.approx(((now - before) * np.log(now / before)).sum())
    gini = 2 * roc_auc_score(reference["y"], reference["p"]) - 1
    assert report["gini_difference"].details["reference"] == pytest.approx(gini)


def test_a_stored_preset_of_format_version_2_still_judges():
    """It is ``pd_model`` with dates, features and edges, fitted on ``book(0)``."""
    stored, reference, current = Suite.load(STORED / "suite_format_2.json"), book(0), book(1)
    report = stored.evaluate(current)
    assert [result.message for result in report.values() if result.failed] == []
    before, now = (2 * roc_auc_score(one["y"], one["p"]) - 1 for one in (reference, current))
    change = report["performance_change"].table.iloc[0]
    assert (change["reference"], change["current"]) == pytest.approx((before, now))
    shift = current["p"].mean() / reference["p"].mean() - 1
    assert report["prediction_shift"].value == pytest.approx(shift)
