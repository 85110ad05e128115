"""Do the intervals that need no defaults cover the truth?"""

import numpy as np
import pandas as pd

from skvalid import Suite, checks
from tests.benchmarks.simulation import books, losses
from tests.benchmarks.simulation.trials import result_covers, rows_cover

# In standard deviations. They give a PSI of 0, about 0.15 and about 1.
SHIFTS = {"no shift": 0.0, "moderate shift": 0.4, "large shift": 1.0}
MISSING_SHARES = {"1% missing throughout": (0.01, 0.01), "10% to 20% missing": (0.1, 0.2)}
GRADE_SHARES = {
    "even grades": np.full(7, 1 / 7),
    "uneven grades": np.array([0.03, 0.1, 0.2, 0.35, 0.2, 0.1, 0.02]),
}
CORRELATION = 0.6
# The deviation of the logarithm of each skewed feature. They give a skewness of 1.8 and 6.2.
LOG_DEVIATIONS = {"normal": 0.0, "skewed": 0.5, "very skewed": 1.0}
STEP = 0.5


def stability_intervals(generator, cell):
    reference, current = (_draw_population(generator, cell, later) for later in (False, True))
    members = [
        *(checks.PSI(prediction=name, name=name) for name in SHIFTS),
        *(checks.HHI(grade=name, name=name) for name in GRADE_SHARES),
        checks.FeaturePSI(features=list(SHIFTS)),
        checks.PSIByPeriod(features=list(SHIFTS), period="quarter"),
        checks.FillRateChange(features=list(MISSING_SHARES)),
    ]
    weight = books.roles_for(cell).get("weight")
    report = Suite(members, date="date", weight=weight, n_jobs=1).fit(reference).evaluate(current)
    for name, shift in SHIFTS.items():
        yield f"PSI: {name}", result_covers(report[name], _psi(shift, 30))
    truths = {name: _psi(shift, 10) for name, shift in SHIFTS.items()}
    for title, key in (("FeaturePSI", "feature_psi"), ("PSIByPeriod", "psi_by_period")):
        for feature, covered in rows_cover(report[key], truths):
            yield f"{title}: {feature}", covered
        yield f"{title}: the highest", result_covers(report[key], max(truths.values()))
    changes = {name: before - now for name, (before, now) in MISSING_SHARES.items()}
    for feature, covered in rows_cover(report["fill_rate_change"], changes):
        yield f"FillRateChange: {feature}", covered
    for name, shares in GRADE_SHARES.items():
        yield f"HHI: {name}", result_covers(report[name], shares @ shares)


def _draw_population(generator, cell, later):
    book = books.draw_book(generator, cell)
    for name, shift in SHIFTS.items():
        book[name] = generator.standard_normal(cell.rows) + shift * later
    for name, shares in MISSING_SHARES.items():
        book[name] = np.where(generator.random(cell.rows) < shares[later], np.nan, 1.0)
    for name, shares in GRADE_SHARES.items():
        book[name] = generator.choice(len(shares), cell.rows, p=shares)
    return pd.DataFrame(book)


def _psi(shift, n_bins):
    cuts = books.even_cuts(n_bins)
    return books.divergence(books.shares_between(cuts), books.shares_between(cuts, shift))


def collinearity_intervals(generator, cell):
    common, *own = generator.standard_normal((5, cell.rows))
    latent = np.sqrt(CORRELATION) * common + np.sqrt(1 - CORRELATION) * np.array(own)
    columns, members, truths = {}, [], {}
    for shape, deviation in LOG_DEVIATIONS.items():
        names = [f"{shape} {number}" for number in range(len(latent))]
        columns |= zip(names, np.exp(deviation * latent) if deviation else latent, strict=True)
        r = CORRELATION
        if deviation:
            r = np.expm1(CORRELATION * deviation**2) / np.expm1(deviation**2)
        members += [
            checks.PearsonCorrelation(features=names[:2], name=f"PearsonCorrelation: {shape}"),
            checks.VIF(features=names, name=f"VIF: {shape}"),
        ]
        truths[f"PearsonCorrelation: {shape}"] = r
        truths[f"VIF: {shape}"] = np.linalg.inv(r + (1 - r) * np.eye(len(latent)))[0, 0]
    # Ranks are the same whatever the skew.
    members.append(checks.SpearmanCorrelation(features=names[:2], name="SpearmanCorrelation"))
    truths["SpearmanCorrelation"] = 6 / np.pi * np.arcsin(CORRELATION / 2)
    columns["weight"] = books.draw_book(generator, cell)["weight"]
    suite = Suite(members, weight=books.roles_for(cell).get("weight"), n_jobs=1)
    report = suite.evaluate(pd.DataFrame(columns))
    for name, truth in sorted(truths.items()):
        if name.startswith("VIF"):
            first = report[name].table["feature"][0]
            yield name, dict(rows_cover(report[name], {first: truth}))[first]
        else:
            yield name, result_covers(report[name], truth)


def series_intervals(generator, cell):
    """A series steps up halfway through the current sample. The detectors take no weights."""
    shapes = {"normal": generator.standard_normal, "skewed": generator.standard_exponential}
    step = STEP * (np.arange(cell.rows) >= cell.rows // 2)
    reference, current = (
        pd.DataFrame({shape: draw(cell.rows) + rise for shape, draw in shapes.items()})
        for rise in (0.0, step)
    )
    members = [
        detector(column=shape, name=f"{detector.__name__}: {shape}")
        for detector in (checks.ADWIN, checks.PageHinkley)
        for shape in shapes
    ]
    for name, result in Suite(members, n_jobs=1).fit(reference).evaluate(current).items():
        # The value is the largest shift between alarms, or else the whole sample's.
        starts = result.table["position"].tolist() or [0]
        truth = max(stretch.mean() for stretch in np.split(step, starts)[1:])
        yield name, result_covers(result, truth)


def loss_intervals(generator, cell):
    """There is a loss for each default of the cell."""
    frame = pd.DataFrame(losses.draw_losses(generator, round(cell.defaults), losses.LOW_POOLS))
    result = checks.GeneralizedAuc(target="loss", prediction="estimate").evaluate(frame)
    yield "GeneralizedAuc", result_covers(result, losses.generalized_auc(losses.LOW_POOLS))
