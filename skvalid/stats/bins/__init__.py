"""Bins of numbers and categories, and what is counted in them."""
