"""The synthetic data is what the simulations take it for."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from skvalid import InputError
from skvalid.datasets import FEATURES, make_credit_panel, make_lifetime_loans, make_loss_portfolio


@pytest.mark.slow
@pytest.mark.parametrize("miscalibration", [0.0, 0.5])
def test_clients_default_as_the_pd_says(miscalibration):
    panel = make_credit_panel(20_000, months=7, default_rate=0.1, miscalibration=miscalibration)
    first, last = (panel[panel["date"] == day] for day in ("2022-01-01", "2022-07-01"))
    assert first["pd"].mean() == pytest.approx(0.1, rel=0.03)
    # The rows of one snapshot are independent.
    for snapshot in (first, last):
        truth = snapshot["pd"] * (1 + miscalibration)
        parts = pd.DataFrame({"gap": snapshot["default"] - truth, "variance": truth * (1 - truth)})
        sums = parts.groupby(snapshot["grade"]).sum()
        assert (sums["gap"].abs() < 3.3 * np.sqrt(sums["variance"])).all()
        assert abs(sums["gap"].sum()) < 3 * np.sqrt(sums["variance"].sum())


def test_a_default_is_flagged_in_the_rows_before_it_and_ends_the_client():
    panel = make_credit_panel(3_000, months=24, horizon=6)
    assert not panel.duplicated(["client", "date"]).any()
    flags = panel.groupby("client")["default"].agg(list)
    left = flags[flags.map(len) < 24]
    assert len(left) > 200
    assert all(row == [0] * (len(row) - 6) + [1] * min(len(row), 6) for row in left)


@pytest.mark.slow
def test_the_default_panel():
    panel = make_credit_panel()
    assert list(panel) == ["client", "date", *FEATURES, "balance", "pd", "grade", "default"]
    assert 2 * roc_auc_score(panel["default"], panel["pd"]) - 1 == pytest.approx(0.65, abs=0.07)
    levels = panel.groupby("client")[["income", "utilisation"]].nunique().median()
    assert levels["income"] == 1 < levels["utilisation"]
    pd.testing.assert_frame_equal(panel, make_credit_panel())


def test_a_true_rate_above_one_is_refused():
    with pytest.raises(InputError, match="miscalibration"):
        make_credit_panel(default_rate=0.5, miscalibration=1.5)


@pytest.mark.parametrize(("continuous", "miscalibration"), [(False, 0.0), (True, 0.5)])
def test_lifetime_loans_default_as_their_pds_say(continuous, miscalibration):
    loans = make_lifetime_loans(
        40_000, follow_up=72, continuous=continuous, miscalibration=miscalibration
    )
    assert set(loans["event"]) == {1, 2}
    for horizon in (12, 24, 36, 48):
        truth = loans[f"pd_{horizon}"] * (1 + miscalibration)
        defaulted = (loans["event"] == 1) & (loans["duration"] <= horizon)
        parts = pd.DataFrame({"gap": defaulted - truth, "variance": truth * (1 - truth)})
        for groups in (loans["date"].dt.year, pd.qcut(truth, 4), np.zeros(len(loans))):
            sums = parts.groupby(groups, observed=True).sum()
            assert (sums["gap"].abs() < 3.5 * np.sqrt(sums["variance"])).all()


def test_the_same_lifetime_loans_can_be_followed_to_their_end():
    seen, ended = (make_lifetime_loans(2_000, follow_up=months) for months in (0, 72))
    still_open = seen["event"] == 0
    pd.testing.assert_frame_equal(seen[~still_open], ended[~still_open])
    assert (seen["duration"] < ended["duration"])[still_open].all()
    age = (pd.Timestamp("2024-01-01") - seen["date"]).dt.days / 30.4375
    assert (seen["duration"] == np.floor(age))[still_open].all()
    assert seen["pd_48"][age < 12].mean() > 1.4 * seen["pd_48"][age > 48].mean()


def test_a_delay_moves_the_early_pds_and_keeps_the_last():
    right, late = (make_lifetime_loans(500, delay=delay) for delay in (0, 1))
    assert np.allclose(late["pd_48"], right["pd_48"])
    assert np.allclose(late["pd_12"], right["pd_12"] ** 2 / right["pd_48"])


@pytest.mark.parametrize("bad", [{"horizons": []}, {"horizons": [0]}, {"delay": -1}], ids=str)
def test_impossible_lifetime_loans_are_refused(bad):
    with pytest.raises(InputError, match=r"horizon|delay"):
        make_lifetime_loans(10, **bad)


@pytest.mark.parametrize(("bias", "drift"), [(0.0, 0.0), (0.25, 0.0), (0.0, 1.0)])
def test_loans_lose_what_their_estimates_say(bias, drift):
    loans = make_loss_portfolio(20_000, bias=bias, drift=drift)
    gaps = loans["lgd"] - loans["estimate"] * (1 + bias)
    for groups in (loans["collateral"], pd.qcut(loans["ead"], 3), np.zeros(len(loans))):
        grouped = gaps.groupby(groups, observed=True)
        assert (grouped.mean().abs() < 3.5 * grouped.sem()).all()


def test_drift_moves_the_debt_and_raises_the_losses():
    before, after = make_loss_portfolio(), make_loss_portfolio(drift=1.0)
    was, now = np.log(before["debt_to_assets"]), np.log(after["debt_to_assets"])
    assert (now.mean() - was.mean()) / was.std() == pytest.approx(1, abs=0.05)
    assert after["lgd"].mean() > before["lgd"].mean() + 0.05


def test_the_loss_portfolio_is_seeded_and_within_its_ranges():
    loans = make_loss_portfolio(bias=-0.5, start="2020-03-01", months=2)
    assert loans[["estimate", "lgd"]].stack().between(0, 1).all()
    assert (loans["ead"] > 0).all()
    assert set(loans["date"]) == set(pd.date_range("2020-03-01", "2020-04-30"))
    assert (loans["pool"] == np.ceil(5 * loans["estimate"])).all()
    pd.testing.assert_frame_equal(make_loss_portfolio(), make_loss_portfolio())
    assert not make_loss_portfolio().equals(make_loss_portfolio(random_state=1))
    with pytest.raises(InputError, match="bias"):
        make_loss_portfolio(bias=-1)
