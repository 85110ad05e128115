"""Write what a check has learnt as JSON values, and read it back exactly.

Only plain data, arrays and the dataclasses that are marked ``storable`` can be written. Reading
builds nothing else, so a file can neither import nor run anything.
"""

import datetime
import math
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from skvalid.exceptions import InputError

Class = TypeVar("Class", bound=type)

_KIND = "$"
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_NAMES: dict[type, str] = {}


def storable(name: str) -> Callable[[Class], Class]:
    """Let a dataclass be saved. Its ``name`` and its fields' names are part of the file format."""

    def register(cls: Class) -> Class:
        _NAMES[cls] = name
        # What it has cached is no part of its state, so using it leaves its pickle as it was.
        cls.__getstate__ = _fields_of  # type: ignore[method-assign, assignment]
        return cls

    return register


def _fields_of(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def encode(value: Any) -> Any:
    """Turn a value into what strict JSON holds, refusing what would not come back the same."""
    kind = type(value)
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if kind is float:
        return {_KIND: "float", "text": str(value)}
    if kind is list:
        return [encode(item) for item in value]
    if kind in _COLLECTIONS.values():
        items = value if kind is tuple else sorted(value, key=repr)
        return {_KIND: kind.__name__, "items": encode(list(items))}
    if isinstance(value, Mapping):
        if all(type(key) is str and key != _KIND for key in value):
            return {key: encode(item) for key, item in value.items()}
        return {_KIND: "dict", "items": [encode(list(pair)) for pair in value.items()]}
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "fiubUO":
        layout = {"dtype": value.dtype.str, "shape": list(value.shape)}
        return {_KIND: "array", **layout, "items": encode(value.ravel().tolist())}
    if isinstance(value, datetime.date):
        name = "datetime" if isinstance(value, datetime.datetime) else "date"
        return {_KIND: name, "text": value.isoformat()}
    if kind in _NAMES:
        return {_KIND: _NAMES[kind]} | encode(_fields_of(value))
    raise InputError(f"a {kind.__name__} is not plain data")


def decode(content: Any) -> Any:
    """Undo ``encode``."""
    if isinstance(content, list):
        return [decode(item) for item in content]
    if not isinstance(content, dict):
        return content
    parts = {key: decode(item) for key, item in content.items() if key != _KIND}
    match kind := content.get(_KIND):
        case None:
            return parts
        case "float":
            return float(parts["text"])
        case "dict":
            return dict(parts["items"])
        case "array":
            return np.array(parts["items"], parts["dtype"]).reshape(parts["shape"])[()]
        case "date":
            return datetime.date.fromisoformat(parts["text"])
        case "datetime":
            return datetime.datetime.fromisoformat(parts["text"])
    if kind in _COLLECTIONS:
        return _COLLECTIONS[kind](parts["items"])
    return {name: cls for cls, name in _NAMES.items()}[kind](**parts)
