"""Named reports side by side: their table, their text and their page."""

import json
import re
import shutil
import subprocess

import docx
import openpyxl
import pytest
from sklearn.metrics import roc_auc_score

from skvalid import Comparison, FoldReports, InputError, Report, Result, Review, compare

MARKUP = "<img src=x onerror=alert(1)>"


def report(value, light, limits=(0.6, 0.4), others=()):
    gini = Result(
        name="gini",
        key="gini",
        title="Gini",
        topic="discrimination",
        unit="%",
        direction="higher",
        value=value,
        interval=(value - 0.05, value + 0.05),
        thresholds=limits,
        light=light,
        conclusive=True,
        message=f"Gini is {value:.0%}.",
    )
    return Report([gini, *others])


YEARS = {
    2024: report(0.7, "green"),
    2025: report(0.3, "red", others=[Result(name="age", key="mean", value=41)]),
}


def figures_of(page):
    return [json.loads(text)[0] for text in re.findall(r'application/json">(\[.*?)</script>', page)]


def test_it_is_a_mapping_with_one_table():
    years = Comparison(YEARS)
    assert list(years) == ["2024", "2025"]
    assert years[2024] is years["2024"] is YEARS[2024]
    assert years.summary().iloc[1].to_dict() == pytest.approx(
        {"name": "2025", "check": "gini", "value": 0.3, "low": 0.25, "high": 0.35, "light": "red"}
    )
    assert list(Comparison(FoldReports(YEARS.values()))) == ["fold_0", "fold_1"]
    with pytest.raises(KeyError, match="It has '2024' and '2025'"):
        years["2023"]
    with pytest.raises(InputError, match="scored on the same rows"):
        years.raise_unless_better("2025")


@pytest.mark.parametrize(
    "given", [{}, YEARS[2024], [YEARS[2024]], {"a": 0.5}, {1: YEARS[2024], "1": YEARS[2025]}]
)
def test_it_takes_only_named_reports(given):
    with pytest.raises(InputError):
        Comparison(given)


def test_the_text_leads_with_verdicts_and_answers():
    assert repr(Comparison(YEARS, title="Two years")).splitlines() == [
        "Two years",
        "Of 2 reports, 1 is red and 1 is green.",
        "",
        "         2024   2025",
        "Verdict  green  red",
        "Ranking  green  red",
        "",
        "2024: GREEN",
        "- ranking (green): No limit is passed.",
        "",
        "2025: RED",
        "- ranking (red): Gini is 30%.",
        "",
        "check  2024       2025",
        "gini   70% green  30% red",
        "age    –          41",
    ]


def test_the_page_has_values_side_by_side_and_keeps_names_as_text(tmp_path):
    page = Comparison(YEARS | {MARKUP: Report([])}).to_html(tmp_path / "page.html", title=MARKUP)
    assert (tmp_path / "page.html").read_text(encoding="utf-8") == page
    assert MARKUP not in page
    words = " ".join(re.sub("<[^>]*>", " ", page.partition("<main>")[2]).split())
    row = "Gini yellow ≤ 60%, red ≤ 40% 70% ● green 65% to 75% 30% ■ red 25% to 35% –"
    assert words.index("Ranking. Gini is 30%.") < words.index(row)


def inventory():
    actions = [
        {"title": "Late", "severity": "high", "due": "2026-01-31", "status": "in progress"},
        {"title": "Due today", "severity": "low", "due": "2026-02-01"},
        {"title": "Done", "severity": "low", "due": "2025-01-01", "status": "closed"},
    ]
    reviewed = report(0.5, "yellow").reviewed(Review(f"Fit {MARKUP}", actions=actions))
    models = {"cards": YEARS[2024], "cars": report(0.55, "yellow"), "homes": reviewed}
    return Comparison(models | {"shops": YEARS[2025].with_header(fields={"tier": 1, "name": "x"})})


def test_the_overview_lists_the_worst_first_and_counts_actions():
    table = inventory().overview(as_of="2026-02-01")
    assert table["name"].tolist() == ["shops", "homes", "cars", "cards"]
    assert table.iloc[0][["reason", "tier", "name (field)"]].tolist() == ["Gini is 30%.", 1, "x"]
    assert table.iloc[1][["open_actions", "overdue_actions"]].tolist() == [2, 1]


def test_the_page_and_the_notebook_keep_opinions_as_text():
    for shown in (inventory().to_html(), inventory()._repr_html_()):
        assert "Fit &lt;img" in shown
        assert MARKUP not in shown
    assert "Due today" in inventory().to_html()


def test_no_hint_for_programmers_reaches_a_page():
    hinted = YEARS[2024].with_header(assumptions=["Rows are independent. Pass client=."])
    page = Comparison({"a": hinted}, notes=["Some are left out. Pass weight=."]).to_html()
    assert "Some are left out. Rows are independent.<" in page


def test_the_page_of_compare_opens_with_a_sentence(books):
    rows = books.test.assign(old=books.test["dti"].rank(pct=True) / 10).dropna(subset="old")
    new, old = (roc_auc_score(rows["default"], rows[name]) for name in ("pd", "old"))
    page = compare({"old": "old", "new": "pd"}, rows, target="default").to_html()
    opening = re.search(
        r"</h1>\s*<p[^>]*>new is proven better than old by about (.*) points of Gini",
        page,
    )
    assert float(opening[1]) == pytest.approx(200 * (new - old), abs=0.5)


def test_the_document_is_the_reviewed_reports_with_the_others_beside_it(tmp_path):
    inventory().to_docx(tmp_path / "a.docx")
    document = docx.Document(tmp_path / "a.docx")
    assert "The verdict is on: homes" in [one.text for one in document.paragraphs]
    table = next(one for one in document.tables if one.cell(0, 0).text == "Measure")
    rows = {row.cells[0].text: [cell.text for cell in row.cells[1:]] for row in table.rows}
    assert rows["Measure"] == ["cards", "cars", "homes", "shops"]
    assert [cell.split()[2] for cell in rows["Gini"]] == ["70%", "55%", "50%", "30%"]
    with pytest.raises(InputError, match="has no 'boats'"):
        inventory().to_docx(tmp_path / "a.docx", main="boats")


def test_the_workbook_has_numbers_side_by_side(tmp_path):
    inventory().to_excel(tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    *_, headings, gini, _ = book["Side by side"].values
    cells = dict(zip(headings, gini, strict=True))
    assert (cells["cards: value"], cells["shops: value"], cells["shops: light"]) == (
        0.7,
        0.3,
        "red",
    )
    assert [row[1] for row in book["Actions"].values][-3:] == ["Late", "Due today", "Done"]


@pytest.mark.slow
def test_thirty_models_fit_on_two_screens(visit, validated):
    model = validated.reviewed(Review("A long opinion. " * 40)).with_header(fields={"tier": 1})
    page = visit(Comparison({f"Model {n}": model for n in range(30)}).to_html(), ready="main")
    box = page.locator("#inventory").bounding_box()
    assert page.locator("#inventory tbody tr").count() == 30
    assert box["y"] + box["height"] < 2 * page.viewport_size["height"]


@pytest.mark.slow
def test_a_long_name_hides_no_column_on_a_phone(visit):
    both = Comparison({"gradient_boosting_" * 4: YEARS[2024], "old": YEARS[2025]})
    page = visit(both.to_html(), ready="main", width=390)
    edges = page.locator("td, th").evaluate_all(
        "all => all.map(c => c.getBoundingClientRect().right)"
    )
    assert max(edges) <= 390


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on PATH")
def test_a_printed_series_has_every_reason_and_its_tables(visit, tmp_path):
    months = {f"2025-{n:02}": report(n / 100, "red") for n in range(1, 13)}
    visit(Comparison(months, series=True).to_html()).pdf(path=tmp_path / "a.pdf")
    printed = subprocess.check_output(["pdftotext", tmp_path / "a.pdf", "-"], text=True)
    assert all(f"Gini is {n}%." in printed for n in range(1, 13))
    assert "7% to 17%" in printed


def test_a_series_has_lines_with_intervals_and_limits():
    (figure,) = figures_of(Comparison(YEARS, series=True).to_html())
    (band,) = [trace for trace in figure["data"] if trace.get("fill") == "toself"]
    line = next(trace for trace in figure["data"] if trace.get("mode") == "lines+markers")
    assert line["y"] + band["y"] == pytest.approx([0.7, 0.3, 0.65, 0.25, 0.35, 0.75])
    assert [shape["y0"] for shape in figure["layout"]["shapes"]] == [0.6, 0.4]


def test_limits_that_changed_are_drawn_as_they_were():
    page = Comparison(YEARS | {2026: report(0.5, "green", (0.45, 0.4))}, series=True).to_html()
    drawn = {trace.get("name"): trace["y"] for trace in figures_of(page)[0]["data"]}
    assert drawn["yellow limit"] == [0.6, 0.6, 0.45]
    assert "The limits differ." in page


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 390])
def test_twelve_months_make_one_small_page_that_fits(visit, validated, width):
    months = {f"2025-{month:02}": validated for month in range(1, 12)} | {MARKUP: validated}
    html = Comparison(months, series=True).to_html()
    assert len(html.encode()) < 2.6e6
    page = visit(html, width=width)
    assert page.locator(".plot:has(.scatterlayer .point)").count() == len(figures_of(html)) > 10
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.complaints == []


@pytest.mark.slow
@pytest.mark.parametrize("series", [True, False])
def test_awkward_results_can_be_compared(awkward, series):
    both = Comparison({"full": awkward, "empty": Report([])}, series=series)
    assert len(both.summary()) == len(awkward)
    assert "empty" in repr(both)
    assert both.to_html().endswith("</html>")
