"""The catalogue of checks, and the bases for writing your own."""

import importlib

from skvalid.checks.calibration.by_grade import (
    BinomialTest,
    CalibrationByGrade,
    Jeffreys,
    ObservedToExpectedByGrade,
    ObservedToExpectedByPeriod,
)
from skvalid.checks.calibration.estimates import Brier, CalibrationLine, LogLoss, ObservedToExpected
from skvalid.checks.calibration.mean_error_test import MeanErrorTest
from skvalid.checks.calibration.tests import HosmerLemeshow, MannWhitney, NormalTest, Spiegelhalter
from skvalid.checks.classification.labels import (
    F1,
    Accuracy,
    ChiSquareClasses,
    ConfusionMatrix,
    Precision,
    Recall,
)
from skvalid.checks.classification.probabilities import (
    CalibrationByClass,
    MulticlassAuc,
    MulticlassBrier,
    MulticlassLogLoss,
)
from skvalid.checks.data.column_statistics import (
    Maximum,
    Mean,
    Median,
    Minimum,
    MissingCount,
    Mode,
    ShapiroWilk,
    WeightedPrediction,
)
from skvalid.checks.data.completeness import ExcludedRows, FillRate
from skvalid.checks.data.distributions import (
    ChiSquareColumns,
    Densities,
    Describe,
    Histogram,
    Percentiles,
)
from skvalid.checks.data.grouped import GroupedBars, PivotTable, TargetRateBySegment
from skvalid.checks.data.leakage import Leakage
from skvalid.checks.data.overlap import SampleOverlap
from skvalid.checks.data.unusual_values import UnusualValues
from skvalid.checks.decisions.coefficients import Coefficients
from skvalid.checks.decisions.cutoff_table import CutoffTable
from skvalid.checks.decisions.swap_set import SwapSet
from skvalid.checks.discrimination.bootstrap import BootstrapGini
from skvalid.checks.discrimination.estimated_gini import EstimatedGini
from skvalid.checks.discrimination.generalized_auc import GeneralizedAuc
from skvalid.checks.discrimination.model_comparison import ModelComparison
from skvalid.checks.discrimination.ranking import (
    KS,
    AccuracyRatio,
    GainCurve,
    Gini,
    Lift,
    PrAuc,
    RocAuc,
)
from skvalid.checks.discrimination.score_tables import CapTable, ScoreBands
from skvalid.checks.discrimination.separation import Divergence, InformationValue
from skvalid.checks.discrimination.skill import Skill
from skvalid.checks.drift.detectors import ADWIN, PageHinkley
from skvalid.checks.explanation.drift_impact import DriftImpact
from skvalid.checks.explanation.joint_drift import JointDrift
from skvalid.checks.explanation.weak_segments import WeakSegments
from skvalid.checks.fairness.adverse_impact import AdverseImpact
from skvalid.checks.fairness.group_gaps import GroupGaps
from skvalid.checks.features.collinearity import VIF, PearsonCorrelation, SpearmanCorrelation
from skvalid.checks.features.monotonicity import Monotonicity
from skvalid.checks.features.strength import (
    FeatureBootstrapGini,
    FeatureGini,
    FeatureInformationValue,
)
from skvalid.checks.lifetime.horizon_auc import HorizonAuc
from skvalid.checks.lifetime.incomplete import IncompleteLoans
from skvalid.checks.lifetime.term_structure import (
    LifetimeBands,
    MarginalPd,
    TermStructure,
    Vintages,
)
from skvalid.checks.losses.capture import LossCapture
from skvalid.checks.losses.shortfall import LossShortfall, ObservedToExpectedByExposure
from skvalid.checks.rating.backtest import GradeBacktest, PrudentPd
from skvalid.checks.rating.concentration import (
    HHI,
    ConcentrationChange,
    ScoreDensity,
    UniqueByGrade,
)
from skvalid.checks.rating.grade_ranking import CIER, GradeGini, GradeKS, GradeOrdering
from skvalid.checks.rating.master_scale import MasterScale
from skvalid.checks.rating.migration import Migration
from skvalid.checks.rating.overrides import Overrides
from skvalid.checks.regression.accuracy import (
    MAE,
    MAPE,
    MASE,
    R2,
    RMSE,
    WAPE,
    AverageBias,
    Deviance,
    MeanError,
    RelativeBias,
    WeightedMAPE,
)
from skvalid.checks.regression.residuals import ResidualComparison, Residuals
from skvalid.checks.stability.gini_change import (
    AucVsInitial,
    FeatureGiniDifference,
    GiniDifference,
    RelativeGiniChange,
    RelativePrAucChange,
)
from skvalid.checks.stability.performance_change import PerformanceChange
from skvalid.checks.stability.periods import (
    AucByPeriod,
    DefaultRateByPeriod,
    GiniByPeriod,
    GiniTrend,
    LiftByPeriod,
)
from skvalid.checks.stability.population import PSI, FeaturePSI, FillRateChange
from skvalid.checks.stability.prediction_shift import PredictionShift
from skvalid.checks.stability.psi_by_period import PSIByPeriod
from skvalid.core import (
    Check,
    ColumnCheck,
    FeatureCheck,
    FeatureMeasurement,
    JudgedTable,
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

# A preset runs its checks in this order.
__all__ = [  # noqa: RUF022
    # The data
    "Describe",
    "Densities",
    "ExcludedRows",
    "IncompleteLoans",
    "FillRate",
    "UnusualValues",
    "SampleOverlap",
    "Leakage",
    # Ranking and skill
    "Gini",
    "GradeGini",
    "Skill",
    "PerformanceChange",
    "RocAuc",
    "PrAuc",
    "KS",
    "AccuracyRatio",
    "Lift",
    "ScoreBands",
    # Classes
    "Accuracy",
    "F1",
    "Precision",
    "Recall",
    "ConfusionMatrix",
    "ChiSquareClasses",
    "MulticlassAuc",
    "MulticlassLogLoss",
    "MulticlassBrier",
    "CalibrationByClass",
    # Amounts
    "RelativeBias",
    "GeneralizedAuc",
    "MeanErrorTest",
    "MAE",
    "RMSE",
    "MAPE",
    "WAPE",
    "MeanError",
    "R2",
    "MASE",
    "Residuals",
    "ResidualComparison",
    # Lifetime PDs
    "TermStructure",
    "MarginalPd",
    "Vintages",
    "LifetimeBands",
    "HorizonAuc",
    # Calibration and grades
    "ObservedToExpected",
    "ObservedToExpectedByGrade",
    "ObservedToExpectedByPeriod",
    "CalibrationLine",
    "HosmerLemeshow",
    "BinomialTest",
    "Jeffreys",
    "Spiegelhalter",
    "NormalTest",
    "CalibrationByGrade",
    "Brier",
    "GradeOrdering",
    "CIER",
    "HHI",
    "ConcentrationChange",
    # Stability and features
    "PSI",
    "PredictionShift",
    "FeaturePSI",
    "FillRateChange",
    "PSIByPeriod",
    "GiniDifference",
    "AucVsInitial",
    "GiniByPeriod",
    "GiniTrend",
    "FeatureGiniDifference",
    "DefaultRateByPeriod",
    "EstimatedGini",
    "ADWIN",
    "FeatureGini",
    "FeatureInformationValue",
    "VIF",
    "PearsonCorrelation",
    "SpearmanCorrelation",
    # What further roles add
    "WeakSegments",
    "DriftImpact",
    "MasterScale",
    "GradeBacktest",
    "PrudentPd",
    "Overrides",
    "Migration",
    "Coefficients",
    "ModelComparison",
    "CutoffTable",
    "SwapSet",
    "AdverseImpact",
    "GroupGaps",
    "LossShortfall",
    "LossCapture",
    "ObservedToExpectedByExposure",
    # No preset but the registry runs the other checks
    "AucByPeriod",
    "AverageBias",
    "BootstrapGini",
    "CapTable",
    "Check",
    "ChiSquareColumns",
    "ColumnCheck",
    "Deviance",
    "Divergence",
    "FeatureBootstrapGini",
    "FeatureCheck",
    "FeatureMeasurement",
    "GainCurve",
    "GradeKS",
    "GroupedBars",
    "Histogram",
    "InformationValue",
    "JointDrift",
    "JudgedTable",
    "LiftByPeriod",
    "LogLoss",
    "MannWhitney",
    "Maximum",
    "Mean",
    "Measurement",
    "Median",
    "Minimum",
    "MissingCount",
    "Mode",
    "ModelCheck",
    "Monotonicity",
    "PageHinkley",
    "Percentiles",
    "PivotTable",
    "RegressionCheck",
    "RelativeGiniChange",
    "RelativePrAucChange",
    "ScoreDensity",
    "ShapiroWilk",
    "Spec",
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


# Each of these declares how some checks count in a preset's verdict.
for _module in (
    "data.answers",
    "discrimination.answers",
    "calibration.answers",
    "stability.decay_answers",
    "stability.answers",
    "lifetime.answers",
    "losses.answers",
    "rating.answers",
    "decisions.answers",
    "fairness.answers",
    "explanation.answers",
):
    importlib.import_module(f"{__name__}.{_module}")
