"""Inputs on which the fairness, lifetime and explanation checks could mislead their reader."""

import math
import re

import numpy as np
import pandas as pd
import pytest

from skvalid import InputError, checks, validate
from skvalid.datasets import make_credit_portfolio, make_lifetime_loans
from skvalid.render.figures.drawing import draw
from tests.engines.harness import on_duckdb

LOANS = {"duration": "duration", "event": "event", "date": "date"}
PDS = {12: "pd_12", 24: "pd_24", 36: "pd_36", 48: "pd_48"}
ERROR_RATES = ["false_positive_rate", "false_negative_rate"]
GROUPED = {"target": "default", "prediction": "pd", "group": "g"}


@pytest.fixture(scope="module")
def large():
    book = make_credit_portfolio(60_000, default_rate=0.04)
    return book.assign(g=np.where(book.dti > book.dti.quantile(0.4), "A", "B"))


@pytest.fixture(scope="module")
def book():
    book = make_credit_portfolio(12_000, default_rate=0.08)
    chance = np.random.default_rng(0).random(len(book))
    return book.assign(g=np.resize(["F", "M", "M"], len(book)), chance=chance)


@pytest.mark.parametrize(
    "score",
    [lambda p: 1 - p, lambda p: 1000 * (1 - p), lambda p: (1 - p) / p, lambda p: (-p).rank()],
    ids=["share", "per mille", "odds", "rank"],
)
def test_any_monotone_score_shows_the_gap_of_its_pds(large, score):
    sums = large.groupby("g")[["default", "pd"]].sum()
    levels = sums.default / sums.pd
    check = checks.GroupGaps(**GROUPED, higher_is_safer=True)
    result = check.evaluate(large.assign(pd=score(large.pd)))
    gap = result.table.set_index("measure").value["calibration"]
    assert gap == pytest.approx(levels["B"] / levels["A"] - 1, abs=0.06)
    assert not (result.light.is_alarm and result.conclusive)


@pytest.mark.slow
def test_a_lazy_table_follows_the_same_curve(book):
    check, good = checks.GroupGaps(**GROUPED, higher_is_safer=True), book.assign(pd=1 - book.pd)
    lazy = check.evaluate(on_duckdb(good[["default", "pd", "g"]]))
    assert lazy.value == pytest.approx(check.evaluate(good).value, abs=1e-3)


def test_a_cutoff_on_classes_honours_the_positive_label():
    hired = [1] * 300 + [0] * 700 + [1] * 600 + [0] * 400
    frame = pd.DataFrame({"g": ["F"] * 1000 + ["M"] * 1000, "hired": hired})
    report = validate(frame, prediction="hired", group="g", control="M", pos_label=0, cutoff=0.5)
    assert str(report.answers["fairness"]) == (
        "The approval rate is 30% for F against 60% for M, a ratio of 50%. A predicted class of 0 "
        "counts as a refusal."
    )


def test_points_need_their_direction(book):
    points = book.assign(pd=np.resize([500, 600, 700, 800], len(book)))
    roles = {"prediction": "pd", "group": "g", "cutoff": 550}
    with pytest.raises(InputError, match=r"550 or more would .* run from 500 to 800, as points do"):
        validate(points, **roles)
    for safer, side in ((True, "less"), (False, "more")):
        answer = validate(points, **roles, higher_is_safer=safer).answers["fairness"]
        assert str(answer).endswith(f"A prediction of 550 or {side} counts as a refusal.")


def test_outcomes_give_a_wrong_direction_away(book):
    with pytest.raises(InputError, match="the higher ones have clearly fewer defaults"):
        validate(book.assign(pd=1 - book.pd), **GROUPED, cutoff=0.9)


@pytest.mark.parametrize("seen", ["missing", "absent", "overridden"])
def test_error_rates_need_the_outcomes_of_the_refused(book, seen):
    known = (book.pd < 0.1) | ((book.chance < 0.03) & (seen == "overridden"))
    frame = book[known] if seen == "absent" else book.assign(default=book.default.where(known))
    why = "error rates need the outcomes of refused rows, and few or none have one"
    for judged in (ERROR_RATES, ["calibration", *ERROR_RATES]):
        check = checks.GroupGaps(**GROUPED, cutoff=0.1, judged=judged, thresholds=(0.5, 0.9))
        result = check.evaluate(frame)
        assert (result.light, why in result.message) == ("grey", True)
    result = checks.GroupGaps(**GROUPED, cutoff=0.1).evaluate(frame)
    assert result.table["measure"].tolist() == ["calibration", "ranking", "gini"]
    assert why in result.message


@pytest.mark.parametrize(
    ("cutoff", "lack"), [({}, "a group"), ({"cutoff": 0.2}, "a group or a prediction")]
)
def test_fairness_is_not_green_when_most_rows_have_no_group(book, cutoff, lack):
    frame = book.assign(g=book.g.where(book.index % 20 < 3))
    answer = validate(frame, **GROUPED, **cutoff).answers["fairness"]
    assert answer.light == "grey"
    assert f"85% of the rows lack {lack}, and were not compared" in str(answer)
    assert "small group" not in str(answer)


def test_a_narrow_interval_is_not_blamed_for_rows_without_a_group():
    frame = pd.DataFrame(
        {"g": ["a", "b", *[None] * 3] * 5_000, "pd": np.repeat([0.1, 0.3], 12_500)}
    )
    answer = validate(frame, prediction="pd", group="g", control="a", cutoff=0.2).answers[
        "fairness"
    ]
    assert repr(answer) == (
        "grey: The approval rate is 50% for b against 50% for a, a ratio of 100%. Nothing can "
        "be said of most of the rows: 60% lack a group or a prediction. "
        "60% of the rows lack a group or a prediction, and were not compared. "
        "A prediction of 0.2 or more counts as a refusal."
    )


def test_a_few_rows_without_a_group_are_mentioned(book):
    answer = validate(book.assign(g=book.g.where(book.index % 50 > 0)), **GROUPED).answers
    assert answer["fairness"].light == "green"
    assert str(answer["fairness"]).endswith("2% of the rows lack a group, and were not compared.")


def test_an_absent_control_stops_the_validation(book):
    with pytest.raises(InputError, match=r"The control, 'm', is not among .*Did you mean 'M'\?$"):
        validate(book, **GROUPED, control="m")


def test_the_figure_of_the_gaps_has_the_control_and_the_lights(book):
    result = checks.GroupGaps(**GROUPED).evaluate(book.assign(g=book.g.eq("M").astype(int))[:3000])
    row, figure = result.table.iloc[0], draw(result)
    assert not row["conclusive"]
    assert figure.layout.xaxis.title.text == "Gap from the control, g = 1"
    assert f"{row['light']}?" in [trace.name for trace in figure.data if trace.visible]


@pytest.mark.parametrize("factor", [1 / 30, 1 / 100, 1e-6, 0])
def test_a_segment_that_expects_next_to_no_defaults_is_found(book, factor):
    broker = book.chance < 0.03
    frame = book.assign(
        g=np.where(broker, "broker", "branch"), pd=book.pd.mask(broker, book.pd * factor)
    )
    check = checks.WeakSegments(target="default", prediction="pd", features=["g", "dti", "age"])
    result = check.evaluate(frame)
    assert (result.light, result.conclusive) == ("red", True)
    assert result.table.loc[0, ["segment", "fault"]].tolist() == [
        "g is broker",
        "prediction too low",
    ]
    if factor:
        assert result.interval[0] < 1 / factor - 1 < result.interval[1]
    else:
        assert result.value == math.inf
        assert "against 0% predicted, an infinite gap, at or above the red" in result.message
    bars = result.chart.layers[0]
    assert (bars.x[0], None in bars.lights) == ("1. too low: g is broker", False)


def test_a_weak_segment_is_put_in_plain_words(book):
    frame = book.assign(pd=book.pd.mask(book.g == "F", book.pd / 2))
    report = validate(frame, target="default", prediction="pd", features=["g"])
    clause = r"g is F \(33% of the rows\), the default rate is \S+% against \S+% predicted[;.]"
    assert re.search(clause, str(report.answers["calibration"]))


@pytest.mark.parametrize("side", [0, 1])
def test_rows_without_a_prediction_have_no_impact(book, side):
    check = checks.DriftImpact(prediction="pd", features=["dti", "age"])
    samples = [book, book]
    samples[side] = pd.concat([book, book[book.dti > book.dti.median()].assign(pd=np.nan)])
    result = check.fit(samples[0]).evaluate(samples[1])
    assert result.table["value"].tolist() == pytest.approx([0, 0], abs=1e-12)


def test_a_small_move_of_points_shows_in_the_means():
    before = pd.DataFrame({"x": [0, 1] * 50, "points": [650.1, 660.1] * 50})
    check = checks.DriftImpact(prediction="points", features=["x"]).fit(before)
    message = check.evaluate(before.assign(points=before.points + 0.3)).message
    assert message.startswith("The mean prediction went from 655.1 to 655.4, a change of +0.3")


def test_impacts_on_a_pd_are_drawn_in_points():
    before = pd.DataFrame({"x": ["a", "b"] * 50, "pd": [0.1, 0.2] * 50})
    check = checks.DriftImpact(prediction="pd", features=["x"]).fit(before)
    chart = check.evaluate(before[before.x == "b"]).chart
    assert (chart.y.title, chart.y.unit) == (
        "Impact on the mean prediction, in percentage points",
        "",
    )
    assert chart.layers[0].y[0] == pytest.approx(5, abs=0.05)


def test_a_few_loans_do_not_show_the_right_level():
    roles = {**LOANS, "predictions": {36: "pd_36"}}
    books = (make_lifetime_loans(300, random_state=seed) for seed in range(20))
    green = next(
        one for one in books if checks.TermStructure(**roles).evaluate(one).light == "green"
    )
    report = validate(green, **roles)
    low, high = (round(100 * end) for end in report["term_structure"].interval)
    assert str(report.answers["calibration"]).startswith("No horizon is clearly off: by horizon 36")
    assert (f"but the true excess of defaults may lie anywhere from {low}% to {high}%") in str(
        report.answers["calibration"]
    )


@pytest.mark.parametrize("empty", [24, 48])
def test_an_empty_pd_column_costs_its_own_horizon_only(empty):
    loans = make_lifetime_loans(2_000)
    report = validate(loans.assign(**{PDS[empty]: np.nan}), **LOANS, predictions=PDS)
    rest = validate(loans, **LOANS, predictions={h: c for h, c in PDS.items() if h != empty})
    for name in ("term_structure", "horizon_auc", "marginal_pd", "vintages"):
        pd.testing.assert_frame_equal(report[name].table, rest[name].table)
        assert report[name].n_rows == len(loans)
    assert str(report.answers["calibration"]).endswith(f"No loan has a PD at horizon {empty}.")
    assert report.answers["data"].light == "red"


def test_a_line_with_lights_keeps_its_name_and_a_grid_with_lights_its_room():
    loans = make_lifetime_loans(2_000)
    figure = draw(checks.TermStructure(**LOANS, predictions=PDS).evaluate(loans))
    first = [
        one.name for one in figure.data if one.legend == "legend" and one.showlegend is not False
    ]
    assert {"Observed", "Predicted"} <= set(first)
    grid = draw(checks.Vintages(**LOANS, predictions=PDS).evaluate(loans))
    assert grid.layout.xaxis.domain == (0, 1)
