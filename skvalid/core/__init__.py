"""The bases and parts from which every check is made, ours or yours."""

from skvalid.core.bases import (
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
from skvalid.core.check import Check
from skvalid.core.features import FeatureCheck, FeatureMeasurement
from skvalid.core.guard import Guard
from skvalid.core.measurement import JudgedTable, Measurement
from skvalid.core.policy import Evidence, Policy, Thresholds, Verdict
from skvalid.core.spec import Spec

__all__ = [
    "Check",
    "ColumnCheck",
    "Evidence",
    "FeatureCheck",
    "FeatureMeasurement",
    "Guard",
    "JudgedTable",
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
