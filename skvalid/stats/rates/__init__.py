"""Observed rates against predicted probabilities."""
