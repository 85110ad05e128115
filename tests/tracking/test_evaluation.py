import mlflow
import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

import skvalid
from skvalid import InputError, Suite, checks
from skvalid.tracking import mlflow_metrics

# MLflow's own hints about integer columns, and its own use of pandas.
pytestmark = pytest.mark.filterwarnings("ignore:::mlflow")


@pytest.fixture
def evaluate(client):
    def run(data, extra_metrics, **arguments):
        with mlflow.start_run(experiment_id=client.create_experiment("evaluation")) as active:
            mlflow.models.evaluate(
                data=data.drop(columns="date"),
                targets="default",
                extra_metrics=extra_metrics,
                **arguments,
            )
        return client.get_run(active.info.run_id).data.metrics

    return run


@pytest.mark.slow
def test_values_reach_the_run_with_mlflows_weights(evaluate, books):
    data, weights = books.test, np.arange(len(books.test)) % 3 + 1.0
    extras = mlflow_metrics(["gini", "brier", "neg_brier"])
    logged = evaluate(data, extras, predictions="pd", evaluator_config={"sample_weights": weights})
    auc = roc_auc_score(data["default"], data["pd"], sample_weight=weights)
    brier = brier_score_loss(data["default"], data["pd"], sample_weight=weights)
    assert logged == pytest.approx({"gini": 2 * auc - 1, "brier": brier, "neg_brier": -brier})
    assert [metric.greater_is_better for metric in extras] == [True, False, True]


def test_parameters_and_mlflows_positive_label_act(evaluate, books):
    data = books.test.assign(default=books.test["default"].map({0: "good", 1: "bad"}))
    extras = mlflow_metrics(["roc_auc"], higher_is_safer=True)
    logged = evaluate(data, extras, predictions="score", evaluator_config={"pos_label": "bad"})
    assert logged["roc_auc"] == pytest.approx(roc_auc_score(books.test["default"], -data["score"]))


def test_a_classifiers_hard_labels_are_refused(evaluate, books):
    data = books.test.assign(label=(books.test["pd"] > 0.2).astype(int))
    with pytest.raises(InputError, match=r"gini needs scores .* hard labels"):
        evaluate(data, mlflow_metrics(["gini"]), predictions="label", model_type="classifier")


@pytest.mark.parametrize("labels", [("good", "bad"), (1, 2), (False, True), (0.0, 1.0)])
def test_hard_labels_are_refused_in_any_spelling(labels):
    good, bad = labels
    (brier,) = mlflow_metrics(["brier"], pos_label=bad)
    with pytest.raises(InputError, match="hard labels"):
        brier.eval_fn([good, good, bad], [good, bad, bad])


@pytest.mark.slow
@pytest.mark.parametrize("column", ["rating", "class", "metrics", "self", "targets", "risk class"])
def test_grades_come_from_the_named_column(evaluate, books, column):
    data = books.test.rename(columns={"grade": column})
    extras = mlflow_metrics(["binomial_test", "hosmer_lemeshow", "gini"], grade=column)
    logged = evaluate(data, extras, predictions="pd")
    members = [checks.BinomialTest(), checks.HosmerLemeshow(), checks.Gini()]
    report = Suite(members, **books.roles).evaluate(books.test)
    assert logged == pytest.approx({name: result.value for name, result in report.items()})
    with pytest.raises(InputError, match="binomial_test needs grades"):
        mlflow_metrics(["binomial_test"])


def test_a_missing_column_of_grades_is_named(evaluate, books):
    with pytest.raises(mlflow.MlflowException, match="no column 'class'"):
        evaluate(books.test, mlflow_metrics(["binomial_test"], grade="class"), predictions="pd")


def test_every_scorer_is_offered_that_needs_no_groups():
    with pytest.raises(InputError, match="needs each row's group"):
        mlflow_metrics(["adverse_impact"])
    names = [name for name in skvalid.get_scorer_names() if name != "adverse_impact"]
    assert [metric.name for metric in mlflow_metrics(names, grade="grade")] == names


def test_unknown_names_get_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'gini'"):
        mlflow_metrics(["ginni"])
    with pytest.raises(InputError, match="Did you mean 'top'"):
        mlflow_metrics(["lift"], tops=0.1)
