"""How often does each test reject a null hypothesis that is true?"""

import math

import numpy as np
import pandas as pd
from scipy import special

from skvalid import Suite, checks
from tests.benchmarks.simulation import books, losses
from tests.benchmarks.simulation.books import GAP, GRADE_CUTS
from tests.benchmarks.simulation.trials import require_no_failure

SHOWN, CONCLUSIVE = "shown", "conclusive"
ASSET_CORRELATION = 0.12
# The last levels are sparse in a small sample.
LEVEL_SHARES = np.array([0.5, 0.3, 0.15, 0.04, 0.007, 0.003])


def null_tests(generator, cell):
    """Yield whether each shown p-value is 5% or less, and whether an alarm is conclusive."""
    reference, current = (books.draw_book(generator, cell) for _ in range(2))
    # Grades that all default alike are the hardest case for the test of their order.
    current["random grade"] = generator.integers(7, size=cell.rows)
    # So are labels that ignore the outcome, for the test that classes are equally common.
    current["label"] = (generator.random(cell.rows) < cell.rate).astype(int)
    for name in ("one", "other"):
        current[name] = generator.choice(len(LEVEL_SHARES), cell.rows, p=LEVEL_SHARES)
    initial = (1 + books.gini_of_cuts(GRADE_CUTS, GAP)) / 2
    members = [
        checks.HosmerLemeshow(name="HosmerLemeshow"),
        checks.BinomialTest(name="BinomialTest"),
        checks.Jeffreys(name="Jeffreys"),
        checks.Spiegelhalter(name="Spiegelhalter"),
        checks.NormalTest(period="quarter", name="NormalTest"),
        checks.MannWhitney(name="MannWhitney"),
        checks.GradeOrdering(grade="random grade", name="GradeOrdering"),
        checks.AucVsInitial(name="AucVsInitial: reference"),
        checks.AucVsInitial(initial=initial, name="AucVsInitial: constant"),
        checks.ChiSquareColumns(column="one", other="other", name="ChiSquareColumns"),
        checks.ChiSquareClasses(prediction="label", name="ChiSquareClasses"),
        checks.PSI(name="PSI"),
    ]
    suite = Suite(members, **books.roles_for(cell)).fit(pd.DataFrame(reference))
    results = dict(suite.evaluate(pd.DataFrame(current)))
    if cell.goods_kept == 1:
        results["BinomialTest: correlated"] = _correlated_binomial(
            generator, cell, current["grade"]
        )
        for name, estimates in (("low", losses.LOW_POOLS), ("high", losses.HIGH_POOLS)):
            frame = pd.DataFrame(losses.draw_losses(generator, round(cell.defaults), estimates))
            check = checks.MeanErrorTest(target="loss", prediction="estimate", grade="pool")
            results[f"MeanErrorTest: {name} LGD"] = check.evaluate(frame)
    for name, result in results.items():
        require_no_failure(result)
        untested = result.p_value is None or math.isnan(result.p_value)
        yield (SHOWN, name), None if untested else result.p_value <= 0.05
        yield (CONCLUSIVE, name), result.finding is not None
    for name in ("Jeffreys", "BinomialTest", "BinomialTest: correlated"):
        if name in results:
            for p_value in results[name].table["p_value"].tolist():
                yield (SHOWN, f"{name}, a grade"), p_value <= 0.05


def _correlated_binomial(generator, cell, grade):
    bads = cell.rate * books.shares_between(GRADE_CUTS, GAP)
    grade_pd = (bads / (bads + (1 - cell.rate) * books.shares_between(GRADE_CUTS)))[grade]
    assets = math.sqrt(ASSET_CORRELATION) * generator.standard_normal()
    assets += math.sqrt(1 - ASSET_CORRELATION) * generator.standard_normal(cell.rows)
    default = (assets < special.ndtri(grade_pd)).astype(int)
    check = checks.BinomialTest(
        target="default", prediction="pd", grade="grade", asset_correlation=ASSET_CORRELATION
    )
    return check.evaluate(pd.DataFrame({"default": default, "pd": grade_pd, "grade": grade}))
