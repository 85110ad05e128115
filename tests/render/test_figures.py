import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skvalid.render.labels import shorten_apart, text_width
from skvalid.results import Axis, Heatmap, Layer, Panels, Plot, Report, Rule
from tests.render.gallery import FEATURE, GRADE, RATE, charts, result


def figure_of(*layers, y=RATE, **options):
    return result("check", Plot(GRADE, y, layers, **options)).figure()


def test_a_bare_number_has_no_figure():
    assert result("bare").figure() is None


@pytest.mark.parametrize(("name", "chart"), charts().items())
def test_plotly_accepts_every_kind_of_chart(name, chart):
    figure = result(name, chart).figure()
    assert figure.layout.title.text == name
    assert figure.layout.xaxis.title.text
    assert figure.layout.yaxis.title.text


def test_an_infinite_bar_is_the_longest_and_keeps_its_light(awkward):
    bars = awkward["vif"].figure().data[0]
    assert 6 < bars.x[0] < math.inf
    assert bars.marker.color[0] == bars.marker.color[1]
    assert bars.marker.pattern.shape[:2] == ("/", "")


def test_intervals_keep_their_ends():
    bars = figure_of(Layer("bars", "Rate", ["A"], [0.3], [0.25], [0.5])).data[0]
    assert (bars.error_y.arrayminus[0], bars.error_y.array[0]) == pytest.approx((0.05, 0.2))


def test_labels_that_look_like_numbers_or_dates_stay_categories():
    layer = Layer("bars", "Rate", ["2011-03", 7, "0"], [0.1, 0.2, 0.3])
    layout = figure_of(layer, rules=(Rule("x", 7),)).layout
    assert (layout.xaxis.type, layout.xaxis.categoryarray) == ("category", ("2011-03", "7", "0"))
    assert layout.shapes[0].x0 == 1


def test_a_distant_threshold_is_in_view():
    layer = Layer("bars", "Rate", ["A"], [0.001])
    layout = figure_of(layer, rules=(Rule("y", 0.25, "red limit", "red"),)).layout
    assert layout.yaxis.range[1] > 0.25
    assert layout.shapes[0].name == "red limit 25%"


def test_a_heatmap_marks_the_cells_that_its_table_doubts():
    table = {
        "feature": ["age", "age"],
        "grade": ["A", "B"],
        "light": ["red", "red"],
        "conclusive": [True, False],
    }
    chart = Heatmap(GRADE, FEATURE, RATE, ["A", "B"], ["age"], [[0.5, 0.3]], lights=[["red"] * 2])
    assert list(result("grid", chart, table=table).figure().data[0].text[0]) == ["■ 50%", "□ 30%"]


@pytest.mark.parametrize("values", [[], [math.nan], [None], [math.inf, -math.inf], [0, 0], [1e300]])
@pytest.mark.parametrize("scale", ["linear", "log"])
def test_degenerate_values_reach_a_figure_and_a_page(values, scale):
    labels, axis = list(range(len(values))), Axis("Value", scale=scale)
    marks = ("line", "step", "points", "connected", "bars", "guide", "band")
    layers = [Layer(mark, mark, labels, values, values, values) for mark in marks]
    panels = [Plot(GRADE, axis, (layer,), horizontal=layer.mark == "bars") for layer in layers]
    for colours in ("sequential", "diverging", "density"):
        panels.append(Heatmap(GRADE, FEATURE, axis, labels, ["age"], [values], colours))
    check = result("check", Panels(tuple(map(str, range(len(panels)))), tuple(panels), switch=True))
    assert len(check.figure().layout.updatemenus[0].buttons) == len(panels)
    assert Report([check]).to_html().count('<button type="button" value=') == len(panels)


@given(st.lists(st.text("ab借", min_size=8, max_size=40), unique=True, max_size=12))
def test_shortened_names_stay_distinct(names):
    short = shorten_apart(names, 12)
    assert len(set(short)) == len(names)
    assert all(text_width(label) <= 12 + len(" (12)") for label in short)


def test_cells_in_different_units_are_not_shaded():
    chart = Heatmap(GRADE, FEATURE, Axis("Value"), ["A", "B"], ["age"], [[5e7, 0.3]], "none")
    (grid,) = result("check", chart).figure().data
    assert (len({colour for _, colour in grid.colorscale}), grid.showscale) == (1, False)
