"""Bases that give a check the roles it needs. Combine them by inheritance."""

import datetime
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from skvalid.core.check import Check
from skvalid.core.parameters import role
from skvalid.data import Sample
from skvalid.data.roles import Features, PeriodName, lacking


@dataclass(kw_only=True, eq=False, repr=False)
class _UsesOutcomes(Check):
    """A check of outcomes, which leaves out those that are not known yet."""

    target: Hashable = role()
    date: Hashable = role()
    date_format: str | None = role()
    horizon: int | None = role()
    as_of: str | datetime.date | None = role()
    positives: str | None = role()


@dataclass(kw_only=True, eq=False, repr=False)
class UsesDate(Check):
    """A base for checks that read dates.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from skvalid import checks, datasets
    >>> @dataclass(kw_only=True, eq=False, repr=False)
    ... class ExampleMonthCount(checks.UsesDate):
    ...     spec = checks.Spec(title="Number of months", needs=("date",))
    ...
    ...     def measure(self, sample):
    ...         groups = sample.sums(by=[sample.period("month")])
    ...         return checks.Measurement(value=len(groups.rows))
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = ExampleMonthCount(date="date").evaluate(loans)
    >>> round(result.value)
    12
    """

    date: Hashable = role()
    date_format: str | None = role()


@dataclass(kw_only=True, eq=False, repr=False)
class UsesTarget(_UsesOutcomes):
    """A base for checks of a target that holds classes.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from skvalid import checks, datasets
    >>> @dataclass(kw_only=True, eq=False, repr=False)
    ... class ExampleDefaultRate(checks.UsesTarget):
    ...     spec = checks.Spec(title="Default rate", needs=("target",))
    ...
    ...     def measure(self, sample):
    ...         sums = sample.totals(lambda xp, y: y, of=[sample.outcome])
    ...         return checks.Measurement(value=sums.mean_estimates()[0], n_rows=sums.n_rows)
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = ExampleDefaultRate(target="default").evaluate(loans)
    >>> round(result.value, 2)
    0.05
    """

    target_kind: ClassVar[str | None] = "classes"
    pos_label: Hashable = role()


@dataclass(kw_only=True, eq=False, repr=False)
class UsesModel(Check):
    """A base for checks of a model's scores or probabilities.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from skvalid import checks, datasets
    >>> @dataclass(kw_only=True, eq=False, repr=False)
    ... class ExampleMeanPd(checks.UsesModel):
    ...     spec = checks.Spec(title="Mean PD", needs=("prediction",), response="probability")
    ...
    ...     def measure(self, sample):
    ...         sums = sample.totals(lambda xp, p: p, of=[sample.probability])
    ...         return checks.Measurement(value=sums.mean_estimates()[0], n_rows=sums.n_rows)
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = ExampleMeanPd(prediction="pd").evaluate(loans)
    >>> round(result.value, 2)
    0.05
    """

    prediction: Hashable = role()
    estimator: Any = role()
    estimator_features: Sequence[Hashable] | None = role()
    pos_label: Hashable = role()
    higher_is_safer: bool | None = role()


@dataclass(kw_only=True, eq=False, repr=False)
class ModelCheck(UsesTarget, UsesModel):
    """A base for checks that compare predictions with a target that holds classes.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from skvalid import checks, datasets
    >>> @dataclass(kw_only=True, eq=False, repr=False)
    ... class ExampleMeanError(checks.ModelCheck):
    ...     spec = checks.Spec(title="Mean error", response="probability")
    ...
    ...     def measure(self, sample):
    ...         inputs = [sample.outcome, sample.probability]
    ...         sums = sample.totals(lambda xp, y, p: y - p, of=inputs)
    ...         return checks.Measurement(value=sums.mean_estimates()[0], n_rows=sums.n_rows)
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = ExampleMeanError(target="default", prediction="pd").evaluate(loans)
    >>> round(result.value, 3)
    -0.002
    """


@dataclass(kw_only=True, eq=False, repr=False)
class RegressionCheck(_UsesOutcomes):
    """A base for checks that compare predictions with a numeric target.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from skvalid import checks
    >>> @dataclass(kw_only=True, eq=False, repr=False)
    ... class ExampleBias(checks.RegressionCheck):
    ...     spec = checks.Spec(title="Bias", response="predict")
    ...
    ...     def measure(self, sample):
    ...         inputs = [sample.actual, sample.forecast]
    ...         sums = sample.totals(lambda xp, y, p: p - y, of=inputs)
    ...         return checks.Measurement(value=sums.mean_estimates()[0], n_rows=sums.n_rows)
    >>> predicted, actual = [12.0, 21.0, 33.0], [10.0, 20.0, 30.0]
    >>> result = ExampleBias().evaluate(predicted, actual)
    >>> round(result.value, 2)
    2.0
    """

    target_kind: ClassVar[str | None] = "amounts"
    prediction: Hashable = role()
    estimator: Any = role()
    estimator_features: Sequence[Hashable] | None = role()


@dataclass(kw_only=True, eq=False, repr=False)
class UsesGrade(Check):
    """A base for checks that read rating grades.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from skvalid import checks, datasets
    >>> @dataclass(kw_only=True, eq=False, repr=False)
    ... class ExampleGradeCount(checks.UsesGrade):
    ...     spec = checks.Spec(title="Number of grades", needs=("grade",))
    ...
    ...     def measure(self, sample):
    ...         groups = sample.sums(by=[sample.grade])
    ...         return checks.Measurement(value=len(groups.rows))
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = ExampleGradeCount(grade="grade").evaluate(loans)
    >>> round(result.value)
    7
    """

    grade: Hashable = role()
    grade_order: Sequence[Hashable] | None = role()
    master_scale: Mapping[Hashable, Sequence[float]] | None = role()


@dataclass(kw_only=True, eq=False, repr=False)
class UsesPeriod(UsesDate):
    """A base for checks that group the rows by period.

    Examples
    --------
    The argument of ``sample.period`` is the default, for when ``period`` is not given.

    >>> from dataclasses import dataclass
    >>> from skvalid import checks, datasets
    >>> @dataclass(kw_only=True, eq=False, repr=False)
    ... class ExamplePeriodCount(checks.UsesPeriod):
    ...     spec = checks.Spec(title="Number of periods", needs=("date",))
    ...
    ...     def measure(self, sample):
    ...         groups = sample.sums(by=[sample.period("quarter")])
    ...         return checks.Measurement(value=len(groups.rows))
    >>> loans = datasets.make_credit_portfolio(5_000, months=36)
    >>> result = ExamplePeriodCount(date="date", period="year").evaluate(loans)
    >>> round(result.value)
    3
    """

    period: PeriodName | None = role()


@dataclass(kw_only=True, eq=False, repr=False)
class UsesFeatures(Check):
    """A base for checks of several columns.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from skvalid import checks, datasets
    >>> @dataclass(kw_only=True, eq=False, repr=False)
    ... class ExampleFeatureCount(checks.UsesFeatures):
    ...     spec = checks.Spec(title="Number of features", needs=("features",))
    ...
    ...     def measure(self, sample):
    ...         return checks.Measurement(value=len(self.features_of(sample)))
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = ExampleFeatureCount(features=["age", "income"]).evaluate(loans)
    >>> round(result.value)
    2
    """

    features: Features | None = role()
    n_jobs: int | None = role()

    def features_of(self, sample: Sample) -> list[Hashable]:
        """List the features to work on."""
        return sample.features

    def columns_read(self, sample: Sample, *, fitting: bool = False) -> list[Hashable]:
        """List the columns that the check will read. A missing column or role is an error."""
        return super().columns_read(sample, fitting=fitting) + self.features_of(sample)


@dataclass(kw_only=True, eq=False, repr=False)
class ColumnCheck(Check):
    """A base for checks of one column.

    Parameters
    ----------
    column : hashable, optional
        The column to check. It may be omitted if the data has only one column. A suite never
        supplies it.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from skvalid import checks, datasets
    >>> @dataclass(kw_only=True, eq=False, repr=False)
    ... class ExampleQuartileRange(checks.ColumnCheck):
    ...     spec = checks.Spec(title="Interquartile range", needs=(), columns=("column",))
    ...
    ...     def measure(self, sample):
    ...         low, high = sample.distribution(self.column_in(sample)).quantiles([0.25, 0.75])
    ...         return checks.Measurement(value=high - low)
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = ExampleQuartileRange(column="age").evaluate(loans)
    >>> round(result.value)
    15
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
        """List the columns that the check will read. A missing column or role is an error."""
        return [*super().columns_read(sample, fitting=fitting), self.column_in(sample)]
