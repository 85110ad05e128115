"""Whole suites give on DuckDB and polars what they give in memory."""

import functools

import pytest

from skvalid import validate
from tests.engines.harness import (
    DETECTORS,
    NEED_ROWS,
    PD_ROLES,
    PRESET_SETTINGS,
    assert_same_report,
    every_check_report,
    hostile,
    hostile_roles,
    in_memory,
    on_duckdb,
    on_polars,
    portfolio,
    preset_report,
)

REFERENCE, CURRENT = portfolio(seed=0), portfolio(seed=1)


def expected(preset):
    return preset_report(preset, in_memory, in_memory)


@pytest.mark.parametrize(
    "preset",
    [
        pytest.param(name, marks=() if name == "pd_model" else pytest.mark.slow)
        for name in PRESET_SETTINGS
    ],
)
def test_preset(engine, preset):
    assert_same_report(preset_report(preset, engine, engine), expected(preset))


@pytest.mark.parametrize(
    ("reference", "current"), [(in_memory, on_duckdb), (on_polars, in_memory)], ids=["to", "from"]
)
@pytest.mark.slow
def test_reference_and_current_on_different_engines(reference, current):
    report = preset_report("pd_model", reference, current)
    assert_same_report(report, expected("pd_model"), but={"sample_overlap"})
    assert (report["sample_overlap"].value, report["sample_overlap"].light) == (0, "green")


@pytest.mark.parametrize(
    ("engine", "settings"),
    [(on_duckdb, {}), (on_polars, {"weight": "w", "weight_kind": "frequency"})],
    ids=["duckdb", "polars"],
)
@pytest.mark.slow
def test_every_check_runs_or_says_that_it_needs_rows(engine, settings):
    report = every_check_report(engine, engine, **settings)
    assert_same_report(report, every_check_report(in_memory, in_memory, **settings))
    assert report.skipped.keys() == NEED_ROWS - DETECTORS
    assert all("fits in memory" in reason for reason in report.skipped.values())


@functools.cache
def hostile_report(engine):
    return validate(engine(hostile(CURRENT)), engine(hostile(REFERENCE)), **hostile_roles())


@pytest.mark.slow
def test_weighted_segments_under_hostile_names_and_labels(engine):
    report = hostile_report(engine)
    assert list(report.segments) == ["%_\\", "a'b", "Кредит", "(missing)"]
    assert_same_report(report, hostile_report(in_memory))


@pytest.mark.slow
def test_one_class_and_empty_columns(engine):
    current = CURRENT.assign(default=0, dti=float("nan"), purpose=" ")
    report = validate(engine(current), REFERENCE, **PD_ROLES)
    assert report["gini"].light == "grey"
    assert_same_report(report, validate(current, REFERENCE, **PD_ROLES), but={"sample_overlap"})
