"""Numbers as people read them, the same in messages, tables and pages."""

import math
from collections.abc import Iterable, Sequence

PERCENT = "%"
# The unit of a gap between two percentages, which "5%" would make read as a ratio.
POINTS = "points"
# What follows a fraction that is shown in hundredths.
HUNDREDTHS = {PERCENT: "%", POINTS: " points"}
# The unit of a p-value, which is shown as a plain fraction.
P_VALUE = "p"


def format_value(value: float | None, unit: str = "", digits: int = 3) -> str:
    """Show a number to about ``digits`` significant digits, as a percentage if ``unit`` is "%".

    Examples
    --------
    >>> format_value(0.40561, "%"), format_value(21721), format_value(0.0331647)
    ('40.6%', '21,721', '0.0332')
    """
    if value is None or math.isnan(value):
        return "n/a"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if unit == P_VALUE and 0 <= value < 1e-4:
        return "<0.0001"
    if ending := HUNDREDTHS.get(unit):
        if 0 < abs(value) < 1e-5:
            return ("<0.001" if value > 0 else "-0.00") + ending
        number = format_value(round(100 * value, 10), digits=digits)
        return number + (ending.removesuffix("s") if number.lstrip("-") == "1" else ending)
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"


def percent(share: float | None, digits: int = 3) -> str:
    """Show a share as a percentage."""
    return format_value(share, PERCENT, digits)


def format_apart(value: float, limits: tuple[float, ...] | None, unit: str = "") -> str:
    """Show a value with enough digits that it does not read as a limit which it differs from."""
    others = [limit for limit in limits or () if not math.isclose(limit, abs(value), rel_tol=1e-9)]
    for digits in range(3, 10):
        shown = format_value(abs(value), unit, digits)
        if all(shown != format_value(limit, unit, digits) for limit in others):
            break
    return format_value(value, unit, digits)


def format_interval(interval: tuple[float, float] | None, unit: str = "") -> str:
    """Show an interval as "1% to 5%" or "1 to 5 points", or nothing if there is none."""
    ends = [format_value(end, unit) for end in interval or ()]
    return " to ".join([end.partition(" ")[0] for end in ends[:1]] + ends[1:])


def gap_unit(unit: str) -> str:
    """Give the unit of a difference between two values of a unit."""
    return POINTS if unit == PERCENT else unit


def count_of(count: float, noun: str) -> str:
    """Show a count with its noun, such as "1 row" or "1,200 rows"."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def list_some(items: Iterable[object], limit: int = 3) -> str:
    """Join the first few names, and count the rest."""
    names = list(map(str, items))
    if len(names) > limit:
        return f"{', '.join(names[:limit])} and {len(names) - limit:,} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def noise_clause(conclusive: bool) -> str:
    """End the report of an alarm."""
    if conclusive:
        return ", and sampling noise does not explain it"
    return ", but sampling noise could explain it"


def sentence(clauses: Sequence[str]) -> str:
    """Join clauses into one sentence."""
    text = "; ".join(clause.rstrip(".") for clause in dict.fromkeys(clauses) if clause)
    return text if text.endswith("?") else f"{text}."


def as_clause(error: BaseException | str) -> str:
    """Turn an error's message into the continuation of a sentence."""
    text = str(error).rstrip(".")
    is_plain_word = text[:1].isupper() and text.split(" ", 1)[0][1:].islower()
    return text[0].lower() + text[1:] if is_plain_word or text.startswith("A ") else text


def titled(title: str, name: str, key: str) -> str:
    """Give a check's title, with its name if that tells it from others of its kind."""
    return title if name == key else f"{title} ({name})"
