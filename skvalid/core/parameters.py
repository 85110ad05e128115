"""Which parameters of a check are roles, and the docstring that lists them all."""

import inspect
import math
import re
import textwrap
from collections.abc import Callable, Hashable
from dataclasses import Field, field, fields, is_dataclass
from functools import cache, partial
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAlias, Union, cast, get_args, get_origin

from skvalid.data.limits import MAX_BINS, require_between, require_choice, require_count
from skvalid.data.roles import ROLES

Constraint: TypeAlias = Callable[[str, Any], None]
_IS_ROLE = "skvalid.role"
_SECTION = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.M)
_ENTRY = re.compile(r"^(\w[\w, ]*) : (.*)\n((?: {4}.*\n?)*)", re.M)
_DEFAULT = re.compile(r", (default .*|optional)$")
# For each class, the type and the indented description of each parameter that it documents itself.
_DOCUMENTED: dict[type, dict[str, tuple[str, str]]] = {}


def counting(low: int, high: float = math.inf) -> Constraint:
    """Constrain a parameter to whole numbers, as in ``Annotated[int, counting(1, 10)]``."""
    return partial(require_count, low=low, high=high)


def lying(low: float, high: float, ends: str = "()") -> Constraint:
    """Constrain a parameter to an interval, whose ends are open or closed as ``ends`` shows."""
    return partial(require_between, low=low, high=high, ends=ends)


BinCount: TypeAlias = Annotated[int, counting(2, MAX_BINS)]
Fraction: TypeAlias = Annotated[float, lying(0, 1, "[]")]


def require_valid(owner: Any) -> None:
    """Refuse a parameter that its annotation rules out, as a choice or by a constraint."""
    for name, default, constraint in _constraints(cast("Hashable", type(owner))):
        if (value := getattr(owner, name)) is not default:
            constraint(name, value)


@cache
def _constraints(owner: Any) -> list[tuple[str, Any, Constraint]]:
    found: list[tuple[str, Any, Constraint]] = []
    for one in fields(owner) if is_dataclass(owner) else ():
        kinds = get_args(one.type) if get_origin(one.type) in (Union, UnionType) else [one.type]
        kind, *others = (kind for kind in kinds if kind is not NoneType)
        if others or one.name in declared_roles(owner):
            continue
        if get_origin(kind) is Annotated:
            found += [(one.name, one.default, c) for c in get_args(kind) if isinstance(c, partial)]
        elif kind is bool or get_origin(kind) is Literal:
            options = (*(get_args(kind) or (True, False)), *[None] * (NoneType in kinds))
            found.append((one.name, one.default, partial(require_choice, options=options)))
    return found


def role() -> Any:
    """Declare that a parameter is the role of the same name in the role table.

    Any other parameter is the check's own, even if it has the name of a role.
    """
    return field(default=None, metadata={_IS_ROLE: True})


@cache
def declared_roles(check: Any) -> frozenset[str]:
    """Name the roles that a class or one of its bases declares."""
    bases = filter(is_dataclass, check.__mro__)
    needed = (
        {name for name in check.spec.needs if name in ROLES} if hasattr(check, "spec") else set()
    )
    every = [one for base in bases for one in fields(base)]
    return frozenset(one.name for one in every if _IS_ROLE in one.metadata or one.name in needed)


def with_all_parameters(owner: type) -> str:
    """Rewrite a class's docstring so that it lists its own, its bases' and its roles' parameters.

    It works before ``dataclass`` has seen the class.
    """
    summary, *rest = _SECTION.split(inspect.cleandoc(owner.__doc__ or "") + "\n")
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    _DOCUMENTED[owner] = {
        name: (kind, text.rstrip())
        for names, kind, text in _ENTRY.findall(sections.pop("Parameters", ""))
        for name in names.split(", ")
    }
    own = [n for n, hint in inspect.get_annotations(owner).items() if "ClassVar" not in str(hint)]
    inherited = [f.name for base in owner.__bases__ if is_dataclass(base) for f in fields(base)]
    # Its own settings first, then the roles in the table's order, then what every check has.
    order = [*ROLES, "name", "advisory"]
    names = sorted(
        dict.fromkeys(own + inherited), key=lambda n: order.index(n) if n in order else -1
    )
    entries = "".join(_entry(owner, name) for name in names if not name.startswith("_"))
    parts = {"Parameters": entries, **sections}.items()
    return "\n\n".join([summary.strip(), *(f"{h}\n{'-' * len(h)}\n{t.rstrip()}" for h, t in parts)])


def _entry(owner: type, name: str) -> str:
    source = next((base for base in owner.__mro__ if name in _DOCUMENTED.get(base, ())), None)
    if source is None:
        return _role_entry(name) if name in ROLES else f"{name}\n"
    kind, text = _DOCUMENTED[source][name]
    default = getattr(owner, name, None)
    if source is not owner and not isinstance(default, Field) and default is not None:
        kind = f"{_DEFAULT.sub('', kind)}, default {default!r}"
    return f"{name} : {kind}\n{text}\n"


@cache
def _role_entry(name: str) -> str:
    text = textwrap.indent(textwrap.fill(ROLES[name].description, 88), "    ")
    return f"{name} : {ROLES[name].type}, optional\n{text}\n"
