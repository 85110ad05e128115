"""Summary statistics of one column."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from scipy import stats

from skvalid.core import Check, ColumnCheck, Measurement, Spec, Thresholds, UsesModel
from skvalid.core.charts import charted
from skvalid.core.parameters import counting
from skvalid.core.policy import P_VALUE_THRESHOLDS
from skvalid.core.spec import DISTANCE_SCALE, P_VALUE_SCALE
from skvalid.data import Sample, terms
from skvalid.data.limits import MAX_LEVELS
from skvalid.data.requests import Binned, Extent, Filled, Number
from skvalid.exceptions import InputError, Undefined
from skvalid.results import Axis, Direction, Layer, Plot
from skvalid.results.formatting import format_value, percent
from skvalid.stats.bins.binning import NumericBins
from skvalid.stats.disclosure import rounded
from skvalid.stats.intervals import Estimate, Interval, Significance, critical_value
from skvalid.stats.summaries.distribution import Distribution

# scipy's p-value is not accurate above this many values.
MAX_SHAPIRO_ROWS = 5_000


def values_of(sample: Sample, column: Hashable) -> Distribution:
    """Sort a column that must have values."""
    values = sample.distribution(column)
    if not values.rows:
        raise Undefined(f"{column} has no values")
    return values


def extremes(sample: Sample, column: Hashable) -> tuple[float, float]:
    """Give the smallest and the largest value among the rows with weight."""
    if sample.weight is None:
        return sample.summary(Extent(column))
    values = sample.distribution(column).values
    return (float(values[0]), float(values[-1])) if len(values) else (math.nan, math.nan)


def _spec(title: str, registry_id: str, formula: str, **rest: Any) -> Spec:
    defaults: dict[str, Any] = {
        "needs": (),
        "columns": ("column",),
        "reading": f"{formula}.",
    }
    return Spec(title=title, formula=formula, registry_ids=(registry_id,), **defaults | rest)


@dataclass(kw_only=True, eq=False, repr=False)
class UserDirected(Check):
    """A statistic for which the user says whether higher or lower values are better.

    Parameters
    ----------
    higher_is_better : bool, optional
        Needed for ``thresholds`` and for ``score``.
    """

    adjustable = Check.adjustable | {"higher_is_better"}

    higher_is_better: bool | None = None

    @property
    def direction(self) -> Direction | None:
        if self.higher_is_better is None:
            return None
        return "higher" if self.higher_is_better else "lower"

    def validate_params(self) -> None:
        if self.thresholds is not None and self.higher_is_better is None:
            raise InputError("thresholds need a direction: pass higher_is_better=True or False.")


@dataclass(kw_only=True, eq=False, repr=False)
class Mean(UserDirected, ColumnCheck):
    """The mean of a column's finite values.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.Mean(column="dti").evaluate(loans)
    >>> round(result.value, 2)
    0.3
    """

    spec = _spec("Mean", "cd_1_1_Mean", "The mean of the column")

    def measure(self, sample: Sample) -> Measurement:
        column = self.column_in(sample)
        sums = sample.totals(terms.first, of=[Number(column)])
        return Measurement(
            value=sums.mean_estimates()[0],
            n_rows=sums.n_rows,
            subject=f"The mean of {column}",
            dropped_because="for lack of a finite value",
        )


@dataclass(kw_only=True, eq=False, repr=False)
class Median(UserDirected, ColumnCheck):
    """The median of a column.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.Median(column="dti").evaluate(loans)
    >>> round(result.value, 2)
    0.29
    """

    spec = _spec("Median", "cd_1_2_Median", "The median of the column")

    def measure(self, sample: Sample) -> Measurement:
        column = self.column_in(sample)
        values = values_of(sample, column)
        median = float(values.interpolated([0.5])[0])
        size = values.size / self._design_effect(sample, column, median)

        def limits(alpha: float) -> Interval:
            margin = (critical_value(alpha) / math.sqrt(size) + 1 / size) / 2
            low, high = values.quantiles([0.5 - margin, 0.5 + margin]).tolist()
            return (min(low, median), max(high, median)) if margin < 0.5 else (math.nan, math.nan)

        subject = f"The median of {column}"
        return Measurement(value=Estimate(median, limits), n_rows=values.rows, subject=subject)

    @staticmethod
    def _design_effect(sample: Sample, column: Hashable, median: float) -> float:
        if sample.client is None or not math.isfinite(median):
            return 1.0
        # Below the median, at it and above it. The fourth bin holds the missing values.
        sums = sample.sums(by=[Binned(column, NumericBins(((median, False), (median, True))))])
        sides = sums.take([cell for cell, side in enumerate(sums.labels) if side != 3])
        return sides.cell_effect(np.array(sides.labels, dtype=float))


def _extreme(sample: Sample, column: Hashable, end: int) -> Measurement:
    value = extremes(sample, column)[end]
    if math.isnan(value):
        raise Undefined(f"{column} has no values")
    # Infinite values count here, and a key is the one way to count rows that keeps them.
    counts = sample.sums(by=[Binned(column, NumericBins(()))])
    subject = f"The {('minimum', 'maximum')[end]} of {column}"
    return Measurement(value=value, n_rows=int(counts.rows[0]), subject=subject)


@dataclass(kw_only=True, eq=False, repr=False)
class Minimum(UserDirected, ColumnCheck):
    """The smallest value of a column.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.Minimum(column="age").evaluate(loans)
    >>> round(result.value)
    20
    """

    spec = _spec("Minimum", "cd_1_4_Min", "The smallest value of the column")

    def measure(self, sample: Sample) -> Measurement:
        return _extreme(sample, self.column_in(sample), 0)


@dataclass(kw_only=True, eq=False, repr=False)
class Maximum(UserDirected, ColumnCheck):
    """The largest value of a column.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.Maximum(column="age").evaluate(loans)
    >>> round(result.value)
    72
    """

    spec = _spec("Maximum", "cd_1_5_Max", "The largest value of the column")

    def measure(self, sample: Sample) -> Measurement:
        return _extreme(sample, self.column_in(sample), 1)


@dataclass(kw_only=True, eq=False, repr=False)
class Mode(ColumnCheck):
    """The most common value of a column of any dtype, in ``details["mode"]``.

    If several values are equally common, the mode is the smallest of them. A value that occurs in
    fewer than five rows is not shown.

    Parameters
    ----------
    top : int, default 10
        How many of the most common values to show.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.Mode(column="product").evaluate(loans)
    >>> print(result.details["mode"])
    loan
    """

    spec = _spec("Mode", "cd_1_3_Mode", "The most common value of the column")
    top: Annotated[int, counting(1, MAX_LEVELS)] = 10

    def measure(self, sample: Sample) -> Measurement:
        column = self.column_in(sample)
        counts = sample.levels(column)
        if not counts.rows:
            raise Undefined(f"{column} has no values")
        named = sample.nameable(column)
        shown = [place for place, label in enumerate(counts.labels) if label in named][: self.top]
        if not shown or shown[0]:
            raise Undefined(
                f"the most common of the {counts.n_levels:,} values of {column} has "
                f"{sample.too_few}, so it could identify a person"
            )
        labels, n, mode = [counts.labels[i] for i in shown], counts.weight[shown], counts.labels[0]
        tied = len(counts.weight) > 1 and bool(counts.weight[1] == n[0])
        return Measurement(
            value=float(mode) if isinstance(mode, int | float) else math.nan,
            n_rows=counts.rows,
            statement=f"The most common value of {column} is {mode}, in "
            f"{percent(n[0] / counts.total)} of the rows",
            remarks=(["another value is as common"] if tied else []),
            details={"mode": mode},
            **charted(
                {"level": labels, "n": n, "share": n / counts.total},
                Axis("Rows"),
                str(column),
                bars="n",
                horizontal=True,
            ),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class WeightedPrediction(UserDirected, UsesModel):
    """The sum of prediction × weight, such as the exposure that is expected to default.

    ``details["weighted_mean"]`` is the weighted mean of the prediction.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> loans["exposure"] = loans["income"] * loans["dti"]
    >>> result = checks.WeightedPrediction(prediction="pd", weight="exposure").evaluate(loans)
    >>> round(result.value / 1e6, 1)  # in millions
    3.7
    """

    spec = _spec(
        "Weighted prediction",
        "cd_1_6_Weighted_Prob",
        "Σ prediction × weight",
        needs=("prediction",),
        columns=(),
        reading="With exposures as weights, this is the exposure that is expected to default.",
    )

    def measure(self, sample: Sample) -> Measurement:
        sums = sample.totals(terms.first, of=[sample.prediction])
        mean = float(sums.means[0, 0])
        return Measurement(
            value=float(sums.totals[0, 0]) * (sample.weight.unit if sample.weight else 1),
            n_rows=sums.n_rows,
            subject="The weighted sum of the predictions",
            remarks=[f"their weighted mean is {format_value(mean)}"],
            details={"weighted_mean": mean},
        )


@dataclass(kw_only=True, eq=False, repr=False)
class MissingCount(ColumnCheck):
    """The number of missing values in a column.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.MissingCount(column="months_employed").evaluate(loans)
    >>> round(result.value)
    522
    """

    spec = _spec(
        "Missing values",
        "cd_1_7_Null_count",
        "The number of missing values in the column",
        percent_details=("share",),
        **DISTANCE_SCALE,
    )

    def measure(self, sample: Sample) -> Measurement:
        column = self.column_in(sample)
        sums = sample.totals(terms.is_zero, of=[Filled(column)])
        return Measurement(
            value=float(sums.totals[0, 0]),
            n_rows=sums.n_rows,
            subject=f"The number of missing values in {column}",
            details={"share": sums.means[0, 0]},
        )


@dataclass(kw_only=True, eq=False, repr=False)
class ShapiroWilk(ColumnCheck):
    """The Shapiro-Wilk test that a column is normally distributed.

    If the column has more than 5,000 values, the test uses a random subsample.

    Parameters
    ----------
    random_state : int, default 0
        The seed of the subsample.

    References
    ----------
    SciPy, documentation of ``scipy.stats.shapiro``.
    https://docs.scipy.org/doc/scipy-1.7.1/reference/generated/scipy.stats.shapiro.html

    Examples
    --------
    Incomes are skewed to the right, so the test rejects normality.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(2_000)
    >>> result = checks.ShapiroWilk(column="income").evaluate(loans)
    >>> print(result.light)
    red
    """

    spec = _spec(
        "Shapiro-Wilk test",
        "cd_3_3_Shapiro_Wilk_Test",
        "p-value that the column is normally distributed",
        reading="A small p-value means that the column is not normally distributed. The figure "
        "shows how it differs from a normal distribution.",
        weighted=False,
        **P_VALUE_SCALE,
    )
    thresholds: Thresholds = P_VALUE_THRESHOLDS
    random_state: int = 0

    def measure(self, sample: Sample) -> Measurement:
        column = self.column_in(sample)
        # Sorted first, so that the subsample does not depend on the order of the rows.
        values = tested = Distribution.of(sample.rows(Number(column))[0]).finite().values
        if len(values) > MAX_SHAPIRO_ROWS:
            generator = np.random.default_rng(self.random_state)
            tested = np.sort(generator.choice(values, MAX_SHAPIRO_ROWS, replace=False))
        if len(tested) < 3 or tested[0] == tested[-1]:
            raise Undefined(f"{column} is constant or has fewer than three values")
        scaled = tested / np.abs(tested).max()
        statistic, p_value = stats.shapiro((scaled - scaled[0]) / (scaled[-1] - scaled[0]))
        tail = min(max(sample.fewest_rows / len(values), 0.005), 0.25)
        shares = np.linspace(tail, 1 - tail, min(len(values), 100))
        expected, found = stats.norm.ppf(shares), rounded(np.quantile(values, shares), 3)
        mean, deviation = Distribution(values, len(values)).moments()
        ends = expected[[0, -1]]
        layers = (
            Layer("points", "Quantiles", expected, found),
            Layer("guide", "Normal", ends, [mean + deviation * end for end in ends.tolist()]),
        )
        return Measurement(
            value=Significance(float(p_value)),
            n_rows=len(values),
            subject=f"The Shapiro-Wilk p-value of {column}",
            remarks=(
                [f"it was computed on a seeded subsample of {len(tested):,} rows"]
                if len(tested) < len(values)
                else []
            ),
            details={"statistic": statistic, "n_tested": len(tested)},
            chart=Plot(Axis("Normal quantile"), Axis(str(column)), layers),
        )
