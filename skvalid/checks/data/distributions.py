"""What do the columns look like?"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from skvalid.checks.data.column_statistics import extremes, values_of
from skvalid.checks.features.strength import without_missing
from skvalid.core import ColumnCheck, Measurement, Spec, Thresholds, UsesFeatures
from skvalid.core.charts import SHARE_OF_ROWS, charted, level_plot
from skvalid.core.parameters import BinCount, counting
from skvalid.core.policy import P_VALUE_THRESHOLDS
from skvalid.core.spec import P_VALUE_SCALE, in_presets
from skvalid.data import Sample, terms
from skvalid.data.limits import MAX_LEVELS, as_columns
from skvalid.data.requests import Filled, Number
from skvalid.exceptions import InputError, Undefined
from skvalid.results import Axis, Layer, Panels, Plot
from skvalid.results.formatting import count_of, format_value, list_some, percent
from skvalid.stats.bins.binning import (
    MAX_UNPOOLED_LEVELS,
    Bins,
    CategoryBins,
    NumericBins,
)
from skvalid.stats.bins.divergence import unevenness
from skvalid.stats.bins.edges import could_identify, density_line, even_edges
from skvalid.stats.disclosure import MIN_CLIENTS, outwards, rounded
from skvalid.stats.labels import natural_key
from skvalid.stats.significance import CHI_SQUARE_TESTS, ChiSquareMethod, Homogeneity

# Among so few values, the quartiles of an id column would name much of it.
_FEW_VALUES = 50


@dataclass(kw_only=True, eq=False, repr=False)
class _EveryColumn(UsesFeatures):
    """A check that only describes columns. It has no light, so any column can be included."""

    def features_of(self, sample: Sample) -> list[Hashable]:
        given = sample.roles.features
        return sample.features if given is not None and as_columns(given) else sample.source.columns


@in_presets("data_profile", exact_extremes=False)
@dataclass(kw_only=True, eq=False, repr=False)
class Describe(_EveryColumn):
    """Summary statistics of every column, or of the ``features``.

    Every column gets counts, and a numeric column also gets its moments and quartiles. The
    quartiles and the standard deviation are those of ``pandas.DataFrame.describe``.

    Parameters
    ----------
    exact_extremes : bool, default True
        Whether to give each minimum and maximum in full, although it may be one client's value.
        Otherwise they are rounded outwards, the quartiles have three digits, and a column of fewer
        than five clients has only its counts. The presets set it to False.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.Describe(features=["age", "income", "months_employed"]).evaluate(loans)
    >>> result.table["mean"].round().tolist()
    [43.0, 46727.0, 62.0]
    """

    spec = Spec(
        title="Description",
        formula="Missing, count, mean, deviation, minimum, quartiles and maximum per column",
        reading="Look for impossible minimums and maximums, and for columns that are mostly empty.",
        registry_ids=("cd_2_1_Df_Stats", "cd_2_2_Df_Stats_features"),
        needs=(),
    )
    exact_extremes: bool = True

    def measure(self, sample: Sample) -> Measurement:
        def describe(column: Hashable) -> list[float]:
            counts = sample.totals(terms.is_zero, terms.first, of=[Filled(column)]).totals[:, 0]
            if not sample.has_numbers(column) or not (values := sample.distribution(column)).rows:
                return [*counts, *[math.nan] * 7]
            low, high = extremes(sample, column)
            if not self.exact_extremes:
                if not sample.sums(of=[Number(column)]).shown.all():
                    return [*counts, *[math.nan] * 7]
                # A value that many clients share, such as a code, is nobody's own.
                common = sample.common_numbers(column, [low, high])
                low, high = (
                    end if end in common else wide
                    for end, wide in zip((low, high), outwards(low, high), strict=True)
                )

            def shown(figure: float, least: int = MIN_CLIENTS) -> float:
                is_id = values.rows < least and could_identify(figure) and figure in values.values
                return math.nan if is_id else figure

            middle = values.interpolated([0.25, 0.5, 0.75])
            if not self.exact_extremes:
                is_common = np.isin(middle, list(sample.common_numbers(column, middle.tolist())))
                middle = np.where(is_common, middle, rounded(middle, 3))
            quartiles = (shown(q, _FEW_VALUES) for q in middle.tolist())
            mean, deviation = values.moments()
            return [*counts, shown(mean), deviation, shown(low), *quartiles, shown(high)]

        columns = self.features_of(sample)
        names = ("missing", "count", "mean", "std", "min", "25%", "50%", "75%", "max")
        rows = np.reshape(sample.each(describe, columns), (len(columns), len(names)))
        n_rows, n_columns = sample.source.n_rows, len(sample.source.columns)
        return Measurement(
            statement=f"The sample has {count_of(n_rows, 'row')} and "
            f"{count_of(n_columns, 'column')}",
            remarks=[f"{np.count_nonzero(rows[:, 0])} of the {len(columns)} described have gaps"],
            table={"feature": columns, **dict(zip(names, rows.T, strict=True))},
            details={"n_rows": n_rows, "n_columns": n_columns},
        )


@in_presets("data_profile")
@dataclass(kw_only=True, eq=False, repr=False)
class Densities(_EveryColumn):
    """The distribution of every numeric column, or of the numeric ``features``.

    Parameters
    ----------
    max_categories : int, default 10
        A column with at most this many distinct values gets a bar for each value. Any other gets a
        density line over the central 99% of its values.
    split : bool, default False
        If True, show a panel for each column. If False, show one plot in which the reader selects
        the column.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.Densities(features=["age", "income", "dti", "delinquencies"], split=True)
    >>> result = check.evaluate(loans)
    >>> print(result.light)  # The check only describes the data.
    None
    """

    spec = Spec(
        title="Densities",
        formula="A histogram or a density line per numeric column",
        reading="Look for spikes, such as a code for missing values, and for long tails.",
        registry_ids=("cd_2_3_Density_Distr", "cd_2_4_Density_Distr_features"),
        needs=(),
    )
    max_categories: Annotated[int, counting(1, MAX_LEVELS)] = 10
    split: bool = False

    def measure(self, sample: Sample) -> Measurement:
        def plot(column: Hashable) -> Plot | None:
            if not sample.has_numbers(column):
                return None
            values = sample.distribution(column).finite()
            if not len(values.values) or not sample.sums(of=[Number(column)]).shown.all():
                return None
            if values.distinct(self.max_categories) is None:
                ends = sample.inner_range(values, 0.005)
                line = Layer("line", str(column), *density_line(values, *ends))
                return Plot(Axis(str(column)), Axis("Density"), (line,))
            bins = sample.bins(column, max(self.max_categories, 2))
            weight = sample.bin_counts(column, bins).weight[:-1]
            held, names = np.flatnonzero(weight), bins.labels
            shares = {str(column): weight[held] / weight.sum()}
            return level_plot(
                {"bin": [names[i] for i in held]}, SHARE_OF_ROWS, str(column), bars=shares
            )

        columns = self.features_of(sample)
        drawn = zip(map(str, columns), sample.each(plot, columns), strict=True)
        plots = {name: chart for name, chart in drawn if chart}
        if not plots:
            raise Undefined("no column holds numbers")
        return Measurement(
            statement=f"The figure shows the distribution of {list_some(list(plots))}",
            chart=Panels(tuple(plots), tuple(plots.values()), switch=not self.split),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class Histogram(ColumnCheck):
    """The number of rows in each bin of a column.

    The bins have equal width. A column that holds text, or has few distinct values, gets a bar for
    each value.

    Parameters
    ----------
    n_bins : int, default 30
        The maximum number of bins for a numeric column.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.Histogram(column="score", n_bins=20).evaluate(loans)
    >>> len(result.table)
    20
    """

    spec = Spec(
        title="Histogram",
        formula="Rows in each bin of the column",
        reading="Each bar counts the rows in one range or level of the column.",
        registry_ids=("cd_3_1_Histogram",),
        needs=(),
        columns=("column",),
    )
    n_bins: BinCount = 30

    def measure(self, sample: Sample) -> Measurement:
        column = self.column_in(sample)
        bins, even = sample.bins(column, self.n_bins), False
        if isinstance(bins, NumericBins):
            values = values_of(sample, column)
            if values.distinct(self.n_bins) is None:
                finite, even = values.finite().values, True
                inner = even_edges(float(finite[0]), float(finite[-1]), self.n_bins)[1:-1]
                bins = NumericBins(tuple((edge, False) for edge in inner.tolist()))
        sums = sample.sums(by=[sample.binned(column, bins)])
        n, rows = (sums.spread(part, range(len(bins)))[:-1] for part in (sums.weight, sums.rows))
        shown, names = np.flatnonzero(even | (n > 0)), bins.labels
        labels, n = [names[place] for place in shown], n[shown]
        fullest = int(n.argmax())
        return Measurement(
            n_rows=int(rows.sum()),
            statement=f"The fullest of {count_of(len(n), 'bin')} of {column} is {labels[fullest]}, "
            f"with {percent(n[fullest] / n.sum())} of the rows",
            **charted(
                {"bin": labels, "n": n, "share": n / n.sum()}, Axis("Rows"), str(column), bars="n"
            ),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class Percentiles(ColumnCheck):
    """The 10th to the 90th percentile of a column, as NumPy interpolates them.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.Percentiles(column="age").evaluate(loans)
    >>> result.table["value"].round().tolist()
    [30.0, 33.0, 36.0, 39.0, 42.0, 45.0, 48.0, 52.0, 57.0]
    """

    spec = Spec(
        title="Percentiles",
        formula="The 10th, 20th, …, 90th percentile of the column",
        reading="A steep part of the line is a range with few rows. A flat part is a value that "
        "many rows share.",
        registry_ids=("cd_3_4_Percentiles",),
        needs=(),
        columns=("column",),
    )

    def measure(self, sample: Sample) -> Measurement:
        column = self.column_in(sample)
        values, ranks = values_of(sample, column), np.arange(10, 100, 10)
        found = values.interpolated(ranks / 100)
        return Measurement(
            n_rows=values.rows,
            statement=f"The central 80% of {column} runs from {format_value(found[0])} to "
            f"{format_value(found[-1])}",
            table={"percentile": ranks, "value": found},
            chart=Plot(
                Axis("Percentile"),
                Axis(str(column)),
                (Layer("connected", str(column), ranks, found),),
            ),
        )


def homogeneity_measurement(
    test: Homogeneity, labels: list[Any], sides: dict[str, Any], random_state: int
) -> Measurement:
    """Report a test that two sets of counts have one distribution."""
    shares = {name: counts / counts.sum() for name, counts in sides.items()}
    first, second = shares.values()
    widest = int(np.abs(first - second).round(12).argmax())
    gap = " against ".join(percent(side[widest]) for side in (first, second))
    return Measurement(
        value=test.significance(random_state),
        remarks=(
            [f"the shares differ most at {labels[widest]}, {gap}"] if test.statistic > 1e-12 else []
        ),
        percent=list(shares),
        details={"statistic": test.statistic, "degrees_of_freedom": test.degrees},
        **charted({"level": labels, **shares}, SHARE_OF_ROWS, bars=shares),
    )


@dataclass(kw_only=True, eq=False, repr=False)
class ChiSquareColumns(ColumnCheck):
    """The χ² test that two columns have the same distribution.

    It is a test of homogeneity, and does not test whether the columns are independent. Missing
    values are dropped from each column separately, so the two samples may differ in size. There is
    no continuity correction.

    Parameters
    ----------
    other : hashable
        The column to compare with ``column``.
    n_bins : int, default 10
        Numeric columns with more than 50 distinct values are cut into this many bins, at the
        quantiles of ``column``.
    method : {"homogeneity", "goodness_of_fit"}, default "homogeneity"
        Whether both sets of counts are samples, or the shares of ``column`` are taken as exact.
        ``presets.registry`` runs the second. The first always decides ``conclusive``.
    random_state : int, default 0
        The seed of the Monte Carlo p-value, which decides ``conclusive`` when the counts are small.

    References
    ----------
    SciPy, documentation of ``scipy.stats.chi2_contingency``.
    https://docs.scipy.org/doc/scipy-1.6.0/reference/generated/scipy.stats.chi2_contingency.html

    Examples
    --------
    The second column comes from a population with higher debt.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> loans["dti_later"] = datasets.make_credit_portfolio(5_000, drift=0.3, random_state=1)["dti"]
    >>> result = checks.ChiSquareColumns(column="dti", other="dti_later").evaluate(loans)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Chi-square test of two columns",
        formula="p-value of the homogeneity of the two columns' counts",
        reading="A small p-value means that the two columns are distributed differently.",
        registry_ids=("cd_4_3_Chi_Square_features",),
        needs=("column", "other"),
        columns=("column", "other"),
        p_side="two-sided",
        **P_VALUE_SCALE,
    )
    other: Hashable = None
    n_bins: BinCount = 10
    thresholds: Thresholds = P_VALUE_THRESHOLDS
    method: ChiSquareMethod = "homogeneity"
    random_state: int = 0

    def measure(self, sample: Sample) -> Measurement:
        columns, bins = (self.column, self.other), self._bins(sample)
        sums = [sample.sums(by=[sample.binned(column, bins)]) for column in columns]
        counts = [without_missing(sample.bin_counts(column, bins)) for column in columns]
        rows = np.array([part.spread(part.rows, range(len(bins)))[:-1] for part in sums])
        weight = np.array([side.weight[:-1] for side in counts])
        held, names = np.flatnonzero(weight.sum(axis=0)), bins.labels
        if not weight.any(axis=1).all():
            raise Undefined("one side has no values")
        # Dividing the counts, and not also the degrees of freedom, errs on the safe side.
        effective = [side.shares[:-1] * side.size / unevenness(*counts) for side in counts]
        sides = {f"share of {self.column}": weight[0, held]}
        sides[
            f"share of {self.other}" + (" (again)" if str(self.other) == str(self.column) else "")
        ] = weight[1, held]
        test = CHI_SQUARE_TESTS[self.method].of(*effective)
        measurement = homogeneity_measurement(
            test, [names[i] for i in held], sides, self.random_state
        )
        measurement.subject = (
            f"The χ² p-value of {self.column}'s distribution against {self.other}'s"
        )
        measurement.n_rows = int(rows.sum(axis=1).min())
        return measurement

    def _bins(self, sample: Sample) -> Bins:
        first, second = sample.levels(self.column), sample.levels(self.other)
        if not (first.rows and second.rows):
            raise Undefined("one of the columns has no values")
        kinds = {sample.source.kind(self.column), sample.source.kind(self.other)}
        if kinds not in ({"number"}, {"category"}):
            raise InputError(
                f"{self.column!r} and {self.other!r} must both hold numbers or both hold text."
            )
        if kinds == {"number"} and len({*first.labels, *second.labels}) > MAX_UNPOOLED_LEVELS:
            return sample.bins(self.column, self.n_bins)
        one, two = (
            CategoryBins.fit(counts, sample.nameable(column), counts.rows)
            for counts, column in ((first, self.column), (second, self.other))
        )
        levels = sorted({*one.levels, *two.levels}, key=natural_key)
        return CategoryBins(tuple(levels), has_rare=True)
