"""Ordinary inputs on which validation tools tend to crash or give a wrong number."""

import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import UndefinedMetricWarning

import skvalid
from skvalid import InputError, Report, checks, metrics

Y, S = [0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.9]
MODEL = {"target": "y", "prediction": "p"}
NORMAL = np.random.default_rng(0).normal(size=(2, 20_000))


def printed(expected):
    return pytest.approx(expected, abs=5e-7)


def psi(reference, current, **settings):
    frames = (pd.DataFrame({"x": side}) for side in (reference, current))
    return checks.FeaturePSI(**settings).fit(next(frames)).evaluate(next(frames))


@pytest.mark.parametrize(
    ("levels", "reference", "current", "expected"),
    [
        (["a", "b", "c"], [50, 30, 20], [60, 40, 0], 0.766332),
        ([1, 2, 3], [50, 30, 20], [60, 40, 0], 0.766332),
        (["A", "B", "C"], [50, 50, 0], [40, 40, 20], 0.763960),
        ([1.0, 2.0, np.nan], [45, 45, 10], [25, 25, 50], 0.878890),
        (["low", "high", None], [45, 45, 10], [25, 25, 50], 0.878890),
        ([0, 1], [95, 5], [50, 50], 1.324998),
        ([0, 1], [5, 95], [50, 50], 1.324998),
    ],
)
def test_psi_of_counts(levels, reference, current, expected):
    result = psi(np.repeat(levels, reference), np.repeat(levels, current))
    assert result.value == printed(expected)
    assert any(result.details["bins"]["x"]["empty"]) == (0 in reference + current)
    assert ("category is new" in result.message) == (0 in reference)
    weights = {"reference_weight": reference, "current_weight": current}
    assert metrics.population_stability_index(levels, levels, **weights) == printed(expected)


def test_psi_sees_a_spike_at_zero_grow():
    rest = np.abs(NORMAL[0])
    before, now = (np.where(np.arange(20_000) < share * 20_000, 0, rest) for share in (0.92, 0.995))
    assert psi(before, now).value == pytest.approx(0.214, abs=0.005)


def test_every_parameter_of_psi_acts():
    reference, current = np.arange(100), np.repeat([10, 30, 60, 90], [40, 10, 10, 40])
    assert psi(reference, current, n_bins=2).value == 0
    assert psi(reference, current, n_bins=4).value == printed(0.415888)
    assert psi(reference, current, edges=[24, 49, 74]).value == printed(0.415888)


def test_outliers_neither_flatten_the_bins_nor_fall_out_of_them():
    assert psi(NORMAL[0], np.append(NORMAL[1] + 1, 1e9)).value == pytest.approx(0.92, abs=0.04)
    beyond = psi(NORMAL[0], np.where(np.arange(20_000) % 5, NORMAL[1], np.inf))
    assert beyond.details["bins"]["x"]["current"][-1] == pytest.approx(0.28, abs=0.01)


def test_psi_of_a_constant():
    assert psi([5] * 100, [5] * 100).value == 0
    for other in (9, 1):
        result = psi([5] * 100, [other] * 100)
        assert (result.light, result.conclusive) == ("red", True)


@pytest.mark.parametrize("values", [[1, 2, 3, 4], list("abcd")])
@pytest.mark.parametrize("nothing", [np.nan, None])
def test_a_feature_that_is_all_missing_on_one_side(values, nothing):
    full, empty = (pd.DataFrame({"x": x, "other": [1, 2, 1, 2]}) for x in (values, [nothing] * 4))
    for reference, current in ((full, empty), (empty, full)):
        lights = checks.FeaturePSI().fit(reference).evaluate(current).table["light"]
        assert lights.tolist() == ["red", "green"]


@pytest.mark.parametrize(
    "check",
    [
        checks.FeaturePSI(),
        checks.FeatureInformationValue(target="y"),
        checks.FeatureGini(target="y"),
        checks.FeatureGiniDifference(target="y"),
    ],
    ids=lambda check: check.key,
)
def test_numbers_that_became_text(check):
    numbers = pd.DataFrame(
        {"x": [1, 2, 3, 4] * 25, "other": [1, 1, 2, 2] * 25, "y": [0, 0, 1, 1] * 25}
    )
    text = numbers.astype({"x": str})
    for reference, current in ((numbers, text), (text, numbers)):
        result = check.fit(reference).evaluate(current)
        assert result.table["light"][:2].tolist() == ["grey", "green"]
        assert "type of column 'x' changed" in result.message


@pytest.mark.slow
@pytest.mark.parametrize("n", [30, 3_000])
def test_no_output_names_an_address(n):
    frames = [
        pd.DataFrame(
            {
                "mail": [f"user{i}@{side}.example" for i in range(n)],
                "y": np.arange(n) % 2,
                "p": np.linspace(0.1, 0.9, n),
            }
        )
        for side in "ab"
    ]
    suite = skvalid.presets.registry(**MODEL, features=["mail"])
    suite.checks += [
        checks.Mode(column="mail", name="a"),
        checks.Histogram(column="mail", name="b"),
        checks.Mean(column="mail", name="c"),
    ]
    report = suite.fit(frames[0]).evaluate(frames[1])
    assert (
        report["feature_psi"].light == report["feature_gini"].light == report["a"].light == "grey"
    )
    assert "identifier" in report["feature_psi"].message
    assert ".example" not in report.to_json()
    assert b".example" not in pickle.dumps(suite)


def test_rare_levels_are_pooled():
    levels = ["common"] * 700 + ["also"] * 200 + [f"rare {i}" for i in range(100)]
    assert psi(levels, levels).details["bins"]["x"]["bin"] == ["also", "common", "(rare)"]


def test_a_category_respelt_is_named():
    result = psi(["RENT", "OWN"] * 50, ["rent", "OWN"] * 50)
    assert result.light == "red"
    assert "'rent' differs from 'RENT' only in letter case" in result.message


def test_information_value_with_an_empty_bin_and_with_missing_targets():
    check = checks.FeatureInformationValue(target="y")
    frame = pd.DataFrame(
        {"x": np.repeat([*"abc", *"abc"], [50, 30, 20, 0, 10, 10]), "y": [0] * 100 + [1] * 20}
    )
    assert check.evaluate(frame).value == printed(1.800025)
    counts = [40, 10, 10, 40, 20]
    frame = pd.DataFrame(
        {"x": np.repeat([*"AABBA"], counts), "y": np.repeat([0, 1, 0, 1, np.nan], counts)}
    )
    result = check.evaluate(frame)
    assert (result.value, result.n_dropped) == (printed(1.663553), 20)


def test_text_labels_need_pos_label():
    labels = ["bad" if y else "good" for y in Y]
    with pytest.raises(InputError, match="pos_label"):
        metrics.gini_score(labels, S)
    with pytest.raises(InputError, match="pos_label"):
        checks.Gini().evaluate(S, [y + 1 for y in Y])
    assert metrics.gini_score(labels, S, pos_label="bad") == printed(2 / 3)
    assert checks.Gini(pos_label="bad").evaluate(S, labels).value == printed(2 / 3)
    for slip in ("Bad", 1):
        with pytest.raises(InputError, match="not among the labels"):
            checks.Gini(pos_label=slip).evaluate(S, labels)
    with pytest.raises(InputError, match="only in letter case"):
        checks.Gini(pos_label="bad").evaluate(S, ["good", "Good", "bad", "good", "bad"])


@pytest.mark.parametrize("check", [checks.Gini, checks.KS])
def test_points_rank_backwards_until_declared(check):
    points = [700, 650, 600, 550, 400]
    result = check().evaluate(points, Y)
    assert (result.light, abs(result.value)) == ("red", printed(2 / 3))
    assert result.value < 0 or check is checks.KS
    assert "higher_is_safer" in result.message
    declared = check(higher_is_safer=True).evaluate(points, Y)
    assert (declared.light, declared.value) == ("green", printed(2 / 3))


@pytest.mark.parametrize("seed", range(4))
def test_ties_are_never_split(seed):
    order = np.random.default_rng(seed).permutation(6)
    y, s = np.array([1, 1, 0, 0, 0, 0])[order], np.array([0.3, 0.3, 0.3, 0.1, 0.1, 0.1])[order]
    assert [
        f(y, s) for f in (metrics.gini_score, metrics.accuracy_ratio, metrics.ks_score)
    ] == printed([0.75] * 3)
    assert metrics.lift_score(y, s, top=1 / 3) == printed(2)


def test_weights():
    assert metrics.gini_score(Y, S, sample_weight=[1, 1, 2, 3, 1]) == printed(0.2)
    with pytest.raises(InputError, match="negative"):
        metrics.gini_score(Y, S, sample_weight=[1, 1, -2, 3, 1])
    assert checks.Gini().evaluate(S, Y, sample_weight=[1, np.nan, 2, 3, 0]).n_dropped == 1


def test_one_class_is_undefined_and_calibration_still_runs():
    with pytest.warns(UndefinedMetricWarning, match="one class"):
        assert np.isnan(metrics.gini_score([0] * 5, S))
    with pytest.warns(UndefinedMetricWarning, match="one class"):
        assert np.isnan(checks.RocAuc().score(S, [0] * 5))
    report = skvalid.validate(
        pd.DataFrame({"y": 0, "p": S * 20, "g": [1, 2] * 50}), **MODEL, grade="g"
    )
    assert report["gini"].light == report["roc_auc"].light == "grey"
    assert (report["hosmer_lemeshow"].light, report["binomial_test"].light) == ("red", "yellow")


def test_missing_and_infinite_scores():
    with pytest.raises(InputError, match="NaN"):
        metrics.gini_score([*Y, 1], [*S, np.nan])
    result = checks.Gini().evaluate([*S, np.nan], [*Y, 1])
    assert (result.value, result.n_rows, result.n_dropped) == (printed(2 / 3), 5, 1)
    assert "1 row was left out" in result.message
    with pytest.raises(InputError, match="infinity"):
        checks.Gini().evaluate([*S, np.inf], [*Y, 1])
    feature = pd.DataFrame({"x": [-np.inf, 0.2, 0.3, 0.4, np.inf]})
    assert checks.FeatureGini().evaluate(feature, Y).value == printed(2 / 3)
    assert checks.Mean().evaluate(feature).value == printed(0.3)


@pytest.mark.parametrize("index", [[7, 3, 9, 5, 1], [0, 1, 0, 1, 0]])
def test_rows_pair_by_position(index):
    frame = pd.DataFrame({"p": S}, index=index)
    weights = pd.Series([1, 1, 2, 3, 1], index=[4, 3, 2, 1, 0])
    assert checks.Gini(prediction="p").score(frame, pd.Series(Y), sample_weight=weights) == printed(
        0.2
    )


def test_hard_labels_are_pointed_out():
    assert "hard 0/1 labels" in checks.Gini().evaluate([0, 0, 1, 1, 1], Y).message


def test_many_levels_of_noise_score_near_zero():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.integers(50, size=(1_000, 20))).astype(str)
    assert (
        checks.FeatureGini().evaluate(noise, rng.random(1_000) < 0.05).table["value"].mean() < 0.11
    )


def test_each_period_is_ranked_on_its_own():
    dates = ["2024-01-15"] * 4 + ["2024-04-15"] * 2 + ["2024-07-15"] * 4
    frame = pd.DataFrame(
        {"y": [0, 0, 1, 1, 0, 0, 1, 1, 0, 0], "p": [1, 2, 3, 4, 1, 2, 1, 2, 3, 4], "d": dates}
    )
    result = checks.GiniByPeriod(**MODEL, date="d", period="quarter").evaluate(frame)
    assert result.table["value"].tolist() == pytest.approx([1, np.nan, -1], nan_ok=True)
    assert (result.value, result.light, result.conclusive) == (2, "red", False)
    assert "2024Q2 was skipped" in result.message


@pytest.mark.parametrize(
    "order", [["AAA", "AA", "A", "BBB"], ["1", "2", "10", "11"], [1, 2, 10, 11]]
)
def test_grades_are_ordered_by_risk(order):
    frame = pd.DataFrame(
        {"g": order[::-1] * 2, "p": [0.4, 0.3, 0.2, 0.1] * 2, "y": [1] * 3 + [0] * 5}
    )
    assert (
        checks.CalibrationByGrade(**MODEL, grade="g").evaluate(frame).table["grade"].tolist()
        == order
    )


def test_an_unknown_grade_order_is_asked_for():
    frame = pd.DataFrame({"g": ["BBB", "A", "AAA"] * 2, "y": [1, 1, 0, 1, 0, 0]})
    with pytest.raises(InputError, match="grade_order"):
        checks.GradeKS(target="y", grade="g").evaluate(frame)
    assert checks.HHI(grade="g").evaluate(frame).table["grade"].tolist() == ["A", "AAA", "BBB"]
    order = ["AAA", "A", "BBB"]
    for ordered in (
        frame.assign(g=pd.Categorical(frame["g"], order, ordered=True)),
        pl.from_pandas(frame).cast({"g": pl.Enum(order)}),
    ):
        assert checks.GradeKS(target="y", grade="g").evaluate(ordered).value == printed(2 / 3)
    with pytest.raises(InputError, match="lacks 'BBB'"):
        checks.GradeKS(target="y", grade="g", grade_order=order[:2]).evaluate(frame)
    with pytest.raises(InputError, match="letter case"):
        checks.HHI(grade="g").evaluate(frame.assign(g=["A", "a ", "B"] * 2))


def test_pd_in_percent():
    frame = pd.DataFrame({"y": Y, "p": np.multiply(S, 100)})
    with pytest.raises(InputError, match=r"percentages.*points"):
        checks.Brier(**MODEL).evaluate(frame)
    result = skvalid.validate(frame, **MODEL)["hosmer_lemeshow"]
    assert result.light == "grey"
    assert "percentages" in result.message


def test_a_three_valued_target():
    with pytest.raises(InputError, match=r"3 distinct values \(0, 1, 2\)"):
        checks.Gini().evaluate(S, [0, 1, 2, 0, 1])


def test_vif():
    frame = pd.DataFrame([(101, 51), (101, 49), (99, 51), (99, 49)], columns=["a", "b"])
    assert checks.VIF().evaluate(frame).table["value"].tolist() == printed([1, 1])
    frame = pd.DataFrame(NORMAL.T, columns=["a", "b"]).assign(
        twice=lambda f: 2 * f["a"] + 1, constant=0.1, empty=np.nan
    )
    table = checks.VIF().evaluate(frame).table
    assert table["light"].tolist() == ["red", "green", "red", "grey", "grey"]
    assert np.isinf(table["value"][[0, 2]]).all()


def test_mape_and_mase():
    result = checks.MAPE().evaluate([5, 110, 180], [0, 100, 200])
    assert (result.value, result.n_dropped) == (printed(0.1), 1)
    history = pd.DataFrame({"y": [10, 20, 12, 22, 14, 24], "d": pd.date_range("2024", periods=6)})
    forecast = pd.DataFrame({"y": [16, 26], "p": [17, 25], "d": pd.date_range("2025", periods=2)})
    assert checks.MASE(**MODEL).fit(history).evaluate(forecast).value == printed(0.108696)
    seasonal = checks.MASE(**MODEL, season=2, date="d").fit(history.sample(frac=1, random_state=1))
    assert seasonal.evaluate(forecast).value == printed(0.5)
    assert checks.MASE(**MODEL).fit(history.assign(y=3)).evaluate(forecast).light == "grey"


@pytest.mark.parametrize("check", [checks.ADWIN, checks.PageHinkley])
def test_drift_alarms_do_not_depend_on_the_unit_or_the_direction(check):
    series = np.repeat([0.02, 0.03], 1_000) + NORMAL[0, :2_000] * 0.002
    series[[5, 500]] = np.nan, np.inf
    first, *others = (check().evaluate(variant) for variant in (series, series * 1e6, -series))
    assert (first.light, first.conclusive, first.n_dropped) == ("red", True, 2)
    assert 995 <= first.table["position"][0] < 1_070
    for other in others:
        assert other.table["position"].tolist() == first.table["position"].tolist()
        assert other.value == pytest.approx(first.value)


@pytest.mark.parametrize("check", [checks.ADWIN, checks.PageHinkley])
def test_a_fitted_detector_sees_a_shift_at_the_first_row(check):
    fitted = check().fit(pd.Series(NORMAL[0, :3_000]))
    assert fitted.evaluate(pd.Series(NORMAL[1, :1_000] + 1)).value == pytest.approx(1, abs=0.15)
    assert fitted.evaluate(pd.Series(NORMAL[1, :1_000])).value == 0


def test_a_file_sorted_within_each_date_is_no_drift():
    frame = pd.DataFrame({"x": NORMAL[0, :6_000], "d": np.repeat(["2024-01", "2024-02"], 3_000)})
    assert checks.ADWIN(column="x", date="d").evaluate(frame.sort_values(["d", "x"])).value == 0


@pytest.mark.parametrize(
    ("y", "p"),
    [
        (pd.array(Y, dtype="Int64"), pd.array(S, dtype="Float64")),
        (pd.array(Y, dtype="boolean"), [Decimal(str(s)) for s in S]),
        (
            pd.array([bool(y) for y in Y], dtype="bool[pyarrow]"),
            pd.array(S, dtype="double[pyarrow]"),
        ),
        (pd.Categorical(Y, categories=[0, 1, 7]), np.float32(S)),
        ([-1, -1, 1, -1, 1], pd.Categorical(S)),
    ],
)
def test_other_dtypes(y, p):
    frame = pd.DataFrame({"y": y, "p": p})
    report = skvalid.validate(frame, frame, **MODEL)
    assert report["gini"].value == printed(2 / 3)
    assert Report.from_json(report.to_json()) == report


def periods(dates, **settings):
    check = checks.DefaultRateByPeriod(target="y", date="d", period="month", **settings)
    frame = dates if isinstance(dates, pl.DataFrame) else pd.DataFrame({"d": dates, "y": 1})
    return check.evaluate(frame).table["period"].tolist()


@pytest.mark.parametrize(
    ("dates", "date_format", "expected"),
    [
        (["03-04-2024", "13-04-2024"], "%d-%m-%Y", ["2024-04"]),
        (["01.02.2024"], "%d.%m.%Y", ["2024-02"]),
        ([202401, 202402], "%Y%m", ["2024-01", "2024-02"]),
        ([202401.0, np.nan], "%Y%m", ["2024-01"]),
        (["201012"], "%Y%m", ["2010-12"]),
    ],
)
def test_other_date_spellings_need_a_format(dates, date_format, expected):
    with pytest.raises(InputError, match="date_format"):
        periods(dates)
    assert periods(dates, date_format=date_format) == expected


BERLIN = pd.to_datetime(["2024-02-01 00:30"]).tz_localize("Europe/Berlin")


@pytest.mark.parametrize(
    "dates",
    [
        BERLIN,
        BERLIN.astype(object),
        pd.Series(BERLIN).convert_dtypes(dtype_backend="pyarrow"),
        pl.from_pandas(pd.DataFrame({"d": BERLIN, "y": 1})),
        [
            "2024-02-01T00:30:00+01:00",
            "2024-02-29 23:30:00-05:00",
            "2024-02-10T10:00Z",
            " 2024-02-03",
            "2024-02",
        ],
        pd.period_range("2024-02", periods=1, freq="M"),
        [datetime.date(2024, 2, 1), None],
        np.array(["2024-02-01"], dtype="datetime64[s]"),
    ],
)
def test_periods_are_cut_in_the_columns_own_time_zone(dates):
    assert periods(dates) == ["2024-02"]


@pytest.mark.parametrize("text", ["0,12", "12%"])
def test_predictions_as_text(text):
    with pytest.raises(InputError, match=f"holds text, such as '{text}'"):
        checks.Gini().evaluate(["0.5", text, text, text, text], Y)


def test_lift_is_grey_where_green_is_out_of_reach():
    y = np.arange(1_000) % 2
    result = checks.Lift().evaluate(y + NORMAL[0, :1_000] / 100, y)
    assert (result.value, result.light) == (printed(2), "grey")
    assert checks.Lift(top=0.2).evaluate(NORMAL[0, :1_000], y).light is None
