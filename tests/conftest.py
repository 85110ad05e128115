import json
import os
from pathlib import Path
from types import SimpleNamespace

import narwhals
import pandas as pd
import pytest

from skvalid.data.engines.lazy import source

# Set before MLflow is imported, here or in any process that a test starts.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["DO_NOT_TRACK"] = "1"

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def engines_need_their_extras():
    """On the lowest versions of the dependencies, skip a test once it opens a lazy table."""
    with pytest.MonkeyPatch.context() as patch:
        if tuple(map(int, narwhals.__version__.split(".")[:2])) < (2, 31):
            patch.setattr(
                "skvalid.data.engines.lazy.dialects._if_recent",
                lambda *_: pytest.skip("the engines need a later narwhals"),
            )
        yield


@pytest.fixture(scope="session", autouse=True)
def short_rows():
    """Keep the tests' small tables on their engines, as long ones are. Gives the real limit."""
    limit = source._SHORT_ROWS
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "_SHORT_ROWS", -1)
        yield limit


@pytest.fixture
def fetching(short_rows, monkeypatch):
    """Let a short lazy table be fetched, as it is for users."""
    monkeypatch.setattr(source, "_SHORT_ROWS", short_rows)


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data sets are not beside this checkout")
    return SHARED_DATA


def load(folder, file_name, not_features):
    """A real data set, split in two, with a look-up of the values that R computed on it."""
    frame = pd.read_csv(folder / file_name)
    entries = json.loads((folder / f"{file_name.split('.')[0]}.reference.json").read_text())

    def expected(what, column=None, sample=None):
        return next(
            entry["value"]
            for entry in entries
            if entry["what"] == what
            and column in (None, *entry["columns"])
            and sample in (None, entry["sample"])
        )

    return SimpleNamespace(
        all=frame,
        train=frame[frame["sample"] == "train"],
        test=frame[frame["sample"] == "test"],
        features=[name for name in frame if name not in {"date", "sample", *not_features}],
        entries=entries,
        expected=expected,
    )


@pytest.fixture(scope="session")
def lendingclub(shared_data):
    return load(shared_data, "lendingclub.csv.gz", ["default", "pd", "grade", "score"])


@pytest.fixture(scope="session")
def hmeq(shared_data):
    return load(shared_data, "hmeq.csv", ["default", "pd", "grade", "score"])


@pytest.fixture(scope="session")
def lgd(shared_data):
    return load(shared_data, "lendingclub_lgd.csv", ["lgd", "prediction", "grade"])


@pytest.fixture(scope="session")
def published(shared_data):
    return {
        entry["id"]: entry for entry in json.loads((shared_data / "published.json").read_text())
    }


@pytest.fixture(scope="session")
def books():
    """A synthetic reference, a drifted current sample, and their roles."""
    from skvalid.datasets import FEATURES, make_credit_portfolio

    roles = {"target": "default", "prediction": "pd", "grade": "grade", "date": "date"}
    return SimpleNamespace(
        train=make_credit_portfolio(4_000, default_rate=0.1),
        test=make_credit_portfolio(
            4_000, default_rate=0.1, drift=0.7, start="2025-01-01", random_state=1
        ),
        roles={**roles, "features": list(FEATURES)},
    )
