"""Our sentences are written in the words of credit risk. This puts them into a user's own."""

import re
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import TypeVar

from skvalid.caching import cached_property
from skvalid.results.charts import Axis, Heatmap, Layer, Panels, Plot, Rule

Part = TypeVar("Part")

CREDIT, NEUTRAL = "defaults", "positives"
# The first pattern that matches is taken. "Default" also means a setting that is not the user's.
_WORDS = {
    r"probabilit(?P<end>y|ies) of default": "probabilit{end}",
    r"default rate(?P<end>s?)": "rate{end} of {many}",
    r"non-default(?P<end>s?)": "negative{end}",
    r"(?<!are )(?<!the registry's )defaults": "{many}",
    # As a verb, a state or a variable, the word cannot become the user's noun.
    r"to default": "to turn out positive",
    r"in default": "positive",
    r"(?P<start>with|about) default(?=[ .;,])(?! (?:limit|threshold))": "{start} the outcome",
    r"(?P<start>a|of) defaulted": "{start} positive",
    r"(?<!by )(?<!the )(?<!our )(?<!its )(?<!given )default(?! (?:limit|threshold))": "{one}",
    r"defaulted at": "had a rate of",
    r"defaulted": "turned out positive",
    r"PD(?P<end>s?)": "prediction{end}",
    r"(?:client|borrower|loan|applicant|application)(?P<end>s?)(?![=_]| id)": "case{end}",
    r"portfolio(?P<end>s?)": "sample{end}",
    r"bad(?= cases?)": "positive",
    r"good(?= (?:cases?|ones?|from|and of)\b)": "negative",
    r"prudent": "cautious",
}
_PATTERNS = [(re.compile(rf"(?<![\w-]){words}\b", re.I), new) for words, new in _WORDS.items()]
_ANY = re.compile(
    r"default|\bPD|client|borrower|loan|applica|portfolio|prudent|bad case|good ", re.I
)
_TEXTS = {Axis: "title", Layer: "name", Rule: "label"}


def has_credit_words(text: str) -> bool:
    """Tell whether a text might be reworded."""
    return bool(_ANY.search(text))


@dataclass(frozen=True)
class Vocabulary:
    """Rewords text for a plural noun, and leaves ``names``, which are the user's, as typed."""

    positives: str
    names: frozenset[str] = frozenset()

    def __call__(self, text: str) -> str:
        """Reword some text."""
        if self.positives == CREDIT or not has_credit_words(text):
            return text
        parts = self._typed.split(text) if self.names else [text]
        parts[::2] = [_reworded(part, self.positives) for part in parts[::2]]
        return "".join(parts)

    @cached_property
    def _typed(self) -> re.Pattern[str]:
        names = "|".join(map(re.escape, sorted(self.names, key=len, reverse=True)))
        return re.compile(rf"(?<!\w)({names})(?!\w)")

    def chart(self, part: Part) -> Part:
        """Reword the titles of a chart. Its labels are the user's."""
        if self.positives == CREDIT:
            return part
        if isinstance(part, tuple):
            return tuple(map(self.chart, part))  # type: ignore[return-value]
        if name := _TEXTS.get(type(part)):
            text = getattr(part, name)
            return part if self(text) == text else replace(part, **{name: self(text)})  # type: ignore[type-var]
        if not isinstance(part, Plot | Heatmap | Panels):
            return part
        names = {"x", "y", "z", "y2", "layers", "rules", "charts"} & {f.name for f in fields(part)}
        return replace(part, **{name: self.chart(getattr(part, name)) for name in names})


@lru_cache(maxsize=1_024)
def _reworded(text: str, many: str) -> str:
    one = (
        re.sub("ies$", "y", many)
        if many.endswith("ies")
        else re.sub("(?<=ss|ch|sh)es$|(?<=x)es$|(?<!s)s$", "", many)
    )
    # The new words are set aside, since the user's noun may be one of ours.
    done: list[str] = []
    for pattern, new in _PATTERNS:

        def swap(found: re.Match[str], new: str = new) -> str:
            word = new.format(many=many, one=one, **found.groupdict())
            is_first = found[0][0].isupper() and (found[0][1].islower() or not found.start())
            done.append(word[0].upper() + word[1:] if is_first else word)
            return f"\0{len(done) - 1}\0"

        text = pattern.sub(swap, text)
    return re.sub("\0(\\d+)\0", lambda found: done[int(found[1])], text)


_HINT = re.compile(
    r" ?(?<![^ ])(?:If [^.;]*, pass|Pass) [^.;]*\w=.*?\.(?= |$)"
    r"|[:;,] (?:so )?(?:pass|check) [^.;]*\w=(?:[^.;]|\.(?=\w))*"
)


def without_hints(text: str) -> str:
    """Take out what only a programmer can act on, such as "pass client=", for a document."""
    if "=" not in text:
        return text
    return re.sub(r"\b(cutoff|higher_is_safer)=(?:True)?", r"\1", _HINT.sub("", text)).strip()
