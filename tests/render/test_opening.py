"""What a committee reads first, in the page, the notebook and the text."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from skvalid import Review, Suite, checks
from skvalid.render import tables
from skvalid.render.bin_tables import bins_worst_first
from skvalid.render.figures.layout import worst_rows
from skvalid.render.outline import Outline
from skvalid.results import Answer, Axis, Heatmap, Layer, Light, Plot, Report
from skvalid.results.answers import Ground
from tests.render.gallery import FEATURE, GRADE, SCRIPT, result
from tests.render.test_page import part, visible

# Grade A has 100 rows with 2 defaults at a PD of 2%, and grade B 50 with 20 at 10%.
BOOK = pd.DataFrame(
    {
        "y": np.repeat([1, 0, 1, 0], [2, 98, 20, 30]),
        "p": np.repeat([0.02, 0.1], [100, 50]),
        "other": 0.3,
        "grade": np.repeat(["A", "B"], [100, 50]),
        "w": 3.0,
    }
)
ROLES = {"target": "y", "prediction": "p", "grade": "grade"}


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


FORMATS = {
    "page": lambda report: words(visible(report)),
    "notebook": lambda report: words(report._repr_html_()),
    "text": lambda report: " ".join(repr(report).split()),
}
in_every_format = pytest.mark.parametrize("show", FORMATS.values(), ids=FORMATS)


def judged(**header):
    """A report in which one red counts as yellow, another not at all, and a green as green."""
    lit = {"thresholds": (0.1, 0.25), "conclusive": True}
    results = [
        result("psi", title="Shift", light="red", registry_ids=("r_4_5_PSI_model",), **lit),
        result("lift", light="red", **lit),
        result("own", light="green", **lit),
    ]
    grounds = Ground("psi", Light.YELLOW, Light.YELLOW), Ground("own", Light.GREEN, Light.GREEN)
    answers = {"stability": Answer("The PSI is 0.3.", grounds)}
    return Report(results, answers=answers, default_limits=["psi", "lift"], **header)


@in_every_format
def test_the_opening_says_what_the_colour_calls_for_and_explains_its_terms(show):
    text = show(judged())
    order = [
        "Stability is yellow.",
        "Yellow usually calls for an explanation and closer monitoring, while the model stays in",
        "The PSI is 0.3.",
        "PSI: How far the mix of cases has moved from the reference; 0 is no change.",
        "Reference: The sample to compare with, usually the one that the model was built on.",
    ]
    places = [text.index(sentence) for sentence in order]
    assert places == sorted(places)
    assert "Gini" not in text


def test_only_what_counts_against_the_model_is_unfolded():
    page = visible(judged())
    assert re.findall(r'id="(check-\d)" open', page) == ["check-1"]
    assert "It counts as yellow, because" in page
    assert "■ red" not in page
    assert "Registry r_4_5_PSI_model" in words(page)


@in_every_format
def test_no_row_is_worse_than_what_its_check_counts_as(show):
    table = {"feature": ["moved", "noisy"], "light": ["red", "red"], "conclusive": [True, False]}
    shift = replace(judged()["psi"], table=table, row_alarms=("red", "green"))
    report = judged().with_header(results=[shift, judged()["lift"], judged()["own"]])
    assert not re.search(r"\bred\b", re.sub("yellow +red", "", show(report)))
    assert re.search("moved ▲ yellow noisy ● green", FORMATS["page"](report))
    assert report["psi"].light == "red"


def test_a_further_measure_has_its_usual_limit_and_no_colour():
    ks = checks.KS(target="y", prediction="p", thresholds=(0.9, 0.8), advisory=True).evaluate(BOOK)
    page = FORMATS["page"](Report([ks]))
    assert "usually above 90%" in page
    assert not re.search(r"\b(red|yellow) limit|■", page)


def test_a_figure_appears_once_and_a_sound_data_check_is_one_line(validated):
    page = validated.to_html()
    assert "Figure: Gini" in page
    assert not re.search("Figure: (Accuracy ratio|Leakage|Sample overlap)", page)


def test_a_difference_of_gini_is_in_points():
    table, units = {"feature": ["a"], "value": [0.035]}, {"value": "points"}
    gap = result("gap", value=0.03, interval=(0.01, 0.05), unit="points", table=table, units=units)
    page = FORMATS["page"](Report([gap]))
    assert all(text in page for text in ("3 points", "1 to 5 points", "3.50 points"))
    assert "3%" not in page


@pytest.mark.parametrize(
    ("due", "status", "is_marked"),
    [("2026-03-30", "open", True), ("2026-03-31", "open", False), ("2026-03-30", "closed", False)],
)
def test_an_action_is_overdue_on_the_day_of_the_review(due, status, is_marked):
    action = {"title": "Refit", "severity": "high", "due": due, "status": status}
    text = FORMATS["page"](judged(review=Review(date="2026-03-31", actions=[action])))
    assert (f"{status}, overdue" in text) == is_marked


@in_every_format
def test_the_review_is_shown_as_typed(show):
    review = Review(
        f"Fit for use.\n{SCRIPT}",
        author="Unit <i>",
        date="2026-03-31",
        **{name: f"The <b>{name}." for name in ("scope", "method", "limitations")},
        comments={name: f"<b>On {name}." for name in ("verdict", "stability", "lift", "hhi")},
        overrides={"stability": ("green", "<b>Known."), "psi": ("yellow", "<b>New channel.")},
        actions=[{"title": "<b>Refit", "severity": "high", "owner": "Team", "due": "2026-06-30"}],
        sign_off=[{"role": "<b>Chair", "name": "Ana", "date": "2026-04-01"}],
    )
    text = show(judged(skipped={"hhi": "It needs grades."}, review=review))
    said = [f"Fit for use. {SCRIPT}", "Unit <i>, 2026-03-31", review.scope, review.method]
    said += [review.limitations, *review.comments.values(), "<b>Known.", "<b>New channel."]
    said += ["<b>Refit", "high", "Team", "2026-06-30", "<b>Chair", "Ana", "2026-04-01"]
    assert [one for one in said if one not in text] == []
    assert re.search(r"(?i)yellow;? validator: (● )?green", text)
    assert re.search(r"(?i)yellow;? validator: (▲ )?yellow", text)


@in_every_format
def test_skipped_checks_are_named_by_their_titles(show):
    skipped = {"hhi": "It needs grades.", "cier": "It needs grades.", "mine": "It needs dates."}
    text = show(judged(skipped=skipped, skipped_titles={"hhi": "Concentration", "cier": "CIER"}))
    assert "Concentration and CIER were skipped. Each needs grades." in text
    assert "mine was skipped. It needs dates." in text


@pytest.mark.parametrize(
    ("kind", "heading", "sentence"),
    [
        (None, "Sum of weights", "Rows are weighted by w, so counts are sums of sampling weights."),
        ("frequency", "Rows", "Each row counts as often as w says."),
    ],
)
def test_sums_of_sampling_weights_are_not_called_rows(kind, heading, sentence):
    report = Suite([checks.HHI()], grade="grade", weight="w", weight_kind=kind).evaluate(BOOK)
    columns = {column.heading: column.cells for column in tables.result_columns(report["hhi"])}
    assert columns[heading] == ["300", "150"]
    assert report["hhi"].figure().layout.yaxis.title.text == heading
    assert sentence in part(visible(report), "verdict")


@pytest.mark.parametrize("unit", ["p", "%"], ids=["today", "format 1"])
def test_p_values_are_fractions_with_their_side(unit):
    check = result(
        "test",
        value=0.031,
        p_value=0.031,
        p_side="one-sided",
        unit=unit,
        direction="higher",
        thresholds=(0.05, 0.01),
        table={"grade": ["A", "B"], "value": [0.4, 0.0], "p_value": [0.4, 0.0]},
        units={"value": unit, "p_value": unit},
        details={"monte_carlo_p": 0.03, "captured": 0.25},
        detail_units={"captured": "%"},
    )
    assert (tables.value_text(check), tables.p_text(check)) == (
        "p = 0.031",
        "p-value (one-sided): 0.031",
    )
    assert tables.limit_texts(check) == ("≤ 0.05", "≤ 0.01")
    assert tables.result_columns(check)[1:] == [
        ("p-value (one-sided)", "number", ["0.4", "<0.0001"])
    ]
    adjusted = replace(check, key="grade_ordering", table={"value": [0.8], "p_value": [0.4]})
    assert tables.result_columns(adjusted)[0] == ("Adjusted p-value", "number", ["0.8"])
    assert tables.detail_texts(check) == [
        "Monte Carlo p-value: 0.03",
        "Share of defaults captured: 25%",
    ]


def test_one_table_by_grade_stands_for_those_that_agree():
    suite = [
        checks.Jeffreys(),
        checks.CalibrationByGrade(),
        checks.ObservedToExpectedByGrade(),
        checks.BinomialTest(prediction="other"),
    ]
    table = Outline(Suite(suite, **ROLES).evaluate(BOOK)).grade_table
    assert set(table.names) == {"jeffreys", "calibration_by_grade", "observed_to_expected_by_grade"}
    columns = {column.heading: column.cells for column in table.columns}
    assert columns["Rows"] == ["100", "50"]
    assert columns["Mean PD"] == ["2%", "10%"]
    assert columns["Default rate"] == ["2%", "40%"]
    assert columns["Defaults against expected"][1] == "300.00%"
    assert list(map(str, columns["Jeffreys test"])) == ["green", "red"]


def test_a_questions_figure_is_of_what_gave_it_its_light_and_shows_the_worst_rows(awkward):
    names, lights = list("abcdefghij"), ["green"] * 8 + ["yellow", "red"]
    chart = Plot(FEATURE, Axis("PSI"), (Layer("bars", "PSI", names, range(10), lights=lights),))
    calm = result("psi", awkward["square"].chart, topic="stability", light="green")
    moved = result("moved", replace(chart, horizontal=True), topic="stability", light="red")
    (question,) = Outline(Report([calm, moved])).questions
    figure, caption = question.figures[0]
    assert caption == "moved: the worst 8 of 10"
    layer = figure.chart.layers[0]
    assert (layer.x, layer.y) == (tuple("jiabcdef"), (9, 8, 0, 1, 2, 3, 4, 5))
    assert Report([calm, moved])._repr_html_().count('<img src="data:image/png;base64,iVBOR') == 1


def test_a_cut_grid_keeps_its_worst_rows_and_a_matrix_its_strongest_pair():
    lights = [["green"], ["red"], ["red"]]
    grid = Heatmap(GRADE, FEATURE, Axis("PSI"), ["A"], list("abc"), [[9], [1], [2]], lights=lights)
    assert worst_rows(grid, 2).rows == ("c", "b")
    cells = [[1, 0.1, -0.9], [0.1, 1, 0.2], [-0.9, 0.2, 1]]
    cut = worst_rows(Heatmap(FEATURE, FEATURE, Axis("r"), list("abc"), list("abc"), cells), 2)
    assert (cut.rows, cut.columns, cut.values) == (("a", "c"), ("a", "c"), ((1, -0.9), (-0.9, 1)))


def test_bins_are_drawn_worst_feature_first():
    table = {"feature": list("abc"), "value": [0.01, 0.3, 0.6], "light": ["green", "red", "red"]}
    bins = {"bin": ["low", "high"], "reference": [0.5, 0.5], "current": [0.2, 0.8]}
    check = result("psi", table=table, details={"bins": dict.fromkeys("abc", bins)})
    worst, second = bins_worst_first(check, 2)
    assert (worst.feature, second.feature) == ("c", "b")
    layers = {layer.name: layer.y for layer in worst.chart.layers}
    assert layers == {"Reference": (0.5, 0.5), "Current": (0.2, 0.8)}
    assert '<a href="#feature-1">c</a>' in visible(Report([check]))


def test_the_segment_table_has_intervals(awkward):
    one = Report([awkward["doubtful"]])
    page = visible(one.with_header(segments={"cards": one}, by="product"))
    assert "red 30% 10% to 70%" in words(part(page, "segments"))


def test_long_names_and_numbers_keep_the_text_within_its_width():
    long = {"value": -123456789012.0, "interval": (-2e14, 2e14), "thresholds": (1e11, 1e12)}
    check = result("x" * 150, light="yellow", conclusive=True, direction="zero", **long)
    assert max(map(len, repr(Report([check], title="y" * 150)).splitlines())) <= 100
