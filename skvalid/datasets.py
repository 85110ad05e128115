"""Synthetic data to try the library on."""

import numpy as np
import pandas as pd
from scipy import optimize, special

from skvalid.data.limits import require_between, require_count
from skvalid.stats.arrays import Floats

FEATURES = (
    "age",
    "income",
    "dti",
    "utilisation",
    "months_employed",
    "delinquencies",
    "housing",
    "purpose",
)

_HOUSING = {"own": (0.2, -0.35), "mortgage": (0.35, -0.15), "rent": (0.45, 0.3)}
_PURPOSE = {
    "car": (0.25, -0.3),
    "home": (0.25, -0.15),
    "refinance": (0.4, 0.15),
    "business": (0.1, 0.6),
}
# Grade boundaries, as multiples of the portfolio's odds of default.
_GRADE_ODDS = (0.12, 0.22, 0.38, 0.65, 1.15, 2.5)


def make_credit_portfolio(
    n_samples: int = 20_000,
    *,
    default_rate: float = 0.05,
    drift: float = 0.0,
    miscalibration: float = 0.0,
    start: str = "2024-01-01",
    months: int = 12,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """Make a seeded loan book, scored by a model that is right unless told otherwise.

    Parameters
    ----------
    n_samples : int, default 20_000
        The number of loans.
    default_rate : float, default 0.05
        The expected rate without drift or miscalibration.
    drift : float, default 0
        Moves ``dti`` up by this many standard deviations and ``utilisation`` by half as many. The
        model stays right.
    miscalibration : float, default 0
        Loans default at ``pd × (1 + miscalibration)``: 0.5 means that the PD is a third too low.
    start : str, default "2024-01-01"
        The first possible date.
    months : int, default 12
        The span of the dates.
    random_state : int or None, default 0
        The seed.

    Returns
    -------
    DataFrame
        ``date``, ``product``, the columns of ``FEATURES`` (``months_employed`` has gaps), ``pd``,
        ``score`` (points, higher is safer), ``grade`` (A, the safest, to G) and ``default``.
    """
    require_count("n_samples", n_samples, 1)
    require_count("months", months, 1)
    require_between("default_rate", default_rate, 0, 1)
    require_between("miscalibration", miscalibration, -1, np.inf, ends="[)")
    # The intercept is fitted on borrowers of a fixed seed, so every book has the same model.
    _, typical = _borrowers(50_000, 0.0, np.random.default_rng(0))
    intercept = optimize.brentq(lambda b: special.expit(b + typical).mean() - default_rate, -50, 50)

    generator = np.random.default_rng(random_state)
    book, risk = _borrowers(n_samples, drift, generator)
    log_odds = intercept + risk
    first = pd.Timestamp(start)
    days = (first + pd.DateOffset(months=months) - first).days
    book.insert(
        0, "date", first + pd.to_timedelta(np.sort(generator.integers(days, size=n_samples)), "D")
    )
    book.insert(
        1,
        "product",
        generator.choice(["loan", "card", "overdraft"], n_samples, p=[0.5, 0.35, 0.15]),
    )
    book["pd"] = special.expit(log_odds)
    book["score"] = np.round(600 - 20 / np.log(2) * log_odds).astype(int)
    grades = np.searchsorted(np.log(_GRADE_ODDS) + special.logit(default_rate), log_odds)
    book["grade"] = np.array(list("ABCDEFG"))[grades]
    book["default"] = (generator.random(n_samples) < book["pd"] * (1 + miscalibration)).astype(int)
    return book


def _borrowers(
    count: int, drift: float, generator: np.random.Generator
) -> tuple[pd.DataFrame, Floats]:
    """Draw the features, and the log-odds of default that they give, less the intercept."""
    age, income, dti, usage, tenure = generator.standard_normal((5, count))
    income, usage = 0.3 * age + 0.95 * income, 0.3 * dti + 0.95 * usage + drift / 2
    dti = dti + drift
    delinquencies = generator.poisson(0.35, count)
    risk = (
        -0.3 * age - 0.45 * income + 0.65 * dti + 0.6 * usage - 0.3 * tenure + 0.5 * delinquencies
    )
    borrowers = pd.DataFrame(
        {
            "age": np.round(18 + 60 * special.expit(0.8 * age - 0.4)).astype(int),
            "income": np.round(42_000 * np.exp(0.45 * income), -1),
            "dti": special.expit(0.55 * dti - 0.9).round(4),
            "utilisation": special.expit(0.9 * usage - 0.2).round(4),
            "months_employed": np.where(
                generator.random(count) < 0.1, np.nan, np.round(48 * np.exp(0.7 * tenure))
            ),
            "delinquencies": delinquencies,
        }
    )
    for name, levels in (("housing", _HOUSING), ("purpose", _PURPOSE)):
        shares, effects = np.array(list(levels.values())).T
        picks = generator.choice(len(levels), count, p=shares)
        borrowers[name] = np.array(list(levels))[picks]
        risk += effects[picks]
    return borrowers, risk
