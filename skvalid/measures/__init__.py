"""Formulas as values, from which checks, metrics, scorers and ``compare`` take their estimates."""

from skvalid.measures.base import Estimates, Measure
from skvalid.measures.means import Mean, Ratio

__all__ = ["Estimates", "Mean", "Measure", "Ratio"]
