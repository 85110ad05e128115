"""The column of exposures is checked before it is summed."""

import math

import pandas as pd
import pytest

from skvalid.data import Sample, terms
from skvalid.exceptions import InputError
from skvalid.measures.exposure import exposure_of


def opened(amounts):
    return Sample.of(pd.DataFrame({"ead": amounts}), exposure="ead")


def test_zero_is_an_amount_and_missing_is_left_out():
    sample = opened([100.0, 0.0, None, 50.0])
    sums = sample.totals(terms.first, of=[exposure_of(sample)])
    assert (sums.totals[0, 0], sums.n_rows) == (150, 3)


@pytest.mark.parametrize(
    ("amounts", "cause"),
    [
        ([100, -25.5], "An exposure cannot be negative, but column 'ead' holds -25.5"),
        ([100, math.inf], "The exposure, column 'ead', holds infinity"),
        (["1,000", "large"], "'ead'"),
        ([0, None], "Every exposure in column 'ead' is zero or missing"),
    ],
)
def test_bad_amounts_are_refused_with_their_cause(amounts, cause):
    with pytest.raises(InputError, match=cause):
        exposure_of(opened(amounts))
