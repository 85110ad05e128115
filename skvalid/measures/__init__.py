"""Measures of a ``Sample`` that a function in ``metrics`` and a check both report."""
