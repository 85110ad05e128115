"""Pages and figures in a real browser."""

import json
import shutil
import subprocess

import pytest

from skvalid.render.html.page import render_figure_page
from skvalid.render.one_light import for_pages
from skvalid.results import Axis, Layer, Plot, Report, Review
from tests.render.gallery import FEATURE, HOSTILE, LONG, NAMES, SCRIPT, result

MARKS = ".barlayer .point, .scatterlayer .js-line, .scatterlayer .point, .heatmaplayer image"
SHEET = {"width": 688, "height": 1000}

pytestmark = pytest.mark.slow


def unfold(page, folds="details.check"):
    """Open folds, and wait until the figures in them are drawn."""
    page.locator(folds).evaluate_all("all => all.forEach(fold => { fold.open = true; })")
    waiting = "figure:not([data-width], details:not([open]) *)"
    page.wait_for_selector(waiting, state="detached", timeout=120_000)
    return page


@pytest.fixture(scope="module")
def page(visit, awkward):
    return unfold(visit(awkward.to_html()))


def section(page, report, name):
    return page.locator(f"#check-{list(report).index(name) + 1}")


def texts(scope, selector):
    return scope.locator(selector).all_text_contents()


def count_marks(scope):
    script = "(plots, marks) => plots.map(plot => plot.querySelectorAll(marks).length)"
    return scope.locator(".plot").evaluate_all(script, MARKS)


def test_every_kind_of_chart_is_drawn(page, awkward):
    marks = count_marks(page.locator(".evidence"))
    extra_panels = len(awkward["beside"].chart.charts) - 1
    assert len(marks) == sum(r.chart is not None for r in awkward.values()) + extra_panels
    assert all(marks)
    assert page.complaints == []


def test_a_real_report_draws_every_figure_with_titled_axes(visit, validated):
    page = unfold(visit(validated.to_html()), "main details")
    marks = count_marks(page)
    assert len(marks) >= sum(check.chart is not None for check in for_pages(validated).values())
    assert all(marks)
    assert page.locator(".xtitle").count() == page.locator(".ytitle").count() == len(marks)
    assert page.complaints == []


def test_no_button_uploads_a_figure(page):
    buttons = page.locator(".modebar-btn").evaluate_all("all => all.map(b => b.dataset.title)")
    assert len(set(buttons)) == 4
    assert not any("share" in title.lower() or "cloud" in title.lower() for title in buttons)


def test_hostile_text_is_shown_as_typed(page, awkward):
    check = section(page, awkward, SCRIPT)
    ticks = texts(check, ".ytick text")[::-1]
    assert ticks[: -len(LONG)] == [str(name) for name in NAMES[: -len(LONG)]]
    assert ("3m" in ticks[-2], "6m" in ticks[-1]) == (True, True)
    assert texts(check, ".legendtext") == ["%{y} <b>", SCRIPT, "<b>cut</b>"]
    assert texts(check, ".xtitle") == [SCRIPT]
    cells = texts(check, ".evidence td:first-child")
    assert [cell.strip() for cell in cells] == list(map(str, NAMES))
    assert page.title() == f"PD model {SCRIPT}"
    assert page.locator("img, svg a, a:not([href^='#'])").count() == 0


@pytest.mark.parametrize("name", ["%{x}", SCRIPT, LONG[0]])
def test_hover_shows_the_whole_name_as_typed(page, awkward, name):
    plot = section(page, awkward, SCRIPT).locator(".plot")
    row = NAMES.index(name)
    plot.evaluate("(plot, n) => Plotly.Fx.hover(plot, [{curveNumber: 0, pointNumber: n}])", row)
    plot.locator(".hovertext", has_text=name).wait_for()
    assert texts(plot, ".hovertext tspan.line") == [name, f"%{{y}} <b>: {row + 1}"]


def test_infinite_and_undefined_values_are_visible(page, awkward):
    check = section(page, awkward, "vif")
    captions = [text.strip() for text in texts(check, ".textpoint")]
    assert captions == ["■ ∞", "■ 6", "▲ 3.1", "● 1.2", "◆ n/a"]
    widths = check.locator(".barlayer path").evaluate_all("all => all.map(b => b.getBBox().width)")
    assert widths[0] > widths[1] > 0


def test_buttons_and_dropdowns_change_the_view(page, awkward):
    check = section(page, awkward, "buttons")
    check.get_by_role("button", name="Dates").click()
    assert texts(check, ".xtitle, .ytitle, .y2title") == ["Date", "Amount"]
    check = section(page, awkward, "dropdown")
    check.locator("select").select_option(label=HOSTILE[3])
    assert texts(check, ".ytitle") == ["Axis 3"]
    assert "200" in texts(check, ".ytick")
    check = section(page, awkward, "many")
    check.locator("select").select_option(label="176–200 of 200")
    assert "feature_199" in texts(check, ".ytick text")
    assert page.complaints == []


def test_a_figure_on_its_own_switches_axes_and_rules(visit, awkward):
    page = visit(awkward["buttons"].figure().to_html(), ready=".updatemenu-button")
    seen = {}
    for label, title in [("Dates", "Amount"), ("Tests", "p-value"), ("Grades", "Default rate")]:
        page.locator(".updatemenu-button", has_text=label).click()
        page.locator(".ytitle", has_text=title).wait_for()
        seen[label] = (page.locator(".shapelayer path").count(), texts(page, ".y2title"))
        seen[label] += (texts(page, ".ytick")[-1],)
    assert seen == {
        "Dates": (1, [], "50"),
        "Tests": (1, [], "1"),
        "Grades": (0, ["Rows"], "25%"),
    }
    assert page.locator(".modebar-btn[data-title^='Share']").count() == 0
    assert page.complaints == []


def test_a_figure_page_works_in_a_sandboxed_frame(visit, awkward):
    page = visit(render_figure_page(awkward["buttons"]), ready="iframe", sandboxed=True)
    inside = page.frame_locator("iframe")
    inside.locator("body[data-drawn=true]").wait_for()
    inside.get_by_role("button", name="Tests").click()
    assert texts(inside, ".ytitle") == ["p-value"]
    assert all(count_marks(inside))
    assert page.complaints == []


def test_print_fits_every_figure_and_table_on_a_sheet(visit, awkward, tmp_path):
    names = {"feature": ["借款人过去十二个月的平均账户余额与授信额度之比"], "other": LONG[:1]}
    wide = result("wide", table={**names, **{f"month_{n}": [123456.0] for n in range(30)}})
    page = visit(Report([wide, awkward[SCRIPT], awkward["many"], awkward["beside"]]).to_html())
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    unfold(page, "details.printable")
    page.emulate_media(media="print")
    page.set_viewport_size(SHEET)
    boxes = "all => all.map(element => element.getBoundingClientRect().toJSON())"
    for box in page.locator("svg.main-svg").evaluate_all(boxes):
        assert 100 < box["height"] < 0.8 * SHEET["height"]
        assert box["right"] <= SHEET["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= SHEET["width"]
    if shutil.which("pdftotext"):
        command = ["pdftotext", tmp_path / "report.pdf", "-"]
        sheets = subprocess.check_output(command, encoding="utf-8").split("\f")[:-1]
        assert any("feature_199" in sheet for sheet in sheets)
        # The first row, the last row and the legend of the tall figure share a sheet.
        assert any(
            all(part in sheet for part in ("feature_000", "feature_024", "usual outer limit 5"))
            for sheet in sheets
        )


CUT_OFF = """() => {
  const edge = document.documentElement.clientWidth + 1;
  const shown = what => [...document.querySelectorAll(what)].filter(e => e.checkVisibility());
  const spills = text => {
    const [box, plot] = [text, text.closest(".plot")].map(e => e.getBoundingClientRect());
    return box.width && (box.left < plot.left - 1 || box.right > plot.right + 1);
  };
  const parts = shown("main :is(p, td, th, .light, figure)");
  return [
    ...parts.filter(part => part.getBoundingClientRect().right > edge),
    ...shown(".scroll").filter(box => box.scrollWidth > box.clientWidth + 1),
    ...shown(".plot text").filter(spills),
  ].map(part => part.textContent.slice(0, 60));
}"""


@pytest.mark.parametrize("width", [390, 1280])
def test_nothing_is_cut_off_and_the_contents_lead_to_each_part(visit, validated, width):
    review = Review(LONG[0], actions=[{"title": LONG[1], "severity": "low", "owner": "Risk"}])
    report = validated.reviewed(review).with_header(segments={"A": validated}, by="product")
    page = unfold(visit(report.to_html(), width=width), "main details")
    assert page.evaluate(CUT_OFF) == []
    if width < 1200:
        page.locator("nav summary").click()
    page.get_by_role("link", name="Calibration").first.click()
    heading = page.locator("h2", has_text="at the right level").bounding_box()
    assert 0 < heading["y"] < 150
    assert page.locator("nav details[open]").count() == 0
    assert page.complaints == []


def test_back_returns_from_a_finding(visit, awkward):
    page = visit(awkward.to_html())
    link = page.locator("#findings a").first
    link.scroll_into_view_if_needed()
    before = page.evaluate("scrollY")
    link.click()
    page.wait_for_function(f"() => scrollY > {before} + 500")
    page.go_back()
    page.wait_for_function(f"() => Math.abs(scrollY - {before}) < 5")


def test_a_click_on_a_light_in_the_legend_dims_nothing(visit, awkward):
    page = visit(Report([awkward["vif"]]).to_html())
    page.locator(".legend .traces").first.click()
    page.wait_for_timeout(500)
    opacities = page.locator(".legend .traces").evaluate_all("all => all.map(e => e.style.opacity)")
    assert set(opacities) == {"1"}


def test_labels_are_clear_of_error_bars(visit):
    bars = Layer(
        "bars", "Gap", list("abc"), [-0.3, -0.02, 0.2], [-0.5, -0.1, 0.1], [-0.1, 0.1, 0.3]
    )
    page = visit(Report([result("gap", Plot(FEATURE, Axis("Gap"), (bars,)))]).to_html())
    boxes = "all => all.map(element => element.getBoundingClientRect().toJSON())"
    labels, whiskers = (page.locator(s).evaluate_all(boxes) for s in (".textpoint text", ".yerror"))
    for label, whisker in zip(labels, whiskers, strict=True):
        assert label["top"] >= whisker["bottom"] or label["bottom"] <= whisker["top"]


def test_a_segments_label_is_whole_on_a_phone(visit):
    name = "home is joint.ownership and education is educ.5"
    chart = Plot(FEATURE, Axis("Gap"), (Layer("bars", "Gap", [name], [1]),), horizontal=True)
    page = visit(Report([result("weak", chart)]).to_html(), width=390)
    assert " ".join(texts(page, ".ytick tspan.line")) == name
    assert page.evaluate(CUT_OFF) == []


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on PATH")
def test_print_breaks_no_name_of_a_check_inside_a_word(visit, validated, tmp_path):
    page = visit(validated.to_html())
    page.add_style_tag(content="main > :not(#checks) { display: none }")
    page.pdf(path=tmp_path / "a.pdf", format="A4")
    printed = subprocess.check_output(["pdftotext", tmp_path / "a.pdf", "-"], text=True).split()
    assert {word for one in validated.counted for word in one.title.split()} <= set(printed)


def test_a_swipe_over_a_figure_scrolls_the_page(visit, awkward):
    page = visit(Report([awkward["vif"], awkward["many"]]).to_html(), width=390)
    plot = page.locator(".nsewdrag").first
    plot.scroll_into_view_if_needed()
    box, before = plot.bounding_box(), page.evaluate("scrollY")
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] - 5
    touch = page.context.new_cdp_session(page)
    for step in range(12):
        kind, points = "touchMove" if step else "touchStart", [{"x": x, "y": y - 12 * step}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        page.wait_for_timeout(30)
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert page.evaluate("scrollY") > before + 60


def test_a_features_name_opens_its_bins_inside_a_sandboxed_blob(visit, validated):
    check = validated["feature_psi"]
    content = json.dumps(Report([check]).to_html()).replace("<", "\\u003c")
    host = f"""<iframe sandbox="allow-scripts" width=900 height=700></iframe><script>
    const blob = new Blob([{content}], {{type: "text/html"}});
    document.querySelector("iframe").src = URL.createObjectURL(blob);</script>"""
    inside = visit(host, ready="iframe").frame_locator("iframe")
    inside.locator("body[data-drawn=true]").wait_for()
    inside.locator("#answers a").click()
    calmest = check.table.sort_values("value")["feature"].iloc[0]
    inside.get_by_role("link", name=calmest, exact=True).click()
    bins = inside.locator(f"#feature-{len(check.table)}")
    bins.locator(".xtitle", has_text=calmest).wait_for()
    assert texts(bins, ".legendtext") == ["Reference", "Current"]
    top, drawn, room = bins.locator(".plot").evaluate(
        "plot => [plot.getBoundingClientRect().top, plot.layout.width, plot.clientWidth]"
    )
    assert 0 < top < 400
    assert drawn == room


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on PATH")
def test_folded_checks_print_with_their_figures_unless_that_is_switched_off(
    visit, awkward, tmp_path
):
    page = visit(Report([awkward["vif"], awkward["square"]]).to_html())

    def printed():
        page.pdf(path=tmp_path / "report.pdf", format="A4")
        return subprocess.check_output(["pdftotext", tmp_path / "report.pdf", "-"], text=True)

    whole = printed()
    assert ("About square." in whole, "Predicted" in whole) == (True, True)
    assert not page.locator("#check-2").evaluate("fold => fold.open")
    page.get_by_label("Unfold them in print").uncheck()
    short = printed()
    assert ("About vif." in short, "square" in short, "About square." in short) == (
        True,
        True,
        False,
    )
