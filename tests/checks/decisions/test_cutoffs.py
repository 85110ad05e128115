"""Approvals and swap sets, against counts that pandas makes row by row."""

import math

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

import skvalid
from skvalid import InputError, checks
from skvalid.datasets import make_credit_portfolio

BOOK = make_credit_portfolio(4_000, default_rate=0.15)
_noise = np.random.default_rng(0).normal(size=(2, len(BOOK)))
BOOK = BOOK.assign(old=BOOK["pd"] ** np.exp(0.5 * _noise[0]), amount=np.exp(8 + _noise[1]).round())
ROLES = {"target": "default", "prediction": "old", "cutoff": 0.2}
# The challenger ties four applicants at 2, of whom it has room for two.
TIED = pd.DataFrame(
    {
        "old": [0.1, 0.1, 0.1, 0.1, 0.2, 0.3, 0.3, 0.3],
        "new": [1, 2, 3, 3, 1, 2, 2, 2],
        "default": [0, 0, 1, 1, 0, 0, 1, 0],
        "amount": [10, 20, 30, 40, 50, 60, 70, 80],
    }
)


def by_exposure(rows):
    return np.average(rows["default"], weights=rows["amount"])


def test_every_row_of_the_table():
    result = checks.CutoffTable(**ROLES, exposure="amount").evaluate(BOOK)
    others = result.table.query("~in_use")["approval_rate"]
    assert others.tolist() == pytest.approx(np.arange(1, 10) / 10, abs=0.005)
    for row in result.table.itertuples():
        approved = BOOK[BOOK["old"] < row.cutoff]
        n, defaults = len(approved), approved["default"].sum()
        assert (row.n, row.defaults, row.exposure) == (n, defaults, approved["amount"].sum())
        assert (row.approval_rate, row.value, row.mean_pd, row.rate_by_exposure) == pytest.approx(
            (n / len(BOOK), defaults / n, approved["old"].mean(), by_exposure(approved))
        )
        assert (row.low, row.high) == pytest.approx(
            proportion_confint(defaults, n, method="wilson")
        )
    assert result.value == pytest.approx(BOOK.query("old < 0.2")["default"].mean())


def test_a_score_on_the_cutoff_is_refused_in_both_directions():
    assert checks.CutoffTable(**ROLES).evaluate(TIED).message == (
        "At the cut-off of 0.2, the default rate among the approved is 50% (95% interval 15% to "
        "85%); it approves 50% of the applicants."
    )
    points = checks.CutoffTable(
        target="default", prediction="score", cutoff=660, cutoffs=[640, 680], higher_is_safer=True
    )
    table = points.evaluate(BOOK).table
    assert table["n"].tolist() == [(BOOK["score"] > limit).sum() for limit in (680, 660, 640)]
    assert "mean_pd" not in table


def test_the_refused_count_in_the_approval_rate_without_an_outcome():
    overridden = BOOK.index % 50 == 0
    booked = BOOK.assign(default=BOOK["default"].where((BOOK["old"] < 0.2) | overridden))
    result = checks.CutoffTable(**ROLES, cutoffs=[0.1, 0.4]).evaluate(booked)
    assert result.details["approval_rate"] == (BOOK["old"] < 0.2).mean()
    assert result.table["value"].isna().tolist() == [False, False, True]
    assert result.message.endswith(
        f"the default rates leave out {booked['default'].isna().sum():,} rows without a usable "
        "outcome; too few of the refused have an outcome to judge a looser cut-off."
    )
    swap = checks.SwapSet(**ROLES, challenger="pd").evaluate(booked)
    assert math.isnan(swap.value)
    assert swap.table["value"].isna().tolist() == [False, False, True, True]
    assert swap.message.startswith(
        "The effect of pd on defaults could not be judged, because too few of those whom it swaps"
    )


def test_open_windows_count_only_in_the_approval_rate():
    result = checks.CutoffTable(**ROLES, date="date", horizon=6, as_of="2024-12-31").evaluate(BOOK)
    assert result.details["approval_rate"] == (BOOK["old"] < 0.2).mean()
    closed = BOOK.query("old < 0.2 and date <= '2024-06-30'")
    assert result.value == pytest.approx(closed["default"].mean())


@pytest.mark.parametrize("check", [checks.CutoffTable(), checks.SwapSet(challenger="pd")], ids=repr)
def test_copies_of_a_client_add_no_certainty(check):
    once = check.set_params(**ROLES, client=None).evaluate(BOOK)
    copies = pd.concat([BOOK.assign(id=BOOK.index)] * 4)
    assert check.set_params(client="id").evaluate(copies).interval == pytest.approx(
        once.interval, rel=0.01
    )


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"cutoff": 20}, "cutoff has 20, but column 'old' lies between 0 and 1"),
        ({"prediction": "score"}, "cutoff has 0.2, but column 'score' runs from"),
        ({"cutoff": "0.2"}, "cutoff must lie in"),
        ({"cutoffs": [0.1, 30]}, "cutoffs has 30"),
        ({"exposure": "minus"}, "An exposure cannot be negative"),
    ],
)
def test_bad_input_is_named(given, words):
    with pytest.raises(InputError, match=words):
        checks.CutoffTable(**ROLES | given).evaluate(BOOK.assign(minus=-1))


def test_cutoffs_that_decide_nothing():
    nobody = checks.CutoffTable(**ROLES | {"cutoff": 0.05}).evaluate(TIED)
    assert (nobody.light, nobody.message) == ("grey", "At the cut-off of 0.05, nobody is approved.")
    everybody = checks.SwapSet(**ROLES | {"cutoff": 0.9}, challenger="new").evaluate(TIED)
    assert everybody.message.endswith("the cut-off approves everybody, so there is nobody to swap.")


def test_the_swap_sets():
    result = checks.SwapSet(**ROLES, challenger="pd", exposure="amount").evaluate(BOOK)
    old = BOOK["old"] < 0.2
    new = BOOK["pd"].rank() <= old.sum()
    sets = [BOOK[flags] for flags in (old & new, old & ~new, ~old & new, ~old & ~new)]
    table = result.table
    assert table["n"].tolist() == list(map(len, sets))
    assert table["value"].tolist() == pytest.approx([rows["default"].mean() for rows in sets])
    assert table["exposure"].tolist() == [rows["amount"].sum() for rows in sets]
    assert table["rate_by_exposure"].tolist() == pytest.approx(list(map(by_exposure, sets)))
    assert result.details["challenger_rate"] == pytest.approx(BOOK["default"][new].mean())
    assert result.value == pytest.approx(BOOK["default"][old].mean() - BOOK["default"][new].mean())


def test_a_tie_counts_in_equal_part():
    result = checks.SwapSet(**ROLES, challenger="new").evaluate(TIED)
    assert result.table["n"].tolist() == [1.5, 2.5, 2.5, 1.5]
    # Of four approved, two default under the model, and half of one under the challenger.
    assert result.value == pytest.approx(2 / 4 - 0.5 / 4)
    assert result.message.endswith(
        "that rate goes from 50% to 12.5%; "
        "at the same approval rate of 50%, it replaces 62.5% of the approved; the default rate is "
        "80% among those swapped out, and 20% among those swapped in; "
        "applicants who are tied at its cut-off count "
        "in equal part."
    )


def test_the_same_order_in_points_swaps_nobody():
    frame = BOOK.assign(points=-np.log(BOOK["old"]), w=BOOK["amount"] / 7)
    check = checks.SwapSet(**ROLES, challenger="points", weight="w")
    assert "so check challenger_higher_is_safer" in check.evaluate(frame).message
    result = check.set_params(challenger_higher_is_safer=True).evaluate(frame)
    assert (result.value, result.details["swapped_share"]) == (0, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "check", [checks.CutoffTable(), checks.SwapSet(challenger="dti")], ids=repr
)
def test_duckdb_agrees(check):
    duckdb = pytest.importorskip("duckdb")
    frame = BOOK.assign(id=BOOK.index // 3, old=BOOK["old"].mask(BOOK.index % 40 == 0))
    check.set_params(**ROLES, exposure="amount", client="id")
    lazy, eager = check.evaluate(duckdb.from_df(frame)), check.evaluate(frame)
    pd.testing.assert_frame_equal(lazy.table, eager.table)
    assert lazy.message == eager.message


def test_the_preset_runs_what_has_its_roles():
    ours = {"cutoff_table", "swap_set", "model_comparison", "coefficients"}

    def run(**roles):
        return ours & {check.label for check in skvalid.presets.pd_model(**roles).checks}

    assert run() == set()
    assert run(cutoff=0.2) == {"cutoff_table"}
    assert run(challenger="pd") == {"model_comparison"}
    report = skvalid.validate(BOOK, **ROLES, challenger="pd")
    old = BOOK["old"] < 0.2
    before, after = (BOOK["default"][f].mean() for f in (old, BOOK["pd"].rank() <= old.sum()))
    gini = skvalid.metrics.gini_score(BOOK["default"], BOOK["pd"])
    assert str(report.answers["ranking"]).endswith(
        f"The cut-off approves {old.mean():.1%} of the applicants, with a default rate of "
        f"{100 * before:.3g}%. "
        f"The challenger ranks better, with a Gini of {gini:.0%}. At the same approval rate, the "
        f"challenger would lower the default rate from {100 * before:.3g}% to {100 * after:.3g}%."
    )
