"""Which parameters of a check are roles, and the docstring that lists them all."""

import inspect
import re
import textwrap
from dataclasses import Field, field, fields, is_dataclass
from functools import cache
from typing import Any

from skvalid.data.roles import ROLES

_IS_ROLE = "skvalid.role"
_SECTION = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.M)
_ENTRY = re.compile(r"^(\w[\w, ]*) : (.*)\n((?: {4}.*\n?)*)", re.M)
_DEFAULT = re.compile(r", (default .*|optional)$")
# For each class, the type and the indented description of each parameter that it documents itself.
_DOCUMENTED: dict[type, dict[str, tuple[str, str]]] = {}


def role() -> Any:
    """Declare that a parameter is the role of the same name in the role table.

    Any other parameter is the check's own, even if it has the name of a role.
    """
    return field(default=None, metadata={_IS_ROLE: True})


@cache
def declared_roles(check: Any) -> frozenset[str]:
    """Name the roles that a class or one of its bases declares."""
    bases = filter(is_dataclass, check.__mro__)
    return frozenset(f.name for base in bases for f in fields(base) if _IS_ROLE in f.metadata)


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
