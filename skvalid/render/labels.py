"""Users' text inside plotly, which would otherwise read it as markup."""

import html
import re
import unicodedata
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

# Plotly looks categories up in a JavaScript object, where these labels find an inherited member.
_INHERITED = re.compile(
    r"(?:constructor|toString|toLocaleString|valueOf|hasOwnProperty"
    r"|isPrototypeOf|propertyIsEnumerable|__\w+__)$"
)


def literal(text: object) -> str:
    """Escape text so that plotly shows it as typed.

    Examples
    --------
    >>> literal("<b>%{x}")
    '&lt;b&gt;%&#123;x}'
    """
    # "%{" opens a template, and "$" opens MathJax.
    safe = html.escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")
    return f"&#{ord(safe[0])};{safe[1:]}" if _INHERITED.match(safe) else safe


def text_width(text: str) -> int:
    """Measure text in Latin letters, of which a Chinese character takes two."""
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def shorten(text: str, limit: int) -> str:
    """Cut the middle out of text that is wider than ``limit``, since names differ at their ends."""
    if text_width(text) <= limit:
        return text
    head = _fitting(text, limit * 3 // 5)
    return f"{head}…{_fitting(text[::-1], limit - text_width(head) - 1)[::-1]}"


def shorten_apart(names: Sequence[str], limit: int) -> list[str]:
    """Shorten distinct names so that they stay distinct, keeping the part in which they differ.

    Examples
    --------
    >>> shorten_apart(["account_balance_3m_rolling_mean", "account_balance_6m_rolling_mean"], 18)
    ['account…ce_3m_rol…', 'account…ce_6m_rol…']
    """
    short = [shorten(name, limit) for name in names]
    for rows in _lookalikes(short):
        letters = zip(*(names[row] for row in rows), strict=False)
        shared = sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, letters))
        start = max(shared - 3, 0)
        for row in rows:
            head = _fitting(names[row][:start], limit * 2 // 5)
            rest = _fitting(names[row][start:], limit - text_width(head) - 2)
            short[row] = f"{head}…{rest}{'…' if start + len(rest) < len(names[row]) else ''}"
    for rows in _lookalikes(short):
        for number, row in enumerate(rows, 1):
            short[row] += f" ({number})"
    return [
        name if text_width(name) <= limit else cut for name, cut in zip(names, short, strict=True)
    ]


def _lookalikes(labels: list[str]) -> list[list[int]]:
    rows: dict[str, list[int]] = {}
    for row, label in enumerate(labels):
        rows.setdefault(label, []).append(row)
    return [group for group in rows.values() if len(group) > 1]


def _fitting(text: str, limit: int) -> str:
    text = text[:limit]
    while text_width(text) > limit:
        text = text[:-1]
    return text


def is_missing(value: Any) -> bool:
    """Whether a plain value is ``None`` or NaN."""
    return value is None or value != value


def label_text(value: Any) -> str:
    """Show a category or a segment's level."""
    return "(missing)" if is_missing(value) else str(value)
