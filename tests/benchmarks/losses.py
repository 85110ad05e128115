"""Coverage, false alarms and power of the figures by exposure, on lognormal exposures.

Run ``python -m tests.benchmarks.losses [repetitions]``. docs/error-rates.md quotes the results.
"""

import sys
from collections import defaultdict
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from skvalid import checks, metrics, presets

LGD = {"target": "lgd", "prediction": "estimate", "exposure": "ead"}
PD = {"target": "default", "prediction": "pd", "exposure": "ead"}
# The Beta parameters of the estimates, and how closely the losses follow them.
SHAPES = {"middle": (4, 6, 1.0), "low": (2, 16, 0.5)}
GRADE_SHARES = [0.05, 0.15, 0.35, 0.25, 0.15, 0.05]


def loans(rng, n, sigma, shape="middle", rows_each=1):
    """Draw a sound book, whose losses pile up at 0 and 1. A client's rows share their fate."""
    a, b, closeness = SHAPES[shape]
    estimate, chance = rng.beta(a, b, n), special.expit(rng.normal(-3.2, 0.8, n))
    frame = pd.DataFrame(
        {
            "estimate": estimate.round(3),
            "lgd": rng.beta(estimate * closeness, (1 - estimate) * closeness).round(3),
            "pd": chance,
            "default": (rng.random(n) < chance).astype(int),
            "grade": rng.choice(len(GRADE_SHARES), n, p=GRADE_SHARES),
            "ead": rng.lognormal(10, sigma, n),
            "client": np.arange(n),
        }
    )
    return frame.loc[frame.index.repeat(rows_each)]


def truths(shape):
    """Give the population's values. Exposures are independent, so they are those by count."""
    book = loans(np.random.default_rng(0), 400_000, 0, shape)
    error = book["lgd"] - book["estimate"]
    from_capture = checks.LossCapture(**LGD).evaluate(book).value
    return {
        "loss_shortfall": 0.0,
        "loss_capture": from_capture,
        "mae": error.abs().mean(),
        "rmse": np.sqrt((error**2).mean()),
        "wape": error.abs().mean() / book["lgd"].mean(),
        "r2": metrics.r2_score(book["lgd"], book["estimate"]),
        "observed_to_expected_by_exposure": 0.0,
        "hhi": float(np.sum(np.square(GRADE_SHARES))),
    }


def suite_of(preset, keys, **roles):
    """Keep some of a preset's checks, under its rules."""
    suite = preset(**roles)
    return suite.set_params(checks=[check for check in suite.checks if check.key in keys])


def rates(suite, draw, truth, repetitions):
    """Count in percent how often each interval covers, and each check by exposure counts."""
    hits = defaultdict(list)
    for _ in range(repetitions):
        report = suite.evaluate(draw())
        for key, result in report.items():
            ends = [result.details.get(f"by_exposure_{end}") for end in ("low", "high")]
            low, high = (result.interval or (np.nan, np.nan)) if ends[0] is None else ends
            hits[key[:14]].append(low <= truth[key] <= high)
            if result.topic == "losses":
                counted = report.counts_as(key)
                hits[f"{key[:14]} alarm"].append(counted is not None and counted.is_alarm)
    return {name: 100 * np.mean(found) for name, found in hits.items()}


def sound_lgd(rng, repetitions, known):
    cells = [("middle", n, sigma, 1) for n in (30, 200, 2000) for sigma in (1, 2)]
    cells += [("low", 30, 1, 1), ("low", 30, 2, 1), ("middle", 100, 1.5, 4)]
    for shape, n, sigma, each in cells:
        client = "client" if each > 1 else False
        suite = suite_of(presets.lgd_model, known[shape], client=client, **LGD)
        draw = partial(loans, rng, n, sigma, shape, each)
        yield (shape, n, sigma, each), rates(suite, draw, known[shape], repetitions)


def sound_pd(rng, repetitions, known):
    for n, sigma, each in [*((n, s, 1) for n in (200, 5000) for s in (1, 2)), (1000, 1.5, 4)]:
        client = "client" if each > 1 else False
        suite = suite_of(presets.pd_model, known["middle"], client=client, grade="grade", **PD)
        draw = partial(loans, rng, n, sigma, rows_each=each)
        yield (n, sigma, each), rates(suite, draw, known["middle"], repetitions)


def short_by_19_percent(rng, repetitions, known):
    def draw(n, sigma):
        return loans(rng, n, sigma).eval("estimate = estimate / 1.19")

    suite = suite_of(presets.lgd_model, {"loss_shortfall"}, client=False, **LGD)
    for cell in [(n, sigma) for n in (500, 2000, 10_000) for sigma in (1, 2)]:
        yield cell, rates(suite, partial(draw, *cell), {"loss_shortfall": 0.19}, repetitions // 4)


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    populations = {shape: truths(shape) for shape in SHAPES}
    for study in (sound_lgd, sound_pd, short_by_19_percent):
        found = dict(study(np.random.default_rng(1), count, populations))
        print(study.__name__, pd.DataFrame(found).T.round(1).to_string(), sep="\n", flush=True)
