import dataclasses
import json
import math
from pathlib import Path

import pandas as pd
import pytest

from skvalid import InputError, Report, Result, ValidationError
from skvalid.results import Axis, Heatmap, Layer, Panels, Plot


def result(name, light, conclusive=True, **rest):
    return Result(
        name=name, key=name, light=light, conclusive=conclusive, message=f"{name}!", **rest
    )


HIDDEN = {"light": ["red", "yellow"], "conclusive": [False, True]}


def test_verdict_and_findings():
    report = Report(
        [
            result("row", "red", False, table=HIDDEN),
            result("noise", "red", False),
            result("advice", "red", advisory=True),
            result("fine", "green"),
            result("clear", "red"),
            result("unlit", None, None),
        ]
    )
    assert [finding.name for finding in report.findings] == ["clear", "row"]
    assert report.summary()["light"].tolist() == ["red", "red", "red", "green", "red", None]
    assert Report([report["advice"], report["fine"]]).light == "green"
    assert Report([report["unlit"]]).light is None


@pytest.mark.parametrize(
    ("member", "fails"),
    [
        (result("a", "green"), [False, False, False, False]),
        (result("a", "red", advisory=True), [False, False, False, False]),
        (result("a", "grey", False), [True, True, True, True]),
        (result("a", "yellow"), [False, False, True, True]),
        (result("a", "red", False), [True, False, True, False]),
        (result("a", "red", False, table=HIDDEN), [True, False, True, True]),
        (
            result("a", "yellow", False, not_judged={"x": "text"}),
            [True, True, True, True],
        ),
    ],
)
def test_the_gate(member, fails):
    def raises(light, conclusive_only):
        try:
            Report([member]).raise_on(light, conclusive_only=conclusive_only)
        except ValidationError as error:
            return "a!" in str(error)
        return False

    assert [raises(light, only) for light in ("red", "yellow") for only in (False, True)] == fails


def test_a_result_cannot_be_changed():
    made = result("a", "green", table={"value": [1.0]}, details={"bins": [1]})
    with pytest.raises(dataclasses.FrozenInstanceError):
        made.value = 2
    table = made.table
    table["value"] *= 100
    made.details["bins"].append(2)
    assert (made.table["value"][0], made.details) == (1, {"bins": [1]})


def test_a_results_dict_holds_the_values_of_its_table():
    table = {"mixed": [1, 2.5], "whole": [1, 2], "gap": [1, None], "text": ["a", math.nan]}
    made = result("a", "green", table=table)
    assert repr(made.to_dict()["table"]) == repr(made.table.to_dict("list"))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"a": "abc"}, {"a": ["abc"]}),
        ({"a": {"x": 1, "y": 2}}, {"a": [1, 2]}),
        ({"a": [1, 2], "b": [1.5]}, {"a": [1, 2], "b": [1.5, math.nan]}),
    ],
)
def test_an_irregular_table_is_read_as_pandas_reads_it(given, expected):
    made = result("a", "green", table=given)
    assert repr(made.to_dict()["table"]) == repr(expected)
    assert "<table" in Report([made]).to_html()


def test_neither_a_chart_nor_a_header_can_be_changed():
    axis = Axis("x")
    plot = Plot(axis, axis, [Layer("line", "a", [1], [2])])
    grid = Heatmap(axis, axis, axis, ["a"], ["b"], [[1]])
    report = Report(
        [result("a", "green", chart=Panels(["p", "g"], [plot, grid]))], fields={"f": [1]}
    )
    before, chart = report.to_json(), report["a"].chart
    for part in (chart.charts, plot.layers, plot.layers[0].y, grid.values[0]):
        with pytest.raises(TypeError):
            part[0] = 0
    with pytest.raises(AttributeError):
        report.title = "another"
    report.fields["f"].append(2)
    assert report.to_json() == before


def test_awkward_values_survive_strict_json(tmp_path):
    table = {
        "feature": [7, "7", "Доход"],
        "value": [math.inf, math.nan, 3e-300],
        "light": ["red", None, "green"],
    }
    details = {"$float": "nan", "$$x": -math.inf, "nested": {"$float": 1}, "NaN": "Infinity"}
    report = Report(
        [result("a", "red", value=math.inf, interval=(1, math.inf), table=table, details=details)]
    )
    report.to_json(tmp_path / "report.json")
    json.loads((tmp_path / "report.json").read_text(), parse_constant=pytest.fail)
    for source in (tmp_path / "report.json", str(tmp_path / "report.json"), report.to_json()):
        restored = Report.from_json(source)["a"]
        assert (restored.details, restored.interval) == (details, (1, math.inf))
        assert restored.table["feature"].tolist() == table["feature"]
        pd.testing.assert_frame_equal(restored.table, report["a"].table)
    assert [path.name for path in tmp_path.iterdir()] == ["report.json"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": "skvalid.report", "format_version": 4}', "Upgrade skvalid"),
        ('{"format": "skvalid.report", "format_version": 1, "res', "not a whole"),
        ('{"other": 1}', "not a whole"),
    ],
)
def test_other_json_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        Report.from_json(text)


def assert_holds(now, before):
    """All that was stored is still there, whatever has been added beside it."""
    if isinstance(before, dict):
        for name in before:
            assert_holds(now[name], before[name])
    elif isinstance(before, list):
        for pair in zip(now, before, strict=True):
            assert_holds(*pair)
    else:
        assert now == before


def test_a_stored_report_of_format_version_1_opens_whole():
    stored = (Path(__file__).parents[1] / "stored" / "report_format_1.json").read_text()
    report = Report.from_json(stored)
    assert_holds(json.loads(report.to_json()) | {"format_version": 1}, json.loads(stored))
    assert report["gini"].value == pytest.approx(2 / 3)
    assert all(result.figure() for result in report.values())


@pytest.mark.parametrize("version", [2, 3])
def test_a_later_stored_report_opens_whole_with_its_verdict(version):
    stored = (Path(__file__).parents[1] / "stored" / f"report_format_{version}.json").read_text()
    report = Report.from_json(stored)
    assert_holds(json.loads(report.to_json()) | {"format_version": version}, json.loads(stored))
    assert (report.light, report.review.actions[0].title) == ("red", "Raise the PDs")
    assert "The model understates the risk: there were 114 defaults" in report.to_html()
