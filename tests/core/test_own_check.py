"""A user's check works wherever ours do."""

import random
import subprocess
import sys
from dataclasses import dataclass
from typing import Annotated, Literal

import duckdb
import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.utils.validation import check_is_fitted

import skvalid
from skvalid import Report, Suite, checks
from skvalid.core import Guard
from skvalid.core.parameters import counting
from tests.checks.every_check import book

FRAME = book(0, n=600)


def surprise(xp, y, p):
    return -xp.log(xp.where(y == 1, p, 1 - p))


@dataclass(kw_only=True, eq=False, repr=False)
class CrossEntropy(checks.ModelCheck):
    spec = checks.Spec(title="Cross-entropy", direction="lower", response="probability")
    thresholds: checks.Thresholds = (0.3, 0.9)

    def measure(self, sample):
        sums = sample.totals(surprise, of=[sample.outcome, sample.probability])
        return checks.Measurement(value=sums.mean_estimates()[0], n_rows=sums.n_rows)


@dataclass(kw_only=True, eq=False, repr=False)
class Broken(checks.ModelCheck):
    spec = checks.Spec(title="Broken")

    def measure(self, sample):
        return 1 / 0


def test_in_a_suite_a_config_and_json():
    suite = Suite([CrossEntropy(), Broken(), checks.Gini()], target="y", prediction="p")
    report = Suite.from_config(suite.to_config()).evaluate(FRAME)
    assert report["cross_entropy"].value == pytest.approx(log_loss(FRAME["y"], FRAME["p"]))
    assert (report["cross_entropy"].light, report["cross_entropy"].conclusive) == ("yellow", True)
    assert report["broken"].light == "grey"
    assert "ZeroDivisionError" in report["broken"].message
    assert report["gini"].value > 0
    assert Report.from_json(report.to_json()) == report


def test_as_a_scorer():
    ours, theirs = (
        cross_val_score(
            LogisticRegression(), FRAME[["x"]], FRAME["y"], scoring=scoring, error_score="raise"
        )
        for scoring in (skvalid.get_scorer("neg_cross_entropy"), "neg_log_loss")
    )
    assert ours == pytest.approx(theirs)


@dataclass(kw_only=True, eq=False, repr=False)
class Smoothed(checks.ColumnCheck):
    """Its parameters have the names of a role and of a fitted attribute."""

    spec = checks.Spec(title="Smoothed", needs=(), reference="required")

    lambda_: float = 0.5
    period: int = 12

    def learn(self, sample):
        return self.lambda_ * self.period

    def measure(self, sample):
        return checks.Measurement(value=self.learned)


def test_a_parameter_is_the_checks_own_whatever_its_name():
    check = Smoothed(column="x", lambda_=0.25, period=8)
    with pytest.raises(NotFittedError):
        check_is_fitted(check)
    assert check.fit(FRAME).fit(FRAME).evaluate(FRAME).value == 2
    result = Suite([check], period="month").fit(FRAME).evaluate(FRAME)["smoothed"]
    assert (result.value, result.params["period"], result.params["lambda_"]) == (2, 8, 0.25)


@dataclass(kw_only=True, eq=False, repr=False)
class MeanGuard(Guard, checks.ColumnCheck):
    spec = checks.Spec(title="Mean shift", direction="zero", needs=(), reference="required")

    thresholds: checks.Thresholds = (0.5, 1)

    def learn(self, sample):
        return sample.distribution(self.column).moments()[0]

    def measure(self, sample):
        return checks.Measurement(value=self.learn(sample) - self.learned)


def test_a_guard_may_learn_a_single_number():
    guard = MeanGuard(column="x").fit(FRAME)
    assert guard.reference_ == pytest.approx(FRAME["x"].mean())
    with pytest.warns(skvalid.DriftWarning, match="Mean shift is 3"):
        guard.transform(FRAME.assign(x=FRAME["x"] + 3))


def test_a_challenger_and_a_previous_grade_are_no_features():
    members = [checks.FillRate(), checks.ModelComparison(challenger="x"), checks.Migration()]
    suite = Suite(members, target="y", prediction="p", grade="grade", previous_grade="previous")
    report = suite.evaluate(FRAME[["y", "p", "x", "grade", "previous", "kind"]])
    assert report["fill_rate"].table["feature"].tolist() == ["kind"]


@dataclass(kw_only=True, eq=False, repr=False)
class Restless(checks.ModelCheck):
    spec = checks.Spec(title="Restless")

    def measure(self, sample):
        noise = random.random()
        sums = sample.totals(lambda xp, p: p + noise, of=[sample.prediction])
        return checks.Measurement(value=sums.means[0, 0])


def test_a_measure_that_never_asks_the_same_twice_is_stopped():
    table = duckdb.from_df(FRAME[["y", "p"]])
    report = Suite([Restless(), checks.Gini()], target="y", prediction="p").evaluate(table)
    assert report["restless"].light == "grey"
    assert "must ask for the same things each time" in report["restless"].message
    assert report["gini"].value == pytest.approx(skvalid.metrics.gini_score(FRAME["y"], FRAME["p"]))


@pytest.mark.slow
def test_a_check_of_your_own_keeps_its_key_when_we_add_one_of_that_name():
    code = """
import skvalid
from skvalid import checks
class LogLoss(checks.Brier):
    pass
class Gini(checks.Brier):
    pass
print(skvalid.get_check("log_loss") is LogLoss, skvalid.get_check("gini") is checks.Gini)
for kind in (LogLoss, checks.LogLoss):
    print(type(skvalid.Suite.from_config(skvalid.Suite([kind()]).to_config()).checks[0]) is kind)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["True"] * 4


@dataclass(kw_only=True, eq=False, repr=False)
class WithChoices(CrossEntropy):
    side: Literal["left", "right"] = "left"
    folded: bool | None = None
    bins: Annotated[int, counting(2, 9)] = 5


@pytest.mark.parametrize(
    "settings", [{"side": "right"}, {"folded": np.True_}, {"folded": None}, {"bins": 9}]
)
def test_a_parameter_that_its_annotation_allows_is_taken(settings):
    result = WithChoices(target="y", prediction="p", **settings).evaluate(FRAME)
    assert result.value == pytest.approx(log_loss(FRAME["y"], FRAME["p"]))


@pytest.mark.parametrize("settings", [{"side": "Right"}, {"folded": "no"}, {"bins": 10}])
def test_a_parameter_that_its_annotation_rules_out_is_refused(settings):
    ((name, value),) = settings.items()
    with pytest.raises(skvalid.InputError, match=f"^{name} .*{value}"):
        WithChoices(target="y", prediction="p", **settings).evaluate(FRAME)
