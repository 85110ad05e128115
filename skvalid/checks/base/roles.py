"""Bases that give a check the roles it needs. Combine them by inheritance."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from skvalid.checks.base.check import Check
from skvalid.data import Sample
from skvalid.data.cast import lacking
from skvalid.data.roles import Features, PeriodName


@dataclass(kw_only=True, eq=False, repr=False)
class UsesTarget(Check):
    """A check of class outcomes.

    Parameters
    ----------
    target : hashable, optional
        The column of outcomes, unless ``y`` is passed.
    pos_label : hashable, optional
        The default (bad) class. Needed unless the labels are 0/1, -1/1 or booleans.
    """

    target_kind: ClassVar[str | None] = "classes"
    target: Hashable = None
    pos_label: Hashable = None


@dataclass(kw_only=True, eq=False, repr=False)
class UsesModel(Check):
    """A check of a model's scores or probabilities.

    Parameters
    ----------
    prediction : hashable, optional
        The column of predictions. A lone check given a single column takes that.
    estimator : object, optional
        A model to predict with instead. If it is not fitted, ``fit`` fits a clone.
    estimator_features : sequence, optional
        The model's input columns, if it does not name them itself.
    pos_label : hashable, optional
        The class whose probability to take.
    higher_is_safer : bool, optional
        True for scorecard points. Otherwise higher means more likely positive.
    """

    prediction: Hashable = None
    estimator: Any = None
    estimator_features: Sequence[Hashable] | None = None
    pos_label: Hashable = None
    higher_is_safer: bool | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class ModelCheck(UsesTarget, UsesModel):
    """A check of predictions against class outcomes: see ``UsesTarget`` and ``UsesModel``."""


@dataclass(kw_only=True, eq=False, repr=False)
class RegressionCheck(Check):
    """A check of predicted against actual numbers.

    Parameters
    ----------
    target, prediction : hashable, optional
        The columns of actual and of predicted values.
    estimator, estimator_features : optional
        As for ``UsesModel``.
    """

    target_kind: ClassVar[str | None] = "amounts"
    target: Hashable = None
    prediction: Hashable = None
    estimator: Any = None
    estimator_features: Sequence[Hashable] | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class UsesGrade(Check):
    """A check that reads rating grades.

    Parameters
    ----------
    grade : hashable, optional
        The column of grades.
    grade_order : sequence, optional
        The grades from safest to riskiest. By default an ordered categorical's order, else
        numeric order, else that of the mean prediction.
    """

    grade: Hashable = None
    grade_order: Sequence[Hashable] | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class UsesDate(Check):
    """A check that reads dates.

    Parameters
    ----------
    date : hashable, optional
        The column of dates: datetime, date or period values, or ISO text.
    date_format : str, optional
        The ``strptime`` format of any other spelling.
    """

    date: Hashable = None
    date_format: str | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class UsesPeriod(UsesDate):
    """A check with a row for each period.

    Parameters
    ----------
    period : {"month", "quarter", "year"}, optional
        By default the suite's, else the one that the check names.
    """

    period: PeriodName | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class UsesFeatures(Check):
    """A check of several columns.

    Parameters
    ----------
    features : sequence or "all", optional
        The columns. "all", a lone check's default, is those with no other role that are not dates.
    n_jobs : int, optional
        Threads for large tables, by default up to 8. Results do not depend on it.
    """

    features: Features | None = None
    n_jobs: int | None = None

    def features_of(self, sample: Sample) -> list[Hashable]:
        """List the features to work on."""
        return sample.features

    def columns_read(self, sample: Sample, *, fitting: bool = False) -> list[Hashable]:
        """List the columns that the check will read, refusing absent ones and missing roles."""
        return super().columns_read(sample, fitting=fitting) + self.features_of(sample)


@dataclass(kw_only=True, eq=False, repr=False)
class ColumnCheck(Check):
    """A check of one column.

    Parameters
    ----------
    column : hashable, optional
        The column, which may be left out if there is only one. A suite never supplies it.
    """

    column: Hashable = None

    def column_in(self, sample: Sample) -> Hashable:
        """Name the column to work on."""
        if self.column is None and len(sample.source.columns) != 1:
            raise lacking("column")
        column = sample.source.columns[0] if self.column is None else self.column
        sample.source.require(column, "column=")
        return column

    def columns_read(self, sample: Sample, *, fitting: bool = False) -> list[Hashable]:
        """List the columns that the check will read, refusing absent ones and missing roles."""
        return [*super().columns_read(sample, fitting=fitting), self.column_in(sample)]
