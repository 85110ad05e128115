"""The manual's code runs, its links lead somewhere, and its catalogue is current."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from skvalid.checks.catalogue import built_in_checks

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_of(page):
    return "\n".join(
        re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    )


def run_alone(script, folder):
    """Run in a new process, since a page may define checks or set MLflow's global state."""
    done = subprocess.run(
        [sys.executable, script], cwd=folder, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda page: page.name)
def test_a_pages_code_runs(page, tmp_path):
    (tmp_path / "page.py").write_text(code_of(page), encoding="utf-8")
    run_alone("page.py", tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "script", sorted((ROOT / "examples").glob("*.py")), ids=lambda script: script.name
)
def test_an_example_runs(script, tmp_path):
    assert run_alone(script, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings
            ]


def test_the_catalogue_page_is_current():
    maker = runpy.run_path(str(ROOT / "docs" / "make_catalogue.py"))
    assert maker["PAGE"].read_text(encoding="utf-8") == maker["catalogue"](), (
        "run docs/make_catalogue.py"
    )


def test_each_question_recommends_one_check_and_names_only_checks_that_exist():
    page = (ROOT / "docs" / "questions.md").read_text(encoding="utf-8")
    questions = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["questions"]()
    assert len(questions) == len(re.findall(r"^\|.*\? \| `\w+` \|", page, re.M)) > 0
    named = {name for names in questions.values() for name in names}
    assert named <= {check.__name__ for check in built_in_checks()}


def test_related_checks_point_to_each_other():
    related = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["related"]
    assert "Start with ``ObservedToExpectedByGrade``" in related("Jeffreys")
    assert "``Jeffreys``" in related("ObservedToExpectedByGrade")
    assert "``Jeffreys``" in related("BinomialTest")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_command_installs_skvalid_by_name(page):
    # It is not on PyPI, so that name could fetch somebody else's package.
    by_name = r"pip install[^`\n]* [\"']?skvalid(?![\w/-]|(\[[\w,]+\])? @)"
    assert not re.findall(by_name, page.read_text(encoding="utf-8"))


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(
        r"^python3 .*pytest.*", (ROOT / "README.md").read_text(encoding="utf-8"), re.M
    )
    assert command in (ROOT / ".ci" / "run").read_text(encoding="utf-8")
