"""Which column plays which part."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, TypeAlias

from skvalid.data.limits import require_choice
from skvalid.exceptions import InputError

PeriodName: TypeAlias = Literal["month", "quarter", "year"]
WeightKind: TypeAlias = Literal["sampling", "frequency"]
Features: TypeAlias = Sequence[Hashable] | Literal["all"]

COLUMN_ROLES = ("target", "prediction", "grade", "date", "weight")
# A check that names either of these has its own model, and takes neither from its suite.
MODEL_ROLES = ("prediction", "estimator")


@dataclass(frozen=True)
class Attached:
    """The name of values that came beside the frame, such as ``y``. No column can equal it."""

    label: str
    origin: Hashable = None

    def __str__(self) -> str:
        return self.label


def describe(column: Hashable) -> str:
    """Name a column in a message."""
    return str(column) if isinstance(column, Attached) else f"column {column!r}"


def as_columns(names: Iterable[Hashable] | Hashable) -> list[Hashable]:
    """Read one name or several as a list without repeats."""
    several = isinstance(names, Iterable) and not isinstance(names, str)
    listed: Iterable[Any] = names if several else [names]  # type: ignore[assignment]
    return list(dict.fromkeys(name.item() if hasattr(name, "item") else name for name in listed))


@dataclass(frozen=True, kw_only=True, eq=False)
class Roles:
    """The roles of a check or a suite. ``Suite`` documents each.

    ``reserved`` holds further columns that are no features, such as those of a suite's other roles.
    """

    target: Hashable = None
    pos_label: Hashable = None
    prediction: Hashable = None
    estimator: Any = None
    estimator_features: Sequence[Hashable] | None = None
    higher_is_safer: bool | None = None
    features: Features | None = None
    grade: Hashable = None
    grade_order: Sequence[Hashable] | None = None
    date: Hashable = None
    date_format: str | None = None
    period: PeriodName | None = None
    weight: Hashable = None
    weight_kind: WeightKind | None = None
    n_jobs: int | None = None
    reserved: frozenset[Hashable] = frozenset()

    def __post_init__(self) -> None:
        for role in COLUMN_ROLES:
            if not isinstance(value := getattr(self, role), Hashable):
                raise InputError(
                    f"{role}= takes the name of a column, not a {type(value).__name__}. "
                    "Put the values in the frame and pass the column's name."
                )
        if self.prediction is not None and self.estimator is not None:
            raise InputError("Pass either prediction= or estimator=, not both.")
        if self.prediction is not None and self.prediction == self.target:
            raise InputError(f"{describe(self.target)} is both the target and the prediction.")
        if isinstance(self.grade_order, str | Set | Mapping):
            raise InputError("grade_order must be a list of the grades, from safest to riskiest.")
        require_choice("period", self.period, ("month", "quarter", "year", None))
        require_choice("weight_kind", self.weight_kind, ("sampling", "frequency", None))
        require_choice("higher_is_safer", self.higher_is_safer, (True, False, None))
        if self.n_jobs is not None and (not isinstance(self.n_jobs, int) or self.n_jobs == 0):
            raise InputError(f"n_jobs must be a whole number other than 0, not {self.n_jobs!r}.")

    @classmethod
    def among(cls, params: Mapping[str, Any]) -> "Roles":
        """Pick the roles out of an estimator's parameters."""
        return cls(**{name: params[name] for name in ROLE_NAMES if name in params})

    def over(self, inherited: "Roles") -> "Roles":
        """Fill the roles that are not set here from ``inherited``."""
        own = {name: value for name in ROLE_NAMES if (value := getattr(self, name)) is not None}
        if any(name in own for name in MODEL_ROLES):
            own = dict.fromkeys(MODEL_ROLES) | own
        return replace(inherited, **own, reserved=inherited.columns | self.reserved)

    @property
    def columns(self) -> frozenset[Hashable]:
        """The columns that have a role other than feature."""
        named = (getattr(self, role) for role in COLUMN_ROLES)
        return self.reserved | {column for column in named if column is not None}

    @property
    def has_model(self) -> bool:
        """Whether there is a prediction column or an estimator."""
        return self.prediction is not None or self.estimator is not None


ROLE_NAMES = tuple(field.name for field in fields(Roles) if field.name != "reserved")
