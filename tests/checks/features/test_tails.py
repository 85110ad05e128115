"""The intervals of correlations and of VIF, against influences that are found by nudging rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from skvalid import Sample, checks
from skvalid.checks.features import tails

NAMES = ["a", "b", "c", "d", "e"]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(300, 1))
    frame = pd.DataFrame(np.exp(0.5 * (shared + rng.normal(size=(300, 5)))), columns=NAMES)
    frame["b"] = 1e6 + 1e3 * frame["b"]
    # The gaps follow another column, so that each pair has means of its own.
    frame.loc[frame["a"] > 2, "c"] = np.nan
    frame.loc[::9, "d"] = np.inf
    return frame.assign(w=rng.integers(0, 4, 300) / 2)


def finite_rows(frame, names):
    rows = frame[np.isfinite(frame[names]).all(axis=1) & (frame["w"] > 0)]
    return stats.zscore(rows[names].to_numpy()), rows["w"].to_numpy()


def correlations(values, w):
    covariance = np.cov(values.T, aweights=w)
    return covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))


def widening(statistic, w):
    """The variance over normal theory's, with Satterthwaite's allowance for its own error."""
    steps = 1e-5 * w.sum() * np.eye(len(w))
    influence = np.array([statistic(w + step) - statistic(w - step) for step in steps]) / 2e-5
    second, fourth = (np.average(influence**power, weights=w**2) for power in (2, 4))
    degrees = 2 * w.sum() ** 2 / (w @ w) * second**2 / (fourth - second**2)
    return max(second, 1) * (stats.t.ppf(0.975, degrees) / stats.norm.ppf(0.975)) ** 2


def test_each_pair_is_widened_by_its_own_rows(frame):
    sample, pairs = Sample.of(frame, weight="w"), list(zip(*np.triu_indices(5, 1), strict=True))
    found = tails.pair_tails(sample, NAMES, sample.correlations(NAMES, pairwise=True), pairs)
    expected = []
    for pair in pairs:
        values, w = finite_rows(frame, [NAMES[place] for place in pair])
        expected.append(widening(lambda w, x=values: np.arctanh(correlations(x, w)[0, 1]), w))
    assert max(expected) > 2
    assert [part.factor for part in found] == pytest.approx(expected, rel=1e-5)


def test_each_factor_is_widened_by_the_complete_rows(frame):
    values, w = finite_rows(frame, NAMES)
    table = checks.VIF(features=NAMES, weight="w").evaluate(frame).table
    size = w.sum() ** 2 / (w @ w)
    # The worst row's interval also allows for the search.
    for place in table["value"].nsmallest(4).index:

        def z(w, place=place):
            return np.arccosh(np.linalg.inv(correlations(values, w))[place, place] ** 0.5)

        adjusted = np.arccosh((np.cosh(z(w)) ** 2 * (size - 5) / (size - 1)) ** 0.5)
        margin = stats.norm.ppf(0.975) * (widening(z, w) / (size - 6)) ** 0.5
        assert table["high"][place] == pytest.approx(np.cosh(adjusted + margin) ** 2, rel=1e-5)


def test_a_pair_that_is_not_measured_gets_the_bound_from_both_kurtoses(frame, monkeypatch):
    monkeypatch.setattr(tails, "_affordable", lambda sample, cost: 0)
    frame = frame.assign(w=1.0)
    sample, pairs = Sample.of(frame), [(0, 1), (0, 2), (2, 3)]
    found = tails.pair_tails(sample, NAMES, sample.correlations(NAMES, pairwise=True), pairs)
    rows = (finite_rows(frame, [NAMES[place] for place in pair])[0] for pair in pairs)
    expected = [stats.kurtosis(values, fisher=False).prod() ** 0.5 for values in rows]
    assert [part.factor for part in found] == pytest.approx(expected, rel=1e-9)
    assert not any(part.measured for part in found)


def test_constant_columns_take_no_interval_from_the_others(frame, monkeypatch):
    monkeypatch.setattr(tails, "_MIN_MEASURED", 1)
    constants = pd.DataFrame(0, index=frame.index, columns=[f"k{n}" for n in range(600)])
    plain = checks.VIF().evaluate(frame[NAMES]).table
    padded = checks.VIF().evaluate(frame[NAMES].join(constants)).table
    assert padded["high"][:5].tolist() == pytest.approx(plain["high"].tolist())
