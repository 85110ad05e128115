"""Segments by several columns, and by the bins of a continuous one."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score

from skvalid import InputError, Report, Suite, checks, presets, validate
from skvalid.datasets import make_credit_portfolio
from tests.engines.harness import on_duckdb, on_polars

BEFORE = make_credit_portfolio(6_000, default_rate=0.2)
NOW = make_credit_portfolio(6_000, default_rate=0.2, drift=0.5, random_state=1)
MODEL = {"target": "default", "prediction": "pd"}


def suite(**settings):
    return Suite([checks.RocAuc(), checks.PSI()], **MODEL, **settings)


def aucs(report):
    return {level: part["roc_auc"].value for level, part in report.segments.items()}


def auc(rows):
    return roc_auc_score(rows["default"], rows["pd"])


@pytest.mark.slow
@pytest.mark.parametrize("engine", [pd.DataFrame, on_duckdb, on_polars])
def test_several_columns_give_a_segment_for_each_combination(engine):
    before, now = (one.assign(housing=one["housing"].replace("own", None)) for one in (BEFORE, NOW))
    report = suite(by=["product", "housing"]).fit(engine(before)).evaluate(engine(now))
    groups = now.fillna({"housing": "(missing)"}).groupby(["product", "housing"])
    assert aucs(report) == pytest.approx({" / ".join(cell): auc(rows) for cell, rows in groups})
    assert report.by == "product / housing"
    assert Report.from_json(report.to_json()) == report


@pytest.mark.slow
@pytest.mark.parametrize("engine", [pd.DataFrame, on_duckdb, on_polars])
def test_a_continuous_column_is_cut_at_the_references_quintiles(engine, tmp_path):
    before, now = (one.assign(dti=one["dti"] + one["pd"] / 1_000) for one in (BEFORE, NOW))
    suite(by="dti").fit(engine(before)).save(tmp_path / "suite.json")
    report = Suite.load(tmp_path / "suite.json").evaluate(engine(now))
    cuts = np.quantile(before["dti"], [0.2, 0.4, 0.6, 0.8], method="inverted_cdf")
    expected = [auc(rows) for _, rows in now.groupby(np.searchsorted(cuts, now["dti"]))]
    assert list(aucs(report).values()) == pytest.approx(expected, abs=2e-3)
    assert next(iter(report.segments)) == f"≤ {cuts[0]:.4g}"


def test_a_column_is_cut_at_its_edges_and_a_bad_segment_is_named():
    wrong = NOW["age"].le(30) & NOW["product"].eq("loan")
    now = NOW.assign(pd=NOW["pd"].mask(wrong, NOW["pd"] / 2))
    report = validate(now, **MODEL, by=["product", "age"], edges={"age": [30]})
    assert list(report.segments)[:2] == ["card / ≤ 30", "card / > 30"]
    assert "Where product / age is loan / ≤ 30, the model understates the risk" in (
        str(report.answers["calibration"])
    )


def test_a_rare_combination_is_not_named():
    now = NOW.assign(branch=np.where(NOW.index % 2, "north", "south"))
    now.loc[[0, 2], "product"], now.loc[1:99:2, "product"] = "yacht", "yacht"
    levels = suite().set_params(checks=[checks.RocAuc()]).evaluate(now, by=["product", "branch"])
    assert {"yacht / north", "(rare)"} <= set(levels.segments)
    assert "yacht / south" not in levels.segments


def test_too_many_combinations_are_refused():
    with pytest.raises(InputError, match="gives more than 100 segments"):
        validate(NOW, **MODEL, by=["age", "purpose"])


@pytest.mark.slow
def test_a_presets_segments_run_the_main_measures_and_give_the_verdict_of_full_reports():
    now = NOW.assign(pd=NOW["pd"].where(NOW["product"] != "card", NOW["pd"] / 2))
    roles = MODEL | {"features": ["dti"], "date": "date", "by": "product"}
    short, full = (validate(now, BEFORE, **roles, full_segments=one) for one in (False, True))
    assert "where product is card" in str(short).casefold()
    assert short.answers == full.answers
    cards = short.segments["card"]
    main = {"gini", "performance_change", "observed_to_expected", "calibration_line", "psi"}
    assert set(cards) == {*main, "psi_by_period"}
    assert all(cards[name] == full.segments["card"][name] for name in main)


@pytest.mark.slow
def test_the_users_own_checks_and_limits_run_in_each_segment():
    own = {"thresholds": {"feature_psi": (0.2, 0.3)}, "checks": [checks.LogLoss()]}
    report = validate(NOW, BEFORE, **MODEL, features=["dti"], by="product", **own)
    assert {"feature_psi", "log_loss"} <= set(report.segments["card"])


def test_segments_without_a_model_keep_every_check():
    report = validate(NOW, BEFORE, preset="monitoring", features=["dti"], by="product")
    assert {"feature_psi", "fill_rate"} <= set(report.segments["card"])


def test_limits_that_come_after_the_fit_ask_for_a_new_one_only_where_a_reference_is_needed():
    fitted = presets.pd_model(**MODEL, features=["dti"], by="product").fit(BEFORE)
    for check in fitted.checks:
        if check.label in ("feature_psi", "brier"):
            check.set_params(thresholds=(0.3, 0.4))
    cards = fitted.evaluate(NOW).segments["card"]
    assert cards["brier"].light == "green"
    assert "call fit again" in cards["feature_psi"].message


def test_bad_segments_are_told_apart_by_direction_with_the_worst_first():
    defaults = {"a": 700, "b": 1_000, "c": 200, "d": 100}
    rows = [(s, y, 0.05, n) for s, d in defaults.items() for y, n in ((1, d), (0, 10_000 - d))]
    counts = pd.DataFrame(rows, columns=["s", "default", "pd", "n"])
    report = validate(counts, **MODEL, weight="n", weight_kind="frequency", by="s", two_sided=True)
    assert str(report.answers["calibration"]) == (
        "Where s is b, the model understates the risk: there were 1,000 defaults where 500 were "
        "expected, which is 2 times as many, and likewise for a. Where s is d, the model "
        "overstates the risk: there were 100 defaults where 500 were expected, which is 80% fewer, "
        "and likewise for c."
    )


def test_a_segment_that_ranks_worse_is_held_against_all_rows():
    now, rng = make_credit_portfolio(40_000, default_rate=0.2), np.random.default_rng(0)
    cards = now["product"] == "card"
    mixed = cards & (rng.random(len(now)) < 0.6)
    now.loc[mixed, "pd"] = rng.permutation(now.loc[mixed, "pd"])
    assert str(validate(now, **MODEL, by="product").answers["ranking"]) == (
        "Where product is card, the model ranks worse than on all rows, with a Gini of "
        f"{2 * auc(now[cards]) - 1:.0%} against {2 * auc(now) - 1:.0%}."
    )


def test_a_segment_without_any_value_is_counted_in_the_assumptions():
    is_new = NOW.index < 6
    report = validate(NOW.assign(new=is_new, pd=NOW["pd"].mask(is_new)), **MODEL, by="new")
    assert "Of 2 segments, 1 could not be judged." in report.assumptions


@pytest.mark.parametrize(("spread", "light"), [(0.3, "yellow"), (1.0, "green")])
def test_a_segment_with_a_right_level_and_a_very_wrong_slope_counts(spread, light):
    rng = np.random.default_rng(1)
    odds, is_small = rng.normal(-2.5, 1, 30_000), rng.random(30_000) < 0.12
    true, flat = special.expit(odds), special.expit(spread * (odds + 2.5) - 2.5)
    book = {
        "default": rng.random(30_000) < true,
        "pd": np.where(is_small, flat * true.mean() / flat.mean(), true),
        "size": np.where(is_small, "small", "large"),
    }
    answer = validate(book, by="size", **MODEL).answers["calibration"]
    assert answer.light == light
    assert answer.message.startswith("Where size is small, the high and low") == (spread < 1)
