import numpy as np
import pandas as pd
import pytest
import sklearn
from matplotlib.figure import Figure
from sklearn import ensemble, feature_selection, linear_model, model_selection
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    StratifiedKFold,
    TunedThresholdClassifierCV,
    cross_val_score,
    cross_validate,
)
from sklearn.svm import LinearSVC

import skvalid
from skvalid import InputError, get_scorer, get_scorers, metrics
from skvalid.scorers import scorer_name
from tests.checks.every_check import CHECKS, each_check, parameters

X, Y = make_classification(600, n_features=5, weights=[0.8], flip_y=0.1, random_state=0)
LABELS = np.where(Y == 1, "bad", "good")
W = np.random.default_rng(0).uniform(0.2, 3, len(Y))
GRADES = np.digitize(X[:, 0], [-1, 0, 1])
GROUPS = np.where(X[:, 0] > 0.3, "f", "m")
ANSWERS = np.where(Y == 1, "yes", "no")
KINDS = np.array(["cat", "dog", "eel"])[np.digitize(X[:, 0] + W, [1, 2.5])]
AMOUNTS = 20 + X[:, 0] + W
SHARED = sorted(set(skvalid.get_scorer_names()) & set(sk.get_scorer_names()))
ALIASES = sorted(set(SHARED) - set(map(scorer_name, CHECKS)))
FOLDS = list(StratifiedKFold(3).split(X, Y))


def gini_by_fold(weights=None):
    values = []
    for train, test in FOLDS:
        train_weights, test_weights = (
            (None, None) if weights is None else (weights[train], weights[test])
        )
        model = LogisticRegression().fit(X[train], Y[train], sample_weight=train_weights)
        scores = model.decision_function(X[test])
        values.append(2 * sk.roc_auc_score(Y[test], scores, sample_weight=test_weights) - 1)
    return pytest.approx(values)


def test_every_check_that_needs_only_outcomes_and_predictions_is_a_scorer():
    eligible = {
        scorer_name(check)
        for check in CHECKS
        if check.spec.direction
        and {"target", "group"} & set(check.spec.needs)
        and set(check().needs) <= {"target", "prediction", "grade", "group", "weight"}
        and check().reference != "required"
    }
    exempt = {
        "neg_excluded_rows",  # It counts missing values, which a scorer refuses.
        "neg_observed_to_expected_by_grade",  # The worst of several grades is too noisy to tune on.
        "neg_group_gaps",  # So is the worst of several groups and measures.
        "neg_coefficients",  # It judges a model's terms, and not its predictions.
        "skill",  # Its form depends on the model, so it cannot compare models.
        "grade_gini",  # It is for ratings that have no model.
    }
    assert set(skvalid.get_scorer_names()) - set(ALIASES) == eligible - exempt


@each_check(lambda check: check.spec.metric)
def test_scorer_function_and_check_agree(check):
    amounts = check.target_kind == "amounts"
    y = (Y + X[:, 1] ** 2) / 10 if amounts else LABELS
    frame = pd.DataFrame(X).add_prefix("x")
    model = (LinearRegression() if amounts else LogisticRegression()).fit(frame, y)
    settings = {} if amounts else {"pos_label": "bad"}
    routed = {"grade": GRADES, "group": GROUPS}
    graded = {role: values for role, values in routed.items() if role in check.spec.needs}
    score = get_scorer(scorer_name(check), **settings)(model, frame, y, sample_weight=W, **graded)

    direct = check(estimator=model, **settings, **{role: role for role in graded})
    assert score == pytest.approx(direct.score(frame.assign(**graded), y, sample_weight=W))
    assert np.isfinite(score)
    assert check.spec.metric in metrics.__all__
    own = set(list(parameters(getattr(metrics, check.spec.metric)))[2:]) - {
        "sample_weight",
        "history",
    }
    assert own <= set(parameters(check))


@pytest.mark.slow
def test_text_labels_in_parallel_beside_scikit_learns_own_scorers():
    scoring = {
        "first": "neg_log_loss",
        **get_scorers(["gini", "ks", "neg_brier"], pos_label="bad"),
        "auc": "roc_auc",
    }
    scores = cross_validate(LogisticRegression(), X, LABELS, cv=FOLDS, scoring=scoring, n_jobs=2)
    assert scores["test_gini"] == gini_by_fold() == 2 * scores["test_auc"] - 1
    expected = cross_val_score(LogisticRegression(), X, Y, cv=FOLDS, scoring="neg_brier_score")
    assert scores["test_neg_brier"] == pytest.approx(expected)


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_through_a_decision_function(positive):
    model = LinearSVC().fit(X, LABELS)
    assert get_scorer("roc_auc", pos_label=positive)(model, X, LABELS) == pytest.approx(
        sk.get_scorer("roc_auc")(model, X, LABELS)
    )
    with pytest.raises(InputError, match="predict_proba"):
        get_scorer("neg_brier", pos_label=positive)(model, X, LABELS)
    with pytest.raises(InputError, match="pos_label"):
        get_scorer("lift")(model, X, LABELS)


def test_label_scorers_respect_the_models_own_threshold():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.2).fit(X, Y)
    assert get_scorer("f1")(model, X, Y) == pytest.approx(sk.get_scorer("f1")(model, X, Y))
    expected = sk.f1_score(Y, model.predict_proba(X)[:, 1] >= 0.7)
    assert get_scorer("f1", cutoff=0.7)(model, X, Y) == pytest.approx(expected)


def test_threshold_tuning_takes_our_functions():
    ours, theirs = (
        TunedThresholdClassifierCV(LogisticRegression(), scoring=scoring, thresholds=10, cv=2).fit(
            X, Y
        )
        for scoring in (sk.make_scorer(metrics.f1_score), "f1")
    )
    assert ours.best_threshold_ == theirs.best_threshold_


@pytest.mark.slow
@pytest.mark.parametrize("scoring", [get_scorer("gini"), get_scorers(["gini", "lift"], top=0.05)])
def test_a_search_forwards_weights_without_routing(scoring):
    search = GridSearchCV(
        LogisticRegression(), {"C": [1.0]}, scoring=scoring, cv=FOLDS, refit=False, n_jobs=2
    )
    results = search.fit(X, Y, sample_weight=W).cv_results_
    name = "gini" if isinstance(scoring, dict) else "score"
    assert [results[f"split{fold}_test_{name}"][0] for fold in range(3)] == gini_by_fold(W)


@pytest.mark.slow
def test_routed_weights_and_grades():
    scoring = get_scorers(["gini", "grade_ks", "hosmer_lemeshow", "neg_binomial_test"])
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=True)
        routed = {"sample_weight": W, "grade": GRADES}
        scores = cross_validate(
            model, X, Y, cv=FOLDS, scoring=scoring, params=routed, n_jobs=2, error_score="raise"
        )
        search = GridSearchCV(model, {"C": [1.0]}, scoring=scoring, cv=FOLDS, refit="gini").fit(
            X, Y, **routed
        )
    assert scores["test_gini"] == gini_by_fold(W)
    assert search.best_score_ == pytest.approx(scores["test_gini"].mean())
    curves = (sk.roc_curve(Y[test], GRADES[test], sample_weight=W[test]) for _, test in FOLDS)
    assert scores["test_grade_ks"] == pytest.approx(
        [np.abs(true - false).max() for false, true, _ in curves]
    )


def test_routed_groups():
    scoring = {
        "own": get_scorer("adverse_impact"),
        "cut": get_scorer("adverse_impact", cutoff=0.2, control="f"),
        "gini": get_scorer("gini"),
    }
    with sklearn.config_context(enable_metadata_routing=True):
        scoring["alias"] = get_scorer("adverse_impact").set_score_request(group="sex")
        scores = cross_validate(
            LogisticRegression(),
            X,
            Y,
            cv=FOLDS,
            scoring=scoring,
            params={"group": GROUPS, "sex": GROUPS},
            error_score="raise",
        )
    for fold, (train, test) in enumerate(FOLDS):
        chances = LogisticRegression().fit(X[train], Y[train]).predict_proba(X[test])[:, 1]
        own, cut = (pd.Series(chances < at).groupby(GROUPS[test]).mean() for at in (0.5, 0.2))
        assert scores["test_own"][fold] == pytest.approx(own.min() / own.max())
        assert scores["test_cut"][fold] == pytest.approx(cut["m"] / cut["f"])
    assert scores["test_alias"].tolist() == scores["test_own"].tolist()
    assert scores["test_gini"] == gini_by_fold()


def test_a_scorer_without_its_groups_raises():
    with pytest.raises(InputError, match=r"needs groups. .* params=\{'group': groups\}"):
        get_scorer("adverse_impact")(LogisticRegression().fit(X, Y), X, Y)
    with pytest.raises(InputError, match="has no parameter 'group'"):
        get_scorer("adverse_impact", group="sex")


def test_a_scorer_without_its_grades_raises():
    with pytest.raises(InputError, match="needs grades"):
        get_scorer("neg_binomial_test")(LogisticRegression().fit(X, Y), X, Y)


@pytest.mark.parametrize(
    ("make", "hint"),
    [
        (lambda: get_scorer("brier"), "'neg_brier'"),
        (lambda: get_scorer("jaccard"), "scikit-learn has it"),
        (lambda: get_scorer("f1_macro", average="micro"), "no parameter 'average'"),
        (lambda: get_scorer("ginni"), "Did you mean 'gini'"),
        (lambda: get_scorer("lift", tops=0.1), "Did you mean 'top'"),
        (lambda: get_scorer("lift", top=10), "fraction"),
        (lambda: get_scorers(["gini", "ks"], top=0.1), "None of these scorers takes 'top'"),
    ],
)
def test_slips_are_named_at_once(make, hint):
    with pytest.raises(InputError, match=hint):
        make()


@pytest.mark.parametrize("name", SHARED)
@pytest.mark.parametrize("weights", [None, W], ids=["plain", "weighted"])
def test_scikit_learns_name_gives_its_value(name, weights):
    ours, theirs = get_scorer(name), sk.get_scorer(name)
    targets = [AMOUNTS] if ours.check.target_kind == "amounts" else [Y]
    if name not in ("average_precision", "f1", "precision", "recall") and targets[0] is Y:
        targets += [ANSWERS] if name == "roc_auc" else [ANSWERS, KINDS]
    for y in targets:
        model = (LinearRegression() if y is AMOUNTS else LogisticRegression()).fit(X, y)
        # scikit-learn refuses weights for pairs of classes, and text for the Brier score of two.
        if name == "roc_auc_ovo" and weights is not None:
            continue
        given = (model, X, y)
        if name == "neg_brier_score" and y is ANSWERS:
            given = (LogisticRegression().fit(X, Y), X, Y)
        if name == "neg_brier_score" and y is KINDS:
            # scikit-learn has this from 1.7 on.
            errors = model.predict_proba(X) - (np.asarray(y)[:, None] == model.classes_)
            expected = -np.average((errors**2).sum(axis=1), weights=weights)
        else:
            expected = theirs(*given, sample_weight=weights)
        assert ours(model, X, y, sample_weight=weights) == pytest.approx(expected)


@pytest.mark.parametrize("name", sorted(set(skvalid.get_scorer_names()) - set(ALIASES)))
def test_pos_label_is_needed_unless_it_makes_no_difference(name):
    if get_scorer(name).check.target_kind != "classes" or name == "bootstrap_gini":
        return
    model = LogisticRegression().fit(X, ANSWERS)
    values = []
    for label in ("yes", "no", None):
        try:
            values.append(get_scorer(name, pos_label=label)(model, X, ANSWERS, grade=GRADES))
        except InputError as error:
            assert label is None
            assert "pos_label" in str(error)  # noqa: PT017
    assert len(values) == 2 or values == pytest.approx([values[0]] * 3)


class Counting(LogisticRegression):
    calls = 0

    def predict_proba(self, X):
        self.calls += 1
        return super().predict_proba(X)


def test_a_round_predicts_once_and_each_scorer_reads_its_own_class():
    scoring = {label: get_scorer("pr_auc", pos_label=label) for label in ("good", "bad")}
    scoring |= get_scorers(["gini", "neg_brier"])
    model, data = Counting(), X.copy()
    scorer = sk.check_scoring(model, scoring)
    for change in (lambda: model.fit(data, LABELS), lambda: model.coef_.fill(1), data.sort):
        change()
        model.calls = 0
        scores = scorer(model, data, LABELS)
        assert model.calls == 1
        for label, chances in zip(model.classes_, model.predict_proba(data).T, strict=True):
            assert scores[label] == pytest.approx(
                sk.average_precision_score(label == LABELS, chances)
            )


def test_sharing_leaves_scikit_learns_scorers_right_in_either_order():
    model = LogisticRegression().fit(X, LABELS)
    pairs = [*get_scorers(["gini", "ks"], pos_label="bad").items(), ("loss", "neg_log_loss")]
    for order in (pairs, pairs[::-1]):
        scores = sk.check_scoring(model, dict(order))(model, X, LABELS)
        assert scores["loss"] == pytest.approx(-sk.log_loss(LABELS, model.predict_proba(X)))
        assert scores["gini"] == pytest.approx(2 * sk.get_scorer("roc_auc")(model, X, LABELS) - 1)


def searched(search, **settings):
    def run(scoring, y):
        found = search(LogisticRegression(), {"C": [1e-3, 1]}, scoring=scoring, cv=2, **settings)
        return found.fit(X, y).cv_results_["mean_test_score"]

    return run


def displayed(display, **settings):
    def run(scoring, y):
        axes = Figure().add_subplot()
        shown = display.from_estimator(MODEL, X, y, scoring=scoring, cv=2, ax=axes, **settings)
        assert axes.get_ylabel() == "Roc auc"
        return shown.test_scores

    return run


MODEL, ms = LogisticRegression(), model_selection
RANGE = {"param_name": "C", "param_range": [0.01, 1]}
TOOLS = {
    "cross_val_score": lambda s, y: cross_val_score(MODEL, X, y, scoring=s),
    "cross_validate": lambda s, y: cross_validate(MODEL, X, y, scoring={"s": s})["test_s"],
    "grid": searched(GridSearchCV),
    "random": searched(ms.RandomizedSearchCV, n_iter=2, random_state=0),
    "halving_grid": searched(ms.HalvingGridSearchCV, random_state=0),
    "halving_random": searched(
        ms.HalvingRandomSearchCV, n_candidates=2, min_resources=200, random_state=0
    ),
    "learning_curve": lambda s, y: ms.learning_curve(MODEL, X, y, scoring=s, cv=2)[2],
    "validation_curve": lambda s, y: ms.validation_curve(MODEL, X, y, scoring=s, **RANGE)[1],
    "learning_display": displayed(ms.LearningCurveDisplay),
    "validation_display": displayed(ms.ValidationCurveDisplay, **RANGE),
    "permutation_test": lambda s, y: ms.permutation_test_score(
        MODEL, X, y, scoring=s, n_permutations=2
    )[1],
    "permutation_importance": lambda s, y: (
        permutation_importance(
            LogisticRegression().fit(X, y), X, y, scoring={"a": s, "b": s}, random_state=0
        )["b"].importances
    ),
    "rfecv": lambda s, y: (
        feature_selection.RFECV(MODEL, scoring=s, cv=2).fit(X, y).cv_results_["mean_test_score"]
    ),
    "sequential": lambda s, y: (
        feature_selection.SequentialFeatureSelector(MODEL, scoring=s, cv=2).fit(X, y).support_
    ),
    "logistic_cv": lambda s, y: linear_model.LogisticRegressionCV(Cs=3, scoring=s).fit(X, y).coef_,
    "ridge_cv": lambda s, y: linear_model.RidgeClassifierCV(scoring=s, cv=2).fit(X, y).best_score_,
    "boosting": lambda s, y: (
        ensemble.HistGradientBoostingClassifier(
            scoring=s, early_stopping=True, max_iter=3, random_state=0
        )
        .fit(X, y)
        .validation_score_
    ),
    "threshold": lambda s, y: (
        TunedThresholdClassifierCV(MODEL, scoring=s, thresholds=9, cv=2).fit(X, y).best_score_
    ),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("tool", TOOLS)
def test_every_tool_that_takes_scoring_gives_what_it_gives_with_its_own(tool):
    expected = TOOLS[tool]("roc_auc", Y)
    for y in (Y, ANSWERS):
        assert TOOLS[tool](get_scorer("roc_auc"), y) == pytest.approx(expected)


@pytest.mark.slow
def test_the_tools_that_call_a_scorer_with_a_stand_in_for_the_model():
    boosting = {"early_stopping": True, "max_iter": 3, "random_state": 0}
    for make, y, name, attribute in [
        (linear_model.RidgeCV, AMOUNTS, "neg_mean_absolute_error", "best_score_"),
        (linear_model.RidgeClassifierCV, KINDS, "accuracy", "best_score_"),
        (ensemble.HistGradientBoostingRegressor, AMOUNTS, "r2", "validation_score_"),
    ]:
        settings = boosting if attribute == "validation_score_" else {}
        ours, theirs = (make(scoring=s, **settings).fit(X, y) for s in (get_scorer(name), name))
        assert getattr(ours, attribute) == pytest.approx(getattr(theirs, attribute))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize(("y", "label"), [(LABELS, "bad"), (Y, 0), (Y, 1)])
@pytest.mark.parametrize("name", ["f1", "precision"])
def test_a_tuned_threshold_is_scikit_learns_also_where_no_row_is_positive(name, y, label):
    theirs = sk.make_scorer(getattr(sk, f"{name}_score"), pos_label=label)
    ours, theirs = (
        TunedThresholdClassifierCV(MODEL, scoring=s, thresholds=[0.2, 0.4, 0.6, 1], cv=2).fit(X, y)
        for s in (get_scorer(name, pos_label=label), theirs)
    )
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert ours.predict(X).tolist() == theirs.predict(X).tolist()


def test_a_model_that_calls_no_row_positive_has_scikit_learns_precision_of_zero():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=1.0).fit(X, Y)
    with pytest.warns(UndefinedMetricWarning):
        assert get_scorer("precision")(model, X, Y) == sk.get_scorer("precision")(model, X, Y)
