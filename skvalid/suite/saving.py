"""A fitted suite as versioned JSON, with no pickle, no rows and no model in it."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from skvalid.checks.catalogue import get_check
from skvalid.core import Check
from skvalid.data import estimators
from skvalid.exceptions import InputError
from skvalid.results.plain import plain
from skvalid.storable import decode, encode
from skvalid.suite.config import key_of
from skvalid.suite.runner import Reference
from skvalid.suite.segments import FittedSuite

FORMAT = "skvalid.suite"
# Version 2 added fields to what is learnt. Their defaults read version 1 as it was meant.
FORMAT_VERSION = 2


def write_fitted(parameters: Mapping[str, Any], fitted: FittedSuite) -> str:
    """Serialise a suite's parameters and what it has learnt."""
    settings = dict(parameters)
    checks: Sequence[Check] = settings.pop("checks")
    has_estimator = settings.pop("estimator") is not None
    bare = _with_estimator(fitted, None)
    for check in checks:
        if check.own_roles().estimator is not None:
            raise InputError(
                f"The check {check.label!r} has an estimator of its own, and a saved suite holds "
                "no model. Give the estimator to the suite, or use a column of its predictions."
            )
        parts = (part.fits for part in (bare.whole, *bare.segments.values()))
        learned = [fits[check.label].learned for fits in parts if check.label in fits]
        _encoded(learned, f"what the check {check.label!r} learns")
    content = {
        "has_estimator": has_estimator,
        "parameters": _parameters(settings | {"fields": plain(settings["fields"])}, "the suite"),
        "checks": [
            {
                "check": key_of(check),
                "parameters": _parameters(check.get_params(deep=False), check.label),
            }
            for check in checks
        ],
        "fitted": encode(bare),
    }
    return sealed(content, FORMAT, FORMAT_VERSION)


def read_fitted(text: bytes, estimator: Any) -> tuple[dict[str, Any], FittedSuite]:
    """Undo ``write_fitted``, and put the model back."""
    content = unsealed(text, FORMAT, FORMAT_VERSION)
    _require_estimator(estimator, expected=content["has_estimator"])
    checks = [get_check(one["check"])(**decode(one["parameters"])) for one in content["checks"]]
    parameters = decode(content["parameters"]) | {"checks": checks, "estimator": estimator}
    # A suite that was saved without this parameter gave full reports, and must go on doing so.
    parameters.setdefault("full_segments", True)
    return parameters, _with_estimator(decode(content["fitted"]), estimator)


def sealed(content: Mapping[str, Any], kind: str, version: int) -> str:
    """Write JSON with its format and a checksum."""
    header = {"format": kind, "format_version": version, "checksum": _checksum(content)}
    return json.dumps({**header, **content}, allow_nan=False, separators=(",", ":"))


def unsealed(text: bytes, kind: str, latest: int) -> dict[str, Any]:
    """Read such JSON, refusing any other and any that has changed."""
    noun = kind.removeprefix("skvalid.")
    try:
        content: dict[str, Any] = json.loads(text)
        found, version = content.pop("format"), content.pop("format_version")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"This is not a saved skvalid {noun}, or the file is cut short."
        ) from error
    if found != kind:
        raise InputError(f"This is not a saved {noun}: its format is {found!r}.")
    if version not in range(1, latest + 1):
        raise InputError(
            f"The saved {noun} has format version {version!r}, and this skvalid reads up to "
            f"version {latest}. Upgrade skvalid."
        )
    if content.pop("checksum", None) != _checksum(content):
        remedy = " To change a threshold, load the suite, set it there and save again."
        raise InputError(
            f"The saved {noun} is damaged or was edited: its checksum does not match. Restore the "
            f"file.{remedy if kind == FORMAT else ''}"
        )
    return content


def _require_estimator(estimator: Any, *, expected: bool) -> None:
    if expected and (estimator is None or estimators.needs_fitting(estimator)):
        raise InputError(
            "The suite was fitted with an estimator, which the file does not hold. Pass the same "
            "fitted model as estimator=."
        )
    if estimator is not None and not expected:
        raise InputError("The suite was fitted without an estimator, so it takes none now.")


def _with_estimator(fitted: FittedSuite, estimator: Any) -> FittedSuite:
    def swapped(reference: Reference) -> Reference:
        fits = {
            name: replace(fit, model=fit.model and replace(fit.model, estimator=estimator))
            for name, fit in reference.fits.items()
        }
        return replace(reference, fits=fits)

    segments = {level: swapped(part) for level, part in fitted.segments.items()}
    return replace(fitted, whole=swapped(fitted.whole), segments=segments)


def _parameters(given: Mapping[str, Any], owner: str) -> dict[str, Any]:
    def as_list(value: Any) -> Any:
        usual = (str, tuple, Mapping, np.ndarray)
        return (
            list(value) if isinstance(value, Iterable) and not isinstance(value, usual) else value
        )

    return {name: _encoded(as_list(value), f"{name} of {owner}") for name, value in given.items()}


def _encoded(value: Any, what: str) -> Any:
    try:
        return encode(value)
    except InputError as error:
        raise InputError(
            f"The suite cannot be saved, because of {what}: {error}. Use numbers, text, NumPy "
            "arrays and the bins of a Sample, in lists, tuples and dicts."
        ) from None


def _checksum(content: Mapping[str, Any]) -> str:
    return "sha256:" + hashlib.sha256(json.dumps(content).encode()).hexdigest()
