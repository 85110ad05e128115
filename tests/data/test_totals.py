"""A row of totals is refused, and a row that only happens to equal the rest is not."""

import numpy as np
import pandas as pd
import pytest

from skvalid import InputError, checks, validate
from tests.books import ENGINES, PD, loans

COUNTS = {
    "target": "rate",
    "prediction": "pd",
    "grade": "grade",
    "weight": "n",
    "weight_kind": "frequency",
}


def with_row(frame, **row):
    return pd.concat([frame, pd.DataFrame([row])], ignore_index=True)


def amounts(n=200, centre=3_000):
    rng = np.random.default_rng(0)
    return pd.DataFrame({name: rng.normal(centre, 500, n).round(2) for name in ("y", "p")})


def grades(n):
    table = pd.DataFrame({"grade": list("ABC"), "n": n, "pd": [0.06, 0.11, 0.38]})
    return table.assign(rate=(table.pd * table.n).round() / table.n)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("n", [6, 200])
def test_the_total_of_amounts(engine, n):
    frame = engine(with_row(amounts(n), **amounts(n).sum().round(2)))
    for call in (validate, lambda rows, **roles: checks.R2(**roles).evaluate(rows)):
        with pytest.raises(InputError, match="row of totals, since its value in column 'y' is the"):
            call(frame, target="y", prediction="p")


def test_the_row_is_named_wherever_it_is():
    frame = with_row(amounts(), **amounts().sum())
    with pytest.raises(InputError, match=r"^Row 201, the last, looks"):
        validate(frame, target="y", prediction="p")
    with pytest.raises(InputError, match=r"^Row 1 looks"):
        validate(amounts(), frame[::-1], target="y", prediction="p")


def test_the_total_of_gains_and_losses():
    frame = amounts(centre=0).assign(desk="rates")
    with pytest.raises(InputError, match="row of totals"):
        validate(
            with_row(frame, desk="Total", y=frame.y.sum(), p=frame.p.sum()),
            target="y",
            prediction="p",
        )


def test_the_total_of_exposures_and_of_defaults():
    frame = loans(500)
    with pytest.raises(InputError, match="column 'ead' is the sum"):
        validate(with_row(frame, ead=frame.ead.sum()), **PD, exposure="ead")
    with pytest.raises(InputError, match="column 'y' is the sum"):
        validate(with_row(frame, y=frame.y.sum(), pd=frame.pd.mean()), **PD)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("n", "label"), [([5754, 6565, 722], "Z"), ([500, 300, 100], "TOTAL"), ([500, 300, 100], None)]
)
def test_the_total_of_a_grade_table(engine, n, label):
    table = grades(n)
    means = {name: np.average(table[name], weights=n) for name in ("pd", "rate")}
    # Only its place gives an unnamed total away, and a lazy table of rates is refused anyway.
    with pytest.raises(InputError, match="column 'n' is the sum" + ("" if label else "|lazy")):
        validate(engine(with_row(table, grade=label, n=sum(n), **means)), **COUNTS)


@pytest.mark.parametrize("n", [[500, 300, 200], [100, 200, 300], [2_500, 5_000, 2_500]])
def test_round_counts_may_add_up_by_chance(n):
    assert validate(grades(n), **COUNTS)["observed_to_expected"].value == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("engine", ENGINES)
def test_subtotals_are_refused(engine):
    rows = loans(2_000)[["purpose", "ead"]].assign(estimate=lambda frame: frame.ead[::-1].values)
    parts = rows.groupby("purpose", as_index=False).sum()
    parts.loc[len(parts)] = "Grand", rows.ead.sum(), rows.estimate.sum()
    table = pd.concat([rows, parts.assign(purpose=parts.purpose + " Total")], ignore_index=True)
    with pytest.raises(InputError, match="5 rows that are named so in column 'purpose' look like"):
        validate(engine(table), target="ead", prediction="estimate")


GRADE_TABLE = {"target": "rate", "prediction": "pd", "grade": "grade", "weight": "n"}


def test_a_grade_tables_total_is_found_where_its_rates_are_rounded():
    table = pd.DataFrame({"grade": ["A", "B", "C", "Portfolio"], "n": [500, 800, 400, 1_700]})
    table["pd"] = table["rate"] = [0.004, 0.0125, 0.085, 0.027]
    with pytest.raises(InputError, match="Row 4, the last, looks like a row of totals"):
        validate(table, **GRADE_TABLE, weight_kind="frequency")


@pytest.mark.parametrize("name", ["All other retail", "Summer 2024"])
def test_a_word_that_all_rows_share_is_no_sign_of_a_total(name):
    table = pd.DataFrame({"grade": list("ABCD"), "n": [500, 300, 150, 50], "book": name})
    table["pd"] = table["rate"] = [0.01, 0.03, 0.1, 0.2]
    report = validate(table, **GRADE_TABLE, weight_kind="frequency")
    assert report["observed_to_expected"].value == pytest.approx(0)
