import collections
import math
import re

import mlflow
import pandas as pd
import pytest
import sqlalchemy

from skvalid.tracking import MlflowLogger
from skvalid.tracking.keys import folded

pytestmark = pytest.mark.slow

NAMES = ["age", "Age", "age ", "Malmö", "Malmo", "Łódź", "Lodz", "Straße", "Strase", "ёж", "Еж"]


@pytest.fixture
def logger(mariadb):
    return MlflowLogger("pd-model", mariadb, detail="full")


@pytest.fixture
def data_of(mariadb):
    return lambda run_id: mlflow.MlflowClient(mariadb).get_run(run_id).data


def test_names_that_the_server_holds_equal_all_arrive(logger, data_of, report_of):
    numbered = {name: number for number, name in enumerate(NAMES)}
    table = pd.DataFrame({"feature": NAMES, "value": range(100, 100 + len(NAMES))})
    report = report_of(
        numbered | {"psi": {"value": 99, "table": table}},
        segments={name: report_of({"gini": 200 + n}) for name, n in numbered.items()},
        by="city",
        fields={name: f"field {name}" for name in NAMES},
    )
    run_id = logger.log(report)
    logger.log(report, run_id)
    data = data_of(run_id)
    expected = [99, *(start + n for start in (0, 100, 200) for n in numbered.values())]
    values = [v for key, v in data.metrics.items() if not re.search("/(n_|verdict|answer/)", key)]
    assert sorted(values) == sorted(expected)
    assert {f"field {name}" for name in NAMES} <= set(data.tags.values())
    assert sum(key.startswith("validation/params/") for key in data.params) == len(NAMES) + 1
    assert logger.load(run_id) == report


def test_a_name_respelled_at_a_later_step_is_a_series_of_its_own(logger, data_of, report_of):
    run_id = logger.log(report_of({"age": 1}))
    for value in (2, 3):
        logger.log(report_of({"Age": value}), run_id)
    metrics = data_of(run_id).metrics
    assert math.isnan(metrics["validation/age"])
    assert [value for key, value in metrics.items() if key.startswith("validation/Age_")] == [3]


# MariaDB's older default, and the Unicode collation, on which MySQL 8's default also rests.
@pytest.mark.parametrize("collation", ["utf8mb4_general_ci", "utf8mb4_uca1400_ai_ci"])
def test_letters_that_the_server_holds_equal_fold_alike(mariadb, collation):
    # Latin, Greek and Cyrillic letters, Vietnamese vowels, kana and full-width forms.
    blocks = [(0x30, 0x180), (0x386, 0x3CF), (0x400, 0x460), (0x1EA0, 0x1EFA), (0x3041, 0x30F7)]
    blocks += [(0xFF10, 0xFF5B)]
    texts = [chr(code) for block in blocks for code in range(*block) if chr(code).isalnum()]
    query = sqlalchemy.text(f"SELECT WEIGHT_STRING(:text COLLATE {collation})")
    equal = collections.defaultdict(list)
    with sqlalchemy.create_engine(mariadb, poolclass=sqlalchemy.NullPool).connect() as connection:
        for text in [*texts, "ss", "ae", "oe", "ij", "th"]:
            equal[connection.scalar(query, {"text": text})].append(text)
    assert any({"o", "O", "ö"} <= set(group) for group in equal.values())
    assert [group for group in equal.values() if len(set(map(folded, group))) > 1] == []
