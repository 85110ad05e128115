"""Several models on the same rows, and the promotion gate."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from skvalid import InputError, ValidationError, checks, compare
from tests.books import ENGINES

PAIR = {"old": "old", "new": "new"}
MEASURES = {
    "gini": lambda *rows, **weights: 2 * metrics.roc_auc_score(*rows, **weights) - 1,
    "roc_auc": metrics.roc_auc_score,
    "pr_auc": metrics.average_precision_score,
    "brier": metrics.brier_score_loss,
    "log_loss": metrics.log_loss,
    "mae": metrics.mean_absolute_error,
    "rmse": metrics.root_mean_squared_error,
    "r2": metrics.r2_score,
}


def make_book(size=600, seed=0):
    """Clients of three rows, with a noisy old model, a true new one and a random one."""
    random = np.random.default_rng(seed)

    def by_client():
        return random.normal(size=size // 3).repeat(3) + 0.3 * random.normal(size=size)

    risk = 1.3 * by_client() - 1
    return pd.DataFrame(
        {
            "loan": np.arange(size) // 3,
            "y": (stats.norm.cdf(by_client()) < special.expit(risk)).astype(int),
            "amount": special.expit(risk) + 0.2 * by_client(),
            "old": special.expit(0.5 * (risk + 2 * by_client()) - 0.5),
            "new": special.expit(risk),
            "dice": random.random(size),
            "w": random.integers(1, 5, size),
        }
    )


BOOK = make_book()


@pytest.fixture(scope="module")
def models():
    return compare(PAIR | {"dice": "dice"}, BOOK, target="y")


def gap(check, frame, target, weight=None):
    weights = {"sample_weight": None if weight is None else frame[weight]}
    old, new = (MEASURES[check](frame[target], frame[name], **weights) for name in PAIR)
    return new - old


def test_a_loss_has_the_paired_t_tests_interval(models):
    test = stats.ttest_rel((BOOK["y"] - BOOK["new"]) ** 2, (BOOK["y"] - BOOK["old"]) ** 2)
    found = models.differences["new"]["brier"]
    assert found.value / found.standard_error == pytest.approx(test.statistic)
    # We take fewer degrees of freedom where the tails are heavy.
    assert found.interval == pytest.approx(tuple(test.confidence_interval()), abs=1e-4)
    assert found.joint_interval == pytest.approx(tuple(test.confidence_interval(0.975)), abs=1e-4)
    row = models.summary().set_index(["name", "check"]).loc["new", "brier"]
    assert [row["difference"], row["difference_low"], row["difference_high"]] == [
        found.value,
        *found.interval,
    ]


def test_a_variance_that_rests_on_one_row_gives_a_wide_interval():
    frame = pd.DataFrame({"y": np.arange(1_000.0)}).assign(old=lambda f: f.y, new=lambda f: f.y)
    frame.loc[0, "new"] = 1
    found = compare(PAIR, frame, target="y").differences["new"]["mae"]
    # Student's quantile with two degrees of freedom.
    assert (found.interval[1] - found.value) / found.standard_error == pytest.approx(4.3, abs=0.02)


def test_the_auc_has_procs_paired_test(published):
    asah = published["proc_asah"]
    pair = asah["printed"]["paired_delong"][0]
    columns = {"old": pair["second"], "new": pair["first"]}
    found = compare(columns, pd.DataFrame(asah["inputs"]), target="poor").differences["new"]
    for check in ("roc_auc", "gini"):
        assert found[check].value / found[check].standard_error == pytest.approx(pair["z"], 1e-4)


@pytest.mark.parametrize("target", [pytest.param("y", marks=pytest.mark.slow), "amount"])
def test_weighted_differences_are_scikit_learns(target):
    found = compare(PAIR, BOOK, target=target, weight="w", weight_kind="frequency")
    repeated = compare(PAIR, BOOK.loc[BOOK.index.repeat(BOOK["w"])], target=target)
    for check in list(MEASURES)[slice(5) if target == "y" else slice(5, None)]:
        assert found.differences["new"][check].value == pytest.approx(gap(check, BOOK, target, "w"))
    for check, one in found.differences["new"].items():
        assert one.interval == pytest.approx(repeated.differences["new"][check].interval)


@pytest.mark.slow
def test_clients_and_weights_give_the_cluster_sandwich():
    from statsmodels.regression.linear_model import WLS

    found = compare(PAIR, BOOK, target="amount", weight="w", client="loan").differences["new"]
    gaps = (BOOK["amount"] - BOOK["new"]).abs() - (BOOK["amount"] - BOOK["old"]).abs()
    fit = WLS(gaps, np.ones(len(BOOK)), BOOK["w"]).fit(
        cov_type="cluster", cov_kwds={"groups": BOOK["loan"]}
    )
    assert found["mae"].standard_error == pytest.approx(fit.bse.iloc[0], rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["y", "amount"])
def test_every_error_agrees_with_a_jackknife_of_clients(target):
    found = compare(PAIR, BOOK, target=target, weight="w", client="loan").differences["new"]
    for check in found.keys() & MEASURES.keys():
        one = found[check]
        gaps = [gap(check, BOOK[BOOK["loan"] != loan], target, "w") for loan in range(200)]
        assert one.standard_error == pytest.approx(np.sqrt(199 * np.var(gaps)), rel=0.05), check


def test_models_meet_on_the_rows_that_all_score_and_their_own_gaps_count():
    book = BOOK.assign(new=BOOK["new"].where(BOOK["old"] < 0.4))
    both, lacking = book.dropna(), book["new"].isna().sum()
    found = compare(PAIR, book, book, target="y")
    assert found["old"]["gini"].value == pytest.approx(MEASURES["gini"](both["y"], both["old"]))
    assert found.differences["new"]["gini"].value == pytest.approx(gap("gini", both, "y"))
    assert found["old"]["psi"].value == pytest.approx(0, abs=1e-9)
    assert [found[name]["excluded_rows"].light for name in PAIR] == ["green", "red"]
    assert found["new"].answers["data"].light == "red"
    assert (
        found.notes[0]
        == found["old"].assumptions[0]
        == (
            f"The models are compared on the {len(both)} of 600 rows of the sample that all of "
            f"them score. Rows without a prediction or already in default: {lacking} for 'new'."
        )
    )


@pytest.mark.slow
def test_a_default_grade_and_open_windows_are_left_out_for_all():
    book = BOOK.assign(date=pd.date_range("2023-01-01", periods=600))
    book.loc[:29, ["y", "old"]] = 1
    found = compare(PAIR, book, target="y", date="date", horizon=1, as_of="2024-05-31")
    known = book[30:].query("date <= '2024-04-30'")
    assert found.differences["new"]["brier"].value == pytest.approx(gap("brier", known, "y"))


@pytest.mark.slow
def test_points_and_an_unfitted_estimator_are_models_too():
    book = BOOK.assign(points=-special.logit(BOOK["new"]))
    train, test = book[:300], book[300:]
    given = {
        "points": {"prediction": "points", "higher_is_safer": True},
        "fitted": {"estimator": LogisticRegression(), "estimator_features": ["old", "dice"]},
    }
    found = compare(
        given, test.drop(columns="y"), train.drop(columns="y"), y=test["y"], reference_y=train["y"]
    )
    model = LogisticRegression().fit(train[["old", "dice"]], train["y"])
    scored = test.assign(old=test["new"], new=model.predict_proba(test[["old", "dice"]])[:, 1])
    assert found.differences["fitted"]["gini"].value == pytest.approx(gap("gini", scored, "y"))
    with pytest.raises(ValidationError, match=r"It was skipped for 'points'\. It needs probab"):
        found.raise_unless_better("fitted", "brier", margin=-1)


def test_the_gate_passes_a_proven_gain_beyond_the_margin_alone(models):
    for check in ("gini", "roc_auc", "brier", "log_loss"):
        models.raise_unless_better("new", check)
        with pytest.raises(ValidationError, match="'dice' is not proven better than 'old'"):
            models.raise_unless_better("dice", check)
    found = models.differences["new"]["gini"]
    least = found.value - stats.norm.isf(0.025 / 2) * found.standard_error
    models.raise_unless_better("new", margin=least - 1e-6)
    with pytest.raises(ValidationError) as refusal:
        models.raise_unless_better("new", margin=least + 1e-6)
    old, new = (MEASURES["gini"](BOOK["y"], BOOK[name]) for name in PAIR)
    assert str(refusal.value) == (
        f"'new' is not proven better than 'old' in gini. It has {new:.1%} against {old:.1%}. The "
        f"gain could be as low as {100 * least:.1f} points, allowing for 2 challengers, and it "
        f"must exceed {100 * least:.1f} points."
    )


def test_a_copy_of_the_champion_is_no_worse_and_no_better():
    found = compare({"old": "old", "copy": "old"}, BOOK, target="amount")
    found.raise_unless_better("copy", margin=-0.001)
    with pytest.raises(ValidationError, match="in rmse"):
        found.raise_unless_better("copy")


def test_a_few_defaults_prove_nothing():
    book = pd.concat([BOOK.query("y == 0"), BOOK.query("y == 1")[:9]])
    found = compare(PAIR, book.assign(new=book["old"] / 10), target="y")
    with pytest.raises(ValidationError, match="The sample is too small to tell"):
        found.raise_unless_better("new", "brier")
    assert "too few rows" in repr(found)


def test_many_rows_of_a_few_clients_prove_nothing():
    found = compare(PAIR, BOOK[:297], target="amount", client="loan")
    assert found.differences["new"]["rmse"].interval is None


def test_the_page_and_the_text_name_the_outcomes(models):
    for shown in (models.to_html(), repr(models)):
        assert "Against the champion, old" in shown
    outcomes = [line.split() for line in repr(models).splitlines() if " Brier score  " in line]
    assert [(words[0], words[-1]) for words in outcomes] == [("new", "better"), ("dice", "worse")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("old",), "is the champion"),
        (("neu",), "It has 'old', 'new' and 'dice'"),
        (
            ("new", "jeffreys"),
            "Choose among gini, roc_auc, .* pass its check to compare in checks=",
        ),
        (("new", "gini", float("nan")), "margin must be a finite number"),
    ],
)
def test_the_gate_refuses_bad_input(models, arguments, message):
    with pytest.raises(InputError, match=message):
        models.raise_unless_better(*arguments)


@pytest.mark.parametrize(
    ("given", "settings", "message"),
    [
        ({"old": "old"}, {}, "two or more models"),
        (PAIR | {"x": BOOK["new"]}, {}, "is given as values"),
        (PAIR | {"x": {"prediction": "new", "weight": "w"}}, {}, "cannot have a 'weight'"),
        (PAIR | {"x": "neww"}, {}, "with the model 'x'"),
        (PAIR | {"x": "blank"}, {}, "No row is scored by every model"),
        (PAIR, {"champion": "best"}, "champion"),
        (PAIR, {"wieght": "w"}, "Did you mean 'weight'"),
        (PAIR, {"target": "w"}, "two classes or amounts"),
    ],
)
def test_compare_refuses_bad_input(given, settings, message):
    with pytest.raises(InputError, match=message):
        compare(given, BOOK.assign(blank=np.nan), **{"target": "y"} | settings)


def test_model_comparisons_light_judges_the_model_in_use():
    def light(model, rival):
        check = checks.ModelComparison(
            target="y", prediction=model, challenger=rival, thresholds=(0.01, 0.03)
        )
        return check.evaluate(BOOK).light

    assert [light("old", "new"), light("new", "old")] == ["red", "green"]


@pytest.mark.slow
@pytest.mark.parametrize(("count", "rows_each", "runs"), [(1, 1, 200), (8, 3, 100)])
def test_at_most_one_in_twenty_contests_of_equals_promotes_anyone(count, rows_each, runs):
    random, lucky = np.random.default_rng(0), {"gini": 0, "brier": 0, "log_loss": 0}

    def passes(found, name, check):
        try:
            found.raise_unless_better(name, check)
        except ValidationError:
            return False
        return True

    for _ in range(runs):
        risk = random.normal(-2, 1, 400)
        book = pd.DataFrame(special.expit(risk[:, None] + random.normal(0, 0.7, (400, count + 1))))
        book = book.assign(y=random.random(400) < special.expit(risk), loan=range(400))
        book = book.loc[book.index.repeat(rows_each)]
        found = compare({name: name for name in range(count + 1)}, book, target="y", client="loan")
        for check in lucky:
            lucky[check] += any(passes(found, name, check) for name in found.differences)
    assert max(lucky.values()) <= 0.05 * runs, lucky


@pytest.mark.slow
def test_the_example_promotes_the_model_with_the_most_signal(tmp_path):
    import mlflow

    tests = runpy.run_path(str(Path(__file__).with_name("test_docs.py")))
    printed = tests["run_alone"](tests["ROOT"] / "examples" / "promote_model.py", tmp_path)
    assert "Promoted 'with behaviour'" in printed
    store = f"sqlite:///{tmp_path / 'mlflow.db'}"
    version = mlflow.MlflowClient(store, store).get_model_version_by_alias("retail-pd", "champion")
    assert f"Its verdict is {version.tags['validation_light']}." in printed


def test_chance_does_not_pass_against_a_champion_that_is_read_backwards():
    book = make_book().assign(points=lambda rows: 600 - 100 * rows["new"])
    models = compare({"old": "points", "new": "dice"}, book, target="y")
    with pytest.raises(ValidationError, match="champion ranks backwards"):
        models.raise_unless_better("new")


def test_a_function_that_assigns_to_its_input_changes_nothing():
    def halving(rows):
        rows["new"] /= 2
        return rows["new"]

    book = make_book()
    inputs = book[["new"]].copy()
    compare({"old": halving, "new": lambda rows: rows["new"]}, inputs, y=book["y"])
    assert inputs["new"].equals(book["new"])


def resampled_error(function, frame, target="y"):
    """The spread of a difference over 400 resamples of the rows."""
    random = np.random.default_rng(0)
    y, old, new = frame[[target, "old", "new"]].to_numpy().T
    rows = random.integers(0, len(y), (400, len(y)))
    return np.std([function(y[at], new[at]) - function(y[at], old[at]) for at in rows])


OTHERS = {
    "pr_auc": metrics.average_precision_score,
    "ks": lambda y, p: stats.ks_2samp(p[y == 1], p[y == 0], method="asymp").statistic,
    "lift": lambda y, p: y[p >= np.quantile(p, 0.9)].mean() / y.mean(),
    "f1": lambda y, p: metrics.f1_score(y, p >= 0.3),
}


@pytest.mark.slow
@pytest.mark.parametrize("check", OTHERS)
def test_any_measure_with_a_direction_has_the_bootstraps_error(check):
    frame = make_book(3_000)
    found = compare(PAIR, frame, target="y", client=False, checks=[checks.F1(cutoff=0.3)])
    error = found.differences["new"][check].standard_error
    assert error == pytest.approx(resampled_error(OTHERS[check], frame), rel=0.2)
    found.raise_unless_better("new", check=check)


def test_a_measure_that_is_best_at_zero_compares_magnitudes():
    frame = BOOK.assign(old=BOOK["new"] + 0.3, new=BOOK["new"] - 0.1)
    found = compare(PAIR, frame, target="amount")
    old, new = (abs((frame["amount"] - frame[name]).mean()) for name in PAIR)
    assert found.differences["new"]["mean_error"].value == pytest.approx(new - old)
    found.raise_unless_better("new", check="mean_error")
    with pytest.raises(ValidationError):
        compare(PAIR, frame, target="amount", champion="new").raise_unless_better(
            "old", "mean_error"
        )


def test_a_bias_of_the_same_size_and_the_other_sign_is_not_proven_smaller():
    errors = stats.norm.ppf((np.arange(400) + 0.5) / 400)
    frame = pd.DataFrame({"amount": 5 + errors, "old": 5.06, "new": 4.98})
    found = compare(PAIR, frame, target="amount")
    # The two biases are 0.08 apart, and the mean outcome has a standard error of 0.05.
    assert found.differences["new"]["mean_error"].interval == pytest.approx((-0.08, 0.08))
    with pytest.raises(ValidationError):
        found.raise_unless_better("new", check="mean_error")


@pytest.mark.parametrize("client", [False, "loan"])
def test_a_resampled_difference_does_not_depend_on_the_order_of_the_rows(client):
    roles = {"target": "y", "client": client, "checks": [checks.Recall(cutoff=0.3)]}
    one, other = (compare(PAIR, rows, **roles).differences["new"] for rows in (BOOK, BOOK[::-1]))
    assert one["recall"].interval == pytest.approx(other["recall"].interval)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES[1:])
@pytest.mark.parametrize("target", ["y", "amount"])
def test_a_lazy_table_gives_the_same_differences(engine, target):
    frame = BOOK.assign(new=BOOK["new"].mask(BOOK.index % 50 == 0))
    roles = {"target": target, "client": "loan", "weight": "w"}
    roles["checks"] = [checks.F1(cutoff=0.3)] if target == "y" else []
    lazy, eager = (compare(PAIR, one, **roles).differences["new"] for one in (engine(frame), frame))
    assert list(lazy) == list(eager)
    for check, one in eager.items():
        assert lazy[check].value == pytest.approx(one.value, abs=1e-9)
        tolerance = 0.3 if check == "f1" else 1e-6
        assert lazy[check].standard_error == pytest.approx(one.standard_error, rel=tolerance)
