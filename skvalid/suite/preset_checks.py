"""The checks of each preset. ``skvalid.presets`` and configs both build their suites from these."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from skvalid import checks
from skvalid.checks import Check, Thresholds
from skvalid.checks.catalogue import built_in_checks
from skvalid.data.lifetimes import horizons_of
from skvalid.data.limits import require_choice
from skvalid.exceptions import InputError, did_you_mean
from skvalid.stats.labels import natural_key
from skvalid.suite.role_checks import Settings, checks_for_roles

GINI_FLOORS = (0.2, 0.1)
# The checks that put one question to the grades and to the prediction share the user's limits.
_OF_GRADES = {"gini": "grade_gini", "psi": "grade_psi"}


def _data(*, outcomes: bool = True) -> list[Check]:
    always = [checks.FillRate(), checks.UnusualValues(), checks.SampleOverlap()]
    return [checks.ExcludedRows(), *always, checks.Leakage()] if outcomes else always


def _stability() -> list[Check]:
    of_features = checks.FeaturePSI(), checks.FillRateChange(), checks.PSIByPeriod()
    return [checks.PSI(), checks.PredictionShift(), *of_features]


def _collinearity() -> list[Check]:
    return [checks.VIF(advisory=True), checks.PearsonCorrelation(advisory=True)]


def _pd_model(settings: Settings) -> list[Check]:
    has_model = settings.get("prediction") is not None or settings.get("estimator") is not None
    return [
        *_data(),
        checks.Gini(thresholds=GINI_FLOORS),
        checks.GradeGini(thresholds=GINI_FLOORS),
        checks.PerformanceChange(predicts="probabilities"),
        checks.RocAuc(),
        checks.PrAuc(),
        checks.KS(),
        checks.AccuracyRatio(),
        checks.Lift(),
        checks.ScoreBands(exact_extremes=False),
        checks.ObservedToExpected(),
        checks.ObservedToExpectedByGrade(),
        checks.ObservedToExpectedByPeriod(),
        checks.CalibrationLine(),
        checks.HosmerLemeshow(),
        checks.BinomialTest(),
        checks.Jeffreys(),
        checks.Spiegelhalter(),
        checks.NormalTest(),
        checks.CalibrationByGrade(),
        checks.Brier(),
        checks.GradeOrdering(),
        checks.CIER(),
        checks.HHI(),
        checks.ConcentrationChange(),
        *_stability(),
        *([] if has_model else [checks.PSI(on="grade", name="grade_psi")]),
        checks.GiniDifference(),
        checks.AucVsInitial(),
        checks.GiniByPeriod(),
        checks.GiniTrend(),
        checks.FeatureGiniDifference(),
        checks.DefaultRateByPeriod(),
        checks.ADWIN(),
        checks.FeatureGini(advisory=True),
        checks.FeatureInformationValue(advisory=True),
        *_collinearity(),
    ]


def _classifier(settings: Settings) -> list[Check]:
    of_probabilities = [
        checks.MulticlassAuc(advisory=True),
        checks.MulticlassLogLoss(advisory=True),
        checks.MulticlassBrier(advisory=True),
        checks.CalibrationByClass(advisory=True),
    ]
    return [
        *_data(),
        checks.Skill(target_holds="classes", as_floor=True),
        checks.PerformanceChange(predicts="classes"),
        checks.Accuracy(),
        checks.F1(average="auto"),
        checks.Precision(average="auto"),
        checks.Recall(average="auto"),
        checks.ConfusionMatrix(),
        checks.ChiSquareClasses(),
        *([] if settings.get("estimator") is None else of_probabilities),
        *_stability(),
        *_collinearity(),
    ]


def _regressor(settings: Settings) -> list[Check]:
    return [
        *_data(),
        checks.Skill(target_holds="amounts", as_floor=True),
        checks.PerformanceChange(predicts="amounts"),
        checks.RelativeBias(),
        checks.MAE(),
        checks.RMSE(),
        checks.MAPE(),
        checks.WAPE(),
        checks.MeanError(),
        checks.R2(),
        *([checks.MASE()] if "date" in settings else []),
        checks.Residuals(),
        checks.ResidualComparison(),
        *_stability(),
        checks.ADWIN(),
        *_collinearity(),
    ]


def _lgd_model(settings: Settings) -> list[Check]:
    return [
        *_data(),
        checks.Skill(target_holds="amounts", as_floor=True),
        checks.PerformanceChange(predicts="amounts"),
        checks.RelativeBias(),
        checks.GeneralizedAuc(thresholds=(0.55, 0.5)),
        checks.MeanErrorTest(),
        checks.MeanError(),
        checks.MAE(),
        checks.RMSE(),
        checks.WAPE(),
        checks.R2(),
        checks.Residuals(),
        checks.ResidualComparison(),
        checks.HHI(),
        *_stability(),
        checks.ADWIN(),
        *_collinearity(),
    ]


def _lifetime_pd(settings: Settings) -> list[Check]:
    columns = [*horizons_of(settings["predictions"]).values()] if "predictions" in settings else []
    dated = "date" in settings
    of_features = [
        checks.FillRate(),
        checks.UnusualValues(),
        checks.FeaturePSI(),
        checks.FillRateChange(),
        *_collinearity(),
    ]
    return [
        checks.IncompleteLoans(),
        checks.SampleOverlap(),
        checks.TermStructure(),
        *([checks.MarginalPd()] if len(columns) > 1 else []),
        *([checks.Vintages()] if dated else []),
        checks.LifetimeBands(),
        checks.HorizonAuc(),
        # The PD at the longest horizon stands for the model's output.
        *(checks.PSI(prediction=longest) for longest in columns[-1:]),
        *(checks.PSIByPeriod(prediction=longest) for longest in columns[-1:] if dated),
        *(of_features if "features" in settings else []),
    ]


def _monitoring(settings: Settings) -> list[Check]:
    return [
        *_data(outcomes=False),
        *_stability(),
        checks.PSI(on="grade", name="grade_psi"),
        checks.HHI(),
        checks.ConcentrationChange(),
        checks.PerformanceChange(),
        checks.EstimatedGini(thresholds="auto"),
        checks.ADWIN(),
    ]


def _data_profile(settings: Settings) -> list[Check]:
    unlit = [checks.FillRate(), *_collinearity(), checks.SpearmanCorrelation(advisory=True)]
    if settings.get("features") is None and settings.get("estimator") is None:
        unlit = [check.set_params(features="all") for check in unlit]
    return [
        checks.Describe(exact_extremes=False),
        checks.Densities(),
        *unlit,
        checks.UnusualValues(),
        checks.SampleOverlap(),
        checks.FeaturePSI(),
        checks.FillRateChange(),
        checks.FeatureGini(advisory=True),
        checks.FeatureInformationValue(advisory=True),
    ]


def _registry(settings: Settings) -> list[Check]:
    registered = [check for check in built_in_checks() if check.spec.registry_ids]
    registered.sort(key=lambda check: natural_key(check.spec.registry_ids[0]))
    own: dict[type[Check], dict[str, Any]] = {
        checks.ScoreBands: {"exact_extremes": False},
        checks.Describe: {"exact_extremes": False},
        checks.ChiSquareClasses: {"method": "goodness_of_fit"},
        checks.ChiSquareColumns: {"method": "goodness_of_fit"},
    }
    return [
        check(advisory=check.spec.topic == "features", **own.get(check, {})) for check in registered
    ]


# Each preset's checks, and its defaults for the suite's parameters.
PRESETS: dict[str, tuple[Callable[[Settings], list[Check]], Settings]] = {
    "pd_model": (_pd_model, {"period": "quarter"}),
    "classifier": (_classifier, {"period": "quarter"}),
    "regressor": (_regressor, {"period": "quarter", "two_sided": True}),
    "lgd_model": (_lgd_model, {"period": "quarter"}),
    "lifetime_pd": (_lifetime_pd, {"period": "year", "two_sided": True}),
    "monitoring": (_monitoring, {"period": "month"}),
    "data_profile": (_data_profile, {"title": "Data profile"}),
    "registry": (_registry, {}),
}


def preset_parameters(name: str, thresholds: Any, settings: Settings) -> dict[str, Any]:
    """Give the arguments of a preset's suite. The ``checks`` among ``settings`` are added to it."""
    require_choice("preset", name, PRESETS)
    if not isinstance(thresholds, Mapping | None):
        raise InputError("thresholds maps a check's name to its limits: {'gini': (0.5, 0.35)}.")
    given = {key: value for key, value in settings.items() if value is not None}
    added = given.pop("checks", ())
    if not isinstance(added, Sequence) or not all(isinstance(check, Check) for check in added):
        raise InputError("checks takes a list of instances, such as [checks.Mean(column='age')].")
    build, defaults = PRESETS[name]
    ours = {check.label: check for check in [*build(given), *checks_for_roles(name, given)]}
    chosen = (check for check in added if getattr(check, "metric", None) is not None)
    if "performance_change" in ours and any(c.label == "performance_change" for c in chosen):
        # One metric of the user's must not switch off the measures that would see another fault.
        own = ours["performance_change"].set_params(name="overall_performance_change")
        ours = {check.label: check for check in [*ours.values(), own]}
    default_limits: dict[str, Thresholds] = {
        label: check.thresholds for label, check in ours.items()
    }
    # An added check with the name of one of ours takes its place. They are copied, as ours are new.
    members = ours | {check.label: copy.copy(check) for check in added}
    if len({check.label for check in added}) < len(added):
        raise InputError("Two of the added checks have the same name. Tell them apart with name=.")
    named = {
        alias: check for check in list(members.values())[::-1] for alias in check.spec.registry_ids
    }
    named |= members
    theirs = {check.label for check in added}
    for alias, limits in (thresholds or {}).items():
        if alias not in named:
            hint = did_you_mean(alias, members)
            raise InputError(f"thresholds names {alias!r}, which this preset does not run.{hint}")
        theirs.add(named[alias].set_params(thresholds=limits).label)
    for leader, label in _OF_GRADES.items():
        is_graded = "grade" in given or "master_scale" in given
        if is_graded and leader in theirs and label in members and label not in theirs:
            theirs.add(members[label].set_params(thresholds=members[leader].thresholds).label)
    default_limits = {
        label: limits for label, limits in default_limits.items() if label not in theirs
    }
    origin = {
        "checks": list(members.values()),
        "from_preset": name,
        "default_limits": default_limits,
    }
    return {"strict": False, **defaults, **origin, **given}
