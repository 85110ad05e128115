"""A user's check works wherever ours do."""

from dataclasses import dataclass

import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score

import skvalid
from skvalid import Report, Suite, checks
from tests.checks.every_check import book

FRAME = book(0, n=600)


def surprise(xp, y, p):
    return -xp.log(xp.where(y == 1, p, 1 - p))


@dataclass(kw_only=True, eq=False, repr=False)
class LogLoss(checks.ModelCheck):
    spec = checks.Spec(title="Log loss", direction="lower", response="probability")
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
    suite = Suite([LogLoss(), Broken(), checks.Gini()], target="y", prediction="p")
    report = Suite.from_config(suite.to_config()).evaluate(FRAME)
    assert report["log_loss"].value == pytest.approx(log_loss(FRAME["y"], FRAME["p"]))
    assert (report["log_loss"].light, report["log_loss"].conclusive) == ("yellow", True)
    assert report["broken"].light == "grey"
    assert "ZeroDivisionError" in report["broken"].message
    assert report["gini"].value > 0
    assert Report.from_json(report.to_json()) == report


def test_as_a_scorer():
    ours, theirs = (
        cross_val_score(
            LogisticRegression(), FRAME[["x"]], FRAME["y"], scoring=scoring, error_score="raise"
        )
        for scoring in (skvalid.get_scorer("neg_log_loss"), "neg_log_loss")
    )
    assert ours == pytest.approx(theirs)
