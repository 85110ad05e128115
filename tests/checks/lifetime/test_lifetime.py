"""The checks of a lifetime PD, against R, hand calculations and books whose truth is known."""

import json
import math
import tomllib

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from skvalid import InputError, Suite, checks, presets, validate
from skvalid.datasets import make_lifetime_loans
from skvalid.render.one_light import one_light
from skvalid.render.shown import chart_with_doubts
from skvalid.stats.summaries.censoring import Censoring
from tests import books
from tests.engines.harness import assert_same_report, on_duckdb, on_polars

COLUMNS = {"duration": "duration", "event": "event"}
ROLES = COLUMNS | {"predictions": {12: "pd_12", 48: "pd_48"}}
DATED = ROLES | {"date": "date"}
ONE = COLUMNS | {"predictions": {12: "pd_12"}}
LOANS = make_lifetime_loans(3_000)


def book(*groups):
    """Build loans from (count, duration, event, PD) and, optionally, a year of origination."""
    rows = [rest for count, *rest in groups for _ in range(count)]
    frame = pd.DataFrame(rows).set_axis(
        ["duration", "event", "pd_12", "date"][: len(rows[0])], axis=1
    )
    return frame.assign(date=frame["date"].astype(str) + "-06-01") if "date" in frame else frame


def judged(loans, **settings):
    return validate(loans, **{"two_sided": True, "client": False} | settings)


@pytest.fixture(scope="module")
def mortgages(shared_data):
    loans = pd.read_csv(shared_data / "mortgage_lifetime.csv").query("sample == 'test'")
    entries = json.loads((shared_data / "mortgage.reference.json").read_text())
    roles = COLUMNS | {"predictions": {horizon: f"pd_{horizon}" for horizon in (4, 8, 12, 20)}}
    return loans, roles, {entry["what"]: entry["value"] for entry in entries}


@pytest.mark.parametrize("date", [None, "date"])
def test_cumulative_default_is_that_of_r(mortgages, date):
    loans, roles, expected = mortgages
    result = checks.TermStructure(**roles, date=date).evaluate(loans)
    assert result.table["horizon"].tolist() == [4, 8, 12, 20]
    assert result.table["observed"].tolist() == pytest.approx(
        expected["cumulative_default"]["value"]
    )
    assert np.allclose(result.table["predicted"], loans[list(roles["predictions"].values())].mean())
    drawn = result.chart.charts[1].layers[0]
    errors = (np.array(drawn.high) - drawn.low) / 2 / 1.96
    assert errors == pytest.approx(expected["cumulative_default"]["se"], rel=0.03)


def test_auc_and_brier_are_those_of_r(mortgages):
    loans, roles, expected = mortgages
    table, auc = checks.HorizonAuc(**roles).evaluate(loans).table, expected["time_dependent_auc"]
    assert table["value"].tolist() == pytest.approx(auc["value"])
    assert table["brier"].tolist() == pytest.approx(expected["time_dependent_brier"]["value"])
    # The first row is the lowest, whose interval allows for the search.
    errors = (table["high"] - table["low"]) / 2 / 1.96
    assert errors[1:].tolist() == pytest.approx(auc["se"][1:], rel=0.003)
    by_vintage = checks.HorizonAuc(**roles, date="date").evaluate(loans).table
    assert by_vintage["pooled"].tolist() == pytest.approx(auc["value"])


def test_continuous_durations_give_the_textbook_estimate():
    loans = make_lifetime_loans(1_500, continuous=True)
    running, cumulative = 1.0, 0.0
    for time in np.unique(loans["duration"][loans["duration"] <= 48]):
        at_risk = (loans["duration"].to_numpy() >= time).sum()
        ended = loans["event"].to_numpy()[loans["duration"].to_numpy() == time]
        cumulative += running * (ended == 1).sum() / at_risk
        running *= 1 - (ended > 0).sum() / at_risk
    table = checks.TermStructure(**ROLES).evaluate(loans).table
    assert table["observed"].iloc[-1] == pytest.approx(cumulative)


def test_a_payoff_ends_the_risk_and_an_open_loan_does_not():
    # 10% default at once. Of the 40 still running after month 6, a quarter default: 0.1 + 0.6 / 4.
    loans = book(
        (10, 1, 1, 0.25), (30, 3, 2, 0.25), (20, 6, 0, 0.25), (10, 9, 1, 0.25), (30, 12, 0, 0.25)
    )
    (row,) = checks.TermStructure(**ONE).evaluate(loans).table.itertuples()
    assert (row.observed, row.value, row.at_risk) == pytest.approx((0.25, 0, 30))
    assert row.n == pytest.approx(100 * 40 / 60)


def test_a_closed_book_gives_the_plain_figures():
    loans = make_lifetime_loans(2_000, follow_up=72)
    y = ((loans["event"] == 1) & (loans["duration"] <= 12)).astype(int)
    assert checks.TermStructure(**ONE).evaluate(loans).value == pytest.approx(
        y.sum() / loans["pd_12"].sum() - 1
    )
    # Observation stops at the horizon itself, so no loan is open after it.
    cut = loans.assign(
        event=loans["event"].where(loans["duration"] <= 12, 0),
        duration=loans["duration"].clip(0, 12),
    )
    for frame in (loans, cut):
        auc = checks.HorizonAuc(**ONE).evaluate(frame).value
        assert auc == pytest.approx(roc_auc_score(y, loans["pd_12"]))


@pytest.mark.parametrize("defaults", [0, 3, 40])
def test_a_closed_book_with_one_pd_has_clopper_and_pearsons_interval(defaults):
    loans = book((defaults, 5, 1, 0.1), (200 - defaults, 20, 0, 0.1))
    exact = stats.binomtest(defaults, 200).proportion_ci()
    interval = checks.TermStructure(**ONE).evaluate(loans).interval
    assert interval == pytest.approx([end / 0.1 - 1 for end in exact], abs=0.005)


def test_the_influence_of_a_row_is_the_derivative_by_its_weight():
    rng = np.random.default_rng(0)
    vintage, band, step, event = (axis.ravel() for axis in np.indices((2, 2, 5, 3)))
    weight, value = rng.uniform(1, 9, len(step)), rng.normal(size=len(step))

    def cells(weights):
        return Censoring(vintage, band, step, event, weights, np.zeros(3))

    def total(weights):
        return cells(weights).chances @ (weights * value)

    slopes = [(total(weight + 1e-6 * one) - total(weight)) / 1e-6 for one in np.eye(len(step))]
    found = cells(weight).chances * value + cells(weight).influence(weight * value)
    assert found == pytest.approx(slopes, abs=1e-5)


# Both vintages default as predicted, half by month 3 and half by month 9. The young one is seen
# for 6 months.
UNEVEN = book(
    *((50, 3, 1, 0.1, 2020), (50, 9, 1, 0.1, 2020), (900, 20, 0, 0.1, 2020)),
    *((200, 3, 1, 0.4, 2022), (800, 6, 0, 0.4, 2022)),
)


@pytest.mark.parametrize("date", [None, "date"])
def test_a_young_and_risky_vintage_does_not_bias_the_comparison(date):
    result = checks.TermStructure(**ONE, date=date).evaluate(UNEVEN)
    assert result.value == pytest.approx(0)
    # Aalen-Johansen: 250 / 2000 + 1750 / 2000 × 50 / 950.
    assert result.message.split("; ")[1:] == [
        "of the loans followed that long, 10% defaulted against 10% predicted",
        "the 17.1% observed and 25% predicted for all loans by horizon 12 are not comparable, "
        "since the open loans differ from the rest.",
    ]


def test_the_defaults_of_a_young_vintage_do_not_flatter_the_auc():
    (row,) = checks.HorizonAuc(**ONE, date="date").evaluate(UNEVEN).table.itertuples()
    assert row.value == pytest.approx(0.5)
    assert row.pooled > 0.7


def test_a_band_that_has_ended_borrows_the_censoring_of_its_vintage():
    loans = book((100, 2, 1, 0.9), (750, 6, 0, 0.1), (250, 20, 0, 0.1))
    assert checks.TermStructure(**ONE).evaluate(loans).table["defaults"][0] == pytest.approx(25)


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.slow
def test_a_large_book_with_a_steep_trend_shows_no_bias(continuous):
    loans = make_lifetime_loans(400_000, trend=0.5, follow_up=0, continuous=continuous)
    for check in (checks.TermStructure(**DATED), checks.TermStructure(**ROLES)):
        assert check.evaluate(loans).table["value"].abs().max() < 0.03


def test_a_horizon_beyond_the_follow_up_is_named_and_has_no_light():
    report = judged(make_lifetime_loans(8_000, months=24, follow_up=6), **DATED)
    last = report["term_structure"].table.iloc[-1]
    assert math.isnan(last["observed"])
    assert math.isnan(last["value"])
    assert last["light"] is None
    assert report.light == "green"
    for said in (report["term_structure"], report["horizon_auc"], report.answers["calibration"]):
        text = " ".join([said.message, *getattr(said, "notes", ())]).lower()
        assert text.endswith(" too few loans were followed long enough to test horizon 48.")


def test_no_horizon_within_the_follow_up_is_grey():
    # The last loan ends by default, which leaves the curve of censoring above zero.
    loans = book((30, 2, 1, 0.5), (500, 6, 0, 0.5), (2, 7, 1, 0.5))
    report = judged(loans, **ONE)
    assert report.light == "grey"
    assert str(report.answers["calibration"]) == (
        "Term structure could not be judged: too few loans were followed long enough to test "
        "horizon 12."
    )


def test_a_book_that_has_run_off_is_judged_at_any_later_horizon():
    loans = book((30, 2, 1, 0.1), (270, 6, 2, 0.1))
    assert checks.TermStructure(**ONE).evaluate(loans).table["observed"][0] == pytest.approx(0.1)


def test_a_thin_last_horizon_does_not_make_a_right_model_grey():
    loans = book((400, 5, 1, 0.1), (3_575, 14, 0, 0.1), (25, 50, 0, 0.1)).assign(pd_48=0.16)
    report = judged(loans, **ROLES)
    assert report["term_structure"].light == "red"
    assert report.answers["calibration"].light == "green"
    assert str(report.answers["calibration"]).startswith(
        "No horizon is clearly off: by horizon 48, 10% of the loans followed that long defaulted, "
        "against 16% predicted, but the true excess of defaults may lie"
    )


def test_a_red_that_may_be_chance_is_said_and_does_not_count():
    loans = book((9, 5, 1, 0.06), (91, 20, 0, 0.06))
    assert repr(judged(loans, **ONE).answers["calibration"]) == (
        "green: By horizon 12, 9% of the loans followed that long defaulted, against 6% predicted, "
        "but the sample is too small to judge that."
    )


@pytest.mark.parametrize(
    ("pd_12", "two_sided", "light", "words"),
    [
        (0.1, True, "green", "The predicted risk is at the right level at every horizon tested"),
        (0.05, False, "red", "The model understates the risk"),
        (0.2, True, "red", "The model overstates the risk"),
        (0.2, False, "yellow", "The model overstates the risk"),
    ],
)
def test_the_level(pd_12, two_sided, light, words):
    loans = book((300, 5, 1, pd_12), (2_700, 20, 0, pd_12))
    answer = judged(loans, **ONE, two_sided=two_sided).answers["calibration"]
    assert answer.light == light
    assert str(answer).split("; ")[0].rstrip(".") == (
        f"{words}: by horizon 12, 10% of the loans followed that long defaulted, against "
        f"{pd_12:.0%} predicted"
    )


def test_a_wrong_late_period_is_found_behind_right_cumulative_rates():
    loans = book((1_000, 12, 1, 0.2), (100, 30, 1, 0.2), (3_900, 50, 0, 0.2)).assign(pd_48=0.205)
    report = judged(loans, **ROLES)
    assert report["term_structure"].light == "green"
    assert report["marginal_pd"].table["value"].tolist() == pytest.approx([0, 3])
    assert report.answers["calibration"].light == "red"
    assert str(report.answers["calibration"]).endswith(
        "2% defaulted between horizons 12 and 48, against 0.5% predicted."
    )


def test_a_bad_vintage_is_yellow_and_a_small_one_is_not_named():
    loans = book(
        *((970, 5, 1, 0.1, 2020), (9_030, 30, 0, 0.1, 2020)),
        *((100, 5, 1, 0.1, 2021), (400, 15, 0, 0.1, 2021), (3, 15, 0, 0.1, 2017)),
    )
    report = judged(loans, **ONE, date="date")
    table = report["vintages"].table
    assert table["period"].tolist() == ["2020", "2021"]
    assert table["observed"].tolist() == pytest.approx([0.097, 0.2])
    assert report["vintages"].message.endswith(
        "1 vintage had too few loans that reached a horizon."
    )
    assert report.answers["calibration"].light == "yellow"
    assert str(report.answers["calibration"]).endswith(
        "In vintage 2021, 20% defaulted by horizon 12, against 10% predicted."
    )
    cyclical = judged(loans, **ONE, date="date", asset_correlation=0.1)
    assert cyclical.answers["calibration"].light == "green"


def test_figures_mark_the_lights_that_noise_could_explain():
    report = judged(book((9, 5, 1, 0.05, 2020), (91, 20, 0, 0.05, 2020)).assign(pd_48=0.2), **DATED)
    charts = {name: chart_with_doubts(result) for name, result in report.items()}
    assert charts["term_structure"].charts[0].layers[0].lights == ("red?",)
    assert charts["marginal_pd"].layers[0].lights == ("red?", None)
    assert charts["vintages"].charts[0].lights == (("red?",),)


def test_pds_that_lie_too_far_apart_are_yellow():
    loans = book((100, 5, 1, 0.02), (900, 20, 0, 0.02), (300, 5, 1, 0.38), (700, 20, 0, 0.38))
    answer = judged(loans, **ONE).answers["calibration"]
    assert answer.light == "yellow"
    assert str(answer).endswith(
        "In the second-lowest fifth of the PDs, one of 2 that are clearly off, 10% defaulted by "
        "horizon 12, against 2% predicted."
    )


@pytest.mark.parametrize(
    ("low", "high", "light", "words"),
    [
        (0.1, 0.3, "green", "puts the riskier loans first, with an AUC of 0.66"),
        (0.2, 0.2, "red", "ranks poorly at horizon 12, with an AUC of 0.50"),
        (0.3, 0.1, "red", "ranks backwards at horizon 12, with an AUC of 0.34"),
    ],
)
def test_the_ranking(low, high, light, words):
    loans = book((100, 5, 1, low), (900, 20, 0, low), (300, 5, 1, high), (700, 20, 0, high))
    answer = judged(loans, **ONE).answers["ranking"]
    assert answer.light == light
    assert str(answer) == f"The model {words} on a scale from 0.5 (chance) to 1 (perfect)."


@pytest.mark.parametrize("check", [checks.TermStructure, checks.HorizonAuc])
def test_copies_of_a_clients_loan_add_no_evidence(check):
    copies = LOANS.loc[LOANS.index.repeat(4)].reset_index(names="who")
    once, clustered, naive = (
        np.ptp(check(**ONE, client=client).evaluate(frame).interval)
        for frame, client in ((LOANS, None), (copies, "who"), (copies, None))
    )
    assert clustered == pytest.approx(once, rel=0.03)
    assert naive == pytest.approx(once / 2, rel=0.05)


def test_a_vintage_with_few_defaults_borrows_the_design_effect_of_the_book():
    # Every client has five loans, but for the three who defaulted in 2021.
    loans = book((500, 5, 1, 0.1, 2020), (4_500, 20, 0, 0.1, 2020), (200, 20, 0, 0.1, 2021))
    loans = pd.concat([loans.assign(who=loans.index // 5), book((3, 5, 1, 0.1, 2021))])
    row = checks.Vintages(**ONE, date="date", client="who").evaluate(loans).table.iloc[-1]
    assert row["light"] == "red"
    assert row["high"] > 0


def test_a_missing_pd_costs_only_its_own_horizon():
    gaps = LOANS.assign(pd_48=LOANS["pd_48"].mask(LOANS.index % 10 == 0))
    report = judged(gaps, **ROLES)
    parts = [
        checks.TermStructure(**ROLES).evaluate(f).table
        for f in (LOANS, gaps.dropna(subset="pd_48"))
    ]
    expected = [parts[0]["value"][0], parts[1]["value"][1]]
    assert report["term_structure"].table["value"].tolist() == pytest.approx(expected)
    assert report["term_structure"].n_dropped == 300
    assert report.answers["data"].light == "red"
    assert str(report.answers["data"]) == (
        "10% of the loans lack a value in pd_48, and were left out."
    )


def test_a_few_loans_that_hold_many_defaults_are_not_lost_unseen():
    loans = book((40, math.nan, 1, 0.02), (60, 5, 1, 0.02), (4_900, 20, 0, 0.02))
    answer = judged(loans, **ONE).answers["data"]
    assert answer.light == "red"
    assert str(answer) == (
        "40% of the loans that defaulted lack a value in duration, and were left out."
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"duration": -2}, "A duration cannot be negative, but column 'duration' holds -2"),
        ({"duration": math.inf}, "The duration, column 'duration', holds infinity"),
        ({"event": 3}, "The event, column 'event', holds 3. Its codes must be the numbers 0"),
        ({"event": "paid"}, "The event, column 'event', holds 'paid'"),
        ({"pd_48": 12.0}, "Probabilities from 0 to 1 are needed, but column 'pd_48'"),
        (
            {"pd_12": 0.5, "pd_48": 0.4},
            r"A cumulative PD cannot fall with the horizon, but column 'pd_48' \(horizon 48\) is "
            r"below column 'pd_12' \(horizon 12\) in 3,000 rows",
        ),
    ],
)
def test_bad_values_are_named(change, message):
    for run in (checks.HorizonAuc(**ROLES).evaluate, lambda loans: validate(loans, **ROLES)):
        with pytest.raises(InputError, match=message):
            run(LOANS.assign(**change))


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ({}, "predictions maps each horizon to a column"),
        ({"1y": "pd_12"}, "must be a number above 0, in the unit of duration, not '1y'"),
        ({0: "pd_12"}, "must be a number above 0"),
        ({12: "pd_12", "12.0": "pd_24"}, "predictions has the horizon 12 twice"),
        ({12: "pd12"}, "no column 'pd12', given as the PD at horizon 12. Did you mean"),
    ],
)
def test_bad_horizons_are_named(predictions, message):
    with pytest.raises(InputError, match=message):
        validate(LOANS, **COLUMNS, predictions=predictions)


def test_durations_in_years_meet_their_horizon_despite_rounding():
    loans = book((30, 3 * 0.1, 1, 0.1), (270, 0.7 - 0.4, 0, 0.1))
    check = checks.TermStructure(**COLUMNS, predictions={"0.3": "pd_12"})
    assert check.evaluate(loans).table["observed"][0] == pytest.approx(0.1)


@pytest.mark.slow
def test_horizons_survive_configs_and_saving(tmp_path):
    loans, roles = LOANS.iloc[::4], COLUMNS | {"predictions": {6: "pd_12", 48: "pd_48"}}
    suite = presets.lifetime_pd(**roles)
    written = """
        preset = "lifetime_pd"
        duration = "duration"
        event = "event"
        predictions = {48 = "pd_48", 6 = "pd_12"}
    """
    configs = tomllib.loads(written), json.loads(json.dumps(suite.to_config()))
    suite.fit(loans).save(tmp_path / "suite.json")
    expected = suite.evaluate(loans)
    for other in (
        *(Suite.from_config(c).fit(loans) for c in configs),
        Suite.load(tmp_path / "suite.json"),
    ):
        report = other.evaluate(loans)
        assert report.answers == expected.answers
        assert report["term_structure"].table["horizon"].tolist() == [6, 48]
        assert report["psi"].params["prediction"] == "pd_48"


def test_the_preset_answers_four_questions_and_records_the_defaults():
    current = make_lifetime_loans(2_000, drift=1.0, random_state=1)
    report = judged(current, reference=LOANS, **DATED, features=["dti", "income"])
    assert list(report.answers) == ["data", "ranking", "calibration", "stability"]
    assert report.answers["stability"].light == "yellow"
    assert "The model's output" in str(report.answers["stability"])
    assert not report.skipped
    for name, frame in (("current", current), ("reference", LOANS)):
        assert report.samples[name].defaults == (frame["event"] == 1).sum()
    assert {"duration", "event", "pd_12", "pd_48"} <= set(report.samples["current"].columns)
    assert report.assumptions[-1] == (
        "Horizons are in the unit of column 'duration'. A loan that is still open is taken to go "
        "on like other loans of the same vintage with a similar PD."
    )


@pytest.mark.parametrize(
    ("engine", "settings"),
    [
        (on_polars, ONE),
        pytest.param(on_duckdb, DATED | {"client": "who", "by": "housing"}, marks=pytest.mark.slow),
        pytest.param(on_polars, DATED | {"weight": "w"}, marks=pytest.mark.slow),
    ],
)
def test_a_lazy_table_gives_the_same_report(engine, settings):
    loans = make_lifetime_loans(900, continuous="weight" in settings)
    loans = loans.assign(who=loans.index // 2, w=1 + loans["age"] / 30)
    for place, column in enumerate(["duration", "event", "pd_12", "date"]):
        loans[column] = loans[column].mask(loans.index % 50 == place)
    assert_same_report(judged(engine(loans), **settings), judged(loans, **settings))


def test_the_preset_counts_overstated_risk_in_full():
    assert validate(book((300, 5, 1, 0.2), (2_700, 20, 0, 0.2)), **ONE).light == "red"


def test_durations_without_pds_are_not_green():
    assert validate(LOANS, **COLUMNS).light == "grey"


def test_a_config_has_text_for_its_horizons():
    assert presets.lifetime_pd(**ONE).to_config()["predictions"] == {"12": "pd_12"}


def test_censoring_that_depends_on_the_pd_is_allowed_for_without_dates():
    frame = make_lifetime_loans(8_000, trend=1.0)
    roles = {"duration": "duration", "event": "event", "predictions": {48: "pd_48"}}
    dated, undated = (checks.HorizonAuc(**roles, date=d).evaluate(frame) for d in ("date", None))
    assert undated.value == pytest.approx(dated.value, abs=0.02)
    assert undated.table.pooled[0] > undated.value + 0.05


def test_days_under_monthly_horizons_and_survival_are_named():
    frame = books.with_every_column(2_000).assign(later=lambda rows: 1 - (1 - rows.pd) ** 2)
    roles = {"duration": "duration", "event": "event"}
    days = frame.assign(duration=pd.to_timedelta(frame.duration * 30, unit="D"))
    with pytest.raises(
        InputError, match=r"No loan ends by the last horizon, 12.*time spans is days"
    ):
        validate(days, **roles, predictions={12: "pd"})
    with pytest.raises(InputError, match="probabilities of survival, S: pass 1 − S"):
        validate(
            frame.assign(pd=1 - frame.pd, later=1 - frame.later),
            **roles,
            predictions={12: "pd", 24: "later"},
        )


TWO = COLUMNS | {"predictions": {12: "pd_12", 24: "pd_24"}}


@pytest.mark.parametrize(("late", "light"), [(1, "green"), (40, "red")])
def test_defaults_after_maturity_count_once_they_are_material(late, light):
    loans = book((500, 6, 1, 0.05), (late, 13, 1, 0.05), (9_500 - late, 12, 2, 0.05))
    report = judged(loans.assign(pd_24=0.05), **TWO)
    assert report.counts_as("marginal_pd") == light


def test_loans_that_have_run_off_do_not_test_the_later_risk_of_longer_ones():
    short = book((50, 6, 1, 0.05, 2020), (950, 12, 2, 0.05, 2020)).assign(pd_24=0.05)
    young = book((50, 6, 1, 0.05, 2023), (950, 8, 0, 0.05, 2023)).assign(pd_24=0.06)
    answer = judged(pd.concat([short, young]), **TWO, date="date").answers["calibration"]
    assert answer.notes == ("Too few loans were followed long enough to test horizon 24.",)
    assert judged(short, **TWO, date="date").answers["calibration"].notes == ()


def test_a_page_shows_the_vintage_that_has_the_alarm():
    sure = book((50, 6, 1, 0.05, 2020), (1_950, 12, 0, 0.05, 2020))
    right = book((1_000, 6, 1, 0.05, 2021), (19_000, 12, 0, 0.05, 2021))
    thin = book((3, 6, 1, 0.05, 2022), (22, 12, 0, 0.05, 2022))
    report = judged(pd.concat([sure, right, thin]), **ONE, date="date")
    shown = one_light(report)["vintages"]
    assert (report["vintages"].value, shown.value) == pytest.approx((1.4, -0.5))
    assert shown.message.startswith("The alarm is for period 2020 and horizon 12, at -50%.")
