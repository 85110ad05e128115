"""A few runs of each simulated case. ``tests/benchmarks/verdicts.py`` makes many."""

import pytest

from tests.benchmarks.simulation.cases import BROKEN, SOUND


@pytest.mark.slow
@pytest.mark.parametrize("case", [*SOUND, *BROKEN], ids=lambda case: case.name)
def test_the_verdict_is_as_it_should_be(case):
    runs = max(5 // case.cost, 1)

    def misses(count):
        return sum(not case.holds(case.report(seed)) for seed in range(count))

    # A case holds in 95% of runs or more. Among so many cases, a few need more runs to show that.
    assert misses(runs) <= runs // 5 or misses(20) <= 3
