"""Does a model rank, is it calibrated, is it stable?

Start with ``validate``. ``checks`` has the validators, ``get_scorer`` the scorers, ``metrics`` the
plain functions and ``presets`` the ready-made suites.
"""

import importlib
import importlib.util
from importlib.metadata import version
from typing import TYPE_CHECKING

# Each name is imported when it is first used. A job that only opens a stored report then does not
# wait for scikit-learn and the checks.
_HOMES = {
    "checks.catalogue": ("get_check", "list_checks"),
    "data": ("Sample",),
    "exceptions": (
        "DriftWarning",
        "InputError",
        "NotApplicable",
        "TrackingError",
        "Undefined",
        "ValidationError",
    ),
    "monitoring.monitor": ("Monitor",),
    "results": ("Answer", "Comparison", "FoldReports", "Light", "Report", "Result", "Review"),
    "scorecard": ("ScorecardScaler", "cap_records"),
    "scorers": ("get_scorer", "get_scorer_names", "get_scorers"),
    "stats.intervals": ("Estimate", "Significance"),
    "suite.comparing": ("compare",),
    "suite.cross_validation": ("cross_evaluate",),
    "suite.suite": ("Suite",),
    "tracking": ("MlflowLogger", "mlflow_metrics"),
    "validation": ("validate",),
}

if TYPE_CHECKING:
    from skvalid import checks, datasets, measures, metrics, presets
    from skvalid.checks.catalogue import get_check, list_checks
    from skvalid.data import Sample
    from skvalid.exceptions import (
        DriftWarning,
        InputError,
        NotApplicable,
        TrackingError,
        Undefined,
        ValidationError,
    )
    from skvalid.monitoring.monitor import Monitor
    from skvalid.results import Answer, Comparison, FoldReports, Light, Report, Result, Review
    from skvalid.scorecard import ScorecardScaler, cap_records
    from skvalid.scorers import get_scorer, get_scorer_names, get_scorers
    from skvalid.stats.intervals import Estimate, Significance
    from skvalid.suite.comparing import compare
    from skvalid.suite.cross_validation import cross_evaluate
    from skvalid.suite.suite import Suite
    from skvalid.tracking import MlflowLogger, mlflow_metrics
    from skvalid.validation import validate
else:

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"skvalid.{module}"), name)
        if name.isidentifier() and importlib.util.find_spec(f"skvalid.{name}"):
            return importlib.import_module(f"skvalid.{name}")
        raise AttributeError(f"module 'skvalid' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})


__version__ = version("skvalid")

__all__ = [
    "Answer",
    "Comparison",
    "DriftWarning",
    "Estimate",
    "FoldReports",
    "InputError",
    "Light",
    "MlflowLogger",
    "Monitor",
    "NotApplicable",
    "Report",
    "Result",
    "Review",
    "Sample",
    "ScorecardScaler",
    "Significance",
    "Suite",
    "TrackingError",
    "Undefined",
    "ValidationError",
    "cap_records",
    "checks",
    "compare",
    "cross_evaluate",
    "datasets",
    "get_check",
    "get_scorer",
    "get_scorer_names",
    "get_scorers",
    "list_checks",
    "measures",
    "metrics",
    "mlflow_metrics",
    "presets",
    "validate",
]
