"""The scorecard's table, and the checks that read its terms, against pandas and statsmodels."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.outliers_influence import variance_inflation_factor

import skvalid
from skvalid import Report, checks
from skvalid.datasets import make_credit_portfolio
from skvalid.render.bin_tables import scorecard_columns

OLD = make_credit_portfolio(3_000, default_rate=0.2)
NEW = make_credit_portfolio(3_000, default_rate=0.2, drift=0.5, random_state=1)
EDGES = {"dti": [0.3], "age": [35, 50], "purpose": [["car", "home"], ["refinance", "business"]]}
ROLES = {"target": "default", "features": list(EDGES), "edges": EDGES}


def binned(loans):
    bins = {name: pd.cut(loans[name], [-np.inf, *EDGES[name], np.inf]) for name in ("dti", "age")}
    return pd.DataFrame(bins | {"purpose": loans["purpose"].isin(["car", "home"])}).astype(str)


def woe(loans, name):
    shares = pd.crosstab(binned(loans)[name], loans["default"], normalize="columns")
    return np.log(shares[0] / shares[1])


@pytest.mark.parametrize("reference", [OLD, None], ids=["fitted", "alone"])
def test_collinearity_is_that_of_the_weights_of_evidence(reference):
    source = NEW if reference is None else reference
    terms = binned(NEW).apply(lambda column: column.map(woe(source, column.name)))
    vif, pearson = (
        (check if reference is None else check.fit(reference)).evaluate(NEW)
        for check in (checks.VIF(**ROLES), checks.PearsonCorrelation(**ROLES))
    )
    expected = [variance_inflation_factor(terms.assign(one=1).to_numpy(), n) for n in range(3)]
    assert vif.table["value"].tolist() == pytest.approx(expected)
    assert np.array(pearson.chart.values) == pytest.approx(terms.corr().to_numpy(), abs=1e-4)


def test_the_table_has_each_bin_then_and_now():
    result = checks.FeatureInformationValue(**ROLES).fit(OLD).evaluate(NEW)
    first = {column.heading: column.cells[0] for column in scorecard_columns(Report([result]))}
    assert (first["Variable"], first["Bin"]) == ("dti", "≤ 0.3")
    for side, loans in (("reference", OLD), ("now", NEW)):
        inside = loans["dti"] <= 0.3
        assert first[f"Share, {side}"] == f"{inside.mean():.1%}"
        assert first[f"Default rate, {side}"] == f"{loans['default'][inside].mean():.1%}"
        assert first[f"WoE, {side}"] == f"{woe(loans, 'dti')['(-inf, 0.3]']:.2f}"
    assert "%" not in result.message.partition("(")[0]


def test_a_bin_of_one_client_shows_no_outcome():
    loans = NEW.assign(dti=NEW["dti"].mask(NEW.index == 0, 99))
    check = checks.FeatureInformationValue(target="default", features=["dti"], edges={"dti": [50]})
    columns = scorecard_columns(Report([check.fit(loans).evaluate(loans)]))
    row = columns[2].cells.index("> 50")
    assert {column.cells[row] for column in columns[5:]} == {"–"}


def test_rows_of_one_client_are_not_taken_for_independent():
    loans = NEW.assign(borrower=NEW.index // 4)
    assert checks.VIF(**ROLES, client="borrower").evaluate(loans).interval is None


def test_a_bin_that_has_emptied_stays():
    before = pd.DataFrame(
        {"x": [0, 1, 2, 2] * 50, "y": [0, 0, 0, 1, 1] * 40, "p": [0.3, 0.5] * 100}
    )
    report = skvalid.validate(
        before[before.x != 1], before, target="y", prediction="p", edges={"x": [0.5, 1.5]}
    )
    columns = {column.heading: column.cells for column in scorecard_columns(report)}
    assert columns["Share, reference"] == ["25.0%", "25.0%", "50.0%"]
    assert columns["Share, now"] == ["33.3%", "0.0%", "66.7%"]
