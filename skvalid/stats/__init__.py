"""NumPy mathematics on summaries. Nothing here knows about frames, roles or lights."""
