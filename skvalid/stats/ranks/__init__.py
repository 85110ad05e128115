"""How a score or a grade orders the outcomes."""
