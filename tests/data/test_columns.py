"""A column gives the same numbers and labels whatever holds it."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from skvalid import Sample
from skvalid.data import requests as ask

HOLDERS = {
    "pandas": pa.Table.to_pandas,
    "pandas on Arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "Arrow": lambda table: table,
    "polars": pl.from_arrow,
}


def decimals(texts, holder):
    cells = pa.array([text and Decimal(text) for text in texts], pa.decimal128(38, 10))
    return Sample.of(HOLDERS[holder](pa.table({"x": cells})))


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_decimal_is_the_float_that_is_written_alike(holder):
    texts = [f"{n}.{n:03}" for n in range(1_000)] + ["-0.0000000001", "123456789012.3456789012"]
    (numbers,) = decimals([*texts, None], holder).rows(ask.Number("x"))
    assert numbers[:-1].tolist() == list(map(float, texts))
    assert pd.isna(numbers[-1])


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("ids", [[7, 8], [2**53, 2**53 + 1], []], ids=["short", "long", "none"])
def test_ids_that_are_stored_as_decimals_stay_apart(holder, ids):
    assert decimals([*map(str, ids), None], holder).summary(ask.Frequent("x")).labels == ids


def test_a_time_is_labelled_with_the_digits_that_it_needs():
    labels = ["2024-03-01", "2024-03-01T00:00:00.000001", "2024-03-01T10:30:00"]
    labels += ["2024-03-01T10:30:00.250000"]
    times = pd.Series(list(map(datetime.datetime.fromisoformat, labels)))
    for held in (times, times.dt.tz_localize("Asia/Tokyo"), times.astype(object)):
        assert Sample.of({"at": held}).summary(ask.Frequent("at")).labels == labels


def test_the_sign_of_zero_or_of_nan_changes_no_hash():
    def hashes(cells):
        sample = Sample.of({"x": np.array(cells)})
        sketches = (sample.summary(ask.Sketch(("x",), 1.0, kind)) for kind in (False, True))
        return sample.summary(ask.Digest(("x",))), [one.hashes.tolist() for one in sketches]

    assert hashes([0.0, np.nan, 1.5]) == hashes([-0.0, -np.nan, 1.5]) != hashes([0.0, 0.0, 1.5])
