"""Refit a model on a sample, and compare each of its terms with the refit."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from skvalid.caching import cached_property
from skvalid.core.policy import CONCLUSIVE_P
from skvalid.data import Sample
from skvalid.data.linear_models import LinearModel
from skvalid.data.predictions import has_classes
from skvalid.exceptions import InputError, NotApplicable, Undefined
from skvalid.results.formatting import format_value, percent
from skvalid.stats.arrays import Floats, Mask, ratio
from skvalid.stats.disclosure import MIN_CLIENTS
from skvalid.stats.intervals import Estimate, normal
from skvalid.stats.refit import Link, Refit, Rows

# With fewer of the rarer outcome for each term, a refit is too biased to settle a light.
_EVENTS_PER_TERM = 5
_MOST_DECIMALS = 8
# What single precision can lose of a probability.
_FLOOR = 1e-7


def complete_rows(sample: Sample, terms: Floats, response: Floats) -> Rows:
    """Keep the rows that have a weight, a response and every term."""
    weights = sample.row_weights()
    weights = np.ones(len(response)) if weights is None else weights
    sampling = bool(sample.weight and sample.weight.sampling)
    kept = np.isfinite(response) & np.isfinite(terms).all(axis=1) & (weights > 0)
    return Rows(terms, response, weights, sampling, sample.row_clients()).take(kept)


@dataclass(frozen=True, eq=False)
class Refitting:
    """A model, and the rows of a sample that it can be refitted on."""

    model: LinearModel
    rows: Rows

    @classmethod
    def of(cls, sample: Sample, model: LinearModel, terms: Floats) -> "Refitting":
        """Take the model's terms in every row of the sample."""
        (outcomes,) = sample.rows(sample.outcome if has_classes(sample) else sample.actual)
        rows = complete_rows(sample, terms, outcomes)
        if not len(rows.response):
            raise Undefined("no row has an outcome and a value of every term")
        low, high = rows.response.min(), rows.response.max()
        if low == high:
            raise Undefined("all rows have the same outcome")
        if model.link == "logit" and (low < 0 or high > 1):
            raise InputError("A logistic model needs a target of two classes, or from 0 to 1.")
        return cls(model, rows)

    @classmethod
    def implied(cls, sample: Sample, link: Link) -> "Refitting":
        """Find the coefficients that a refit would tend to if the predictions were right."""
        if not (names := sample.numeric_features):
            raise NotApplicable("It needs coefficients=, or features that hold numbers.")
        blank = LinearModel(names, np.zeros(len(names)), 0.0, link)
        predicted = sample.probability if has_classes(sample) else sample.forecast
        # The prediction goes along as a last term, so that both fits have the same rows.
        both = cls.of(
            sample, blank, np.column_stack([blank.terms(sample), *sample.rows(predicted)])
        )
        rows, expected = replace(both.rows, terms=both.rows.terms[:, :-1]), both.rows.terms[:, -1]
        expected = expected.clip(0, 1) if link == "logit" else expected
        fit = cls(blank, replace(rows, response=expected)).refit(blank.coefficients)
        found = np.nan_to_num(fit.coefficients)
        return cls(replace(blank, coefficients=found, intercept=fit.intercept), rows)

    @cached_property
    def named(self) -> Mask:
        """Flag the terms that may be named. The name of a dummy holds its level."""
        rows = self.rows
        if self.model.transform is None:
            return np.ones(len(self.model.names), dtype=bool)
        varies = rows.terms != np.median(rows.terms, axis=0)
        if rows.clients is not None:
            return np.array([len(np.unique(rows.clients[one])) >= MIN_CLIENTS for one in varies.T])
        counts = np.ones(len(rows.weights)) if rows.sampling else rows.weights
        return np.asarray(counts @ varies >= MIN_CLIENTS)

    def refit(self, held_at: Floats) -> Refit:
        """Refit the model. A term that cannot be estimated or named keeps its value."""
        assert self.model.link is not None
        intercept = self.model.intercept is not None
        return Refit.of(self.rows, self.model.link, held_at, self.named, intercept=intercept)

    @property
    def unit(self) -> float:
        """What a change is measured in: log-odds, or the target's standard deviation."""
        if self.model.link == "logit":
            return 1.0
        outcomes, weights = self.rows.response, self.rows.weights
        deviations = outcomes - np.average(outcomes, weights=weights)
        return math.sqrt(np.average(deviations**2, weights=weights))

    @property
    def events(self) -> float:
        """The effective number of the rarer outcome, or of all rows where outcomes are amounts."""
        outcomes = self.rows.response
        if not np.isin(outcomes, (0, 1)).all():
            return self.rows.size
        return min(self.rows.take(outcomes == side).size for side in (0, 1))


@dataclass(frozen=True, eq=False)
class Changes:
    """The terms that may be named, before and after a refit.

    Parameters
    ----------
    given, before, refit, errors : ndarray
        The model's coefficients, those that the refit is compared with, its own, and their
        standard errors.
    p_values : ndarray
        Of the hypothesis that a refitted coefficient is zero.
    sizes : list of Estimate
        The standardised changes.
    reversed, separates : ndarray
        The terms whose sign has conclusively turned, and those that have no finite estimate.
    intercept : float
        The refitted one.
    """

    names: list[Hashable]
    given: Floats
    before: Floats
    refit: Floats
    errors: Floats
    p_values: Floats
    sizes: list[Estimate]
    reversed: Mask
    separates: Mask
    intercept: float

    @classmethod
    def of(cls, task: Refitting, baseline: tuple[Floats, Floats] | None) -> "Changes":
        """Compare with the coefficients and variances of an earlier refit, or else the model's."""
        given, shown = task.model.coefficients, task.named
        before, noise = baseline or (given, np.zeros(len(given)))
        fit = task.refit(before)
        count, scale = np.isfinite(fit.coefficients).sum(), fit.spread / task.unit
        decisive = bool(task.events >= _EVENTS_PER_TERM * count)
        values, variances = (fit.coefficients - before) * scale, (fit.variances + noise) * scale**2
        sizes = [
            replace(normal(value, variance, degrees=fit.degrees), decisive=decisive)
            if math.isfinite(variance)
            else Estimate(math.nan)
            for value, variance in zip(values[shown], variances[shown], strict=True)
        ]
        errors = np.sqrt(fit.variances)
        p_values = 2 * special.stdtr(fit.degrees, -np.abs(ratio(fit.coefficients, errors)))
        turned = (fit.coefficients * given < 0) & (fit.coefficients * before < 0)
        # A penalty can turn a sign by itself.
        comparable = baseline is not None or not task.model.penalised
        turned &= (p_values <= CONCLUSIVE_P / count) & (decisive and comparable)
        return cls(
            [name for name, is_shown in zip(task.model.names, shown, strict=True) if is_shown],
            given[shown],
            before[shown],
            fit.coefficients[shown],
            errors[shown],
            p_values[shown].astype(float),
            sizes,
            turned[shown],
            fit.separates[shown],
            float(fit.intercept),
        )

    def where(self, flags: Mask) -> list[str]:
        """Name the terms that are flagged."""
        return [str(name) for name, flag in zip(self.names, flags, strict=True) if flag]


@dataclass(frozen=True)
class Reproduction:
    """The share of the rows whose prediction is not the model's, and the largest gap."""

    share: float
    largest_gap: float
    proviso: str = ""

    @classmethod
    def of(cls, model: LinearModel, rows: Rows, tolerance: float, *, safer: bool) -> "Reproduction":
        """Compare with the rows' response, allowing for the decimals that it was rounded to."""
        terms, predictions, intercept = rows.terms, rows.response, model.intercept or 0.0
        unknown, step = math.isnan(intercept), _step(predictions)
        total = terms @ model.coefficients + (0.0 if unknown else intercept)
        proviso = ", up to an intercept" if unknown else ""
        if model.link == "identity":
            ours = total + np.median(predictions - total) if unknown else total
            allowed = tolerance * float(np.std(predictions)) + step / 2 + _FLOOR * np.abs(ours)
        elif safer or predictions.min() < 0 or predictions.max() > 1:
            centred = total - total.mean()
            slope = centred @ predictions / ((centred @ centred) or 1)
            # A score that runs the wrong way is no scaling of the model.
            slope = min(slope, 0) if safer else max(slope, 0)
            ours, proviso = predictions.mean() + slope * centred, ", up to a scaling into points"
            # A scorecard rounds the points of each term, and its base points.
            allowed = np.full(len(ours), tolerance * abs(slope) + step * (terms.shape[1] + 1) / 2)
        else:
            inner = (predictions > 0) & (predictions < 1)
            if unknown and inner.any():
                total = total + np.median(special.logit(predictions[inner]) - total[inner])
            ours = special.expit(total)
            # A column of zeros and ones is no rounded probability.
            allowed = tolerance * ours * (1 - ours) + min(step, 0.01) / 2 + _FLOOR
        gaps = np.abs(ours - predictions)
        share = float(np.average(gaps > allowed, weights=rows.weights))
        return cls(share, float(gaps.max()), proviso)

    def clause(self, column: object) -> str:
        """Describe the finding, in words that follow an article."""
        if not self.share:
            return f"coefficients reproduce {column}{self.proviso}"
        return (
            f"coefficients do not reproduce {column} in {percent(self.share)} of "
            f"the rows, where it differs by up to {format_value(self.largest_gap)}"
        )


def _step(values: Floats) -> float:
    """Find the unit that values were rounded to, or zero."""
    for decimals in range(_MOST_DECIMALS + 1):
        if np.allclose(values, values.round(decimals), rtol=_FLOOR, atol=0):
            return 10.0**-decimals
    return 0.0
