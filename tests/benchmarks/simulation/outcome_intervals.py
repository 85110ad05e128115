"""Do the intervals that depend on the defaults cover the truth?"""

import functools

import numpy as np
import pandas as pd
from scipy import special

from skvalid import Suite, checks
from tests.benchmarks.simulation import books
from tests.benchmarks.simulation.books import GAP, GINI, GRADE_CUTS
from tests.benchmarks.simulation.trials import result_covers, rows_cover

FEATURE_GINI = 0.25
CHALLENGER_GINI = 0.65
# The reference's, so that the changes in Gini are measured away from zero as well as at it.
EARLIER_GINI = 0.7
# Whole points keep the bootstrap quick at 100,000 rows.
POINT_CUTS = np.arange(-3, 4.1, 0.2)
# Each feature's gap between the classes, and its number of levels if it is a category.
FEATURES = {
    "number": (books.gap_for(FEATURE_GINI), None),
    "noise": (0.0, None),
    "8 levels": (books.gap_for(FEATURE_GINI), 8),
    "30 levels of noise": (0.0, 30),
}


def model_intervals(generator, cell):
    reference = books.draw_book(generator, cell, EARLIER_GINI)
    current = books.draw_book(generator, cell)
    default, score = current["default"], current["score"]
    shared_noise = 0.8 * (score - GAP * default) + 0.6 * generator.standard_normal(cell.rows)
    current["challenger"] = shared_noise + books.gap_for(CHALLENGER_GINI) * default
    current["points"] = np.searchsorted(POINT_CUTS, score)
    members = [
        checks.Gini(),
        checks.KS(),
        checks.GradeKS(),
        checks.Lift(),
        checks.BootstrapGini(prediction="points"),
        checks.InformationValue(),
        checks.PrAuc(),
        checks.ModelComparison(challenger="challenger"),
        checks.GiniDifference(),
        checks.RelativeGiniChange(),
        checks.GiniByPeriod(period="quarter"),
        checks.ObservedToExpected(),
        checks.CalibrationLine(),
    ]
    suite = Suite(members, **books.roles_for(cell)).fit(pd.DataFrame(reference))
    report, truths = suite.evaluate(pd.DataFrame(current)), _model_truths(cell.rate)
    for check in members:
        yield type(check).__name__, result_covers(report[check.key], truths[check.key])


@functools.cache
def _model_truths(rate):
    return {
        "gini": GINI,
        "ks": 2 * special.ndtr(GAP / 2) - 1,
        "grade_ks": (special.ndtr(GRADE_CUTS) - special.ndtr(GRADE_CUTS - GAP)).max(),
        "lift": books.lift(rate, GAP),
        "bootstrap_gini": books.gini_of_cuts(POINT_CUTS, GAP),
        "information_value": books.information_value(rate, GAP),
        "pr_auc": books.average_precision(rate, GAP),
        "model_comparison": (CHALLENGER_GINI - GINI) / 2,
        "gini_difference": EARLIER_GINI - GINI,
        "relative_gini_change": GINI / EARLIER_GINI - 1,
        "gini_by_period": 0.0,
        "observed_to_expected": 0.0,
        "calibration_line": 0.0,
    }


def feature_intervals(generator, cell):
    reference, current = (_draw_features(generator, cell) for _ in range(2))
    roles = books.roles_for(cell) | {"features": list(FEATURES)}
    alone = Suite([checks.FeatureGini(), checks.FeatureInformationValue()], **roles)
    fitted = Suite([checks.FeatureGini(), checks.FeatureGiniDifference()], **roles).fit(reference)
    alone, fitted = alone.evaluate(current), fitted.evaluate(current)
    ginis, values = _feature_truths(cell.rate)
    for name, result, truths in (
        ("FeatureGini", alone["feature_gini"], ginis),
        ("FeatureGini, fitted", fitted["feature_gini"], _learnt_gini(reference, "8 levels")),
        ("FeatureInformationValue", alone["feature_information_value"], values),
        ("FeatureGiniDifference", fitted["feature_gini_difference"], dict.fromkeys(FEATURES, 0.0)),
    ):
        for feature, covered in rows_cover(result, truths):
            yield f"{name}: {feature}", covered
    yield "FeatureGini: the lowest", result_covers(alone["feature_gini"], 0.0)
    yield "FeatureGiniDifference: the largest", result_covers(fitted["feature_gini_difference"], 0)


def _draw_features(generator, cell):
    book = books.draw_book(generator, cell)
    for name, (gap, levels) in FEATURES.items():
        book[name] = generator.standard_normal(cell.rows) + gap * book["default"]
        if levels:
            codes = np.searchsorted(books.even_cuts(levels), book[name])
            book[name] = books.as_category(codes, levels)
    return pd.DataFrame(book)


def _class_shares(feature):
    gap, levels = FEATURES[feature]
    return (books.shares_between(books.even_cuts(levels), mean) for mean in (0.0, gap))


@functools.cache
def _feature_truths(rate):
    ginis, values = {}, {}
    for name, (gap, levels) in FEATURES.items():
        if levels:
            ginis[name] = books.gini_of_cuts(books.even_cuts(levels), gap)
            values[name] = books.divergence(*_class_shares(name))
        else:
            ginis[name] = 2 * special.ndtr(gap / np.sqrt(2)) - 1
            values[name] = books.information_value(rate, gap)
    return ginis, values


def _learnt_gini(reference, feature):
    """Give the true Gini of the order that the reference's default rates put the levels in."""
    codes, weight = reference[feature].cat.codes, reference["weight"]
    rates = np.bincount(codes, weight * reference["default"]) / np.bincount(codes, weight)
    return {feature: abs(books.gini_of_levels(*_class_shares(feature), rates.round(12)))}
