"""Aggregates of some columns by the levels of another."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from skvalid.core import Check, ColumnCheck, Measurement, ModelCheck, Spec
from skvalid.core.charts import DEFAULT_RATE, category_axis, charted, level_plot
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.limits import MAX_FILTER_LEVELS, as_columns, require_choice
from skvalid.data.predictions import has_classes
from skvalid.exceptions import InputError, Undefined
from skvalid.results import Axis, Heatmap, Panels, Plot
from skvalid.results.formatting import PERCENT, count_of, format_value
from skvalid.stats.disclosure import TOO_FEW
from skvalid.stats.labels import apart_from
from skvalid.stats.summaries.distribution import Distribution

AGGREGATIONS = ("sum", "mean", "count", "min", "max", "median", "std")
ALL = "(all)"


def _aggregate(
    sample: Sample, column: Hashable, how: str, keys: list[ask.Binned]
) -> dict[tuple[Hashable, ...], float]:
    if how in ("sum", "mean", "count"):
        values = ask.Filled(column) if how == "count" else ask.Number(column)
        sums = sample.sums(terms.first, of=[values], by=keys)
        found = sums.means if how == "mean" else sums.totals
        return dict(zip(sums.levels, found[0].tolist(), strict=True))

    def of(part: Distribution) -> float:
        if how == "std":
            return part.moments()[1]
        return float(part.interpolated([{"min": 0.0, "median": 0.5, "max": 1.0}[how]])[0])

    return {level: of(part) for level, part in sample.distributions(column, *keys).items()}


@dataclass(kw_only=True, eq=False, repr=False)
class PivotTable(Check):
    """Columns aggregated by the levels of another, with buttons that filter the rows.

    The table has the ``level``, a column named ``<value>_<aggregation>`` for each pair, and with
    ``filter_by`` a ``filter`` column whose first level is "(all)".

    Parameters
    ----------
    index : hashable
        The column to group by. It may have at most 200 levels, and each level gives a row.
    values : hashable or sequence
        The columns to aggregate.
    aggregations : sequence of str, default ("sum",)
        Any of "sum", "mean", "count", "min", "max", "median" and "std".
    filter_by : hashable, optional
        A column of at most 50 levels, each of which gets a button.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.PivotTable(index="product", values=["pd", "default"], aggregations=["mean"])
    >>> result = check.evaluate(loans)
    >>> result.table.round(2)
           level  pd_mean  default_mean
    0       card     0.05          0.06
    1       loan     0.05          0.04
    2  overdraft     0.05          0.05
    """

    spec = Spec(
        title="Pivot table",
        formula="`values` by `index` under each of `aggregations`",
        reading="Each row aggregates one level. The buttons filter the data before it is "
        "aggregated.",
        registry_ids=("cd_2_5_Pivot_table_filtered",),
        needs=("index", "values"),
        columns=("index", "values", "filter_by"),
    )
    index: Hashable = None
    values: Sequence[Hashable] | Hashable = None
    aggregations: Sequence[str] = ("sum",)
    filter_by: Hashable = None

    def validate_params(self) -> None:
        if not as_columns(self.aggregations) or not as_columns(self.values):
            raise InputError("aggregations and values cannot be empty.")
        for how in as_columns(self.aggregations):
            require_choice("aggregations", how, AGGREGATIONS)

    def measure(self, sample: Sample) -> Measurement:
        index, levels = sample.grouped(self.index, "index")
        views = {ALL: self._views(sample, [index], levels)[()]}
        if self.filter_by is not None:
            key, filters = sample.grouped(self.filter_by, "filter_by", MAX_FILTER_LEVELS)
            for (place,), view in self._views(sample, [key, index], levels).items():
                views[apart_from(str(filters[place]), views)] = view
        table = {
            name: [cell for view in views.values() for cell in view[name]] for name in views[ALL]
        }
        if self.filter_by is not None:
            table = {"filter": [name for name, v in views.items() for _ in v["level"]], **table}
        charts = tuple(map(self.draw, views.values()))
        names = ", ".join(map(str, as_columns(self.values)))
        return Measurement(
            statement=f"The table aggregates {names} over "
            f"{count_of(len(views[ALL]['level']), 'level')} of {self.index}",
            table=table,
            chart=Panels(tuple(views), charts, switch=True) if len(views) > 1 else charts[0],
        )

    def draw(self, view: dict[str, list[Any]]) -> Plot | Heatmap:
        """Draw the table of one filter."""
        names = list(view)[1:]
        cells = np.transpose([view[name] for name in names])
        axes = category_axis("Aggregate"), category_axis(str(self.index)), Axis("Value")
        return Heatmap(*axes, names, view["level"], cells, colours="none")

    def _views(
        self, sample: Sample, keys: list[ask.Binned], levels: Any
    ) -> dict[Any, dict[str, list[Any]]]:
        pairs = [
            (c, str(h)) for c in as_columns(self.values) for h in as_columns(self.aggregations)
        ]
        found = sample.each(lambda pair: _aggregate(sample, *pair, keys), pairs)
        groups = sample.sums(by=keys).levels
        if not groups:
            raise Undefined("no row has a weight")
        for (column, how), cells in zip(pairs, found, strict=True):
            if how != "count":
                held = sample.sums(of=[ask.Number(column)], by=keys)
                cells |= dict.fromkeys(compress(held.levels, ~held.shown), math.nan)
        views: dict[Any, dict[str, list[Any]]] = {}
        for group in groups:
            view = views.setdefault(group[:-1], {})
            view.setdefault("level", []).append(levels[group[-1]])
            for (column, how), cells in zip(pairs, found, strict=True):
                empty = 0.0 if how == "sum" else math.nan
                view.setdefault(f"{column}_{how}", []).append(cells.get(group, empty))
        return views


@dataclass(kw_only=True, eq=False, repr=False)
class GroupedBars(PivotTable):
    """One column aggregated by the levels of another, as bars. See ``PivotTable``.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.GroupedBars(index="grade", values="default", aggregations=["mean"])
    >>> result = check.evaluate(loans)
    >>> result.table["default_mean"].round(2).tolist()
    [0.0, 0.01, 0.02, 0.03, 0.04, 0.06, 0.22]
    """

    spec = Spec(
        title="Grouped bars",
        formula="One column of `values` by `index`, as bars",
        reading="Each bar aggregates one level. The buttons filter the data before it is "
        "aggregated.",
        registry_ids=("cd_2_6_Barchart_filtered",),
        needs=("index", "values"),
        columns=("index", "values", "filter_by"),
    )

    def validate_params(self) -> None:
        super().validate_params()
        if len(as_columns(self.values)) > 1:
            raise InputError("GroupedBars takes one column of values. PivotTable takes several.")

    def draw(self, view: dict[str, list[Any]]) -> Plot:
        ways, (column,) = list(map(str, as_columns(self.aggregations))), as_columns(self.values)
        bars = {how: f"{column}_{how}" for how in ways}
        title = f"{ways[0].capitalize()} of {column}" if len(ways) == 1 else str(column)
        return level_plot(view, Axis(title), str(self.index), bars=bars)


@dataclass(kw_only=True, eq=False, repr=False)
class TargetRateBySegment(ModelCheck, ColumnCheck):
    """The mean target and the mean prediction at each level of a column.

    The column may have at most 200 levels. The target may be binary or numeric.

    Examples
    --------
    These loans default about 50% more often than their PDs predict.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000, miscalibration=0.5)
    >>> check = checks.TargetRateBySegment(target="default", prediction="pd", column="product")
    >>> result = check.evaluate(loans)
    >>> result.table[["level", "mean_target", "mean_prediction"]].round(2)
           level  mean_target  mean_prediction
    0       card         0.08             0.05
    1       loan         0.07             0.05
    2  overdraft         0.07             0.05
    """

    spec = Spec(
        title="Target rate by segment",
        formula="Mean target and mean prediction per level of the column",
        reading="In each pair the bars should be of equal height.",
        registry_ids=("cd_3_2_Target_Variables_Rates",),
        needs=("target", "prediction", "column"),
        columns=("column",),
        response="probability",
    )
    target_kind = None

    def measure(self, sample: Sample) -> Measurement:
        binary = has_classes(sample)
        inputs = (
            (sample.outcome, sample.probability) if binary else (sample.actual, sample.forecast)
        )
        key, names = sample.grouped(self.column, "column")
        sums = sample.sums(terms.first, terms.second, of=inputs, by=[key])
        if not len(sums):
            raise Undefined("no row has both an outcome and a prediction")
        levels, (actual, predicted) = sums.labels_from(names), sums.means
        if not sums.shown.any():
            raise Undefined(f"every level has {TOO_FEW}")
        actual, predicted = np.where(sums.shown, [actual, predicted], np.nan)
        # Weighted by size, or a level with one row would always be the one named.
        clearest = int(np.nanargmax((np.abs(actual - predicted) * np.sqrt(sums.row_size)).round(9)))
        unit = PERCENT if binary else ""
        has, was = (format_value(side[clearest], unit) for side in (actual, predicted))
        means = {"mean_target": actual, "mean_prediction": predicted}
        bars = {"Observed": actual, "Predicted": predicted}
        axis = DEFAULT_RATE if binary else Axis("Mean")
        return Measurement(
            n_rows=sums.n_rows,
            statement=f"Over the levels of {self.column} the clearest gap is at "
            f"{levels[clearest]}, with {has} observed against {was} predicted",
            percent=list(means) if binary else (),
            **charted(
                {"level": levels, "n": sums.weight, **means}, axis, str(self.column), bars=bars
            ),
        )
