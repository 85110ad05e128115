import numpy as np
import pytest

from skvalid import checks
from skvalid.checks.discrimination.bootstrap import _multinomial
from tests.checks.every_check import book


def test_topped_up_poisson_counts_are_multinomial():
    shares = np.linspace(1, 9, 600) / 3_000
    counts = _multinomial(np.random.default_rng(0), 2_000, shares, 8_000)
    assert (counts.sum(axis=1) == 2_000).all()
    assert counts.mean(axis=0) == pytest.approx(2_000 * shares, abs=0.12)
    # A sum over many cells is binomial. Plain Poisson counts would give it a variance of 600.
    lower = shares[:300].sum()
    assert counts[:, :300].sum(axis=1).var() == pytest.approx(2_000 * lower * (1 - lower), rel=0.05)


def test_on_a_large_sample_the_bootstrap_error_is_delongs():
    frame = book(0, n=20_000, digits=9)
    roles = {"target": "y", "prediction": "x"}
    expected = checks.Gini(**roles).evaluate(frame)
    result = checks.BootstrapGini(**roles, n_resamples=2_000).evaluate(frame)
    assert result.details["standard_error"] == pytest.approx(
        expected.details["standard_error"], rel=0.05
    )
    assert result.value == pytest.approx(expected.interval[0], abs=0.002)
