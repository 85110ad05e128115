"""A few runs of each simulated case. ``tests/benchmarks/verdicts.py`` makes many."""

import pytest

from tests.benchmarks.simulation.cases import BROKEN, SOUND


@pytest.mark.slow
@pytest.mark.parametrize("case", [*SOUND, *BROKEN], ids=lambda case: case.name)
def test_the_verdict_is_as_it_should_be(case):
    runs = max(5 // case.cost, 1)
    # A case holds in 95% of runs or more, so one miss in five is no surprise.
    assert sum(not case.holds(case.report(seed)) for seed in range(runs)) <= runs // 5
