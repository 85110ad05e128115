import json
import math
import re

import pandas as pd
import pytest

from skvalid import InputError
from skvalid.tracking import MlflowLogger
from skvalid.tracking.entries import Entries, params_of
from skvalid.tracking.keys import RunKeys, file_stems


def row_metrics(report_of, **columns):
    report = report_of({"c": {"table": pd.DataFrame(columns)}})
    metrics = Entries(report, RunKeys("v"), full=True).metrics
    return {key.removeprefix("v/c/by/"): value for key, value in metrics.items() if "/by/" in key}


def test_names_that_mlflow_accepts_stay_as_typed(report_of):
    names = ["Доход", "debt/income", "age 2.0", "收入", 7]
    assert list(row_metrics(report_of, feature=names, value=range(5))) == list(map(str, names))


def test_a_cleaned_name_is_the_same_in_every_release(report_of):
    assert row_metrics(report_of, feature=["age [yrs]"], value=[1]) == {"age_yrs_2b70f9f6": 1}


def test_of_names_that_fold_alike_only_the_first_stays_as_typed(report_of):
    found = row_metrics(report_of, feature=["age", "Age", "âge", "wage"], value=range(4))
    assert [re.sub("_[0-9a-f]{8}$", "#", key) for key in found] == ["age", "Age#", "âge#", "wage"]


def test_a_name_keeps_its_key_whatever_else_a_later_step_holds():
    first = RunKeys("v")
    spelled = {name: first.spell(f"segment/{name}/gini") for name in ("Malmö", "Malmo")}
    for name, key in spelled.items():
        assert RunKeys("v", spelled.values()).spell(f"segment/{name}/gini") == key


def test_tags_do_not_multiply_with_segments_and_rows(report_of):
    table = pd.DataFrame({"feature": [f"x{i}" for i in range(2_000)], "value": math.nan})
    values = {f"check_{i}": 0.5 for i in range(40)} | {"wide": {"value": 1, "table": table}}
    segments = dict.fromkeys(range(999), report_of({"a": 1, "b": math.nan}))
    segments["last"] = report_of({"a": 1, "b": {"light": "red"}, "c": {"light": None}})
    tags = Entries(report_of(values, segments=segments, by="branch"), RunKeys("v")).tags
    assert len(tags) < 1_600 / 3
    assert tags["v/segment/last/light"] == "red"
    assert json.loads(tags["v/segment/last/lights"]) == {"a": "green", "b": "red"}


def test_periods_make_no_keys(report_of):
    assert not row_metrics(report_of, period=["2024Q1", "2024Q2"], feature=["a", "b"], value=[1, 2])
    assert not row_metrics(report_of, period=["2024Q1", "2024Q2"], value=[1, 2])


def test_the_verdict_and_each_answer_are_metrics_and_tags(report_of):
    lights = {"data": "green", "discrimination": "grey", "calibration": "yellow", "drift": "red"}
    values = {topic: {"topic": topic, "light": light} for topic, light in lights.items()}
    entries = Entries(report_of(values | {"verdict": 9, "answer/data": 8}), RunKeys("v"))
    questions = [f"v/answer/{name}" for name in ("data", "ranking", "calibration", "stability")]
    assert [entries.metrics[key] for key in ("v/verdict", *questions)] == [3, 0, 1, 2, 3]
    assert [entries.tags[key] for key in questions] == list(lights.values())


def test_only_a_missing_value_that_matters_is_tagged(report_of):
    values = {"table": {"light": None}, "grey": {"light": "grey"}}
    values["huge"] = {"value": math.inf, "light": None}
    tags = Entries(report_of(values), RunKeys("v")).tags
    found = {key: value for key, value in tags.items() if "not_finite" in key}
    assert found == {"v/not_finite/grey": "nan", "v/not_finite/huge": "inf"}


def test_rows_that_are_not_one_per_label_give_no_metrics(report_of):
    assert not row_metrics(report_of, feature=["a", "a"], value=[1, 2])
    assert not row_metrics(report_of, feature=["a"], position=[500], value=[1])
    assert not row_metrics(report_of, feature=["a"], other=["b"], value=[1])


def test_a_name_cannot_take_over_another_number(report_of):
    values = {"n_red": 9, "gini/low": 8, "gini": {"value": 0.5, "interval": (0.4, 0.6)}}
    metrics = Entries(report_of(values), RunKeys("v")).metrics
    assert (metrics["v/n_red"], metrics["v/gini/low"]) == (0, 0.4)
    assert {8, 9} <= set(metrics.values())


def test_advisory_lights_are_tagged_but_not_counted(report_of):
    entries = Entries(report_of({"a": 1, "vif": {"light": "red", "advisory": True}}), RunKeys("v"))
    assert (entries.metrics["v/n_red"], entries.metrics["v/n_green"]) == (0, 1)
    assert (entries.tags["v/light"], entries.tags["v/light/vif"]) == ("green", "red")


def test_file_names_are_portable_and_distinct_whatever_the_case():
    names = ["gini", "Gini", "../x", "a/b", "a:b", "CON", "nul.x", "x.", ".", "", "收" * 200]
    stems = file_stems(names)
    assert [name for name in names if stems[name] == name] == ["gini"]
    assert len({stem.casefold() for stem in stems.values()}) == len(names)
    assert all(re.fullmatch(r"\w+", stem) and len(stem.encode()) <= 200 for stem in stems.values())


def test_a_long_list_of_features_does_not_push_out_the_thresholds(report_of):
    params = {"features": [f"feature_{i}" for i in range(900)], "thresholds": (0.1, 0.25)}
    (text,) = params_of(report_of({"c": {"params": params}}), RunKeys("v"), 0, {}).values()
    assert len(text) == 6_000
    assert text.startswith(json.dumps({"thresholds": [0.1, 0.25]})[:-1])
    assert text.endswith("whole in report.json)")


@pytest.mark.parametrize(
    "settings",
    [
        *({"prefix": prefix} for prefix in ("", "../x", "a//b", "a/", "a%", "x" * 65, None)),
        {"figure_format": "png"},
        {"detail": "all"},
        {"experiment": ""},
        {"tracking_uri": 5000},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        MlflowLogger(**settings)
