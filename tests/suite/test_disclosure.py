"""No output holds an amount, a name or an id that belongs to fewer than five clients."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import skvalid
from skvalid import InputError, checks, presets, validate
from skvalid.data.roles import ROLES
from tests.books import ENGINES, PD, PRESET_ROLES, loans, with_every_column

NAME = "Zelda Quux"
PLANTED = {
    "ead": 987_654_321.12,
    "x1": 76_543.2198,
    "pd": 0.9765432,
    "rival": 0.9654321,
    "loss": 1.8712345,
    "estimate": 0.9512345,
    "client": 55_443_322,
}
# The first six digits of each, wherever a separator stands among them.
SECRET = re.compile(
    "zelda|"
    + "|".join(
        r"(?<![\d.,])(0\.)?" + "[.,]?".join(str(value).replace(".", "").lstrip("0")[:6])
        for value in PLANTED.values()
    ),
    re.I,
)
ROLES_GIVEN = {
    "features": ["x1", "x2", "purpose", "ead"],
    "grade": "grade",
    "previous_grade": "before",
    "model_grade": "unchanged",
    "exposure": "ead",
    "challenger": "rival",
    "group": "sex",
    "date": "date",
    "client": "client",
    "weight": "w",
    "weight_kind": "sampling",
    "cutoff": 0.45,
}


def planted(seed, rows):
    """A book in which one client has a grade, a year, a level and amounts of its own."""
    frame = with_every_column(400, seed)
    own = {"purpose": NAME, "sex": NAME, "y": 1, "event": 1, "duration": 3, "w": 1}
    own |= {"date": pd.Timestamp("2021-03-01"), "grade": 6, "before": 6, "unchanged": 6}
    frame.loc[: rows - 1, [*PLANTED, *own]] = [*PLANTED.values(), *own.values()]
    return frame


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(archive.read(n) for n in archive.namelist() if n.endswith(".xml")).decode()


def test_every_role_that_names_a_column_is_planted():
    covered = {*ROLES_GIVEN, *(role for roles in PRESET_ROLES.values() for role in roles)}
    assert {name for name, role in ROLES.items() if role.kind.startswith("column")} <= covered


@pytest.mark.slow
@pytest.mark.parametrize("rows", [1, 12])
@pytest.mark.parametrize("preset", PRESET_ROLES)
def test_one_client_is_in_no_report_and_no_saved_suite(preset, rows, tmp_path):
    suite = getattr(presets, preset)(**PRESET_ROLES[preset], **ROLES_GIVEN).fit(planted(0, rows))
    report = suite.evaluate(planted(1, rows))
    suite.save(tmp_path / "suite.json")
    assert not [result.message for result in report.values() if "failed with" in result.message]
    for text in (report.to_json(), str(report), (tmp_path / "suite.json").read_text()):
        assert [text[max(m.start() - 80, 0) : m.end()] for m in SECRET.finditer(text)] == []


@pytest.mark.slow
@pytest.mark.parametrize("preset", PRESET_ROLES)
def test_one_client_is_in_no_document_and_no_run(preset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    roles = PRESET_ROLES[preset] | ROLES_GIVEN
    report = validate(planted(1, 12), planted(0, 12), preset=preset, **roles, by="purpose")
    report.to_excel("book.xlsx")
    report.to_docx("book.docx")
    skvalid.MlflowLogger("private", f"sqlite:///{tmp_path}/mlflow.db", png=False).log(report)
    # The script that draws the figures is full of numbers of its own.
    script = re.compile(r"<script>[^<]{0,400}plotly\.js v.*?</script>", re.S)
    stored = [
        path for path in tmp_path.rglob("*") if path.suffix in (".json", ".html", ".db", ".csv")
    ]
    texts = [unzipped("book.xlsx"), unzipped("book.docx"), report.to_html()]
    texts += [path.read_bytes().decode("latin-1") for path in stored]
    assert len(stored) > 2
    assert [found[0] for text in texts for found in SECRET.finditer(script.sub("", text))] == []


@pytest.mark.parametrize("engine", ENGINES)
def test_a_grade_of_one_loan_keeps_its_counts_and_nothing_else(engine):
    frame = planted(0, 1)
    report = validate(engine(frame), **PD, grade="grade", exposure="ead")
    row = report["calibration_by_grade"].table.iloc[-1]
    assert (row.grade, row.n, row.defaults) == (6, 1, 1)
    for name, hidden in {
        "calibration_by_grade": ["mean_pd"],
        "hhi": ["exposure", "exposure_share"],
        "observed_to_expected_by_grade": ["expected", "value", "low", "high"],
        "jeffreys": ["mean_pd", "value", "p_value"],
        "binomial_test": ["mean_pd", "p_value"],
        "hosmer_lemeshow": ["mean_pd", "contribution"],
    }.items():
        table = report[name].table[hidden]
        assert table.iloc[-1].isna().all(), name
        assert table.iloc[:-1].notna().all(axis=None), name
    others = frame.groupby("grade").ead.sum()[:-1]
    assert report["hhi"].table.exposure[:-1].tolist() == [float(f"{one:.4g}") for one in others]


def test_a_small_grade_that_is_far_off_still_raises_its_alarm():
    frame = loans().assign(grade=lambda rows: np.where(rows.pd < 0.05, "B", "C"))
    frame.loc[:3, ["grade", "pd", "y"]] = ["A", 0.0012345, 1]
    report = validate(frame, **PD, grade="grade")
    assert report["observed_to_expected_by_grade"].table.light[0] == "red"
    assert report.answers["calibration"].light == "yellow"
    assert "In grade A, which has fewer than 5 clients, there were far more" in str(
        report.answers["calibration"]
    )
    assert "0012345" not in report.to_json()


def test_the_exposure_of_the_only_defaulter_is_not_shown():
    frame = planted(0, 1).assign(y=lambda rows: (rows.index == 0) * 1)
    report = validate(frame, **PD, exposure="ead", cutoff=0.99, challenger="rival")
    assert not SECRET.search(report.to_json())
    assert "by_exposure" not in report["observed_to_expected"].details
    assert report["cutoff_table"].table.rate_by_exposure.iloc[-1:].isna().all()
    assert report["observed_to_expected_by_exposure"].message.endswith(
        "it would show the exposure of fewer than 5 clients with one outcome."
    )


def test_a_report_holds_none_of_a_small_samples_pds():
    frame = loans(120)
    text = validate(frame, **PD).to_json()
    assert [chance for chance in frame.pd if f"{chance:.12g}"[:-1] in text] == []


def test_a_preset_does_not_judge_a_handful_of_clients():
    frame = planted(0, 12).assign(loss=lambda rows: rows.loss.where(rows.index < 12))
    report = validate(frame, preset="lgd_model", **PRESET_ROLES["lgd_model"], client="client")
    assert report["mae"].message.endswith("it would show the values of fewer than 5 clients.")
    assert not SECRET.search(report.to_json())


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows: (rows.assign(ead=-rows.ead), {"exposure": "ead"}),
        lambda rows: (rows.assign(ead=-rows.ead), {"weight": "ead"}),
        lambda rows: (rows.assign(y=rows.y.mask(rows.index == 0, rows.ead)), {}),
        lambda rows: (rows.assign(pd=rows.pd.mask(rows.index == 0, rows.ead)), {}),
    ],
)
def test_an_error_does_not_quote_an_amount(spoil):
    frame, roles = spoil(planted(0, 1))
    with pytest.raises(InputError, match=r"about -?990,000,000") as caught:
        checks.ObservedToExpected(**PD, **roles).evaluate(frame)
    assert not SECRET.search(str(caught.value))


def test_a_models_error_does_not_quote_a_cell():
    clean = with_every_column()
    model = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(clean[["purpose"]], clean.y)
    with pytest.raises(InputError, match="Found unknown categories") as caught:
        validate(planted(0, 1), target="y", estimator=model)
    assert not SECRET.search(str(caught.getrepr(style="native", chain=True)))


@pytest.mark.parametrize("name", ["Jane Doe", "CORP\\jdoe", "Jane Doe\t"])
@pytest.mark.parametrize("form", ["unknown {}", "unknown {!r}"])
def test_a_models_error_names_no_client(name, form):
    def model(X):
        raise ValueError(form.format(X.purpose[3]))

    frame = loans(100)
    frame.loc[3, "purpose"] = name
    with pytest.raises(InputError, match="ValueError: unknown") as caught:
        validate(frame, target="y", estimator=model, estimator_features=["purpose"])
    assert "doe" not in str(caught.value).lower()


def test_a_profiles_quartiles_are_nobodys_amount():
    frame = loans(9)[["ead"]]
    quartiles = validate(frame)["describe"].table[["25%", "50%", "75%"]].iloc[0]
    assert quartiles.tolist() == [
        float(f"{one:.3g}") for one in frame.ead.quantile([0.25, 0.5, 0.75])
    ]
