"""Requests on awkward columns, which every engine must answer as memory does."""

import dataclasses
import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

from skvalid import InputError
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.stats.bins.binning import CategoryBins, NumericBins
from tests.engines.harness import ZONE, differences

ROWS = 3_000
WEIGHT = ask.Weight("w", sampling=True)
X, COUNT = ask.Number("x"), ask.Number("count")


def awkward_table():
    rng = np.random.default_rng(0)

    def draw(values, kind=None):
        return pa.array([values[place] for place in rng.integers(len(values), size=ROWS)], kind)

    moments = ["2024-01-31 23:30", "2024-02-01 00:30", "2023-12-31 23:59", "2024-04-01 00:10"]
    return pa.table(
        {
            "x": draw([0.0, -0.0, 5e-324, 0.1, -2.5, 3.0, np.inf, -np.inf, np.nan, None]),
            "far": pa.array(1e9 + rng.normal(size=ROWS)),
            "single": draw([0.1, 0.7, None], pa.float32()),
            "count": draw([0, 1, 2, 7, None], pa.int8()),
            "flag": draw([True, False, None]),
            "money": draw([Decimal("0.10"), Decimal("12.00"), None], pa.decimal128(9, 2)),
            "wait": draw([datetime.timedelta(days=3, hours=6), datetime.timedelta(hours=1), None]),
            "w": draw([0.0, 0.5, 2.0, np.nan, None]),
            "text": draw(["a", "A", " a", "it's", "Я\\", "1", "", " \u2003\n", None]),
            "blank": draw(["", None], pa.string()),
            "huge": draw([2**62 + 1, 2**62 + 2, -(2**62), None]),
            "email": pa.array([f"{n % 2_900}@bank.test" for n in range(ROWS)]),
            "day": draw([datetime.date(1969, 12, 31), datetime.date(2024, 2, 29), None]),
            "naive": draw([*map(pd.Timestamp, moments), None], pa.timestamp("us")),
            "zoned": draw([pd.Timestamp(m, tz=ZONE) for m in moments], pa.timestamp("us", ZONE)),
            "iso": draw(["2024-02-01T00:30:00+01:00", " 2023-12-31", "2024-07", "", None]),
            "spelt": draw(["03-04-2024", "13-04-2024", "01-12-2023", None]),
            "month": draw([202401, 202312, None]),
        }
    )


def guarded(xp, x, count):
    return xp.where(count > 0, xp.log(count) + x / count, 0) + xp.exp(-xp.abs(x)) ** 1.5


def logical(xp, x, count):
    return ((x > 0) & ~(count == 1) | (x < -1)) * np.float64(2) - 1 / (count + 1)


def unguarded(xp, x, count):
    return x / count


def log_of_anything(xp, x, count):
    return xp.log(x)


DATES = {"day": None, "naive": None, "zoned": None, "iso": None, "spelt": "%d-%m-%Y"}
DATES |= {"month": "%Y%m", "blank": None}
LABELLED = ("x", "single", "flag", "money", "text", "blank", "huge", "email", "day", "zoned")
ZERO_ALONE = NumericBins(
    ((-np.inf, True), (0.0, False), (0.0, True), (0.1, False), (np.inf, False))
)
REQUESTS = [
    *map(ask.Extent, ("x", "single", "flag", "money", "wait", "blank")),
    *map(ask.Frequent, LABELLED),
    ask.Frequent("email", WEIGHT, ("flag",), limit=7),
    ask.Distinct("huge", ask.Level("text"), WEIGHT),
    ask.Distinct("email", ask.Level("flag", keep_missing=True)),
    *(ask.DateRange(*date) for date in DATES.items()),
    *(ask.Sums((), (), None, (ask.Period(*date, "quarter"),)) for date in DATES.items()),
    ask.Sums((), (), None, (ask.Period("zoned", None, "month"), ask.Period("iso", None, "year"))),
    ask.Sums((), (), WEIGHT, (ask.Binned("x", ZERO_ALONE), ask.Outcome("flag", 1))),
    ask.Sums((), (), None, (ask.Binned("x", NumericBins.at([0.1, 3])),)),
    ask.Sums((), (), None, (ask.Binned("count", NumericBins(())),)),
    ask.Sums((), (), None, (ask.Binned("blank", ZERO_ALONE),)),
    ask.Sums((), (), None, (ask.Binned("text", CategoryBins(("1", "it's"))),)),
    ask.Sums((), (), None, (ask.Binned("email", CategoryBins(("7@bank.test", "nobody"))),)),
    ask.Sums((terms.first, terms.second), (ask.Outcome("text", "Я\\"), ask.Filled("x")), WEIGHT),
    ask.Sums((terms.first,), (ask.Outcome("huge", 2**62 + 1),)),
    ask.Sums((terms.first,), (ask.Outcome("text", 1),)),
    ask.Sums((guarded, logical), (X, COUNT), WEIGHT, (ask.Level("text", keep_missing=True),)),
    ask.Sums((unguarded, log_of_anything), (X, COUNT), None, (ask.Level("x"), ask.Level("count"))),
    ask.Tally("x", WEIGHT, (ask.Outcome("flag", 1),), ("text",)),
    ask.Tally("money", ask.Weight("count", sampling=False)),
    ask.Tally("blank"),
    ask.Moments(("x", "far", "count", "flag"), WEIGHT, pairwise=True),
    ask.Moments(("single", "far", "count")),
    ask.Influences(("x", "far"), (0.5, 1e9), (((1, 0), (0.5, -2)), ((1, 1), (0, 0))), WEIGHT),
    ask.Influences(("count", "single"), (1, 0), (((0.5, 0), (0, 0)),), powers=(2,)),
]
REFUSED = [
    ask.Extent("day"),
    ask.Tally("email"),
    ask.DateRange("text", "%Y"),
    ask.DateRange("spelt", None),
    ask.DateRange("month", None),
    ask.Frequent("absent"),
]


def answers(table, requests, segment=None):
    source = Sample.of(table, features="all").source
    source = source if segment is None else source.segment(*segment)

    def attempt(request):
        try:
            return as_plain(source.summary(request))
        except InputError as error:
            # Which of several unreadable values is shown depends on the order of the rows.
            return str(error).split(" in column ")[-1]

    return source.map(attempt, requests)


def as_plain(answer):
    if hasattr(answer, "weight_up_to"):
        values = np.unique(answer.values) + 0.0
        return [answer.rows, answer.size, values.tolist(), answer.weight_up_to(values).tolist()]
    if dataclasses.is_dataclass(answer):
        return as_plain(vars(answer))
    if isinstance(answer, dict):
        return {key: as_plain(value) for key, value in answer.items()}
    return answer.tolist() if isinstance(answer, np.ndarray) else answer


def assert_same_answers(engine, requests, segment=None):
    table = awkward_table()
    found = answers(engine(table), requests, segment)
    in_pandas = table.to_pandas().assign(huge=pd.array(table["huge"].to_pylist(), "Int64"))
    in_pandas["month"] = in_pandas["month"].astype("Int64")
    expected = answers(in_pandas, requests, segment)
    wrong = [
        difference
        for request, one, other in zip(requests, found, expected, strict=True)
        for difference in differences(one, other, str(request))[:2]
    ]
    assert not wrong, "\n".join(wrong)
    assert [isinstance(answer, str) for answer in found] == [r in REFUSED for r in requests]
