import pytest

from tests.engines import harness


@pytest.fixture(params=["duckdb", "polars"])
def engine(request):
    """Puts a pandas or Arrow table on an engine that runs in this process."""
    return getattr(harness, f"on_{request.param}")
