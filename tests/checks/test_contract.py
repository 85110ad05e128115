"""scikit-learn's contract, and ours, over every check."""

import dataclasses
import inspect
import pickle
import pkgutil
import re
from importlib import import_module

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

import skvalid
from skvalid import InputError, checks
from tests.checks.every_check import CHECKS, book, build, each_check, parameters, run

REFERENCE, CURRENT = book(0), book(1)


def test_every_class_with_a_spec_is_exported():
    defined = {
        item
        for module in pkgutil.walk_packages(checks.__path__, "skvalid.checks.")
        for item in vars(import_module(module.name)).values()
        if isinstance(item, type) and issubclass(item, checks.Check) and hasattr(item, "spec")
    }
    assert defined == set(CHECKS)


def test_the_registry_has_69_checks_under_74_ids():
    ids = [name for check in CHECKS for name in check.spec.registry_ids]
    assert len(ids) == len(set(ids)) == 74
    assert len({skvalid.get_check(name) for name in ids}) == 69
    assert sorted(skvalid.list_checks()["key"]) == sorted(check.key for check in CHECKS)


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("feature_psi", checks.FeaturePSI),
        ("roc_auc", checks.RocAuc),
        ("psi_by_period", checks.PSIByPeriod),
        ("f1", checks.F1),
        ("grade_ks", checks.GradeKS),
        ("r_4_5_PSI_model", checks.PSI),
    ],
)
def test_get_check(name, check):
    assert skvalid.get_check(name) is check


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'gini'"):
        skvalid.get_check("Ginni")


@each_check()
def test_is_declared_as_a_dataclass_with_all_its_parameters(check):
    # A missing decorator drops new parameters, and an override without a type changes nothing.
    assert "__dataclass_params__" in vars(check)
    fields = {field.name: field.default for field in dataclasses.fields(check)}
    for owner in check.__mro__:
        assert fields.keys() & vars(owner).keys() <= inspect.get_annotations(owner).keys()
    assert all(item.kind == item.KEYWORD_ONLY for item in parameters(check).values())
    assert check.__doc__
    assert all((check.spec.title, check.spec.formula, check.spec.reading))
    assert skvalid.get_check(check.key) is check


@each_check()
def test_lies_in_the_package_of_its_section(check):
    assert check.__module__.split(".")[:3] == ["skvalid", "checks", check.spec.topic]


@pytest.mark.parametrize("owner", [*CHECKS, skvalid.Suite], ids=lambda owner: owner.__name__)
def test_help_describes_every_parameter(owner):
    described = dict(
        re.findall(r"^(\w+) : (.+)\n    \S", inspect.getdoc(owner).split("Attributes")[0], re.M)
    )
    assert described.keys() == parameters(owner).keys()
    if isinstance(limits := owner.__dict__.get("thresholds"), tuple):
        assert described["thresholds"].endswith(f"default {limits}")


@each_check()
def test_clone_params_and_repr(check):
    assert repr(check()) == f"{check.__name__}()"
    made = build(check, name="mine")
    assert clone(made).get_params() == made.get_params()
    assert check().set_params(**made.get_params()).get_params() == made.get_params()
    assert "name='mine'" in repr(made)
    assert hasattr(made, "score") == (made.direction is not None)


# A pickle of JointDrift drops the rows that it needs.
@each_check(lambda check: check.key != "joint_drift")
def test_pickle_and_evaluate_change_nothing(check):
    fitted = build(check).fit(REFERENCE)
    before = pickle.dumps(fitted)
    result = fitted.evaluate(CURRENT)
    assert pickle.dumps(fitted) == before
    assert pickle.loads(before).evaluate(CURRENT) == result == fitted.evaluate(CURRENT)
    assert result.light != "grey", result.message


@each_check()
def test_unfitted(check):
    made = build(check)
    if made.reference == "required":
        with pytest.raises(NotFittedError, match="not fitted"):
            made.evaluate(CURRENT)
    else:
        assert made.evaluate(CURRENT).light != "grey"


@each_check(lambda check: build(check).direction)
def test_score_is_greater_for_better(check):
    fitted = build(check).fit(REFERENCE)
    value = fitted.evaluate(CURRENT).value
    expected = {"higher": value, "lower": -value, "zero": -abs(value)}[fitted.direction]
    assert fitted.score(CURRENT) == expected


@pytest.fixture(scope="module")
def large_books():
    return book(0, n=30_000, digits=9), book(1, n=30_000, digits=9)


@pytest.mark.slow
@each_check()
def test_fitted_checks_and_results_hold_no_rows(check, large_books):
    fitted = build(check).fit(large_books[0])
    assert len(pickle.dumps(fitted)) < 16_000
    assert len(skvalid.Report([fitted.evaluate(large_books[1])]).to_json()) < 30_000


@each_check()
def test_an_empty_sample_is_grey(check):
    result = run(check, REFERENCE, CURRENT.iloc[:0])
    assert result.light == "grey"
    assert "no rows" in result.message
    assert np.isnan(result.value)


@each_check()
def test_an_absent_column_is_named(check):
    with pytest.raises(InputError, match="has no column"):
        run(check, REFERENCE, CURRENT.add_suffix("_"))


@each_check(lambda check: not check.spec.weighted)
def test_a_check_that_cannot_honour_weights_says_so(check):
    assert "cannot use weights" in run(check, REFERENCE, CURRENT, weight="w").message


@each_check(lambda check: {"n_bins", "n_resamples", "cutoffs"} & parameters(check).keys())
def test_absurd_sizes_are_refused_before_any_work(check):
    for name in {"n_bins", "n_resamples", "cutoffs"} & parameters(check).keys():
        with pytest.raises(InputError, match=name):
            build(check, **{name: 10**9}).fit(None)


@each_check(lambda check: "grade" in check.spec.needs)
def test_an_id_given_as_the_grade_is_refused(check):
    frame = CURRENT.assign(grade=range(len(CURRENT)))
    with pytest.raises(InputError, match="300 distinct values, and the limit is 100"):
        run(check, frame, frame)


@pytest.mark.slow
@parametrize_with_checks([check() for check in CHECKS if hasattr(check, "transform")])
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)
