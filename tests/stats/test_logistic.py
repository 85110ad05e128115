"""The logistic recalibration on many rows, where it starts from a fit on fewer."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special

from skvalid.stats.rates.logistic import LogisticFit
from skvalid.stats.summaries.distribution import Distribution

ROWS = 80_000


def classes(y, scores, weights=None):
    own = (None if weights is None else weights[y == label] for label in (0, 1))
    return [Distribution.of(scores[y == label], w) for label, w in enumerate(own)]


@pytest.mark.parametrize("knots", [(), (0.5,)])
@pytest.mark.parametrize("counted", [False, True])
def test_the_fit_and_its_sandwich_are_those_of_statsmodels(knots, counted):
    rng = np.random.default_rng(0)
    scores, counts = rng.normal(size=ROWS), rng.integers(1, 3 if counted else 2, ROWS)
    y = rng.random(ROWS) < special.expit(scores**3 / 3 - 3)
    fit = LogisticFit.of(*classes(y, scores, counts.astype(float) if counted else None), knots)

    x = np.repeat(scores, counts)
    design = np.column_stack([x**0, x - fit.centre, *(np.maximum(x - k, 0) for k in knots)])
    expected = sm.Logit(np.repeat(y, counts), design).fit(cov_type="HC0", disp=False)
    np.testing.assert_allclose(fit.coefficients, expected.params, atol=1e-8)
    np.testing.assert_allclose(fit.covariance, expected.cov_params(), rtol=1e-5)
    np.testing.assert_allclose(fit.predict(x), expected.predict(), atol=1e-8)


def test_classes_that_overlap_in_one_row_only_are_fitted():
    scores = np.linspace(-1, 1, ROWS)
    y = scores > 0
    y[0] = True
    fit = LogisticFit.of(*classes(y, scores))
    residuals = y - special.expit(fit.intercept + fit.slope * scores)
    # The score equations hold at the maximum of the likelihood.
    assert [residuals.sum(), residuals @ scores] == pytest.approx([0, 0], abs=1e-6)
