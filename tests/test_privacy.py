"""A level of under five rows could identify a person, so no output holds its name."""

import io
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import skvalid
from skvalid import Suite, checks, presets
from tests.checks.every_check import book, examples

PRESETS = {
    "pd_model": {"target": "y", "prediction": "p"},
    "classifier": {"target": "y", "prediction": "p"},
    "regressor": {"target": "loss", "prediction": "estimate"},
    "lgd_model": {"target": "loss", "prediction": "estimate"},
    "monitoring": {"target": "y", "prediction": "p"},
    "data_profile": {"target": "y"},
    "registry": {"target": "y", "prediction": "p"},
}
FEATURES = ["x", "guarantor", "employer", "account"]
# The smallest and the largest are left out, since Describe exists to show them.
ACCOUNTS = 734_510_000 + 1_237 * np.arange(1, 9)
SECRETS = ["Quixote", "quixote", *map(str, ACCOUNTS[1:-1])]


def planted(seed, rows_each, n_employers):
    frame, rng = book(seed, n=900), np.random.default_rng(seed)
    places = rng.permutation(900)[: 8 * rows_each]
    guarantor, account = np.full(900, None), np.full(900, np.nan)
    guarantor[places] = np.repeat([f"Quixote {number}" for number in range(8)], rows_each)
    account[places[:8]] = ACCOUNTS
    employer = rng.choice([f"firm {number}" for number in range(n_employers)], 900).astype(object)
    employer[places[:rows_each]] = "Quixote and Sons"
    employer[places[-1]] = "quixote and sons"
    frame.loc[places[:rows_each], "kind"] = "Quixote loans"
    return frame.assign(guarantor=guarantor, employer=employer, account=account, w=frame["w"] * 900)


def outputs(suite, report, folder):
    report.to_excel(folder / "report.xlsx")
    with zipfile.ZipFile(io.BytesIO((folder / "report.xlsx").read_bytes())) as workbook:
        sheets = b"".join(map(workbook.read, workbook.namelist()))
    texts = [report.to_html(), report.to_json(), repr(report)]
    suite.save(folder / "suite.json")
    return [
        sheets,
        pickle.dumps(suite),
        (folder / "suite.json").read_bytes(),
        *(text.encode() for text in texts),
    ]


def leaks(contents):
    return [secret for secret in SECRETS if any(secret.encode() in part for part in contents)]


@pytest.mark.parametrize(
    "preset",
    [pytest.param(name, marks=() if name == "pd_model" else pytest.mark.slow) for name in PRESETS],
)
@examples(1)
@given(
    st.integers(0, 99),
    st.sampled_from([4, 1]),
    st.sampled_from([60, 3]),
    st.sampled_from([True, False]),
)
def test_no_preset_keeps_or_shows_a_rare_level(
    preset, tmp_path_factory, seed, rows_each, n_employers, weighted
):
    roles = {"grade": "grade", "date": "date", "features": FEATURES, "by": "kind"}
    suite = getattr(presets, preset)(**PRESETS[preset], **roles, weight="w" if weighted else None)
    reference, current = (planted(seed + step, rows_each, n_employers) for step in (0, 1))
    report = suite.fit(reference).evaluate(current)
    assert leaks(outputs(suite, report, tmp_path_factory.mktemp("out"))) == []
    assert report.segments["(rare)"].light == "grey"


@pytest.mark.slow
def test_mlflow_holds_no_rare_level(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reference, current = planted(0, 4, 3), planted(1, 4, 3)
    for preset, model in PRESETS.items():
        report = skvalid.validate(current, reference, preset=preset, features=FEATURES, **model)
        uri = f"sqlite:///{tmp_path}/mlflow.db"
        skvalid.MlflowLogger(tracking_uri=uri, detail="full", png=False).log(report)
    stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert any(b"guarantor" in content for content in stored)
    assert leaks(stored) == []


@pytest.mark.parametrize("column", ["guarantor", "employer", "account"])
def test_no_check_of_one_column_shows_a_rare_level(column, tmp_path):
    members = [
        checks.Mode(column=column),
        checks.Histogram(column=column),
        checks.Monotonicity(column=column),
        checks.TargetRateBySegment(column=column),
        checks.ChiSquareColumns(column=column, other=column),
        checks.PivotTable(index=column, values="y", filter_by=column),
    ]
    suite = Suite(members, target="y", prediction="p").fit(planted(0, 4, 3))
    assert leaks(outputs(suite, suite.evaluate(planted(1, 4, 3)), tmp_path)) == []


def test_psi_still_counts_the_rows_of_rare_levels():
    few, many = (
        pd.DataFrame({"name": [f"person {i}" for i in range(n)] + [None] * (1_000 - n)})
        for n in (8, 40)
    )
    result = checks.FeaturePSI().fit(few).evaluate(many)
    assert result.value == pytest.approx(0.032 * np.log(5) + 0.032 * np.log(0.992 / 0.96))


def test_five_rows_are_named_and_a_large_weight_is_still_one_person():
    frame = pd.DataFrame({"x": ["common"] * 91 + ["five"] * 5 + ["four"] * 4, "w": 1_000})

    def names(**weights):
        return checks.FeaturePSI(**weights).fit(frame).evaluate(frame).details["bins"]["x"]["bin"]

    assert names(features=["x"]) == names(weight="w") == ["common", "five", "(rare)"]
    assert names(weight="w", weight_kind="frequency") == ["common", "five", "four"]


def test_the_mode_of_an_id_column_is_not_shown():
    result = checks.Mode().evaluate(np.arange(500) + 734_510_001)
    assert result.message == (
        "Mode could not be judged: the most common of the 500 values of 0 has fewer than 5 rows, "
        "so it could identify a person."
    )


def test_a_cell_that_another_library_quotes_is_not_stored(monkeypatch):
    def picky(self, sample):
        return sample.source.values("guarantor").dropna().astype(float)

    monkeypatch.setattr(checks.MAE, "measure", picky)
    suite = Suite([checks.MAE()], target="loss", prediction="estimate")
    assert suite.evaluate(planted(0, 1, 3))["mae"].message.endswith("to float: 'Aaaaaaa 9'.")
