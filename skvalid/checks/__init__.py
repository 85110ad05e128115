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
from skvalid.checks.bootstrap import BootstrapGini, FeatureBootstrapGini
from skvalid.checks.calibration import Brier, CalibrationLine, ObservedToExpected
from skvalid.checks.calibration_tests import HosmerLemeshow, MannWhitney, NormalTest, Spiegelhalter
from skvalid.checks.classification import F1, ChiSquareClasses, ConfusionMatrix, Precision, Recall
from skvalid.checks.collinearity import VIF, PearsonCorrelation, SpearmanCorrelation
from skvalid.checks.column_statistics import (
    Maximum,
    Mean,
    Median,
    Minimum,
    MissingCount,
    Mode,
    ShapiroWilk,
    WeightedPrediction,
)
from skvalid.checks.comparison import AucVsInitial, ModelComparison
from skvalid.checks.completeness import ExcludedRows, FillRate, FillRateChange
from skvalid.checks.concentration import HHI, ConcentrationChange, UniqueByGrade
from skvalid.checks.discrimination import KS, AccuracyRatio, Gini, Lift, RocAuc, ScoreBands
from skvalid.checks.distributions import (
    ChiSquareColumns,
    Densities,
    Describe,
    Histogram,
    Percentiles,
    ScoreDensity,
)
from skvalid.checks.drift import ADWIN, PageHinkley
from skvalid.checks.feature_strength import FeatureGini, FeatureInformationValue
from skvalid.checks.grade_calibration import BinomialTest, CalibrationByGrade, Jeffreys
from skvalid.checks.grade_ranking import CIER, GradeKS, GradeOrdering
from skvalid.checks.grouped import GroupedBars, PivotTable, TargetRateBySegment
from skvalid.checks.loss_backtests import GeneralizedAuc, MeanErrorTest
from skvalid.checks.migration import Migration
from skvalid.checks.monitoring import EstimatedGini, PSIByPeriod
from skvalid.checks.monotonicity import Monotonicity
from skvalid.checks.performance_change import (
    FeatureGiniDifference,
    GiniDifference,
    RelativeGiniChange,
)
from skvalid.checks.periods import AucByPeriod, DefaultRateByPeriod, GiniByPeriod, LiftByPeriod
from skvalid.checks.population import PSI, FeaturePSI
from skvalid.checks.precision_recall import GainCurve, PrAuc, RelativePrAucChange
from skvalid.checks.regression import (
    MAE,
    MAPE,
    MASE,
    R2,
    RMSE,
    WAPE,
    AverageBias,
    MeanError,
    WeightedMAPE,
)
from skvalid.checks.residuals import ResidualComparison, Residuals
from skvalid.checks.separation import CapTable, Divergence, InformationValue

__all__ = [
    "ADWIN",
    "CIER",
    "F1",
    "HHI",
    "KS",
    "MAE",
    "MAPE",
    "MASE",
    "PSI",
    "R2",
    "RMSE",
    "VIF",
    "WAPE",
    "AccuracyRatio",
    "AucByPeriod",
    "AucVsInitial",
    "AverageBias",
    "BinomialTest",
    "BootstrapGini",
    "Brier",
    "CalibrationByGrade",
    "CalibrationLine",
    "CapTable",
    "Check",
    "ChiSquareClasses",
    "ChiSquareColumns",
    "ColumnCheck",
    "ConcentrationChange",
    "ConfusionMatrix",
    "DefaultRateByPeriod",
    "Densities",
    "Describe",
    "Divergence",
    "EstimatedGini",
    "ExcludedRows",
    "FeatureBootstrapGini",
    "FeatureCheck",
    "FeatureGini",
    "FeatureGiniDifference",
    "FeatureInformationValue",
    "FeatureMeasurement",
    "FeaturePSI",
    "FillRate",
    "FillRateChange",
    "GainCurve",
    "GeneralizedAuc",
    "Gini",
    "GiniByPeriod",
    "GiniDifference",
    "GradeKS",
    "GradeOrdering",
    "GroupedBars",
    "Histogram",
    "HosmerLemeshow",
    "InformationValue",
    "Jeffreys",
    "Lift",
    "LiftByPeriod",
    "MannWhitney",
    "Maximum",
    "Mean",
    "MeanError",
    "MeanErrorTest",
    "Measurement",
    "Median",
    "Migration",
    "Minimum",
    "MissingCount",
    "Mode",
    "ModelCheck",
    "ModelComparison",
    "Monotonicity",
    "NormalTest",
    "ObservedToExpected",
    "PSIByPeriod",
    "PageHinkley",
    "PearsonCorrelation",
    "Percentiles",
    "PivotTable",
    "PrAuc",
    "Precision",
    "Recall",
    "RegressionCheck",
    "RelativeGiniChange",
    "RelativePrAucChange",
    "ResidualComparison",
    "Residuals",
    "RocAuc",
    "ScoreBands",
    "ScoreDensity",
    "ShapiroWilk",
    "SpearmanCorrelation",
    "Spec",
    "Spiegelhalter",
    "TargetRateBySegment",
    "Thresholds",
    "UniqueByGrade",
    "UsesDate",
    "UsesFeatures",
    "UsesGrade",
    "UsesModel",
    "UsesPeriod",
    "UsesTarget",
    "WeightedMAPE",
    "WeightedPrediction",
]
