import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import skvalid
from skvalid.render.outline import Outline
from skvalid.render.shown import number_texts
from skvalid.render.tables import result_columns
from skvalid.results import Report
from tests.render.gallery import result


def visible(report, **header):
    return re.sub(r"(?s)<(script|style).*?</\1>", "", report.to_html(**header))


def part(page, name):
    return re.search(rf'(?s)id="{name}">(.*?)</(ul|section)>', page)[1]


@pytest.mark.parametrize("name", ["awkward", "validated"])
def test_a_report_read_back_gives_the_same_page(name, request):
    report = request.getfixturevalue(name)
    assert Report.from_json(report.to_json()).to_html() == report.to_html()


def test_the_page_runs_from_the_verdict_to_the_record(awkward):
    page = visible(awkward)
    order = [
        "verdict",
        "findings",
        "segments",
        "checks",
        "topic-1",
        "unjudged",
        "skipped",
        "record",
    ]
    places = [page.index(f'id="{name}"') for name in order]
    assert places == sorted(places)
    assert set(re.findall(r'href="#(.*?)"', page)) <= set(re.findall(r'id="(.*?)"', page))
    assert "common practice, not regulation" in page
    assert all(fact in part(page, "record") for fact in ("1,200", "sha256:abc", "skvalid 0.1.0"))


def test_only_alarms_that_count_are_findings(awkward):
    page = visible(awkward)
    findings = part(page, "findings")
    assert "About vif." in findings
    assert "About doubtful." in findings
    assert "About weak." not in findings
    assert "red?" not in page
    assert "Left out: constant (it has one value)." in part(page, "unjudged")


def test_skipped_checks_are_grouped_by_reason(awkward):
    skipped = part(visible(awkward), "skipped")
    assert "<li>brier and ece were skipped. Each needs probabilities.</li>" in skipped


def test_title_and_fields_are_the_users(awkward):
    page = visible(awkward, title="Q3 review", fields={"Tier": 1})
    assert "<h1>Q3 review</h1>" in page
    assert "<dt>Tier</dt><dd>1</dd>" in page


def test_plotly_is_inlined_once_and_only_for_figures(awkward):
    assert awkward.to_html().count('id="plotly-packed"') == 1
    assert "plotly" not in Report([]).to_html().lower()


def test_a_page_is_about_two_megabytes(validated):
    assert len(validated.to_html().encode()) < 2.2e6


def test_text_that_utf8_cannot_hold_is_escaped(tmp_path):
    report = Report([result("caf\udce9", table={"n": [1]})])
    report.to_excel(tmp_path / "report.xlsx")
    assert r"caf\udce9" in report.to_html(tmp_path / "report.html")


@pytest.mark.slow
@pytest.mark.parametrize(("count", "size"), [(50, 2.6e6), (2000, 7e6)])
def test_many_features_keep_the_page_small(books, count, size):
    names = [f"behavioural_feature_{number}" for number in range(count)]
    noise = np.random.default_rng(0).normal(size=(2500, count))
    train, test = (
        book.sample(2500, random_state=0, ignore_index=True).join(
            pd.DataFrame(noise, columns=names)
        )
        for book in (books.train, books.test)
    )
    report = skvalid.validate(test, reference=train, **{**books.roles, "features": names})
    assert len(report.to_html().encode()) < size


@pytest.mark.parametrize(
    ("lights", "sentence"),
    [
        ([], "No check that counts has a light, so there is no verdict."),
        (["grey"], "No check could be judged."),
        (["green", "green"], "None of 2 judged checks is past a limit."),
        (["green", "grey"], "No limit is passed. Another check could not be judged."),
        (["red?", "green"], "1 of 2 judged checks is past a limit. Sampling noise could explain"),
        (["red?", "yellow"], "is ruled out for 1 and could explain 1. No red light is conclusive."),
    ],
)
def test_the_verdict_says_what_it_rests_on(lights, sentence):
    results = [
        result(str(number), light=light.rstrip("?"), conclusive="?" not in light)
        for number, light in enumerate(lights)
    ]
    assert sentence in Outline(Report(results)).sentence


@pytest.mark.parametrize(
    ("name", "unit", "cells", "shown"),
    [
        ("n", "", [21721.0, 0.0], ["21,721", "0"]),
        ("value", "", [0.5, 0.24999, 0.25], ["0.500", "0.24999", "0.250"]),
        ("value", "%", [0.5, 0.99999, 0.00002, 0.333], ["50.00%", "99.999%", "0.002%", "33.30%"]),
        ("mean_pd", "%", [0.00034, 0.0014, 0.2], ["0.034%", "0.14%", "20.00%"]),
        ("mean", "", [65000.4, 7000.2, 0.137], ["65,000", "7,000", "0.137"]),
        ("p_value", "%", [0.0, 0.031, None], ["<0.0001", "0.031", "–"]),
    ],
)
def test_rounding_never_misleads(name, unit, cells, shown):
    assert number_texts({name: cells}, name, {name: unit}, (0.1, 0.25)) == shown


def test_a_table_follows_its_figure_and_keeps_rows_whole(validated):
    check = validated["feature_psi"]
    columns = {column.heading: column.cells for column in result_columns(check)}
    table = check.table.sort_values("value", ascending=False)
    assert columns["Feature"] == table["feature"].tolist()
    assert [badge.light for badge in columns["Light"]] == table["light"].tolist()


def test_a_very_long_table_keeps_its_alarms_and_says_that_it_is_cut():
    table = {"feature": [f"x{row}" for row in range(1000)], "light": ["green"] * 999 + ["red"]}
    page = visible(Report([result("long", table=table, light="red")]))
    assert ">x999<" in page
    assert ">x998<" not in page
    assert "400 of 1,000 rows, worst lights first" in page


@pytest.mark.slow
def test_printing_a_report_loads_no_rendering_library():
    script = """
import sys
from skvalid.results import Report, Result
repr(Report([Result(name="a", key="a")]))
print(sorted({"plotly", "jinja2", "xlsxwriter"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_text_is_escaped_in_every_kind_of_cell():
    table = {"feature": ["<i>", "b"], "<u>_": [1.5, "<s>"]}
    page = Report([result("a", table=table)]).to_html()
    assert "<th>&lt;u&gt;_<wbr>" in page
    assert '<tr><td class="label">&lt;i&gt;<td>1.50\n<tr><td class="label">b<td>&lt;s&gt;\n' in page
