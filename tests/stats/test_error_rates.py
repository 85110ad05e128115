"""A small run of the simulation in ``tests/benchmarks``, on the cells where methods are weakest."""

import numpy as np
import pandas as pd
import pytest

from skvalid import checks
from skvalid.stats.ranks.ranking_intervals import Auc
from tests.benchmarks.simulation import books
from tests.benchmarks.simulation.studies import STUDIES, UNDERSAMPLED
from tests.benchmarks.simulation.trials import Cell, Tally, repeat

# Low enough that some 200 figures pass together when every method is sound.
LEVEL = 0.0005
# What docs/error-rates.md lists as short: p-values whose published formula is liberal. Their
# `conclusive` is still held to its rate.
SHORT = {
    ("shown", "HosmerLemeshow"),
    ("shown", "Jeffreys"),
    ("shown", "Jeffreys, a grade"),
    ("shown", "AucVsInitial: reference"),
    ("shown", "MeanErrorTest: high LGD"),
    ("shown", "PSI"),
}


@pytest.mark.parametrize(
    ("name", "cell", "repetitions"),
    [
        ("model", Cell(500, 0.01), 50),
        ("model", Cell(500, 0.2), 40),
        ("model", UNDERSAMPLED, 40),
        ("features", Cell(500, 0.05), 30),
        ("features", Cell(500, 0.2), 50),
        ("losses", Cell(500, 0.01), 200),
        ("losses", Cell(500, 0.2), 200),
        ("stability", Cell(500), 40),
        ("collinearity", Cell(500), 50),
        ("drift", Cell(500), 80),
        ("tests", Cell(500, 0.05), 30),
    ],
    ids=str,
)
@pytest.mark.slow
def test_rates_meet_their_targets(name, cell, repetitions):
    study = STUDIES[name]
    tallies = repeat(study.trial, cell, repetitions)
    assert any(tally.judged >= repetitions / 2 for tally in tallies.values())
    missed = {
        event: tally
        for event, tally in tallies.items()
        if event not in SHORT and study.misses(event, cell, tally, LEVEL)
    }
    assert not missed


@pytest.mark.parametrize(("hits", "missed"), [(880, True), (950, False), (995, True)])
def test_an_interval_that_is_too_narrow_or_too_wide_is_a_miss(hits, missed):
    assert STUDIES["model"].misses("Gini", Cell(5_000), Tally(hits, 1_000), LEVEL) == missed


@pytest.mark.slow
def test_binomial_p_value_has_its_spread_when_goods_are_undersampled():
    def portfolio_p_value(generator, cell):
        frame = pd.DataFrame(books.draw_book(generator, cell))
        check = checks.Jeffreys(target="default", prediction="pd", weight="weight")
        yield "in a tail", abs(check.evaluate(frame).p_value - 0.5) > 0.4

    cell = Cell(1_000, 0.2, goods_kept=0.05)
    assert repeat(portfolio_p_value, cell, 500)["in a tail"].rate < 0.2 + 0.05


def test_a_small_reference_that_ranks_well_by_chance_is_no_conclusive_fall():
    generator = np.random.default_rng(0)

    def draw_auc(defaults):
        # The defaults' placements among very many goods.
        placements = generator.beta(4, 1, defaults)
        variance = placements.var(ddof=1) / defaults
        return Auc(placements.mean(), variance, defaults, 1e6, 10**6, 1e6, defaults)

    p_values = [draw_auc(1_000).pooled_p_of_fall_from(draw_auc(25)) for _ in range(3_000)]
    assert np.mean(np.array(p_values) <= 0.005) <= 0.005
    assert np.mean(np.array(p_values) <= 0.5) == pytest.approx(0.5, abs=0.05)
