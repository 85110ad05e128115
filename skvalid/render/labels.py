"""Users' text inside plotly, which would otherwise read it as markup."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

# "%{" opens a template and "$" opens MathJax. Plotly looks categories up in a JavaScript object,
# where a label such as "constructor" finds an inherited member.
_ACTIVE = re.compile(
    r"(?<=%)\{|\$|^(?=(?:constructor|toString|toLocaleString|valueOf|hasOwnProperty"
    r"|isPrototypeOf|propertyIsEnumerable|__\w+__)$)."
)


def literal(text: object) -> str:
    """Escape text so that plotly shows it as typed.

    Examples
    --------
    >>> literal("<b>%{x}")
    '&lt;b&gt;%&#123;x}'
    """
    return _ACTIVE.sub(lambda found: f"&#{ord(found[0])};", html.escape(str(text), quote=False))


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
    """Shorten distinct names, numbering those that would then look alike.

    Examples
    --------
    >>> shorten_apart(["balance_3m_average", "balance_6m_average", "age"], 12)
    ['balance…rage (1)', 'balance…rage (2)', 'age']
    """
    short = [shorten(name, limit) for name in names]
    counts = Counter(short)
    seen: Counter[str] = Counter()
    for row, label in enumerate(short):
        if counts[label] > 1:
            seen[label] += 1
            short[row] = f"{label} ({seen[label]})"
    return short


def _fitting(text: str, limit: int) -> str:
    text = text[:limit]
    while text_width(text) > limit:
        text = text[:-1]
    return text
