"""The fairness checks against statsmodels, fairlearn and known truths, and their sentences."""

import json
import math
import tomllib

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fl
from scipy import special
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC
from statsmodels.stats.proportion import confint_proportions_2indep

from skvalid import InputError, Suite, metrics, presets, validate
from skvalid.checks import AdverseImpact, GroupGaps
from skvalid.stats.rates.binomial import rate_ratio
from tests import books
from tests.engines.harness import assert_same_report, on_duckdb, on_polars

CUT = {"prediction": "p", "group": "g", "cutoff": 0.2}
SCORED = {"target": "y", "prediction": "p", "group": "g"}


def applications(**groups):
    """Each group as (approved, rows)."""
    parts = (
        pd.DataFrame({"g": name, "p": np.where(np.arange(rows) < approved, 0.05, 0.3)})
        for name, (approved, rows) in groups.items()
    )
    return pd.concat(parts, ignore_index=True)


def loans(n=6_000, *, shift=0.0, spread=1.0, factor=1.0, seed=0):
    """Group b has other risks than a, and defaults at ``factor`` times its PD."""
    rng = np.random.default_rng(seed)
    b, x = np.arange(n) % 3 == 0, rng.normal(size=n)
    odds = -1.8 + np.where(b, shift + spread * x, x)
    p = special.expit(odds)
    y = (rng.random(n) < p * np.where(b, factor, 1)).astype(int)
    frame = pd.DataFrame({"g": np.where(b, "b", "a"), "p": p, "y": y, "odds": odds})
    return frame.assign(points=500 - 20 * odds, w=rng.uniform(0.5, 3, n))


def koopman(*counts, alpha=0.05):
    ends = confint_proportions_2indep(
        *counts, compare="ratio", method="score", correction=False, alpha=alpha
    )
    return pytest.approx(tuple(ends), rel=1e-7)


def gaps_of(result):
    return result.table.set_index("measure")


def fairness(frame, **settings):
    return validate(frame, **settings).answers["fairness"]


@pytest.mark.parametrize("counts", [(36, 40, 16, 80), (191, 339, 1718, 2041), (1, 7, 900, 1000)])
def test_the_ratio_has_koopmans_interval(counts):
    result = AdverseImpact(**CUT, control="a").evaluate(applications(b=counts[:2], a=counts[2:]))
    assert result.value == pytest.approx(counts[0] / counts[1] / (counts[2] / counts[3]))
    assert result.interval == koopman(*counts)


def test_koopmans_interval_at_the_ends():
    # Where both rates are 1, the score equation has these roots.
    squared = special.ndtri(0.975) ** 2
    assert rate_ratio(1, 10, 1, 20).interval() == pytest.approx(
        (10 / (10 + squared), (20 + squared) / 20)
    )
    # Against a rate that is known exactly, the interval is Wilson's.
    assert rate_ratio(0, 10, 0.5, 1e10).interval() == pytest.approx(
        (0, 2 * squared / (10 + squared)), rel=1e-5
    )


def test_the_ratio_is_fairlearns_with_weights():
    frame = loans(shift=0.7)
    expected = fl.demographic_parity_ratio(
        frame.y, frame.p < 0.2, sensitive_features=frame.g, sample_weight=frame.w
    )
    assert AdverseImpact(**CUT, weight="w").evaluate(frame).value == pytest.approx(expected)
    assert metrics.adverse_impact_ratio(
        None, frame.p, group=frame.g, cutoff=0.2, sample_weight=frame.w
    ) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("values", "settings"),
    [
        ((0.05, 0.2), {"cutoff": 0.2}),
        (np.float32([0.05, 0.7]), {"cutoff": 0.7}),
        ((601, 600), {"cutoff": 600, "higher_is_safer": True}),
        ((0, 1), {}),
        ((False, True), {}),
        ((1, 0), {"pos_label": 0}),
        (("accept", "decline"), {"pos_label": "decline"}),
    ],
)
def test_a_row_at_the_cutoff_or_of_the_positive_class_is_refused(values, settings):
    frame = applications(a=(80, 100), b=(40, 100))
    frame["p"] = np.asarray(values)[(frame.p > 0.1).astype(int)]
    result = AdverseImpact(prediction="p", group="g", **settings).evaluate(frame)
    assert (result.value, result.details["control"]) == (pytest.approx(0.5), "a")


def test_one_of_several_classes_can_be_the_refusal():
    frame = applications(a=(80, 100), b=(40, 100))
    frame["p"] = np.where(frame.p > 0.1, "no", np.resize(["yes", "refer"], 200))
    check = AdverseImpact(prediction="p", group="g")
    with pytest.raises(InputError, match=r"3 classes\. Say with pos_label= which"):
        check.evaluate(frame)
    assert check.set_params(pos_label="no").evaluate(frame).value == pytest.approx(0.5)


def test_the_default_control_is_neither_the_largest_group_nor_a_lucky_small_one():
    frame = applications(large=(600, 1000), best=(270, 300), lucky=(29, 29), noisy=(37, 40))
    result = AdverseImpact(**CUT).evaluate(frame)
    assert (result.details["control"], result.light) == ("best", "red")
    assert result.value == pytest.approx(0.6 / 0.9)
    # Four groups make six pairs, where a given control makes three.
    row = result.table.set_index("group").loc["large"]
    assert (row.low, row.high) == koopman(600, 1000, 270, 300, alpha=0.05 * 3 / 6)


def test_the_number_of_groups_is_corrected_for():
    two = {"a": (800, 1000), "b": (130, 200)}
    check = AdverseImpact(**CUT, control="a")
    assert check.evaluate(applications(**two)).conclusive
    many = check.evaluate(applications(**two, **dict.fromkeys("cdefg", (800, 1000))))
    assert (many.light, many.conclusive) == ("yellow", False)
    assert many.interval == koopman(130, 200, 800, 1000, alpha=0.05 / 6)


def test_the_ratios_sentences():
    frame = applications(a=(1718, 2041), b=(191, 339), c=(300, 400))
    assert AdverseImpact(**CUT, control="a").evaluate(frame[frame.g != "c"]).message == (
        "The adverse impact ratio of b is 66.9% (95% interval 60.5% to 73.2%), below the red "
        "limit of 80%, and sampling noise does not explain it; 56.3% of them are approved, against "
        "84.2% of the control, a; a prediction of 0.2 or more counts as a refusal."
    )
    assert repr(fairness(frame.assign(g=frame.g.map({"a": 0, "b": 1})), **CUT)) == (
        "red: The approval rate is 56.3% for g = 1 against 84.2% for g = 0 (the most approved "
        "group, taken as the control), a ratio of 66.9%. 14% of the rows lack a group or a "
        "prediction, and were not compared. A prediction of 0.2 or more counts as a refusal."
    )
    assert repr(fairness(applications(a=(4000, 5000), b=(3900, 5000)), **CUT, control="a")) == (
        "green: No group is approved much less often than the control: the approval rate is 78% "
        "for b against 80% for a, a ratio of 97.5%. "
        "A prediction of 0.2 or more counts as a refusal."
    )


@pytest.mark.parametrize(
    ("small", "own", "counted"),
    [
        ((7, 8), "grey", "grey"),
        ((35, 50), "yellow", "grey"),
        ((5, 8), "red", "grey"),
        ((0, 8), "red", "red"),
        ((20, 20), "green", "green"),
    ],
)
def test_a_small_group_is_green_only_if_its_interval_clears_red(small, own, counted):
    frame = applications(a=(4000, 5000), b=(4000, 5000), c=small)
    report = validate(frame, **CUT, control="a")
    assert (report["adverse_impact"].light, report.answers["fairness"].light) == (own, counted)
    if counted == "grey":
        grounds = report.answers["fairness"].grounds
        assert not any(ground.fails([], conclusive_only=True) for ground in grounds)
    if own == "grey":
        assert report["adverse_impact"].message.endswith(
            "there is no verdict on c: there are too few rows to rule out a ratio of 80% or less."
        )
        assert str(report.answers["fairness"]).endswith(
            "A small group needs more rows, or can be merged with another. "
            "A prediction of 0.2 or more counts as a refusal."
        )


@pytest.mark.parametrize("rare", [["Quixote"] * 4, ["Quixote"] * 4 + ["Quixote's"] * 3])
def test_a_group_of_under_five_rows_is_not_named(rare):
    frame = loans().assign(w=1_000)
    frame.loc[: len(rare) - 1, ["g", "p"]] = pd.DataFrame({"g": rare, "p": 0.9})
    report = validate(frame, **SCORED, cutoff=0.2, weight="w", weight_kind="sampling")
    assert "Quixote" not in report.to_json()
    assert report.answers["fairness"].light == ("grey" if len(rare) < 5 else "red")
    for name in ("adverse_impact", "group_gaps"):
        assert ("(rare)" in report[name].table["group"].tolist()) == (len(rare) >= 5)
    with pytest.raises(InputError, match=r"Those are 'a', 'b'\.$"):
        AdverseImpact(**CUT, control="Quixotes").evaluate(frame)


def test_a_group_without_predictions_is_not_passed_over():
    frame = applications(a=(4000, 5000), b=(4000, 5000), c=(50, 100))
    result = AdverseImpact(**CUT).evaluate(frame.assign(p=frame.p.mask(frame.g == "c")))
    assert result.light == "grey"
    assert result.not_judged == {"c": "it has fewer than 5 rows with a prediction"}


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"control": "A "}, r"The control, 'A ', is not among the levels of column 'g' .* 'a'\?"),
        ({"control": ["a"]}, "control= takes one level of column 'g'"),
        ({"cutoff": 20}, "cutoff has 20, but column 'p' lies between 0 and 1"),
        ({"cutoff": "0.2"}, "cutoff must lie in"),
        ({"cutoff": math.nan}, "cutoff must lie in"),
        ({"group": "odds"}, "group='odds' has 600 distinct values, and the limit is 50"),
        ({"group": "spelt"}, "differ only in letter case or spaces"),
        ({"group": None}, "It needs a protected attribute: pass group="),
    ],
)
@pytest.mark.parametrize("check", [AdverseImpact(), GroupGaps(target="y")], ids=["ratio", "gaps"])
def test_bad_input_is_named(check, settings, error):
    frame = loans(600).assign(spelt=np.resize(["f", "F", "m"], 600))
    with pytest.raises(InputError, match=error):
        type(check)(**check.get_params() | CUT | settings).evaluate(frame)


def test_bad_settings_of_a_suite_are_named():
    with pytest.raises(InputError, match="pass group= too"):
        presets.pd_model(control="a")
    with pytest.raises(InputError, match="The control, 'z', is not among the levels"):
        fairness(loans(600), **SCORED, control="z")
    for judged, error in [
        ("gini", "takes a list"),
        (["ginni"], "Did you mean 'gini'"),
        (["false_positive_rate"], "Error rates need cutoff="),
    ]:
        with pytest.raises(InputError, match=error):
            GroupGaps(**SCORED, judged=judged).evaluate(loans(600))


@pytest.mark.parametrize(
    ("groups", "reason"),
    [
        ({"a": (50, 50), "b": (50, 50)}, "nobody is refused, since no row has a prediction of 0.2"),
        ({"a": (0, 50), "b": (0, 50)}, "everybody is refused"),
        ({"a": (0, 50), "b": (9, 50)}, "nobody in the control is approved"),
        ({"a": (9, 50)}, "needs two groups"),
    ],
)
def test_a_ratio_that_says_nothing_is_grey(groups, reason):
    frame = applications(**groups)
    result = AdverseImpact(**CUT, control="a").evaluate(frame)
    assert result.light == "grey"
    assert reason in result.message
    with pytest.warns(UndefinedMetricWarning, match=reason):
        ratio = metrics.adverse_impact_ratio(None, frame.p, group=frame.g, cutoff=0.2, control="a")
    assert math.isnan(ratio)


def test_the_gaps_are_fairlearns_with_weights():
    frame = loans(600, shift=0.6, factor=0.7)
    table = gaps_of(GroupGaps(**SCORED, cutoff=0.2, weight="w").evaluate(frame))

    def by_group(metric, predicted):
        return fl.MetricFrame(
            metrics=metric,
            y_true=frame.y,
            y_pred=predicted,
            sensitive_features=frame.g,
            sample_params={"sample_weight": frame.w},
        ).by_group

    for measure, expected in {
        "false_positive_rate": by_group(fl.false_positive_rate, frame.p >= 0.2),
        "false_negative_rate": by_group(fl.false_negative_rate, frame.p >= 0.2),
        "gini": 2 * by_group(roc_auc_score, frame.p) - 1,
    }.items():
        assert table.loc[measure, ["of_group", "of_control", "value"]].tolist() == pytest.approx(
            [expected["b"], expected["a"], expected["b"] - expected["a"]]
        )
    level = by_group(fl.mean_prediction, frame.y) / by_group(fl.mean_prediction, frame.p)
    assert table.value["calibration"] == pytest.approx(level["b"] / level["a"] - 1)


def test_the_gaps_intervals_are_statsmodels():
    frame = loans(shift=0.6)
    table = gaps_of(GroupGaps(**SCORED, cutoff=0.2).evaluate(frame))[["low", "high"]]
    b, a = frame[frame.g == "b"], frame[frame.g == "a"]
    goods = [n for part in (b, a) for n in (part.p[part.y == 0] >= 0.2).agg(["sum", "size"])]
    assert table.loc["false_positive_rate"].tolist() == pytest.approx(
        confint_proportions_2indep(*goods, method="newcomb")
    )
    ratios = (table.loc["calibration"] + 1) * b.p.mean() / a.p.mean()
    assert tuple(ratios) == koopman(b.y.sum(), len(b), a.y.sum(), len(a))


@pytest.mark.parametrize("score", [{}, {"prediction": "points", "higher_is_safer": True}])
def test_a_right_model_is_green_however_the_groups_risks_differ(score):
    cutoff = 528 if score else 0.2
    frame = loans(90_000, shift=0.8, spread=0.4)
    result = GroupGaps(**SCORED | score, cutoff=cutoff).evaluate(frame)
    table = gaps_of(result)
    assert (result.light, result.conclusive) == ("green", True)
    assert table.value["gini"] < -0.2 < 0.3 < table.value["false_positive_rate"]
    assert table.light.dropna().index.tolist() == ["calibration", "ranking"]
    strict = GroupGaps(**SCORED | score, cutoff=cutoff, judged=["false_positive_rate"])
    assert strict.evaluate(frame).finding == "red"


def test_points_show_a_group_whose_risk_is_overstated():
    check = GroupGaps(**SCORED | {"prediction": "points"}, higher_is_safer=True)
    assert check.evaluate(loans(30_000, factor=0.5)).value == pytest.approx(-0.5, abs=0.04)


def test_the_gaps_sentences_and_how_far_they_count():
    def answer(frame, **settings):
        suite = presets.pd_model(**SCORED, **settings)
        suite.set_params(checks=[check for check in suite.checks if isinstance(check, GroupGaps)])
        return repr(suite.evaluate(frame).answers["fairness"])

    def book(low, high):
        """Group b has so many defaults at each PD. Group a has what the PDs say."""
        defaults = [1_000, 3_000, low, high]
        return pd.DataFrame(
            {
                "g": np.repeat(["a", "b"], 4),
                "p": np.tile([0.1, 0.1, 0.3, 0.3], 2),
                "y": np.tile([1, 0], 4),
                "w": [n for count in defaults for n in (count, 10_000 - count)],
            }
        )

    counts = {"weight": "w", "weight_kind": "frequency", "control": "a"}
    end = ". Approval rates were not compared, which needs a cut-off; pass cutoff=."
    assert answer(book(1_000, 3_000), **counts) == (
        "green: No group differs much from a in calibration or ranking" + end
    )
    assert answer(book(500, 1_500), **counts) == (
        "red: The model overstates the risk of b compared with a: their defaults are 0.50 and 1.00 "
        "times the expected number" + end
    )
    assert answer(book(1_500, 4_500), **counts).startswith("yellow: The model understates")
    assert answer(book(1_500, 4_500), **counts, two_sided=True).startswith("red: ")
    assert answer(book(1_500, 4_500), **counts | {"control": None}).startswith("red: ")
    # The Gini of a is 3/4 − 7/16, and that of b is 0.
    assert answer(book(2_000, 2_000), **counts) == (
        "yellow: The model ranks b worse than a, by 31 points of Gini beyond what the spread of "
        "their PDs explains" + end
    )
    few = book(1_000, 3_000).assign(w=[1_000, 9_000, 3_000, 7_000, 1, 9, 3, 7])
    assert answer(few, **counts).startswith("grey: ")
    assert "Nothing can be said of the gaps of b" in answer(few, **counts)


def test_a_common_factor_explains_a_gap_between_safe_and_risky_groups():
    frame = loans(60_000, shift=-2.5)
    bad_year = special.ndtr((special.ndtri(frame.p) + 0.15**0.5 * 2) / 0.85**0.5)
    frame["y"] = (np.random.default_rng(1).random(len(frame)) < bad_year).astype(int)
    assert GroupGaps(**SCORED).evaluate(frame).finding == "red"
    assert GroupGaps(**SCORED, asset_correlation=0.15).evaluate(frame).finding is None


@pytest.mark.parametrize("preset", ["regressor", "lgd_model"])
def test_amounts(preset):
    frame = loans(3_000)
    frame["y"] = frame.p * frame.w / 1.75 * np.where(frame.g == "b", 0.6, 1)
    report = validate(frame, preset=preset, **SCORED, control="a")
    means = frame.assign(e=frame.y - frame.p, size=abs(frame.y - frame.p)).groupby("g").mean()
    expected = means[["e", "size"]].div(means.p, axis=0).diff().loc["b"].tolist()
    assert report["group_gaps"].table["value"].tolist() == pytest.approx(expected)
    bias = (100 * means.e / means.p).round().astype(int)
    assert repr(report.answers["fairness"]) == (
        "red: The predictions for b are too high compared with a: their mean errors are "
        f"{bias['b']}% and {bias['a']}% of the prediction."
    )


def test_copies_of_a_client_add_no_evidence():
    frame = loans(3_000, shift=0.5).reset_index()
    suite = Suite([AdverseImpact(), GroupGaps()], **SCORED, cutoff=0.2)
    once = suite.evaluate(frame)
    copied = suite.set_params(client="index").evaluate(pd.concat([frame] * 6))
    for name in once:
        widths = [(r[name].table.high - r[name].table.low).tolist() for r in (once, copied)]
        assert widths[1] == pytest.approx(widths[0], rel=0.05)


def test_presets_run_nothing_unasked_and_say_when_approvals_were_not_compared():
    frame = loans(1_500, shift=1.0)
    unasked = validate(frame, prediction="p", cutoff=0.2)
    assert not {"adverse_impact", "group_gaps"} & {*unasked, *unasked.skipped}
    model = LogisticRegression().fit(frame[["odds"]], frame.y)
    for scores in ({"prediction": "p"}, {"estimator": model}):
        assert repr(fairness(frame, group="g", **scores)) == (
            "grey: Adverse impact ratio could not be judged: approval rates were not compared, "
            "because the predictions are scores and there is no cut-off: pass cutoff=."
        )
    assert fairness(frame, group="g", estimator=model, cutoff=0.2).light == "red"


def test_a_classifiers_error_rates_are_shown_and_do_not_count():
    cells = {(0, 0): (700, 500), (0, 1): (100, 300), (1, 0): (50, 250), (1, 1): (150, 0)}
    rows = [
        (g, *cell)
        for cell, ns in cells.items()
        for g, n in zip("ab", ns, strict=True)
        for _ in range(n)
    ]
    report = validate(pd.DataFrame(rows * 3, columns=["g", "y", "p"]), **SCORED, control="a")
    assert report["group_gaps"].light is None
    assert repr(report.answers["fairness"]) == (
        "green: No group is approved much less often than the control: the approval rate is 71.4% "
        "for b against 75% for a, a ratio of 95.2%. The false positive rate is 38% for b against "
        "12% for a, which does not count, since a right model can have such a gap. "
        "A predicted class of 1 counts as a refusal."
    )


@pytest.mark.parametrize("kind", [LogisticRegression, LinearSVC])
def test_an_estimator_decides_by_its_own_classes(kind):
    frame = loans(3_000, shift=1.0)
    labels = frame.y.map({0: "good", 1: "bad"})
    model = kind().fit(frame[["odds"]], labels)
    suite = Suite([AdverseImpact(), GroupGaps()], estimator=model, group="g", pos_label="bad")
    report, refused = suite.evaluate(frame, labels), model.predict(frame[["odds"]]) == "bad"
    assert report["adverse_impact"].value == pytest.approx(
        fl.demographic_parity_ratio(frame.y, ~refused, sensitive_features=frame.g)
    )
    table = gaps_of(report["group_gaps"])
    assert table.value["false_positive_rate"] == pytest.approx(
        fl.false_positive_rate_difference(frame.y, refused, sensitive_features=frame.g)
    )
    assert table.low["calibration"] < 0 < table.high["calibration"]


def test_a_segment_can_hide_a_low_ratio_or_lack_the_control():
    parts = {
        "loan": applications(a=(8_000, 10_000), b=(8_000, 10_000)),
        "card": applications(a=(240, 300), b=(120, 300)),
        "lease": applications(b=(80, 100), c=(100, 100)),
    }
    frame = pd.concat(parts, names=["product"]).reset_index(level=0)
    report = validate(frame, **CUT, control="a", by="product")
    assert report.answers["fairness"].light == "yellow"
    assert str(report.answers["fairness"]).endswith(
        "Where product is card, the approval rate is 40% for b against 80% for a, a ratio "
        "of 50%. The highest rate is that of c, and the lowest ratio to that is 78.8%. "
        "A prediction of 0.2 or more counts as a refusal."
    )
    lease = report.segments["lease"]["adverse_impact"]
    assert (lease.light, lease.failed) == ("grey", False)


def test_the_roles_survive_configs_and_saving(tmp_path):
    frame = loans(900, shift=1.0)
    frame["g"] = frame.g == "b"
    judged = GroupGaps(judged=("gini",))
    suite = Suite([AdverseImpact(), judged], **SCORED, cutoff=0.2, control=False).fit(frame)
    expected = suite.evaluate(frame)
    suite.save(tmp_path / "suite.json")
    toml = """checks = ["adverse_impact", {check = "group_gaps", judged = ["gini"]}]
        target = "y"\nprediction = "p"\ngroup = "g"\ncutoff = 0.2\ncontrol = false"""
    for copy in (
        Suite.load(tmp_path / "suite.json"),
        Suite.from_config(json.loads(json.dumps(suite.to_config()))),
        Suite.from_config(tomllib.loads(toml)),
    ):
        assert list(copy.evaluate(frame).values()) == list(expected.values())
    assert expected["adverse_impact"].details["control_is_default"] is False


@pytest.mark.parametrize(
    ("engine", "settings"),
    [
        (on_duckdb, {"cutoff": 0.2, "weight": "w"}),
        pytest.param(
            on_polars,
            {"prediction": "points", "higher_is_safer": True, "cutoff": 528, "client": "id"},
            marks=pytest.mark.slow,
        ),
        pytest.param(on_duckdb, {"prediction": "label"}, marks=pytest.mark.slow),
        pytest.param(on_polars, {"target": "w", "cutoff": 0.2}, marks=pytest.mark.slow),
    ],
)
def test_lazy_tables(engine, settings):
    frame = loans(900, shift=0.5).assign(id=np.arange(900) % 300, label=lambda f: (f.p > 0.2) * 1)
    frame.loc[:2, "g"], frame.loc[3:20, "g"], frame.loc[21:30, "p"] = "rare", None, np.nan
    suite = Suite([AdverseImpact(), GroupGaps()], **SCORED | settings)
    expected = suite.evaluate(frame)
    assert not any(math.isnan(result.value) for result in expected.values())
    assert_same_report(suite.evaluate(engine(frame)), expected)


def test_exactly_four_fifths_passes_that_rule():
    results = [
        AdverseImpact(**CUT).evaluate(applications(a=(500, 1000), b=(n, 1000))) for n in (400, 399)
    ]
    assert [result.light for result in results] == ["yellow", "red"]


def test_a_small_group_with_the_highest_rate_is_named():
    frame = applications(a=(6800, 10000), b=(6200, 10000), c=(32, 40))
    result = AdverseImpact(**CUT).evaluate(frame)
    assert (result.value, result.details["ratio_to_highest"]) == pytest.approx((62 / 68, 62 / 80))
    for text in (result.message, str(fairness(frame, **CUT))):
        assert "most approved" not in text
        assert "he highest rate is that of c, and the lowest ratio to that is 77.5%" in text


def test_a_control_without_defaults_is_a_gap():
    frame = books.loans(6_000).assign(g=lambda rows: np.where(rows.index % 5 < 3, "a", "b"))
    frame.loc[frame.g == "a", "y"] = 0
    report = validate(frame, **books.PD, group="g", cutoff=0.15)
    assert report["group_gaps"].light == report.answers["fairness"].light == "red"
