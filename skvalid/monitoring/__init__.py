"""One verdict for each period of a model in production."""
