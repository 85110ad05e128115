"""Does a whole ``pd_model`` report stay quiet on a sound model, and find a planted fault?"""

import numpy as np
import pandas as pd

from skvalid import get_check, presets
from tests.benchmarks.simulation import books
from tests.benchmarks.simulation.trials import require_no_failure

ANY_ALARM = "Any of them"
WATCHED_TOPICS = ("stability", "drift", "calibration")
FEATURES = [
    f"{kind} {number}"
    for kind in ("normal", "skewed", "count", "gappy", "category")
    for number in range(4)
]
SHIFTED, EMPTIED = "normal 1", "gappy 2"


def false_alarms(generator, cell):
    report = _suite(generator, cell).evaluate(_draw(generator, cell))
    alarms = {result.key for result in report.findings}
    watched = [key for key, result in report.items() if result.topic in WATCHED_TOPICS]
    for key in watched:
        require_no_failure(report[key])
        yield get_check(key).__name__, key in alarms
    yield ANY_ALARM, bool(alarms.intersection(watched))


def planted_faults(generator, cell):
    """Plant each fault in a sample of its own. A feature must be the only one that is named."""
    suite = _suite(generator, cell)

    def findings(current):
        return {result.key: result for result in suite.evaluate(current).findings}

    current = _draw(generator, cell)
    found = findings(current.assign(pd=current["pd"] * 2 / 3))
    yield "PD understated by a third", "observed_to_expected" in found

    current = _draw(generator, cell)
    current[SHIFTED] += 0.5 * current[SHIFTED].std()
    yield "A feature shifted by 0.5σ", _names_only(findings(current).get("feature_psi"), SHIFTED)

    current = _draw(generator, cell)
    current[EMPTIED] = current[EMPTIED].mask(generator.random(cell.rows) < 1 / 9)
    found = findings(current).get("fill_rate_change")
    yield "A feature from 10% to 20% missing", _names_only(found, EMPTIED)

    found = findings(_draw(generator, cell, books.GINI - 0.15))
    yield "Gini down 15 points", "gini_difference" in found


def _names_only(result, feature):
    if result is None:
        return False
    alarms = result.table[result.table["conclusive"] & (result.table["light"] != "green")]
    return alarms["feature"].tolist() == [feature] and feature in result.message


def _suite(generator, cell):
    suite = presets.pd_model(features=FEATURES, **books.roles_for(cell))
    return suite.fit(_draw(generator, cell))


def _draw(generator, cell, gini=books.GINI):
    book = books.draw_book(generator, cell, gini)
    for name in FEATURES:
        latent = 0.4 * book["score"] + generator.standard_normal(cell.rows)
        match name.split()[0]:
            case "normal":
                book[name] = latent
            case "skewed":
                book[name] = np.exp(latent)
            case "count":
                book[name] = np.floor(np.exp(latent - 1))
            case "gappy":
                book[name] = np.where(generator.random(cell.rows) < 0.1, np.nan, latent)
            case "category":
                book[name] = books.as_category(np.searchsorted(books.GRADE_CUTS * 1.5, latent), 7)
    return pd.DataFrame(book)
