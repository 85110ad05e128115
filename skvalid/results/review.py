"""What a validator adds to a report: an opinion, comments, overrides, actions and signatures."""

import datetime
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import MISSING, asdict, dataclass, fields, replace
from types import MappingProxyType
from typing import Any, Literal, TypeAlias, TypeVar, cast

from skvalid.exceptions import InputError, did_you_mean
from skvalid.results.light import Light
from skvalid.results.plain import plain

SEVERITIES = ("low", "medium", "high", "critical")
STATUSES = ("open", "in progress", "closed")

Day: TypeAlias = datetime.date | str | None
Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Override:
    """A light that the validator puts beside a computed one.

    Attributes
    ----------
    light : Light
        The validator's own light.
    reason : str
        Why it differs. It is required.
    """

    light: Light
    reason: str

    def __post_init__(self) -> None:
        vars(self).update(
            light=Light(_choice(self.light, "light", tuple(map(str, Light)))),
            reason=_text(self.reason, "reason", required=True),
        )


@dataclass(frozen=True)
class Action:
    """Something that the validator asks for.

    Attributes
    ----------
    title : str
        What is to be done.
    severity : {"low", "medium", "high", "critical"}
        How much it matters.
    owner : str
        Who is to do it.
    due : date or None
        The deadline.
    id : str
        Your own name for it, by which it is known from year to year.
    status : {"open", "in progress", "closed"}
        How far it has come. It counts as open until it is closed.
    finding : str
        The answer or the check whose finding it answers, such as ``"calibration"``.
    """

    title: str
    severity: str
    owner: str = ""
    due: datetime.date | None = None
    id: str = ""
    status: str = "open"
    finding: str = ""

    def __post_init__(self) -> None:
        vars(self).update(
            title=_text(self.title, "title", required=True),
            severity=_choice(self.severity, "severity", SEVERITIES),
            owner=_text(self.owner, "owner"),
            due=read_day(self.due, "due date"),
            id=_text(self.id, "id"),
            status=_choice(self.status, "status", STATUSES),
            finding=_text(self.finding, "finding"),
        )

    @property
    def is_open(self) -> bool:
        """Whether it is still to be done."""
        return self.status != "closed"

    def is_overdue(self, day: datetime.date) -> bool:
        """Tell whether the action is not closed and was due before ``day``."""
        return self.is_open and self.due is not None and self.due < day


@dataclass(frozen=True)
class Signature:
    """A line of the sign-off block. What is left out stays blank, to be filled in by hand.

    Attributes
    ----------
    role : str
        Such as "Head of validation".
    name : str
        Who signs.
    date : date or None
        The date of signing.
    """

    role: str
    name: str = ""
    date: datetime.date | None = None

    def __post_init__(self) -> None:
        vars(self).update(
            role=_text(self.role, "role", required=True),
            name=_text(self.name, "name"),
            date=read_day(self.date, "date"),
        )


@dataclass(frozen=True, init=False)
class Review:
    """A validator's opinion and comments on a report.

    It is immutable. It does not change any computed light, or the outcome of ``raise_on``.

    Parameters
    ----------
    opinion : str, optional
        The validator's conclusion.
    author : str, optional
        Who wrote the review.
    date : date or str, optional
        The date of the review, such as ``"2026-03-31"``.
    scope, method, limitations : str, optional
        What was validated, how, and what the validation cannot show.
    comments : mapping, optional
        A text for each name. A name is a question of ``report.answers``, a check, or
        ``"verdict"``. For a check that has the name of an answer, write ``"check:accuracy"``.
    overrides : mapping, optional
        For each such name, ``(light, reason)`` or a mapping with these two keys.
    actions : iterable of mapping, optional
        Each has a ``title`` and a ``severity`` (low, medium, high or critical), and may have an
        ``id``, an ``owner``, a ``due`` date, a ``status`` (open, in progress or closed) and the
        ``finding`` that it answers, which is the name of an answer or of a check.
    sign_off : iterable of mapping, optional
        Each has a ``role``, and may have a ``name`` and a ``date``.

    Examples
    --------
    >>> from skvalid import Review
    >>> review = Review(
    ...     opinion="Fit for use with conditions.",
    ...     overrides={"calibration": ("yellow", "The PD is conservative.")},
    ...     actions=[{"title": "Recalibrate grade F", "severity": "medium", "due": "2026-06-30"}],
    ... )
    >>> review.overrides["calibration"].reason, review.actions[0].due
    ('The PD is conservative.', datetime.date(2026, 6, 30))
    """

    opinion: str
    author: str
    date: datetime.date | None
    scope: str
    method: str
    limitations: str
    comments: Mapping[str, str]
    overrides: Mapping[str, Override]
    actions: tuple[Action, ...]
    sign_off: tuple[Signature, ...]

    def __init__(
        self,
        opinion: str = "",
        *,
        author: str = "",
        date: Day = None,
        scope: str = "",
        method: str = "",
        limitations: str = "",
        comments: Mapping[str, str] = MappingProxyType({}),
        overrides: Mapping[str, Override | tuple[str, str] | Mapping[str, str]] = MappingProxyType(
            {}
        ),
        actions: Iterable[Action | Mapping[str, Any]] = (),
        sign_off: Iterable[Signature | Mapping[str, Any]] = (),
    ) -> None:
        vars(self).update(
            opinion=_text(opinion, "opinion"),
            author=_text(author, "author"),
            date=read_day(date, "date"),
            scope=_text(scope, "scope"),
            method=_text(method, "method"),
            limitations=_text(limitations, "limitations"),
            comments=_by_name(comments, "comment", _comment),
            overrides=_by_name(overrides, "override", _override),
            actions=_listed(actions, "actions", Action),
            sign_off=_listed(sign_off, "sign_off", Signature),
        )
        ids = [action.id for action in self.actions if action.id]
        if twice := [name for name in ids if ids.count(name) > 1]:
            raise InputError(f"Two actions have the id {twice[0]!r}. Give each an id of its own.")

    def carry_over(self, earlier: "Review | None") -> "Review":
        """Copy the review, and add the actions that an earlier review left open.

        An action that this review has too keeps this review's entry, so list it here to close it.
        Actions are matched by their ``id``, or by their title where the earlier one has no id.

        Parameters
        ----------
        earlier : Review or None
            Such as ``last_year.review``.

        Returns
        -------
        Review

        Examples
        --------
        >>> from skvalid import Review
        >>> old = Review(actions=[{"id": "PD7-1", "title": "Recalibrate", "severity": "high"}])
        >>> [action.id for action in Review("Fit for use.").carry_over(old).actions]
        ['PD7-1']
        """
        if not isinstance(earlier, Review | None):
            raise InputError("carry_over takes a Review, such as last_year.review.")
        ids, titles = {one.id for one in self.actions}, {one.title for one in self.actions}
        carried = [
            one
            for one in (earlier.actions if earlier else ())
            if one.is_open and not (one.id in ids if one.id else one.title in titles)
        ]
        return Review.from_dict(vars(self) | {"actions": [*self.actions, *carried]})

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> "Review":
        """Build a review from a dict.

        Parameters
        ----------
        content : mapping
            The parameters of ``Review``, for example from ``tomllib.load`` or ``to_dict``.

        Returns
        -------
        Review
        """
        _require_known(content, cls, "A review")
        return cls(**content)

    def to_dict(self) -> dict[str, Any]:
        """Give the review as nested dicts and lists of plain values, with dates in ISO form."""
        nested = {
            "overrides": {name: asdict(override) for name, override in self.overrides.items()},
            "actions": list(map(asdict, self.actions)),
            "sign_off": list(map(asdict, self.sign_off)),
        }
        return dict(plain(vars(self) | nested))

    def __hash__(self) -> int:
        return hash((self.opinion, self.author, self.actions))

    def __reduce__(self) -> tuple[Any, ...]:
        # A read-only mapping cannot be pickled or copied.
        return Review.from_dict, (self.to_dict(),)


def _text(value: object, what: str, *, required: bool = False) -> str:
    if value is not None and not isinstance(value, str):
        raise InputError(f"The {what} must be text, not {value!r}.")
    text = (value or "").strip()
    if required and not text:
        raise InputError(f"The {what} must not be empty.")
    return text


def _choice(value: object, what: str, choices: tuple[str, ...]) -> str:
    if isinstance(value, str) and value.lower() in choices:
        return value.lower()
    hint = " Did you mean 'yellow'?" if (what, str(value).lower()) == ("light", "amber") else ""
    raise InputError(
        f"The {what} must be {', '.join(choices[:-1])} or {choices[-1]}, not {value!r}."
        f"{hint or did_you_mean(str(value), choices)}"
    )


def read_day(value: object, what: str) -> datetime.date | None:
    """Read a date, or its text in ISO form."""
    if value is None:
        return None
    try:
        text = value.isoformat()[:10] if isinstance(value, datetime.date) else str(value)
        return datetime.date.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"The {what} {value!r} is not a day. Write year, month and day, as in '2026-06-30'."
        ) from None


def _comment(given: object) -> str:
    return _text(given, "comment", required=True)


def _override(given: object) -> Override:
    if isinstance(given, tuple | list) and len(given) == 2:
        return Override(*given)
    if isinstance(given, Mapping | Override):
        return _entry(given, Override)
    raise InputError("It needs a light and a reason, as in ('yellow', 'The PD is conservative.').")


def _require_known(given: object, kind: Any, subject: str) -> None:
    known = [field.name for field in fields(kind)]
    if not isinstance(given, Mapping):
        raise InputError(f"{subject} must be a dict with the keys {known}, not {given!r}.")
    for key in given:
        if key not in known:
            hint = did_you_mean(key, known) or f" Its keys are {known}."
            raise InputError(f"{subject} has the unknown key {key!r}.{hint}")


def _entry(given: Any, kind: type[Entry]) -> Entry:
    if isinstance(given, kind):
        return given
    _require_known(given, kind, "It")
    for field in fields(cast(Any, kind)):
        if field.default is MISSING and field.name not in given:
            raise InputError(f"It needs a {field.name}.")
    return kind(**given)


def _by_name(given: object, what: str, read: Callable[[object], Entry]) -> Mapping[str, Entry]:
    if not isinstance(given, Mapping):
        raise InputError(f"{what}s must be a dict whose keys name answers or checks.")
    entries = {}
    for name, entry in given.items():
        try:
            entries[str(name)] = read(entry)
        except InputError as error:
            raise InputError(f"The {what} for {name!r} is not valid. {error}") from None
    return MappingProxyType(entries)


def _listed(given: object, what: str, kind: type[Entry]) -> tuple[Entry, ...]:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"{what} must be a list of dicts. In TOML, write [[{what}]] above each.")
    entries = []
    for place, entry in enumerate(given, start=1):
        try:
            entries.append(_entry(entry, kind))
        except InputError as error:
            raise InputError(f"Entry {place} of {what} is not valid. {error}") from None
    return tuple(entries)


@dataclass(frozen=True)
class Remark:
    """What a review says on one part of a report.

    Attributes
    ----------
    kind : {"verdict", "answer", "check", "skipped"}
        Which kind of part it is.
    name : str
        Its key in ``report.answers``, ``report`` or ``report.skipped``, or ``"verdict"``.
    title : str
        Its heading: an answer's question or a check's title.
    computed : Light or None
        Its own light, which no override changes.
    comment : str
        Empty if there is only an override.
    override : Override or None
        The validator's light, and the reason for it.
    """

    kind: Literal["verdict", "answer", "check", "skipped"]
    name: str
    title: str
    computed: Light | None
    comment: str = ""
    override: Override | None = None


def remarks_of(review: Review, parts: Sequence[Remark]) -> tuple[Remark, ...]:
    """Fill in the blank ``parts`` that the review names. Of two with one name, the first has it."""
    places = {part.name: place for place, part in reversed(list(enumerate(parts)))}
    checks = {
        f"check:{part.name}": place
        for place, part in enumerate(parts)
        if part.kind in ("check", "skipped")
    }
    remarks: dict[int, Remark] = {}
    given: dict[str, Mapping[str, Any]] = {"comment": review.comments, "override": review.overrides}
    for what, entries in given.items():
        for name, entry in entries.items():
            place = places.get(name, checks.get(name))
            if place is None:
                raise InputError(
                    f"The review's {what} for {name!r} names no answer or check of the report."
                    + (did_you_mean(name, places) or " See report.answers and list(report).")
                )
            remark = remarks.get(place, parts[place])
            if getattr(remark, what):
                raise InputError(f"The review has two {what}s for {remark.name!r}. Keep one.")
            if (what, remark.kind) == ("override", "skipped"):
                raise InputError(
                    f"{name!r} was skipped, so it has no light to override. Comment on it instead."
                )
            remarks[place] = replace(remark, **{what: entry})
    return tuple(remarks[place] for place in sorted(remarks))
