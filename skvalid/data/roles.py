"""The role table: each part that a column or a setting can play, declared once.

From it derive the parameters of ``Suite`` and ``validate``, what a check inherits, the columns that
``features="all"`` leaves out, the parameters in every docstring, and a report's list of roles.
"""

import datetime
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeAlias, get_args

from skvalid.caching import cached_property
from skvalid.data.adapters import adapted
from skvalid.data.grades import Bands
from skvalid.data.limits import require_between, require_choice, require_count
from skvalid.exceptions import InputError, NotApplicable

PeriodName: TypeAlias = Literal["month", "quarter", "year"]
WeightKind: TypeAlias = Literal["sampling", "frequency"]
Features: TypeAlias = Sequence[Hashable] | Literal["all"]

# The roles that a master scale can fill.
_SCALED = ("grade", "prediction")
_MANY_COLUMNS = (
    " For the probabilities of several classes, list their columns in estimator_features=, and "
    "pass as estimator= a function that renames them to the classes."
)
_OUTPUTS = ("target", "prediction", "challenger", "grade", "model_grade", "duration", "event")


@dataclass(frozen=True)
class Role:
    """What is known of a role.

    Parameters
    ----------
    kind : {"column", "columns", "model", "setting"}
        What its value is. The column of a "column" role is no feature.
    type, description : str
        Its entry in docstrings.
    needed_as : str
        Completes "It needs ...", for a check that lacks it.
    choices : tuple
        The values that it takes besides ``None``, if they are few.
    serves : tuple of str
        The roles that it says something about. It is of use only to a check that reads one of
        them. "classes" stands for a target or a prediction of classes.
    """

    kind: Literal["column", "columns", "model", "setting"]
    type: str
    description: str
    needed_as: str = ""
    choices: tuple[Any, ...] = ()
    serves: tuple[str, ...] = ()


def _column(description: str, needed_as: str = "") -> Any:
    return _role("column", "hashable", description, needed_as)


def _choice(description: str, *choices: Any, serves: tuple[str, ...]) -> Any:
    listed = ", ".join(map(repr, choices)).replace("'", '"')
    return _role("setting", f"{{{listed}}}", description, "", choices, serves=serves)


def _role(*facts: Any, serves: tuple[str, ...] = ()) -> Any:
    return field(default=None, metadata={Role: replace(Role(*facts), serves=serves)})


@dataclass(kw_only=True, eq=False, repr=False)
class SuiteRoles:
    """The roles that a suite takes, and passes on to each check that does not set them itself."""

    target: Hashable = _column(
        "The column of outcomes, unless ``y`` is passed.", "outcomes: pass target= or y"
    )
    prediction: Hashable = _column(
        "The column of scores, probabilities or predicted values. A lone check that is given a "
        "single column takes that.",
        "predictions: pass prediction= or estimator=",
    )
    estimator: Any = _role(
        "model",
        "object",
        "A model to predict with, in place of ``prediction``: that of scikit-learn, LightGBM, "
        "XGBoost, CatBoost or statsmodels, an MLflow pyfunc, or a function. A fitted one is used "
        "as it is. An unfitted one is cloned and fitted on the reference.",
    )
    estimator_features: Sequence[Hashable] | None = _role(
        "setting",
        "sequence",
        "The model's input columns. By default those that it names itself.",
        serves=("estimator", "coefficients"),
    )
    features: Features | None = _role(
        "columns",
        'sequence or "all"',
        'The columns for per-feature checks. "all" means those that have no other role and are not '
        "dates. It is the default, except in a preset, which takes the estimator's inputs.",
        "features: pass features=, as a list of columns or 'all'",
    )
    grade: Hashable = _column("The column of rating grades.", "rating grades: pass grade=")
    grade_order: Sequence[Hashable] | None = _role(
        "setting",
        "sequence",
        "The grades from safest to riskiest. By default an ordered categorical's order, else "
        "numeric order, else that of the mean prediction. Numbers that rise with a score in points "
        "run from the riskiest.",
        serves=("grade",),
    )
    previous_grade: Hashable = _column("The column of grades at the start of the period.")
    model_grade: Hashable = _column(
        "The column of the model's own grades, before any override.",
        "the grades before overrides: pass model_grade=",
    )
    master_scale: Mapping[Hashable, Sequence[float]] | None = _role(
        "setting",
        "mapping",
        "Each grade's band and PD, as ``{grade: (low, pd, high)}`` in fractions. It gives the "
        "order of the grades, the PDs of the back-tests by grade, and ``grade`` or ``prediction`` "
        "where one of them is absent.",
        "a master scale: pass master_scale=",
        serves=("grade",),
    )
    exposure: Hashable = _column(
        "The column of amounts at risk. Checks show their figure by exposure beside that by count. "
        "It is not a weight.",
        "exposures: pass exposure=",
    )
    cutoff: float | None = _role(
        "setting",
        "float",
        "The prediction at which an application is refused, or a row is classed as positive.",
        "a cut-off: pass cutoff=",
        serves=("classes", "group"),
    )
    edges: Mapping[Any, Any] | None = _role(
        "setting",
        "mapping",
        "A scorecard's own bins, as ``{column: cuts}``. See ``FeaturePSI`` for special codes and "
        "groups of levels. In a preset, its columns are the features unless there are others.",
    )
    coefficients: Any = _role(
        "setting",
        "mapping or model",
        "Those of a logistic or linear model, which a preset then judges with ``Coefficients``.",
    )
    challenger: Hashable = _column(
        "The column of another model's scores.", "a second model's scores: pass challenger="
    )
    challenger_higher_is_safer: bool | None = _choice(
        "The challenger's direction, by default that of the prediction.",
        True,
        False,
        serves=("challenger",),
    )
    group: Hashable = _column(
        "The column of a protected attribute, such as sex.", "a protected attribute: pass group="
    )
    control: Hashable = _role(
        "setting",
        "hashable",
        "The level of ``group`` that the others are compared with.",
        serves=("group",),
    )
    duration: Hashable = _column(
        "The column of the periods for which each loan was observed.",
        "the periods observed: pass duration=",
    )
    event: Hashable = _column(
        "The column that says how each observation ended: 0 still open, 1 default, 2 another exit.",
        "how each loan ended: pass event=",
    )
    predictions: Mapping[Any, Hashable] | None = _role(
        "columns",
        "mapping",
        "The columns of cumulative PDs, as ``{horizon: column}``, with horizons in the unit of "
        "``duration``.",
        "cumulative PDs: pass predictions={horizon: column}",
    )
    date: Hashable = _column(
        "The column of dates: datetime, date or period values, or ISO text.", "dates: pass date="
    )
    date_format: str | None = _role(
        "setting",
        "str",
        "The ``strptime`` format of any other spelling of the dates.",
        serves=("date",),
    )
    period: PeriodName | None = _choice(
        "The length of a period. Without it, each check uses its own default.",
        *get_args(PeriodName),
        serves=("date",),
    )
    horizon: int | None = _role(
        "setting",
        "int",
        "The length of the outcome window in months. Rows whose window is still open on ``as_of`` "
        "are left out of the checks on outcomes. It needs ``date``.",
        serves=("target",),
    )
    as_of: str | datetime.date | None = _role(
        "setting",
        "date or str",
        "The day up to which outcomes are known, as a date or ISO text. By default the latest date "
        "in the data.",
        serves=("target",),
    )
    client: Hashable = _role(
        "column",
        "hashable or False",
        "The column of the borrower or loan whose rows belong together, as in monthly snapshots. "
        "Intervals and tests then allow for that. False says that rows are independent. Without "
        "it, a suite looks for such a column.",
    )
    asset_correlation: float | None = _role(
        "setting",
        "float",
        "How far defaults move together through one common factor, as in Basel's model, from 0 "
        "(the default) to below 1. It widens the intervals and ranges of calibration.",
    )
    weight: Hashable = _column(
        "The column of weights, unless ``sample_weight`` is passed.",
        "weights: pass weight= or sample_weight",
    )
    weight_kind: WeightKind | None = _choice(
        "Whether a weight corrects for sampling (the default) or counts identical rows.",
        *get_args(WeightKind),
        serves=("weight",),
    )
    pos_label: Hashable = _role(
        "setting",
        "hashable",
        "The default (bad) class. It is needed unless the labels are 0/1, -1/1 or booleans.",
        serves=("classes", "group", "estimator"),
    )
    higher_is_safer: bool | None = _choice(
        "True for scorecard points. Otherwise higher means more likely positive.",
        True,
        False,
        serves=("classes", "group"),
    )
    reference_is_training: bool | None = _choice(
        "Whether the model was fitted on the reference. If so, a preset calls a gap in performance "
        "overfitting and does not count it. Without it, a preset looks for signs of training rows.",
        True,
        False,
        serves=(),
    )
    positives: str | None = _role(
        "setting",
        "str",
        'The plural noun for the positive class, such as "frauds". "defaults" selects the words of '
        "credit risk. It is the default where a credit role or preset is named, or a column of the "
        "model is called default, bad or PD. Otherwise the words are neutral.",
    )
    n_jobs: int | None = _role(
        "setting", "int", "Threads for large tables, by default up to 8. No result depends on it."
    )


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


@dataclass(kw_only=True, eq=False)
class Roles(SuiteRoles):
    """The roles of one sample.

    ``reserved`` holds further columns that are no features, such as those of a suite's other roles.
    ``row_numbers`` are columns that a preset does not count among "all" features.
    ``without_default_grade`` keeps borrowers who are already in default out of outcome checks.
    ``from_scale`` is the column that the master scale gave to a ``Sample``, and ``bands`` is that
    scale once it is checked.
    """

    reserved: frozenset[Hashable] = frozenset()
    row_numbers: tuple[Hashable, ...] = ()
    without_default_grade: bool = False
    from_scale: Hashable = None

    def __post_init__(self) -> None:
        self.estimator = adapted(self.estimator)
        for name, role in ROLES.items():
            if (value := getattr(self, name)) is None:
                continue
            if role.choices:
                require_choice(name, value, (*role.choices, None))
            if role.kind == "column" and not isinstance(value, Hashable):
                raise InputError(
                    f"{name}= takes the name of a column, not a {type(value).__name__}. "
                    "Put the values in the frame and pass the column's name."
                    + (_MANY_COLUMNS if name == "prediction" and isinstance(value, list) else "")
                )
        if self.prediction is not None and self.estimator is not None:
            raise InputError("Pass either prediction= or estimator=, not both.")
        if self.prediction is not None and self.prediction == self.target:
            raise InputError(f"{describe(self.target)} is both the target and the prediction.")
        if isinstance(self.grade_order, str | Set | Mapping):
            raise InputError("grade_order must be a list of the grades, from safest to riskiest.")
        self.bands = None if self.master_scale is None else Bands.of(self.master_scale)
        if self.bands and self.grade_order is not None:
            self.bands.require_order(self.grade_order)
        if not isinstance(self.predictions, Mapping | None):
            raise InputError("predictions maps each horizon to a column: {12: 'pd_12m'}.")
        if self.positives is not None and not (isinstance(self.positives, str) and self.positives):
            raise InputError(f"positives takes a noun such as 'frauds', not {self.positives!r}.")
        if self.client is True:
            raise InputError("client= takes the name of a column, or False.")
        if self.cutoff is not None:
            require_between("cutoff", self.cutoff, -math.inf, math.inf)
        if self.horizon is not None:
            require_count("horizon", self.horizon, 1, 1_200)
        if self.as_of is not None:
            self.last_known_day()
        if self.asset_correlation is not None:
            require_between("asset_correlation", self.asset_correlation, 0, 1, ends="[)")
        if self.n_jobs is not None and (not isinstance(self.n_jobs, int) or self.n_jobs == 0):
            raise InputError(f"n_jobs must be a whole number other than 0, not {self.n_jobs!r}.")

    @classmethod
    def of(cls, owner: object, names: Iterable[str]) -> "Roles":
        """Collect some roles from the parameters of a check or a suite."""
        given = {name: value for name in names if (value := getattr(owner, name)) is not None}
        return cls(**given) if given else _NO_ROLES

    @classmethod
    def among(cls, settings: Mapping[str, Any]) -> "Roles":
        """Collect the roles from the keyword arguments of a suite."""
        return cls(**{name: settings[name] for name in SUITE_ROLES if name in settings})

    def over(self, inherited: "Roles") -> "Roles":
        """Fill the roles that are not set here from ``inherited``."""
        if self is _NO_ROLES:
            return inherited._passed_on
        own = {name: value for name in ROLES if (value := vars(self)[name]) is not None}
        if self.has_model:
            # A check with a model of its own takes neither form of the suite's.
            own |= {"prediction": self.prediction, "estimator": self.estimator}
        return replace(inherited, **own, reserved=inherited.columns | self.reserved)

    @cached_property
    def _passed_on(self) -> "Roles":
        # Most checks of a suite have no roles of their own, and share this one object.
        return replace(self, reserved=self.columns)

    def as_given(self) -> "Roles":
        """Take back the role that the master scale filled."""
        if self.from_scale is None:
            return self
        filled: dict[str, Any] = {name: None for name in _SCALED if self.is_from_scale(name)}
        return replace(self, **filled, from_scale=None)

    def is_from_scale(self, name: str) -> bool:
        """Tell whether the master scale filled a role."""
        return self.from_scale is not None and getattr(self, name) == self.from_scale

    @cached_property
    def columns(self) -> frozenset[Hashable]:
        """The columns that have a role other than feature."""
        return self.reserved | {*self.named.values(), *(self.predictions or {}).values()}

    @property
    def outputs(self) -> set[Hashable]:
        """The columns of outcomes and of what models say, which are never a model's variables."""
        named = (self.named.get(name) for name in _OUTPUTS)
        return {*named, *(self.predictions or {}).values()}

    @property
    def takes_all(self) -> bool:
        """Whether ``features`` is "all", which an array of names cannot be compared with."""
        return isinstance(self.features, str) and self.features == "all"

    def require_horizon(self) -> None:
        """Refuse ``as_of`` alone, since the rows that it is meant to leave out would count."""
        if self.as_of is not None and self.horizon is None:
            raise InputError(
                "as_of= says up to which day outcomes are known, so it needs the length of the "
                "outcome window too: pass horizon=, in months."
            )

    @cached_property
    def named(self) -> Mapping[str, Hashable]:
        """The roles that name a column, with those columns."""
        given = {name: getattr(self, name) for name in COLUMN_ROLES}
        # Like the estimator's output, the grades that follow from it are no column of the table.
        if self.estimator is not None and self.is_from_scale("grade"):
            del given["grade"]
        return {
            name: column
            for name, column in given.items()
            if column is not None and column is not False
        }

    def last_known_day(self) -> datetime.date:
        """Read ``as_of``."""
        try:
            return datetime.date.fromisoformat(str(self.as_of)[:10])
        except ValueError:
            raise InputError(
                f"as_of must be a date or ISO text such as '2025-06-30', not {self.as_of!r}."
            ) from None

    @property
    def has_model(self) -> bool:
        """Whether there is a prediction column or an estimator."""
        return self.prediction is not None or self.estimator is not None


ROLES: dict[str, Role] = {f.name: f.metadata[Role] for f in fields(Roles) if f.metadata}
SUITE_ROLES = tuple(f.name for f in fields(SuiteRoles))
COLUMN_ROLES = tuple(name for name, role in ROLES.items() if role.kind == "column")

_NO_ROLES = Roles()


def lacking(name: str) -> NotApplicable:
    """Say that a check needs a role or a parameter which it was not given."""
    how = ROLES[name].needed_as if name in ROLES else ""
    return NotApplicable(f"It needs {how or f'{name}='}.")
