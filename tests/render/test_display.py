"""The terminal and the notebook."""

import re

from skvalid.render.labels import text_width
from skvalid.results import Report
from tests.render.gallery import FOREIGN, SCRIPT, result


def test_a_printed_report_has_the_verdict_every_check_and_the_findings(validated):
    lines = str(validated).splitlines()
    assert lines[0] == f"Model validation report: {validated.light.upper()}"
    assert set(validated) <= {line.split()[0] for line in lines if line}
    assert all(f"- {finding.name}: " in str(validated) for finding in validated.findings)
    assert max(map(len, lines)) <= 100


def test_a_printed_report_colours_only_what_counts(awkward):
    text = str(awkward)
    assert re.search(r"^doubtful +30% +10% to 70% +≤ 60% +≤ 40% +red$", text, re.MULTILINE)
    assert re.search(r"^weak +30% +above 60%$", text, re.MULTILINE)
    assert "- brier and ece were skipped. Each needs probabilities." in text
    assert "- (missing): red, with findings in vif" in text
    assert repr(awkward["doubtful"]).startswith("doubtful: red, not conclusive")


def test_a_long_table_is_cut_and_says_so(awkward):
    for shown in (repr(awkward["many"]), awkward["many"]._repr_html_()):
        assert "feature_009" in shown
        assert "feature_020" not in shown
        assert "has all 200 rows" in shown


def test_wide_characters_keep_columns_in_line():
    lines = repr(result("names", table={"feature": FOREIGN, "n": [1, 20]})).splitlines()[-3:]
    assert len(set(map(text_width, lines))) == 1


def test_control_characters_do_not_reach_the_terminal():
    check = result("\x1b[2J", table={"feature": ["a\x1b[2J"]}, light="red", conclusive=True)
    assert "\x1b" not in repr(check) + repr(Report([check]))


def test_notebook_output_is_inert_and_takes_the_themes_colours(awkward):
    for shown in (awkward._repr_html_(), awkward[SCRIPT]._repr_html_()):
        assert not re.search('<(script|style|a |img (?!src="data:image/png;base64,))', shown)
        assert "&lt;img src=x" in shown
        styles = re.findall(r'style="(.*?)"', shown)
        assert all(("color:" in style) == ("background:" in style) for style in styles)
