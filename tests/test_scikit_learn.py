"""scikit-learn's own estimator checks beyond the guards, and what editors and notebooks see."""

import inspect
import sys
from types import SimpleNamespace

import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import skvalid
from skvalid import Suite, checks, progress
from skvalid.data.roles import SUITE_ROLES

BY_COLUMN = "Only the columns with a role are read, so X as a whole is never validated."
OWN_WORDS = "The error is raised, but it names the role or the column that is lacking."
SPARSE = ["check_estimator_sparse_tag", "check_estimator_sparse_array"]
SPARSE += ["check_estimator_sparse_matrix", "check_sample_weight_equivalence_on_sparse_data"]
WITHOUT_MODEL = {
    "check_complex_data": BY_COLUMN,
    "check_fit1d": "A single column is a valid sample, such as the scores for a PSI.",
    **dict.fromkeys([*SPARSE, "check_estimators_empty_data_messages"], OWN_WORDS),
}
EXPECTED_FAILURES = {
    checks.PSI: WITHOUT_MODEL,
    checks.Gini: {"check_fit_score_takes_y": "It scores three classes, and a Gini needs two."},
    Suite: WITHOUT_MODEL
    | {
        "check_all_zero_sample_weights_error": "A check that cannot be fitted is grey, and a "
        "suite does not raise for it.",
    },
}


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        checks.PSI(prediction=0),
        checks.Gini(estimator=LogisticRegression()),
        Suite([checks.FeaturePSI()]),
    ],
    expected_failed_checks=lambda estimator: EXPECTED_FAILURES[type(estimator)],
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_validate_shows_every_role():
    shown = list(inspect.signature(skvalid.validate).parameters)
    assert shown[:2] == ["current", "reference"]
    assert {*SUITE_ROLES, "by", "title", "preset"} <= set(shown)
    assert {"settings", "from_preset"}.isdisjoint(shown)


def test_a_notebooks_progress_bar_is_one_output_that_ends_empty(monkeypatch, capsys):
    states = []

    def display(shown, **options):
        states.append(shown["text/plain"])
        return SimpleNamespace(update=display)

    shell = SimpleNamespace(get_ipython=object, display=SimpleNamespace(display=display))
    monkeypatch.setitem(sys.modules, "ipykernel", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "IPython", shell)
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    assert list(progress.with_progress(range(3), 3, "Checks")) == [0, 1, 2]
    assert (states[0][:6], states[-1]) == ("Checks", "")
    assert capsys.readouterr() == ("", "")
