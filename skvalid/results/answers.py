"""The few questions that a report answers, and the grounds of each answer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from skvalid.results.light import Light, worst_light
from skvalid.results.result import Result

QUESTIONS = {
    "data": "Is the data fit to judge the model on?",
    "ranking": "Does the model put the cases in the right order?",
    "accuracy": "Does the model predict well?",
    "calibration": "Are the predictions at the right level?",
    "stability": "Is the population still that of the reference?",
    "fairness": "Are groups treated alike?",
    "other": "Do the other checks pass?",
}
_QUESTION_OF_TOPIC = {
    "data": "data",
    "features": "data",
    "discrimination": "ranking",
    "rating": "ranking",
    "calibration": "calibration",
    "classification": "accuracy",
    "regression": "accuracy",
    "stability": "stability",
    "drift": "stability",
    "fairness": "fairness",
    "lifetime": "calibration",
    "losses": "calibration",
}


@dataclass(frozen=True)
class Ground:
    """One thing that counts in an answer.

    Attributes
    ----------
    check : str or None
        The name of the result, or ``None`` for something else, such as a segment.
    light : Light
        The light with which it counts. This may be less severe than the result's own light.
    proven : Light
        The most severe light that sampling noise does not explain. It is grey if something could
        not be judged, and green if there was only too little evidence.
    reason : str
        What it is, where ``check`` does not say so.
    """

    check: str | None
    light: Light
    proven: Light
    reason: str = ""

    @classmethod
    def unjudged(cls, check: str | None, reason: str = "") -> "Ground":
        """Count something as grey because it could not be judged."""
        return cls(check, Light.GREY, Light.GREY, reason)

    def fails(self, failing: Iterable[Light], *, conclusive_only: bool) -> bool:
        """Tell whether this fails a gate that rejects grey and the ``failing`` lights."""
        stopped = {*failing, Light.GREY}
        return self.light in stopped and (self.proven in stopped or not conclusive_only)


@dataclass(frozen=True)
class Answer:
    """The answer to one question about a model.

    ``Report.answers`` holds one for each question. Each parameter is also an attribute.

    Parameters
    ----------
    message : str
        At most two short sentences, with the worst fact first.
    grounds : tuple of Ground
        The results and other findings that decide its light.
    points : tuple of str
        A sentence for each further alarm.
    notes : tuple of str
        Sentences that do not change the light, such as what was not judged. ``str(answer)`` gives
        the message, the points and the notes.

    Examples
    --------
    >>> from skvalid import Report, Result
    >>> result = Result(
    ...     name="gini", key="gini", topic="discrimination", light="red", message="Gini is too low."
    ... )
    >>> Report([result]).answers["ranking"]
    red: Gini is too low.
    """

    message: str
    grounds: tuple[Ground, ...]
    points: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def light(self) -> Light:
        """The worst light among the grounds."""
        return worst_light(ground.light for ground in self.grounds) or Light.GREY

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> "Answer":
        """Build an answer from a dict.

        Parameters
        ----------
        content : dict
            What ``dataclasses.asdict`` returned for an answer.

        Returns
        -------
        Answer
        """
        grounds = (
            Ground(one["check"], Light(one["light"]), Light(one["proven"]), one["reason"])
            for one in content["grounds"]
        )
        rest = (tuple(content.get(name, ())) for name in ("points", "notes"))
        return cls(content["message"], tuple(grounds), *rest)

    def __str__(self) -> str:
        return " ".join([self.message, *self.points, *self.notes])

    def __repr__(self) -> str:
        return f"{self.light}: {self}"


def question_of(topic: str) -> str:
    """Name the question that a result of this topic helps to answer."""
    return _QUESTION_OF_TOPIC.get(topic, "other")


def as_it_stands(result: Result) -> list[Ground]:
    """Count a result's own light, and as grey whatever it left unjudged."""
    if result.light is None or result.advisory:
        return []
    if result.light == Light.GREY and not result.finding:
        return [Ground.unjudged(result.name)]
    grounds = [Ground(result.name, result.light, result.finding or Light.GREEN)]
    is_partial = result.not_judged or result.light == Light.GREY
    return [*grounds, Ground.unjudged(result.name)] if is_partial else grounds


def answers_as_they_stand(results: Sequence[Result]) -> dict[str, Answer]:
    """Answer from the results' own lights, for a report that no suite has judged."""
    answers = {}
    for question in QUESTIONS:
        counted = [r for r in results if question_of(r.topic) == question and as_it_stands(r)]
        if counted:
            worst = max(counted, key=lambda result: Light(str(result.light)).severity)
            message = "No limit is passed." if worst.light == Light.GREEN else worst.message
            answers[question] = Answer(message, tuple(g for r in counted for g in as_it_stands(r)))
    return answers


def joined(one: Answer, other: Answer | None) -> Answer:
    """Merge two answers to one question. The worse leads, or else the first."""
    if other is None:
        return one
    lead, rest = sorted((one, other), key=lambda answer: -answer.light.severity)
    points = (rest.message, *rest.points) if rest.light.is_alarm else ()
    notes = (rest.message, *rest.notes) if rest.light == Light.GREY else rest.notes
    return Answer(
        lead.message, lead.grounds + rest.grounds, lead.points + points, lead.notes + notes
    )
