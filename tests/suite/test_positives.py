"""A model that is not about credit is described in its own words."""

import re
import zipfile

import pytest

from skvalid import presets, validate
from skvalid.datasets import make_credit_portfolio
from skvalid.results.vocabulary import Vocabulary, without_hints

NAMES = {"default": "churned", "pd": "chance", "dti": "usage"}
BEFORE, NOW = (
    make_credit_portfolio(3_000, random_state=seed, miscalibration=seed).rename(columns=NAMES)
    for seed in (0, 1)
)
CHURN = {"target": "churned", "prediction": "chance", "date": "date", "features": ["usage", "age"]}
CREDIT = re.compile(
    r"(?<!are )defaults|default rate|defaulted|\bPDs?\b|\bclients?\b(?!=)|\bloans?\b|borrower", re.I
)


def test_no_output_uses_the_words_of_credit(tmp_path):
    report = validate(NOW, BEFORE, **CHURN, positives="cancellations", cutoff=0.2)
    assert "cancellations where" in report.answers["calibration"].message
    report.to_excel(tmp_path / "book.xlsx")
    with zipfile.ZipFile(tmp_path / "book.xlsx") as book:
        # A workbook's tables keep the keys of their columns.
        cells = book.read("xl/sharedStrings.xml").decode().replace("<t>defaults</t>", "")
    page = re.sub(r"<(script|style)\b.*?</\1>", "", report.to_html(), flags=re.S)
    figures = [one.figure().to_json() for one in report.values() if one.chart]
    for text in (repr(report), page, cells, *map(repr, report.values()), *figures):
        words = re.sub(r"<[^>]*>|\w*_\w*", " ", text)
        assert not [words[m.start() - 40 : m.end() + 20] for m in CREDIT.finditer(words)]
    assert "pass client=" in repr(report).replace("\n", " ")
    assert "client=" not in page + cells


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "noun"),
    [
        (lambda: validate(NOW, **CHURN), "positives"),
        (lambda: validate(NOW, **CHURN, grade="grade"), "defaults"),
        (lambda: presets.pd_model(**CHURN).evaluate(NOW), "defaults"),
        (lambda: presets.pd_model(**CHURN, positives="frauds").evaluate(NOW), "frauds"),
        (
            lambda: validate(NOW.assign(IsBad=NOW.churned), target="IsBad", prediction="chance"),
            "defaults",
        ),
        (
            lambda: validate(NOW.assign(badge=NOW.churned), target="badge", prediction="chance"),
            "positives",
        ),
    ],
)
def test_the_noun_follows_the_roles_and_changes_no_number(make, noun):
    report = make()
    assert f" {noun} where " in report.answers["calibration"].message
    assert report["observed_to_expected"].details["observed"] == NOW.churned.sum()


def test_the_users_own_names_stay_as_typed():
    before, now = (one.assign(loans=one.age + 20 * (one is NOW)) for one in (BEFORE, NOW))
    report = validate(now, before, **CHURN | {"features": ["loans"]})
    assert "The population has moved in loans" in str(report.answers["stability"])


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("It needs rating grades: pass grade=.", "It needs rating grades."),
        ("Rows are apart. If a client has several rows, pass client=.", "Rows are apart."),
        ("It is 0.5; check grade_order=; it fell.", "It is 0.5; it fell."),
        ("Where g = 1, a=b holds.", "Where g = 1, a=b holds."),
    ],
)
def test_a_document_has_no_hints_for_programmers(text, shown):
    assert without_hints(text) == shown


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (
            "the loans that are expected to default",
            "the cases that are expected to turn out positive",
        ),
        ("3 rows are already in default", "3 rows are already positive"),
        (
            "its relationship with default has changed",
            "its relationship with the outcome has changed",
        ),
        ("the share of a defaulted loan", "the share of a positive case"),
        ("there was one default", "there was one churner"),
        ("a fall in default rate", "a fall in rate of churners"),
        ("no clear change in defaults", "no clear change in churners"),
    ],
)
def test_default_becomes_the_users_noun_only_where_it_is_a_noun(ours, theirs):
    assert Vocabulary("churners")(ours) == theirs
