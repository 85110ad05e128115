"""Refit a logistic or linear model through statsmodels, with sandwich variances."""

import importlib
import threading
import warnings
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from skvalid.caching import without_autologging
from skvalid.exceptions import Undefined
from skvalid.stats.arrays import Floats, Ints, Mask, effective_size
from skvalid.stats.summaries.clusters import Scatter

Link: TypeAlias = Literal["logit", "identity"]

# A term with less of its variance to itself is a combination of the others.
_ALIASED = 1e-9
# A fitted probability this close to the outcome says nothing about the coefficients.
_CERTAIN = 1e-7
# Two threads that both change the filters of warnings can leave them changed.
_FILTERS = threading.Lock()


@dataclass(frozen=True, eq=False)
class Rows:
    """What a model is fitted on.

    Parameters
    ----------
    terms : ndarray of shape (n, k)
        The model's inputs, without the intercept.
    response, weights : ndarray of shape (n,)
        The outcomes, and weights above zero.
    sampling : bool
        Whether the weights correct for sampling, and do not count rows.
    clients : ndarray of shape (n,), optional
        The number of each row's client.
    """

    terms: Floats
    response: Floats
    weights: Floats
    sampling: bool
    clients: Ints | None

    def take(self, kept: Mask) -> "Rows":
        """Keep some rows."""
        clients = None if self.clients is None else self.clients[kept]
        return Rows(
            self.terms[kept], self.response[kept], self.weights[kept], self.sampling, clients
        )

    @property
    def squares(self) -> Floats:
        """Each row's variance weight."""
        return self.weights**2 if self.sampling else self.weights

    @property
    def row_size(self) -> float:
        """The effective number of rows."""
        return float(effective_size(self.weights.sum(), self.squares.sum()))

    @property
    def size(self) -> float:
        """The effective number of independent units: clients, or else rows."""
        if self.clients is None:
            return self.row_size
        squares = max((np.bincount(self.clients, self.weights) ** 2).sum(), self.squares.sum())
        return float(effective_size(self.weights.sum(), squares))


@dataclass(frozen=True, eq=False)
class Refit:
    """A model's coefficients on one sample. A term that could not be estimated has NaN.

    Parameters
    ----------
    coefficients, variances : ndarray of shape (k,)
        Of each term.
    intercept, intercept_variance : float
        Zero for a model without one.
    spread : ndarray of shape (k,)
        The standard deviation of the part of each term that the other terms do not explain.
    separates : ndarray of shape (k,)
        The terms that have no finite estimate, because they tell some outcomes for certain.
    degrees : float
        For Student's interval.
    """

    coefficients: Floats
    variances: Floats
    intercept: float
    intercept_variance: float
    spread: Floats
    separates: Mask
    degrees: float

    @classmethod
    def of(cls, rows: Rows, link: Link, held_at: Floats, free: Mask, *, intercept: bool) -> "Refit":
        """Maximise the likelihood over the ``free`` terms that the rows can tell apart.

        The others keep their value in ``held_at``. So of a full set of dummies, one keeps its
        coefficient, and the rest can be compared with theirs.
        """
        estimable = _estimable(rows, free, intercept=intercept)
        fit = _Fit(rows, link, held_at, estimable, intercept=intercept)
        left = estimable
        certain = np.abs(rows.response - fit.means) < _CERTAIN
        if link == "logit" and (certain := certain & np.isin(rows.response, (0, 1))).any():
            # Without a finite maximum, a sandwich gives a huge coefficient a tiny variance.
            rest = rows.take(~certain)
            if len(np.unique(rest.response)) < 2:
                raise Undefined("the terms separate the outcomes completely")
            left = _estimable(rest, estimable, intercept=intercept)
            if (left != estimable).any():
                fit = _Fit(rest, link, held_at, left, intercept=intercept)
        if not fit.converged:
            raise Undefined("the refit does not converge")
        values, variances = fit.estimates()
        each = np.full((3, len(free)), np.nan)
        each[:, left] = values[1:], variances[1:], fit.spread
        return cls(
            each[0], each[1], values[0], variances[0], each[2], estimable & ~left, fit.degrees
        )


def _standardised(rows: Rows, chosen: Mask, *, intercept: bool) -> tuple[Floats, Floats, Floats]:
    """Give some terms on a scale on which the fit is well conditioned, with centres and scales."""
    terms, shares = rows.terms[:, chosen], rows.weights / rows.weights.sum()
    centres = shares @ terms if intercept else np.zeros(terms.shape[1])
    terms = terms - centres
    scales = np.sqrt(shares @ terms**2)
    return terms / scales, centres, scales


def _estimable(rows: Rows, free: Mask, *, intercept: bool) -> Mask:
    """Find the terms that are neither constant nor a combination of others."""
    varies: Mask = free & (rows.terms != (rows.terms[0] if intercept else 0)).any(axis=0)
    terms, _, scales = _standardised(rows, varies, intercept=intercept)
    left = (terms * (rows.weights / rows.weights.sum())[:, np.newaxis]).T @ terms
    kept = np.ones(len(scales), dtype=bool)
    # The widest goes last. Of a set of dummies, the commonest level is then the one that is held.
    for term in np.argsort(np.log(scales).round(9), kind="stable"):
        kept[term] = left[term, term] > _ALIASED
        if kept[term]:
            left = left - np.outer(left[term], left[term]) / left[term, term]
    varies[varies] = kept
    return varies


class _Fit:
    def __init__(
        self, rows: Rows, link: Link, held_at: Floats, free: Mask, *, intercept: bool
    ) -> None:
        count = int(free.sum())
        if not count:
            raise Undefined("no term varies")
        if min(rows.size, rows.row_size) < count + 3:
            raise Undefined("there are too few rows or clients for so many terms")
        terms, self.centres, self.scales = _standardised(rows, free, intercept=intercept)
        self.rows, self.link, self.intercept = rows, link, intercept
        self.design = np.column_stack([np.ones(len(terms)), terms]) if intercept else terms
        self.degrees = rows.row_size - count - intercept if rows.clients is None else rows.size - 1
        offset = rows.terms[:, ~free] @ held_at[~free]
        # The intercept takes up the offset's level, which would give the fit a bad start.
        self.level = float(np.average(offset, weights=rows.weights)) if intercept else 0.0
        # The fit stops at an absolute change in deviance, so the response is given a fixed scale.
        self.unit = 1.0 if link == "logit" else float(np.abs(rows.response).max()) or 1.0
        glm = importlib.import_module("statsmodels.genmod.generalized_linear_model")
        family = glm.families.Binomial() if link == "logit" else glm.families.Gaussian()
        model = glm.GLM(
            rows.response / self.unit,
            self.design,
            family,
            offset=(offset - self.level) / self.unit,
            var_weights=rows.weights / rows.weights.mean(),
            hasconst=intercept,
        )
        # Its warnings are about separation and convergence, which the caller reports.
        with _FILTERS, without_autologging(), warnings.catch_warnings(action="ignore"):
            fitted = model.fit(tol=1e-9, scale=1.0)
            self.values, self.means = fitted.params * self.unit, fitted.mu * self.unit
        self.converged = bool(fitted.converged) or link == "identity"

    @property
    def spread(self) -> Floats:
        shares = self.rows.weights / self.rows.weights.sum()
        moments = (self.design * shares[:, np.newaxis]).T @ self.design
        return np.asarray(self.scales / np.sqrt(np.diag(np.linalg.inv(moments))[self.intercept :]))

    def estimates(self) -> tuple[Floats, Floats]:
        """Give the intercept and the coefficients on the terms' own scales, with their variances.

        statsmodels' own sandwich does not tell sampling weights from frequency weights.
        """
        rows, design = self.rows, self.design
        back = np.vstack([-self.centres / self.scales, np.diag(1 / self.scales)])
        if self.intercept:
            back = np.column_stack([np.eye(len(back))[0], back])
        slope = self.means * (1 - self.means) if self.link == "logit" else 1.0
        information = (design * (rows.weights * slope)[:, np.newaxis]).T @ design
        pull = np.linalg.solve(information, back.T)
        influence = (design @ pull) * (rows.response - self.means)[:, np.newaxis]
        variances = rows.squares @ influence**2
        if rows.clients is not None:
            sizes = np.array([rows.size]), np.array([rows.row_size])
            for place, column in enumerate(influence.T):
                sums = np.bincount(rows.clients, rows.weights * column).astype(float)
                variances[place] *= Scatter.of(sums, variances[place], *sizes).effect()[0]
        values = back @ self.values
        values[0] -= self.level
        return values, variances * rows.row_size / (rows.row_size - design.shape[1])
