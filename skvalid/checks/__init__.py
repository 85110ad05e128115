"""The catalogue of checks, and the bases for writing your own."""

from skvalid.checks.base import (
    Check,
    ColumnCheck,
    FeatureCheck,
    FeatureMeasurement,
    Measurement,
    ModelCheck,
    RegressionCheck,
    Spec,
    Thresholds,
    UsesDate,
    UsesFeatures,
    UsesGrade,
    UsesModel,
    UsesPeriod,
    UsesTarget,
)
from skvalid.checks.calibration import Brier, HosmerLemeshow
from skvalid.checks.collinearity import VIF
from skvalid.checks.completeness import ExcludedRows, FillRate
from skvalid.checks.concentration import HHI
from skvalid.checks.discrimination import KS, AccuracyRatio, Gini, Lift, RocAuc, ScoreBands
from skvalid.checks.drift import ADWIN, PageHinkley
from skvalid.checks.feature_strength import FeatureGini, FeatureInformationValue
from skvalid.checks.grade_calibration import BinomialTest, CalibrationByGrade
from skvalid.checks.performance_change import GiniDifference
from skvalid.checks.periods import DefaultRateByPeriod, GiniByPeriod
from skvalid.checks.population import PSI, FeaturePSI

__all__ = [
    "ADWIN",
    "HHI",
    "KS",
    "PSI",
    "VIF",
    "AccuracyRatio",
    "BinomialTest",
    "Brier",
    "CalibrationByGrade",
    "Check",
    "ColumnCheck",
    "DefaultRateByPeriod",
    "ExcludedRows",
    "FeatureCheck",
    "FeatureGini",
    "FeatureInformationValue",
    "FeatureMeasurement",
    "FeaturePSI",
    "FillRate",
    "Gini",
    "GiniByPeriod",
    "GiniDifference",
    "HosmerLemeshow",
    "Lift",
    "Measurement",
    "ModelCheck",
    "PageHinkley",
    "RegressionCheck",
    "RocAuc",
    "ScoreBands",
    "Spec",
    "Thresholds",
    "UsesDate",
    "UsesFeatures",
    "UsesGrade",
    "UsesModel",
    "UsesPeriod",
    "UsesTarget",
]
