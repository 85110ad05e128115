"""The probabilities of several classes, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression, RidgeClassifier

import skvalid
from skvalid import InputError, checks, metrics

LABELS = np.array(["paid", "late", "lost", "sold"])


def accounts(seed, n=600):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2))
    utility = X @ [[1, 0, -1, 0], [0, 1, 0, -1]] + [1, 0, 0, -1] + rng.gumbel(size=(n, 4))
    frame = pd.DataFrame(X, columns=["a", "b"])
    return frame.assign(y=LABELS[utility.argmax(axis=1)], w=rng.uniform(0.2, 3, n))


TRAIN, TEST = accounts(0), accounts(1)
X, Y, W = TEST[["a", "b"]], TEST["y"], TEST["w"]
MODEL = LogisticRegression().fit(TRAIN[["a", "b"]], TRAIN["y"])
P = MODEL.predict_proba(X)
ROLES = {"estimator": MODEL, "target": "y"}


def worst_excess(y, p, sample_weight):
    excess = sample_weight @ pd.get_dummies(y, dtype=float) / (sample_weight @ p) - 1
    return max(excess, key=abs)


def ovr(y, p, **weights):
    return sk.roc_auc_score(y, p, multi_class="ovr", **weights)


def brier(y, p, **weights):
    """Sum the classes' own Brier scores, which is how scikit-learn defines it from 1.7 on."""
    if np.ndim(p) == 1:
        return sk.brier_score_loss(y, p, **weights)
    columns = zip(np.unique(y), np.transpose(p), strict=True)
    return sum(sk.brier_score_loss(y == label, own, **weights) for label, own in columns)


@pytest.mark.parametrize(
    ("check", "scorer", "theirs"),
    [
        (checks.MulticlassAuc, "multiclass_auc", ovr),
        (checks.MulticlassLogLoss, "neg_multiclass_log_loss", sk.log_loss),
        (checks.MulticlassBrier, "neg_multiclass_brier", brier),
        (checks.CalibrationByClass, "neg_calibration_by_class", worst_excess),
    ],
)
def test_check_function_and_scorer(check, scorer, theirs):
    expected = theirs(Y, P, sample_weight=W)
    assert check(weight="w", **ROLES).evaluate(TEST).value == pytest.approx(expected)
    function = getattr(metrics, check.spec.metric)
    reordered = pd.DataFrame(P, columns=MODEL.classes_)[LABELS]
    for chances in (P, reordered):
        assert function(Y, chances, sample_weight=W) == pytest.approx(expected)
    score = skvalid.get_scorer(scorer)(MODEL, X, Y, sample_weight=W)
    assert score == pytest.approx(-abs(expected) if scorer.startswith("neg") else expected)
    lost, chance = (Y == "lost").astype(int), P[:, 1]
    if theirs is not worst_excess:
        assert function(lost, chance) == pytest.approx(theirs(lost, chance))
    gaps = check(weight="w", **ROLES).evaluate(TEST.assign(y=Y.mask(TEST.index < 50)))
    assert gaps.value == pytest.approx(theirs(Y[50:], P[50:], sample_weight=W[50:]))
    assert gaps.n_rows == 550


def test_one_against_one():
    expected = sk.roc_auc_score(Y, P, multi_class="ovo")
    result = checks.MulticlassAuc(multi_class="ovo", **ROLES).evaluate(TEST)
    assert result.value == pytest.approx(expected) != pytest.approx(ovr(Y, P))
    assert result.message.startswith(f"The mean AUC, one against one, is {expected:.3f}")
    scorer = skvalid.get_scorer("multiclass_auc", multi_class="ovo")
    assert scorer(MODEL, X, Y) == pytest.approx(expected)


def test_a_class_without_rows_is_left_out_of_the_auc():
    kept = (Y != "sold").to_numpy()
    result = checks.MulticlassAuc(**ROLES).evaluate(TEST[kept])
    each = [sk.roc_auc_score(Y[kept] == MODEL.classes_[k], P[kept, k]) for k in range(3)]
    assert result.table["value"].tolist() == pytest.approx(each)
    assert "leaves out 1 of the 4 classes for lack of rows" in result.message
    with pytest.raises(InputError, match="4 columns, and y_true 3 classes"):
        metrics.multiclass_auc_score(Y[kept], P[kept])


def test_the_constant_forecast_gives_each_class_its_share():
    shares = np.tile(Y.value_counts(normalize=True).sort_index(), (len(Y), 1))
    for check, theirs in [
        (checks.MulticlassLogLoss, sk.log_loss),
        (checks.MulticlassBrier, brier),
    ]:
        constant = check(**ROLES).evaluate(TEST).details["constant_forecast"]
        assert constant == pytest.approx(theirs(Y, shares))


def test_copies_of_a_client_do_not_narrow_the_intervals():
    panel = pd.concat([TEST.assign(id=TEST.index)] * 5)
    for check in (checks.MulticlassAuc, checks.MulticlassLogLoss, checks.MulticlassBrier):
        once = np.ptp(check(**ROLES).evaluate(TEST).interval)
        copied = np.ptp(check(client="id", **ROLES).evaluate(panel).interval)
        assert copied == pytest.approx(once, rel=0.2)


def test_the_preset_shows_them_without_counting_them():
    shifted = TEST.assign(y=Y.mask(TEST.index < 60, "sold"), half=TEST.index % 2)
    report = skvalid.validate(
        shifted, TRAIN.assign(half=TRAIN.index % 2), by="half", full_segments=True, **ROLES
    )
    result = report["calibration_by_class"]
    assert (result.light, result.conclusive, result.advisory) == ("red", True, True)
    assert result.message.startswith("The excess of observed over expected rows in class sold is")
    assert f"were {(shifted['y'] == 'sold').sum()} against" in result.message
    assert "The level of the probabilities does not count here" in str(report.answers["accuracy"])
    assert report.counts_as("psi") == "green"
    assert not report["psi"].failed
    odd = report.segments[1]["multiclass_log_loss"]
    assert odd.value == pytest.approx(sk.log_loss(shifted["y"][1::2], P[1::2]))


def test_what_is_no_probability_of_the_targets_classes_is_refused():
    ridge = RidgeClassifier().fit(X, Y)
    skipped = skvalid.validate(TEST, target="y", estimator=ridge).skipped
    assert "RidgeClassifier has no predict_proba" in skipped["multiclass_auc"]
    with pytest.raises(InputError, match="add up to 1"):
        metrics.multiclass_log_loss(Y, P / 2)
    with pytest.raises(InputError, match=r"labels \('open'\) to which the estimator gives no"):
        checks.MulticlassBrier(**ROLES).evaluate(TEST.assign(y=Y.mask(TEST.index < 9, "open")))
