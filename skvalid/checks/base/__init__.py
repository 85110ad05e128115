"""The bases and parts from which every check is made, ours or yours."""

from skvalid.checks.base.check import Check
from skvalid.checks.base.features import FeatureCheck, FeatureMeasurement
from skvalid.checks.base.guard import Guard
from skvalid.checks.base.measurement import Measurement
from skvalid.checks.base.policy import Evidence, Policy, Thresholds, Verdict
from skvalid.checks.base.roles import (
    ColumnCheck,
    ModelCheck,
    RegressionCheck,
    UsesDate,
    UsesFeatures,
    UsesGrade,
    UsesModel,
    UsesPeriod,
    UsesTarget,
)
from skvalid.checks.base.spec import Spec

__all__ = [
    "Check",
    "ColumnCheck",
    "Evidence",
    "FeatureCheck",
    "FeatureMeasurement",
    "Guard",
    "Measurement",
    "ModelCheck",
    "Policy",
    "RegressionCheck",
    "Spec",
    "Thresholds",
    "UsesDate",
    "UsesFeatures",
    "UsesGrade",
    "UsesModel",
    "UsesPeriod",
    "UsesTarget",
    "Verdict",
]
