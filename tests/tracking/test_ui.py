"""A run in MLflow's own UI, reached by the clicks that the docs describe."""

import re
import shutil

import pytest

import skvalid

pytestmark = pytest.mark.slow
sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect

PATIENCE = 60_000


@pytest.fixture(scope="module")
def uri(server, books):
    uri = f"http://127.0.0.1:{server}"
    report = skvalid.validate(books.test, target="default", prediction="pd", title="Retail PD")
    review = skvalid.Review("Fit for *now*: see www.example.test.")
    skvalid.MlflowLogger("pd-model", uri).log(report.reviewed(review), label="2025-03")
    return uri


@pytest.fixture
def run_page(uri):
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not on PATH")

    def is_foreign(url):
        # The UI's chat assistant is no part of this test.
        return not url.startswith((f"{uri}/", "blob:", "data:")) or "/mlflow/assistant/" in url

    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 2000, "height": 1000})
        page.set_default_timeout(PATIENCE)
        page.route(is_foreign, lambda route: route.abort())
        page.goto(f"{uri}/")
        page.get_by_role("link", name="pd-model").click()
        page.wait_for_url(re.compile("workflowType"))
        page.get_by_text("Model training").first.click()
        page.get_by_role("link", name="Retail PD").first.click()
        yield page
        browser.close()


def open_artifact(page, *names):
    page.get_by_role("tab", name="Artifacts").click()
    for name in names:
        page.locator(f'[aria-label="{name}"]').first.click()


def test_the_description_reads_as_typed_and_a_default_figure_shows(run_page):
    run_page.get_by_text("Show more").first.click()
    heading = re.compile(r"Verdict: .*\. Retail PD, 2025-03 \(step 0\)\.")
    expect(run_page.get_by_text(heading)).to_be_visible()
    expect(run_page.get_by_text("Fit for *now*: see www.example.test.")).to_be_visible()
    expect(run_page.get_by_role("link", name="example.test")).to_have_count(0)
    expect(run_page.get_by_role("columnheader", name="95% interval")).to_be_visible()

    open_artifact(run_page, "validation", "figures", "gini.png")
    picture = run_page.get_by_role("img", name="validation/figures/gini.png")
    expect(picture).to_have_js_property("naturalWidth", 1008, timeout=PATIENCE)
    expect(picture).to_be_visible()


def test_a_link_works_inside_the_reports_pane(run_page):
    open_artifact(run_page, "validation", "report.html")
    pane = run_page.frame_locator("iframe")
    pane.locator("body[data-drawn=true]").wait_for(state="attached")
    link = pane.get_by_role("link", name="Are the predictions at the right level?").first
    check = pane.locator(link.get_attribute("href"))
    expect(check).not_to_be_in_viewport()
    link.click()
    expect(check).to_be_in_viewport(timeout=15_000)
