import datetime
import io
import re
import shutil
import subprocess

import openpyxl
import pytest

from skvalid.render.excel.workbook import render_workbook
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
        dropped = ["conclusive"] if validated.counts_as(cell.value) else ["conclusive", "light"]
        if not table.empty:
            sheet = book[cell.hyperlink.location.split("'")[1]]
            assert list(main_table(sheet)) == [name for name in table if name not in dropped]
    written = values(main_table(book["feature_psi"])["value"])
    assert written == pytest.approx(validated["feature_psi"].table["value"].tolist(), rel=1e-15)


def test_the_answers_and_the_review_are_shown():
    bias = result("bias", topic="calibration", light="red", conclusive=True, title="Bias")
    review = {
        "opinion": "=1+1\n" + "word " * 600,
        "comments": {"bias": "Known."},
        "overrides": {"calibration": ("yellow", "Prudent."), "bias": ("green", "Small.")},
        "actions": [{"title": "Refit", "severity": "high", "owner": "Risk", "due": "2026-06-30"}],
        "sign_off": [{"role": "Head", "name": "A. Novak"}],
    }
    book = read(Report([bias]).reviewed(review))
    opening = [row[:3] for row in book["Summary"].values]
    place = opening.index(("Are the predictions at the right level?", "red", "About bias."))
    assert opening[place + 1] == ("   The validator's override", "yellow", "Prudent.")
    table = main_table(book["Summary"])
    assert (values(table["light"]), values(table["validator"])) == (["red"], ["green"])
    rows = [row[:4] for row in book["Review"].values]
    assert {
        ("=1+1", None, None, None),
        ("Bias", "red", "green", "Small."),
        ("Bias", "Known.", None, None),
        ("Refit", "high", "Risk", datetime.datetime(2026, 6, 30)),
        ("Head", "A. Novak", None, None),
    } < set(rows)
    assert sum(str(row[0]).count("word") for row in rows) == 600
    assert max(row.height or 0 for row in book["Review"].row_dimensions.values()) < 409
    assert all(cell.data_type != "f" for cell in book["Review"]["A"])


@pytest.mark.parametrize("unit", ["p", "%"])
def test_a_p_value_is_no_percentage_and_says_its_side(unit):
    test = result(
        "test",
        value=0.03,
        p_value=0.03,
        unit=unit,
        thresholds=(0.05, 0.01),
        p_side="one-sided",
        registry_ids=("r_1", "r_2"),
        table={"value": [0.03, 1.0], "p_value": [0.03, 1.0]},
        units={"value": unit, "p_value": unit},
        details={"monte_carlo_p": 0.04, "share": 0.5},
        detail_units={"monte_carlo_p": unit, "share": "%"},
    )
    book = read(Report([test]))
    summary, table = main_table(book["Summary"]), main_table(book["test"])
    cells = [summary[name][0] for name in ("value", "yellow", "red", "p_value")]
    assert {c.number_format for c in (*cells, *table["value"], *table["p_value"])} == {"0.0000"}
    assert [c.number_format for c in main_table(book["Details"])["value"]] == ["0.0000", "0.00%"]
    assert values(summary["p_side"] + summary["registry_ids"]) == ["one-sided", "r_1, r_2"]
    assert "The table's p-values are one-sided." in values(book["test"]["A"])


@pytest.mark.parametrize(("kind", "heading"), [("sampling", "Sum of weights"), ("frequency", "n")])
def test_sums_of_sampling_weights_are_not_called_rows(kind, heading):
    params = {"weight": "w", "weight_kind": kind}
    bins = {"bins": {"age": {"bin": ["young"], "n": [2.5]}}}
    sheet = read(Report([result("a", params=params, table={"n": [2.5]}, details=bins)]))["a"]
    assert list(main_table(sheet)) == [heading]
    assert ("feature", "bin", heading) in [row[:3] for row in sheet.values]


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


def test_long_labels_keep_every_digit():
    labels = [12345678901234567, 12345678901234568, 123456789012345]
    table = {"level": labels, "segment": [0.3, 0.1 + 0.2, 0.5]}
    found = main_table(read(Report([result("ids", table=table)]))["ids"])
    assert values(found["level"]) == ["12345678901234567", "12345678901234568", 123456789012345]
    assert found["level"][2].number_format == "0"
    assert values(found["segment"]) == [0.3, "0.30000000000000004", 0.5]


@pytest.mark.parametrize("letter", ["x", "\U0001f600"])
def test_text_too_long_for_a_cell_is_marked(letter):
    notes = [letter * 40_000, "x" * 32_767]
    cut, whole = main_table(read(Report([result("long", table={"note": notes})]))["long"])["note"]
    assert cut.value.startswith("[Cut from 40,000 characters.")
    assert cut.value.endswith(letter * 16_000)
    assert len(cut.value.encode("utf-16-le")) <= 2 * 32_767
    assert whole.value == notes[1]


def test_wrapped_text_has_the_height_that_it_needs(validated):
    sheet = read(validated)["Summary"]
    for cell in main_table(sheet)["message"]:
        lines = len(cell.value) / sheet.column_dimensions[cell.column_letter].width
        assert lines <= 1 or cell.alignment.wrap_text
        assert (sheet.row_dimensions[cell.row].height or 15) >= 15 * lines


@pytest.mark.slow
@pytest.mark.skipif(
    not (shutil.which("soffice") and shutil.which("pdftohtml")), reason="needs LibreOffice, Poppler"
)
def test_the_printed_pages_are_legible(validated, tmp_path):
    wide = result("wide", table={f"column {n}": [f"cell {n}"] for n in range(60)})
    Report([*validated.values(), wide]).to_excel(tmp_path / "report.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", "pdf", "report.xlsx"]
    subprocess.run(convert, cwd=tmp_path, check=True)
    extract = ["pdftohtml", "-xml", "-zoom", "1", "-stdout", "report.pdf"]
    printed = subprocess.check_output(extract, cwd=tmp_path, text=True)
    # Columns are measured in the font's digits, so a wider substitute shrinks the page further.
    smallest = 7 if re.search("Calibri|Carlito", printed) else 5
    assert min(map(int, re.findall(r'<fontspec [^>]*size="(\d+)"', printed))) >= smallest
    assert "cell 59" in printed
