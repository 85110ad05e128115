"""Compare three candidates with the model in use, and promote the best if it is proven better.

It writes ``candidates.html``, ``mlflow.db`` and ``mlruns`` to the working directory.
"""

import mlflow
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skvalid
from skvalid.datasets import make_credit_portfolio

MODEL_NAME = "retail-pd"
INPUTS = {
    "in use": ["age", "dti"],
    "with income": ["age", "dti", "income"],
    "with arrears": ["age", "dti", "delinquencies"],
    "with behaviour": ["age", "dti", "income", "delinquencies", "utilisation"],
}


def main() -> None:
    """Fit the models, compare them on later loans, and register the winner."""
    train = make_credit_portfolio()
    test = make_credit_portfolio(start="2025-01-01", random_state=1)
    fitted = {
        name: make_pipeline(StandardScaler(), LogisticRegression()).fit(
            train[inputs], train["default"]
        )
        for name, inputs in INPUTS.items()
    }

    models = skvalid.compare(fitted, test, train, target="default", champion="in use")
    models.to_html("candidates.html")
    ginis = models.summary().query("check == 'gini'").set_index("name")
    print(ginis[["value", "difference", "difference_low", "difference_high"]].round(3))

    # The gate allows for picking the best of three. Either call ends the script if it fails.
    best = str(ginis["difference"].idxmax())
    models.raise_unless_better(best, check="gini", margin=0.02)
    models[best].raise_on("red")

    mlflow.set_experiment("pd-model-promotion")
    logger = skvalid.MlflowLogger()
    with mlflow.start_run(run_name=f"Promote {best}"):
        # The run keeps the differences that are the reason, and each candidate gets a child run.
        logger.log(models)
        # Naming the requirements spares MLflow a slow search for them.
        logged = mlflow.sklearn.log_model(
            fitted[best], name="model", pip_requirements=["scikit-learn"]
        )
        version = mlflow.register_model(logged.model_uri, MODEL_NAME)
        logger.log(models[best], model_id=logged.model_id, model_version=version)
    mlflow.MlflowClient().set_registered_model_alias(MODEL_NAME, "champion", version.version)
    print(f"\nPromoted {best!r} as models:/{MODEL_NAME}@champion.")
    print(f"Its verdict is {models[best].light}.")


if __name__ == "__main__":
    main()
