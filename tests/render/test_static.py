"""Pictures, judged by their pixels and by the text that matplotlib draws."""

import io
import math
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import RendererAgg
from PIL import Image, ImageColor

from skvalid.render.static import png
from skvalid.render.theme import BACKDROPS, BAR, SIGNALS
from skvalid.results import Axis, Heatmap, Layer, Panels, Plot, Report, Result, Rule
from tests.checks.every_check import book, each_check, run
from tests.render.gallery import FEATURE, GRADE, RATE, charts

# Old versions of matplotlib call names that pyparsing has deprecated.
pytestmark = pytest.mark.filterwarnings("error", "ignore:.*deprecated - use")

NAMES = [f"x{number}" for number in range(2_000)]


def picture(chart, **fields):
    return png(Result(name="check", key="check", chart=chart, **fields))


def where(content, colour):
    """Give a mask of the pixels that have a colour."""
    pixels = np.array(Image.open(io.BytesIO(content)).convert("RGB"))
    return (pixels == ImageColor.getrgb(colour)).all(axis=-1)


def lengths(mask):
    """Measure upright bars from left to right."""
    heights = mask.sum(axis=0)
    bars = np.split(heights, np.flatnonzero(np.diff(heights > 20)) + 1)
    return [bar.max() for bar in bars if bar.max() > 20]


@pytest.fixture
def written(monkeypatch):
    """The texts that reach the renderer. None of them may be mathtext."""
    texts, draw_text = [], RendererAgg.draw_text

    def record(self, gc, x, y, text, prop, angle, ismath=False, mtext=None):
        assert not ismath
        texts.append(text)
        draw_text(self, gc, x, y, text, prop, angle, ismath, mtext)

    monkeypatch.setattr(RendererAgg, "draw_text", record)
    return texts


def assert_fits_a_page(content):
    image = Image.open(io.BytesIO(content))
    width, height = np.divide(image.size, image.info["dpi"])
    assert width == pytest.approx(6.3, abs=0.01)
    assert height <= 8.51
    # Anything that is cut off would touch an edge.
    blank = where(content, "white")
    assert blank[[0, -1]].all()
    assert blank[:, [0, -1]].all()


def test_a_bare_number_has_no_picture():
    assert picture(None) is picture(Panels((), ())) is None


@pytest.mark.slow
@pytest.mark.parametrize("chart", charts().values(), ids=charts())
def test_every_kind_of_chart_fits_a_page(chart):
    assert_fits_a_page(picture(chart))


@pytest.mark.slow
@each_check()
def test_every_check_with_a_chart_has_a_picture(check):
    result = run(check, book(0, gaps=0.05), book(1, gaps=0.05))
    if result.chart is None:
        assert png(result) is None
    else:
        assert_fits_a_page(png(result))


@pytest.mark.parametrize("horizontal", [False, True])
@pytest.mark.parametrize("secondary", [False, True])
def test_bars_are_as_long_as_their_values(horizontal, secondary):
    bars = Layer("bars", "", ["A", "B", "C"], [400, 100, 200], secondary=secondary)
    content = picture(Plot(GRADE, RATE, (bars,), y2=Axis("Rows"), horizontal=horizontal))
    mask = where(content, BACKDROPS[0] if secondary else BAR)
    found = lengths(mask.T if horizontal else mask)
    assert np.divide(found, found[0]) == pytest.approx([1, 0.25, 0.5], abs=0.02)


def test_an_interval_and_a_rule_stand_at_their_values(written):
    bars = Layer("bars", "", ["A"], [0.4], [0.2], [0.6])
    content = picture(Plot(GRADE, RATE, (bars,), (Rule("y", 0.8, "red limit", "red"),)))
    top, base = np.flatnonzero(where(content, BAR).any(axis=1))[[0, -1]]
    rule = where(content, SIGNALS["red"].colour).sum(axis=1).argmax()
    middle = round(np.flatnonzero(where(content, BAR).any(axis=0)).mean())
    dark = np.array(Image.open(io.BytesIO(content)).convert("L"))[:base, middle + 3] < 110
    low_cap = np.flatnonzero(dark)[-1]
    assert 0.4 * (base - np.array([rule, low_cap])) / (base - top) == pytest.approx(
        [0.8, 0.2], abs=0.01
    )
    assert "red limit 80%" in written


def test_a_light_that_is_not_conclusive_is_hollow(written):
    chart = Plot(GRADE, RATE, (Layer("points", "", ["A"], [0.1], lights=["red"]),))

    def red_pixels(conclusive):
        table = {"grade": ["A"], "light": ["red"], "conclusive": [conclusive]}
        return where(picture(chart, table=table), SIGNALS["red"].colour).sum()

    assert 0 < red_pixels(False) < 0.7 * red_pixels(True)
    assert {"red", "red, not conclusive"} <= set(written)


def test_infinite_and_missing_values_are_named(written):
    bars = Layer("bars", "", list("ABC"), [math.inf, 2, None], lights=["red", "green", "grey"])
    picture(Plot(FEATURE, Axis("VIF"), (bars,), horizontal=True))
    assert {"■ ∞", "● 2", "◆ n/a"} <= set(written)


def test_users_text_stays_text(written):
    names = [r"$\frac{a$", "$x^2$", "_hidden", "Доход", "借", "款", "a\tb\nc"]
    layers = tuple(Layer("line", name, names, range(7)) for name in names[:3])
    picture(Plot(Axis(names[1], scale="category"), RATE, layers), title=names[0])
    assert [written.count(name) for name in names[:4]] == [3, 3, 2, 1]
    assert {"‹501F›", "‹6B3E›", "a b c"} <= set(written)


@pytest.mark.parametrize("horizontal", [False, True])
def test_long_names_fit(horizontal):
    names = [f"{'W' * 150}{number}{'借' * 150}" for number in range(3)]
    layers = tuple(Layer("bars", name, names, [1e9, 2e9, 3e9]) for name in names[:2])
    plot = Plot(Axis(names[0], scale="category"), Axis(names[1]), layers, horizontal=horizontal)
    assert_fits_a_page(picture(plot, title=names[2]))


def test_of_many_features_the_worst_are_shown(written):
    values, lights = np.linspace(0.9, 0.5, 2_000), ["green"] * 2_000
    lights[700], lights[1_999] = "grey", "red"
    bars = Layer("bars", "", NAMES, values, lights=lights)
    assert_fits_a_page(picture(Plot(FEATURE, RATE, (bars,), horizontal=True)))
    assert set(written) & set(NAMES) == {"x700", "x1999", *NAMES[:34]}
    assert "Of 2,000 entries, the 36 worst are shown." in written


def test_without_lights_the_checks_own_order_decides(written):
    picture(Plot(FEATURE, RATE, (Layer("bars", "", NAMES, range(2_000)),), horizontal=True))
    assert set(written) & set(NAMES) == set(NAMES[:36])
    assert "Of 2,000 entries, the first 36 are shown." in written


def test_a_large_matrix_keeps_its_strongest_pair(written):
    values = np.eye(200)
    values[150, 199] = values[199, 150] = -0.9
    picture(Heatmap(FEATURE, FEATURE, RATE, NAMES[:200], NAMES[:200], values, "diverging"))
    assert written.count("x150") == written.count("x199") == 2
    assert "Of 200 entries, the 36 with the largest values are shown." in written


def test_a_crowded_grid_keeps_the_shape_of_each_light():
    def red_pixels(n_red):
        lights = [["red"] * n_red + ["green"] * (40 - n_red)]
        grid = Heatmap(GRADE, FEATURE, RATE, range(40), ["age"], [[0.123] * 40], lights=lights)
        return where(picture(grid), SIGNALS["red"].colour).sum()

    assert red_pixels(21) > 5 * red_pixels(1)


def test_of_many_panels_the_worst_are_shown(written):
    lights = ["green"] * 99 + ["red"]
    plots = [Plot(GRADE, RATE, (Layer("bars", "", ["A"], [1], lights=[one]),)) for one in lights]
    assert_fits_a_page(picture(Panels(NAMES[:100], plots, switch=True)))
    assert {"x99", "Of 100 charts, the 6 worst are shown."} <= set(written)


@pytest.mark.slow
@pytest.mark.parametrize("values", [[], [None], [math.inf, -math.inf], [0, 0], [1e300], [1e-300]])
@pytest.mark.parametrize("scale", ["linear", "log"])
def test_degenerate_values_are_drawn_without_a_warning(values, scale):
    labels, axis = list(range(len(values))), Axis("Value", scale=scale)
    marks = ("line", "step", "points", "connected", "bars", "guide", "band")
    days = [f"2025-01-0{label + 1}" for label in labels]
    for x, places in ((GRADE, labels), (axis, values), (Axis("Day", scale="date"), days)):
        layers = [Layer(mark, mark, places, values, values, values) for mark in marks]
        for horizontal in (False, True):
            assert_fits_a_page(picture(Plot(x, axis, layers, horizontal=horizontal)))
    for colours in ("sequential", "diverging", "density", "none"):
        grid = Heatmap(GRADE, FEATURE, axis, labels, ["age"], [values], colours)
        assert_fits_a_page(picture(grid))


def test_the_users_style_changes_no_byte_and_is_left_alone():
    chart = charts()["by_grade"]
    plain = picture(chart)
    style = {"font.size": 30, "text.usetex": True, "axes.facecolor": "black", "savefig.dpi": 10}
    with matplotlib.rc_context(style):
        assert picture(chart) == plain
        assert {name: matplotlib.rcParams[name] for name in style} == style


ANOTHER_PROCESS = """
import sys
from skvalid import Report
from skvalid.render.static import png

assert "matplotlib" not in sys.modules
sys.stdout.buffer.write(png(Report.from_json(sys.stdin.read())["check"]))
assert "matplotlib.pyplot" not in sys.modules
"""


@pytest.mark.slow
def test_another_process_draws_the_same_bytes_without_pyplot():
    result = Result(name="check", key="check", chart=charts()["beside"])
    command, given = [sys.executable, "-c", ANOTHER_PROCESS], Report([result]).to_json().encode()
    drawn = subprocess.run(command, input=given, capture_output=True, check=True)
    assert drawn.stdout == png(result)
