"""The master scale as a role, and the check that rows follow it."""

import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

import skvalid
from skvalid import InputError, Suite, checks
from skvalid.exceptions import NotApplicable

# The names are not in alphabetical order, so only the scale can give the order.
SCALE = {"top": (0, 0.01, 0.02), "mid": (0.02, 0.05, 0.1), "low": (0.1, 0.2, 1)}
PDS = {grade: entry[1] for grade, entry in SCALE.items()}
LAZY = {"duckdb": duckdb.from_df, "polars": lambda frame: pl.from_pandas(frame).lazy()}


def loans(n=1_500, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    p = 1 / (1 + np.exp(3 - x))
    grade = pd.cut(p, [0, 0.02, 0.1, 1], right=False, labels=list(SCALE)).astype(str)
    frame = pd.DataFrame({"x": x, "p": p, "g": grade, "y": (rng.random(n) < p).astype(int)})
    return frame.assign(scale_pd=frame["g"].map(PDS), id=rng.integers(0, 300, n))


BOOK = loans()


def binomial_p_values(frame, grades):
    counts = frame["y"].groupby(np.asarray(grades)).agg(["sum", "size"]).loc[list(SCALE)]
    return stats.binom.sf(counts["sum"] - 1, counts["size"], list(PDS.values()))


@pytest.mark.parametrize("engine", ["pandas", *LAZY])
@pytest.mark.parametrize(
    "given",
    [{"prediction": "p"}, {"grade": "g"}, {"grade": "g", "prediction": "p"}],
    ids=["pd", "grade", "both"],
)
def test_back_tests_use_the_order_and_the_pds_of_the_scale(given, engine):
    frame = BOOK.assign(p=BOOK["p"].mask(BOOK.index < 9), g=BOOK["g"].mask(BOOK.index < 9))
    table = LAZY.get(engine, pd.DataFrame)(frame)
    result = checks.BinomialTest(target="y", master_scale=SCALE, **given).evaluate(table)
    assert result.table["grade"].tolist() == ["top", "mid", "low"]
    assert result.table["p_value"].to_numpy() == pytest.approx(binomial_p_values(frame, frame["g"]))
    assert result.message.endswith(
        "; 9 rows were left out for lack of a value; the PDs are those of the master scale."
    )


@pytest.mark.parametrize(
    "check",
    [checks.Jeffreys, checks.HosmerLemeshow, checks.ObservedToExpectedByGrade],
    ids=lambda check: check.key,
)
def test_the_scales_pds_act_as_a_column_of_them_would(check):
    frame = BOOK.assign(w=1 + BOOK["x"].abs())
    roles = {"target": "y", "grade": "g", "client": "id", "weight": "w"}
    scaled = check(**roles, prediction="p", master_scale=SCALE).evaluate(frame)
    by_hand = check(**roles, prediction="scale_pd").evaluate(frame)
    assert scaled.value == pytest.approx(by_hand.value)
    pd.testing.assert_frame_equal(scaled.table, by_hand.table)


def test_a_score_in_points_ranks_and_the_scale_gives_its_pds():
    suite = Suite(
        [checks.Gini(), checks.ObservedToExpected()],
        target="y",
        prediction="points",
        higher_is_safer=True,
        master_scale=SCALE,
    )
    frame = BOOK.assign(points=600 - 40 * BOOK["x"])
    with pytest.raises(InputError, match="cannot grade a score in points"):
        suite.evaluate(frame)
    report = suite.set_params(grade="g").evaluate(frame)
    assert report["gini"].value == pytest.approx(stats.somersd(BOOK["y"], BOOK["x"]).statistic)
    assert report["observed_to_expected"].details["expected"] == pytest.approx(
        BOOK["scale_pd"].sum()
    )


def test_an_estimator_that_is_fitted_on_the_reference_is_graded():
    reference = loans(seed=1)
    suite = Suite(
        [checks.BinomialTest(), checks.PSI(on="grade")],
        target="y",
        estimator=LogisticRegression(),
        estimator_features=["x"],
        master_scale=SCALE,
    )
    report = suite.fit(reference).evaluate(BOOK)
    model = LogisticRegression().fit(reference[["x"]], reference["y"])
    grades = pd.cut(model.predict_proba(BOOK[["x"]])[:, 1], [0, 0.02, 0.1, 1], labels=list(SCALE))
    assert report["binomial_test"].table["p_value"].to_numpy() == pytest.approx(
        binomial_p_values(BOOK, grades)
    )
    assert report["psi"].light == "green"


def test_each_check_grades_its_own_prediction():
    members = [checks.HHI(), checks.HHI(prediction="half", name="half")]
    suite, frame = (
        Suite(members, prediction="p", master_scale=SCALE),
        BOOK.assign(half=BOOK["p"] / 2),
    )
    for table in (frame, duckdb.from_df(frame)):
        report = suite.evaluate(table)
        for name, column in (("hhi", "p"), ("half", "half")):
            counts = np.histogram(frame[column], [0, 0.02, 0.1, 1])[0]
            assert report[name].table["n"].tolist() == counts.tolist()


def test_a_lazy_table_refuses_two_scales_for_one_column():
    other = {"a": (0, 0.1, 0.5), "b": (0.5, 0.6, 1)}
    members = [checks.HHI(), checks.HHI(master_scale=other, name="other")]
    suite = Suite(members, prediction="p", master_scale=SCALE)
    assert suite.evaluate(BOOK)["other"].table["n"][0] == (BOOK["p"] < 0.5).sum()
    with pytest.raises(InputError, match="one master scale only"):
        suite.evaluate(duckdb.from_df(BOOK))


@pytest.mark.parametrize("engine", ["pandas", *LAZY])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_pd_on_an_edge_has_the_riskier_grade(dtype, engine):
    scale = SCALE | {"default": (1, 1, 1)}
    frame = pd.DataFrame({"p": np.array([0, 0.0199, 0.02, 0.1, 0.9999, 1], dtype=dtype)})
    table = LAZY.get(engine, pd.DataFrame)(frame)
    result = checks.HHI(prediction="p", master_scale=scale).evaluate(table)
    assert result.table["n"].tolist() == [2, 1, 2, 1]


def test_numbered_grades_survive_a_config_and_a_saved_suite(tmp_path):
    scale = dict(zip((10, 9, 1), SCALE.values(), strict=True))
    frame = BOOK.assign(g=BOOK["g"].map(dict(zip(SCALE, scale, strict=True))))
    suite = Suite(
        [checks.Jeffreys(), checks.ConcentrationChange()], target="y", grade="g", master_scale=scale
    )
    expected = suite.fit(frame).evaluate(frame)["jeffreys"].table
    assert expected["grade"].tolist() == [10, 9, 1]
    suite.save(tmp_path / "suite.json")
    config = json.loads(json.dumps(suite.to_config(), sort_keys=True))
    for restored in (Suite.from_config(config).fit(frame), Suite.load(tmp_path / "suite.json")):
        for table in (frame, duckdb.from_df(frame.astype({"g": float}))):
            pd.testing.assert_frame_equal(restored.evaluate(table)["jeffreys"].table, expected)


def test_validate_judges_grades_alone_and_leaves_out_the_default_grade():
    frame = pd.concat([BOOK, pd.DataFrame({"g": ["D"] * 40, "y": 1})])[["g", "y"]]
    report = skvalid.validate(frame, target="y", grade="g", master_scale=SCALE | {"D": (1, 1, 1)})
    details = report["observed_to_expected"].details
    assert [details["observed"], details["expected"]] == pytest.approx(
        BOOK[["y", "scale_pd"]].sum()
    )
    assert str(report.answers["calibration"]).endswith(
        "The grades were tested against the PDs of the master scale."
    )
    assert "master_scale" not in {*report, *report.skipped}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"mid": (0.021, 0.05, 0.1)},
            "The master scale has a gap between grades top and mid: top ends at 0.02 and mid "
            "starts at 0.021. Each band must start where the one before it ends.",
        ),
        (
            {"mid": (0.02, 0.05, 0.11)},
            "has an overlap between grades mid and low: mid ends at 0.11",
        ),
        (
            {"mid": (0.02, 0.1, 0.05)},
            "PD of grade mid in the master scale, 0.1, lies outside its own band, 0.02 to 0.05.",
        ),
        ({"low": (10, 20, 100)}, "seems to hold percentages: grade low reaches 100."),
        ({"top": (-1, 0.01, 0.02)}, "Grade top of the master scale has a negative PD or edge."),
        ({"mid": 0.05}, "Grade mid of the master scale needs three numbers"),
        ({"mid": (0.02, np.nan, 0.1)}, "Grade mid of the master scale needs three numbers"),
        ({"top": (0, 0.02, 0.02), "mid": (0.02, 0.02, 0.1)}, "have the same PD, 0.02."),
        ({"top": (0.01, 0.01, 0.02)}, "starts at 0.01, but column 'p' holds lower PDs"),
        ({"low": (0.1, 0.2, 0.3)}, "ends at 0.3, but column 'p' holds higher PDs"),
    ],
)
def test_a_bad_scale_is_named(change, message):
    with pytest.raises(InputError) as refusal:
        skvalid.validate(BOOK, target="y", prediction="p", master_scale=SCALE | change)
    assert message in str(refusal.value)


@pytest.mark.parametrize("engine", ["pandas", "duckdb"])
@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"grade": "odd"}, "The master scale lacks 'NR', which column 'odd' holds."),
        ({"prediction": "p", "grade": "odd"}, "The master scale lacks 'NR', which column 'odd'"),
        ({"grade": "g", "model_grade": "odd"}, "The master scale lacks 'NR', which column 'odd'"),
        ({"grade": "gone"}, "The data has no column 'gone', given as grade."),
        ({"prediction": "percent"}, "It may hold percentages"),
        ({"prediction": "g"}, "Numbers are needed, but column 'g' holds text"),
        ({"grade": "g", "grade_order": ["low", "mid", "top"]}, "which is top, mid, low."),
    ],
)
def test_data_that_does_not_fit_the_scale_is_named(given, message, engine):
    frame = BOOK.assign(odd=BOOK["g"].mask(BOOK.index < 9, "NR"), percent=100 * BOOK["p"])
    table = LAZY.get(engine, pd.DataFrame)(frame)
    with pytest.raises(InputError) as refusal:
        skvalid.validate(table, target="y", master_scale=SCALE, **given)
    assert message in str(refusal.value)


def outside(frame, scale=SCALE, **roles):
    return checks.MasterScale(grade="g", prediction="p", master_scale=scale, **roles).evaluate(
        frame
    )


@pytest.mark.parametrize("engine", ["pandas", "duckdb"])
def test_rows_outside_their_band_are_counted_unless_an_override_explains_them(engine):
    frame = pd.DataFrame(
        [("top", "top", 0.01)] * 4
        + [("top", "mid", 0.05)] * 3
        + [("top", None, 0.05), ("low", "low", 0.09), ("mid", "top", 0.5), ("mid", "mid", None)],
        columns=["g", "model", "p"],
    )
    table = LAZY.get(engine, pd.DataFrame)(frame)
    plain, explained = outside(table), outside(table, model_grade="model")
    assert plain.table[["below", "above"]].to_numpy().tolist() == [[0, 4], [0, 1], [1, 0]]
    assert plain.interval == pytest.approx(stats.binomtest(6, 10).proportion_ci(method="wilson"))
    assert "; if grades were overridden, pass the model's own as model_grade=;" in plain.message
    assert explained.message == (
        "The share of rows whose PD lies outside their grade's band is 30% (95% interval 10.8% to "
        "60.3%), at or above the red limit of 5%, and sampling noise does not explain it; the PD "
        "lies above the band in 20% of the rows and below it in 10%, and grade top has the most "
        "such rows; overrides explain a further 30%, whose PD fits the model's own grade; 1 row "
        "was left out for lack of a value."
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_edges_and_rounding_are_no_fault(dtype):
    def count(rows, edge):
        frame = pd.DataFrame(rows, columns=["g", "p"]).astype({"p": dtype})
        return outside(frame, {"a": (0, 0.01, edge), "b": (edge, 0.1, 1)}).details["outside"]

    exact = [("b", 0.123456789)]
    assert count([("a", 0.02), ("b", 0.02), *exact], 0.02) == 0
    # 0.02004 lies in b and is stored as 0.0200. No PD of b is stored as 0.0199.
    assert count([("b", 0.0200), ("b", 0.0199), ("a", 0.0201)], 0.02003) == 2
    assert count([("b", 0.0200), *exact], 0.02003) == 1


def test_the_check_refuses_a_column_that_the_scale_gave():
    with pytest.raises(NotApplicable, match="both grades and PDs"):
        checks.MasterScale(grade="g", master_scale=SCALE).evaluate(BOOK)


def test_rows_outside_their_band_are_a_warning_about_the_data():
    frame = BOOK.assign(g=BOOK["g"].mask(BOOK.index % 10 == 0, BOOK["g"].map({"mid": "top"})))
    frame = frame.dropna()[["y", "p", "g"]]
    share = (frame["g"] != BOOK["g"][frame.index]).mean()
    report = skvalid.validate(frame, target="y", prediction="p", grade="g", master_scale=SCALE)
    assert report.answers["data"].light == "yellow"
    assert str(report.answers["data"]).endswith(
        f"In {share:.1%} of the rows the PD lies outside the band of the grade."
    )


def test_a_table_of_default_rates_needs_no_column_of_pds():
    rates = pd.DataFrame({"g": list(SCALE), "rate": [0.02, 0.05, 0.25], "n": [500, 400, 100]})
    roles = {"target": "rate", "grade": "g", "weight": "n", "weight_kind": "frequency"}
    details = skvalid.validate(rates, **roles, master_scale=SCALE)["observed_to_expected"].details
    assert [details["observed"], details["expected"]] == pytest.approx([55, 45])
