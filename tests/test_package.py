"""The package as a whole: its layers, its imports, its synthetic data and its progress bar."""

import ast
import graphlib
import io
import subprocess
import sys
from pathlib import Path

import pytest

import skvalid
from skvalid import progress
from skvalid.datasets import make_credit_portfolio

PACKAGE = Path(skvalid.__file__).parent
LAYERS = [
    "exceptions",
    "caching",
    "progress",
    "storable",
    "stats",
    "data",
    "measures",
    "results",
    "core",
    "checks",
    "metrics",
    "scorecard",
    "scorers",
    "suite",
    "monitoring",
    "presets",
    "validation",
    "render",
    "tracking",
    "datasets",
]


def imported_layers(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "skvalid":
            for alias in node.names:
                yield f"{node.module}.{alias.name}".split(".")[1], node in tree.body


def test_a_layer_imports_only_from_those_before_it():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for layer, at_top in imported_layers(ast.parse(path.read_text(encoding="utf-8"))):
            on_demand = (own, layer, at_top) == ("results", "render", False)
            assert on_demand or LAYERS.index(layer) <= LAYERS.index(own), f"{path} imports {layer}"


def module_imports():
    paths = {
        ".".join(p.relative_to(PACKAGE.parent).with_suffix("").parts): p
        for p in PACKAGE.rglob("*.py")
    }
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    return {
        name: {
            f"{node.module}.{alias.name}" if f"{node.module}.{alias.name}" in paths else node.module
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            if isinstance(node, ast.ImportFrom) and node.module.startswith("skvalid")
            for alias in node.names
        }
        for name, path in paths.items()
    }


@pytest.mark.slow
def test_only_a_results_convenience_methods_close_a_circle():
    imports = module_imports()
    for name in ("skvalid.results.comparison", "skvalid.results.report", "skvalid.results.result"):
        imports[name] = {other for other in imports[name] if ".render." not in other}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_renderers_read_results_and_the_role_table_alone():
    allowed = tuple(f"skvalid.{name}" for name in ("render", "results", "exceptions", "caching"))
    allowed += ("skvalid.data.roles",)
    for name, imported in module_imports().items():
        if name.startswith("skvalid.render"):
            assert all(other.startswith(allowed) for other in imported), name


@pytest.mark.slow
def test_heavy_libraries_load_on_first_use():
    code = "import sys; from skvalid import *; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = {
        "catboost",
        "lightgbm",
        "xgboost",
        "plotly",
        "river",
        "docx",
        "matplotlib",
        "mlflow",
        "statsmodels",
        "jinja2",
        "xlsxwriter",
        "tqdm",
        "polars",
        "duckdb",
        "pyspark",
    }
    assert heavy.isdisjoint(loaded.stdout.split())


def test_the_portfolios_dials():
    plain = make_credit_portfolio(100_000, default_rate=0.08)
    assert plain.equals(make_credit_portfolio(100_000, default_rate=0.08))
    assert [plain["default"].mean(), plain["pd"].mean()] == pytest.approx([0.08, 0.08], abs=0.003)
    assert plain.groupby("grade")["default"].mean().is_monotonic_increasing
    off = make_credit_portfolio(100_000, miscalibration=0.5, drift=0.5)
    assert off["default"].mean() / off["pd"].mean() == pytest.approx(1.5, abs=0.05)
    assert (off["dti"].median() - plain["dti"].median()) / plain["dti"].std() == pytest.approx(
        0.5, abs=0.1
    )


@pytest.mark.parametrize("on_terminal", [True, False])
def test_progress_shows_on_a_terminal_and_not_in_a_log(monkeypatch, on_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: on_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    book, roles = make_credit_portfolio(500), {"target": "default", "prediction": "pd"}
    skvalid.validate(book, **roles)
    skvalid.checks.BootstrapGini(**roles).evaluate(book)
    assert [word in stream.getvalue() for word in ("Checks", "Resampling")] == [on_terminal] * 2
    assert bool(stream.getvalue()) == on_terminal


@pytest.mark.slow
def test_a_stored_report_opens_without_scikit_learn():
    stored = Path(__file__).parent / "stored" / "report_format_1.json"
    code = "import sys, skvalid; skvalid.Report.from_json(sys.argv[1]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, stored], capture_output=True, check=True)
    assert b"skvalid.results" in done.stdout
    assert b"sklearn" not in done.stdout


def test_the_package_offers_its_names_and_no_others():
    assert all(hasattr(skvalid, name) and name in dir(skvalid) for name in skvalid.__all__)
    assert skvalid.results.Report is skvalid.Report
    assert not hasattr(skvalid, "Validate")
