"""The fixed sentences of a report, the same in every format."""

import re
from collections.abc import Iterable

from skvalid.results import Light
from skvalid.results.review import Action, Signature

CALLS_FOR = {
    Light.GREEN: "Green usually calls for no action beyond regular monitoring.",
    Light.GREY: "Grey is not a pass. It usually calls for more or better data before a decision.",
    Light.YELLOW: (
        "Yellow usually calls for an explanation and closer monitoring, "
        "while the model stays in use."
    ),
    Light.RED: (
        "Red usually calls for action: find the cause, and correct the model or restrict its use."
    ),
}
# Each term has the pattern that finds it in a sentence, and its meaning.
_GLOSSARY = {
    "PD": (r"\bPDs?\b", "The probability of default that the model gives a client."),
    "LGD": (r"\bLGDs?\b", "Loss given default: the share of a defaulted loan that is lost."),
    "Grade": (r"\b[Gg]rades?\b", "A class of clients with a similar predicted risk."),
    "Gini": (r"\bGinis?\b", "How well the model ranks bad cases as riskier than good ones."),
    "AUC": (r"\bAUCs?\b", "The chance that a bad case is ranked as riskier than a good one."),
    "KS": (r"\bKS\b", "The widest gap between the scores of the good and of the bad cases."),
    "Lift": (r"\b[Ll]ift\b", "How many times the average default rate the riskiest cases have."),
    "PSI": (r"\bPSIs?\b", "How far the mix of cases has moved from the reference; 0 is no change."),
    "HHI": (r"\bHHI\b", "How far the clients are concentrated in a few grades."),
    "VIF": (r"\bVIFs?\b", "How far one input of the model repeats the others."),
    "Information value": (
        r"\bIV\b|[Ii]nformation value",
        "How well one input of the model separates good from bad cases.",
    ),
    "Calibration": (r"\b[Cc]alibrat", "Whether the predictions match the outcomes on average."),
    "Feature": (r"\b[Ff]eatures?\b", "An input of the model."),
    "Reference": (
        r"\b[Rr]eference\b",
        "The sample to compare with, usually the one that the model was built on.",
    ),
    "Naive prediction": (r"\bnaive\b", "The same prediction for every case, such as the average."),
    "Squared error": (r"squared error", "A measure of misses that gives large ones most weight."),
    "p-value": (r"p-value|\bp [=<]", "How often chance alone gives a gap at least this large."),
    "Interval": (r"\b[Ii]ntervals?\b", "The range in which the true value plausibly lies."),
    "Sampling noise": (r"\bnoise\b", "The variation that chance causes in a limited sample."),
}


def action_text(action: Action) -> str:
    """Put an action on one line."""
    facts = {
        name: getattr(action, name) for name in ("severity", "owner", "due", "status", "finding")
    }
    known = "; ".join(f"{name}: {fact}" for name, fact in facts.items() if fact)
    return f"Action {action.id}{' ' * bool(action.id)}({known}): {action.title}"


def signature_text(signature: Signature) -> str:
    """Put a line of the sign-off block on one line."""
    known = filter(None, [signature.role, signature.name, signature.date])
    return f"Sign-off: {', '.join(map(str, known))}"


def glossary_of(sentences: Iterable[str]) -> dict[str, str]:
    """Explain the terms that some sentences use.

    Examples
    --------
    >>> list(glossary_of(["The PSI against the reference is 0.2."]))
    ['PSI', 'Reference']
    """
    text = " ".join(sentences)
    return {term: meaning for term, (found, meaning) in _GLOSSARY.items() if re.search(found, text)}
