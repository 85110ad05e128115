"""Loan books whose true measures are known in closed form.

A latent score is standard normal among the goods, and ``gap`` higher among the bads. Bayes' rule
then gives a PD that is exactly right.
"""

import numpy as np
import pandas as pd
from scipy import integrate, optimize, special

GRADE_CUTS = np.array([-1.2, -0.6, 0.0, 0.6, 1.2, 1.8])
ROLES = {"target": "default", "prediction": "pd", "grade": "grade", "date": "date", "n_jobs": 1}


def gap_for(gini):
    return np.sqrt(2) * special.ndtri((1 + gini) / 2)


GINI = 0.6
GAP = gap_for(GINI)


def draw_book(generator, cell, gini=GINI):
    """Draw a year of loans. The PD is that of a model with ``GINI``, whatever ``gini`` is."""
    default = generator.random(cell.rows) < cell.defaults / cell.rows
    score = generator.standard_normal(cell.rows) + gap_for(gini) * default
    days = generator.integers(365, size=cell.rows)
    return {
        "default": default.astype(int),
        "score": score,
        "pd": special.expit(special.logit(cell.rate) + GAP * score - GAP**2 / 2),
        "grade": np.searchsorted(GRADE_CUTS, score),
        "date": (np.datetime64("2025-01-01") + days).astype("datetime64[us]"),
        "weight": np.where(default, 1.0, 1 / cell.goods_kept),
    }


def roles_for(cell):
    return ROLES | ({"weight": "weight"} if cell.goods_kept < 1 else {})


def as_category(codes, count):
    return pd.Categorical.from_codes(codes, [f"level {code}" for code in range(count)])


def shares_between(cuts, mean=0.0):
    """Give the shares of a unit normal variable between the cuts, and beyond both ends."""
    return np.diff(special.ndtr(np.concatenate([[-np.inf], cuts, [np.inf]]) - mean))


def even_cuts(count):
    return special.ndtri(np.arange(1, count) / count)


def score_quantile(level, rate, gap):
    def excess(score):
        return (1 - rate) * special.ndtr(score) + rate * special.ndtr(score - gap) - level

    return optimize.brentq(excess, -10, 10)


def divergence(first, second):
    return float((first - second) @ np.log(first / second))


def gini_of_levels(goods, bads, risk):
    """Give the Gini of levels with these shares of each class, ranked by ``risk``."""
    return float(bads @ np.sign(np.subtract.outer(risk, risk)) @ goods)


def gini_of_cuts(cuts, gap):
    goods, bads = shares_between(cuts), shares_between(cuts, gap)
    return gini_of_levels(goods, bads, np.arange(len(goods)))


def information_value(rate, gap):
    deciles = [score_quantile(level, rate, gap) for level in np.arange(1, 10) / 10]
    return divergence(shares_between(deciles), shares_between(deciles, gap))


def lift(rate, gap):
    return special.ndtr(gap - score_quantile(0.9, rate, gap)) / 0.1


def average_precision(rate, gap):
    def precision(recall):
        goods_flagged = special.ndtr(special.ndtri(recall) - gap)
        return rate * recall / (rate * recall + (1 - rate) * goods_flagged)

    return integrate.quad(precision, 0, 1)[0]
