"""A report as MLflow's metrics, tags and params."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from numbers import Real
from typing import Any

from skvalid.results import Light, Report, Result
from skvalid.results.folds import SPREAD
from skvalid.tracking.keys import RunKeys, cleaned, key_part, short_hash

MAX_PARAM = 6_000
MAX_TAG = 8_000
# Databricks allows a run 1,600 tags. This leaves room for other prefixes and the user's own.
MAX_TAGGED_SEGMENTS = 200

_ROW_LABELS = ("feature", "grade")
# Columns that mark a list of alarms or of pairs. That is no value per feature, even in a month in
# which each feature happens to appear once. A period would make a new key at every step.
_LISTS = {"position", "other", "period"}
_TAG_FOLDERS = ("light", "answer", "not_finite", "skipped", "sample", "field", "segment")
# A check with such a name would write into the history of another number.
_COUNTS = {f"n_{light}" for light in Light}
_TAKEN_FIRST = {"segment", "verdict", "answer", "n_rows", *_COUNTS}
_TAKEN_LATER = {"low", "high", "p_value", "by", "std", "min", "max"}


class Entries:
    """The metrics and tags of a report and its segments, under keys that MLflow accepts.

    Unless ``full``, only what counts has an interval and a value in each segment, and only the PSI
    has a value for each feature.

    Attributes
    ----------
    metrics : dict of str to float
        The finite numbers. MLflow would store infinity as 1.8e308.
    counts : set of str
        The keys of those metrics that count lights.
    tags : dict of str to str
        Their number does not grow with a table's rows, and grows by two with a segment.
    """

    def __init__(self, report: Report, keys: RunKeys, *, full: bool = False) -> None:
        self.metrics: dict[str, float] = {}
        self.counts: set[str] = set()
        self.tags: dict[str, str] = {}
        self._keys, self._full, self._main = keys, full, main_names(report)
        self._add_metrics(report, "")
        self._describe(report)
        worst_first = sorted(report.segments.items(), key=lambda item: -_severity(item[1]))
        for level, segment in worst_first[:MAX_TAGGED_SEGMENTS]:
            lights = {name: result.light for name, result in segment.items() if result.light}
            folder = f"segment/{key_part(level)}"
            self._add_tag(f"{folder}/light", segment.light)
            self._add_tag(f"{folder}/lights", json.dumps(lights, ensure_ascii=False))

    def _add_metrics(self, report: Report, folder: str) -> None:
        for path, value in self._numbers(report, is_segment=bool(folder)):
            if math.isfinite(value):
                key = self._unused(folder + path, self.metrics)
                self.metrics[key] = float(value)
                if path in _COUNTS:
                    self.counts.add(key)
        for level, segment in report.segments.items():
            self._add_metrics(segment, f"{folder}segment/{key_part(level)}/")

    def _numbers(self, report: Report, is_segment: bool) -> Iterator[tuple[str, float]]:
        if report.light:
            yield "verdict", report.light.severity
        if is_segment and not self._full:
            yield from ((check_part(n), report[n].value) for n in self._main if n in report)
            return
        for question, answer in report.answers.items():
            yield f"answer/{key_part(question)}", answer.light.severity
        lights = list(map(report.counts_as, report))
        for light in Light:
            yield f"n_{light}", lights.count(light)
        if "current" in report.samples:
            yield "n_rows", report.samples["current"].n_rows
        for name, result in report.items():
            path = check_part(name)
            # The worst row of a table is another at each step, so its interval makes no series.
            has_range = name in self._main and not result.row_alarms
            for key, value in _own_numbers(result, path):
                if self._full or key == path or (has_range and key != f"{path}/p_value"):
                    yield key, value
            if self._full or result.key == "feature_psi":
                yield from ((f"{path}/by/{label}", value) for label, value in _row_values(result))

    def _describe(self, report: Report) -> None:
        self._add_tag("light", report.light)
        for question, answer in report.answers.items():
            self._add_tag(f"answer/{key_part(question)}", answer.light)
        for name, result in report.items():
            self._add_tag(f"light/{check_part(name)}", result.light)
            for path, value in _own_numbers(result, check_part(name)):
                # A check that only makes a table or a figure has neither a value nor a light.
                if math.isinf(value) or (math.isnan(value) and result.light):
                    self._add_tag(f"not_finite/{path}", value)
        for name, reason in report.skipped.items():
            self._add_tag(f"skipped/{check_part(name)}", reason)
        for sample, record in report.samples.items():
            for name, value in asdict(record).items():
                if name != "columns":
                    self._add_tag(f"sample/{key_part(sample)}/{name}", value)
        for name, text in report.fields.items():
            self._add_tag(f"field/{key_part(name)}", text)

    def _add_tag(self, path: str, value: object) -> None:
        if value is not None:
            self.tags[self._unused(path, self.tags)] = _clipped(str(value), MAX_TAG)

    def _unused(self, path: str, taken: Mapping[str, object]) -> str:
        """Keep apart labels that are spelled alike, such as the features 7 and "7"."""
        while (key := self._keys.spell(path)) in taken:
            path += "_" + short_hash(f"{self._keys.prefix}/{path}")
        return key


_MOST_CHANGED = 4


def main_names(report: Report) -> list[str]:
    """Name the results that count in the verdict or, if none does, all of them."""
    return [result.name for result in report.counted] or list(report)


def describes_a_report(tag: str, prefix: str) -> bool:
    """Tell the tags that ``Entries`` writes from any that the user keeps under the same prefix."""
    return f"{tag}/".startswith(tuple(f"{prefix}/{folder}/" for folder in _TAG_FOLDERS))


def check_part(name: str) -> str:
    """Spell a check's name for use inside a key."""
    first, *later = name.split("/")
    ambiguous = first in _TAKEN_FIRST or _TAKEN_LATER.intersection(later)
    return cleaned(name) if ambiguous else key_part(name)


def params_of(
    report: Report, keys: RunKeys, step: int, logged: Mapping[str, str]
) -> dict[str, str]:
    """List the params to add to those that a run has ``logged``.

    A param can never change, so a check whose parameters differ from those that the run first saw
    has them recorded under its step. Where many do, as when ``as_of`` moves on, the step has one
    param for all of them, since a store may allow only 1,600 in a run.
    """
    of_step = f"steps/{step}"
    params = {
        keys.spell(f"{of_step}/digest/{key_part(sample)}"): record.digest
        for sample, record in report.samples.items()
    }
    changed = {}
    for name, result in report.items():
        text, path = _params_text(result.params), f"params/{check_part(name)}"
        params[keys.spell(path)] = text
        if (first := logged.get(keys.spell(path), text)) != text:
            changed[name] = first, text
    if len(changed) > _MOST_CHANGED:
        differences = {name: _differences(*texts) for name, texts in changed.items()}
        params[keys.spell(f"{of_step}/params")] = _clipped(json.dumps(differences), MAX_PARAM)
    else:
        params |= {keys.spell(f"{of_step}/params/{check_part(n)}"): changed[n][1] for n in changed}
    return {key: value for key, value in params.items() if key not in logged}


def _differences(*texts: str) -> Any:
    """Give the parameters that differ in the second text, unless a text was cut short."""
    try:
        first, now = map(json.loads, texts)
    except ValueError:
        return "see report.json"
    return {name: now.get(name) for name in first | now if first.get(name) != now.get(name)}


def _severity(report: Report) -> int:
    return report.light.severity if report.light else -1


def _own_numbers(result: Result, path: str) -> Iterator[tuple[str, float]]:
    yield path, result.value
    extras = dict(zip(("low", "high"), result.interval or (), strict=False))
    if result.p_value is not None:
        extras["p_value"] = result.p_value
    for extra, value in (extras | result.details.get(SPREAD, {})).items():
        yield f"{path}/{extra}", value


def _row_values(result: Result) -> Iterator[tuple[str, float]]:
    """Give the value of each feature or grade, if the table has one row for each."""
    table = result.table
    columns = [name for name in _ROW_LABELS if name in table]
    if not columns or "value" not in table or _LISTS.intersection(table):
        return
    labels = list(zip(*(table[name].tolist() for name in columns), strict=True))
    if len(set(labels)) < len(labels):
        return
    for label, value in zip(labels, table["value"].tolist(), strict=True):
        if value is None or isinstance(value, Real):
            yield "/".join(map(key_part, label)), math.nan if value is None else float(value)


def _params_text(params: Mapping[str, Any]) -> str:
    # Shortest first, so that it is a long list of features that gets cut and not the thresholds.
    given = [(name, value) for name, value in params.items() if value is not None]
    given.sort(key=lambda item: (len(str(item[1])) > 200, item[0]))
    return _clipped(json.dumps(dict(given), ensure_ascii=False), MAX_PARAM)


def _clipped(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    ending = f"… (cut; {short_hash(text)}; whole in report.json)"
    return text[: limit - len(ending)] + ending
