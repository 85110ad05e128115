"""What a rule is made of: how far one check counts, and how an answer words it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

from skvalid.results import Ground, Light, Report, Result

GREEN, GREY, YELLOW, RED = Light
# A prudent PD is the practice where so few defaults are expected, and no data can disprove it.
FEWEST_EXPECTED_DEFAULTS = 20


@dataclass(frozen=True)
class Terms:
    """What the rule needs to know of the suite.

    Parameters
    ----------
    as_proven : frozenset of str
        The checks whose limits are ours, and count as far as they are proven.
    demanded : frozenset of str
        The checks to which the user gave limits, so that skipping one makes the report grey.
    topics : mapping
        Each check's topic.
    judges_model : bool
        Whether the suite is a preset that is meant to judge a model against its outcomes.
    judges_stability : bool
        Whether it is one that is meant to compare a sample with a reference.
    counts_segments : bool
        Whether a conclusively bad segment counts.
    two_sided : bool
        Whether overstating the risk is as bad as understating it.
    unused_roles : tuple of str
        The roles that were given, and that no check has used.
    warnings : sequence of tuple
        What single rows or clients do to the whole sample, each with the answer that it is for.
    """

    as_proven: frozenset[str]
    demanded: frozenset[str]
    topics: Mapping[str, str]
    judges_model: bool
    judges_stability: bool
    counts_segments: bool
    two_sided: bool
    unused_roles: tuple[str, ...] = ()
    warnings: Sequence[tuple[str, Ground]] = ()


def in_full(result: Result, terms: Terms) -> Light:
    """Let a result count as whatever it proves."""
    return RED


def as_a_warning(result: Result, terms: Terms) -> Light:
    """Let a result count as yellow at most."""
    return YELLOW


def by_side(excess: float, expected: float, terms: Terms) -> Light:
    """Give the most that an excess over the prediction counts as, where ``expected`` is in rows."""
    if excess > 0 or terms.two_sided:
        return RED
    return YELLOW if expected >= FEWEST_EXPECTED_DEFAULTS else GREEN


def in_rows(defaults: float, result: Result) -> float:
    """Count weighted defaults as rows, so that the scale of sampling weights does not matter."""
    return float(defaults / result.details.get("default_weight", 1))


def milder(light: Light, other: Light) -> Light:
    """Give the less severe of two lights."""
    return min(light, other, key=lambda one: one.severity)


@dataclass(frozen=True)
class Counts:
    """How a check with our limits counts. One that has no rule is only shown.

    Parameters
    ----------
    question : str
        The answer that it belongs to.
    words : callable, optional
        Gives its clause in that answer, or nothing, from the result and the light it counts as.
    at_most : callable
        The most that it can count as, given the direction of what it found.
    because : str
        Why a proven alarm counts as less, in the words of the report.
    is_main : bool
        A main measure is grey if it has no value, or is red on too little evidence. Any other
        counts only what it proves.
    gaps_lack_rows : bool
        Whether the parts that it leaves unjudged only mean too little evidence.
    in_segments : bool
        Whether it can make a segment bad, by its interval alone.
    unless : str
        The check that reports the same fact, and is counted in its place.
    otherwise : Counts, optional
        How it still counts beside that check.
    """

    question: str
    words: Callable[[Result, Light], str] | None = None
    at_most: Callable[[Result, Terms], Light] = in_full
    because: str = ""
    _: KW_ONLY
    is_main: bool = False
    gaps_lack_rows: bool = False
    in_segments: bool = False
    unless: str = ""
    otherwise: "Counts | None" = None


@dataclass(frozen=True)
class Note:
    """A clause that ends an answer without changing its light.

    Parameters
    ----------
    question : str
        The answer that it belongs to.
    words : callable
        Gives the clause, or nothing, from the whole report.
    """

    question: str
    words: Callable[[Report], str]


PRUDENT = "overstated risk is prudent"
ONLY_A_WARNING = "this measure counts as yellow at most"
