"""Users' names as MLflow keys and file names: as typed where possible, and always distinct."""

import hashlib
import os
import re
from collections.abc import Iterable

from skvalid.exceptions import InputError

MAX_KEY = 250
MAX_PREFIX = 64
MAX_FILE_STEM_BYTES = 200

_REFUSED_IN_KEYS = re.compile(r"[^\w.\- /]" if os.name == "nt" else r"[^\w.\- /:]")
# Artifacts are downloaded to any system, so Windows' rules hold everywhere.
_PORTABLE_FILE = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d) *(\.|$))\w([\w.\- ]*[\w-])?", re.I)


def short_hash(text: str) -> str:
    """Give eight hexadecimal digits that depend on the text alone."""
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:8]


def cleaned(name: str) -> str:
    """Reduce a name to word characters, and keep it apart from others by a hash of the original.

    Examples
    --------
    >>> cleaned("age [yrs]"), cleaned("age (yrs)")
    ('age_yrs_...', 'age_yrs_...')
    """
    words = "_".join(re.findall(r"\w+", name))
    stem = words.encode()[: MAX_FILE_STEM_BYTES - 9].decode(errors="ignore")
    return f"{stem}_{short_hash(name)}"


def key_part(label: object) -> str:
    """Spell a label for use inside a key."""
    name = str(label)
    refused = _REFUSED_IN_KEYS.search(name) or {"", ".", ".."} & set(name.split("/"))
    return cleaned(name) if refused else name


def fitted(key: str) -> str:
    """Shorten a key that is too long in its middle, as both ends say what it measures."""
    if len(key) <= MAX_KEY:
        return key
    kept = (MAX_KEY - 10) // 2
    return f"{key[:kept]}_{short_hash(key)}_{key[-kept:]}"


def file_stems(names: Iterable[str]) -> dict[str, str]:
    """Name a file for each name, distinct also on a file system that ignores case."""
    stems: dict[str, str] = {}
    for name in names:
        portable = _PORTABLE_FILE.fullmatch(name) and len(name.encode()) <= MAX_FILE_STEM_BYTES
        taken = name.casefold() in map(str.casefold, stems.values())
        stems[name] = name if portable and not taken else cleaned(name)
    return stems


def require_prefix(prefix: object) -> None:
    """Refuse a prefix that cannot serve both as the start of a key and as a folder."""
    if not (
        isinstance(prefix, str)
        and len(prefix) <= MAX_PREFIX
        and all(_PORTABLE_FILE.fullmatch(folder) for folder in prefix.split("/"))
    ):
        raise InputError(
            f"prefix must be a name such as 'validation' or 'validation/out_of_time', of at most "
            f"{MAX_PREFIX} letters, digits and the signs _ - . /, but it is {prefix!r}."
        )
