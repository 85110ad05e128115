"""Rows that belong together, and defaults that move together."""

import math

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import integrate, special, stats
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier

from skvalid import InputError, Sample, Suite, checks, cross_evaluate
from skvalid.data.engines.lazy import plans
from skvalid.datasets import make_credit_panel
from skvalid.suite.cross_validation import folds_of
from tests.benchmarks.simulation import panels
from tests.benchmarks.simulation.trials import Tally, repeat
from tests.checks.every_check import assert_same, book, build, each_check, parameters, run

PANEL = make_credit_panel(500, months=18, default_rate=0.1)
MODEL = {"target": "default", "prediction": "pd"}
ROLES = MODEL | {"client": "client"}
# These take rows as independent, so with clients they give no interval.
WITHHOLDING = {
    "adwin",
    "page_hinkley",
    "pearson_correlation",
    "shapiro_wilk",
    "spearman_correlation",
    "vif",
}


def half_width(result):
    return (result.interval[1] - result.interval[0]) / 2


def by_client(values, frame=PANEL):
    return pd.DataFrame(values).groupby(frame["client"].to_numpy()).sum().to_numpy()


def auc_influence(scores):
    """Give each row's influence on the AUC, from ranks."""
    bad, ranks = PANEL["default"].to_numpy() == 1, stats.rankdata(scores)
    influence = np.empty(len(bad))
    for rows, sign in ((bad, 1), (~bad, -1)):
        placements = (ranks[rows] - stats.rankdata(scores[rows])) / (~rows).sum()
        influence[rows] = sign * (placements - placements.mean()) / rows.sum()
    return influence


def test_auc_has_obuchowskis_variance():
    expected = np.linalg.norm(by_client(auc_influence(PANEL["pd"].to_numpy())))
    found = checks.RocAuc(**ROLES).evaluate(PANEL).details["standard_error"]
    assert found == pytest.approx(expected, rel=0.03)
    assert found > 2 * checks.RocAuc(**MODEL).evaluate(PANEL).details["standard_error"]


def test_a_comparison_of_models_pairs_the_clients():
    gaps = auc_influence(PANEL["dti"].to_numpy()) - auc_influence(PANEL["pd"].to_numpy())
    result = checks.ModelComparison(**ROLES, challenger="dti").evaluate(PANEL)
    assert half_width(result) == pytest.approx(1.96 * np.linalg.norm(by_client(gaps)), rel=0.03)


def test_a_mean_has_the_cluster_sandwich():
    errors = ((PANEL["default"] - PANEL["pd"]) ** 2).to_numpy()
    error = np.linalg.norm(by_client(errors - errors.mean())) / len(errors) * (500 / 499) ** 0.5
    found = half_width(checks.Brier(**ROLES).evaluate(PANEL))
    assert found == pytest.approx(stats.t.ppf(0.975, 499) * error, rel=1e-3)


def test_the_slope_has_the_cluster_sandwich():
    result = checks.CalibrationLine(**ROLES).evaluate(PANEL)
    design = np.column_stack([np.ones(len(PANEL)), special.logit(PANEL["pd"])])
    p = special.expit(design @ [result.details["intercept"], result.details["slope"]])
    scores = by_client(design * (PANEL["default"].to_numpy() - p)[:, None])
    bread = np.linalg.inv((design.T * p * (1 - p)) @ design)
    error = (bread @ scores.T @ scores @ bread)[1, 1] ** 0.5
    assert half_width(result) == pytest.approx(1.99 * error, rel=0.04)


@pytest.mark.slow
@each_check()
def test_one_row_for_each_client_changes_nothing(check):
    reference, current = (book(seed, gaps=0.05).assign(who=np.arange(300)) for seed in (0, 1))
    given = {"weight": "w"} if "weight" in parameters(check) else {}
    alone, result = (run(check, reference, current, client=c, **given) for c in (False, "who"))
    if check.key in WITHHOLDING:
        assert (result.interval, result.conclusive) == (None, False)
        assert "cannot allow for several rows per case" in result.message
    elif check.key == "coefficients":
        # Clustered errors have other degrees of freedom, as in statsmodels.
        assert result.interval == pytest.approx(alone.interval, abs=0.01)
    # JointDrift deals clients to its halves, and so draws other halves.
    elif check.key != "joint_drift":
        assert_same(alone, result)


# Copies are the very fault that the overlap check measures.
@pytest.mark.slow
@each_check(lambda check: check.key not in {*WITHHOLDING, "sample_overlap"})
def test_copies_of_a_clients_row_add_no_certainty(check):
    once = [book(seed, n=600).assign(who=np.arange(600)) for seed in (0, 1)]
    alone = run(check, *once, client=False)
    copied = run(check, *(pd.concat([side] * 9, ignore_index=True) for side in once), client="who")
    # Copies that counted as evidence would make an interval a third as wide.
    if alone.interval and np.isfinite(alone.interval).all() and check.key != "mase":
        assert half_width(copied) == pytest.approx(half_width(alone), rel=0.25)
    if "low" in alone.table:
        one, two = (result.table["high"] - result.table["low"] for result in (alone, copied))
        assert two.median() == pytest.approx(one.median(), rel=0.25, nan_ok=True)
    if alone.p_value is not None and 1e-6 < alone.p_value < 1 - 1e-6:
        assert special.ndtri(copied.p_value) == pytest.approx(
            special.ndtri(alone.p_value), abs=0.35
        )


@pytest.mark.parametrize(
    "table", [duckdb.from_df, lambda f: pl.from_pandas(f).lazy()], ids=["duckdb", "polars"]
)
@pytest.mark.parametrize(
    "check",
    [
        checks.Gini,
        checks.GiniByPeriod,
        checks.CalibrationLine,
        checks.HosmerLemeshow,
        checks.ObservedToExpectedByGrade,
        checks.FeaturePSI,
        checks.F1,
    ],
)
@pytest.mark.slow
def test_engines_agree(check, table):
    sides = [book(seed, gaps=0.05).assign(who=np.arange(300) // 4) for seed in (0, 1)]
    fitted = build(check, client="who").fit(table(sides[0]))
    assert_same(run(check, *sides, client="who"), fitted.evaluate(table(sides[1])))


def test_an_engine_that_merges_clients_still_knows_their_number(monkeypatch):
    monkeypatch.setattr(plans, "EXACT_CLIENTS", 100)
    frame = pd.DataFrame({"client": np.arange(24_000) // 3, "default": 0, "pd": 0.001})
    assert Sample.of(duckdb.from_df(frame), **ROLES).sums().size[0] == pytest.approx(
        8_000, rel=0.15
    )


def snapshots(defaulters, pd_):
    """Make 1,000 clients in 12 snapshots, of whom the first are flagged in every one."""
    client = np.arange(12_000) // 12
    return pd.DataFrame({"client": client, "default": 1 * (client < defaulters), "pd": pd_})


@pytest.mark.parametrize(("defaulters", "pd_"), [(0, 0.002), (1, 0.0002), (2, 0.0005)])
@pytest.mark.parametrize(
    "check",
    [
        checks.ObservedToExpected,
        checks.ObservedToExpectedByGrade,
        checks.HosmerLemeshow,
        checks.Spiegelhalter,
    ],
)
def test_a_few_defaulters_are_a_few_pieces_of_evidence(check, defaulters, pd_):
    frame = snapshots(defaulters, pd_)
    assert check(**MODEL).evaluate(frame).conclusive
    assert not check(**ROLES).evaluate(frame).conclusive


def test_a_pd_that_is_far_too_low_is_still_found():
    result = checks.ObservedToExpected(**ROLES).evaluate(snapshots(20, 0.005))
    assert (result.light, result.conclusive) == ("red", True)


GRADES = pd.DataFrame(
    {
        "grade": list("ABBCC"),
        "pd": [0.01, 0.02, 0.02, 0.1, 0.1],
        "default": [0, 0, 1, 0, 1],
        "n": [500, 960, 40, 900, 100],
    }
)
COUNTED = MODEL | {"grade": "grade", "weight": "n", "weight_kind": "frequency"}


def test_each_grade_has_its_exact_interval():
    result = checks.ObservedToExpectedByGrade(**COUNTED).evaluate(GRADES)
    table = result.table
    assert " ".join(table) == "grade n defaults expected value low high light conclusive"
    assert table["expected"].tolist() == pytest.approx([5, 20, 100])
    for row, pd_ in zip(table.itertuples(), (0.01, 0.02, 0.1), strict=True):
        level = 1 - 0.05 / 3 if row.value == result.value else 0.95
        ends = stats.binomtest(int(row.defaults), int(row.n)).proportion_ci(level)
        assert (row.low, row.high) == pytest.approx(np.divide(ends, pd_) - 1)
    assert table["light"].tolist() == ["red", "red", "green"]


def test_the_sentence_names_the_worst_grade():
    result = checks.ObservedToExpectedByGrade(**COUNTED).evaluate(GRADES[1:])
    low = stats.binomtest(40, 1_000).proportion_ci(1 - 0.05 / 2).low / 0.02 - 1
    assert result.message == (
        f"The excess of observed over expected defaults in grade B is 100% (95% interval {low:.1%} "
        "to 181%), outside the red limit of ±50%, but only the breach of the yellow limit is "
        "beyond sampling noise; it had 40 against 20 expected."
    )


@pytest.mark.parametrize(("default", "value", "light"), [(0, 0, "green"), (1, math.inf, "red")])
def test_a_grade_whose_pd_is_zero(default, value, light):
    extra = pd.DataFrame([("Z", 0.0, default, 10)], columns=GRADES.columns)
    result = checks.ObservedToExpectedByGrade(**COUNTED).evaluate(pd.concat([GRADES[3:], extra]))
    assert result.table.set_index("grade")["value"]["Z"] == value
    assert result.light == light


def test_the_interval_inverts_the_one_factor_tail():
    check = checks.ObservedToExpected(**MODEL, asset_correlation=0.1)
    low, high = check.evaluate(GRADES.loc[[1] * 960 + [2] * 40]).interval

    def at_most(count, pd_):
        def given(z):
            chance = special.ndtr((special.ndtri(pd_) + 0.1**0.5 * z) / 0.9**0.5)
            return stats.binom.cdf(count, 1_000, chance) * stats.norm.pdf(z)

        return integrate.quad(given, -8, 8)[0]

    assert 1 - at_most(39, 0.02 * (1 + low)) == pytest.approx(0.025, rel=0.01)
    assert at_most(40, 0.02 * (1 + high)) == pytest.approx(0.025, rel=0.01)


@pytest.mark.parametrize(
    "check",
    [
        checks.ObservedToExpected,
        checks.ObservedToExpectedByGrade,
        checks.BinomialTest,
        checks.Jeffreys,
        checks.HosmerLemeshow,
        checks.Spiegelhalter,
    ],
)
def test_a_bad_year_is_no_proof_where_defaults_move_together(check):
    roles = COUNTED | {"asset_correlation": 0.1}
    alone, together = (
        Suite([check()], **given).evaluate(GRADES[1:3])[check.key] for given in (COUNTED, roles)
    )
    assert (alone.light, alone.conclusive) == ("red", True)
    assert together.light == "green" or not together.conclusive


def test_the_normal_range_refuses_a_suites_asset_correlation():
    suite = Suite(
        [checks.BinomialTest(method="normal")], **COUNTED, asset_correlation=0.1, strict=True
    )
    assert suite.evaluate(GRADES)["binomial_test"].message == (
        "Binomial test could not be judged: asset_correlation needs method='exact'."
    )


def sides(cv, *, refits=True):
    sample = Sample.of(PANEL, **ROLES, date="date")
    folds = folds_of(sample, cv, None, refits=refits)
    return [(PANEL.iloc[train], PANEL.iloc[test]) for train, test in folds]


def shared(folds):
    return sum(len(set(train["client"]) & set(test["client"])) for train, test in folds)


@pytest.mark.parametrize("cv", [4, GroupKFold(4)])
def test_folds_keep_clients_whole(cv):
    folds = sides(cv)
    assert shared(folds) == 0
    assert sorted(row for _, test in folds for row in test.index) == list(PANEL.index)


def test_there_cannot_be_more_folds_than_clients():
    with pytest.raises(InputError, match="600 folds need as many clients, and there are 500"):
        sides(600)


def test_a_number_of_folds_spreads_the_defaulters_evenly():
    counts = [test.query("default == 1")["client"].nunique() for _, test in sides(4)]
    assert max(counts) - min(counts) <= 1


def test_a_splitter_that_divides_clients_is_mended_only_for_a_refitted_model():
    with pytest.warns(UserWarning, match="rows of one client on both sides"):
        folds = sides(KFold(4))
    assert shared(folds) == 0
    assert all(80 < test["client"].nunique() < 170 for _, test in folds)
    assert shared(sides(KFold(4), refits=False)) > 0
    assert shared(sides(TimeSeriesSplit(3))) > 0


def test_cross_validation_finds_the_client_and_does_not_reward_memory():
    model, features = KNeighborsClassifier(3), ["income", "age"]
    frame, cv = (
        PANEL[["client", "date", "default", *features]],
        KFold(3, shuffle=True, random_state=0),
    )

    def gini(cv, model=model, **roles):
        given = {"target": "default", "date": "date", "estimator_features": features} | roles
        folds = cross_evaluate(Suite([checks.Gini()], estimator=model, **given), frame, cv=cv)
        return np.mean([report["gini"].value for report in folds])

    assert gini(3) < 0.3 < 0.6 < gini(cv, client=False)
    with pytest.warns(UserWarning, match="on both sides"):
        assert gini(cv) < 0.3
    assert gini(cv, FrozenEstimator(model.fit(frame[features], frame["default"]))) > 0.6


def test_most_intervals_cover_on_a_few_panels():
    tallies = repeat(panels.panel_intervals, panels.Book(400, pool=2_000), 6)
    assert sum(tallies.values(), Tally()).rate > 0.85


@pytest.mark.slow
def test_intervals_cover_on_a_panel():
    tallies = repeat(panels.panel_intervals, panels.BOOKS["50"], 150)
    for name, tally in tallies.items():
        assert tally.judged >= 135, name
        assert stats.binom.cdf(tally.hits, tally.judged, 0.93) > 0.0005, name


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trial", "chosen"),
    [
        (panels.panel_alarms, panels.BOOKS["5 defaulters"]),
        (panels.panel_alarms, panels.BOOKS["50"]),
        (panels.cycle_alarms, panels.CYCLES["2,000 rows"]),
    ],
)
def test_a_right_pd_seldom_raises_a_conclusive_alarm(trial, chosen):
    for name, tally in repeat(trial, chosen, 60).items():
        assert stats.binom.sf(tally.hits - 1, tally.judged, 0.05) > 0.0005, name
