import io

import openpyxl
import pytest

from skvalid.render.workbook import render_workbook
from skvalid.results import Report
from tests.render.gallery import NAMES, SCRIPT, result


def read(report):
    return openpyxl.load_workbook(io.BytesIO(render_workbook(report)))


def main_table(sheet):
    header, *rows = sheet[sheet.auto_filter.ref]
    return {cell.value: [row[index] for row in rows] for index, cell in enumerate(header)}


def values(cells):
    return [cell.value for cell in cells]


def test_the_summary_has_exact_numbers_and_coloured_lights(validated):
    table = main_table(read(validated)["Summary"])
    assert values(table["check"]) == list(validated)
    row = list(validated).index("gini")
    gini = validated["gini"]
    numbers = [table[name][row].value for name in ("value", "low", "high", "yellow", "red")]
    assert numbers == pytest.approx([gini.value, *gini.interval, *gini.thresholds], rel=1e-15)
    assert table["value"][row].number_format == "0.00%"
    fills = {cell.value: cell.fill.fgColor.rgb for cell in table["light"]}
    assert len(set(fills.values())) == len(fills) > 2


def test_each_table_has_a_linked_sheet(validated):
    book = read(validated)
    for cell in main_table(book["Summary"])["check"]:
        table = validated[cell.value].table
        if not table.empty:
            sheet = book[cell.hyperlink.location.split("'")[1]]
            assert list(main_table(sheet)) == list(table)
    written = values(main_table(book["feature_psi"])["value"])
    assert written == pytest.approx(validated["feature_psi"].table["value"].tolist(), rel=1e-15)


def test_text_stays_text(awkward):
    texts = [*map(str, NAMES), "{=1+1}", "https://example.org", "<r>a & b</r>", "007"]
    cells = main_table(read(Report([result("names", table={"note": texts})]))["names"])["note"]
    assert values(cells) == texts
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}
    assert read(awkward)["Summary"]["A1"].value == f"PD model {SCRIPT}"


def test_infinity_is_a_sign_and_nan_a_blank(awkward):
    assert values(main_table(read(awkward)["vif"])["value"]) == ["∞", 6, 3.1, 1.2, None]


def test_any_name_gets_a_sheet_of_its_own():
    names = ["summary", "a/b", "a?b", "A_B", "'quoted'", "x" * 40, "x" * 41, "History", "Доход"]
    book = read(Report(result(name, table={"n": [1]}) for name in names))
    assert [sheet["A1"].value for sheet in book.worksheets[1:-1]] == names


def test_segments_skips_and_samples_are_recorded(awkward):
    book = read(awkward)
    assert values(main_table(book["Segments"])["segment"]) == [SCRIPT] * 2 + ["(missing)"] * 2
    assert ("brier", "It needs probabilities.") in [row[:2] for row in book["Summary"].values]
    assert ("digest", "sha256:abc") in [row[:2] for row in book["What was validated"].values]


def test_a_report_read_back_gives_the_same_workbook(awkward):
    assert render_workbook(Report.from_json(awkward.to_json())) == render_workbook(awkward)
