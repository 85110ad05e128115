"""A report's JSON in every format version, and the record of its samples."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

from skvalid.exceptions import InputError
from skvalid.results.answers import Answer
from skvalid.results.plain import FilePath, from_strict, plain, to_strict
from skvalid.results.result import Result
from skvalid.storable import storable

FORMAT = "skvalid.report"
# Version 3 added fields to results and answers. Their defaults read version 2 as it was meant.
FORMAT_VERSION = 3

# The report is passed in and built by the caller, whose module imports this one.
Built = TypeVar("Built")

_PLAIN = ("title", "fields", "versions", "skipped", "skipped_titles", "assumptions", "by")


@storable("sample_record")
@dataclass(frozen=True)
class SampleRecord:
    """What identifies a validated sample.

    Attributes
    ----------
    n_rows : int
        All its rows.
    defaults : int or None
        Its positive rows, if the target is binary.
    first_date, last_date : str or None
        The range of the date column, in ISO form.
    columns : list of str
        The columns that the digest covers.
    digest : str
        Changes when a value in those columns changes.
    """

    n_rows: int
    defaults: int | None
    first_date: str | None
    last_date: str | None
    columns: list[str]
    digest: str


def write_report(report: Any) -> str:
    """Serialise a ``Report`` as strict JSON."""
    content = {"format": FORMAT, "format_version": FORMAT_VERSION, **_to_dict(report)}
    return json.dumps(to_strict(content), allow_nan=False, separators=(",", ":"))


def read_report(source: FilePath, build: Callable[..., Built]) -> Built:
    """Read JSON text, or the file at a path, and pass what it holds to ``build``."""
    is_text = isinstance(source, str) and source.lstrip().startswith("{")
    text = str(source) if is_text else Path(source).read_bytes()
    try:
        content = json.loads(text, object_hook=from_strict)
        version = content["format_version"] if content["format"] == FORMAT else None
        if version in range(1, FORMAT_VERSION + 1):
            return _from_dict(from_version_1(content) if version == 1 else content, build)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"This is not a whole skvalid report: {error!r}.") from error
    raise InputError(
        f"The report has format version {version}, and this skvalid reads up to version "
        f"{FORMAT_VERSION}. Upgrade skvalid."
    )


def _to_dict(report: Any) -> dict[str, Any]:
    return {
        **{name: plain(getattr(report, name)) for name in _PLAIN},
        "samples": {name: asdict(record) for name, record in report.samples.items()},
        "answers": {question: plain(asdict(one)) for question, one in report.answers.items()},
        "default_limits": sorted(report.default_limits),
        "review": None if report.review is None else report.review.to_dict(),
        "results": [result.to_dict() for result in report.values()],
        "segments": [[plain(level), _to_dict(part)] for level, part in report.segments.items()],
    }


def _from_dict(content: dict[str, Any], build: Callable[..., Built]) -> Built:
    answers = content["answers"]
    return build(
        map(Result.from_dict, content["results"]),
        samples={name: SampleRecord(**record) for name, record in content["samples"].items()},
        answers=answers and {question: Answer.from_dict(one) for question, one in answers.items()},
        segments={level: _from_dict(part, build) for level, part in content["segments"]},
        **{name: content[name] for name in (*_PLAIN, "default_limits", "review")},
    )


def from_version_1(report: dict[str, Any]) -> dict[str, Any]:
    """Add the fields that version 1 lacks. Its lights go on counting as they stand."""
    return report | {
        "answers": None,
        "assumptions": [],
        "default_limits": [],
        "skipped_titles": {},
        "review": None,
        "results": [_with_gaps(result) for result in report["results"]],
        "segments": [[level, from_version_1(part)] for level, part in report["segments"]],
    }


def _with_gaps(result: dict[str, Any]) -> dict[str, Any]:
    parts = result["details"].get("not_judged") or {}
    if not isinstance(parts, dict):
        parts = {str(parts): "no reason was recorded"}
    return result | {"not_judged": {name: str(reason) for name, reason in parts.items()}}
