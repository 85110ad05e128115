"""A scorecard's own bins, against labels that pandas gives row by row."""

import json
import tomllib

import numpy as np
import pandas as pd
import pytest

import skvalid
from skvalid import InputError, checks

POLICY = """
checks = [{ check = "feature_psi", features = ["age", "job", "region"], edges = EDGES }]
"""
EDGES = {
    "age": {"cuts": [25, 40], "closed": "left", "special": [-999, [30, 99]], "missing_as": 18},
    "job": {"groups": {"steady": ["clerk", "nurse"], "free": ["artist"]}, "missing_as": "artist"},
    "region": [[1, 3], [2]],
}
FEATURES = list(EDGES)


def applicants(seed, coded=0.05, n=3_000):
    rng = np.random.default_rng(seed)
    age = np.where(rng.random(n) < coded, -999, rng.integers(18, 70 + seed, n)).astype(float)
    age[rng.random(n) < 0.03] = 99
    frame = pd.DataFrame(
        {
            "age": age,
            "job": rng.choice(["clerk", "nurse", "artist", "pilot", "cook"], n),
            "region": rng.integers(1, 5, n),
            "y": (rng.random(n) < np.where(age < 25, 0.3, 0.1)).astype(int),
            "date": rng.choice(["2024-02-01", "2024-05-01"], n),
            "w": rng.integers(1, 4, n),
            "id": rng.integers(0, n // 3, n),
        }
    )
    return frame.assign(**{c: frame[c].mask(rng.random(n) < 0.04) for c in ("age", "job")})


def labelled(frame):
    age = pd.cut(frame["age"].fillna(18), [-np.inf, 25, 40, np.inf], right=False).astype(str)
    jobs = {"clerk": "steady", "nurse": "steady", "artist": "free"}
    return frame.assign(
        age=age.mask(frame["age"] == -999, "unknown").mask(frame["age"].isin([30, 99]), "odd"),
        job=frame["job"].fillna("artist").map(jobs).fillna("other"),
        region=frame["region"].map({1: "a", 3: "a", 2: "b", 4: "other"}),
    )


def divergence(first, second, column):
    one, two = (f.groupby(column)["w"].sum() / f["w"].sum() for f in (first, second))
    return ((one - two) * np.log(one / two)).sum()


BEFORE, NOW = applicants(0), applicants(1, coded=0.3)


def feature_psi(edges=EDGES, before=BEFORE, now=NOW, **roles):
    roles = {"features": list(edges), "weight": "w"} | roles
    return checks.FeaturePSI(edges=edges, **roles).fit(before).evaluate(now)


def test_psi_uses_the_given_bins():
    result = feature_psi()
    expected = [divergence(labelled(BEFORE), labelled(NOW), name) for name in FEATURES]
    assert result.table["value"].tolist() == pytest.approx(expected)
    assert {name: table["bin"] for name, table in result.details["bins"].items()} == {
        "age": ["< 25 or missing", "[25, 40)", "≥ 40", "special: -999", "special: 30, 99"],
        "job": ["steady", "free or missing", "(other)"],
        "region": ["1, 3", "2", "(other)"],
    }
    assert "the bin that adds most to it, special: -999, went from" in result.message


def test_the_interval_with_clients_is_that_of_the_labelled_rows():
    ours = feature_psi(client="id").table
    theirs = feature_psi({}, labelled(BEFORE), labelled(NOW), features=FEATURES, client="id").table
    assert ours["high"].tolist() == pytest.approx(theirs["high"].tolist(), rel=0.05)


def test_information_value_and_psi_by_period_use_them_too():
    roles, now = {"edges": EDGES, "features": FEATURES, "weight": "w"}, labelled(NOW)
    found = checks.FeatureInformationValue(target="y", **roles).evaluate(NOW).table["value"]
    goods, bads = now[now["y"] == 0], now[now["y"] == 1]
    assert found.tolist() == pytest.approx([divergence(goods, bads, name) for name in FEATURES])
    found = checks.PSIByPeriod(date="date", **roles).fit(BEFORE).evaluate(NOW).table["value"]
    assert found.tolist() == pytest.approx(
        [divergence(labelled(BEFORE), part, f) for _, part in now.groupby("date") for f in FEATURES]
    )


def test_the_prediction_takes_its_entry():
    roles = {"prediction": "age", "edges": EDGES, "weight": "w"}
    now = labelled(NOW)
    psi = checks.PSI(**roles).fit(BEFORE).evaluate(NOW)
    assert psi.value == pytest.approx(divergence(labelled(BEFORE), now, "age"))
    value = checks.InformationValue(target="y", **roles).evaluate(NOW).value
    assert value == pytest.approx(divergence(now[now["y"] == 0], now[now["y"] == 1], "age"))


def test_a_code_on_a_cut_and_a_code_in_single_precision():
    frame = pd.DataFrame({"x": np.float32([-1, 0, 0, 1e-6, 1, -99.9, -99.9, -99.9, np.inf, 2])})
    edges = {"x": {"cuts": [0, 1], "special": {"none": 0, "unknown": -99.9}}}
    table = feature_psi(edges, frame, frame, weight=None).details["bins"]["x"]
    shares = {"≤ 0": 0.1, "(0, 1]": 0.2, "> 1": 0.2, "none": 0.2, "unknown": 0.3}
    assert dict(zip(table["bin"], table["current"], strict=True)) == pytest.approx(shares)


def test_codes_alone_leave_the_rest_to_the_usual_binning():
    frame = pd.DataFrame({"x": [*range(80), *[40.5] * 20], "k": ["a", "b", "?", "!"] * 25})
    edges = {"x": {"special": [40.5]}, "k": {"special": [["?", "!"]]}}
    bins = feature_psi(edges, frame, frame, weight=None, n_bins=4).details["bins"]
    assert bins["x"]["current"] == pytest.approx([0.2] * 5)
    assert bins["k"]["bin"] == ["a", "b", "special: ?, !"]
    assert bins["k"]["current"] == [0.25, 0.25, 0.5]


@pytest.mark.parametrize("before", [BEFORE, applicants(0, coded=0)], ids=["jumped", "new"])
def test_declared_codes_are_not_unusual(before):
    now = NOW.assign(job=NOW["job"].replace("cook", "unknown"))
    edges = {"age": {"special": [-999]}, "job": {"special": ["unknown"]}}

    def lights(frame, **given):
        check = checks.UnusualValues(features=["age", "job"], **given).fit(before)
        return check.evaluate(frame).table

    assert lights(now)["light"].tolist() == ["red", "red"]
    assert lights(now, edges=edges)["value"].tolist() == [0, 0]
    broken = now.assign(age=now["age"].mask(now.index % 5 == 0, -777))
    assert lights(broken, edges=edges)["value"][0] == pytest.approx(0.2)


def test_edges_survive_configs_and_saving(tmp_path):
    inline = json.dumps(EDGES).replace('":', '" =')
    suite = skvalid.Suite.from_config(tomllib.loads(POLICY.replace("EDGES", inline)))
    suite = skvalid.Suite.from_config(json.loads(json.dumps(suite.to_config())))
    suite.set_params(client=False).fit(BEFORE).save(tmp_path / "suite.json")
    loaded = skvalid.Suite.load(tmp_path / "suite.json").evaluate(NOW)["feature_psi"]
    pd.testing.assert_frame_equal(loaded.table, feature_psi(weight=None).table)


def test_a_numbered_column_is_found_by_its_text():
    values = np.arange(100.0).reshape(-1, 1)
    result = checks.FeaturePSI(edges={"0": [9]}).fit(values).evaluate(values)
    assert result.details["bins"]["0"]["current"] == [0.1, 0.9]


def test_duckdb_counts_the_same_bins():
    duckdb = pytest.importorskip("duckdb")
    # So many levels are grouped by the engine, and not afterwards.
    before, now = (
        f.assign(id="c" + f.index.to_series().astype(str).mask(f["y"] == 1)) for f in (BEFORE, NOW)
    )
    ids = {"groups": [[f"c{n}" for n in range(300)], ["c301", "c302"]], "missing_as": "c0"}
    edges = EDGES | {"id": ids}
    lazy = feature_psi(edges, duckdb.from_df(before), duckdb.from_df(now))
    pd.testing.assert_frame_equal(lazy.table, feature_psi(edges, before, now).table)


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ([40, 25], "numbers in ascending order"),
        (25, "Give a list of cuts"),
        ({"cut": [25]}, "There is no key 'cut'. Did you mean 'cuts'"),
        ({"cuts": [25], "groups": [[1]]}, "either cuts or groups"),
        ({"cuts": [25], "closed": "both"}, "closed must be one of"),
        ({"special": [-1, [-1.0, -2]]}, "-1 is listed twice"),
        ({"special": -1}, "special must be a list or a mapping"),
        ({"special": [np.nan]}, "Missing values have a bin of their own"),
        ({"cuts": [25], "special": ["n/a"]}, "'n/a' is text, but the other values are numbers"),
        ({"groups": [["a"], []]}, "groups holds an empty list"),
        ({"groups": [["a"]], "missing_as": "b"}, "missing_as is 'b', which is in no group"),
    ],
)
def test_bad_entries_are_named(entry, words):
    with pytest.raises(InputError, match=f"The edges of 'age' cannot be read. .*{words}"):
        checks.FeaturePSI(edges={"age": entry}).fit(None)


def test_a_misspelt_column_is_an_error():
    with pytest.raises(InputError, match=r"no column 'agee'.*'age'"):
        feature_psi({"agee": [25]}, features=["age"])


@pytest.mark.parametrize(
    ("edges", "words"),
    [
        (
            {"job": [["Clerk"], ["cook"]]},
            "the edges list 'Clerk', but column 'job' spells it 'clerk'",
        ),
        ({"job": [["vet"]]}, "no level that the edges list occurs in column 'job'"),
        ({"job": [1, 2]}, "the edges of column 'job' are for numbers, but it holds text"),
        ({"region": [["1"]]}, "the edges of column 'region' are for text, but it holds numbers"),
    ],
)
def test_bins_that_do_not_suit_the_column_are_grey(edges, words):
    result = feature_psi(edges)
    assert result.light == "grey"
    assert words in result.message


def test_a_preset_takes_the_bins_once(tmp_path):
    roles = {"target": "y", "prediction": "p", "date": "date", "client": False}
    before, now = (frame.assign(p=frame["w"] / 10) for frame in (BEFORE, NOW))
    suite = skvalid.presets.pd_model(**roles, edges=EDGES, coefficients={"const": 0, "w": 1})
    suite = skvalid.Suite.from_config(json.loads(json.dumps(suite.to_config())))
    suite.fit(before).save(tmp_path / "suite.json")
    report = skvalid.Suite.load(tmp_path / "suite.json").evaluate(now)
    pd.testing.assert_frame_equal(report["feature_psi"].table, feature_psi(weight=None).table)
    assert report["feature_information_value"].details["bins"]["job"]["bin"][0] == "steady"
    assert report["unusual_values"].value == 0
    assert "The coefficients do not give the predictions of 100% of the rows" in (
        str(report.answers["ranking"])
    )
    with pytest.raises(InputError, match="In a suite, edges must map each column to its bins"):
        skvalid.validate(now, before, **roles, edges=[1, 2])
