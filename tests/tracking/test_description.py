import html
import math
import re

from skvalid import Light, Review
from skvalid.results import Answer, Ground
from skvalid.tracking.description import with_lights

RED = {"value": 1, "light": "red"}


def lines_of(report, label=None):
    text = html.unescape(with_lights("", report, "v", 3, label).replace("&emsp;", ""))
    return [line for line in text.splitlines()[1:-1] if line]


def test_it_leads_with_the_verdict_and_colours_only_what_counts(report_of):
    gini = {"value": 0.39, "interval": (0.35, 0.43), "unit": "%", "direction": "higher"}
    gini |= {"thresholds": (0.6, 0.4), "light": "red", "conclusive": False}
    # A passed test, with the unit that reports of format 1 gave a p-value.
    test = {"value": 0.25, "p_value": 0.25, "unit": "%", "direction": "higher"}
    test |= {"thresholds": (0.05, 0.01), "conclusive": False}
    report = report_of(
        {"table": {"light": None}, "test": test, "gini": gini},
        answers={"ranking": Answer("It is weak.", (Ground("gini", Light.YELLOW, Light.YELLOW),))},
        default_limits=["gini"],
        title="Retail PD",
    )
    assert lines_of(report, "2025-03") == [
        "**Verdict: 🟡 yellow.** Retail PD, 2025-03 (step 3), under `v`.",
        "Ranking is yellow. Yellow usually calls for an explanation and closer monitoring, while "
        "the model stays in use.",
        "- 🟡 yellow: **Does the model put the cases in the right order?** It is weak.",
        "|Check|Light|Value|95% interval|Yellow|Red|Limits|",
        "|---|---|---|---|---|---|---|",
        "|gini|🟡 yellow|39%|35% to 43%|≤ 60%|≤ 40%|default|",
        "|test||p = 0.25||||usually above 0.05|",
        "The whole report is the artifact `v/report.html`.",
    ]


def test_a_review_stands_beside_the_computed_verdict(report_of):
    review = Review(
        "Fit for use.",
        author="Ann",
        date="2026-01-05",
        comments={"psi": "A new channel."},
        overrides={"verdict": ("green", "It was planned.")},
        actions=[{"title": "Refit", "severity": "low", "owner": "Bo", "due": "2026-06-30"}],
    )
    lines = lines_of(report_of({"psi": {"value": 1, "light": "red"}}).reviewed(review))
    assert lines[0].startswith("**Verdict: 🔴 red.**")
    assert lines[3:7] == [
        "**Review by Ann, 2026-01-05.** Fit for use.",
        "- Override of verdict from red to green: It was planned.",
        "- Action (low, Bo, due 2026-06-30, open): Refit",
        "- Comment on psi: A new channel.",
    ]


def test_a_long_description_keeps_the_worst_lights_and_counts_the_rest(report_of):
    values = {f"check_{i}": 0.5 for i in range(400)} | {"last": {"value": math.inf, "light": "red"}}
    text = with_lights("Mine. " * 500, report_of(values), "v", 0)
    assert 7_900 < len(text) <= 8_000
    assert "|last|🔴 red|∞|" in text.replace("&emsp;", "")
    assert f"Not shown: {400 - text.count('|check_')} checks." in text


def test_a_long_review_does_not_push_out_the_verdict(report_of):
    report = report_of(dict.fromkeys("abcdefg", 1))
    review = Review("*" * 9_000, comments=dict.fromkeys(report, "*" * 9_000))
    assert "**Verdict: 🟢 green.**" in with_lights("", report.reviewed(review), "v", 0)


def test_a_description_keeps_the_users_text_and_other_prefixes(report_of):
    text = with_lights("Before", report_of({"old": 1}), "a", 0)
    text = with_lights(text, report_of({"second": 1}), "b", 0) + "\nAfter"
    text = with_lights(text, report_of({"new": 1}), "a", 1)
    assert re.findall("Before|old|new|second|After", text) == ["Before", "new", "second", "After"]
    assert with_lights("x" * 7_990, report_of({"a": 1}), "a", 0) == "x" * 7_990


def test_users_text_is_inert_in_the_description(report_of):
    name, end = "<b>x</b>|[a](b)\n# `c` _d_ :e:f www.f.test", "<!-- /skvalid v -->"
    review = Review(end, author=end, comments={name: end}, overrides={name: ("red", end)})
    report = report_of({name: {"light": "red", "message": end}}, title=end, review=review)
    text = with_lights("", report, "v", 0, end)
    cell = next(line for line in text.splitlines() if re.match(r"\|.*www", line)).split("&emsp;")[0]
    assert re.fullmatch(r"\|([a-z ]|&#\d+;)+", cell)
    assert text.count("<") == 2


def test_the_worst_prefix_leads_even_if_the_first_took_all_the_room(report_of):
    green = report_of({f"check_{i}": 0.5 for i in range(400)})
    text = with_lights(with_lights("Mine.", green, "a", 0), report_of({"g": RED}), "backtest", 0)
    for _ in range(2):
        assert len(text) <= 8_000
        assert text.startswith("Mine.")
        assert re.findall(r"Verdict: . (\w+).*under `(\w+)`", text) == [
            ("red", "backtest"),
            ("green", "a"),
        ]
        assert "|g&emsp;|" in text
        text = with_lights(text, green, "a", 1)
    text = with_lights(text, report_of({"g": 1}), "backtest", 1)
    text = with_lights(text, report_of({"g": RED}), "a", 2)
    assert re.findall(r"under `(\w+)`", text) == ["a", "backtest"]


def test_text_after_a_section_that_lost_its_end_is_kept(report_of):
    text = "<!-- skvalid v --> Mine."
    for step in range(2):
        text = with_lights(text, report_of({"a": 1}), "v", step)
    assert "Mine." in text
